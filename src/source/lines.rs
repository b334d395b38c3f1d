//! Formats in which a line means nothing without those before it. They are read in order, on one
//! core.

use std::borrow::Cow;
use std::sync::Mutex;

use anstream::adapter::strip_str;
use memchr::memchr2;

use super::blocks::{self, Cut};
use super::fault::{Fault, Stop};
use super::open::Stream;
use super::sink::{Reader, Sink, locked};

pub(crate) trait LineFormat: Send + Sized {
    const NAME: &str;
    /// A pattern that the start of such a file matches.
    const SIGN: &str;

    fn new() -> Self;

    /// Takes the next line, without its line end.
    fn line(&mut self, line: &str, sink: &mut Sink<'_>) -> Result<(), Fault>;

    /// Whether blank lines are passed to [`LineFormat::line`].
    const MINDS_BLANKS: bool = false;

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

/// Without the colours that a terminal adds, or the no-break spaces of a web page.
pub(super) fn as_written(text: Cow<'_, str>) -> Cow<'_, str> {
    match memchr2(0x1b, 0xa0, text.as_bytes()) {
        Some(_) => strip_str(&text).to_string().replace('\u{a0}', " ").into(),
        None => text,
    }
}

fn read<F: LineFormat>(stream: Stream<'_>, reader: &Reader<'_>) -> Result<(), Stop> {
    reader.tally().formats.insert(F::NAME);
    let format = Mutex::new(F::new());
    let state = || locked(&format);
    blocks::each(stream, Cut::InOrder, reader, |block, sink| {
        let mut state = state();
        for line in as_written(String::from_utf8_lossy(block))
            .lines()
            .map(|line| line.trim_end_matches(' '))
        {
            let outcome = if F::MINDS_BLANKS || !line.trim().is_empty() {
                state.line(line, sink)
            } else {
                Ok(())
            };
            sink.check(outcome)?;
            sink.line += 1;
        }
        Ok(())
    })?;
    let last_line = reader.tally().lines;
    reader.with_sink(|sink| {
        sink.line = last_line;
        let outcome = state().end(sink);
        sink.check(outcome)
    })
}
