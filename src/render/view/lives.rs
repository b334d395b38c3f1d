//! Single lives.

use crate::render::words::{count, counted, figure, seconds, share_of_figure, time};
use crate::render::{Block, Table};
use crate::timeline::{Ending, Evidence, Phase};
use crate::waste::LifeView;

pub(crate) fn one(life: &LifeView) -> Vec<Block> {
    let place = [
        Some(&life.pool),
        life.instance_type.as_ref(),
        life.region.as_ref(),
    ];
    let place: Vec<&str> = place.into_iter().flatten().map(String::as_str).collect();
    let ending = match (life.evidence, life.ending) {
        (Evidence::Runs | Evidence::SampledRuns, _) => {
            "It is known only from its runs, so no boot or shutdown is shown."
        }
        (_, Ending::Shutdown) => "It logged its shutdown.",
        (_, Ending::Silent) => "It logged no shutdown.",
        (_, Ending::Open) => "It may still have been alive when the data stops.",
    };
    let (length, overhead) = (
        seconds((life.end - life.start).as_secs()),
        share_of_figure(life.overhead_hours, life.hours.total),
    );
    let rows = life.phases.iter().map(|segment| {
        vec![
            time(segment.start),
            segment.phase.name().into(),
            format!("{} s", count(segment.seconds.round() as i64)),
            segment.task_ids.join(" "),
        ]
    });
    vec![
        Block::Heading(3, format!("{} ({})", life.worker_id, place.join(", "))),
        Block::Text(format!(
            "{} in {length}, {overhead} overhead. {ending}",
            counted(life.tasks, "task")
        )),
        Block::Bar(
            life.phases
                .iter()
                .map(|segment| (segment.phase, segment.seconds))
                .collect(),
        ),
        Table::new(["From (UTC)", "Phase", ">Length", "Tasks"], rows).into(),
    ]
}

pub(crate) fn ranking(lives: &[LifeView]) -> Vec<Block> {
    let row = |life: &LifeView| {
        let overheads = Phase::ALL.into_iter().filter(|phase| phase.is_overhead());
        let mostly = overheads
            .max_by(|&a, &b| life.hours[a].total_cmp(&life.hours[b]))
            .filter(|_| life.overhead_hours.on_record() > 0.0);
        let length = |length| figure(length, |hours: f64| seconds(3600.0 * hours));
        [
            ("Instance", life.worker_id.clone()),
            ("Pool", life.pool.clone()),
            ("From (UTC)", time(life.start)),
            (">Tasks", count(life.tasks)),
            (">Life", length(life.hours.total)),
            (">Overhead", length(life.overhead_hours)),
            ("Mostly", mostly.map_or("", Phase::name).into()),
        ]
    };
    vec![
        Block::Lead(
            "These are the lives with the most overhead. See one with --instance ID.".into(),
        ),
        Table::of(lives.iter().map(row)).into(),
    ]
}
