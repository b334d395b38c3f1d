//! Buildbot at Mozilla in 2014: three ways to dispatch (`master_common.py`), the choice of worker
//! (`nextAWSSlave`), and the scripts that bought and stopped machines (`aws_watch_pending.py`,
//! `aws_stop_idle.py`).
//!
//! All builders share all workers. In-house workers, and the wait for one, are not modelled.

use std::collections::VecDeque;

use crate::fact::Facts;
use crate::knob::Knob;
use crate::record::{Name, Span, Time};
use crate::replay::policy::{Prompt, Ticker};
use crate::replay::{Classes, Cue, Fleet, IdleStop, Placing, Provisioner, Rule, Waiting};

const SPOT: u16 = 0;
const ON_DEMAND: u16 = 1;

pub(super) const ALL_SORTED: Provisioner = Provisioner {
    placing: Placing::WholeInstance,
    lanes: Some(|request| request.builder.index()),
    idle: IdleStop::OwnRule,
    classes: Classes::Markets(&["spot", "on-demand"]),
    parameters: &[
        // The spot instances that can be had. Beyond them the launcher buys on demand.
        Knob::parameter("spot-limit", 1000.0, 1e6),
        // Seconds that a visit to one builder takes, in which workers can connect.
        Knob::parameter("visit-time", 0.0, 3600.0),
    ],
    ..Provisioner::new(
        "buildbot-all-sorted",
        "Mozilla's spot fleet; every builder is visited in order of priority",
        Span::secs(300),
        |_, facts| SpotFleet::start(|_| usize::MAX, Span::ZERO, facts),
    )
};
pub(super) const MOST_IMPORTANT: Provisioner = Provisioner {
    name: "buildbot-most-important",
    about: "the same; only the most important builder is visited",
    start: |_, facts| SpotFleet::start(|_| 1, Span::ZERO, facts),
    ..ALL_SORTED
};
pub(super) const TOP_N: Provisioner = Provisioner {
    name: "buildbot-top-n",
    about: "the same; as many builders are visited as there are idle workers",
    start: |_, facts| SpotFleet::start(|idle| idle, Span::secs(10), facts),
    ..ALL_SORTED
};

/// The launcher passes over a request that is younger than this.
const YOUNGEST_REQUEST: Span = Span::secs(10);
/// An instance that is younger than this counts in full against the requests, and an older one as a
/// tenth.
const FRESH: Span = Span::secs(20 * 60);
/// How often idle instances are looked at, how far into a billed hour one must be, and how long
/// idle.
const SWEEP: Span = Span::secs(10 * 60);
const LATE_IN_HOUR: Span = Span::secs(45 * 60);
const LEAST_IDLE: Span = Span::secs(300);

struct SpotFleet {
    passes: Ticker,
    prompt: Prompt,
    /// How many builders a round visits, given the idle workers.
    reach: fn(usize) -> usize,
    /// Before a round for the builders that were left out.
    pause: Span,
    round: VecDeque<Name>,
    next_visit: Time,
    /// Something happened during this round, so another may start more.
    again: bool,
}

impl SpotFleet {
    fn start(reach: fn(usize) -> usize, pause: Span, facts: &Facts) -> Box<dyn Rule> {
        let (passes, prompt) = (Ticker::of_passes(facts), Prompt::default());
        Box::new(SpotFleet {
            passes,
            prompt,
            reach,
            pause,
            round: VecDeque::new(),
            next_visit: Time::default(),
            again: false,
        })
    }

    fn dispatch(&mut self, fleet: &mut Fleet<'_>) {
        let now = fleet.now();
        let visit_time = Span::from_secs(fleet.settings.parameter("visit-time"));
        if self.round.is_empty() {
            let idle = fleet.idlers().len();
            // Where visits take no time, those after the last idle worker is taken do nothing.
            let mut untaken = if visit_time == Span::ZERO {
                idle
            } else {
                usize::MAX
            };
            let is_of_use = |builder: &Name| {
                let is_of_use = untaken > 0;
                untaken -= usize::from(is_of_use && takes_spot(*builder, fleet));
                is_of_use
            };
            // The queue is in order of priority and age, which is the builders' order too.
            let builders = fleet.queue().heads().map(|request| request.builder);
            self.round = builders
                .take((self.reach)(idle))
                .take_while(is_of_use)
                .collect();
            (self.next_visit, self.again) = (now, false);
        }
        self.again |= now < self.next_visit;
        let waiting = fleet.queue().len();
        while now >= self.next_visit && fleet.queue().len() == waiting {
            let Some(builder) = self.round.pop_front() else {
                break;
            };
            visit(builder, fleet);
            self.next_visit = now + visit_time;
        }
        self.again |= fleet.queue().len() < waiting;
        if !self.round.is_empty() {
            self.prompt.again_at(self.next_visit, fleet);
        } else if self.again {
            self.prompt.again_at(now + self.pause, fleet);
        }
    }
}

