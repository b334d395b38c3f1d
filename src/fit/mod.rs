//! Works out from a pool's history how it behaves, and keeps the source of every fact.
//!
//! Each fact is read off the history by a test of its own. None is tuned to make the hours agree,
//! which is why comparing the baseline's hours with the observed ones is a real check. The one
//! exception is the scan interval of a pool that worker-manager stops, and its entry says so.

mod arrivals;
mod capacity;
mod census;
mod delays;
mod formula;
mod found;
mod passes;
mod stopping;
mod work;

pub(crate) use census::{Census, Level};
pub(crate) use found::{Fact, Facts, Source};
use found::{Found, Notebook};
pub(crate) use stopping::change_of_settings;
pub(crate) use work::{PastTask, is_preemption};

use crate::config::{Billing, Given, Polling};
use crate::record::{Software, Span, Time, Window};
use crate::replay::{Delay, Figures, Model, Settings, Workload};
use crate::stats::{self, hours, percent, quantile, round};
use crate::timeline::{Evidence, History, Life, Phase, PhaseTotals};
use crate::waste::{self, Hours};

/// Passes are kept for the whole period, so one stray timestamp must not stretch it without end.
const LONGEST_PERIOD: Span = Span(400 * Span::DAY.0);

pub(crate) struct Fit {
    pub model: Model,
    pub facts: Facts,
    /// Absent for a bare workload.
    pub observed: Option<Figures>,
    pub basis: Basis,
    pub software: Software,
    /// The tasks as they really ran, in order of start.
    pub jobs: Vec<PastTask>,
    pub census: Census,
    /// What a reader should know before trusting the replay.
    pub notes: Vec<String>,
}

/// What the model rests on.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Basis {
    /// `None` for a bare workload.
    pub evidence: Option<Evidence>,
    /// The share of the recorded runs, over the same time, whose worker logged nothing.
    pub unlogged_runs: f64,
    pub hardware: bool,
    pub has_labels: bool,
    /// The settings changed within the window.
    pub changed_at: Option<Time>,
}

/// The part of a pool's history that is replayed.
pub(crate) struct Sample<'a> {
    pub history: &'a History<'a>,
    /// Logged lives if there are any; otherwise those known from runs.
    pub lives: Vec<&'a Life>,
    pub window: Window,
    pub evidence: Option<Evidence>,
}

impl<'a> Sample<'a> {
    /// Of the lives that `keep` accepts, those alive in `window`.
    pub fn new(history: &'a History<'a>, window: Window, keep: impl Fn(&Life) -> bool) -> Sample<'a> {
        let mut lives: Vec<&Life> = history.lives_in(window).filter(|life| keep(life)).collect();
        let best = [Evidence::Events, Evidence::Runs, Evidence::SampledRuns];
        let evidence = best.into_iter().find(|&evidence| lives.iter().any(|life| life.evidence == evidence));
        lives.retain(|life| Some(life.evidence) == evidence);
        let covered = lives.iter().map(|life| Window::new(life.start, life.end() + Span(1))).reduce(Window::hull);
        Sample { history, lives, window: covered.map_or(window, |covered| covered.clip(window)), evidence }
    }

    pub fn is_logged(&self) -> bool {
        self.evidence == Some(Evidence::Events)
    }

    fn observed(&self, billing: Billing) -> Option<Figures> {
        self.evidence?;
        let totals = PhaseTotals::of(self.lives.iter().copied(), self.window);
        let stints = self.lives.iter().flat_map(|&life| life.stints.iter().map(move |stint| (life, stint)));
        let started = stints.filter(|(_, stint)| self.window.contains(stint.start));
        let waits = stats::sorted(started.filter_map(|(life, stint)| self.history.run_of(life, stint)?.wait()));
        Some(Figures {
            hours: hours(totals.total()),
            billed_hours: hours(self.lives.iter().map(|life| waste::billed(life, billing, self.window)).sum()),
            instances: self.lives.len() as u64,
            unused_instances: self.lives.iter().filter(|life| life.is_unused()).count() as u64,
            reboots: self
                .lives
                .iter()
                .flat_map(|life| life.reboots())
                .filter(|reboot| self.window.contains(reboot.since))
                .count() as u64,
            wait_mean_s: waits.first().map(|_| round(stats::mean(waits.iter().map(|wait| wait.as_secs())), 3)),
            wait_p95_s: quantile(&waits, 0.95).map(Span::as_secs),
            phase_hours: Hours::of(&totals),
        })
    }

    fn unlogged_runs(&self) -> f64 {
        let runs = |life: &Life| life.stints.iter().filter(|stint| self.window.contains(stint.start)).count() as f64;
        let unlogged = self
            .history
            .lives
            .iter()
            .filter(|life| self.is_logged() && life.evidence != Evidence::Events)
            .map(runs)
            .sum();
        stats::ratio(unlogged, self.history.lives.iter().map(runs).sum())
    }

    /// Machines with no instance type, whose ids outlast most of the history.
    fn looks_like_hardware(&self) -> bool {
        let tenure = |lives: &[&Life]| lives[lives.len() - 1].end() - lives[0].start;
        let tenure = stats::median(self.lives.chunk_by(|a, b| a.worker == b.worker).map(tenure)).unwrap_or_default();
        let untyped = self.lives.iter().all(|life| life.instance_type.is_none() && life.region.is_none());
        self.is_logged() && untyped && tenure * 2 > self.window.length() && tenure > Span::HOUR * 12
    }
}

