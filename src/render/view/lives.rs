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
        let lengths = [life.hours.total, life.overhead_hours]
            .map(|length| figure(length, |hours| seconds(3600.0 * hours)));
        [
            vec![
                life.worker_id.clone(),
                life.pool.clone(),
                time(life.start),
                count(life.tasks),
            ],
            lengths.into(),
            vec![mostly.map_or("", Phase::name).into()],
        ]
        .concat()
    };
    vec![
        Block::Lead(
            "These are the lives with the most overhead. See one with --instance ID.".into(),
        ),
        Table::new(
            [
                "Instance",
                "Pool",
                "From (UTC)",
                ">Tasks",
                ">Life",
                ">Overhead",
                "Mostly",
            ],
            lives.iter().map(row),
        )
        .into(),
    ]
}
