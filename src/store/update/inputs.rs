//! Which inputs an update reads, and what it makes of one that it has met before.

use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;

use super::Update;
use super::remember::Visit;
use crate::Error;
use crate::flaw::FlawKind;
use crate::record::{Records, Span, Time};
use crate::source::{
    self, Blemish, Contents, Dialect, DialectOptions, FileRead, Input, Partial, Progress, Status,
};
use crate::store::fingerprint::Fingerprint;
use crate::store::manifest::Stamp;
use crate::store::read_whole;

/// Inputs are taken this many bytes at a time, which bounds the memory needed.
const BATCH_BYTES: u64 = 128 << 20;

/// What the store holds of an input.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Held {
    /// The rows of these same bytes, as they were read under other options.
    Under(DialectOptions),
    /// The rows of these same bytes, from a store of format 1, which kept neither options nor flaws.
    Unvetted,
    /// Nothing, or the rows of other bytes.
    Otherwise,
}

impl Update {
    fn rows_of(&self, inputs: &[Input], dialect: &Dialect) -> Records {
        read_whole(inputs, self.store.formats, dialect).records
    }

    /// What an input gave when it had this blemish.
    fn blemished_rows(&self, input: &Input, blemish: Blemish, dialect: &Dialect) -> Records {
        let earlier = Input {
            blemish: Some(blemish),
            ..input.clone()
        };
        let records = self.rows_of(&[earlier], dialect);
        // A nightly bill of one row can differ from last night's in one digit of its date.
        let is_one_bill = records.len() == 1 && records.bills.len() == 1;
        let may_be_another = matches!(blemish, Blemish::WrongByte { .. }) && is_one_bill;
        if may_be_another {
            Records::default()
        } else {
            records
        }
    }

    /// The stamp of an input whose bytes are those that were read before.
    fn unchanged(&self, path: &Path) -> Option<&Stamp> {
        let (path, now) = Stamp::of(path)?;
        self.next
            .ingested
            .get(&path)
            .filter(|then| then.is_as_of(&now))
    }

    /// Those of `inputs` that have not been read whole in this dialect, or have changed since.
    pub fn unread(&mut self, mut inputs: Vec<Input>, dialect: &Dialect) -> Vec<Input> {
        let options = Some(dialect.options());
        let is_read = |path: &Path| {
            self.unchanged(path)
                .is_some_and(|then| then.options == options)
        };
        let is_unchanged = |input: &mut Input| {
            let now = Stamp::of(&input.path);
            let known = now.and_then(|(path, now)| Some((self.next.ingested.get(&path)?, now)));
            // What was once understood and now is not has failed, even in a folder.
            input.named |= known.is_some();
            known.is_some_and(|(then, now)| then.is_as_of(&now) && then.options == options)
        };
        let unchanged = inputs.extract_if(.., is_unchanged).count();
        // The new inputs may be the pages that these lack.
        let partial = self.next.flawed.iter().filter(|one| {
            !inputs.is_empty()
                && one
                    .flaws
                    .iter()
                    .any(|one| one.flaw.kind == FlawKind::PartialExport)
                && is_read(Path::new(&one.path))
        });
        let partial: std::collections::BTreeSet<&String> = partial.map(|one| &one.path).collect();
        inputs.extend(
            partial
                .into_iter()
                .map(|path| Input::named(Path::new(path))),
        );
        self.done.unchanged_files += unchanged;
        inputs
    }

    pub fn read(
        &mut self,
        inputs: Vec<Input>,
        dialect: &Dialect,
        progress: Progress<'_>,
    ) -> Result<(), Error> {
        let mut groups: BTreeMap<Held, Vec<Input>> = BTreeMap::new();
        for input in inputs {
            let held = match self.unchanged(&input.path).map(|then| then.options.clone()) {
                Some(Some(options)) => Held::Under(options),
                Some(None) => Held::Unvetted,
                None => Held::Otherwise,
            };
            groups.entry(held).or_default().push(input);
        }
        let mut visits = Vec::new();
        for (held, inputs) in &groups {
            let mut inputs = &inputs[..];
            while !inputs.is_empty() {
                let sizes = inputs.iter().scan(0, |bytes, input| {
                    Some(std::mem::replace(bytes, *bytes + input.bytes))
                });
                let batch;
                (batch, inputs) =
                    inputs.split_at(sizes.take_while(|&before| before < BATCH_BYTES).count());
                visits.extend(self.read_batch(batch, held, dialect, progress)?);
            }
        }
        self.remember(visits);
        Ok(())
    }

