//! What holds of all a pool's lives together, and is asked for again for each day.

use super::{Ending, Evidence, Life};
use crate::record::{Record, Run, Span, Window, WorkerId, part};
use crate::stats;

#[derive(Clone, Debug)]
pub(super) struct Traits {
    /// From the first thing recorded to just after the last.
    pub period: Option<Window>,
    pub has_reused_names: bool,
    /// The mean hours before a machine's first task and after its last, where those are on record.
    pub usual_ends: [Option<f64>; 2],
    /// The mean hours of the waits that ended in a logged shutdown.
    pub usual_last_wait: Option<f64>,
    /// The runs that a logged machine had before its log begins or after it ends. No life holds them.
    pub runs_beyond_logs: Vec<Window>,
}

impl Traits {
    pub fn of(lives: &[Life], runs: &[Run]) -> Traits {
        let of_run = |run: &Run| Window::new(run.time(), run.resolved.unwrap_or(run.time()));
        let whole = match lives {
            [] => runs.iter().map(of_run).reduce(Window::hull),
            _ => lives.iter().map(Life::span).reduce(Window::hull),
        };
        Traits {
            period: whole.map(|whole| Window::new(whole.since, whole.until + Span::SECOND)),
            has_reused_names: lives
                .windows(2)
                .any(|pair| pair[0].worker == pair[1].worker),
            usual_ends: usual_ends(lives),
            runs_beyond_logs: runs_beyond_logs(lives, runs),
            usual_last_wait: mean_hours(lives.iter().filter_map(|life| life.last_wait).collect()),
        }
    }
}

fn runs_beyond_logs(lives: &[Life], runs: &[Run]) -> Vec<Window> {
    let machines = lives.chunk_by(|a, b| a.worker == b.worker);
    let cut: Vec<(WorkerId, Window)> = machines.filter_map(cut_log).collect();
    let beyond = |run: &Run| {
        let &(worker, logged) = part(&cut, |&(worker, _)| worker, run.worker).first()?;
        let ran = Window::new(run.started?, run.resolved?);
        (ran.since > logged.until || ran.until < logged.since).then_some(())?;
        // A machine whose clock is off has logged the run at another time.
        let own = part(lives, |life| life.worker, worker);
        let mut stints = own.iter().flat_map(|life| &life.stints);
        (!stints.any(|stint| stint.task == run.task)).then_some(ran)
    };
    runs.iter().filter_map(beyond).collect()
}

/// The time that one machine's log covers, if that lacks its boot or its shutdown.
fn cut_log(lives: &[Life]) -> Option<(WorkerId, Window)> {
    let (first, last) = (lives.first()?, lives.last()?);
    let is_whole = first.began_with_boot && last.ending == Ending::Shutdown;
    let is_logged = first.evidence == Evidence::Events && !first.is_from_the_cloud;
    (is_logged && !is_whole).then(|| (first.worker, first.span().hull(last.span())))
}

fn usual_ends(lives: &[Life]) -> [Option<f64>; 2] {
    let worked = || lives.iter().filter(|life| !life.stints.is_empty());
    let first = worked().filter(|life| life.began_with_boot);
    let first = first.map(|life| life.stints[0].start - life.start);
    let is_whole = |life: &&Life| {
        life.evidence == Evidence::Events
            && life.ending != Ending::Open
            && !life.lost_events
            && !life.lacks_shutdown
    };
    let last_finish = |life: &Life| life.stints.iter().map(|stint| stint.finish).max();
    let last = worked()
        .filter(is_whole)
        .filter_map(|life| Some(life.end() - last_finish(life)?));
    [mean_hours(first.collect()), mean_hours(last.collect())]
}

fn mean_hours(spans: Vec<Span>) -> Option<f64> {
    (spans.first()).map(|_| stats::mean(spans.iter().map(|span| span.as_hours())))
}
