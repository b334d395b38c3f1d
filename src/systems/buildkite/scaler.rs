//! The rule of buildkite-agent-scaler. It only adds instances: each ends itself when it is idle.

use std::collections::VecDeque;

use super::knobs;
use crate::fact::Facts;
use crate::record::{Span, Time};
use crate::replay::policy::{Ticker, claim};
use crate::replay::{Alarm, Cue, Fleet, InstanceId, Provisioner, Rule, Settings, Workload};
use crate::stats::Random;
use crate::systems::rented::keep_floor;

/// An Auto Scaling group has an instance in service after the first of these, and up to the second
/// more. The scaler waits for the last of a batch, so one length for all would make it too quick.
const UNTIL_IN_SERVICE: (Span, Span) = (Span::secs(20), Span::secs(20));

pub(super) const SCALER: Provisioner = Provisioner {
    launches_on_demand: true,
    minds_cancelled: true,
    refusal,
    ..Provisioner::new(
        "buildkite-scaler",
        "Buildkite's Elastic CI Stack",
        Span::secs(10),
        Scaler::start,
    )
};

fn refusal(settings: &Settings, _: &Workload) -> Option<String> {
    (settings.is_on(&knobs::ONE_JOB) && settings.slots > 1).then(|| {
        "With several agents on an instance, each leaves after one job while the instance \
         stays. That cannot be replayed: set BuildkiteTerminateInstanceAfterJob only where \
         AgentsPerInstance is 1."
            .into()
    })
}

/// What the scaler sees at one poll.
#[derive(Clone, Copy, Default)]
struct Poll {
    /// Scheduled and running.
    jobs: u32,
    desired: u32,
    in_service: u32,
    agents: u32,
}

#[derive(Clone, Copy)]
struct Sizing {
    agents_per_instance: u32,
    buffer: u32,
    has_fixed_buffer: bool,
    replaces_silent: bool,
    factor: f64,
    least: u32,
    most: u32,
}

impl Sizing {
    fn of(settings: &Settings, slots: u32) -> Sizing {
        Sizing {
            agents_per_instance: slots,
            buffer: settings.count(&knobs::BUFFER),
            has_fixed_buffer: settings.is_on(&knobs::FIXED_BUFFER),
            replaces_silent: settings.is_on(&knobs::REPLACES_SILENT),
            factor: Some(settings.number(&knobs::FACTOR))
                .filter(|&factor| factor > 0.0)
                .unwrap_or(1.0),
            least: settings.min_capacity.div_ceil(slots),
            most: settings
                .max_capacity
                .map_or(u32::MAX, |cap| cap.div_ceil(slots)),
        }
    }

    /// The group's desired size after a poll, if no cooldown holds it back.
    fn desired(self, poll: Poll) -> u32 {
        let for_jobs = poll.jobs.div_ceil(self.agents_per_instance);
        let is_silent = poll.jobs > 0
            && poll.in_service == poll.desired
            && 2 * poll.agents < poll.desired * self.agents_per_instance;
        let base = if self.replaces_silent && is_silent {
            for_jobs.max(poll.desired + 1)
        } else {
            for_jobs
        };
        let buffer = if self.has_fixed_buffer {
            self.buffer
        } else {
            self.buffer.min(for_jobs)
        };
        let wanted = (base + buffer).max(self.least).min(self.most);
        if wanted <= poll.desired.max(poll.in_service) {
            return poll.desired;
        }
        let more = (f64::from(wanted - poll.desired) * self.factor).ceil() as u32;
        poll.desired.saturating_add(more).min(self.most)
    }
}

struct Scaler {
    sizing: Sizing,
    polls: Ticker,
    cooldown: Span,
    cools_until: Time,
    runs_one_job: bool,
    longest_uptime: Span,
    /// When each instance whose agents have left will end itself. The group counts it until then.
    leaving: VecDeque<Time>,
    grace: Span,
}

impl Scaler {
    fn start(settings: &Settings, facts: &Facts) -> Box<dyn Rule> {
        let runs_one_job = settings.is_on(&knobs::ONE_JOB);
        Box::new(Scaler {
            leaving: VecDeque::new(),
            grace: if runs_one_job {
                facts.exiting
            } else {
                facts.lingering
            },
            sizing: Sizing::of(settings, facts.slots),
            polls: Ticker::of_passes(facts),
            cooldown: settings.length(&knobs::COOLDOWN),
            cools_until: Time::default(),
            runs_one_job,
            longest_uptime: settings.length(&knobs::UPTIME),
        })
    }

    fn poll(&mut self, fleet: &mut Fleet<'_>) {
        let counts = fleet.counts();
        while self.leaving.pop_front_if(|at| *at <= fleet.now()).is_some() {}
        let leaving = self.leaving.len() as u32;
        if leaving > 0 {
            self.polls.go_on(fleet);
        }
        let mut poll = Poll {
            jobs: counts.pending + counts.claimed,
            desired: fleet.size() + leaving,
            in_service: 0,
            agents: counts.registered,
        };
        if self.sizing.replaces_silent && counts.requested > 0 {
            let living = fleet.living();
            poll.in_service = leaving
                + living
                    .filter(|&(id, one)| {
                        one.registered || one.booted + until_in_service(id) <= fleet.now()
                    })
                    .count() as u32;
            self.polls.go_on(fleet);
        }
        match self.sizing.desired(poll).saturating_sub(poll.desired) as usize {
            0 => {}
            _ if fleet.now() < self.cools_until => self.polls.go_on(fleet),
            more => {
                fleet.launch_many(more, 0);
                self.cools_until = fleet.now() + self.cooldown;
            }
        }
    }
}

