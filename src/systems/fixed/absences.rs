//! No export says when a machine was offline. But one that stands free beside a task that it could run
//! is away, until it takes work again.

use super::renames::Starts;
use crate::record::{Level, Run, Span, Time, Window, part};
use crate::stats::{self, ratio};
use crate::timeline::{Ending, Inventory, Life, Machine, Phase, PoolRecords};
use crate::waste::LONGEST_PICKUP;

/// A longer clean-up after every task is taken for work that the export lacks.
const LONGEST_CLEANUP: Span = Span::secs(600);
/// A task that starts this soon found its machine asking for work.
const AT_ONCE: Span = Span::secs(10);
/// An absence is an outage if it is this long, and this many tasks waited in it.
const OUTAGE: (Span, usize) = (Span::secs(2 * 3600), 3);
/// A machine that is missed for this long at an end of the records is not in the pool then.
const TURNOVER: Span = Span::DAY;
/// Work seems to be missing if there are this many pauses. The share that they take of the time in which
/// machines had tasks waiting is then about the share that is missing. From the first, idle time is not
/// known, and from the second, nothing is.
const HIDDEN_WORK: (usize, f64, f64) = (15, 0.04, 0.1);
/// So it is if all machines are away together this often, for this share of the long waits.
const ALL_AWAY: (usize, f64) = (10, 0.1);

/// A long wait in one lane.
#[derive(Clone, Copy)]
struct LongWait<'a> {
    run: &'a Run,
    during: Window,
}

/// For each lane, the times from which some task went on waiting for longer than a handover.
struct Backlog {
    by_lane: Vec<Vec<Window>>,
    handover: Span,
}

impl Backlog {
    fn of(waits: &[Vec<LongWait<'_>>], handover: Span) -> Backlog {
        let early =
            |wait: &LongWait<'_>| Window::new(wait.during.since, wait.during.until - handover);
        let stretches = |waits: &Vec<LongWait<'_>>| Level::of(waits.iter().map(early)).stretches();
        Backlog {
            by_lane: waits.iter().map(stretches).collect(),
            handover,
        }
    }

    /// From the first to the last time in a gap at which a task of these lanes was left waiting.
    fn ignored(&self, lanes: &[usize], gap: Window) -> Option<Window> {
        let early = Window::new(gap.since, gap.until - self.handover);
        (early.since < early.until).then_some(())?;
        let in_lane = |&lane: &usize| {
            let all = &self.by_lane[lane];
            let from = all.partition_point(|stretch| stretch.until <= early.since);
            let met = all.get(from..all.partition_point(|stretch| stretch.since < early.until))?;
            Some(met.first()?.hull(*met.last()?).clip(early))
        };
        let ignored = lanes.iter().filter_map(in_lane).reduce(Window::hull)?;
        Some(Window::new(ignored.since, ignored.until + self.handover))
    }
}

/// A time in which a machine ran nothing, with the wait of the task that ended it.
#[derive(Clone, Copy)]
struct Gap {
    during: Window,
    next_wait: Option<Span>,
}

/// Why the export seems to lack some of the machines' jobs.
pub(super) struct Partial {
    pub sign: String,
    /// So much that the jobs are not the pool's work.
    pub is_gross: bool,
}

pub(super) struct Search<'a> {
    pub pool: &'a PoolRecords<'a>,
    pub lives: &'a [Life],
    pub period: Window,
    pub starts: &'a Starts,
    /// For each run.
    pub is_sure: &'a [bool],
}

