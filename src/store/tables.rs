//! Records to Parquet. The columns have the names that `source` reads, so it reads them back.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray,
    TimestampMicrosecondArray,
};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;

use crate::record::{NamedValues, Values};

pub(crate) fn write_parquet(columns: Vec<NamedValues<'_>>) -> Result<Vec<u8>, ParquetError> {
    let array = |values: Values<'_>| -> ArrayRef {
        match values {
            Values::Text(texts) => Arc::new(StringArray::from_iter(texts)),
            Values::Integer(numbers) => Arc::new(Int64Array::from_iter(numbers)),
            Values::Float(numbers) => Arc::new(Float64Array::from_iter(numbers)),
            Values::Flag(flags) => Arc::new(BooleanArray::from_iter(flags)),
            Values::Time(times) => Arc::new(
                TimestampMicrosecondArray::from_iter(
                    times.map(|at| Some(at?.0.saturating_mul(1000))),
                )
                .with_timezone("UTC"),
            ),
        }
    };
    // Always nullable, so that every file of a table has one schema.
    let batch = RecordBatch::try_from_iter_with_nullable(
        columns
            .into_iter()
            .map(|column| (column.name, array(column.values), true)),
    )?;
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(Default::default()))
        .build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties))?;
    writer.write(&batch)?;
    writer.into_inner()
}