fn until_in_service(id: InstanceId) -> Span {
    let (least, spread) = UNTIL_IN_SERVICE;
    least + Span::from_secs(Random::new(id.0.into()).unit() * spread.as_secs())
}

/// Its agents take no more jobs, and leave as they finish.
fn retire(id: InstanceId, fleet: &mut Fleet<'_>) {
    if fleet.instance(id).is_idle() {
        return fleet.stop(id);
    }
    fleet.drain(id);
    fleet.pause(id);
}

impl Rule for Scaler {
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        match cue {
            Cue::Rescheduled => self.sizing = Sizing::of(fleet.settings, fleet.facts.slots),
            Cue::Launched(id) if self.runs_one_job => fleet.limit_tasks(id, 1),
            Cue::Free(id) if self.longest_uptime > Span::ZERO && fleet.instance(id).tasks == 0 => {
                fleet.wake(fleet.now() + self.longest_uptime, Alarm::Check(id))
            }
            Cue::Woken(Alarm::Check(id)) => retire(id, fleet),
            Cue::Stopped(_) => self.leaving.push_back(fleet.now() + self.grace),
            _ => {}
        }
        claim(cue, fleet);
        // The group itself keeps its least size, whatever the scaler's cooldown.
        keep_floor(cue, fleet);
        if self.polls.rings(cue, fleet) && !fleet.is_over() {
            self.poll(fleet);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::knob::Setting;
    use crate::record::EventKind;
    use crate::replay::Task;
    use crate::replay::bench::{at, model, seen};

    fn plain() -> Sizing {
        Sizing::of(&Settings::default(), 1)
    }

    /// The cases of the scaler's own tests, with 10 jobs scheduled and 2 running.
    #[test]
    fn it_sizes_the_group_as_upstream_does() {
        for (sizing, before, after) in [
            (plain(), 2, 12),
            (
                Sizing {
                    factor: 0.5,
                    ..plain()
                },
                2,
                7,
            ),
            (
                Sizing {
                    agents_per_instance: 5,
                    ..plain()
                },
                1,
                3,
            ),
            (
                Sizing {
                    buffer: 10,
                    ..plain()
                },
                12,
                22,
            ),
        ] {
            assert_eq!(
                sizing.desired(Poll {
                    jobs: 12,
                    desired: before,
                    in_service: before,
                    agents: 2
                }),
                after
            );
        }
    }

    #[test]
    fn only_some_versions_replace_silent_agents_or_keep_a_buffer_with_no_work() {
        let silent = Poll {
            jobs: 1,
            desired: 3,
            in_service: 3,
            agents: 1,
        };
        assert_eq!(
            [false, true].map(|replaces_silent| Sizing {
                replaces_silent,
                ..plain()
            }
            .desired(silent)),
            [3, 4]
        );
        assert_eq!(
            [false, true].map(|has_fixed_buffer| Sizing {
                has_fixed_buffer,
                buffer: 2,
                ..plain()
            }
            .desired(Poll::default())),
            [0, 2]
        );
    }

    /// The stack then deploys no scaler at all.
    #[test]
    fn a_group_with_equal_bounds_keeps_its_size() {
        let fixed = Sizing {
            least: 3,
            most: 3,
            ..plain()
        };
        let desired = |jobs| {
            fixed.desired(Poll {
                jobs,
                desired: 3,
                in_service: 3,
                agents: 3,
            })
        };
        assert_eq!([desired(0), desired(12)], [3, 3]);
    }

    #[test]
    fn an_instance_that_is_leaving_holds_back_a_launch() {
        let job = |arrival| Task {
            arrival: at(arrival),
            duration: Span::MINUTE,
            ..Task::default()
        };
        // The first job ends at 120 s, and its instance at 145 s.
        let mut model = model(&super::SCALER, vec![job(0), job(121)], Vec::new());
        model.facts.exiting = Span::secs(25);
        let settings = model.current.but(&knobs::ONE_JOB, Setting::Flag(true));
        let journal = model.journal(
            &settings.but(&knobs::COOLDOWN, Setting::Length(Span::ZERO)),
            0,
        );
        let launched_by = |seconds| seen(&journal, EventKind::Requested, at(seconds)).len();
        assert_eq!([launched_by(149), launched_by(150)], [1, 2]);
    }

    #[test]
    fn a_cooldown_holds_the_group_at_its_size() {
        let job = |arrival| Task {
            arrival: at(arrival),
            duration: Span::HOUR,
            ..Task::default()
        };
        let jobs = [vec![job(0); 4], vec![job(30); 8]].concat();
        let model = model(&super::SCALER, jobs, Vec::new());
        let launched_by = |cooldown, seconds| {
            let settings = model
                .current
                .but(&knobs::COOLDOWN, Setting::Length(Span::secs(cooldown)));
            seen(
                &model.journal(&settings, 0),
                EventKind::Requested,
                at(seconds),
            )
            .len()
        };
        assert_eq!(
            [
                launched_by(300, 299),
                launched_by(300, 300),
                launched_by(0, 30)
            ],
            [4, 12, 12]
        );
    }
}
