//! One pool's section of the report.

use super::report::{Detail, section};
use super::{advice, choices, options, sizing, waits, waste};
use crate::advice::Point;
use crate::render::{Block, chart};
use crate::report::PoolReport;
use crate::stats::Histogram;

/// `place` is the pool's rank, from 0.
pub(super) fn blocks(
    pool: &PoolReport,
    place: usize,
    currency: Option<&str>,
    detail: Detail,
    is_html: bool,
) -> Vec<Block> {
    let (advice, shapes) = (&pool.advice, &pool.shapes);
    let mut blocks = match is_html {
        true => [
            advice::verdict(advice, currency),
            choices::one_at_a_time(advice, place, detail),
            advice::options(advice, currency),
        ]
        .concat(),
        false => advice::answer(advice, currency),
    };
    let in_full = place < detail.charts;
    let mut caveats = waste::caveats(&Vec::from_iter(&pool.waste));
    caveats.retain(|caveat| !advice.notes.contains(caveat) && *caveat != advice.reason);
    let flaws = pool.waste.iter().flat_map(|waste| &waste.flaws);
    let flaws = flaws.filter(|flaw| !advice.reason.contains(&flaw.message));
    let flaws = flaws
        .filter_map(|flaw| super::flaws::sentences(flaw, "this pool"))
        .collect();
    let points = [
        advice::grounds(advice),
        advice.notes.clone(),
        flaws,
        caveats,
    ]
    .concat();
    if !points.is_empty() {
        blocks.push(Block::Heading(4, "Before you act".into()));
    }
    blocks.push(Block::Bullets(points));
    if let Some(chart) = chart::curve(advice).filter(|_| is_html) {
        let is_timeout_alone = |point: &Point| {
            point
                .changes
                .iter()
                .all(|change| advice.is_of_timeout(change))
        };
        blocks.push(Block::Heading(4, "Hours against waiting".into()));
        blocks.push(chart::beside([Some(chart)]));
        blocks.extend(options::curve(advice, |point| {
            place < detail.curves && is_timeout_alone(point)
        }));
    }
    let by_size = advice.sizing.as_ref().and_then(chart::waits_by_size);
    blocks.extend(by_size.map(|chart| chart::beside([Some(chart)])));
    blocks.extend(advice::alternatives(advice));
    blocks.extend(pool.waste.iter().flat_map(sizing::observed));
    if in_full {
        let load = chart::load(&shapes.load, waits::are_inferred(&advice.facts));
        blocks.push(chart::beside([
            load,
            shapes.waits.as_ref().and_then(chart::waits),
            shapes.waits.as_ref().and_then(chart::causes),
        ]));
        // One life for each machine has no shape to draw.
        if pool
            .waste
            .as_ref()
            .is_none_or(|waste| waste.machines.is_empty())
        {
            blocks.push(distributions(pool));
            blocks.push(chart::beside([
                chart::gantt("Typical lives", &shapes.typical_lives),
                chart::gantt(
                    "Lives in which overhead most exceeded work",
                    &shapes.worst_lives,
                ),
            ]));
        }
    } else if is_html {
        blocks.push(Block::Text(
            "To keep this file small, this pool's other charts are left out, and their figures \
             are in report.json. Report on it alone with --pool."
                .into(),
        ));
    }
    let folded = |title: &str, anchor: &str, blocks: Vec<Block>| {
        (!blocks.is_empty()).then(|| section(4, title, &format!("{anchor}-{place}"), false, blocks))
    };
    if place < detail.evidence {
        blocks.extend(folded(
            "Observed against replayed, and the facts used",
            "facts",
            advice::evidence(advice),
        ));
    }
    if place < detail.curves {
        blocks.extend(folded(
            "Every setting that was replayed",
            "curve",
            options::curve(advice, |_| true),
        ));
    }
    blocks
}

fn distributions(pool: &PoolReport) -> Block {
    let lengths = |caption: &str, class: &str, histogram: &Option<Histogram>| {
        let histogram = histogram.as_ref()?;
        let (title, unit) = if histogram.bin_width >= 60.0 {
            ("minutes", 60.0)
        } else {
            ("seconds", 1.0)
        };
        Some(chart::histogram(
            caption,
            class,
            histogram,
            [title, "instances"],
            unit,
        ))
    };
    let ran = pool
        .waste
        .as_ref()
        .and_then(|waste| waste.tasks_per_instance);
    chart::beside([
        ran.map(|ran| {
            chart::bars(
                "Tasks per instance",
                ["tasks run", "instances"],
                &[
                    ("0", ran.none),
                    ("1", ran.one),
                    ("2", ran.two),
                    ("3 or more", ran.more),
                ],
            )
        }),
        lengths("Time to boot", "bootstrap", &pool.shapes.bootstrap_s),
        lengths(
            "Time from the last task to shutdown",
            "final_idle",
            &pool.shapes.time_to_shutdown_s,
        ),
    ])
}
