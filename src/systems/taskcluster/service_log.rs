//! worker-manager's own log: bare, as a Cloud Logging entry, or in that log's BigQuery sink.

use serde_json::Value;

use crate::source::column::Column;
use crate::source::fault::Stop;
use crate::source::header::Header;
use crate::source::row::{Cell, Row};
use crate::source::sink::Sink;
use crate::source::tables;

pub(super) const SIGN: &str = r#""Fields" ?: ?\{"#;

/// A BigQuery sink puts a payload's keys in lower case.
fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    object
        .as_object()?
        .iter()
        .find(|(key, value)| key.eq_ignore_ascii_case(name) && !value.is_null())
        .map(|(_, value)| value)
}

pub(super) fn read(entry: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    let payload = field(entry, "jsonPayload").unwrap_or(entry);
    let fields = field(payload, "Fields")?.as_object()?;
    let kind = field(payload, "Type")?.as_str()?;
    sink.recognise_log("service log");
    if !kind.starts_with("worker-") && kind != "simple-estimate" {
        return Some(Ok(()));
    }
    let at = field(payload, "Timestamp")
        .or_else(|| field(entry, "timestamp"))
        .map(Cell::json)
        .unwrap_or_default();
    let values: Vec<&Value> = fields.values().collect();
    let mut cells = vec![
        (Column::EventType, Cell::text(kind)),
        (Column::Timestamp, at),
    ];
    let header = Header::new(fields.keys(), sink.dialect, &[], &[]);
    cells.extend(
        header
            .places
            .iter()
            .map(|&(column, place)| (column, Cell::json(values[place]))),
    );
    let outcome = tables::event_or_estimate(&Row::new(&cells), sink);
    Some(sink.check(outcome))
}
