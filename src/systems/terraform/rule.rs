//! The module's three functions: one launches for each queued job, one sweeps idle runners away,
//! and one tops up a pool.

use std::collections::VecDeque;

use super::knobs;
use crate::fact::Facts;
use crate::record::{Span, Time};
use crate::replay::TaskIndex;
use crate::replay::policy::{Ticker, claim};
use crate::replay::{
    Alarm, Cue, Fleet, IdleStop, InstanceId, Placing, Provisioner, Rule, Settings, Waiting,
};
use crate::systems::rented::keep_floor;

/// A message that met the cap comes back after this long, for up to the second length.
const RETRY: (Span, Span) = (Span::secs(30), Span::DAY);

/// The function asks about a job no sooner after its creation. A launch that seems sooner shows that
/// the cloud's clock is behind GitHub's.
const QUICKEST_WEBHOOK: Span = Span::secs(3);
/// The most messages that one run of the function takes, by default.
const BATCH: usize = 10;

pub(super) const LAMBDAS: Provisioner = Provisioner {
    launches_on_demand: true,
    idle: IdleStop::OwnRule,
    minds_cancelled: true,
    placing: Placing::WholeInstance,
    ..Provisioner::new(
        "terraform-runner",
        "terraform-aws-github-runner",
        Span::SECOND,
        Lambdas::start,
    )
};

/// Says that a job was queued, to be read at some time.
type Webhook = (Time, Waiting);

struct Lambdas {
    /// Each in order of time.
    fresh: VecDeque<Webhook>,
    retried: VecDeque<Webhook>,
    delay: Span,
    is_ephemeral: bool,
    checks_queue: bool,
    registers_at_launch: bool,
    /// The jobs that a runner has been given, each with the last time at which a launch can come
    /// of GitHub's still calling it queued.
    picked_up: Vec<(Time, TaskIndex)>,
    /// From the function's asking about a job to the record of its launch.
    after_asking: Span,
    launch_call: Span,
    busy_until: Time,
    sweeps: Ticker,
    top_ups: Ticker,
    pool_size: u32,
}

impl Lambdas {
    fn start(settings: &Settings, facts: &Facts) -> Box<dyn Rule> {
        let is_ephemeral = settings.is_on(&knobs::EPHEMERAL);
        Box::new(Lambdas {
            fresh: VecDeque::new(),
            retried: VecDeque::new(),
            delay: settings.length(&knobs::DELAY) + settings.length(&knobs::LATENCY),
            is_ephemeral,
            checks_queue: knobs::checks_queue(settings),
            registers_at_launch: knobs::registers_at_launch(settings),
            picked_up: Vec::new(),
            busy_until: Time::default(),
            after_asking: (settings.length(&knobs::LAUNCH_CALL) / 2)
                .min(settings.length(&knobs::LATENCY) - QUICKEST_WEBHOOK),
            launch_call: settings.length(&knobs::LAUNCH_CALL),
            sweeps: Ticker::new(Alarm::Scan, facts.scan_interval, facts.scan_offset),
            top_ups: Ticker::new(
                Alarm::Pass,
                settings.length(&knobs::POOL_INTERVAL),
                Span::ZERO,
            ),
            pool_size: settings.count(&knobs::POOL_SIZE),
        })
    }

    /// Lets a runner take a job, which counts as queued until it has started.
    fn hand_over(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        let first = fleet.queue().front().copied();
        claim(cue, fleet);
        if let Some(job) = first.filter(|job| self.checks_queue && !fleet.queue().holds(job)) {
            let (now, pick_up) = (fleet.now(), draw_pick_up(fleet));
            self.picked_up.retain(|&(until, _)| until > now);
            self.picked_up
                .push((now + pick_up + self.after_asking, job.task));
        }
    }

    fn is_queued(&self, job: &Waiting, fleet: &Fleet<'_>) -> bool {
        let is_unstarted =
            |&(until, task): &(Time, TaskIndex)| task == job.task && until > fleet.now();
        fleet.queue().holds(job) || self.picked_up.iter().any(is_unstarted)
    }

