//! Some hours of the week, in which a setting has another value.

use std::fmt;
use std::str::FromStr;

use chrono::{Datelike, NaiveDate, NaiveTime, TimeDelta, Timelike, Weekday};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};
use serde_json::Number;

use crate::time::Time;

pub(crate) const MINUTES_A_DAY: u16 = 24 * 60;
const DAY_NAMES: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

/// A set of weekdays. The lowest bit is Monday.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Days(u8);

/// The same time of day on some days of the week, by the clocks of one zone.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "WhenAsJson", try_from = "WhenAsJson")]
pub(crate) struct When {
    pub days: Days,
    /// In minutes after midnight. `until` is left out, and is the later.
    pub from: u16,
    pub until: u16,
    pub zone: Tz,
}

/// When an assignment holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Validity {
    /// Outside the hours that have a value of their own.
    Base,
    /// At all hours, in place of any schedule.
    Always,
    During(When),
}

impl Days {
    pub const ALL: Days = Days(0x7f);

    /// Monday is 0.
    pub fn of(days: impl IntoIterator<Item = usize>) -> Days {
        Days(days.into_iter().fold(0, |set, day| set | 1 << (day % 7)))
    }

    pub fn has(self, day: usize) -> bool {
        self.0 & 1 << day != 0
    }

    pub fn each(self) -> impl Iterator<Item = usize> {
        (0..7).filter(move |&day| self.has(day))
    }

    pub fn a_day_later(self) -> Days {
        Days::of(self.each().map(|day| day + 1))
    }

    /// As `mon-wed,sun`. No range reaches Sunday, as most crons put it first.
    pub fn listed(self, joiner: &str, name: impl Fn(usize) -> String) -> String {
        let days: Vec<usize> = self.each().collect();
        let spell = |run: &[usize]| match *run {
            [first, .., last] => format!("{}-{}", name(first), name(last)),
            _ => name(run[0]),
        };
        let runs = days.chunk_by(|&day, &next| next == day + 1 && next < 6);
        runs.map(spell).collect::<Vec<_>>().join(joiner)
    }

    pub fn by_name(self, joiner: &str) -> String {
        self.listed(joiner, |day| DAY_NAMES[day].into())
    }

    fn parse(text: &str) -> Option<Days> {
        let day = |name: &str| Some(name.parse::<Weekday>().ok()?.num_days_from_monday() as usize);
        let mut days = Vec::new();
        for range in text.split([',', '+']) {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let (first, last) = (day(first)?, day(last)?);
            days.extend(first..=if last < first { last + 7 } else { last });
        }
        Some(Days::of(days))
    }
}

impl When {
    /// `length` minutes from `from` on each of `days`: two parts, if that passes midnight.
    pub fn daily(days: Days, from: u16, length: u16, zone: Tz) -> Vec<When> {
        let until = from + length;
        let part = |days, from, until| When {
            days,
            from,
            until,
            zone,
        };
        let mut parts = vec![part(days, from, until.min(MINUTES_A_DAY))];
        if until > MINUTES_A_DAY {
            parts.push(part(days.a_day_later(), 0, until - MINUTES_A_DAY));
        }
        parts
    }

    /// The minutes of the week that pass a test, which is given the day and the minute.
    pub fn all_that(holds: impl Fn(usize, u16) -> bool, zone: Tz) -> Vec<When> {
        let mut all: Vec<When> = Vec::new();
        let minutes: Vec<u16> = (0..MINUTES_A_DAY).collect();
        for day in 0..7 {
            let runs = minutes.chunk_by(|&a, &b| holds(day, a) == holds(day, b));
            for run in runs.filter(|run| holds(day, run[0])) {
                let (from, until) = (run[0], run[0] + run.len() as u16);
                match all
                    .iter_mut()
                    .find(|when| (when.from, when.until) == (from, until))
                {
                    Some(when) => when.days.0 |= 1 << day,
                    None => all.push(When {
                        days: Days::of([day]),
                        from,
                        until,
                        zone,
                    }),
                }
            }
        }
        all
    }

    pub fn whole_week(zone: Tz) -> When {
        When {
            days: Days::ALL,
            from: 0,
            until: MINUTES_A_DAY,
            zone,
        }
    }

    pub fn is_whole_week(self) -> bool {
        (self.days, self.from, self.until) == (Days::ALL, 0, MINUTES_A_DAY)
    }

