//! Functions of times, dates and intervals. All are in UTC.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

use super::arithmetic::{exact, overflow};
use super::casts::{CastTarget, cast, widen};
use super::{ScalarFunction, function, typed, written_text};
use crate::query::datum::SqlType::{Date, Integer, Interval, Number, Text, Time};
use crate::query::datum::{DAY, Datum, HOUR, MINUTE, SECOND};
use crate::query::refusal::{OrRefusal, quoted, refuse, unsupported};
use crate::query::term::Term;

/// Weeks and buckets are counted from Monday 3 January 2000, as DuckDB counts them.
const FIRST_MONDAY: i64 = 10_959 * DAY;

/// The units of fixed length.
const UNITS: [(&str, i64); 6] = [
    ("millisecond", SECOND / 1000),
    ("second", SECOND),
    ("minute", MINUTE),
    ("hour", HOUR),
    ("day", DAY),
    ("week", 7 * DAY),
];
const MONTHS: [(&str, u32); 3] = [("month", 1), ("quarter", 3), ("year", 12)];

type PartOfTime = (&'static str, fn(NaiveDateTime) -> i64);

const PARTS: [PartOfTime; 12] = [
    ("year", |at| at.year().into()),
    ("isoyear", |at| at.iso_week().year().into()),
    ("quarter", |at| (at.month0() / 3 + 1).into()),
    ("month", |at| at.month().into()),
    ("week", |at| at.iso_week().week().into()),
    ("day", |at| at.day().into()),
    ("doy", |at| at.ordinal().into()),
    ("dow", |at| at.weekday().num_days_from_sunday().into()),
    ("isodow", |at| at.weekday().number_from_monday().into()),
    ("hour", |at| at.hour().into()),
    ("minute", |at| at.minute().into()),
    ("second", |at| at.second().into()),
];

/// The letters after `%` that mean the same to chrono and to DuckDB.
const FORMAT_LETTERS: &str = "YymdHIMSpjaAbBuwGV%";

pub(super) const FUNCTIONS: &[ScalarFunction] = &[
    function("date_part datepart", 2..=2, |terms| {
        part(&unit_name(&terms[0])?, &terms[1])
    }),
    function("year", 1..=1, |terms| part("year", &terms[0])),
    function("quarter", 1..=1, |terms| part("quarter", &terms[0])),
    function("month", 1..=1, |terms| part("month", &terms[0])),
    function("week", 1..=1, |terms| part("week", &terms[0])),
    function("day", 1..=1, |terms| part("day", &terms[0])),
    function("dayofweek", 1..=1, |terms| part("dow", &terms[0])),
    function("isodow", 1..=1, |terms| part("isodow", &terms[0])),
    function("hour", 1..=1, |terms| part("hour", &terms[0])),
    function("minute", 1..=1, |terms| part("minute", &terms[0])),
    function("second", 1..=1, |terms| part("second", &terms[0])),
    function("epoch", 1..=1, |terms| part("epoch", &terms[0])),
    function("date", 1..=1, |terms| {
        let target = CastTarget {
            kind: Date,
            range: (0, 0),
            is_lenient: false,
        };
        cast(terms[0].clone(), target)
    }),
    function("date_trunc", 2..=2, truncate),
    function("date_diff datediff", 3..=3, difference),
    function("time_bucket", 2..=2, bucket),
    function("strftime", 2..=2, formatted),
    function("dayname", 1..=1, |terms| {
        formatted(vec![terms[0].clone(), Term::text("%A")])
    }),
    function("to_seconds", 1..=1, |terms| {
        let inputs = typed(terms, &[Number])?;
        Ok(Term::call("to_seconds", Interval, inputs, |row| {
            let micros = (row[0].number() * SECOND as f64).round_ties_even();
            exact((micros.abs() < i64::MAX as f64).then_some(micros as i64))
        }))
    }),
];

pub(super) fn calendar(time: &Datum<'_>) -> OrRefusal<NaiveDateTime> {
    match DateTime::from_timestamp_micros(time.integer()) {
        Some(at) if (1..=9999).contains(&at.year()) => Ok(at.naive_utc()),
        _ => refuse("a time lies outside the years 1 to 9999: leave it out with WHERE"),
    }
}

fn micros(at: NaiveDateTime) -> i64 {
    at.and_utc().timestamp_micros()
}

pub(super) fn read_date(text: &str) -> Option<i64> {
    read_time(text).filter(|time| time % DAY == 0)
}

pub(super) fn read_time(text: &str) -> Option<i64> {
    let (date, clock) = text.split_once([' ', 'T']).unwrap_or((text, "00:00"));
    let date = NaiveDate::parse_from_str(date, "%Y-%m-%d").ok()?;
    let in_utc = |zone| clock.strip_suffix(zone);
    let clock = ["Z", "+00:00", "+00"]
        .into_iter()
        .find_map(in_utc)
        .unwrap_or(clock);
    let read = |form| NaiveTime::parse_from_str(clock, form).ok();
    let clock = ["%H:%M:%S%.f", "%H:%M"].into_iter().find_map(read)?;
    // A year of two digits and a leap second are read differently by each engine.
    let is_plain = date.year() >= 1000 && clock.nanosecond() < 1_000_000_000;
    is_plain.then(|| micros(date.and_time(clock)))
}

/// Whole counts with their units, as in `1 hour 30 minutes`.
pub(super) fn read_interval(text: &str) -> Option<i64> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let mut lengths = words.chunks(2).map(|pair| {
        let count: i64 = pair[0].parse().ok()?;
        count.checked_mul(unit_length(pair.get(1)?)?)
    });
    let first = lengths.next()??;
    lengths.try_fold(first, |sum, length| sum.checked_add(length?))
}

