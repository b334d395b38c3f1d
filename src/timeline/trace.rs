//! Puts one worker's events in order, pairs its runs, and parts its lives.

use rayon::prelude::*;

use super::{Life, PoolRecords, Stint, lost_lines};
use crate::record::{Event, EventKind, Span, Time};

/// An event so long after a shutdown starts another life, even if its boot was lost.
const AFTERLIFE: Span = Span::HOUR;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    Boot,
    Ready,
    Start,
    Finish,
    /// A start whose finish was not logged.
    LoneStart,
    LoneFinish,
    Reboot,
    Shutdown,
}

impl Mark {
    pub fn is_of_task(self) -> bool {
        matches!(
            self,
            Mark::Start | Mark::Finish | Mark::LoneStart | Mark::LoneFinish
        )
    }

    /// The worker process was running, and past its start-up.
    pub fn shows_up(self) -> bool {
        self == Mark::Ready || self.is_of_task()
    }
}

pub(super) type Marks = Vec<(Time, Mark)>;

/// A life that has no phases yet, and the marks to cut it by.
type Trace = (Life, Marks);

struct Step<'a> {
    event: &'a Event,
    mark: Mark,
    /// The time of the other end of its run.
    other_end: Time,
}

pub(super) fn of_workers(pool: &PoolRecords<'_>, longest_reboot: Span) -> (Vec<Life>, Vec<Marks>) {
    /// The threads' shares are held twice while they are joined, so they are kept small.
    const BATCH: usize = 4096;
    let workers = Vec::from_iter(pool.events.chunk_by(|a, b| a.worker == b.worker));
    let mut all = (
        Vec::with_capacity(workers.len()),
        Vec::with_capacity(workers.len()),
    );
    for batch in workers.chunks(BATCH) {
        all.par_extend(
            batch
                .par_iter()
                .flat_map_iter(|own| of_worker(own, pool, longest_reboot)),
        );
    }
    all
}

/// `events` are one worker's, in order of time. A boot that comes more than `longest_reboot`
/// after a finish, with nothing between, is another machine's.
fn of_worker(events: &[Event], pool: &PoolRecords<'_>, longest_reboot: Span) -> Vec<Trace> {
    let logged = steps(events);
    let lone = logged
        .iter()
        .filter(|step| matches!(step.mark, Mark::LoneStart | Mark::LoneFinish));
    let mended = lost_lines::filled_in(events, lone.map(|step| step.event), pool);
    let mut steps = mended.as_deref().map_or(logged, steps);
    break_ties(&mut steps);
    let provisioned: Vec<Event> = events
        .iter()
        .filter(|event| event.kind >= EventKind::Requested)
        .copied()
        .collect();
    let mut traces = Vec::with_capacity(1);
    let (mut first, mut busy_until, mut shut_down) = (0, Time::default(), None);
    for (place, step) in steps.iter().enumerate() {
        let at = step.event.at;
        let reborn = shut_down.is_some_and(|down| step.mark == Mark::Boot || at - down > AFTERLIFE);
        let is_replaced =
            |last: &Step<'_>| last.mark == Mark::Finish && at - last.event.at > longest_reboot;
        let reborn = reborn
            || step.mark == Mark::Boot && steps[first..place].last().is_some_and(is_replaced);
        if reborn && at >= busy_until && step.mark != Mark::Finish {
            traces.push(trace(&steps[first..place], &provisioned));
            (first, shut_down) = (place, None);
        }
        match step.mark {
            Mark::Shutdown => shut_down = Some(at),
            Mark::Ready => shut_down = None,
            Mark::Start => (shut_down, busy_until) = (None, busy_until.max(step.other_end)),
            _ => {}
        }
    }
    if first < steps.len() {
        traces.push(trace(&steps[first..], &provisioned));
    }
    traces
}

