//! The library's public face. It is small because all of it is a promise.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::config::{Config, glob};
use crate::record::{Time, Window};
use crate::render::{json, view};
use crate::report::{self, PoolReport, Scope, Sources, Study};
use crate::{Error, Phase, Verdict};

/// What to read, and which part of it to look at.
#[derive(Clone, Debug)]
#[must_use]
pub struct Analysis {
    inputs: Vec<PathBuf>,
    pools: Vec<String>,
    window: Window,
    config: Option<PathBuf>,
}

fn time(at: SystemTime) -> Time {
    Time(
        at.duration_since(UNIX_EPOCH)
            .map_or(0, |age| age.as_millis().min(Time::LATEST.0 as u128) as i64),
    )
}

impl Analysis {
    /// Each input is a file, a folder or a store, in any format that the command reads.
    pub fn new(inputs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Analysis {
        Analysis {
            inputs: inputs.into_iter().map(Into::into).collect(),
            pools: Vec::new(),
            window: Window::ALL,
            config: None,
        }
    }

    /// Keeps the pools that match this pattern, such as `demo/*`, or one given earlier.
    pub fn pool(mut self, pattern: impl Into<String>) -> Analysis {
        self.pools.push(pattern.into());
        self
    }

    /// Leaves out the time before `at`.
    pub fn since(mut self, at: SystemTime) -> Analysis {
        self.window.since = time(at);
        self
    }

    /// Leaves out the time from `at` on.
    pub fn until(mut self, at: SystemTime) -> Analysis {
        self.window.until = time(at);
        self
    }

    /// Takes prices, facts and the wait budget from a TOML config file.
    pub fn config(mut self, path: impl Into<PathBuf>) -> Analysis {
        self.config = Some(path.into());
        self
    }

    /// Reads the inputs, and works out the hours and the advice for every pool.
    ///
    /// # Errors
    ///
    /// If a pattern, the window or the config file is wrong, or if nothing is found. An input that
    /// cannot be read whole is no error: see [`Report::is_complete`].
    pub fn run(&self) -> Result<Report, Error> {
        let pattern = |text: &String| {
            glob(text).map_err(|why| Error::Usage(format!("the pattern `{text}`: {why}")))
        };
        let scope = Scope {
            pools: self.pools.iter().map(pattern).collect::<Result<_, _>>()?,
            window: self.window,
            ..Scope::default()
        };
        let config = self
            .config
            .as_deref()
            .map(Config::load)
            .transpose()?
            .unwrap_or_default();
        let study = Study::open(
            Sources::find(&self.inputs),
            Default::default(),
            config,
            scope,
            &|_| {},
        )?;
        let report = report::FleetReport::of(&study, Vec::new(), None, &|_| {});
        // Where nothing was found because nothing could be read, that is the thing to say.
        report.map(Report).map_err(|error| {
            study
                .inputs
                .failed
                .first()
                .map_or(error, |failure| Error::Failed(failure.to_string()))
        })
    }
}

/// The hours and the advice for every pool, with what they rest on.
#[derive(Clone, Debug)]
pub struct Report(report::FleetReport);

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
