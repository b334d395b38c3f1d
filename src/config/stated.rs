//! What can be said of a pool. Each field is both a flag and a key of the config file.

use clap::{Args, ValueEnum};
use globset::{Glob, GlobMatcher};

use crate::record::{Software, Span};

const BILLING: &str = "Billing";
const FACTS: &str = "Facts about a pool (worked out from its history unless given)";
const TRY: &str = "Settings to try (those not given stay as they are today)";
const TODAY: &str = "Today's settings (worked out from the history unless given)";

/// A bound that may be absent: `never` for a timeout, `none` for a count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Limit<T>(pub Option<T>);

/// How a worker comes to stop when it is idle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Polling {
    /// Looks at its timer between 20 s polls that are 5 s apart (before v100)
    GenericWorker,
    /// Looks at its timer every 20 s
    GenericWorkerV100,
    /// Starts its timer after one empty poll, and acts on it after another (v31 and later)
    DockerWorker,
    /// A plain timer
    Exact,
    /// Stops when worker-manager says so, whatever its timer (v96 and later)
    WorkerManager,
    /// Jenkins checks its nodes once a minute, against whole minutes
    Jenkins,
}

/// Which idle instance gets a new task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Claim {
    Random,
    LongestIdle,
    NewestIdle,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub(crate) struct Stated {
    /// The price of one instance-hour; the config file can price by instance type
    #[arg(long, value_name = "AMOUNT", value_parser = price, help_heading = BILLING, hide_short_help = true)]
    pub price: Option<f64>,
    /// Time billed for each instance that no log shows [default: 0s]
    #[arg(long, value_name = "DURATION", help_heading = BILLING, hide_short_help = true)]
    pub unlogged: Option<Span>,
    /// The least that an instance is billed for [default: 0s]
    #[arg(long, value_name = "DURATION", help_heading = BILLING, hide_short_help = true)]
    pub billing_minimum: Option<Span>,
    /// Each life is rounded up to a multiple of this [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = a_second_or_more, help_heading = BILLING, hide_short_help = true)]
    pub billing_unit: Option<Span>,

    /// First boot to first ready
    #[arg(long, value_name = "DURATION", help_heading = FACTS, hide_short_help = true)]
    pub bootstrap: Option<Span>,
    /// A task's finish to the next ready; 0s for a pool that does not reboot
    #[arg(long, value_name = "DURATION", help_heading = FACTS, hide_short_help = true)]
    pub reboot: Option<Span>,
    /// Extra time that an instance's first task takes
    #[arg(long, value_name = "DURATION", help_heading = FACTS, hide_short_help = true)]
    pub cold_start: Option<Span>,
    /// How an idle worker comes to stop
    #[arg(long, value_name = "KIND", help_heading = FACTS, hide_short_help = true)]
    pub worker: Option<Polling>,
    /// From the provisioner's request to the first boot
    #[arg(long, value_name = "DURATION", help_heading = FACTS, hide_short_help = true)]
    pub launch_lag: Option<Span>,
    /// Time between the provisioner's passes
    #[arg(long, value_name = "DURATION", value_parser = a_second_or_more, help_heading = FACTS, hide_short_help = true)]
    pub pass_interval: Option<Span>,
    /// Time between worker-manager's decisions on which workers to stop
    #[arg(long, value_name = "DURATION", value_parser = a_second_or_more, help_heading = FACTS, hide_short_help = true)]
    pub scan_interval: Option<Span>,
    /// Which idle instance gets a new task
    #[arg(long, value_name = "ORDER", help_heading = FACTS, hide_short_help = true)]
    pub claim: Option<Claim>,
    /// How many tasks an instance runs at once
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=4096), help_heading = FACTS, hide_short_help = true)]
    pub slots: Option<u32>,
    /// The machines are your own, so idle time costs capacity and not money
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = FACTS, hide_short_help = true)]
    pub hardware: Option<bool>,

    /// The idle timeout, or `never`
    #[arg(long, value_name = "DURATION", value_parser = timeout, help_heading = TODAY, hide_short_help = true)]
    pub current_idle_timeout: Option<Limit<Span>>,
    /// Tasks after which an instance stops, or `none`
    #[arg(long, value_name = "N", value_parser = task_limit, help_heading = TODAY, hide_short_help = true)]
    pub current_max_tasks: Option<Limit<u32>>,
    /// An instance that finishes a task and finds the queue empty stops at once
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = TODAY, hide_short_help = true)]
    pub current_halt_when_empty: Option<bool>,
    /// The floor, in task slots
    #[arg(long, value_name = "N", value_parser = floor, help_heading = TODAY, hide_short_help = true)]
    pub current_min_capacity: Option<u32>,
    /// The cap, in task slots, or `none`
    #[arg(long, value_name = "N", value_parser = cap, help_heading = TODAY, hide_short_help = true)]
    pub current_max_capacity: Option<Limit<u32>>,
    /// The rule that launches instances; `simulate --help` lists them
    #[arg(long, value_name = "NAME", help_heading = TODAY, hide_short_help = true)]
    pub current_provisioner: Option<String>,
    /// Slots launched for each pending task, above 0 and up to 1
    #[arg(long, value_name = "RATIO", value_parser = scaling_ratio, help_heading = TODAY, hide_short_help = true)]
    pub current_scaling_ratio: Option<f64>,
    /// The provisioner's parameters, such as margin=50,decay=0.2
    #[arg(long, value_name = "NAME=VALUE", value_parser = parameter, value_delimiter = ',', help_heading = TODAY, hide_short_help = true)]
    pub current_parameter: Vec<(String, f64)>,

    /// How much longer tasks may wait on average, in advice [default: 60s]
    #[arg(long, value_name = "DURATION", help_heading = "Advice", hide_short_help = true)]
    pub max_extra_wait: Option<Span>,

    /// Known only from a pool definition.
    #[arg(skip)]
    pub software: Option<Software>,
}

