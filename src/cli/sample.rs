//! `idlewise sample`

use std::fs::OpenOptions;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::{Exit, output};
use crate::Error;
use crate::record::{Span, Time};
use crate::render::csv;
use crate::resources::cgroups::Root;

const COLUMNS: [&str; 6] = [
    "timestamp",
    "host",
    "cgroup",
    "cpu_s",
    "rss_bytes",
    "swap_bytes",
];

/// Record the CPU and memory of this machine's job cgroups, for `resources`
#[derive(clap::Args)]
#[command(after_help = "Examples:
  idlewise sample /sys/fs/cgroup/system.slice/htcondor --out samples.csv
  idlewise sample /sys/fs/cgroup/system.slice/slurmstepd.scope --out samples.csv
  idlewise sample /sys/fs/cgroup/memory/htcondor --out samples.csv --count 1")]
pub(super) struct SampleArgs {
    /// The cgroup whose children are the jobs; for v1, under the memory controller
    root: PathBuf,
    /// The table to add to, made if it is new
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Time between readings
    #[arg(
        long,
        value_name = "DURATION",
        default_value = "1m",
        value_parser = crate::config::a_second_or_more
    )]
    interval: Span,
    /// Stop after this many readings [default: on SIGINT or SIGTERM]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// This machine's name in the table [default: its host name]
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
}

impl SampleArgs {
    pub fn run(self) -> Result<Exit, Error> {
        let root = Root::find(&self.root).map_err(Error::Failed)?;
        let host = self.host.clone().or_else(|| {
            Some(
                std::fs::read_to_string("/proc/sys/kernel/hostname")
                    .ok()?
                    .trim()
                    .to_owned(),
            )
        });
        let host = host
            .ok_or_else(|| Error::Usage("this machine's name is not known: give --host".into()))?;
        let stop = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, stop.clone())
                .map_err(|error| Error::Failed(format!("signals cannot be caught: {error}")))?;
        }
        let (mut due, mut rows) = (Instant::now(), 0);
        for _ in 0..self.count.unwrap_or(u64::MAX) {
            while Instant::now() < due && !stop.load(Relaxed) {
                std::thread::sleep(Duration::from_millis(50));
            }
            if stop.load(Relaxed) {
                break;
            }
            let (at, readings) = (Time::from(chrono::Utc::now()), root.read());
            rows += readings.len();
            let row = |job: crate::resources::cgroups::Counters| {
                vec![
                    json!(at),
                    json!(host),
                    json!(job.cgroup),
                    json!(job.cpu_seconds),
                    json!(job.rss_bytes),
                    json!(job.swap_bytes),
                ]
            };
            self.append(&csv::table(&COLUMNS, readings.into_iter().map(row)))
                .map_err(output::unwritable(&self.out))?;
            due = (due + Duration::from_millis(self.interval.0 as u64)).max(Instant::now());
        }
        output::note(&format!("Added {rows} rows to {}.", self.out.display()));
        Ok(Exit::Done)
    }

    /// The file is opened anew each time, so that it can be rotated, and a reading goes in as one
    /// write.
    fn append(&self, table: &str) -> std::io::Result<()> {
        let mut file = OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .open(&self.out)?;
        let mut last = [b'\n'];
        if file
            .seek(SeekFrom::End(-1))
            .and_then(|_| file.read_exact(&mut last))
            .is_err()
        {
            return file.write_all(table.as_bytes());
        }
        // A row that a crash cut short is closed, so that the next does not run on from it.
        let rows = &table[table.find('\n').unwrap_or(0) + usize::from(last == [b'\n'])..];
        file.write_all(rows.as_bytes())
    }
}