    /// One instance of the function runs at a time. It starts on the first message that comes, and
    /// those that come while it launches wait for its next run.
    fn scale_up(&mut self, fleet: &mut Fleet<'_>) {
        let now = fleet.now();
        let is_due = |message: &mut Webhook| message.0 <= now;
        let mut left_in_batch = if now == self.busy_until { BATCH } else { 1 };
        let mut has_launched = false;
        while now >= self.busy_until
            && (left_in_batch > 0 || !has_launched || self.launch_call == Span::ZERO)
            && let Some((_, job)) =
                (self.retried.pop_front_if(is_due)).or_else(|| self.fresh.pop_front_if(is_due))
        {
            has_launched |= self.launch_for(job, fleet);
            left_in_batch = left_in_batch.saturating_sub(1);
        }
        if has_launched && self.launch_call > Span::ZERO {
            self.busy_until = now + self.launch_call;
            fleet.wake(self.busy_until, Alarm::Dispatch);
        }
    }

    /// Returns whether it did. Runners that are idle or booting are not subtracted.
    fn launch_for(&mut self, job: Waiting, fleet: &mut Fleet<'_>) -> bool {
        if fleet.is_over() || self.checks_queue && !self.is_queued(&job, fleet) {
            return false;
        }
        if fleet.room() > 0 {
            fleet.launch(0);
            return true;
        }
        let again = fleet.now() + RETRY.0;
        if self.is_ephemeral && fleet.now() - job.since < RETRY.1 {
            if self.retried.back().is_none_or(|last| last.0 < again) {
                fleet.wake(again, Alarm::Dispatch);
            }
            self.retried.push_back((again, job));
        }
        false
    }

    fn sweep(&mut self, fleet: &mut Fleet<'_>) {
        let (settings, now) = (fleet.settings, fleet.now());
        let minimum = settings.length(&knobs::MINIMUM_RUNNING);
        let is_of_age = |booted: Time| now - booted >= minimum;
        let of_age = fleet.living().filter(|(_, runner)| {
            (runner.registered || self.registers_at_launch) && is_of_age(runner.booted)
        });
        let mut doomed: Vec<InstanceId> = of_age.map(|(id, _)| id).collect();
        if settings.get(&knobs::EVICTION).choice() == Some(knobs::OLDEST_FIRST) {
            doomed.reverse();
        }
        // Busy runners count among those that are spared, and are never stopped.
        let spared = if fleet.is_over() {
            0
        } else {
            settings.count(&knobs::IDLE_COUNT)
        };
        // One that is listed while it boots is not busy, so it goes too.
        for id in doomed.into_iter().skip(spared as usize) {
            fleet.stop(id);
            fleet.abandon(id);
        }
        // One that comes of age can push another out of those that are spared.
        let has_prey =
            fleet.idlers().len() > 0 || self.registers_at_launch && fleet.counts().requested > 0;
        if has_prey && fleet.living().any(|(_, runner)| !is_of_age(runner.booted)) {
            self.sweeps.go_on(fleet);
        }
    }

    fn top_up(&mut self, fleet: &mut Fleet<'_>) {
        let busy = if fleet.settings.is_on(&knobs::POOL_COUNTS_BUSY) {
            0
        } else {
            fleet.counts().claimed
        };
        // One that is registered while it boots is offline, and so is not counted.
        let offline = fleet.counts().requested * u32::from(self.registers_at_launch);
        let lacking = self.pool_size.saturating_sub(fleet.size() - busy - offline) as usize;
        fleet.launch_many(lacking.min(fleet.room()), 0);
    }
}

fn draw_pick_up(fleet: &mut Fleet<'_>) -> Span {
    let facts = fleet.facts;
    let seen = facts.pick_ups.0.get(fleet.pick(facts.pick_ups.0.len()));
    *seen.unwrap_or(&facts.pick_up)
}

impl Rule for Lambdas {
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        match cue {
            Cue::Queued => {
                self.fresh
                    .extend(fleet.newest().map(|job| (job.since + self.delay, job)));
                fleet.wake(fleet.now() + self.delay, Alarm::Dispatch);
            }
            Cue::Launched(id) if self.is_ephemeral => fleet.limit_tasks(id, 1),
            Cue::Rescheduled => self.pool_size = fleet.settings.count(&knobs::POOL_SIZE),
            Cue::Woken(Alarm::Dispatch) => self.scale_up(fleet),
            _ => {}
        }
        self.hand_over(cue, fleet);
        keep_floor(cue, fleet);
        if self.sweeps.rings(cue, fleet) {
            self.sweep(fleet);
        }
        let is_top_up = (self.pool_size > 0 || cue == Cue::Woken(Alarm::Pass))
            && self.top_ups.rings(cue, fleet);
        if is_top_up && !fleet.is_over() {
            self.top_up(fleet);
        }
    }
}

