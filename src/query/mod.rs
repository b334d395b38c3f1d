//! SQL over the records and the lives. A query gets the answer that DuckDB would give, or is refused.
//!
//! `check` holds it against an allow-list and rewrites it as plain steps, before any input is read.
//! `run` gives those steps to polars, and builds only the tables and columns that they read. polars' own
//! SQL layer is not used: it passes over clauses that it does not know, and gives wrong answers for others.

mod answer;
mod check;
mod datum;
mod functions;
mod named;
mod refusal;
mod relation;
mod run;
mod tables;
mod term;

pub(crate) use answer::Answer;
pub(crate) use named::NAMED;
pub(crate) use tables::{Material, schema};

use crate::Error;
use crate::error::guarded;
use check::CheckedQuery;
use refusal::{OrRefusal, refuse};
use run::Evaluator;

/// The parser and the checker recurse on what they are given.
const LONGEST_SQL: usize = 32 << 10;

pub(crate) struct Query(CheckedQuery);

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
        without_panic(|| check::check(sql, parameters).map(Query)).map_err(Error::Usage)
    }

    /// Whether the lives have to be rebuilt for it.
    pub fn needs_lives(&self) -> bool {
        tables::FROM_LIVES
            .iter()
            .any(|&table| self.0.tables.contains(table))
    }

    pub fn run(&self, material: &Material<'_>, most_rows: usize) -> Result<Answer, Error> {
        without_panic(|| self.answer(material, most_rows)).map_err(Error::Failed)
    }

    fn answer(&self, material: &Material<'_>, most_rows: usize) -> OrRefusal<Answer> {
        let asked = &self.0.answer;
        let rows = Evaluator::new(material, &self.0.used).rows(&asked.relation)?;
        if rows.height > most_rows {
            return refuse(format!(
                "the answer has {} rows, which is over the limit of {most_rows}: add a LIMIT or a \
                 condition to its join, or give --no-limits",
                rows.height
            ));
        }
        let mut answer = Answer::of(&rows, &asked.columns)?;
        if !asked.relation.is_ordered() {
            answer.sort();
        }
        Ok(answer)
    }
}

/// sqlparser and polars panic on some of what they are given.
fn without_panic<T>(work: impl FnOnce() -> OrRefusal<T>) -> Result<T, String> {
    guarded(work)
        .ok_or("this query cannot be run: try writing it another way")?
        .map_err(|refusal| refusal.0)
}
