//! Settings, each declared once.
//!
//! A [`Knob`] says what a setting is called, what it may be set to, what is worth trying, what goes
//! wrong with it, and where it is written. Flags, config keys, the search, the comparison, JSON and
//! wording all follow from that. [`shared`] has the knobs that any pool has, under neutral names. A
//! system declares its own names for those, and any further knobs, in its folder.

mod change;
pub(crate) mod shared;
mod spelling;
mod terms;
mod when;

pub(crate) use change::Change;
pub(crate) use terms::{BySystem, SystemName, Terms};
pub(crate) use when::{Days, MINUTES_A_DAY, Validity, When, day_and_minute};

use crate::time::Span;

/// The key under which a rule of launching is chosen, as if it were a knob.
pub(crate) const PROVISIONER: &str = "provisioner";

/// A setting or a fact, as results list it.
pub(crate) trait Keyed {
    fn json_key(&self) -> String;
}

#[derive(Debug)]
pub(crate) struct Knob {
    /// Its name in its own system.
    pub key: &'static str,
    pub role: Role,
    /// What a sentence calls it.
    pub words: &'static str,
    /// Its line of help.
    pub about: &'static str,
    pub domain: Domain,
    /// The spellings of "no limit", if it can have none. Config files are given the first.
    pub unlimited: &'static [&'static str],
    pub default: Setting,
    pub varied: Varied,
    pub tries: Tries,
    /// `compare` looks for a change in it. What is stated of it then holds for the later period
    /// alone.
    pub is_compared: bool,
    /// It can have other values in some hours of the week.
    pub is_scheduled: bool,
    /// It keeps free machines up, so they are no fault.
    pub is_spare: bool,
    /// It is a floor or a cap that counts instances, where the shared ones count task slots.
    pub counts_instances: bool,
    /// It is the most tasks that may run at once.
    pub limits_tasks: bool,
    /// It has a value for each class of machine. Its key ends in a word for the class's name.
    pub is_per_class: bool,
    /// All the pools of one autoscaler have the same value.
    pub is_global: bool,
    /// What follows a number in its config file.
    pub suffix: &'static str,
    /// The keys that lead to it in its config file.
    pub place: &'static [&'static str],
    /// The value that keeps one job to a machine. That is a security boundary, so advice leaves it
    /// only if asked to.
    pub boundary: Option<Setting>,
    /// What to know before changing it.
    pub traps: &'static [&'static str],
}

/// Which neutral name a knob answers to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    IdleTimeout,
    MaxTasks,
    HaltWhenEmpty,
    Floor,
    Cap,
    ScalingRatio,
    /// Something that only its own system's rule reads.
    Own,
}

/// The legal values.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Domain {
    /// A bare number is in `unit`. One longer than a second must be used whole.
    Length {
        unit: Span,
        allows_zero: bool,
    },
    Count {
        least: u32,
    },
    /// From 0.
    Number {
        most: f64,
    },
    /// Above 0, and up to 1.
    Share,
    Flag,
    Choice(&'static [&'static str]),
}

impl Domain {
    pub fn json_key(self, name: &str) -> String {
        let unit = if matches!(self, Domain::Length { .. }) {
            "_s"
        } else {
            ""
        };
        name.replace('-', "_") + unit
    }
}

/// What a knob is set to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Setting {
    Unlimited,
    Length(Span),
    Count(u32),
    Number(f64),
    Flag(bool),
    Choice(&'static str),
}

/// When the search for advice changes a knob.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Varied {
    Usually,
    /// Only where today's value was given or seen.
    IfKnown,
    /// With `--vary`.
    OnRequest,
}

/// The values that the search starts from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Tries {
    Nothing,
    /// In the knob's own spelling.
    These(&'static [&'static str]),
    /// Multiples of the pool's mean size.
    TimesMeanSize(&'static [f64]),
}

impl Knob {
    /// One that only its own system's rule reads.
    pub const fn own(key: &'static str, domain: Domain, default: Setting) -> Knob {
        Knob {
            key,
            role: Role::Own,
            words: key,
            about: "",
            domain,
            unlimited: &[],
            default,
            varied: Varied::OnRequest,
            tries: Tries::Nothing,
            is_compared: false,
            is_scheduled: false,
            is_spare: false,
            counts_instances: false,
            limits_tasks: false,
            is_per_class: false,
            is_global: false,
            suffix: "",
            place: &[],
            boundary: None,
            traps: &[],
        }
    }

    /// A provisioner's parameter, from 0 to `most`.
    pub const fn parameter(key: &'static str, default: f64, most: f64) -> Knob {
        Knob::own(key, Domain::Number { most }, Setting::Number(default))
    }

    /// Whatever its letter case, and with `_` and `-` alike.
    pub fn is_named(&self, key: &str) -> bool {
        let plain = |byte: u8| {
            if byte == b'_' {
                b'-'
            } else {
                byte.to_ascii_lowercase()
            }
        };
        self.key.bytes().map(plain).eq(key.bytes().map(plain))
    }

