//! Lives of workers that logged nothing, from the record of their runs.

use super::holds::Holds;
use super::{Ending, Evidence, Life, Lives, Phase, Stint};
use crate::config::Given;
use crate::fact;
use crate::knob::shared;
use crate::record::{Event, Run, Span, Time, part};

/// What is known of a pool in which a new machine can take an old one's name.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NameReuse {
    pub gaps: Gaps,
    /// The boot that the first run of each life holds, where the system counts it as part of the
    /// run.
    pub boot_inside: Span,
}

/// What a gap between two runs under one name is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Gaps {
    /// The machine stayed up.
    Idle,
    /// It stayed up through one of up to this length. After a longer one, it is a new machine.
    IdleUpTo(Span),
    /// It stayed up, and would not have waited for longer than this: a longer one hides work.
    HidingWorkOver(Span),
    /// Nothing says what it did in one that is longer than this.
    UnknownOver(Span),
}

/// Records round times, so a gap of this much may be none.
const ROUNDING: Span = Span::SECOND;
/// More than any worker overstays its timeout by polling.
const POLLING: Span = Span::secs(90);

impl Gaps {
    /// For a system that uses names again, whose timer fires up to `lateness` late.
    pub fn under_reused_names(given: &Given<'_>, lateness: Span) -> Gaps {
        let is_untimed = given
            .get(|stated| stated.worker)
            .is_some_and(|way| !way.has_timer());
        match given
            .setting(&shared::IDLE_TIMEOUT)
            .map(|(timeout, _)| timeout.length())
        {
            _ if is_untimed || given.get(|stated| stated.hardware) == Some(true) => Gaps::Idle,
            Some(Some(timeout)) => Gaps::IdleUpTo(timeout + lateness),
            Some(None) => Gaps::Idle,
            None => Gaps::UnknownOver(lateness.max(ROUNDING)),
        }
    }
}

impl NameReuse {
    /// For workers that time themselves, and whose names may or may not come again.
    pub fn possible(given: &Given<'_>) -> NameReuse {
        let extras = [
            given.length(&fact::REBOOT),
            given.length(&fact::SCAN_INTERVAL),
        ];
        let gaps =
            match Gaps::under_reused_names(given, POLLING + extras.into_iter().flatten().sum()) {
                Gaps::UnknownOver(_) => Gaps::UnknownOver(ROUNDING),
                gaps => gaps,
            };
        NameReuse {
            gaps,
            boot_inside: Span::ZERO,
        }
    }

    /// For those whose names never do.
    pub fn never(given: &Given<'_>) -> NameReuse {
        let has_floor = given
            .setting(&shared::FLOOR)
            .is_some_and(|(floor, _)| floor.count() > Some(0));
        let gaps = match NameReuse::possible(given).gaps {
            Gaps::IdleUpTo(_) if has_floor => Gaps::Idle,
            Gaps::IdleUpTo(longest) => Gaps::HidingWorkOver(longest),
            gaps => gaps,
        };
        NameReuse {
            gaps,
            boot_inside: Span::ZERO,
        }
    }
}

impl Lives {
    /// Adds the lives that these runs show. Each must have a worker and a start.
    pub(super) fn add_runs(
        &mut self,
        mut runs: Vec<&Run>,
        events: &[Event],
        reuse: NameReuse,
        holds: &Holds,
    ) {
        if runs.is_empty() {
            return;
        }
        runs.sort_by_cached_key(|run| (run.worker, run.started));
        let (before, mut names) = (self.all.len(), 0);
        for mut runs in runs.chunk_by(|a, b| a.worker == b.worker) {
            names += 1;
            while !runs.is_empty() {
                let of_life;
                (of_life, runs) = runs.split_at(runs_in_first_life(runs, reuse.gaps, holds));
                let mut life = life_of(of_life, reuse, holds);
                life.note_provisioning(part(events, |event| event.worker, life.worker), life.end());
                self.all.push(life);
            }
        }
        let added = &self.all[before..];
        let has_unknown_gap = || added.iter().any(Life::has_unknown_time);
        match reuse.gaps {
            Gaps::IdleUpTo(longest) if added.len() > names => self.notes.push(format!(
                "Names are used again, so a gap of over {} s between a name's jobs is assumed to \
                 be a stop and a new launch. That makes {} instances of {names} name{}.",
                longest.as_secs(),
                added.len(),
                if names == 1 { "" } else { "s" }
            )),
            Gaps::UnknownOver(_) if has_unknown_gap() => self.notes.push(
                "Jobs alone do not show what a machine did between them: it may have waited, run \
                 jobs that are not in the export, or been replaced under the same name. Those gaps \
                 are unknown, and each name counts as one instance. \
                 Add the logs of the machines or their controller, or \
                 give --current-idle-timeout or --hardware."
                    .into(),
            ),
            Gaps::HidingWorkOver(longest) if has_unknown_gap() => self.notes.push(format!(
                "Gaps of over {} s between a machine's jobs are longer than the timeout allows, so \
                 they are unknown. Check that the export has every job, and give --reboot if \
                 machines restart between jobs.",
                longest.as_secs()
            )),
            _ => {}
        }
        self.all.sort_by_key(|life| (life.worker, life.start));
    }
}

