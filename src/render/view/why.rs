//! The story of one task or one machine.

use crate::render::words::{counted, seconds, time};
use crate::render::{Block, Table};
use crate::timeline::Ending;
use crate::waste::WaitCause;
use crate::why::{MachineStory, TaskStory};

/// A long wait can have thousands of stretches. The rest are in JSON.
const MOST_ROWS: usize = 25;

/// The longest of some stretches, in order of time. Each has its seconds, and its cells.
fn longest(title: &str, stretches: Vec<(f64, Vec<String>)>) -> Vec<Block> {
    let mut rows = Vec::from_iter(stretches.into_iter().enumerate());
    rows.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
    let left_out = rows.split_off(rows.len().min(MOST_ROWS)).len();
    rows.sort_by_key(|&(place, _)| place);
    let rows = rows.into_iter().map(|(_, (_, cells))| cells);
    let table = Table::new(["From (UTC)", ">Length", title, "Evidence"], rows);
    let rest = (left_out > 0).then(|| {
        Block::Text(format!(
            "These are the longest stretches. --format json has {left_out} more."
        ))
    });
    [table.into()].into_iter().chain(rest).collect()
}

/// As `boot 90 s, cap 10 s`, the largest first.
fn totals(parts: impl Iterator<Item = (&'static str, f64)>) -> Vec<(&'static str, f64)> {
    let mut sums = std::collections::BTreeMap::new();
    parts.for_each(|(name, length)| *sums.entry(name).or_insert(0.0) += length);
    let mut sums = Vec::from_iter(sums);
    sums.sort_by(|a, b| b.1.total_cmp(&a.1));
    sums
}

fn listed(totals: &[(&str, f64)]) -> String {
    let each = totals
        .iter()
        .map(|(name, length)| format!("{name} {}", seconds(*length)));
    Vec::from_iter(each).join(", ")
}

pub(crate) fn task(story: &TaskStory) -> Vec<Block> {
    let heading = Block::Heading(3, format!("Task {} ({})", story.task_id, story.pool));
    let Some(wait_s) = story.wait_s else {
        let why = story.withheld.as_deref().unwrap_or_default();
        return vec![
            heading,
            Block::Lead(format!("Its wait cannot be explained. {why}")),
        ];
    };
    let totals = totals(
        story
            .stretches
            .iter()
            .map(|one| (one.cause.name(), one.seconds)),
    );
    let largest = (WaitCause::ALL.into_iter()).find(|cause| {
        totals
            .first()
            .is_some_and(|(name, _)| *name == cause.name())
    });
    let worker = story.worker_id.as_deref().unwrap_or_default();
    let lead = match largest {
        Some(cause) => format!(
            "It waited {} and then ran on {worker}. For the largest part, {}. By cause: {}.",
            seconds(wait_s),
            cause.meaning(),
            listed(&totals)
        ),
        None => format!("It did not wait, and ran on {worker}."),
    };
    let rows = story.stretches.iter().map(|one| {
        let (since, cause) = (time(one.during.since), one.cause.name().into());
        (
            one.seconds,
            vec![since, seconds(one.seconds), cause, one.evidence.clone()],
        )
    });
    [
        vec![heading, Block::Lead(lead)],
        longest("Cause", rows.collect()),
    ]
    .concat()
}

pub(crate) fn machine(story: &MachineStory) -> Vec<Block> {
    let totals = totals(
        story
            .stretches
            .iter()
            .map(|one| (one.kept.cause.name(), one.seconds)),
    );
    let kept = match totals.is_empty() {
        true => "It was never idle.".into(),
        false => format!("What kept it up without a task: {}.", listed(&totals)),
    };
    let end = match story.ending {
        Ending::Open => "and may still have been up at",
        _ => "to",
    };
    let life = format!(
        "It was there from {} {end} {} UTC, and ran {}.",
        time(story.start),
        time(story.end),
        counted(story.tasks, "task")
    );
    let rows = story.stretches.iter().map(|one| {
        let (since, cause) = (time(one.during.since), one.kept.cause.name().into());
        (
            one.seconds,
            vec![
                since,
                seconds(one.seconds),
                cause,
                one.kept.evidence.clone(),
            ],
        )
    });
    let opening = vec![
        Block::Heading(3, format!("Machine {} ({})", story.worker_id, story.pool)),
        Block::Lead(format!("{} {kept}", story.launch.evidence)),
        Block::Text(life),
    ];
    [opening, longest("Kept by", rows.collect())].concat()
}
