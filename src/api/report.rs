//! A finished report, and its pools.

use std::time::Duration;

use super::results::duration;
use super::{AdviceOption, ConfigPatch, PoolFigures, PoolFinding, SettingChange, Tradeoff};
use crate::advice::{ConfigFile, Patch};
use crate::catalog::PARTS;
use crate::flaw::Flaw;
use crate::render::{json, view};
use crate::report::{self, PoolReport};
use crate::{Error, Phase, Verdict, WaitCause};

/// The hours and the advice for every pool, with what they rest on.
#[derive(Clone, Debug)]
pub struct Report(pub(super) report::FleetReport);

impl Report {
    /// Reads back what [`Report::to_json`] wrote, in this release or an earlier one.
    ///
    /// # Errors
    ///
    /// If the text is not a report, or is one of a newer format.
    pub fn from_json(json: &str) -> Result<Report, Error> {
        report::FleetReport::from_json(json.as_bytes(), &PARTS)
            .map(Report)
            .map_err(|why| Error::Failed(format!("the text {why}")))
    }

    /// Whether every input was read whole. If not, the JSON's `inputs.failed` says which were not.
    pub fn is_complete(&self) -> bool {
        self.0.complete
    }

    /// The pools, most billed hours first.
    pub fn pools(&self) -> impl Iterator<Item = Pool<'_>> {
        self.0.pools.iter().map(Pool)
    }

    /// The pool of this name.
    pub fn pool(&self, name: &str) -> Option<Pool<'_>> {
        self.0.pool(name).map(Pool)
    }

    /// The faults that were found, costliest first, and those of jobs last.
    pub fn findings(&self) -> Vec<PoolFinding> {
        let findings = self.0.diagnosis.findings.iter();
        findings.map(PoolFinding::of).collect()
    }

    /// What was wrong or doubtful in the inputs, such as a hole in the logs. Read these before you
    /// trust a figure.
    pub fn warnings(&self) -> Vec<String> {
        let failures = self.0.inputs.failed.iter().map(ToString::to_string);
        failures
            .chain(view::inputs::warnings(&self.0.inputs))
            .collect()
    }

    /// The advice as a diff of a config file, given its path for the diff's header and its text.
    /// Give the file to the [`Analysis`](super::Analysis) too, so that the advice starts from it.
    ///
    /// # Errors
    ///
    /// If the text is no kind of config file that can be patched.
    pub fn patch(&self, path: &str, text: &str) -> Result<ConfigPatch, Error> {
        let kind = ConfigFile::of(text, &PARTS.wordings).map_err(|stop| stop.in_file(path))?;
        let proposals = Vec::from_iter(self.0.pools.iter().map(|pool| pool.advice.proposal()));
        let patch = Patch::of(
            kind,
            &PARTS.wordings,
            path,
            text,
            &proposals,
            self.0.redacted,
        );
        Ok(ConfigPatch {
            diff: patch.diff,
            patched: patch.patched,
            in_place: patch.in_place,
            left_out: patch.left_out,
        })
    }

    /// The text of `report.json`.
    pub fn to_json(&self) -> String {
        json::render(&self.0)
    }

    /// The text of `report.md`.
    pub fn to_markdown(&self) -> String {
        view::report_markdown::to_markdown(&self.0)
    }

    /// The text of `report.html`.
    pub fn to_html(&self) -> String {
        view::report::to_html(&self.0)
    }
}

/// One pool of a [`Report`].
#[derive(Clone, Copy, Debug)]
pub struct Pool<'a>(&'a PoolReport);