impl Rule for SpotFleet {
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        if self.prompt.rings(cue, fleet) {
            self.dispatch(fleet);
        }
        if self.passes.rings(cue, fleet) {
            buy(fleet);
            sweep(fleet);
            if fleet.living().next().is_some() || !fleet.queue().is_empty() {
                self.passes.go_on(fleet);
            }
        }
    }
}

/// Earlier builds are summed over all a builder's requests, whereas the launcher looks at each
/// alone: the root of the fault.
fn takes_spot(builder: Name, fleet: &Fleet<'_>) -> bool {
    fleet.queue().retries_in(builder.index()) <= 1
}

/// Gives a builder workers until it has no requests or refuses those that are left.
fn visit(builder: Name, fleet: &mut Fleet<'_>) {
    while let Some(request) = fleet.queue().first_in(builder.index()) {
        let idle_of = |market: u16| fleet.idlers().find(|(_, worker)| worker.class == market);
        let spot = takes_spot(builder, fleet).then(|| idle_of(SPOT)).flatten();
        let Some((worker, _)) = spot.or_else(|| idle_of(ON_DEMAND)) else {
            return;
        };
        fleet.assign(request, &[worker]);
    }
}

/// Whether the instances that it counts are idle is never checked.
fn buy(fleet: &mut Fleet<'_>) {
    if fleet.room() == 0 {
        return;
    }
    let now = fleet.now();
    let need = |market: u16| {
        let is_asking = |request: &&Waiting| {
            now - request.since > YOUNGEST_REQUEST && u16::from(request.retries > 1) == market
        };
        let bought = fleet.living().filter(|(_, worker)| worker.class == market);
        let all = bought.clone().count();
        let fresh = bought
            .filter(|(_, worker)| now - worker.booted < FRESH)
            .count();
        let asking = fleet.queue().iter().filter(is_asking).count();
        (asking.saturating_sub(fresh + (all - fresh) / 10), all)
    };
    let ((spot, spot_held), (on_demand, _)) = (need(SPOT), need(ON_DEMAND));
    let granted =
        spot.min((fleet.settings.parameter("spot-limit") as usize).saturating_sub(spot_held));
    fleet.launch_many(granted.min(fleet.room()), SPOT);
    fleet.launch_many((on_demand + spot - granted).min(fleet.room()), ON_DEMAND);
    fleet.launch_many(fleet.below_floor(), SPOT);
}

fn sweep(fleet: &mut Fleet<'_>) {
    let now = fleet.now();
    if now - now.floor(SWEEP) < fleet.facts.pass_interval {
        fleet.stop_idlers(|worker| {
            Span((now - worker.booted).0 % Span::HOUR.0) >= LATE_IN_HOUR
                && now - worker.since > LEAST_IDLE
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fact::Delay;
    use crate::record::{EventKind, Names};
    use crate::replay::Task;
    use crate::replay::bench::*;

    /// Under each policy, the builders that have started before the launcher buys anything.
    /// Each has one request; a starred one has been tried twice.
    fn started(workers: &[u16], starred: &[i64], connects_late: bool) -> [Vec<u32>; 3] {
        [&ALL_SORTED, &MOST_IMPORTANT, &TOP_N].map(|kind| {
            let mut names = Names::default();
            let request = |rank: i64| {
                let (builder, retries) = (
                    names.intern(&format!("b{rank}")),
                    2 * u8::from(starred.contains(&rank)),
                );
                Task {
                    arrival: at(20),
                    duration: Span::HOUR,
                    priority: -rank,
                    builder,
                    retries,
                    ..Task::default()
                }
            };
            let mut model = model(kind, (0..3).map(request).collect(), workers.to_vec());
            if connects_late {
                model.facts.bootstrap = Delay::constant(Span(20_500));
                (model.current.min_capacity, model.current.own) = (
                    1,
                    [("visit-time", crate::knob::Setting::Number(1.0))].into(),
                );
            }
            seen(
                &model.journal(&model.current, 0),
                EventKind::TaskStart,
                at(290),
            )
            .into_iter()
            .filter_map(|(_, task)| task)
            .collect()
        })
    }

    #[test]
    fn the_five_worked_scenarios() {
        assert_eq!(started(&[], &[], true), [vec![1], vec![0], vec![0]]);
        assert_eq!(
            started(&[SPOT; 2], &[0], false),
            [vec![1, 2], vec![], vec![1]]
        );
        assert_eq!(
            started(&[SPOT; 3], &[0], false),
            [vec![1, 2], vec![], vec![1, 2]]
        );
        assert_eq!(
            started(&[SPOT; 2], &[0, 1], false),
            [vec![2], vec![], vec![]]
        );
        assert_eq!(
            started(&[SPOT, ON_DEMAND], &[0], false),
            [vec![0, 1], vec![0, 1], vec![0, 1]]
        );
    }
}
