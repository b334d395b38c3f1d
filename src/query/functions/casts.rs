//! From one type to another: of itself where nothing is lost, and otherwise by `CAST`.

use std::sync::LazyLock;

use regex::Regex;

use super::numbers::{round_decimal, tidy, units};
use super::times;
use crate::error::pattern;
use crate::query::datum::{DAY, Datum, SqlType};
use crate::query::refusal::{OrRefusal, quoted, refuse, unsupported};
use crate::query::term::Term;

/// The term as a type that loses nothing of it. Text in quotes is read as that type.
pub(in crate::query) fn widen(term: Term, kind: SqlType) -> OrRefusal<Term> {
    if term.kind == kind {
        return Ok(term);
    }
    if let Some(text) = term.as_written_text() {
        return read_constant(text, kind);
    }
    match (term.kind, term.as_constant()) {
        (SqlType::Null, _) => Ok(Term::null(kind)),
        (from, _) if from.shared_with(kind) != Some(kind) => refuse(format!(
            "{from} is given where {kind} is needed: convert it with CAST"
        )),
        (SqlType::Integer, Some(&Datum::Integer(value))) => {
            Ok(Term::constant(Datum::Number(value as f64), kind))
        }
        (SqlType::Integer, _) => Ok(Term::call("widen", kind, vec![term], |row| {
            Ok(Datum::Number(row[0].number()))
        })),
        _ if term.as_constant().is_some() => Ok(term.read_as(kind)),
        // The term itself stays as it is, for `GROUP BY` to find.
        _ => Ok(Term::choice(Term::flag(false), Term::null(kind), term)),
    }
}

/// The type that all the terms can be widened to.
pub(in crate::query) fn shared_type(terms: &[Term]) -> OrRefusal<SqlType> {
    let is_written = |term: &Term| term.as_written_text().is_some();
    let mut kind = SqlType::Null;
    for term in terms.iter().filter(|term| !is_written(term)) {
        let Some(shared) = kind.shared_with(term.kind) else {
            return unsupported(
                format!("mixing {kind} with {}", term.kind),
                "convert one of them with CAST",
            );
        };
        kind = shared;
    }
    let is_text = kind == SqlType::Null && terms.iter().any(is_written);
    Ok(if is_text { SqlType::Text } else { kind })
}

pub(in crate::query) fn alike(terms: Vec<Term>) -> OrRefusal<Vec<Term>> {
    let kind = shared_type(&terms)?;
    terms.into_iter().map(|term| widen(term, kind)).collect()
}

fn read_constant(text: &str, kind: SqlType) -> OrRefusal<Term> {
    let (value, example) = match kind {
        SqlType::Integer => (text.parse().ok().map(Datum::Integer), "12"),
        SqlType::Number => (text.parse().ok().map(Datum::Number), "1.5"),
        SqlType::Flag => (text.parse().ok().map(Datum::Flag), "true"),
        SqlType::Time => (
            times::read_time(text).map(Datum::Integer),
            "'2025-03-04 15:00:00', in UTC",
        ),
        SqlType::Date => (times::read_date(text).map(Datum::Integer), "'2025-03-04'"),
        SqlType::Interval => (
            times::read_interval(text).map(Datum::Integer),
            "INTERVAL '90 minutes', in seconds, minutes, hours, days or weeks",
        ),
        _ => (None, "1.5, with no quotes"),
    };
    match value {
        Some(value) => Ok(Term::constant(value, kind)),
        None => refuse(format!(
            "{} cannot be read as {kind}: write it like {example}",
            quoted(text)
        )),
    }
}

/// What a `CAST` asks for.
#[derive(Clone, Copy)]
pub(in crate::query) struct CastTarget {
    pub kind: SqlType,
    /// The least and the greatest value of an integer, or of a decimal without its point.
    pub range: (i64, i64),
    /// `TRY_CAST` gives NULL for a value that does not fit.
    pub is_lenient: bool,
}

pub(in crate::query) fn cast(term: Term, target: CastTarget) -> OrRefusal<Term> {
    use SqlType::*;
    match (term.kind, target.kind) {
        (Null, kind) => Ok(Term::null(kind)),
        (_, Text) => as_text(term),
        (Flag | Integer | Decimal(_) | Number, Integer | Decimal(_) | Number)
        | (Text, Integer | Number) => Ok(as_number(term, target)),
        (Integer | Decimal(_) | Number, Flag) => Ok(Term::call("flag", Flag, vec![term], |row| {
            Ok(Datum::Flag(row[0].number() != 0.0))
        })),
        (Time, Date) => Ok(Term::call("date", Date, vec![term], |row| {
            times::floor_to(row[0].integer(), DAY, 0).map(Datum::Integer)
        })),
        (from, to) if from.shared_with(to) == Some(to) => widen(term, to),
        (Text, to) if term.as_written_text().is_some() => widen(term, to),
        (from, to) => unsupported(
            format!("a cast from {from} to {to}"),
            "use epoch() for the seconds of a time or an interval, and cast text to BIGINT or DOUBLE only",
        ),
    }
}

