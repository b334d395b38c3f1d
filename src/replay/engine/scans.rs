//! Workers that worker-manager stops, as it has since Taskcluster v96.

use super::{Engine, POLL_ENDS, take};
use crate::record::Span;
use crate::replay::settings::POLL;

impl Engine<'_> {
    /// Since v96.7.1 worker-manager keeps the newest workers that the load needs, and marks the rest.
    pub(super) fn scan(&mut self) {
        let load = f64::from(self.pending.len() as u32 + self.counts.claimed) * self.settings.scaling_ratio;
        let floor = if self.unfinished == 0 { 0 } else { self.settings.min_capacity };
        let target = (load.ceil() as u32).min(self.settings.max_capacity.unwrap_or(u32::MAX)).max(floor);
        let surplus = self.registered.len().saturating_sub(target.div_ceil(self.facts.slots) as usize);
        self.spared_from = surplus.checked_sub(1).map_or(0, |last| self.registered[last] + 1);
        for place in 0..self.idle.len() {
            let id = self.idle[place];
            if id < self.spared_from {
                let since = self.instances[id as usize].since;
                self.schedule(since + (self.now - since + Span(1)).ceil(POLL), id, POLL_ENDS);
            }
        }
    }

    pub(super) fn end_poll(&mut self, id: u32) {
        if id < self.spared_from && take(&mut self.idle, id) {
            self.stop(id, true);
        }
    }
}
