//! Cuts a stream of text into blocks of whole lines, and shares them among the cores.

use std::io::Read;
use std::sync::{Mutex, PoisonError};

use memchr::{memchr_iter, memrchr};

use super::open::Stream;
use super::sink::{Reader, Sink, Stop};

/// Small enough to be scanned while it is still in the core's own cache.
const BLOCK_BYTES: usize = 256 << 10;
/// Room for a whole page of an API's JSON on one line.
pub(super) const LONGEST_LINE: usize = 16 << 20;

/// Where a block may end.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cut {
    AnyLine,
    /// Not inside a quoted cell, which may hold line ends.
    OutsideQuotes,
    /// At any line, but the blocks must be read one after another.
    InOrder,
}

struct Blocks<'a> {
    stream: Stream<'a>,
    cut: Cut,
    carried: Vec<u8>,
    lines: u64,
    ended: bool,
    /// The earliest failure, so that the message does not depend on which thread was first.
    stop: Option<Stop>,
}

impl Blocks<'_> {
    /// Fills `buffer`, and returns the block's length and the number of its first line.
    fn next(&mut self, buffer: &mut Vec<u8>) -> Option<(usize, u64)> {
        let mut filled = self.carried.len();
        buffer.resize(buffer.len().max(filled + BLOCK_BYTES), 0);
        buffer[..filled].copy_from_slice(&self.carried);
        let mut searched = 0;
        while !self.ended {
            let end = match self.stream.read(&mut buffer[filled..]) {
                Ok(0) => {
                    self.ended = true;
                    Some(filled)
                }
                Ok(bytes) => {
                    filled += bytes;
                    if filled < BLOCK_BYTES / 2 {
                        continue;
                    }
                    self.boundary(&buffer[..filled], std::mem::replace(&mut searched, filled))
                }
                Err(error) => {
                    self.fail(error.into());
                    // The unfinished last line might still parse, with a wrong value.
                    Some(memrchr(b'\n', &buffer[..filled]).map_or(0, |at| at + 1))
                }
            };
            if let Some(end) = end {
                self.carried.clear();
                self.carried.extend_from_slice(&buffer[end..filled]);
                let first_line = self.lines + 1;
                let unfinished = buffer[..end].last().is_some_and(|&byte| byte != b'\n');
                self.lines += memchr_iter(b'\n', &buffer[..end]).count() as u64 + u64::from(unfinished);
                return Some((end, first_line));
            }
            if filled > LONGEST_LINE {
                let why = format!("a line is over the limit of {} MiB: is this a text log?", LONGEST_LINE >> 20);
                self.fail(Stop::at(self.lines + 1, why));
            } else if filled == buffer.len() {
                buffer.resize(filled + BLOCK_BYTES, 0);
            }
        }
        None
    }

    fn boundary(&self, text: &[u8], searched: usize) -> Option<usize> {
        let last = searched + memrchr(b'\n', &text[searched..])?;
        if self.cut == Cut::OutsideQuotes {
            let mut quotes = memchr_iter(b'"', text).count();
            let mut after = text.len();
            for end in memchr_iter(b'\n', text).rev() {
                quotes -= memchr_iter(b'"', &text[end..after]).count();
                after = end;
                if quotes.is_multiple_of(2) {
                    return Some(end + 1);
                }
            }
        }
        Some(last + 1)
    }

    fn fail(&mut self, stop: Stop) {
        self.ended = true;
        let place = |stop: &Stop| stop.line.unwrap_or(u64::MAX);
        if self.stop.as_ref().is_none_or(|earlier| place(&stop) < place(earlier)) {
            self.stop = Some(stop);
        }
    }
}

/// Calls `parse` on every block, with the sink's line set to the block's first.
pub(super) fn each(
    stream: Stream<'_>,
    cut: Cut,
    reader: &Reader<'_>,
    parse: impl Fn(&[u8], &mut Sink<'_>) -> Result<(), Stop> + Sync,
) -> Result<(), Stop> {
    let blocks = Mutex::new(Blocks { stream, cut, carried: Vec::new(), lines: 0, ended: false, stop: None });
    let lock = || blocks.lock().unwrap_or_else(PoisonError::into_inner);
    let work = || {
        let mut buffer = Vec::new();
        loop {
            let Some((length, first_line)) = lock().next(&mut buffer) else { return };
            let parsed = reader.with_sink(|sink| {
                sink.line = first_line;
                parse(&buffer[..length], sink)
            });
            if let Err(stop) = parsed {
                lock().fail(stop);
            }
        }
    };
    let helpers = if reader.spread && cut != Cut::InOrder { rayon::current_num_threads() - 1 } else { 0 };
    // Plain threads: the pool's own may all be waiting for the next file.
    std::thread::scope(|scope| {
        for _ in 0..helpers {
            scope.spawn(work);
        }
        work();
    });
    let mut blocks = lock();
    reader.tally().lines += blocks.lines;
    blocks.stop.take().map_or(Ok(()), Err)
}
