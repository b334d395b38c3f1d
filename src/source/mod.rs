//! Bytes to records.
//!
//! [`open`] inflates and decodes, [`detect`] tells the containers apart by content, and each of the
//! [`Formats`] turns its lines, rows or JSON into records. Text is streamed in blocks and never
//! kept. What cannot be read is counted and named, never passed over.

pub(crate) mod aligned;
mod avro;
mod blocks;
pub(crate) mod clock;
mod cluster_tables;
pub(crate) mod column;
mod delimited;
mod detect;
mod dialect;
pub(crate) mod fault;
mod footprint;
pub(crate) mod format;
pub(crate) mod header;
mod json;
mod json_documents;
pub(crate) mod json_objects;
pub(crate) mod ledger;
pub(crate) mod lines;
pub(crate) mod log;
mod losses;
mod open;
pub(crate) mod pages;
mod parquet;
mod prmon;
mod rest_rows;
pub(crate) mod row;
pub(crate) mod siblings;
pub(crate) mod sink;
pub(crate) mod sizes;
pub(crate) mod tables;
mod tally;
mod walk;
mod wrapper;

use std::path::Path;

use rayon::prelude::*;

pub(crate) use clock::{Clock, DateOrder};
pub(crate) use dialect::{Dialect, DialectOptions, Renaming};
pub(crate) use fault::{Fault, Problem};
pub(crate) use footprint::Coverage;
pub(crate) use format::{Exports, Formats, Link};
pub(crate) use losses::{FileFlaw, Loss, LossSize};
pub(crate) use open::Progress;
use sink::{NodeBudget, Reader, Shelf};
pub(crate) use tally::{FileRead, Status};
pub(crate) use walk::{Blemish, Input, walk};

use crate::config::Definitions;
use crate::record::Records;

/// What a set of inputs held.
#[derive(Debug, Default)]
pub(crate) struct Contents {
    pub records: Records,
    pub definitions: Definitions,
    /// One for each input, in their order.
    pub files: Vec<FileRead>,
}

/// What becomes of the records of a file that fails part way.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Partial {
    /// For results, which are then marked as incomplete.
    Keep,
    /// For a store. A checksum comes at the end, so any of them may be garbled.
    Discard,
}

/// The records that `fill` gives, under the same checks as those of a file.
pub(crate) fn from_memory<E>(
    fill: impl FnOnce(&mut sink::Sink<'_>) -> Result<(), E>,
) -> Result<Records, E> {
    let shelf = Shelf::default();
    Reader::new(
        &Formats::default(),
        &Dialect::default(),
        &shelf,
        &NodeBudget::default(),
        false,
    )
    .with_sink(fill)?;
    Ok(shelf.settle())
}

/// Reads every input, on all cores.
pub(crate) fn read(
    inputs: &[Input],
    partial: Partial,
    formats: &'static Formats,
    dialect: &Dialect,
    progress: Progress<'_>,
) -> Contents {
    let shelf = Shelf::default();
    // Largest first, one at a time, so that no core is left with a big file at the end.
    let mut queue: Vec<(usize, &Input)> = inputs.iter().enumerate().collect();
    queue.sort_by_key(|(_, input)| std::cmp::Reverse(input.bytes));
    let fair_share = inputs.iter().map(|input| input.bytes).sum::<u64>()
        / (4 * rayon::current_num_threads() as u64);
    let read_one = |(place, input): (usize, &Input)| {
        let (own_shelf, expansion) = (Shelf::default(), NodeBudget::of(input, inputs.len()));
        let reader = Reader::new(
            formats,
            dialect,
            if partial == Partial::Keep {
                &shelf
            } else {
                &own_shelf
            },
            &expansion,
            input.bytes >= fair_share || input.path == Path::new("-"),
        );
        let outcome = detect::read(input, &reader, progress);
        let (file, definitions) = reader.finish(input, outcome);
        if file.status == Status::Read {
            shelf.take_all(own_shelf);
        }
        (place, (file, definitions))
    };
    let mut outcomes: Vec<_> = queue.into_iter().par_bridge().map(read_one).collect();
    outcomes.sort_by_key(|&(place, _)| place);

    let mut reading = Contents {
        records: shelf.settle(),
        ..Contents::default()
    };
    for (_, (file, definitions)) in outcomes {
        reading.files.push(file);
        reading.definitions.extend(definitions);
    }
    reading
}