impl Fit {
    /// Fails, saying why, if there is nothing to replay.
    pub fn of(sample: &Sample<'_>, given: &Given<'_>) -> Result<Fit, String> {
        let mut jobs = work::jobs(sample);
        let period = jobs.iter().map(|job| Window::new(job.task.arrival, job.task.arrival)).reduce(Window::hull);
        let period = period.ok_or("No task ran in the window, so there is no workload to replay.")?;
        if sample.evidence.map_or(period, |_| period.hull(sample.window)).length() > LONGEST_PERIOD {
            return Err(
                "Its history spans more than the limit of 400 days: choose a part with --since and --until.".into()
            );
        }
        let software = given.software;
        let mut ledger = Notebook::new(given);
        let mut facts = crate::replay::Traits { billing: Billing::of(given), ..crate::replay::Traits::default() };
        let usual = given.provisioner().or(crate::systems::own_provisioners(software).next());
        let mut current =
            Settings { provisioner: usual.unwrap_or(crate::systems::usual_provisioner()), ..Settings::default() };
        for &knob in software.knobs(given.provisioner()).own().iter().filter(|knob| knob.role == crate::knob::Role::Own)
        {
            given.setting(knob).into_iter().for_each(|(setting, _)| current.set(knob, setting));
        }
        facts.pass_interval = current.provisioner.interval;
        facts.pass_interval_given = given.get(|stated| stated.pass_interval).is_some();
        let sizes = work::sizes(sample, &mut jobs, given);

        delays::fit(sample, &mut facts, &mut ledger);
        work::fit_cold_start(sample, &mut jobs, &mut facts, &mut ledger);
        work::note_preemptions(&jobs, &mut ledger);
        stopping::fit(sample, software, &mut facts, &mut current, &mut ledger);
        let census = Census::of(sample, &jobs, &facts);
        let passes = passes::fit(sample, &census, &mut facts, &mut ledger);
        capacity::fit(sample, &census, &passes, &facts, &mut current, &mut ledger);
        formula::fit(sample, &census, &passes, &facts, &mut current, &mut ledger);
        arrivals::fit(sample, &census, &passes, &facts, &current, &mut jobs, &mut ledger);

        let hardware =
            sample.looks_like_hardware().then(|| Found::measured(true, "no instance type, and ids that last"));
        let hardware = hardware
            .or((software == Software::Slurm).then(|| Found::assumed(true, "a Slurm cluster's nodes usually are")));
        let basis = Basis {
            evidence: sample.evidence,
            unlogged_runs: sample.unlogged_runs(),
            hardware: ledger.settle(
                "hardware",
                |stated| stated.hardware,
                hardware,
                (false, "taken to be rented by the hour"),
            ),
            has_labels: jobs.iter().any(|job| !job.task.label.is_none()),
            changed_at: change_of_settings(sample),
        };
        let mut workload = Workload { sizes, ..Workload::new(jobs.iter().map(|job| job.task).collect()) };
        if sample.evidence.is_some() {
            workload.period.since = workload.period.since.min(sample.window.since);
            let place = |&name: &_| {
                workload.sizes.iter().position(|size| size.name == sample.history.names[name]).unwrap_or(0) as u16
            };
            workload.running_at_start = census.running_at_start.iter().map(place).collect();
        }
        let model = Model { workload, traits: facts, current };
        if let Some(why) = model.refusal(&model.current) {
            return Err(why);
        }
        let mut fit = Fit {
            observed: sample.observed(model.traits.billing),
            model,
            facts: Facts::new(),
            basis,
            software,
            jobs,
            census,
            notes: Vec::new(),
        };
        if fit.model.traits.polling == Polling::WorkerManager {
            fit.fit_scan_interval(&mut ledger);
        }
        if sample.is_logged() && crate::systems::own_provisioners(software).next().is_some() {
            fit.fit_own_provisioner(&mut ledger);
        }
        if sample.evidence.is_some() && !sample.is_logged() {
            let note = "Runs show only the time from a first start to a last finish, so only that part of the replay is set against the observed hours.";
            ledger.notes.push(note.into());
        }
        (fit.facts, fit.notes) = ledger.close();
        Ok(fit)
    }

