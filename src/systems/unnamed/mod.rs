//! Plain tables that name no system. Their settings go by the neutral names.
//!
//! They are fitted with Taskcluster's formulas and timers, and their advice says whose spelling it
//! uses.

use super::Switch;
use super::System;
use super::taskcluster::Taskcluster;
use crate::advice::ConfigFile;
use crate::advice::{Edit, Snippet};
use crate::config::Given;
use crate::fit::{Clues, Delays, Found, Sample, Source};
use crate::knob::{Knob, Setting, shared};

use crate::replay::Model;
use crate::replay::Provisioner;
use crate::replay::Settings;
use crate::replay::stopper::EXACT;
use crate::timeline::{Lives, NameReuse, PoolRecords};

const NEAREST: Taskcluster = Taskcluster::GenericWorker;

pub(super) struct Unnamed;

impl System for Unnamed {
    /// Ids are taken to be one machine's, unless a gap is longer than the stated timeout allows.
    fn lives(&self, pool: &PoolRecords<'_>, given: &Given<'_>) -> Lives {
        Lives::of_events(pool, NameReuse::possible(given))
    }

    fn provisioners(&self) -> &'static [Provisioner] {
        NEAREST.provisioners()
    }

    fn knobs(&self) -> &'static [Knob] {
        &[
            shared::IDLE_TIMEOUT,
            shared::MAX_TASKS,
            shared::FLOOR,
            shared::CAP,
        ]
    }

    fn snippet(&self, edits: &[Edit], advised: &Settings, _: Option<&str>) -> Snippet {
        let mut snippet = NEAREST.snippet(
            &edits.iter().map(respelled).collect::<Vec<_>>(),
            advised,
            None,
        );
        snippet.place += ". The worker program is not known, so these are generic-worker's names";
        snippet
    }

    fn traps(&self, model: &Model, advised: &Settings) -> Vec<String> {
        let changed = NEAREST.knobs().iter().filter(|knob| {
            ![model.current.get(knob), Setting::Unlimited].contains(&advised.get(knob))
        });
        changed
            .flat_map(|knob| knob.traps)
            .map(|&trap| trap.to_owned())
            .chain(NEAREST.traps(model, advised))
            .collect()
    }

    fn switches(&self, current: &Provisioner) -> Vec<Switch> {
        NEAREST.switches(current)
    }

    fn config_file(&self) -> Option<ConfigFile> {
        NEAREST.config_file()
    }

    fn in_config_file(&self, edit: Edit) -> Edit {
        respelled(&edit)
    }

    fn usual_provisioner(&self) -> &'static Provisioner {
        NEAREST.usual_provisioner()
    }

    fn clues(&self, sample: &Sample<'_>, delays: &Delays, given: &Given<'_>) -> Clues {
        let clues = NEAREST.clues(sample, delays, given);
        let seen = clues
            .stopper
            .filter(|stopper| stopper.source != Source::Assumed);
        Clues {
            stopper: seen.or(Some(Found::assumed(&EXACT, "no idle shutdown was logged"))),
            ..clues
        }
    }
}

fn respelled(edit: &Edit) -> Edit {
    let knob = NEAREST
        .knobs()
        .iter()
        .find(|knob| knob.is_same_as(edit.knob))
        .unwrap_or(edit.knob);
    Edit::new(
        knob,
        edit.knob
            .parse(&edit.value)
            .map(|setting| knob.json(setting))
            .as_ref()
            .unwrap_or(&serde_json::Value::Null),
    )
}