fn steps<'a>(events: &'a [Event]) -> Vec<Step<'a>> {
    let step = |event: &'a Event| {
        let Event { kind, at, .. } = *event;
        let mark = match kind {
            EventKind::Boot => Mark::Boot,
            EventKind::Ready => Mark::Ready,
            EventKind::TaskStart => Mark::LoneStart,
            EventKind::TaskFinish => Mark::LoneFinish,
            EventKind::Reboot => Mark::Reboot,
            EventKind::Shutdown => Mark::Shutdown,
            _ => return None,
        };
        Some(Step {
            event,
            mark,
            other_end: at,
        })
    };
    let mut steps = Vec::with_capacity(events.len());
    steps.extend(events.iter().filter_map(step));
    let mut of_tasks = Vec::with_capacity(steps.len());
    of_tasks.extend((0..steps.len()).filter(|&place| steps[place].mark.is_of_task()));
    of_tasks.sort_by_key(|&place| steps[place].event.task);
    // A task's runs never overlap, so each finish closes the latest start of its task. Within one
    // second a start sorts first, and waits in `open` behind the run that the finish belongs to.
    let mut open: Vec<usize> = Vec::new();
    for place in of_tasks {
        let event = steps[place].event;
        let same_run = |start: &Event| {
            start.task == event.task && start.run.zip(event.run).is_none_or(|(a, b)| a == b)
        };
        if event.kind == EventKind::TaskStart {
            open.drain(..open.len().saturating_sub(1));
            open.push(place);
            continue;
        }
        open.retain(|&start| same_run(steps[start].event) || steps[start].event.at == event.at);
        let fits = |earlier: bool| {
            open.iter().rposition(|&start| {
                same_run(steps[start].event) && earlier == (steps[start].event.at < event.at)
            })
        };
        if let Some(found) = fits(true).or_else(|| fits(false)) {
            let start = open[found];
            open.drain(..=found);
            (steps[start].mark, steps[start].other_end) = (Mark::Start, event.at);
            (steps[place].mark, steps[place].other_end) = (Mark::Finish, steps[start].event.at);
        }
    }
    steps
}

/// Orders events that share an instant by the life cycle, going on from the worker's state.
fn break_ties(steps: &mut [Step<'_>]) {
    let mut up = false;
    for tie in steps.chunk_by_mut(|a, b| a.event.at == b.event.at) {
        let has = |mark: Mark| tie.iter().any(|step| step.mark == mark);
        let (boots, readies) = (has(Mark::Boot), has(Mark::Ready));
        // A worker that is up must go down before it can come up.
        let cycles = up && (boots || readies);
        tie.sort_by_key(|step| match step.mark {
            Mark::Finish if step.other_end < step.event.at => 0,
            Mark::LoneFinish => 0,
            Mark::Start if cycles && !readies && step.other_end == step.event.at => 1,
            Mark::Finish if cycles && !readies => 2,
            Mark::Reboot if cycles => 3,
            Mark::Shutdown if cycles && boots => 4,
            Mark::Boot => 5,
            Mark::Ready => 6,
            Mark::Start if step.other_end == step.event.at => 7,
            Mark::Finish => 8,
            Mark::Start | Mark::LoneStart => 9,
            Mark::Reboot => 10,
            Mark::Shutdown => 11,
        });
        up = tie.last().is_some_and(|step| step.mark.shows_up());
    }
}

fn trace(steps: &[Step<'_>], provisioned: &[Event]) -> Trace {
    let first = steps[0].event;
    let mut life = Life {
        worker: first.worker,
        start: first.at,
        began_with_boot: steps[0].mark == Mark::Boot,
        ..Life::default()
    };
    life.stints.reserve_exact(
        steps
            .iter()
            .filter(|step| step.mark.is_of_task() && step.mark != Mark::Finish)
            .count(),
    );
    for (place, step) in steps.iter().enumerate() {
        let (event, at) = (step.event, step.event.at);
        life.region = life.region.max(event.region);
        life.instance_type = life.instance_type.max(event.instance_type);
        life.software = life.software.max(event.software);
        let (start, finish) = match step.mark {
            Mark::Start => (at, step.other_end),
            Mark::LoneStart => (at, steps.get(place + 1).map_or(at, |next| next.event.at)),
            Mark::LoneFinish => (steps[place.saturating_sub(1)].event.at, at),
            _ => continue,
        };
        life.stints.push(Stint {
            task: event.task,
            run: event.run,
            start,
            finish,
            whole: step.mark == Mark::Start,
            lost_start: step.mark == Mark::LoneFinish,
            node: 0,
            boot: Span::ZERO,
        });
    }
    life.stints.sort_by_key(|stint| stint.start);
    life.note_provisioning(provisioned, steps[steps.len() - 1].event.at);
    (
        life,
        steps
            .iter()
            .map(|step| (step.event.at, step.mark))
            .collect(),
    )
}
