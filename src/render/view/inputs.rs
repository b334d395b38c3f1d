//! What was read.

use std::collections::BTreeMap;

use crate::render::Block;
use crate::render::words::{count, counted, paragraph};
use crate::report::Inputs;
use crate::store::{Dropped, Ingested};

pub(crate) const INCOMPLETE: &str =
    "Incomplete: some input could not be read whole, so the figures that rest on it are not known.";

pub(crate) fn summary(inputs: &Inputs) -> String {
    let formats: Vec<String> = inputs
        .formats
        .iter()
        .map(|(format, files)| format!("{format}: {}", count(*files)))
        .collect();
    let formats = if formats.is_empty() {
        String::new()
    } else {
        format!(" ({})", formats.join(", "))
    };

    let passed_over = match inputs.passed_over_rows {
        0 => String::new(),
        rows => format!("{} of no use here, ", counted(rows, "row")),
    };
    format!(
        "Read {}{formats}, {}. Kept {}; {}, {passed_over}{} malformed.",
        counted(inputs.files, "file"),
        counted(inputs.lines, "line"),
        if inputs.kept.is_empty() {
            "nothing".into()
        } else {
            by_table(&inputs.kept)
        },
        counted(inputs.repeats, "repeat"),
        count(inputs.malformed_lines)
    )
}

/// Everything short of a failure that the user should hear of.
pub(crate) fn warnings(inputs: &Inputs) -> Vec<String> {
    let more = |total: usize, named: usize, noun: &str| {
        (total > named).then(|| format!("and {} more", counted(total - named, noun)))
    };
    let malformed = inputs.first_malformed.iter().map(ToString::to_string);
    let skipped = inputs
        .first_skipped
        .iter()
        .map(|problem| format!("skipped {problem}"));
    malformed
        .chain(more(
            inputs.malformed_lines as usize,
            inputs.first_malformed.len(),
            "malformed line",
        ))
        .chain(skipped)
        .chain(more(
            inputs.skipped_files,
            inputs.first_skipped.len(),
            "skipped file",
        ))
        .chain(inputs.warnings.iter().map(ToString::to_string))
        .chain(inputs.notes.iter().cloned())
        .collect()
}

fn dropped(dropped: &Dropped) -> Option<String> {
    let (first, last) = (dropped.by_day.keys().next()?, dropped.by_day.keys().last()?);
    let days = match dropped.by_day.len() {
        1 => first.to_string(),
        days => format!("{days} days, from {first} to {last}"),
    };
    Some(format!(
        "Dropped {} of {days}: {}.",
        counted(dropped.rows(), "row"),
        by_table(&dropped.by_table)
    ))
}

fn by_table(rows: &BTreeMap<String, usize>) -> String {
    // An origin only says more of a run.
    let tables = rows
        .iter()
        .filter(|&(table, _)| table != "origins" || rows.len() == 1)
        .map(|(table, rows)| counted(*rows, table.trim_end_matches('s')));
    tables.collect::<Vec<_>>().join(", ")
}

pub(crate) fn ingested(done: &Ingested) -> Block {
    let added: usize = done.added.values().sum();
    let some = |number: usize, noun| (number > 0).then(|| counted(number, noun));
    let sentences = [
        Some(format!("Added {}.", counted(added, "new row"))),
        some(done.unchanged_files, "file")
            .map(|files| format!("Passed over {files} ingested before.")),
        some(done.reread_files, "file")
            .map(|files| format!("Read {files} again, as the options for reading have changed.")),
        some(done.withdrawn_rows, "row").map(|rows| {
            format!("Took back {rows} that only an earlier copy or reading of an input held.")
        }),
        dropped(&done.dropped),
        Some(
            done.days
                .map_or("The store is empty.".into(), |(first, last)| {
                    format!("The store holds {first} to {last}.")
                }),
        ),
    ];
    Block::Text(paragraph(sentences))
}
