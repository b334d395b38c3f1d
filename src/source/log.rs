//! Worker logs in any wrapper: Papertrail archives, syslog, a serial console, a pasted page.
//!
//! The wrapper is never parsed. Its clock may lack a zone or a year and its host is not the worker
//! id, so all that matters is in the JSON after the marker.

use std::sync::LazyLock;

use memchr::memchr;
use memchr::memmem::Finder;
use regex::Regex;

use super::blocks::{self, Cut};
use super::fault::{Fault, Stop};
use super::open::Stream;
use super::sink::{Reader, Sink};
use crate::error::pattern;

/// Gives the part of a text that an event must lie within.
pub(crate) type Extent = fn(&[u8]) -> &[u8];

/// Words that come before an event, wherever in a log they stand.
#[derive(Clone, Copy)]
pub(crate) struct Marker {
    pub words: &'static str,
    pub format: &'static str,
    /// Reads the event at the start of a text.
    pub read: fn(&[u8], Extent, &mut Sink<'_>) -> Result<(), Fault>,
}

#[derive(Default)]
pub(super) struct Markers(Vec<(Finder<'static>, Marker)>);

impl Markers {
    pub fn are_in(&self, text: &[u8]) -> bool {
        self.0.iter().any(|(finder, _)| finder.find(text).is_some())
    }

    pub fn add(&mut self, marker: Marker) {
        self.0.push((Finder::new(marker.words), marker));
    }
}

/// Recognises an archive by its ten tab-separated columns, so that a quiet hour is no failure.
pub(super) fn archive_format(head: &str) -> Option<&'static str> {
    static ROW: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\A[0-9]+\t[0-9]{4}-[^\t]+\t[0-9]{4}-[^\t]+\t[0-9]+(\t[^\t\n]*){6}")
    });
    ROW.is_match(head).then_some("Papertrail archive")
}

pub(super) fn read(stream: Stream<'_>, reader: &Reader<'_>) -> Result<(), Stop> {
    blocks::each(stream, Cut::AnyLine, reader, scan)
}

/// Reads every event in a block of lines. Other lines cost only the search for the marker.
fn scan(block: &[u8], sink: &mut Sink<'_>) -> Result<(), Stop> {
    if sink.line == 1 {
        // A log is in order of time, so few of the names in other files will come up in it.
        sink.records.names.forget();
    }
    let block_line = sink.line;
    for (finder, marker) in &sink.formats.markers.0 {
        let (mut counted, mut found) = (0, false);
        sink.line = block_line;
        for place in finder.find_iter(block) {
            let outcome = (marker.read)(&block[place + marker.words.len()..], first_line, sink);
            if outcome.is_err() {
                sink.line += bytecount::count(&block[counted..place], b'\n') as u64;
                counted = place;
            }
            found = true;
            sink.check(outcome)?;
        }
        if found {
            sink.tally.has_markers = true;
            sink.recognise(marker.format);
        }
    }
    Ok(())
}

fn first_line(text: &[u8]) -> &[u8] {
    &text[..memchr(b'\n', text).unwrap_or(text.len())]
}

/// Reads every event in one message, such as a JSON string or a table's cell.
pub(super) fn scan_message(message: &str, sink: &mut Sink<'_>) -> Result<(), Stop> {
    for (finder, marker) in &sink.formats.markers.0 {
        for place in finder.find_iter(message.as_bytes()) {
            let outcome = (marker.read)(
                &message.as_bytes()[place + marker.words.len()..],
                |whole| whole,
                sink,
            );
            sink.tally.has_markers = true;
            sink.recognise(marker.format);
            sink.check(outcome)?;
        }
    }
    Ok(())
}
