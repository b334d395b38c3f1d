//! The rule of docker+machine's provider. It never sees the queue: before each request for a job,
//! it removes the machines that are one too many, and launches up to its spare.

use super::{CONCURRENT, GROWTH, IDLE_COUNT, IDLE_COUNT_MIN, SCALE_FACTOR};
use crate::fact::Facts;
use crate::record::{Span, Time};
use crate::replay::policy::Ticker;
use crate::replay::{Alarm, Cue, Fleet, IdleStop, Placing, Provisioner, Rule, Settings};
use crate::systems::gitlab::{CHECK_INTERVAL, await_expiry};
use crate::systems::rented::keep_floor;

pub(super) const PROVIDER: Provisioner = Provisioner {
    launches_on_demand: true,
    idle: IdleStop::OwnTimer,
    minds_cancelled: true,
    placing: Placing::WholeInstance,
    ..Provisioner::new(
        "gitlab-docker-machine",
        "GitLab Runner's docker+machine executor",
        CHECK_INTERVAL,
        Provider::start,
    )
};

#[derive(Clone, Copy, Default)]
struct Machines {
    /// Idle or booting.
    available: u32,
    used: u32,
}

#[derive(Clone, Copy)]
struct IdleLimits {
    count: u32,
    count_min: u32,
    factor: f64,
    time: Option<Span>,
    limit: u32,
}

impl IdleLimits {
    fn of(settings: &Settings) -> IdleLimits {
        IdleLimits {
            count: settings.count(&IDLE_COUNT),
            count_min: settings.count(&IDLE_COUNT_MIN),
            factor: settings.number(&SCALE_FACTOR),
            time: settings.idle_timeout,
            limit: settings.max_capacity.unwrap_or(u32::MAX),
        }
    }

    fn spare(self, used: u32) -> u32 {
        match self.factor > 0.0 {
            true => self.count.min(
                ((f64::from(used) * self.factor) as u32)
                    .max(self.count_min)
                    .max(1),
            ),
            false => self.count,
        }
    }

    fn wants_more(self, all: Machines) -> bool {
        all.available < self.spare(all.used)
    }

    /// `older` counts only the machines that come before this one.
    fn removes(self, idled: Span, older: Machines) -> bool {
        older.available + older.used >= self.limit
            || self.time.is_some_and(|time| idled >= time) && !self.wants_more(older)
    }
}

struct Provider {
    limits: IdleLimits,
    most_booting: u32,
    most_jobs: u32,
    requests: Ticker,
    /// The jobs at the head of the queue that were taken with no machine free.
    accepted: usize,
    next_expiry: Option<Time>,
}

impl Provider {
    fn start(settings: &Settings, facts: &Facts) -> Box<dyn Rule> {
        let most = |knob| settings.get(knob).count().unwrap_or(u32::MAX);
        Box::new(Provider {
            limits: IdleLimits::of(settings),
            most_booting: most(&GROWTH),
            most_jobs: most(&CONCURRENT).min(settings.max_capacity.unwrap_or(u32::MAX)),
            requests: Ticker::of_passes(facts),
            accepted: 0,
            next_expiry: None,
        })
    }

    fn remove_surplus(&mut self, fleet: &mut Fleet<'_>) {
        let (mut older, mut doomed) = (Machines::default(), Vec::new());
        for (id, machine) in fleet.living().take_while(|_| fleet.idlers().len() > 0) {
            match () {
                _ if machine.is_idle()
                    && self.limits.removes(fleet.now() - machine.since, older) =>
                {
                    doomed.push(id)
                }
                _ if machine.is_idle() || !machine.registered => older.available += 1,
                _ => older.used += 1,
            }
        }
        doomed.into_iter().for_each(|id| fleet.stop(id));
    }

    fn can_launch(&self, fleet: &Fleet<'_>) -> bool {
        fleet.room() > 0 && fleet.counts().requested < self.most_booting
    }

