//! The plain values that reports and predictions give.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde_json::Value;

use crate::advice::OfferedOption;
use crate::findings::{Finding, HourUnit};
use crate::knob::{Change, Domain};
use crate::record::SystemName;
use crate::replay::{Effect, Figures};

/// A setting's value.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum SettingValue {
    /// A length of time, whatever unit the system's own file has.
    Duration(Duration),
    /// A count or a factor.
    Number(f64),
    /// On or off.
    Flag(bool),
    /// One of several named behaviours.
    Name(String),
    /// No limit, or a timeout of "never".
    Unlimited,
}

impl SettingValue {
    fn of(value: &Value, domain: Option<Domain>) -> SettingValue {
        match (value, value.as_f64(), domain) {
            (_, Some(units), Some(Domain::Length { unit, .. })) => {
                SettingValue::Duration(duration(units * unit.as_secs()))
            }
            (_, Some(number), _) => SettingValue::Number(number),
            (Value::Bool(flag), ..) => SettingValue::Flag(*flag),
            (Value::String(name), ..) => SettingValue::Name(name.clone()),
            _ => SettingValue::Unlimited,
        }
    }
}

/// One setting that would change.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SettingChange {
    /// The setting's name in the pool's own system, such as `afterIdleSeconds`.
    pub key: String,
    /// Its value today.
    pub from: SettingValue,
    /// Its new value.
    pub to: SettingValue,
    /// The hours of the week in which the new value holds, as `--set KEY=VALUE@HOURS` takes them.
    /// `None` means all of them. Of the changes to one key, the last that holds wins.
    pub hours: Option<String>,
}

impl SettingChange {
    pub(super) fn all(changes: &[Change], software: SystemName) -> Vec<SettingChange> {
        let typed = |change: &Change| {
            let domain = software.knob(&change.key).map(|knob| knob.domain);
            SettingChange {
                key: change.key.clone(),
                from: SettingValue::of(&change.from, domain),
                to: SettingValue::of(&change.to, domain),
                hours: change.when.map(|when| when.to_string()),
            }
        };
        changes.iter().map(typed).collect()
    }
}

/// What a change would have saved, and what it would have cost in waiting. Any figure may be
/// negative. The ranges allow for chance and for the replay's own error.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tradeoff {
    /// Billed instance-hours saved.
    pub saved_hours: f64,
    /// The same, as a share of those in the replay of today's settings.
    pub saved_percent: f64,
    /// Where that share may truly lie.
    pub saved_percent_range: RangeInclusive<f64>,
    /// The change in a task's mean wait.
    pub extra_wait_seconds: f64,
    /// Where that change may truly lie.
    pub extra_wait_seconds_range: Option<RangeInclusive<f64>>,
    /// The extra waiting of all tasks together.
    pub added_wait_hours: Option<f64>,
    /// The change in a pipeline's mean length, where pipelines are known.
    pub extra_pipeline_seconds: Option<f64>,
    /// The change in the number of instances launched.
    pub extra_launches: i64,
}

impl Tradeoff {
    pub(super) fn of(effect: &Effect) -> Tradeoff {
        let range = |[low, high]: [f64; 2]| low..=high;
        Tradeoff {
            saved_hours: effect.saved_hours,
            saved_percent: effect.saved_percent,
            saved_percent_range: range(effect.saved_percent_range),
            extra_wait_seconds: effect.extra_wait_s,
            extra_wait_seconds_range: effect.extra_wait_s_range.map(range),
            added_wait_hours: effect.added_wait_hours,
            extra_pipeline_seconds: effect.extra_pipeline_s,
            extra_launches: effect.extra_launches,
        }
    }
}

/// A pool's totals in a replay.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PoolFigures {
    /// Instance-hours, with unlogged time, minimums and rounding added.
    pub billed_hours: f64,
    /// How many instances were launched.
    pub launches: u64,
    /// A task's mean wait, from when it could have started.
    pub mean_wait: Duration,
    /// The wait that half of the tasks exceed. Reports of the first release have none.
    pub median_wait: Option<Duration>,
    /// The wait that 5% of tasks exceed.
    pub p95_wait: Duration,
}

impl PoolFigures {
    /// Only observed figures can lack waits.
    pub(super) fn of_replay(figures: &Figures) -> PoolFigures {
        PoolFigures {
            billed_hours: figures.billed_hours,
            launches: figures.instances,
            mean_wait: duration(figures.wait_mean_s.unwrap_or_default()),
            median_wait: figures.wait_median_s.map(duration),
            p95_wait: duration(figures.wait_p95_s.unwrap_or_default()),
        }
    }
}

/// One of the options that advice chooses among.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct AdviceOption {
    /// `cautious`, `balanced` or `cheapest`.
    pub name: &'static str,
    /// Empty where the option is to change nothing.
    pub changes: Vec<SettingChange>,
    /// Against today's settings.
    pub tradeoff: Tradeoff,
    /// The replay of the option.
    pub figures: PoolFigures,
    /// Its values, under the keys that lead to them in the pool's definition.
    pub snippet: Option<String>,
}

impl AdviceOption {
    pub(super) fn of(option: &OfferedOption, software: SystemName) -> AdviceOption {
        AdviceOption {
            name: option.name.name(),
            changes: SettingChange::all(&option.changes, software),
            tradeoff: Tradeoff::of(&option.effect),
            figures: PoolFigures::of_replay(&option.candidate),
            snippet: option.snippet.as_ref().map(|lines| lines.text.clone()),
        }
    }
}

/// A report's advice, as a change to one config file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ConfigPatch {
    /// A unified diff for `patch -p1`, which shows only lines that hold settings. It is empty if
    /// nothing changes.
    pub diff: String,
    /// The pools that it changes.
    pub patched: Vec<String>,
    /// The pools that the file already sets as advised.
    pub in_place: Vec<String>,
    /// Each pool that has advice and is not in the diff, with the reason.
    pub left_out: Vec<(String, String)>,
}

/// A named fault, such as instances that never stop.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PoolFinding {
    /// Its name in every output, such as `never_stops`.
    pub kind: String,
    /// `None` for instances that are on the bill and in no log.
    pub pool: Option<String>,
    /// The instance-hours lost; `None` for a fault of jobs, which is measured in core-hours.
    pub lost_hours: Option<f64>,
    /// The time that tasks waited because of it, added up.
    pub waiting_hours: f64,
    /// What was seen, in a sentence or two.
    pub evidence: String,
    /// What to do about it.
    pub remedy: String,
}

impl PoolFinding {
    pub(super) fn of(finding: &Finding) -> PoolFinding {
        PoolFinding {
            kind: finding.kind.clone(),
            pool: finding.pool.clone(),
            lost_hours: (finding.unit == HourUnit::Instance).then_some(finding.hours),
            waiting_hours: finding.waiting_hours,
            evidence: finding.evidence.clone(),
            remedy: finding.remedy.clone(),
        }
    }
}

/// A report that was read back can hold any number.
pub(super) fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)
}