    pub fn holds_at(self, at: Time) -> bool {
        let (day, minute) = day_and_minute(at, self.zone);
        self.days.has(day) && (self.from..self.until).contains(&minute)
    }

    /// The instants on a date at which it may begin or end.
    pub fn edges_on(self, date: NaiveDate) -> impl Iterator<Item = Time> {
        let midnight = date.and_time(NaiveTime::MIN);
        [self.from, self.until].into_iter().flat_map(move |minute| {
            let local = midnight + TimeDelta::minutes(minute.into());
            // A time that the clocks skip takes effect as they land.
            let mut landings = [0, 30, 60]
                .into_iter()
                .map(|later| (local + TimeDelta::minutes(later)).and_local_timezone(self.zone));
            let found = landings.find(|found| found.earliest().is_some());
            let both = found
                .into_iter()
                .flat_map(|found| [found.earliest(), found.latest()]);
            both.flatten().map(|at| Time(at.timestamp_millis()))
        })
    }

    /// As a sentence has it.
    pub fn spoken(self) -> String {
        let days = match self.days {
            Days::ALL => "every day".into(),
            days => format!(
                "on {}",
                days.listed(", ", |day| Weekday::try_from(day as u8)
                    .unwrap_or(Weekday::Mon)
                    .to_string())
            ),
        };
        format!(
            "{days} from {} to {} {}",
            clock(self.from),
            clock(self.until),
            self.zone
        )
    }
}

/// By the clocks of `zone`. Monday is 0.
pub(crate) fn day_and_minute(at: Time, zone: Tz) -> (usize, u16) {
    let local = at.utc().with_timezone(&zone);
    (
        local.weekday().num_days_from_monday() as usize,
        (local.hour() * 60 + local.minute()) as u16,
    )
}

fn clock(minute: u16) -> String {
    format!("{:02}:{:02}", minute / 60, minute % 60)
}

impl fmt::Display for When {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {}-{} {}",
            self.days.by_name("+"),
            clock(self.from),
            clock(self.until),
            self.zone
        )
    }
}

impl FromStr for When {
    type Err = String;

    fn from_str(text: &str) -> Result<When, String> {
        let minute = |time: &str| {
            let (hour, minute) = time.split_once(':').unwrap_or((time, "0"));
            let (hour, minute) = (
                hour.parse::<u8>().ok()?,
                minute.parse::<u8>().ok().filter(|&minute| minute < 60)?,
            );
            Some(u16::from(hour) * 60 + u16::from(minute)).filter(|&minute| minute <= MINUTES_A_DAY)
        };
        let read = || {
            let [days, hours, zone] = text.split_whitespace().collect::<Vec<_>>()[..] else {
                return None;
            };
            let (from, until) = hours.split_once('-')?;
            let when = When {
                days: Days::parse(days)?,
                from: minute(from)?,
                until: minute(until)?,
                zone: zone.parse().ok()?,
            };
            (when.from < when.until).then_some(when)
        };
        read().ok_or_else(|| {
            "after the @, give the days, the hours within a day and the zone, as in `mon-fri 9-18 \
             Europe/Berlin`, or `always`"
                .into()
        })
    }
}

#[derive(Serialize, Deserialize)]
struct WhenAsJson {
    days: Vec<String>,
    from_hour: Number,
    until_hour: Number,
    zone: String,
}

impl From<When> for WhenAsJson {
    fn from(when: When) -> WhenAsJson {
        let hour = |minute: u16| {
            let fraction =
                Number::from_f64(f64::from(minute) / 60.0).filter(|_| !minute.is_multiple_of(60));
            fraction.unwrap_or((minute / 60).into())
        };
        WhenAsJson {
            days: when.days.each().map(|day| DAY_NAMES[day].into()).collect(),
            from_hour: hour(when.from),
            until_hour: hour(when.until),
            zone: when.zone.to_string(),
        }
    }
}

impl TryFrom<WhenAsJson> for When {
    type Error = String;

    fn try_from(json: WhenAsJson) -> Result<When, String> {
        let [from, until] = [json.from_hour, json.until_hour]
            .map(|hour| clock((hour.as_f64().unwrap_or_default() * 60.0).round() as u16));
        format!("{} {from}-{until} {}", json.days.join("+"), json.zone).parse()
    }
}
