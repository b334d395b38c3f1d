//! How much of each of a pool's figures its flaws put in doubt, within one window.
//!
//! Each flaw puts a share of a figure in doubt, and the shares add up. Past
//! [`Spoil::tolerance`] the figure is not known.

use super::gaps::PoolFlaw;
use super::{Ending, Evidence, History, Life, Phase, PhaseTotals};
use crate::flaw::{Figure, Flaw, FlawKind, Spoil, Spoils};
use crate::record::{Record, Run, Span, Time, Window};
use crate::stats;

/// An export is cut at some time, so lives near its ends lack their other ends by nature.
const EDGE: Span = Span::secs(2 * 3600);
/// The unknown last hours of the machines that are up when the data ends are outside what it
/// covers, unless they come to this share of all hours.
const OPEN_SHARE: f64 = 0.05;
/// A time that is missing may have been this many times as busy as the rest.
const PEAK: f64 = 2.0;
/// Beyond one life in this many, exports do not fit together.
const ONE_LIFE_IN: usize = 10;

#[derive(Clone, Debug, Default)]
pub(crate) struct Spoilage {
    parts: Vec<Doubt>,
    /// Flaws whose own figure is already marked.
    named: Vec<Flaw>,
}

#[derive(Clone, Debug)]
struct Doubt {
    flaw: Flaw,
    /// Of each figure, in the order of [`Spoil::ALL`].
    shares: [f64; 7],
    /// Idle time on record is no more than the true one.
    bounds_idle_time: bool,
    /// The figures that it can make too high, and so leaves no bound on.
    may_inflate: Spoils,
}

/// What is on record in the window. Times are in hours.
struct Measures<'a> {
    history: &'a History<'a>,
    lives: &'a [&'a Life],
    window: Window,
    totals: PhaseTotals,
    /// The time that the pool's records cover, inside the window or not.
    period: Window,
}

/// `part` of `whole`, and all of it if there is no whole.
fn share(part: f64, whole: f64) -> f64 {
    if part > 0.0 {
        part / whole.max(part)
    } else {
        0.0
    }
}

impl Doubt {
    fn new(flaw: Flaw, bounds_idle_time: bool, share_of: impl Fn(Spoil) -> f64) -> Doubt {
        let shares = Spoil::ALL.map(|spoil| {
            if flaw.spoils.has(spoil) {
                share_of(spoil)
            } else {
                0.0
            }
        });
        Doubt {
            may_inflate: if flaw.kind.leaves_a_bound() {
                Spoils::NONE
            } else {
                Spoils::ALL
            },
            flaw,
            shares,
            bounds_idle_time,
        }
    }
}

impl Spoilage {
    /// Of all the lives in the window.
    pub fn in_window(history: &History<'_>, window: Window) -> Spoilage {
        Spoilage::of(history, &Vec::from_iter(history.lives_in(window)), window)
    }

    pub fn of(history: &History<'_>, lives: &[&Life], window: Window) -> Spoilage {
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
        parts.extend(
            (history.guess.clone()).map(|flaw| Doubt::new(measures.own(flaw), false, |_| 1.0)),
        );
        parts.extend(measures.of_missing_ends());
        parts.extend(measures.of_unknown_hours());
        Spoilage {
            parts,
            named: Vec::new(),
        }
    }

    /// Adds one that spoils the whole of some figures.
    pub fn add(&mut self, flaw: Flaw) {
        self.parts.push(Doubt::new(flaw, true, |_| 1.0));
    }

    /// Lists one among its flaws that hides no figure of its own.
    pub fn name(&mut self, flaw: Flaw) {
        self.named.push(flaw);
    }

    /// A bill has the hours that no log shows.
    pub fn trust_the_bill(&mut self) {
        let is_answered = |doubt: &&mut Doubt| {
            matches!(
                doubt.flaw.kind,
                FlawKind::MissingEnds | FlawKind::UnknownHours | FlawKind::UnpricedHours
            )
        };
        for doubt in self.parts.iter_mut().filter(is_answered) {
            doubt.shares[Spoil::Money as usize] = 0.0;
        }
    }

    fn exceeds(&self, spoil: Spoil, counts: impl Fn(&Doubt) -> bool) -> bool {
        let counted = self.parts.iter().filter(|doubt| counts(doubt));
        counted
            .map(|doubt| doubt.shares[spoil as usize])
            .sum::<f64>()
            > spoil.tolerance()
    }

    pub fn hides(&self, spoil: Spoil) -> bool {
        self.exceeds(spoil, |_| true)
    }

