//! The pieces that systems' rules are made of.

mod claiming;
mod clocks;
pub(crate) mod formula;
mod retiring;
mod roster;
mod sweep;
mod timer;

pub(crate) use claiming::claim;
pub(crate) use clocks::{Prompt, Ticker};
pub(crate) use retiring::Retiring;
pub(crate) use roster::Roster;
pub(crate) use sweep::Sweep;
pub(crate) use timer::IdleTimer;
