//! Works out from a pool's history how it behaves, and keeps the source of every fact.
//!
//! An estimator is a plain function from the history, and from what is settled so far, to a
//! [`Found`]. What the user stated comes first, then the system's own [`Clues`], then the shared
//! estimators, and last a default that is marked as assumed. Only those in [`tuning`] are chosen
//! to make the replay agree with the history, and [`agreement`] checks them on another part of it.

mod agreement;
mod arrivals;
mod autoscaler;
mod cancellations;
mod capacity;
mod census;
pub(crate) mod check;
mod clues;
mod cold_start;
mod delays;
mod ensemble;
mod formula;
mod found;
mod overstays;
mod ownership;
mod passes;
mod past;
mod present;
mod sample;
mod settled;
mod standing;
mod stopping;
mod tuning;
mod turning_point;
mod version;
mod work;

use agreement::Observation;
pub(crate) use agreement::{CheckResult, Measure};
pub(crate) use autoscaler::{Autoscaler, Fitter};
use capacity::Capacity;

pub(crate) use census::Census;
pub(crate) use clues::Clues;
pub(crate) use delays::Delays;
pub(crate) use ensemble::{Ensemble, Estimate};
pub(crate) use found::{Fact, FactSheet, Found, Source};
pub(crate) use overstays::Overstay;
use passes::Passes;
pub(crate) use passes::resonance;
pub(crate) use past::{PastTask, PastTasks};
pub(crate) use sample::Sample;
use settled::Settled;
use stopping::Stopping;
pub(crate) use stopping::UsualWait;
pub(crate) use tuning::{Guess, OpenPoint};
pub(crate) use turning_point::change_of_settings;
pub(crate) use version::{ByVersion, OtherVersion, Versions};

use crate::config::Placement;
use crate::fact;
use crate::flaw::{Flaw, FlawKind, Spoil};
use crate::knob::{Assignment, Keyed, Knobs, shared};
use crate::record::{Span, SystemName, Time, Window};
use crate::replay::{Figures, Model, Provisioner, Settings, Size, Trial, Workload};
use crate::timeline::Evidence;

/// Passes are kept for the whole period, so one stray timestamp must not stretch it without end.
const LONGEST_PERIOD: Span = Span(400 * Span::DAY.0);
/// With fewer, a handful of tasks decides what a replay says.
pub(crate) const FEWEST_TASKS: usize = 100;

/// An autoscaler acts on what it saw up to this long before, beyond its own interval.
pub(crate) const STALE: Span = Span::secs(30);
/// A free machine takes a task within this time.
pub(crate) const HANDED_OVER: Span = Span::secs(10);
/// With fewer launches, one provisioner cannot be told from another.
const FEWEST_LAUNCHES: usize = 20;
pub(crate) const LOGGED: &str = "from the provisioner's logged estimates";

pub(crate) struct Fit {
    pub model: Model,
    pub facts: FactSheet,
    /// Absent for a bare workload.
    pub observed: Option<Figures>,
    observation: Option<Observation>,
    /// The pool with the machines that it had at each time, where those are not today's.
    as_it_was: Option<(Trial, Model)>,
    pub basis: Basis,
    pub software: SystemName,
    pub autoscaler: &'static Autoscaler,
    /// Of every system.
    provisioners: &'static [&'static Provisioner],
    pub placement: Placement,
    pub jobs: PastTasks,
    pub census: Census,
    inference: Option<ensemble::Inference>,
    /// As [`Clues::others`].
    others: Vec<(&'static str, Guess)>,
    other_version: Option<OtherVersion>,
    /// Time that the model and the observed figures leave out.
    pub overstays: Vec<Overstay>,
    /// What a reader should know before trusting the replay.
    pub notes: Vec<String>,
    /// Why today's settings cannot be replayed faithfully. Nothing may rest on the replay then.
    pub flaw: Option<Flaw>,
    /// That flaw is in the records, so even the work that is replayed is not the pool's.
    pub has_flawed_work: bool,
    /// The waits on record may not be typical.
    pub has_flawed_waits: bool,
    /// What to export, where many launches or stops are not on record.
    missing_ends: Option<String>,
}

