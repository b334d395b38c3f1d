//! The ledger that `collect` keeps beside the files of each list that it fetches. It says which time was asked
//! for and which was fetched whole, so the rest is a gap.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::fault::Stop;
use super::{FileFlaw, FileRead};
use crate::flaw::{Flaw, FlawKind};
use crate::time::{Span, Stretches, Window};

pub(crate) const LEDGER_FILE: &str = "collected.json";
pub(crate) const LEDGER_FORMAT: u32 = 1;
/// Lists that are fetched one after another start and end a little apart.
const SLACK: Span = Span::HOUR;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ledger {
    #[serde(rename = "idlewise_ledger")]
    pub format: u32,
    /// What its records are. Lists of one kind may share machines, so they must be of the same time.
    pub kind: String,
    /// Its folder within the export.
    pub folder: String,
    /// The server that it came from.
    pub source: String,
    /// From the first time that was ever asked for to the last.
    pub asked: Window,
    pub whole: Stretches,
    pub expired: Vec<Expired>,
    /// With the time that each holds.
    pub files: BTreeMap<String, Window>,
}

/// Records that the service had deleted before they were asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Expired {
    pub during: Window,
    pub records: Option<f64>,
}

impl Ledger {
    pub(super) fn is_in(head: &str) -> bool {
        let members = head.trim_start().strip_prefix('{');
        members.is_some_and(|members| members.trim_start().starts_with("\"idlewise_ledger\""))
    }

    /// The time of a file that is no longer beside it is not whole.
    pub(super) fn read(text: impl Read, path: &Path) -> Result<Ledger, Stop> {
        let mut ledger: Ledger =
            serde_json::from_reader(BufReader::new(text)).map_err(|error| {
                let why = "is a damaged ledger: delete it, and run `idlewise collect` again";
                Stop::at(error.line() as u64, why)
            })?;
        if ledger.format > LEDGER_FORMAT {
            return Err(Stop::of_file("is from a later idlewise: upgrade this one"));
        }
        for (name, &during) in &ledger.files {
            let unpacked = name.trim_end_matches(".gz");
            if ![name, unpacked]
                .iter()
                .any(|name| path.with_file_name(name).exists())
            {
                ledger.whole.remove(during);
            }
        }
        Ok(ledger)
    }

    /// Whether this is a later copy of the ledger at `path`, and has the whole of some time.
    pub fn fills(&self, path: &str, during: Window) -> bool {
        Path::new(path).ends_with(Path::new(&self.folder).join(LEDGER_FILE))
            && self.whole.gaps_in(during).is_empty()
    }

    /// `of_kind` is all the time that lists of its kind were asked for.
    fn flaws(&self, of_kind: Window) -> Vec<Flaw> {
        let flaw = |kind, message: &str, during| Flaw::new(kind, message).during(during);
        let gaps = self.whole.gaps_in(self.asked).into_iter().map(|gap| {
            let message = "The export has a gap. Run `idlewise collect` again, with a --since that \
                           takes it in.";
            flaw(FlawKind::Gap, message, gap)
        });
        let beyond = [
            Window::new(of_kind.since, self.asked.since),
            Window::new(self.asked.until, of_kind.until),
        ];
        let is_lacking = |time: &Window| time.length() > SLACK && !self.files.is_empty();
        let behind = beyond.into_iter().filter(is_lacking).map(|time| {
            let message = "This list was collected for less time than others like it. Collect them \
                           together or, if the service no longer has it, delete this ledger.";
            flaw(FlawKind::Gap, message, time)
        });
        let expired = self.expired.iter().map(|expired| {
            let message = "The service had deleted some records before they were collected. Keep to \
                           a later time with --since, and collect more often.";
            Flaw {
                records: expired.records,
                ..flaw(FlawKind::PartialExport, message, expired.during)
            }
        });
        gaps.chain(behind).chain(expired).collect()
    }
}

fn folder_of(file: &FileRead) -> Option<PathBuf> {
    Path::new(&file.path).parent().map(Path::to_owned)
}

fn folders_with_ledgers(files: &[FileRead]) -> BTreeSet<Option<PathBuf>> {
    let ledgers = files.iter().filter(|file| file.ledger.is_some());
    ledgers.map(folder_of).collect()
}

/// Whether every file of records lies beside a ledger.
pub(crate) fn are_all_collected(files: &[FileRead]) -> bool {
    let folders = folders_with_ledgers(files);
    let mut of_records = files
        .iter()
        .filter(|file| !file.formats.is_empty() && !file.has_definitions);
    !folders.is_empty() && of_records.all(|file| folders.contains(&folder_of(file)))
}

/// Gives each ledger its flaws. The files beside one need no guess at missing pages.
pub(super) fn flag_gaps(files: &mut [FileRead]) {
    let (mut by_kind, folders) = (BTreeMap::new(), folders_with_ledgers(files));
    for ledger in files.iter().flat_map(|file| &file.ledger) {
        let all: &mut Window = by_kind.entry(ledger.kind.clone()).or_insert(ledger.asked);
        *all = all.hull(ledger.asked);
    }
    for file in files.iter_mut().take_while(|_| !folders.is_empty()) {
        if folders.contains(&folder_of(file)) {
            file.pages = Default::default();
        }
        let flaws = (file.ledger.iter()).flat_map(|ledger| ledger.flaws(by_kind[&ledger.kind]));
        file.flaws.extend(flaws.map(|flaw| FileFlaw {
            flaw: Flaw {
                file: Some(file.path.clone()),
                ..flaw
            },
            held: 0,
        }));
    }
}