    /// The class that a key names, if the key is of this knob.
    pub fn class_in<'k>(&self, key: &'k str) -> Option<&'k str> {
        let ((own, _), (stem, class)) = (self.key.split_once('.')?, key.split_once('.')?);
        (self.is_per_class && own.eq_ignore_ascii_case(stem)).then_some(class)
    }

    /// Its key for one class.
    pub fn key_for(&self, class: &str) -> String {
        format!("{}.{class}", self.key.split('.').next().unwrap_or(self.key))
    }

    /// Whether the two are names for one setting.
    pub fn is_same_as(&self, other: &Knob) -> bool {
        self.role == other.role && (self.role != Role::Own || self.key == other.key)
    }

    /// The same for all names of one setting.
    pub fn id(&self) -> &'static str {
        shared::of(self.role).map_or(self.key, |shared| shared.key)
    }
}

impl Keyed for Knob {
    fn json_key(&self) -> String {
        self.domain.json_key(self.id())
    }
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

impl Period {
    /// Makes the change to a weekly schedule that giving a knob this value does.
    pub fn assign(
        schedule: &mut Vec<Period>,
        knob: &'static Knob,
        value: Setting,
        validity: Validity,
    ) {
        let is_replaced = |period: &Period| match validity {
            Validity::Base => false,
            Validity::Always => true,
            Validity::During(when) => period.when == when,
        };
        schedule.retain(|period| !(period.knob.is_same_as(knob) && is_replaced(period)));
        if let Validity::During(when) = validity {
            schedule.push(Period { knob, value, when });
        }
    }
}

impl Setting {
    pub fn length(self) -> Option<Span> {
        if let Setting::Length(length) = self {
            Some(length)
        } else {
            None
        }
    }

    pub fn count(self) -> Option<u32> {
        if let Setting::Count(count) = self {
            Some(count)
        } else {
            None
        }
    }

    pub fn number(self) -> Option<f64> {
        if let Setting::Number(number) = self {
            Some(number)
        } else {
            None
        }
    }

    pub fn choice(self) -> Option<&'static str> {
        if let Setting::Choice(choice) = self {
            Some(choice)
        } else {
            None
        }
    }
}

/// `KEY=VALUE` or `KEY=VALUE@WHEN`, as it was typed. What it means depends on the pool's system.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Assignment {
    pub key: String,
    pub value: String,
}

impl Assignment {
    pub fn new(knob: &Knob, value: impl ToString) -> Assignment {
        Assignment {
            key: knob.key.to_owned(),
            value: value.to_string(),
        }
    }

    /// For some hours of the week.
    pub fn during(knob: &Knob, value: impl std::fmt::Display, when: When) -> Assignment {
        match when.is_whole_week() {
            true => Assignment::new(knob, format!("{value}@always")),
            false => Assignment::new(knob, format!("{value}@{when}")),
        }
    }

    pub fn is_of_provisioner(&self) -> bool {
        self.key.eq_ignore_ascii_case(PROVISIONER)
    }

    pub fn parse(text: &str) -> Result<Assignment, String> {
        let (key, value) = text
            .split_once('=')
            .ok_or("write it as KEY=VALUE, such as idle-timeout=90")?;
        Ok(Assignment {
            key: key.trim().to_owned(),
            value: value.trim().to_owned(),
        })
    }
}

/// The knobs of one pool: its system's own, and the shared ones that it has no name for.
pub(crate) struct Knobs {
    own: Vec<&'static Knob>,
}

impl Knobs {
    pub fn new(own: impl IntoIterator<Item = &'static Knob>) -> Knobs {
        let mut knobs = Knobs { own: Vec::new() };
        for knob in own {
            if !knobs.own.iter().any(|other| other.is_same_as(knob)) {
                knobs.own.push(knob);
            }
        }
        knobs
    }

    /// Those that the system really has. Any other would take a change to its code.
    pub fn own(&self) -> &[&'static Knob] {
        &self.own
    }

    /// The system's own knob for the same setting as `knob`.
    pub fn own_for(&self, knob: &Knob) -> Option<&'static Knob> {
        self.own.iter().copied().find(|own| own.is_same_as(knob))
    }

    /// Every setting once, under the system's own name where it has one.
    pub fn all(&self) -> impl Iterator<Item = &'static Knob> {
        let shared = shared::ALL
            .into_iter()
            .map(|shared| self.own_for(shared).unwrap_or(shared));
        shared.chain(
            self.own
                .iter()
                .copied()
                .filter(|knob| knob.role == Role::Own),
        )
    }

    /// By its own name or its neutral one.
    pub fn named(&self, key: &str) -> Option<&'static Knob> {
        self.own
            .iter()
            .copied()
            .chain(shared::ALL)
            .find(|knob| knob.is_named(key))
    }

    pub fn read(
        &self,
        Assignment { key, value }: &Assignment,
    ) -> Result<(&'static Knob, Setting, Validity), String> {
        let of_class = self
            .own
            .iter()
            .copied()
            .find(|knob| knob.class_in(key).is_some());
        let knob = of_class.or_else(|| self.named(key)).ok_or_else(|| {
            format!(
                "there is no setting `{key}`. The keys are {}",
                keys(self.all())
            )
        })?;
        let (setting, validity) = knob
            .parse_timed(value)
            .map_err(|why| format!("{key}={value}: {why}"))?;
        Ok((knob, setting, validity))
    }
}

/// For a message.
pub(crate) fn keys<'a>(knobs: impl IntoIterator<Item = &'a Knob>) -> String {
    let keys: Vec<&str> = knobs.into_iter().map(|knob| knob.key).collect();
    if keys.is_empty() {
        "none".into()
    } else {
        keys.join(", ")
    }
}
