//! What other inputs say of one input's flaws: where the gap that it leaves ends, and whether a good
//! copy fills it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::footprint::{Coverage, Footprint};
use super::losses::FileFlaw;
use super::{FileRead, Status};
use crate::flaw::{Flaw, FlawKind, Spoils};
use crate::record::{Span, Window};

/// Files whose paths differ only in their numbers, as the pages or the days of one export do.
#[derive(Default)]
pub(crate) struct Siblings {
    series: BTreeMap<String, BTreeMap<Vec<u64>, (Window, Spoils)>>,
    /// Those that gave no record, and so are in no series.
    blanks: BTreeSet<(String, Vec<u64>)>,
}

fn stem_and_numbers(path: &str) -> (String, Vec<u64>) {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| crate::error::pattern("[0-9]+"));
    let numbers = NUMBER.find_iter(path).map(|digits| digits.as_str().parse());
    let numbers = numbers.map(Result::unwrap_or_default).collect();
    (NUMBER.replace_all(path, "#").into_owned(), numbers)
}

/// Or their overlap, with a minute to spare so that it is never empty.
fn gap_between(a: Window, b: Window) -> Window {
    let (first_end, last_start) = (a.until.min(b.until), a.since.max(b.since));
    Window::new(
        first_end.min(last_start),
        first_end.max(last_start) + Span::MINUTE,
    )
}

impl Siblings {
    pub fn add(&mut self, path: &str, coverage: Option<&Coverage>) {
        let (stem, numbers) = stem_and_numbers(path);
        let Some(coverage) = coverage else {
            self.blanks.insert((stem, numbers));
            return;
        };
        let series = self.series.entry(stem).or_default();
        series.insert(numbers, (coverage.span, coverage.supports));
    }

    /// Settles the flaws of files, which it knows under `paths`. Returns what each covers.
    pub fn reconcile(&self, files: &mut [FileRead], paths: &[String]) -> Vec<Option<Coverage>> {
        super::ledger::flag_gaps(files);
        super::pages::flag_partial_listings(files);
        for (file, path) in files.iter_mut().zip(paths) {
            self.narrow(path, file);
            self.count_pages(path, file);
        }
        let coverages = Vec::from_iter(files.iter().map(|file| file.footprint.coverage()));
        drop_mended(files, &coverages);
        coverages
    }

    /// Bounds the flaws that reach beyond the file at `path`. One in no known format has lost
    /// something only if it has siblings, or is an error page.
    fn narrow(&self, path: &str, file: &mut FileRead) {
        if file.formats.is_empty() && file.is_unrecognised && self.place_of(path).is_none() {
            file.flaws
                .retain(|one| one.flaw.kind == FlawKind::ServiceError);
        }
        self.bound(path, file.footprint.span(), &mut file.flaws);
    }

    /// Gives a file the flaw of the pages that the numbers show to be missing beside it.
    fn count_pages(&self, path: &str, file: &mut FileRead) {
        let Some(own) = file.footprint.span() else {
            return;
        };
        let between = |(missing, before)| (missing, gap_between(own, before));
        let around = Window::new(own.since - own.length(), own.until + own.length());
        let at_an_end = || self.pages_beyond(path).map(|missing| (missing, around));
        let Some((missing, during)) = self.pages_before(path).map(between).or_else(at_an_end)
        else {
            return;
        };
        let message = "The numbers of an export's files have a gap, so some of its pages are missing. \
                       Export those too.";
        let flaw = Flaw {
            file: Some(file.path.clone()),
            ..Flaw::new(FlawKind::PartialExport, message)
                .during(during)
                .spoiling(file.footprint.supports)
        };
        let held = file.footprint.records_in(during);
        let lost = missing * file.footprint.records_in(Window::ALL);
        file.flaws.push(FileFlaw {
            flaw: flaw.of_records(lost as usize),
            held,
        });
    }

