//! The JSON that generic-worker and docker-worker write after `WORKER_METRICS`.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Visitor};

use super::column::Column;
use super::row::{Cell, Row};
use super::sink::{Fault, Sink, quoted};
use super::tables;

pub(super) const MARKER: &str = "WORKER_METRICS ";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    event_type: Scalar<'a>,
    timestamp: Scalar<'a>,
    worker: Scalar<'a>,
    worker_pool_id: Scalar<'a>,
    worker_id: Scalar<'a>,
    region: Scalar<'a>,
    instance_type: Scalar<'a>,
    task_id: Scalar<'a>,
    run_id: Scalar<'a>,
}

/// Reads the event at the start of `text`, and ignores whatever follows it.
pub(super) fn parse(text: &[u8], sink: &mut Sink<'_>) -> Result<(), Fault> {
    let text = match std::str::from_utf8(text) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => String::from_utf8_lossy(text),
    };
    let mut json = Cow::Borrowed(text.trim_start());
    // The line may sit in a quoted CSV cell or a JSON string.
    if json.starts_with("{\"\"") {
        json = json.replace("\"\"", "\"").into();
    } else if json.starts_with("{\\\"")
        && let Ok(inner) = String::deserialize(&mut serde_json::Deserializer::from_str(&format!("\"{json}\"")))
    {
        json = inner.into();
    }
    let line = Line::deserialize(&mut serde_json::Deserializer::from_str(&json)).map_err(|error| {
        let why = if error.is_eof() { "is cut short" } else { "is not a JSON object of plain values" };
        format!("the event {why}: {}", quoted(json.trim_end()))
    })?;
    let cells = [
        (Column::EventType, line.event_type.0),
        (Column::Timestamp, line.timestamp.0),
        (Column::Worker, line.worker.0),
        (Column::Pool, line.worker_pool_id.0),
        (Column::WorkerId, line.worker_id.0),
        (Column::Region, line.region.0),
        (Column::InstanceType, line.instance_type.0),
        (Column::TaskId, line.task_id.0),
        (Column::RunId, line.run_id.0),
    ];
    tables::event(&Row::new(&cells), sink)
}

/// A string, number or null, borrowed from the line where it can be.
#[derive(Default)]
struct Scalar<'a>(Cell<'a>);

impl<'de: 'a, 'a> Deserialize<'de> for Scalar<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ScalarVisitor).map(Scalar)
    }
}

struct ScalarVisitor;

impl<'de> Visitor<'de> for ScalarVisitor {
    type Value = Cell<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a number")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Cell<'de>, E> {
        Ok(Cell::text(text))
    }

    fn visit_str<E>(self, text: &str) -> Result<Cell<'de>, E> {
        Ok(Cell::Text(text.to_owned().into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Cell<'de>, E> {
        Ok(i64::try_from(number).map_or_else(|_| Cell::Text(number.to_string().into()), Cell::Integer))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Cell<'de>, E> {
        Ok(Cell::Integer(number))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Cell<'de>, E> {
        Ok(Cell::Float(number))
    }

    fn visit_unit<E>(self) -> Result<Cell<'de>, E> {
        Ok(Cell::Empty)
    }
}
