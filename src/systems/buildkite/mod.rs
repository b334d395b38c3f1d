//! Buildkite, with its Elastic CI Stack for AWS. A pool is a queue.

mod builds;
mod clusters;
#[cfg(feature = "collect")]
mod collect;
mod demo;
mod knobs;
mod parameters;
mod scaler;
mod version;

use std::ops::RangeInclusive;

use super::System;
use super::cloud::instance_id_in;
use super::rented::{self, Handover, Needs};
use crate::advice::Wording;
use crate::config::Given;
use crate::fact;
use crate::fit::{
    Autoscaler, Clues, Delays, Fit, Found, Guess, OpenPoint, OtherVersion, Sample, Versions,
};
use crate::flaw::Flaw;
use crate::knob::{Knob, Setting, Terms};
use crate::record::{Span, SystemName};
use crate::replay::{Model, Settings};
use crate::source::Exports;
use crate::source::format::InputFormat;
use crate::stats;
use crate::timeline::Naming;
use crate::timeline::{Builder, Lives, NameReuse, PoolRecords};

const NAME: SystemName = SystemName(&Terms {
    hides_settings: true,
    ..Terms::new("buildkite", &knobs::ALL)
});
/// An instance waits this long after its agents have left, and then ends itself.
const GRACE: Span = Span::secs(10);
/// What its scripts and the cloud may seem to add to the idle period.
const GRACES: RangeInclusive<Span> = Span::secs(-20)..=Span::secs(120);
/// Beyond this, a longer period explains the wait as well.
const ODD_GRACE: Span = Span::secs(45);

const NEEDS: Needs = Needs {
    machines: Some("the stack's launches and terminations, from `idlewise collect aws`"),
    config: "the stack's parameters, from `idlewise collect aws --only stacks`",
    keys: &[&knobs::IDLE_PERIOD, &knobs::MAX_SIZE],
};

const VERSIONS: Versions = Versions {
    assumed: "a scaler before 1.9.9",
    other: "a later one",
    next_step: "Export the stack with `idlewise collect aws --only stacks`, or give --current \
                replaces-silent-agents=true for a later one, and false for an earlier.",
};

const ELSEWHERE: &str = "Its agents are not EC2 instances, and the only autoscaler that is replayed for \
     Buildkite is the Elastic CI Stack for AWS. If they run on fixed machines, give --hardware.";

pub(crate) const SYSTEM: System = System {
    name: NAME,
    exports: Exports {
        group_tag: Some(parameters::QUEUE),
        link: clusters::name_queues,
        ..Exports::of(|| {
            vec![
                InputFormat::Json(builds::read),
                InputFormat::JsonConfig(parameters::FORMAT),
            ]
        })
    },
    #[cfg(feature = "collect")]
    services: &[collect::SERVICE, collect::stacks::SERVICE],
    lives: Builder::of(lives).named(Naming::Lasting),
    model: Autoscaler {
        provisioners: &[scaler::SCALER],
        clues,
        open_points,
        ..rented::MODEL
    },
    words: Wording {
        snippet: |edits, advised, _| parameters::snippet(edits, advised),
        traps,
        remedies: &REMEDIES,
        hasteners: &["ScaleOutFactor=1", "ScaleOutCooldownPeriod=0"],
        config_file: Some(parameters::FILE),
        ..rented::WORDS
    },
    demo: Some(demo::KIT),
    ..System::PLAIN
};

const REMEDIES: [(&str, &str); 2] = [
    (
        "slow_ramp",
        "Lower ScaleOutCooldownPeriod, which holds back launches after each scale-out.",
    ),
    (
        "floor_churn",
        "Lower MinSize, or raise ScaleInIdlePeriod, as idle machines leave and are replaced even \
         at MinSize.",
    ),
];

/// Whether nothing shows the queue to be of a stack on AWS.
fn is_elsewhere<'a>(mut machines: impl Iterator<Item = &'a str>, given: &Given<'_>) -> bool {
    !given.has_settings() && machines.all(|machine| instance_id_in(machine).is_none())
}

