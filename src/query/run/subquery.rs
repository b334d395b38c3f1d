//! Subqueries within expressions.
//!
//! One that reads the row around it is run once, for all the distinct values that it reads. Each of
//! those sets of values is a case, and every row of the answer says which case it belongs to.

use polars::prelude::Series;

use super::engine::{self, RowGroups};
use super::{Evaluator, Rowset};
use crate::query::datum::{Datum, SqlType};
use crate::query::refusal::{OrRefusal, refuse};
use crate::query::relation::{Subquery, SubqueryUse};

impl Evaluator<'_> {
    pub(super) fn subquery(
        &mut self,
        subquery: &Subquery,
        mut inputs: Vec<Series>,
        height: usize,
    ) -> OrRefusal<Series> {
        let sought = (subquery.asks == SubqueryUse::In).then(|| inputs.remove(0));
        let cases = RowGroups::of(&inputs, height)?;
        let (answer, case_of_answer) = self.answer(subquery, inputs, &cases)?;
        let values = answer.get(subquery.value)?;
        if let Some(sought) = sought {
            let offered = (values.clone(), &case_of_answer[..]);
            return is_among((sought, &cases.of_row), offered, cases.count());
        }
        let mut row_of_case = vec![None; cases.count()];
        for (row, &case) in (0..).zip(&case_of_answer) {
            let is_second = row_of_case[case as usize].replace(row).is_some();
            if is_second && subquery.asks == SubqueryUse::Value {
                return refuse(
                    "a subquery that stands for one value gives more than one row: \
                     use an aggregate in it, or ORDER BY with LIMIT 1",
                );
            }
        }
        let rows = cases.of_row.iter().map(|&case| row_of_case[case as usize]);
        match subquery.asks {
            SubqueryUse::Exists => flags(rows.map(|row| Some(row.is_some()))),
            _ => engine::gather(values, &engine::places_or_null(rows)),
        }
    }

    fn answer(
        &mut self,
        subquery: &Subquery,
        outer: Vec<Series>,
        cases: &RowGroups,
    ) -> OrRefusal<(Rowset, Vec<u32>)> {
        let Some(correlation) = &subquery.correlation else {
            let answer = self.rows(&subquery.relation)?;
            let case_of_answer = vec![0; answer.height];
            return Ok((answer, case_of_answer));
        };
        let outer = Rowset {
            height: cases.of_row.len(),
            columns: correlation.values.iter().copied().zip(outer).collect(),
        };
        let mut outer = outer.take(&cases.first_rows)?;
        outer
            .columns
            .insert(correlation.row, engine::numbered(outer.every_row()));
        let around = std::mem::replace(&mut self.outer_values, outer);
        let answer = self.rows(&subquery.relation)?;
        self.outer_values = around;
        let case_of_answer = engine::numbers(answer.get(correlation.row)?)?;
        Ok((answer, case_of_answer))
    }
}

fn flags(values: impl Iterator<Item = Option<bool>>) -> OrRefusal<Series> {
    engine::series_of(values, SqlType::Flag, Datum::Flag)
}

/// SQL's `IN`: whether each sought value is among those offered in its case. It is NULL if that
/// depends on what a NULL on either side stands for.
pub(super) fn is_among(
    (sought, sought_cases): (Series, &[u32]),
    (offered, offered_cases): (Series, &[u32]),
    cases: usize,
) -> OrRefusal<Series> {
    let (mut offers_any, mut offers_null) = (vec![false; cases], vec![false; cases]);
    for (&case, is_null) in offered_cases.iter().zip(offered.is_null().iter()) {
        offers_any[case as usize] = true;
        offers_null[case as usize] |= is_null == Some(true);
    }
    let sought_nulls = sought.is_null();
    // With the offers first, a value is among them if its group starts there.
    let mut keys = vec![engine::stacked(vec![offered, sought])?];
    if cases > 1 {
        keys.push(engine::numbered([offered_cases, sought_cases].concat()));
    }
    let offers = offered_cases.len();
    let groups = RowGroups::of(&keys, offers + sought_cases.len())?;
    let rows = sought_cases
        .iter()
        .zip(&groups.of_row[offers..])
        .zip(sought_nulls.iter());
    flags(rows.map(|((&case, &group), is_null)| {
        if is_null == Some(true) {
            (!offers_any[case as usize]).then_some(false)
        } else if (groups.first_rows[group as usize] as usize) < offers {
            Some(true)
        } else {
            (!offers_null[case as usize]).then_some(false)
        }
    }))
}