/// How many of one worker's runs, which are in order of start, come before the first stop.
pub(super) fn runs_in_first_life(runs: &[&Run], gaps: Gaps, holds: &Holds) -> usize {
    let Gaps::IdleUpTo(longest) = gaps else {
        return runs.len();
    };
    let mut busy_until = runs.first().and_then(|run| run.started).unwrap_or_default();
    // A run with no end may have gone on until the next.
    let mut is_unended = false;
    let follows_on = |run: &&&Run| {
        let is_near = holds.since(run) - busy_until <= longest;
        let follows_unended = std::mem::replace(&mut is_unended, run.resolved.is_none());
        busy_until = busy_until.max(run.resolved.or(run.started).unwrap_or_default());
        is_near || follows_unended || holds.found_machine_up(run)
    };
    runs.iter().take_while(follows_on).count()
}

/// First start to last finish. The wait before shutdown was not seen.
fn life_of(runs: &[&Run], reuse: NameReuse, holds: &Holds) -> Life {
    let sampled = runs.iter().all(|run| run.sampled);
    let start = runs[0].started.unwrap_or_default();
    let ready = start + reuse.boot_inside.min(runs[0].length().unwrap_or_default());
    let mut life = Life {
        worker: runs[0].worker,
        region: runs[0].region,
        software: runs[0].software,
        evidence: if sampled {
            Evidence::SampledRuns
        } else {
            Evidence::Runs
        },
        start,
        ready: Some(ready),
        ..Life::default()
    };
    life.extend(Phase::Bootstrap, ready);
    for run in runs {
        let started = run.started.unwrap_or_default();
        let is_in_doubt = match reuse.gaps {
            Gaps::UnknownOver(sure) | Gaps::HidingWorkOver(sure) => started - life.end() > sure,
            Gaps::IdleUpTo(sure) => holds.since(run) - life.end() > sure,
            Gaps::Idle => false,
        };
        // After such a gap, the run's first part may be a boot, so that is unknown too.
        let maybe_boot = reuse.boot_inside.min(run.length().unwrap_or_default());
        let stint = Stint::of(
            run,
            if is_in_doubt {
                started + maybe_boot
            } else {
                ready
            },
        );
        life.add_stint(stint, !sampled && !is_in_doubt);
    }
    life
}

impl Stint {
    /// A recorded run on a machine that was up from `ready`.
    pub fn of(run: &Run, ready: Time) -> Stint {
        let recorded = run.started.unwrap_or_default();
        let start = recorded.max(ready);
        Stint {
            task: run.task,
            run: run.run,
            start,
            finish: run.resolved.unwrap_or(start).max(start),
            whole: run.resolved.is_some(),
            lost_start: false,
            node: run.node,
            boot: start - recorded,
        }
    }
}

impl Life {
    /// Any time before it is idle if that gap is known, unless a run with no end may have filled it.
    pub fn add_stint(&mut self, stint: Stint, is_gap_known: bool) {
        let was_idle = is_gap_known && !self.may_be_busy();
        let gap = if was_idle {
            Phase::Idle
        } else {
            Phase::Unknown
        };
        self.extend(gap, stint.start);
        self.extend(Phase::Task, stint.finish);
        self.stints.push(stint);
        self.ending = if stint.whole {
            Ending::Silent
        } else {
            Ending::Open
        };
    }

    /// Whether its latest run has no end on record.
    pub(super) fn may_be_busy(&self) -> bool {
        self.stints.last().is_some_and(|stint| !stint.whole)
    }
}
