//! Why a query gets no answer.

use std::fmt::Display;

use polars::prelude::PolarsError;

/// Of the SQL that a message quotes, in characters. The construct can be the whole query.
const LONGEST_QUOTE: usize = 80;

/// The reason and the next step, as the user reads them.
#[derive(Debug)]
pub(super) struct Refusal(pub String);

pub(super) type OrRefusal<T> = Result<T, Refusal>;

pub(super) fn refuse<T>(message: impl Into<String>) -> OrRefusal<T> {
    Err(Refusal(message.into()))
}

/// For SQL that may well be valid, and is not among what is known to be answered rightly.
pub(super) fn unsupported<T>(construct: impl Display, instead: &str) -> OrRefusal<T> {
    refuse(format!("{construct} is not supported: {instead}"))
}

pub(super) fn quoted(sql: impl Display) -> String {
    let sql = sql.to_string();
    match sql.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("`{}...`", &sql[..end]),
        None => format!("`{}`", sql.trim()),
    }
}

pub(super) fn too_many_pairs() -> Refusal {
    Refusal("the join has more than the limit of 4 billion rows: add a condition to it".into())
}

impl From<PolarsError> for Refusal {
    fn from(error: PolarsError) -> Refusal {
        let text = error.to_string();
        if text.contains("more rows than fits") {
            return too_many_pairs();
        }
        // The lines after the first are polars' own plan.
        let cause = text.lines().next().unwrap_or_default();
        Refusal(format!(
            "polars cannot run this query ({cause}): try writing it another way"
        ))
    }
}
