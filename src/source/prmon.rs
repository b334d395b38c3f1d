//! prmon's table of one job's process tree, in its old layout and its new.

use xxhash_rust::xxh3::xxh3_64;

use super::column::Column;
use super::fault::{Fault, quoted};
use super::lines::LineFormat;
use super::row::{intern, is_grouped, number};
use super::sink::Sink;
use super::sizes::KIB;
use crate::record::{Name, Span, TaskId, Usage};

#[derive(Default)]
pub(super) struct Prmon {
    columns: Vec<String>,
    /// Where the columns are not merely lined up with spaces.
    separator: Option<char>,
    /// The file names no job, so one is made from its first row: a copy of it is then the same job.
    job: Option<String>,
}

/// A spreadsheet may have saved the table again, with quotes and another separator.
fn cells(line: &str, separator: Option<char>) -> Vec<&str> {
    let all: Vec<&str> = match separator {
        Some(separator) => line.trim().split(separator).collect(),
        None => line.split_whitespace().collect(),
    };
    all.into_iter()
        .map(|cell| cell.trim().trim_matches('"'))
        .collect()
}

impl LineFormat for Prmon {
    const NAME: &str = "prmon";
    const SIGN: &str = r#"(?imx-u) \A\s*Time[\t\ ][\w\t\ ]*\bpss\b
        | ^[\w\t\ ,;"]*\b(utime\b[\w\t\ ,;"]*\bpss|pss\b[\w\t\ ,;"]*\butime)\b[\w\t\ ,;"]*$"#;

    fn new() -> Prmon {
        Prmon::default()
    }

    fn line(&mut self, line: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let separator = ['\t', ';', ',']
            .into_iter()
            .find(|&mark| line.contains(mark));
        let names = cells(line, separator);
        let has = |wanted: &&str| names.iter().any(|name| name.eq_ignore_ascii_case(wanted));
        if ["time", "pss"].iter().all(has) {
            *self = Prmon {
                columns: names.iter().map(|name| name.to_lowercase()).collect(),
                separator,
                job: None,
            };
            return Ok(());
        }
        if self.columns.is_empty() {
            return sink.pass_over();
        }
        let cells = cells(line, self.separator);
        if cells.iter().all(|cell| cell.is_empty()) {
            return Ok(());
        }
        if cells.len() != self.columns.len() {
            let width = self.columns.len();
            return Err(format!("{} is not a row of {width} numbers", quoted(line)).into());
        }
        let cell = |name: &str| Some(cells[self.columns.iter().position(|own| own == name)?]);
        let get = |name: &str| {
            let value = cell(name).map(number).transpose()?;
            Ok::<_, Fault>(value.map(|value| value.clamp(0.0, 1e12)))
        };
        if let Some(size) = ["pss", "swap"]
            .into_iter()
            .filter_map(cell)
            .find(|size| is_grouped(size))
        {
            return Err(Fault::File(format!(
                "{} is a whole number of KiB, so its point must group thousands: save numbers with \
                 no grouping",
                quoted(size)
            )));
        }
        let at = sink.clock.parse(cell("time").unwrap_or_default())?;
        let [user, system, pss, swap] = ["utime", "stime", "pss", "swap"].map(get);
        let (user, system) = (user?, system?.unwrap_or(0.0));
        let (pss, swap) = (pss?.unwrap_or(0.0), swap?.unwrap_or(0.0));
        let job = self.job.get_or_insert_with(|| {
            format!(
                "prmon-{}-{:04x}",
                at.0 / 1000,
                xxh3_64(cells.join(" ").as_bytes()) >> 48
            )
        });
        let usage = Usage {
            at,
            host: Name::NONE,
            cgroup: Name::NONE,
            job: TaskId(intern(job, Column::JobId, sink)?),
            cpu: user.map(|user| Span::from_secs(user + system)),
            // Its `rss` counts shared pages once for each process.
            rss: (pss * KIB) as i64,
            swap: (swap * KIB) as i64,
        };
        sink.records.samples.push(usage);
        Ok(())
    }
}
