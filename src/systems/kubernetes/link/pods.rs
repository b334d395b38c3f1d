//! One record for each pod, and a run for each that is work.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::super::marks::*;
use super::coverage::Coverage;
use crate::record::{
    Name, Names, Node, Pod, PoolId, Quantities, Record, Records, Run, Span, TaskId, Window,
    WorkerId, part,
};

/// A gap between two stretches of a pod's samples that are this long is a hole in the export.
const LONG_STRETCH: Span = Span::secs(1800);

/// `rows` are in order. The gaps within one pod's samples are added to `gaps`.
pub(super) fn fold(rows: Vec<Pod>, names: &Names, gaps: &mut Vec<Window>) -> Vec<Pod> {
    let logged = rows.iter().filter(|row| row.has(BLOCKS_REMOVAL));
    let logged = BTreeMap::from_iter(logged.map(|row| (&names[row.name], row.marks)));
    let mut pods = Vec::new();
    for namesakes in rows
        .chunk_by(|a, b| a.name == b.name)
        .filter(|rows| !rows[0].has(BLOCKS_REMOVAL))
    {
        // Older versions of kube-state-metrics give the uid in only some series.
        let mut uids = namesakes
            .iter()
            .map(|row| row.uid)
            .filter(|uid| !uid.is_none());
        let is_one = uids.next().is_none_or(|first| uids.all(|uid| uid == first));
        let each = namesakes.chunk_by(|a, b| is_one || a.uid == b.uid);
        pods.extend(
            each.filter(|rows| is_one || !rows[0].uid.is_none())
                .map(|rows| one_of(rows, gaps)),
        );
    }
    super::kinds::mark(&mut pods, &logged, names);
    pods
}

fn one_of(rows: &[Pod], gaps: &mut Vec<Window>) -> Pod {
    let (mut pod, mut sum, mut largest_init, mut containers) =
        (rows[0], Quantities::NONE, Quantities::NONE, 0);
    for row in rows {
        pod.absorb(row);
        match (row.container.is_none(), row.has(INIT)) {
            (true, _) => {}
            (_, true) => largest_init = largest_init.zip(row.requests, u32::max),
            _ => (sum, containers) = (sum + row.requests, containers + 1),
        }
    }
    let long = rows
        .iter()
        .filter_map(|row| row.sampled.filter(|_| row.step > Span::ZERO))
        .filter(|all| all.length() >= LONG_STRETCH);
    gaps.extend(super::nodes::gaps_between(long));
    let of_spec = rows
        .iter()
        .find(|row| row.has(SPEC))
        .map(|row| row.requests);
    Pod {
        container: Name::NONE,
        requests: of_spec.unwrap_or(sum.zip(largest_init, u32::max)),
        marks: pod.marks | mark_if(containers > 1, SEVERAL_CONTAINERS),
        ..pod
    }
}

pub(in crate::systems::kubernetes) fn is_work(pod: &Pod, names: &Names) -> bool {
    !is_of_the_node(&names[pod.owner]) && !pod.has(PLACEHOLDER)
}

/// For each pod, the place among `lives` of its node.
pub(super) fn homes(pods: &[Pod], lives: &[Node]) -> Vec<Option<usize>> {
    let home = |pod: &Pod| {
        let at = pod.bound.or(pod.started).or(pod.created)?;
        let first = lives.partition_point(|life| life.name < pod.node);
        let namesakes = part(lives, |life| life.name, pod.node);
        (!pod.node.is_none() && !namesakes.is_empty())
            .then(|| first + super::nodes::life_at(namesakes, at))
    };
    pods.iter().map(home).collect()
}

/// Leaves it with no finish only if it was still there when its records end.
pub(super) fn settle_times(pod: &mut Pod, coverage: &Coverage) {
    // A series gives the time at which any one container ended.
    let went_on = pod
        .finished
        .is_some_and(|end| pod.unfinished_at > Some(end + Span::SECOND));
    if pod.finished.is_some() && (pod.has(SPEC) || !went_on) {
        return;
    }
    let last_sample = pod.sampled.map(|all| all.until);
    let last_unfinished = pod
        .unfinished_at
        .filter(|_| pod.has(PHASED))
        .or(last_sample);
    pod.finished = match last_unfinished {
        Some(last) if last + coverage.step / 2 < coverage.pod_series_end => {
            Some(last + coverage.step / 2)
        }
        _ if pod.has(DELETED) => pod.unfinished_at.max(last_sample).or(pod.created),
        _ => None,
    };
}

/// Gives each pod its pool and its node's id, and adds the runs. A life with no name is outside `covered`.
pub(super) fn place(
    pods: &mut Vec<Pod>,
    homes: &[Option<usize>],
    lives: &[Node],
    records: &mut Records,
    covered: Window,
) {
    let systems = HashMap::from_iter(lives.iter().map(|life| (life.group, life.autoscaler)));
    let mut pools_of_kinds: HashMap<String, PoolId> = HashMap::default();
    let mut labels = Vec::with_capacity(pods.len());
    for (pod, home) in pods.iter_mut().zip(homes) {
        let kind = kind_of(&records.names[pod.name]);
        labels.push(records.names.intern(&kind));
        if let Some(life) = home.map(|place| &lives[place]) {
            let end = life.gone.or(life.heard).unwrap_or(covered.until);
            (pod.node, pod.group) = (life.name, life.group);
            pod.finished = Some(pod.finished.map_or(end, |finish| finish.min(end)));
            // Where no record gives the start of its containers, it counts from when it had its node.
            pod.started = pod.started.or(pod
                .bound
                .filter(|_| !pod.has(SPEC) || pod.unfinished_at.is_none()));
            pools_of_kinds.entry(kind).or_insert(life.group);
        }
    }
    for ((pod, home), label) in pods.iter_mut().zip(homes).zip(labels) {
        if home.is_none() && !systems.contains_key(&pod.group) {
            pod.group = pools_of_kinds
                .get(&records.names[label])
                .copied()
                .unwrap_or_default();
        }
        let is_lost = home.is_some() == pod.node.is_none();
        if is_lost {
            pod.group = PoolId::default();
        }
        let software = systems
            .get(&pod.group)
            .filter(|_| is_work(pod, &records.names));
        let run = software.zip(run_of(pod, covered));
        records.runs.extend(run.map(|(&software, run)| Run {
            software,
            label,
            ..run
        }));
    }
    pods.retain(|pod| !pod.group.0.is_none());
}

fn run_of(pod: &Pod, covered: Window) -> Option<Run> {
    let first = pod.started.or(pod.created)?;
    let last = pod.finished.unwrap_or(covered.until).max(first);
    (last > covered.since && first < covered.until).then_some(())?;
    let started = pod.started.map(|at| at.max(covered.since));
    let scheduled = pod.created.filter(|_| started == pod.started);
    Some(Run {
        pool: pod.group,
        task: TaskId(pod.name),
        worker: WorkerId(pod.node),
        scheduled: scheduled.map(|at| at.min(first)),
        started,
        resolved: pod.finished.map(|_| last.min(covered.until)),
        ..Run::default()
    })
}
