//! Values into polars and out again, and the three things that it does to whole rows: sorting,
//! grouping and pairing. Each of those gives row numbers.

use std::borrow::Cow;

use polars::prelude::{
    DataFrame, DataType, Expr, GroupsIndicator, IdxCa, IntoLazy, IntoSeries, JoinArgs, JoinType,
    LazyFrame, MaintainOrderJoin, NewChunkedArray, Operator, PlSmallStr, Series,
    SortMultipleOptions, binary_expr, col,
};

use polars_arrow::array::{
    MutableArray, MutableBinaryViewArray, MutableBooleanArray, MutablePrimitiveArray,
};

use crate::query::datum::{Datum, SqlType};
use crate::query::refusal::{OrRefusal, refuse};
use crate::record::Values;

const NO_NAME: PlSmallStr = PlSmallStr::EMPTY;

pub(super) fn held_as(kind: SqlType) -> DataType {
    match kind {
        SqlType::Null | SqlType::Flag => DataType::Boolean,
        SqlType::Integer | SqlType::Time | SqlType::Date | SqlType::Interval => DataType::Int64,
        SqlType::Decimal(_) | SqlType::Number => DataType::Float64,
        SqlType::Text => DataType::String,
    }
}

/// A column that is being filled. polars takes its buffers as they are.
pub(super) enum Filling {
    Flags(MutableBooleanArray),
    Integers(MutablePrimitiveArray<i64>),
    Numbers(MutablePrimitiveArray<f64>),
    Texts(MutableBinaryViewArray<str>),
}

impl Filling {
    pub fn new(kind: SqlType, height: usize) -> Filling {
        match held_as(kind) {
            DataType::Boolean => Filling::Flags(MutableBooleanArray::with_capacity(height)),
            DataType::Int64 => Filling::Integers(MutablePrimitiveArray::with_capacity(height)),
            DataType::Float64 => Filling::Numbers(MutablePrimitiveArray::with_capacity(height)),
            _ => Filling::Texts(MutableBinaryViewArray::with_capacity(height)),
        }
    }

    pub fn push(&mut self, value: &Datum<'_>) {
        let value = Some(value).filter(|value| !matches!(value, Datum::Null));
        match self {
            Filling::Flags(all) => all.push(value.map(|flag| flag.integer() != 0)),
            Filling::Integers(all) => all.push(value.map(Datum::integer)),
            Filling::Numbers(all) => all.push(value.map(Datum::number)),
            Filling::Texts(all) => all.push(value.map(Datum::text)),
        }
    }

    /// polars' typed constructors are generic, and would compile much of polars again in this crate.
    pub fn finish(self) -> OrRefusal<Series> {
        let array = match self {
            Filling::Flags(mut all) => all.as_box(),
            Filling::Integers(mut all) => all.as_box(),
            Filling::Numbers(mut all) => all.as_box(),
            Filling::Texts(all) => all.freeze().boxed(),
        };
        Ok(Series::from_arrow(NO_NAME, array)?)
    }
}

pub(super) fn series<'a>(
    values: impl IntoIterator<Item = Datum<'a>>,
    kind: SqlType,
) -> OrRefusal<Series> {
    let values = values.into_iter();
    let mut column = Filling::new(kind, values.size_hint().0);
    values.for_each(|value| column.push(&value));
    column.finish()
}

pub(super) fn series_of<'a, T>(
    values: impl Iterator<Item = Option<T>>,
    kind: SqlType,
    datum: impl Fn(T) -> Datum<'a>,
) -> OrRefusal<Series> {
    series(values.map(|value| value.map_or(Datum::Null, &datum)), kind)
}

pub(super) fn nulls(height: usize, kind: SqlType) -> Series {
    Series::full_null(NO_NAME, height, &held_as(kind))
}

pub(super) fn loaded(values: Values<'_>) -> OrRefusal<Series> {
    match values {
        Values::Text(texts) => series_of(texts, SqlType::Text, |text| Datum::Text(text.into())),
        Values::Integer(numbers) => series_of(numbers, SqlType::Integer, Datum::Integer),
        Values::Float(numbers) => series_of(numbers, SqlType::Number, Datum::Number),
        Values::Flag(flags) => series_of(flags, SqlType::Flag, Datum::Flag),
        Values::Time(times) => {
            let micros = times.map(|at| at?.0.checked_mul(1000));
            series_of(micros, SqlType::Time, Datum::Integer)
        }
    }
}

