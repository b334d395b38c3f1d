//! One `SELECT`: its clauses are checked, and then put in the order in which SQL works them out.

use sqlparser::ast::{Distinct, Select, SelectFlavor};

use super::grouping::{regroup, terms_of};
use super::namespace::{Enclosing, Namespace};
use super::order::Finish;
use super::outputs::SelectedColumn;
use super::refused::{self, LEAVE_OUT};
use super::{Checker, Derived};
use crate::query::datum::SqlType;
use crate::query::refusal::{OrRefusal, unsupported};
use crate::query::relation::{GroupsBy, Relation, SortKey, WindowCall};
use crate::query::term::{ColumnId, Term};

/// The clauses that are worked out after `GROUP BY`.
struct LateClauses {
    having: Option<Term>,
    windows: Vec<(ColumnId, WindowCall)>,
    qualify: Option<Term>,
    order: Vec<SortKey>,
    distinct_on: Option<Vec<Term>>,
    selected: Vec<SelectedColumn>,
}

impl Checker<'_> {
    pub(super) fn select(
        &mut self,
        select: &Select,
        finish: &Finish<'_>,
        outer: Option<&mut Enclosing>,
    ) -> OrRefusal<Derived> {
        refuse_other_clauses(select)?;
        let sources = self.sources(&select.from)?;
        let mut space = Namespace {
            named_windows: &select.named_window,
            outer,
            ..Namespace::of(sources.offered)
        };
        let selected = self.selected(&select.projection, &mut space)?;
        let (mut relation, outer_row) = self.narrowed(sources.relation, select, &mut space)?;
        let mut keys = self.group_keys(&select.group_by, &selected, &mut space)?;
        let mut late = self.late_clauses(select, finish, selected, &keys, &mut space)?;

        // In a subquery that reads the query around it, each step keeps to one set of outer values.
        let within: Vec<Term> = outer_row
            .iter()
            .map(|&id| Term::column(id, SqlType::Integer))
            .collect();
        if !keys.is_empty() || !space.aggregates.is_empty() || late.having.is_some() {
            late.terms()
                .try_for_each(|term| regroup(term, &keys, &space))?;
            let by = match outer_row {
                Some(id) if keys.is_empty() => GroupsBy::OuterRow(id),
                _ => {
                    keys.extend(outer_row.into_iter().zip(within.clone()));
                    GroupsBy::Keys(keys)
                }
            };
            relation = Relation::Group(Box::new(relation), by, space.aggregates);
        }
        relation = late.having.into_iter().fold(relation, Relation::filtered);
        for (id, mut call) in late.windows {
            call.partition.extend(within.clone());
            relation = Relation::Window(Box::new(relation), id, Box::new(call));
        }
        relation = late.qualify.into_iter().fold(relation, Relation::filtered);
        relation = relation.sorted(late.order);
        if let Some(keys) = late.distinct_on {
            relation = Relation::Slice(Box::new(relation), [keys, within.clone()].concat(), 0..1);
        }
        Ok(self.projected(finish.cut(relation, within), late.selected, outer_row))
    }

    /// After `WHERE`. If that reads the query around, the rows are paired with its values, and the column
    /// that numbers those is given too.
    fn narrowed(
        &mut self,
        relation: Relation,
        select: &Select,
        space: &mut Namespace<'_>,
    ) -> OrRefusal<(Relation, Option<ColumnId>)> {
        let Some(condition) = &select.selection else {
            return Ok((relation, None));
        };
        space.is_in_where = true;
        let condition = self.condition(condition, space)?;
        space.is_in_where = false;
        space.forbid_aggregates(&condition, "WHERE")?;
        let Some(outer) = space.outer.as_ref().filter(|outer| !outer.read.is_empty()) else {
            return Ok((relation.filtered(condition), None));
        };
        let ids = outer.read.iter().map(|&(id, _)| id).chain([outer.row]);
        let sides = [Relation::OuterValues(ids.collect()), relation];
        let paired = Relation::join(sides, [false; 2], Vec::new());
        Ok((paired.filtered(condition), Some(outer.row)))
    }

    fn late_clauses(
        &mut self,
        select: &Select,
        finish: &Finish<'_>,
        selected: Vec<SelectedColumn>,
        keys: &[(ColumnId, Term)],
        space: &mut Namespace<'_>,
    ) -> OrRefusal<LateClauses> {
        space.having_keys = Some(keys.iter().map(|(_, key)| key.clone()).collect());
        let having = self.clause(select.having.as_ref(), space)?;
        space.having_keys = None;
        having
            .iter()
            .try_for_each(|term| space.forbid_windows(term, "HAVING"))?;
        let qualify = self.clause(select.qualify.as_ref(), space)?;
        let order = self.order(finish.order_by, &selected, space)?;
        let distinct_on = match &select.distinct {
            None | Some(Distinct::All) => None,
            Some(Distinct::Distinct) => Some(every_column(&selected, &order)?),
            Some(Distinct::On(keys)) => {
                let key = |key| self.selected_or_term(key, "DISTINCT ON", &selected, space);
                Some(keys.iter().map(key).collect::<OrRefusal<_>>()?)
            }
        };
        Ok(LateClauses {
            having,
            windows: space.windows.clone(),
            qualify,
            order,
            distinct_on,
            selected,
        })
    }
}

