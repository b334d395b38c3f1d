//! Lives from a controller's record of switching named machines on and off, and from the jobs that
//! ran on them.
//!
//! Each launch is a new instance, whatever its name. Such a controller launches only for a job and
//! stops only on a timer, so a wait that fits neither shows that jobs are missing, and is
//! `unknown`.

use super::from_runs::runs_in_first_life;
use super::holds::Holds;
use super::{Ending, Gaps, Life, Lives, NameReuse, Phase, PoolRecords, Stint};
use crate::flaw::{Flaw, FlawKind};
use crate::record::{Run, Span, SystemName, Time, Window, WorkerId, part};
use crate::stats;

/// The jobs and the log round their times differently, and a timer can fire this late.
pub(super) const SLACK: Span = Span::secs(15);
/// A last wait is a timeout's if this many lives share it: those that missing jobs leave are
/// scattered.
const SHARING_LIVES: usize = 5;
/// A launch has the odd job cancelled under it. Beyond one in this many, the jobs are of another
/// time than the log.
const ONE_JOBLESS_IN: usize = 10;

/// One machine's time under a name. What the record does not show is `None`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PowerCycle {
    pub worker: WorkerId,
    pub launched: Option<Time>,
    pub ready: Option<Time>,
    pub stopped: Option<Time>,
    /// When the controller took it to be gone.
    pub gone: Option<Time>,
    /// It is exempt from the timeout, so no wait on it is too long.
    pub is_kept: bool,
}

impl PowerCycle {
    /// The first run under its name since its launch, which may be a later cycle's. `runs` are in
    /// order of worker, then of start.
    pub fn next_run<'a>(&self, runs: &[&'a Run]) -> Option<&'a Run> {
        let of_worker = part(runs, |run| run.worker, self.worker);
        let earlier = of_worker.partition_point(|run| run.started < self.launched);
        of_worker.get(earlier).copied()
    }
}

/// What is known of a controller.
#[derive(Clone, Copy)]
pub(crate) struct Controller {
    pub software: SystemName,
    /// A job's record starts before the boot of the machine that it wakes.
    pub boots_inside_jobs: bool,
    /// How long an idle machine really waits, if its timeout was stated.
    pub stated_wait: Option<Span>,
    pub stated_boot: Option<Span>,
    /// How long a job may keep running machines while it waits for others, where no log shows it.
    pub longest_hold: Span,
    /// For the jobs that lie in no cycle.
    pub reuse: NameReuse,
}

impl Lives {
    /// `cycles` are in order of worker, then of time.
    pub fn of_cycles(
        pool: &PoolRecords<'_>,
        cycles: &[PowerCycle],
        controller: Controller,
    ) -> Lives {
        let mut runs: Vec<&Run> = pool.placed_runs().collect();
        runs.sort_by_key(|run| (run.worker, run.started));
        let longest_wait = longest_usual_wait(cycles, &runs).max(controller.stated_wait);
        let holds = Holds::of(&runs, cycles, &controller);
        let builder = LifeBuilder {
            holds: &holds,
            controller,
            longest_gap: longest_wait.map(|wait| wait + SLACK),
        };
        let has_stops = cycles
            .iter()
            .any(|cycle| cycle.stopped.is_some() && !cycle.is_kept);
        let assumed_wait = controller.stated_wait.filter(|_| !has_stops);

        let (mut lives, mut jobless) = (Lives::default(), 0);
        lives.has_boots_in_jobs = controller.boots_inside_jobs;
        let is_switched = |run: &&Run| {
            cycles
                .binary_search_by_key(&run.worker, |cycle| cycle.worker)
                .is_ok()
        };
        let mut strays: Vec<&Run> = runs
            .iter()
            .copied()
            .filter(|run| !is_switched(run))
            .collect();
        for cycles in cycles.chunk_by(|a, b| a.worker == b.worker) {
            let mut rest = part(&runs, |run| run.worker, cycles[0].worker);
            for (place, cycle) in cycles.iter().enumerate() {
                let next = cycles.get(place + 1);
                let own = builder.runs_in(cycle, next, rest);
                strays.extend(&rest[..own.start]);
                let of_cycle = &rest[own.clone()];
                rest = &rest[own.end..];
                jobless +=
                    usize::from(of_cycle.is_empty() && cycle.launched.is_some() && !cycle.is_kept);
                lives
                    .all
                    .extend(builder.life(cycle, of_cycle, assumed_wait, next.is_none()));
            }
            strays.extend(rest);
        }

        if jobless * ONE_JOBLESS_IN > lives.all.len() {
            lives.flaw = Some(super::missing_jobs(format!(
                "{jobless} of {} launches have no job in the export, so their time is unknown. \
                 Export every job for the same time and in the same time zone as the log, or \
                 choose a part with --since and --until.",
                lives.all.len()
            )));
        }
        lives.flaw = lives
            .flaw
            .take()
            .or_else(|| outstayed(&lives.all, controller.stated_wait));
        lives
            .notes
            .extend(assumed_wait.filter(|_| !lives.all.is_empty()).map(|wait| {
                format!(
                    "No stop was logged, so each machine is assumed to have stopped {} s after \
                     its last job.",
                    wait.as_secs()
                )
            }));
        let gaps = match (controller.reuse.gaps, builder.longest_gap) {
            (Gaps::UnknownOver(_), Some(longest)) => Gaps::IdleUpTo(longest),
            (gaps, _) => gaps,
        };
        lives.add_runs(
            strays,
            &[],
            NameReuse {
                gaps,
                ..controller.reuse
            },
            &holds,
        );
        lives
    }
}

