//! GitHub Actions' jobs on self-hosted runners. A pool is a set of labels, with any other sets that
//! share its runners.
//!
//! Which autoscaler launches the runners is for other systems to say. Until one does, the pool is
//! treated as one with an unnamed autoscaler.

pub(super) mod demo;
mod jobs;
mod tidying;

use super::unnamed::Unnamed;
use super::{Switch, System, rented};
use crate::advice::{Edit, Snippet};
use crate::config::{Definitions, Given, Placement};
use crate::fit::{Clues, Delays, Fit, OpenPoint, Sample};
use crate::flaw::Flaw;
use crate::knob::Knob;
use crate::record::Records;
use crate::replay::{Provisioner, Settings};
use crate::source::format::InputFormat;
use crate::timeline::{Lives, PoolRecords};

pub(super) use jobs::{LABEL_JOINER, SELF_HOSTED};

pub(super) const NAME: &str = "github";

pub(super) struct GitHub;

impl System for GitHub {
    fn name(&self) -> Option<&'static str> {
        Some(NAME)
    }

    fn is_family(&self) -> bool {
        true
    }

    fn formats(&self) -> Vec<InputFormat> {
        vec![
            InputFormat::Objects(jobs::OBJECTS),
            InputFormat::Json(jobs::read),
        ]
    }

    fn link(&self, records: &mut Records, _: &mut Definitions) -> Vec<String> {
        tidying::tidy(records);
        Vec::new()
    }

    fn lives(&self, pool: &PoolRecords<'_>, given: &Given<'_>) -> Lives {
        let mut lives = Unnamed.lives(pool, given);
        if !pool.has_worker_logs() {
            lives.notes.extend(rented::busyness(&lives));
            lives.notes.extend(next_step(
                pool.placed_runs().next().map(|run| &pool.names[run.worker]),
                given,
            ));
        }
        lives
    }

    fn clues(&self, sample: &Sample<'_>, delays: &Delays, given: &Given<'_>) -> Clues {
        let runner = sample
            .lives
            .first()
            .map(|life| &sample.history.names[life.worker]);
        Clues {
            flaw: next_step(runner, given)
                .filter(|_| !sample.is_logged())
                .map(Flaw::missing_fact),
            ..Unnamed.clues(sample, delays, given)
        }
    }

    fn knobs(&self) -> &'static [Knob] {
        Unnamed.knobs()
    }

    fn provisioners(&self) -> &'static [Provisioner] {
        Unnamed.provisioners()
    }

    fn switches(&self, _: &Provisioner) -> Vec<Switch> {
        Vec::new()
    }

    fn open_points(&self, sample: &Sample<'_>, fit: &Fit) -> Vec<OpenPoint> {
        Unnamed.open_points(sample, fit)
    }

    fn snippet(&self, edits: &[Edit], advised: &Settings, placement: &Placement) -> Snippet {
        Unnamed.snippet(edits, advised, placement)
    }
}

/// What would unlock advice, going by the name of one of the pool's runners.
fn next_step(runner: Option<&str>, given: &Given<'_>) -> Option<String> {
    if given.machines_come_and_go() || given.get(|stated| stated.hardware) == Some(true) {
        return None;
    }
    Some(
        match runner.and_then(super::cloud::instance_id_in) {
            Some(_) => {
                "Its runners are EC2 instances. For advice, add their launches and \
                    terminations from CloudTrail; and the .tfvars file, if \
                    terraform-aws-github-runner launches them."
            }
            None => {
                "For advice on rented runners, add their launches and terminations from \
                 CloudTrail or from GCE's audit log, where each machine must have its runner's \
                 name. If they are your own machines, give --hardware."
            }
        }
        .into(),
    )
}
