//! Large exports of one kind of JSON object, parsed straight into the few fields that are needed.
//!
//! That is several times as fast as building each value. The objects may be run together, on lines
//! of their own, or in arrays.

use std::io::{Cursor, Read};

use memchr::memmem;
use serde_json::{Deserializer, Value};

use super::fault::Stop;
use super::json::{complaint, read_value};
use super::json_documents;
use super::open::Stream;
use super::sink::{Reader, Sink};

const CHUNK_BYTES: usize = 1 << 20;
/// A larger object is left to the reader that takes lists in batches.
const LARGEST_OBJECT: usize = 8 << 20;

#[derive(Clone, Copy)]
pub(crate) struct ObjectFormat {
    /// Whether a file of JSON that starts like this is mostly such objects.
    pub recognises: fn(&str) -> bool,
    /// Reads the object at the start of a text, and gives its length. `None` if it is of another
    /// kind.
    pub read: fn(&[u8], &mut Sink<'_>) -> serde_json::Result<Option<usize>>,
}

struct Scan {
    format: ObjectFormat,
    /// How many arrays are open.
    depth: usize,
    /// The bytes of the sound objects so far, and their number.
    read: (usize, usize),
}

pub(super) fn read(
    mut stream: Stream<'_>,
    format: ObjectFormat,
    reader: &Reader<'_>,
) -> Result<(), Stop> {
    let mut scan = Scan {
        format,
        depth: 0,
        read: (0, 0),
    };
    let mut text = Vec::new();
    let is_left_over = reader.with_sink(|sink| {
        sink.line = 1;
        while text.len() <= LARGEST_OBJECT {
            let more = (&mut stream)
                .take(CHUNK_BYTES.max(text.len()) as u64)
                .read_to_end(&mut text);
            let used = scan.objects(&text, matches!(more, Ok(0)), sink)?;
            text.drain(..used);
            sink.shed_repeats();
            match more? {
                0 if scan.depth > 0 => {
                    return Err(Stop::at(
                        sink.line,
                        "the JSON is cut short: export it again",
                    ));
                }
                0 => return Ok(false),
                _ => {}
            }
        }
        Ok(true)
    })?;
    if !is_left_over {
        return Ok(());
    }
    let opened = Cursor::new("[".repeat(scan.depth)).chain(Cursor::new(text));
    json_documents::read(Box::new(opened.chain(stream)), "", reader)
}

impl Scan {
    /// Reads the whole objects at the start of `text`, and returns how many bytes they took.
    fn objects(&mut self, text: &[u8], is_last: bool, sink: &mut Sink<'_>) -> Result<usize, Stop> {
        let mut used = 0;
        while let Some(&first) = text.get(used) {
            let rest = &text[used..];
            let length = match first {
                b'[' | b']' | b',' | b' ' | b'\t' | b'\r' | b'\n' => {
                    self.depth = (self.depth + usize::from(first == b'['))
                        .saturating_sub(usize::from(first == b']'));
                    1
                }
                // A byte order mark, which each of several joined files can bring.
                0xef | 0xbb | 0xbf if self.depth == 0 => 1,
                _ => match self.object(rest, sink)? {
                    Ok(length) => {
                        self.read = (self.read.0 + length, self.read.1 + 1);
                        length
                    }
                    Err(error) if error.is_eof() && !is_last => break,
                    // Where each has a line of its own, a damaged one does not cost the rest.
                    Err(error) => match memmem::find(rest, b"\n{").filter(|_| self.depth == 0) {
                        Some(next) => {
                            let text = String::from_utf8_lossy(&rest[..next]);
                            sink.reject_json(complaint(&error).to_owned(), &text);
                            sink.note_zeroes(&rest[..next], self.mean_bytes(&rest[next + 1..]));
                            next
                        }
                        None if self.depth == 0 && !is_last && rest.len() < CHUNK_BYTES => break,
                        None => {
                            return Err(Stop::at(
                                sink.line + error.line().max(1) as u64 - 1,
                                format!("{}: export it again", complaint(&error)),
                            ));
                        }
                    },
                },
            };
            sink.line += bytecount::count(&rest[..length], b'\n') as u64;
            used += length;
        }
        Ok(used)
    }

    /// Of an object, going by those so far, or else by the first of those to come.
    fn mean_bytes(&self, to_come: &[u8]) -> usize {
        let next_line = || memchr::memchr(b'\n', to_come).unwrap_or(to_come.len());
        self.read
            .0
            .checked_div(self.read.1)
            .unwrap_or_else(next_line)
    }

    fn object(&self, text: &[u8], sink: &mut Sink<'_>) -> Result<serde_json::Result<usize>, Stop> {
        let length = match (self.format.read)(text, sink) {
            Ok(Some(length)) => length,
            Err(error) if !error.is_data() => return Ok(Err(error)),
            Ok(None) | Err(_) => {
                let mut values = Deserializer::from_slice(text).into_iter::<Value>();
                match values.next().transpose() {
                    Ok(value) => {
                        let value = value.unwrap_or_default();
                        sink.note_document(&value, 0);
                        read_value(&value, sink)?
                    }
                    Err(error) => return Ok(Err(error)),
                }
                values.byte_offset().max(1)
            }
        };
        sink.tally.lines += 1;
        Ok(Ok(length))
    }
}
