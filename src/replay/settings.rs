//! What an operator can change.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::policy::Retiring;
use super::policy::formula;
use super::{Facts, Provisioner, Rule};
use crate::config::Assignments;
use crate::knob::{Change, Domain, Knob, Knobs, Role, Setting, Validity, When, shared};
use crate::record::{Span, SystemName};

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
    /// The weekly schedule. Of those for one knob, the last that holds wins.
    pub periods: Vec<Period>,
    /// The task slots of an instance, for the knobs that count instances.
    pub slots: u32,
}

/// A knob's value in some hours of the week.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Period {
    pub knob: &'static Knob,
    pub value: Setting,
    pub when: When,
}

impl PartialEq for Period {
    fn eq(&self, other: &Period) -> bool {
        self.knob.is_same_as(other.knob) && (self.value, self.when) == (other.value, other.when)
    }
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
            periods: Vec::new(),
            slots: 1,
        }
    }
}

impl Settings {
    /// In task slots.
    pub fn spare(&self) -> u32 {
        self.get(&shared::SPARE).count().unwrap_or(0)
    }

    /// Whether free machines are kept up on purpose at any hour, under whatever name.
    pub fn keeps_spare(&self, software: SystemName) -> bool {
        let keeps = |knob: &&Knob| {
            let mut values = self
                .periods_of(knob)
                .map(|period| period.value)
                .chain([self.get(knob)]);
            knob.is_spare && values.any(|value| value.count() > Some(0))
        };
        self.knobs(software).own().iter().any(keeps)
    }

    /// A rule that can stop an instance as it falls free comes before the provisioner, so that the
    /// instance takes no work. A timer comes after, and is spared those that took some at once.
    pub(super) fn rules(&self, facts: &Facts) -> Vec<Box<dyn Rule>> {
        let stopper = facts.stopper.start(self, facts);
        let provisioner = Some((self.provisioner.start)(self, facts));
        if facts.stopper.has_timer() {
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
            Role::Floor => Setting::Count(self.min_capacity.div_ceil(self.unit_of(knob))),
            Role::Cap => self.max_capacity.map_or(Setting::Unlimited, |cap| {
                Setting::Count(cap.div_ceil(self.unit_of(knob)))
            }),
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

    /// How many task slots one of what a floor or a cap counts is.
    fn unit_of(&self, knob: &Knob) -> u32 {
        if knob.counts_instances { self.slots } else { 1 }
    }

    /// Of a knob that holds a count.
    pub fn count(&self, knob: &Knob) -> u32 {
        self.get(knob).count().unwrap_or(0)
    }

    /// Of a knob that holds a length.
    pub fn length(&self, knob: &Knob) -> Span {
        self.get(knob).length().unwrap_or_default()
    }

    pub fn is_on(&self, knob: &Knob) -> bool {
        self.get(knob) == Setting::Flag(true)
    }

    pub fn periods_of<'a>(&'a self, knob: &'a Knob) -> impl DoubleEndedIterator<Item = &'a Period> {
        self.periods
            .iter()
            .filter(|period| period.knob.is_same_as(knob))
    }

    /// The value that the schedule gives for just these hours, or else the base value.
    pub fn during(&self, knob: &Knob, when: When) -> Setting {
        let period = self.periods_of(knob).rfind(|period| period.when == when);
        period.map_or(self.get(knob), |period| period.value)
    }

    pub fn assign(&mut self, knob: &'static Knob, value: Setting, validity: Validity) {
        let is_replaced = |period: &Period| match validity {
            Validity::Base => false,
            Validity::Always => true,
            Validity::During(when) => period.when == when,
        };
        self.periods
            .retain(|period| !(period.knob.is_same_as(knob) && is_replaced(period)));
        match validity {
            Validity::During(when) => self.periods.push(Period { knob, value, when }),
            Validity::Base | Validity::Always => self.set(knob, value),
        }
    }

    /// Its base value: any schedule stays.
    pub fn set(&mut self, knob: &Knob, setting: Setting) {
        let in_slots = setting
            .count()
            .map(|count| count.saturating_mul(self.unit_of(knob)));
        match knob.role {
            Role::IdleTimeout => self.idle_timeout = setting.length(),
            Role::MaxTasks => self.max_tasks = setting.count(),
            Role::HaltWhenEmpty => self.halt_when_empty = setting == Setting::Flag(true),
            Role::Floor => self.min_capacity = in_slots.unwrap_or(0),
            Role::Cap => self.max_capacity = in_slots,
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

    pub fn knobs(&self, software: SystemName) -> Knobs {
        software.knobs(Some(self.provisioner))
    }

    /// These settings with some changed, or why that cannot be for a pool of this software.
    pub fn with(
        &self,
        assignments: &Assignments,
        software: SystemName,
    ) -> Result<Settings, String> {
        // The provisioner comes first, as it decides what parameters there are.
        let mut in_order: Vec<_> = assignments.all().collect();
        in_order.sort_by_key(|one| !shared::PROVISIONER.is_named(&one.key));
        let mut settings = self.clone();
        for assignment in in_order {
            let (knob, setting, validity) = settings
                .knobs(software)
                .read(assignment)
                .map_err(|why| format!("For it, {why}."))?;
            settings.assign(knob, setting, validity);
        }
        Ok(settings)
    }

    /// What differs in `other`, in the software's own terms.
    pub fn changes_to(&self, other: &Settings, software: SystemName) -> Vec<Change> {
        other
            .knobs(software)
            .all()
            .flat_map(|knob| self.changes_of(knob, other))
            .collect()
    }

    /// Where a schedule is touched, the whole of the new one is listed, after its base value.
    fn changes_of(&self, knob: &Knob, other: &Settings) -> Vec<Change> {
        let (from, to) = (self.get(knob), other.get(knob));
        let base = Change::of(knob, from, to);
        if base.is_none() && self.periods_of(knob).eq(other.periods_of(knob)) {
            return Vec::new();
        }
        let had_schedule = self.periods_of(knob).next().is_some();
        let base = base.or_else(|| had_schedule.then(|| Change::during(knob, from, to, None)));
        let line = |period: &Period| {
            Change::during(
                knob,
                self.during(knob, period.when),
                period.value,
                Some(period.when),
            )
        };
        base.into_iter()
            .chain(other.periods_of(knob).map(line))
            .collect()
    }

    pub fn view(&self, software: SystemName) -> SettingsView {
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
        if !self.periods.is_empty() {
            let line = |Period { knob, value, when }: &Period| serde_json::json!({"key": knob.key, "value": knob.json(*value), "when": when});
            view.insert("schedule".into(), self.periods.iter().map(line).collect());
        }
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
