//! `+`, `-`, `*`, `/`, `//` and `%`, on numbers and on times.

use super::casts::{alike, shared_type, widen};
use super::numbers::{tidy, units};
use crate::query::datum::{DAY, Datum, MOST_DECIMALS, SqlType};
use crate::query::refusal::{OrRefusal, refuse, unsupported};
use crate::query::term::Term;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::query) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// Of two integers it drops the fraction. Of any others it is `Divide`.
    DivideWhole,
    Remainder,
}

impl Arithmetic {
    fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::DivideWhole => "//",
            Self::Remainder => "%",
        }
    }

    pub fn of(self, left: Term, right: Term) -> OrRefusal<Term> {
        let is_temporal =
            |term: &Term| matches!(term.kind, SqlType::Time | SqlType::Date | SqlType::Interval);
        if is_temporal(&left) || is_temporal(&right) {
            return self.of_times(left, right);
        }
        let decimals = |term: &Term| match term.kind {
            SqlType::Decimal(decimals) => decimals,
            _ => 0,
        };
        let product_decimals = decimals(&left) + decimals(&right);
        let kinds = (left.kind, right.kind);
        let inputs = vec![left, right];
        let kind = match (self, shared_type(&inputs)?) {
            (_, SqlType::Flag | SqlType::Text) => return self.mismatch(kinds),
            (_, SqlType::Null) => return Ok(Term::null(SqlType::Integer)),
            (Self::Divide, _) | (Self::DivideWhole, SqlType::Decimal(_)) => SqlType::Number,
            (Self::Multiply, SqlType::Decimal(_)) if product_decimals > MOST_DECIMALS => {
                SqlType::Number
            }
            (Self::Multiply, SqlType::Decimal(_)) => SqlType::Decimal(product_decimals),
            (_, kind) => kind,
        };
        let inputs = alike(inputs)?;
        if kind == SqlType::Integer {
            return Ok(self.on_integers(kind, inputs));
        }
        Ok(Term::call(self.symbol(), kind, inputs, move |row| {
            let (a, b) = (row[0].number(), row[1].number());
            Ok(Datum::Number(match (self, kind) {
                (Self::Remainder, SqlType::Decimal(decimals)) => decimal_remainder(a, b, decimals)?,
                (Self::DivideWhole, _) if b == 0.0 => return by_zero(),
                (_, SqlType::Decimal(decimals)) => tidy(self.on_floats(a, b), decimals),
                _ => self.on_floats(a, b),
            }))
        }))
    }

    fn on_floats(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide | Self::DivideWhole => a / b,
            Self::Remainder => a % b,
        }
    }

    /// On two inputs that are held as integers.
    pub fn on_integers(self, kind: SqlType, inputs: Vec<Term>) -> Term {
        Term::call(self.symbol(), kind, inputs, move |row| {
            let (a, b) = (row[0].integer(), row[1].integer());
            exact(match self {
                Self::Add => a.checked_add(b),
                Self::Subtract => a.checked_sub(b),
                Self::Multiply => a.checked_mul(b),
                _ if b == 0 => return by_zero(),
                Self::Divide | Self::DivideWhole => a.checked_div(b),
                Self::Remainder => a.checked_rem(b),
            })
        })
    }

    fn of_times(self, left: Term, right: Term) -> OrRefusal<Term> {
        use SqlType::{Date, Integer, Interval, Text, Time};
        let days = |count| Self::Multiply.on_integers(Interval, vec![count, Term::integer(DAY)]);
        let (kind, inputs) = match (left.kind, self, right.kind) {
            (Time | Date, Self::Add | Self::Subtract, Interval)
            | (Interval, Self::Add, Time | Date) => (Time, vec![left, right]),
            (Date, Self::Subtract, Date) => {
                let length = self.on_integers(Interval, vec![left, right]);
                (Integer, vec![length, Term::integer(DAY)])
            }
            (Time | Date, Self::Subtract, Time | Date)
            | (Interval, Self::Add | Self::Subtract, Interval)
            | (Interval, Self::Multiply, Integer)
            | (Integer, Self::Multiply, Interval) => (Interval, vec![left, right]),
            (Time, Self::Subtract, Text) => (Interval, vec![left, widen(right, Time)?]),
            (Date, Self::Add | Self::Subtract, Integer) => (Date, vec![left, days(right)]),
            (a, _, b) => return self.mismatch((a, b)),
        };
        let last_step = if kind == Integer {
            Self::DivideWhole
        } else {
            self
        };
        Ok(last_step.on_integers(kind, inputs))
    }

    fn mismatch(self, (left, right): (SqlType, SqlType)) -> OrRefusal<Term> {
        unsupported(
            format!("`{}` between {left} and {right}", self.symbol()),
            "make numbers of them with CAST or epoch(), add an INTERVAL to a time, or join text with ||",
        )
    }
}

pub(in crate::query) fn negative(term: Term) -> OrRefusal<Term> {
    match (term.kind, term.as_constant()) {
        // A constant stays one, for the clauses that take nothing else.
        (SqlType::Integer, Some(&Datum::Integer(value))) => {
            Ok(Term::constant(exact(value.checked_neg())?, term.kind))
        }
        (SqlType::Decimal(_), Some(&Datum::Number(value))) => {
            Ok(Term::constant(Datum::Number(0.0 - value), term.kind))
        }
        _ => Arithmetic::Multiply.of(term, Term::integer(-1)),
    }
}

/// Worked in whole units of the last decimal, as `0.3 % 0.1` is nearly 0.1 in floats.
fn decimal_remainder(a: f64, b: f64, decimals: u8) -> OrRefusal<f64> {
    if b == 0.0 {
        return by_zero();
    }
    let remainder = units(a, decimals)? % units(b, decimals)?;
    Ok(remainder / 10f64.powi(decimals.into()) + 0.0)
}

fn by_zero<T>() -> OrRefusal<T> {
    refuse("`//` or `%` divides by zero: write the divisor as nullif(x, 0) to get NULL")
}

pub(in crate::query) fn exact(value: Option<i64>) -> OrRefusal<Datum<'static>> {
    value.map_or_else(overflow, |value| Ok(Datum::Integer(value)))
}

pub(in crate::query) fn overflow<T>() -> OrRefusal<T> {
    refuse("an integer overflows 64 bits: cast what goes into it to DOUBLE")
}
