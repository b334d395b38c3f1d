//! The kinds of format that there are, and the set of them that a reading knows.

use std::borrow::Cow;

use serde_json::Value;

use super::column::Column;
use super::dialect::Dialect;
use super::fault::Stop;
use super::header::Header;
use super::json_objects::ObjectFormat;
use super::lines::LineReader;
use super::log::{Marker, Markers};
use super::prmon::Prmon;
use super::sink::Sink;
use super::tables::{self, TableFormat};
use crate::config::Definitions;
use crate::knob::BySystem;
use crate::record::{Records, SystemName};

/// Fills in what one of a system's exports knows of another, and returns what the user should hear
/// of. This happens on every reading and is never stored, as the other half may arrive later.
pub(crate) type Link = fn(&mut Records, &mut Definitions) -> Vec<String>;

/// What reading needs to know of a system.
pub(crate) struct Exports {
    /// Its exports and config files.
    pub formats: fn() -> Vec<InputFormat>,
    /// The column names that a plain table has only if it is from this system.
    pub hallmark: Option<Column>,
    /// The cloud's tag whose value is the same on all the machines of one of its pools.
    pub group_tag: Option<&'static str>,
    pub link: Link,
}

impl Exports {
    pub const NONE: Exports = Exports::of(Vec::new);

    pub const fn of(formats: fn() -> Vec<InputFormat>) -> Exports {
        Exports {
            formats,
            hallmark: None,
            group_tag: None,
            link: |_, _| Vec::new(),
        }
    }
}

