//! The aggregates. Each is rewritten in terms of a few reducers, over groups and over windows alike.

use std::ops::RangeInclusive;

use super::Checker;
use super::call::WrittenCall;
use super::namespace::Namespace;
use super::order::sort_keys;
use crate::query::datum::{Datum, SqlType};
use crate::query::functions::arithmetic::Arithmetic;
use crate::query::functions::casts::{as_text, widen};
use crate::query::functions::numbers::tidy;
use crate::query::functions::{self, check_count, written_text};
use crate::query::refusal::{OrRefusal, refuse, unsupported};
use crate::query::relation::{Aggregate, Reducer, SortKey};
use crate::query::term::Term;

/// With more decimals than these in its share, a quantile's rank could overflow.
const SHARE_SCALE: i64 = 1_000_000_000;

#[derive(Clone, Copy, PartialEq)]
enum Summary {
    Count,
    CountIf,
    Sum,
    Mean,
    Extreme { is_max: bool },
    Truth { is_any: bool },
    AtExtreme { is_max: bool },
    Spread { taken_off: u8, is_root: bool },
    Median,
    Quantile { is_exact: bool },
    Joined,
}

const SUMMARIES: &[(&str, RangeInclusive<usize>, Summary)] = &[
    ("count", 0..=1, Summary::Count),
    ("count_if", 1..=1, Summary::CountIf),
    ("sum", 1..=1, Summary::Sum),
    ("avg mean", 1..=1, Summary::Mean),
    ("min any_value", 1..=1, Summary::Extreme { is_max: false }),
    ("max", 1..=1, Summary::Extreme { is_max: true }),
    ("bool_and", 1..=1, Summary::Truth { is_any: false }),
    ("bool_or", 1..=1, Summary::Truth { is_any: true }),
    (
        "arg_min min_by",
        2..=2,
        Summary::AtExtreme { is_max: false },
    ),
    ("arg_max max_by", 2..=2, Summary::AtExtreme { is_max: true }),
    ("var_samp variance", 1..=1, spread(1, false)),
    ("var_pop", 1..=1, spread(0, false)),
    ("stddev_samp stddev", 1..=1, spread(1, true)),
    ("stddev_pop", 1..=1, spread(0, true)),
    ("median", 1..=1, Summary::Median),
    (
        "quantile_cont percentile_cont",
        2..=2,
        Summary::Quantile { is_exact: false },
    ),
    (
        "quantile_disc percentile_disc quantile",
        2..=2,
        Summary::Quantile { is_exact: true },
    ),
    ("string_agg", 1..=2, Summary::Joined),
];

const fn spread(taken_off: u8, is_root: bool) -> Summary {
    Summary::Spread { taken_off, is_root }
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    SUMMARIES.iter().flat_map(|(names, ..)| names.split(' '))
}

/// Gives the column that will hold a reducer's result for a value, with these keys to sort it by.
type Reduce<'a> = dyn FnMut(Reducer, Term, Vec<SortKey>) -> OrRefusal<Term> + 'a;

