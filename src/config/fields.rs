//! Each thing that can be said of a pool is a field: both a flag and a key of the config file.

use globset::{Glob, GlobMatcher};

use super::Choices;
use super::stated::{Selector, Stated};
use crate::fact::{self, FactSpec};
use crate::knob::{self, Assignment, Domain, Knob, shared};
use crate::record::Span;

const BILLING: &str = "Billing";
const FACTS: &str = "Facts about a pool (worked out from its history unless given)";
const TODAY: &str = "Today's settings (worked out from the history unless given)";
const TRY: &str = "Settings to try (those not given stay as they are today)";
const ADVICE: &str = "Advice";

/// The first analysis that a field matters to. A command takes the fields of those that it makes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stage {
    Hours,
    Money,
    Replay,
    Comparison,
    Advice,
}

type Setter<T> = Box<dyn Fn(&mut T, &str) -> Result<(), String> + Send + Sync>;

pub(crate) struct PoolField<T> {
    pub name: String,
    pub heading: &'static str,
    pub stage: Stage,
    pub about: &'static str,
    pub shape: Shape,
    pub set: Setter<T>,
}

/// What a field takes.
#[derive(Clone)]
pub(crate) enum Shape {
    /// One value, which the help calls this.
    One(&'static str),
    /// Values that add up, in one list with commas or over several uses.
    Many(&'static str),
    /// One of some names, each with its line of help.
    Named(&'static str, Vec<(&'static str, &'static str)>),
    /// True where no value is given.
    Switch,
}

const DURATION: Shape = Shape::One("DURATION");
const AMOUNT: Shape = Shape::One("AMOUNT");

impl Shape {
    fn of(domain: Domain) -> Shape {
        match domain {
            Domain::Length { .. } => DURATION,
            Domain::Count { .. } | Domain::Number { .. } => Shape::One("N"),
            Domain::Share => Shape::One("RATIO"),
            Domain::Flag => Shape::Switch,
            Domain::Choice(names) => {
                Shape::Named("NAME", names.iter().map(|&name| (name, "")).collect())
            }
        }
    }
}

impl<T> PoolField<T> {
    fn new(
        name: impl Into<String>,
        about: &'static str,
        shape: Shape,
        set: impl Fn(&mut T, &str) -> Result<(), String> + Send + Sync + 'static,
    ) -> PoolField<T> {
        PoolField {
            name: name.into(),
            heading: "",
            stage: Stage::Hours,
            about,
            shape,
            set: Box::new(set),
        }
    }

    fn at(self, stage: Stage) -> PoolField<T> {
        PoolField { stage, ..self }
    }
}

fn field<V: 'static>(
    (name, shape): (&str, Shape),
    about: &'static str,
    parse: impl Fn(&str) -> Result<V, String> + Send + Sync + 'static,
    place: fn(&mut Stated) -> &mut Option<V>,
) -> PoolField<Stated> {
    PoolField::new(name, about, shape, move |stated, text| {
        parse(text).map(|value| *place(stated) = Some(value))
    })
}

fn under<T>(
    heading: &'static str,
    fields: impl IntoIterator<Item = PoolField<T>>,
) -> impl Iterator<Item = PoolField<T>> {
    fields
        .into_iter()
        .map(move |field| PoolField { heading, ..field })
}

/// All that can be said of a pool as it is.
pub(crate) fn stated(choices: &'static Choices) -> Vec<PoolField<Stated>> {
    let earlier = PoolField::new(
        "before",
        "A setting's value in the earlier period, where the logs do not show it (repeatable)",
        Shape::Many("KEY=VALUE"),
        |stated: &mut Stated, text| Assignment::parse(text).map(|one| stated.earlier.push(one)),
    );
    let today = settings(("current-", "current"), |stated: &mut Stated| {
        &mut stated.current
    });
    under(BILLING, billing().map(|field| field.at(Stage::Money)))
        .chain(under(FACTS, facts(choices)))
        .chain(under(TODAY, today.chain([earlier.at(Stage::Comparison)])))
        .chain(under(ADVICE, advice().map(|field| field.at(Stage::Advice))))
        .collect()
}

/// The settings that `simulate` tries.
pub(crate) fn candidate() -> Vec<PoolField<Vec<Assignment>>> {
    under(TRY, settings(("", "set"), |candidate| candidate)).collect()
}

fn billing() -> [PoolField<Stated>; 4] {
    [
        field(
            ("price", AMOUNT),
            "The price of one instance-hour; the config file can price by instance type",
            price,
            |stated| &mut stated.price,
        ),
        field(
            ("unlogged", DURATION),
            "Time billed for each instance that no log shows [default: 0s]",
            str::parse,
            |stated| &mut stated.unlogged,
        ),
        field(
            ("billing-minimum", DURATION),
            "The least that an instance is billed for [default: 0s]",
            str::parse,
            |stated| &mut stated.billing_minimum,
        ),
        field(
            ("billing-unit", DURATION),
            "Each life is rounded up to a multiple of this [default: 1s]",
            a_second_or_more,
            |stated| &mut stated.billing_unit,
        ),
    ]
}

fn facts(choices: &'static Choices) -> impl Iterator<Item = PoolField<Stated>> {
    let stoppers = || choices.stoppers.iter().map(|&(stopper, _)| stopper);
    let systems = || {
        choices
            .systems
            .iter()
            .map(|&system| (system.0.name, system))
    };
    let named = [
        field(
            (
                "system",
                Shape::Named("NAME", systems().map(|(name, _)| (name, "")).collect()),
            ),
            "The system that plain tables come from",
            move |text| one_of(text, systems()),
            |stated| &mut stated.software,
        ),
        field(
            (
                "worker",
                Shape::Named(
                    "KIND",
                    stoppers().map(|one| (one.name, one.about)).collect(),
                ),
            ),
            "How an idle worker comes to stop",
            move |text| one_of(text, stoppers().map(|stopper| (stopper.name, stopper))),
            |stated| &mut stated.worker,
        ),
        field(
            ("hardware", Shape::Switch),
            "The machines are your own, so idle time costs capacity and not money",
            |text| one_of(text, [("true", true), ("false", false)]),
            |stated| &mut stated.hardware,
        ),
    ];
    let of_spec = |&spec: &&'static FactSpec| {
        let set = move |stated: &mut Stated, text: &str| {
            spec.parse(text)
                .map(|value| stated.state(spec, Some(value)))
        };
        let stage = if spec.shapes_lives {
            Stage::Hours
        } else {
            Stage::Replay
        };
        PoolField::new(spec.name, spec.about, Shape::of(spec.domain), set).at(stage)
    };
    named.into_iter().chain(fact::ALL.iter().map(of_spec))
}

fn advice() -> [PoolField<Stated>; 9] {
    let vary = |stated: &mut Stated, key: &str| {
        stated.vary.push(key.trim().to_owned());
        Ok(())
    };
    let zone = |text: &str| {
        text.parse()
            .map_err(|_| format!("`{text}` is no time zone: give one such as Europe/Berlin"))
    };
    let options = Selector::NAMED.map(|(name, selector)| (name, selector.meaning()));
    [
        PoolField::new(
            "vary",
            "Search only these settings [default: those that are usual to change]",
            Shape::Many("KEY,KEY"),
            vary,
        ),
        field(
            ("min-history", DURATION),
            "The least history to advise on [default: 20h]",
            str::parse,
            |stated| &mut stated.min_history,
        ),
        field(
            ("schedule-zone", Shape::One("ZONE")),
            "The time zone of an advised schedule [default: that of today's schedule, or UTC]",
            zone,
            |stated| &mut stated.schedule_zone,
        ),
        field(
            ("max-extra-wait", DURATION),
            "How much longer tasks may wait on average, in advice [default: 60s]",
            str::parse,
            |stated| &mut stated.max_extra_wait,
        ),
        field(
            ("wait-p95", DURATION),
            "Advise the cheapest settings under which 95% of tasks wait no longer than this, even \
             if they cost more; it replaces --max-extra-wait",
            str::parse,
            |stated| &mut stated.wait_p95,
        ),
        field(
            ("wait-cost", AMOUNT),
            "What an hour of one task's waiting costs. Advise the settings under which machines \
             and waiting together cost least",
            price,
            |stated| &mut stated.wait_cost,
        ),
        field(
            ("choose", Shape::Named("OPTION", options.into())),
            "Which option is the advice [default: balanced; with --wait-p95 or --wait-cost, cheapest]",
            |text| one_of(text, Selector::NAMED),
            |stated| &mut stated.choose,
        ),
        field(
            ("min-timeout", DURATION),
            "Never advise an idle timeout shorter than this",
            a_second_or_more,
            |stated| &mut stated.min_timeout,
        ),
        field(
            ("max-extra-launches", Shape::One("PERCENT")),
            "How many more launches advice may cause, as a share of today's, such as 50%",
            rise,
            |stated| &mut stated.max_extra_launches,
        ),
    ]
}

/// A field named `by_key` for any setting, and one for each setting that has a neutral name, which
/// is short for that.
fn settings<T: 'static>(
    (prefix, by_key): (&'static str, &str),
    place: fn(&mut T) -> &mut Vec<Assignment>,
) -> impl Iterator<Item = PoolField<T>> {
    let any = PoolField::new(
        by_key,
        "A setting by its name in the pool's own system, in that system's unit (repeatable)",
        Shape::Many("KEY=VALUE"),
        move |stated, text| Assignment::parse(text).map(|one| place(stated).push(one)),
    );
    let neutral = move |knob: &'static Knob| {
        let set = move |stated: &mut T, text: &str| {
            // As in every other flag, a length needs its unit.
            if knob.parse(text)?.length().is_some() {
                text.parse::<Span>()?;
            }
            place(stated).push(Assignment::new(knob, text));
            Ok(())
        };
        PoolField::new(
            format!("{prefix}{}", knob.key),
            knob.about,
            Shape::of(knob.domain),
            set,
        )
    };
    let provisioner = PoolField::new(
        format!("{prefix}{}", knob::PROVISIONER),
        "The rule that launches instances; `simulate --help` lists them",
        Shape::One("NAME"),
        move |stated, name| {
            Assignment::parse(&format!("{}={name}", knob::PROVISIONER))
                .map(|one| place(stated).push(one))
        },
    );
    [any]
        .into_iter()
        .chain(shared::ALL.map(neutral))
        .chain([provisioner])
}

