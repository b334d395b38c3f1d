//! What the cloud charged.

use super::{Name, Record, Span, Time, WorkerId};

/// One instance's uptime or cost on one UTC day. Bills name no pool.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bill {
    pub day: Time,
    /// In lower case: billing exports and workers disagree on it.
    pub worker: WorkerId,
    pub zone: Name,
    /// The charged resource, where one instance has several rows a day.
    pub item: Name,
    pub uptime: Option<Span>,
    pub cost: Option<f64>,
}

impl Record for Bill {
    type Key = (WorkerId, Time, Name, Name);

    fn key(&self) -> Self::Key {
        (self.worker, self.day, self.zone, self.item)
    }

    /// A day exported again later has only grown.
    fn absorb(&mut self, repeat: &Bill) {
        self.uptime = self.uptime.max(repeat.uptime);
        self.cost = self.cost.into_iter().chain(repeat.cost).reduce(f64::max);
    }

    fn names(&mut self) -> impl IntoIterator<Item = &mut Name> {
        [&mut self.worker.0, &mut self.zone, &mut self.item]
    }

    fn time(&self) -> Time {
        self.day
    }
}
