//! Buildbot's latent workers (`worker/latent.py`): one boots only once a build is bound to it, and
//! that build waits for it even if another falls free.

use std::collections::BTreeMap;

use super::{Fleet, Orders, Provisioner, Rule};
use crate::record::{Software, Span};

pub(super) const LATENT: Provisioner = Provisioner {
    name: "buildbot-latent",
    about: "Buildbot today: a worker boots for the build that is bound to it",
    software: Software::Buildbot,
    interval: Span::MINUTE,
    build: Some(|_| Box::new(Latent::default())),
    dispatches: true,
    ..Provisioner::PLAIN
};

#[derive(Default)]
struct Latent {
    /// The worker that each waiting build is bound to.
    bound: BTreeMap<u32, u32>,
}

impl Rule for Latent {
    fn pass(&mut self, pool: &Fleet<'_>, orders: &mut Orders) {
        orders.launch.resize(pool.below_floor(), 0);
    }

    fn dispatch(&mut self, pool: &Fleet<'_>, orders: &mut Orders) {
        let mut free: Vec<u32> = pool.idle.iter().copied().collect();
        self.bound.retain(|&task, worker| {
            let ready = free.iter().position(|id| id == worker);
            orders.start.extend(ready.map(|place| (task, free.remove(place))));
            ready.is_none()
        });
        let started = orders.start.clone();
        for (task, _) in pool.queue().filter(|(task, _)| started.iter().all(|(other, _)| other != task)) {
            match () {
                _ if self.bound.contains_key(&task) => {}
                _ if !free.is_empty() => orders.start.extend(free.pop().map(|worker| (task, worker))),
                _ if orders.launch.len() < pool.room() => {
                    self.bound.insert(task, (pool.instances.len() + orders.launch.len()) as u32);
                    orders.launch.push(0);
                }
                _ => return,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::bench::*;
    use super::*;
    use crate::record::EventKind;
    use crate::replay::Task;

    #[test]
    fn a_build_waits_for_its_own_worker_though_another_falls_free() {
        let task = |seconds| Task { arrival: at(seconds), duration: Span::secs(10), ..Task::default() };
        let model = model(LATENT.name, vec![task(0), task(5), task(20)], vec![0]);
        let journal = model.journal(&model.current, 0);
        assert_eq!(seen(&journal, EventKind::TaskStart, at(64)), [(0, Some(0)), (0, Some(2))]);
        assert_eq!(seen(&journal, EventKind::TaskStart, at(65))[2], (1, Some(1)));
    }
}
