//! Bytes to records.
//!
//! [`open`] inflates and decodes, [`detect`] tells the formats apart by content, and each format's
//! file turns its lines, rows or JSON into records. Text is streamed in blocks and never kept.
//! What cannot be read is counted and named, never passed over.

mod arvados;
mod avro;
mod blocks;
mod buildbot;
mod clock;
mod column;
mod condor_events;
mod condor_history;
mod delimited;
mod detect;
mod gzip;
mod jenkins;
mod jenkins_log;
mod json;
mod lines;
mod log;
mod open;
mod parquet;
mod prmon;
mod rest_rows;
mod row;
mod service_log;
mod sink;
pub(crate) mod sizes;
mod slurm;
mod tables;
mod task_group;
mod walk;
mod worker_metrics;

use std::path::Path;

use chrono_tz::Tz;
use rayon::prelude::*;

pub(crate) use clock::{Clock, DateOrder};
pub(crate) use column::Renaming;
pub(crate) use sink::{Fault, FileRead, Problem, Status};
use sink::{Reader, Shelf};
pub(crate) use walk::{Input, walk};

use crate::config::Definitions;
use crate::record::Records;

/// How to read what a file does not say of itself.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct Dialect {
    /// The zone of times in the input that name none, such as Europe/London [default: UTC]
    #[arg(help_heading = "Reading tables", hide_short_help = true, long, value_name = "ZONE", value_parser = zone)]
    pub timezone: Option<Tz>,
    /// How to read a date such as 03/08/2020
    #[arg(help_heading = "Reading tables", hide_short_help = true, long, value_name = "ORDER")]
    pub date_order: Option<DateOrder>,
    /// Take a field from a column of another name, such as pool=queue (repeatable)
    #[arg(help_heading = "Reading tables", hide_short_help = true, long = "column", value_name = "FIELD=NAME")]
    pub renamings: Vec<Renaming>,
    /// The columns of tables that have no header row
    #[arg(help_heading = "Reading tables", hide_short_help = true, long, value_name = "A,B,C", value_delimiter = ',')]
    pub columns: Vec<String>,
}

fn zone(text: &str) -> Result<Tz, String> {
    text.parse().map_err(|_| format!("`{text}` is not a time zone: give a name such as UTC or America/New_York"))
}

/// Told of every further byte taken from the inputs.
pub(crate) type Progress<'a> = &'a (dyn Fn(u64) + Sync);

/// What a set of inputs held.
#[derive(Debug, Default)]
pub(crate) struct Contents {
    pub records: Records,
    pub definitions: Definitions,
    /// One for each input, in their order.
    pub files: Vec<FileRead>,
}

/// Reads every input, on all cores.
pub(crate) fn read(inputs: &[Input], dialect: &Dialect, progress: Progress<'_>) -> Contents {
    let shelf = Shelf::default();
    // Largest first, one at a time, so that no core is left with a big file at the end.
    let mut queue: Vec<(usize, &Input)> = inputs.iter().enumerate().collect();
    queue.sort_by_key(|(_, input)| std::cmp::Reverse(input.bytes));
    let fair_share = inputs.iter().map(|input| input.bytes).sum::<u64>() / (4 * rayon::current_num_threads() as u64);
    let read_one = |(place, input): (usize, &Input)| {
        let reader = Reader::new(dialect, &shelf, input.bytes >= fair_share || input.path == Path::new("-"));
        let outcome = detect::read(input, &reader, progress);
        (place, reader.finish(input, outcome))
    };
    let mut outcomes: Vec<_> = queue.into_iter().par_bridge().map(read_one).collect();
    outcomes.sort_by_key(|&(place, _)| place);

    let mut reading = Contents { records: shelf.settle(), ..Contents::default() };
    for (_, (file, definitions)) in outcomes {
        reading.files.push(file);
        reading.definitions.extend(definitions);
    }
    reading
}
