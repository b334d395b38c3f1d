//! The value of a term for each row.

use polars::prelude::{ChunkCompareEq, ChunkCompareIneq, IntoSeries, Series};

use super::subquery::is_among;
use super::{Evaluator, Rowset, engine};
use crate::query::datum::{Datum, SqlType};
use crate::query::refusal::OrRefusal;
use crate::query::term::{Comparator, Operation, RowFunction, Term};

impl Evaluator<'_> {
    pub(super) fn column(&mut self, term: &Term, rows: &Rowset) -> OrRefusal<Series> {
        let values = self.values(term, rows)?;
        if values.len() == rows.height {
            Ok(values)
        } else {
            Ok(values.new_from_index(0, rows.height))
        }
    }

    pub(super) fn columns(&mut self, terms: &[Term], rows: &Rowset) -> OrRefusal<Vec<Series>> {
        terms.iter().map(|term| self.column(term, rows)).collect()
    }

    /// The term for some of the rows only, so that it cannot fail on the others.
    pub(super) fn column_at(
        &mut self,
        term: &Term,
        rows: &Rowset,
        chosen: &[u32],
    ) -> OrRefusal<Series> {
        self.column(term, &rows.only(&term.columns()).take(chosen)?)
    }

    pub(super) fn rows_where(&mut self, condition: &Term, rows: &Rowset) -> OrRefusal<Vec<u32>> {
        Ok(self.split(condition, rows, rows.every_row())?.0)
    }

    /// Those of the chosen rows for which the condition is true, and the rest.
    pub(super) fn split(
        &mut self,
        condition: &Term,
        rows: &Rowset,
        chosen: Vec<u32>,
    ) -> OrRefusal<(Vec<u32>, Vec<u32>)> {
        let flags = self.column_at(condition, rows, &chosen)?;
        let mut flags = flags.bool()?.iter();
        Ok(chosen
            .into_iter()
            .partition(|_| flags.next() == Some(Some(true))))
    }

    /// One value for each row, or one for all of them.
    fn values(&mut self, term: &Term, rows: &Rowset) -> OrRefusal<Series> {
        if rows.height == 0 && !matches!(term.operation, Operation::Column(_)) {
            return Ok(engine::nulls(0, term.kind));
        }
        let inputs = &*term.inputs;
        match &term.operation {
            Operation::Column(id) => rows.get(*id).cloned(),
            Operation::Constant(value) => engine::series([value.clone()], term.kind),
            Operation::Compare(how) => {
                let left = self.values(&inputs[0], rows)?;
                let right = self.values(&inputs[1], rows)?;
                let flags = match how {
                    Comparator::Equal => left.equal(&right),
                    Comparator::Same => left.equal_missing(&right),
                    Comparator::Less => left.lt(&right),
                    Comparator::LessOrEqual => left.lt_eq(&right),
                };
                Ok(flags?.into_series())
            }
            Operation::IsNull => Ok(self.values(&inputs[0], rows)?.is_null().into_series()),
            Operation::Not => Ok((!self.values(&inputs[0], rows)?.bool()?).into_series()),
            Operation::And | Operation::Or => {
                let mut so_far = self.column(&inputs[0], rows)?.bool()?.clone();
                for input in &inputs[1..] {
                    let next = self.column(input, rows)?;
                    so_far = match term.operation {
                        Operation::And => &so_far & next.bool()?,
                        _ => &so_far | next.bool()?,
                    };
                }
                Ok(so_far.into_series())
            }
            Operation::Case => self.case(inputs, rows),
            Operation::InList => {
                let listed = inputs[1..].iter().filter_map(Term::as_constant);
                let listed: Vec<_> = listed.collect();
                let sought = self.column(&inputs[0], rows)?;
                is_among(
                    (sought, &vec![0; rows.height]),
                    (
                        engine::series(listed.iter().map(|&one| one.clone()), inputs[0].kind)?,
                        &vec![0; listed.len()],
                    ),
                    1,
                )
            }
            Operation::Call(function) => {
                let inputs = inputs.iter().map(|input| self.values(input, rows));
                by_row(function, &inputs.collect::<OrRefusal<Vec<_>>>()?, term.kind)
            }
            Operation::Subquery(subquery) => {
                let inputs = self.columns(inputs, rows)?;
                self.subquery(subquery, inputs, rows.height)
            }
        }
    }

    fn case(&mut self, inputs: &[Term], rows: &Rowset) -> OrRefusal<Series> {
        let (mut undecided, mut decided, mut pieces) = (rows.every_row(), Vec::new(), Vec::new());
        for branch in inputs.chunks(2) {
            let chosen;
            (chosen, undecided) = match branch {
                [condition, _] => self.split(condition, rows, undecided)?,
                _ => (undecided, Vec::new()),
            };
            let result = self.column_at(&branch[branch.len() - 1], rows, &chosen)?;
            if chosen.len() == rows.height {
                return Ok(result);
            }
            pieces.push(result);
            decided.extend(chosen);
        }
        put_back(&engine::stacked(pieces)?, &decided)
    }
}

/// The values, which are those of the rows in `order`, in the rows' own order.
pub(super) fn put_back(values: &Series, order: &[u32]) -> OrRefusal<Series> {
    engine::gather(values, &engine::places(&inverse(order)))
}

/// Each row's place in an order of all the rows.
pub(super) fn inverse(order: &[u32]) -> Vec<u32> {
    let mut places = vec![0; order.len()];
    for (place, &row) in (0..).zip(order) {
        places[row as usize] = place;
    }
    places
}

fn by_row(function: &RowFunction, inputs: &[Series], kind: SqlType) -> OrRefusal<Series> {
    let height = inputs.iter().map(|input| input.len()).max().unwrap_or(1);
    let mut readers = inputs
        .iter()
        .map(engine::data)
        .collect::<OrRefusal<Vec<_>>>()?;
    let (mut row, mut column) = (
        vec![Datum::Null; inputs.len()],
        engine::Filling::new(kind, height),
    );
    for _ in 0..height {
        for (value, reader) in row.iter_mut().zip(&mut readers) {
            // An input with one value for all rows keeps it.
            if let Some(next) = reader.next() {
                *value = next;
            }
        }
        let is_null = row.iter().any(|value| matches!(value, Datum::Null));
        match is_null {
            true => column.push(&Datum::Null),
            false => column.push(&(function.rule)(&row)?),
        }
    }
    column.finish()
}