impl LateClauses {
    fn terms(&mut self) -> impl Iterator<Item = &mut Term> {
        let selected = self.selected.iter_mut().map(|column| &mut column.term);
        selected
            .chain(&mut self.having)
            .chain(self.windows.iter_mut().flat_map(|(_, call)| terms_of(call)))
            .chain(&mut self.qualify)
            .chain(self.order.iter_mut().map(|key| &mut key.term))
            .chain(self.distinct_on.iter_mut().flatten())
    }
}

/// The keys of a plain `DISTINCT`. Rows that it makes one must agree on where they are sorted to.
fn every_column(selected: &[SelectedColumn], order: &[SortKey]) -> OrRefusal<Vec<Term>> {
    fn follows_from(term: &Term, keys: &[Term]) -> bool {
        let is_leaf = term.inputs.is_empty() && !term.columns().is_empty();
        keys.contains(term)
            || (!is_leaf && term.inputs.iter().all(|input| follows_from(input, keys)))
    }
    let keys: Vec<Term> = selected.iter().map(|column| column.term.clone()).collect();
    if order.iter().all(|key| follows_from(&key.term, &keys)) {
        return Ok(keys);
    }
    unsupported(
        "SELECT DISTINCT with ORDER BY something that is not selected",
        "use GROUP BY, and order by its min() or max()",
    )
}

fn refuse_other_clauses(select: &Select) -> OrRefusal<()> {
    let Select {
        // These are checked above.
        distinct: _,
        projection: _,
        from: _,
        selection: _,
        group_by: _,
        having: _,
        named_window: _,
        qualify: _,
        // These do not change what a query means.
        select_token: _,
        optimizer_hints: _,
        top_before_distinct: _,
        window_before_qualify: _,
        select_modifiers,
        top,
        exclude,
        into,
        lateral_views,
        prewhere,
        connect_by,
        cluster_by,
        distribute_by,
        sort_by,
        value_table_mode,
        flavor,
    } = select;
    refused::if_any(&[
        (
            select_modifiers.is_some() || value_table_mode.is_some(),
            "a modifier of SELECT",
            LEAVE_OUT,
        ),
        (top.is_some(), "TOP", "use LIMIT"),
        (
            exclude.is_some(),
            "EXCLUDE after the columns",
            "put it just after the *",
        ),
        (into.is_some(), "INTO", "give --parquet FILE"),
        (!lateral_views.is_empty(), "LATERAL VIEW", "use a join"),
        (prewhere.is_some(), "PREWHERE", "use WHERE"),
        (!connect_by.is_empty(), "CONNECT BY", "use a join"),
        (!cluster_by.is_empty(), "CLUSTER BY", "use ORDER BY"),
        (!distribute_by.is_empty(), "DISTRIBUTE BY", LEAVE_OUT),
        (!sort_by.is_empty(), "SORT BY", "use ORDER BY"),
        (
            *flavor != SelectFlavor::Standard,
            "FROM before SELECT",
            "start with SELECT",
        ),
    ])
}
