//! JSON, as lines, arrays or whole documents. Each value is offered to the formats in turn.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde_json::{Deserializer, Map, Value};

use super::blocks::{self, Cut};
use super::clock::Clock;
use super::column::Column;
use super::dialect::Dialect;
use super::fault::{Stop, quoted};
use super::lines::as_written;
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
            // Pages that are lists can be gathered into one.
            .is_some_and(|items| {
                items
                    .trim_start_matches(['[', ' ', '\t', '\r', '\n'])
                    .starts_with(['{', ']'])
            });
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
    let mut clock = reader.dialect.clock();
    clock.learn_order(head);
    clock
}

pub(super) fn read_lines(stream: Stream<'_>, head: &str, reader: &Reader<'_>) -> Result<(), Stop> {
    let clock = clock_for(head, reader);
    blocks::each(stream, Cut::AnyLine, reader, |block, sink| {
        sink.clock = clock;
        for line in String::from_utf8_lossy(block).lines() {
            // Files that were joined each bring their own byte order mark.
            let line = line.trim_start_matches('\u{feff}').trim();
            if line.starts_with('{') || line.starts_with("[{") {
                read_line(line, sink)?;
            } else {
                // docker-worker mixes plain lines with its JSON.
                let understood = sink.understood;
                read_text(line, sink)?;
                if sink.understood == understood && line.contains(char::is_alphanumeric) {
                    sink.note_stray_text(line);
                }
            }
            sink.line += 1;
        }
        Ok(())
    })
}

/// A line or a message. What stands before a log's JSON, or before a worker's event, is a wrapper
/// and says nothing more.
pub(super) fn read_text(text: &str, sink: &mut Sink<'_>) -> Result<(), Stop> {
    match sink.formats.json_log_in(text) {
        Some(start) if !text.trim_end().contains('\n') => {
            read_line(&as_written(&text[start..]), sink)
        }
        _ => log::scan_message(text, sink),
    }
}

fn read_line(line: &str, sink: &mut Sink<'_>) -> Result<(), Stop> {
    if line.len() > MOST_VALUES && values_in(line.as_bytes()) > MOST_VALUES {
        return Err(Stop::at(sink.line, too_many_values()));
    }
    for value in Deserializer::from_str(line).into_iter::<Value>() {
        match value {
            Ok(value) => {
                sink.note_document(&value, 0);
                read_value(&value, sink)?;
            }
            Err(error) => {
                sink.reject_json(format!("{}: {}", complaint(&error), quoted(line)), line)
            }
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

/// Reads a value in a known format, or else looks inside it: any string may hold a worker's event.
pub(super) fn read_value(value: &Value, sink: &mut Sink<'_>) -> Result<(), Stop> {
    match value {
        Value::String(text) => read_text(text, sink),
        Value::Array(items) => items.iter().try_for_each(|item| read_value(item, sink)),
        Value::Object(object) => {
            if object.contains_key("min_id") && object.contains_key("events") {
                sink.recognise("Papertrail search");
            }
            if let Some(rows) = rest_rows::rows(value, sink) {
                return rows?.try_for_each(|row| read_value(&row, sink));
            }
            let formats = &sink.formats.json;
            let known = formats.iter().find_map(|format| format(value, sink));
            known.unwrap_or_else(|| read_object(object, sink))
        }
        _ => Ok(()),
    }
}

/// A row, if its keys are a known table's columns.
fn read_object(object: &Map<String, Value>, sink: &mut Sink<'_>) -> Result<(), Stop> {
    let (formats, fields) = (sink.formats, fields(object, sink.dialect));
    let header = formats.header(fields.iter().map(|(key, _)| key), sink.dialect);
    if let Some(table) = formats.table(&header).filter(|table| table.is_specific()) {
        sink.recognise(table.format);
        let cell = |&(column, place): &(Column, usize)| (column, Cell::json(fields[place].1));
        let cells: Vec<_> = header.places.iter().map(cell).collect();
        return table.read_row(&Row::new(&cells), sink);
    }
    let understood = sink.understood;
    object
        .values()
        .try_for_each(|inner| read_value(inner, sink))?;
    if sink.understood == understood
        && let Some(why) = formats.near_miss(&header)
    {
        sink.note_near_row(why);
    }
    Ok(())
}

type Fields<'v> = Vec<(Cow<'v, str>, &'v Value)>;

/// An object's own keys, and the nested ones that hold a field.
fn fields<'v>(object: &'v Map<String, Value>, dialect: &Dialect) -> Fields<'v> {
    let label = object.get("tags").and_then(|tags| match tags {
        Value::Array(pairs) => pairs
            .iter()
            .find(|pair| pair["key"] == "label")
            .map(|pair| &pair["value"]),
        tags => tags.get("label"),
    });
    let mut fields: Fields<'_> = object
        .iter()
        .map(|(key, value)| (key.into(), value))
        .collect();
    for (key, value) in object {
        add_nested(key, value, dialect, &mut fields);
    }
    fields.extend(label.map(|label| ("tags_label".into(), label)));
    fields
}

/// Adds what `--column` names under `path`, as in `job.id` or `runs.0.started`.
fn add_nested<'v>(path: &str, value: &'v Value, dialect: &Dialect, fields: &mut Fields<'v>) {
    if !dialect.reaches_into(path) {
        return;
    }
    let members = value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, inner)| (key.clone(), inner));
    let items = value
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(place, inner)| (place.to_string(), inner));
    for (key, inner) in members.chain(items) {
        let path = format!("{path}.{key}");
        add_nested(&path, inner, dialect, fields);
        if dialect.names(&path) {
            fields.push((path.into(), inner));
        }
    }
}
