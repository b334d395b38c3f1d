//! The command line: one thin file per command, and the only code that prints.
//!
//! This module is public only so that the binary can call it. It is not part of the library's API.

#[cfg(feature = "collect")]
mod collect;
mod compare;
#[cfg(feature = "sql")]
mod confine;
mod demo;
mod diagnose;
mod flags;
mod gate;
mod ingest;
#[cfg(not(all(feature = "collect", feature = "sql")))]
mod left_out;
mod manual;
mod output;
mod patching;
#[cfg(feature = "sql")]
mod query;
mod recommend;
mod report;
mod resources;
mod sample;
mod selection;
mod simulate;
mod timeline;
mod top;
mod waste;
mod why;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::Error;

const EXAMPLES: &str = "\
Examples:
  idlewise demo                                   Make up a fleet's logs and report on them
  idlewise collect github --org acme --out logs   Fetch two weeks of a service's records
  idlewise report logs --out report               The main job: hours, advice and evidence
  idlewise waste logs --by day                    Where the hours went
  idlewise why ID logs                            Why a task waited, or a machine stayed up
  idlewise simulate logs --idle-timeout 2m        What another setting would have done

An INPUT is a file, a folder, a store, or - for standard input: plain, gzip or zstd. Formats are
told by content and may be mixed: CI services' jobs, clouds' records and bills, worker logs,
Papertrail archives, BigQuery exports, run tables, job histories and autoscalers' config files.

Exit status: 0 done, 1 not all done, 2 a wrong call, 3 a gate tripped.";

/// Shows where a CI or batch fleet's paid hours went, and which settings would cost less.
#[derive(Parser)]
#[command(name = "idlewise", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Report(report::ReportArgs),
    Waste(waste::WasteArgs),
    Why(why::WhyArgs),
    Timeline(timeline::TimelineArgs),
    Recommend(recommend::RecommendArgs),
    Simulate(simulate::SimulateArgs),
    Compare(compare::CompareArgs),
    Diagnose(diagnose::DiagnoseArgs),
    Resources(resources::ResourcesArgs),
    /// Fetch a service's records into a folder, or bring that up to date
    #[cfg(feature = "collect")]
    Collect(collect::CollectArgs),
    /// Fetch a service's records. This build leaves it out: run it to see how to get it
    #[cfg(not(feature = "collect"))]
    Collect(left_out::LeftOut),
    Ingest(ingest::IngestArgs),
    #[cfg(feature = "sql")]
    Query(query::QueryArgs),
    /// Run SQL over the records. This build leaves it out: run it to see how to get it
    #[cfg(not(feature = "sql"))]
    Query(left_out::LeftOut),
    Sample(sample::SampleArgs),
    Demo(demo::DemoArgs),
    Completions(manual::Completions),
    Man(manual::Man),
}

/// How a command that printed its results ended.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Done = 0,
    Incomplete = 1,
    GateTripped = 3,
}

/// Runs the command that the process was started with.
pub fn run() -> ExitCode {
    hush_caught_panics();
    let outcome = match Cli::parse().command {
        Command::Report(args) => args.run(),
        Command::Waste(args) => args.run(),
        Command::Why(args) => args.run(),
        Command::Timeline(args) => args.run(),
        Command::Recommend(args) => args.run(),
        Command::Simulate(args) => args.run(),
        Command::Compare(args) => args.run(),
        Command::Ingest(args) => args.run(),
        #[cfg(feature = "collect")]
        Command::Collect(args) => args.run(),
        #[cfg(not(feature = "collect"))]
        Command::Collect(args) => args.run("collect", "collect"),
        #[cfg(not(feature = "sql"))]
        Command::Query(args) => args.run("query", "sql"),
        #[cfg(feature = "sql")]
        Command::Query(args) => {
            return confine::in_child(|| conclude(args.run()))
                .unwrap_or_else(|error| conclude(Err(error)));
        }
        Command::Diagnose(args) => args.run(),
        Command::Resources(args) => args.run(),
        Command::Sample(args) => args.run(),
        Command::Demo(args) => args.run(),
        Command::Completions(args) => args.run(),
        Command::Man(args) => args.run(),
    };
    conclude(outcome)
}

fn conclude(outcome: Result<Exit, Error>) -> ExitCode {
    ExitCode::from(match outcome {
        Ok(exit) => exit as u8,
        Err(error) => {
            output::error(&error.to_string());
            if matches!(error, Error::Usage(_)) {
                2
            } else {
                1
            }
        }
    })
}

/// These libraries can panic on a damaged file or an odd query. Every call into them catches that
/// and gives a proper message, which the default hook would bury.
fn hush_caught_panics() {
    let default = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !crate::error::is_guarded() {
            default(panic);
        }
    }));
}