/// What the model rests on.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Basis {
    /// `None` for a bare workload.
    pub evidence: Option<Evidence>,
    /// The share of the recorded runs, over the same time, whose worker logged nothing.
    pub unlogged_runs: f64,
    /// Whether the machines are the user's own, if that is known.
    pub hardware: Option<bool>,
    pub has_labels: bool,
    pub launches: usize,
    /// Those that were refused or never came up, if they are enough to tell on waits.
    pub failed_launches: usize,
    /// Some fact was chosen to make the replay agree with the earlier part of the history.
    pub is_tuned: bool,
    /// The timeout that was given is not the one in the logs.
    pub is_at_odds: bool,
    /// The settings changed too lately to go by, so the model is of the time before.
    pub changed_at: Option<Time>,
}

impl Fitter<'_> {
    /// Fails, saying why, if there is nothing to replay.
    pub fn fit(&self, sample: &Sample<'_>) -> Result<Fit, String> {
        let fitter = &self.with(
            self.given
                .at(sample.window.since + sample.window.length() / 2),
        );
        if let Some(inventory) = &sample.history.inventory {
            return standing::fit(sample, fitter, inventory);
        }
        let overstays = overstays::of(sample, &fitter.given);
        if overstays.is_empty() {
            return Fit::of_sound(sample, fitter);
        }
        let history = sample.history.without(&overstays);
        let mut fit = Fit::of_sound(&sample.within(&history), fitter)?;
        fit.notes.extend(overstays::note(&overstays));
        Ok(Fit { overstays, ..fit })
    }
}

