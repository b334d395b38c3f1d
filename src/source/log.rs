//! Worker logs in any wrapper: Papertrail archives, syslog, a serial console, a pasted page.
//!
//! The wrapper is never parsed. Its clock may lack a zone or a year and its host is not the worker
//! id, so all that matters is in the JSON after the marker.

use std::sync::LazyLock;

use memchr::memchr;
use memchr::memmem::Finder;
use regex::Regex;

use super::sink::{Sink, Stop};
use super::worker_metrics::{self, MARKER};
use crate::error::pattern;

static MARKERS: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(MARKER));

/// Recognises an archive by its ten tab-separated columns, so that a quiet hour is no failure.
pub(super) fn archive_format(head: &str) -> Option<&'static str> {
    static ROW: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\A[0-9]+\t[0-9]{4}-[^\t]+\t[0-9]{4}-[^\t]+\t[0-9]+(\t[^\t\n]*){6}"));
    ROW.is_match(head).then_some("Papertrail archive")
}

/// Reads every event in a block of lines. Other lines cost only the search for the marker.
pub(super) fn scan(block: &[u8], sink: &mut Sink<'_>) -> Result<(), Stop> {
    if sink.line == 1 {
        // A log is in order of time, so few of the names in other files will come up in it.
        sink.records.names.forget();
    }
    let mut counted = 0;
    let mut found = false;
    for marker in MARKERS.find_iter(block) {
        let outcome = worker_metrics::parse(&block[marker + MARKER.len()..], first_line, sink);
        if outcome.is_err() {
            sink.line += bytecount::count(&block[counted..marker], b'\n') as u64;
            counted = marker;
        }
        found = true;
        sink.check(outcome)?;
    }
    if found {
        sink.recognise("worker log");
    }
    Ok(())
}

fn first_line(text: &[u8]) -> &[u8] {
    &text[..memchr(b'\n', text).unwrap_or(text.len())]
}

/// Reads every event in one message, such as a JSON string or a table's cell.
pub(super) fn scan_message(message: &str, sink: &mut Sink<'_>) -> Result<(), Stop> {
    for marker in MARKERS.find_iter(message.as_bytes()) {
        let outcome = worker_metrics::parse(&message.as_bytes()[marker + MARKER.len()..], |whole| whole, sink);
        sink.recognise("worker log");
        sink.check(outcome)?;
    }
    Ok(())
}
