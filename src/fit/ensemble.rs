//! Other models of a pool, which its history cannot rule out. Ranges are taken over them all.
//!
//! Each differs from the fitted one in one open fact, so that fact can be named where it decides.

use rayon::prelude::*;

use super::arrivals::Bounds;
use super::formula::RATIOS;
use super::passes::Pass;
use super::version::saved_percent;
use super::{ByVersion, CheckResult, Fit, Versions, cold_start, work};
use crate::fact::{self, Claim, FactSpec};
use crate::knob::Role;
use crate::knob::{Setting, shared};
use crate::record::Time;
use crate::replay::{Effect, Model, Provisioner, Settings, Task, Trial};
use crate::timeline::Phase;

/// A formula that is too sparing implies tasks that never came, so that its replay launches too
/// few. The right one is short by less than this share.
const FEWER_LAUNCHES: f64 = 0.02;
/// A saving of under this share is within the replay's own error.
const NO_SAVING: f64 = 0.01;
/// A fact is tried at up to this many of its plausible values on each side of the fitted one.
const REACH: usize = 2;

/// What arrivals were inferred from.
pub(super) struct Inference {
    pub passes: Vec<Pass>,
    /// No task is taken to have arrived before this.
    pub since: Time,
}

pub(crate) struct Ensemble<'a> {
    fit: &'a Fit,
    /// The fitted model's replay of today's settings.
    pub baseline: Trial,
    members: Vec<Member>,
}

struct Member {
    model: Model,
    today: Trial,
    /// The flag that would rule it out.
    flag: &'static str,
    /// Where it is another version of the autoscaler.
    versions: Option<&'static Versions>,
}

/// What the models together say of some settings.
#[derive(Clone)]
pub(crate) struct Estimate {
    /// In the fitted model.
    pub trial: Trial,
    pub effect: Effect,
    /// The highest p95 wait that any of the models expects.
    pub highest_p95_s: f64,
    /// The flag of an open fact, if the fitted model saves and another value of that fact does not.
    pub turns_on: Option<&'static str>,
    pub by_version: Option<ByVersion>,
}

