//! The docker+machine executor.

mod rule;

use super::config::Executor;
use super::{CONCURRENT, CONFIG, MANAGER_LOG, patch};
use crate::advice::Wording;
use crate::fit::Autoscaler;
use crate::knob::{Domain, Knob, Setting, Terms, Tries, shared};
use crate::record::SystemName;
use crate::systems::cron::CronStyle;
use crate::systems::rented::{Needs, REUSE_TRAP, SECONDS, SPARE, TIMEOUTS};
use crate::systems::{System, rented};
use crate::timeline::Builder;

pub(super) const NAME: SystemName = SystemName(&Terms {
    hides_settings: true,
    ..Terms::new("gitlab-docker-machine", KNOBS)
});
const SECTION: &[&str] = &["machine"];

const IDLE_TIME: Knob = Knob {
    key: "IdleTime",
    words: "IdleTime",
    domain: SECONDS,
    tries: TIMEOUTS,
    is_scheduled: true,
    place: SECTION,
    traps: &[
        "An autoscaling period replaces all the idle settings, so one that leaves out IdleTime \
         has 0, which removes machines at once.",
    ],
    ..shared::IDLE_TIMEOUT
};
pub(super) const IDLE_COUNT: Knob = Knob {
    key: "IdleCount",
    words: "IdleCount",
    is_scheduled: true,
    place: SECTION,
    traps: &[
        "With an IdleCount above 0, a job is taken only when a machine is idle. A burst then \
         gains at most that many machines in each boot time, and the waits allow for that.",
    ],
    ..SPARE
};
const MAX_BUILDS: Knob = Knob {
    key: "MaxBuilds",
    words: "MaxBuilds",
    unlimited: &["0"],
    tries: Tries::These(&["1", "2", "5"]),
    place: SECTION,
    traps: &[REUSE_TRAP],
    ..shared::MAX_TASKS
};
const LIMIT: Knob = Knob {
    key: "limit",
    words: "limit",
    unlimited: &["0"],
    counts_instances: true,
    ..shared::CAP
};
const SCALE_FACTOR: Knob = Knob {
    is_scheduled: true,
    place: SECTION,
    ..Knob::parameter("IdleScaleFactor", 0.0, 1000.0)
};
const IDLE_COUNT_MIN: Knob = Knob {
    is_scheduled: true,
    place: SECTION,
    ..Knob::own(
        "IdleCountMin",
        Domain::Count { least: 0 },
        Setting::Count(0),
    )
};
const GROWTH: Knob = Knob {
    unlimited: &["0"],
    place: SECTION,
    ..Knob::own(
        "MaxGrowthRate",
        Domain::Count { least: 1 },
        Setting::Unlimited,
    )
};

pub(super) const EXECUTOR: Executor = Executor {
    system: NAME,
    section: "machine",
    list: "autoscaling",
    periods_key: "Periods",
    zone_key: "Timezone",
    crons: CronStyle::YearLast,
    plain: &[&MAX_BUILDS, &LIMIT, &GROWTH],
    scheduled: &[&IDLE_COUNT, &IDLE_TIME, &SCALE_FACTOR, &IDLE_COUNT_MIN],
    has_base_in_section: true,
};

const NEEDS: Needs = Needs {
    machines: Some(MANAGER_LOG),
    config: CONFIG,
    keys: &[&IDLE_TIME, &IDLE_COUNT, &MAX_BUILDS],
};

const KNOBS: &[Knob] = &[
    IDLE_TIME,
    IDLE_COUNT,
    MAX_BUILDS,
    LIMIT,
    SCALE_FACTOR,
    IDLE_COUNT_MIN,
    GROWTH,
    CONCURRENT,
];

pub(crate) const SYSTEM: System = System {
    name: NAME,
    lives: Builder::of(|pool, given| super::lives(pool, given, &NEEDS)),
    model: Autoscaler {
        provisioners: &[rule::PROVIDER],
        clues: |sample, _, given| super::clues(sample, given, &NEEDS),
        ..rented::MODEL
    },
    words: Wording {
        snippet: |edits, advised, place| patch::snippet(&EXECUTOR, edits, advised, place),
        remedies: &[(
            "slow_ramp",
            "With an IdleCount above 0, a burst gains only that many machines in each boot time. \
             Raise it, or set it to 0, which launches for every job at once.",
        )],
        hasteners: &["MaxGrowthRate=0", "IdleCount=0"],
        config_file: Some(patch::FILE),
        ..rented::WORDS
    },
    demo: Some(super::demo::OF_MACHINES),
    ..System::PLAIN
};
