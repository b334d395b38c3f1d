//! `idlewise ingest`

use std::path::PathBuf;

use serde_json::json;

use super::Exit;
use super::output::{self, Format, Shown};
use super::selection::{InputArgs, moment};
use crate::Error;
use crate::record::{Time, Window};
use crate::render::view;
use crate::report::{Inputs, Sources};

use crate::store::{Store, Update};

/// Add logs to a store, which every other command reads quickly
#[derive(clap::Args)]
#[command(
    mut_arg("inputs", |arg| arg
        .required(false)
        .required_unless_present_any(["drop_before", "drop_day"])),
    after_help = "Examples:
  idlewise ingest archives/ --store store
  idlewise ingest archives/ --store store --drop-before 400d"
)]
pub(super) struct IngestArgs {
    /// The store's folder, made if it is new
    #[arg(long, value_name = "DIR")]
    store: PathBuf,
    /// Drop the days before that of this time, date or age
    #[arg(long, value_name = "TIME", value_parser = moment)]
    drop_before: Option<Time>,
    /// Drop this day first, and read every input again, to mend it (repeatable)
    #[arg(long, value_name = "DATE", value_parser = moment)]
    drop_day: Vec<Time>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    reading: InputArgs,
}

impl IngestArgs {
    pub fn run(self) -> Result<Exit, Error> {
        let mut dialect = self.reading.dialect.dialect();
        dialect.timezone = dialect.timezone.or(self.reading.config()?.timezone);
        let mut update = Update::begin(&self.store)?;
        for day in &self.drop_day {
            update.drop_days(|stored| stored == day.date());
            update.forget_inputs();
        }
        let sources = Sources::find(&self.reading.inputs);
        let files = update.unread(sources.files);
        let bar = output::progress(
            "Ingesting",
            files.iter().map(|file| file.bytes).sum(),
            self.reading.quiet,
        );
        update.read(&files, &dialect, &|bytes| bar.inc(bytes))?;
        drop(bar);
        for other in sources
            .stores
            .iter()
            .filter(|other| other.canonicalize().ok() != self.store.canonicalize().ok())
        {
            let (records, files) = Store::read(other, Window::ALL, false);
            update.add(records, files)?;
        }
        if let Some(limit) = self.drop_before {
            update.drop_days(|day| day < limit.date());
        }
        let mut done = update.commit()?;

        let mut inputs = Inputs::of(
            std::mem::take(&mut done.files),
            done.added.clone(),
            done.repeats,
        );
        inputs.notes.extend(
            done.met_definitions
                .then(|| "pool definitions are not stored: give them beside the store".into()),
        );
        self.reading.announce(&inputs);
        if inputs.files + done.unchanged_files == 0 && !self.reading.inputs.is_empty() {
            return Err(Error::Failed(
                "nothing to ingest was found: `idlewise --help` lists what can be read".into(),
            ));
        }
        let (first_day, last_day) = done.days.unzip();
        let summary = json!({
            "added": done.added,
            "unchanged_files": done.unchanged_files,
            "dropped_rows": done.dropped_rows,
            "withdrawn_rows": done.withdrawn_rows,
            "first_day": first_day,
            "last_day": last_day,
        });
        let shown = Shown {
            rows: Some(vec![summary.clone()]),
            json: summary,
            blocks: vec![view::inputs::ingested(&done)],
            metrics: String::new(),
        };
        shown.print(self.format, &inputs)?;
        Ok(self.reading.exit(&inputs, Vec::new()))
    }
}