pub(in crate::query) fn data(
    series: &Series,
) -> OrRefusal<Box<dyn Iterator<Item = Datum<'_>> + '_>> {
    fn each<'a, T>(
        values: impl Iterator<Item = Option<T>> + 'a,
        datum: impl Fn(T) -> Datum<'a> + 'a,
    ) -> Box<dyn Iterator<Item = Datum<'a>> + 'a> {
        Box::new(values.map(move |value| value.map_or(Datum::Null, &datum)))
    }
    Ok(match series.dtype() {
        DataType::Boolean => each(series.bool()?.iter(), Datum::Flag),
        DataType::Int64 => each(series.i64()?.iter(), Datum::Integer),
        DataType::Float64 => each(series.f64()?.iter(), Datum::Number),
        _ => each(series.str()?.iter(), |text| {
            Datum::Text(Cow::Borrowed(text))
        }),
    })
}

pub(super) fn places(rows: &[u32]) -> IdxCa {
    IdxCa::from_vec(NO_NAME, rows.to_vec())
}

pub(super) fn places_or_null(rows: impl Iterator<Item = Option<u32>>) -> IdxCa {
    IdxCa::from_iter_options(NO_NAME, rows)
}

pub(super) fn numbered(rows: Vec<u32>) -> Series {
    IdxCa::from_vec(NO_NAME, rows).into_series()
}

pub(super) fn numbers(column: &Series) -> OrRefusal<Vec<u32>> {
    Ok(column.rechunk().idx()?.cont_slice()?.to_vec())
}

pub(super) fn gather(column: &Series, places: &IdxCa) -> OrRefusal<Series> {
    if places.null_count() == places.len() {
        return Ok(Series::full_null(NO_NAME, places.len(), column.dtype()));
    }
    Ok(column.take(places)?)
}

pub(super) fn stacked(pieces: Vec<Series>) -> OrRefusal<Series> {
    let mut pieces = pieces.into_iter();
    let Some(mut whole) = pieces.next() else {
        return refuse("there are no rows to put together: try writing the query another way");
    };
    for piece in pieces {
        whole.append(&piece)?;
    }
    Ok(whole.rechunk())
}

fn name(place: usize) -> PlSmallStr {
    place.to_string().into()
}

/// Stands for the column at this place in a [`frame`].
pub(super) fn column_at(place: usize) -> Expr {
    col(name(place))
}

pub(super) fn frame(columns: &[Series]) -> OrRefusal<DataFrame> {
    let named = |(place, column): (usize, &Series)| {
        let mut column = column.clone().with_name(name(place));
        // polars takes short cuts on a column that it has marked as sorted, and some mind no NULLs.
        column.set_sorted_flag(polars::series::IsSorted::Not);
        column.into()
    };
    Ok(DataFrame::new_infer_height(
        columns.iter().enumerate().map(named).collect(),
    )?)
}

pub(super) fn collected(plan: LazyFrame) -> OrRefusal<Vec<Series>> {
    let columns = plan.collect()?.into_columns().into_iter();
    Ok(columns
        .map(|column| column.take_materialized_series())
        .collect())
}

pub(super) struct SortColumn {
    pub values: Series,
    pub descending: bool,
    pub nulls_first: bool,
}

impl SortColumn {
    pub fn rising(values: Series) -> SortColumn {
        SortColumn {
            values,
            descending: false,
            nulls_first: false,
        }
    }
}

/// Rows that tie stay in their order.
pub(super) fn sorted(keys: &[SortColumn], height: usize) -> OrRefusal<Vec<u32>> {
    let rows: Vec<u32> = (0..height as u32).collect();
    if keys.is_empty() || height < 2 {
        return Ok(rows);
    }
    let row = SortColumn::rising(numbered(rows));
    let keys: Vec<&SortColumn> = keys.iter().chain([&row]).collect();
    let options = SortMultipleOptions {
        descending: keys.iter().map(|key| key.descending).collect(),
        nulls_last: keys.iter().map(|key| !key.nulls_first).collect(),
        ..Default::default()
    };
    let columns: Vec<Series> = keys.iter().map(|key| key.values.clone()).collect();
    let by: Vec<Expr> = (0..keys.len()).map(column_at).collect();
    let plan = frame(&columns)?.lazy().sort_by_exprs(by, options);
    numbers(&collected(plan.select([column_at(keys.len() - 1)]))?[0])
}

