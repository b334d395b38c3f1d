//! What each name means at a place in a `SELECT`.

use sqlparser::ast::NamedWindowDefinition;

use super::{Checker, refused, same_name};
use crate::query::refusal::{OrRefusal, refuse, unsupported};
use crate::query::relation::{Aggregate, WindowCall};
use crate::query::term::{ColumnId, Term};

/// A column that `FROM` offers.
#[derive(Clone)]
pub(super) struct Offered {
    /// The column that `USING` makes of two belongs to no table.
    pub table: Option<String>,
    pub name: String,
    pub term: Term,
    /// It is one of those two, and can be reached only through its table's name.
    pub is_merged: bool,
}

#[derive(Default)]
pub(super) struct Namespace<'a> {
    pub offered: Vec<Offered>,
    pub aliases: Vec<(String, Term)>,
    pub named_windows: &'a [NamedWindowDefinition],
    /// In `HAVING`, outside its aggregates: the keys of `GROUP BY`.
    pub having_keys: Option<Vec<Term>>,
    /// The calls that have been met. In a term, each is the column that will hold its result.
    pub aggregates: Vec<(ColumnId, Aggregate)>,
    pub windows: Vec<(ColumnId, WindowCall)>,
    pub outer: Option<&'a mut Enclosing>,
    pub is_in_where: bool,
}

/// The query around a subquery.
pub(super) struct Enclosing {
    pub offered: Vec<Offered>,
    /// What the subquery reads of it, each with the column that stands for it there.
    pub read: Vec<(ColumnId, Term)>,
    /// The column that numbers the distinct sets of those values.
    pub row: ColumnId,
}

pub(super) fn find(
    offered: &[Offered],
    table: Option<&str>,
    name: &str,
) -> OrRefusal<Option<Term>> {
    let mut found = offered.iter().filter(|column| {
        same_name(&column.name, name)
            && table.map_or(!column.is_merged, |table| column.is_of(table))
    });
    match (found.next(), found.next()) {
        (Some(first), Some(_)) => refuse(format!(
            "more than one table has a column `{name}`: say which, as in {}.{name}",
            first.table.as_deref().unwrap_or("runs")
        )),
        (first, _) => Ok(first.map(|column| column.term.clone())),
    }
}

impl Offered {
    pub fn is_of(&self, table: &str) -> bool {
        self.table
            .as_deref()
            .is_some_and(|its| same_name(its, table))
    }
}

impl Checker<'_> {
    /// A column of `FROM` comes before an alias, and both before a column of the query around.
    pub(super) fn name(
        &mut self,
        table: Option<&str>,
        name: &str,
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Term> {
        let column = find(&space.offered, table, name)?;
        let is_key = |column| {
            space
                .having_keys
                .as_ref()
                .is_none_or(|keys| keys.contains(column))
        };
        // In HAVING a column that is not a key has no value, so there an alias comes first.
        let alias = match (table, &column) {
            (None, None) => space.alias(name)?,
            (None, Some(column)) if !is_key(column) => space.alias(name)?,
            _ => None,
        };
        let outer = match &space.outer {
            Some(outer) if column.is_none() => find(&outer.offered, table, name)?,
            _ => None,
        };
        let is_in_a_key = column.as_ref().is_some_and(|column| {
            let mut keys = space.having_keys.iter().flatten();
            keys.any(|key| column.columns().is_subset(&key.columns()))
        });
        if alias.is_some() && (outer.is_some() || is_in_a_key) {
            return refuse(format!(
                "`{name}` is both an alias and a column: give the alias another name"
            ));
        }
        match (alias.or(column), outer) {
            (Some(term), _) => {
                self.used.extend(term.columns());
                Ok(term)
            }
            (None, Some(term)) => self.outer_value(name, term, space),
            (None, None) => space.unknown(table, name),
        }
    }

    fn outer_value(
        &mut self,
        name: &str,
        term: Term,
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Term> {
        let Some(outer) = space.outer.as_mut().filter(|_| space.is_in_where) else {
            return unsupported(
                format!("reading the outer query's `{name}` outside a subquery's WHERE"),
                "move that part out of the subquery, or use a join",
            );
        };
        self.used.extend(term.columns());
        let kind = term.kind;
        Ok(Term::column(self.id_among(&mut outer.read, term), kind))
    }

    /// The id of an equal item in the list, or else that of this one, which is added.
    pub(super) fn id_among<T: PartialEq>(
        &mut self,
        list: &mut Vec<(ColumnId, T)>,
        item: T,
    ) -> ColumnId {
        if let Some((id, _)) = list.iter().find(|(_, listed)| *listed == item) {
            return *id;
        }
        let id = self.new_id();
        list.push((id, item));
        id
    }
}

impl Namespace<'_> {
    pub fn of(offered: Vec<Offered>) -> Self {
        Namespace {
            offered,
            ..Namespace::default()
        }
    }

    fn alias(&self, name: &str) -> OrRefusal<Option<Term>> {
        let named = self
            .aliases
            .iter()
            .filter(|(alias, _)| same_name(alias, name));
        Ok(only_meaning(name, named.map(|(_, term)| term))?.cloned())
    }

    fn unknown<T>(&self, table: Option<&str>, name: &str) -> OrRefusal<T> {
        if let Some(instead) = refused::instead_of_function(&name.to_lowercase())
            && name.contains('_')
        {
            return unsupported(format!("`{name}`"), instead);
        }
        let tables = self.offered.iter().filter(|column| column.table.is_some());
        let tables: Vec<&Offered> = tables.collect();
        let listed = |columns: &[&Offered]| {
            let names: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
            let table = columns[0]
                .table
                .as_deref()
                .filter(|table| !table.is_empty());
            format!(
                " {} has {}.",
                table.unwrap_or("The subquery"),
                names.join(", ")
            )
        };
        let lists: String = tables
            .chunk_by(|a, b| a.table == b.table)
            .map(listed)
            .collect();
        let table = table.map(|table| format!("{table}.")).unwrap_or_default();
        let reach = match self.outer {
            Some(_) => " A subquery can also read the query just around it, in its WHERE.",
            None => "",
        };
        refuse(format!(
            "there is no column `{table}{name}` here.{lists}{reach}"
        ))
    }

    pub fn has_window(&self, term: &Term) -> bool {
        let read = term.columns();
        self.windows.iter().any(|(id, _)| read.contains(id))
    }

    pub fn has_aggregate(&self, term: &Term) -> bool {
        let read = term.columns();
        self.aggregates.iter().any(|(id, _)| read.contains(id))
    }

    /// `place` is worked out before windows are.
    pub fn forbid_windows(&self, term: &Term, place: &str) -> OrRefusal<()> {
        if self.has_window(term) {
            return refuse(format!(
                "a window function cannot be used in {place}: use QUALIFY, or work it out first in a WITH"
            ));
        }
        Ok(())
    }

    /// `place` is worked out before aggregates and windows are.
    pub fn forbid_aggregates(&self, term: &Term, place: &str) -> OrRefusal<()> {
        if self.has_aggregate(term) {
            return refuse(format!(
                "an aggregate cannot be used in {place}: use HAVING, or work it out first in a WITH"
            ));
        }
        self.forbid_windows(term, place)
    }
}

pub(super) fn only_meaning<'a>(
    name: &str,
    mut meanings: impl Iterator<Item = &'a Term>,
) -> OrRefusal<Option<&'a Term>> {
    let first = meanings.next();
    if meanings.any(|other| Some(other) != first) {
        return refuse(format!(
            "more than one column of SELECT is called `{name}`: give each its own alias"
        ));
    }
    Ok(first)
}