impl Fit {
    fn of_sound(sample: &Sample<'_>, fitter: &Fitter<'_>) -> Result<Fit, String> {
        let given = &fitter.given;
        let (mut jobs, sizes) = work::tasks(sample, fitter);
        check_period(sample, &jobs)?;
        let delays = Delays::of(sample, given);
        let clues = (fitter.autoscaler.clues)(sample, &delays, given);
        let delays = delays.with(&clues);
        let stopping = Stopping::of(sample, &delays, &clues, fitter);
        let mut settled = Settled::begin(&clues, fitter, delays.slots.value);
        delays.settle(&mut settled);
        let of_timeout = settled.stopping(stopping, fitter);
        let of_leaks = settled.billing(sample, given);
        settled.facts.cold_start =
            settled.note(&fact::COLD_START, cold_start::of(sample, &jobs, given));
        for job in &mut jobs {
            *job = cold_start::warmed(*job, settled.facts.cold_start);
        }
        settled.note(&fact::PREEMPTIONS, work::preemptions(&jobs));
        let hardware = settled.note(&fact::HARDWARE, ownership::of(sample, &clues, given));

        let mut census = Census::of(sample, &jobs, &settled.facts);
        let passes =
            Passes::of(sample, &census, &settled.settings, &clues, given).settle(&mut settled);
        let capacity = Capacity::of(sample, &census, &passes, &settled, &clues, given);
        settled.setting(&shared::FLOOR, capacity.floor);
        settled.setting(&shared::CAP, capacity.cap);
        if settled.settings.provisioner.formula.is_some() {
            formula::settle(sample, &census, &passes, &clues, fitter, &mut settled);
        }
        let arrivals = arrivals::of(
            sample,
            &census,
            &passes,
            &settled.facts,
            &settled.settings,
            &jobs,
        );
        (jobs.iter_mut().zip(&arrivals.inferred))
            .for_each(|(job, &arrival)| job.task.arrival = arrival);
        settled.note(&fact::ARRIVALS, arrivals.how);
        // There can be one for each task, and only their number is needed from here.
        let launches = std::mem::take(&mut census.launches).len();

        let (current, facts, sheet) = settled.finish(fitter);
        let from_runs = (sample.evidence.is_some() && !sample.is_logged()).then(|| {
            "Runs show only the time from a first start to a last finish, so only that part of \
             the replay is set against the observed hours."
                .to_owned()
        });
        let notes = sample.history.notes.iter().cloned().chain(clues.notes);
        let pipeline_mean_s = work::pipeline_mean_s(&jobs, facts.cold_start);
        let jobs = PastTasks::new(jobs);
        let mut model = Model {
            workload: workload(sample, &jobs, sizes, &census, facts.slots),
            facts,
            current,
        };
        if model.current.provisioner.minds_cancelled {
            model.workload.cancelled_length = cancellations::long_run(jobs.iter());
            model.workload.cancelled =
                cancellations::in_the_queue(sample.history, model.workload.period);
        }
        let is_own = hardware == Some(true);
        if is_own && sample.evidence.is_some() {
            let machines = sample.lives.chunk_by(|a, b| a.worker == b.worker).count();
            model.workload.running_at_start.resize(machines, 0);
            model.current.max_capacity = None;
            model.current =
                ownership::always_on(&model.current, machines as u32 * model.facts.slots);
        }
        if let Some(why) = model.refusal(&model.current) {
            return Err(why);
        }
        let basis = Basis {
            evidence: sample.evidence,
            unlogged_runs: sample.unlogged_runs(),
            hardware,
            has_labels: jobs.iter().any(|job| !job.task.label.is_none()),
            launches,
            failed_launches: sample.failed_launches(),
            changed_at: None,
            is_tuned: false,
            is_at_odds: of_timeout.is_some(),
        };
        let observed = sample.observed(model.facts.billing).map(|figures| Figures {
            pipeline_mean_s,
            ..figures
        });
        let knows_waits = census.pending.is_some()
            && observed
                .as_ref()
                .is_some_and(|seen| seen.wait_mean_s.is_some());
        let spoilage = sample.spoilage();
        let of_records = spoilage.bars_replay();
        let unmodelled = given.get(|stated| stated.unmodelled.clone());
        let unmodelled = unmodelled.map(|why| Flaw::new(FlawKind::Unmodelled, why));
        let of_model = unmodelled.or(clues.flaw).filter(|_| !is_own);
        let mut fit = Fit {
            observation: Observation::of(sample, &model, knows_waits),
            as_it_was: None,
            observed,
            notes: notes
                .chain(
                    [of_timeout, arrivals.note, from_runs, of_leaks]
                        .into_iter()
                        .flatten(),
                )
                .collect(),
            has_flawed_work: of_records
                .as_ref()
                .is_some_and(|flaw| flaw.kind != FlawKind::UnknownHours),
            has_flawed_waits: spoilage.hides(Spoil::Waits),
            missing_ends: spoilage.missing_ends(),
            flaw: match of_records {
                // A fact that is missing is the likelier cause of hours that are unknown.
                Some(flaw) if flaw.kind == FlawKind::UnknownHours => of_model.or(Some(flaw)),
                of_records => of_records.or(of_model),
            },
            software: given.software,
            autoscaler: fitter.autoscaler,
            provisioners: fitter.provisioners,
            placement: Placement {
                site: clues.site,
                ..given
                    .definitions
                    .placement(sample.history.name, given.software)
            },
            model,
            facts: sheet,
            basis,
            jobs,
            census,
            overstays: Vec::new(),
            inference: arrivals.inference,
            others: clues.others,
            other_version: clues.other_version,
        };
        if !is_own {
            let mut points = (fitter.autoscaler.open_points)(sample, &fit);
            points.extend(tuning::open_points(&fit));
            fit.tune(&points);
            fit.allow_for_shifts(sample);
        }
        Ok(fit)
    }

    /// The replay of today's settings beside the history. Empty for a bare workload.
    pub fn check(&self, baseline: &Trial) -> Vec<CheckResult> {
        let workload = &self.model.workload;
        let held_out = self.basis.is_tuned.then(|| workload.later_parts());
        let all_parts = std::iter::once(0..workload.parts()).chain(held_out);
        let gauges = |parts| {
            self.observation
                .as_ref()
                .map(|seen| seen.gauges(self.as_it_was(baseline).1, parts, self.autoscaler.checks))
        };
        all_parts.filter_map(gauges).flatten().collect()
    }