    /// These have no formula to check launch by launch, so each is replayed.
    fn fit_own_provisioner(&mut self, ledger: &mut Notebook<'_>) {
        let unstated = ledger.given.provisioner().is_none();
        let Some(seen) = self.observed.as_ref().filter(|_| unstated && self.census.launches.len() >= 20) else {
            return;
        };
        let miss = |provisioner| {
            let replayed = self.model.trial(&Settings { provisioner, ..self.model.current.clone() }).figures;
            let off = |replayed: f64, seen: f64| stats::ratio((replayed - seen).abs(), seen);
            let by_wait =
                replayed.wait_mean_s.zip(seen.wait_mean_s).map_or(0.0, |(replayed, seen)| off(replayed, seen));
            (provisioner, off(replayed.instances as f64, seen.instances as f64) + by_wait)
        };
        if let Some((best, _)) =
            crate::systems::own_provisioners(self.software).map(miss).min_by(|a, b| a.1.total_cmp(&b.1))
        {
            self.model.traits =
                self.model.traits_under(&Settings { provisioner: best, ..Settings::default() }).into_owned();
            self.model.current.provisioner = ledger.enter(
                "provisioner",
                Found::fitted(best, "its replay comes nearest to the observed launches and wait"),
            );
        }
    }

    /// No log shows scans, so this one fact is chosen to match the observed hours.
    fn fit_scan_interval(&mut self, ledger: &mut Notebook<'_>) {
        let default = self.model.traits.scan_interval;
        let mut miss = |seconds: &i64| {
            self.model.traits.scan_interval = Span::secs(*seconds);
            self.error_percent(&self.model.trial(&self.model.current).figures).map(|error| (100.0 * error.abs()) as i64)
        };
        let misses =
            [20, 30, 45, 60, 90, 120, 180, 300, 600, 900].map(|seconds| miss(&seconds).map(|miss| (miss, seconds)));
        let best = misses.into_iter().flatten().min().map(|(_, seconds)| Span::secs(seconds));
        let found = best.map(|best| Found::fitted(best, "chosen so that the baseline's hours match the observed ones"));
        let default = (default, "a 20 s pause, and the scan itself");
        self.model.traits.scan_interval =
            ledger.settle("scan_interval_s", |stated| stated.scan_interval, found, default);
    }

    /// By how much a replay's hours exceed the observed ones. Runs alone show only the time from a
    /// first start to a last finish, so only that is compared.
    pub fn error_percent(&self, replayed: &Figures) -> Option<f64> {
        let observed = self.observed.as_ref()?.hours;
        let between_runs = replayed.phase_hours.sum(|phase| matches!(phase, Phase::Task | Phase::Reboot | Phase::Idle));
        let comparable = if self.basis.evidence == Some(Evidence::Events) { replayed.hours } else { between_runs };
        Some(percent(comparable - observed, observed))
    }

    pub fn knobs(&self) -> crate::knob::Knobs {
        self.model.current.knobs(self.software)
    }

    pub fn is_assumed(&self, fact: &str) -> bool {
        self.facts.get(fact).is_none_or(|fact| fact.source == Source::Assumed)
    }
}

impl From<Span> for Delay {
    fn from(length: Span) -> Delay {
        Delay::constant(length)
    }
}
