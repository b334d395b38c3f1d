//! Why tasks waited: each second of each observed wait is given one cause.
//!
//! At every moment the waiting tasks are matched with what the pool had to offer: free slots first,
//! then those on their way. For the tasks that are left over, the state of the whole pool says why.

mod cause;
mod limits;
mod queue;
mod standing;
mod supply;

use std::collections::BTreeMap;

use rayon::prelude::*;

use cause::HeldTable;
pub use cause::WaitCause;
pub(crate) use cause::{Held, Hold, HoursByCause};
pub(crate) use limits::{Limit, UNDER_CAP};
use queue::{Outlook, Queue};
use standing::Availability;
pub(crate) use supply::Offering;
use supply::{BACK_OFF, Gauge, Gauges, OFFERS, Reading};

use super::{Wait, Waits};
use crate::config::Given;
use crate::flaw::Spoil;
use crate::record::{Name, Span, TaskId, Time, Window, pool_names};
use crate::stats;
use crate::timeline::{Evidence, History, Life, Spoilage, Stint};

/// Launches count as on record if they are for this share of the tasks.
const NEARLY_ALL: f64 = 0.9;
/// Longer than any poll or tick. A machine that passes a task over for longer may be unable to run it.
pub(crate) const LONGEST_PICKUP: Span = Span::secs(120);
/// Tasks of each size have a queue of their own, unless there are more sizes than this.
const MOST_SIZES: usize = 32;

/// A task whose wait is on record.
#[derive(Clone, Copy)]
pub(crate) struct Waiter<'a> {
    pub life: &'a Life,
    pub stint: &'a Stint,
    pub wait: Wait,
    /// From then on only its own machines could take it.
    bound: Time,
    /// When the last of those was up.
    ready: Time,
    /// Not every machine of its size can run it.
    is_choosy: bool,
}

impl Waiter<'_> {
    pub fn during(&self) -> Window {
        Window::new(self.wait.since, self.wait.since + self.wait.length)
    }

    fn in_queue(&self) -> Window {
        Window::new(self.wait.since, self.bound)
    }

    fn while_bound(&self) -> [(Hold, Window); 2] {
        [
            (Hold::Booting, Window::new(self.bound, self.ready)),
            (Hold::Free, Window::new(self.ready, self.during().until)),
        ]
    }

    fn is_passed_over(&self, held: Held<'_>) -> bool {
        self.is_choosy && held.by(&[Hold::Free, Hold::Standby]) > LONGEST_PICKUP
    }
}

/// How far the records of a day go.
#[derive(Clone, Copy, PartialEq)]
enum Sight {
    Whole,
    NoLaunches,
    /// Tasks are missing, or clocks differ, so none can be matched with a machine.
    NoQueue,
}

/// By the size of machine that tasks need. [`Name::NONE`] is any. They are large, so they are made
/// for each use.
type Queues = BTreeMap<Name, Gauges>;

/// The account of one pool's waiting.
pub(crate) struct Waiting<'a> {
    history: &'a History<'a>,
    pub offering: Offering,
    /// In order of arrival.
    waiters: Vec<Waiter<'a>>,
    /// For each of those.
    held: HeldTable,
    /// The sizes of machine that have a queue each. Where there is none, all tasks share one.
    sizes: Vec<Name>,
    machine_limits: BTreeMap<Time, Option<Limit>>,
    pub task_limit: Option<Limit>,
    /// It takes the place of the queues, where machines are always there.
    availability: Option<Availability<'a>>,
    usual_sight: Sight,
    flawed_days: BTreeMap<Time, Sight>,
}