/// A format of one system's own.
#[derive(Clone, Copy)]
pub(crate) enum InputFormat {
    Json(JsonFormat),
    /// A service's log of JSON lines, with a pattern that finds one behind any wrapper.
    JsonLog(JsonFormat, &'static str),
    /// A quicker way to read what a [`JsonFormat`] also does.
    Objects(ObjectFormat),
    Lines(LineReader),
    Table(&'static TableFormat),
    Marked(Marker),
    Config(ConfigFormat),
    /// A config file that is JSON, and so must be told from exports before those are tried.
    JsonConfig(ConfigFormat),
}

/// A format that lives in JSON. It returns `None` for a value that is not its own.
pub(crate) type JsonFormat = fn(&Value, &mut Sink<'_>) -> Option<Result<(), Stop>>;

/// A system's config file, which is read whole and gives today's settings.
#[derive(Clone, Copy)]
pub(crate) struct ConfigFormat {
    pub name: &'static str,
    /// Whether a file that starts like this is one.
    pub recognises: fn(&str) -> bool,
    pub read: fn(&str) -> Result<Definitions, Stop>,
}

/// Every format that is known. Of each kind, the first that fits is taken.
#[derive(Default)]
pub(crate) struct Formats {
    pub(super) json: Vec<JsonFormat>,
    json_logs: Vec<regex::Regex>,
    lines: Vec<(regex::Regex, LineReader)>,
    tables: Vec<&'static TableFormat>,
    pub(super) markers: Markers,
    pub(super) objects: Vec<ObjectFormat>,
    pub(super) configs: Vec<ConfigFormat>,
    pub(super) json_configs: Vec<ConfigFormat>,
    /// Those that only one system's tables have.
    pub own_columns: Vec<Column>,
    pub hallmarks: Vec<(Column, SystemName)>,
    pub group_tags: Vec<(&'static str, SystemName)>,
    systems: Vec<(&'static str, SystemName)>,
}

impl Formats {
    /// Whatever its letter case; the default for a name that no system has.
    pub fn system(&self, name: &str) -> SystemName {
        crate::record::named(&self.systems, name).unwrap_or_default()
    }

    /// The formats that belong to no system, and those of each.
    pub fn of(systems: &BySystem<Exports>) -> Formats {
        let own = systems
            .0
            .iter()
            .flat_map(|(_, exports)| (exports.formats)());
        let first = tables::SHARED
            .iter()
            .map(InputFormat::Table)
            .chain([InputFormat::Lines(LineReader::of::<Prmon>())]);
        let mut formats = Formats::default();
        for &(system, exports) in &systems.0 {
            formats
                .systems
                .extend(system.name().map(|name| (name, system)));
            formats
                .hallmarks
                .extend(exports.hallmark.map(|column| (column, system)));
            formats
                .group_tags
                .extend(exports.group_tag.map(|tag| (tag, system)));
        }
        for format in first
            .chain(own)
            .chain([InputFormat::Table(&tables::MESSAGES)])
        {
            match format {
                InputFormat::Json(read) => formats.json.push(read),
                InputFormat::JsonLog(read, sign) => {
                    formats.json.push(read);
                    formats.json_logs.push(crate::error::pattern(sign));
                }
                InputFormat::Lines(reader) => formats
                    .lines
                    .push((crate::error::pattern(reader.sign), reader)),
                InputFormat::Table(table) => {
                    formats.tables.push(table);
                    formats.own_columns.extend(table.own_columns);
                }
                InputFormat::Marked(marker) => formats.markers.add(marker),
                InputFormat::Objects(objects) => formats.objects.push(objects),
                InputFormat::Config(config) => formats.configs.push(config),
                InputFormat::JsonConfig(config) => formats.json_configs.push(config),
            }
        }
        formats
    }

    /// The reader of the line format that most lines of a file with this start are in.
    pub(super) fn line_reader(&self, head: &str) -> Option<LineReader> {
        let mut written = String::with_capacity(head.len());
        for line in head.lines() {
            // The reader names a damaged line, and the last here is cut short in any case.
            let _ = super::lines::each_written(line, |line, _| {
                written.extend([&*logged_words(line), "\n"]);
                Ok(())
            });
        }
        let readers = self.lines.iter().rev();
        let signs = readers.map(|(sign, reader)| (sign.find_iter(&written).count(), *reader));
        let (count, reader) = signs.max_by_key(|&(count, _)| count)?;
        (count > 0).then_some(reader)
    }

    /// Where the JSON starts, in a text that has a line of a service's JSON log.
    pub(super) fn json_log_in(&self, text: &str) -> Option<usize> {
        let start = text.find('{')?;
        self.json_logs
            .iter()
            .any(|sign| sign.is_match(&text[start..]))
            .then_some(start)
    }

    pub(super) fn header(
        &self,
        names: impl IntoIterator<Item: AsRef<str>>,
        dialect: &Dialect,
    ) -> Header {
        Header::new(names, dialect, &self.own_columns, &self.hallmarks)
    }

    pub(super) fn table(&self, header: &Header) -> Option<&'static TableFormat> {
        use Column::*;
        // A run or event table that lacks a column has these too, and must not pass for tasks.
        let timed = [
            Timestamp, EventType, Scheduled, Started, Resolved, Duration, WorkerId,
        ]
        .iter()
        .any(|&c| header.has(c));
        let mut tables = self
            .tables
            .iter()
            .copied()
            .chain((!timed).then_some(&tables::TASKS));
        tables.find(|table| table.lacks(header).is_empty())
    }

    /// The columns of a table that is exported with no header, if these cells are a row of one.
    pub(super) fn headerless(&self, cells: &[String]) -> Option<Vec<String>> {
        self.tables
            .iter()
            .find_map(|table| (table.headerless)(cells))
    }

    /// What to tell the user of a header that has most of a known table's columns.
    pub(super) fn near_miss(&self, header: &Header) -> Option<String> {
        let found = |table: &TableFormat| table.needs.len() - table.lacks(header).len();
        let nearest = self
            .tables
            .iter()
            .rev()
            .filter(|table| found(table) >= 2)
            .max_by_key(|table| found(table))?;
        let lacking = nearest.lacks(header);
        let either = |group: &&[Column]| {
            group
                .iter()
                .map(|column| column.name())
                .collect::<Vec<_>>()
                .join(" or ")
        };
        Some(format!(
            "as {} it lacks the column {}: name yours with --column {}=NAME",
            nearest.format,
            lacking
                .iter()
                .map(either)
                .collect::<Vec<_>>()
                .join(", and "),
            if let [[only]] = lacking[..] {
                only.name()
            } else {
                "FIELD"
            }
        ))
    }
}

/// What a line says as a line of a log. A comment, or a record in JSON, can only quote one.
fn logged_words(line: &str) -> Cow<'_, str> {
    match line.trim_start().as_bytes() {
        [b'#', b' ' | b'#', ..] | [b'/', b'/', ..] | [b'[', b'{' | b'[', ..] => "".into(),
        // With no space it is a header whose names are quoted.
        [b'"', ..] if line.contains(' ') => "".into(),
        [b'{', ..] => {
            let entry: Value = serde_json::from_str(line).unwrap_or_default();
            let said = entry["msg"].as_str().unwrap_or_default();
            format!("{said} {}", entry["name"].as_str().unwrap_or_default()).into()
        }
        _ => line.into(),
    }
}
