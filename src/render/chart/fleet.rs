//! Figures of the whole fleet.

use super::super::html::escape;
use super::super::words::{self, hours, share_of_figure};
use super::plot::{Axis, Plot};
use super::{figure, phase_key, rows, strip};
use crate::report::MeanHour;
use crate::stats::ratio;
use crate::timeline::Phase;
use crate::waste::{Group, Hours};

/// Headline figures: each has the key of its value in `report.json`, a title, the figure and a
/// remark.
pub(in crate::render) fn cards<'a>(
    cards: impl IntoIterator<Item = (&'a str, &'a str, String, String)>,
) -> String {
    let card = |(key, title, figure, remark): (&str, &str, String, String)| {
        format!(
            "<div>{title}<b id=\"{key}\">{}</b>{}</div>",
            escape(&figure),
            escape(&remark)
        )
    };
    format!(
        "<div class=\"cards\">{}</div>",
        cards.into_iter().map(card).collect::<String>()
    )
}

/// Links to the sections with these anchors and titles.
pub(in crate::render) fn contents<'a>(
    sections: impl Iterator<Item = (&'a str, &'a str)>,
) -> String {
    format!(
        "<nav>{}</nav>",
        sections
            .map(|(anchor, title)| format!("<a href=\"#{anchor}\">{}</a>", escape(title)))
            .collect::<String>()
    )
}

pub(in crate::render) fn phase_bars(caption: &str, pools: &[(&str, &Hours)]) -> String {
    let row = |&(name, spent): &(&str, &Hours)| {
        let part = |phase: Phase| {
            (
                phase,
                spent[phase],
                format!(
                    "{}: {} ({})",
                    phase.name(),
                    words::figure(spent.figure(phase), hours),
                    share_of_figure(spent.figure(phase), spent.total)
                ),
            )
        };
        (
            name.to_owned(),
            strip(Phase::ALL.map(part), spent.total.on_record()),
            words::figure(spent.total, hours),
        )
    };
    figure(
        caption,
        &(phase_key(|phase| pools.iter().any(|(_, spent)| spent[phase] > 0.0))
            + &rows(pools.iter().map(row))),
    )
}

pub(in crate::render) fn days(days: &[Group]) -> Option<String> {
    // Days with no data keep their place, so that a gap shows as one.
    let date = |day: &Group| day.key.parse::<chrono::NaiveDate>().unwrap_or_default();
    let (first, last) = (date(days.first()?), date(days.last()?));
    let length = (last - first).num_days() + 1;
    let tick = |day: i64| {
        (
            day as f64 + 0.5,
            (first + chrono::Duration::days(day))
                .to_string()
                .chars()
                .skip(5)
                .collect(),
        )
    };
    let x = Axis::labelled(
        length as f64,
        "day (UTC)",
        (0..length)
            .step_by((length as usize).div_ceil(6).max(1))
            .map(tick),
    );
    let mut plot = Plot::new(
        x,
        Axis::covering(
            0.0,
            days.iter()
                .map(|day| day.hours.total.on_record())
                .fold(0.0, f64::max),
            "hours",
        ),
    );
    for day in days {
        let (left, mut below) = ((date(day) - first).num_days() as f64, 0.0);
        for phase in Phase::ALL
            .into_iter()
            .filter(|&phase| day.hours[phase] > 0.0)
        {
            let text = format!(
                "{} {}: {}",
                day.key,
                phase.name(),
                words::figure(day.hours.figure(phase), hours)
            );
            plot.rect(
                phase.name(),
                (left + 0.12, below),
                (left + 0.88, below + day.hours[phase]),
                1.0,
                &text,
            );
            below += day.hours[phase];
        }
    }
    Some(figure(
        "Hours by day",
        &(phase_key(|phase| days.iter().any(|day| day.hours[phase] > 0.0)) + &plot.draw(180)),
    ))
}

pub(in crate::render) fn hour_of_week(week: &[MeanHour]) -> Option<String> {
    const DAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
    let known = week.iter().filter_map(|hour| hour.overhead.least());
    let most = known.reduce(f64::max)?;
    let x = Axis::labelled(
        24.0,
        "hour of the day (UTC)",
        (0..=24)
            .step_by(6)
            .map(|hour| (f64::from(hour), format!("{hour:02}:00"))),
    );
    let mut plot = Plot::new(
        x,
        Axis::labelled(
            7.0,
            "day of the week",
            (0..7).map(|day| (6.5 - day as f64, DAYS[day].to_owned())),
        ),
    );
    for mean in week {
        let (bottom, left) = (
            f64::from(6 - mean.day.num_days_from_monday()),
            f64::from(mean.hour),
        );
        let overhead = words::figure(mean.overhead, hours);
        let text = format!("{} {:02}:00: {overhead}", mean.day, mean.hour);
        plot.rect(
            "ink",
            (left + 0.04, bottom + 0.05),
            (left + 0.96, bottom + 0.95),
            0.05 + 0.85 * ratio(mean.overhead.on_record(), most),
            &text,
        );
    }
    let scale = format!(
        "<div class=\"key\">faintest 0 h, strongest {}; blank where there is no data</div>",
        words::hours(most)
    );
    Some(figure(
        "Mean overhead by hour of the week",
        &(scale + &plot.draw(180).replace("<line ", "<line opacity=\"0\" ")),
    ))
}