impl<'a> Waiting<'a> {
    /// `None` where no record says when tasks could have started. It holds for the tasks that started in
    /// `window`, and is the same however much more of the history was read.
    pub fn of(history: &'a History<'a>, given: &Given<'_>, window: Window) -> Option<Waiting<'a>> {
        let waiters = waiters(history, given);
        waiters.first()?;
        let days = history.period()?.clip(window).whole_days();
        let ours = waiters.iter().filter(|one| days.contains(one.stint.start));
        let shows_launch =
            |life: &Life| life.evidence == Evidence::Events && !history.lacks_boot(life);
        let logged = stats::mean(ours.map(|one| f64::from(shows_launch(one.life))));
        let mut waiting = Waiting {
            history,
            offering: Offering::of(history, given, days),
            held: HeldTable::default(),
            sizes: Vec::new(),
            machine_limits: BTreeMap::new(),
            task_limit: Limit::of_tasks(given),
            usual_sight: match logged >= NEARLY_ALL {
                true => Sight::Whole,
                false => Sight::NoLaunches,
            },
            availability: (history.inventory.as_ref()).map(|all| Availability::of(history, all)),
            flawed_days: flawed_days(history),
            waiters,
        };
        if let Some(availability) = &waiting.availability {
            waiting.held = waiting.account_at_machines(availability);
            return Some(waiting);
        }
        let whole = waiting.gauges(Name::NONE, given);
        // Where tasks are packed, a cap counts machines under any name.
        let slots = history.packing().map_or(waiting.offering.slots, |_| 1);
        waiting.machine_limits = limits::of_machines(&whole, history, given, slots, days);
        waiting.sizes = waiting.sizes().unwrap_or_default();
        let queues = match waiting.sizes.is_empty() {
            true => Queues::from([(Name::NONE, whole)]),
            false => waiting.queues(given),
        };
        waiting.held = waiting.account(&queues, |_, _, _| ());
        Some(waiting)
    }

    /// The tasks that started within `window`, in order of arrival.
    pub fn tasks(&self, window: Window) -> impl Iterator<Item = (&Waiter<'a>, Held<'_>)> + Clone {
        let all = (self.waiters.iter().enumerate()).map(|(place, one)| (one, self.held.of(place)));
        all.filter(move |(waiter, _)| window.contains(waiter.stint.start))
    }

    /// Some of those tasks' waits, summed up.
    pub fn summary<'w>(
        tasks: impl Iterator<Item = (&'w Waiter<'w>, Held<'w>)> + Clone,
    ) -> Option<Waits> {
        Some(Waits {
            hours_by_cause: Some(HoursByCause::of(tasks.clone().map(|(_, held)| held))),
            ..Waits::of(tasks.map(|(waiter, _)| waiter.wait))?
        })
    }

    pub fn machine_limit(&self, at: Time) -> Option<Limit> {
        // A wait can begin before the first day.
        let mut days = self
            .machine_limits
            .range(..=at)
            .next_back()
            .into_iter()
            .chain(&self.machine_limits);
        *days.next()?.1
    }

    /// Each run of a task, with its wait stretch by stretch.
    pub fn story(
        &self,
        task: TaskId,
        given: &Given<'_>,
    ) -> Vec<(&Waiter<'a>, Vec<(Hold, Window)>)> {
        let queues = self.queues(given);
        let runs = (0..self.waiters.len()).filter(|&place| self.waiters[place].stint.task == task);
        let of_run = |place: usize| {
            let (waiter, mut stretches) = (&self.waiters[place], Vec::new());
            self.account(&queues, |queue, during, outlook| {
                if waiter.in_queue().contains(during.since) && queue.0 == self.queue_of(waiter) {
                    stretches.push((queue.1.hold_of(place, waiter.bound, outlook), during));
                }
            });
            match &self.availability {
                Some(all) => {
                    self.at_machines(all, waiter, |hold, during| stretches.push((hold, during)))
                }
                None => stretches.extend(waiter.while_bound()),
            }
            stretches.retain(|(_, during)| during.length() > Span::ZERO);
            if self.availability.is_none()
                && self.held.of(place).by(&[Hold::PassedOver]) > Span::ZERO
            {
                let free = stretches
                    .iter_mut()
                    .filter(|one| one.0.cause() == WaitCause::Pickup);
                free.for_each(|(hold, _)| *hold = Hold::PassedOver);
            }
            stretches.dedup_by(|next, last| {
                last.1.until = if next.0 == last.0 {
                    next.1.until
                } else {
                    last.1.until
                };
                next.0 == last.0
            });
            (waiter, stretches)
        };
        runs.map(of_run).collect()
    }

    fn account_at_machines(&self, all: &Availability<'_>) -> HeldTable {
        /// A row takes far more room than the table does, so few are made at a time.
        const BATCH: usize = 4096;
        let of_waiter = |waiter| {
            let mut lengths = [Span::ZERO; Hold::ALL.len()];
            self.at_machines(all, waiter, |hold, during| {
                lengths[hold as usize] += during.length()
            });
            lengths
        };
        let of_batch = |batch| -> Vec<_> { <[_]>::par_iter(batch).map(of_waiter).collect() };
        let rows = self.waiters.chunks(BATCH).flat_map(of_batch);
        let mut held = HeldTable::new(self.waiters.len());
        for (place, lengths) in rows.enumerate() {
            for (hold, length) in Hold::ALL.into_iter().zip(lengths) {
                held.add(place, hold, length);
            }
        }
        held
    }

    fn at_machines(
        &self,
        all: &Availability<'_>,
        waiter: &Waiter<'_>,
        mut tell: impl FnMut(Hold, Window),
    ) {
        let wait = waiter.during();
        let days = self
            .flawed_days
            .range(wait.since.floor(Span::DAY)..=wait.until);
        match { days }.any(|(_, &sight)| sight == Sight::NoQueue) {
            true => tell(Hold::Unseen, wait),
            false => all.stretches(waiter, tell),
        }
    }

    /// The kinds of machine, if every task says that it needs the kind that it ran on.
    fn sizes(&self) -> Option<Vec<Name>> {
        let size = |Waiter { life, stint, .. }: &Waiter<'_>| {
            let needed = self.history.run_of(life, stint)?.size;
            (!needed.is_none() && needed == life.instance_type).then_some(needed)
        };
        let mut sizes = stats::sorted(self.waiters.iter().map(size).collect::<Option<Vec<_>>>()?);
        sizes.dedup();
        (2..=MOST_SIZES).contains(&sizes.len()).then_some(sizes)
    }

