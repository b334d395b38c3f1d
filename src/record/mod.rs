//! The vocabulary: worker events, task runs, jobs and their samples, estimates and bills.
//!
//! Records are small and `Copy`. Their text lives once, in [`Names`].

/// For [`Record::absorb`]: each field becomes the greater of the two, so a value beats none.
macro_rules! fullest {
    ($row:ident, $repeat:ident: $($field:ident),*) => { $($row.$field = $row.$field.max($repeat.$field);)* };
}

mod activity;
mod bill;
mod cluster;
mod columns;
mod copies;
mod currency;
mod estimate;
mod event;
mod focus;
mod job;
mod level;
mod link;
mod names;
mod one_off_pools;
mod origin;
mod records;
mod refusal;
mod run;
mod sharing;
mod superseded;

pub(crate) use crate::knob::SystemName;
pub(crate) use crate::time::{Span, Time, Window};
pub(crate) use activity::Activity;
pub(crate) use bill::Bill;
pub(crate) use cluster::{Node, Pod, Quantities, earliest};
#[cfg(feature = "sql")]
pub(crate) use columns::{Columns, bill_columns, event_columns, job_columns, sample_columns};
pub(crate) use columns::{NamedValues, Values};
pub(crate) use currency::{currency_named, currency_of};
pub(crate) use estimate::Estimate;
pub(crate) use event::{Event, EventKind, named};
pub(crate) use focus::Focus;
pub(crate) use job::{Job, Usage};
pub(crate) use level::Level;
pub(crate) use names::{Name, Names, PoolId, TaskId, WorkerId};
pub(crate) use origin::Origin;
pub(crate) use records::{Record, Records, part};
pub(crate) use refusal::reason_in;
pub(crate) use run::{Run, RunId, TaskInfo, label_set, labels_in};
pub(crate) use sharing::{members, pool_names};
