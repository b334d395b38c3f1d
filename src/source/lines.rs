//! Formats in which a line means nothing without those before it. They are read in order, on one
//! core, unless they fall into records that stand alone.

use std::borrow::Cow;
use std::sync::Mutex;

use anstream::adapter::strip_str;
use memchr::memchr3;

use super::blocks::{self, Cut};
use super::fault::{Fault, Stop};
use super::open::Stream;
use super::sink::{Reader, Sink, locked};
use super::wrapper::{Unwrapped, unwrap};

pub(crate) trait LineFormat: Send + Sized {
    const NAME: &str;
    /// A pattern that the start of such a file matches.
    const SIGN: &str;

    fn new() -> Self;

    /// Takes the next line, without its line end.
    fn line(&mut self, line: &str, sink: &mut Sink<'_>) -> Result<(), Fault>;

    /// Told, before each line, of the time that its wrapper gives; empty if there is none.
    fn wrapped_at(&mut self, _time: &str) {}

    /// Whether blank lines are passed to [`LineFormat::line`].
    const MINDS_BLANKS: bool = false;

    /// Where no record depends on those before it: whether a line ends one.
    const ENDS_RECORD: Option<fn(&[u8]) -> bool> = None;

    fn end(&mut self, _sink: &mut Sink<'_>) -> Result<(), Fault> {
        Ok(())
    }
}

/// A [`LineFormat`] as a value.
#[derive(Clone, Copy)]
pub(crate) struct LineReader {
    pub(super) sign: &'static str,
    pub(super) read: fn(Stream<'_>, &Reader<'_>) -> Result<(), Stop>,
}

impl LineReader {
    pub fn of<F: LineFormat>() -> LineReader {
        LineReader {
            sign: F::SIGN,
            read: read::<F>,
        }
    }
}

/// Without the colours that a terminal adds, or the no-break spaces of a web page and of Java's
/// dates.
pub(crate) fn as_written(text: &str) -> Cow<'_, str> {
    match memchr3(0x1b, 0xa0, 0xaf, text.as_bytes()) {
        Some(_) => strip_str(text)
            .to_string()
            .replace(['\u{a0}', '\u{202f}'], " ")
            .into(),
        None => text.into(),
    }
}

/// Calls `take` with each line that the service wrote in one line of the file, and its wrapper's
/// time.
pub(super) fn each_written(
    line: &str,
    mut take: impl FnMut(&str, &str) -> Result<(), Fault>,
) -> Result<(), Fault> {
    // Every wrapper has one of the first three, and the rest are what `as_written` mends.
    let is_special = |byte: u8| matches!(byte, b':' | b'|' | b'[' | 0x1b | 0xa0 | 0xaf);
    if !line.bytes().fold(false, |any, byte| any | is_special(byte)) {
        return take(line.trim_end_matches([' ', '\r']), "");
    }
    let line = as_written(line);
    let Unwrapped { text, time } = unwrap(&line)?;
    let text = as_written(text.trim_end_matches('\n'));
    text.split('\n')
        .try_for_each(|line| take(line.trim_end_matches([' ', '\r']), &time))
}

fn read_block<F: LineFormat>(
    format: &mut F,
    block: &[u8],
    sink: &mut Sink<'_>,
) -> Result<(), Stop> {
    let text = simdutf8::basic::from_utf8(block);
    let text = text.map_or_else(|_| String::from_utf8_lossy(block), Cow::Borrowed);
    for line in text.lines() {
        let outcome = each_written(line, |line, time| {
            if !F::MINDS_BLANKS && line.trim().is_empty() {
                return Ok(());
            }
            format.wrapped_at(time);
            format.line(line, sink)
        });
        sink.check(outcome)?;
        sink.line += 1;
    }
    Ok(())
}

fn read<F: LineFormat>(stream: Stream<'_>, reader: &Reader<'_>) -> Result<(), Stop> {
    reader.with_sink(|sink| sink.recognise_log(F::NAME));
    if let Some(ends_record) = F::ENDS_RECORD {
        return blocks::each(stream, Cut::After(ends_record), reader, |block, sink| {
            let mut format = F::new();
            read_block(&mut format, block, sink)?;
            sink.line -= u64::from(!block.is_empty());
            let outcome = format.end(sink);
            sink.check(outcome)
        });
    }
    let format = Mutex::new(F::new());
    let state = || locked(&format);
    blocks::each(stream, Cut::InOrder, reader, |block, sink| {
        read_block(&mut *state(), block, sink)
    })?;
    let last_line = reader.tally().lines;
    reader.with_sink(|sink| {
        sink.line = last_line;
        let outcome = state().end(sink);
        sink.check(outcome)
    })
}