impl<'a> Pool<'a> {
    /// Its id, such as `demo/linux-test`.
    pub fn name(self) -> &'a str {
        &self.0.pool
    }

    /// The logged hours that its instances spent in a phase; 0 if no record names an instance. It is
    /// NaN if the figure is not known, and [`Pool::flaws`] then says why.
    pub fn hours(self, phase: Phase) -> f64 {
        let waste = self.0.waste.as_ref();
        waste.map_or(0.0, |waste| {
            waste.hours.figure(phase).known().unwrap_or(f64::NAN)
        })
    }

    /// The hours in a phase that the records do show, which the true figure is no less than.
    pub fn hours_at_least(self, phase: Phase) -> f64 {
        self.0
            .waste
            .as_ref()
            .map_or(0.0, |waste| waste.hours[phase])
    }

    /// Its lives with unlogged time, minimums and rounding added; 0 if no record names an instance.
    /// It is NaN if the figure is not known, as where only runs are on record.
    pub fn billed_hours(self) -> f64 {
        let waste = self.0.waste.as_ref();
        waste.map_or(0.0, |waste| waste.billed_hours.known().unwrap_or(f64::NAN))
    }

    /// The billed hours that the records do show, which the true figure is no less than.
    pub fn billed_hours_at_least(self) -> f64 {
        self.0.billed_hours()
    }

    /// What its billed hours cost; `None` unless all of them are known, and have a price.
    pub fn cost(self) -> Option<f64> {
        self.0.waste.as_ref()?.cost.known()
    }

    /// The hours that its tasks waited under each cause, which add up to all their waiting. It is
    /// `None` if the waits are not known.
    pub fn waiting_hours(self) -> Option<Vec<(WaitCause, f64)>> {
        let hours = self.0.waste.as_ref()?.wait?.hours_by_cause?;
        Some(WaitCause::ALL.map(|cause| (cause, hours[cause])).into())
    }

    /// Why some of its figures are not known, each with the next step; empty if all are known.
    pub fn flaws(self) -> Vec<String> {
        let flaws = self.0.waste.iter().flat_map(|waste| &waste.flaws);
        flaws.map(Flaw::explained).collect()
    }

    /// Whether to change its settings.
    pub fn verdict(self) -> Verdict {
        self.0.advice.verdict
    }

    /// The reason for the verdict, in a sentence or two.
    pub fn reason(self) -> &'a str {
        &self.0.advice.reason
    }

    /// The settings to change; empty unless the verdict is to change.
    pub fn changes(self) -> Vec<SettingChange> {
        SettingChange::all(&self.0.advice.changes, self.0.advice.software)
    }

    /// The idle timeout to set, whatever the pool's system calls it. It is `None` unless the advice
    /// changes the timeout to a length of time. Other [changes](Pool::changes) may go with it.
    pub fn advised_idle_timeout(self) -> Option<Duration> {
        self.0.advice.advised_timeout_s().map(duration)
    }

    /// What the advice saves and costs, with ranges; `None` unless the verdict is to change.
    pub fn tradeoff(self) -> Option<Tradeoff> {
        (self.verdict() == Verdict::Change).then(|| Tradeoff::of(&self.0.advice.effect))
    }

    /// The money that the advice would have saved; `None` without a price, or without a change.
    pub fn saved_cost(self) -> Option<f64> {
        self.0
            .saved_cost
            .filter(|_| self.verdict() == Verdict::Change)
    }

    /// The replay of today's settings, which savings are taken from. Where the records show only
    /// runs, it has the boots and idle time that [`Pool::billed_hours`] lacks.
    pub fn baseline(self) -> Option<PoolFigures> {
        self.0.advice.baseline.as_ref().map(PoolFigures::of_replay)
    }

    /// What to know before acting on its figures: what they leave out, what was assumed, and the
    /// traps in the advised settings.
    pub fn notes(self) -> Vec<String> {
        let advice = &self.0.advice;
        let of_hours = self.0.waste.iter().flat_map(|waste| &waste.notes);
        let of_hours = of_hours.filter(|note| !advice.notes.contains(note));
        let all = advice
            .lever
            .iter()
            .chain(of_hours)
            .chain(&advice.notes)
            .chain(&advice.traps);
        all.cloned()
            .chain(view::replay::assumptions(&advice.facts))
            .collect()
    }

    /// The cautious, the balanced and the cheapest option; empty if none is worth having.
    pub fn options(self) -> Vec<AdviceOption> {
        let advice = &self.0.advice;
        let typed = |option| AdviceOption::of(option, advice.software);
        advice.options.iter().map(typed).collect()
    }

    /// The advised values, under the keys that lead to them in its definition. To change a whole
    /// file, use [`Report::patch`].
    pub fn snippet(self) -> Option<&'a str> {
        self.0
            .advice
            .snippet
            .as_ref()
            .map(|snippet| snippet.text.as_str())
    }
}
