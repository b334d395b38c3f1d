//! Waste inside jobs: those that are stuck, and classes that ask for too much.

use super::{EXAMPLES, Finding, HourUnit};
use crate::resources::{Class, Resources};
use crate::stats::round;

/// Some headroom is wise, so a request is called too large only from this multiple of the need.
const EXCESSIVE: f64 = 1.5;
/// With fewer, a high percentile of their use is only the largest job.
const FEWEST_JOBS: usize = 20;

pub(crate) fn of_jobs(resources: &Resources) -> impl Iterator<Item = Finding> {
    resources
        .classes
        .iter()
        .flat_map(|class| [stuck(class, resources), over_request(class, resources)])
        .flatten()
}

/// What all findings of a class have in common.
fn of_class(kind: &str, class: &Class, resources: &Resources) -> Finding {
    Finding {
        kind: kind.into(),
        pool: Some(class.class.clone()),
        unit: HourUnit::Core,
        window: resources.window,
        ..Finding::default()
    }
}

fn stuck(class: &Class, resources: &Resources) -> Option<Finding> {
    let stuck = &class.stuck;
    let evidence = format!(
        "{} jobs stalled or ran far past the usual length. The hours are the core-hours that they \
         held.",
        stuck.jobs
    );
    let remedy = "Remove such jobs by rule: the resources command gives the limit, what it saves, \
                  and how many good jobs it would have ended.";
    let task_ids = stuck
        .worst
        .iter()
        .take(EXAMPLES)
        .map(|job| job.job_id.clone())
        .collect();
    (stuck.jobs > 0).then(|| Finding {
        hours: stuck.core_hours,
        task_ids,
        evidence,
        remedy: remedy.into(),
        ..of_class("stuck_job", class, resources)
    })
}

fn over_request(class: &Class, resources: &Resources) -> Option<Finding> {
    let request = class
        .request
        .as_ref()
        .filter(|_| class.counted >= FEWEST_JOBS)?;
    let memory = request
        .overcommit_factor
        .filter(|&factor| factor >= EXCESSIVE)
        .map(|factor| format!("{factor:.1} times the memory"));
    let cores = request
        .cores
        .filter(|&cores| f64::from(class.cores_requested) >= EXCESSIVE * f64::from(cores));
    let excess = memory
        .into_iter()
        .chain(cores.map(|cores| format!("{} cores for {cores}", class.cores_requested)))
        .reduce(|a, b| format!("{a} and {b}"))?;
    let evidence = format!(
        "Its jobs ask for {excess} that {}% of them need. {:.0} GiB-hours were asked for and not \
         used; the hours are core-hours beyond the need.",
        resources.percentile,
        class.gib_hours_requested - class.gib_hours_used
    );
    let spare = cores.map_or(0.0, |cores| {
        1.0 - f64::from(cores) / f64::from(class.cores_requested)
    });
    let remedy = "Lower the request: the resources command gives the lines to paste, and how \
                  often a node would then run out of memory.";
    Some(Finding {
        hours: round(spare * class.core_hours_requested, 4),
        evidence,
        remedy: remedy.into(),
        ..of_class("over_request", class, resources)
    })
}
