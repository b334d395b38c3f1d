//! Named faults, each with its cost, its evidence and its remedy.
//!
//! To add a kind, write its file and list it in [`CHECKS`].

mod at_cap;
mod bootstrap_regression;
mod empty_slots;
mod failed_launch;
mod floor_churn;
mod head_of_line_blocking;
mod holdup;
mod jobs;
mod long_queue;
mod machine_offline;
mod never_claims;
mod never_stops;
mod orphan;
mod over_provisioning;
mod preemption;
mod priority_inversion;
mod refused_launch;
mod remedies;
mod requests;
mod size_mismatch;
mod slow_boot;
mod slow_ramp;
mod trial;

use std::borrow::Cow;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

pub(crate) use jobs::of_jobs;
pub(crate) use machine_offline::take_out_machines;
pub(crate) use orphan::never_logged;

use crate::advice::Wording;
use crate::fact::Billing;
use crate::fit::{Fit, Measure, PastTask};
use crate::knob::shared;
use crate::record::{Level, Span, TaskId, Time, Window, WorkerId};
use crate::replay::Trial;
use crate::stats::hours;
use crate::timeline::{Evidence, History, Life};
use crate::waste::Waiting;
use crate::waste::{Account, Ledger};

/// How many ids a finding gives to look at.
const EXAMPLES: usize = 5;
/// Once or twice can be an accident, or a lost line.
const FEWEST_CASES: usize = 3;

const CHECKS: [Check; 17] = [
    at_cap::CHECK,
    refused_launch::CHECK,
    slow_boot::CHECK,
    over_provisioning::CHECK,
    slow_ramp::CHECK,
    head_of_line_blocking::CHECK,
    priority_inversion::CHECK,
    size_mismatch::CHECK,
    floor_churn::CHECK,
    orphan::CHECK,
    preemption::CHECK,
    bootstrap_regression::CHECK,
    never_stops::CHECK,
    failed_launch::CHECK,
    never_claims::CHECK,
    empty_slots::CHECK,
    long_queue::CHECK,
];

struct Check {
    kind: &'static str,
    /// Whether it needs boots and shutdowns.
    needs_logs: bool,
    /// Whether it needs run records that say when tasks became pending.
    needs_queue: bool,
    find: fn(&Scene<'_>) -> Option<Symptom>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Finding {
    pub kind: String,
    /// Absent for instances that are on the bill and in no log.
    pub pool: Option<String>,
    /// The hours lost.
    pub hours: f64,
    #[serde(default)]
    pub unit: HourUnit,
    /// The time that tasks waited because of it, added up.
    pub waiting_hours: f64,
    pub window: Window,
    pub evidence: String,
    pub remedy: String,
    /// The worst cases.
    pub instance_ids: Vec<String>,
    pub task_ids: Vec<String>,
    /// It is only just past its threshold.
    #[serde(skip)]
    pub is_marginal: bool,
}

/// What a finding's hours are hours of. The two are never added up or ranked together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum HourUnit {
    #[default]
    Instance,
    Core,
}

/// Kinds that a pool's records cannot show either way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Unchecked {
    pub pool: String,
    pub kinds: Vec<String>,
    pub needs: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Diagnosis {
    /// Those in instance-hours and then those in core-hours, each costliest first.
    pub findings: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
}

