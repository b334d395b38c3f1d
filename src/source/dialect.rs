//! What the user says of how to read the inputs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use super::clock::{Clock, DateOrder};
use super::column::{Column, plain};
use crate::record::Focus;

/// How to read what a file does not say of itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dialect {
    /// The zone of times that name none. UTC if absent.
    pub timezone: Option<Tz>,
    pub date_order: Option<DateOrder>,
    pub renamings: Vec<Renaming>,
    /// The columns of tables that have no header row.
    pub columns: Vec<String>,
    /// The rows are a store's, and so were checked when they were first read.
    pub is_stored: bool,
    /// Pools that are out of it are kept only in outline.
    pub focus: Option<Focus>,
}

/// A dialect as it was typed, for a store to keep.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct DialectOptions {
    #[serde(skip_serializing_if = "Option::is_none")]
    timezone: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    date_order: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    column: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    columns: Vec<String>,
}

impl DialectOptions {
    /// `own` is as for [`Renaming::parse`].
    pub fn dialect(&self, own: &[Column]) -> Dialect {
        Dialect {
            timezone: self.timezone.as_ref().and_then(|zone| zone.parse().ok()),
            date_order: self.date_order.as_deref().and_then(DateOrder::named),
            renamings: self
                .column
                .iter()
                .flat_map(|text| Renaming::parse(text, own))
                .collect(),
            columns: self.columns.clone(),
            ..Dialect::default()
        }
    }
}

impl Dialect {
    pub fn options(&self) -> DialectOptions {
        let is_ours = |(_, order): &(&str, DateOrder)| self.date_order == Some(*order);
        DialectOptions {
            timezone: self.timezone.map(|zone| zone.name().into()),
            date_order: DateOrder::NAMED
                .into_iter()
                .find(is_ours)
                .map(|(name, _)| name.into()),
            column: self.renamings.iter().map(|one| one.typed.clone()).collect(),
            columns: self.columns.clone(),
        }
    }

    pub(super) fn clock(&self) -> Clock {
        Clock {
            zone: self.timezone,
            order: self.date_order,
        }
    }

    /// Whether jobs are to be grouped by the column of this name.
    pub fn is_class(&self, name: &str) -> bool {
        self.renamings
            .iter()
            .any(|renaming| renaming.column == Column::Class && renaming.name == plain(name))
    }

    /// Whether the user named a column to group by.
    pub(super) fn has_class(&self) -> bool {
        self.renamings
            .iter()
            .any(|renaming| renaming.column == Column::Class)
    }

    /// Whether the user named a column so.
    pub(super) fn names(&self, name: &str) -> bool {
        self.renamings
            .iter()
            .any(|renaming| renaming.name == plain(name))
    }

    /// Whether a name that the user gave goes on from this path.
    pub(super) fn reaches_into(&self, path: &str) -> bool {
        let goes_on = |name: &str| {
            name.strip_prefix(&plain(path))
                .is_some_and(|rest| !rest.is_empty())
        };
        self.renamings
            .iter()
            .any(|renaming| goes_on(&renaming.name))
    }

    /// The field that the user says a column holds. `name` is [`plain`].
    pub(super) fn renamed(&self, name: &str) -> Option<Column> {
        let mut renamings = self
            .renamings
            .iter()
            .filter(|renaming| renaming.column != Column::Class);
        let found = renamings.find(|renaming| renaming.name == name)?;
        found.is_met.store(true, Ordering::Relaxed);
        Some(found.column)
    }

    /// A warning for each name that the user gave, and that no table read so far has.
    pub fn unmet_renamings(&self) -> impl Iterator<Item = String> {
        let is_unmet =
            |one: &&Renaming| one.column != Column::Class && !one.is_met.load(Ordering::Relaxed);
        self.renamings.iter().filter(is_unmet).map(|one| {
            format!(
                "--column {}: no input has a column of that name, so check its spelling",
                one.typed
            )
        })
    }
}

/// The user's word that a column holds a field: `pool=queue`.
#[derive(Clone, Debug)]
pub(crate) struct Renaming {
    column: Column,
    name: String,
    typed: String,
    is_met: Arc<AtomicBool>,
}

impl Renaming {
    /// `own` are the columns that only one system's tables have.
    pub fn parse(text: &str, own: &[Column]) -> Result<Renaming, String> {
        let (field, name) = text
            .split_once('=')
            .ok_or("write it as FIELD=NAME, such as pool=queue")?;
        let (column, _) = Column::named(&plain(field), own).ok_or_else(|| {
            let fields: Vec<&str> = Column::SHARED
                .iter()
                .chain(own)
                .map(|column| column.name())
                .collect();
            format!(
                "there is no field `{field}`. The fields are {}",
                fields.join(", ")
            )
        })?;
        Ok(Renaming {
            column,
            name: plain(name),
            typed: text.to_owned(),
            is_met: Arc::default(),
        })
    }
}