fn one_of<V>(text: &str, named: impl IntoIterator<Item = (&'static str, V)>) -> Result<V, String> {
    let (names, values): (Vec<&str>, Vec<V>) = named.into_iter().unzip();
    let found = names.iter().zip(values).find(|(name, _)| **name == text);
    found
        .map(|(_, value)| value)
        .ok_or_else(|| format!("give one of {}", names.join(", ")))
}

pub(crate) fn a_second_or_more(text: &str) -> Result<Span, String> {
    Some(text.parse()?)
        .filter(|&span| span >= Span::SECOND)
        .ok_or_else(|| "the least is 1s".into())
}

fn rise(text: &str) -> Result<f64, String> {
    let percent = text
        .strip_suffix('%')
        .and_then(|number| number.parse().ok());
    (percent.filter(|percent| (0.0..1e6).contains(percent)))
        .ok_or_else(|| "give a percentage with its sign, such as 50%".into())
}

pub(super) fn price(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|price| (0.0..1e9).contains(price))
        .ok_or_else(|| "give an amount such as 0.096".into())
}

/// A pool pattern, in which `*` also matches `/`.
pub(crate) fn glob(pattern: &str) -> Result<GlobMatcher, String> {
    Glob::new(pattern)
        .map(|glob| glob.compile_matcher())
        .map_err(|error| error.kind().to_string())
}
