//! The types of SQL, and single values of them.

use std::borrow::Cow;
use std::fmt;

pub(super) const SECOND: i64 = 1_000_000;
pub(super) const MINUTE: i64 = 60 * SECOND;
pub(super) const HOUR: i64 = 60 * MINUTE;
pub(super) const DAY: i64 = 24 * HOUR;

/// A float holds no more decimal digits than these.
pub(super) const MOST_DECIMALS: u8 = 15;

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum SqlType {
    /// A bare `NULL`, which takes the type of whatever it meets.
    Null,
    Flag,
    Integer,
    /// With so many decimals, as `0.1` has. It is held as the nearest float, and rounded after each
    /// step, so that `3 * 0.1 = 0.3`.
    Decimal(u8),
    Number,
    Text,
    /// Held as microseconds since 1970, in UTC.
    Time,
    /// Held as the time of its midnight.
    Date,
    /// Held as microseconds.
    Interval,
}

impl SqlType {
    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Integer | Self::Decimal(_) | Self::Number)
    }

    /// The type that holds values of both.
    pub fn shared_with(self, other: SqlType) -> Option<SqlType> {
        use SqlType::*;
        match (self, other) {
            _ if self == other => Some(self),
            (Null, kind) | (kind, Null) => Some(kind),
            (Decimal(a), Decimal(b)) => Some(Decimal(a.max(b))),
            (Integer, kind) | (kind, Integer) if kind.is_numeric() => Some(kind),
            (Decimal(_), Number) | (Number, Decimal(_)) => Some(Number),
            (Date, Time) | (Time, Date) => Some(Time),
            _ => None,
        }
    }
}

impl fmt::Display for SqlType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Null => "NULL",
            Self::Flag => "a boolean",
            Self::Integer => "an integer",
            Self::Decimal(_) => "a decimal",
            Self::Number => "a number",
            Self::Text => "text",
            Self::Time => "a time",
            Self::Date => "a date",
            Self::Interval => "an interval",
        })
    }
}

/// One value, in the form that its type is held in.
#[derive(Clone, PartialEq, Debug)]
pub(super) enum Datum<'a> {
    Null,
    Flag(bool),
    Integer(i64),
    Number(f64),
    Text(Cow<'a, str>),
}

/// Types are checked before a query runs, so each of these meets only the form that it reads.
impl Datum<'_> {
    pub fn integer(&self) -> i64 {
        match *self {
            Datum::Integer(value) => value,
            Datum::Flag(flag) => flag.into(),
            _ => 0,
        }
    }

    pub fn number(&self) -> f64 {
        match *self {
            Datum::Number(value) => value,
            _ => self.integer() as f64,
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Datum::Text(text) => text,
            _ => "",
        }
    }

    pub fn of_text(text: impl Into<String>) -> Datum<'static> {
        Datum::Text(Cow::Owned(text.into()))
    }
}
