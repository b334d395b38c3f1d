//! Measures the doubt that each flaw of the inputs, and each gap in the lives, casts on a pool.

use super::weights::Weights;
use super::{Doubt, share};
use crate::flaw::{Flaw, FlawKind, Spoil, Spoils};
use crate::record::{Span, Time, Window};
use crate::timeline::gaps::PoolFlaw;
use crate::timeline::{EDGE, Ending, Evidence, History, Life, Phase, PhaseTotals};

/// The unknown last hours of the machines that are up when the data ends are outside what it
/// covers, unless they come to this share of all hours.
const OPEN_SHARE: f64 = 0.05;
/// A machine that is taken to be up, and has been silent for longer, has hours that no life holds.
const LONG_SILENCE: Span = Span::HOUR;
/// A time that is missing may have been this many times as busy as the rest.
const PEAK: f64 = 2.0;
/// Beyond one life in this many, exports do not fit together.
const ONE_LIFE_IN: usize = 10;

/// What is on record in the window. Times are in hours.
pub(super) struct Measures<'a> {
    pub history: &'a History<'a>,
    pub lives: &'a [&'a Life],
    pub window: Window,
    totals: PhaseTotals,
    /// The time that the pool's records cover, inside the window or not.
    period: Window,
}

pub(super) fn doubts(history: &History<'_>, lives: &[&Life], window: Window) -> Vec<Doubt> {
    let measures = Measures {
        history,
        lives,
        window,
        totals: PhaseTotals::of(lives.iter().copied(), window),
        period: history.period().unwrap_or(window),
    };
    let mut parts = measures.of_inputs();
    parts.extend(measures.of_miscounting(&parts));
    parts.extend(measures.of_mismatch());
    parts
        .extend((history.guess.clone()).map(|flaw| Doubt::new(measures.own(flaw), false, |_| 1.0)));
    parts.extend(measures.of_missing_ends());
    parts.extend(measures.of_silent_ends());
    parts.extend(measures.of_runs_beyond_logs());
    parts.extend(measures.of_unfinished_tasks());
    parts.extend(measures.of_unknown_hours());
    parts
}

/// The doubt that a loss casts on the hours of each phase. A small one moves none of them by much
/// of the whole.
fn if_much(lost: f64, whole: f64) -> f64 {
    const MUCH: f64 = 0.05;
    f64::from(lost > MUCH * whole)
}

