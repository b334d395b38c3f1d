//! A made-up fleet, written as the files that a real one leaves. The same seed gives the same
//! files.

mod fleet;
mod papertrail;
pub(crate) mod pipelines;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

pub(crate) use pipelines::{DemoKit, MadeUpJob, MadeUpMachine, MadeUpPool, POOL, Save};

use crate::record::Names;
use crate::render::logs::{self, Replayed};
use crate::render::words;
use crate::replay::Note;
use crate::report::SystemParts;

/// How large a fleet to make up.
#[derive(Clone, Debug)]
pub(crate) struct DemoSize {
    /// Days of history
    pub days: u32,
    /// How many times the usual load
    pub scale: u32,
    /// Another seed gives another fleet of the same kind
    pub seed: u32,
    /// Unrelated lines in the Papertrail archives for each event
    pub chatter: u32,
    /// Write every pool as hourly Papertrail archives, and nothing else, as for a benchmark
    pub archives_only: bool,
}

/// Made-up prices for the made-up instance types.
pub(crate) const CONFIG: &str = include_str!("idlewise.toml");

pub(crate) fn write(folder: &Path, size: &DemoSize, parts: &SystemParts) -> io::Result<()> {
    let mut names = Names::default();
    let models: Vec<_> = (0..)
        .zip(&fleet::POOLS)
        .map(|(place, pool)| pool.model(size, place, &mut names, parts))
        .collect();
    let pools: Vec<Replayed<'_>> = (fleet::POOLS.iter().zip(&models))
        .map(|(pool, model)| Replayed {
            pool: pool.name,
            software: parts.formats.system(pool.worker),
            instance_types: vec![pool.instance_type],
            names: &names,
            workload: &model.workload,
            journal: model.journal(&model.current, size.seed.into()),
        })
        .collect();

    fs::create_dir_all(folder)?;
    if size.archives_only {
        return papertrail::write(folder, &pools, size);
    }
    papertrail::write(&folder.join("papertrail"), &pools[..1], size)?;
    gzip(&folder.join("worker_metrics.csv.gz"), |out| {
        out.write_all(logs::events_csv(&pools[1..2], true).as_bytes())
    })?;
    fs::write(
        folder.join("syslog.zst"),
        zstd::encode_all(syslog(&pools[2]).as_bytes(), 9)?,
    )?;
    gzip(&folder.join("task_runs.csv.gz"), |out| {
        out.write_all(logs::runs_csv(&pools).as_bytes())
    })?;
    fs::write(
        folder.join("worker-pools.yml"),
        include_str!("worker-pools.yml"),
    )
}

fn gzip(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(
        1 << 16,
        GzEncoder::new(File::create(path)?, Compression::default()),
    );
    fill(&mut out)?;
    out.into_inner()?.finish().map(drop)
}

/// The line as its worker writes it.
fn message(pool: &Replayed<'_>, note: Note) -> String {
    let prefix = if pool.software.name() == Some("generic-worker") {
        words::time(note.at).replace('-', "/") + "Z "
    } else {
        String::new()
    };
    format!("{prefix}WORKER_METRICS {}", pool.event(note))
}

fn syslog(pool: &Replayed<'_>) -> String {
    let line = |note: Note| {
        format!(
            "{}Z host-{} start-worker[812]: {}\n",
            words::time(note.at).replace(' ', "T"),
            note.instance,
            message(pool, note)
        )
    };
    pool.notes(true).into_iter().map(line).collect()
}
