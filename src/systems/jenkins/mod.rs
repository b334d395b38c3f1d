//! Jenkins, with its EC2 plugin. The other cloud plugins are in [`plugins`].

mod builds;
#[cfg(feature = "collect")]
mod collect;
mod controller_log;
mod knobs;
mod lives;
mod node_names;
pub(crate) mod plugins;
mod rule;
mod unseen_builds;
mod wording;

use super::System;
use crate::advice::{Switch, Wording};
use crate::config::{Definitions, Given};
use crate::fit::{Autoscaler, Clues, Delays, Found, Sample};
use crate::knob::Terms;
use crate::knob::{Setting, shared};
use crate::record::Span;
use crate::record::{Records, SystemName};
use crate::replay::{Model, Provisioner, Settings};
use crate::source::Exports;
use crate::source::format::InputFormat;
use crate::source::lines::LineReader;
use crate::timeline::Life;
use crate::timeline::Naming;
use crate::timeline::{Builder, Lives, NameReuse, PoolRecords};

const NAME: SystemName = SystemName(&Terms {
    parameters: &[rule::STANDARD.parameters],
    ..Terms::new("jenkins", knobs::EC2_KNOBS)
});

/// From the mildest.
const HASTENERS: [&str; 3] = [
    "provisioner=jenkins-moderate",
    "provisioner=jenkins-aggressive",
    "provisioner=jenkins-no-delay",
];

const PROVISIONERS: &[Provisioner] = &[
    rule::STANDARD,
    rule::MODERATE,
    rule::AGGRESSIVE,
    rule::NO_DELAY,
    rule::LEGACY,
];

pub(crate) const SYSTEM: System = System {
    name: NAME,
    exports: Exports {
        link,
        ..Exports::of(|| {
            vec![
                InputFormat::Json(builds::read),
                InputFormat::Lines(LineReader::of::<controller_log::ControllerLog>()),
            ]
        })
    },
    #[cfg(feature = "collect")]
    services: &[collect::SERVICE],
    lives: Builder::of(lives).named(Naming::LastingWithoutPools),
    model: Autoscaler {
        provisioners: PROVISIONERS,
        stoppers: &[rule::RETENTION],
        clues,
        strands_jobs,
        ..Autoscaler::NONE
    },
    words: Wording {
        snippet: |_, advised, _| {
            wording::snippet(
                advised,
                knobs::EC2_KNOBS,
                "the EC2 agent template",
                Some("noDelayProvisioning"),
            )
        },
        hasteners: &HASTENERS,
        // Its strategies differ only in settings, but for the last, which no release has had since 2014.
        switches: |current| Switch::to_others(&PROVISIONERS[..4], current, true),
        remedies: &[(
            "slow_ramp",
            "Have Jenkins react sooner, with the cloud's no-delay provisioning or a lower decay.",
        )],
        ..Wording::NEUTRAL
    },
    ..System::PLAIN
};

fn link(records: &mut Records, _: &mut Definitions) -> Vec<String> {
    node_names::gather(records);
    plugins::claim_builds(records);
    builds::flag_pipelines(records);
    Vec::new()
}

fn lives(pool: &PoolRecords<'_>, given: &Given<'_>) -> Lives {
    let events = &lives::with_builds(pool.events, pool.runs);
    let mut lives = Lives::of_events(&PoolRecords { events, ..*pool }, NameReuse::never(given));
    unseen_builds::blank_them(&mut lives, pool.events);
    lives::annotate(&mut lives, pool);
    lives
}

/// Jenkins counts a new node as idle while it boots, and not every cloud plugin spares it.
fn strands_jobs(model: &Model, settings: &Settings) -> Option<String> {
    let slowest = model.facts.bootstrap.slowest();
    let timeout = settings.idle_timeout?;
    let is_shorter = (model.current.idle_timeout).is_none_or(|today| timeout < today);
    (timeout < slowest && is_shorter).then(|| {
        format!(
            "Boots take up to {:.0} s, which is over this idle time, so nodes can be ended \
                 before they come online.",
            slowest.as_secs()
        )
    })
}

fn clues(sample: &Sample<'_>, _: &Delays, _: &Given<'_>) -> Clues {
    /// With fewer nodes, each may have had one build by chance.
    const FEWEST_NODES: usize = 20;
    let worked = || sample.lives.iter().filter(|life| !life.stints.is_empty());
    let is_spent = |life: &&Life| life.stints.len() == 1 && life.last_wait < Some(Span::MINUTE);
    let is_one_shot = worked().count() >= FEWEST_NODES
        && worked().all(|life| life.is_from_the_cloud && is_spent(life));
    let one_shot = Found::measured(Setting::Count(1), "each node goes after its first build");
    Clues {
        settings: Vec::from_iter(is_one_shot.then_some((&shared::MAX_TASKS, one_shot))),
        stopper: Some(Found::assumed(&rule::RETENTION, "the program's own way")),
        ..Clues::default()
    }
}