impl Search<'_> {
    /// Fills in each machine's absences and tenure. Returns why the export seems partial, if it does.
    pub fn fill_in(&self, inventory: &mut Inventory) -> Option<Partial> {
        let gaps = Vec::from_iter(self.lives.iter().map(|life| self.gaps(life)));
        let handover = LONGEST_PICKUP + self.usual_cleanup();
        let mut lanes = vec![Vec::new(); self.lives.len()];
        for (place, lane) in inventory.lanes.iter().enumerate() {
            lane.proven
                .iter()
                .for_each(|&machine| lanes[machine].push(place));
        }
        let mut waits = self.long_waits(inventory, handover);
        inventory.longest_handover = handover;
        inventory.held = take_held(&mut waits, &gaps, &lanes, handover)
            .map(|run| run.task)
            .collect();
        let backlog = Backlog::of(&waits, handover);
        let levels = |waits: &Vec<LongWait<'_>>| Level::of(waits.iter().map(|wait| wait.during));
        let levels = Vec::from_iter(waits.iter().map(levels));

        for (place, machine) in inventory.machines.iter_mut().enumerate() {
            let lanes = &lanes[place];
            let waited_in = |during: Window| {
                let count =
                    |level: &Level| level.started_by(during.until) - level.ended_by(during.since);
                lanes
                    .iter()
                    .map(|&lane| count(&levels[lane]) as usize)
                    .sum::<usize>()
            };
            // If one push waited and nothing else happened, it may only have been held.
            let is_eventful = |during: Window| {
                let inside = Window::new(during.since + handover, during.until - handover);
                let came =
                    |level: &Level| level.started_by(inside.until) > level.started_by(inside.since);
                self.starts.within(inside) > 0.0 || lanes.iter().any(|&lane| came(&levels[lane]))
            };
            for gap in &gaps[place] {
                let Some(mut absence) = backlog.ignored(lanes, gap.during) else {
                    continue;
                };
                if gap.next_wait > Some(AT_ONCE) {
                    absence.until = gap.during.until;
                }
                match absence.length() >= OUTAGE.0
                    && waited_in(absence) >= OUTAGE.1
                    && is_eventful(absence)
                {
                    true => machine.outages.push(absence),
                    false => machine.pauses.push(absence),
                }
            }
            self.find_tenure(machine, &self.lives[place]);
        }
        let all_away = self.all_away(&waits).map(|sign| Partial {
            sign,
            is_gross: true,
        });
        all_away.or_else(|| self.hidden_work(inventory))
    }

    fn wait_before(&self, life: &Life, place: usize) -> Option<Span> {
        let stint = life.stints.get(place)?;
        let mut runs = part(self.pool.runs, |run| run.task, stint.task).iter();
        runs.find(|run| run.started == Some(stint.start))?.wait()
    }

    /// Those before its first task and after its last too.
    fn gaps(&self, life: &Life) -> Vec<Gap> {
        let between = life.phases().filter(|&(phase, _)| phase == Phase::Idle);
        let last = Window::new(life.end(), self.period.until);
        let all = [Window::new(self.period.since, life.start)].into_iter();
        let all = (all.chain(between.map(|(_, gap)| gap)))
            .chain((life.ending != Ending::Open).then_some(last));
        let gap = |during: Window| Gap {
            next_wait: self.wait_before(
                life,
                life.stints.partition_point(|one| one.start < during.until),
            ),
            during,
        };
        all.filter(|gap| gap.length() > LONGEST_PICKUP)
            .map(gap)
            .collect()
    }

    /// Each gap before a task that was already waiting, and that task's length.
    fn handovers(&self) -> impl Iterator<Item = (Span, Span)> {
        self.lives.iter().flat_map(move |life| {
            (1..life.stints.len()).filter_map(move |place| {
                let (last, next) = (&life.stints[place - 1], &life.stints[place]);
                let gap = next.start - last.finish;
                let was_waiting = last.whole && self.wait_before(life, place)? > gap.max(AT_ONCE);
                was_waiting.then_some((gap.max(Span::ZERO), next.finish - next.start))
            })
        })
    }

    /// What even the quicker handovers take, as where machines restart between tasks.
    fn usual_cleanup(&self) -> Span {
        const FEWEST_HANDOVERS: usize = 20;
        let gaps = stats::sorted(self.handovers().map(|(gap, _)| gap));
        let usual = stats::quantile(&gaps, 0.1).filter(|_| gaps.len() >= FEWEST_HANDOVERS);
        usual
            .filter(|&usual| usual <= LONGEST_CLEANUP)
            .unwrap_or_default()
    }

    /// By lane. Machines are kept free for a task that needs several, so no wait beside one tells.
    fn long_waits(&self, inventory: &Inventory, handover: Span) -> Vec<Vec<LongWait<'_>>> {
        let wait = |run: &Run| Some(Window::new(run.scheduled?, run.started.or(run.resolved)?));
        let wide = self.pool.runs.iter().filter(|run| run.node == 1);
        let wide = Level::of(wide.filter_map(wait));
        let mut waits = vec![Vec::new(); inventory.lanes.len()];
        for (place, run) in self.pool.runs.iter().enumerate() {
            let tells = |during: &Window| {
                during.length() > handover
                    && wide.started_by(during.until) == wide.ended_by(during.since)
            };
            let during = wait(run).filter(|_| self.is_sure[place]).filter(tells);
            let lane = &mut waits[usize::from(inventory.lanes_of_runs[place])];
            lane.extend(during.map(|during| LongWait { run, during }));
        }
        waits
    }

    /// A machine that is missed at an end of the records joined the pool late, or has left it.
    fn find_tenure(&self, machine: &mut Machine, life: &Life) {
        let is_missed = |silence: Window| {
            let is_shown = machine.outages.iter().any(|outage| outage.meets(silence));
            silence.length() >= TURNOVER
                && (is_shown || self.starts.misses(life.stints.len(), life.span(), silence))
        };
        let has_joined = is_missed(Window::new(self.period.since, life.start));
        let has_left = is_missed(Window::new(life.end(), self.period.until));
        machine.tenure = Window::ALL;
        if has_left {
            machine.tenure.until = life.end();
            machine.pauses.retain(|pause| pause.since < life.end());
        }
        if has_joined {
            machine.tenure.since = life.start;
            for absences in [&mut machine.outages, &mut machine.pauses] {
                absences.retain(|absence| absence.since >= life.start);
            }
        }
    }

    /// Work does not wait while every machine stands free, so if it often seems to, they were running
    /// jobs that the export lacks.
    fn all_away(&self, waits: &[Vec<LongWait<'_>>]) -> Option<String> {
        let phases = self.lives.iter().flat_map(Life::phases);
        let busy = Level::of(
            phases
                .filter(|one| one.0 != Phase::Idle)
                .map(|(_, spell)| spell),
        );
        let amid = |wait: &LongWait<'_>| wait.during.since + wait.during.length() / 2;
        let moments = Vec::from_iter(waits.iter().flatten().map(amid));
        let lulls = moments.iter().filter(|&&at| busy.at(at) == 0);
        let lulls = stats::sorted(lulls.map(|&at| busy.started_by(at)));
        let mut sizes = stats::sorted(lulls.chunk_by(|a, b| a == b).map(<[u32]>::len));
        let times = sizes.len();
        // The few longest may be true outages.
        sizes.truncate(times.saturating_sub(3));
        let share = ratio(sizes.iter().sum::<usize>() as f64, moments.len() as f64);
        (times >= ALL_AWAY.0 && share > ALL_AWAY.1).then(|| {
            format!("all of them had no run at {times} separate times at which work was waiting")
        })
    }

    fn hidden_work(&self, inventory: &Inventory) -> Option<Partial> {
        let pauses = || {
            inventory
                .machines
                .iter()
                .flat_map(|machine| &machine.pauses)
        };
        // A long one is no job, and must not outweigh the rest.
        let worked = stats::sorted(self.handovers().map(|(_, length)| length));
        let longest = *worked.last()?;
        let paused: Span = pauses().map(|pause| pause.length().min(longest)).sum();
        let worked: Span = worked.into_iter().sum();
        let share = ratio(paused.as_secs(), (paused + worked).as_secs());
        (pauses().count() >= HIDDEN_WORK.0 && share > HIDDEN_WORK.1).then(|| Partial {
            sign: format!(
                "they had no run for {:.0}% of the time in which work was waiting for them",
                100.0 * share
            ),
            is_gross: share > HIDDEN_WORK.2,
        })
    }
}