impl<'a> Ensemble<'a> {
    /// The fitted model, until [`Ensemble::fill`] adds the others.
    pub fn new(fit: &'a Fit) -> Ensemble<'a> {
        Ensemble {
            fit,
            baseline: fit.model.trial(&fit.model.current),
            members: Vec::new(),
        }
    }

    pub fn fill(&mut self) {
        let fit = self.fit;
        let others = fit.others.iter();
        let mut models =
            Vec::from_iter(others.map(|(flag, guess)| (guess.applied_to(&fit.model), *flag)));
        models.extend(
            fit.with_dependencies()
                .map(|model| (model, "column pipeline_id=NAME")),
        );
        models.extend(
            fit.with_cold_starts()
                .map(|model| (model, fact::COLD_START.name)),
        );
        models.extend(
            fit.with_longest_queue(&self.baseline)
                .map(|model| (model, "current-scaling-ratio")),
        );
        let sides = Vec::from_iter(
            fact::ALL
                .iter()
                .flat_map(|&spec| fit.other_values(spec).map(|values| (spec, values))),
        );
        let worst = fit.worst_miss(&self.baseline.first(1)).max(1.0);
        let furthest = |(spec, values): (&'static FactSpec, Vec<Setting>)| {
            let models = values.into_iter().map(|value| {
                let mut model = fit.model.clone();
                model.facts.set(spec, value);
                model
            });
            let fitting =
                models.take_while(|model| fit.worst_miss(&model.sketch(&model.current)) <= worst);
            Some((fitting.last()?, spec.name))
        };
        models.par_extend(sides.into_par_iter().filter_map(furthest));
        let member = |(model, flag): (Model, _)| Member {
            today: model.replays(&model.current, self.repeats()),
            model,
            flag,
            versions: None,
        };
        let mut members: Vec<Member> = models.into_par_iter().map(member).collect();
        let version = fit.other_version.as_ref().map(|other| Member {
            versions: Some(other.names),
            ..member((other.guess.applied_to(&fit.model), other.flag))
        });
        members.extend(version.filter(|other| fit.worst_miss(&other.today.first(1)) <= worst));
        self.members = members;
    }

    /// Of each member's replays.
    fn repeats(&self) -> usize {
        self.baseline.outcomes.len().div_ceil(3)
    }

    /// From replays in the fitted model alone, so its ranges are too hopeful.
    pub fn alone(&self, trial: Trial) -> Estimate {
        self.estimate(trial, &[], true)
    }

    /// `trial` is the fitted model's. `alter` makes any change in the world that it was under.
    pub fn together(
        &self,
        trial: Trial,
        settings: &Settings,
        alter: Option<&(dyn Fn(&Model) -> Model + Sync)>,
    ) -> Estimate {
        let (fitted, ratio) = (&self.fit.model.current, &shared::SCALING_RATIO);
        let launches_as_today =
            (settings.provisioner, settings.get(ratio)) == (fitted.provisioner, fitted.get(ratio));
        let replay = |Member { model, .. }: &Member| {
            // A member may explain today's launches by another formula.
            let formula = if launches_as_today {
                &model.current
            } else {
                settings
            };
            let mut own = Settings {
                provisioner: formula.provisioner,
                // It may also split the same last wait otherwise, into a timeout and a shutdown.
                idle_timeout: match settings.idle_timeout == fitted.idle_timeout {
                    true => model.current.idle_timeout,
                    false => settings.idle_timeout,
                },
                ..settings.but(ratio, formula.get(ratio))
            };
            // A member keeps its own value of any other knob that the candidate leaves alone.
            let knobs = self.fit.knobs();
            for knob in knobs.own().iter().filter(|knob| knob.role == Role::Own) {
                let own_value = model.current.get(knob);
                if settings.get(knob) == fitted.get(knob) && own_value != fitted.get(knob) {
                    own.set(knob, own_value);
                }
            }
            let altered = alter.map(|alter| alter(model));
            altered
                .as_ref()
                .unwrap_or(model)
                .replays(&own, self.repeats())
        };
        let others: Vec<Trial> = self.members.par_iter().map(replay).collect();
        self.estimate(trial, &others, alter.is_none())
    }

    fn estimate(&self, trial: Trial, others: &[Trial], has_todays_work: bool) -> Estimate {
        let baseline = self.baseline.first(trial.outcomes.len());
        let mut pairs = vec![(&*baseline, &trial)];
        pairs.extend(self.members.iter().map(|member| &member.today).zip(others));
        let saves = |(today, then): (&Trial, &Trial)| {
            then.figures.billed_hours < (1.0 - NO_SAVING) * today.figures.billed_hours
        };
        let mut against = self
            .members
            .iter()
            .zip(&pairs[1..])
            .filter(|(_, pair)| saves(pairs[0]) && !saves(**pair));
        let highest = pairs.iter().map(|(_, then)| then.highest_p95_s());
        let effect = match self.fit.machines() {
            Some(_) => Effect::of(&pairs, None).of_a_queue(&pairs),
            None => Effect::of(&pairs, self.fit.most_saved().filter(|_| has_todays_work)),
        };
        let by_version = self.members.iter().zip(others).find_map(|(member, then)| {
            let (names, count) = (member.versions?, then.outcomes.len());
            // Over the same replays, so that chance is not taken for a difference.
            let gap = saved_percent(&member.today, then)
                - saved_percent(&baseline.first(count), &trial.first(count));
            ByVersion::of(names, [effect.saved_percent, effect.saved_percent + gap])
        });
        Estimate {
            effect,
            by_version,
            highest_p95_s: highest.fold(0.0, f64::max),
            turns_on: against.next().map(|(member, _)| member.flag),
            trial,
        }
    }
}

impl Model {
    fn with_tasks(mut self, tasks: impl IntoIterator<Item = Task>) -> Model {
        let slots = self.facts.slots as u16;
        let tasks = tasks.into_iter().map(|task| task.within(slots));
        self.workload.set_tasks(Vec::from_iter(tasks));
        self
    }
}

impl Fit {
    /// No change saves more hours than were spent on something other than work. But packing tasks
    /// otherwise changes the hours in which a machine has any.
    fn most_saved(&self) -> Option<f64> {
        let seen = self.observed.as_ref().filter(|_| {
            self.is_logged() && self.model.facts.slots == 1 && self.model.workload.packing.is_none()
        })?;
        let cold = self.model.facts.cold_start.as_hours()
            * self.jobs.iter().filter(|job| job.first).count() as f64;
        Some(seen.billed_hours - seen.phase_hours[Phase::Task] + cold)
    }

    pub(super) fn worst_miss(&self, today: &Trial) -> f64 {
        self.check(today)
            .iter()
            .filter_map(CheckResult::miss)
            .fold(0.0, f64::max)
    }

