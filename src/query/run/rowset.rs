//! The rows that pass from one step to the next.

use std::collections::{BTreeMap, BTreeSet};

use polars::prelude::{IdxCa, Series};

use super::engine;
use crate::query::refusal::{OrRefusal, refuse};
use crate::query::term::ColumnId;

/// Unlike a polars frame, it keeps its height when it has no columns.
#[derive(Clone)]
pub(in crate::query) struct Rowset {
    pub height: usize,
    pub columns: BTreeMap<ColumnId, Series>,
}

impl Rowset {
    pub(super) fn of_height(height: usize) -> Rowset {
        Rowset {
            height,
            columns: BTreeMap::new(),
        }
    }

    pub fn get(&self, id: ColumnId) -> OrRefusal<&Series> {
        match self.columns.get(&id) {
            Some(column) => Ok(column),
            None => {
                refuse("a column is read where it has no value: try writing the query another way")
            }
        }
    }

    pub(super) fn only(&self, ids: &BTreeSet<ColumnId>) -> Rowset {
        let mut rows = self.clone();
        rows.columns.retain(|id, _| ids.contains(id));
        rows
    }

    pub(super) fn every_row(&self) -> Vec<u32> {
        (0..self.height as u32).collect()
    }

    pub(super) fn take(&self, rows: &[u32]) -> OrRefusal<Rowset> {
        if rows.iter().copied().eq(0..self.height as u32) {
            return Ok(self.clone());
        }
        self.gather(&engine::places(rows))
    }

    /// A place that is NULL gives a row of NULLs.
    pub(super) fn gather(&self, places: &IdxCa) -> OrRefusal<Rowset> {
        let mut taken = Rowset::of_height(places.len());
        for (&id, column) in &self.columns {
            taken.columns.insert(id, engine::gather(column, places)?);
        }
        Ok(taken)
    }

    pub(super) fn beside(mut self, other: Rowset) -> Rowset {
        self.columns.extend(other.columns);
        self
    }

    pub(super) fn stacked(parts: Vec<Rowset>) -> OrRefusal<Rowset> {
        let mut whole = Rowset::of_height(parts.iter().map(|part| part.height).sum());
        for &id in parts.iter().take(1).flat_map(|part| part.columns.keys()) {
            let pieces = parts.iter().map(|part| part.get(id).cloned());
            let column = engine::stacked(pieces.collect::<OrRefusal<_>>()?)?;
            whole.columns.insert(id, column);
        }
        Ok(whole)
    }
}