/// Rows that share their keys, where NULL is a value like any other. Groups are numbered in the order
/// of their first rows.
pub(super) struct RowGroups {
    pub of_row: Vec<u32>,
    pub first_rows: Vec<u32>,
}

impl RowGroups {
    pub fn of(keys: &[Series], height: usize) -> OrRefusal<RowGroups> {
        let mut of_row = vec![0; height];
        if keys.is_empty() || height < 2 {
            let first_rows = vec![0; height.min(1)];
            return Ok(RowGroups { of_row, first_rows });
        }
        let frame = frame(keys)?;
        let grouped = frame.group_by_stable((0..keys.len()).map(name))?;
        let mut first_rows = Vec::new();
        for (group, rows) in (0..).zip(grouped.get_groups().iter()) {
            first_rows.push(rows.first());
            match rows {
                GroupsIndicator::Idx((_, rows)) => {
                    rows.iter().for_each(|&row| of_row[row as usize] = group);
                }
                GroupsIndicator::Slice([first, count]) => {
                    of_row[first as usize..][..count as usize].fill(group);
                }
            }
        }
        Ok(RowGroups { of_row, first_rows })
    }

    pub fn count(&self) -> usize {
        self.first_rows.len()
    }

    /// For each row, how many of its group came before it.
    pub fn places(&self) -> impl Iterator<Item = usize> {
        let mut seen = vec![0; self.count()];
        self.of_row.iter().map(move |&group| {
            seen[group as usize] += 1;
            seen[group as usize] - 1
        })
    }
}

/// The pairs of rows whose keys are equal and not NULL. Each side has a number for each row.
pub(super) fn equal_pairs(keys: [Vec<Series>; 2], rows: [Vec<u32>; 2]) -> OrRefusal<[Vec<u32>; 2]> {
    let count = keys[0].len();
    let on = |side| {
        (0..count)
            .map(|key| col(key_name(side, key)))
            .collect::<Vec<_>>()
    };
    let how = JoinArgs {
        maintain_order: MaintainOrderJoin::LeftRight,
        ..JoinArgs::new(JoinType::Inner)
    };
    let [left, right] = join_sides(keys, rows)?;
    paired_rows(left.join(right, on(0), on(1), how))
}

/// The pairs of rows whose keys pass their tests, each of which is `<`, `<=`, `>` or `>=`.
pub(super) fn ordered_pairs(
    keys: [Vec<Series>; 2],
    rows: [Vec<u32>; 2],
    tests: &[Operator],
) -> OrRefusal<[Vec<u32>; 2]> {
    let test = |(key, &test)| binary_expr(col(key_name(0, key)), test, col(key_name(1, key)));
    let [left, right] = join_sides(keys, rows)?;
    let joined = left.join_builder().with(right).how(JoinType::Inner);
    let [left, right] =
        paired_rows(joined.join_where(tests.iter().enumerate().map(test).collect()))?;
    // This join cannot be asked to keep an order.
    let mut pairs: Vec<(u32, u32)> = left.into_iter().zip(right).collect();
    pairs.sort_unstable();
    let (left, right) = pairs.into_iter().unzip();
    Ok([left, right])
}

const SIDES: [&str; 2] = ["left", "right"];

fn key_name(side: usize, key: usize) -> String {
    format!("{} {key}", SIDES[side])
}

fn join_sides(keys: [Vec<Series>; 2], rows: [Vec<u32>; 2]) -> OrRefusal<[LazyFrame; 2]> {
    let side = |side: usize, mut columns: Vec<Series>, rows| -> OrRefusal<LazyFrame> {
        let keys = (0..columns.len()).map(|key| column_at(key).alias(key_name(side, key)));
        let named: Vec<Expr> = keys
            .chain([column_at(columns.len()).alias(SIDES[side])])
            .collect();
        columns.push(numbered(rows));
        Ok(frame(&columns)?.lazy().select(named))
    };
    let ([left_keys, right_keys], [left_rows, right_rows]) = (keys, rows);
    Ok([
        side(0, left_keys, left_rows)?,
        side(1, right_keys, right_rows)?,
    ])
}

fn paired_rows(joined: LazyFrame) -> OrRefusal<[Vec<u32>; 2]> {
    let pairs = collected(joined.select(SIDES.map(col)))?;
    Ok([numbers(&pairs[0])?, numbers(&pairs[1])?])
}
