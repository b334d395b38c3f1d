//! `idlewise ingest`

use std::path::PathBuf;

use serde_json::json;

use super::Exit;
use super::output::{self, Format, Shown};
use super::selection::{InputArgs, Start, moment, start};
use crate::Error;
use crate::catalog::PARTS;
use crate::record::{Time, Window};
use crate::render::words::counted;
use crate::render::{csv_headers, view};
use crate::report::{Inputs, Sources};
use crate::source::{FileRead, Status};
use crate::store::{Ingested, Store, Update};

/// Add logs to a store, which every other command reads quickly
#[derive(clap::Args)]
#[command(
    mut_arg("inputs", |arg| arg
        .required(false)
        .required_unless_present_any(["drop_before", "drop_day", "forget_flaws"])),
    after_help = "Examples:
  idlewise ingest archives/ --store store
  idlewise ingest archives/ --store store --drop-before 400d"
)]
pub(super) struct IngestArgs {
    /// The store's folder, made if it is new
    #[arg(long, value_name = "DIR")]
    store: PathBuf,
    /// Drop the days before that of this time, date or age, such as 400d or 6months
    #[arg(long, value_name = "TIME", value_parser = cutoff)]
    drop_before: Option<Start>,
    /// Drop this day's damaged files and fill it from the inputs; with no input, drop a sound day
    /// whole (repeatable)
    #[arg(long, value_name = "DATE", value_parser = moment)]
    drop_day: Vec<Time>,
    /// Forget the flaws of an input that held nothing you need (repeatable)
    #[arg(long, value_name = "INPUT")]
    forget_flaws: Vec<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    reading: InputArgs,
}

fn cutoff(text: &str) -> Result<Start, String> {
    if let Some(count) = text
        .trim()
        .strip_suffix('m')
        .and_then(|count| count.trim().parse::<f64>().ok())
    {
        return Err(format!(
            "`m` is minutes, which would drop all but today: for months, write {count}months"
        ));
    }
    start(text)
}

impl IngestArgs {
    pub fn run(self) -> Result<Exit, Error> {
        let mut update = Update::begin(&self.store, &PARTS.formats)?;
        let has_inputs = !self.reading.inputs.is_empty();
        for day in &self.drop_day {
            update.drop_day(day.date(), !has_inputs);
        }
        self.read_into(&mut update)?;
        if let Some(unknown) = self
            .forget_flaws
            .iter()
            .find(|input| !update.forget_flaws(input))
        {
            return Err(Error::Usage(format!(
                "the store knows no flaw of {}, so it is as it was: give the path as the warning spells it",
                unknown.display()
            )));
        }
        let mut inputs = self.account(&update);
        let found_nothing = has_inputs && inputs.files + update.done().unchanged_files == 0;
        let is_empty = |file: &FileRead| file.lines == 0 && file.status == Status::Read;
        let (files, unchanged) = (&update.done().files, update.done().unchanged_files);
        let all_empty = has_inputs && unchanged == 0 && files.iter().all(is_empty);
        // What did not come back may be in the input that gave nothing.
        let may_lose_rows = (inputs.skipped_files > 0 || files.iter().any(is_empty))
            && !update.unmended().is_empty();
        let is_sound = inputs.is_complete() && !found_nothing && !all_empty && !may_lose_rows;
        if is_sound {
            inputs.add_flaws(&update.unmended());
        }
        self.reading.announce(&inputs);
        if found_nothing {
            return Err(Error::Failed(
                "nothing to ingest was found, so the store is as it was: `idlewise --help` lists \
                 what can be read"
                    .into(),
            ));
        }
        if !is_sound && !self.drop_day.is_empty() {
            return Err(Error::Failed(
                "an input failed or held nothing, so no day was dropped and the store is as it \
                 was: mend the input and run this again"
                    .into(),
            ));
        }
        match self.drop_before {
            Some(cutoff) if is_sound => drop_old_days(&mut update, cutoff)?,
            Some(_) => {
                output::warning("an input failed or held nothing, so --drop-before dropped nothing")
            }
            None => {}
        }
        self.show(&update.commit()?, &inputs)?;
        Ok(self.reading.exit(&inputs, Vec::new()))
    }

