//! The runs that were tried again, which is the only sign in a worker's log that one was cut off.

use super::{Life, Stint};
use crate::record::{RunId, TaskId};
use crate::stats;

pub(crate) struct Reruns(Vec<(TaskId, RunId)>);

impl Reruns {
    pub fn of(lives: &[Life]) -> Reruns {
        let stints = lives.iter().flat_map(|life| &life.stints);
        let earlier = stints.filter_map(|stint| Some((stint.task, stint.run?.previous()?)));
        Reruns(stats::sorted(earlier))
    }

    /// Whether a later run of its task is on record.
    pub fn follow(&self, stint: &Stint) -> bool {
        let is_listed = |run| self.0.binary_search(&(stint.task, run)).is_ok();
        stint.run.is_some_and(is_listed)
    }
}
