//! Plain tables from an autoscaler that nothing names.
//!
//! Nothing is assumed of it. Its history is held against the shared policies, the one that fits is
//! kept, and its settings go by the neutral names.

mod cooldown;
mod guesses;
mod launching;
mod reserve;
mod stopping;

use super::System;
use crate::advice::{Edit, Snippet, Wording};
use crate::config::{Given, Placement};
use crate::fact;
use crate::fit::{Autoscaler, Clues, Delays, Guess, Sample};
use crate::knob::shared;
use crate::replay::Settings;
use crate::replay::policy::formula::DEMAND;
use crate::timeline::Naming;
use crate::timeline::{Builder, Lives, NameReuse};

pub(crate) const SYSTEM: System = System {
    // Ids are taken to be one machine's, unless a gap is longer than the stated timeout allows.
    lives: Builder::of(|pool, given| Lives::of_events(pool, NameReuse::possible(given)))
        .named(Naming::Lasting),
    model: Autoscaler {
        provisioners: &[DEMAND, launching::QUEUE, launching::DAMPED],
        stoppers: &[stopping::TIMER, stopping::OWN_TIMER, stopping::SWEEP],
        clues,
        open_points: guesses::open_points,
        ..Autoscaler::NONE
    },
    words: Wording {
        snippet,
        ..Wording::NEUTRAL
    },
    ..System::PLAIN
};

fn snippet(edits: &[Edit], _: &Settings, _: &Placement) -> Snippet {
    let place = "your autoscaler's configuration, under its own names for these settings \
                     (lengths are in seconds)";
    Snippet::of_yaml(place, edits.iter().cloned())
}

fn clues(sample: &Sample<'_>, delays: &Delays, given: &Given<'_>) -> Clues {
    let mut clues = Clues::default();
    // Where the queue is on record, the replay can tell, and the cooldown is tuned.
    if sample
        .history
        .runs
        .iter()
        .all(|run| run.scheduled.is_none())
        && let Some(cooldown) = cooldown::plain_to_see(sample)
    {
        clues.settings.push((&shared::COOLDOWN, cooldown));
    }
    let way = stopping::Way::of(sample, delays.cleanup(), given);
    let reserve = (way.as_ref())
        .and_then(|way| reserve::settings(sample, way.longest_wait(), delays.slots.value));
    // Until a pool keeps some machines, nothing shows whether it could.
    let is_swept = matches!(way, Some(stopping::Way::Sweep { .. }));
    if reserve.is_none() && !is_swept && given.get(|stated| stated.worker).is_none() {
        let guess = Guess::default().with_stopper(&stopping::OWN_TIMER);
        clues.others.push((fact::WORKER.0, guess));
    }
    let Some(way) = way else {
        return clues;
    };
    clues.others.extend(
        way.with_slow_shutdowns(sample, given)
            .map(|guess| (fact::LINGERING.name, guess)),
    );
    way.tell(reserve.is_some(), &mut clues);
    clues.settings.extend(reserve.into_iter().flatten());
    clues
}