    /// How many numbers are skipped just before this file's, and the time of the file before them.
    /// Pages are numbered from 0 or 1, as dates and ids are not.
    fn pages_before(&self, path: &str) -> Option<(u64, Window)> {
        const FEWEST_PAGES: usize = 3;
        let name = std::path::Path::new(path).file_name()?.to_str()?;
        let (stem, numbers) = stem_and_numbers(path);
        let (&page, folder) = numbers
            .split_last()
            .filter(|_| stem_and_numbers(name).1.len() == 1)?;
        let pages = |until: u64| {
            Some(
                self.series
                    .get(&stem)?
                    .range([folder, &[0]].concat()..[folder, &[until]].concat()),
            )
        };
        let (previous, &(before, _)) = pages(page)?.next_back()?;
        let missing = page.checked_sub(previous.last()? + 1)?;
        let blanks = self
            .blanks
            .range((stem.clone(), previous.clone())..(stem.clone(), numbers.clone()));
        let missing =
            Some(missing.saturating_sub(blanks.count() as u64)).filter(|&missing| missing > 0)?;
        let all: Vec<u64> = pages(u64::MAX)?
            .filter_map(|(numbers, _)| numbers.last().copied())
            .collect();
        let is_paged = all.len() >= FEWEST_PAGES
            && *all.first()? <= 1
            && *all.last()? <= all.len() as u64 * 3 / 2;
        is_paged.then_some((missing, before))
    }

    /// How many pages are missing before the first or after the last, if this file is one of those.
    /// A loop over pages starts at 0 or 1, and ends with an empty one.
    fn pages_beyond(&self, path: &str) -> Option<u64> {
        let name = std::path::Path::new(path).file_name()?.to_str()?;
        let (stem, numbers) = stem_and_numbers(path);
        let (&page, folder) = numbers
            .split_last()
            .filter(|_| stem_and_numbers(name).1.len() == 1)?;
        let all = [folder, &[0]].concat()..[folder, &[u64::MAX]].concat();
        let full = Vec::from_iter(
            self.series
                .get(&stem)?
                .range(all.clone())
                .filter_map(|(own, _)| own.last().copied()),
        );
        let blanks = self
            .blanks
            .range((stem.clone(), all.start)..(stem, all.end));
        let blanks = Vec::from_iter(blanks.filter_map(|(_, own)| own.last().copied()));
        let (&first, &last) = full
            .first()
            .zip(full.last())
            .filter(|_| name.contains(".json"))?;
        let end = *blanks.iter().find(|&&blank| blank > last)?;
        (end <= full.len() as u64 * 3 / 2).then_some(())?;
        let before = (1..first)
            .filter(|number| page == first && !blanks.contains(number))
            .count() as u64;
        Some(before + if page == last { end - last - 1 } else { 0 }).filter(|&missing| missing > 0)
    }

    /// `own` is the time that the file's records cover.
    pub fn bound(&self, path: &str, own: Option<Window>, flaws: &mut [FileFlaw]) {
        let Some((place, supports)) = flaws.first().and_then(|_| self.place_of(path)) else {
            return;
        };
        let place = own.map_or(place, |own| own.hull(place));
        for FileFlaw { flaw, .. } in flaws {
            if flaw.during.since == Window::ALL.since || flaw.during.until == Window::ALL.until {
                flaw.during = flaw.during.clip(place);
            }
            if own.is_none() {
                flaw.spoils = flaw.spoils & supports;
            }
        }
    }

