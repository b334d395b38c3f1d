//! Records in Parquet, partitioned by day.
//!
//! A store is a folder of `TABLE/day=DATE/part-HASH.parquet` files and a manifest that lists them.
//! Files are never changed: an update writes new ones holding only what is new, and then replaces
//! the manifest in one rename. Whatever the manifest does not list does not exist for a reader.

mod fingerprint;
mod flaws;
mod manifest;
mod presence;
mod reading;
mod tables;
mod update;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

pub(crate) use flaws::FlawedInput;
use manifest::{Manifest, Part};
pub(crate) use reading::LookBack;
#[cfg(feature = "sql")]
pub(crate) use tables::write_parquet;
pub(crate) use update::{Dropped, Ingested, Update};

use crate::Error;
use crate::source::{self, Contents, Dialect, Formats, Input, Partial, Problem};

/// Held shared while reading, and alone while files are deleted.
const READERS_LOCK: &str = "_readers.lock";

pub(crate) struct Store {
    folder: PathBuf,
    manifest: Manifest,
    formats: &'static Formats,
}

impl Store {
    pub fn is_at(folder: &Path) -> bool {
        folder.join(manifest::FILE).exists() || folder.join(update::WRITER_LOCK).exists()
    }

    fn open(folder: &Path, formats: &'static Formats) -> Result<Store, Problem> {
        Ok(Store {
            formats,
            folder: folder.to_owned(),
            manifest: Manifest::load(folder)?,
        })
    }
}

/// A store on a read-only disk, or copied without its lock files, has no writer to fear.
fn reader_lock(folder: &Path) -> Option<File> {
    File::open(folder.join(READERS_LOCK))
        .ok()
        .filter(|lock| lock.lock_shared().is_ok())
}

/// What the inputs that can be read whole hold, with no report of progress.
fn read_whole(inputs: &[Input], formats: &'static Formats, dialect: &Dialect) -> Contents {
    source::read(inputs, Partial::Discard, formats, dialect, &|_| {})
}

fn problem(path: &Path, message: impl Into<String>) -> Problem {
    Problem {
        file: path.display().to_string(),
        line: None,
        message: message.into(),
    }
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Error + '_ {
    move |error| {
        Error::Failed(format!(
            "{}: cannot be written: {error}. The store is as it was",
            path.display()
        ))
    }
}
