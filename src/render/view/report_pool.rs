//! One pool's section of the report.

use super::report::{Detail, section};
use super::{advice, waste};
use crate::render::{Block, chart};
use crate::report::PoolReport;
use crate::stats::Histogram;

/// `place` is the pool's rank, from 0.
pub(super) fn blocks(pool: &PoolReport, place: usize, detail: Detail, is_html: bool) -> Vec<Block> {
    let (advice, shapes) = (&pool.advice, &pool.shapes);
    let mut blocks = advice::answer(advice);
    let inferred = advice
        .facts
        .get("arrivals")
        .is_some_and(|fact| fact.value != "recorded");
    let in_full = place < detail.charts;
    if is_html {
        blocks.push(chart::beside([
            chart::curve(advice),
            chart::load(&shapes.load, inferred).filter(|_| in_full),
        ]));
    }
    let mut caveats = waste::caveats(&Vec::from_iter(&pool.waste));
    caveats.retain(|caveat| !advice.notes.contains(caveat) && *caveat != advice.reason);
    let points = [advice::grounds(advice), advice.notes.clone(), caveats].concat();
    blocks.extend(
        points
            .first()
            .map(|_| Block::Heading(4, "Before you act".into())),
    );
    blocks.push(Block::Bullets(points));
    blocks.extend(advice::alternatives(advice));
    if in_full {
        blocks.push(distributions(pool));
        blocks.push(chart::beside([
            chart::gantt("Typical lives", &shapes.typical_lives),
            chart::gantt("Lives with the most overhead", &shapes.worst_lives),
        ]));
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
            advice::curve(advice).into_iter().collect(),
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
    let ran = pool.waste.as_ref().map(|waste| waste.tasks_per_instance);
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
        lengths("Bootstrap", "bootstrap", &pool.shapes.bootstrap_s),
        lengths(
            "Last taskFinish to instanceShutdown",
            "final_idle",
            &pool.shapes.time_to_shutdown_s,
        ),
    ])
}
