//! The vocabulary: worker events, task runs, the provisioner's estimates and the cloud's bills.
//!
//! Records are small and `Copy`. Their text lives once, in [`Names`].

mod bill;
mod columns;
mod estimate;
mod event;
mod names;
mod records;
mod run;
mod time;

pub(crate) use bill::Bill;
pub(crate) use columns::{Column, Columns, Values, event_columns};
pub(crate) use estimate::Estimate;
pub(crate) use event::{Event, EventKind, Software};
pub(crate) use names::{Name, Names, PoolId, TaskId, WorkerId};
pub(crate) use records::{Record, Records};
pub(crate) use run::{Run, TaskInfo};
pub(crate) use time::{Span, Time, Window};
