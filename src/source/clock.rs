//! Times, as exports, people and spreadsheets spell them.

use std::sync::LazyLock;

use chrono::{DateTime, Month, NaiveDate, NaiveDateTime, Offset, TimeZone};
use chrono_tz::Tz;
use regex::{Captures, Regex};

use super::fault::{Fault, quoted};
use crate::error::pattern;
use crate::record::{Span, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DateOrder {
    Dmy,
    Mdy,
}

impl DateOrder {
    pub const NAMED: [(&str, DateOrder); 2] = [("dmy", DateOrder::Dmy), ("mdy", DateOrder::Mdy)];

    pub fn named(name: &str) -> Option<DateOrder> {
        let found = DateOrder::NAMED.into_iter().find(|(own, _)| *own == name);
        found.map(|(_, order)| order)
    }
}

/// Reads times. Those with no zone are in `zone`, or else UTC.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Clock {
    pub zone: Option<Tz>,
    pub order: Option<DateOrder>,
}

static SPELLING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi-u) ^ (?: (?:mon|tue|wed|thu|fri|sat|sun)[a-z]* ,?\s+ )?
        (?<a> \d{1,4} | [a-z]{3,9} ) (?:st|nd|rd|th)? (?<mark> [-/.\s] ) \s*
        (?<b> \d{1,2} | [a-z]{3,9} ) (?:st|nd|rd|th)? [-/.,\s]+ (?<c> \d{1,4} )
        (?: [t,\s]+ (?<h> \d{1,2} ) : (?<m> \d\d ) (?: : (?<s> \d\d ) (?: [.,] (?<f> \d+ ) )? )? \s* (?<half> [ap]m )? )?
        \s* (?<utc> z | utc | gmt )? (?: (?<sign> [-+] ) (?<oh> \d\d ) :? (?<om> \d\d )? )? $",
    )
});

fn number(parts: &Captures<'_>, name: &str) -> Option<u32> {
    parts.name(name)?.as_str().parse().ok()
}

impl Clock {
    pub fn zone(name: &str) -> Result<Tz, String> {
        name.parse().map_err(|_| {
            format!("`{name}` is not a time zone: give a name such as UTC or America/New_York")
        })
    }