impl Diagnosis {
    pub fn of(
        history: &History<'_>,
        waiting: Option<&Waiting<'_>>,
        fit: &Result<Fit, String>,
        wording: &Wording,
        ledger: &Ledger<'_>,
        window: Window,
    ) -> Diagnosis {
        let unchecked = |checks: Vec<&Check>, needs: &str| {
            let kinds: Vec<String> = checks.iter().map(|check| check.kind.to_owned()).collect();
            (!kinds.is_empty()).then(|| Unchecked {
                pool: history.name.to_owned(),
                kinds,
                needs: needs.into(),
            })
        };
        let all_unchecked = |needs| Diagnosis {
            findings: Vec::new(),
            unchecked: Vec::from_iter(unchecked(CHECKS.iter().collect(), needs)),
        };
        let Ok(fit) = fit else {
            return all_unchecked("tasks that ran in the window");
        };
        // Missing work looks like idle machines, which is what most findings are made of.
        if fit.has_flawed_work {
            return all_unchecked("a sound export");
        }
        let account = Account::of(history, Billing::default());
        let leaks = account
            .map(|account| account.leaks(ledger.covered))
            .unwrap_or_default();
        let history = &*history.without(&fit.overstays);
        let lives: Vec<&Life> = history
            .lives_in(window)
            .filter(|life| life.evidence == Evidence::Events)
            .collect();
        let (unlogged, rest): (Vec<&Check>, Vec<&Check>) = CHECKS
            .iter()
            .chain(
                requests::CHECKS
                    .iter()
                    .filter(|_| history.occupancy.is_some()),
            )
            // Machines that are always there have none of the faults of launches.
            .filter(|check| !check.needs_logs || history.inventory.is_none())
            .partition(|check| check.needs_logs && lives.is_empty());
        let has_queue =
            fit.census.pending.is_some() && fit.basis.evidence.is_some() && !history.is_skewed();
        let (unqueued, possible): (Vec<&Check>, Vec<&Check>) = rest
            .into_iter()
            .partition(|check| check.needs_queue && !has_queue);
        let mut scene = Scene {
            alive: Level::of(lives.iter().map(|life| life.span())),
            leaks,
            has_spare: false,
            baseline: OnceLock::new(),
            waiting,
            wording,
            deaf: Vec::new(),
            found: Vec::new(),
            history,
            fit,
            lives,
            window,
        };
        scene.has_spare = scene.keeps_spare();
        if !history.is_skewed() {
            scene.deaf = never_claims::machines(&scene);
        }
        let queue = match history.is_skewed() {
            true => "clocks that agree",
            false => "run records with scheduled times and workers",
        };
        let outages = machine_offline::find(&scene).into_iter();
        scene
            .found
            .extend(outages.map(|symptom| (machine_offline::KIND, symptom)));
        for check in possible {
            let symptom = (check.find)(&scene);
            scene
                .found
                .extend(symptom.map(|symptom| (check.kind, symptom)));
        }
        let surplus = &over_provisioning::CHECK;
        let mut unconfigured = Vec::new();
        if let Some(place) = (scene.found.iter()).position(|(kind, _)| *kind == surplus.kind)
            && has_queue
            && over_provisioning::may_be_spares(&scene)
        {
            scene.found.remove(place);
            unconfigured.push(surplus);
        }
        let marginal = over_provisioning::is_marginal(&scene).then_some(surplus.kind);
        Diagnosis {
            findings: (scene.found.into_iter())
                .filter_map(|(kind, symptom)| symptom.into_finding(kind, history, wording))
                .map(|finding| Finding {
                    is_marginal: Some(&*finding.kind) == marginal,
                    ..finding
                })
                .collect(),
            unchecked: [
                unchecked(unlogged, "logs of boots and shutdowns"),
                unchecked(unqueued, queue),
                unchecked(unconfigured, "a config that says how many spares are kept"),
            ]
            .into_iter()
            .flatten()
            .collect(),
        }
    }

    pub fn merge(
        parts: impl IntoIterator<Item = Diagnosis>,
        more: impl IntoIterator<Item = Finding>,
    ) -> Diagnosis {
        let mut all = Diagnosis {
            findings: more.into_iter().collect(),
            unchecked: Vec::new(),
        };
        for part in parts {
            all.findings.extend(part.findings);
            all.unchecked.extend(part.unchecked);
        }
        all.findings.sort_by(|a, b| {
            a.unit
                .cmp(&b.unit)
                .then(b.hours.total_cmp(&a.hours))
                .then(b.waiting_hours.total_cmp(&a.waiting_hours))
        });
        all
    }
}

