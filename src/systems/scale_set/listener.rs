//! The rule of a scale set's listener and controller.

use super::MIN_RUNNERS;
use crate::fact::Facts;
use crate::record::{Span, Time};
use crate::replay::policy::claim;
use crate::replay::{Alarm, Cue, Fleet, IdleStop, Placing, Provisioner, Rule, Settings, Workload};
use crate::systems::rented::keep_floor;

/// With no message from GitHub, the listener decides again after this long.
const LONG_POLL: Span = Span::secs(50);

pub(super) const LISTENER: Provisioner = Provisioner {
    launches_on_demand: true,
    idle: IdleStop::OwnRule,
    minds_cancelled: true,
    placing: Placing::WholeInstance,
    refusal,
    ..Provisioner::new(
        "scale-set",
        "a scale set of actions-runner-controller",
        LONG_POLL,
        Listener::start,
    )
};

fn refusal(settings: &Settings, _: &Workload) -> Option<String> {
    let least = settings.count(&MIN_RUNNERS);
    let most = settings.max_capacity.filter(|&most| most < least)?;
    Some(format!(
        "minRunners is {least}, above maxRunners at {most}: lower the one or raise the other."
    ))
}

struct Listener {
    spare: u32,
    most: u32,
    last_target: Option<u32>,
    next_poll: Time,
}

impl Listener {
    fn start(settings: &Settings, _: &Facts) -> Box<dyn Rule> {
        Box::new(Listener::new(
            settings.count(&MIN_RUNNERS),
            settings.max_capacity.unwrap_or(u32::MAX),
        ))
    }

    fn new(spare: u32, most: u32) -> Listener {
        Listener {
            spare,
            most,
            last_target: None,
            next_poll: Time::default(),
        }
    }

    /// The number of pods to have, and whether any beyond that may be removed.
    fn decide(&mut self, assigned: u32, has_news: bool) -> (u32, bool) {
        let target = self.spare.saturating_add(assigned).min(self.most);
        let is_settled = self.last_target.replace(target) == Some(target) && target == self.spare;
        (target, is_settled && !has_news)
    }
}

impl Rule for Listener {
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        claim(cue, fleet);
        keep_floor(cue, fleet);
        let has_news = match cue {
            Cue::Launched(id) => return fleet.limit_tasks(id, 1),
            Cue::Woken(Alarm::Pass) if fleet.now() == self.next_poll => false,
            Cue::Woken(_) | Cue::Finished(..) => return,
            _ => true,
        };
        if fleet.is_over() {
            return;
        }
        let counts = fleet.counts();
        let (target, may_remove) = self.decide(counts.pending + counts.claimed, has_news);
        fleet.launch_many(target.saturating_sub(fleet.size()) as usize, 0);
        let mut surplus = fleet.size().saturating_sub(target.max(fleet.floor()));
        if may_remove {
            fleet.stop_idlers(|_| surplus.checked_sub(1).map(|left| surplus = left).is_some());
        }
        if surplus > 0 && has_news {
            self.next_poll = fleet.now() + LONG_POLL;
            fleet.wake(self.next_poll, Alarm::Pass);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cases of the listener's own tests.
    #[test]
    fn it_aims_at_what_upstream_does() {
        for (spare, most, assigned, target) in [(0, 5, 6, 5), (1, 3, 0, 1), (1, 3, 4, 3)] {
            assert_eq!(Listener::new(spare, most).decide(assigned, true).0, target);
        }
        let mut listener = Listener::new(1, 3);
        assert_eq!(
            [3, 0, 0].map(|assigned| listener.decide(assigned, false)),
            [(3, false), (1, false), (1, true)]
        );
    }
}
