//! The list of a store's files, which alone says what the store holds.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::fingerprint::Fingerprint;
use super::flaws::{FlawedInput, Shortfall};
use super::problem;
use crate::config::Sighting;
use crate::record::Time;
use crate::source::{Coverage, DialectOptions, Problem};

/// Spark passes over names that start with an underscore.
pub(super) const FILE: &str = "_idlewise.json";
/// Format 1 is this one without flaws, shortfalls, formats, settings, options or coverage.
const FORMAT: u32 = 2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest {
    format_version: u32,
    pub parts: Vec<Part>,
    /// The inputs that were read whole, by full path.
    pub ingested: BTreeMap<String, Stamp>,
    #[serde(default)]
    pub flawed: Vec<FlawedInput>,
    #[serde(default)]
    pub shortfalls: Vec<Shortfall>,
    /// Those of which some input gave records.
    #[serde(default)]
    pub fruitful_formats: BTreeSet<String>,
    /// The settings that config files gave, by their entry in those. No other text of them is kept.
    #[serde(default)]
    pub settings: BTreeMap<String, Vec<Sighting>>,
    /// The last time at which a worker was seen to do something.
    #[serde(default)]
    pub latest: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Part {
    pub day: NaiveDate,
    pub table: String,
    /// XXH3-128 of the file, which is named after it.
    pub hash: String,
    pub rows: usize,
}

/// Enough to tell, without reading it, that a file has not changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp {
    bytes: u64,
    modified_ns: u64,
    /// The first release took none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Fingerprint>,
    /// What it was read under; not known in format 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub options: Option<DialectOptions>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
}

impl Stamp {
    pub fn is_as_of(&self, other: &Stamp) -> bool {
        (self.bytes, self.modified_ns) == (other.bytes, other.modified_ns)
    }

    /// Has the file count as changed.
    pub fn expire(&mut self) {
        self.modified_ns = 0;
    }

    /// The file's full path and stamp; `None` for a pipe.
    pub fn of(path: &Path) -> Option<(String, Stamp)> {
        let found = path
            .metadata()
            .ok()
            .filter(|found| found.is_file() && path != Path::new("-"))?;
        let modified_ns = found
            .modified()
            .ok()?
            .duration_since(UNIX_EPOCH)
            .ok()?
            .as_nanos() as u64;
        let stamp = Stamp {
            bytes: found.len(),
            modified_ns,
            ..Stamp::default()
        };
        Some((path.canonicalize().ok()?.to_str()?.to_owned(), stamp))
    }
}

impl Part {
    pub fn hash_of(bytes: &[u8]) -> String {
        format!("{:032x}", xxh3_128(bytes))
    }

    /// Rows with no date are filed under the epoch.
    pub fn is_dated(&self) -> bool {
        self.day >= crate::record::Time::EARLIEST.date()
    }

    /// Within the store.
    pub fn path(&self) -> PathBuf {
        Path::new(&self.table)
            .join(format!("day={}", self.day))
            .join(format!("part-{}.parquet", self.hash))
    }

    /// Parts get deleted, so a damaged list must not be able to name a file elsewhere.
    pub fn stays_inside(&self) -> bool {
        self.path()
            .components()
            .map(|part| matches!(part, Component::Normal(_)))
            .eq([true; 3])
    }
}

impl Manifest {
    pub fn new() -> Manifest {
        Manifest {
            format_version: FORMAT,
            ..Manifest::default()
        }
    }

    pub fn load(folder: &Path) -> Result<Manifest, Problem> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u32,
        }
        let path = folder.join(FILE);
        let damaged = |why: String| {
            problem(
                &path,
                format!(
                    "{why}: restore it, or ingest this folder's Parquet files into a new store"
                ),
            )
        };
        let bytes =
            fs::read(&path).map_err(|error| damaged(format!("cannot be read ({error})")))?;
        let unparsed = |error| damaged(format!("is damaged ({error})"));
        let Version { format_version } = serde_json::from_slice(&bytes).map_err(unparsed)?;
        if format_version > FORMAT {
            let why = format!(
                "is in store format {format_version}, and this idlewise reads up to {FORMAT}: \
                 upgrade idlewise"
            );
            return Err(problem(&path, why));
        }
        let manifest: Manifest = serde_json::from_slice(&bytes).map_err(unparsed)?;
        if manifest.parts.iter().all(Part::stays_inside) {
            Ok(Manifest {
                format_version: FORMAT,
                ..manifest
            })
        } else {
            Err(damaged("names a file outside the store".into()))
        }
    }

    /// The first and last days that have parts.
    pub fn days(&self) -> Option<(NaiveDate, NaiveDate)> {
        let dated = self.parts.iter().filter(|part| part.is_dated());
        let days = dated.map(|part| part.day);
        days.clone().min().zip(days.max())
    }

    /// The moment at which an update happens.
    pub fn save(&self, folder: &Path, scratch: &Path) -> io::Result<()> {
        let draft = scratch.join(FILE);
        write_durably(&draft, &serde_json::to_vec_pretty(self)?)?;
        fs::rename(draft, folder.join(FILE))?;
        sync_folder(folder)
    }
}

pub(super) fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}

/// Makes the folder's renames survive a power cut. Windows cannot open a folder, and needs no such
/// step.
pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) {
        File::open(folder)?.sync_all()
    } else {
        Ok(())
    }
}
