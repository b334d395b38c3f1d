//! Each analysis of a pool, with its own system's parts.

use rayon::prelude::*;

use super::clusters::Precedents;
use super::{Dataset, FleetReport};
use crate::advice::{Advice, Verdict, Wording};
use crate::config::Given;
use crate::findings::{self, Diagnosis};
use crate::fit::{Fit, Fitter, Sample};
use crate::record::Window;

use crate::resources::{Question, Resources};
use crate::timeline::{self, History};
use crate::waste::LaneWaits;
use crate::waste::Waiting;
use crate::waste::{Grouping, Ledger, PoolWaste, Tariff};

impl Dataset {
    pub fn histories(&self) -> Vec<History<'_>> {
        self.histories_of(|pool| self.scope.has_pool(pool))
    }

    pub(super) fn histories_of(&self, wanted: impl Fn(&str) -> bool) -> Vec<History<'_>> {
        let horizon = timeline::horizon(&self.records);
        timeline::build(
            &self.records,
            &self.config,
            &self.parts.builders,
            horizon,
            wanted,
        )
    }

    /// The history that its own records give, where that is another. Advice rests on that alone.
    fn alone(&self, history: &History<'_>) -> Option<History<'_>> {
        let (records, is_it) = (&self.records, |pool: &str| pool == history.name);
        let build = || {
            timeline::build(
                records,
                &self.config,
                &self.parts.builders,
                records.unread_until,
                is_it,
            )
        };
        history.has_ends_from_others.then(build)?.pop()
    }

    pub fn given(&self, history: &History<'_>) -> Given<'_> {
        self.config
            .given(history.name)
            .for_software(history.software)
    }

    pub fn fitter(&self, history: &History<'_>) -> Fitter<'_> {
        let given = self.given(history);
        Fitter {
            autoscaler: self.parts.autoscalers.of(given.software),
            provisioners: &self.parts.provisioners,
            given,
        }
    }

    pub fn wording(&self, history: &History<'_>) -> &'static Wording {
        self.parts.wordings.of(self.given(history).software)
    }

    /// Applies an analysis to every pool, on all cores, keeping the pools' order.
    pub fn each<T: Send>(
        &self,
        histories: &[History<'_>],
        analyse: impl Fn(&History<'_>) -> Option<T> + Sync + Send,
    ) -> Vec<T> {
        let present = histories
            .par_iter()
            .filter(|history| history.is_active_in(self.scope.window));
        present.filter_map(analyse).collect()
    }

    pub fn ledger(&self) -> Ledger<'_> {
        Ledger::new(&self.records, self.scope.window)
    }

    pub fn waiting<'a>(&self, history: &'a History<'a>) -> Option<Waiting<'a>> {
        Waiting::of(history, &self.given(history), self.scope.window)
    }

    pub fn waste(&self, history: &History<'_>, ledger: &Ledger<'_>) -> Option<PoolWaste> {
        self.accounts(history, ledger).0
    }

    /// Of its hours and of its waiting, which are made side by side.
    pub fn accounts<'a>(
        &self,
        history: &'a History<'a>,
        ledger: &Ledger<'_>,
    ) -> (Option<PoolWaste>, Option<Waiting<'a>>) {
        let window = self.scope.window;
        let of_waiting = || {
            let waiting = self.waiting(history)?;
            let by_labels = LaneWaits::all(history, &waiting, window);
            Some((
                (Waiting::summary(waiting.tasks(window)), by_labels),
                waiting,
            ))
        };
        let of_hours = || {
            let waste = PoolWaste::of(history, &self.given(history), ledger, window)?;
            Some(PoolWaste {
                runs_on: self.host_of(history).map(String::from),
                ..waste.by_the_month(self.period(), self.recorded_days())
            })
        };
        let (waiting, waste) = rayon::join(of_waiting, of_hours);
        let (waits, waiting) = waiting.unzip();
        let (waits, by_labels) = waits.unwrap_or_default();
        (
            waste.map(|waste| waste.with_waits(waits, by_labels)),
            waiting,
        )
    }

    pub fn waste_by(
        &self,
        by: &Grouping,
        history: &History<'_>,
        ledger: &Ledger<'_>,
    ) -> Option<PoolWaste> {
        let (whole, waiting) = self.accounts(history, ledger);
        let (whole, given) = (whole?, self.given(history));
        let tariff = Tariff::of(history, &given, ledger.covered);
        let groups = by.portions(
            history,
            &tariff,
            waiting.as_ref(),
            &whole,
            self.scope.window,
        );
        Some(PoolWaste { groups, ..whole })
    }

    /// Takes from an earlier report the settings that the pools had then.
    pub fn follow(&mut self, previous: Option<&FleetReport>) {
        let pools = previous.iter().flat_map(|report| report.all_pools());
        self.config.reported = pools
            .map(|pool| (pool.pool.clone(), pool.settings_seen.clone()))
            .collect();
    }

    /// The model of the pool as it is now, or why it has none.
    pub fn fit(&self, history: &History<'_>) -> Result<Fit, String> {
        (self.fit_for_advice(history)).unwrap_or_else(|| self.fit_in(history, self.scope.window))
    }

    /// The same, or `None` if that is the fit of the whole window.
    pub fn fit_for_advice(&self, history: &History<'_>) -> Option<Result<Fit, String>> {
        let (alone, window) = (self.alone(history), self.scope.window);
        let history = alone.as_ref().unwrap_or(history);
        let since_change = self.fitter(history).fit_since_change(history, window);
        since_change.or_else(|| alone.as_ref().map(|own| self.fit_in(own, window)))
    }

    pub fn fit_in(&self, history: &History<'_>, window: Window) -> Result<Fit, String> {
        self.fitter(history)
            .fit(&Sample::new(history, window, |_| true))
    }

    /// Each stretch of the window is judged by the settings that the config files then gave. `whole`
    /// is the fit of all of it.
    pub fn findings(
        &self,
        history: &History<'_>,
        waiting: Option<&Waiting<'_>>,
        whole: &Result<Fit, String>,
        ledger: &Ledger<'_>,
        window: Window,
    ) -> Diagnosis {
        let (wording, period) = (
            self.wording(history),
            history.period().unwrap_or(window).clip(window),
        );
        let Some(at) = self
            .given(history)
            .last_change()
            .filter(|&at| period.since < at && at < period.until)
        else {
            return Diagnosis::of(history, waiting, whole, wording, ledger, window);
        };
        let stretches = [Window::new(window.since, at), Window::new(at, window.until)];
        let each = stretches.map(|window| {
            Diagnosis::of(
                history,
                waiting,
                &self.fit_in(history, window),
                wording,
                ledger,
                window,
            )
        });
        let mut all = Diagnosis::merge(each, None);
        all.unchecked.dedup_by(|a, b| a.needs == b.needs);
        all
    }

    pub fn advice(
        &self,
        history: &History<'_>,
        fit: &Result<Fit, String>,
        waste: Option<&PoolWaste>,
        precedents: &Precedents<'_>,
    ) -> Advice {
        let earlier = precedents
            .previous
            .and_then(|report| report.pool(history.name)?.advice.counsel.as_ref());
        let advise = |waste: Option<&PoolWaste>| {
            Advice::of(
                history,
                &self.fitter(history),
                fit,
                self.wording(history),
                waste,
                earlier,
                precedents.agreements.get(&history.software),
            )
        };
        let mut advice = match (waste.filter(|waste| waste.runs_on.is_some()), fit) {
            (Some(waste), Ok(fit)) => self.priced_on_nodes(history, fit, waste, advise),
            _ => advise(waste),
        };
        if let Some(doubt) = self.config.definitions.doubt(history.name, advice.software) {
            match advice.verdict {
                Verdict::NotEnoughEvidence => advice.reason = format!("{doubt} {}", advice.reason),
                _ => advice.notes.push(doubt.into()),
            }
        }
        advice.notes.retain(|note| !advice.reason.contains(note));
        advice
    }

    pub fn resources(&self, question: Question) -> Option<Resources> {
        let question = Question {
            schedulers: &self.parts.schedulers,
            ..question
        };
        Resources::of(&self.records, &question, self.scope.window, |pool| {
            self.scope.has_pool(pool)
        })
    }

    /// The pools' findings, with those that belong to no pool.
    pub fn diagnosis(
        &self,
        pools: Vec<Diagnosis>,
        ledger: &Ledger<'_>,
        resources: Option<&Resources>,
    ) -> Diagnosis {
        let unlogged = ledger
            .never_logged()
            .filter(|_| self.scope.pools.is_empty())
            .map(|silent| findings::never_logged(&silent, ledger.covered));
        Diagnosis::merge(
            pools,
            unlogged
                .into_iter()
                .chain(resources.into_iter().flat_map(findings::of_jobs)),
        )
    }
}
