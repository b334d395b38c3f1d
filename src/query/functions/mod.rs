//! The functions and operators that work on one row at a time.
//!
//! polars' own differ from SQL's at the edges: its integers wrap round, its division by a constant
//! multiplies by the inverse, and its casts cut where SQL rounds. So each rule is written out here.

pub(super) mod arithmetic;
pub(super) mod casts;
pub(super) mod choices;
pub(super) mod numbers;
pub(super) mod patterns;
pub(super) mod text;
pub(super) mod times;

use std::ops::RangeInclusive;

use super::datum::SqlType;
use super::refusal::{OrRefusal, refuse, unsupported};
use super::term::Term;

pub(super) struct ScalarFunction {
    /// With spaces between them.
    names: &'static str,
    arguments: RangeInclusive<usize>,
    build: fn(Vec<Term>) -> OrRefusal<Term>,
}

const fn function(
    names: &'static str,
    arguments: RangeInclusive<usize>,
    build: fn(Vec<Term>) -> OrRefusal<Term>,
) -> ScalarFunction {
    ScalarFunction {
        names,
        arguments,
        build,
    }
}

fn all() -> impl Iterator<Item = &'static ScalarFunction> {
    [
        choices::FUNCTIONS,
        numbers::FUNCTIONS,
        text::FUNCTIONS,
        patterns::FUNCTIONS,
        times::FUNCTIONS,
    ]
    .into_iter()
    .flatten()
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    all().flat_map(|function| function.names.split(' '))
}

/// `name` is one of [`names`].
pub(super) fn call(name: &str, arguments: Vec<Term>) -> OrRefusal<Term> {
    let Some(function) = all().find(|function| function.names.split(' ').any(|its| its == name))
    else {
        return refuse(format!("there is no function `{name}`"));
    };
    check_count(name, arguments.len(), &function.arguments)?;
    (function.build)(arguments).or_else(|cause| refuse(format!("in `{name}`, {}", cause.0)))
}

pub(super) fn check_count(
    name: &str,
    given: usize,
    takes: &RangeInclusive<usize>,
) -> OrRefusal<()> {
    let counts = match (*takes.start(), *takes.end()) {
        _ if takes.contains(&given) => return Ok(()),
        (least, usize::MAX) => format!("at least {least}"),
        (least, most) if least == most => least.to_string(),
        (least, most) => format!("{least} to {most}"),
    };
    let plural = if given == 1 { "" } else { "s" };
    unsupported(
        format!("`{name}` with {given} argument{plural}"),
        &format!("give it {counts}"),
    )
}

/// Each argument as the type in the same place.
fn typed(arguments: Vec<Term>, kinds: &[SqlType]) -> OrRefusal<Vec<Term>> {
    arguments
        .into_iter()
        .zip(kinds)
        .map(|(argument, &kind)| casts::widen(argument, kind))
        .collect()
}

/// The text of an argument that has to be the same for every row.
pub(super) fn written_text(term: &Term, what: &str) -> OrRefusal<String> {
    match term.as_written_text() {
        Some(text) => Ok(text.to_owned()),
        None => unsupported(
            format!("{what} that is not constant text"),
            "write it out in single quotes",
        ),
    }
}
