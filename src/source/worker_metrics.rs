//! The JSON that generic-worker and docker-worker write after `WORKER_METRICS`.

use std::borrow::Cow;

use memchr::memchr;
use serde::Deserialize;
use serde_json::{Deserializer, Map, Value};

use super::column::Column;
use super::row::{Cell, Row};
use super::sink::{Fault, Sink, quoted};
use super::tables;

pub(super) const MARKER: &str = "WORKER_METRICS ";

const FIELDS: [(&str, Column); 9] = [
    ("eventType", Column::EventType),
    ("timestamp", Column::Timestamp),
    ("workerPoolId", Column::Pool),
    ("workerId", Column::WorkerId),
    ("taskId", Column::TaskId),
    ("runId", Column::RunId),
    ("region", Column::Region),
    ("instanceType", Column::InstanceType),
    ("worker", Column::Worker),
];

/// Reads the event at the start of `text`, and ignores whatever follows it.
pub(super) fn parse(text: &[u8], sink: &mut Sink<'_>) -> Result<(), Fault> {
    let mut cells = FIELDS.map(|(_, column)| (column, Cell::Empty));
    if as_workers_write_it(text, &mut cells).is_some() {
        return tables::event(&Row::new(&cells), sink);
    }
    let object = any_json(String::from_utf8_lossy(text).trim_start())?;
    tables::event(
        &Row::new(&FIELDS.map(|(key, column)| (column, object.get(key).map(Cell::json).unwrap_or_default()))),
        sink,
    )
}

/// Reads a flat object with no spaces or escapes, whose values are strings and short whole numbers.
///
/// That is nearly every line, and this takes a quarter of a JSON parser's time over them. On
/// anything else it gives up.
fn as_workers_write_it<'a>(text: &'a [u8], cells: &mut [(Column, Cell<'a>); 9]) -> Option<()> {
    let object = &text[..=memchr(b'}', text)?];
    let mut rest = std::str::from_utf8(object).ok().filter(|_| memchr(b'\\', object).is_none())?.strip_prefix('{')?;
    let string = |text: &'a str| {
        let inside = text.strip_prefix('"')?;
        let end = memchr(b'"', inside.as_bytes())?;
        Some((&inside[..end], &inside[end + 1..]))
    };
    loop {
        let (key, value) = string(rest)?;
        let value = value.strip_prefix(':')?;
        let (cell, after) = string(value).map(|(text, after)| (Cell::text(text), after)).or_else(|| {
            let (digits, after) = value.split_at(value.bytes().take_while(u8::is_ascii_digit).count());
            Some((Cell::Integer(digits.parse().ok()?), after))
        })?;
        if let Some(place) = FIELDS.iter().position(|&(name, _)| name == key) {
            cells[place].1 = cell;
        }
        match after.strip_prefix(',') {
            Some(more) => rest = more,
            None => return (after == "}").then_some(()),
        }
    }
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
            if error.is_eof() { "is cut short" } else { "is not a JSON object" },
            quoted(json.trim_end())
        )
    })
}
