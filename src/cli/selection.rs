//! The flags that commands share, and the steps from them to a [`Dataset`] and to an exit status.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use globset::GlobMatcher;

use super::Exit;
use super::flags::Flags;
use super::output::{self, Format, Shown};
use crate::Error;
use crate::catalog::PARTS;
use crate::config::{Config, Stated, glob};
use crate::record::{Span, Time, Window};
use crate::render::view;
use crate::report::{Dataset, Inputs, Scope, Sources};
use crate::source::{Clock, DateOrder, Dialect, Fault, Renaming};
use crate::store::LookBack;

/// What to read, and how to take trouble with it.
#[derive(clap::Args, Default)]
pub(super) struct InputArgs {
    /// Files, folders or stores; - is standard input
    #[arg(value_name = "INPUT", required = true)]
    pub inputs: Vec<PathBuf>,
    /// A TOML file of prices, and of facts for each pool pattern
    #[arg(long, value_name = "FILE", display_order = 50)]
    pub config: Option<PathBuf>,
    /// Exit with 3 if the input draws any warning, such as of a malformed line
    #[arg(long, display_order = 51)]
    pub strict: bool,
    /// Do not show progress or say what was read; warnings still show
    #[arg(long, display_order = 52)]
    pub quiet: bool,
    #[command(flatten)]
    pub dialect: DialectArgs,
}

/// How to read what a file does not say of itself.
#[derive(clap::Args, Default)]
pub(super) struct DialectArgs {
    /// The zone of times in the input that name none, such as Europe/London [default: UTC]
    #[arg(
        help_heading = TABLES,
        hide_short_help = true,
        long,
        value_name = "ZONE",
        value_parser = Clock::zone
    )]
    timezone: Option<chrono_tz::Tz>,
    /// How to read a date such as 03/08/2020: day first, or month first
    #[arg(
        help_heading = TABLES,
        hide_short_help = true,
        long,
        value_name = "ORDER",
        value_parser = date_order()
    )]
    date_order: Option<DateOrder>,
    /// Take a field from a column of another name, such as pool=queue (repeatable)
    #[arg(
        help_heading = TABLES,
        hide_short_help = true,
        long = "column",
        value_name = "FIELD=NAME",
        value_parser = renaming
    )]
    renamings: Vec<Renaming>,
    /// The columns of tables that have no header row
    #[arg(
        help_heading = TABLES,
        hide_short_help = true,
        long,
        value_name = "A,B,C",
        value_delimiter = ','
    )]
    columns: Vec<String>,
}

const TABLES: &str = "Reading tables";

impl DialectArgs {
    pub fn dialect(&self) -> Dialect {
        Dialect {
            timezone: self.timezone,
            date_order: self.date_order,
            renamings: self.renamings.clone(),
            columns: self.columns.clone(),
            ..Dialect::default()
        }
    }
}

fn renaming(text: &str) -> Result<Renaming, String> {
    Renaming::parse(text, &PARTS.formats.own_columns)
}

/// Takes the name of an order, and lists them in the help.
fn date_order() -> impl TypedValueParser<Value = DateOrder> {
    PossibleValuesParser::new(DateOrder::NAMED.map(|(name, _)| name))
        .try_map(|given| DateOrder::named(&given).ok_or("it is not known"))
}

#[derive(clap::Args, Default)]
pub(super) struct Selection {
    /// Only the pools that match, such as 'demo/*' (repeatable)
    #[arg(long = "pool", value_name = "GLOB", value_parser = glob, display_order = 40)]
    pub pools: Vec<GlobMatcher>,
    /// From this time, date or age, such as 2025-03-04 or 7d (UTC)
    #[arg(long, value_name = "TIME", value_parser = start, display_order = 41)]
    pub since: Option<Start>,
    /// Up to this time, date or age, which is itself left out
    #[arg(long, value_name = "TIME", value_parser = moment, display_order = 42)]
    pub until: Option<Time>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t, display_order = 43)]
    pub format: Format,
    #[command(flatten)]
    pub reading: InputArgs,
    #[command(flatten)]
    pub stated: Flags<Stated>,
    #[arg(skip)]
    pub look_back: LookBack,
}

#[derive(Clone, Copy)]
pub(super) struct Start {
    pub at: Time,
    /// What it was counted back from, if it was given as an age.
    pub now: Option<Time>,
}

pub(super) fn start(text: &str) -> Result<Start, String> {
    let at = moment(text)?;
    Ok(Start {
        at,
        now: age(text).filter(|_| at > Time(0)).map(|age| at + age),
    })
}

fn age(text: &str) -> Option<Span> {
    let age = humantime::parse_duration(text).ok()?;
    Some(Span(age.as_millis().min(Time::LATEST.0 as u128) as i64))
}