    /// `value` is what the records give, and `least` what it cannot be under.
    pub fn bounded<T>(&self, spoil: Spoil, value: T, least: T) -> Figure<T> {
        let is_of_idle_time = matches!(spoil, Spoil::IdleTime | Spoil::Overhead);
        let may_be_too_high = |doubt: &Doubt| {
            doubt.may_inflate.has(spoil) || is_of_idle_time && !doubt.bounds_idle_time
        };
        match () {
            _ if !self.hides(spoil) => Figure::Known(value),
            _ if self.exceeds(spoil, may_be_too_high) => Figure::Unknown,
            _ => Figure::AtLeast(least),
        }
    }

    pub fn figure<T: Copy>(&self, spoil: Spoil, value: T) -> Figure<T> {
        self.bounded(spoil, value, value)
    }

    /// The number of instances or of tasks. One whose times are in doubt is still counted.
    pub fn count(&self, spoil: Spoil, count: usize) -> Figure<usize> {
        let loses_some = |doubt: &Doubt| {
            !matches!(
                doubt.flaw.kind,
                FlawKind::MissingEnds | FlawKind::MissingFact
            )
        };
        match self.exceeds(spoil, loses_some) {
            true => self.figure(spoil, count),
            false => Figure::Known(count),
        }
    }

    /// Whether boots and other short phases can be timed.
    pub fn has_seconds(&self) -> bool {
        !self.exceeds(Spoil::Advice, |doubt| {
            doubt.flaw.kind == FlawKind::CoarseTimes
        })
    }

    /// The flaws that have a fair part in hiding some figure, each with the figures that it hides.
    pub fn flaws(&self) -> Vec<Flaw> {
        let mut causes: Vec<Flaw> = Vec::new();
        let hidden: Spoils = Spoil::ALL
            .into_iter()
            .filter(|&spoil| self.hides(spoil))
            .collect();
        for doubt in &self.parts {
            let fair = |spoil: Spoil| spoil.tolerance() / (2 * self.parts.len()) as f64;
            let spoils: Spoils = (hidden.iter())
                .filter(|&spoil| doubt.shares[spoil as usize] > fair(spoil))
                .collect();
            causes.extend((!spoils.is_empty()).then(|| doubt.flaw.clone().spoiling(spoils)));
        }
        let mut causes = Flaw::summed(&causes, |flaw| {
            (flaw.kind, &flaw.message, flaw.records.map(f64::to_bits))
        });
        causes.extend(self.named.iter().cloned());
        causes
    }

    /// The first flaw that makes a replay of these records not one of the pool.
    pub fn bars_replay(&self) -> Option<Flaw> {
        self.flaws()
            .into_iter()
            .find(|flaw| flaw.spoils.has(Spoil::Advice))
    }
}

