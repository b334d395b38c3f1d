//! Where only some pools are asked for, the others' workers are kept in outline.
//!
//! The outline is what bears on other pools: each worker's id, when it was first and last seen, and
//! the ends of each hour in which its pool logged anything. It depends on the set of events alone,
//! however often it is taken on the way.

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Event, EventKind, Record, Records, Span, Window};

/// Says whether the pool of some name is asked for.
#[derive(Clone)]
pub(crate) struct Focus(pub Arc<dyn Fn(&str) -> bool + Send + Sync>);

impl fmt::Debug for Focus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Focus")
    }
}

impl Records {
    /// Cuts the pools that are out of focus down to their outlines. Each text must have one name.
    pub(super) fn outline_others(&mut self) {
        let Some(Focus(is_asked_for)) = &self.focus else {
            return;
        };
        // The other threads may be waiting for this one.
        self.events.sort_unstable_by_key(Record::key);
        let mut are_kept = Vec::with_capacity(self.events.len());
        for events in self.events.chunk_by_mut(|a, b| a.pool == b.pool) {
            let first = are_kept.len();
            are_kept.resize(first + events.len(), true);
            let pool = self.names.get(events[0].pool);
            if let Some(pool) = pool.filter(|pool| !is_asked_for(pool)) {
                let own = &mut are_kept[first..];
                mark_outline(events, own);
                let count = own.iter().filter(|&&is_kept| !is_kept).count();
                if count > 0 {
                    *self.left_out.entry(pool.to_owned()).or_default() += count;
                }
            }
        }
        let mut are_kept = are_kept.into_iter();
        self.events.retain(|_| are_kept.next().unwrap_or(true));
    }
}

/// Of one pool's events, which are in order. A machine that logs no tasks is known from its
/// controller, whose events are few, and are all kept.
fn mark_outline(events: &mut [Event], are_kept: &mut [bool]) {
    let is_of_life = |event: &&Event| event.kind.shapes_life();
    let is_of_worker = |event: &Event| is_of_life(&event) || event.kind == EventKind::TaskQueued;
    let mut hours = HashMap::default();
    for event in events.iter().filter(is_of_life) {
        let instant = Window::new(event.at, event.at);
        let busy = hours.entry(event.at.floor(Span::HOUR)).or_insert(instant);
        *busy = busy.hull(instant);
    }
    let mut marks = are_kept.iter_mut();
    for own in events.chunk_by(|a, b| a.worker == b.worker) {
        let times = || own.iter().filter(is_of_life).map(|event| event.at);
        let ends = [times().next(), times().next_back()];
        let first_task = own.iter().find(|event| event.kind == EventKind::TaskStart);
        let is_telling = |event: &Event, first_task: &Event| {
            let busy = hours.get(&event.at.floor(Span::HOUR));
            ends.contains(&Some(event.at))
                || busy.is_some_and(|busy| [busy.since, busy.until].contains(&event.at))
                || (event.kind, event.at) == (first_task.kind, first_task.at)
        };
        for (event, is_kept) in own.iter().zip(&mut marks) {
            *is_kept = !is_of_worker(event)
                || first_task.is_none_or(|first| is_of_life(&event) && is_telling(event, first));
        }
    }
    // Repeats go here too, so that their count does not depend on which were seen together.
    for later in 1..events.len() {
        let earlier = events[later - 1];
        if is_of_worker(&earlier) && earlier.key() == events[later].key() {
            events[later].absorb(&earlier);
            are_kept[later - 1] = false;
        }
    }
}
