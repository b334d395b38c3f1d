//! The files of an export. Each is replaced in one step, so a kill never leaves half of one.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::{Cause, Failure};
use crate::source::ledger::LEDGER_FILE;

fn unwritable(path: &Path) -> impl Fn(io::Error) -> Failure + '_ {
    move |error| {
        Failure::new(
            Cause::Fatal,
            format!("{}: cannot be written: {error}", path.display()),
        )
    }
}

/// It is held until the file is dropped, or the process ends.
pub(super) fn lock(folder: &Path) -> Result<File, Failure> {
    let file = std::fs::create_dir_all(folder).and_then(|()| File::create(folder.join(".lock")));
    let file = file.map_err(unwritable(folder))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(error)) => Err(unwritable(folder)(error)),
        Err(TryLockError::WouldBlock) => {
            let why = format!(
                "{}: another `idlewise collect` is writing there: wait for it to end",
                folder.display()
            );
            Err(Failure::new(Cause::Fatal, why))
        }
    }
}

/// A service's name for something, as a path that is neither hidden nor outside the export.
pub(super) fn path_of(name: &str) -> String {
    let part = |part: &str| {
        let plain = String::from_iter(form_urlencoded::byte_serialize(part.as_bytes()));
        plain
            .strip_prefix('.')
            .map_or(plain.clone(), |rest| format!("%2E{rest}"))
    };
    Vec::from_iter(name.split('/').filter(|part| !part.is_empty()).map(part)).join("/")
}

/// The name that [`path_of`] was given.
pub(super) fn name_of(path: &Path) -> String {
    let part = |part: &std::ffi::OsStr| {
        let decoded = form_urlencoded::parse(part.as_encoded_bytes());
        String::from_iter(decoded.map(|(name, _)| name))
    };
    Vec::from_iter(path.iter().map(part)).join("/")
}

pub(super) fn ledgers_under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let all = walkdir::WalkDir::new(folder).into_iter().flatten();
    all.filter(|entry| entry.file_name() == LEDGER_FILE)
        .map(walkdir::DirEntry::into_path)
}

pub(super) fn replace(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<(), Failure> {
    // Readers pass over a hidden file, and the next run overwrites it.
    let draft = path.with_file_name(".draft");
    let save = || {
        path.parent().map(std::fs::create_dir_all).transpose()?;
        let mut file = BufWriter::new(File::create(&draft)?);
        write(&mut file)?;
        file.into_inner()?.sync_all()?;
        std::fs::rename(&draft, path)
    };
    save().map_err(unwritable(path))
}

pub(super) fn remove(path: &Path) -> Result<(), Failure> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(unwritable(path)(error)),
        _ => Ok(()),
    }
}

/// Whether it is there, and passes its checksum.
pub(super) fn is_sound(path: &Path) -> bool {
    File::open(path)
        .and_then(|file| io::copy(&mut GzDecoder::new(file), &mut io::sink()))
        .is_ok()
}

/// `write` gives the text, which is saved as gzip.
pub(super) fn replace_packed(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    replace(path, |file| {
        let mut text = BufWriter::new(GzEncoder::new(file, Compression::fast()));
        write(&mut text)?;
        text.into_inner()
            .map_err(|error| error.into_error())?
            .finish()
            .map(drop)
    })
}

/// A record is a line of JSON whose first member is its id.
pub(super) fn id_of(line: &str) -> &str {
    line.split_once(",\"").map_or(line, |(id, _)| id)
}

/// Adds lines to a file that is in order of id, in place of any with the same ids.
pub(super) fn merge(path: &Path, new: BTreeMap<String, String>) -> Result<(), Failure> {
    let damaged = |_| io::Error::other("it is damaged: delete it, and run this again");
    replace_packed(path, |text| {
        let old = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            file => Some(BufReader::new(GzDecoder::new(file?)).lines()),
        };
        let mut new = new.into_iter().peekable();
        for line in old.into_iter().flatten() {
            let (line, mut is_replaced) = (line.map_err(damaged)?, false);
            while let Some((id, newer)) = new.next_if(|(id, _)| **id <= *id_of(&line)) {
                is_replaced = id == id_of(&line);
                writeln!(text, "{newer}")?;
            }
            if !is_replaced {
                writeln!(text, "{line}")?;
            }
        }
        new.try_for_each(|(_, line)| writeln!(text, "{line}"))
    })
}