impl Measures<'_> {
    fn hours(&self, counts: impl Fn(Phase) -> bool) -> f64 {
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
        let (weights, mut parts) = (self.weights(), Vec::<Doubt>::new());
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
            || self.has_reused_names()
    }

    fn has_reused_names(&self) -> bool {
        (self.history.lives.windows(2)).any(|pair| pair[0].worker == pair[1].worker)
    }

    /// The lives that do not fit together, where an input has a flaw and lives are told apart by
    /// their times. Each may be a part of one, or several.
    fn of_miscounting(&self, of_inputs: &[Doubt]) -> Option<Doubt> {
        let is_logged = |life: &&&Life| life.evidence == Evidence::Events;
        let logged = Vec::from_iter(self.lives.iter().filter(is_logged).copied());
        let unlogged = Vec::from_iter(self.lives.iter().filter(|life| !is_logged(life)).copied());
        logged.first()?;
        let is_reused = self.has_reused_names();
        // Where jobs do not name their machine, each that the log lacks counts as one.
        let tasks: usize = logged.iter().map(|life| life.stints.len()).sum();
        let are_nameless =
            tasks * 2 > logged.len() * 3 && unlogged.iter().all(|life| life.stints.len() == 1);
        let cause = of_inputs
            .iter()
            .map(|doubt| &doubt.flaw)
            .find(|flaw| flaw.kind.is_of_an_input());
        let (flaw, muddled) = match cause {
            Some(flaw) if is_reused => {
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

    fn weights(&self) -> Weights {
        let stints = self.lives.iter().flat_map(|life| life.tasks());
        let stints = stints.filter(|stint| self.window.contains(stint.start));
        let runs = (self.history.runs.iter()).filter(|run| self.window.contains(run.time()));
        let lengths = match self.lives {
            [] => stats::sorted(runs.clone().filter_map(Run::length)),
            _ => stats::sorted(stints.map(|stint| stint.finish - stint.start)),
        };
        Weights {
            tasks: lengths.len() as f64,
            long_task: stats::quantile(&lengths, 0.95)
                .unwrap_or_default()
                .as_hours(),
            usual_wait: stats::median(runs.filter_map(Run::wait))
                .unwrap_or_default()
                .as_hours(),
            work: lengths.into_iter().sum::<Span>().as_hours(),
            lives: self.lives.len() as f64,
            lived: self.hours(|_| true),
            overhead: self.hours(Phase::is_overhead),
        }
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
                    life.ending == Ending::Silent && life.lost_events && !life.may_hide_work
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
        let [first, last] = self.usual_ends();
        let hours = (unseen(starts, first) + unseen(ends, last)).min(f64::MAX);
        let message = match has_logs {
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
            Spoil::IdleTime | Spoil::Overhead => share(hours, overhead),
            _ => share(hours, lived),
        }))
    }

    /// The mean hours before a machine's first task and after its last, where those are on record.
    fn usual_ends(&self) -> [Option<f64>; 2] {
        let worked = || {
            self.history
                .lives
                .iter()
                .filter(|life| !life.stints.is_empty())
        };
        let first = worked().filter(|life| life.began_with_boot);
        let first = first.map(|life| life.stints[0].start - life.start);
        let is_whole = |life: &&Life| {
            life.evidence == Evidence::Events && life.ending != Ending::Open && !life.lost_events
        };
        let last_finish = |life: &Life| life.stints.iter().map(|stint| stint.finish).max();
        let last = worked()
            .filter(is_whole)
            .filter_map(|life| Some(life.end() - last_finish(life)?));
        let mean = |spans: Vec<Span>| {
            spans
                .first()
                .map(|_| stats::mean(spans.iter().map(|span| span.as_hours())))
        };
        [mean(first.collect()), mean(last.collect())]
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
        let next_step = match is_logged {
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
        let spoils = Spoils::of([Spoil::Overhead, Spoil::Money, Spoil::Advice]);
        let flaw = self.own(Flaw::new(FlawKind::UnknownHours, message).spoiling(spoils));
        Some(Doubt::new(flaw, true, |spoil| match spoil {
            Spoil::Overhead => share(inside - 1e-9, self.hours(Phase::is_overhead)),
            // Under a name that is used again, the machine may have been off.
            Spoil::Money if !self.history.is_hardware => share(between_runs, lived),
            Spoil::Advice if is_logged => share(unknown, lived),
            _ => 0.0,
        }))
    }
}

/// What one record counts for in a window. Times are in hours.
struct Weights {
    tasks: f64,
    work: f64,
    /// It is long tasks whose rows overflow a column, so a lost one is taken to be long.
    long_task: f64,
    usual_wait: f64,
    lives: f64,
    lived: f64,
    overhead: f64,
}

impl Weights {
    fn of_records(&self, spoil: Spoil, count: f64, one: &PoolFlaw<'_>) -> f64 {
        let of = |spoil: Spoil, spoils: Spoils, each: f64| {
            if spoils.has(spoil) { count * each } else { 0.0 }
        };
        let work = of(Spoil::Workload, one.spoils, self.long_task);
        let is_of_machines =
            one.flaw.spoils.has(Spoil::Machines) || one.flaw.spoils.has(Spoil::Money);
        let machines = if is_of_machines {
            count * stats::ratio(self.lived, self.lives)
        } else {
            0.0
        };
        let tasks = share(count, self.tasks);
        match spoil {
            Spoil::Workload => share(work, self.work).max(tasks),
            Spoil::Machines | Spoil::Money => share(work.max(machines), self.lived),
            Spoil::IdleTime | Spoil::Overhead => share(work.max(machines), self.overhead),
            Spoil::Waits => tasks,
            Spoil::Advice if is_of_machines => {
                share(work, self.work).max(share(machines, self.lived))
            }
            Spoil::Advice => share(work, self.work).max(tasks),
        }
    }

    /// Of times that are cut to the minute in this share of the window. Their errors mostly cancel
    /// in a sum, and do not in a quantile or a replay.
    fn of_rounding(&self, spoil: Spoil, time: f64) -> f64 {
        let minute = Span::MINUTE.as_hours();
        let error = |lengths: f64| minute * (lengths * time).sqrt();
        match spoil {
            Spoil::Workload => share(error(self.tasks), self.work),
            Spoil::Machines | Spoil::Money => share(error(self.lives), self.lived),
            Spoil::Overhead => share(error(self.tasks + self.lives), self.overhead),
            Spoil::Waits => time * share(minute, self.usual_wait),
            Spoil::IdleTime | Spoil::Advice => time,
        }
    }
}