    fn read_batch(
        &mut self,
        batch: &[Input],
        held: &Held,
        dialect: &Dialect,
        progress: Progress<'_>,
    ) -> Result<Vec<Visit>, Error> {
        // Stamped first, so that a file that grows while it is read is read again next time.
        let stamp = |input: &Input| {
            let (path, mut stamp) = Stamp::of(&input.path)?;
            stamp.fingerprint = Fingerprint::of_file(&input.path).ok();
            stamp.options = Some(dialect.options());
            Some((path, stamp))
        };
        let mut stamps: Vec<_> = batch.par_iter().map(stamp).collect();
        let Contents {
            mut records,
            definitions,
            files,
        } = source::read(
            batch,
            Partial::Discard,
            self.store.formats,
            dialect,
            progress,
        );
        if *held != Held::Otherwise {
            let whole = batch.iter().zip(&files).filter(|(_, file)| is_whole(file));
            let whole: Vec<Input> = whole.map(|(input, _)| input.clone()).collect();
            let is_as_read;
            (records, is_as_read) = self.reread(&whole, records, held, dialect)?;
            if !is_as_read {
                self.done.unmatched_files += whole.len();
                stamps
                    .iter_mut()
                    .flatten()
                    .for_each(|(_, stamp)| stamp.options = None);
            }
        }
        let (mut visits, mut stale) = (Vec::new(), Vec::new());
        if *held == Held::Otherwise {
            stale = self.rows_of_copies(batch, &stamps, &files, dialect);
        }
        for ((input, stamp), file) in batch.iter().zip(stamps).zip(&files) {
            let (visit, rows) = self.visit(input, stamp, file, dialect);
            visits.push(visit);
            stale.extend(rows.filter(|_| *held == Held::Otherwise));
        }
        if !stale.is_empty() {
            self.withdraw(Records::settle(stale).without(&records))?;
        }
        self.done.definitions.extend(definitions);
        self.add(records, files)?;
        Ok(visits)
    }

    /// What the same records gave under other options, from any path and however they were packed.
    fn rows_of_copies(
        &mut self,
        batch: &[Input],
        stamps: &[Option<(String, Stamp)>],
        files: &[FileRead],
        dialect: &Dialect,
    ) -> Vec<Records> {
        let (options, mut rows) = (dialect.options(), Vec::new());
        let (mut by_print, mut by_size) = (BTreeMap::new(), BTreeMap::<u64, Vec<_>>::new());
        for ((input, stamp), file) in batch
            .iter()
            .zip(stamps)
            .zip(files)
            .filter(|(_, file)| is_whole(file))
        {
            by_print.extend(
                stamp
                    .as_ref()
                    .and_then(|(_, stamp)| Some((stamp.fingerprint?, input))),
            );
            if let Some(now) = file.footprint.coverage() {
                by_size
                    .entry(now.records)
                    .or_default()
                    .push((input, now.span.since));
            }
        }
        for then in self.next.ingested.values_mut() {
            let old = then.options.clone().unwrap_or_default();
            if old == options {
                continue;
            }
            let old = old.dialect(&self.store.formats.own_columns);
            let as_then =
                |input: &Input| read_whole(std::slice::from_ref(input), self.store.formats, &old);
            let repacked = || {
                let coverage = then.coverage.as_ref()?;
                // No two zones are further apart.
                let is_near = |(_, since): &&(_, Time)| {
                    (*since - coverage.span.since).abs() <= Span::HOUR * 26
                };
                let mut alike = by_size
                    .get(&coverage.records)?
                    .iter()
                    .filter(is_near)
                    .map(|(input, _)| as_then(input));
                alike.find(|read| read.files[0].footprint.coverage() == then.coverage)
            };
            let exact = then.fingerprint.and_then(|print| by_print.get(&print));
            if let Some(read) = exact.map(|input| as_then(input)).or_else(repacked) {
                rows.push(read.records);
                then.options = Some(options.clone());
                self.done.reread_files += 1;
            }
        }
        rows
    }

