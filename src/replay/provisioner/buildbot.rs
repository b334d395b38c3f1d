//! Buildbot at Mozilla in 2014: three ways to dispatch (`master_common.py`), the choice of worker
//! (`nextAWSSlave`), and the scripts that bought and stopped machines (`aws_watch_pending.py`, `aws_stop_idle.py`).
//!
//! All builders share all workers. In-house workers, and the wait for one, are not modelled.

use std::collections::VecDeque;

use super::{Fleet, Orders, Provisioner, Rule, parameter};
use crate::record::{Name, Software, Span, Time};

const SPOT: u16 = 0;
const ON_DEMAND: u16 = 1;

pub(super) const ALL_SORTED: Provisioner = Provisioner {
    name: "buildbot-all-sorted",
    about: "Mozilla's spot fleet; every builder is visited in order of priority",
    software: Software::Buildbot,
    interval: Span::secs(300),
    build: Some(|_| Buildbot::boxed(|_| usize::MAX, Span::ZERO)),
    dispatches: true,
    stops_instances: true,
    markets: &["spot", "on-demand"],
    parameters: &[
        // The spot instances that can be had. Beyond them the launcher buys on demand.
        parameter("spot-limit", 1000.0, 1e6),
        // Seconds that a visit to one builder takes, in which workers can connect.
        parameter("visit-time", 0.0, 3600.0),
    ],
    ..Provisioner::PLAIN
};
pub(super) const MOST_IMPORTANT: Provisioner = Provisioner {
    name: "buildbot-most-important",
    about: "the same; only the most important builder is visited",
    build: Some(|_| Buildbot::boxed(|_| 1, Span::ZERO)),
    ..ALL_SORTED
};
pub(super) const TOP_N: Provisioner = Provisioner {
    name: "buildbot-top-n",
    about: "the same; as many builders are visited as there are idle workers",
    build: Some(|_| Buildbot::boxed(|idle| idle, Span::secs(10))),
    ..ALL_SORTED
};

struct Buildbot {
    /// How many builders a round visits, given the idle workers.
    reach: fn(usize) -> usize,
    /// Before a round for the builders that were left out.
    pause: Span,
    round: VecDeque<Name>,
    next_visit: Time,
    /// Something happened during this round, so another may start more.
    again: bool,
}

impl Buildbot {
    fn boxed(reach: fn(usize) -> usize, pause: Span) -> Box<dyn Rule> {
        Box::new(Buildbot { reach, pause, round: VecDeque::new(), next_visit: Time::default(), again: false })
    }

    /// Gives a builder workers until it has no requests or refuses those that are left.
    fn visit(builder: Name, pool: &Fleet<'_>, orders: &mut Orders) {
        let requests = || pool.queue().filter(|(_, task)| task.builder == builder);
        // Summed over all its requests, whereas the launcher looks at each alone: the root of the fault.
        let mut earlier_builds: u32 = requests().map(|(_, task)| u32::from(task.retries)).sum();
        let mut idle: Vec<(u16, u32)> = pool.idlers().map(|(id, worker)| (worker.class, id)).collect();
        idle.sort_by_key(|&(class, _)| class);
        for (place, task) in requests() {
            let Some(found) = idle.iter().position(|&(class, _)| class == ON_DEMAND || earlier_builds <= 1) else {
                return;
            };
            orders.start.push((place, idle.remove(found).1));
            earlier_builds -= u32::from(task.retries);
        }
    }
}

