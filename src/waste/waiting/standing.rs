//! Why tasks waited for machines that are always there. No launch can help them, so all that counts is
//! what the machines that could take them were doing.

use super::{Hold, Waiter};
use crate::record::{Level, Span, Time, Window};
use crate::stats;
use crate::timeline::{History, Inventory};

pub(super) struct Availability<'a> {
    history: &'a History<'a>,
    inventory: &'a Inventory,
    /// For each lane, the stretches in which one of its machines was away.
    away: Vec<Vec<Window>>,
    /// For each machine, the times at which it had room again, in order.
    freed: Vec<Vec<Time>>,
}

impl<'a> Availability<'a> {
    pub fn of(history: &'a History<'a>, inventory: &'a Inventory) -> Availability<'a> {
        let away = inventory.lanes.iter().map(|lane| {
            let machines = lane.proven.iter().map(|&place| &inventory.machines[place]);
            Level::of(machines.flat_map(|machine| machine.absences())).stretches()
        });
        let freed = history
            .lives
            .iter()
            .zip(&inventory.machines)
            .map(|(life, machine)| {
                let finishes = life
                    .stints
                    .iter()
                    .filter(|stint| stint.start < stint.finish)
                    .map(|stint| stint.finish);
                // A task with no end may have run until the next.
                let pairs = life.stints.windows(2).filter(|pair| !pair[0].whole);
                let returns = machine.absences().map(|absence| absence.until);
                stats::sorted(
                    finishes
                        .chain(pairs.map(|pair| pair[1].start))
                        .chain(returns)
                        .chain([life.start]),
                )
            });
        Availability {
            away: away.collect(),
            freed: freed.collect(),
            history,
            inventory,
        }
    }

    /// Tells of each stretch of a wait, in order. Some are empty.
    pub fn stretches(&self, waiter: &Waiter<'_>, mut tell: impl FnMut(Hold, Window)) {
        let (wait, task) = (waiter.during(), waiter.stint.task);
        let freed = &self.freed[self.inventory.place_of(waiter.life.worker).unwrap_or(0)];
        let freed = freed[..freed.partition_point(|&at| at <= wait.until)].last();
        let mut taken = Window::new(
            freed.map_or(wait.since, |&at| at.max(wait.since)),
            wait.until,
        );
        let is_late = taken.length() > self.inventory.longest_handover;
        // Its first machine stands free until there are enough.
        if is_late && self.history.runs_of(task).iter().any(|run| run.node > 0) {
            taken.since = taken.until;
        }
        let mut rest = Window::new(wait.since, taken.since);
        if self.inventory.held.contains(&task) {
            tell(Hold::PassedOver, rest);
        } else {
            let away = &self.away[self.history.lane_of(task)];
            let first = away.partition_point(|one| one.until <= rest.since);
            for absence in away[first..]
                .iter()
                .take_while(|one| one.since < taken.since)
            {
                let part = absence.clip(rest);
                tell(Hold::MachineLimit, Window::new(rest.since, part.since));
                tell(Hold::Away, part);
                rest.since = part.until;
            }
            tell(Hold::MachineLimit, rest);
        }
        tell(
            if is_late && taken.length() > Span::ZERO {
                Hold::PassedOver
            } else {
                Hold::Free
            },
            taken,
        );
    }
}
