//! The charts of days and of the mean week, in words and figures.

use chrono::Weekday;

use crate::render::words::{self, figure, hours};
use crate::render::{Block, Table};
use crate::report::MeanHour;
use crate::timeline::Phase;
use crate::waste::Group;

const DAYS: [&str; 7] = [
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
];

/// `None` unless every hour's overhead is known, as any other might be worse.
pub(super) fn worst_hour(week: &[MeanHour]) -> Option<String> {
    let known = week.iter().map(|mean| Some((mean, mean.overhead.known()?)));
    let known: Vec<_> = known.collect::<Option<_>>()?;
    let (worst, overhead) = known.into_iter().rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let weeks = match worst.weeks.round() as i64 {
        ..=1 => "in the one week that is on record for it".into(),
        weeks => format!("as a mean over {}", words::counted(weeks, "week")),
    };
    (overhead > 0.0).then(|| {
        format!(
            "The worst hour of the week is {} from {:02}:00 UTC, with {} of overhead {weeks}.",
            DAYS[worst.day.num_days_from_monday() as usize],
            worst.hour,
            hours(overhead)
        )
    })
}

pub(super) fn tables(days: &[Group], week: &[MeanHour]) -> Vec<Block> {
    let phases = Vec::from_iter(
        Phase::ALL
            .into_iter()
            .filter(|&phase| days.iter().any(|day| day.hours[phase] > 0.0)),
    );
    let of_day = |day: &Group| {
        let cells = phases
            .iter()
            .map(|&phase| figure(day.hours.figure(phase), hours));
        [day.key.clone()].into_iter().chain(cells).collect()
    };
    let by_phase = phases.iter().map(|phase| format!(">{}", phase.name()));
    let weekdays = || std::iter::successors(Some(Weekday::Mon), |day| Some(day.succ())).take(7);
    let of_hour = |hour: u32| {
        let cell = |day| {
            let mean = week
                .iter()
                .find(|mean| (mean.day, mean.hour) == (day, hour));
            words::or_blank(mean, |mean| figure(mean.overhead, hours))
        };
        [format!("{hour:02}:00")]
            .into_iter()
            .chain(weekdays().map(cell))
            .collect()
    };
    let by_weekday = weekdays().map(|day| format!(">{day}"));
    vec![
        Table::new(
            ["Day".to_owned()].into_iter().chain(by_phase),
            days.iter().map(of_day),
        )
        .into(),
        Table::new(
            ["Mean overhead from".to_owned()]
                .into_iter()
                .chain(by_weekday),
            (0..24).map(of_hour),
        )
        .into(),
    ]
}
