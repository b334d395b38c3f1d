//! Looks for what would make figures wrong though every line was read well: stray timestamps,
//! clocks that disagree, and time that is missing from an export.
//!
//! Each draws a warning. Nothing here is stored, as the missing part may arrive later.

mod holes;
mod skew;
mod strays;

pub(crate) use holes::holes;

use crate::record::{Name, Names, Records, Window};

/// How many ids a warning gives.
const NAMED: usize = 3;

/// Mends or marks what it finds in the records, and returns the warnings.
pub(crate) fn audit(records: &mut Records, window: Window) -> Vec<String> {
    let mut warnings = strays::drop_strays(records, window);
    warnings.extend(skew::set_clocks_right(records, window));
    warnings.extend(holes::mark_holes(records, window));
    let garbled = records
        .pools()
        .find(|pool| pool.contains(char::REPLACEMENT_CHARACTER));
    warnings.extend(garbled.map(|pool| {
        format!(
            "the pool name `{pool}` has bytes that are not UTF-8, so pools that differ only in \
             those count as one: save the file as UTF-8"
        )
    }));
    warnings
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
