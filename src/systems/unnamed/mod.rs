//! Plain tables from an autoscaler that nothing names.
//!
//! Nothing is assumed of it. Its history is held against the shared policies, the one that fits is
//! kept, and its settings go by the neutral names.

mod cooldown;
mod guesses;
mod launching;
mod reserve;
mod stopping;

use super::{Switch, System};
use crate::advice::{Edit, Snippet};
use crate::config::{Given, Placement};
use crate::fit::{Clues, Delays, Fit, OpenPoint, Sample};
use crate::knob::{Knob, shared};
use crate::replay::policy::formula::DEMAND;
use crate::replay::{Provisioner, Settings, Stopper};
use crate::timeline::{Lives, NameReuse, PoolRecords};

pub(super) struct Unnamed;

impl System for Unnamed {
    /// Ids are taken to be one machine's, unless a gap is longer than the stated timeout allows.
    fn lives(&self, pool: &PoolRecords<'_>, given: &Given<'_>) -> Lives {
        Lives::of_events(pool, NameReuse::possible(given))
    }

    fn provisioners(&self) -> &'static [Provisioner] {
        &[DEMAND, launching::QUEUE, launching::DAMPED]
    }

    fn stoppers(&self) -> &'static [Stopper] {
        &[stopping::TIMER, stopping::SWEEP]
    }

    fn knobs(&self) -> &'static [Knob] {
        &[
            shared::IDLE_TIMEOUT,
            shared::MAX_TASKS,
            shared::SPARE,
            shared::FLOOR,
            shared::CAP,
            shared::COOLDOWN,
        ]
    }

    fn snippet(&self, edits: &[Edit], _: &Settings, _: &Placement) -> Snippet {
        let place = "your autoscaler's configuration, under its own names for these settings \
                     (lengths are in seconds)";
        Snippet::of_yaml(place, edits.iter().cloned())
    }

    fn switches(&self, _: &Provisioner) -> Vec<Switch> {
        Vec::new()
    }

    fn clues(&self, sample: &Sample<'_>, delays: &Delays, given: &Given<'_>) -> Clues {
        let mut clues = Clues::default();
        // Where the queue is on record, the replay can tell, and the cooldown is tuned.
        if sample
            .history
            .runs
            .iter()
            .all(|run| run.scheduled.is_none())
        {
            let cooldown = cooldown::plain_to_see(sample);
            clues
                .settings
                .extend(cooldown.map(|found| (&shared::COOLDOWN, found)));
        }
        let Some(way) = stopping::Way::of(sample, delays.cleanup(), given) else {
            return clues;
        };
        let reserve = reserve::Reserve::of(sample, way.longest_wait(), delays.slots.value);
        clues.keeps_none = reserve::overdue(sample, way.longest_wait())
            .next()
            .is_none();
        way.tell(reserve.is_some(), &mut clues);
        clues
            .settings
            .extend(reserve.into_iter().flat_map(reserve::Reserve::settings));
        clues
    }

    fn open_points(&self, sample: &Sample<'_>, fit: &Fit) -> Vec<OpenPoint> {
        guesses::open_points(sample, fit)
    }
}
