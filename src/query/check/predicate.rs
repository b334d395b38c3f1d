//! Conditions: `AND`, `OR`, `IS`, `BETWEEN`, `IN`, `EXISTS` and `LIKE`.

use sqlparser::ast::{BinaryOperator, Expr, ValueWithSpan};

use super::namespace::Namespace;
use super::{Checker, refused};
use crate::query::functions::casts::alike;
use crate::query::functions::choices::compare;
use crate::query::functions::{self, patterns};
use crate::query::refusal::{OrRefusal, unsupported};
use crate::query::relation::SubqueryUse;
use crate::query::term::{Comparator, Operation, Term};

impl Checker<'_> {
    pub(super) fn predicate(&mut self, expr: &Expr, space: &mut Namespace<'_>) -> OrRefusal<Term> {
        let (term, is_negated) = match expr {
            Expr::IsNull(value) => (self.term(value, space)?.is_null(), false),
            Expr::IsNotNull(value) => (self.term(value, space)?.is_null(), true),
            Expr::IsTrue(value) => (self.is(value, true, space)?, false),
            Expr::IsNotTrue(value) => (self.is(value, true, space)?, true),
            Expr::IsFalse(value) => (self.is(value, false, space)?, false),
            Expr::IsNotFalse(value) => (self.is(value, false, space)?, true),
            Expr::IsDistinctFrom(a, b) | Expr::IsNotDistinctFrom(a, b) => (
                compare(Comparator::Same, self.term(a, space)?, self.term(b, space)?)?,
                matches!(expr, Expr::IsDistinctFrom(..)),
            ),
            Expr::Between {
                expr,
                negated,
                low,
                high,
            } => {
                let terms = alike(self.terms([&**low, expr, high], space)?)?;
                let in_order = |pair: &[Term]| {
                    compare(Comparator::LessOrEqual, pair[0].clone(), pair[1].clone())
                };
                let bounds = terms.windows(2).map(in_order).collect::<OrRefusal<_>>()?;
                (Term::condition(Operation::And, bounds), *negated)
            }
            Expr::InList {
                expr,
                list,
                negated,
            } => {
                let terms = self.terms([&**expr].into_iter().chain(list), space)?;
                (in_list(alike(terms)?)?, *negated)
            }
            Expr::InSubquery {
                expr,
                subquery,
                negated,
            } => {
                let sought = self.term(expr, space)?;
                (
                    self.subquery(subquery, SubqueryUse::In, Some(sought), space)?,
                    *negated,
                )
            }
            Expr::Exists { subquery, negated } => (
                self.subquery(subquery, SubqueryUse::Exists, None, space)?,
                *negated,
            ),
            Expr::Like {
                negated,
                any: false,
                expr: text,
                pattern,
                escape_char,
            }
            | Expr::ILike {
                negated,
                any: false,
                expr: text,
                pattern,
                escape_char,
            } => {
                let sides = [self.term(text, space)?, self.term(pattern, space)?];
                let ignores_case = matches!(expr, Expr::ILike { .. });
                let like = self.like(sides, escape_char.as_ref(), ignores_case)?;
                (like, *negated)
            }
            _ => return refused::expression(expr),
        };
        Ok(term.negated_if(is_negated))
    }

    fn is(&mut self, condition: &Expr, truth: bool, space: &mut Namespace<'_>) -> OrRefusal<Term> {
        compare(
            Comparator::Same,
            self.condition(condition, space)?,
            Term::flag(truth),
        )
    }

    fn like(
        &self,
        [text, pattern]: [Term; 2],
        escape: Option<&ValueWithSpan>,
        ignores_case: bool,
    ) -> OrRefusal<Term> {
        let mut mark = None;
        if let Some(escape) = escape {
            let written = self.literal(&escape.value)?;
            mark = written.as_written_text().and_then(|text| text.parse().ok());
            if !mark.is_some_and(|mark: char| mark.is_ascii_punctuation() && !"%_".contains(mark)) {
                return unsupported(
                    format!("ESCAPE {escape}"),
                    r"use one punctuation mark, such as '\'",
                );
            }
        }
        let folded = |term| match ignores_case {
            true => functions::call("lower", vec![term]),
            false => Ok(term),
        };
        patterns::like(folded(text)?, folded(pattern)?, mark)
    }

    /// A chain of `AND` or of `OR` is one term, so that it can be as long as the query.
    pub(super) fn connected(
        &mut self,
        chain: &Expr,
        operator: &BinaryOperator,
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Term> {
        let (mut first, mut later) = (chain, Vec::new());
        while let Expr::BinaryOp { left, op, right } = first
            && op == operator
        {
            later.push(&**right);
            first = left;
        }
        let parts = [first].into_iter().chain(later.into_iter().rev());
        let parts = parts
            .map(|part| self.condition(part, space))
            .collect::<OrRefusal<_>>()?;
        let operation = match operator {
            BinaryOperator::And => Operation::And,
            _ => Operation::Or,
        };
        Ok(Term::condition(operation, parts))
    }
}

/// Whether the first term is among the rest.
fn in_list(terms: Vec<Term>) -> OrRefusal<Term> {
    if terms[1..].iter().all(|term| term.as_constant().is_some()) {
        return Ok(Term::condition(Operation::InList, terms));
    }
    let is_equal = |term: &Term| compare(Comparator::Equal, terms[0].clone(), term.clone());
    let equalities = terms[1..].iter().map(is_equal).collect::<OrRefusal<_>>()?;
    Ok(Term::condition(Operation::Or, equalities))
}