fn lives(pool: &PoolRecords<'_>, given: &Given<'_>) -> Lives {
    let mut lives = Lives::of_events(pool, NameReuse::never(given));
    let agents = pool.placed_runs().map(|run| &pool.names[run.worker]);
    lives.notes.extend(
        match is_elsewhere(agents, given) && !pool.has_worker_logs() {
            true => Some(ELSEWHERE.into()),
            false => NEEDS.next_step(pool.has_worker_logs(), given),
        },
    );
    lives
}

fn clues(sample: &Sample<'_>, _: &Delays, given: &Given<'_>) -> Clues {
    let handover = Handover::of(sample);
    let waits = sample.lives.iter().filter_map(|life| life.last_wait);
    let over = stats::median(waits)
        .zip(given.idle_timeout())
        .map(|(wait, period)| wait - period - handover.cleanup);
    let over = over.filter(|over| GRACES.contains(over));
    let lingering = match over {
        Some(over) => Found::measured(
            over.max(Span::ZERO),
            "the median by which machines outlast the idle period",
        ),
        None => Found::assumed(GRACE, "as the stack's scripts have it"),
    };
    let runs_one_job = given
        .setting(&knobs::ONE_JOB)
        .is_some_and(|(flag, _)| flag == Setting::Flag(true));
    let mut clues = handover.tell(NEEDS.clues(sample, given));
    let agents = sample
        .lives
        .iter()
        .map(|life| &sample.history.names[life.worker]);
    if is_elsewhere(agents, given) {
        clues.flaw = Some(Flaw::missing_fact(ELSEWHERE));
    }
    let exiting = rented::exiting(sample, runs_one_job, lingering.value);
    clues
        .lengths
        .extend([(&fact::EXITING, exiting), (&fact::LINGERING, lingering)]);
    if let Some(period) = given
        .idle_timeout()
        .filter(|_| runs_one_job || over.is_some())
    {
        clues.settings.push((
            &knobs::IDLE_PERIOD,
            Found::measured(Setting::Length(period), "from the waits before shutdown"),
        ));
    }
    // A cooldown hides this rule, which then comes to light as the cooldown is lowered.
    let is_open = given.setting(&knobs::REPLACES_SILENT).is_none();
    clues.other_version = is_open.then(|| OtherVersion {
        names: &VERSIONS,
        guess: Guess::default().with_setting(&knobs::REPLACES_SILENT, Setting::Flag(true)),
        flag: "current replaces-silent-agents=BOOL",
    });
    clues.notes.extend(over.filter(|&over| over > ODD_GRACE && !runs_one_job).map(|over| {
            format!(
                "Its machines outlast ScaleInIdlePeriod by {:.0} s, where the stack's scripts take \
                 about 10 s, and the replay keeps that. If the period was in fact longer at that \
                 time, the saving is greater: give it with --current ScaleInIdlePeriod=N.",
                over.as_secs()
            )
        }));
    clues
}

/// Its versions differ in these, and a parameter file need not name the version.
fn open_points(_: &Sample<'_>, fit: &Fit) -> Vec<OpenPoint> {
    let is_open = |knob: &Knob| fit.is_assumed(knob);
    let one_of = |knob: &'static Knob, values: [Setting; 2]| {
        is_open(knob)
            .then(|| OpenPoint::new(values.map(|value| Guess::default().with_setting(knob, value))))
    };
    let flags = [false, true].map(Setting::Flag);
    let points = [
        one_of(
            &knobs::COOLDOWN,
            [0, 300].map(|seconds| Setting::Length(Span::secs(seconds))),
        )
        .map(OpenPoint::with_no_favourite),
        one_of(&knobs::REPLACES_SILENT, flags),
        one_of(&knobs::FIXED_BUFFER, flags).filter(|_| fit.model.current.count(&knobs::BUFFER) > 0),
        fit.is_assumed(&fact::LAUNCH_LAG)
            .then(OpenPoint::launch_lag),
    ];
    points.into_iter().flatten().collect()
}

fn traps(model: &Model, advised: &Settings) -> Vec<String> {
    let is_new = model.current.periods.is_empty() && !advised.periods.is_empty();
    let trap = "The schedule sets MinSize at two instants a day, so it takes effect at the \
                    next of them.";
    is_new.then(|| trap.to_owned()).into_iter().collect()
}
