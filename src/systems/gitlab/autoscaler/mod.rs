//! The docker-autoscaler and instance executors. Their rule is known only from their documentation.

mod rule;

use super::config::Executor;
use super::{CONCURRENT, CONFIG, JOB_LIMIT, patch};
use crate::advice::Wording;
use crate::config::Given;
use crate::fact;
use crate::fit::{Autoscaler, Clues, Delays, OpenPoint, Sample};
use crate::knob::{Domain, Knob, Setting, Terms, Tries, shared};
use crate::record::SystemName;
use crate::systems::cron::CronStyle;
use crate::systems::rented::{Needs, REUSE_TRAP, SECONDS, SPARE, TIMEOUTS};
use crate::systems::{System, rented};
use crate::timeline::Builder;

pub(super) const NAME: SystemName = SystemName(&Terms {
    hides_settings: true,
    ..Terms::new("gitlab-autoscaler", KNOBS)
});
const SECTION: &[&str] = &["autoscaler"];

const IDLE_TIME: Knob = Knob {
    key: "idle_time",
    words: "idle_time",
    domain: SECONDS,
    tries: TIMEOUTS,
    is_scheduled: true,
    suffix: "s",
    place: SECTION,
    traps: &["Keep the quotes round idle_time, as a bare number is nanoseconds."],
    ..shared::IDLE_TIMEOUT
};
const IDLE_COUNT: Knob = Knob {
    key: "idle_count",
    words: "idle_count",
    is_scheduled: true,
    place: SECTION,
    traps: &[
        "An idle_count above 0 turns on preemptive_mode unless that is set. Jobs are then taken \
         only for slots that are ready, and the waits allow for that.",
    ],
    ..SPARE
};
const MAX_USE_COUNT: Knob = Knob {
    key: "max_use_count",
    words: "max_use_count",
    unlimited: &["0"],
    tries: Tries::These(&["1", "2", "5"]),
    place: SECTION,
    traps: &[REUSE_TRAP, RESTART],
    ..shared::MAX_TASKS
};
const MAX_INSTANCES: Knob = Knob {
    key: "max_instances",
    words: "max_instances",
    unlimited: &["0"],
    counts_instances: true,
    place: SECTION,
    traps: &[RESTART],
    ..shared::CAP
};
const SCALE_FACTOR: Knob = Knob {
    is_scheduled: true,
    place: SECTION,
    ..Knob::parameter("scale_factor", 0.0, 1000.0)
};
/// 0 is taken as no limit.
const SCALE_FACTOR_LIMIT: Knob = Knob {
    is_scheduled: true,
    place: SECTION,
    ..Knob::own(
        "scale_factor_limit",
        Domain::Count { least: 0 },
        Setting::Count(0),
    )
};
/// It acts only while there is a spare.
const PREEMPTIVE: Knob = Knob::own("preemptive_mode", Domain::Flag, Setting::Flag(true));

const RESTART: &str = "Only the policies reload while the manager runs. This setting takes a restart, which \
     deletes the instances unless state_storage is enabled.";
const PARTLY_KNOWN: &str = "This executor's rule is only partly known, from its documentation and not from its source. \
     The replay is held against your history, but how it rounds and which instance it picks are \
     guesses. After a change, check the result with the compare command.";

pub(super) const EXECUTOR: Executor = Executor {
    system: NAME,
    section: "autoscaler",
    list: "policy",
    periods_key: "periods",
    zone_key: "timezone",
    crons: CronStyle::Plain,
    plain: &[&MAX_USE_COUNT, &MAX_INSTANCES, &JOB_LIMIT],
    scheduled: &[&IDLE_COUNT, &IDLE_TIME, &SCALE_FACTOR, &SCALE_FACTOR_LIMIT],
    has_base_in_section: false,
};

const NEEDS: Needs = Needs {
    machines: Some(
        "the instances' launches and terminations, from `aws autoscaling \
         describe-scaling-activities` or GCE's audit log, and the runner manager's log",
    ),
    config: CONFIG,
    keys: &[&IDLE_TIME, &IDLE_COUNT, &MAX_USE_COUNT],
};

const KNOBS: &[Knob] = &[
    IDLE_TIME,
    IDLE_COUNT,
    MAX_USE_COUNT,
    MAX_INSTANCES,
    SCALE_FACTOR,
    SCALE_FACTOR_LIMIT,
    PREEMPTIVE,
    CONCURRENT,
    JOB_LIMIT,
];

pub(crate) const SYSTEM: System = System {
    name: NAME,
    lives: Builder::of(|pool, given| super::lives(pool, given, &NEEDS)),
    model: Autoscaler {
        provisioners: &[rule::TASKSCALER],
        clues,
        open_points: |_, fit| {
            Vec::from_iter(
                fit.is_assumed(&fact::LAUNCH_LAG)
                    .then(OpenPoint::launch_lag),
            )
        },
        ..rented::MODEL
    },
    words: Wording {
        snippet: |edits, advised, place| patch::snippet(&EXECUTOR, edits, advised, place),
        warning: Some(PARTLY_KNOWN),
        hasteners: &["preemptive_mode=false"],
        config_file: Some(patch::FILE),
        ..rented::WORDS
    },
    demo: Some(super::demo::OF_INSTANCES),
    ..System::PLAIN
};

fn clues(sample: &Sample<'_>, _: &Delays, given: &Given<'_>) -> Clues {
    Clues {
        notes: vec![PARTLY_KNOWN.into()],
        ..super::clues(sample, given, &NEEDS)
    }
}

/// `preemptive_mode` is a key of each policy, and is replayed as one value for them all.
pub(super) fn read_preemption(
    section: &toml_edit::Table,
    pool: &mut crate::systems::definition::Definition<'_>,
) -> Result<(), crate::source::fault::Stop> {
    let mut modes = super::config::tables(section, EXECUTOR.list)
        .filter_map(|policy| super::config::text(policy, PREEMPTIVE.key));
    let Some(first) = modes.next() else {
        return Ok(());
    };
    if modes.any(|other| other != first) {
        pool.cannot_replay("preemptive_mode differs between its policies");
    }
    pool.set(&PREEMPTIVE, first)
}
