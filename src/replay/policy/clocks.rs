//! When a rule acts: at regular times, or as soon as something has changed.

use crate::fact::Facts;
use crate::record::{Span, Time};
use crate::replay::{Alarm, Cue, Fleet};

/// Rings at regular times, but only if the pool has changed since it last rang, or it was told to
/// go on. A quiet night then costs a replay nothing.
pub(crate) struct Ticker {
    alarm: Alarm,
    interval: Span,
    /// Ticks fall this long after a multiple of the interval.
    offset: Span,
    is_set: bool,
    last_rang: Option<Time>,
}

impl Ticker {
    pub fn new(alarm: Alarm, interval: Span, offset: Span) -> Ticker {
        Ticker {
            alarm,
            interval,
            offset,
            is_set: false,
            last_rang: None,
        }
    }

    /// For the provisioner's passes.
    pub fn of_passes(facts: &Facts) -> Ticker {
        Ticker::new(Alarm::Pass, facts.pass_interval, facts.pass_offset)
    }

    /// To be told of every cue. Returns whether this one is a tick.
    #[inline]
    pub fn rings(&mut self, cue: Cue, fleet: &mut Fleet<'_>) -> bool {
        match cue {
            Cue::Woken(alarm) if alarm == self.alarm => {
                (self.is_set, self.last_rang) = (false, Some(fleet.now()));
                return true;
            }
            Cue::Woken(_) => {}
            _ if self.is_set => {}
            _ => self.go_on(fleet),
        }
        false
    }

    /// Has it ring at the next tick, even if nothing changes.
    pub fn go_on(&mut self, fleet: &mut Fleet<'_>) {
        if !std::mem::replace(&mut self.is_set, true) {
            let passed = self
                .last_rang
                .unwrap_or_default()
                .max(fleet.now() - Span(1));
            fleet.wake(
                (passed - self.offset).floor(self.interval) + self.interval + self.offset,
                self.alarm,
            );
        }
    }
}

/// Rings once the queue or the free instances have changed, before time moves on.
#[derive(Default)]
pub(crate) struct Prompt {
    next: Option<Time>,
}

impl Prompt {
    /// To be told of every cue. Returns whether it is time to dispatch.
    pub fn rings(&mut self, cue: Cue, fleet: &mut Fleet<'_>) -> bool {
        match cue {
            Cue::Queued | Cue::Free(_) | Cue::Stopped(_) | Cue::Gone => {
                self.again_at(fleet.now(), fleet)
            }
            Cue::Woken(Alarm::Dispatch) => {
                return self.next.take_if(|next| *next == fleet.now()).is_some();
            }
            _ => {}
        }
        false
    }

    /// Has it ring then, unless it rings sooner.
    pub fn again_at(&mut self, at: Time, fleet: &mut Fleet<'_>) {
        if self.next.is_none_or(|next| at < next) {
            self.next = Some(at);
            fleet.wake(at, Alarm::Dispatch);
        }
    }
}
