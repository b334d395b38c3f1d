//! Whether a change delivered.

use crate::advice::Comparison;
use crate::render::words::{self, hours, percent, seconds, signed};
use crate::render::{Block, Table};

pub(crate) fn one(comparison: &Comparison) -> Vec<Block> {
    let mut blocks = vec![
        Block::Heading(3, comparison.pool.clone()),
        Block::Lead(comparison.reason.clone()),
    ];
    let Some((at, seen)) = comparison.at.zip(comparison.measured.as_ref()) else {
        return blocks;
    };
    if !seen.changes.is_empty() {
        let (old, new) = (
            words::before(&seen.changes, comparison.software),
            words::after(&seen.changes, comparison.software),
        );
        blocks.push(Block::Text(format!(
            "Instances launched before {} UTC had {old}; later ones {new}.",
            words::time(at)
        )));
    }
    let wait = |extra: f64| signed(seconds(extra));
    let rows = [
        vec![
            "Saving".into(),
            percent(seen.predicted_saved_percent),
            percent(seen.delivered_saved_percent),
        ],
        vec![
            "Mean wait".into(),
            wait(seen.predicted_extra_wait_s),
            wait(seen.extra_wait_s),
        ],
    ];
    blocks.push(Table::new(["", ">Predicted", ">Delivered"], rows).into());
    let errors =
        [&seen.before, &seen.after].map(|period| signed(percent(period.baseline_error_percent)));
    let mut notes = vec![
        format!(
            "The later period was billed {}. Under the earlier settings its tasks would have \
             taken {}.",
            hours(seen.after.observed.billed_hours),
            hours(seen.billed_hours_without_change)
        ),
        format!(
            "The load changed by {}, which is allowed for.",
            signed(percent(seen.load_change_percent))
        ),
        format!(
            "The replay differs from the observed hours by {} before, and {} after.",
            errors[0], errors[1]
        ),
    ];
    notes.extend((!seen.wait_observed).then(|| {
        "The delivered wait is replayed, not observed: add run records to observe it.".into()
    }));
    blocks.push(Block::Bullets(notes));
    blocks
}