    fn top_up(&self, fleet: &mut Fleet<'_>) {
        let all = |fleet: &Fleet<'_>| {
            let available = fleet.idlers().len() as u32 + fleet.counts().requested;
            Machines {
                available,
                used: fleet.size() - available,
            }
        };
        while self.limits.wants_more(all(fleet)) && self.can_launch(fleet) {
            fleet.launch(0);
        }
    }

    /// Returns whether it got a job.
    fn request_job(&mut self, fleet: &mut Fleet<'_>) -> bool {
        let has_room = fleet.counts().claimed as usize + self.accepted < self.most_jobs as usize;
        let Some(&job) = fleet
            .queue()
            .front()
            .filter(|_| has_room && fleet.queue().len() > self.accepted)
        else {
            return false;
        };
        match fleet.idlers().map(|(id, _)| id).max() {
            Some(newest) => fleet.assign(job, &[newest]),
            None if self.limits.count == 0 && self.can_launch(fleet) => {
                fleet.launch(0);
                self.accepted += 1;
            }
            None => return false,
        }
        true
    }
}

impl Rule for Provider {
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        match cue {
            Cue::Rescheduled => self.limits = IdleLimits::of(fleet.settings),
            Cue::Withdrawn => self.accepted = self.accepted.min(fleet.queue().len()),
            // Such a job takes whichever machine is free first.
            Cue::Free(id)
                if self.accepted > 0
                    && let Some(&job) = fleet.queue().front() =>
            {
                fleet.assign(job, &[id]);
                self.accepted -= 1;
            }
            Cue::Woken(Alarm::Timeout) => self.requests.go_on(fleet),
            _ => {}
        }
        keep_floor(cue, fleet);
        if !self.requests.rings(cue, fleet) {
            return;
        }
        if fleet.is_over() {
            self.limits.count = 0;
        }
        self.remove_surplus(fleet);
        self.top_up(fleet);
        while self.request_job(fleet) {
            self.top_up(fleet);
        }
        await_expiry(self.limits.time, &mut self.next_expiry, fleet);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::knob::Setting;
    use crate::record::EventKind;
    use crate::replay::Task;
    use crate::replay::bench::{at, model, seen};

    /// The cases of the provider's own tests.
    #[test]
    fn it_launches_and_removes_as_upstream_does() {
        let plain = IdleLimits {
            count: 10,
            time: Some(Span::secs(10)),
            ..IdleLimits::of(&Settings::default())
        };
        let scaled = IdleLimits {
            count: 100,
            count_min: 10,
            factor: 1.0,
            ..plain
        };
        for (limits, used, launches) in [
            (scaled, 15, true),
            (scaled, 1, false),
            (
                IdleLimits {
                    factor: 1.0,
                    ..plain
                },
                100,
                false,
            ),
        ] {
            assert_eq!(
                limits.wants_more(Machines {
                    available: 10,
                    used
                }),
                launches,
                "{used} used"
            );
        }
        assert_eq!(
            [10, 5].map(|available| plain.removes(Span::MINUTE, Machines { available, used: 0 })),
            [true, false]
        );
    }

    #[test]
    fn a_burst_gains_only_the_spare_in_each_boot_time_unless_there_is_none() {
        let model = model(
            &super::PROVIDER,
            vec![
                Task {
                    arrival: at(600),
                    duration: Span::HOUR,
                    ..Task::default()
                };
                9
            ],
            Vec::new(),
        );
        let started_by = |spare, seconds| {
            let journal = model.journal(&model.current.but(&IDLE_COUNT, Setting::Count(spare)), 0);
            seen(&journal, EventKind::TaskStart, at(seconds)).len()
        };
        assert_eq!(
            [600, 660, 720].map(|seconds| started_by(2, seconds)),
            [2, 4, 6]
        );
        assert_eq!([659, 660].map(|seconds| started_by(0, seconds)), [0, 9]);
    }
}
