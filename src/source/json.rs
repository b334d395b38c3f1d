//! JSON, as lines, arrays or whole documents. Each value is offered to the formats in turn.

use serde::de::IgnoredAny;
use serde_json::{Deserializer, Map, Value};

use super::blocks::{self, Cut};
use super::clock::Clock;
use super::fault::{Fault, Stop, quoted};
use super::format::Formats;
use super::header::Header;
use super::open::Stream;
use super::row::{Cell, Row};
use super::sink::{Reader, Sink};
use super::{log, rest_rows};

/// In one line or item. A parsed value takes up to 300 bytes, however short its text.
pub(super) const MOST_VALUES: usize = 4_000_000;

pub(super) enum Framing {
    Lines,
    Documents,
}

impl Framing {
    pub fn of(head: &str) -> Option<Framing> {
        let head = head.trim_start();
        let array = head
            .strip_prefix('[')
            .is_some_and(|items| items.trim_start().starts_with(['{', ']']));
        if !array && !head.starts_with('{') {
            return None;
        }
        let first_line = head.lines().next().unwrap_or_default();
        if !array && serde_json::from_str::<IgnoredAny>(first_line).is_ok() {
            return Some(Framing::Lines);
        }
        // A first line that is merely damaged must not cost the lines after it.
        let second_is_whole = head
            .lines()
            .nth(1)
            .is_some_and(|line| line.starts_with('{') && line.ends_with('}'));
        Some(if !array && second_is_whole {
            Framing::Lines
        } else {
            Framing::Documents
        })
    }
}

pub(super) fn clock_for(head: &str, reader: &Reader<'_>) -> Clock {
    let mut clock = Clock {
        zone: reader.dialect.timezone,
        order: reader.dialect.date_order,
    };
    clock.learn_order(head);
    clock
}

pub(super) fn read_lines(
    stream: Stream<'_>,
    head: &str,
    formats: &Formats,
    reader: &Reader<'_>,
) -> Result<(), Stop> {
    let clock = clock_for(head, reader);
    blocks::each(stream, Cut::AnyLine, reader, |block, sink| {
        sink.clock = clock;
        for line in String::from_utf8_lossy(block).lines().map(str::trim) {
            if line.starts_with('{') {
                read_line(line, formats, sink)?;
            } else {
                // docker-worker mixes plain lines with its JSON.
                log::scan_message(line, &formats.markers, sink)?;
            }
            sink.line += 1;
        }
        Ok(())
    })
}

fn read_line(line: &str, formats: &Formats, sink: &mut Sink<'_>) -> Result<(), Stop> {
    if line.len() > MOST_VALUES && values_in(line.as_bytes()) > MOST_VALUES {
        return Err(Stop::at(sink.line, too_many_values()));
    }
    for value in Deserializer::from_str(line).into_iter::<Value>() {
        match value {
            Ok(value) => {
                sink.tally.pages.note(&value, 0);
                read_record(&value, formats, sink)?;
            }
            Err(error) => sink.check(Err(
                format!("{}: {}", complaint(&error), quoted(line)).into()
            ))?,
        }
    }
    Ok(())
}

/// At least as many as there are: marks inside strings count too.
pub(super) fn values_in(json: &[u8]) -> usize {
    b",[{".map(|mark| bytecount::count(json, mark)).iter().sum()
}

pub(super) fn too_many_values() -> String {
    format!(
        "has a JSON item over the limit of {} million values: export it in smaller pages",
        MOST_VALUES / 1_000_000
    )
}

pub(super) fn complaint(error: &serde_json::Error) -> &'static str {
    match error {
        _ if error.is_eof() => "the JSON is cut short",
        _ if error.to_string().starts_with("recursion") => {
            "the JSON nests deeper than the limit of 128"
        }
        _ => "the JSON is not valid",
    }
}

/// One line, document or item of an array.
pub(super) fn read_record(
    value: &Value,
    formats: &Formats,
    sink: &mut Sink<'_>,
) -> Result<(), Stop> {
    let is_row = value.as_object().is_some_and(|object| {
        object
            .values()
            .all(|value| !value.is_object() && !value.is_array())
    });
    if !is_row || sink.tally.rows == 0 || !read_partial_row(value, formats, sink)? {
        read_value(value, formats, sink)?;
    }
    Ok(())
}

/// A row that lacks a key which its table needs is malformed, and must not pass for chatter.
fn read_partial_row(value: &Value, formats: &Formats, sink: &mut Sink<'_>) -> Result<bool, Stop> {
    if let Some(outcome) = flat_row(value, formats, sink) {
        return outcome.map(|()| true);
    }
    let header = Header::new(
        value.as_object().into_iter().flat_map(Map::keys),
        sink.dialect,
        &formats.own_columns,
    );
    let lacking = formats.near_miss(&header);
    lacking.map_or(Ok(false), |why| {
        sink.check(Err(Fault::Line(why))).map(|()| true)
    })
}

/// Reads a value in a known format, or else looks inside it: any string may hold a worker's event.
pub(super) fn read_value(
    value: &Value,
    formats: &Formats,
    sink: &mut Sink<'_>,
) -> Result<(), Stop> {
    match value {
        Value::String(text) => log::scan_message(text, &formats.markers, sink),
        Value::Array(items) => items
            .iter()
            .try_for_each(|item| read_value(item, formats, sink)),
        Value::Object(object) => {
            if object.contains_key("min_id") && object.contains_key("events") {
                sink.recognise("Papertrail search");
            }
            if let Some(rows) = rest_rows::rows(value, sink) {
                return rows?.try_for_each(|row| read_value(&row, formats, sink));
            }
            let known = formats.json.iter().find_map(|format| format(value, sink));
            let known = known.or_else(|| flat_row(value, formats, sink));
            known.unwrap_or_else(|| {
                object
                    .values()
                    .try_for_each(|inner| read_value(inner, formats, sink))
            })
        }
        _ => Ok(()),
    }
}

/// An object whose keys are a known table's columns.
fn flat_row(value: &Value, formats: &Formats, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    let object = value.as_object()?;
    let label = object.get("tags").and_then(|tags| match tags {
        Value::Array(pairs) => pairs
            .iter()
            .find(|pair| pair["key"] == "label")
            .map(|pair| &pair["value"]),
        tags => tags.get("label"),
    });
    let fields: Vec<(&str, &Value)> = object
        .iter()
        .map(|(key, value)| (key.as_str(), value))
        .chain(label.map(|label| ("tags_label", label)))
        .collect();
    let header = Header::new(
        fields.iter().map(|&(key, _)| key),
        sink.dialect,
        &formats.own_columns,
    );
    let Some(table) = formats.table(&header).filter(|table| table.is_specific()) else {
        if sink.tally.near_miss.is_none() {
            sink.tally.near_miss = formats.near_miss(&header);
        }
        return None;
    };
    sink.recognise(table.format);
    let cells: Vec<_> = header
        .places
        .iter()
        .map(|&(column, place)| (column, Cell::json(fields[place].1)))
        .collect();
    Some(formats.read_row(table, &Row::new(&cells), sink))
}
