//! Parquet, from BigQuery, Spark or a store. Only the columns that are needed are decoded.

use std::fs::File;
use std::io::{self, Read};

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray};
use arrow_schema::{ArrowError, DataType, Fields, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};

use super::column::Column;
use super::fault::Stop;
use super::open::Stream;
use super::row::{Cell, Row};
use super::sink::{Reader, Sink};
use super::tables::TableFormat;
use super::walk::Input;
use crate::error::guarded;
use crate::record::{Span, Time};

pub(super) const MAGIC: &[u8] = b"PAR1";

pub(super) fn read(mut stream: Stream<'_>, input: &Input, reader: &Reader<'_>) -> Result<(), Stop> {
    let is_plain = |mut file: &File| {
        let mut head = [0; MAGIC.len()];
        file.read_exact(&mut head).is_ok() && head == MAGIC
    };
    // The index is at the end, so a pipe or a gzip has to be spooled.
    let file = match (input.path.is_file() && input.blemish.is_none())
        .then(|| File::open(&input.path))
        .transpose()?
        .filter(|file| is_plain(file))
    {
        Some(file) => file,
        None => tempfile::tempfile()
            .and_then(|mut spool| io::copy(&mut stream, &mut spool).map(|_| spool))?,
    };
    // The decoder indexes by what the file claims, and can panic on a damaged one.
    guarded(|| read_file(file, reader))
        .unwrap_or_else(|| Err(Stop::damaged("its pages contradict its index")))
}

/// The path of every column, through nested records.
fn paths(fields: &Fields) -> Vec<Vec<String>> {
    let under = |name: &String, inner: Vec<String>| [vec![name.clone()], inner].concat();
    let leaves = fields.iter().flat_map(|field| match field.data_type() {
        DataType::Struct(inner) => paths(inner)
            .into_iter()
            .map(|path| under(field.name(), path))
            .collect(),
        _ => vec![vec![field.name().clone()]],
    });
    leaves.collect()
}

fn read_file(file: File, reader: &Reader<'_>) -> Result<(), Stop> {
    // Without the writer's Arrow hints, text is always plain `Utf8`.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options)
        .map_err(Stop::damaged)?;
    let paths = paths(builder.schema().fields());
    let formats = reader.formats;
    let header = formats.header(paths.iter().map(|path| path.join("_")), reader.dialect);
    let Some(table) = formats.table(&header) else {
        reader.tally().near_miss = Some(
            formats
                .near_miss(&header)
                .unwrap_or("its columns are those of no known table".into()),
        );
        return Ok(());
    };
    reader.tally().formats.insert(table.format);
    let wanted: Vec<(Column, &[String])> = header
        .places
        .iter()
        .map(|&(column, place)| (column, &paths[place][..]))
        .collect();
    let leaves = builder.parquet_schema().columns().iter().enumerate();
    let leaves = leaves.filter(|(_, leaf)| {
        wanted
            .iter()
            .any(|(_, path)| leaf.path().parts().starts_with(path))
    });
    let mask = ProjectionMask::leaves(builder.parquet_schema(), leaves.map(|(place, _)| place));
    let mut batches = builder
        .with_projection(mask)
        .with_batch_size(8192)
        .build()
        .map_err(Stop::damaged)?;
    reader.with_sink(|sink| {
        batches
            .try_for_each(|batch| read_batch(&batch.map_err(Stop::damaged)?, &wanted, table, sink))
    })
}

fn read_batch(
    batch: &RecordBatch,
    wanted: &[(Column, &[String])],
    table: &TableFormat,
    sink: &mut Sink<'_>,
) -> Result<(), Stop> {
    let mut columns = Vec::new();
    for &(column, path) in wanted {
        let array = path[1..]
            .iter()
            .fold(batch.column_by_name(&path[0]), |outer, name| {
                outer?.as_struct_opt()?.column_by_name(name)
            });
        let unreadable = |error| {
            Stop::of_file(format!(
                "its column {} cannot be read: {error}",
                path.join(".")
            ))
        };
        if let Some(array) = array.filter(|array| !array.data_type().is_nested()) {
            columns.push((column, Decoded::of(array).map_err(unreadable)?));
        }
    }
    let mut cells = Vec::new();
    for row in 0..batch.num_rows() {
        sink.line += 1;
        sink.tally.lines += 1;
        cells.clear();
        cells.extend(
            columns
                .iter()
                .map(|(column, values)| (*column, values.cell(row))),
        );
        table.read_row(&Row::new(&cells), sink)?;
    }
    sink.shed_repeats();
    Ok(())
}

