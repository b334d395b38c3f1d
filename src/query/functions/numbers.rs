//! Rounding, roots and logarithms.

use super::arithmetic::{Arithmetic, exact};
use super::casts::widen;
use super::{ScalarFunction, function, typed};
use crate::query::datum::{Datum, MOST_DECIMALS, SqlType};
use crate::query::refusal::{OrRefusal, unsupported};
use crate::query::term::Term;

pub(super) const FUNCTIONS: &[ScalarFunction] = &[
    function("abs", 1..=1, abs),
    function("sign", 1..=1, sign),
    function("round", 1..=2, round),
    function("floor", 1..=1, |terms| whole("floor", terms, f64::floor)),
    function("ceil ceiling", 1..=1, |terms| {
        whole("ceil", terms, f64::ceil)
    }),
    function("trunc", 1..=1, |terms| match terms[0].kind {
        SqlType::Integer => Ok(terms[0].clone()),
        _ => whole("trunc", terms, f64::trunc),
    }),
    function("mod", 2..=2, |terms| {
        Arithmetic::Remainder.of(terms[0].clone(), terms[1].clone())
    }),
    function("sqrt", 1..=1, |terms| real("sqrt", terms, f64::sqrt)),
    function("exp", 1..=1, |terms| real("exp", terms, f64::exp)),
    function("ln", 1..=1, |terms| real("ln", terms, f64::ln)),
    function("log log10", 1..=1, |terms| real("log", terms, f64::log10)),
    function("log2", 1..=1, |terms| real("log2", terms, f64::log2)),
    function("power pow", 2..=2, |terms| {
        let inputs = typed(terms, &[SqlType::Number; 2])?;
        Ok(Term::call("power", SqlType::Number, inputs, |row| {
            Ok(Datum::Number(row[0].number().powf(row[1].number())))
        }))
    }),
];

fn real(name: &'static str, terms: Vec<Term>, rule: fn(f64) -> f64) -> OrRefusal<Term> {
    let inputs = typed(terms, &[SqlType::Number])?;
    Ok(Term::call(name, SqlType::Number, inputs, move |row| {
        Ok(Datum::Number(rule(row[0].number())))
    }))
}

fn whole(name: &'static str, terms: Vec<Term>, rule: fn(f64) -> f64) -> OrRefusal<Term> {
    match terms[0].kind {
        SqlType::Decimal(_) => Ok(Term::call(name, SqlType::Decimal(0), terms, move |row| {
            Ok(Datum::Number(rule(row[0].number()) + 0.0))
        })),
        _ => real(name, terms, rule),
    }
}

/// The term in its own type if that is numeric.
fn numeric(term: &Term) -> OrRefusal<Term> {
    match term.kind {
        SqlType::Null => widen(term.clone(), SqlType::Integer),
        kind if kind.is_numeric() => Ok(term.clone()),
        _ => widen(term.clone(), SqlType::Number),
    }
}

fn abs(terms: Vec<Term>) -> OrRefusal<Term> {
    let value = numeric(&terms[0])?;
    let rule = |row: &[Datum<'_>]| match row[0] {
        Datum::Integer(value) => exact(value.checked_abs()),
        _ => Ok(Datum::Number(row[0].number().abs())),
    };
    Ok(Term::call("abs", value.kind, vec![value], rule))
}

fn sign(terms: Vec<Term>) -> OrRefusal<Term> {
    let inputs = vec![numeric(&terms[0])?];
    Ok(Term::call("sign", SqlType::Integer, inputs, |row| {
        let value = row[0].number();
        Ok(Datum::Integer(
            i64::from(value > 0.0) - i64::from(value < 0.0),
        ))
    }))
}

/// A half goes away from zero.
fn round(terms: Vec<Term>) -> OrRefusal<Term> {
    let most = i64::from(MOST_DECIMALS);
    let places = terms.get(1).map_or(Some(0), Term::as_written_integer);
    let Some(places) = places.filter(|places| (-most..=most).contains(places)) else {
        return unsupported(
            "this number of decimals",
            &format!("write a whole number from -{most} to {most}"),
        );
    };
    let value = numeric(&terms[0])?;
    let from = value.kind;
    let kind = match from {
        SqlType::Decimal(had) => SqlType::Decimal(had.min(places.max(0) as u8)),
        _ => from,
    };
    let inputs = vec![value, Term::integer(places)];
    let places = places as i32;
    Ok(Term::call("round", kind, inputs, move |row| match from {
        SqlType::Integer => exact(round_integer(row[0].integer(), places)),
        SqlType::Decimal(had) => Ok(Datum::Number(round_decimal(row[0].number(), had, places))),
        _ => Ok(Datum::Number(round_float(row[0].number(), places))),
    }))
}

fn round_integer(value: i64, places: i32) -> Option<i64> {
    let step = 10i64.pow(places.min(0).unsigned_abs());
    Some(value.checked_add(value.signum() * (step / 2))? / step * step)
}

fn round_float(value: f64, places: i32) -> f64 {
    let scale = 10f64.powi(places.abs());
    let rounded = if places < 0 {
        (value / scale).round() * scale
    } else {
        (value * scale).round() / scale
    };
    if rounded.is_finite() { rounded } else { value }
}

/// It goes by the decimal's digits: 1.005 rounds up, though the nearest float is below it.
pub(super) fn round_decimal(value: f64, had: u8, places: i32) -> f64 {
    let scale = 10f64.powi(had.into());
    let dropped = (i32::from(had) - places).max(0);
    round_float((value * scale).round(), -dropped) / scale + 0.0
}

/// A decimal without its point, for the uses in which its very last digit shows.
pub(super) fn units(value: f64, decimals: u8) -> OrRefusal<f64> {
    let units = (value * 10f64.powi(decimals.into())).round();
    if units.abs() >= 10f64.powi(MOST_DECIMALS.into()) {
        return unsupported(
            format!("`%` or text of a decimal with more than {MOST_DECIMALS} digits"),
            "use integers, or cast it to DOUBLE",
        );
    }
    Ok(units)
}

/// The float nearest to a decimal. Adding zero takes the sign off a zero, which no decimal has.
pub(in crate::query) fn tidy(value: f64, decimals: u8) -> f64 {
    round_float(value, decimals.into()) + 0.0
}
