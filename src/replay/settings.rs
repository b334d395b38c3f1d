//! What an operator can change.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Provisioner;
use super::policy::formula;
use crate::knob::{
    self, Assignment, Change, Keyed, Knob, Knobs, Period, Role, Setting, SystemName, Validity,
    When, shared,
};
use crate::record::Span;

/// The four that every autoscaler has are fields, as rules read them at every step.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Settings {
    /// `None` is never.
    pub idle_timeout: Option<Span>,
    pub max_tasks: Option<u32>,
    pub min_capacity: u32,
    pub max_capacity: Option<u32>,
    /// Those of all other knobs that are not at their defaults, by [`Knob::id`].
    pub own: BTreeMap<&'static str, Setting>,
    /// The values of the knob that has one for each class of machine, where they are not today's.
    pub per_class: BTreeMap<String, u32>,
    pub provisioner: &'static Provisioner,
    /// The weekly schedule. Of those for one knob, the last that holds wins.
    pub periods: Vec<Period>,
    /// The task slots of an instance, for the knobs that count instances.
    pub slots: u32,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            idle_timeout: None,
            max_tasks: None,
            min_capacity: 0,
            max_capacity: None,
            own: BTreeMap::new(),
            per_class: BTreeMap::new(),
            provisioner: &formula::DEMAND,
            periods: Vec::new(),
            slots: 1,
        }
    }
}

impl Settings {
    /// In task slots.
    pub fn spare(&self) -> u32 {
        self.count(&shared::SPARE)
    }

    /// Whether free machines are kept up on purpose at any hour, under whatever name.
    pub fn keeps_spare(&self, software: SystemName) -> bool {
        let keeps = |knob: &&Knob| {
            let scheduled = self.periods_of(knob).map(|period| period.value);
            knob.is_spare
                && scheduled
                    .chain([self.get(knob)])
                    .any(|value| value.count() > Some(0))
        };
        self.knobs(software).own().iter().any(keeps)
    }

    pub fn get(&self, knob: &Knob) -> Setting {
        match knob.role {
            Role::IdleTimeout => self
                .idle_timeout
                .map_or(Setting::Unlimited, Setting::Length),
            Role::MaxTasks => self.max_tasks.map_or(Setting::Unlimited, Setting::Count),
            Role::Floor => Setting::Count(self.min_capacity.div_ceil(self.unit_of(knob))),
            Role::Cap => self.max_capacity.map_or(Setting::Unlimited, |cap| {
                Setting::Count(cap.div_ceil(self.unit_of(knob)))
            }),
            _ => *self
                .own
                .get(knob.id())
                .unwrap_or(&self.declared(knob).default),
        }
    }

