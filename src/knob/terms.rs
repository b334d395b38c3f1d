//! Which system a record or a result is of, and what that system calls its settings.

use std::cmp::{Ordering, Reverse};
use std::hash::{Hash, Hasher};

use serde::{Serialize, Serializer};

use super::{Knob, Knobs, shared};

/// What every layer may know of a system.
#[derive(Debug)]
pub(crate) struct Terms {
    /// What records, the store and results call it.
    pub name: &'static str,
    /// It stands for several programs, so a more exact name outranks it.
    pub is_family: bool,
    /// Its own names for the shared settings that it has, and any further ones.
    pub knobs: &'static [Knob],
    /// The settings that only some of its provisioners have.
    pub parameters: &'static [&'static [Knob]],
    /// Only its config file shows its settings, so no change of them shows in a history.
    pub hides_settings: bool,
}

impl Terms {
    pub const fn new(name: &'static str, knobs: &'static [Knob]) -> Terms {
        Terms {
            name,
            is_family: false,
            knobs,
            parameters: &[],
            hides_settings: false,
        }
    }
}

/// The program that runs a pool's tasks. The default is none, and the more exact name is the greater.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SystemName(pub &'static Terms);

impl SystemName {
    pub const NONE: SystemName = SystemName(&Terms::new("", shared::NEUTRAL));

    pub fn name(self) -> Option<&'static str> {
        Some(self.0.name).filter(|name| !name.is_empty())
    }

    /// Whether it leaves open which program runs the tasks.
    pub fn is_vague(self) -> bool {
        self.name().is_none() || self.0.is_family
    }

    /// Those of a pool with any of the system's provisioners.
    pub fn knobs(self) -> Knobs {
        Knobs::new(
            self.0
                .knobs
                .iter()
                .chain(self.0.parameters.iter().copied().flatten()),
        )
    }

    /// The knob that a result's key stands for.
    pub fn knob(self, key: &str) -> Option<&'static Knob> {
        self.knobs().named(key)
    }
}

impl Default for SystemName {
    fn default() -> SystemName {
        SystemName::NONE
    }
}

impl PartialEq for SystemName {
    fn eq(&self, other: &SystemName) -> bool {
        std::ptr::eq(self.0, other.0) || self.0.name == other.0.name
    }
}

impl Eq for SystemName {}

impl Ord for SystemName {
    fn cmp(&self, other: &SystemName) -> Ordering {
        let rank = |one: &SystemName| (one.name().is_some(), !one.0.is_family, Reverse(one.0.name));
        if self == other {
            Ordering::Equal
        } else {
            rank(self).cmp(&rank(other))
        }
    }
}

impl PartialOrd for SystemName {
    fn partial_cmp(&self, other: &SystemName) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for SystemName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.name.hash(state);
    }
}

impl Serialize for SystemName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name().unwrap_or("unknown"))
    }
}

/// One layer's part of every system. The first is that of pools whose system has no name.
pub(crate) struct BySystem<T: 'static>(pub Vec<(SystemName, &'static T)>);

impl<T> BySystem<T> {
    pub fn of(&self, system: SystemName) -> &'static T {
        let own = self.0.iter().find(|(name, _)| *name == system);
        own.unwrap_or(&self.0[0]).1
    }
}
