//! Tells a mended copy of an input from a new file that has taken its name.
//!
//! Plain text has no checksum, so a copy that is cut short or has a wrong byte can read as if it
//! were whole. Its rows must go once the good copy comes. But the rows of last night's `export.csv`
//! must stay when tonight's replaces it. So rows are taken back only if the earlier copy can be
//! made again, to the byte, from the present one.

use std::cmp::Ordering;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::source::Blemish;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

    /// How the file that had this fingerprint differed from the one that is `now` at `path`, if it
    /// was its start or had one other byte.
    pub fn blemish(self, now: Fingerprint, path: &Path) -> Option<Blemish> {
        let blemish = match self.bytes.cmp(&now.bytes) {
            Ordering::Less => Blemish::CutAt(self.bytes),
            Ordering::Equal => self.wrong_byte(now)?,
            Ordering::Greater => return None,
        };
        let earlier = blemish.open(path).and_then(Fingerprint::of).ok()?;
        (earlier == self).then_some(blemish)
    }

    /// Where one byte would have to change, and by how much, to turn `now` into this.
    fn wrong_byte(self, now: Fingerprint) -> Option<Blemish> {
        let change = self.sum.checked_sub(now.sum)?;
        let place = self
            .sum_by_place
            .wrapping_sub(now.sum_by_place)
            .checked_div(change)?;
        let place = u64::try_from(place)
            .ok()
            .filter(|&place| place < now.bytes)?;
        Some(Blemish::WrongByte {
            place,
            added: change as u8,
        })
    }
}
