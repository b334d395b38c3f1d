//! `FROM`: tables, subqueries and joins.

use std::rc::Rc;

use sqlparser::ast::{Join, JoinConstraint, JoinOperator, TableFactor, TableWithJoins};

use super::namespace::{Namespace, Offered, find};
use super::statement::renamed;
use super::{Checker, Derived, refused, same_name};
use crate::query::datum::SqlType;
use crate::query::functions::choices::compare;
use crate::query::refusal::{OrRefusal, quoted, refuse, unsupported};
use crate::query::relation::{OutputColumn, Relation};
use crate::query::tables::{self, Material};
use crate::query::term::{Comparator, Term};
use crate::record::Values;

pub(super) struct Joined {
    pub relation: Relation,
    pub offered: Vec<Offered>,
}

pub(super) fn offered_by(table: &str, columns: &[OutputColumn]) -> Vec<Offered> {
    let offered = |column: &OutputColumn| Offered {
        table: Some(table.to_owned()),
        name: column.name.clone(),
        term: column.term(),
        is_merged: false,
    };
    columns.iter().map(offered).collect()
}

impl Checker<'_> {
    pub(super) fn sources(&mut self, tables: &[TableWithJoins]) -> OrRefusal<Joined> {
        match tables {
            [] => Ok(Joined {
                relation: Relation::OneRow,
                offered: Vec::new(),
            }),
            [only] => self.chain(&only.relation, &only.joins),
            [earlier @ .., last] => self.deeper(|checker| {
                let sides = [
                    checker.sources(earlier)?,
                    checker.chain(&last.relation, &last.joins)?,
                ];
                checker.joined(sides, [false; 2], &JoinConstraint::None)
            }),
        }
    }

    fn chain(&mut self, first: &TableFactor, joins: &[Join]) -> OrRefusal<Joined> {
        let Some((join, earlier)) = joins.split_last() else {
            return self.table(first);
        };
        let Join {
            relation,
            global,
            join_operator,
        } = join;
        let left = self.deeper(|checker| checker.chain(first, earlier))?;
        let (keeps, constraint) = match join_operator {
            JoinOperator::Join(on) | JoinOperator::Inner(on) => ([false, false], on),
            JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => ([true, false], on),
            JoinOperator::Right(on) | JoinOperator::RightOuter(on) => ([false, true], on),
            JoinOperator::FullOuter(on) => ([true, true], on),
            JoinOperator::CrossJoin(on) => ([false, false], on),
            _ => return refused::join(join),
        };
        let is_cross = matches!(join_operator, JoinOperator::CrossJoin(_));
        if *global || is_cross != matches!(constraint, JoinConstraint::None) {
            return refused::join(join);
        }
        let right = self.table(relation)?;
        self.joined([left, right], keeps, constraint)
    }

    fn joined(
        &mut self,
        sides: [Joined; 2],
        keeps: [bool; 2],
        constraint: &JoinConstraint,
    ) -> OrRefusal<Joined> {
        let [mut left, mut right] = sides;
        let tables = right
            .offered
            .iter()
            .filter_map(|column| column.table.as_deref());
        for table in tables.filter(|table| !table.is_empty()) {
            if left.offered.iter().any(|column| column.is_of(table)) {
                return refuse(format!(
                    "FROM has two tables called `{table}`: give each an alias"
                ));
            }
        }
        let shared_names = match constraint {
            JoinConstraint::Using(names) => {
                let names = names
                    .iter()
                    .map(|name| refused::unless_plain(name).map(str::to_owned));
                names.collect::<OrRefusal<_>>()?
            }
            JoinConstraint::Natural => names_in_common(&left.offered, &right.offered)?,
            JoinConstraint::On(_) | JoinConstraint::None => Vec::new(),
        };
        let mut conditions = Vec::new();
        for name in shared_names {
            let equality = merge(&name, &mut left.offered, &mut right.offered, keeps)?;
            self.used.extend(equality.columns());
            conditions.push(equality);
        }
        let mut space = Namespace::of([left.offered, right.offered].concat());
        if let JoinConstraint::On(condition) = constraint {
            let condition = self.condition(condition, &mut space)?;
            space.forbid_aggregates(&condition, "ON")?;
            conditions = condition.conjuncts();
        }
        Ok(Joined {
            relation: Relation::join([left.relation, right.relation], keeps, conditions),
            offered: space.offered,
        })
    }

    fn table(&mut self, table: &TableFactor) -> OrRefusal<Joined> {
        let (mut derived, own_name, alias) = match table {
            TableFactor::Table {
                name,
                alias,
                args: None,
                with_hints,
                version: None,
                with_ordinality: false,
                partitions,
                json_path: None,
                sample: None,
                index_hints,
            } if with_hints.is_empty() && partitions.is_empty() && index_hints.is_empty() => {
                let name = refused::unless_plain(name)?;
                (self.named_table(name)?, name, alias)
            }
            TableFactor::Derived {
                lateral: false,
                subquery,
                alias,
                sample: None,
            } => {
                let Derived { relation, columns } = self.query(subquery, None)?;
                (self.copied(relation, columns), "", alias)
            }
            TableFactor::NestedJoin {
                table_with_joins: inner,
                alias: None,
            } => return self.chain(&inner.relation, &inner.joins),
            _ => return refused::table(table),
        };
        let name = match alias {
            Some(alias) => renamed(&mut derived.columns, alias)?,
            None => own_name,
        };
        Ok(Joined {
            offered: offered_by(name, &derived.columns),
            relation: derived.relation,
        })
    }

    fn named_table(&mut self, name: &str) -> OrRefusal<Derived> {
        if let Some(table) = self
            .common_tables
            .iter()
            .rfind(|table| same_name(&table.name, name))
        {
            let relation = Relation::Shared(Rc::clone(&table.relation));
            return Ok(self.copied(relation, table.columns.clone()));
        }
        let Some(table) = tables::ALL.into_iter().find(|table| same_name(table, name)) else {
            let all = tables::ALL.join(", ");
            return refuse(format!(
                "there is no table {}. The tables are {all}",
                quoted(name)
            ));
        };
        self.tables.insert(table);
        let mut columns = Vec::new();
        for column in Material::none().columns(table) {
            columns.push(OutputColumn {
                name: column.name.to_owned(),
                title: column.name.to_owned(),
                id: self.new_id(),
                kind: match column.values {
                    Values::Text(_) => SqlType::Text,
                    Values::Integer(_) => SqlType::Integer,
                    Values::Float(_) => SqlType::Number,
                    Values::Flag(_) => SqlType::Flag,
                    Values::Time(_) => SqlType::Time,
                },
            });
        }
        let relation = Relation::Table(table, columns.iter().map(|column| column.id).collect());
        Ok(Derived { relation, columns })
    }

    /// The same columns under new ids, as a table of `WITH` may be read twice in one join.
    fn copied(&mut self, relation: Relation, mut columns: Vec<OutputColumn>) -> Derived {
        let mut terms = Vec::new();
        for column in &mut columns {
            let original = column.term();
            column.id = self.new_id();
            terms.push((column.id, original));
        }
        let relation = Relation::Project(Box::new(relation), terms);
        Derived { relation, columns }
    }
}

