//! The runs to replay, and what they show of preemption.

use std::collections::BTreeMap;

use super::{Fitter, Found, PastTask, PastTasks, Sample};
use crate::config::Given;
use crate::record::{Name, Origin, Run, Span, Time, Window, WorkerId};
use crate::replay::{Classes, Lineage, Size, Task, Width};
use crate::stats::{self, ratio, round};

use super::cancellations;
use crate::timeline::{Ending, History, Life, Reruns, Stint};

/// A run went with its instance if the two ended this close together, as their clocks round
/// differently.
const TOGETHER: Span = Span::secs(2);

/// The tasks in order of start, and the sizes that they need.
pub(super) fn tasks(sample: &Sample<'_>, fitter: &Fitter<'_>) -> (Vec<PastTask>, Vec<Size>) {
    let (history, system, given) = (sample.history, fitter.autoscaler, &fitter.given);
    let placeless = history
        .runs
        .iter()
        .filter_map(unplaced)
        .filter(|job| sample.window.contains(job.started));
    let mut jobs: Vec<PastTask> = match sample.evidence {
        None => placeless.collect(),
        Some(_) => of_lives(sample, system.usual_provisioner().classes),
    };
    jobs.sort_by_cached_key(|job| (job.started, job.task.arrival));
    for job in &mut jobs {
        job.task = (system.as_replayed)(job.task, history);
        job.task.lineage = lineage(history, &job.task).unwrap_or_default();
    }
    cancellations::allow_for(&mut jobs, history);
    let sizes = sizes(sample, &mut jobs, given);
    (jobs, sizes)
}

fn lineage(history: &History<'_>, task: &Task) -> Option<Lineage> {
    let origin = Origin::find(history.origins, task.id)?;
    let awaited = history
        .runs_of(origin.follows)
        .iter()
        .filter_map(|run| run.resolved)
        .max();
    Some(Lineage {
        pipeline: origin.pipeline,
        copy: 0,
        follows: origin.follows,
        lag: awaited.map_or(Span::ZERO, |end| Window::new(end, task.arrival).length()),
    })
}

/// From each pipeline's first task becoming ready to its last one's end, on average.
pub(super) fn pipeline_mean_s(jobs: &[PastTask], cold_start: Span) -> Option<f64> {
    let mut pipelines: BTreeMap<Name, Window> = BTreeMap::new();
    for job in jobs
        .iter()
        .filter(|job| !job.task.lineage.pipeline.is_none())
    {
        let cold = if job.first { cold_start } else { Span::ZERO };
        let own = Window::new(job.task.arrival, job.started + job.task.duration + cold);
        let whole = pipelines.entry(job.task.lineage.pipeline).or_insert(own);
        *whole = whole.hull(own);
    }
    let lengths = pipelines
        .values()
        .map(|pipeline| pipeline.length().as_secs());
    (!pipelines.is_empty()).then(|| round(stats::mean(lengths), 3))
}

/// A run on several nodes has a row for each.
fn width(history: &History<'_>, run: &Run) -> Width {
    let rows = history
        .runs_of(run.task)
        .iter()
        .filter(|row| row.run == run.run && row.started == run.started);
    Width {
        instances: rows
            .map(|row| row.node.saturating_add(1))
            .max()
            .unwrap_or(1),
        slots: 1,
    }
}

/// What a run record says of a task, whenever it came and however long it took.
pub(super) fn described(run: &Run) -> Task {
    let (priority, retries) = (run.priority.unwrap_or(0), run.retries.unwrap_or(0));
    Task {
        id: run.task,
        run: run.run,
        label: run.label,
        priority,
        builder: run.builder,
        retries,
        ..Task::default()
    }
}

/// A run whose worker is not known.
fn unplaced(run: &Run) -> Option<PastTask> {
    let arrival = run.scheduled.or(run.started)?;
    let task = Task {
        arrival,
        duration: run.length()?,
        ..described(run)
    };
    let (started, scheduled) = (run.started.unwrap_or(arrival), run.scheduled.is_some());
    Some(PastTask {
        task,
        started,
        scheduled,
        first: false,
        whole: true,
        worker: WorkerId::default(),
        size: run.size,
    })
}

/// The sizes that the jobs need, cheapest first and otherwise by name. Each task is given its place
/// among them.
fn sizes(sample: &Sample<'_>, jobs: &mut [PastTask], given: &Given<'_>) -> Vec<Size> {
    let mut named = stats::sorted(
        jobs.iter()
            .map(|job| job.size)
            .filter(|size| !size.is_none()),
    );
    named.dedup();
    named.truncate(u16::MAX.into());
    let size = |name: Name| Size {
        name: sample.history.names[name].to_owned(),
        price: given.price_of_type(&sample.history.names[name]),
    };
    named.sort_by(|&a, &b| {
        size(a)
            .price
            .unwrap_or(f64::MAX)
            .total_cmp(&size(b).price.unwrap_or(f64::MAX))
    });
    let places: BTreeMap<Name, u16> = named.iter().copied().zip(0..).collect();
    jobs.iter_mut()
        .for_each(|job| job.task.size = places.get(&job.size).copied().unwrap_or(0));
    named.into_iter().map(size).collect()
}

