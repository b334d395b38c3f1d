//! What to read, and what is known beside it.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::config::{Config, glob};
use crate::record::{Time, Window};
use crate::report::{self, Scope, Sources, Study};
use crate::{Error, Report};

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
