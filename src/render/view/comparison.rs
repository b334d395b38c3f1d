//! One period against another.

use super::causes;
use crate::advice::Comparison;
use crate::render::words::{self, hours, percent, seconds, signed};
use crate::render::{Block, Table};

pub(crate) fn all(pools: &[Comparison], currency: Option<&str>) -> Vec<Block> {
    let mut blocks = Vec::new();
    for pool in pools {
        blocks.push(Block::Heading(3, pool.pool.clone()));
        let why = match &pool.difference {
            Some(difference) => causes::blocks(difference, &pool.causes, pool.software, currency),
            None => vec![Block::Text(
                "There are not two periods to compare. Give two days of data or more, or give --at \
                 a time within the data."
                    .into(),
            )],
        };
        if let Some(delivery) = delivery(pool) {
            blocks.extend(delivery);
            blocks.push(Block::Heading(4, "Why the periods differ".into()));
            blocks.extend(why);
        } else {
            blocks.extend(why);
            blocks.push(Block::Text(pool.reason.clone()));
        }
    }
    let is_explained = |pool: &Comparison| pool.causes.iter().any(|cause| cause.hours.is_some());
    if pools.iter().any(is_explained) {
        blocks.push(Block::Aside(causes::TERMS.into()));
    }
    blocks
}

/// `None` unless a change of settings was measured.
fn delivery(comparison: &Comparison) -> Option<Vec<Block>> {
    let seen = comparison
        .measured
        .as_ref()
        .filter(|seen| !seen.changes.is_empty())?;
    let mut blocks = vec![
        Block::Lead(comparison.reason.clone()),
        Block::Text(format!(
            "Instances launched before {} UTC had {}, and later ones had {}.",
            words::time(comparison.at?),
            words::before(&seen.changes, comparison.software),
            words::after(&seen.changes, comparison.software)
        )),
    ];
    let wait = |extra: f64| signed(seconds(extra));
    let rows = [
        vec![
            "Saving".into(),
            percent(seen.predicted_saved_percent),
            percent(seen.delivered_saved_percent),
        ],
        vec![
            "Extra mean wait".into(),
            wait(seen.predicted_extra_wait_s),
            wait(seen.extra_wait_s),
        ],
    ];
    blocks.push(Table::new(["", ">Predicted", ">Delivered"], rows).into());
    let mut notes = vec![
        format!(
            "The later period was billed {}. Under the earlier settings its tasks would have \
             taken {}.",
            hours(seen.billed_hours_without_change - seen.delivered_saved_hours),
            hours(seen.billed_hours_without_change)
        ),
        format!(
            "The load changed by {}, which is allowed for.",
            signed(percent(seen.load_change_percent))
        ),
    ];
    notes.extend((!seen.wait_observed).then(|| {
        "The delivered wait is replayed, not observed: add run records to observe it.".into()
    }));
    blocks.push(Block::Bullets(notes));
    Some(blocks)
}
