//! Instants, lengths of time and windows, all in whole milliseconds so that sums are exact.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Sub};
use std::str::FromStr;

use chrono::{DateTime, Datelike, NaiveDate, SecondsFormat, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// An instant: milliseconds since the Unix epoch, UTC.
///
/// It is packed, as [`Span`] is, so that an optional one takes 9 bytes of a record and not 16.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(Rust, packed)]
pub(crate) struct Time(pub i64);

/// A length of time in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(Rust, packed)]
pub(crate) struct Span(pub i64);

impl Time {
    /// 2000-01-01. Anything earlier is an unset clock or a number that is not a time.
    pub const EARLIEST: Time = Time(946_684_800_000);
    /// 2100-01-01.
    pub const LATEST: Time = Time(4_102_444_800_000);

    pub fn is_sane(self) -> bool {
        (Time::EARLIEST..Time::LATEST).contains(&self)
    }

    pub fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(self.0).unwrap_or_default()
    }

    pub fn start_of(day: NaiveDate) -> Time {
        day.and_time(Default::default()).and_utc().into()
    }

    pub fn date(self) -> NaiveDate {
        self.utc().date_naive()
    }

    /// The UTC day that it falls in.
    pub fn day(self) -> Window {
        let since = self.floor(Span::DAY);
        Window::new(since, since + Span::DAY)
    }

    /// Monday to Friday, in UTC.
    pub fn is_weekday(self) -> bool {
        self.utc().weekday().num_days_from_monday() < 5
    }

    /// The latest multiple of `step` that is not after this instant.
    pub fn floor(self, step: Span) -> Time {
        Time(self.0 - self.0.rem_euclid(step.0))
    }
}

impl From<DateTime<Utc>> for Time {
    fn from(at: DateTime<Utc>) -> Time {
        Time(at.timestamp_millis())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.utc().to_rfc3339_opts(SecondsFormat::AutoSi, true))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Time, D::Error> {
        DateTime::<Utc>::deserialize(deserializer).map(Time::from)
    }
}

impl Span {
    pub const ZERO: Span = Span(0);
    pub const SECOND: Span = Span(1000);
    pub const MINUTE: Span = Span(60_000);
    pub const HOUR: Span = Span(3_600_000);
    pub const DAY: Span = Span(86_400_000);
    pub const WEEK: Span = Span(7 * Span::DAY.0);
    /// The longest duration accepted from a file or a flag.
    pub const LONGEST: Span = Span(366 * Span::DAY.0);

    pub const fn secs(seconds: i64) -> Span {
        Span(seconds * 1000)
    }

    pub fn from_secs(seconds: f64) -> Span {
        Span((seconds * 1000.0).round() as i64)
    }

    pub fn as_secs(self) -> f64 {
        self.0 as f64 / 1000.0
    }

    pub fn as_hours(self) -> f64 {
        self.0 as f64 / 3_600_000.0
    }

    pub fn abs(self) -> Span {
        Span(self.0.abs())
    }

    /// The smallest multiple of `step` that is at least this long.
    pub fn ceil(self, step: Span) -> Span {
        Span((self.0 + step.0 - 1).div_euclid(step.0) * step.0)
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Span, String> {
        let length = humantime::parse_duration(text).map_err(|_| {
            format!("`{text}` is not a duration: write it with a unit, such as 90s, 15m or 2h")
        })?;
        match i64::try_from(length.as_millis()).map(Span) {
            Ok(span) if span <= Span::LONGEST => Ok(span),
            _ => Err(format!("`{text}` is too long: the limit is 366 days")),
        }
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Span, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(de::Error::custom)
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident $symbol:tt: $left:ident, $right:ident => $output:ident;)*) => {$(
        impl $operator<$right> for $left {
            type Output = $output;
            fn $method(self, other: $right) -> $output {
                $output(self.0 $symbol other.0)
            }
        }
    )*};
}

arithmetic! {
    Add add +: Time, Span => Time;
    Sub sub -: Time, Span => Time;
    Sub sub -: Time, Time => Span;
    Add add +: Span, Span => Span;
    Sub sub -: Span, Span => Span;
}

impl AddAssign for Span {
    fn add_assign(&mut self, other: Span) {
        self.0 += other.0;
    }
}

impl Mul<i64> for Span {
    type Output = Span;
    fn mul(self, factor: i64) -> Span {
        Span(self.0 * factor)
    }
}

impl Div<i64> for Span {
    type Output = Span;
    fn div(self, parts: i64) -> Span {
        Span(self.0 / parts)
    }
}

impl Sum for Span {
    fn sum<I: Iterator<Item = Span>>(spans: I) -> Span {
        spans.fold(Span::ZERO, Add::add)
    }
}

/// The half-open interval `[since, until)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Window {
    pub since: Time,
    pub until: Time,
}

impl Window {
    pub const ALL: Window = Window {
        since: Time(0),
        until: Time::LATEST,
    };

    pub fn new(since: Time, until: Time) -> Window {
        Window { since, until }
    }

    pub fn length(self) -> Span {
        (self.until - self.since).max(Span::ZERO)
    }

    pub fn contains(self, at: Time) -> bool {
        self.since <= at && at < self.until
    }

    /// Whether the two have any time in common.
    pub fn meets(self, other: Window) -> bool {
        self.clip(other).length() > Span::ZERO
    }

    /// The common part, which may be empty.
    pub fn clip(self, other: Window) -> Window {
        Window::new(self.since.max(other.since), self.until.min(other.until))
    }

    pub fn earlier_by(self, shift: Span) -> Window {
        Window::new(self.since - shift, self.until - shift)
    }

    /// From the start of its first day to the end of its last.
    pub fn whole_days(self) -> Window {
        self.since
            .day()
            .hull((self.until - Span(1)).max(self.since).day())
    }

    /// The smallest window that holds both.
    pub fn hull(self, other: Window) -> Window {
        Window::new(self.since.min(other.since), self.until.max(other.until))
    }

    /// This window, cut wherever the clock passes a multiple of `step`.
    pub fn pieces(self, step: Span) -> impl Iterator<Item = Window> {
        std::iter::successors(Some(self.since), move |at| Some(at.floor(step) + step))
            .take_while(move |&at| at < self.until)
            .map(move |at| Window::new(at, self.until.min(at.floor(step) + step)))
    }
}

impl Default for Window {
    fn default() -> Window {
        Window::ALL
    }
}

/// Some time, as windows that are in order and apart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stretches(pub Vec<Window>);

impl Stretches {
    #[cfg(feature = "collect")]
    pub fn add(&mut self, window: Window) {
        if window.length() == Span::ZERO {
            return;
        }
        let touches = |own: &mut Window| own.since <= window.until && window.since <= own.until;
        let joined = self.0.extract_if(.., touches).fold(window, Window::hull);
        let place = self.0.partition_point(|own| own.since < joined.since);
        self.0.insert(place, joined);
    }

    pub fn remove(&mut self, window: Window) {
        let cut = Stretches(vec![window]);
        self.0 = self.0.iter().flat_map(|&own| cut.gaps_in(own)).collect();
    }

    /// The parts of a window that it lacks.
    pub fn gaps_in(&self, window: Window) -> Vec<Window> {
        let inside = self.0.iter().filter(|own| own.meets(window));
        let starts = [window.since]
            .into_iter()
            .chain(inside.clone().map(|own| own.until));
        let ends = inside.map(|own| own.since).chain([window.until]);
        let gaps = starts
            .zip(ends)
            .map(|(since, until)| Window::new(since, until));
        gaps.filter(|gap| gap.length() > Span::ZERO).collect()
    }
}
