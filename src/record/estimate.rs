//! What the provisioner saw.

use super::{Name, PoolId, Record, Time};

/// One pass of a provisioner over one pool, as it logged it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Estimate {
    pub at: Time,
    pub pool: PoolId,
    pub pending: u32,
    pub min_capacity: Option<u32>,
    pub max_capacity: Option<u32>,
    pub scaling_ratio: Option<f64>,
    /// Logged only by versions that count idle workers against pending tasks.
    pub idle_capacity: Option<u32>,
}

impl Record for Estimate {
    type Key = (PoolId, Time);

    fn key(&self) -> Self::Key {
        (self.pool, self.at)
    }

    fn absorb(&mut self, repeat: &Estimate) {
        fullest!(self, repeat: pending, min_capacity, max_capacity, idle_capacity);
        self.scaling_ratio = self
            .scaling_ratio
            .into_iter()
            .chain(repeat.scaling_ratio)
            .reduce(f64::max);
    }

    fn names(&mut self) -> impl IntoIterator<Item = &mut Name> {
        [&mut self.pool.0]
    }

    fn time(&self) -> Time {
        self.at
    }
}
