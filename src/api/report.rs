//! A finished report, and its pools.

use crate::render::{json, view};
use crate::report::{self, PoolReport};
use crate::{Error, Phase, Verdict};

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
        report::FleetReport::from_json(json.as_bytes())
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

    /// The logged hours that its instances spent in a phase.
    pub fn hours(self, phase: Phase) -> f64 {
        self.0
            .waste
            .as_ref()
            .map_or(0.0, |waste| waste.hours[phase])
    }

    /// Its lives with unlogged time, minimums and rounding added.
    pub fn billed_hours(self) -> f64 {
        self.0.billed_hours()
    }

    /// Whether to change its settings.
    pub fn verdict(self) -> Verdict {
        self.0.advice.verdict
    }

    /// The reason for the verdict, in a sentence or two.
    pub fn reason(self) -> &'a str {
        &self.0.advice.reason
    }

    /// The lines to paste into its definition, if the verdict is to change.
    pub fn snippet(self) -> Option<&'a str> {
        self.0
            .advice
            .snippet
            .as_ref()
            .map(|snippet| snippet.text.as_str())
    }

    /// The share of its billed hours that the change would have saved; 0 if none is advised.
    pub fn saved_percent(self) -> f64 {
        self.0.advice.effect.saved_percent
    }

    /// The seconds that the change would have added to the mean wait; 0 if none is advised.
    pub fn extra_wait_seconds(self) -> f64 {
        self.0.advice.effect.extra_wait_s
    }
}