    fn read_into(&self, update: &mut Update) -> Result<(), Error> {
        let mut dialect = self.reading.dialect.dialect();
        dialect.timezone = dialect.timezone.or(self.reading.config()?.timezone);
        let sources = Sources::find(&self.reading.inputs);
        let files = update.unread(sources.files, &dialect);
        let bar = output::progress(
            "Ingesting",
            files.iter().map(|file| file.bytes).sum(),
            self.reading.quiet,
        );
        let has_files = !files.is_empty();
        update.read(files, &dialect, &|bytes| bar.inc(bytes))?;
        drop(bar);
        if has_files {
            dialect
                .unmet_renamings()
                .for_each(|warning| output::warning(&warning));
        }
        for other in sources
            .stores
            .iter()
            .filter(|other| other.canonicalize().ok() != self.store.canonicalize().ok())
        {
            let stored = Store::read(other, &PARTS.formats, Window::ALL, Default::default(), None);
            update.add(stored.records, stored.files)?;
            update.inherit(stored.flawed);
        }
        Ok(())
    }

    fn account(&self, update: &Update) -> Inputs {
        let done = update.done();
        let mut inputs = Inputs::of(done.files.clone(), done.added.clone(), done.repeats);
        inputs.notes.extend(
            (!done.definitions.is_empty()).then(|| "of a config file, the store keeps only when it had which settings: give today's beside the store".into()),
        );
        inputs.notes.extend((done.unmatched_files > 0).then(|| {
            format!(
                "the store's rows differ from those that {} now give, and are left as they are. An \
                 earlier release read them, perhaps with another --timezone: give that one, or \
                 start a new store",
                counted(done.unmatched_files, "unchanged file")
            )
        }));
        inputs.add_flaws(
            done.files
                .iter()
                .flat_map(|file| &file.flaws)
                .map(|one| &one.flaw),
        );
        inputs
    }

    fn show(&self, done: &Ingested, inputs: &Inputs) -> Result<(), Error> {
        let (first_day, last_day) = done.days.unzip();
        let summary = json!({
            "added": done.added,
            "unchanged_files": done.unchanged_files,
            "dropped": done.dropped.by_table,
            "dropped_rows": done.dropped.rows(),
            "dropped_days": done.dropped.by_day.keys().collect::<Vec<_>>(),
            "withdrawn_rows": done.withdrawn_rows,
            "first_day": first_day,
            "last_day": last_day,
        });
        let shown = Shown {
            rows: Some(vec![summary.clone()]),
            json: summary,
            header: csv_headers::ingest(),
            blocks: vec![view::inputs::ingested(done)],
            metrics: String::new(),
        };
        let is_idle = done.dropped.rows() == 0 && !self.drop_day.is_empty();
        if is_idle {
            output::note(match self.reading.inputs.is_empty() {
                true => "The store held nothing for --drop-day to drop.",
                false => {
                    "That day has no damaged file, so nothing was dropped. To drop sound rows, \
                          give --drop-day with no input."
                }
            });
        }
        shown.print(self.format, inputs)
    }
}

/// An age is worked out from the clock, so one that reaches past all the data is a slip, or the
/// sign of a feed that has stopped. A date is taken at its word.
fn drop_old_days(update: &mut Update, cutoff: Start) -> Result<(), Error> {
    let first_kept = cutoff.at.date();
    if let Some((_, last)) = update.days()
        && cutoff.now.is_some()
        && last < first_kept
    {
        return Err(Error::Usage(format!(
            "that age would empty the store, whose last day is {last}, so the store is as it was. \
             If that is meant, give the date: --drop-before {first_kept}"
        )));
    }
    update.drop_before(first_kept);
    Ok(())
}
