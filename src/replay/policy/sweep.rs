//! Stops instances that have been idle for long enough, as far as the spare and the floor allow.

use crate::knob::shared;
use crate::record::{Span, Time};
use crate::replay::{Alarm, Cue, CueKind, Fleet, Rule};

pub(crate) struct Sweep {
    timeout: Span,
    /// It looks at multiples of the first length, plus the second. Without one, it looks at once.
    beat: Option<(Span, Span)>,
    spares_floor: bool,
    is_set: bool,
}

impl Sweep {
    pub fn new(timeout: Span) -> Sweep {
        Sweep {
            timeout,
            beat: None,
            spares_floor: false,
            is_set: false,
        }
    }

    pub fn every(self, interval: Span, offset: Span) -> Sweep {
        Sweep {
            beat: Some((interval, offset)),
            ..self
        }
    }

    pub fn sparing_the_floor(self) -> Sweep {
        Sweep {
            spares_floor: true,
            ..self
        }
    }

    /// Of the instance that has been idle for longest.
    fn deadline(&self, fleet: &Fleet<'_>) -> Option<Time> {
        fleet
            .idlers()
            .next()
            .map(|(_, idler)| idler.since + self.timeout)
    }

    fn look_at(&mut self, due: Time, fleet: &mut Fleet<'_>) {
        let at = self.beat.map_or(due, |(interval, offset)| {
            (due - offset - Span(1)).floor(interval) + interval + offset
        });
        fleet.wake(at, Alarm::Scan);
        self.is_set = true;
    }

    /// How many idle instances the pool can do without.
    fn surplus(&self, fleet: &Fleet<'_>) -> usize {
        let (counts, slots) = (fleet.counts(), fleet.facts.slots);
        let spare = fleet
            .settings
            .get(&shared::SPARE)
            .count()
            .filter(|_| !fleet.is_over());
        let above_spare = (counts.registered - counts.claimed).saturating_sub(spare.unwrap_or(0));
        let floor = if self.spares_floor { fleet.floor() } else { 0 };
        (above_spare.min(counts.registered.saturating_sub(floor)) / slots) as usize
    }
}

impl Rule for Sweep {
    fn heeds(&self) -> &'static [CueKind] {
        &[CueKind::Free, CueKind::Woken]
    }

    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        match cue {
            // Only an instance that falls free can make a surplus of those that were spared.
            Cue::Free(_) if !self.is_set => {
                if let Some(deadline) = self.deadline(fleet) {
                    self.look_at(deadline.max(fleet.now()), fleet);
                }
            }
            Cue::Woken(Alarm::Scan) => {
                self.is_set = false;
                let due = fleet
                    .idlers()
                    .take_while(|(_, idler)| idler.since + self.timeout <= fleet.now());
                let doomed: Vec<_> = due.take(self.surplus(fleet)).map(|(id, _)| id).collect();
                doomed.into_iter().for_each(|id| fleet.stop(id));
                if let Some(deadline) = self.deadline(fleet).filter(|&at| at > fleet.now()) {
                    self.look_at(deadline, fleet);
                }
            }
            _ => {}
        }
    }
}