impl Rule for Buildbot {
    fn pass(&mut self, pool: &Fleet<'_>, orders: &mut Orders) {
        // Whether the instances it counts are idle is never checked.
        let need = |market: u16| {
            let asking = pool
                .queue()
                .filter(|(_, task)| pool.now - task.arrival > Span::secs(10) && u16::from(task.retries > 1) == market);
            let bought = pool.living().filter(|worker| worker.class == market);
            let (all, fresh) =
                (bought.clone().count(), bought.filter(|worker| pool.now - worker.booted < Span::MINUTE * 20).count());
            (asking.count().saturating_sub(fresh + (all - fresh) / 10), all)
        };
        let ((spot, spot_held), (on_demand, _)) = (need(SPOT), need(ON_DEMAND));
        let granted = spot.min((pool.settings.parameter("spot-limit") as usize).saturating_sub(spot_held));
        orders.launch = [vec![SPOT; granted], vec![ON_DEMAND; on_demand + spot - granted]].concat();
        orders.launch.resize(orders.launch.len().min(pool.room()).max(pool.below_floor()), SPOT);

        if pool.now - pool.now.floor(Span::MINUTE * 10) < pool.facts.pass_interval {
            let late_in_hour = |booted: Time| (pool.now - booted).0 % Span::HOUR.0 >= (Span::MINUTE * 45).0;
            let spent = pool
                .idlers()
                .filter(|(_, worker)| late_in_hour(worker.booted) && pool.now - worker.since > Span::secs(300));
            orders.stop.extend(spent.map(|(id, _)| id));
        }
    }

    fn dispatch(&mut self, pool: &Fleet<'_>, orders: &mut Orders) {
        let visit_time = Span::from_secs(pool.settings.parameter("visit-time"));
        if self.round.is_empty() {
            // The queue is in order of priority and age, which is the builders' order too.
            let mut listed = std::collections::BTreeSet::new();
            let builders = pool.queue().map(|(_, task)| task.builder).filter(|&builder| listed.insert(builder));
            let reach =
                if pool.idle.is_empty() && visit_time == Span::ZERO { 0 } else { (self.reach)(pool.idle.len()) };
            (self.round, self.next_visit, self.again) = (builders.take(reach).collect(), pool.now, false);
        }
        self.again |= pool.now < self.next_visit;
        while pool.now >= self.next_visit && orders.start.is_empty() {
            let Some(builder) = self.round.pop_front() else { break };
            Buildbot::visit(builder, pool, orders);
            self.next_visit = pool.now + visit_time;
        }
        self.again |= !orders.start.is_empty();
        orders.wake =
            if self.round.is_empty() { self.again.then(|| pool.now + self.pause) } else { Some(self.next_visit) };
    }
}

#[cfg(test)]
mod tests {
    use super::super::bench::*;
    use super::*;
    use crate::record::{EventKind, Names};
    use crate::replay::{Delay, Task};

    /// Under each policy, the builders that have started before the launcher buys anything.
    /// Each has one request; a starred one has been tried twice.
    fn started(workers: &[u16], starred: &[i64], connects_late: bool) -> [Vec<u32>; 3] {
        [ALL_SORTED, MOST_IMPORTANT, TOP_N].map(|kind| {
            let mut names = Names::default();
            let request = |rank: i64| {
                let (builder, retries) = (names.intern(&format!("b{rank}")), 2 * u8::from(starred.contains(&rank)));
                Task { arrival: at(20), duration: Span::HOUR, priority: -rank, builder, retries, ..Task::default() }
            };
            let mut model = model(kind.name, (0..3).map(request).collect(), workers.to_vec());
            if connects_late {
                model.facts.bootstrap = Delay::constant(Span(20_500));
                (model.current.min_capacity, model.current.parameters) = (1, [("visit-time".into(), 1.0)].into());
            }
            seen(&model.journal(&model.current, 0), EventKind::TaskStart, at(290))
                .into_iter()
                .filter_map(|(_, task)| task)
                .collect()
        })
    }

    #[test]
    fn the_five_worked_scenarios() {
        assert_eq!(started(&[], &[], true), [vec![1], vec![0], vec![0]]);
        assert_eq!(started(&[SPOT; 2], &[0], false), [vec![1, 2], vec![], vec![1]]);
        assert_eq!(started(&[SPOT; 3], &[0], false), [vec![1, 2], vec![], vec![1, 2]]);
        assert_eq!(started(&[SPOT; 2], &[0, 1], false), [vec![2], vec![], vec![]]);
        assert_eq!(started(&[SPOT, ON_DEMAND], &[0], false), [vec![0, 1], vec![0, 1], vec![0, 1]]);
    }
}
