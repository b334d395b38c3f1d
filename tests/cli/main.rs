//! Drives the real binary in scratch folders. All data here is made up.

mod advice;
mod audit;
mod bills;
mod buildbot;
#[cfg(unix)]
mod damage;
mod docs;
mod exports;
mod findings;
mod fit;
mod handover;
mod histories;
mod knobs;
mod layout;
mod limits;
mod partial;
mod plain_fleet;
mod policies;
mod properties;
mod query;
mod random_fleets;
mod reading;
mod recordings;
mod replay;
mod report;
mod resources;
mod schedulers;
mod services;
mod slurm;
mod store;
mod support;
mod tables;
mod timelines;
mod waste;