/// The settings to try. Those not given stay as they are today.
#[derive(Clone, Debug, Default, PartialEq, Args)]
pub(crate) struct Candidate {
    /// How long an idle instance waits before it stops, or `never`
    #[arg(help_heading = TRY, long, value_name = "DURATION", value_parser = timeout)]
    pub idle_timeout: Option<Limit<Span>>,
    /// Stop an instance after this many tasks, or `none`
    #[arg(help_heading = TRY, long, value_name = "N", value_parser = task_limit)]
    pub max_tasks: Option<Limit<u32>>,
    /// Stop an instance that finishes a task and finds the queue empty
    #[arg(help_heading = TRY, long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub halt_when_empty: Option<bool>,
    /// The floor, in task slots
    #[arg(help_heading = TRY, long, value_name = "N", value_parser = floor)]
    pub min_capacity: Option<u32>,
    /// The cap, in task slots, or `none`
    #[arg(help_heading = TRY, long, value_name = "N", value_parser = cap)]
    pub max_capacity: Option<Limit<u32>>,
    /// The rule that launches instances
    #[arg(help_heading = TRY, long, value_name = "NAME")]
    pub provisioner: Option<String>,
    /// Slots launched for each pending task, above 0 and up to 1
    #[arg(help_heading = TRY, long, value_name = "RATIO", value_parser = scaling_ratio)]
    pub scaling_ratio: Option<f64>,
    /// The provisioner's parameters, such as margin=50,decay=0.2
    #[arg(help_heading = TRY, long, value_name = "NAME=VALUE", value_parser = parameter, value_delimiter = ',')]
    pub parameter: Vec<(String, f64)>,
}

fn parameter(text: &str) -> Result<(String, f64), String> {
    let pair = text
        .split_once('=')
        .and_then(|(name, value)| Some((name.trim().to_lowercase().replace('_', "-"), value.parse().ok()?)));
    pair.ok_or_else(|| "write it as NAME=NUMBER, such as margin=50".into())
}

pub(crate) fn a_second_or_more(text: &str) -> Result<Span, String> {
    Some(text.parse()?).filter(|&span| span >= Span::SECOND).ok_or_else(|| "the least is 1s".into())
}

fn timeout(text: &str) -> Result<Limit<Span>, String> {
    if text == "never" {
        return Ok(Limit(None));
    }
    match text.parse()? {
        Span::ZERO => Err("most workers read 0 as \"never stop\": give 1s for the shortest timeout, or `never`".into()),
        span => Ok(Limit(Some(span))),
    }
}

fn count(text: &str, least: u32) -> Result<u32, String> {
    let count = text.parse().ok().filter(|count| (least..=1_000_000).contains(count));
    count.ok_or_else(|| format!("give a whole number from {least} to 1000000"))
}

/// Workers spell "no limit" as 0.
fn task_limit(text: &str) -> Result<Limit<u32>, String> {
    if text == "0" { Ok(Limit(None)) } else { cap(text) }
}

fn floor(text: &str) -> Result<u32, String> {
    count(text, 0)
}

fn cap(text: &str) -> Result<Limit<u32>, String> {
    if text == "none" { Ok(Limit(None)) } else { count(text, 1).map(|count| Limit(Some(count))) }
}

fn scaling_ratio(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|&ratio| ratio > 0.0 && ratio <= 1.0)
        .ok_or_else(|| "give a number above 0 and up to 1".into())
}

pub(super) fn price(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|price| (0.0..1e9).contains(price)).ok_or_else(|| "give an amount such as 0.096".into())
}

/// A pool pattern, in which `*` also matches `/`.
pub(crate) fn glob(pattern: &str) -> Result<GlobMatcher, String> {
    Glob::new(pattern).map(|glob| glob.compile_matcher()).map_err(|error| error.kind().to_string())
}
