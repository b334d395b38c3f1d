//! The library's public face. It is small because all of it is a promise, and no type of the
//! pipeline shows through it.

mod analysis;
#[cfg(test)]
mod backtest;
mod records;
mod report;
mod results;
mod settings;
mod simulator;
mod terms;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use analysis::Analysis;
pub use records::{InstanceEvent, LifeStep, TaskRun};
pub use report::{Pool, Report};
pub use results::{
    AdviceOption, ConfigPatch, PoolFigures, PoolFinding, SettingChange, SettingValue, Tradeoff,
};
pub use settings::PoolSettings;
pub use simulator::{Prediction, Scenario, Simulator};

use crate::record::Time;

fn time(at: SystemTime) -> Time {
    let age = at.duration_since(UNIX_EPOCH).unwrap_or_default();
    Time(age.as_millis().min(Time::LATEST.0 as u128) as i64)
}

/// A length as the command's flags take it, so that both are checked by the same code.
fn spelled(length: Duration) -> String {
    format!("{}ms", length.as_millis().min(u64::MAX.into()))
}
