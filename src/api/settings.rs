//! A pool's settings, as a program states them.

use std::time::Duration;

use super::spelled;
use crate::knob::{Assignment, shared};

/// Some of a pool's settings. Of two values for one setting, the later holds.
///
/// A value that is out of range is refused when the settings are used.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct PoolSettings(pub(super) Vec<Assignment>);

impl PoolSettings {
    /// States nothing.
    pub fn new() -> PoolSettings {
        PoolSettings::default()
    }

    /// How long an idle instance waits before it stops.
    pub fn idle_timeout(self, timeout: Duration) -> PoolSettings {
        self.set(shared::IDLE_TIMEOUT.key, spelled(timeout))
    }

    /// How many tasks an instance runs before it stops.
    pub fn max_tasks(self, tasks: u32) -> PoolSettings {
        self.set(shared::MAX_TASKS.key, tasks)
    }

    /// How many task slots are kept up, even with no work.
    pub fn min_capacity(self, slots: u32) -> PoolSettings {
        self.set(shared::FLOOR.key, slots)
    }

    /// The most task slots that may be up at once.
    pub fn max_capacity(self, slots: u32) -> PoolSettings {
        self.set(shared::CAP.key, slots)
    }

    /// Any setting, by its name and in its unit in the pool's own system, as `--set` takes it:
    /// `set("IdleCount", 4)`, or `set("idle-timeout", "never")`.
    pub fn set(mut self, key: impl Into<String>, value: impl ToString) -> PoolSettings {
        self.0.push(Assignment {
            key: key.into(),
            value: value.to_string(),
        });
        self
    }
}
