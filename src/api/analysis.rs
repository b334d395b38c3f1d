//! What to read, and what is known beside it.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::{
    InstanceEvent, PoolSettings, Report, Simulator, TaskRun, records, spelled, terms, time,
};
use crate::Error;
use crate::catalog::PARTS;
use crate::config::{Config, glob, matches_pool};
use crate::record::Window;
use crate::render::view;
use crate::report::{Dataset, FleetReport, Scope, Sources};
use crate::source::{Clock, DateOrder, Dialect, Renaming};

/// What can be stated of how files are written, and not of pools.
pub(super) const READING_OPTIONS: [&str; 4] = ["timezone", "date-order", "column", "columns"];

/// What to read, and which part of it to look at.
///
/// What is stated here holds for every pool, and outranks the config file.
#[derive(Clone, Debug)]
#[must_use]
pub struct Analysis {
    inputs: Vec<PathBuf>,
    runs: Vec<TaskRun>,
    events: Vec<InstanceEvent>,
    pools: Vec<String>,
    window: Window,
    config: Option<PathBuf>,
    current: PoolSettings,
    /// The name of one of the command's flags, and its value.
    stated: Vec<(String, String)>,
}

impl Analysis {
    /// Each input is a file, a folder or a store, in any format that the command reads.
    pub fn new(inputs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Analysis {
        Analysis {
            inputs: inputs.into_iter().map(Into::into).collect(),
            ..Analysis::in_memory()
        }
    }

    /// Reads no file. Give it [runs](Analysis::runs), [events](Analysis::events) or both.
    pub fn in_memory() -> Analysis {
        Analysis {
            inputs: Vec::new(),
            runs: Vec::new(),
            events: Vec::new(),
            pools: Vec::new(),
            window: Window::ALL,
            config: None,
            current: PoolSettings::new(),
            stated: Vec::new(),
        }
    }

    /// Adds runs, which give the waits. Alone they do not show boots, or idle time after last
    /// tasks.
    pub fn runs(mut self, runs: impl IntoIterator<Item = TaskRun>) -> Analysis {
        self.runs.extend(runs);
        self
    }

    /// Adds events, which give each instance's whole life.
    pub fn events(mut self, events: impl IntoIterator<Item = InstanceEvent>) -> Analysis {
        self.events.extend(events);
        self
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

    /// Today's settings. Those that are not given are worked out from the history.
    pub fn current(mut self, settings: PoolSettings) -> Analysis {
        self.current = settings;
        self
    }

    /// The price of one instance-hour.
    pub fn price(self, per_hour: f64) -> Analysis {
        self.state("price", per_hour)
    }

    /// The time that each instance is billed for and that no record shows.
    pub fn unlogged(self, length: Duration) -> Analysis {
        self.state("unlogged", spelled(length))
    }

    /// How long an instance takes to start up, where the history does not show it.
    pub fn bootstrap(self, length: Duration) -> Analysis {
        self.state("bootstrap", spelled(length))
    }

    /// How much advice may add to the mean wait. It is a minute unless given.
    pub fn max_extra_wait(self, budget: Duration) -> Analysis {
        self.state("max-extra-wait", spelled(budget))
    }

    /// Asks instead for the cheapest settings under which 95% of tasks wait no longer than this.
    pub fn wait_p95(self, target: Duration) -> Analysis {
        self.state("wait-p95", spelled(target))
    }

    /// Asks instead for the settings under which machines and waiting together cost least, given
    /// what an hour of one task's waiting costs. The machines need a price too.
    pub fn wait_cost(self, per_hour: f64) -> Analysis {
        self.state("wait-cost", per_hour)
    }

    /// Anything else that a `[[pool]]` section of the config file takes, by the name of its flag:
    /// `state("system", "scale-set")`, `state("billing-unit", "1h")` or `state("choose", "cautious")`.
    /// It also takes `timezone`, `date-order`, `column` and `columns`, which say how to read tables.
    pub fn state(mut self, name: impl Into<String>, value: impl ToString) -> Analysis {
        self.stated.push((name.into(), value.to_string()));
        self
    }

    /// Reads the inputs, and works out the hours and the advice for every pool.
    ///
    /// # Errors
    ///
    /// If a pattern, the window, the config file, a stated value or a record in memory is wrong, or
    /// if nothing is found. A file that cannot be read whole is no error: see
    /// [`Report::is_complete`].
    pub fn run(&self) -> Result<Report, Error> {
        let dataset = self.open().map_err(terms::error)?;
        let report = FleetReport::of(&dataset, Vec::new(), None, &|_| {});
        // Where nothing was found because nothing could be read, that is the thing to say.
        report
            .map(Report)
            .map_err(|error| terms::error(first_failure(&dataset).unwrap_or(error)))
    }

    /// Reads the inputs, and works out how the pool of this name behaves, for what-ifs.
    ///
    /// # Errors
    ///
    /// As for [`Analysis::run`]. Also if a file cannot be read whole, if there is no such pool, or
    /// if its history lacks something that a replay needs, which the message names.
    pub fn simulator(&self, pool: &str) -> Result<Simulator, Error> {
        self.fit(pool).map_err(terms::error)
    }

    fn fit(&self, pool: &str) -> Result<Simulator, Error> {
        let dataset = self.open()?;
        if let Some(failure) = first_failure(&dataset) {
            return Err(failure);
        }
        let mut histories = dataset.histories();
        histories.retain(|history| history.is_active_in(self.window));
        if histories.is_empty() {
            return Err(dataset.nothing_found());
        }
        let exactly = glob(&globset::escape(pool)).map_err(Error::Usage)?;
        let named = |name: &str| matches_pool(&exactly, name);
        let Some(history) = histories.iter().find(|history| named(history.name)) else {
            let names: Vec<&str> = histories.iter().map(|history| history.name).collect();
            return Err(Error::Usage(format!(
                "there is no pool `{pool}`. The pools are {}",
                names.join(", ")
            )));
        };
        let fit = dataset.fit(history);
        Ok(Simulator {
            pool: history.name.to_owned(),
            fit: fit.map_err(|why| Error::Failed(format!("{pool} cannot be replayed. {why}")))?,
            warnings: view::inputs::warnings(&dataset.inputs),
        })
    }

    pub(super) fn open(&self) -> Result<Dataset, Error> {
        let pattern = |text: &String| {
            glob(text).map_err(|why| Error::Usage(format!("the pattern `{text}`: {why}")))
        };
        let scope = Scope {
            pools: self.pools.iter().map(pattern).collect::<Result<_, _>>()?,
            window: self.window,
            ..Scope::default()
        };
        let config = self.load_config()?;
        let sources = Sources {
            in_memory: records::gather(&self.runs, &self.events)?,
            ..Sources::find(&self.inputs)
        };
        Dataset::open(&PARTS, sources, self.dialect()?, config, scope, &|_| {})
    }

    fn dialect(&self) -> Result<Dialect, Error> {
        let mut dialect = Dialect::default();
        for (name, value) in &self.stated {
            let wrong = |why: &str| Error::Usage(format!("the {name} `{value}`: {why}"));
            match &**name {
                "timezone" => {
                    dialect.timezone = Some(Clock::zone(value).map_err(|why| wrong(&why))?)
                }
                "date-order" => {
                    dialect.date_order =
                        Some(DateOrder::named(value).ok_or_else(|| wrong("give dmy or mdy"))?);
                }
                "column" => {
                    let renaming = Renaming::parse(value, &PARTS.formats.own_columns);
                    dialect.renamings.push(renaming.map_err(|why| wrong(&why))?);
                }
                "columns" => dialect.columns.extend(value.split(',').map(str::to_owned)),
                _ => {}
            }
        }
        Ok(dialect)
    }

    fn load_config(&self) -> Result<Config, Error> {
        let mut config = match &self.config {
            Some(path) => Config::load(path, PARTS.choices)?,
            None => Config::new(PARTS.choices),
        };
        config.flags.current = self.current.0.clone();
        let of_pools = self
            .stated
            .iter()
            .filter(|(name, _)| !READING_OPTIONS.contains(&&**name));
        for (name, value) in of_pools {
            let field = PARTS.fields.iter().find(|field| field.name == *name);
            let field = field.ok_or_else(|| {
                let names = Vec::from_iter(PARTS.fields.iter().map(|field| &*field.name));
                Error::Usage(format!(
                    "there is no `{name}` to state. The names are {}",
                    names.join(", ")
                ))
            })?;
            (field.set)(&mut config.flags, value)
                .map_err(|why| Error::Usage(format!("the {name} `{value}`: {why}")))?;
        }
        Ok(config)
    }
}

fn first_failure(dataset: &Dataset) -> Option<Error> {
    let failure = dataset.inputs.failed.first()?;
    Some(Error::Failed(failure.to_string()))
}
