//! Joins of every kind, with any conditions.
//!
//! polars pairs the rows on the equalities, or failing those on two inequalities. The other conditions
//! then thin out the pairs, and only after that does an outer join add the rows that are left with no
//! partner.

use polars::prelude::{Operator, Series};

use super::engine::{self, RowGroups};
use super::{Evaluator, Rowset};
use crate::query::datum::SqlType;
use crate::query::refusal::{OrRefusal, too_many_pairs};
use crate::query::relation::Pairing;
use crate::query::term::{Comparator, Operation, Term};

/// polars pairs rows on no more inequalities than these without trying every pair.
const MOST_INEQUALITIES: usize = 2;

/// A condition that compares a term of the left side with a term of the right.
struct JoinKey<'a> {
    condition: &'a Term,
    terms: [&'a Term; 2],
    test: Operator,
}

impl JoinKey<'_> {
    fn is_equality(&self) -> bool {
        matches!(self.test, Operator::Eq | Operator::EqValidity)
    }
}

impl Evaluator<'_> {
    pub(super) fn join(&mut self, pairing: &Pairing) -> OrRefusal<Rowset> {
        let sides = [self.rows(&pairing.sides[0])?, self.rows(&pairing.sides[1])?];
        let mut candidates = [sides[0].every_row(), sides[1].every_row()];
        let (mut keys, mut others) = (Vec::new(), Vec::new());
        for condition in &pairing.conditions {
            if let Some(side) = side_of(condition, &sides) {
                let rows = std::mem::take(&mut candidates[side]);
                candidates[side] = self.split(condition, &sides[side], rows)?.0;
            } else if let Some(key) = key_of(condition, &sides) {
                keys.push(key);
            } else {
                others.push(condition);
            }
        }
        keys.sort_by_key(|key| !key.is_equality());
        let usable = match keys.iter().filter(|key| key.is_equality()).count() {
            0 => keys.len().min(MOST_INEQUALITIES),
            equalities => equalities,
        };
        others.splice(..0, keys.drain(usable..).map(|key| key.condition));
        let mut pairs = self.pairs(&keys, &sides, candidates)?;
        for condition in others {
            let read = condition.columns();
            let side = |side: usize| sides[side].only(&read).take(&pairs[side]);
            let kept = self.rows_where(condition, &side(0)?.beside(side(1)?))?;
            pairs = pairs.map(|rows| kept.iter().map(|&pair| rows[pair as usize]).collect());
        }
        let lone = [0, 1].map(|side| {
            let mut is_lone = vec![pairing.keeps[side]; sides[side].height];
            pairs[side]
                .iter()
                .for_each(|&row| is_lone[row as usize] = false);
            (0..)
                .zip(is_lone)
                .filter_map(|(row, is_lone)| is_lone.then_some(row))
                .collect::<Vec<u32>>()
        });
        let gathered = |side: usize| {
            if lone.iter().all(Vec::is_empty) {
                return sides[side].take(&pairs[side]);
            }
            let lone =
                (0..2).flat_map(|of| lone[of].iter().map(move |&row| (of == side).then_some(row)));
            let paired = pairs[side].iter().copied().map(Some);
            sides[side].gather(&engine::places_or_null(paired.chain(lone)))
        };
        Ok(gathered(0)?.beside(gathered(1)?))
    }

    fn pairs(
        &mut self,
        keys: &[JoinKey<'_>],
        sides: &[Rowset; 2],
        candidates: [Vec<u32>; 2],
    ) -> OrRefusal<[Vec<u32>; 2]> {
        if keys.is_empty() || candidates.iter().any(Vec::is_empty) {
            return every_pair(&candidates);
        }
        let mut columns = [Vec::new(), Vec::new()];
        for key in keys {
            let mut side =
                |side: usize| self.column_at(key.terms[side], &sides[side], &candidates[side]);
            let values = [side(0)?, side(1)?];
            let [left, right] = if key.test == Operator::EqValidity {
                coded(values)?
            } else {
                values
            };
            columns[0].push(left);
            columns[1].push(right);
        }
        if keys[0].is_equality() {
            return engine::equal_pairs(columns, candidates);
        }
        let tests: Vec<Operator> = keys.iter().map(|key| key.test).collect();
        engine::ordered_pairs(columns, candidates, &tests)
    }
}

/// The side that has every column that the term reads.
fn side_of(term: &Term, sides: &[Rowset; 2]) -> Option<usize> {
    let read = term.columns();
    sides
        .iter()
        .position(|side| read.iter().all(|id| side.columns.contains_key(id)))
}

fn key_of<'a>(condition: &'a Term, sides: &[Rowset; 2]) -> Option<JoinKey<'a>> {
    let (Operation::Compare(how), [a, b]) = (&condition.operation, &*condition.inputs) else {
        return None;
    };
    let (terms, is_swapped) = match (side_of(a, sides)?, side_of(b, sides)?) {
        (0, 1) => ([a, b], false),
        (1, 0) => ([b, a], true),
        _ => return None,
    };
    let test = match (how, is_swapped) {
        (Comparator::Equal, _) => Operator::Eq,
        (Comparator::Same, _) => Operator::EqValidity,
        // polars has no fast way to pair these by their order.
        _ if matches!(a.kind, SqlType::Text | SqlType::Flag | SqlType::Null) => return None,
        (Comparator::Less, false) => Operator::Lt,
        (Comparator::Less, true) => Operator::Gt,
        (Comparator::LessOrEqual, false) => Operator::LtEq,
        (Comparator::LessOrEqual, true) => Operator::GtEq,
    };
    Some(JoinKey {
        condition,
        terms,
        test,
    })
}

/// A number in place of each value, and of NULL too.
fn coded(values: [Series; 2]) -> OrRefusal<[Series; 2]> {
    let on_left = values[0].len();
    let both = engine::stacked(values.into())?;
    let height = both.len();
    let mut left = RowGroups::of(&[both], height)?.of_row;
    let right = left.split_off(on_left);
    Ok([left, right].map(engine::numbered))
}

fn every_pair([left, right]: &[Vec<u32>; 2]) -> OrRefusal<[Vec<u32>; 2]> {
    let count = left.len().saturating_mul(right.len());
    if count >= u32::MAX as usize {
        return Err(too_many_pairs());
    }
    let mut repeated = Vec::with_capacity(count);
    for &row in left {
        repeated.extend(std::iter::repeat_n(row, right.len()));
    }
    Ok([repeated, right.repeat(left.len())])
}
