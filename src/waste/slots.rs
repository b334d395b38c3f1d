//! Hours counted by task slot. A machine that runs one task in one of its 32 slots is in the `task`
//! phase, and mostly empty.

use serde::{Deserialize, Serialize};

use crate::record::{Span, Window};
use crate::stats::{self, hours, quantile};
use crate::timeline::{History, Life, Stint};

/// Slots are read at this rank among the instances, as a lost line can make one seem to run a task
/// more.
const BUSIEST_BUT_STRAYS: f64 = 0.98;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SlotHours {
    /// The machines' hours, times the slots of each.
    pub offered: f64,
    /// The lengths of all runs, added up.
    pub used: f64,
}

/// The most runs that instances have at once; `None` if none ran two.
pub(crate) fn slots_seen(lives: &[&Life]) -> Option<u32> {
    let several = lives.iter().filter(|life| life.stints.len() > 1);
    let most = stats::sorted(several.map(|life| life.concurrency().max(1)));
    quantile(&most, BUSIEST_BUT_STRAYS).map(|slots| slots as u32)
}

pub(crate) fn slot_time(life: &Life, window: Window) -> Span {
    let whole = life.stints.iter().filter(|stint| stint.whole);
    whole
        .map(|stint| Window::new(stint.start, stint.finish).clip(window).length())
        .sum()
}

impl SlotHours {
    pub(super) fn of(
        history: &History<'_>,
        lives: &[&Life],
        stated: Option<u32>,
        window: Window,
    ) -> SlotHours {
        let slots = stated.or_else(|| slots_seen(lives)).unwrap_or(1);
        let used = |life: &&Life| -> Span {
            let whole = life.stints.iter().filter(|stint| stint.whole);
            let taken = |stint: &Stint| {
                Window::new(stint.start, stint.finish).clip(window).length()
                    * history.slots_of(stint.task).into()
            };
            whole.map(taken).sum()
        };
        let offered = |life: &&Life| {
            let slots = history.machine(life).map_or(slots, |machine| machine.slots);
            (life.span().clip(window).length() * slots.into()).max(used(life))
        };
        SlotHours {
            offered: hours(lives.iter().map(offered).sum()),
            used: hours(lives.iter().map(used).sum()),
        }
    }
}
