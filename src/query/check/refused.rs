//! What is refused, by name, and what to write in its place.

use sqlparser::ast::{BinaryOperator, Expr, Ident, Join, JoinOperator, ObjectName, TableFactor};

use crate::query::refusal::{OrRefusal, quoted, unsupported};

pub(super) const LEAVE_OUT: &str = "leave it out";
pub(super) const NEAREST_ROW: &str =
    "join on the keys, and keep the nearest row with QUALIFY row_number() OVER (...) = 1";
const ONE_GROUPING_EACH: &str = "write a SELECT for each grouping, and join them with UNION ALL";
const FIXED_TIME: &str =
    "an answer depends only on its inputs, so write the time out, or give --since";
const USE_REGEXP: &str = "use LIKE, ILIKE or regexp_matches(text, pattern)";

/// Refuses the first clause that the query has. Each comes with its name and the next step.
pub(super) fn if_any(clauses: &[(bool, &str, &str)]) -> OrRefusal<()> {
    match clauses.iter().find(|(is_there, ..)| *is_there) {
        Some((_, name, instead)) => unsupported(name, instead),
        None => Ok(()),
    }
}

/// A name of one part.
pub(super) fn unless_plain(name: &ObjectName) -> OrRefusal<&str> {
    match &name.0[..] {
        [part] if let Some(word) = part.as_ident() => unless_name(word),
        _ => unsupported(
            format!("the name {}", quoted(name)),
            "write its last part alone",
        ),
    }
}

/// sqlparser takes a string, or an operator that it does not know, for an alias.
pub(super) fn unless_name(word: &Ident) -> OrRefusal<&str> {
    match (word.quote_style, word.value.to_uppercase().as_str()) {
        (Some('"'), _) => Ok(&word.value),
        (Some(_), _) => unsupported(format!("{word} as a name"), "put a name in double quotes"),
        (None, "ISNULL" | "NOTNULL") => unsupported(quoted(word), "write IS NULL or IS NOT NULL"),
        (None, "ASOF" | "POSITIONAL") => unsupported(format!("{word} JOIN"), NEAREST_ROW),
        (None, _) => Ok(&word.value),
    }
}

pub(super) fn expression<T>(expr: &Expr) -> OrRefusal<T> {
    let (name, instead) = match expr {
        Expr::Rollup(_) => ("ROLLUP", ONE_GROUPING_EACH),
        Expr::Cube(_) => ("CUBE", ONE_GROUPING_EACH),
        Expr::GroupingSets(_) => ("GROUPING SETS", ONE_GROUPING_EACH),
        Expr::AnyOp { .. } => ("ANY", "use IN, or compare with min() or max()"),
        Expr::AllOp { .. } => ("ALL", "use NOT IN, or compare with min() or max()"),
        Expr::SimilarTo { .. } => ("SIMILAR TO", USE_REGEXP),
        Expr::RLike { .. } => ("REGEXP or RLIKE", USE_REGEXP),
        Expr::Collate { .. } => ("COLLATE", "use lower() to ignore case"),
        Expr::AtTimeZone { .. } => ("AT TIME ZONE", "times are in UTC, so add an INTERVAL"),
        Expr::Tuple(_) => (
            "a row of values",
            "use EXISTS, or count the rows of a SELECT DISTINCT",
        ),
        Expr::Array(_) | Expr::CompoundFieldAccess { .. } => (
            "a list or a subscript",
            "use IN (...), split_part or substr",
        ),
        _ => return unsupported(quoted(expr), "write it with the forms in docs/sql.md"),
    };
    unsupported(format!("{name}, in {},", quoted(expr)), instead)
}

pub(super) fn operator<T>(operator: &BinaryOperator) -> OrRefusal<T> {
    let symbol = operator.to_string();
    let instead = match symbol.as_str() {
        "^" => "use power(x, y)",
        _ if symbol.contains(char::is_alphabetic) => "use AND, OR and NOT",
        _ if symbol.contains('~') => USE_REGEXP,
        _ => "use + - * / // % || or a comparison",
    };
    unsupported(format!("the operator `{symbol}`"), instead)
}

pub(super) fn join<T>(join: &Join) -> OrRefusal<T> {
    let instead = match join.join_operator {
        JoinOperator::Semi(_) | JoinOperator::LeftSemi(_) => "use WHERE EXISTS (...)",
        JoinOperator::Anti(_) | JoinOperator::LeftAnti(_) => "use WHERE NOT EXISTS (...)",
        _ => "use an inner, LEFT, RIGHT or FULL JOIN with ON or USING, or a CROSS JOIN",
    };
    unsupported(quoted(join), instead)
}

pub(super) fn table<T>(table: &TableFactor) -> OrRefusal<T> {
    let instead = match table {
        TableFactor::Pivot { .. } => "write an aggregate with FILTER (WHERE ...) for each column",
        TableFactor::Derived { lateral: true, .. } => "use a subquery in SELECT, or a join",
        _ => {
            "read a table by its name alone, a subquery or VALUES, and take a part with WHERE or LIMIT"
        }
    };
    unsupported(format!("{} in FROM", quoted(table)), instead)
}

/// For the functions that people reach for, and that have another spelling here or none.
pub(super) fn instead_of_function(name: &str) -> Option<&'static str> {
    Some(match name {
        "now" | "today" | "current_date" | "current_timestamp" => FIXED_TIME,
        "random" | "uuid" => "an answer depends only on its inputs, so use ORDER BY and LIMIT",
        "first" | "last" => "rows have no order, so use arg_min(value, key) or arg_max(value, key)",
        "list" | "array_agg" => "use string_agg(value, ',' ORDER BY value)",
        "mode" => "count each value, and take the first with ORDER BY and LIMIT 1",
        "approx_count_distinct" => "use count(DISTINCT value)",
        "approx_quantile" => "use quantile_cont(value, share)",
        "to_char" | "date_format" => "use strftime(time, format)",
        "strptime" | "to_timestamp" => {
            "write TIMESTAMP '2025-03-04 15:00:00', and add to_seconds(n)"
        }
        "columns" => "name the columns, or use * EXCLUDE (...)",
        _ => return None,
    })
}
