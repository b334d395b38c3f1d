//! What an operator can change.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::policy::Retiring;
use super::policy::formula;
use super::{Provisioner, Rule, Traits};
use crate::config::Assignments;
use crate::knob::{Change, Domain, Knob, Knobs, Role, Setting, shared};
use crate::record::{Software, Span};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Settings {
    /// `None` is never.
    pub idle_timeout: Option<Span>,
    pub max_tasks: Option<u32>,
    pub halt_when_empty: bool,
    pub min_capacity: u32,
    pub max_capacity: Option<u32>,
    pub provisioner: &'static Provisioner,
    pub scaling_ratio: f64,
    /// Those of the provisioner's parameters that were set, by key.
    pub own: BTreeMap<&'static str, Setting>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            idle_timeout: None,
            max_tasks: None,
            halt_when_empty: false,
            min_capacity: 0,
            max_capacity: None,
            provisioner: &formula::DEMAND,
            scaling_ratio: 1.0,
            own: BTreeMap::new(),
        }
    }
}

impl Settings {
    /// In task slots.
    pub fn spare(&self) -> u32 {
        self.get(&shared::SPARE).count().unwrap_or(0)
    }

    /// A rule that can stop an instance as it falls free comes before the provisioner, so that the
    /// instance takes no work. A timer comes after, and is spared those that took some at once.
    pub(super) fn rules(&self, traits: &Traits) -> Vec<Box<dyn Rule>> {
        let stopper = traits.stopper.start(self, traits);
        let provisioner = Some((self.provisioner.start)(self, traits));
        if traits.stopper.has_timer() {
            [Retiring::under(self), provisioner, stopper]
        } else {
            [Retiring::under(self), stopper, provisioner]
        }
        .into_iter()
        .flatten()
        .collect()
    }

    pub fn get(&self, knob: &Knob) -> Setting {
        match knob.role {
            Role::IdleTimeout => self
                .idle_timeout
                .map_or(Setting::Unlimited, Setting::Length),
            Role::MaxTasks => self.max_tasks.map_or(Setting::Unlimited, Setting::Count),
            Role::HaltWhenEmpty => Setting::Flag(self.halt_when_empty),
            Role::Floor => Setting::Count(self.min_capacity),
            Role::Cap => self.max_capacity.map_or(Setting::Unlimited, Setting::Count),
            Role::Provisioner => Setting::Choice(self.provisioner.name),
            Role::ScalingRatio => Setting::Number(self.scaling_ratio),
            Role::Own => {
                // Provisioners that share a parameter can differ in its default.
                let declared = self
                    .provisioner
                    .parameters
                    .iter()
                    .find(|own| own.key == knob.key)
                    .unwrap_or(knob);
                self.own.get(knob.key).copied().unwrap_or(declared.default)
            }
        }
    }

    pub fn set(&mut self, knob: &Knob, setting: Setting) {
        match knob.role {
            Role::IdleTimeout => self.idle_timeout = setting.length(),
            Role::MaxTasks => self.max_tasks = setting.count(),
            Role::HaltWhenEmpty => self.halt_when_empty = setting == Setting::Flag(true),
            Role::Floor => self.min_capacity = setting.count().unwrap_or(0),
            Role::Cap => self.max_capacity = setting.count(),
            Role::Provisioner => {
                self.provisioner = setting
                    .choice()
                    .and_then(crate::systems::provisioner)
                    .unwrap_or(self.provisioner)
            }
            Role::ScalingRatio => self.scaling_ratio = setting.number().unwrap_or(1.0),
            Role::Own => drop(self.own.insert(knob.key, setting)),
        }
    }

    /// These settings, but for one.
    pub fn but(&self, knob: &Knob, setting: Setting) -> Settings {
        let mut settings = self.clone();
        settings.set(knob, setting);
        settings
    }

    /// One of the provisioner's numbers; 0 for one that it does not have.
    pub fn parameter(&self, key: &str) -> f64 {
        let knob = self
            .provisioner
            .parameters
            .iter()
            .find(|knob| knob.key == key);
        knob.and_then(|knob| self.get(knob).number()).unwrap_or(0.0)
    }

    pub fn knobs(&self, software: Software) -> Knobs {
        software.knobs(Some(self.provisioner))
    }

    /// These settings with some changed, or why that cannot be for a pool of this software.
    pub fn with(&self, assignments: &Assignments, software: Software) -> Result<Settings, String> {
        // The provisioner comes first, as it decides what parameters there are.
        let mut in_order: Vec<_> = assignments.all().collect();
        in_order.sort_by_key(|one| !shared::PROVISIONER.is_named(&one.key));
        let mut settings = self.clone();
        for assignment in in_order {
            let (knob, setting) = settings
                .knobs(software)
                .read(assignment)
                .map_err(|why| format!("For it, {why}."))?;
            settings.set(knob, setting);
        }
        Ok(settings)
    }

    /// What differs in `other`, in the software's own terms.
    pub fn changes_to(&self, other: &Settings, software: Software) -> Vec<Change> {
        other
            .knobs(software)
            .all()
            .filter_map(|knob| Change::of(knob, self.get(knob), other.get(knob)))
            .collect()
    }

    pub fn view(&self, software: Software) -> SettingsView {
        let by_key = |knob: &Knob| (knob.key, knob.json(self.get(knob)));
        let numbers = self
            .provisioner
            .parameters
            .iter()
            .filter(|knob| matches!(knob.domain, Domain::Number { .. }));
        let mut view: serde_json::Map<_, _> = shared::ALL
            .iter()
            .map(|knob| (knob.json_key(), knob.json(self.get(knob))))
            .collect();
        view.insert(
            "parameters".into(),
            serde_json::json!(numbers.map(by_key).collect::<BTreeMap<_, _>>()),
        );
        view.insert(
            "keys".into(),
            self.knobs(software)
                .own()
                .iter()
                .copied()
                .map(by_key)
                .collect(),
        );
        SettingsView(view)
    }
}

/// Settings as results hold them: the shared ones by their neutral names, and `keys` in the
/// system's own terms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SettingsView(serde_json::Map<String, serde_json::Value>);

impl SettingsView {
    /// The value of a shared knob.
    pub fn of(&self, knob: &Knob) -> &serde_json::Value {
        self.0
            .get(&knob.json_key())
            .unwrap_or(&serde_json::Value::Null)
    }
}
