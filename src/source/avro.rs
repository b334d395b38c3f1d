//! Avro container files, as BigQuery extracts them.

use std::io::BufReader;

use apache_avro::types::Value as Avro;
use serde_json::Value;

use super::fault::Stop;
use super::json;
use super::open::Stream;
use super::sink::Reader;

pub(super) fn read(stream: Stream<'_>, reader: &Reader<'_>) -> Result<(), Stop> {
    let rows = apache_avro::Reader::new(BufReader::new(stream)).map_err(Stop::damaged)?;
    reader.with_sink(|sink| {
        for row in rows {
            sink.line += 1;
            sink.tally.lines += 1;
            json::read_value(&as_json(row.map_err(Stop::damaged)?), sink)?;
            sink.shed_repeats();
        }
        if sink.line == 0 {
            sink.recognise("empty");
        }
        Ok(())
    })
}

/// Times become epoch numbers, whose unit the clock tells from their size.
fn as_json(value: Avro) -> Value {
    match value {
        Avro::Record(fields) => fields
            .into_iter()
            .map(|(name, value)| (name, as_json(value)))
            .collect(),
        Avro::Array(items) => items.into_iter().map(as_json).collect(),
        Avro::Union(_, value) => as_json(*value),
        Avro::Date(days) => (i64::from(days) * 86_400).into(),
        value => Value::try_from(value).unwrap_or_default(),
    }
}