    fn queue_of(&self, waiter: &Waiter<'_>) -> Name {
        match self.sizes.is_empty() {
            true => Name::NONE,
            false => waiter.life.instance_type,
        }
    }

    fn queues(&self, given: &Given<'_>) -> Queues {
        let sizes = match &self.sizes[..] {
            _ if self.availability.is_some() => &[],
            [] => &[Name::NONE][..],
            sizes => sizes,
        };
        sizes
            .iter()
            .map(|&size| (size, self.gauges(size, given)))
            .collect()
    }

    fn gauges(&self, size: Name, given: &Given<'_>) -> Gauges {
        let (history, mut gauges) = (self.history, Gauges::default());
        let is_of_size = |life: &Life| size.is_none() || life.instance_type == size;
        for life in &history.lives {
            let gone = life.stopped.unwrap_or(life.end());
            gauges.add(
                Gauge::Machines,
                Window::new(self.offering.asked(life), gone),
                1,
            );
            if is_of_size(life) {
                self.offering.offers(life, |hold, during, slots| {
                    gauges.add(Gauge::Offer(hold), during, slots as i32)
                });
            }
        }
        for waiter in self.waiters.iter().filter(|waiter| is_of_size(waiter.life)) {
            gauges.add(Gauge::Waiting, waiter.in_queue(), 1);
            for (hold, during) in waiter.while_bound() {
                gauges.add(Gauge::Offer(hold), during, -1);
            }
        }
        if let Some(limit) = self.task_limit {
            let runs = history.runs_under(limit.knob.and_then(|knob| given.sharers_of(knob)));
            for (started, resolved) in runs.filter_map(|run| run.started.zip(run.resolved)) {
                gauges.add(Gauge::Running, Window::new(started, resolved), 1);
            }
        }
        let launches = (history
            .lives
            .iter()
            .take_while(|_| !history.refusals.is_empty()))
        .filter(|life| life.began_with_boot);
        let launches = stats::sorted(launches.map(|life| self.offering.asked(life)));
        for at in history.refusals.iter().map(|refusal| refusal.at) {
            let next = launches.get(launches.partition_point(|&launch| launch <= at));
            let until = (at + BACK_OFF).min(*next.unwrap_or(&Time::LATEST));
            gauges.add(Gauge::Refusals, Window::new(at, until), 1);
        }
        gauges.sorted()
    }

    fn outlook(&self, at: Time, reading: &Reading) -> Outlook {
        let day = at.floor(Span::DAY);
        let sight = *self.flawed_days.get(&day).unwrap_or(&self.usual_sight);
        let headroom = reading.headroom(self.task_limit);
        // Records that lack machines or tasks can look like a limit.
        let is_sure = |limit: &Limit| limit.knob.is_some() || sight == self.usual_sight;
        let limit = self.machine_limit(at).filter(is_sure);
        let is_full = limit.is_some_and(|limit| limit.is_reached_by(reading.of(Gauge::Machines)));
        let rest = match () {
            _ if headroom.is_some() => Hold::TaskLimit,
            _ if sight == Sight::NoQueue => Hold::Unseen,
            _ if is_full && limit.is_some_and(|limit| limit.knob.is_some()) => Hold::MachineLimit,
            _ if reading.of(Gauge::Refusals) > 0 => Hold::Refused,
            _ if is_full || self.history.is_hardware => Hold::MachineLimit,
            _ if sight == Sight::NoLaunches => Hold::Unseen,
            _ => Hold::Unasked,
        };
        let most = match sight {
            Sight::NoQueue => 0,
            _ => headroom.unwrap_or(u32::MAX),
        };
        let mut offered = 0;
        let edges = OFFERS.map(|hold| {
            offered += reading.of(Gauge::Offer(hold));
            offered.min(most) as usize
        });
        Outlook { edges, rest }
    }

