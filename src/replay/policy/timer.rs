//! Stops an instance that has been idle for long enough.

use std::collections::VecDeque;

use crate::record::{Span, Time};
use crate::replay::{Alarm, Cue, CueKind, Fleet, InstanceId, Rule};

pub(crate) struct IdleTimer {
    wait: Span,
    /// Timers are looked at only at multiples of this, so one runs out at the nearest. While the
    /// pool is at its floor, it then starts again.
    round: Option<Span>,
    /// In order of deadline. The alarm is set for the first.
    running: VecDeque<Countdown>,
}

#[derive(Clone, Copy)]
struct Countdown {
    deadline: Time,
    instance: InstanceId,
    /// How many tasks the instance had started. If it has started more, this countdown is void.
    tasks: u32,
}

impl Countdown {
    fn holds(&self, fleet: &Fleet<'_>) -> bool {
        let instance = fleet.instance(self.instance);
        instance.is_idle() && instance.tasks == self.tasks
    }
}

impl IdleTimer {
    pub fn new(wait: Span) -> IdleTimer {
        IdleTimer {
            wait,
            round: None,
            running: VecDeque::new(),
        }
    }

    pub fn in_rounds(self, round: Span) -> IdleTimer {
        IdleTimer {
            round: Some(round),
            ..self
        }
    }

    #[inline(always)]
    fn count_down(&mut self, instance: InstanceId, fleet: &Fleet<'_>) {
        let due = fleet.now() + self.wait;
        let deadline = self
            .round
            .map_or(due, |round| (due + round / 2).floor(round));
        self.running.push_back(Countdown {
            deadline,
            instance,
            tasks: fleet.instance(instance).tasks,
        });
    }

    fn set_alarm(&self, fleet: &mut Fleet<'_>) {
        if let Some(first) = self.running.front() {
            fleet.wake(first.deadline, Alarm::Timeout);
        }
    }

    fn stop_those_due(&mut self, fleet: &mut Fleet<'_>) {
        while let Some(first) = self
            .running
            .pop_front_if(|first| first.deadline <= fleet.now() || !first.holds(fleet))
        {
            if !first.holds(fleet) {
                continue;
            }
            if self.round.is_some() && fleet.counts().registered <= fleet.floor() {
                self.count_down(first.instance, fleet);
            } else {
                fleet.stop(first.instance);
            }
        }
    }
}

impl Rule for IdleTimer {
    fn heeds(&self) -> &'static [CueKind] {
        &[CueKind::Free, CueKind::Woken]
    }
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        match cue {
            Cue::Free(id) if fleet.instance(id).is_idle() => {
                self.count_down(id, fleet);
                if self.running.len() == 1 {
                    self.set_alarm(fleet);
                }
            }
            Cue::Woken(Alarm::Timeout) => {
                self.stop_those_due(fleet);
                self.set_alarm(fleet);
            }
            _ => {}
        }
    }
}