enum Decoded {
    Text(StringArray),
    Other(Vec<Cell<'static>>),
}

impl Decoded {
    /// Arrow's own `cast` would do this, and would add a third to the binary.
    fn of(array: &ArrayRef) -> Result<Decoded, ArrowError> {
        let time = |millis: i64| Cell::Time(Time(millis));
        Ok(match array.data_type() {
            DataType::Utf8 => Decoded::Text(array.as_string().clone()),
            DataType::Binary => {
                Decoded::Text(StringArray::try_from_binary(array.as_binary().clone())?)
            }
            DataType::Null => Decoded::Text(StringArray::new_null(array.len())),
            DataType::Boolean => {
                let spelled = |flag: Option<bool>| Some(if flag? { "true" } else { "false" });
                Decoded::Text(array.as_boolean().iter().map(spelled).collect())
            }
            DataType::Int8 => Decoded::integers::<Int8Type>(array),
            DataType::Int16 => Decoded::integers::<Int16Type>(array),
            DataType::Int32 => Decoded::integers::<Int32Type>(array),
            DataType::Int64 => Decoded::integers::<Int64Type>(array),
            DataType::UInt8 => Decoded::integers::<UInt8Type>(array),
            DataType::UInt16 => Decoded::integers::<UInt16Type>(array),
            DataType::UInt32 => Decoded::integers::<UInt32Type>(array),
            DataType::UInt64 => Decoded::spelled::<UInt64Type>(array, |id| id.to_string()),
            DataType::Float32 => {
                Decoded::spelled::<Float32Type>(array, |number| number.to_string())
            }
            DataType::Float64 => {
                Decoded::each::<Float64Type>(array, |number| match number.is_nan() {
                    true => Cell::Empty,
                    false => Cell::Float(number),
                })
            }
            &DataType::Decimal128(digits, scale) => {
                Decoded::spelled::<Decimal128Type>(array, |units| {
                    Decimal128Type::format_decimal(units, digits, scale)
                })
            }
            &DataType::Decimal256(digits, scale) => {
                Decoded::spelled::<Decimal256Type>(array, |units| {
                    Decimal256Type::format_decimal(units, digits, scale)
                })
            }
            DataType::Date32 => Decoded::spelled::<Date32Type>(array, |day| {
                Time(Span::DAY.0 * i64::from(day)).date().to_string()
            }),
            DataType::Timestamp(TimeUnit::Millisecond, _) => {
                Decoded::each::<TimestampMillisecondType>(array, time)
            }
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                Decoded::each::<TimestampMicrosecondType>(array, |count| time(count / 1000))
            }
            DataType::Timestamp(TimeUnit::Nanosecond, _) => {
                Decoded::each::<TimestampNanosecondType>(array, |count| time(count / 1_000_000))
            }
            other => {
                let why =
                    format!("it has the type {other}. Export it as text, a number or a timestamp");
                return Err(ArrowError::CastError(why));
            }
        })
    }

    fn each<T: ArrowPrimitiveType>(
        array: &ArrayRef,
        cell: impl Fn(T::Native) -> Cell<'static>,
    ) -> Decoded {
        let values = array.as_primitive::<T>().iter();
        Decoded::Other(
            values
                .map(|value| value.map(&cell).unwrap_or_default())
                .collect(),
        )
    }

    fn integers<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &ArrayRef) -> Decoded {
        Decoded::each::<T>(array, |count| Cell::Integer(count.into()))
    }

    fn spelled<T: ArrowPrimitiveType>(
        array: &ArrayRef,
        text: impl Fn(T::Native) -> String,
    ) -> Decoded {
        let values = array.as_primitive::<T>().iter();
        Decoded::Text(values.map(|value| value.map(&text)).collect())
    }

    fn cell(&self, row: usize) -> Cell<'_> {
        match self {
            Decoded::Text(texts) if texts.is_null(row) => Cell::Empty,
            Decoded::Text(texts) => Cell::text(texts.value(row)),
            Decoded::Other(cells) => cells[row].clone(),
        }
    }
}
