//! GitHub Actions' jobs on self-hosted runners. A pool is a set of labels, with any other sets that
//! share its runners.
//!
//! Which autoscaler launches the runners is for other systems to say. Until one does, the pool is
//! treated as one with an unnamed autoscaler.

#[cfg(feature = "collect")]
mod collect;
pub(super) mod demo;
mod groups;
mod jobs;
mod tidying;

use super::{System, unnamed};
use crate::config::Given;
use crate::fit::{Autoscaler, Clues, Delays, Sample};
use crate::flaw::Flaw;
use crate::knob::{Terms, shared};
use crate::record::Span;
use crate::record::SystemName;
use crate::source::Exports;
use crate::source::format::InputFormat;
use crate::timeline::Naming;
use crate::timeline::{Builder, Lives, PoolRecords};

pub(super) use groups::GROUP;
pub(super) use jobs::{LABEL_JOINER, SELF_HOSTED};

pub(super) const NAME: SystemName = SystemName(&Terms {
    is_family: true,
    ..Terms::new("github", shared::NEUTRAL)
});

pub(crate) const SYSTEM: System = System {
    name: NAME,
    exports: Exports {
        link: tidying::tidy,
        ..Exports::of(|| {
            vec![
                InputFormat::Objects(jobs::OBJECTS),
                InputFormat::Json(jobs::read),
            ]
        })
    },
    #[cfg(feature = "collect")]
    services: &[collect::SERVICE],
    lives: Builder {
        queue_limit: Some(Span::DAY),
        ..Builder::of(lives).named(Naming::Lasting)
    },
    model: Autoscaler {
        clues,
        ..unnamed::SYSTEM.model
    },
    ..unnamed::SYSTEM
};

fn lives(pool: &PoolRecords<'_>, given: &Given<'_>) -> Lives {
    let mut lives = (unnamed::SYSTEM.lives.lives)(pool, given);
    if !pool.has_worker_logs() {
        lives.notes.extend(next_step(
            pool.placed_runs().next().map(|run| &pool.names[run.worker]),
            given,
        ));
    }
    lives
}

fn clues(sample: &Sample<'_>, delays: &Delays, given: &Given<'_>) -> Clues {
    let runner = sample
        .lives
        .first()
        .map(|life| &sample.history.names[life.worker]);
    Clues {
        flaw: next_step(runner, given)
            .filter(|_| !sample.is_logged())
            .map(Flaw::missing_fact),
        ..(unnamed::SYSTEM.model.clues)(sample, delays, given)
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