impl Checker<'_> {
    pub(super) fn aggregate(
        &mut self,
        call: &WrittenCall<'_>,
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Term> {
        let name = call.name.as_str();
        let Some((_, takes, summary)) = SUMMARIES
            .iter()
            .find(|(names, ..)| names.split(' ').any(|its| its == name))
        else {
            return refuse(format!("there is no aggregate `{name}`"));
        };
        // Within an aggregate, a name is a column of the rows again.
        let having_keys = space.having_keys.take();
        let mut arguments = self.terms(call.arguments.iter().copied(), space)?;
        let order = sort_keys(call.order, |expr| self.term(expr, space))?;
        let within_group = sort_keys(call.within_group, |expr| self.term(expr, space))?;
        let filter = self.clause(call.filter, space)?;
        space.having_keys = having_keys;
        match (&within_group[..], name.starts_with("percentile")) {
            ([], false) => {}
            ([key], true) if !key.descending => arguments.insert(0, key.term.clone()),
            _ => {
                return unsupported(
                    format!("`{name}` in this form"),
                    "only percentile_cont and percentile_disc take WITHIN GROUP, with one rising key, and they need it",
                );
            }
        }
        check_count(name, arguments.len(), takes)?;
        if !order.is_empty() && *summary != Summary::Joined {
            return unsupported(
                format!("ORDER BY within `{name}`"),
                "leave it out, or use arg_min or arg_max",
            );
        }
        if call.is_distinct && matches!(summary, Summary::AtExtreme { .. }) {
            return unsupported(format!("DISTINCT within `{name}`"), "leave it out");
        }
        if call.is_distinct && order.iter().any(|key| key.term != arguments[0]) {
            return unsupported(
                "DISTINCT with ORDER BY something else",
                "order by the value itself",
            );
        }
        let window = call.over.map(|over| self.window(over, space)).transpose()?;
        let mut reduce = |reducer, value: Term, order| {
            let aggregate = Aggregate {
                reducer,
                value: match &filter {
                    Some(filter) => {
                        Term::choice(filter.clone(), value.clone(), Term::null(value.kind))
                    }
                    None => value,
                },
                is_distinct: call.is_distinct,
                order,
            };
            match &window {
                Some(window) => self.aggregate_over(name, aggregate, window, space),
                None => self.aggregate_of_group(aggregate, space),
            }
        };
        summary.rewritten(name, arguments, order, &mut reduce)
    }

    fn aggregate_of_group(
        &mut self,
        aggregate: Aggregate,
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Term> {
        for term in aggregate
            .order
            .iter()
            .map(|key| &key.term)
            .chain([&aggregate.value])
        {
            space.forbid_aggregates(term, "another aggregate")?;
        }
        let kind = aggregate.kind();
        Ok(Term::column(
            self.id_among(&mut space.aggregates, aggregate),
            kind,
        ))
    }
}

impl Summary {
    fn rewritten(
        self,
        name: &str,
        arguments: Vec<Term>,
        order: Vec<SortKey>,
        reduce: &mut Reduce<'_>,
    ) -> OrRefusal<Term> {
        let value = arguments.first().cloned().unwrap_or(Term::flag(true));
        let extreme = |is_max| {
            if is_max {
                Reducer::Greatest
            } else {
                Reducer::Least
            }
        };
        match self {
            Summary::Count => reduce(Reducer::Count, value, order),
            Summary::CountIf => sum(summable(name, widen(value, SqlType::Flag)?)?, reduce),
            Summary::Sum => sum(summable(name, value)?, reduce),
            Summary::Mean => in_floats(name, value, |value| {
                let total = reduce(Reducer::Sum, value.clone(), Vec::new())?;
                Arithmetic::Divide.of(total, reduce(Reducer::Count, value, order)?)
            }),
            Summary::Extreme { is_max } => reduce(extreme(is_max), value, order),
            Summary::Truth { is_any } => {
                reduce(extreme(is_any), widen(value, SqlType::Flag)?, order)
            }
            Summary::AtExtreme { is_max } => {
                let key = SortKey {
                    term: arguments[1].clone(),
                    descending: is_max,
                    nulls_first: false,
                };
                let value = Term::choice(key.term.is_null(), Term::null(value.kind), value);
                reduce(Reducer::First, value, vec![key])
            }
            Summary::Spread { taken_off, is_root } => {
                let variance = reduce(Reducer::Variance(taken_off), number(name, value)?, order)?;
                if is_root {
                    functions::call("sqrt", vec![variance])
                } else {
                    Ok(variance)
                }
            }
            Summary::Median => interpolated(name, value, 0.5, reduce),
            Summary::Quantile { is_exact } => {
                let billionths = share(name, &arguments[1])?;
                if is_exact {
                    return reduce(Reducer::Ranked(billionths, SHARE_SCALE), value, order);
                }
                interpolated(name, value, billionths as f64 / SHARE_SCALE as f64, reduce)
            }
            Summary::Joined => {
                let separator = arguments
                    .get(1)
                    .map(|term| written_text(term, "a separator"));
                let separator = separator.transpose()?.unwrap_or(",".into());
                reduce(Reducer::Joined(separator), as_text(value)?, order)
            }
        }
    }
}

/// A boolean counts as 0 or 1.
fn summable(name: &str, value: Term) -> OrRefusal<Term> {
    match value.kind {
        SqlType::Null => Ok(Term::null(SqlType::Integer)),
        SqlType::Flag => Ok(Term::call("bit", SqlType::Integer, vec![value], |row| {
            Ok(Datum::Integer(row[0].integer()))
        })),
        kind if kind.is_numeric() => Ok(value),
        kind => unsupported(
            format!("`{name}` of {kind}"),
            "make a number of it with CAST or epoch(), or use min, max or quantile_disc",
        ),
    }
}

fn number(name: &str, value: Term) -> OrRefusal<Term> {
    widen(summable(name, value)?, SqlType::Number)
}

fn sum(value: Term, reduce: &mut Reduce<'_>) -> OrRefusal<Term> {
    let total = reduce(Reducer::Sum, value, Vec::new())?;
    Ok(match total.kind {
        SqlType::Decimal(decimals) => Term::call("tidy", total.kind, vec![total], move |row| {
            Ok(Datum::Number(tidy(row[0].number(), decimals)))
        }),
        _ => total,
    })
}

/// An interval goes in as its seconds, and comes out as an interval again.
fn in_floats(
    name: &str,
    value: Term,
    summarise: impl FnOnce(Term) -> OrRefusal<Term>,
) -> OrRefusal<Term> {
    if value.kind != SqlType::Interval {
        return summarise(number(name, value)?);
    }
    let seconds = summarise(functions::call("epoch", vec![value])?)?;
    functions::call("to_seconds", vec![seconds])
}

fn interpolated(name: &str, value: Term, share: f64, reduce: &mut Reduce<'_>) -> OrRefusal<Term> {
    // Engines differ on whether what lies between two decimals is cut to their digits.
    if matches!(value.kind, SqlType::Decimal(_) | SqlType::Flag) {
        return unsupported(format!("`{name}` of {}", value.kind), "cast it to DOUBLE");
    }
    in_floats(name, value, |value| {
        reduce(Reducer::Interpolated(share), value, Vec::new())
    })
}

/// A quantile's share of the values, in billionths.
fn share(name: &str, term: &Term) -> OrRefusal<i64> {
    let share = widen(term.clone(), SqlType::Number).ok();
    let share = match share.as_ref().and_then(Term::as_constant) {
        Some(&Datum::Number(share)) => share,
        _ => f64::NAN,
    };
    let billionths = (share * SHARE_SCALE as f64).round();
    if (0.0..=1.0).contains(&share) && billionths / SHARE_SCALE as f64 == share {
        return Ok(billionths as i64);
    }
    unsupported(
        format!("this share in `{name}`"),
        "write one number from 0 to 1, with at most 9 decimals",
    )
}