fn as_number(term: Term, target: CastTarget) -> Term {
    let (from, (least, most)) = (term.kind, target.range);
    let inputs = vec![term, Term::integer(most), Term::flag(target.is_lenient)];
    // The greatest BIGINT rounds up as a float, so the test is of the value after it.
    let fits = move |whole: f64| whole >= least as f64 && whole < most as f64 + 1.0;
    Term::call("cast", target.kind, inputs, move |row| {
        let value = match (&row[0], target.kind) {
            (Datum::Text(text), kind) => read_number(text.trim_ascii(), kind)?,
            (value, SqlType::Number) => Some(Datum::Number(value.number())),
            (value, SqlType::Decimal(decimals)) => {
                let rounded = match from {
                    SqlType::Decimal(had) => round_decimal(value.number(), had, decimals.into()),
                    _ => tidy(value.number(), decimals),
                };
                fits((rounded * 10f64.powi(decimals.into())).round())
                    .then_some(Datum::Number(rounded))
            }
            (&Datum::Number(value), _) => {
                let whole = match from {
                    SqlType::Number => value.round_ties_even(),
                    _ => value.round(),
                };
                fits(whole).then_some(Datum::Integer(whole as i64))
            }
            (value, _) => Some(Datum::Integer(value.integer())),
        };
        let in_range = |value: &Datum<'_>| match value {
            Datum::Integer(whole) => (least..=most).contains(whole),
            _ => true,
        };
        match value.filter(in_range) {
            Some(value) => Ok(value),
            None if target.is_lenient => Ok(Datum::Null),
            None => refuse(format!(
                "{} does not fit the type that it is cast to: use a wider type, or TRY_CAST to get NULL",
                quoted(printed(&row[0], from)?)
            )),
        }
    })
}

/// None if the text is no number. A form that is one to some engines and not to others is refused.
fn read_number(text: &str, kind: SqlType) -> OrRefusal<Option<Datum<'static>>> {
    static LIKE_A_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)^[+-]?(0[xb][0-9a-f_]+|(\.?[0-9][0-9_]*|[0-9][0-9_]*\.[0-9_]*)(e[+-]?[0-9_.]*)?)$",
        )
    });
    let value = match kind {
        SqlType::Integer => text.parse().ok().map(Datum::Integer),
        _ => text.parse().ok().map(Datum::Number),
    };
    if value.is_none() && LIKE_A_NUMBER.is_match(text) {
        return unsupported(
            format!("reading {} as {kind}", quoted(text)),
            "cast a fraction to DOUBLE, and leave out other forms with WHERE",
        );
    }
    Ok(value)
}

pub(in crate::query) fn as_text(term: Term) -> OrRefusal<Term> {
    match term.kind {
        SqlType::Null => Ok(Term::null(SqlType::Text)),
        // Text that was cast is no longer read as a number or a time where it meets one.
        SqlType::Text if term.as_constant().is_none() => Ok(term),
        SqlType::Interval => unsupported("an interval as text", "use epoch() for its seconds"),
        kind => Ok(Term::call("text", SqlType::Text, vec![term], move |row| {
            printed(&row[0], kind).map(Datum::of_text)
        })),
    }
}

pub(in crate::query) fn printed(value: &Datum<'_>, kind: SqlType) -> OrRefusal<String> {
    Ok(match kind {
        SqlType::Flag => (value.integer() != 0).to_string(),
        SqlType::Integer => value.integer().to_string(),
        SqlType::Decimal(decimals) => {
            units(value.number(), decimals)?;
            format!("{:.*}", usize::from(decimals), value.number())
        }
        SqlType::Number => printed_float(value.number()),
        SqlType::Date => times::calendar(value)?.date().to_string(),
        SqlType::Time => {
            let text = times::calendar(value)?.format("%F %T%.6f").to_string();
            text.trim_end_matches('0').trim_end_matches('.').to_owned()
        }
        _ => value.text().to_owned(),
    })
}

/// The shortest digits that read back, with a sign and two digits in any exponent.
fn printed_float(value: f64) -> String {
    let text = format!("{value:?}").to_lowercase();
    let parts = text.split_once('e');
    match parts.and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => text,
    }
}
