//! Which field each of a table's columns holds.

use super::column::{Column, plain};
use super::dialect::Dialect;
use crate::record::SystemName;

#[derive(Clone, Debug)]
pub(crate) struct Header {
    /// Each field found, with its place among the columns.
    pub places: Vec<(Column, usize)>,
    /// A name that stands over two columns.
    pub twice: Option<Column>,
}

impl Header {
    /// `own` are the columns to look for beside the shared ones.
    pub fn new<S: AsRef<str>>(
        names: impl IntoIterator<Item = S>,
        dialect: &Dialect,
        own: &[Column],
        hallmarks: &[(Column, SystemName)],
    ) -> Header {
        let claims = names.into_iter().enumerate().flat_map(|(place, name)| {
            // A column that jobs are grouped by keeps its own meaning too.
            let as_class = dialect
                .is_class(name.as_ref())
                .then_some((Column::Class, 0));
            let name = plain(name.as_ref());
            let as_hallmark = hallmarks
                .iter()
                .find_map(|&(column, _)| Some((column, column.rank(&name)?)));
            let renamed = dialect.renamed(&name).map(|column| (column, 0));
            let is_overruled =
                |&(column, _): &(Column, usize)| column == Column::Class && dialect.has_class();
            renamed
                .or_else(|| Column::named(&name, own).filter(|named| !is_overruled(named)))
                .into_iter()
                .chain(as_class)
                .chain(as_hallmark)
                .map(move |(column, rank)| (column, rank, place))
        });
        let mut claims: Vec<_> = claims.collect();
        claims.sort_by_key(|&(column, rank, _)| (column.slot().ok_or(column.name()), rank));
        let mut twice = None;
        claims.dedup_by(|next, kept| {
            twice = twice.or(((next.0, next.1) == (kept.0, kept.1)).then_some(kept.0));
            next.0 == kept.0
        });
        Header {
            places: claims
                .into_iter()
                .map(|(column, _, place)| (column, place))
                .collect(),
            twice,
        }
    }

    pub fn has(&self, column: Column) -> bool {
        self.places.iter().any(|&(found, _)| found == column)
    }
}