/// Takes out the tasks that a free machine left waiting, and then passed over for a new one. It was
/// not away: an approval or a limit held them.
fn take_held<'a>(
    waits: &mut [Vec<LongWait<'a>>],
    gaps: &[Vec<Gap>],
    lanes: &[Vec<usize>],
    handover: Span,
) -> impl Iterator<Item = &'a Run> + use<'a> {
    let backlog = Backlog::of(waits, handover);
    let mut passings: Vec<Vec<Time>> = vec![Vec::new(); waits.len()];
    for (gaps, lanes) in gaps.iter().zip(lanes) {
        for gap in gaps
            .iter()
            .filter(|gap| gap.next_wait.is_some_and(|wait| wait <= AT_ONCE))
        {
            let is_ignored = |&&lane: &&usize| {
                (backlog.ignored(&[lane], gap.during))
                    .is_some_and(|it| it.until >= gap.during.until)
            };
            (lanes.iter().filter(is_ignored))
                .for_each(|&lane| passings[lane].push(gap.during.until));
        }
    }
    let mut held = Vec::new();
    for (waits, passings) in waits.iter_mut().zip(passings) {
        let passings = stats::sorted(passings);
        let is_held = |wait: &mut LongWait<'_>| {
            let first = passings.partition_point(|&at| at < wait.during.since + handover);
            passings
                .get(first)
                .is_some_and(|&at| at < wait.during.until)
        };
        held.extend(waits.extract_if(.., is_held).map(|wait| wait.run));
    }
    held.into_iter()
}
