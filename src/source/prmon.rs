//! prmon's table of one job's process tree, in its old layout and its new.

use xxhash_rust::xxh3::xxh3_64;

use super::clock::Clock;
use super::column::Column;
use super::fault::{Fault, quoted};
use super::lines::LineFormat;
use super::row::intern;
use super::sink::Sink;
use super::sizes::KIB;
use crate::record::{Name, Span, TaskId, Usage};

#[derive(Default)]
pub(super) struct Prmon {
    columns: Vec<String>,
    /// The file names no job, so one is made from its first row: a copy of it is then the same job.
    job: Option<String>,
}

impl LineFormat for Prmon {
    const NAME: &str = "prmon";
    const SIGN: &str = r"(?i-u)\A\s*Time[\t ][\w\t ]*\bpss\b";

    fn new() -> Prmon {
        Prmon::default()
    }

    fn line(&mut self, line: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let cells: Vec<&str> = line.split_whitespace().collect();
        if cells
            .first()
            .is_some_and(|first| first.eq_ignore_ascii_case("time"))
        {
            *self = Prmon {
                columns: cells.iter().map(|name| name.to_lowercase()).collect(),
                job: None,
            };
            return Ok(());
        }
        let numbers: Option<Vec<f64>> = cells
            .iter()
            .map(|cell| cell.parse().ok().filter(|number: &f64| number.is_finite()))
            .collect();
        let numbers = numbers.filter(|numbers| numbers.len() == self.columns.len());
        let numbers = numbers.ok_or_else(|| {
            format!(
                "{} is not a row of {} numbers",
                quoted(line),
                self.columns.len()
            )
        })?;
        let get = |name: &str| {
            self.columns
                .iter()
                .position(|column| column == name)
                .map(|place| numbers[place].clamp(0.0, 1e12))
        };
        let job = self.job.get_or_insert_with(|| {
            format!(
                "prmon-{}-{:04x}",
                cells[0],
                xxh3_64(cells.join(" ").as_bytes()) >> 48
            )
        });
        let usage = Usage {
            at: Clock::epoch(numbers[0])?,
            host: Name::NONE,
            cgroup: Name::NONE,
            job: TaskId(intern(job, Column::JobId, sink)?),
            cpu: get("utime").map(|user| Span::from_secs(user + get("stime").unwrap_or(0.0))),
            // Its `rss` counts shared pages once for each process.
            rss: (get("pss").unwrap_or(0.0) * KIB) as i64,
            swap: (get("swap").unwrap_or(0.0) * KIB) as i64,
        };
        sink.records.samples.push(usage);
        Ok(())
    }
}
