//! `ORDER BY`, `LIMIT` and `OFFSET`.

use std::ops::Range;

use sqlparser::ast::{Expr, Fetch, LimitClause, OrderBy, OrderByExpr, OrderByKind, OrderByOptions};

use super::namespace::{Namespace, only_meaning};
use super::outputs::{SelectedColumn, unbracketed};
use super::refused::{self, LEAVE_OUT};
use super::{Checker, same_name};
use crate::query::datum::SqlType;
use crate::query::functions::casts::widen;
use crate::query::refusal::{OrRefusal, quoted, refuse, unsupported};
use crate::query::relation::{Relation, SortKey};
use crate::query::term::Term;

const EVERY_ROW: Range<usize> = 0..usize::MAX;
const USE_QUALIFY: &str = "use LIMIT with a number of rows, or QUALIFY rank() OVER (...) <= n";

/// What comes after the body of a query.
pub(super) struct Finish<'a> {
    pub order_by: Option<&'a OrderBy>,
    pub kept: Range<usize>,
}

impl Finish<'_> {
    pub const NONE: Finish<'static> = Finish {
        order_by: None,
        kept: EVERY_ROW,
    };

    pub fn cut(&self, relation: Relation, within: Vec<Term>) -> Relation {
        if self.kept == EVERY_ROW {
            relation
        } else {
            Relation::Slice(Box::new(relation), within, self.kept.clone())
        }
    }
}

impl Checker<'_> {
    pub(super) fn kept_rows(
        &mut self,
        limit: Option<&LimitClause>,
        fetch: Option<&Fetch>,
    ) -> OrRefusal<Range<usize>> {
        let (limit, offset) = match limit {
            None => (None, None),
            Some(LimitClause::LimitOffset {
                limit,
                offset,
                limit_by,
            }) if limit_by.is_empty() => {
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
            Some(other) => return unsupported(quoted(other), "write LIMIT n OFFSET m"),
        };
        let limit = match fetch {
            None => limit,
            Some(Fetch {
                with_ties: false,
                percent: false,
                quantity: Some(rows),
            }) if limit.is_none() => Some(rows),
            Some(other) => return unsupported(quoted(other), USE_QUALIFY),
        };
        let mut count = |rows: Option<&Expr>, place, default| match rows {
            Some(rows) => self.count(rows, place).map(|rows| rows as usize),
            None => Ok(default),
        };
        let start = count(offset, "OFFSET", 0)?;
        Ok(start..start.saturating_add(count(limit, "LIMIT", usize::MAX)?))
    }

    /// A whole number that is written out, and is not negative.
    pub(super) fn count(&mut self, expr: &Expr, place: &str) -> OrRefusal<i64> {
        let term = self
            .constant(expr, place)
            .and_then(|term| widen(term, SqlType::Integer));
        match term.ok().and_then(|term| term.as_written_integer()) {
            Some(count @ 0..) => Ok(count),
            _ => unsupported(
                format!("{} in {place}", quoted(expr)),
                "write a whole number that is not negative",
            ),
        }
    }

    pub(super) fn order(
        &mut self,
        order_by: Option<&OrderBy>,
        selected: &[SelectedColumn],
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Vec<SortKey>> {
        let Some(OrderBy { kind, interpolate }) = order_by else {
            return Ok(Vec::new());
        };
        refused::if_any(&[(interpolate.is_some(), "INTERPOLATE", LEAVE_OUT)])?;
        match kind {
            OrderByKind::All(options) => Ok(selected
                .iter()
                .map(|column| sort_key(column.term.clone(), options))
                .collect()),
            OrderByKind::Expressions(keys) => sort_keys(keys, |expr| {
                self.selected_or_term(expr, "ORDER BY", selected, space)
            }),
        }
    }

    /// A bare name is a column of the answer before it is one of a table.
    pub(super) fn selected_or_term(
        &mut self,
        expr: &Expr,
        place: &str,
        selected: &[SelectedColumn],
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Term> {
        if let Expr::Identifier(name) = unbracketed(expr) {
            let named = selected
                .iter()
                .filter(|column| same_name(&column.name, &name.value));
            if let Some(term) = only_meaning(&name.value, named.map(|column| &column.term))? {
                return Ok(term.clone());
            }
        }
        self.numbered_or_term(expr, place, selected, space)
    }

    /// A bare number is the place of a column of the answer.
    pub(super) fn numbered_or_term(
        &mut self,
        expr: &Expr,
        place: &str,
        selected: &[SelectedColumn],
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Term> {
        let term = self.term(expr, space)?;
        let is_alias = matches!(unbracketed(expr), Expr::Identifier(_));
        if is_alias || !term.columns().is_empty() {
            return Ok(term);
        }
        let is_bare = matches!(unbracketed(expr), Expr::Value(_));
        let number = term.as_written_integer().filter(|_| is_bare);
        let column = number.and_then(|number| selected.get(usize::try_from(number - 1).ok()?));
        match column {
            Some(column) => Ok(column.term.clone()),
            None => refuse(format!(
                "{place} has the constant {}: write a column's name without single quotes, or its number from 1 to {}",
                quoted(expr),
                selected.len()
            )),
        }
    }
}

pub(super) fn sort_keys(
    keys: &[OrderByExpr],
    mut term: impl FnMut(&Expr) -> OrRefusal<Term>,
) -> OrRefusal<Vec<SortKey>> {
    let checked = |key: &OrderByExpr| {
        let OrderByExpr {
            expr,
            options,
            with_fill,
        } = key;
        refused::if_any(&[(with_fill.is_some(), "WITH FILL", LEAVE_OUT)])?;
        Ok(sort_key(term(expr)?, options))
    };
    keys.iter().map(checked).collect()
}

/// NULLs come last in either direction unless they are asked for first.
fn sort_key(term: Term, &OrderByOptions { asc, nulls_first }: &OrderByOptions) -> SortKey {
    SortKey {
        term,
        descending: asc == Some(false),
        nulls_first: nulls_first == Some(true),
    }
}
