//! Tells a mended copy of an input from a new file that has taken its name.
//!
//! Plain text has no checksum, so a copy that is cut short or has a wrong byte can read as if it
//! were whole. Its rows must go once the good copy comes. But the rows of last night's `export.csv`
//! must stay when tonight's replaces it. So rows are taken back only if the earlier copy can be
//! made again, to the byte, from the present one.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    bytes: u64,
    hash: u64,
    /// Of the bytes, and of each byte times its place. One changed byte moves the first by the
    /// change, and the second by the change times its place.
    sum: i64,
    sum_by_place: i64,
}

#[derive(Default)]
struct Fingerprinter {
    so_far: Fingerprint,
    hasher: Xxh3,
}

impl Write for Fingerprinter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Fingerprint {
            mut sum,
            mut sum_by_place,
            ..
        } = self.so_far;
        for (place, &byte) in (self.so_far.bytes as i64..).zip(bytes) {
            sum += i64::from(byte);
            sum_by_place = sum_by_place.wrapping_add(place * i64::from(byte));
        }
        (self.so_far.sum, self.so_far.sum_by_place) = (sum, sum_by_place);
        self.so_far.bytes += bytes.len() as u64;
        self.hasher.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Fingerprint {
    pub fn of_file(path: &Path) -> io::Result<Fingerprint> {
        Fingerprint::of(File::open(path)?)
    }

    fn of(mut bytes: impl Read) -> io::Result<Fingerprint> {
        let mut printer = Fingerprinter::default();
        io::copy(&mut bytes, &mut printer)?;
        Ok(Fingerprint {
            hash: printer.hasher.digest(),
            ..printer.so_far
        })
    }

    /// Writes the file that had this fingerprint to `copy`, if it was the start of the one that is
    /// `now` at `path`, or differed from it in one byte. Returns whether it was.
    pub fn restore(self, now: Fingerprint, path: &Path, copy: &Path) -> io::Result<bool> {
        let start = || Ok::<_, io::Error>(File::open(path)?.take(self.bytes));
        let wrong_byte = self.wrong_byte(now);
        if wrong_byte.is_none() && (self.bytes >= now.bytes || Fingerprint::of(start()?)? != self) {
            return Ok(false);
        }
        let mut file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(true)
            .open(copy)?;
        io::copy(&mut start()?, &mut file)?;
        if let Some((place, change)) = wrong_byte {
            let mut byte = [0];
            file.seek(SeekFrom::Start(place))?;
            file.read_exact(&mut byte)?;
            file.seek(SeekFrom::Start(place))?;
            file.write_all(&[byte[0].wrapping_add(change as u8)])?;
        }
        Ok(Fingerprint::of_file(copy)? == self)
    }

    /// Where one byte would have to change, and by how much, to turn `now` into this.
    fn wrong_byte(self, now: Fingerprint) -> Option<(u64, i64)> {
        let change = self.sum.checked_sub(now.sum)?;
        let place = self
            .sum_by_place
            .wrapping_sub(now.sum_by_place)
            .checked_div(change)?;
        let place = u64::try_from(place)
            .ok()
            .filter(|&place| place < now.bytes)?;
        (self.bytes == now.bytes && change.unsigned_abs() <= u8::MAX.into())
            .then_some((place, change))
    }
}