    /// What was observed, as far as the records show it.
    pub fn published(&self) -> Option<Figures> {
        let observed = self.observed.clone().filter(|_| !self.has_flawed_work)?;
        Some(match self.has_flawed_waits {
            true => Figures {
                wait_mean_s: None,
                wait_median_s: None,
                wait_p95_s: None,
                wait_p99_s: None,
                waited_for_launch_percent: None,
                ..observed
            },
            false => observed,
        })
    }

    pub fn is_logged(&self) -> bool {
        self.basis.evidence == Some(Evidence::Events)
    }

    /// What these settings come to on this pool's machines.
    pub fn as_run(&self, settings: &Settings) -> Settings {
        if self.machines().is_some() {
            return self.as_machines_run(settings);
        }
        match self
            .model
            .current
            .max_capacity
            .filter(|_| self.basis.hardware == Some(true))
        {
            Some(slots) => ownership::always_on(settings, slots),
            None => settings.clone(),
        }
    }

    /// Why a change to these settings would leave jobs with no machine, if it would.
    pub fn trap(&self, settings: &Settings) -> Option<String> {
        (self.autoscaler.strands_jobs)(&self.model, settings)
    }

    pub fn knobs(&self) -> Knobs {
        self.model.current.knobs(self.software)
    }

    /// Today's settings with some changed, or why that cannot be.
    pub fn settings_with(&self, assignments: &[Assignment]) -> Result<Settings, String> {
        let settings = (self.model.current).with(assignments, self.software, self.provisioners)?;
        match self.machines() {
            Some(machines) => self.with_machines_named(machines, settings),
            None => Ok(settings),
        }
    }

    pub fn source(&self, of: &dyn Keyed) -> Source {
        self.facts
            .get(&of.json_key())
            .map_or(Source::Assumed, |fact| fact.source)
    }

    pub fn is_assumed(&self, fact: &dyn Keyed) -> bool {
        self.source(fact) == Source::Assumed
    }

    /// Whether a fact was neither given nor read off the records.
    pub fn is_open(&self, fact: &dyn Keyed) -> bool {
        matches!(self.source(fact), Source::Fitted | Source::Assumed)
    }

    /// Whether neither a record nor the system's own source shows a fact.
    fn is_guess(&self, of: &dyn Keyed) -> bool {
        self.facts
            .get(&of.json_key())
            .is_some_and(|fact| fact.is_guess)
    }

    /// Whether a fact was chosen for its replay.
    pub fn is_tuned(&self, fact: &dyn Keyed) -> bool {
        self.is_guess(fact) && !self.is_assumed(fact)
    }
}

fn check_period(sample: &Sample<'_>, jobs: &[PastTask]) -> Result<(), String> {
    let period = jobs
        .iter()
        .map(|job| Window::new(job.task.arrival, job.task.arrival))
        .reduce(Window::hull);
    let period = period.ok_or("No task ran in the window, so there is no workload to replay.")?;
    if sample
        .evidence
        .map_or(period, |_| period.hull(sample.window))
        .length()
        > LONGEST_PERIOD
    {
        return Err(
            "Its history spans more than the limit of 400 days: choose a part with --since and \
             --until."
                .into(),
        );
    }
    Ok(())
}

fn workload(
    sample: &Sample<'_>,
    jobs: &PastTasks,
    sizes: Vec<Size>,
    census: &Census,
    slots: u32,
) -> Workload {
    let mut workload = Workload {
        sizes,
        packing: sample.history.packing().cloned().map(Into::into),
        ..Workload::new(jobs.within(slots as u16))
    };
    if sample.evidence.is_some() {
        workload.period.since = workload.period.since.min(sample.window.since);
        let place = |&name: &_| {
            workload
                .sizes
                .iter()
                .position(|size| size.name == sample.history.names[name])
                .unwrap_or(0) as u16
        };
        workload.running_at_start = census.running_at_start.iter().map(place).collect();
    }
    workload
}
