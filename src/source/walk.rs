//! Paths to the files that they stand for.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

/// One file to read; `-` is standard input.
#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub path: PathBuf,
    pub bytes: u64,
    /// The user named it, so it is a failure if it is not understood.
    pub named: bool,
    /// Why it cannot be read, where that is plain before opening it.
    pub fault: Option<String>,
    /// It is to be read as it once was, with this blemish.
    pub blemish: Option<Blemish>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Blemish {
    CutAt(u64),
    WrongByte { place: u64, added: u8 },
}

impl Blemish {
    pub fn open(self, path: &Path) -> io::Result<Box<dyn Read>> {
        let start = |bytes| File::open(path).map(|file| file.take(bytes));
        match self {
            Blemish::CutAt(bytes) => Ok(Box::new(start(bytes)?)),
            Blemish::WrongByte { place, added } => {
                let (mut rest, mut byte) = (File::open(path)?, [0]);
                rest.seek(SeekFrom::Start(place))?;
                rest.read_exact(&mut byte)?;
                let wrong = Cursor::new([byte[0].wrapping_add(added)]);
                Ok(Box::new(start(place)?.chain(wrong).chain(rest)))
            }
        }
    }
}

impl Input {
    pub fn named(path: &Path) -> Input {
        Input {
            path: path.into(),
            bytes: path.metadata().map_or(0, |found| found.len()),
            named: true,
            fault: None,
            blemish: None,
        }
    }
}

/// The files under `paths`, sorted and each once. Hidden files and folders are left out, and so
/// are folders that `take_whole` claims.
pub(crate) fn walk(paths: &[PathBuf], mut take_whole: impl FnMut(&Path) -> bool) -> Vec<Input> {
    let mut inputs = Vec::new();
    for path in paths {
        if !path.is_dir() {
            inputs.push(Input::named(path));
            continue;
        }
        let entries = WalkDir::new(path)
            .follow_links(true)
            .into_iter()
            .filter_entry(|entry| {
                let hidden =
                    entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
                !(hidden || entry.file_type().is_dir() && take_whole(entry.path()))
            });
        for entry in entries {
            match entry {
                Ok(entry) if entry.file_type().is_file() => inputs.push(Input {
                    named: false,
                    ..Input::named(entry.path())
                }),
                Ok(_) => {}
                Err(error) => inputs.push(Input {
                    fault: Some(error.to_string()),
                    ..Input::named(error.path().unwrap_or(path))
                }),
            }
        }
    }
    inputs.sort_by(|a, b| (&a.path, !a.named).cmp(&(&b.path, !b.named)));
    inputs.dedup_by(|a, b| a.path == b.path);
    inputs
}
