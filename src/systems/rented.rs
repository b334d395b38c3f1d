//! What the autoscalers of today's CI services have in common: their rule is known, their settings
//! are in a config file, and the cloud has the record of their machines.

use crate::advice::Wording;
use crate::config::Given;
use crate::fact::{self, Delay, FactSpec};
use crate::fit::{Autoscaler, Clues, Found, Sample};
use crate::flaw::Flaw;
use crate::knob::{Domain, Knob, Setting, Tries, Varied, shared};
use crate::record::{Run, Span};
use crate::replay::{Cue, Fleet};
use crate::stats;
use crate::timeline::Stint;

pub(super) const MODEL: Autoscaler = Autoscaler {
    ignores: &[&fact::STOPPING],
    ..Autoscaler::NONE
};
pub(super) const WITHOUT_PASSES: &[&FactSpec] = &[&fact::STOPPING, &fact::PASS_INTERVAL];
pub(super) const WORDS: Wording = Wording {
    has_alternatives: false,
    ..Wording::NEUTRAL
};

/// The values of a spare that the search starts from.
pub(super) const SPARE: Knob = Knob {
    varied: Varied::Usually,
    ..shared::SPARE
};
pub(super) const SECONDS: Domain = Domain::Length {
    unit: Span::SECOND,
    allows_zero: true,
};
/// Under a minute, a machine hardly outlasts the gap between two stages of a pipeline.
pub(super) const TIMEOUTS: Tries = Tries::These(&[
    "30s", "1m", "2m", "3m", "5m", "10m", "15m", "20m", "30m", "1h",
]);
pub(super) const REUSE_TRAP: &str = "A machine that runs several jobs lets one job's files and secrets reach the next, and one \
     that runs a single job starts each with empty caches. Choose between those before the \
     saving.";

/// What advice on one system needs beyond its jobs. Each text follows "add".
pub(super) struct Needs {
    /// `None` where jobs are enough.
    pub machines: Option<&'static str>,
    pub config: &'static str,
    /// Without the file, these can be given as flags.
    pub keys: &'static [&'static Knob],
}

impl Needs {
    /// The sentence that says what is missing.
    pub fn next_step(&self, is_logged: bool, given: &Given<'_>) -> Option<String> {
        let machines = self
            .machines
            .filter(|_| !is_logged && given.length(&fact::BOOTSTRAP).is_none());
        let unknown: Vec<String> = self
            .keys
            .iter()
            .filter(|knob| given.setting(knob).is_none())
            .map(|knob| format!("--current {}=…", knob.key))
            .collect();
        let mut missing = Vec::from_iter(machines.map(str::to_owned));
        if !unknown.is_empty() {
            missing.push(format!("{} (or give {})", self.config, unknown.join(" ")));
        }
        (!missing.is_empty()).then(|| format!("For advice, add {}.", missing.join(", and ")))
    }

    /// Those that all these systems share.
    pub fn clues(&self, sample: &Sample<'_>, given: &Given<'_>) -> Clues {
        let doubt = self.next_step(sample.is_logged(), given);

        Clues {
            hardware: (sample.is_logged() || doubt.is_none())
                .then(|| Found::measured(Some(false), "its autoscaler launches and stops them")),
            launch_lag: Some(Found::assumed(
                Delay::default(),
                "a life is counted from the request for its machine",
            )),
            settings: vec![(
                &shared::FLOOR,
                Found::measured(Setting::Count(0), "its rule has no such thing"),
            )],
            flaw: doubt.map(Flaw::missing_fact),
            ..Clues::default()
        }
    }
}

/// The seconds that a service takes to hand a job to a machine. They decide races, such as that
/// between a machine falling free and a launch.
#[derive(Clone, Copy)]
pub(super) struct Handover {
    /// From a job's being given to a free machine until it starts.
    pub pick_up: Span,
    /// From a job's end until its machine can be given another.
    pub cleanup: Span,
}

impl Handover {
    /// A job that waited longer found no machine free.
    pub const LONGEST: Span = Span::secs(10);

    pub fn of(sample: &Sample<'_>) -> Handover {
        const FEWEST_CASES: usize = 20;
        let usual = |lengths: Vec<Span>| {
            (lengths.len() >= FEWEST_CASES)
                .then(|| stats::median(lengths))
                .flatten()
        };
        let waits = sample.history.runs.iter().filter_map(Run::wait);
        let pick_up =
            usual(waits.filter(|&wait| wait <= Handover::LONGEST).collect()).unwrap_or_default();
        let mut gaps = Vec::new();
        for life in &sample.lives {
            let was_waiting = |pair: &&[Stint]| {
                sample
                    .history
                    .run_of(life, &pair[1])
                    .is_some_and(|run| run.scheduled.is_some_and(|ready| ready < pair[0].finish))
            };
            let pairs = life.stints.windows(2).filter(was_waiting);
            gaps.extend(
                pairs
                    .map(|pair| pair[1].start - pair[0].finish)
                    .filter(|&gap| gap >= Span::ZERO),
            );
        }
        Handover {
            pick_up,
            cleanup: (usual(gaps).unwrap_or_default() - pick_up).max(Span::ZERO),
        }
    }

    pub fn tell(self, mut clues: Clues) -> Clues {
        let of_pick_up = "the median wait of the jobs that found a machine free";
        let of_cleanup = "the rest of the median gap before a job that was already waiting";
        clues.lengths.extend([
            (&fact::PICK_UP, Found::measured(self.pick_up, of_pick_up)),
            (&fact::CLEANUP, Found::measured(self.cleanup, of_cleanup)),
        ]);
        clues
    }
}

/// For a system with no idle timeout.
pub(super) fn no_timeout() -> (&'static Knob, Found<Setting>) {
    (
        &shared::IDLE_TIMEOUT,
        Found::measured(Setting::Unlimited, "its rule has no idle timeout"),
    )
}

/// From the end of a machine's only job to its own end. `usual` is taken unless today's machines
/// run one job each.
pub(super) fn exiting(sample: &Sample<'_>, runs_one_job: bool, usual: Span) -> Found<Span> {
    let worked = sample
        .lives
        .iter()
        .filter(|life| runs_one_job && !life.stints.is_empty());
    match stats::median(worked.filter_map(|life| life.last_wait)) {
        Some(seen) => Found::measured(seen, "the median time from a machine's job to its end"),
        None => Found::assumed(usual, "as its scripts have it"),
    }
}

/// Launches up to the floor, whenever the pool may have fallen below it.
pub(super) fn keep_floor(cue: Cue, fleet: &mut Fleet<'_>) {
    if matches!(
        cue,
        Cue::Began | Cue::Stopped(_) | Cue::Gone | Cue::Rescheduled
    ) {
        fleet.launch_many(fleet.below_floor().min(fleet.room()), 0);
    }
}
