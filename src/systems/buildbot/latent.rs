//! Buildbot's latent workers (`worker/latent.py`, `process/buildrequestdistributor.py`).
//!
//! A build goes to a free worker, by default a random one whether it is up or not. A worker boots
//! only once a build is bound to it, and that build waits for it even if another falls free. The
//! number of workers is the cap. Without a cap there is nothing to draw from, and running workers
//! go first.

use std::collections::BTreeMap;

use super::knobs::{NEXT_WORKER, RANDOM};
use crate::knob::Setting;
use crate::record::{Name, Span};
use crate::replay::policy::{Prompt, Roster};
use crate::replay::{Binding, Cue, Fleet, InstanceId, Provisioner, Rule, TaskIndex, Waiting};

pub(super) const LATENT: Provisioner = Provisioner {
    launches_on_demand: true,
    lanes: Some(|build| build.builder.index()),
    parameters: &[NEXT_WORKER],
    ..Provisioner::new(
        "buildbot-latent",
        "Buildbot today: a worker boots for the build that is bound to it",
        Span::SECOND,
        |_, _| Box::new(Latent::default()),
    )
};

#[derive(Default)]
struct Latent {
    prompt: Prompt,
    roster: Roster,
    booting: Vec<Binding>,
    /// The builder of each build under way. A worker runs one build of a builder at a time.
    builds: BTreeMap<(InstanceId, TaskIndex), Name>,
}

impl Rule for Latent {
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        self.roster.note(cue, fleet);
        match cue {
            Cue::Began => self.roster.hold_floor(fleet),
            Cue::Free(_) => fleet.start_bound(&mut self.booting),
            Cue::Finished(worker, build) => drop(self.builds.remove(&(worker, build))),
            _ => {}
        }
        if self.prompt.rings(cue, fleet) {
            self.dispatch(fleet);
            self.roster.hold_floor(fleet);
        }
    }
}

impl Latent {
    fn dispatch(&mut self, fleet: &mut Fleet<'_>) {
        let mut last = None;
        while let Some(build) = fleet.queue().head_after(last) {
            last = Some(build);
            if fleet.open_count() == 0 && self.roster.asleep(fleet) == 0 {
                return;
            }
            let Some(worker) = self.next_worker(build, fleet) else {
                continue;
            };
            self.builds.insert((worker, build.task), build.builder);
            if fleet.instance(worker).is_open() {
                fleet.assign(build, &[worker]);
            } else {
                self.booting.extend(fleet.bind(build, vec![worker]));
            }
        }
    }

    fn next_worker(&mut self, build: Waiting, fleet: &mut Fleet<'_>) -> Option<InstanceId> {
        let has_its_builder = |worker: InstanceId| {
            let mut on_worker = self
                .builds
                .range((worker, TaskIndex(0))..=(worker, TaskIndex(u32::MAX)));
            !build.builder.is_none() && on_worker.any(|(_, &builder)| builder == build.builder)
        };
        let mut running = fleet.up_with_room(build.width);
        running.retain(|&worker| !has_its_builder(worker));
        let asleep = self.roster.asleep(fleet);
        let is_random = fleet.settings.get(&NEXT_WORKER) == Setting::Choice(RANDOM)
            && fleet.settings.max_capacity.is_some();
        if running.is_empty() || is_random && fleet.pick(running.len() + asleep) >= running.len() {
            (asleep > 0).then(|| self.roster.wake(fleet))
        } else {
            self.roster.choose(1, running, fleet).pop()
        }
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
        let task = |seconds| Task {
            arrival: at(seconds),
            duration: Span::secs(10),
            ..Task::default()
        };
        let model = model(&LATENT, vec![task(0), task(5), task(20)], vec![0]);
        let journal = model.journal(&model.current, 0);
        assert_eq!(
            seen(&journal, EventKind::TaskStart, at(64)),
            [(0, Some(0)), (0, Some(2))]
        );
        assert_eq!(
            seen(&journal, EventKind::TaskStart, at(65))[2],
            (1, Some(1))
        );
    }
}
