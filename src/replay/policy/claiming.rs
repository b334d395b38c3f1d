//! Workers that ask for work themselves, with no dispatcher.

use crate::fact::Claim;
use crate::replay::{Cue, Fleet, InstanceId};

/// A free worker takes from the head of the queue, and a new task goes to one of the waiting
/// workers.
#[inline(always)]
pub(crate) fn claim(cue: Cue, fleet: &mut Fleet<'_>) {
    match cue {
        Cue::Free(id) => fill(id, fleet),
        Cue::Queued if fleet.open_count() > 0 => {
            let place = match fleet.facts.claim {
                Claim::Random => fleet.pick(fleet.open_count()),
                Claim::LongestIdle => 0,
                Claim::NewestIdle => fleet.open_count() - 1,
                Claim::FirstNamed | Claim::BestFit => (0..fleet.open_count())
                    .min_by_key(|&place| fleet.open_instance(place))
                    .unwrap_or(0),
                Claim::FirstReady => (0..fleet.open_count())
                    .min_by_key(|&place| fleet.instance(fleet.open_instance(place)).first_ready)
                    .unwrap_or(0),
            };
            fill(fleet.open_instance(place), fleet);
        }
        _ => {}
    }
}

#[inline(always)]
fn fill(id: InstanceId, fleet: &mut Fleet<'_>) {
    while let Some(&first) = fleet
        .queue()
        .front()
        .filter(|_| fleet.instance(id).is_open())
    {
        fleet.assign(first, &[id]);
    }
}