    /// What else a guessed fact might be: two rows of values, each leading away from the guess.
    fn other_values(&self, spec: &'static FactSpec) -> [Vec<Setting>; 2] {
        let is = |other: &FactSpec| spec.name == other.name;
        let is_moot = is(&fact::STOPPING) && self.model.current.max_capacity.is_none();
        // Inferred arrivals rest on these.
        let is_built_on =
            self.inference.is_some() && (is(&fact::LAUNCH_LAG) || is(&fact::PASS_INTERVAL));
        if !self.is_guess(spec) || is_moot || is_built_on {
            return Default::default();
        }
        if is(&fact::CLAIM) {
            let other = |claim: Claim| {
                (claim != self.model.facts.claim).then(|| Setting::Choice(claim.name()))
            };
            return [Claim::LongestIdle, Claim::NewestIdle]
                .map(|claim| Vec::from_iter(other(claim)));
        }
        let guess = self.facts[&crate::knob::Keyed::json_key(spec)]
            .value
            .as_f64();
        let seconds = |value: &Setting| value.length().map(|length| length.as_secs());
        [
            spec.plausible()
                .rev()
                .filter(|value| seconds(value) < guess)
                .take(REACH)
                .collect(),
            spec.plausible()
                .filter(|value| seconds(value) > guess)
                .take(REACH)
                .collect(),
        ]
    }

    /// Where no label shows the cold start, first runs against later ones still bound it.
    fn with_cold_starts(&self) -> Option<Model> {
        self.is_assumed(&fact::COLD_START).then_some(())?;
        let most = cold_start::longest(self.jobs.iter())?;
        let mut model = self.model.clone();
        model.facts.cold_start = most;
        let warmed = |job| cold_start::warmed(job, most).task;
        Some(model.with_tasks(self.jobs.iter().map(warmed)))
    }

    /// Where no record names pipelines, tasks may still be seen to wait for others.
    fn with_dependencies(&self) -> Option<Model> {
        let tasks = work::with_dependencies(&self.jobs, self.model.facts.cold_start)?;
        Some(self.model.clone().with_tasks(tasks))
    }

    /// Where no record says when tasks became pending, a sparing formula with long queues launches
    /// much as a ready one with short queues does. This is the one of those whose tasks wait longest.
    fn with_longest_queue(&self, baseline: &Trial) -> Option<Model> {
        let (inference, current) = (self.inference.as_ref()?, &self.model.current);
        let provisioners = match self.is_open(&fact::PROVISIONER) {
            true => self.autoscaler.provisioners,
            false => std::slice::from_ref(current.provisioner),
        };
        let ratios = match self.is_open(&shared::SCALING_RATIO) {
            true => &RATIOS[..],
            false => &[current.number(&shared::SCALING_RATIO)],
        };
        let fewest = f64::from(baseline.outcomes[0].instances) * (1.0 - FEWER_LAUNCHES);
        let most_sparing = |provisioner: &'static Provisioner| {
            let mut found: Option<(f64, f64, Model)> = None;
            let _ = ratios.partition_point(|&ratio| {
                let model = self.as_if(inference, provisioner, ratio);
                let figures = model.sketch(&model.current).figures;
                let fits = figures.instances as f64 >= fewest;
                if fits && found.as_ref().is_none_or(|(least, ..)| ratio < *least) {
                    found = Some((ratio, figures.wait_mean_s.unwrap_or_default(), model));
                }
                fits
            });
            found
        };
        let with_formulas = provisioners.par_iter().filter(|one| one.formula.is_some());
        let fitting: Vec<_> = with_formulas.filter_map(most_sparing).collect();
        fitting
            .into_iter()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(.., model)| model)
    }

    fn as_if(&self, inference: &Inference, provisioner: &'static Provisioner, ratio: f64) -> Model {
        let mut model = self.model.clone();
        model.current = Settings {
            provisioner,
            ..model
                .current
                .but(&shared::SCALING_RATIO, Setting::Number(ratio))
        };
        let bounds = Bounds::of(&inference.passes, &model.facts, &model.current);
        let arrivals = bounds.draw(&self.census, inference.since);
        let tasks = self.jobs.iter().zip(arrivals);
        let tasks = tasks.map(|(job, arrival)| Task {
            arrival,
            ..job.task
        });
        model.workload.tasks = Vec::from_iter(tasks).into();
        model.workload.period.since = model.workload.tasks[0]
            .arrival
            .min(model.workload.period.since);
        model
    }
}