/// What a check may look at.
struct Scene<'a> {
    history: &'a History<'a>,
    fit: &'a Fit,
    /// The replay of today's settings, once a check has asked for it.
    baseline: OnceLock<Trial>,
    waiting: Option<&'a Waiting<'a>>,
    wording: &'a Wording,
    /// The machines that were billed for far longer than they logged, in order of id.
    leaks: Vec<(&'a Life, Span)>,
    /// The logged lives in the window.
    lives: Vec<&'a Life>,
    /// Those of them that would take no work, in order of worker and then of start.
    deaf: Vec<&'a Life>,
    /// What the checks before this one found, by kind.
    found: Vec<(&'static str, Symptom)>,
    alive: Level,
    has_spare: bool,
    window: Window,
}

impl<'a> Scene<'a> {
    fn baseline(&self) -> &Trial {
        let model = &self.fit.model;
        self.baseline.get_or_init(|| model.trial(&model.current))
    }

    /// A spare that was only tuned, and that still does not explain the launches, is no excuse for
    /// them.
    fn keeps_spare(&self) -> bool {
        let fit = self.fit;
        let misses_launches = || {
            let mut gauges = fit.check(self.baseline()).into_iter();
            gauges.any(|gauge| gauge.figure == Measure::Launches && gauge.holds == Some(false))
        };
        fit.model.current.keeps_spare(fit.software)
            && !(fit.is_tuned(&shared::SPARE) && misses_launches())
    }
    /// It came up and asked for work, and all that it did is on record.
    fn is_sound(&self, life: &Life) -> bool {
        let key = |life: &Life| (life.worker, life.start);
        let is_deaf = self
            .deaf
            .binary_search_by_key(&key(life), |deaf| key(deaf))
            .is_ok();
        !is_deaf && !life.never_came_up() && !life.may_hide_work
    }

    /// Whether it may have been launched to be there, and not for a task.
    fn refills_reserve(&self, life: &Life) -> bool {
        self.refills_floor(life) || self.has_spare
    }

    fn launched(&self) -> impl Iterator<Item = &'a Life> {
        self.lives
            .iter()
            .copied()
            .filter(|life| life.began_with_boot && self.window.contains(life.start))
    }

    fn requested(&self, life: &Life) -> Time {
        life.requested
            .unwrap_or(life.start - self.fit.model.facts.launch_lag.median())
    }

    /// Whether it was launched to bring the pool back up to its floor.
    fn refills_floor(&self, life: &Life) -> bool {
        /// A group can launch a machine's replacement this long before its end is on record.
        const OVERLAP: Span = Span::secs(60);
        let (model, alive) = (&self.fit.model, &self.alive);
        let ending = alive.ended_by(life.start + OVERLAP) - alive.ended_by(life.start);
        let staying = alive.at(life.start).saturating_sub(ending).max(1);
        life.is_refill || staying * model.facts.slots <= model.current.min_capacity
    }

    fn is_at_cap(&self, at: Time) -> bool {
        self.fit.model.current.max_capacity.is_some_and(|cap| {
            (self.alive.at(at) + 1) * self.fit.model.facts.slots
                > cap - cap / crate::waste::UNDER_CAP
        })
    }

    /// The longest that a task should wait for an instance that is launched for it.
    fn time_to_serve(&self) -> Span {
        let facts = &self.fit.model.facts;
        facts.pass_interval + facts.launch_lag.median() + facts.bootstrap.median() * 3 / 2
    }

    /// The tasks that waited at all, in order of arrival.
    fn waiters(&self) -> impl Iterator<Item = PastTask> + Clone {
        (self.fit.jobs.by_arrival()).filter(|job| job.task.arrival < job.started)
    }
}

/// Its time in the queue.
fn wait_of(job: PastTask) -> Window {
    Window::new(job.task.arrival, job.started)
}

/// The parts of `spell` that lie in sorted, separate `stretches`.
fn overlaps(spell: Window, stretches: &[Window]) -> impl Iterator<Item = Window> {
    let first = stretches.partition_point(|stretch| stretch.until <= spell.since);
    stretches[first..]
        .iter()
        .take_while(move |stretch| stretch.since < spell.until)
        .map(move |stretch| stretch.clip(spell))
}

/// One occurrence of a fault.
#[derive(Clone, Copy, Default)]
struct Case {
    during: Window,
    lost: Span,
    waited: Span,
    worker: WorkerId,
    task: TaskId,
}

impl Case {
    fn of_life(life: &Life, lost: Span) -> Case {
        Case {
            during: life.span(),
            lost,
            worker: life.worker,
            ..Case::default()
        }
    }

    /// All of its time was lost.
    fn of_whole_life(life: &Life) -> Case {
        Case::of_life(life, life.span().length())
    }

    fn of_wait(task: TaskId, during: Window) -> Case {
        Case {
            during,
            waited: during.length(),
            task,
            ..Case::default()
        }
    }
}

struct Symptom {
    cases: Vec<Case>,
    evidence: String,
    /// In neutral words. A system may have its own.
    remedy: Cow<'static, str>,
    /// What the replay makes of the remedy.
    gain: Option<String>,
}

impl Symptom {
    fn into_finding(
        mut self,
        kind: &str,
        history: &History<'_>,
        wording: &Wording,
    ) -> Option<Finding> {
        self.cases
            .sort_by_key(|case| std::cmp::Reverse(case.lost + case.waited));
        let examples = |name: fn(&Case) -> crate::record::Name| {
            let mut seen = std::collections::HashSet::new();
            self.cases
                .iter()
                .filter_map(|case| history.names.get(name(case)))
                .filter(|id| seen.insert(*id))
                .take(if kind == machine_offline::KIND {
                    usize::MAX
                } else {
                    EXAMPLES
                })
                .map(str::to_owned)
                .collect()
        };
        Some(Finding {
            kind: kind.into(),
            pool: Some(history.name.to_owned()),
            hours: hours(self.cases.iter().map(|case| case.lost).sum()),
            unit: HourUnit::Instance,
            is_marginal: false,
            waiting_hours: hours(self.cases.iter().map(|case| case.waited).sum()),
            window: self
                .cases
                .iter()
                .map(|case| case.during)
                .reduce(Window::hull)?,
            instance_ids: examples(|case| case.worker.0),
            task_ids: examples(|case| case.task.0),
            evidence: self.evidence,
            remedy: [crate::record::named(wording.remedies, kind).unwrap_or(&self.remedy)]
                .into_iter()
                .chain(self.gain.as_deref())
                .collect::<Vec<_>>()
                .join(" "),
        })
    }
}
