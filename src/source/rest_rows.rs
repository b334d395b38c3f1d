//! BigQuery's REST answer: a schema, and rows of the form `{"f": [{"v": …}]}`.

use serde_json::Value;

use super::fault::Stop;
use super::sink::Sink;

/// Its rows as ordinary objects; `None` for a value that is no such answer.
pub(super) fn rows<'a>(
    answer: &'a Value,
    sink: &Sink<'_>,
) -> Option<Result<impl Iterator<Item = Value> + use<'a>, Stop>> {
    let Some(fields) = answer
        .get("schema")
        .and_then(|schema| schema["fields"].as_array())
    else {
        answer.get("rows")?.get(0)?.get("f")?;
        let why = "has BigQuery rows but no schema to name their columns: fetch them with \
                   jobs.getQueryResults";
        return Some(Err(Stop::at(sink.line, why)));
    };

    Some(Ok(answer
        .get("rows")?
        .as_array()?
        .iter()
        .map(|row| named(row, fields))))
}

/// The row as an ordinary object.
fn named(row: &Value, fields: &[Value]) -> Value {
    let cells = row["f"].as_array().into_iter().flatten();
    let pairs = fields.iter().zip(cells).map(|(field, cell)| {
        (
            field["name"].as_str().unwrap_or_default(),
            plain(&cell["v"], field),
        )
    });
    pairs.collect()
}

fn plain(value: &Value, field: &Value) -> Value {
    match (value, field["fields"].as_array()) {
        (Value::Array(items), _) => items.iter().map(|item| plain(&item["v"], field)).collect(),
        (Value::Object(_), Some(fields)) => named(value, fields),
        _ => value.clone(),
    }
}
