//! A query's result, in the forms that are printed and saved.

use std::cmp::Ordering;

use serde::Serialize;
use serde::ser::Serializer;
use serde_json::Value;

use super::datum::{Datum, SECOND, SqlType};
use super::functions::casts::printed;
use super::refusal::OrRefusal;
use super::relation::OutputColumn;
use super::run::{Rowset, data};
use crate::record::{NamedValues, Time, Values};
use crate::stats::round;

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

impl AnswerCells {
    fn of<'a>(values: impl Iterator<Item = Datum<'a>>, kind: SqlType) -> OrRefusal<AnswerCells> {
        let known = values.map(|value| (value != Datum::Null).then_some(value));
        Ok(match kind {
            SqlType::Flag => Self::Flag(known.map(|it| Some(it?.integer() != 0)).collect()),
            SqlType::Integer => Self::Integer(known.map(|it| Some(it?.integer())).collect()),
            SqlType::Decimal(_) | SqlType::Number => {
                Self::Float(known.map(|it| Some(steady(it?.number()))).collect())
            }
            SqlType::Interval => {
                Self::Float(known.map(|it| Some(it?.number() / SECOND as f64)).collect())
            }
            SqlType::Time => Self::Time(
                known
                    .map(|it| Some(Time(it?.integer().div_euclid(1000))))
                    .collect(),
            ),
            SqlType::Null | SqlType::Text | SqlType::Date => {
                let texts = known.map(|it| it.map(|value| printed(&value, kind)).transpose());
                Self::Text(texts.collect::<OrRefusal<_>>()?)
            }
        })
    }
}

/// A sum's last digits depend on how it was shared among threads.
fn steady(value: f64) -> f64 {
    if value.abs() < 1e12 {
        round(value, 6)
    } else {
        value
    }
}

impl Answer {
    pub(super) fn of(rows: &Rowset, columns: &[OutputColumn]) -> OrRefusal<Answer> {
        let cells = |column: &OutputColumn| {
            let cells = AnswerCells::of(data(rows.get(column.id)?)?, column.kind)?;
            Ok((column.title.clone(), cells))
        };
        Ok(Answer {
            columns: columns.iter().map(cells).collect::<OrRefusal<_>>()?,
            order: (0..rows.height).collect(),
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
        serializer.collect_map(self.0.iter().zip(&self.1))
    }
}

impl Serialize for Answer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let titles = self.titles();
        serializer.collect_seq(self.rows().map(|row| AnswerRow(&titles, row)))
    }
}
