//! What a pool had to offer its waiting tasks, from moment to moment.

use rayon::prelude::*;

use super::Hold;
use crate::config::Given;
use crate::fact;
use crate::record::{Span, Time, Window};
use crate::stats;
use crate::timeline::{History, Life, Phase, Stint};
use crate::waste::slots_seen;

/// The order in which the first tasks in the queue are matched with slots.
pub(super) const OFFERS: [Hold; 5] = [
    Hold::Free,
    Hold::Booting,
    Hold::Doomed,
    Hold::Standby,
    Hold::Unsure,
];
/// A machine may be shutting down for this long, and takes no task then.
const LEAVING: Span = Span::secs(120);
/// One that outstays twice the usual last wait by this much may have hung.
const OUTSTAYING: Span = Span::secs(300);
/// A launch that failed explains waiting for up to this long, as autoscalers back off after one.
pub(super) const BACK_OFF: Span = Span::secs(15 * 60);
/// A cloud starts a machine within this time of being asked.
const LONGEST_LAG: Span = Span::secs(60);

/// The tasks that were waiting for a new machine start within this time of each other.
const AT_ONCE: Span = Span::secs(5);

/// Something that is counted over time.
#[derive(Clone, Copy)]
pub(super) enum Gauge {
    /// Slots, under one of [`OFFERS`].
    Offer(Hold),
    /// All that count against a cap.
    Machines,
    Running,
    /// Refusals that no launch has followed yet.
    Refusals,
    Waiting,
}

impl Gauge {
    fn place(self) -> u8 {
        match self {
            Gauge::Offer(hold) => hold as u8,
            Gauge::Machines => 5,
            Gauge::Running => 6,
            Gauge::Refusals => 7,
            Gauge::Waiting => 8,
        }
    }
}

/// Every gauge at one moment.
#[derive(Clone, Copy, Default)]
pub(super) struct Reading([i32; 9]);

impl Reading {
    pub fn of(&self, gauge: Gauge) -> u32 {
        self.0[usize::from(gauge.place())].max(0) as u32
    }

    pub fn offered(&self) -> u32 {
        OFFERS.iter().map(|&hold| self.of(Gauge::Offer(hold))).sum()
    }
}

/// Each change of each gauge.
#[derive(Clone, Default)]
pub(super) struct Gauges(Vec<(Time, u8, i32)>);

impl Gauges {
    pub fn add(&mut self, gauge: Gauge, during: Window, count: i32) {
        if during.since < during.until {
            let place = gauge.place();
            self.0
                .extend([(during.since, place, count), (during.until, place, -count)]);
        }
    }

    pub fn sorted(mut self) -> Gauges {
        self.0.par_sort_unstable_by_key(|&(at, ..)| at);
        self
    }

    /// Each stretch in which nothing changes. They must be sorted.
    pub fn readings(&self) -> impl Iterator<Item = (Window, Reading)> {
        let mut reading = Reading::default();
        self.0.windows(2).filter_map(move |pair| {
            let [(since, place, change), (until, ..)] = [pair[0], pair[1]];
            reading.0[usize::from(place)] += change;
            (since < until).then_some((Window::new(since, until), reading))
        })
    }
}

/// How a pool's machines are read.
#[derive(Clone, Copy)]
pub(crate) struct Offering {
    pub slots: u32,
    /// How long before its first record a machine was asked for, where no record says, and whether
    /// that is known or is only the most that it can be.
    lag: (Span, Hold),
    longest_last_wait: Span,
    /// Tasks differ in size, so `slots` is only how many of the usual size fit.
    is_packed: bool,
    runs_one_task: bool,
    binds_tasks: bool,
}

