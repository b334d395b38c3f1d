//! A rule that agrees with all that the documentation says of the taskscaler. It counts job slots.

use super::{CONCURRENT, IDLE_COUNT, JOB_LIMIT, PREEMPTIVE, SCALE_FACTOR, SCALE_FACTOR_LIMIT};
use crate::fact::Facts;
use crate::record::Time;
use crate::replay::policy::Ticker;
use crate::replay::{Alarm, Cue, Fleet, IdleStop, Provisioner, Rule, Settings};
use crate::systems::gitlab::{CHECK_INTERVAL, await_expiry};
use crate::systems::rented::keep_floor;

pub(super) const TASKSCALER: Provisioner = Provisioner {
    launches_on_demand: true,
    idle: IdleStop::OwnTimer,
    minds_cancelled: true,
    ..Provisioner::new(
        "gitlab-autoscaler",
        "GitLab Runner's docker-autoscaler and instance executors",
        CHECK_INTERVAL,
        Taskscaler::start,
    )
};

#[derive(Clone, Copy)]
struct IdlePolicy {
    count: u32,
    factor: f64,
    factor_limit: u32,
    is_preemptive: bool,
}

impl IdlePolicy {
    fn of(settings: &Settings) -> IdlePolicy {
        IdlePolicy {
            count: settings.count(&IDLE_COUNT),
            factor: settings.number(&SCALE_FACTOR),
            factor_limit: Some(settings.count(&SCALE_FACTOR_LIMIT))
                .filter(|&limit| limit > 0)
                .unwrap_or(u32::MAX),
            is_preemptive: settings.is_on(&PREEMPTIVE) && settings.count(&IDLE_COUNT) > 0,
        }
    }

    fn spare(self, busy: u32) -> u32 {
        self.count
            .max(((self.factor * f64::from(busy)).ceil() as u32).min(self.factor_limit))
    }
}

struct Taskscaler {
    policy: IdlePolicy,
    most_jobs: u32,
    requests: Ticker,
    next_expiry: Option<Time>,
}

impl Taskscaler {
    fn start(settings: &Settings, facts: &Facts) -> Box<dyn Rule> {
        Box::new(Taskscaler {
            policy: IdlePolicy::of(settings),
            most_jobs: [&CONCURRENT, &JOB_LIMIT]
                .into_iter()
                .filter_map(|knob| settings.get(knob).count())
                .fold(u32::MAX, u32::min),
            requests: Ticker::of_passes(facts),
            next_expiry: None,
        })
    }

    /// An instance that is busy and has room comes before an idle one.
    fn place_jobs(&self, fleet: &mut Fleet<'_>) {
        while let Some(&job) = fleet
            .queue()
            .front()
            .filter(|_| fleet.open_count() > 0 && fleet.counts().claimed < self.most_jobs)
        {
            fleet.assign(job, &[fleet.open_instance(fleet.open_count() - 1)]);
        }
    }

    fn resize(&mut self, fleet: &mut Fleet<'_>) {
        let (counts, slots, now) = (fleet.counts(), fleet.facts.slots, fleet.now());
        let usable = fleet.living().filter(|(_, instance)| !instance.draining);
        let mut free: u32 = usable.map(|(_, instance)| slots - instance.occupied).sum();
        let accepted = if self.policy.is_preemptive {
            0
        } else {
            counts.pending.min(self.most_jobs - counts.claimed)
        };
        let wanted = if fleet.is_over() {
            0
        } else {
            self.policy.spare(counts.claimed).saturating_add(accepted)
        };
        fleet.launch_many(
            (wanted.saturating_sub(free).div_ceil(slots) as usize).min(fleet.room()),
            0,
        );

        let Some(timeout) = fleet.settings.idle_timeout else {
            return;
        };
        fleet.stop_idlers(|idler| {
            let is_surplus = now - idler.since >= timeout && free >= wanted.saturating_add(slots);
            free -= if is_surplus { slots } else { 0 };
            is_surplus
        });
        await_expiry(Some(timeout), &mut self.next_expiry, fleet);
    }
}

impl Rule for Taskscaler {
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        match cue {
            Cue::Rescheduled => self.policy = IdlePolicy::of(fleet.settings),
            Cue::Woken(Alarm::Timeout) => self.requests.go_on(fleet),
            _ => {}
        }
        keep_floor(cue, fleet);
        if self.requests.rings(cue, fleet) {
            self.place_jobs(fleet);
            self.resize(fleet);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::knob::Setting;
    use crate::record::{EventKind, Span};
    use crate::replay::Task;
    use crate::replay::bench::{at, model, seen};

    #[test]
    fn the_count_is_the_least_spare_and_the_factor_s_limit_the_most() {
        let policy = IdlePolicy {
            count: 3,
            factor: 0.5,
            factor_limit: 10,
            is_preemptive: true,
        };
        assert_eq!([0, 10, 100].map(|busy| policy.spare(busy)), [3, 5, 10]);
    }

    #[test]
    fn it_counts_slots_and_keeps_the_instances_that_the_spare_needs() {
        let job = |arrival| Task {
            arrival: at(arrival),
            duration: Span::secs(300),
            ..Task::default()
        };
        let mut model = model(
            &super::TASKSCALER,
            [vec![job(600); 9], vec![job(90_000)]].concat(),
            Vec::new(),
        );
        (model.facts.slots, model.current.idle_timeout) = (4, Some(Span::MINUTE));
        let counts = |spare| {
            let journal = model.journal(&model.current.but(&IDLE_COUNT, Setting::Count(spare)), 0);
            [EventKind::Requested, EventKind::Shutdown]
                .map(|kind| seen(&journal, kind, at(80_000)).len())
        };
        // Nine jobs fill three instances, and five free slots take one more and keep two.
        assert_eq!([counts(0), counts(5)], [[3, 3], [4, 2]]);
    }
}