    /// Stamps an input. Returns the rows of its earlier copy too, if those may be wrong.
    fn visit(
        &mut self,
        input: &Input,
        stamp: Option<(String, Stamp)>,
        file: &FileRead,
        dialect: &Dialect,
    ) -> (Visit, Option<Records>) {
        let Some((path, mut now)) = stamp else {
            // A pipe's flaws count, and a misspelt path's do not.
            let path = (file.lines > 0).then(|| file.path.clone());
            let visit = Visit {
                path,
                earlier: None,
                bytes: input.bytes,
                is_same_input: false,
            };
            return (visit, None);
        };
        now.coverage = file.footprint.coverage();
        let then = self.next.ingested.get(&path).cloned();
        let prints = then
            .as_ref()
            .and_then(|then| then.fingerprint)
            .zip(now.fingerprint);
        let has_same_bytes = prints.is_some_and(|(then, now)| then == now);
        let blemish = prints.and_then(|(then, now)| then.blemish(now, &input.path));
        let old_options = then.as_ref().and_then(|then| then.options.as_ref());
        let old_dialect =
            old_options.map(|options| options.dialect(&self.store.formats.own_columns));
        let old_dialect = old_dialect.as_ref().unwrap_or(dialect);
        let stale = blemish
            .filter(|_| is_whole(file))
            .map(|blemish| self.blemished_rows(input, blemish, old_dialect));
        let visit = Visit {
            // Bytes that were once read whole fail only for want of an option.
            path: (is_whole(file) || !has_same_bytes).then(|| path.clone()),
            earlier: then.and_then(|then| then.coverage),
            bytes: input.bytes,
            is_same_input: has_same_bytes || blemish.is_some() && is_whole(file),
        };
        // A config file is read each time, as it shows until when its settings held. So is a ledger,
        // as its gaps depend on the others'.
        if is_whole(file) && !file.has_definitions && file.ledger.is_none() {
            self.next.ingested.insert(path, now);
        }
        (visit, stale)
    }

    /// Takes back what unchanged inputs gave under other options. Returns which of their rows to
    /// add, and whether the store then holds them as they are now read.
    fn reread(
        &mut self,
        inputs: &[Input],
        now: Records,
        held: &Held,
        dialect: &Dialect,
    ) -> Result<(Records, bool), Error> {
        let old_dialect = match held {
            Held::Under(options) => options.dialect(&self.store.formats.own_columns),
            _ => Dialect::default(),
        };
        let first_day = self.days().map(|(first, _)| Time::start_of(first));
        let withdrawn_before = self.done.withdrawn_rows;
        if old_dialect.options() != dialect.options() {
            // Rows of one thing from two inputs are stored merged, or apart.
            let apart = inputs
                .iter()
                .map(|input| self.rows_of(std::slice::from_ref(input), &old_dialect));
            let apart: Vec<Records> = apart.map(|rows| rows.without(&now)).collect();
            self.withdraw(self.rows_of(inputs, &old_dialect).without(&now))?;
            self.withdraw(Records::settle(apart))?;
        }
        // Days that were dropped stay so, but another zone can move rows into the day before.
        let since = |margin: Span| first_day.map_or(Time::LATEST, |first| first - margin);
        if self.done.withdrawn_rows > withdrawn_before {
            self.done.reread_files += inputs.len();
            return Ok((now.since(since(Span::DAY)), true));
        }
        let now = now.since(since(Span::ZERO));
        if *held != Held::Unvetted {
            return Ok((now, true));
        }
        let (all, mut unheld) = (now.len(), 0);
        for (day, rows) in now.by_day() {
            let known = self.load(&self.parts_like(day.date(), &rows))?;
            unheld += rows.beyond(known).len();
        }
        Ok((Records::default(), unheld * 2 <= all))
    }

    /// Writes each part that holds any of these rows again, without them.
    fn withdraw(&mut self, records: Records) -> Result<(), Error> {
        for (day, records) in records.by_day() {
            let records = Records::settle(vec![records]);
            for part in self.parts_like(day.date(), &records) {
                let left = self.load(std::slice::from_ref(&part))?.without(&records);
                if left.len() < part.rows {
                    self.done.withdrawn_rows += part.rows - left.len();
                    self.next.parts.retain(|other| *other != part);
                    let written = self.write(part.day, &left)?;
                    self.list(written);
                }
            }
        }
        Ok(())
    }
}

fn is_whole(file: &FileRead) -> bool {
    file.status == Status::Read && !file.formats.contains("empty")
}