impl Measures<'_> {
    pub fn hours(&self, counts: impl Fn(Phase) -> bool) -> f64 {
        self.totals.sum(counts).as_hours()
    }

    fn own(&self, flaw: Flaw) -> Flaw {
        flaw.in_pools([self.history.name])
    }

    /// One for each kind of flaw and message, whichever files it is in.
    fn of_inputs(&self) -> Vec<Doubt> {
        let is_here =
            |one: &&PoolFlaw<'_>| !one.spoils.is_empty() && one.flaw.during.meets(self.window);
        let mut flaws = self.history.flaws.iter().filter(is_here).peekable();
        if flaws.peek().is_none() {
            return Vec::new();
        }
        let (weights, mut parts) = (Weights::of(self), Vec::<Doubt>::new());
        let are_lives_guessed = self.are_lives_guessed();
        for one in flaws {
            let records = one
                .records
                .map(|count| count * self.part_inside(one.flaw.during));
            let time = self.share_of_time(one.flaw.during);
            let share_of = |spoil| match records {
                _ if one.flaw.kind == FlawKind::CoarseTimes => weights.of_rounding(spoil, time),
                Some(count) => weights.of_records(spoil, count, one),
                None => (PEAK * time).min(1.0),
            };
            let flaw = Flaw {
                records,
                pools: None,
                spoils: one.spoils,
                ..one.flaw.clone()
            };
            let mut new = Doubt::new(self.own(flaw), one.is_blanked, share_of);
            if are_lives_guessed && one.flaw.spoils.has(Spoil::Machines) {
                let of_boots = one.spoils.without(one.flaw.spoils);
                new.may_inflate = new.may_inflate | Spoils::OF_MACHINES | of_boots;
            }
            let is_like = |old: &&mut Doubt| {
                (old.flaw.kind, old.bounds_idle_time) == (new.flaw.kind, new.bounds_idle_time)
                    && (old.flaw.message == new.flaw.message || !old.flaw.kind.is_of_an_input())
            };
            match parts.iter_mut().find(is_like) {
                Some(old) => {
                    (old.shares.iter_mut().zip(new.shares)).for_each(|(all, more)| *all += more);
                    old.may_inflate = old.may_inflate | new.may_inflate;
                    old.flaw = Flaw::summed([&old.flaw, &new.flaw], |_| ()).swap_remove(0);
                }
                None => parts.push(new),
            }
        }
        parts
    }

    /// Whether it is not plain from an id which life a record is of. Lives then run together or
    /// fall apart where a launch or a stop is lost, and hours in which a machine was off are counted.
    fn are_lives_guessed(&self) -> bool {
        self.lives
            .iter()
            .any(|life| life.evidence != Evidence::Events)
            || self.history.traits().has_reused_names
    }

    /// The lives that do not fit together, where an input has a flaw and lives are told apart by
    /// their times. Each may be a part of one, or several.
    fn of_miscounting(&self, of_inputs: &[Doubt]) -> Option<Doubt> {
        let is_logged = |life: &&&Life| life.evidence == Evidence::Events;
        let logged = Vec::from_iter(self.lives.iter().filter(is_logged).copied());
        let unlogged = Vec::from_iter(self.lives.iter().filter(|life| !is_logged(life)).copied());

        let is_reused = self.history.traits().has_reused_names;
        // Where jobs do not name their machine, each that the log lacks counts as one.
        let tasks: usize = logged.iter().map(|life| life.stints.len()).sum();
        let is_stand_in = |life: &&Life| life.evidence == Evidence::SampledRuns;
        let may_be_shared = tasks * 2 > logged.len() * 3
            || unlogged.len() > ONE_LIFE_IN && unlogged.iter().all(is_stand_in);
        let are_nameless = may_be_shared && unlogged.iter().all(|life| life.stints.len() == 1);
        let cause = of_inputs
            .iter()
            .map(|doubt| &doubt.flaw)
            .find(|flaw| flaw.kind.is_of_an_input());
        let (flaw, muddled) = match cause {
            Some(flaw) if is_reused && !logged.is_empty() => {
                let times = of_inputs
                    .iter()
                    .map(|doubt| doubt.flaw.during)
                    .reduce(Window::hull)?;
                let is_muddled = |life: &&Life| life.lost_events && life.span().meets(times);
                (
                    flaw.clone(),
                    [logged.into_iter().filter(is_muddled).collect(), unlogged].concat(),
                )
            }
            _ if are_nameless => {
                let message = "Some jobs ran on machines that the logs do not show, so the machines \
                               cannot be counted. Export the logs for the same time as the jobs.";
                (
                    self.own(Flaw::new(FlawKind::UnplacedRuns, message)),
                    unlogged,
                )
            }
            _ => return None,
        };
        let hours = PhaseTotals::of(muddled.iter().copied(), self.window)
            .total()
            .as_hours();
        let part = share(muddled.len() as f64, self.lives.len() as f64)
            .max(share(hours, self.hours(|_| true)));
        let spoils = Spoils::OF_MACHINES.without(Spoils::of([Spoil::Advice]));
        Some(Doubt {
            may_inflate: spoils,
            ..Doubt::new(flaw.spoiling(spoils), false, |_| part)
        })
        .filter(|_| part > 0.0)
    }

    /// The share of a flaw's time that lies in the window.
    fn part_inside(&self, during: Window) -> f64 {
        let is_endless = during.since == Window::ALL.since || during.until == Window::ALL.until;
        let recorded =
            Some(during.clip(self.period)).filter(|part| is_endless && part.length() > Span::ZERO);
        let during = recorded.unwrap_or(during);
        share(
            during.clip(self.window).length().as_secs(),
            during.length().as_secs(),
        )
    }

    /// The share of the window's time that a flaw takes, where the window is as long as the records
    /// and the flaw together.
    fn share_of_time(&self, during: Window) -> f64 {
        let inside = during.clip(self.window);
        let whole = self.period.clip(self.window).hull(inside);
        share(inside.length().as_secs(), whole.length().as_secs())
    }

    /// What the timeline itself found, if that shows in the window.
    fn of_mismatch(&self) -> Option<Doubt> {
        let flaw = self.history.flaw.clone()?;
        let is_in_doubt = |life: &&&Life| {
            life.lost_events
                || life.stints.is_empty() && !life.is_from_the_cloud
                || life.is_from_the_cloud && !life.began_with_boot
        };
        // A few machines that stay up can hold much of the time.
        let rented = self.lives.iter().filter(|life| life.is_from_the_cloud);
        let time = PhaseTotals::of(rented.copied(), self.window);
        let is_much = self.lives.iter().filter(is_in_doubt).count() * ONE_LIFE_IN
            > self.lives.len()
            || time[Phase::Unknown] * ONE_LIFE_IN as i64 > time.total();
        is_much.then(|| Doubt::new(self.own(flaw), true, |_| 1.0))
    }

    /// The boots and last waits that no record shows, going by those that one does.
    fn of_missing_ends(&self) -> Option<Doubt> {
        (!self.history.is_hardware).then_some(())?;
        let is_logged = |life: &&&Life| life.evidence == Evidence::Events;
        let has_logs = self.lives.iter().any(|life| is_logged(&life));
        let edge = if has_logs { EDGE } else { Span::SECOND * 2 };
        let is_inside = |at: Time| self.window.contains(at) || at == self.window.until;
        let lacks_start = |life: &&&Life| {
            let has_boot =
                life.began_with_boot || !is_logged(life) && life.ready > Some(life.start);
            !has_boot && is_inside(life.start) && life.start > self.period.since + edge
        };
        let lacks_end = |life: &&&Life| {
            let is_cut = match life.evidence {
                Evidence::Events => {
                    life.ending == Ending::Silent
                        && (life.lost_events || life.lacks_shutdown)
                        && !life.may_hide_work
                }
                _ => life.end() + edge < self.period.until,
            };
            is_cut && is_inside(life.end())
        };
        let starts = self.lives.iter().filter(lacks_start).count();
        let ends = self.lives.iter().filter(lacks_end).count();
        let unlogged = self.lives.iter().filter(|life| !is_logged(life)).count();
        if starts + ends == 0 && (has_logs || unlogged == 0) {
            return None;
        }
        let (lived, overhead) = (self.hours(|_| true), self.hours(Phase::is_overhead));
        let unseen = |count: usize, usual: Option<f64>| match count {
            0 => 0.0,
            _ => usual.map_or(f64::INFINITY, |hours| hours * count as f64),
        };
        let traits = self.history.traits();
        let [first, last] = traits.usual_ends;
        let has_waited = |life: &&&Life| lacks_end(life) && !life.lost_events && is_logged(life);
        let waits = self.lives.iter().filter(has_waited).count();
        let hours = unseen(starts, first)
            + unseen(ends - waits, last)
            + unseen(waits, traits.usual_last_wait);
        let hours = hours.min(f64::MAX);
        let boots = self
            .lives
            .iter()
            .filter(|life| life.began_with_boot)
            .count();
        let message = match has_logs {
            true if starts == 0 => format!(
                "The end of {ends} of its {} machines is not on record, so their last hours are \
                 missing. Export the stops of all its machines, for the same time as the jobs.",
                self.lives.len()
            ),
            true if ends == 0 => format!(
                "The launch of {starts} of its {} machines is not on record, so their first hours \
                 are missing. Export the launches of all its machines, for the same time as the jobs.",
                self.lives.len()
            ),
            true => format!(
                "The launch of {starts} of its {} machines is not on record, nor the end of {ends}, \
                 so their first and last hours are missing. Export the launches and the stops of \
                 all its machines, for the same time as the jobs.",
                self.lives.len()
            ),
            false => "Runs alone do not show boots, or the time from a machine's last task to its \
                      stop. Add the machines' logs or the cloud's records, or give --hardware if the \
                      machines are your own."
                .into(),
        };
        // A replay brings its own boots and last waits. Its hours are not those on record.
        let mut spoils = Spoils::OF_MACHINES.without(Spoils::of([Spoil::Advice]));
        if !has_logs {
            spoils = spoils.without(Spoils::of([Spoil::Machines]));
        }
        let flaw = self.own(Flaw::new(FlawKind::MissingEnds, message).spoiling(spoils));
        Some(Doubt::new(flaw, true, |spoil| match spoil {
            Spoil::IdleTime | Spoil::Overhead if !has_logs => 1.0,
            // Boots are short, so the loss of some tells on their phase long before it does on a sum.
            Spoil::IdleTime => if_much(starts as f64, boots as f64).max(share(hours, overhead)),
            Spoil::Overhead => share(hours, overhead),
            _ => share(hours, lived),
        }))
    }

    /// The time from the last record of each machine that seems to be up to the pool's last record.
    fn of_silent_ends(&self) -> Option<Doubt> {
        (!self.history.is_hardware).then_some(())?;
        let is_open =
            |life: &&Life| life.ending == Ending::Open && life.evidence == Evidence::Events;
        let silences = (self.history.lives.iter().filter(is_open))
            .map(|life| Window::new(life.end(), self.period.until))
            .filter(|silence| silence.length() > LONG_SILENCE && silence.meets(self.window));
        let lengths = Vec::from_iter(silences.map(|silence| silence.clip(self.window).length()));
        let hours = lengths.iter().copied().sum::<Span>().as_hours();
        (hours > 0.0).then_some(())?;
        let message = format!(
            "No stop is on record for {} of its machines, which fell silent before the records \
             end. If they stayed up, {hours:.1} h are missing. Export their stops, or give --until \
             an earlier time.",
            lengths.len()
        );
        let spoils = Spoils::OF_MACHINES.without(Spoils::of([Spoil::Advice]));
        let flaw = self.own(Flaw::new(FlawKind::MissingEnds, message).spoiling(spoils));
        Some(Doubt::new(flaw, true, |spoil| match spoil {
            Spoil::IdleTime | Spoil::Overhead => share(hours, self.hours(Phase::is_overhead)),
            _ => share(hours, self.hours(|_| true)),
        }))
    }

    fn of_runs_beyond_logs(&self) -> Option<Doubt> {
        let all = self.history.traits().runs_beyond_logs.iter();
        let runs = Vec::from_iter(all.filter(|run| self.window.contains(run.since)));
        runs.first()?;
        let message = format!(
            "{} runs took place on its machines before their logs begin or after they end, and are \
             not counted. Export the logs for the same time as the runs.",
            runs.len()
        );
        let hours = runs.iter().map(|run| run.length()).sum::<Span>().as_hours();
        let tasks: usize = self.lives.iter().map(|life| life.stints.len()).sum();
        let of_work = share(hours, self.hours(|phase| phase == Phase::Task))
            .max(share(runs.len() as f64, tasks as f64));
        let spoils = Spoils::of([Spoil::Workload, Spoil::Waits]);
        let flaw = self.own(Flaw::new(FlawKind::MissingJobs, message).spoiling(spoils));
        // They are an export's edge and no burst, so waits bear as many of them as the count does.
        let tolerated = |spoil: Spoil| spoil.tolerance() / Spoil::Workload.tolerance();
        Some(Doubt::new(flaw, true, |spoil| of_work * tolerated(spoil)))
    }

    /// The tasks of which only one end is on record, going by those that have both.
    fn of_unfinished_tasks(&self) -> Option<Doubt> {
        let (mut whole, mut halves, mut cut) = (0, 0, 0);
        for life in self
            .lives
            .iter()
            .filter(|life| life.evidence == Evidence::Events)
        {
            for stint in life
                .tasks()
                .filter(|stint| self.window.contains(stint.start))
            {
                let is_last = !stint.lost_start && stint.finish == life.end();
                let is_first = stint.lost_start && stint.finish == life.start;
                match life.ending {
                    _ if stint.whole => whole += 1,
                    // An export is cut at some time, and so are the tasks that ran then.
                    _ if is_first => {}
                    Ending::Open if is_last => {}
                    Ending::Silent if stint.start == life.end() => cut += 1,
                    _ => halves += 1,
                }
            }
        }
        (halves + cut > 0).then_some(())?;
        let all = whole + halves + cut;
        let message = format!(
            "The start or the finish of {} of its {all} tasks is not on record, so their time is \
             missing. Add the pool's runs, which say when each began and ended.",
            halves + cut
        );
        let worked = self.hours(|phase| phase == Phase::Task);
        let part_of_hours = |tasks: u32| {
            let hours = worked * f64::from(tasks) / f64::from(whole);
            share(hours, self.hours(|_| true))
        };
        let of_tasks = |tasks: u32| share(tasks.into(), all.into());
        let spoils = Spoils::of([Spoil::Workload, Spoil::Machines, Spoil::Money]);
        let flaw = self.own(Flaw::new(FlawKind::MissingEnds, message).spoiling(spoils));
        Some(Doubt::new(flaw, true, |spoil| match spoil {
            _ if whole == 0 => 1.0,
            // Where a machine's log goes on, the time is shown as unknown beside the other phases.
            Spoil::Workload => of_tasks(cut) + part_of_hours(halves),
            _ => part_of_hours(cut),
        }))
    }

    fn of_unknown_hours(&self) -> Option<Doubt> {
        let (unknown, lived) = (self.totals[Phase::Unknown].as_hours(), self.hours(|_| true));
        (unknown > 0.0).then_some(())?;
        let open = self.lives.iter().filter(|life| life.ending == Ending::Open);
        let tails = open.filter_map(|life| {
            life.phases()
                .last()
                .filter(|(phase, _)| *phase == Phase::Unknown)
        });
        let tails: f64 = tails
            .map(|(_, tail)| tail.clip(self.window).length().as_hours())
            .sum();
        let inside = if tails > OPEN_SHARE * lived {
            unknown
        } else {
            unknown - tails
        };
        let of_runs = self
            .lives
            .iter()
            .filter(|life| life.evidence != Evidence::Events);
        let between_runs =
            PhaseTotals::of(of_runs.copied(), self.window)[Phase::Unknown].as_hours();
        let is_logged = self
            .lives
            .iter()
            .any(|life| life.evidence == Evidence::Events);
        let next_step = match is_logged || self.history.is_hardware {
            true => "as records are missing. Export every job and every event, for whole days.",
            false => {
                "as runs do not show what a machine did between them. Add the machines' logs, or \
                      give --current-idle-timeout or --hardware."
            }
        };
        let message = format!(
            "{:.0}% of the hours are unknown, {next_step}",
            (100.0 * unknown / lived).ceil()
        );
        let spoils = Spoils::of([
            Spoil::IdleTime,
            Spoil::Overhead,
            Spoil::Money,
            Spoil::Advice,
        ]);
        let flaw = self.own(Flaw::new(FlawKind::UnknownHours, message).spoiling(spoils));
        Some(Doubt::new(flaw, true, |spoil| match spoil {
            Spoil::IdleTime => if_much(inside, lived),
            Spoil::Overhead => share(inside - 1e-9, self.hours(Phase::is_overhead)),
            // Under a name that is used again, the machine may have been off.
            Spoil::Money if !self.history.is_hardware => share(between_runs, lived),
            Spoil::Advice if is_logged => share(unknown, lived),
            _ => 0.0,
        }))
    }
}