    /// The time that the file should cover, going by the nearest of its siblings, and what rests on
    /// those.
    fn place_of(&self, path: &str) -> Option<(Window, Spoils)> {
        let (stem, numbers) = stem_and_numbers(path);
        let series = self.series.get(&stem)?;
        let mut lower = series.range(..numbers.clone()).rev().map(|(_, one)| *one);
        let higher = series.range(numbers.clone()..);
        let mut higher = higher
            .filter(|(own, _)| **own != numbers)
            .map(|(_, one)| *one);
        let are_apart = |a: Window, b: Window| a.clip(b).length() * 2 < a.length().min(b.length());
        let (nearest, supports, next) = match (lower.next(), higher.next()) {
            (Some((a, supports)), Some((b, _))) if are_apart(a, b) => {
                return Some((gap_between(a, b), supports));
            }
            (Some((a, supports)), Some((b, _))) => return Some((a.hull(b), supports)),
            (Some((only, supports)), None) => (only, supports, lower.next()),
            (None, Some((only, supports))) => (only, supports, higher.next()),
            (None, None) => return None,
        };
        let reach = nearest.length().max(Span::HOUR) * 3 / 2;
        let [before, after] = [
            Window::new(nearest.since - reach, nearest.since),
            Window::new(nearest.until, nearest.until + reach),
        ];
        let place = match next.filter(|&(next, _)| are_apart(nearest, next)) {
            Some((next, _)) if next.since < nearest.since => after,
            Some(_) => before,
            None => before.hull(after),
        };
        Some((place, supports))
    }
}

impl FileFlaw {
    /// Whether another file has what this flaw lacks. `flawed` is of the file that has the flaw.
    pub fn is_mended_by(&self, good: &FileRead, flawed: &Coverage) -> bool {
        good.status == Status::Read
            && good.footprint.is_copy_of(flawed)
            && self.is_covered_by(&good.footprint, flawed)
            && !(good.flaws.iter())
                .any(|own| !own.flaw.spoils.is_empty() && own.flaw.during.meets(self.flaw.during))
    }

    pub fn is_covered_by(&self, copy: &Footprint, flawed: &Coverage) -> bool {
        let (during, inside) = (self.flaw.during, self.flaw.during.clip(flawed.span));
        let reaches = |span: Window| {
            span.since <= inside.since + Span::HOUR && inside.until <= span.until + Span::HOUR
        };
        // A copy that ends where this one does has lost the same.
        let lacks_more = self.flaw.kind == FlawKind::PartialExport;
        copy.span().is_some_and(reaches)
            && copy.records_in(during) >= self.held + u64::from(lacks_more)
    }
}

/// Settles the flaws of files that were read together.
pub(crate) fn reconcile(files: &mut [FileRead]) {
    let mut siblings = Siblings::default();
    // No service answers with nothing at all, so such a page is missing.
    for file in files
        .iter()
        .filter(|file| file.bytes > 0 || !file.path.ends_with(".json"))
    {
        siblings.add(&file.path, file.footprint.coverage().as_ref());
    }
    let paths = Vec::from_iter(files.iter().map(|file| file.path.clone()));
    siblings.reconcile(files, &paths);
}

/// Drops the flaws that another of the files mends.
fn drop_mended(files: &mut [FileRead], coverages: &[Option<Coverage>]) {
    let fruitful = files
        .iter()
        .zip(coverages)
        .filter(|(_, coverage)| coverage.is_some());
    let fruitful = BTreeSet::from_iter(fruitful.flat_map(|(file, _)| file.formats.iter().copied()));
    let is_mended = |one: &FileFlaw, coverage: &Option<Coverage>| match coverage {
        _ if one.flaw.kind == FlawKind::EmptyLog => is_of_any(&one.flaw, &fruitful),
        Some(flawed) if !one.flaw.spoils.is_empty() => {
            files.iter().any(|good| one.is_mended_by(good, flawed))
        }
        _ => false,
    };
    let standing = |(file, coverage): (&FileRead, _)| {
        let flaws = file.flaws.iter().filter(|one| !is_mended(one, coverage));
        flaws.cloned().collect::<Vec<FileFlaw>>()
    };
    let standing: Vec<_> = files.iter().zip(coverages).map(standing).collect();
    for (file, flaws) in files.iter_mut().zip(standing) {
        file.flaws = flaws;
    }
}

/// Whether an empty log is in one of these formats. A quiet hour's is no flaw beside others that
/// are not empty.
pub(crate) fn is_of_any(empty_log: &Flaw, formats: &BTreeSet<&str>) -> bool {
    (empty_log.example.as_deref()).is_some_and(|format| formats.contains(format))
}
