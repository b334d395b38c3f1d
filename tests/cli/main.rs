//! Drives the real binary in scratch folders. All data here is made up.

mod advice;
mod exports;
mod fit;
mod handover;
mod properties;
mod query;
mod reading;
mod replay;
mod report;
mod store;
mod support;
mod tables;
mod timelines;
mod waste;
