//! Aggregates over groups of rows.

use polars::prelude::{
    DataType, Expr, IntoLazy, NULL, QuantileMethod, Series, SortOptions, lit, when,
};

use super::engine::{self, RowGroups};
use super::{Evaluator, Rowset};
use crate::query::datum::SqlType;
use crate::query::functions::arithmetic::overflow;
use crate::query::refusal::OrRefusal;
use crate::query::relation::{Aggregate, GroupsBy, Reducer};
use crate::query::term::ColumnId;

impl Evaluator<'_> {
    pub(super) fn group(
        &mut self,
        rows: &Rowset,
        by: &GroupsBy,
        aggregates: &[(ColumnId, Aggregate)],
    ) -> OrRefusal<Rowset> {
        let (mut grouped, of_row) = match by {
            GroupsBy::OuterRow(id) => (self.outer_values.clone(), engine::numbers(rows.get(*id)?)?),
            GroupsBy::Keys(keys) if keys.is_empty() => (Rowset::of_height(1), vec![0; rows.height]),
            GroupsBy::Keys(keys) => {
                let keys = self.project(keys, rows)?;
                let columns: Vec<Series> = keys.columns.values().cloned().collect();
                let groups = RowGroups::of(&columns, rows.height)?;
                (keys.take(&groups.first_rows)?, groups.of_row)
            }
        };
        // Those that take the rows as they come share one pass.
        let (mut ids, mut inputs) = (Vec::new(), Vec::new());
        for (id, aggregate) in aggregates {
            let values = self.column(&aggregate.value, rows)?;
            if aggregate.is_distinct || !aggregate.order.is_empty() {
                let result = self.reduce_apart(aggregate, values, rows, &of_row, grouped.height)?;
                grouped.columns.insert(*id, result);
            } else {
                ids.push(*id);
                inputs.push((aggregate, values));
            }
        }
        let results = reduce(inputs, &of_row, grouped.height)?;
        grouped.columns.extend(ids.into_iter().zip(results));
        Ok(grouped)
    }

    /// One aggregate, after putting the rows in its order and leaving out repeats if it asks.
    pub(super) fn reduce_apart(
        &mut self,
        aggregate: &Aggregate,
        values: Series,
        rows: &Rowset,
        of_row: &[u32],
        groups: usize,
    ) -> OrRefusal<Series> {
        let keys = self.sort_columns(&aggregate.order, rows)?;
        let mut chosen = engine::sorted(&keys, rows.height)?;
        if aggregate.is_distinct {
            let keys = [engine::numbered(of_row.to_vec()), values.clone()];
            let repeats = RowGroups::of(&keys, rows.height)?;
            chosen.retain(|&row| repeats.first_rows[repeats.of_row[row as usize] as usize] == row);
        }
        let values = engine::gather(&values, &engine::places(&chosen))?;
        let of_row: Vec<u32> = chosen.iter().map(|&row| of_row[row as usize]).collect();
        Ok(reduce(vec![(aggregate, values)], &of_row, groups)?.remove(0))
    }
}

/// Each aggregate's value for each of the groups, which are numbered from 0.
pub(super) fn reduce(
    inputs: Vec<(&Aggregate, Series)>,
    of_row: &[u32],
    groups: usize,
) -> OrRefusal<Vec<Series>> {
    let aggregates: Vec<&Aggregate> = inputs.iter().map(|input| input.0).collect();
    if groups == 0 || inputs.is_empty() {
        return Ok(aggregates
            .iter()
            .map(|it| engine::nulls(0, it.kind()))
            .collect());
    }
    // Each group starts with a NULL, which no aggregate minds. So none is empty, and they are in order.
    let padded = |(aggregate, values): (&Aggregate, Series)| {
        engine::stacked(vec![engine::nulls(groups, aggregate.value.kind), values])
    };
    let mut columns = inputs
        .into_iter()
        .map(padded)
        .collect::<OrRefusal<Vec<_>>>()?;
    let reduced = |(place, aggregate): (usize, &&Aggregate)| {
        reduction(aggregate, engine::column_at(place)).alias(format!("result {place}"))
    };
    let reductions: Vec<Expr> = aggregates.iter().enumerate().map(reduced).collect();
    let results = if groups == 1 {
        engine::collected(engine::frame(&columns)?.lazy().select(reductions))?
    } else {
        let key = engine::column_at(columns.len());
        columns.push(engine::numbered(
            (0..groups as u32).chain(of_row.iter().copied()).collect(),
        ));
        let grouped = engine::frame(&columns)?.lazy().group_by_stable([key]);
        engine::collected(grouped.agg(reductions))?.split_off(1)
    };
    // Only a sum of integers, which is taken in 128 bits, can fail to fit.
    let narrowed = |(result, aggregate): (Series, &Aggregate)| {
        result
            .strict_cast(&engine::held_as(aggregate.kind()))
            .or_else(|_| overflow())
    };
    results.into_iter().zip(aggregates).map(narrowed).collect()
}

fn reduction(aggregate: &Aggregate, values: Expr) -> Expr {
    let count = values.clone().count().cast(DataType::Int64);
    let kind = aggregate.value.kind;
    let result = match &aggregate.reducer {
        Reducer::Count => return count,
        Reducer::Sum if kind == SqlType::Integer => values.cast(DataType::Int128).sum(),
        Reducer::Sum => values.sum(),
        Reducer::Least => values.min(),
        // In SQL, NaN is above every number. polars' maximum passes over it.
        Reducer::Greatest if kind == SqlType::Number => when(values.clone().is_nan().any(true))
            .then(lit(f64::NAN))
            .otherwise(values.max()),
        Reducer::Greatest => values.max(),
        Reducer::First => values.drop_nulls().first(),
        Reducer::Variance(taken_off) => values.var(*taken_off),
        Reducer::Interpolated(share) => values.quantile(lit(*share), QuantileMethod::Linear),
        // The rank is worked out in integers, as 0.07 * 100 is above 7 in floats.
        Reducer::Ranked(numerator, denominator) => {
            let above = count.clone() * lit(*numerator).cast(DataType::Int64);
            let above = above - lit(i64::from(*numerator > 0)).cast(DataType::Int64);
            let place = above.floor_div(lit(*denominator).cast(DataType::Int64));
            values
                .sort(SortOptions::default().with_nulls_last(true))
                .get(place, true)
        }
        Reducer::Joined(separator) => values.str().join(separator, true),
    };
    // Where there are no values, polars has a sum of 0 and SQL has NULL.
    when(count.gt(lit(0))).then(result).otherwise(lit(NULL))
}
