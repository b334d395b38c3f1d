//! Cuts a stream of text into blocks of whole lines, and shares them among the cores.
//!
//! Where the blocks end depends on the text alone, and all of them are parsed even if one fails.
//! So the threads decide nothing about what is read.

use std::io::{self, Read};
use std::iter::from_fn;
use std::sync::Mutex;
use std::sync::mpsc::{self, TrySendError};

use memchr::{memchr_iter, memrchr, memrchr_iter};

use super::fault::Stop;
use super::open::Stream;
use super::sink::{Reader, Sink, locked};

/// Small enough to be scanned while it is still in the core's own cache.
const BLOCK_BYTES: usize = 256 << 10;
/// Room for a whole page of an API's JSON on one line.
pub(super) const LONGEST_LINE: usize = 16 << 20;

/// Where a block may end.
#[derive(Clone, Copy)]
pub(super) enum Cut {
    AnyLine,
    /// Not inside a quoted cell, which may hold line ends.
    OutsideQuotes,
    /// At any line, but the blocks must be read one after another, and none after a failure.
    InOrder,
    /// After a line that this accepts.
    After(fn(&[u8]) -> bool),
}

struct TextBlock {
    /// The text is its first `length` bytes. The rest is kept so as not to be zeroed again.
    buffer: Vec<u8>,
    length: usize,
    first_line: u64,
}

struct Blocks<'a> {
    stream: Stream<'a>,
    cut: Cut,
    carried: Vec<u8>,
    lines: u64,
    end: Option<Result<(), Stop>>,
}

impl Blocks<'_> {
    fn next(&mut self, mut buffer: Vec<u8>) -> Option<TextBlock> {
        let (mut filled, mut searched) = (self.carried.len(), 0);
        buffer.resize(buffer.len().max(filled), 0);
        buffer[..filled].copy_from_slice(&self.carried);
        while self.end.is_none() {
            let length = match self.fill(&mut buffer, &mut filled) {
                Ok(true) => {
                    self.boundary(&buffer[..filled], std::mem::replace(&mut searched, filled))
                }
                Ok(false) => {
                    self.end = Some(Ok(()));
                    Some(filled)
                }
                Err(error) => {
                    self.end = Some(Err(error.into()));
                    // The unfinished last line might still parse, with a wrong value.
                    Some(self.boundary_before_failure(&buffer[..filled]))
                }
            };
            if let Some(length) = length {
                self.carried.clear();
                self.carried.extend_from_slice(&buffer[length..filled]);
                let first_line = self.lines + 1;
                let unfinished = buffer[..length].last().is_some_and(|&byte| byte != b'\n');
                self.lines +=
                    bytecount::count(&buffer[..length], b'\n') as u64 + u64::from(unfinished);
                return Some(TextBlock {
                    buffer,
                    length,
                    first_line,
                });
            }
            if filled > LONGEST_LINE {
                let why = format!(
                    "a line is over the limit of {} MiB: is this a text log?",
                    LONGEST_LINE >> 20
                );
                self.end = Some(Err(Stop::at(self.lines + 1, why)));
            }
        }
        None
    }

    /// Adds a block's worth of bytes, and returns whether the stream had that many.
    fn fill(&mut self, buffer: &mut Vec<u8>, filled: &mut usize) -> io::Result<bool> {
        let goal = *filled + BLOCK_BYTES;
        buffer.resize(buffer.len().max(goal), 0);
        while *filled < goal {
            match self.stream.read(&mut buffer[*filled..goal])? {
                0 => return Ok(false),
                bytes => *filled += bytes,
            }
        }
        Ok(true)
    }

    fn boundary_before_failure(&self, text: &[u8]) -> usize {
        match self.cut {
            Cut::After(_) => self.boundary(text, 0).unwrap_or(0),
            _ => memrchr(b'\n', text).map_or(0, |at| at + 1),
        }
    }

    fn boundary(&self, text: &[u8], searched: usize) -> Option<usize> {
        let last = searched + memrchr(b'\n', &text[searched..])?;
        if let Cut::After(is_last) = self.cut {
            let starts = memrchr_iter(b'\n', &text[..last]).map(|before| before + 1);
            let mut lines = starts.chain([0]).scan(last, |end, start| {
                Some(start..std::mem::replace(end, start.saturating_sub(1)))
            });
            return lines
                .find(|line| is_last(&text[line.clone()]))
                .map(|line| line.end + 1);
        }
        if matches!(self.cut, Cut::OutsideQuotes) {
            let mut quotes = bytecount::count(text, b'"');
            let mut after = text.len();
            for end in memchr_iter(b'\n', text).rev() {
                quotes -= bytecount::count(&text[end..after], b'"');
                after = end;
                if quotes.is_multiple_of(2) {
                    return Some(end + 1);
                }
            }
        }
        Some(last + 1)
    }
}

