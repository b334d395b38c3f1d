//! Tells numbered steps, such as `41.0`, from other schedulers' jobs that have such ids.

use std::collections::BTreeSet;

use crate::record::{Job, Records, Span, TaskId};

/// A step can end a little after its job, while it is killed.
const GRACE: Span = Span::secs(300);

/// Folds each job whose id is another's with a number after it, and which ran within that other.
/// Says so if that rested on the id and the times alone.
pub(super) fn fold_numbered(records: &mut Records) -> Option<String> {
    let Records {
        jobs, runs, names, ..
    } = records;
    let slurm = super::NAME;
    let dotted = runs
        .iter()
        .filter(|run| run.software == slurm && names[run.task].contains('.'));
    let dotted: BTreeSet<TaskId> = dotted.map(|run| run.task).collect();
    let parent = |step: &Job| {
        let (id, number) = names[step.id].split_once('.')?;
        number.split('+').next()?.parse::<u32>().ok()?;
        let first = jobs.partition_point(|job| &names[job.id] < id);
        let holds_it = |job: &Job| {
            job.started <= step.started
                && job
                    .ended
                    .is_none_or(|end| step.ended.is_some_and(|own| own <= end + GRACE))
        };
        let mut attempts = jobs[first..].iter().take_while(|job| &names[job.id] == id);
        Some(first + attempts.position(holds_it)?)
    };
    let candidates = jobs.iter().filter(|job| dotted.contains(&job.id));
    let steps: Vec<(Job, usize)> = candidates
        .filter_map(|job| Some((*job, parent(job)?)))
        .collect();
    for &(step, parent) in &steps {
        jobs[parent].absorb_step(&step, true, names);
    }
    let folded: BTreeSet<TaskId> = steps.iter().map(|(step, _)| step.id).collect();
    jobs.retain(|job| !folded.contains(&job.id));
    runs.retain(|run| run.software != slurm || !folded.contains(&run.task));

    let is_bare =
        |step: &&Job| step.host.is_none() && step.peak_memory.is_none() && step.cpu.is_none();
    let bare = steps.iter().map(|(step, _)| step).find(is_bare)?;
    Some(format!(
        "rows such as {} were taken for steps of the job before the dot. If they are jobs, export \
         their ids as text; if they are steps, add the Partition and NodeList columns",
        &names[bare.id]
    ))
}
