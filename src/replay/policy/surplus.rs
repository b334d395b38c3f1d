//! Scans that keep the newest workers that the load needs, and tell the rest to stop.

use crate::fact::Facts;
use crate::knob::shared;
use crate::record::Span;
use crate::replay::policy::Ticker;
use crate::replay::{Alarm, Cue, Fleet, InstanceId, Rule};

pub(crate) struct Scans {
    /// How often an idle worker asks for work.
    poll: Span,
    ticker: Ticker,
    /// This instance, and every older one, is marked to stop.
    newest_marked: Option<InstanceId>,
}

impl Scans {
    pub fn new(facts: &Facts, poll: Span) -> Scans {
        Scans {
            poll,
            ticker: Ticker::new(Alarm::Scan, facts.scan_interval, facts.pass_offset),
            newest_marked: None,
        }
    }

    fn is_marked(&self, id: InstanceId) -> bool {
        Some(id) <= self.newest_marked
    }

    fn scan(&mut self, fleet: &mut Fleet<'_>) {
        let (counts, settings, slots) = (fleet.counts(), fleet.settings, fleet.facts.slots);
        let load =
            f64::from(counts.pending + counts.claimed) * settings.number(&shared::SCALING_RATIO);
        let target = (load.ceil() as u32)
            .min(settings.max_capacity.unwrap_or(u32::MAX))
            .max(fleet.floor());
        let surplus = (counts.registered / slots).saturating_sub(target.div_ceil(slots)) as usize;
        let registered = fleet.living().filter(|(_, worker)| worker.registered);
        self.newest_marked = registered.take(surplus).last().map(|(id, _)| id);

        let marked = fleet.idlers().filter(|&(id, _)| self.is_marked(id));
        let polling_since: Vec<_> = marked.map(|(id, worker)| (id, worker.since)).collect();
        for (id, since) in polling_since {
            fleet.wake(
                since + (fleet.now() - since + Span(1)).ceil(self.poll),
                Alarm::Check(id),
            );
        }
    }
}

impl Rule for Scans {
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        match cue {
            // A marked worker learns of it before it polls, or as its poll ends.
            Cue::Free(id) if self.is_marked(id) && !fleet.instance(id).is_idle() => fleet.pause(id),
            Cue::Free(id) | Cue::Woken(Alarm::Check(id)) if self.is_marked(id) => fleet.stop(id),
            _ => {}
        }
        if self.ticker.rings(cue, fleet) {
            self.scan(fleet);
        }
    }
}
