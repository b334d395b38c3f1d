//! Comparisons, and the functions that pick one of their arguments.

use super::casts::{alike, widen};
use super::{ScalarFunction, function};
use crate::query::datum::SqlType;
use crate::query::refusal::OrRefusal;
use crate::query::term::{Comparator, Operation, Term};

/// `greatest` and `least` compare each argument with every other.
const MOST_RIVALS: usize = 20;

pub(super) const FUNCTIONS: &[ScalarFunction] = &[
    function("coalesce", 1..=usize::MAX, coalesce),
    function("ifnull", 2..=2, coalesce),
    function("nullif", 2..=2, |terms| {
        let is_equal = compare(Comparator::Equal, terms[0].clone(), terms[1].clone())?;
        let value = terms[0].clone();
        Ok(Term::choice(is_equal, Term::null(value.kind), value))
    }),
    function("if", 3..=3, |terms| {
        case(vec![terms[0].clone()], terms[1..].to_vec())
    }),
    function("greatest", 1..=MOST_RIVALS, |terms| extreme(terms, true)),
    function("least", 1..=MOST_RIVALS, |terms| extreme(terms, false)),
];

pub(in crate::query) fn compare(how: Comparator, left: Term, right: Term) -> OrRefusal<Term> {
    let sides = alike(vec![left, right])?;
    Ok(Term::condition(Operation::Compare(how), sides))
}

/// There is one more result than there are conditions.
pub(in crate::query) fn case(conditions: Vec<Term>, results: Vec<Term>) -> OrRefusal<Term> {
    let results = alike(results)?;
    let kind = results.first().map_or(SqlType::Null, |result| result.kind);
    let (mut inputs, mut conditions) = (Vec::new(), conditions.into_iter());
    for result in results {
        if let Some(condition) = conditions.next() {
            inputs.push(widen(condition, SqlType::Flag)?);
        }
        inputs.push(result);
    }
    Ok(Term::new(kind, Operation::Case, inputs))
}

fn coalesce(terms: Vec<Term>) -> OrRefusal<Term> {
    let all_but_last = &terms[..terms.len() - 1];
    let is_known = |term: &Term| term.is_null().negated_if(true);
    case(all_but_last.iter().map(is_known).collect(), terms)
}

/// The first argument that is not NULL and that no later one beats.
fn extreme(terms: Vec<Term>, is_greatest: bool) -> OrRefusal<Term> {
    let terms = alike(terms)?;
    let mut conditions = Vec::new();
    for (place, term) in terms[..terms.len() - 1].iter().enumerate() {
        let mut losses = vec![term.is_null()];
        for rival in &terms[place + 1..] {
            let (low, high) = if is_greatest {
                (term, rival)
            } else {
                (rival, term)
            };
            let is_beaten = compare(Comparator::Less, low.clone(), high.clone())?;
            losses.push(compare(Comparator::Same, is_beaten, Term::flag(true))?);
        }
        conditions.push(Term::condition(Operation::Or, losses).negated_if(true));
    }
    case(conditions, terms)
}
