//! Results as CSV: the plain values of their JSON, one row for each entry.

use std::borrow::Borrow;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::visible;
use crate::knob::Change;

/// Nested objects become columns such as `hours_task`. Lists of objects are left to JSON.
pub(crate) fn render(header: &str, entries: &[Value]) -> String {
    let columns: Vec<&str> = header.split_whitespace().collect();
    let row = |entry| {
        let mut flat = Map::new();
        flatten("", entry, &mut flat);
        let cells = columns
            .iter()
            .map(|&key| flat.remove(key).unwrap_or_default())
            .collect();
        debug_assert!(
            flat.iter()
                .all(|(key, value)| value.is_null() || key.contains("facts_")),
            "the header lacks some of {flat:?}"
        );
        cells
    };
    table(&columns, entries.iter().map(row))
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
        // Each system has its own, so they share a cell.
        Value::Object(settings) if name.ends_with("_keys") => {
            let pairs = settings
                .iter()
                .map(|(key, value)| format!("{key}={}", cell(value)));
            row.insert(name.into(), pairs.collect::<Vec<_>>().join(" ").into());
        }
        Value::Object(object) => object
            .iter()
            .for_each(|(key, value)| flatten(&inner(key), value, row)),
        Value::Array(ends) if name.ends_with("range") => ["low", "high"]
            .iter()
            .zip(ends)
            .for_each(|(key, end)| flatten(&inner(key), end, row)),
        Value::Array(items) if name.ends_with("_ids") => {
            let ids: Vec<&str> = items.iter().filter_map(Value::as_str).collect();
            row.insert(name.into(), ids.join(" ").into());
        }
        Value::Array(changes) if name.ends_with("changes") => {
            let each = changes
                .iter()
                .filter_map(|change| Change::deserialize(change).ok());
            let spelled = each.map(|Change { key, to, when, .. }| {
                format!(
                    "{key}={}{}",
                    cell(&to),
                    when.map_or(String::new(), |when| format!("@{when}"))
                )
            });
            row.insert(name.into(), Vec::from_iter(spelled).join("; ").into());
        }
        Value::Array(causes) if name == "causes" => {
            for cause in causes {
                let name = inner(cause["cause"].as_str().unwrap_or_default());
                for key in ["hours", "wait_s"] {
                    row.insert(format!("{name}_{key}"), cause[key].clone());
                }
            }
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
