//! Tries timeouts and task limits together.

use std::ops::Range;

use rayon::prelude::*;

use super::{Alternative, Choice, LEAST_SAVING_PERCENT, Point, Snippet};
use crate::config::Polling;
use crate::record::{Software, Span, Window};
use crate::replay::fit::Fit;
use crate::replay::{Effect, Settings, Trial};
use crate::systems::jenkins::rule as jenkins;

/// In seconds. Longer ones than today's are tried too, as fewer launches can be the cheaper way.
const TIMEOUTS: [i64; 14] = [1, 30, 60, 90, 120, 180, 300, 450, 600, 900, 1200, 1800, 3600, 7200];
const TASK_LIMITS: [u32; 4] = [1, 2, 3, 5];
/// How often the gaps on either side of the best timeout are halved.
const REFINEMENTS: usize = 3;

pub(super) struct Tried {
    pub settings: Settings,
    pub trial: Trial,
    pub effect: Effect,
}

pub(super) struct Search<'a> {
    fit: &'a Fit,
    budget: Span,
    pub baseline: Trial,
    /// In order of task limit, then of timeout. Today's settings are among them.
    tried: Vec<Tried>,
}

impl<'a> Search<'a> {
    pub fn new(fit: &'a Fit, budget: Span) -> Search<'a> {
        let (settings, baseline) = (fit.model.current.clone(), fit.model.trial(&fit.model.current));
        Search {
            fit,
            budget,
            tried: vec![Tried { settings, trial: baseline.clone(), effect: Effect::default() }],
            baseline,
        }
    }

    /// The first three fifths of the days, on which the choice is made.
    pub fn earlier(&self) -> Range<usize> {
        0..(3 * self.fit.model.workload.parts() + 2) / 5
    }

    pub fn later(&self) -> Range<usize> {
        self.earlier().end..self.fit.model.workload.parts()
    }

    pub fn later_window(&self) -> Window {
        let workload = &self.fit.model.workload;
        let since = workload.period.since + workload.part_length() * self.later().start as i64;
        Window::new(since.floor(Span::SECOND), workload.period.until.floor(Span::SECOND))
    }

    fn attempt(&self, settings: Settings) -> Option<Tried> {
        let trial = self.fit.model.refusal(&settings).is_none().then(|| self.fit.model.trial(&settings))?;
        Some(Tried { effect: Effect::of(&self.baseline, &trial), trial, settings })
    }

    /// Replays those of the choices that would not act just like one already tried.
    fn try_all(&mut self, choices: impl IntoIterator<Item = (Option<Span>, Option<u32>)>) {
        let (current, polling) = (&self.fit.model.current, self.fit.model.facts.polling);
        let behaviour = |settings: &Settings| {
            (settings.max_tasks, settings.idle_timeout.map_or(Span::LONGEST, |t| polling.wait(t)))
        };
        let mut fresh: Vec<Settings> = Vec::new();
        for (timeout, max_tasks) in choices {
            let settings = Settings { idle_timeout: timeout, max_tasks, ..current.clone() };
            if !self
                .tried
                .iter()
                .map(|tried| &tried.settings)
                .chain(&fresh)
                .any(|other| behaviour(other) == behaviour(&settings))
            {
                fresh.push(settings);
            }
        }
        let results: Vec<Tried> = fresh.into_par_iter().filter_map(|settings| self.attempt(settings)).collect();
        self.tried.extend(results);
        self.tried.sort_by_key(|tried| behaviour(&tried.settings));
    }

    /// None, where the provisioner and not a timer stops the workers.
    fn timeouts(&self) -> impl Iterator<Item = Span> + use<> {
        let (polling, own_rule) = (self.fit.model.facts.polling, self.fit.model.current.provisioner.stops_instances);
        let writable =
            move |timeout: Span| if polling == Polling::Jenkins { timeout.ceil(Span::MINUTE) } else { timeout };
        TIMEOUTS
            .map(Span::secs)
            .map(writable)
            .into_iter()
            .filter(move |_| polling != Polling::WorkerManager && !own_rule)
    }

    /// Each other provisioner of the pool's program, as it is and with the timeout that suits it best.
    fn other_provisioners(&self) -> Vec<(String, Settings, bool)> {
        let current = &self.fit.model.current;
        let kinds = crate::systems::own_provisioners(self.fit.software)
            .filter(|&kind| kind != current.provisioner && *kind != jenkins::LEGACY);
        let mut others = Vec::new();
        for kind in kinds {
            let plain = Settings { provisioner: kind, own: Default::default(), ..current.clone() };
            let is_setting = self.fit.software == Software::Jenkins;
            let mut timeouts: Vec<Span> = self.timeouts().filter(|_| is_setting).collect();
            timeouts.dedup();
            let tried = timeouts
                .into_par_iter()
                .filter_map(|timeout| self.attempt(Settings { idle_timeout: Some(timeout), ..plain.clone() }));
            let allowed = tried.filter(|tried| tried.effect.extra_wait_s <= self.budget.as_secs());
            let best = allowed.min_by(|a, b| b.effect.saved_hours.total_cmp(&a.effect.saved_hours));
            others.push((kind.name.to_owned(), plain, !is_setting));
            others.extend(best.map(|best| {
                (
                    format!(
                        "{} with timeout {} s",
                        kind.name,
                        best.settings.idle_timeout.unwrap_or_default().as_secs()
                    ),
                    best.settings,
                    false,
                )
            }));
        }
        others
    }

    pub fn explore(&mut self) {
        let (current, polling) = (&self.fit.model.current, self.fit.model.facts.polling);
        let mut limits = vec![current.max_tasks, None];
        limits.extend(TASK_LIMITS.map(Some).into_iter().filter(|_| self.fit.software.has_task_limit()));
        // Today's comes first, so that it stands for the others that act like it.
        let mut timeouts = vec![current.idle_timeout];
        timeouts.extend(self.timeouts().map(Some));
        self.try_all(limits.iter().flat_map(|&limit| timeouts.iter().map(move |&timeout| (timeout, limit))));

        if self.timeouts().next().is_none() {
            return;
        }
        for _ in 0..REFINEMENTS {
            let best = self.best().map_or(current, |best| &best.settings);
            let alike =
                self.tried.iter().map(|tried| &tried.settings).filter(|settings| settings.max_tasks == best.max_tasks);
            let timeouts: Vec<Span> = alike.filter_map(|settings| settings.idle_timeout).collect();
            let beside =
                timeouts.windows(2).filter(|pair| pair.iter().any(|&timeout| Some(timeout) == best.idle_timeout));
            let halfway = beside.map(|pair| {
                let step = Span::secs(if pair[0] < Span::MINUTE * 5 { 5 } else { 30 });
                (Some(polling.roundest(((pair[0] + pair[1]) / 2).ceil(step))), best.max_tasks)
            });
            self.try_all(halfway.collect::<Vec<_>>());
        }
    }

    /// The cheapest on the earlier days, of those that keep the wait budget over all days.
    ///
    /// Where several are as cheap to within the replay's own error, the gain is not worth a second changed setting or more waiting.
    pub fn best(&self) -> Option<&Tried> {
        let current = &self.fit.model.current;
        let hours = |tried: &Tried| tried.trial.billed_hours(self.earlier());
        let today = self.baseline.billed_hours(self.earlier());
        let allowed = || {
            self.tried.iter().filter(|tried| tried.effect.extra_wait_s <= self.budget.as_secs() && hours(tried) < today)
        };
        let fewest = allowed().map(hours).reduce(f64::min)?;
        let changes = |tried: &Tried| {
            u8::from(tried.settings.max_tasks != current.max_tasks)
                + u8::from(tried.settings.idle_timeout != current.idle_timeout)
        };
        let slack = (today * LEAST_SAVING_PERCENT / 100.0).min((today - fewest) / 5.0);
        let as_cheap = allowed().filter(|tried| hours(tried) <= fewest + slack);
        as_cheap
            .min_by(|a, b| changes(a).cmp(&changes(b)).then(a.effect.extra_wait_s.total_cmp(&b.effect.extra_wait_s)))
    }

    pub fn tried(&self) -> usize {
        self.tried.len()
    }

    /// Timeouts that change nothing, as under a limit of one task, are shown once.
    pub fn curve(&self) -> Vec<Point> {
        let marked = [Some(&self.fit.model.current), self.best().map(|best| &best.settings)];
        let alike = self.tried.chunk_by(|a, b| {
            a.settings.max_tasks == b.settings.max_tasks && a.trial.figures.billed_hours == b.trial.figures.billed_hours
        });
        let shown = alike.map(|alike| {
            marked
                .iter()
                .find_map(|&mark| alike.iter().find(|tried| Some(&tried.settings) == mark))
                .unwrap_or(&alike[0])
        });
        let point = |Tried { settings, trial, effect }: &Tried| Point {
            choice: Choice::of(settings),
            billed_hours: trial.figures.billed_hours,
            wait_mean_s: trial.figures.wait_mean_s.unwrap_or_default(),
            wait_p95_s: trial.figures.wait_p95_s.unwrap_or_default(),
            saved_percent: effect.saved_percent,
            extra_wait_s: effect.extra_wait_s,
        };
        shown.map(point).collect()
    }

    /// Each changes one thing from today, whatever that does to the wait.
    pub fn alternatives(&self) -> Vec<Alternative> {
        let current = &self.fit.model.current;
        let limited = |tasks| Settings { max_tasks: Some(tasks), ..current.clone() };
        let mut others = vec![
            ("one task per instance".to_owned(), limited(1), !self.fit.software.has_task_limit()),
            ("two tasks per instance".to_owned(), limited(2), !self.fit.software.has_task_limit()),
            ("halt on an empty queue".to_owned(), Settings { halt_when_empty: true, ..current.clone() }, true),
        ];
        // A floor is the way to buy a shorter wait, so a pool without one is shown a small one.
        let mean_size = self.baseline.figures.hours / self.fit.model.workload.period.length().as_hours();
        let small = ((mean_size / 10.0).ceil() as u32).clamp(1, 1000) * self.fit.model.facts.slots;
        let floors = if current.min_capacity == 0 { vec![small] } else { vec![0, current.min_capacity / 2] };
        others.extend(
            floors.into_iter().map(|floor| {
                (format!("a floor of {floor}"), Settings { min_capacity: floor, ..current.clone() }, false)
            }),
        );
        others.extend(
            crate::systems::provisioner("taskcluster").filter(|_| current.provisioner.name == "taskcluster-2020").map(
                |provisioner| {
                    ("worker-manager v72 or later".to_owned(), Settings { provisioner, ..current.clone() }, true)
                },
            ),
        );
        others.extend(self.other_provisioners());
        others.dedup_by(|a, b| a.1 == b.1);
        let weigh = |(name, settings, needs_code_change): (String, Settings, bool)| {
            let known = self.tried.iter().find(|tried| tried.settings == settings).map(|tried| tried.effect);
            let view = settings.view(self.fit.software);
            let snippet = (settings.provisioner != current.provisioner && !needs_code_change)
                .then(|| Snippet::of(self.fit.software, current, &settings));
            Some(Alternative {
                name,
                effect: known.or_else(|| Some(self.attempt(settings)?.effect))?,
                settings: view,
                needs_code_change,
                snippet,
            })
        };
        others.into_par_iter().filter(|(_, settings, _)| settings != current).filter_map(weigh).collect()
    }
}
