//! How the text of a query is parsed.
//!
//! sqlparser's DuckDB dialect groups some operators differently from DuckDB, and reads `1_000` as a 1
//! with an alias. Either would be a valid query with another meaning.

use std::any::TypeId;

use sqlparser::ast::{Expr, Query, Statement};
use sqlparser::dialect::{Dialect, DuckDbDialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use crate::query::refusal::{OrRefusal, quoted, refuse, unsupported};

/// DuckDB's forms that the parser does not know: their words, their name and what to write instead.
const UNPARSED: [(&[&str], &str, &str); 6] = [
    (
        &["USING", "SAMPLE"],
        "USING SAMPLE",
        "use ORDER BY with LIMIT",
    ),
    (&["ASOF"], "ASOF JOIN", super::refused::NEAREST_ROW),
    (&["EXCLUDE", "CURRENT"], "EXCLUDE in a frame", SUBTRACT),
    (&["EXCLUDE", "GROUP"], "EXCLUDE in a frame", SUBTRACT),
    (&["EXCLUDE", "TIES"], "EXCLUDE in a frame", SUBTRACT),
    (&["EXCLUDE", "NO"], "EXCLUDE in a frame", "leave it out"),
];
const SUBTRACT: &str = "take the rows' own values from the whole frame's";

fn has_words(sql: &str, words: &[&str]) -> bool {
    let upper = sql.to_uppercase();
    let all: Vec<&str> = upper.split_whitespace().collect();
    all.windows(words.len()).any(|some| some == words)
}

pub(super) fn parse(sql: &str) -> OrRefusal<Query> {
    let mut statements = match Parser::parse_sql(&Grammar, sql) {
        Ok(statements) => statements.into_iter(),
        Err(ParserError::RecursionLimitExceeded) => {
            return refuse("the query is nested too deeply: name its inner parts with WITH");
        }
        Err(ParserError::ParserError(cause) | ParserError::TokenizerError(cause)) => {
            if let Some((_, name, instead)) = UNPARSED.iter().find(|form| has_words(sql, form.0)) {
                return unsupported(name, instead);
            }
            return refuse(format!(
                "the SQL cannot be read ({cause}): mend it there, with the forms in docs/sql.md"
            ));
        }
    };
    match (statements.next(), statements.next()) {
        (Some(Statement::Query(query)), None) => Ok(*query),
        (Some(other), None) => unsupported(
            format!("the statement {}", quoted(other)),
            "write a SELECT, or give --schema to list the tables",
        ),
        (None, _) => refuse("the query is empty: write a SELECT"),
        _ => unsupported("more than one statement", "run each by itself"),
    }
}

#[derive(Debug)]
struct Grammar;

macro_rules! supports {
    ($($feature:ident),* $(,)?) => { $(fn $feature(&self) -> bool { true })* };
}

impl Dialect for Grammar {
    fn dialect(&self) -> TypeId {
        TypeId::of::<DuckDbDialect>()
    }

    fn is_identifier_start(&self, letter: char) -> bool {
        DuckDbDialect.is_identifier_start(letter)
    }

    fn is_identifier_part(&self, letter: char) -> bool {
        DuckDbDialect.is_identifier_part(letter)
    }

    // Some of these are parsed only so that they can be refused by name.
    supports!(
        allow_extract_custom,
        allow_extract_single_quotes,
        supports_comma_separated_trim,
        supports_filter_during_aggregation,
        supports_from_first_select,
        supports_group_by_expr,
        supports_nested_comments,
        supports_numeric_literal_underscores,
        supports_order_by_all,
        supports_projection_trailing_commas,
        supports_select_wildcard_exclude,
        supports_select_wildcard_rename,
        supports_select_wildcard_replace,
        supports_string_escape_constant,
        supports_window_clause_named_window_reference,
        supports_window_function_null_treatment_arg,
    );

    /// `LIKE`, `IN` and `BETWEEN` bind more tightly than comparisons do.
    fn prec_value(&self, precedence: Precedence) -> u8 {
        match precedence {
            Precedence::Like | Precedence::Between => DuckDbDialect.prec_value(Precedence::Eq) + 1,
            other => DuckDbDialect.prec_value(other),
        }
    }

    /// `||` binds less tightly than `+` does.
    fn get_next_precedence(&self, parser: &Parser<'_>) -> Option<Result<u8, ParserError>> {
        (parser.peek_token_ref().token == Token::StringConcat)
            .then(|| Ok(self.prec_value(Precedence::PlusMinus) - 1))
    }

    /// What `IS DISTINCT FROM` compares with ends at an `AND`. sqlparser would take all the rest.
    fn parse_infix(
        &self,
        parser: &mut Parser<'_>,
        left: &Expr,
        precedence: u8,
    ) -> Option<Result<Expr, ParserError>> {
        use Keyword::{DISTINCT, FROM, IS, NOT};
        let comparison = if parser.parse_keywords(&[IS, DISTINCT, FROM]) {
            Expr::IsDistinctFrom
        } else if parser.parse_keywords(&[IS, NOT, DISTINCT, FROM]) {
            Expr::IsNotDistinctFrom
        } else {
            return None;
        };
        let right = parser.parse_subexpr(precedence);
        Some(right.map(|right| comparison(Box::new(left.clone()), Box::new(right))))
    }
}
