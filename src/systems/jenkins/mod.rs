//! Jenkins, with its EC2 plugin.

mod builds;
mod controller_log;
mod knobs;
mod lives;
mod node_names;
mod rule;
mod unseen_builds;
mod wording;

use super::System;
use crate::advice::{Switch, Wording};
use crate::config::{Definitions, Given};
use crate::fit::{Autoscaler, Clues, Delays, Found, Sample};
use crate::knob::Terms;
use crate::record::{Records, SystemName};
use crate::replay::{Model, Provisioner, Settings};
use crate::source::Exports;
use crate::source::format::InputFormat;
use crate::source::lines::LineReader;
use crate::timeline::{Builder, Lives, NameReuse, PoolRecords};

const NAME: SystemName = SystemName(&Terms {
    parameters: &[rule::STANDARD.parameters],
    ..Terms::new(
        "jenkins",
        &[knobs::IDLE_TERMINATION_MINUTES, knobs::MAX_TOTAL_USES],
    )
});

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
    lives: Builder::of(lives),
    model: Autoscaler {
        provisioners: PROVISIONERS,
        stoppers: &[rule::RETENTION],
        clues,
        strands_jobs,
        ..Autoscaler::NONE
    },
    words: Wording {
        snippet: |_, advised, _| wording::snippet(advised),
        // Its strategies differ only in settings, but for the last, which no release has had since 2014.
        switches: |current| Switch::to_others(&PROVISIONERS[..4], current, true),
        remedies: &[(
            "slow_ramp",
            "Have Jenkins react sooner, with noDelayProvisioning or a lower decay. The simulate \
             command gives the cost in hours.",
        )],
        ..Wording::NEUTRAL
    },
    ..System::PLAIN
};

fn link(records: &mut Records, _: &mut Definitions) -> Vec<String> {
    node_names::gather(records);
    builds::flag_pipelines(records);
    Vec::new()
}

fn lives(pool: &PoolRecords<'_>, given: &Given<'_>) -> Lives {
    let events = &lives::with_builds(pool.events, pool.runs);
    let mut lives = Lives::of_events(&PoolRecords { events, ..*pool }, NameReuse::never(given));
    unseen_builds::blank_them(&mut lives, pool.events);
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

fn clues(_: &Sample<'_>, _: &Delays, _: &Given<'_>) -> Clues {
    Clues {
        stopper: Some(Found::assumed(&rule::RETENTION, "the program's own way")),
        ..Clues::default()
    }
}
