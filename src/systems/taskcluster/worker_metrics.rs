//! The JSON that generic-worker and docker-worker write after `WORKER_METRICS`.

use std::borrow::Cow;

use memchr::memchr3;
use serde::Deserialize;
use serde_json::{Deserializer, Map, Value};

use crate::source::column::Column;
use crate::source::fault::{Fault, quoted};
use crate::source::row::{Cell, Row};
use crate::source::sink::Sink;
use crate::source::tables;

use crate::source::log::{Extent, Marker};

pub(super) const MARKER: Marker = Marker {
    words: "WORKER_METRICS ",
    format: "worker log",
    read: parse,
};

macro_rules! fields {
    ($($place:literal: $key:literal => $column:ident,)*) => {
        const KEYS: [&str; 9] = [$($key),*];
        const NO_CELLS: [(Column, Cell<'_>); 9] = [$((Column::$column, Cell::Empty)),*];

        /// The place of the key that `text` starts with, if it is known, and what follows its
        /// colon.
        ///
        /// Spelled out key by key, each test is a comparison of a word or two with a constant.
        #[inline(always)]
        fn key(text: &str) -> Option<(Option<usize>, &str)> {
            $(if let Some(value) = text.strip_prefix(concat!('"', $key, "\":")) {
                return Some((Some($place), value));
            })*
            Some((None, string(text)?.1.strip_prefix(':')?))
        }
    };
}

fields! {
    0: "eventType" => EventType,
    1: "timestamp" => Timestamp,
    2: "workerPoolId" => Pool,
    3: "workerId" => WorkerId,
    4: "taskId" => TaskId,
    5: "runId" => RunId,
    6: "region" => Region,
    7: "instanceType" => InstanceType,
    8: "worker" => Worker,
}

/// Reads the event at the start of `text`, and ignores whatever follows it.
///
/// `limit` gives the part of `text` that the event must lie within. It is seldom needed.
fn parse(text: &[u8], limit: Extent, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let mut cells = NO_CELLS;
    if as_workers_write_it(text, &mut cells).is_some() {
        return tables::event(&Row::new(&cells), sink);
    }
    let object = any_json(String::from_utf8_lossy(limit(text)).trim_start())?;
    let mut cells = NO_CELLS;
    for ((_, cell), key) in cells.iter_mut().zip(KEYS) {
        *cell = object.get(key).map(Cell::json).unwrap_or_default();
    }
    tables::event(&Row::new(&cells), sink)
}

/// Reads a flat object with no spaces or escapes, whose values are strings and short whole numbers.
///
/// That is nearly every line, and this takes a fraction of a JSON parser's time over them. On
/// anything else it gives up.
fn as_workers_write_it<'a>(text: &'a [u8], cells: &mut [(Column, Cell<'a>); 9]) -> Option<()> {
    let object = &text[..=memchr3(b'}', b'\\', b'\n', text)?];
    let mut rest = simdutf8::basic::from_utf8(object).ok()?.strip_prefix('{')?;
    loop {
        let (place, value) = key(rest)?;
        let after = if let Some((text, after)) = string(value) {
            if let Some(place) = place {
                cells[place].1 = Cell::text(text);
            }
            after
        } else {
            let (digits, after) =
                value.split_at(value.bytes().take_while(u8::is_ascii_digit).count());
            let number = digits.parse().ok()?;
            if let Some(place) = place {
                cells[place].1 = Cell::Integer(number);
            }
            after
        };
        match after.strip_prefix(',') {
            Some(more) => rest = more,
            None => return (after == "}").then_some(()),
        }
    }
}

/// The quoted string that `text` starts with, and what follows it.
#[inline(always)]
fn string(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('"')?;
    let end = first_quote(inside.as_bytes())?;
    Some((&inside[..end], &inside[end + 1..]))
}

/// Looks at eight bytes at once. Over strings this short, `memchr` spends its time in starting up.
#[inline(always)]
fn first_quote(text: &[u8]) -> Option<usize> {
    const EACH: u64 = u64::from_le_bytes([1; 8]);
    let (words, tail) = text.as_chunks();
    for (place, &word) in words.iter().enumerate() {
        // Mycroft's test: the lowest bit of `quotes` lies in the first byte of `unlike` that is
        // zero.
        let unlike = u64::from_le_bytes(word) ^ (EACH * u64::from(b'"'));
        let quotes = unlike.wrapping_sub(EACH) & !unlike & (EACH << 7);
        if quotes != 0 {
            return Some(8 * place + quotes.trailing_zeros() as usize / 8);
        }
    }
    Some(8 * words.len() + tail.iter().position(|&byte| byte == b'"')?)
}

fn any_json(text: &str) -> Result<Map<String, Value>, String> {
    let mut json = Cow::Borrowed(text);
    // The line may sit in a quoted CSV cell or a JSON string.
    if text.starts_with("{\"\"") {
        json = text.replace("\"\"", "\"").into();
    } else if text.starts_with("{\\\"")
        && let Ok(inner) = String::deserialize(&mut Deserializer::from_str(&format!("\"{text}\"")))
    {
        json = inner.into();
    }
    Map::deserialize(&mut Deserializer::from_str(&json)).map_err(|error| {
        format!(
            "the event {}: {}",
            if error.is_eof() {
                "is cut short"
            } else {
                "is not a JSON object"
            },
            quoted(json.trim_end())
        )
    })
}