fn of_lives(sample: &Sample<'_>, classes: Classes) -> Vec<PastTask> {
    let stints = || sample.history.lives.iter().flat_map(|life| &life.stints);
    let usual = stats::median(
        stints()
            .filter(|stint| stint.whole)
            .map(|stint| stint.finish - stint.start),
    )
    .unwrap_or_default();
    let reruns = Reruns::of(&sample.history.lives);
    let job = |life: &Life, place: usize, stint: &Stint| {
        let run = sample.history.run_of(life, stint);
        let seen = stint.finish - stint.start;
        // With one end lost, the events on either side only bound the run.
        let guess = if seen == Span::ZERO && life.ending != Ending::Open {
            usual
        } else {
            seen
        };
        let reason = run.and_then(|run| sample.history.names.get(run.reason));
        let cut_off = reason.map_or(reruns.follow(stint), |reason| {
            sample.history.losses.has(reason)
        });
        let preempted =
            cut_off && life.end() - stint.finish <= TOGETHER && life.ending != Ending::Open;
        let scheduled = run.and_then(|run| run.scheduled);
        let mut task = Task {
            // Workers round their times down, so a start can seem to come before its task was
            // pending.
            arrival: scheduled
                .unwrap_or(stint.start - stint.boot)
                .min(stint.start + Span::SECOND)
                .max(sample.window.since - Span::DAY),
            duration: if stint.whole {
                seen
            } else {
                let recorded = run.and_then(|run| {
                    sample
                        .history
                        .losses
                        .surely_worked(run, sample.history.names)
                });
                recorded.map_or(guess, Window::length)
            },
            preempted,
            id: stint.task,
            run: stint.run,
            width: run
                .map(|run| width(sample.history, run))
                .unwrap_or_default(),
            ..run.map(described).unwrap_or_default()
        };
        let is_cancelled =
            run.is_some_and(|run| cancellations::was_cancelled(run, sample.history.names));
        if is_cancelled && stint.whole && !preempted && scheduled.is_some() {
            task.cancellation.after = stint.finish - task.arrival;
        }
        let first = place == 0 && (life.began_with_boot || !sample.is_logged());
        // Where each task is given a node of its size, that node shows the size even if no record
        // does.
        let got = if matches!(classes, Classes::Sizes) {
            life.instance_type
        } else {
            Name::NONE
        };
        let size = run
            .map(|run| run.size)
            .filter(|size| !size.is_none())
            .unwrap_or(got);
        PastTask {
            task,
            worker: life.worker,
            size,
            started: stint.start,
            scheduled: scheduled.is_some(),
            first,
            whole: stint.whole && !preempted,
        }
    };
    let mut jobs = Vec::new();
    for life in &sample.lives {
        for (place, stint) in life
            .stints
            .iter()
            .enumerate()
            .filter(|(_, stint)| stint.node == 0)
        {
            let (mut job, window) = (job(life, place, stint), sample.window);
            if stint.start < window.since && stint.finish > window.since {
                // What is left of a run that the window cuts.
                job.task = Task {
                    arrival: window.since,
                    duration: stint.finish - window.since,
                    cancellation: Default::default(),
                    ..job.task
                };
                jobs.push(PastTask {
                    started: window.since,
                    first: false,
                    whole: false,
                    ..job
                });
            } else if window.contains(stint.start) {
                job.whole &= stint.finish < window.until;
                job.task.duration = job.task.duration.min(window.until - stint.start);
                jobs.push(job);
            }
        }
    }
    jobs
}

/// With each task following the one at whose end it arrived, if far more do so than chance explains.
/// `None` if that is not so, or if the records say which follow which.
pub(super) fn with_dependencies(jobs: &PastTasks, cold_start: Span) -> Option<Vec<Task>> {
    /// Arrivals that are moved by this much meet an end only by chance.
    const UNRELATED: Span = Span::secs(47);
    let pipeline = jobs.iter().next()?.task.id.0;
    if pipeline.is_none() || jobs.iter().any(|job| !job.task.lineage.pipeline.is_none()) {
        return None;
    }
    let end = |job: PastTask| job.started + job.task.duration + cold_start * i64::from(job.first);
    let ends = stats::sorted(jobs.iter().map(|job| (end(job), job.task.id)));
    let awaited = |at: Time| {
        let &(end, id) = ends[..ends.partition_point(|&(end, _)| end <= at)].last()?;
        (at - end <= TOGETHER).then_some((id, at - end))
    };
    let recorded = || jobs.iter().filter(|job| job.scheduled);
    let [seen, by_chance] = [Span::ZERO, UNRELATED].map(|shift| {
        recorded()
            .filter_map(|job| awaited(job.task.arrival + shift))
            .count()
    });
    let linked = |mut job: PastTask| {
        let (follows, lag) = awaited(job.task.arrival)
            .filter(|_| job.scheduled)
            .unwrap_or_default();
        job.task.lineage = Lineage {
            pipeline,
            copy: 0,
            follows,
            lag,
        };
        job.task
    };
    (seen > 2 * by_chance + jobs.count() / 20).then(|| jobs.iter().map(linked).collect())
}

pub(super) fn preemptions(jobs: &[PastTask]) -> Found<f64> {
    let count = jobs.iter().filter(|job| job.task.preempted).count();
    let rate = round(
        ratio(
            count as f64,
            jobs.iter().map(|job| job.task.duration.as_hours()).sum(),
        ),
        4,
    );
    Found::measured(
        rate,
        format!("{count} runs were cut off with their instance"),
    )
}
