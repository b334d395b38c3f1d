//! The `squeue` snapshot that Arvados took.

use crate::record::{self, Job, PoolId};
use crate::source::column::Column::{JobId, Pool, Size, State};
use crate::source::fault::{Fault, quoted};
use crate::source::lines::LineFormat;
use crate::source::row::intern;
use crate::source::sink::Sink;
use crate::source::sizes::{self, MIB};

/// `squeue --format=%c|%m|%d|%r|%j|%f|%Q`. It has no times, so it gives jobs that wait and no runs.
pub(super) struct Squeue;

impl LineFormat for Squeue {
    const NAME: &str = "squeue snapshot";
    const SIGN: &str = r"\A\s*[0-9]+\|[0-9.]+[MGTPmgtp]?\|[0-9.]+[MGTPmgtp]?\|[^|\n]*\|[^|\n]*\|[^|\n]*(\|[0-9]+)? *\r?(\n|\z)";

    fn new() -> Squeue {
        Squeue
    }

    fn line(&mut self, line: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let cells: Vec<&str> = line.split('|').collect();
        let [
            cores,
            memory,
            _scratch,
            reason,
            name,
            features,
            ref priority @ ..,
        ] = cells[..]
        else {
            return Err(Fault::Line(format!(
                "the row has {} cells, and squeue's has 6 or 7",
                cells.len()
            )));
        };
        let whole = |text: &str| {
            text.trim()
                .parse::<u32>()
                .map_err(|_| Fault::Line(format!("{} is not a whole number", quoted(text))))
        };
        let reason = reason
            .trim_matches(['(', ')'])
            .split(',')
            .next()
            .unwrap_or_default();
        let job = Job {
            id: record::TaskId(intern(name, JobId, sink)?),
            queue: PoolId(intern("squeue", Pool, sink)?),
            state: intern(&format!("PENDING ({reason})"), State, sink)?,
            cores: Some(whole(cores)?),
            requested_memory: Some(sizes::bytes(memory, MIB)?),
            priority: priority
                .first()
                .map(|text| whole(text))
                .transpose()?
                .map(i64::from),
            size: intern(
                features
                    .split(',')
                    .find_map(|feature| feature.strip_prefix("instancetype="))
                    .unwrap_or_default(),
                Size,
                sink,
            )?,
            ..Job::default()
        };
        sink.records.jobs.push(job);
        Ok(())
    }
}