/// The cases of the module's own tests.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::knob::Knob;
    use crate::knob::Setting::{self, Choice, Count, Flag};
    use crate::record::EventKind::{self, Requested, Shutdown};
    use crate::replay::Task;
    use crate::replay::bench::{at, model, seen};

    /// The instances of each such event by then, given jobs' arrivals and lengths in seconds.
    fn events(
        jobs: &[(i64, i64)],
        settings: &[(&Knob, Setting)],
        kind: EventKind,
        until: i64,
    ) -> Vec<u32> {
        let job = |&(arrival, length): &(i64, i64)| Task {
            arrival: at(arrival),
            duration: Span::secs(length),
            ..Task::default()
        };
        // The last job keeps the replay going.
        let mut model = model(
            &super::LAMBDAS,
            jobs.iter().chain(&[(90_000, 1)]).map(job).collect(),
            Vec::new(),
        );
        model.facts.scan_interval = super::super::SWEEP_INTERVAL;
        model
            .current
            .set(&knobs::DELAY, Setting::Length(Span::ZERO));
        settings
            .iter()
            .for_each(|&(knob, value)| model.current.set(knob, value));
        seen(&model.journal(&model.current, 0), kind, at(until))
            .into_iter()
            .map(|(id, _)| id)
            .collect()
    }

    #[test]
    fn at_the_cap_an_ephemeral_runner_s_message_comes_back_and_another_s_is_lost() {
        let jobs = [(0, 100), (70, 100), (70, 100), (70, 100)];
        let launches = |is_ephemeral, until| {
            events(
                &jobs,
                &[
                    (&knobs::MAXIMUM, Count(1)),
                    (&knobs::EPHEMERAL, Flag(is_ephemeral)),
                ],
                Requested,
                until,
            )
            .len()
        };
        assert_eq!(
            [
                launches(true, 159),
                launches(true, 3600),
                launches(false, 3600)
            ],
            [1, 4, 1]
        );
        assert_eq!(
            events(
                &[(0, 900); 10],
                &[(&knobs::MAXIMUM, Count(5))],
                Requested,
                600
            )
            .len(),
            5
        );
    }

    #[test]
    fn only_a_runner_that_is_registered_as_it_boots_is_swept_then() {
        let under = |is_ephemeral, setting, kind| {
            let settings = [(&knobs::EPHEMERAL, Flag(is_ephemeral)), setting];
            events(&[(270, 900)], &settings, kind, 320).len()
        };
        let at_once = (&knobs::MINIMUM_RUNNING, Setting::Length(Span::ZERO));
        assert_eq!(
            [true, false].map(|jit| under(jit, at_once, Shutdown)),
            [1, 0]
        );
    }

    #[test]
    fn a_pool_that_counts_busy_runners_is_a_floor() {
        let launches = |counts_busy| {
            let settings = [
                (&knobs::POOL_SIZE, Count(4)),
                (&knobs::MAXIMUM, Count(100)),
                (&knobs::POOL_COUNTS_BUSY, Flag(counts_busy)),
            ];
            events(&[(70, 900), (70, 900)], &settings, Requested, 200).len()
        };
        assert_eq!([launches(true), launches(false)], [4, 6]);
    }

    #[test]
    fn a_job_that_a_free_runner_took_launches_one_only_without_the_check() {
        let launches = |check| {
            events(
                &[(0, 10), (100, 10)],
                &[(&knobs::QUEUED_CHECK, Choice(check))],
                Requested,
                200,
            )
            .len()
        };
        assert_eq!([launches("null"), launches("false")], [1, 2]);
    }

    #[test]
    fn the_sweep_spares_the_newest_unless_told_otherwise() {
        let gone = |strategy| {
            events(
                &[(1, 200), (61, 200)],
                &[
                    (&knobs::IDLE_COUNT, Count(1)),
                    (&knobs::EVICTION, Choice(strategy)),
                ],
                Shutdown,
                700,
            )
        };
        assert_eq!([gone("oldest_first"), gone("newest_first")], [[0], [1]]);
    }

    #[test]
    fn a_busy_runner_takes_up_a_spared_place() {
        assert_eq!(
            events(
                &[(1, 200), (61, 9000)],
                &[(&knobs::IDLE_COUNT, Count(1))],
                Shutdown,
                700
            ),
            [0]
        );
    }

    #[test]
    fn a_pool_is_topped_up_as_far_as_the_cap() {
        let launches = |cap| {
            events(
                &[(70, 900), (70, 900)],
                &[(&knobs::POOL_SIZE, Count(4)), (&knobs::MAXIMUM, Count(cap))],
                Requested,
                200,
            )
            .len()
        };
        assert_eq!([launches(5), launches(100)], [5, 6]);
    }
}
