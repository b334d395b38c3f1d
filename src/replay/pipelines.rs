//! Which tasks belong together, and which are released by the end of another.

use std::num::NonZeroU32;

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

/// A task's place, where it follows another. The first never does.
type Follower = Option<NonZeroU32>;

#[derive(Clone, Copy, Debug, Default)]
struct Link {
    /// Counted from 1.
    pipeline: Option<NonZeroU32>,
    is_follower: bool,
    first_follower: Follower,
    /// The next of those that follow the same task.
    next_sibling: Follower,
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
        let awaited = |task: &Task| Some(((task.lineage.key()?, task.lineage.follows), None));
        let followers = tasks
            .iter()
            .filter(|task| !task.lineage.follows.0.is_none());
        let mut leaders: HashMap<_, Option<u32>> = followers.filter_map(awaited).collect();
        let mut numbers = HashMap::default();
        for (place, task) in tasks.iter().enumerate() {
            let Some(key) = task.lineage.key() else {
                continue;
            };
            let next = NonZeroU32::new(numbers.len() as u32 + 1);
            links[place].pipeline = *numbers.entry(key).or_insert(next);
            if let Some(&Some(leader)) = leaders.get(&(key, task.lineage.follows)) {
                let leader: &mut Link = &mut links[leader as usize];
                let next_sibling =
                    std::mem::replace(&mut leader.first_follower, NonZeroU32::new(place as u32));
                (links[place].is_follower, links[place].next_sibling) = (true, next_sibling);
            }
            if let Some(leader) = leaders.get_mut(&(key, task.id)) {
                *leader = Some(place as u32);
            }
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
        self.link(task)
            .pipeline
            .map(|number| number.get() as usize - 1)
    }

    #[inline(always)]
    pub(super) fn is_follower(&self, task: TaskIndex) -> bool {
        self.link(task).is_follower
    }

    pub(super) fn followers(&self, task: TaskIndex) -> impl Iterator<Item = TaskIndex> {
        let task_at = |place: Follower| place.map(|place| TaskIndex(place.get()));
        std::iter::successors(task_at(self.link(task).first_follower), move |&follower| {
            task_at(self.link(follower).next_sibling)
        })
    }
}
