//! Looks for what would make figures wrong though every line was read well: stray timestamps,
//! clocks that disagree, and time that is missing from an export.
//!
//! Each is a flaw. Nothing here is stored, as the missing part may arrive later.

mod holes;
mod minutes;
mod placing;
mod skew;
mod strays;

pub(crate) use holes::holes;
pub(crate) use placing::FormerPools;

use crate::flaw::{Flaw, FlawKind};
use crate::record::{Name, Names, Records, Window};

/// How many ids a warning gives.
const NAMED: usize = 3;

/// Mends what it can in the records, and adds to their flaws.
pub(crate) fn audit(records: &mut Records, window: Window) {
    let mut flaws = strays::drop_strays(records, window);
    flaws.extend(minutes::mend_or_flag(records));
    flaws.extend(skew::set_clocks_right(records, window));
    flaws.extend(holes::flaws(records, window));
    // Readers refuse such names, but a store can hold them.
    let garbled = records
        .pools()
        .filter(|pool| pool.contains(char::REPLACEMENT_CHARACTER));
    let garbled = Vec::from_iter(garbled);
    let message = "A pool's name has bytes that are not UTF-8, so it may be several pools. Save the \
                   file as UTF-8, and ingest it into a new store.";
    flaws.extend(garbled.first().map(|&first| {
        Flaw::new(FlawKind::SharedNames, message)
            .such_as(first)
            .in_pools(garbled.iter().copied())
    }));
    records.flaws.append(&mut flaws);
}

/// The first few of some names, for a sentence.
fn some_of(all: impl IntoIterator<Item = Name>, names: &Names) -> String {
    let mut all: Vec<&str> = all.into_iter().filter_map(|name| names.get(name)).collect();
    all.sort_unstable();
    all.dedup();
    match all.split_at_checked(NAMED) {
        Some((first, more)) if !more.is_empty() => {
            format!("{} and {} more", first.join(", "), more.len())
        }
        _ => all.join(", "),
    }
}
