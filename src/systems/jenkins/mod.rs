//! Jenkins, with its EC2 plugin.

mod builds;
mod controller_log;
mod knobs;
mod lives;
mod node_names;
mod rule;
mod unseen_builds;
mod wording;

use super::Switch;
use super::System;
use crate::advice::{Edit, Snippet};
use crate::config::{Definitions, Given, Placement};
use crate::fit::{Clues, Delays, Found, Sample};
use crate::knob::Knob;
use crate::record::Records;
use crate::replay::Model;
use crate::replay::Provisioner;
use crate::replay::Settings;
use crate::replay::Stopper;
use crate::source::format::InputFormat;
use crate::source::lines::LineReader;
use crate::timeline::{Lives, NameReuse, PoolRecords};

const NAME: &str = "jenkins";

pub(super) struct Jenkins;

impl System for Jenkins {
    fn name(&self) -> Option<&'static str> {
        Some(NAME)
    }

    fn formats(&self) -> Vec<InputFormat> {
        vec![
            InputFormat::Json(builds::read),
            InputFormat::Lines(LineReader::of::<controller_log::ControllerLog>()),
        ]
    }

    fn link(&self, records: &mut Records, _: &mut Definitions) -> Vec<String> {
        node_names::gather(records);
        builds::flag_pipelines(records);
        Vec::new()
    }

    fn provisioners(&self) -> &'static [Provisioner] {
        &[
            rule::STANDARD,
            rule::MODERATE,
            rule::AGGRESSIVE,
            rule::NO_DELAY,
            rule::LEGACY,
        ]
    }

    fn knobs(&self) -> &'static [Knob] {
        &[knobs::IDLE_TERMINATION_MINUTES, knobs::MAX_TOTAL_USES]
    }

    fn snippet(&self, _: &[Edit], advised: &Settings, _: &Placement) -> Snippet {
        wording::snippet(advised)
    }

    /// Its strategies differ only in settings, but for the one that no release has had since 2014.
    fn switches(&self, current: &Provisioner) -> Vec<Switch> {
        let others = self
            .provisioners()
            .iter()
            .filter(|&other| other != current && *other != rule::LEGACY);
        others
            .map(|provisioner| Switch {
                name: provisioner.name,
                provisioner,
                is_setting: true,
            })
            .collect()
    }

    fn lives(&self, pool: &PoolRecords<'_>, given: &Given<'_>) -> Lives {
        let events = &lives::with_builds(pool.events, pool.runs);
        let mut lives = Lives::of_events(&PoolRecords { events, ..*pool }, NameReuse::never(given));
        unseen_builds::blank_them(&mut lives, pool.events);
        lives
    }

    /// Jenkins counts a new node as idle while it boots, and not every cloud plugin spares it.
    fn strands_jobs(&self, model: &Model, settings: &Settings) -> Option<String> {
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

    fn stoppers(&self) -> &'static [Stopper] {
        &[rule::RETENTION]
    }

    fn clues(&self, _: &Sample<'_>, _: &Delays, _: &Given<'_>) -> Clues {
        Clues {
            stopper: Some(Found::assumed(&rule::RETENTION, "the program's own way")),
            ..Clues::default()
        }
    }

    fn remedy(&self, finding: &str) -> Option<&'static str> {
        (finding == "slow_ramp").then_some(
            "Have Jenkins react sooner, with noDelayProvisioning or a lower decay. The simulate \
             command gives the cost in hours.",
        )
    }
}
