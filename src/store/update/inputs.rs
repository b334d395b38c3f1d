//! Which inputs an update reads, and what it makes of one that it has met before.

use rayon::prelude::*;

use super::Update;
use crate::Error;
use crate::record::Records;
use crate::source::{self, Blemish, Dialect, FileRead, Input, Partial, Progress, Status};
use crate::store::fingerprint::Fingerprint;
use crate::store::manifest::Stamp;
use crate::systems::formats;

/// Inputs are taken this many bytes at a time, which bounds the memory needed.
const BATCH_BYTES: u64 = 128 << 20;

/// What an input gave when it had this blemish.
fn blemished_rows(input: &Input, blemish: Blemish, dialect: &Dialect) -> Records {
    let earlier = Input {
        blemish: Some(blemish),
        ..input.clone()
    };
    let records = source::read(&[earlier], Partial::Discard, formats(), dialect, &|_| {}).records;
    // A nightly bill of one row can differ from last night's in one digit of its date.
    let is_one_bill = records.len() == 1 && records.bills.len() == 1;
    let may_be_another = matches!(blemish, Blemish::WrongByte { .. }) && is_one_bill;
    if may_be_another {
        Records::default()
    } else {
        records
    }
}

impl Update {
    /// Those of `inputs` that have not been read whole before, or have changed since.
    pub fn unread(&mut self, mut inputs: Vec<Input>) -> Vec<Input> {
        let is_unchanged = |input: &mut Input| {
            let stamps = Stamp::of(&input.path)
                .and_then(|(path, now)| Some((*self.next.ingested.get(&path)?, now)));
            // What was once understood and now is not has failed, even in a folder.
            input.named |= stamps.is_some();
            stamps.is_some_and(|(then, now)| then.is_as_of(&now))
        };
        self.done.unchanged_files += inputs.extract_if(.., is_unchanged).count();
        inputs
    }

    pub fn read(
        &mut self,
        mut inputs: &[Input],
        dialect: &Dialect,
        progress: Progress<'_>,
    ) -> Result<(), Error> {
        while !inputs.is_empty() {
            let sizes = inputs.iter().scan(0, |bytes, input| {
                Some(std::mem::replace(bytes, *bytes + input.bytes))
            });
            let batch;
            (batch, inputs) =
                inputs.split_at(sizes.take_while(|&before| before < BATCH_BYTES).count());
            self.read_batch(batch, dialect, progress)?;
        }
        Ok(())
    }

    fn read_batch(
        &mut self,
        batch: &[Input],
        dialect: &Dialect,
        progress: Progress<'_>,
    ) -> Result<(), Error> {
        // Stamped first, so that a file that grows while it is read is read again next time.
        let stamp = |input: &Input| {
            let (path, mut stamp) = Stamp::of(&input.path)?;
            stamp.fingerprint = Fingerprint::of_file(&input.path).ok();
            Some((path, stamp))
        };
        let stamps: Vec<_> = batch.par_iter().map(stamp).collect();
        let reading = source::read(batch, Partial::Discard, formats(), dialect, progress);
        let is_whole =
            |file: &FileRead| file.status == Status::Read && !file.formats.contains("empty");
        let mut flawed = Vec::new();
        for ((input, stamp), file) in batch.iter().zip(stamps).zip(&reading.files) {
            let Some((path, now)) = stamp.filter(|_| is_whole(file)) else {
                continue;
            };
            let then = self.next.ingested.insert(path, now);
            let prints = then.and_then(|then| then.fingerprint).zip(now.fingerprint);
            if let Some(blemish) = prints.and_then(|(then, now)| then.blemish(now, &input.path)) {
                flawed.push(blemished_rows(input, blemish, dialect));
            }
        }
        if !flawed.is_empty() {
            self.withdraw(Records::settle(flawed).without(&reading.records))?;
        }
        self.done.met_definitions |= !reading.definitions.is_empty();
        self.add(reading.records, reading.files)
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