    /// `watch` is shown each queue at the start of each stretch in which it has tasks.
    fn account(
        &self,
        queues: &Queues,
        mut watch: impl FnMut((Name, &Queue<'_>), Window, &Outlook),
    ) -> HeldTable {
        let mut held = HeldTable::new(self.waiters.len());
        for (&size, gauges) in queues {
            let queued = self.waiters.iter().enumerate().filter(|(_, waiter)| {
                waiter.wait.since < waiter.bound && self.queue_of(waiter) == size
            });
            let (mut arrivals, mut queue) = (queued.peekable(), Queue::new(&mut held));
            let busy = gauges
                .readings()
                .filter(|(_, now)| now.of(Gauge::Waiting) > 0);
            for (during, reading) in busy {
                while let Some((place, waiter)) =
                    arrivals.next_if(|(_, next)| next.wait.since <= during.since)
                {
                    queue.join(place, waiter.in_queue());
                }
                let outlook = self.outlook(during.since, &reading);
                watch((size, &queue), during, &outlook);
                queue.pass(during, &outlook);
            }
        }
        for (place, waiter) in self.waiters.iter().enumerate() {
            for (hold, during) in waiter.while_bound() {
                held.add(place, hold, during.length());
            }
            if waiter.is_passed_over(held.of(place)) {
                held.rename(place, Hold::Free, Hold::PassedOver);
                held.rename(place, Hold::Standby, Hold::PassedOver);
            }
        }
        held
    }
}

/// In order of arrival.
fn waiters<'a>(history: &'a History<'a>, given: &Given<'_>) -> Vec<Waiter<'a>> {
    if history.runs.is_empty() || history.hides_waits {
        return Vec::new();
    }
    let binds = history.builder.binds_tasks;
    let has_kinds = binds
        || pool_names(history.name).count() > 1
        || given
            .get(|stated| stated.has_several_queues.then_some(()))
            .is_some();
    // A task on several machines waits for the last of them.
    let mut boots: BTreeMap<(TaskId, Time), Window> = BTreeMap::new();
    let stints =
        || (history.lives.iter()).flat_map(|life| life.stints.iter().map(move |one| (life, one)));
    for (life, stint) in stints().filter(|_| binds) {
        if Wait::of(history, life, stint).is_some_and(|wait| wait.for_launch == Some(true)) {
            let boot = Window::new(life.start, life.ready.unwrap_or(stint.start));
            let all = boots.entry((stint.task, stint.start)).or_insert(boot);
            *all = all.hull(boot);
        }
    }
    let waiter = |(life, stint): (&'a Life, &'a Stint)| {
        let wait = Wait::of(history, life, stint).filter(|_| stint.node == 0)?;
        let end = wait.since + wait.length;
        let boot = match boots.get(&(stint.task, stint.start)) {
            Some(&boot) if stint.boot == Span::ZERO => boot,
            _ => Window::new(end - stint.boot, end),
        };
        let bound = boot.since.clamp(wait.since, end);
        Some(Waiter {
            life,
            stint,
            wait,
            bound,
            ready: boot.until.clamp(bound, end),
            is_choosy: has_kinds || life.evidence != Evidence::Events,
        })
    };
    // With a place for each, they are written where they stay, and take no room twice.
    let all: Vec<_> = Vec::from_iter(stints())
        .into_par_iter()
        .map(waiter)
        .collect();
    #[expect(
        clippy::filter_map_identity,
        reason = "`flatten` would not reuse the memory"
    )]
    let mut all = Vec::from_iter(all.into_iter().filter_map(|waiter| waiter));
    all.par_sort_unstable_by_key(|one| {
        let (life, stint) = (std::ptr::from_ref(one.life), std::ptr::from_ref(one.stint));
        (one.wait.since, life, stint)
    });
    all
}

fn flawed_days(history: &History<'_>) -> BTreeMap<Time, Sight> {
    let is_flawed = !history.flaws.is_empty() || history.flaw.is_some();
    let Some(period) = is_flawed.then(|| history.period()).flatten() else {
        return BTreeMap::new();
    };
    let sight = |day: Window| {
        let spoilage = Spoilage::in_window(history, day);
        match () {
            _ if spoilage.hides(Spoil::Workload) || history.is_skewed() => Some(Sight::NoQueue),
            _ => spoilage.hides(Spoil::Machines).then_some(Sight::NoLaunches),
        }
    };
    let days = period.pieces(Span::DAY);
    (days.filter_map(|day| Some((day.since.floor(Span::DAY), sight(day)?)))).collect()
}
