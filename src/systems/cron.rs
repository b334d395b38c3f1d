//! Weekly schedules in the dialects of cron that autoscalers use.

use chrono::Weekday;
use chrono_tz::Tz;

use crate::knob::{Days, When};

/// More stretches in a day would only be a cron that fires now and then.
const MOST_STRETCHES: usize = 48;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CronStyle {
    /// Minute, hour, day of the month, month and day of the week. Sunday is 0 or 7.
    Plain,
    /// The same, with an optional second in front.
    SecondFirst,
    /// The same, with an optional year behind, and then an optional second in front.
    YearLast,
    /// `cron(…)` with a year behind. Sunday is 1.
    Aws,
}

/// The minutes of the week that a cron matches. Each field is a set of bits.
#[derive(Clone, Copy)]
pub(super) struct Cron {
    minutes: u64,
    hours: u64,
    days: Days,
}

impl Cron {
    /// Fails with words to follow the cron's text.
    pub fn parse(text: &str, style: CronStyle) -> Result<Cron, &'static str> {
        const UNREADABLE: &str = "is not a cron that can be read";
        let bare = text
            .trim()
            .strip_prefix("cron(")
            .and_then(|inner| inner.strip_suffix(')'));
        let fields: Vec<&str> = bare.unwrap_or(text).split_whitespace().collect();
        let (week, year) = match (style, &fields[..]) {
            (
                CronStyle::Plain | CronStyle::SecondFirst | CronStyle::YearLast,
                week @ [_, _, _, _, _],
            ) => (week, "*"),
            (CronStyle::SecondFirst, [_, week @ ..]) => (week, "*"),
            (CronStyle::YearLast, [_, week @ .., year]) if week.len() == 5 => (week, *year),
            (CronStyle::YearLast | CronStyle::Aws, [week @ .., year]) => (week, *year),
            _ => return Err(UNREADABLE),
        };
        let &[minutes, hours, day_of_month, month, weekdays] = week else {
            return Err(UNREADABLE);
        };
        if ![day_of_month, month, year]
            .iter()
            .all(|field| matches!(*field, "*" | "?"))
        {
            return Err("names dates, and only a weekly schedule can be replayed");
        }
        let sunday = u32::from(style == CronStyle::Aws);
        let weekday = |word: &str| {
            word.parse()
                .ok()
                .or_else(|| Some(word.parse::<Weekday>().ok()?.num_days_from_sunday() + sunday))
        };
        let number = |word: &str| word.parse().ok();
        let weekdays = bits(weekdays, (sunday, 7), weekday).ok_or(UNREADABLE)?;
        Ok(Cron {
            minutes: bits(minutes, (0, 59), number).ok_or(UNREADABLE)?,
            hours: bits(hours, (0, 23), number).ok_or(UNREADABLE)?,
            days: Days::of(
                (sunday..=7)
                    .filter(|day| weekdays >> day & 1 == 1)
                    .map(|day| (day + 6 - sunday) as usize),
            ),
        })
    }

    /// Monday is 0.
    pub fn matches(self, day: usize, minute: u16) -> bool {
        self.days.has(day)
            && self.hours >> (minute / 60) & 1 == 1
            && self.minutes >> (minute % 60) & 1 == 1
    }

    /// For one that fires evenly through its hours: the minutes between two firings, and the same
    /// cron with all the minutes of those hours.
    pub fn as_beat(self) -> Option<(u32, Cron)> {
        let step = 60 / self.minutes.count_ones().max(1);
        let even: u64 = (0..60)
            .step_by(step as usize)
            .map(|minute| 1 << minute)
            .sum();
        (step < 60 && self.minutes == even).then_some((
            step,
            Cron {
                minutes: u64::MAX,
                ..self
            },
        ))
    }

    /// As the stretches of time in which it matches.
    pub fn stretches(self, zone: Tz) -> Result<Vec<When>, &'static str> {
        Some(When::all_that(
            |day, minute| self.matches(day, minute),
            zone,
        ))
        .filter(|all| all.len() <= MOST_STRETCHES)
        .ok_or(
            "matches only scattered minutes, and only whole stretches of the day can be replayed",
        )
    }
}

fn bits(
    field: &str,
    (least, most): (u32, u32),
    value: impl Fn(&str) -> Option<u32>,
) -> Option<u64> {
    let mut set = 0;
    for item in field.split(',') {
        let (range, step) = item
            .split_once('/')
            .map_or((item, None), |(range, step)| (range, Some(step)));
        let (first, last) = match range.split_once('-') {
            _ if matches!(range, "*" | "?") => (least, most),
            Some((first, last)) => (value(first)?, value(last)?),
            None if step.is_some() => (value(range)?, most),
            None => (value(range)?, value(range)?),
        };
        let step = step.map_or(Some(1), |step| step.parse().ok().filter(|&step| step > 0))?;
        [first, last]
            .iter()
            .all(|end| (least..=most).contains(end))
            .then_some(())?;
        let wrapped = (first..=most).chain(least..=last).filter(|_| last < first);
        (first..=last)
            .chain(wrapped)
            .step_by(step)
            .for_each(|one| set |= 1 << one);
    }
    Some(set)
}

/// The hour field of a stretch of whole hours.
pub(super) fn hour_field(when: When) -> String {
    match (when.from / 60, when.until.div_ceil(60) - 1) {
        (0, 23) => "*".into(),
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    }
}

pub(super) fn day_field(days: Days) -> String {
    if days == Days::ALL {
        "*".into()
    } else {
        days.by_name(",")
    }
}

#[cfg(test)]
mod tests {
    use super::CronStyle::*;
    use super::*;

    fn read(text: &str, style: CronStyle) -> Result<String, &'static str> {
        let stretches = Cron::parse(text, style)?.stretches(Tz::UTC)?;
        Ok(stretches
            .iter()
            .map(When::to_string)
            .collect::<Vec<_>>()
            .join("; "))
    }

    #[test]
    fn each_dialect_gives_the_same_working_week() {
        for (text, style) in [
            ("* 9-17 * * mon-fri", Plain),
            ("* * 9-17 * * 1-5", SecondFirst),
            ("* * 9-17 * * mon-fri *", YearLast),
            ("* 9-17 * * 1,2,3,4,5 *", YearLast),
            ("cron(* 9-17 ? * 2-6 *)", Aws),
            ("cron(* 9-17 ? * MON-FRI *)", Aws),
        ] {
            assert_eq!(
                read(text, style).as_deref(),
                Ok("mon-fri 09:00-18:00 UTC"),
                "{text}"
            );
        }
    }

    #[test]
    fn a_cron_is_a_range_and_not_an_instant() {
        assert_eq!(
            read("0 8 * * *", Plain).as_deref(),
            Ok("mon-sat+sun 08:00-08:01 UTC")
        );
        assert_eq!(
            read("* 22-5 * * sat-sun", Plain).as_deref(),
            Ok("sat+sun 00:00-06:00 UTC; sat+sun 22:00-24:00 UTC")
        );
    }

    #[test]
    fn what_is_not_weekly_is_refused() {
        for text in [
            "* * 1 * *",
            "* * * dec *",
            "*/2 * * * *",
            "* 24 * * *",
            "* * * *",
            "*/0 * * * *",
        ] {
            assert!(read(text, Plain).is_err(), "{text}");
        }
    }
}