/// Machines that were still up long after their timeout, with no stop on record.
fn outstayed(lives: &[Life], timeout: Option<Span>) -> Option<Flaw> {
    let is_gap =
        |(phase, spell): (Phase, Window)| phase == Phase::Unknown && Some(spell.length()) > timeout;
    let is_ended = |life: &&Life| life.stints.iter().all(|stint| stint.whole);
    let count = lives
        .iter()
        .filter(is_ended)
        .filter(|life| life.phases().any(is_gap))
        .count();
    (timeout.is_some() && count * ONE_JOBLESS_IN > lives.len()).then(|| {
        let message = format!(
            "{count} of its {} machines were still up long after the timeout that was given should \
             have stopped them. Either they do not stop, or they ran jobs that are not in the \
             export. Check that the timeout is in force and that stopping works, and export every job.",
            lives.len()
        );
        Flaw::new(FlawKind::UnknownHours, message)
    })
}

/// The longest wait before a stop that several lives share. `runs` are in order of worker, then of
/// start.
fn longest_usual_wait(cycles: &[PowerCycle], runs: &[&Run]) -> Option<Span> {
    let last_wait = |cycle: &PowerCycle| {
        let (launched, stopped) = cycle
            .launched
            .zip(cycle.stopped)
            .filter(|_| !cycle.is_kept)?;
        let of_worker = part(runs, |run| run.worker, cycle.worker);
        let before = &of_worker[..of_worker.partition_point(|run| run.started < Some(stopped))];
        let own = before
            .iter()
            .rev()
            .take_while(|run| run.started >= Some(launched - SLACK));
        Some(stopped - own.filter_map(|run| run.resolved).max()?)
    };
    let waits = stats::sorted(cycles.iter().filter_map(last_wait));
    let sharing = SHARING_LIVES.min(waits.len().div_ceil(2)).max(1);
    waits
        .windows(sharing)
        .rfind(|alike| alike[sharing - 1] - alike[0] <= SLACK)
        .map(|alike| alike[sharing - 1])
}

struct LifeBuilder<'a> {
    holds: &'a Holds,
    controller: Controller,
    /// No machine waits for longer than this, if the timeout is known.
    longest_gap: Option<Span>,
}

