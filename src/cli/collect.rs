//! `idlewise collect`

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Args, Command, FromArgMatches};

use super::selection::moment;
use super::{Exit, output};
use crate::Error;
use crate::catalog::{self, PARTS};
use crate::collect::{Collection, Flag, Notice, Service};
use crate::render::words::{counted, seconds, window};
use crate::time::{Span, Time};

const PROGRESS_STEPS: u64 = 1000;

/// The flags that every service has.
#[derive(clap::Args)]
struct Shared {
    /// The folder to fill or to bring up to date, which is then an input
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// From this time, date or age [default: the folder's start, or 14d for a new one]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Time>,
    /// Up to this time, date or age [default: now]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Time>,
    /// The root of the service's API
    #[arg(long)]
    url: Option<String>,
    /// How often to make a request again that fails
    #[arg(long, value_name = "N", default_value_t = 5)]
    retries: u32,
    /// Show only warnings and errors
    #[arg(long)]
    quiet: bool,
}

pub(super) struct CollectArgs {
    service: String,
    flags: BTreeMap<&'static str, Vec<String>>,
    shared: Shared,
}

fn argument(flag: &Flag) -> Arg {
    let argument = Arg::new(flag.name)
        .long(flag.name)
        .value_name(flag.value)
        .help(flag.about)
        .action(ArgAction::Append);
    match flag.choices {
        [] => argument,
        choices => argument
            .value_delimiter(',')
            .value_parser(PossibleValuesParser::new(choices)),
    }
}

fn subcommand(service: &Service) -> Command {
    let own = Command::new(service.name).args(service.flags.iter().map(argument));
    let needed = ArgGroup::new("needed").args(service.needs).multiple(true);
    Shared::augment_args(own)
        .group(needed.required(!service.needs.is_empty()))
        .about(service.about)
        .after_help(service.access)
}

impl Args for CollectArgs {
    fn augment_args(command: Command) -> Command {
        let services =
            BTreeMap::from_iter(catalog::services().map(|service| (service.name, service)));
        command
            .subcommands(services.into_values().map(subcommand))
            .subcommand_required(true)
            .arg_required_else_help(true)
    }

    fn augment_args_for_update(command: Command) -> Command {
        CollectArgs::augment_args(command)
    }
}

impl FromArgMatches for CollectArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<CollectArgs, clap::Error> {
        let no_service = || clap::Error::new(clap::error::ErrorKind::MissingSubcommand);
        let (name, matches) = matches.subcommand().ok_or_else(no_service)?;
        let services = catalog::services().filter(|service| service.name == name);
        let given = |flag: &Flag| {
            (
                flag.name,
                matches
                    .get_many(flag.name)
                    .into_iter()
                    .flatten()
                    .cloned()
                    .collect(),
            )
        };
        Ok(CollectArgs {
            service: name.into(),
            flags: services
                .flat_map(|service| service.flags)
                .map(given)
                .collect(),
            shared: Shared::from_arg_matches(matches)?,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        CollectArgs::from_arg_matches(matches).map(|args| *self = args)
    }
}

impl CollectArgs {
    pub fn run(self) -> Result<Exit, Error> {
        let Shared { out, quiet, .. } = &self.shared;
        let now = Time::from(chrono::Utc::now());
        let (bar, fetched) = (
            output::progress("Collecting", PROGRESS_STEPS, *quiet),
            Cell::new(0),
        );
        let notify = |notice: Notice<'_>| match notice {
            Notice::Progress { list, share } => {
                bar.set_message(crate::render::visible(list).to_string());
                bar.set_position((share * PROGRESS_STEPS as f64) as u64);
            }
            Notice::Fetched { records, .. } if records == 0 || *quiet => {}
            Notice::Fetched { list, records } => {
                fetched.set(fetched.get() + records);
                bar.suspend(|| {
                    output::note(&format!("{list}: fetched {}.", counted(records, "record")))
                });
            }
            Notice::Waiting { .. } if *quiet => {}
            Notice::Waiting { why, length } => bar.suspend(|| {
                output::note(&format!(
                    "Waiting {}, as {why}.",
                    seconds(length.ceil(Span::SECOND).as_secs())
                ));
            }),
            Notice::Gap { list, gaps, why } => bar.suspend(|| {
                let all = gaps.iter().copied().reduce(|all, gap| all.hull(gap));
                let time = all
                    .map(|all| format!(" It has a gap in {}.", window(all)))
                    .unwrap_or_default();
                output::error(&format!("{list}: {why}.{time}"));
            }),
            Notice::Warning(warning) => bar.suspend(|| output::warning(warning)),
        };
        let (folder, mut exit) = (out.join(&self.service), Exit::Done);
        for service in catalog::services().filter(|service| service.name == self.service) {
            let collection = Collection {
                folder: &folder,
                service,
                url: self.shared.url.as_deref(),
                since: self.shared.since,
                until: self.shared.until.unwrap_or(now),
                now,
                flags: self.flags.clone(),
                retries: self.shared.retries,
                group_tags: PARTS
                    .formats
                    .group_tags
                    .iter()
                    .map(|&(tag, _)| tag)
                    .collect(),
                notify: &notify,
                has_gaps: Cell::new(false),
            };
            collection.run()?;
            if collection.has_gaps.get() {
                exit = Exit::Incomplete;
            }
        }
        bar.finish_and_clear();
        let (records, out) = (counted(fetched.get(), "record"), out.display());
        match exit {
            Exit::Done if *quiet => {}
            Exit::Done => output::note(&format!(
                "Fetched {records}, with no gap. Next: idlewise report {out} --out report"
            )),
            _ => output::error(&format!(
                "{out} is not whole, so results from it are incomplete. Another run fetches only what is missing. To \
                 give up on a list, delete its folder, or to keep its records, only its collected.json"
            )),
        }
        Ok(exit)
    }
}
