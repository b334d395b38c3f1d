//! A whole query: `WITH`, set operations and `VALUES`.

use std::rc::Rc;

use sqlparser::ast::{Cte, Query, SetExpr, SetOperator, SetQuantifier, TableAlias, Values, With};

use super::from::offered_by;
use super::namespace::{Enclosing, Namespace};
use super::order::Finish;
use super::outputs::{SelectedColumn, make_distinct};
use super::refused::{self, LEAVE_OUT};
use super::{Checker, CommonTable, Derived, same_name};
use crate::query::functions::casts::{shared_type, widen};
use crate::query::refusal::{OrRefusal, quoted, refuse, unsupported};
use crate::query::relation::{OutputColumn, OverlapRule, Relation};
use crate::query::term::Term;

impl Checker<'_> {
    pub(super) fn query(
        &mut self,
        query: &Query,
        outer: Option<&mut Enclosing>,
    ) -> OrRefusal<Derived> {
        let Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause,
            settings,
            format_clause,
            pipe_operators,
        } = query;
        refused::if_any(&[
            (!locks.is_empty() || for_clause.is_some(), "FOR", LEAVE_OUT),
            (settings.is_some(), "SETTINGS", LEAVE_OUT),
            (format_clause.is_some(), "FORMAT", "give --format"),
            (!pipe_operators.is_empty(), "`|>`", "use WITH"),
        ])?;
        let finish = Finish {
            order_by: order_by.as_ref(),
            kept: self.kept_rows(limit_clause.as_ref(), fetch.as_ref())?,
        };
        let tables_outside = self.common_tables.len();
        if let Some(with) = with {
            self.with(with)?;
        }
        let derived = match &**body {
            SetExpr::Select(select) => self.select(select, &finish, outer)?,
            other => {
                let whole = self.body(other)?;
                self.finished(whole, &finish)?
            }
        };
        self.common_tables.truncate(tables_outside);
        Ok(derived)
    }

    fn with(&mut self, with: &With) -> OrRefusal<()> {
        let With {
            with_token: _,
            recursive,
            cte_tables,
        } = with;
        refused::if_any(&[(
            *recursive,
            "WITH RECURSIVE",
            "use a window function, or list the rows with VALUES",
        )])?;
        let outside = self.common_tables.len();
        for table in cte_tables {
            // Whether it is materialised makes no difference to the answer.
            let Cte {
                alias,
                query,
                from,
                materialized: _,
                closing_paren_token: _,
            } = table;
            refused::if_any(&[(from.is_some(), "FROM before SELECT", "start with SELECT")])?;
            let Derived {
                relation,
                mut columns,
            } = self.query(query, None)?;
            let name = renamed(&mut columns, alias)?.to_owned();
            if self.common_tables[outside..]
                .iter()
                .any(|table| same_name(&table.name, &name))
            {
                return refuse(format!("WITH has two tables called `{name}`: rename one"));
            }
            self.common_tables.push(CommonTable {
                name,
                relation: Rc::new(relation),
                columns,
            });
        }
        Ok(())
    }

    fn body(&mut self, body: &SetExpr) -> OrRefusal<Derived> {
        self.deeper(|checker| match body {
            SetExpr::Select(select) => checker.select(select, &Finish::NONE, None),
            SetExpr::Query(query) => checker.query(query, None),
            SetExpr::Values(values) => checker.values(values),
            SetExpr::SetOperation {
                left,
                op,
                set_quantifier,
                right,
            } => {
                let sides = vec![checker.body(left)?, checker.body(right)?];
                checker.set_operation(op, set_quantifier, sides)
            }
            other => unsupported(quoted(other), "write a SELECT"),
        })
    }

    fn set_operation(
        &mut self,
        operator: &SetOperator,
        quantifier: &SetQuantifier,
        sides: Vec<Derived>,
    ) -> OrRefusal<Derived> {
        let counts_copies = match quantifier {
            SetQuantifier::All => true,
            SetQuantifier::Distinct | SetQuantifier::None => false,
            _ => {
                return unsupported(
                    format!("{operator} {quantifier}"),
                    "list the columns in the same order on each side",
                );
            }
        };
        let (mut sides, columns) = self.aligned(sides)?;
        let relation = match operator {
            SetOperator::Union if counts_copies => Relation::Stack(sides),
            SetOperator::Union => {
                let keys = columns.iter().map(OutputColumn::term).collect();
                Relation::Slice(Box::new(Relation::Stack(sides)), keys, 0..1)
            }
            SetOperator::Intersect | SetOperator::Except => {
                let rule = OverlapRule {
                    keeps_shared: *operator == SetOperator::Intersect,
                    counts_copies,
                };
                Relation::Overlap(Box::new([sides.remove(0), sides.remove(0)]), rule)
            }
            _ => return unsupported(operator, "use EXCEPT"),
        };
        Ok(Derived { relation, columns })
    }

    /// The parts with the same columns, matched by place and named as in the first.
    fn aligned(&mut self, parts: Vec<Derived>) -> OrRefusal<(Vec<Relation>, Vec<OutputColumn>)> {
        let mut columns = parts
            .first()
            .map(|part| part.columns.clone())
            .unwrap_or_default();
        if parts.iter().any(|part| part.columns.len() != columns.len()) {
            return refuse(
                "the parts of a UNION, INTERSECT, EXCEPT or VALUES have different numbers of columns: give each the same",
            );
        }
        for (place, column) in columns.iter_mut().enumerate() {
            let terms: Vec<Term> = parts
                .iter()
                .map(|part| part.columns[place].term())
                .collect();
            (column.id, column.kind) = (self.new_id(), shared_type(&terms)?);
        }
        let align = |part: Derived| {
            let pairs = columns.iter().zip(&part.columns);
            let terms = pairs.map(|(to, from)| Ok((to.id, widen(from.term(), to.kind)?)));
            Ok(Relation::Project(
                Box::new(part.relation),
                terms.collect::<OrRefusal<_>>()?,
            ))
        };
        let relations = parts.into_iter().map(align).collect::<OrRefusal<_>>()?;
        Ok((relations, columns))
    }

    fn values(&mut self, values: &Values) -> OrRefusal<Derived> {
        let mut rows = Vec::new();
        for row in &values.rows {
            let mut selected = Vec::new();
            for (place, expr) in row.content.iter().enumerate() {
                let term = self.constant(expr, "VALUES")?;
                selected.push(SelectedColumn::named(&format!("col{place}"), term));
            }
            rows.push(self.projected(Relation::OneRow, selected, None));
        }
        let (rows, columns) = self.aligned(rows)?;
        // A sort by nothing says that the rows are in the order that was meant.
        let relation = Relation::Sort(Box::new(Relation::Stack(rows)), Vec::new());
        Ok(Derived { relation, columns })
    }

    /// `ORDER BY` and `LIMIT` after a set operation or brackets, where only the answer's columns are left.
    fn finished(&mut self, whole: Derived, finish: &Finish<'_>) -> OrRefusal<Derived> {
        let mut space = Namespace::of(offered_by("", &whole.columns));
        let selected = |column: &OutputColumn| SelectedColumn::named(&column.name, column.term());
        let selected: Vec<_> = whole.columns.iter().map(selected).collect();
        let order = self.order(finish.order_by, &selected, &mut space)?;
        for key in &order {
            space.forbid_aggregates(&key.term, "the ORDER BY of a set operation")?;
        }
        Ok(Derived {
            relation: finish.cut(whole.relation.sorted(order), Vec::new()),
            columns: whole.columns,
        })
    }
}

/// Gives the columns the names that the alias lists, and returns its own name.
pub(super) fn renamed<'a>(
    columns: &mut [OutputColumn],
    alias: &'a TableAlias,
) -> OrRefusal<&'a str> {
    let TableAlias {
        explicit: _,
        name,
        columns: names,
        at,
    } = alias;
    let is_plain = at.is_none() && names.iter().all(|name| name.data_type.is_none());
    if !is_plain || names.len() > columns.len() {
        return unsupported(
            format!("the alias {}", quoted(alias)),
            "list only names, and no more than there are columns",
        );
    }
    for (column, name) in columns.iter_mut().zip(names) {
        column.name = refused::unless_name(&name.name)?.to_owned();
    }
    make_distinct(columns.iter_mut().map(|column| &mut column.name));
    refused::unless_name(name)
}