impl LifeBuilder<'_> {
    /// Which of a worker's remaining runs are this cycle's.
    fn runs_in(
        &self,
        cycle: &PowerCycle,
        next: Option<&PowerCycle>,
        runs: &[&Run],
    ) -> std::ops::Range<usize> {
        // A run goes by its end, as its record can start before the launch that it caused.
        let over_by = |at: Time| {
            runs.iter()
                .take_while(|run| {
                    // One with no end stops with its machine.
                    let end = run.resolved.or(run.started.map(|start| start + SLACK));
                    end <= Some(at) && run.started < Some(at)
                })
                .count()
        };
        let started_by = |at: Time| runs.partition_point(|run| run.started <= Some(at));
        let before_next = next
            .and_then(|next| next.launched.or(next.ready))
            .map_or(runs.len(), over_by);
        let until = cycle
            .stopped
            .map_or(before_next, |stopped| started_by(stopped).min(before_next));
        let gaps = self
            .longest_gap
            .filter(|_| !cycle.is_kept)
            .map_or(Gaps::Idle, Gaps::IdleUpTo);
        match (
            cycle
                .launched
                .or(cycle.ready)
                .map(|began| over_by(began).min(until)),
            cycle.stopped,
        ) {
            (Some(from), Some(_)) => from..until,
            // Where an end was not logged, the cycle holds the runs that follow on each other
            // within the timeout.
            (Some(from), None) => {
                from..from + runs_in_first_life(&runs[from..until], gaps, self.holds)
            }
            (None, stopped) => {
                let mut from = 0;
                while from + runs_in_first_life(&runs[from..until], gaps, self.holds) < until {
                    from += runs_in_first_life(&runs[from..until], gaps, self.holds);
                }
                let last_wait = stopped.zip(
                    runs[from..until]
                        .iter()
                        .filter_map(|run| run.resolved)
                        .max(),
                );
                let leads_to_stop =
                    last_wait.is_some_and(|(stopped, end)| self.longest_gap >= Some(stopped - end));
                if leads_to_stop {
                    from..until
                } else {
                    until..until
                }
            }
        }
    }

    fn life(
        &self,
        cycle: &PowerCycle,
        runs: &[&Run],
        assumed_wait: Option<Span>,
        is_last: bool,
    ) -> Option<Life> {
        let first_start = runs.first().and_then(|run| run.started);
        let start = cycle.launched.or(cycle.ready).or(first_start)?;
        let ready = match (cycle.launched, self.controller.boots_inside_jobs) {
            (None, _) => Some(start),
            (Some(_), true) => cycle.ready,
            (Some(_), false) => [cycle.ready, first_start].into_iter().flatten().min(),
        };
        let unstopped = if is_last {
            Ending::Open
        } else {
            Ending::Silent
        };
        let mut life = Life {
            worker: cycle.worker,
            software: self.controller.software,
            start,
            began_with_boot: cycle.launched.is_some(),
            ready: ready.map(|ready| ready.max(start)),
            stopped: cycle.gone,
            ending: unstopped,
            ..Life::default()
        };
        let Some(ready) = life.ready else {
            // A launch that fails ends its job too. Any other may have come up unseen.
            let end = cycle.stopped.unwrap_or(start);
            let has_failed = runs
                .last()
                .is_some_and(|run| run.resolved.is_none_or(|at| at + SLACK >= end));
            life.extend(
                if has_failed {
                    Phase::Bootstrap
                } else {
                    Phase::Unknown
                },
                end,
            );
            life.lost_events = !has_failed && !runs.is_empty();
            life.ending = cycle.stopped.map_or(life.ending, |_| Ending::Shutdown);
            return Some(life);
        };
        life.extend(Phase::Bootstrap, ready);

        let is_too_long =
            |wait: Span| !cycle.is_kept && self.longest_gap.is_some_and(|longest| wait > longest);
        // One that was cancelled while its machine booted did no work.
        for run in runs.iter().filter(|run| {
            run.resolved
                .is_none_or(|end| end > ready || run.started >= Some(ready))
        }) {
            let stint = Stint::of(run, ready);
            let woke_it = life.stints.is_empty()
                && run
                    .scheduled
                    .is_some_and(|scheduled| scheduled <= start + SLACK);
            let is_known = woke_it || !is_too_long(self.holds.since(run).max(ready) - life.end());
            life.add_stint(stint, is_known);
        }

        let is_running = life.may_be_busy();
        if !is_running {
            life.ending = unstopped;
        }
        // A timeout that did not stop it before is not taken to have stopped it now.
        let has_outstayed = life.has_unknown_time();
        let assumed = assumed_wait
            .filter(|_| !is_running && !has_outstayed && !cycle.is_kept)
            .map(|wait| life.end() + wait);
        if let Some(stopped) = cycle.stopped.or(assumed) {
            let wait = (stopped - life.end()).max(Span::ZERO);
            let is_known = !is_running && !is_too_long(wait) && (!runs.is_empty() || cycle.is_kept);
            let waiting = if life.stints.is_empty() {
                Phase::Unused
            } else {
                Phase::FinalIdle
            };
            life.extend(if is_known { waiting } else { Phase::Unknown }, stopped);
            life.last_wait = Some(wait).filter(|_| is_known && assumed.is_none() && !cycle.is_kept);
            life.ending = Ending::Shutdown;
        }
        life.lost_events = life.ending == Ending::Silent || life.has_unknown_time();
        Some(life)
    }
}