    /// Takes the day/month order from the first date in `text` that can only be read one way.
    pub(crate) fn learn_order(&mut self, text: &str) {
        static DATE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r#"(?m-u)(?:^|[,;|"\s])(\d\d?)[-/](\d\d?)[-/](?:\d{4}|\d\d)[,\sT]+\d\d?:\d\d"#)
        });
        let order = |parts: Captures<'_>| match (
            parts[1].parse().unwrap_or(0),
            parts[2].parse().unwrap_or(0),
        ) {
            (13..=31, 1..=12) => Some(DateOrder::Dmy),
            (1..=12, 13..=31) => Some(DateOrder::Mdy),
            _ => None,
        };
        self.order = self
            .order
            .or_else(|| DATE.captures_iter(text).find_map(order));
    }

    pub fn parse(&self, text: &str) -> Result<Time, Fault> {
        if let Ok(count) = text.parse::<f64>() {
            return Clock::epoch(count);
        }
        // BigQuery's spelling and the APIs' make up nearly all real input, so they skip the regex.
        let common = match text.strip_suffix(" UTC") {
            Some(utc) => DateTime::parse_from_rfc3339(&[utc, "Z"].concat()),
            None => DateTime::parse_from_rfc3339(text),
        };
        let at = match common {
            Ok(at) => Time(at.timestamp_millis()),
            Err(_) => self.spelled(text)?,
        };
        Clock::sane(at, || quoted(text))
    }

    /// Seconds, or else the finer unit in which the number is a time of this century.
    pub fn epoch(count: f64) -> Result<Time, Fault> {
        if (36_526.0..73_051.0).contains(&count) {
            return Err(Fault::File(format!(
                "`{count}` looks like a spreadsheet's day number: format the column as yyyy-mm-dd \
                 hh:mm:ss and save it again"
            )));
        }
        let mut readings = [1e3, 1.0, 1e-3, 1e-6]
            .into_iter()
            .map(|scale| Time((count * scale + 1e-3) as i64));
        Clock::sane(readings.find(|at| at.is_sane()).unwrap_or_default(), || {
            format!("`{count}`")
        })
    }

    pub fn sane(at: Time, shown: impl FnOnce() -> String) -> Result<Time, Fault> {
        if at.is_sane() {
            Ok(at)
        } else {
            Err(format!("{} is not a time in the years 2000 to 2099", shown()).into())
        }
    }

    /// Whether `text` gives a time of day without seconds, as spreadsheets save by default.
    pub(crate) fn lacks_seconds(text: &str) -> bool {
        text.bytes().filter(|&byte| byte == b':').count() == 1
    }

    fn spelled(&self, text: &str) -> Result<Time, Fault> {
        let unreadable = || {
            format!(
                "{} is not a time: write it as 2020-08-03 14:05:00 or as epoch seconds",
                quoted(text)
            )
        };
        let plain = super::lines::as_written(text);
        let parts = SPELLING.captures(plain.trim()).ok_or_else(unreadable)?;
        let hour = number(&parts, "h").unwrap_or(0);
        let hour = match parts.name("half") {
            Some(half) if half.as_str().eq_ignore_ascii_case("pm") => hour % 12 + 12,
            Some(_) => hour % 12,
            None => hour,
        };
        let fraction = parts.name("f").map_or("", |digits| digits.as_str());
        let millis = fraction
            .bytes()
            .chain(*b"000")
            .take(3)
            .fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
        let [minute, second, zone_hours, zone_minutes] =
            ["m", "s", "oh", "om"].map(|name| number(&parts, name).unwrap_or(0));
        let date = self.date(&parts, text)?;
        let local = date
            .and_then(|date| date.and_hms_milli_opt(hour, minute, second, millis))
            .ok_or_else(unreadable)?;

        let offset = Span::MINUTE * i64::from(zone_hours * 60 + zone_minutes);
        let offset = match parts.name("sign") {
            Some(sign) if sign.as_str() == "-" => offset * -1,
            Some(_) => offset,
            None if parts.name("utc").is_some() => Span::ZERO,
            None => self.offset(local, text)?,
        };
        Ok(Time::from(local.and_utc()) - offset)
    }

    fn date(&self, parts: &Captures<'_>, text: &str) -> Result<Option<NaiveDate>, Fault> {
        let month = |name: &str| {
            parts[name]
                .parse::<Month>()
                .ok()
                .map(|month| month.number_from_month())
        };
        let [a, b, c] =
            ["a", "b", "c"].map(|name| number(parts, name).or_else(|| month(name)).unwrap_or(0));
        if parts["a"].len() == 4 && month("a").is_none() {
            return Ok(NaiveDate::from_ymd_opt(a as i32, b, c));
        }
        let order = match self.order {
            _ if month("a").is_some() => DateOrder::Mdy,
            _ if month("b").is_some() => DateOrder::Dmy,
            Some(order) => order,
            None if &parts["mark"] == "." || a > 12 || a == b => DateOrder::Dmy,
            None if b > 12 => DateOrder::Mdy,
            None => {
                let why =
                    "could be day/month or month/day: give --date-order dmy or --date-order mdy";
                return Err(Fault::File(format!("{} {why}", quoted(text))));
            }
        };
        let (day, month) = if order == DateOrder::Dmy {
            (a, b)
        } else {
            (b, a)
        };
        Ok(NaiveDate::from_ymd_opt(
            if c < 100 { 2000 + c } else { c } as i32,
            month,
            day,
        ))
    }

    fn offset(&self, local: NaiveDateTime, text: &str) -> Result<Span, Fault> {
        let Some(zone) = self.zone else {
            return Ok(Span::ZERO);
        };
        let offset = zone
            .offset_from_local_datetime(&local)
            .single()
            .ok_or_else(|| {
                format!(
                    "{} falls in a change of the clocks in {zone}: export the times in UTC",
                    quoted(text)
                )
            })?;
        Ok(Span::secs(offset.fix().local_minus_utc().into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_one_instant_agrees() {
        for text in [
            "1590000541",
            "1590000541000",
            "1590000541000000",
            "1.590000541E9",
            "2020-05-20 18:49:01 UTC",
            "2020-05-20 18:49:01",
            "2020-05-20 18:49:01.000000 UTC",
            "2020-05-20T18:49:01Z",
            "2020-05-20T11:49:01-07:00",
            "2020-05-20 10:49:01 -0800",
            "2020-05-20 18:49:01+00",
            "2020/05/20 18:49:01Z",
            "5/20/2020 6:49:01 PM",
            "20/05/2020 18:49:01",
            "20.05.2020 18:49:01",
            "20-May-20 18:49:01",
            "May 20, 2020, 6:49:01 pm",
            "Wed, 20 May 2020 18:49:01 GMT",
        ] {
            assert_eq!(
                Clock::default().parse(text).ok(),
                Some(Time(1_590_000_541_000)),
                "{text}"
            );
        }
    }

    #[test]
    fn what_is_ambiguous_or_absurd_is_refused() {
        for text in ["03/08/2020 10:00:00", "44046.5"] {
            assert!(
                matches!(Clock::default().parse(text), Err(Fault::File(_))),
                "{text}"
            );
        }
        for text in [
            "9999-01-01 00:00:00",
            "253402300799",
            "0",
            "-5",
            "NaN",
            "2020-02-30",
            "soon",
        ] {
            assert!(
                matches!(Clock::default().parse(text), Err(Fault::Line(_))),
                "{text}"
            );
        }
        let london = Clock {
            zone: Some(Tz::Europe__London),
            order: None,
        };
        assert!(london.parse("2020-10-25 01:30:00").is_err());
        assert_eq!(
            london.parse("2020-05-20 19:49:01").ok(),
            Some(Time(1_590_000_541_000))
        );
    }
}
