//! Tells a reboot from a new machine under an old name, where neither a reboot nor a shutdown was
//! logged before the boot.

use rayon::prelude::*;

use crate::record::{Event, EventKind, Span};
use crate::stats::quantile;

/// No machine takes this long to get from a task's end to its next boot.
const LONGEST_WAY_DOWN: Span = Span::secs(1800);
/// The times that reboots take lie within this of each other. Those between launches do not.
const SCATTER: Span = Span::secs(600);
/// With fewer unannounced boots, their scatter says little.
const FEWEST_BOOTS: usize = 20;

/// The longest time from a task's finish to a boot that is still a reboot, in this pool.
pub(super) fn longest_unannounced_reboot(events: &[Event]) -> Span {
    let is_unannounced = |pair: &&[Event]| {
        (pair[0].kind, pair[1].kind) == (EventKind::TaskFinish, EventKind::Boot)
            && pair[0].worker == pair[1].worker
    };
    let pairs = events.par_windows(2).filter(is_unannounced);
    let mut gaps: Vec<Span> = pairs.map(|pair| pair[1].at - pair[0].at).collect();
    gaps.sort_unstable();
    let scatter = quantile(&gaps, 0.9)
        .zip(quantile(&gaps, 0.1))
        .map(|(long, short)| long - short);
    let announced = || {
        events
            .iter()
            .filter(|event| event.kind == EventKind::Reboot)
            .count()
    };
    let are_launches =
        gaps.len() >= FEWEST_BOOTS && scatter > Some(SCATTER) && announced() < gaps.len();
    if are_launches {
        Span::ZERO
    } else {
        LONGEST_WAY_DOWN
    }
}
