//! Natural experiments on real jobs, which are not part of this project. A pool is fitted on the tasks that
//! became ready in one window, and that model is given the tasks of the time after.
//!
//! `IDLEWISE_BACKTEST` holds, with spaces between: the jobs' path, the pool, the three times that bound the two
//! windows, and the start of the name of any machine that was away for all of the later one.

use std::collections::BTreeMap;

use super::Analysis;
use crate::fit::Fit;
use crate::record::{Record, Span, Time, Window};
use crate::replay::{LaneDemand, Task};
use crate::stats;

/// The mean and the p95, in seconds.
fn summary(waits: impl Iterator<Item = Span>) -> [f64; 2] {
    let waits = stats::sorted(waits);
    let p95 = stats::quantile(&waits, 0.95).unwrap();
    [
        stats::mean(waits.iter().map(|wait| wait.as_secs())),
        p95.as_secs(),
    ]
}

/// How many times as long a lane's tasks really ran as the model has them at the usual machine's speed.
fn pace(fit: &Fit, lane: u16) -> f64 {
    let real = BTreeMap::from_iter(
        fit.jobs
            .iter()
            .filter(|job| job.whole)
            .map(|job| (job.task.id, job.task.duration)),
    );
    let own = fit
        .model
        .workload
        .tasks
        .iter()
        .filter(|task| task.lane == lane);
    let (really, usually): (Vec<Span>, Vec<Span>) = own
        .filter_map(|task| Some((*real.get(&task.id)?, task.duration)))
        .unzip();
    let [really, usually] = [really, usually].map(|all| all.into_iter().sum::<Span>().as_secs());
    if usually > 0.0 { really / usually } else { 1.0 }
}

#[test]
#[ignore = "needs real jobs"]
#[expect(clippy::print_stdout, reason = "its figures go into the docs")]
fn backtest() {
    let asked = std::env::var("IDLEWISE_BACKTEST").unwrap();
    let words = Vec::from_iter(asked.split(' '));
    let time = |text: &str| {
        Time(
            chrono::DateTime::parse_from_rfc3339(text)
                .unwrap()
                .timestamp_millis(),
        )
    };
    let [earlier, later] =
        [2, 3].map(|first| Window::new(time(words[first]), time(words[first + 1])));
    let fit = |ready: Window, window: Window| -> Fit {
        let mut dataset = Analysis::new([words[0]]).pool(words[1]).open().unwrap();
        dataset
            .records
            .runs
            .retain(|run| ready.contains(run.time()));
        dataset.fit_in(&dataset.histories()[0], window).unwrap()
    };
    let (fitted, future) = (
        fit(earlier, Window::ALL),
        fit(Window::ALL, Window::new(later.since, Time::LATEST)),
    );

    // Of the later time, the model is told only the tasks, and when a machine was away.
    let mut model = fitted.model.with_classes(|class| {
        let is_away = words
            .get(5)
            .is_some_and(|name| class.name.starts_with(name));
        (class.count, class.outages, class.pauses) =
            (1, Vec::from_iter(is_away.then_some(later)), Vec::new());
    });
    let (known, told) = (fitted.machines().unwrap(), future.machines().unwrap());
    // Each fit has its own speeds. The tasks must be as long as they really were, whatever those are.
    let as_known = |(place, lane): (usize, &LaneDemand)| {
        let own = known.lanes.iter().position(|own| own.name == lane.name)? as u16;
        Some((own, pace(&future, place as u16) / pace(&fitted, own)))
    };
    let lanes = Vec::from_iter(told.lanes.iter().enumerate().map(as_known));
    let in_known_lane = |task: &Task| {
        let (lane, scale) = lanes[usize::from(task.lane)].unwrap();
        let mut task = Task { lane, ..*task };
        for length in [&mut task.duration, &mut task.cancellation.length] {
            *length = Span::from_secs(length.as_secs() * scale);
        }
        task
    };
    model.workload.set_tasks(
        future
            .model
            .workload
            .tasks
            .iter()
            .map(in_known_lane)
            .collect::<Vec<_>>(),
    );
    model.workload.period = future.model.workload.period;
    model.workload.machines.as_mut().unwrap().period = told.period;

    let journals = Vec::from_iter((0..12).map(|seed| model.journal(&model.current, seed)));
    let runs = journals.iter().flat_map(|journal| journal.runs());
    let predicted = summary(
        runs.filter(|run| later.contains(run.queued))
            .map(|run| run.started - run.queued),
    );
    let jobs = future
        .jobs
        .iter()
        .filter(|job| job.scheduled && job.started > later.since);
    let observed = summary(
        jobs.filter(|job| later.contains(job.task.arrival))
            .map(|job| job.started - job.task.arrival),
    );
    println!("the mean and the p95 wait: predicted {predicted:.0?}, observed {observed:.0?}");
    assert!((predicted[0] / observed[0] - 1.0).abs() <= 0.2);
}
