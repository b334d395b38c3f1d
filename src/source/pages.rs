//! Finds the listings of which only some pages were exported.
//!
//! APIs say that more is to come in a few common ways: a total, a token for the next page, or a
//! page that is full. The pages of one listing may be in one file or in many.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::footprint::Footprint;
use super::row::Cell;
use super::{FileFlaw, FileRead};
use crate::flaw::{Flaw, FlawKind};
use crate::record::Window;

const TOTALS: [&str; 4] = [
    "/items_available",
    "/meta/total",
    "/total_count",
    "/totalRows",
];
const TOKENS: [&str; 5] = [
    "/continuationToken",
    "/pageToken",
    "/nextPageToken",
    "/NextToken",
    "/pageInfo/nextPage",
];
const LIMIT_FLAGS: [&str; 2] = ["reached_record_limit", "reached_time_limit"];
/// What tells one listing from another of its kind.
const IDS: [&str; 2] = ["/taskGroupId", "/jobReference/jobId"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct PagedList {
    /// The key that its items are under.
    items: String,
    id: Option<String>,
    total: Option<u64>,
}

#[derive(Clone, Debug, Default)]
struct Fetched {
    /// How many items each page has, by a hash of its last, so that a page fetched twice counts
    /// once.
    sizes: BTreeMap<u64, u64>,
    has_last: bool,
}

/// A list that an API cuts short without a word, and whose every item is then fetched as pages.
#[derive(Debug)]
pub(crate) struct SilentLimit {
    pub items: usize,
    /// What to say of a file that has the pages of just that many.
    pub warning: &'static str,
}

/// The items of such a list whose pages were seen.
#[derive(Clone, Debug, Default)]
struct Owners {
    limit: Option<&'static SilentLimit>,
    ids: BTreeSet<u64>,
    /// An empty page does not say whose it is.
    nameless: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Pages {
    lists: BTreeMap<PagedList, Fetched>,
    owners: Owners,
}

impl Pages {
    /// Takes any whole document. `read_before` is how many of its items it no longer holds.
    pub(super) fn note(&mut self, page: &Value, read_before: usize) {
        let lists = page.as_object().into_iter().flatten();
        let lists = lists.filter_map(|(key, value)| Some((key, value.as_array()?)));
        let Some((key, items)) = lists.max_by_key(|(_, items)| items.len()) else {
            return;
        };
        let size = (items.len() + read_before) as u64;
        let number = |path: &str| u64::try_from(Cell::json(page.pointer(path)?).whole()?).ok();
        let text = |path: &str| page.pointer(path)?.as_str().filter(|text| !text.is_empty());
        let listing = PagedList {
            items: key.clone(),
            id: IDS.into_iter().find_map(text).map(str::to_owned),
            total: TOTALS.into_iter().find_map(number),
        };
        let is_counted = listing.total.is_some();
        let fetched = self.lists.entry(listing).or_default();
        if let Some(last) = items.last().filter(|_| is_counted) {
            fetched
                .sizes
                .insert(xxh3_64(last.to_string().as_bytes()), size);
        }
        fetched.has_last |= !(TOKENS.into_iter().any(|path| text(path).is_some())
            || LIMIT_FLAGS.iter().any(|flag| page[flag] == true)
            || size > 0 && page.get("offset").is_some() && number("/limit") == Some(size));
    }

    /// For a format that parses its own pages. `last` tells this one from the listing's others.
    pub fn note_part(
        &mut self,
        (items, id): (&str, String),
        total: u64,
        (last, size): (&str, u64),
    ) {
        let listing = PagedList {
            items: items.into(),
            id: Some(id),
            total: Some(total),
        };
        self.lists
            .entry(listing)
            .or_default()
            .sizes
            .insert(xxh3_64(last.as_bytes()), size);
    }

    /// Takes the id of the item that a page belongs to.
    pub fn note_owner(&mut self, id: Option<u64>, limit: &'static SilentLimit) {
        self.owners.limit = Some(limit);
        self.owners.ids.extend(id);
        self.owners.nameless += usize::from(id.is_none());
    }

    pub(super) fn add(&mut self, other: &Pages) {
        self.owners.limit = self.owners.limit.or(other.owners.limit);
        self.owners.ids.extend(&other.owners.ids);
        self.owners.nameless += other.owners.nameless;
        for (listing, more) in &other.lists {
            let fetched = self.lists.entry(listing.clone()).or_default();
            fetched.sizes.extend(&more.sizes);
            fetched.has_last |= more.has_last;
        }
    }

    /// Whether any of its listings may turn out to lack pages.
    pub(super) fn may_be_partial(&self) -> bool {
        let is_open =
            |(listing, own): (&PagedList, &Fetched)| listing.total.is_some() || !own.has_last;
        self.owners.limit.is_some() || self.lists.iter().any(is_open)
    }

    /// The flaws of a file with these pages, where the inputs together have `all`.
    fn flaws(&self, all: &Pages, footprint: &Footprint) -> Vec<Flaw> {
        let partial = |message: String| Flaw::new(FlawKind::PartialExport, message);
        let span = footprint.span().unwrap_or(Window::ALL);
        let rest = match footprint.is_rising() {
            Some(true) => Window::new(span.until, Window::ALL.until),
            Some(false) => Window::new(Window::ALL.since, span.since),
            None => Window::ALL,
        };
        let owners = self.owners.ids.len() + self.owners.nameless;
        if let Some(limit) = self.owners.limit.filter(|limit| owners == limit.items) {
            return vec![partial(limit.warning.into()).during(rest)];
        }
        let flaw = |(listing, own): (&PagedList, &Fetched)| {
            let (fetched, items) = (all.lists.get(listing).unwrap_or(own), &listing.items);
            let found: u64 = fetched.sizes.values().sum();
            match listing.total {
                Some(total) => (found < total).then(|| {
                    let flaw = partial(format!(
                        "The export says that there are {total} {items}, and the inputs hold \
                         {found}. Export the other pages too, or delete the total if some were left \
                         out on purpose."
                    ));
                    // Each file of the listing has the flaw, and takes its own share of it.
                    let share = own.sizes.values().sum::<u64>() as f64 / found.max(1) as f64;
                    Flaw {
                        records: Some(
                            (total - found) as f64 * if found == 0 { 1.0 } else { share },
                        ),
                        during: listing.id.as_ref().map_or(Window::ALL, |_| span),
                        ..flaw
                    }
                }),
                // Without an id, another file's last page may be another listing's.
                None if own.has_last || fetched.has_last && listing.id.is_some() => None,
                None => Some(
                    partial(format!(
                        "The export is a page of {items} with more to follow. Export the later \
                         pages too, into the same file."
                    ))
                    .during(rest),
                ),
            }
        };
        let flaws: Vec<Flaw> = self.lists.iter().filter_map(flaw).collect();
        Flaw::summed(&flaws, |flaw| flaw.records.is_some())
    }
}

/// Gives each file the flaws of those listings whose other pages are in none of the files.
pub(crate) fn flag_partial_listings(files: &mut [FileRead]) {
    let mut all = Pages::default();
    files.iter().for_each(|file| all.add(&file.pages));
    for file in files {
        let footprint = &file.footprint;
        let placed = |flaw: Flaw| FileFlaw {
            held: footprint.records_in(flaw.during),
            flaw: Flaw {
                spoils: footprint.supports,
                pools: Some(footprint.pools.clone()).filter(|pools| !pools.is_empty()),
                file: Some(file.path.clone()),
                ..flaw
            },
        };
        let flaws = std::mem::take(&mut file.pages).flaws(&all, footprint);
        file.flaws.extend(flaws.into_iter().map(placed));
        file.footprint.shrink();
    }
}
