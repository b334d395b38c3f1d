//! Constants, parameters and the names of types.

use sqlparser::ast::{DataType, ExactNumberInfo, Interval, TimezoneInfo, Value};

use super::Checker;
use super::namespace::Namespace;
use crate::query::datum::{Datum, MOST_DECIMALS, SqlType};
use crate::query::functions::arithmetic::Arithmetic;
use crate::query::functions::casts::{CastTarget, widen};
use crate::query::functions::times::unit_length;
use crate::query::refusal::{OrRefusal, quoted, refuse, unsupported};
use crate::query::term::Term;

/// The digits and the decimals of a `DECIMAL` that names neither. No more digits fit an integer.
const PLAIN_DECIMAL: (u64, i64) = (18, 3);

impl Checker<'_> {
    pub(super) fn literal(&self, value: &Value) -> OrRefusal<Term> {
        match value {
            Value::Null => Ok(Term::null(SqlType::Null)),
            Value::Boolean(flag) => Ok(Term::flag(*flag)),
            Value::Number(digits, false) => number(&digits.replace('_', "")),
            Value::SingleQuotedString(text) => Ok(Term::text(text)),
            Value::Placeholder(name) if let Some(name) = name.strip_prefix('$') => {
                match self.parameters.iter().rfind(|(given, _)| given == name) {
                    Some((_, text)) => Ok(Term::text(text)),
                    None => refuse(format!(
                        "the query needs a value: give --param {name}=VALUE"
                    )),
                }
            }
            _ => unsupported(
                format!("the constant {}", quoted(value)),
                "write a plain number, text in single quotes, or $name",
            ),
        }
    }

    pub(super) fn interval(
        &mut self,
        interval: &Interval,
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Term> {
        let refusal = || {
            unsupported(
                quoted(interval),
                "give a whole number of seconds, minutes, hours, days or weeks, or use date_trunc for months and years",
            )
        };
        let Interval {
            value,
            leading_field,
            leading_precision: None,
            last_field: None,
            fractional_seconds_precision: None,
        } = interval
        else {
            return refusal();
        };
        let value = self.term(value, space)?;
        let Some(unit) = leading_field else {
            return widen(value, SqlType::Interval).or_else(|_| refusal());
        };
        match (
            widen(value, SqlType::Integer),
            unit_length(&unit.to_string()),
        ) {
            (Ok(count), Some(length)) => Ok(Arithmetic::Multiply
                .on_integers(SqlType::Interval, vec![count, Term::integer(length)])),
            _ => refusal(),
        }
    }
}

fn number(digits: &str) -> OrRefusal<Term> {
    if let Ok(whole) = digits.parse() {
        return Ok(Term::integer(whole));
    }
    let decimals = digits.split_once('.').map(|(_, decimals)| decimals.len());
    let kind = match decimals {
        _ if digits.contains(['e', 'E']) => Some(SqlType::Number),
        Some(decimals) if decimals > MOST_DECIMALS.into() => Some(SqlType::Number),
        decimals => decimals.map(|decimals| SqlType::Decimal(decimals as u8)),
    };
    match (digits.parse(), kind) {
        (Ok(value), Some(kind)) => Ok(Term::constant(Datum::Number(value), kind)),
        _ => unsupported(
            format!("the number {}", quoted(digits)),
            "an integer has 64 bits, so write it like 1e20",
        ),
    }
}

pub(super) fn cast_target(written: &DataType, is_lenient: bool) -> OrRefusal<CastTarget> {
    let refusal = || {
        unsupported(
            format!("the type {}", quoted(written)),
            "use BIGINT, INTEGER, DOUBLE, DECIMAL(18, 3), VARCHAR, BOOLEAN, DATE or TIMESTAMP",
        )
    };
    let mut range = (i64::MIN, i64::MAX);
    let kind = match written {
        DataType::BigInt(None) => SqlType::Integer,
        DataType::Int(None) | DataType::Integer(None) => {
            range = (i32::MIN.into(), i32::MAX.into());
            SqlType::Integer
        }
        DataType::Double(ExactNumberInfo::None)
        | DataType::DoublePrecision
        | DataType::Float(ExactNumberInfo::None)
        | DataType::Real => SqlType::Number,
        DataType::Decimal(size) | DataType::Numeric(size) => {
            let (digits, decimals) = match *size {
                ExactNumberInfo::None => PLAIN_DECIMAL,
                ExactNumberInfo::Precision(digits) => (digits, 0),
                ExactNumberInfo::PrecisionAndScale(digits, decimals) => (digits, decimals),
            };
            if !(0..=MOST_DECIMALS.into()).contains(&decimals) {
                return refusal();
            }
            if digits <= PLAIN_DECIMAL.0 {
                let most = 10i64.pow(digits as u32) - 1;
                range = (-most, most);
            } else if is_lenient {
                return refusal();
            }
            SqlType::Decimal(decimals as u8)
        }
        DataType::Text | DataType::Varchar(None) | DataType::String(None) => SqlType::Text,
        DataType::Boolean | DataType::Bool => SqlType::Flag,
        DataType::Date => SqlType::Date,
        DataType::Timestamp(None, TimezoneInfo::None) | DataType::Datetime(None) => SqlType::Time,
        DataType::Interval {
            fields: None,
            precision: None,
        } => SqlType::Interval,
        _ => return refusal(),
    };
    Ok(CastTarget {
        kind,
        range,
        is_lenient,
    })
}
