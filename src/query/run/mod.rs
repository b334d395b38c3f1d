//! Runs a checked query, one step at a time.
//!
//! polars sorts, groups, pairs, compares and aggregates. It is given one plain step at once, so that
//! its optimiser has nothing to move. Every step gives its rows in a fixed order.

mod aggregate;
mod engine;
mod join;
mod rowset;
mod subquery;
mod term;
mod window;

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

pub(super) use engine::data;
pub(super) use rowset::Rowset;

use super::refusal::OrRefusal;
use super::relation::{OverlapRule, Relation, SortKey};
use super::tables::Material;
use super::term::{ColumnId, Term};
use engine::{RowGroups, SortColumn};

pub(super) struct Evaluator<'a> {
    material: &'a Material<'a>,
    /// The columns of tables that the query reads. No others are built.
    used: &'a BTreeSet<ColumnId>,
    shared: HashMap<*const Relation, Rowset>,
    /// For the subquery that is being run.
    outer_values: Rowset,
}

impl<'a> Evaluator<'a> {
    pub fn new(material: &'a Material<'a>, used: &'a BTreeSet<ColumnId>) -> Evaluator<'a> {
        Evaluator {
            material,
            used,
            shared: HashMap::new(),
            outer_values: Rowset::of_height(1),
        }
    }

    pub fn rows(&mut self, relation: &Relation) -> OrRefusal<Rowset> {
        match relation {
            Relation::Table(name, ids) => self.table(name, ids),
            Relation::OneRow => Ok(Rowset::of_height(1)),
            Relation::OuterValues(_) => Ok(self.outer_values.clone()),
            Relation::Shared(input) => self.once(input),
            Relation::Filter(input, condition) => {
                let rows = self.rows(input)?;
                rows.take(&self.rows_where(condition, &rows)?)
            }
            Relation::Project(input, columns) => {
                let rows = self.rows(input)?;
                self.project(columns, &rows)
            }
            Relation::Join(pairing) => self.join(pairing),
            Relation::Group(input, by, aggregates) => {
                let rows = self.rows(input)?;
                self.group(&rows, by, aggregates)
            }
            Relation::Window(input, id, call) => {
                let mut rows = self.rows(input)?;
                let column = self.window(call, &rows)?;
                rows.columns.insert(*id, column);
                Ok(rows)
            }
            Relation::Sort(input, keys) => {
                let rows = self.rows(input)?;
                let keys = self.sort_columns(keys, &rows)?;
                rows.take(&engine::sorted(&keys, rows.height)?)
            }
            Relation::Slice(input, keys, places) => {
                let rows = self.rows(input)?;
                let groups = RowGroups::of(&self.columns(keys, &rows)?, rows.height)?;
                let kept = groups.places().enumerate();
                let kept = kept.filter(|(_, place)| places.contains(place));
                rows.take(&kept.map(|(row, _)| row as u32).collect::<Vec<_>>())
            }
            Relation::Stack(parts) => {
                let parts = parts.iter().map(|part| self.rows(part));
                Rowset::stacked(parts.collect::<OrRefusal<_>>()?)
            }
            Relation::Overlap(sides, rule) => {
                overlap(self.rows(&sides[0])?, self.rows(&sides[1])?, *rule)
            }
        }
    }

    fn table(&self, name: &str, ids: &[ColumnId]) -> OrRefusal<Rowset> {
        let is_any_used = ids.iter().any(|id| self.used.contains(id));
        let mut rows = Rowset::of_height(0);
        for (&id, column) in ids.iter().zip(self.material.columns(name)) {
            // If none is read, the first is built all the same, so that there are rows to count.
            if self.used.contains(&id) || (!is_any_used && rows.columns.is_empty()) {
                let series = engine::loaded(column.values)?;
                rows.height = series.len();
                rows.columns.insert(id, series);
            }
        }
        Ok(rows)
    }

    fn once(&mut self, relation: &Rc<Relation>) -> OrRefusal<Rowset> {
        if let Some(rows) = self.shared.get(&Rc::as_ptr(relation)) {
            return Ok(rows.clone());
        }
        let rows = self.rows(relation)?;
        self.shared.insert(Rc::as_ptr(relation), rows.clone());
        Ok(rows)
    }

    fn project(&mut self, columns: &[(ColumnId, Term)], rows: &Rowset) -> OrRefusal<Rowset> {
        let mut projected = Rowset::of_height(rows.height);
        for (id, term) in columns {
            projected.columns.insert(*id, self.column(term, rows)?);
        }
        Ok(projected)
    }

    fn sort_columns(&mut self, keys: &[SortKey], rows: &Rowset) -> OrRefusal<Vec<SortColumn>> {
        let column = |key: &SortKey| {
            Ok(SortColumn {
                values: self.column(&key.term, rows)?,
                descending: key.descending,
                nulls_first: key.nulls_first,
            })
        };
        keys.iter().map(column).collect()
    }
}

fn overlap(left: Rowset, right: Rowset, rule: OverlapRule) -> OrRefusal<Rowset> {
    let both = Rowset::stacked(vec![left.clone(), right])?;
    let groups = RowGroups::of(&both.columns.into_values().collect::<Vec<_>>(), both.height)?;
    let mut copies_on_right = vec![0; groups.count()];
    for &group in &groups.of_row[left.height..] {
        copies_on_right[group as usize] += 1;
    }
    let is_kept = |&(row, place): &(usize, usize)| {
        let is_shared = place < copies_on_right[groups.of_row[row] as usize];
        is_shared == rule.keeps_shared && (rule.counts_copies || place == 0)
    };
    let kept = groups
        .places()
        .take(left.height)
        .enumerate()
        .filter(is_kept);
    left.take(&kept.map(|(row, _)| row as u32).collect::<Vec<_>>())
}