pub(in crate::query) fn unit_length(name: &str) -> Option<i64> {
    find(&UNITS, &singular(name))
}

fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table
        .iter()
        .find(|entry| entry.0 == name)
        .map(|entry| entry.1)
}

fn singular(name: &str) -> String {
    let name = name.to_lowercase();
    name.strip_suffix('s').unwrap_or(&name).to_owned()
}

fn unit_name(term: &Term) -> OrRefusal<String> {
    written_text(term, "a unit").map(|name| singular(&name))
}

fn unknown_unit<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> OrRefusal<Term> {
    let known: Vec<&str> = known.collect();
    unsupported(
        format!("the unit {}", quoted(name)),
        &format!("use one of {}", known.join(", ")),
    )
}

pub(super) fn floor_to(time: i64, step: i64, origin: i64) -> OrRefusal<i64> {
    let excess = (i128::from(time) - i128::from(origin)).rem_euclid(step.into());
    time.checked_sub(excess as i64).map_or_else(overflow, Ok)
}

fn part(name: &str, time: &Term) -> OrRefusal<Term> {
    if name == "epoch" {
        let kind = if time.kind == Interval {
            Interval
        } else {
            Time
        };
        let inputs = vec![widen(time.clone(), kind)?];
        return Ok(Term::call("epoch", Number, inputs, |row| {
            Ok(Datum::Number(row[0].number() / SECOND as f64))
        }));
    }
    let Some(rule) = find(&PARTS, name) else {
        return unknown_unit(name, PARTS.iter().map(|part| part.0).chain(["epoch"]));
    };
    if time.kind == Interval {
        return unsupported("a part of an interval", "use epoch() for its seconds");
    }
    let inputs = vec![widen(time.clone(), Time)?, Term::text(name)];
    Ok(Term::call("date_part", Integer, inputs, move |row| {
        Ok(Datum::Integer(rule(calendar(&row[0])?)))
    }))
}

fn truncate(terms: Vec<Term>) -> OrRefusal<Term> {
    let name = unit_name(&terms[0])?;
    let inputs = typed(terms, &[Text, Time])?;
    if let Some(step) = find(&UNITS, &name) {
        return Ok(Term::call("date_trunc", Time, inputs, move |row| {
            floor_to(row[1].integer(), step, FIRST_MONDAY).map(Datum::Integer)
        }));
    }
    let Some(months) = find(&MONTHS, &name) else {
        let names = UNITS.iter().map(|unit| unit.0);
        return unknown_unit(&name, names.chain(MONTHS.iter().map(|unit| unit.0)));
    };
    Ok(Term::call("date_trunc", Time, inputs, move |row| {
        let at = calendar(&row[1])?;
        let first = NaiveDate::from_ymd_opt(at.year(), at.month0() / months * months + 1, 1);
        exact(first.map(|day| micros(day.into())))
    }))
}

/// How many starts of the unit lie between two times.
fn difference(terms: Vec<Term>) -> OrRefusal<Term> {
    let name = unit_name(&terms[0])?;
    let inputs = typed(terms, &[Text, Time, Time])?;
    // Engines disagree about what a week's difference is.
    let units = &UNITS[..UNITS.len() - 1];
    if let Some(step) = find(units, &name) {
        return Ok(Term::call("date_diff", Integer, inputs, move |row| {
            let count = |time: &Datum<'_>| time.integer().div_euclid(step);
            Ok(Datum::Integer(count(&row[2]) - count(&row[1])))
        }));
    }
    let Some(months) = find(&MONTHS, &name) else {
        let names = units.iter().map(|unit| unit.0);
        return unknown_unit(&name, names.chain(MONTHS.iter().map(|unit| unit.0)));
    };
    Ok(Term::call("date_diff", Integer, inputs, move |row| {
        let count = |at: NaiveDateTime| {
            (i64::from(at.year()) * 12 + i64::from(at.month0())) / i64::from(months)
        };
        Ok(Datum::Integer(
            count(calendar(&row[2])?) - count(calendar(&row[1])?),
        ))
    }))
}

fn bucket(terms: Vec<Term>) -> OrRefusal<Term> {
    if terms[1].kind == Date {
        return unsupported("a bucket of a date", "cast it to TIMESTAMP");
    }
    let inputs = typed(terms, &[Interval, Time])?;
    Ok(Term::call("time_bucket", Time, inputs, |row| {
        match row[0].integer() {
            ..=0 => refuse("`time_bucket` has no width: give it an interval above zero"),
            step => floor_to(row[1].integer(), step, FIRST_MONDAY).map(Datum::Integer),
        }
    }))
}

fn formatted(mut terms: Vec<Term>) -> OrRefusal<Term> {
    // SQLite has the format first, and DuckDB takes either order.
    if terms[0].kind == Text {
        terms.swap(0, 1);
    }
    let format = written_text(&terms[1], "a format")?;
    let mut letters = format.chars();
    while letters.any(|letter| letter == '%') {
        if !letters
            .next()
            .is_some_and(|code| FORMAT_LETTERS.contains(code))
        {
            let codes: Vec<String> = FORMAT_LETTERS
                .chars()
                .map(|code| format!("%{code}"))
                .collect();
            return unsupported(
                format!("the format {}", quoted(&format)),
                &format!("use one of {}", codes.join(", ")),
            );
        }
    }
    let inputs = typed(terms, &[Time, Text])?;
    Ok(Term::call("strftime", Text, inputs, move |row| {
        Ok(Datum::of_text(
            calendar(&row[0])?.format(&format).to_string(),
        ))
    }))
}