fn names_in_common(left: &[Offered], right: &[Offered]) -> OrRefusal<Vec<String>> {
    let mut names = Vec::new();
    for column in left.iter().filter(|column| !column.is_merged) {
        if find(right, None, &column.name)?.is_some() {
            names.push(column.name.clone());
        }
    }
    if names.is_empty() {
        return refuse("the two sides of NATURAL JOIN have no column in common: join them with ON");
    }
    Ok(names)
}

/// Makes one column of the two that `USING` names, in the place of the left one. Gives their equality.
fn merge(
    name: &str,
    left: &mut Vec<Offered>,
    right: &mut [Offered],
    keeps: [bool; 2],
) -> OrRefusal<Term> {
    let (Some(on_left), Some(on_right)) = (find(left, None, name)?, find(right, None, name)?)
    else {
        return refuse(format!(
            "USING names `{name}`, which is not on both sides of the join: use ON"
        ));
    };
    if on_left.kind != on_right.kind {
        return unsupported(format!("USING with two types of `{name}`"), "use ON");
    }
    let term = match keeps {
        [true, true] => on_left.clone().or_else(on_right.clone()),
        [false, true] => on_right.clone(),
        _ => on_left.clone(),
    };
    let is_named = |column: &Offered| same_name(&column.name, name);
    let place = left
        .iter()
        .position(|column| is_named(column) && !column.is_merged);
    let place = place.unwrap_or_default();
    let merged = Offered {
        table: None,
        term,
        ..left[place].clone()
    };
    for column in left.iter_mut().chain(right) {
        column.is_merged |= is_named(column);
    }
    left.insert(place, merged);
    compare(Comparator::Equal, on_left, on_right)
}