/// Calls `parse` on every block, with the sink's line set to the block's first.
///
/// Of several failures, the earliest in the text is returned.
pub(super) fn each(
    stream: Stream<'_>,
    cut: Cut,
    reader: &Reader<'_>,
    parse: impl Fn(&[u8], &mut Sink<'_>) -> Result<(), Stop> + Sync,
) -> Result<(), Stop> {
    let mut blocks = Blocks {
        stream,
        cut,
        carried: Vec::new(),
        lines: 0,
        end: None,
    };
    let (spare_buffers, earliest) = (Mutex::new(Vec::new()), Mutex::new(None));
    let note = |outcome: Result<(), Stop>| {
        let mut earliest = locked(&earliest);
        let stops = earliest.take().into_iter().chain(outcome.err());
        *earliest = stops.min_by_key(|stop: &Stop| stop.line.unwrap_or(u64::MAX));
    };
    let work = |block: TextBlock, sink: &mut Sink<'_>| {
        sink.begin_block(block.first_line);
        if block.buffer[..block.length]
            .last()
            .is_some_and(|&last| last != b'\n')
        {
            reader.tally().is_unterminated = true;
        }
        note(parse(&block.buffer[..block.length], sink));
        let text = &block.buffer[..block.length];
        // Zeroes at a file's start are left by a rotation of the log, and stand for nothing.
        if memchr::memchr(0, text).is_some_and(|first| first > 0 || block.first_line > 1) {
            let [zeroes, lines] = [0, b'\n'].map(|byte| bytecount::count(text, byte));
            sink.note_zeroes(text, (text.len() - zeroes) / lines.max(1));
        }
        sink.shed_repeats();
        locked(&spare_buffers).push(block.buffer);
    };
    let is_in_order = matches!(cut, Cut::InOrder);
    let helpers = if reader.spread && !is_in_order {
        rayon::current_num_threads() - 1
    } else {
        0
    };
    let (offer, offered) = mpsc::sync_channel(4 * helpers);
    let offered = Mutex::new(offered);
    let next_offered = || locked(&offered).recv().ok();
    let spare_buffer = || locked(&spare_buffers).pop().unwrap_or_default();
    // Plain threads: the pool's own may all be waiting for the next file.
    std::thread::scope(|scope| {
        for _ in 0..helpers {
            scope.spawn(|| {
                reader.with_sink(|sink| from_fn(next_offered).for_each(|block| work(block, sink)))
            });
        }
        reader.with_sink(|sink| {
            while let Some(block) = blocks.next(spare_buffer()) {
                if let Err(TrySendError::Full(block) | TrySendError::Disconnected(block)) =
                    offer.try_send(block)
                {
                    work(block, sink);
                }
                if is_in_order && locked(&earliest).is_some() {
                    break;
                }
            }
        });
        drop(offer);
    });
    reader.tally().lines += blocks.lines;
    note(blocks.end.unwrap_or(Ok(())));
    locked(&earliest).take().map_or(Ok(()), Err)
}
