//! A subquery within an expression: as one value, after `IN`, or after `EXISTS`.

use std::rc::Rc;

use sqlparser::ast::Query;

use super::Checker;
use super::namespace::{Enclosing, Namespace};
use crate::query::datum::SqlType;
use crate::query::functions::casts::{shared_type, widen};
use crate::query::refusal::{OrRefusal, quoted, refuse};
use crate::query::relation::{Correlation, Relation, Subquery, SubqueryUse};
use crate::query::term::{Operation, Term};

impl Checker<'_> {
    /// `sought` is the value before `IN`.
    pub(super) fn subquery(
        &mut self,
        query: &Query,
        asks: SubqueryUse,
        sought: Option<Term>,
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Term> {
        let mut outer = Enclosing {
            offered: space.offered.clone(),
            read: Vec::new(),
            row: self.new_id(),
        };
        let answer = self.query(query, Some(&mut outer))?;
        let column = match (&answer.columns[..], asks) {
            ([only], _) | ([only, ..], SubqueryUse::Exists) => only,
            _ => {
                return refuse(format!(
                    "the subquery {} has more than one column: select one",
                    quoted(query)
                ));
            }
        };
        let (mut inputs, mut value) = (Vec::new(), column.term());
        if let Some(sought) = sought {
            let kind = shared_type(&[sought.clone(), value.clone()])?;
            inputs.push(widen(sought, kind)?);
            value = widen(value, kind)?;
        }
        let kind = if asks == SubqueryUse::Value {
            value.kind
        } else {
            SqlType::Flag
        };
        let (values, read): (Vec<_>, Vec<_>) = outer.read.into_iter().unzip();
        inputs.extend(read);
        let correlation = (!values.is_empty()).then_some(Correlation {
            row: outer.row,
            values,
        });
        let mut columns = vec![(column.id, value)];
        columns.extend(
            correlation
                .iter()
                .map(|it| (it.row, Term::column(it.row, SqlType::Integer))),
        );
        let subquery = Subquery {
            asks,
            value: column.id,
            relation: Relation::Project(Box::new(answer.relation), columns),
            correlation,
        };
        Ok(Term::new(
            kind,
            Operation::Subquery(Rc::new(subquery)),
            inputs,
        ))
    }
}
