//! Buildbot's latent workers (`worker/latent.py`): one boots only once a build is bound to it, and
//! that build waits for it even if another falls free.

use std::collections::BTreeMap;

use crate::record::Span;
use crate::replay::policy::Prompt;
use crate::replay::{Cue, Fleet, InstanceId, Placing, Provisioner, Rule, TaskIndex};

pub(super) const LATENT: Provisioner = Provisioner {
    placing: Placing::ByInstance,
    ..Provisioner::new(
        "buildbot-latent",
        "Buildbot today: a worker boots for the build that is bound to it",
        Span::MINUTE,
        |_, _| Box::new(Latent::default()),
    )
};

#[derive(Default)]
struct Latent {
    prompt: Prompt,
    /// The worker that each waiting build is bound to.
    bound: BTreeMap<TaskIndex, InstanceId>,
}

impl Rule for Latent {
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        if !self.prompt.rings(cue, fleet) {
            return;
        }
        let ready: Vec<_> = self.bound.extract_if(.., |_, worker| fleet.instance(*worker).is_idle()).collect();
        ready.into_iter().for_each(|(task, worker)| fleet.assign(task, &[worker]));
        while let Some(task) = fleet.queue().iter().map(|build| build.task).find(|task| !self.bound.contains_key(task))
        {
            if let Some((worker, _)) = fleet.idlers().last() {
                fleet.assign(task, &[worker]);
            } else if fleet.room() > 0 {
                self.bound.insert(task, fleet.launch(0));
            } else {
                break;
            }
        }
        fleet.launch_many(fleet.below_floor(), 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::EventKind;
    use crate::replay::Task;
    use crate::replay::bench::*;

    #[test]
    fn a_build_waits_for_its_own_worker_though_another_falls_free() {
        let task = |seconds| Task { arrival: at(seconds), duration: Span::secs(10), ..Task::default() };
        let model = model(LATENT.name, vec![task(0), task(5), task(20)], vec![0]);
        let journal = model.journal(&model.current, 0);
        assert_eq!(seen(&journal, EventKind::TaskStart, at(64)), [(0, Some(0)), (0, Some(2))]);
        assert_eq!(seen(&journal, EventKind::TaskStart, at(65))[2], (1, Some(1)));
    }
}