pub(super) fn moment(text: &str) -> Result<Time, String> {
    if let Some(age) = age(text) {
        return Ok((Time::from(chrono::Utc::now()) - age)
            .floor(Span::SECOND)
            .max(Time(0)));
    }
    Clock::default()
        .parse(text)
        .map_err(|(Fault::Line(_) | Fault::File(_))| {
            "give a date such as 2025-03-04, a time such as 2025-03-04T15:00:00Z, or an age such \
             as 7d"
                .into()
        })
}

pub(super) fn percentage(text: &str) -> Result<f64, String> {
    let share = text
        .strip_suffix('%')
        .and_then(|number| number.parse().ok())
        .filter(|share| (0.0..=100.0).contains(share));
    share.ok_or_else(|| "give a percentage with its sign, such as 25%".into())
}

impl InputArgs {
    pub fn config(&self) -> Result<Config, Error> {
        let path = self.config.as_deref();
        path.map_or(Ok(Config::new(PARTS.choices)), |path| {
            Config::load(path, PARTS.choices)
        })
    }

    /// Says what was read, and what was not.
    pub fn announce(&self, inputs: &Inputs) {
        if !self.quiet {
            output::note(&view::inputs::summary(inputs));
        }
        view::inputs::warnings(inputs)
            .iter()
            .for_each(|warning| output::warning(warning));
        inputs
            .failed
            .iter()
            .for_each(|failure| output::error(&failure.to_string()));
    }

    /// Incomplete results outrank a gate, as the gate may have judged the wrong figures.
    pub fn exit(&self, inputs: &Inputs, mut tripped: Vec<String>) -> Exit {
        tripped.extend(
            (self.strict && !inputs.is_clean())
                .then(|| "--strict: the input drew the warnings above".into()),
        );
        tripped.iter().for_each(|gate| output::error(gate));
        match () {
            _ if !inputs.is_complete() => Exit::Incomplete,
            _ if !tripped.is_empty() => Exit::GateTripped,
            _ => Exit::Done,
        }
    }
}

impl Selection {
    /// For commands whose results are no metrics.
    pub fn without_metrics(&self) -> Result<&Selection, Error> {
        match self.format {
            Format::Prometheus => Err(Error::Usage(
                "--format prometheus is for `waste`, `recommend` and `report`".into(),
            )),
            _ => Ok(self),
        }
    }

    /// Takes the class of each run or job from this column.
    pub fn read_class_from(&mut self, column: &str) -> Result<(), Error> {
        let renaming = renaming(&format!("class={column}")).map_err(Error::Usage)?;
        self.reading.dialect.renamings.push(renaming);
        Ok(())
    }

    pub fn open(&self) -> Result<Dataset, Error> {
        self.open_beside(None)
    }

    /// A file that is to be patched gives today's settings, where the inputs do not.
    pub fn open_beside(&self, patched: Option<&Path>) -> Result<Dataset, Error> {
        let config = Config {
            definitions: patched
                .map(|path| Sources::definitions_in(path, &PARTS))
                .unwrap_or_default(),
            flags: self.stated.0.clone(),
            ..self.reading.config()?
        };
        let window = Window::new(
            self.since.map_or(Window::ALL.since, |start| start.at),
            self.until.unwrap_or(Window::ALL.until),
        );
        let sources = Sources::find(&self.reading.inputs);
        let bar = output::progress(
            "Reading",
            sources.files.iter().map(|file| file.bytes).sum(),
            self.reading.quiet,
        );
        let dataset = Dataset::open(
            &PARTS,
            sources,
            self.reading.dialect.dialect(),
            config,
            Scope {
                pools: self.pools.clone(),
                window,
                now: self.since.and_then(|start| start.now),
                look_back: self.look_back,
            },
            &|bytes| bar.inc(bytes),
        )?;
        drop(bar);
        self.reading.announce(&dataset.inputs);
        Ok(dataset)
    }

    /// Applies a slow analysis to every pool, with a progress bar. It is an error if no pool gives
    /// a result.
    pub fn replay<T: Send>(
        &self,
        dataset: &Dataset,
        analyse: impl Fn(&crate::timeline::History<'_>) -> Option<T> + Sync,
    ) -> Result<Vec<T>, Error> {
        let histories = dataset.histories();
        let bar = output::progress("Replaying", histories.len() as u64, self.reading.quiet);
        let results = dataset.each(&histories, |history| (analyse(history), bar.inc(1)).0);
        if results.is_empty() {
            Err(self.failing(dataset, dataset.nothing_found()))
        } else {
            Ok(results)
        }
    }

    /// Metrics still say when the data ends, as that is the likeliest cause.
    pub fn failing(&self, dataset: &Dataset, error: Error) -> Error {
        let end = (self.format == Format::Prometheus)
            .then(|| dataset.data_end())
            .flatten();
        let printed = end.map(|end| output::print(&crate::render::prometheus::data_end(end)));
        printed.and_then(Result::err).unwrap_or(error)
    }

    pub fn show(&self, shown: Shown, inputs: &Inputs) -> Result<Exit, Error> {
        shown.print(self.format, inputs)?;
        Ok(self.reading.exit(inputs, Vec::new()))
    }
}
