//! Checks SQL against what is allowed, and rewrites it as plain steps.
//!
//! This is an allow-list. Each `match` on the syntax names the forms that it takes and refuses the rest,
//! and each clause is taken apart field by field, so a field that a new sqlparser adds does not compile
//! until someone decides about it. `tests/outside/test_sql.py` reads these files, and fails if a form
//! that they name is not among those that it compares with DuckDB. So the forms that are named only to
//! be refused are kept apart, in `refused.rs`.

mod aggregate;
mod call;
mod dialect;
mod expression;
mod from;
mod grouping;
mod literal;
mod namespace;
mod order;
mod outputs;
mod predicate;
mod refused;
mod select;
mod statement;
mod subquery;
mod window;

use std::collections::BTreeSet;
use std::rc::Rc;

use super::refusal::{OrRefusal, refuse};
use super::relation::{OutputColumn, Relation};
use super::term::ColumnId;

/// Checking and running recurse on the query. No query written by hand comes near this depth.
const DEEPEST: usize = 500;

pub(super) struct CheckedQuery {
    pub answer: Derived,
    /// The tables that it reads.
    pub tables: BTreeSet<&'static str>,
    pub used: BTreeSet<ColumnId>,
}

/// The rows of a query or of a part of one, with the names of their columns.
pub(super) struct Derived {
    pub relation: Relation,
    pub columns: Vec<OutputColumn>,
}

struct CommonTable {
    name: String,
    relation: Rc<Relation>,
    columns: Vec<OutputColumn>,
}

struct Checker<'a> {
    parameters: &'a [(String, String)],
    /// Those of each `WITH` that this part of the query is within, innermost last.
    common_tables: Vec<CommonTable>,
    tables: BTreeSet<&'static str>,
    used: BTreeSet<ColumnId>,
    ids: usize,
    depth: usize,
}

/// Each `$name` in `sql` takes its text from `parameters`.
pub(super) fn check(sql: &str, parameters: &[(String, String)]) -> OrRefusal<CheckedQuery> {
    let mut checker = Checker {
        parameters,
        common_tables: Vec::new(),
        tables: BTreeSet::new(),
        used: BTreeSet::new(),
        ids: 0,
        depth: 0,
    };
    let answer = checker.query(&dialect::parse(sql)?, None)?;
    Ok(CheckedQuery {
        answer,
        tables: checker.tables,
        used: checker.used,
    })
}

impl Checker<'_> {
    fn new_id(&mut self) -> ColumnId {
        self.ids += 1;
        ColumnId(self.ids)
    }

    fn deeper<T>(&mut self, check: impl FnOnce(&mut Self) -> OrRefusal<T>) -> OrRefusal<T> {
        if self.depth == DEEPEST {
            return too_intricate();
        }
        self.depth += 1;
        let checked = check(self);
        self.depth -= 1;
        checked
    }
}

fn too_intricate<T>() -> OrRefusal<T> {
    refuse("the query has too many parts within one another: shorten it, as with IN (...) or WITH")
}

/// Names are the same in any case, even in double quotes.
fn same_name(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}
