//! SQL over the records and the lives, run by polars.
//!
//! A query is first planned against empty tables, so a mistake is found before any input is read.
//! Then only the tables and columns that it names are built.

mod answer;
mod named;
mod tables;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use polars::prelude::{DataFrame, IntoLazy, PolarsError, PolarsResult};
use polars::sql::SQLContext;
use regex::{Captures, Regex};

pub(crate) use answer::Answer;
pub(crate) use named::NAMED;
pub(crate) use tables::{Material, schema};

use crate::Error;
use crate::error::guarded;
use crate::error::pattern;

/// The parser and the planner recurse on what they are given.
const LONGEST_SQL: usize = 32 << 10;

/// A comment, a string, a parameter, a word, or a star that stands for all columns.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?is)--[^\n]*|/\*.*?\*/|'[^']*'|\$(?<parameter>[a-z_]+)|(?<star>(?:\bselect|\bdistinct|\ball|[,.)])\s*\*\s*(?:,|\bfrom\b|\bex|\bre|\bilike|--|/\*))|(?<word>\w+)",
    )
});

pub(crate) struct Query {
    sql: String,
    /// In lower case, outside strings and comments.
    words: BTreeSet<String>,
    has_star: bool,
}

impl Query {
    /// `text` is SQL or the name of a query. Each `$name` in it takes its value from `parameters`.
    pub fn new(text: &str, parameters: &[(String, String)]) -> Result<Query, Error> {
        let sql = match NAMED
            .iter()
            .find(|named| named.name == text.replace('_', "-"))
        {
            Some(named) => named.sql,
            None if text.contains(char::is_whitespace) => text,
            None => {
                return Err(Error::Usage(format!(
                    "`{text}` is neither SQL nor a named query: `idlewise query --list` shows those"
                )));
            }
        };
        if sql.len() > LONGEST_SQL {
            return Err(Error::Usage(format!(
                "the query is over the limit of {} KiB",
                LONGEST_SQL >> 10
            )));
        }
        let (mut words, mut has_star, mut unset) = (BTreeSet::new(), false, None);
        let sql = TOKEN.replace_all(sql, |found: &Captures<'_>| {
            words.extend(found.name("word").map(|word| word.as_str().to_lowercase()));
            has_star |= found.name("star").is_some();
            let Some(name) = found.name("parameter").map(|name| name.as_str()) else {
                return found[0].to_owned();
            };
            let value = parameters
                .iter()
                .rfind(|(given, _)| given == name)
                .map(|(_, value)| format!("'{}'", value.replace('\'', "''")));
            value.unwrap_or_else(|| unset.insert(name.to_owned()).clone())
        });
        if let Some(name) = unset {
            return Err(Error::Usage(format!(
                "the query needs a value: give --param {name}=VALUE"
            )));
        }
        let query = Query {
            sql: sql.into_owned(),
            has_star: has_star || words.contains("natural") || words.contains("columns"),
            words,
        };
        query
            .execute(&Material::none(), true)
            .map_err(Error::Usage)?;
        Ok(query)
    }

    /// Whether the lives have to be rebuilt for it.
    pub fn needs_lives(&self) -> bool {
        tables::FROM_LIVES
            .iter()
            .any(|&table| self.words.contains(table))
    }

    pub fn run(&self, material: &Material<'_>, most_rows: usize) -> Result<Answer, Error> {
        let frame = self.execute(material, false).map_err(Error::Failed)?;
        if frame.height() > most_rows {
            return Err(Error::Failed(format!(
                "the answer has {} rows, which is over the limit of {most_rows}: add a LIMIT or a \
                 condition to its join, or give --no-limits",
                frame.height()
            )));
        }
        let mut answer = Answer::of(&frame).map_err(|error| Error::Failed(self.explain(&error)))?;
        // These give their rows in an order that changes from run to run.
        if !self.words.contains("order")
            && ["group", "join", "distinct", "union"]
                .iter()
                .any(|&word| self.words.contains(word))
        {
            answer.sort();
        }
        Ok(answer)
    }

    fn execute(&self, material: &Material<'_>, only_plan: bool) -> Result<DataFrame, String> {
        let outcome = guarded(|| -> PolarsResult<DataFrame> {
            let mut context = SQLContext::new();
            for table in tables::ALL
                .into_iter()
                .filter(|&table| self.words.contains(table))
            {
                let mut columns = material.columns(table).into_iter().enumerate();
                // The first column is always built, so that `count(*)` has rows to count.
                let used = columns.by_ref().filter(|(place, column)| {
                    *place == 0 || self.has_star || self.words.contains(column.name)
                });
                context.register(table, answer::frame(used.map(|(_, column)| column))?.lazy());
            }
            let mut plan = context.execute(&self.sql)?;
            if only_plan {
                plan.collect_schema().map(|_| DataFrame::empty())
            } else {
                plan.collect()
            }
        });
        outcome
            .ok_or("polars cannot run this query: try writing it another way")?
            .map_err(|error| self.explain(&error))
    }

    /// The cause without the plan that polars adds to it, and the names that could have been meant.
    fn explain(&self, error: &PolarsError) -> String {
        let text = error.to_string();
        if text.contains("more rows than fits") {
            return "the join has more than the limit of 4 billion rows: add a condition to it"
                .into();
        }
        let cause = text
            .lines()
            .next()
            .unwrap_or_default()
            .split("; valid columns")
            .next()
            .unwrap_or_default();
        let cause = cause
            .trim_start_matches("not found: ")
            .trim_start_matches("sql parser error: ");
        let listed = schema()
            .into_iter()
            .filter(|(table, _)| self.words.contains(*table));
        let listed: Vec<String> = listed
            .map(|(table, columns)| {
                format!(
                    "{table} has {}",
                    columns
                        .iter()
                        .map(|(name, _)| name.as_str())
                        .collect::<Vec<_>>()
                        .join(", ")
                )
            })
            .collect();
        if listed.is_empty() || cause.starts_with("relation") {
            format!("{cause}. The tables are {}", tables::ALL.join(", "))
        } else if text.to_lowercase().contains("column") {
            format!("{cause}. {}", listed.join("; "))
        } else {
            cause.to_owned()
        }
    }
}