impl Offering {
    pub(super) fn of(history: &History<'_>, given: &Given<'_>, window: Window) -> Offering {
        let lives = Vec::from_iter(history.lives_in(window));
        let usual_wait = stats::median(lives.iter().filter_map(|life| life.last_wait));
        let binds_tasks = history.builder.binds_tasks;
        let since_arrival = |life: &&Life| {
            let run = history.run_of(life, life.stints.first()?)?;
            Some(life.start - run.scheduled?).filter(|&lag| lag >= Span::ZERO)
        };
        let unasked = lives
            .iter()
            .filter(|life| !binds_tasks && life.hides_request());
        // No launch comes sooner after its task than the cloud takes.
        let quickest = stats::quantile(&stats::sorted(unasked.filter_map(since_arrival)), 0.1);
        Offering {
            slots: (usual_fit(history).or(given.slots()))
                .or_else(|| slots_seen(&lives))
                .unwrap_or(1),
            is_packed: history.occupancy.is_some(),
            lag: match given.length(&fact::LAUNCH_LAG) {
                Some(stated) => (stated, Hold::Booting),
                None => (quickest.unwrap_or_default().min(LONGEST_LAG), Hold::Unsure),
            },
            longest_last_wait: usual_wait.map_or(Span::LONGEST, |wait| wait * 2 + OUTSTAYING),
            runs_one_task: lives.iter().all(|life| life.stints.len() <= 1),
            binds_tasks,
        }
    }

    /// The earliest that it can have been asked for.
    pub fn asked(&self, life: &Life) -> Time {
        match life.hides_request() && !self.binds_tasks {
            true => life.start - self.lag.0,
            false => life.requested.unwrap_or(life.start),
        }
    }

    /// Tells of each stretch in which a machine had slots to offer, and how many.
    pub fn offers(&self, life: &Life, mut tell: impl FnMut(Hold, Window, u32)) {
        let is_first = |stint: &&Stint| {
            stint.start < life.stints[0].finish.min(life.stints[0].start + AT_ONCE)
        };
        let at_once = life
            .stints
            .iter()
            .take_while(|stint| self.is_packed && is_first(stint));
        let slots = self.slots.max(at_once.count() as u32);
        let coming = match life.ready {
            Some(_) => Hold::Booting,
            None if life.never_came_up() => Hold::Doomed,
            None => Hold::Unsure,
        };
        let unlogged = match self.lag.1 {
            Hold::Unsure if life.hides_request() => Hold::Unsure,
            _ => coming,
        };
        tell(unlogged, Window::new(self.asked(life), life.start), slots);
        if coming == Hold::Doomed {
            // One that fell silent was waited for all the same.
            let is_silent = life.end() == life.start;
            let until = life.end() + BACK_OFF * i64::from(is_silent);
            return tell(coming, Window::new(life.start, until), slots);
        }
        for (phase, during) in life.phases() {
            let (hold, during) = match phase {
                Phase::Task | Phase::Offline => continue,
                Phase::FinalIdle | Phase::FinalReboot if self.runs_one_task => continue,
                Phase::Bootstrap => (coming, during),
                Phase::Reboot | Phase::FinalReboot => (Hold::Booting, during),
                Phase::Idle => (Hold::Free, during),
                Phase::Unknown => (Hold::Unsure, during),
                Phase::Unused if life.is_ready_estimated => (Hold::Unsure, self.standby(during)),
                Phase::Unused | Phase::FinalIdle => (Hold::Standby, self.standby(during)),
            };
            tell(hold, during, slots);
        }
        if slots > 1 || self.is_packed {
            room_beside_work(life, |during, slots| tell(Hold::Free, during, slots));
        }
    }

    /// The part of a last wait in which the machine is taken to ask for work.
    fn standby(&self, wait: Window) -> Window {
        let until = (wait.until - LEAVING).min(wait.since + self.longest_last_wait);
        Window::new(wait.since, until)
    }
}

/// How many tasks of the mean size a machine holds, where they share it by their requests.
fn usual_fit(history: &History<'_>) -> Option<u32> {
    let (room, tenants) = (
        history.packing()?.room(0),
        &history.occupancy.as_ref()?.tenants,
    );
    let share = stats::mean(tenants.iter().map(|one| one.requests.share_of(room)));
    Some((stats::ratio(1.0, share) as u32).clamp(1, fact::MOST_SLOTS))
}

/// Tasks differ in what they need, so a busy machine had room only for those that it went on to
/// start before any other ended.
fn room_beside_work(life: &Life, mut tell: impl FnMut(Window, u32)) {
    let ends = (life.stints.iter()).flat_map(|stint| [(stint.start, 1), (stint.finish, -1)]);
    let (mut running, mut room) = (0, 0);
    for pair in stats::sorted(ends).windows(2).rev() {
        let [(since, _), (until, change)] = [pair[0], pair[1]];
        running -= change;
        room = if change > 0 { room + 1 } else { 0 };
        if running > 0 && room > 0 {
            tell(Window::new(since, until), room);
        }
    }
}