    /// Provisioners that share a parameter can differ in its default.
    fn declared<'a>(&self, knob: &'a Knob) -> &'a Knob {
        let mut parameters = self.provisioner.parameters.iter();
        parameters.find(|own| own.key == knob.key).unwrap_or(knob)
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

    /// Of a knob that holds a factor.
    pub fn number(&self, knob: &Knob) -> f64 {
        self.get(knob).number().unwrap_or(0.0)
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
        Period::assign(&mut self.periods, knob, value, validity);
        if !matches!(validity, Validity::During(_)) {
            self.set(knob, value);
        }
    }

    /// Its base value: any schedule stays.
    pub fn set(&mut self, knob: &Knob, setting: Setting) {
        let in_slots = setting
            .count()
            .map(|count| count.saturating_mul(self.unit_of(knob)));
        let is_parameter = self
            .provisioner
            .parameters
            .iter()
            .any(|own| own.key == knob.key);
        match knob.role {
            Role::IdleTimeout => self.idle_timeout = setting.length(),
            Role::MaxTasks => self.max_tasks = setting.count(),
            Role::Floor => self.min_capacity = in_slots.unwrap_or(0),
            Role::Cap => self.max_capacity = in_slots,
            _ if setting == knob.default && !is_parameter => drop(self.own.remove(knob.id())),
            _ => drop(self.own.insert(knob.id(), setting)),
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
        let mut parameters = self.provisioner.parameters.iter();
        parameters
            .find(|knob| knob.key == key)
            .map_or(0.0, |knob| self.number(knob))
    }

    pub fn knobs(&self, software: SystemName) -> Knobs {
        Knobs::new(software.0.knobs.iter().chain(self.provisioner.parameters))
    }

    /// These settings with some changed, or why that cannot be for a pool of this system.
    pub fn with(
        &self,
        assignments: &[Assignment],
        software: SystemName,
        provisioners: &[&'static Provisioner],
    ) -> Result<Settings, String> {
        // The provisioner comes first, as it decides what parameters there are.
        let mut settings = Settings {
            provisioner: Provisioner::named_in(assignments, provisioners)?
                .unwrap_or(self.provisioner),
            ..self.clone()
        };
        for assignment in assignments.iter().filter(|one| !one.is_of_provisioner()) {
            let read = settings.knobs(software).read(assignment);
            let (knob, setting, validity) = read.map_err(|why| format!("For it, {why}."))?;
            match knob.class_in(&assignment.key).zip(setting.count()) {
                Some((class, count)) => drop(settings.per_class.insert(class.into(), count)),
                None => settings.assign(knob, setting, validity),
            }
        }
        Ok(settings)
    }

    /// What differs in `other`, in the system's own terms.
    pub fn changes_to(&self, other: &Settings, software: SystemName) -> Vec<Change> {
        let of_provisioner = (self.provisioner != other.provisioner).then(|| Change {
            key: knob::PROVISIONER.into(),
            from: self.provisioner.name.into(),
            to: other.provisioner.name.into(),
            when: None,
        });
        let knobs = other.knobs(software);
        knobs
            .all()
            .flat_map(|knob| self.changes_of(knob, other))
            .chain(of_provisioner)
            .collect()
    }

    /// Where a schedule is touched, the whole of the new one is listed after its base value, and
    /// before it each line of the old one that goes.
    fn changes_of(&self, knob: &Knob, other: &Settings) -> Vec<Change> {
        let (from, to) = (self.get(knob), other.get(knob));
        let base = Change::of(knob, from, to);
        if base.is_none() && self.periods_of(knob).eq(other.periods_of(knob)) {
            return Vec::new();
        }
        let had_schedule = self.periods_of(knob).next().is_some();
        let base = base.or_else(|| had_schedule.then(|| Change::during(knob, from, to, None)));
        let goes = |old: &&Period| {
            old.value != to && other.periods_of(knob).all(|new| new.when != old.when)
        };
        let gone = self
            .periods_of(knob)
            .filter(goes)
            .map(|old| Change::during(knob, old.value, to, Some(old.when)));
        let line = |new: &Period| {
            Change::during(knob, self.during(knob, new.when), new.value, Some(new.when))
        };
        gone.chain(base)
            .chain(other.periods_of(knob).map(line))
            .collect()
    }

    pub fn view(&self, software: SystemName) -> SettingsView {
        let value = |knob: &Knob| knob.json(self.get(knob));
        let mut view = serde_json::Map::from_iter(
            shared::UNIVERSAL.map(|knob| (knob.json_key(), value(knob))),
        );
        view.insert(knob::PROVISIONER.into(), self.provisioner.name.into());
        let knobs = self.knobs(software);
        let is_shown = |knob: &&Knob| {
            knobs.own_for(knob).is_some() && !knob.is_per_class || self.own.contains_key(knob.id())
        };
        view.insert(
            "keys".into(),
            knobs
                .all()
                .filter(is_shown)
                .map(|knob| (knob.key, value(knob)))
                .collect(),
        );
        if !self.periods.is_empty() {
            let line = |Period { knob, value, when }: &Period| json!({"key": knob.key, "value": knob.json(*value), "when": when});
            view.insert("schedule".into(), self.periods.iter().map(line).collect());
        }
        SettingsView(view)
    }
}

/// Settings as results hold them: those of any pool by their neutral names, and `keys` in the
/// system's own terms.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SettingsView(serde_json::Map<String, Value>);

impl SettingsView {
    /// The value of a shared knob.
    pub fn of(&self, knob: &Knob) -> &Value {
        self.0.get(&knob.json_key()).unwrap_or(&Value::Null)
    }
}
