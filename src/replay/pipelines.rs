//! Which tasks belong together, and which are released by the end of another.

use foldhash::HashMap;

use super::{Task, TaskIndex};
use crate::record::{Name, Span, TaskId};

/// A task's place in its pipeline. The default is none.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Lineage {
    pub pipeline: Name,
    /// Tells the copies of one pipeline apart, under another load.
    pub copy: u8,
    /// It is released this long after that task ends.
    pub follows: TaskId,
    pub lag: Span,
}

#[derive(Clone, Copy, Debug, Default)]
struct Link {
    pipeline: Option<u32>,
    is_follower: bool,
    first_follower: Option<TaskIndex>,
    /// The next of those that follow the same task.
    next_sibling: Option<TaskIndex>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Pipelines {
    /// One for each task, or none at all if no task is in a pipeline.
    links: Vec<Link>,
    pub count: usize,
}

impl Lineage {
    pub(super) fn key(&self) -> Option<(Name, u8)> {
        (!self.pipeline.is_none()).then_some((self.pipeline, self.copy))
    }
}

impl Pipelines {
    /// `tasks` are in order of arrival. One that follows no earlier task keeps its own arrival.
    pub(super) fn of(tasks: &[Task]) -> Pipelines {
        if tasks.iter().all(|task| task.lineage.key().is_none()) {
            return Pipelines::default();
        }
        let mut links = vec![Link::default(); tasks.len()];
        let (mut numbers, mut places) = (HashMap::default(), HashMap::default());
        for (place, task) in tasks.iter().enumerate() {
            let Some(key) = task.lineage.key() else {
                continue;
            };
            let next = numbers.len() as u32;
            links[place].pipeline = Some(*numbers.entry(key).or_insert(next));
            if let Some(&leader) = places.get(&(key, task.lineage.follows)) {
                let leader: &mut Link = &mut links[leader as usize];
                let next_sibling = leader.first_follower.replace(TaskIndex(place as u32));
                (links[place].is_follower, links[place].next_sibling) = (true, next_sibling);
            }
            places.insert((key, task.id), place as u32);
        }
        Pipelines {
            links,
            count: numbers.len(),
        }
    }

    #[inline(always)]
    fn link(&self, task: TaskIndex) -> Link {
        self.links.get(task.0 as usize).copied().unwrap_or_default()
    }

    /// The number of its pipeline.
    #[inline(always)]
    pub(super) fn of_task(&self, task: TaskIndex) -> Option<usize> {
        self.link(task).pipeline.map(|number| number as usize)
    }

    #[inline(always)]
    pub(super) fn is_follower(&self, task: TaskIndex) -> bool {
        self.link(task).is_follower
    }

    pub(super) fn followers(&self, task: TaskIndex) -> impl Iterator<Item = TaskIndex> {
        std::iter::successors(self.link(task).first_follower, |&follower| {
            self.link(follower).next_sibling
        })
    }
}
