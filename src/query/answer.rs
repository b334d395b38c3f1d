//! Columns into polars, and its result out again.

use std::cmp::Ordering;

use polars::prelude::{AnyValue, DataFrame, DataType, PolarsResult, Series, TimeUnit};
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use serde_json::Value;

use crate::record::{NamedValues, Time, Values};
use crate::stats::round;

/// Times are in UTC, and carry no zone, so that SQL can compare them with plain dates.
pub(super) fn frame<'a>(columns: impl Iterator<Item = NamedValues<'a>>) -> PolarsResult<DataFrame> {
    fn any<'a, T>(
        cells: impl Iterator<Item = Option<T>>,
        value: impl Fn(T) -> AnyValue<'a>,
    ) -> Vec<AnyValue<'a>> {
        cells
            .map(|cell| cell.map_or(AnyValue::Null, &value))
            .collect()
    }
    // polars' typed constructors are generic, and would compile much of polars again in this crate.
    let series = |NamedValues { name, values }: NamedValues<'_>| {
        let (kind, cells) = match values {
            Values::Text(texts) => (DataType::String, any(texts, AnyValue::String)),
            Values::Integer(numbers) => (DataType::Int64, any(numbers, AnyValue::Int64)),
            Values::Float(numbers) => (DataType::Float64, any(numbers, AnyValue::Float64)),
            Values::Flag(flags) => (DataType::Boolean, any(flags, AnyValue::Boolean)),
            Values::Time(times) => (
                DataType::Datetime(TimeUnit::Milliseconds, None),
                any(times, |at| {
                    AnyValue::Datetime(at.0, TimeUnit::Milliseconds, None)
                }),
            ),
        };
        Series::from_any_values_and_dtype(name.into(), &cells, &kind, true).map(Into::into)
    };
    DataFrame::new_infer_height(columns.map(series).collect::<PolarsResult<_>>()?)
}

enum AnswerCells {
    Text(Vec<Option<String>>),
    Integer(Vec<Option<i64>>),
    Float(Vec<Option<f64>>),
    Flag(Vec<Option<bool>>),
    Time(Vec<Option<Time>>),
}

/// A query's result. It serialises as a list of rows.
pub(crate) struct Answer {
    columns: Vec<(String, AnswerCells)>,
    /// The rows, in the order that they are shown.
    order: Vec<usize>,
}

impl Answer {
    pub(super) fn of(frame: &DataFrame) -> PolarsResult<Answer> {
        let cells = |column: &polars::prelude::Column| -> PolarsResult<AnswerCells> {
            let integers = |column: polars::prelude::Column| {
                Ok::<Vec<_>, polars::prelude::PolarsError>(
                    column.cast(&DataType::Int64)?.i64()?.iter().collect(),
                )
            };
            // A sum's last digits depend on how it was shared among threads.
            let floats = |column: polars::prelude::Column, scale: f64| {
                let steady = |value: f64| {
                    if value.abs() < 1e12 {
                        round(value * scale, 6)
                    } else {
                        value * scale
                    }
                };
                Ok(AnswerCells::Float(
                    column
                        .cast(&DataType::Float64)?
                        .f64()?
                        .iter()
                        .map(|value| value.map(steady))
                        .collect(),
                ))
            };
            match column.dtype() {
                DataType::Boolean => Ok(AnswerCells::Flag(column.bool()?.iter().collect())),
                DataType::Datetime(..) => {
                    let millis =
                        integers(column.cast(&DataType::Datetime(TimeUnit::Milliseconds, None))?)?;
                    Ok(AnswerCells::Time(
                        millis.into_iter().map(|at| at.map(Time)).collect(),
                    ))
                }
                DataType::Duration(_) => floats(
                    column
                        .cast(&DataType::Duration(TimeUnit::Milliseconds))?
                        .cast(&DataType::Int64)?,
                    1e-3,
                ),
                kind if kind.is_integer() => integers(column.clone()).map(AnswerCells::Integer),
                kind if kind.is_float() || kind.is_decimal() => floats(column.clone(), 1.0),
                _ => Ok(AnswerCells::Text(
                    column
                        .cast(&DataType::String)?
                        .str()?
                        .iter()
                        .map(|text| text.map(str::to_owned))
                        .collect(),
                )),
            }
        };
        let columns = frame
            .columns()
            .iter()
            .map(|column| Ok((column.name().to_string(), cells(column)?)))
            .collect::<PolarsResult<_>>()?;
        Ok(Answer {
            columns,
            order: (0..frame.height()).collect(),
        })
    }

    /// By every column, from the left.
    pub(super) fn sort(&mut self) {
        let compare = |cells: &AnswerCells, a: usize, b: usize| match cells {
            AnswerCells::Text(cells) => cells[a].cmp(&cells[b]),
            AnswerCells::Integer(cells) => cells[a].cmp(&cells[b]),
            AnswerCells::Float(cells) => cells[a]
                .unwrap_or(f64::NAN)
                .total_cmp(&cells[b].unwrap_or(f64::NAN)),
            AnswerCells::Flag(cells) => cells[a].cmp(&cells[b]),
            AnswerCells::Time(cells) => cells[a].cmp(&cells[b]),
        };
        self.order.sort_by(|&a, &b| {
            self.columns
                .iter()
                .fold(Ordering::Equal, |so_far, (_, cells)| {
                    so_far.then_with(|| compare(cells, a, b))
                })
        });
    }

    pub fn titles(&self) -> Vec<&str> {
        self.columns.iter().map(|(name, _)| name.as_str()).collect()
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = Vec<Value>> {
        let cell = |cells: &AnswerCells, row: usize| match cells {
            AnswerCells::Text(cells) => cells[row].clone().into(),
            AnswerCells::Integer(cells) => cells[row].into(),
            AnswerCells::Float(cells) => cells[row].into(),
            AnswerCells::Flag(cells) => cells[row].into(),
            AnswerCells::Time(cells) => cells[row].map(|at| at.to_string()).into(),
        };
        self.order.iter().map(move |&row| {
            self.columns
                .iter()
                .map(|(_, cells)| cell(cells, row))
                .collect()
        })
    }

    /// With their types, for Parquet.
    pub fn columns(&self) -> Vec<NamedValues<'_>> {
        let rows = || self.order.iter().copied();
        let column = |place: usize| {
            let (name, cells) = &self.columns[place];
            let values = match cells {
                AnswerCells::Text(cells) => {
                    Values::Text(Box::new(rows().map(|row| cells[row].as_deref())))
                }
                AnswerCells::Integer(cells) => {
                    Values::Integer(Box::new(rows().map(|row| cells[row])))
                }
                AnswerCells::Float(cells) => Values::Float(Box::new(rows().map(|row| cells[row]))),
                AnswerCells::Flag(cells) => Values::Flag(Box::new(rows().map(|row| cells[row]))),
                AnswerCells::Time(cells) => Values::Time(Box::new(rows().map(|row| cells[row]))),
            };
            NamedValues { name, values }
        };
        (0..self.columns.len()).map(column).collect()
    }
}

/// One row, as an object. Rows are made one at a time, as there may be millions.
struct AnswerRow<'a>(&'a [&'a str], Vec<Value>);

impl Serialize for AnswerRow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(Some(self.0.len()))?;
        self.0
            .iter()
            .zip(&self.1)
            .try_for_each(|(title, value)| object.serialize_entry(title, value))?;
        object.end()
    }
}

impl Serialize for Answer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let titles = self.titles();
        serializer.collect_seq(self.rows().map(|row| AnswerRow(&titles, row)))
    }
}
