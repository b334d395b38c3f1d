//! Results as CSV: the plain values of their JSON, one row for each entry.

use std::borrow::Borrow;

use serde_json::{Map, Value};

use super::visible;

/// Nested objects become columns such as `hours_task`. Lists of objects are left to JSON.
pub(crate) fn render(entries: &[Value]) -> String {
    let flat = |entry| {
        let mut row = Map::new();
        flatten("", entry, &mut row);
        row
    };
    let rows: Vec<Map<String, Value>> = entries.iter().map(flat).collect();
    let mut columns = Map::new();
    rows.iter()
        .flat_map(Map::keys)
        .for_each(|key| drop(columns.insert(key.clone(), Value::Null)));
    // An object that is null in one entry has its own columns from another.
    let is_absent_object = |key: &str| entries.iter().any(|entry| entry[key].is_object());
    let columns: Vec<&str> = columns
        .keys()
        .map(String::as_str)
        .filter(|key| !is_absent_object(key))
        .collect();
    table(
        &columns,
        rows.iter().map(|row| {
            columns
                .iter()
                .map(|&key| row.get(key).unwrap_or(&Value::Null))
                .collect()
        }),
    )
}

pub(crate) fn table<V: Borrow<Value>>(
    columns: &[&str],
    rows: impl Iterator<Item = Vec<V>>,
) -> String {
    let mut writer = ::csv::Writer::from_writer(Vec::new());
    // Writing to memory cannot fail.
    let _ = writer.write_record(columns.iter().map(|title| text(title)));
    for row in rows {
        let _ = writer.write_record(row.iter().map(|value| cell(value.borrow())));
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

fn flatten(name: &str, value: &Value, row: &mut Map<String, Value>) {
    let inner = |key: &str| {
        if name.is_empty() {
            key.to_owned()
        } else {
            format!("{name}_{key}")
        }
    };
    match value {
        Value::Object(object) => object
            .iter()
            .for_each(|(key, value)| flatten(&inner(key), value, row)),
        Value::Array(ends) if name.ends_with("range") => ["low", "high"]
            .iter()
            .zip(ends)
            .for_each(|(key, end)| flatten(&inner(key), end, row)),
        Value::Array(items) if name.ends_with("_ids") => {
            row.insert(
                name.into(),
                items
                    .iter()
                    .filter_map(Value::as_str)
                    .collect::<Vec<_>>()
                    .join(" ")
                    .into(),
            );
        }
        Value::Array(_) => {}
        _ => drop(row.insert(name.into(), value.clone())),
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(words) => text(words),
        other => other.to_string(),
    }
}

/// A spreadsheet would run text that starts like a formula.
pub(super) fn text(words: &str) -> String {
    let guard = if words.trim_start().starts_with(['=', '+', '-', '@']) {
        "'"
    } else {
        ""
    };
    format!("{guard}{}", visible(words))
}
