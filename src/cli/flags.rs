//! Makes a flag of each of a pool's fields.

use std::sync::LazyLock;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Command};

use crate::catalog::PARTS;
use crate::config::Stated;
use crate::config::fields::{self, PoolField, Shape, Stage};
use crate::knob::Assignment;

pub(super) trait HasFields: Default + 'static {
    /// The id by which other flags can conflict with all of these.
    const GROUP: &str;
    const IN_SHORT_HELP: bool;

    fn fields() -> &'static [PoolField<Self>];
}

impl HasFields for Stated {
    const GROUP: &str = "stated";
    const IN_SHORT_HELP: bool = false;

    fn fields() -> &'static [PoolField<Stated>] {
        &PARTS.fields
    }
}

impl HasFields for Vec<Assignment> {
    const GROUP: &str = "candidate";
    const IN_SHORT_HELP: bool = true;

    fn fields() -> &'static [PoolField<Vec<Assignment>>] {
        static FIELDS: LazyLock<Vec<PoolField<Vec<Assignment>>>> = LazyLock::new(fields::candidate);
        &FIELDS
    }
}

#[derive(Default)]
pub(super) struct Flags<T>(pub T);

/// A flag that a command would pass over could be taken for a gate, so it is refused.
fn stages_of(command: &str) -> &'static [Stage] {
    use Stage::*;
    match command {
        "report" => &[Hours, Money, Replay, Comparison, Advice],
        "recommend" => &[Hours, Money, Replay, Advice],
        "compare" => &[Hours, Money, Replay, Comparison],
        "simulate" | "diagnose" => &[Hours, Money, Replay],
        "why" => &[Hours, Replay],
        "timeline" => &[Hours],
        "resources" => &[],
        _ => &[Hours, Money],
    }
}

fn flag<T: HasFields>(field: &'static PoolField<T>) -> Arg {
    let checked = |text: &str| (field.set)(&mut T::default(), text).map(|()| text.to_owned());
    let flag = Arg::new(field.name.as_str())
        .long(field.name.as_str())
        .help(field.about)
        .help_heading(field.heading)
        .hide_short_help(!T::IN_SHORT_HELP)
        .value_parser(checked);
    match &field.shape {
        Shape::One(value) => flag.value_name(value),
        Shape::Many(value) => flag
            .value_name(value)
            .action(ArgAction::Append)
            .value_delimiter(','),
        Shape::Named(value, names) => {
            let described = |&(name, about): &(&'static str, &'static str)| match about {
                "" => PossibleValue::new(name),
                _ => PossibleValue::new(name).help(about),
            };
            flag.value_name(value)
                .value_parser(PossibleValuesParser::new(names.iter().map(described)))
        }
        Shape::Switch => flag
            .value_name("BOOL")
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true"),
    }
}

impl<T: HasFields> clap::Args for Flags<T> {
    fn augment_args(command: Command) -> Command {
        let stages = stages_of(command.get_name());
        let used = T::fields()
            .iter()
            .filter(|field| stages.contains(&field.stage));
        let ids = used.clone().map(|field| field.name.as_str());
        command
            .args(used.map(flag))
            .group(ArgGroup::new(T::GROUP).multiple(true).args(ids))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T: HasFields> clap::FromArgMatches for Flags<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Flags::default();
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for field in T::fields() {
            for text in matches
                .try_get_many::<String>(&field.name)
                .into_iter()
                .flatten()
                .flatten()
            {
                (field.set)(&mut self.0, text)
                    .map_err(|why| clap::Error::raw(ErrorKind::ValueValidation, why))?;
            }
        }
        Ok(())
    }
}
