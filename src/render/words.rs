//! Figures as people read them: with units, and no more digits than they can bear.

use crate::advice::Point;
use crate::flaw::Figure;
use crate::knob::Change;
use crate::record::{SystemName, Time, Window};
use crate::stats::round;

/// With thousands separated.
pub(crate) fn number(value: f64, decimals: usize) -> String {
    let value = round(value, decimals as i32);
    // The shortest spelling is far quicker to find than one of a set length.
    let mut text = value.abs().to_string();
    match text.split_once('.').map(|(_, fraction)| fraction.len()) {
        Some(digits) if digits == decimals => {}
        None if decimals == 0 => {}
        _ => text = format!("{:.decimals$}", value.abs()),
    }
    let whole = text.find('.').unwrap_or(text.len());
    (1..whole)
        .rev()
        .filter(|place| (whole - place).is_multiple_of(3))
        .for_each(|place| text.insert(place, ','));
    if value < 0.0 {
        format!("-{text}")
    } else {
        text
    }
}

pub(crate) const UNKNOWN: &str = "unknown";

/// As `3 h`, `at least 3 h` or `unknown`. A bound of nothing says nothing.
pub(crate) fn figure<T: Copy>(figure: Figure<T>, spelled: impl Fn(T) -> String) -> String {
    match figure {
        Figure::Known(value) => spelled(value),
        Figure::AtLeast(value) if !is_zero(&spelled(value)) => {
            format!("at least {}", spelled(value))
        }
        _ => UNKNOWN.into(),
    }
}

/// As `3 tasks`, `at least 3 tasks` or `an unknown number of tasks`.
pub(crate) fn counted_figure(number: Figure<usize>, noun: &str) -> String {
    match figure(number, |value| counted(value, noun)) {
        text if text == UNKNOWN => format!("an unknown number of {noun}s"),
        text => text,
    }
}

/// A part's share of a whole, which has no bound unless the whole is known.
pub(crate) fn share_of_figure(part: Figure<f64>, whole: Figure<f64>) -> String {
    let of_whole = |whole| figure(part, |part| share(part, whole));
    whole.known().map_or(UNKNOWN.into(), of_whole)
}

/// Nothing is said of what is absent.
pub(crate) fn or_blank<T>(value: Option<T>, spelled: impl FnOnce(T) -> String) -> String {
    value.map(spelled).unwrap_or_default()
}

fn is_zero(figure: &str) -> bool {
    !figure.contains(|digit| matches!(digit, '1'..='9'))
}

pub(crate) fn count(value: impl TryInto<i64>) -> String {
    number(value.try_into().unwrap_or(i64::MAX) as f64, 0)
}

/// `1 file`, `2 files`.
pub(crate) fn counted(value: impl TryInto<i64>, noun: &str) -> String {
    let value = count(value);
    format!("{value} {noun}{}", if value == "1" { "" } else { "s" })
}

/// To about three significant digits, or to the unit.
pub(crate) fn amount(value: f64) -> String {
    number(value, if value == 0.0 { 0 } else { decimals(value) })
}

fn decimals(value: f64) -> usize {
    let mut steps = [(99.95, 0), (9.995, 1)].into_iter();
    steps
        .find(|&(from, _)| value.abs() >= from)
        .map_or(2, |(_, decimals)| decimals)
}

/// The fewest decimals that spell all the values in full, or else `most`.
pub(crate) fn decimals_for(values: impl Iterator<Item = f64> + Clone, most: usize) -> usize {
    let suffice =
        |&decimals: &usize| (values.clone()).all(|value| round(value, decimals as i32) == value);
    (0..most).find(suffice).unwrap_or(most)
}

/// As `7 h of this and 3 h of that`. Where the parts, each rounded alone, would not add up to their
/// sum as [`hours`] gives it, they get one more decimal.
pub(crate) fn hours_adding_up(parts: &[(f64, &str)]) -> String {
    let whole = parts.iter().map(|(part, _)| part).sum();
    let usual = decimals(whole);
    let rounded = parts.iter().map(|&(part, _)| round(part, usual as i32));
    let adds_up = number(rounded.sum(), usual) == number(whole, usual);
    let decimals = usual + usize::from(!adds_up);
    let mut said = Vec::new();
    for &(part, what) in parts {
        if round(part, decimals as i32) > 0.0 || said.is_empty() {
            said.push(format!("{} h {what}", number(part, decimals)));
        }
    }
    and(&said)
}

pub(crate) fn hours(value: f64) -> String {
    format!("{} h", amount(value))
}

pub(crate) fn percent(value: f64) -> String {
    format!("{}%", number(value, 1))
}

pub(crate) fn share(part: f64, whole: f64) -> String {
    percent(100.0 * crate::stats::ratio(part, whole))
}

pub(crate) fn money(value: f64, currency: Option<&str>) -> String {
    let figure = number(value, if value.abs() >= 1000.0 { 0 } else { 2 });
    format!("{figure} {}", currency.unwrap_or("units"))
}

pub(crate) fn money_or_blank(value: Option<f64>, currency: Option<&str>) -> String {
    or_blank(value, |value| money(value, currency))
}

/// In seconds for as long as settings are, and then in larger units.
pub(crate) fn seconds(value: f64) -> String {
    match value.abs() {
        ..1000.0 => format!("{} s", number(value, 0)),
        ..6000.0 => format!("{} min", number(value / 60.0, 0)),
        ..172_800.0 => format!("{} h", number(value / 3600.0, 1)),
        _ => format!("{} days", number(value / 86_400.0, 1)),
    }
}

/// A figure with its sign, even when that is a plus.
pub(crate) fn signed(figure: String) -> String {
    if figure.starts_with('-') || is_zero(&figure) {
        figure
    } else {
        format!("+{figure}")
    }
}

pub(crate) fn time(at: Time) -> String {
    at.utc().naive_utc().to_string().chars().take(19).collect()
}

pub(crate) fn window(window: Window) -> String {
    let minute = |at: Time| time(at).chars().take(16).collect::<String>();
    format!("{} to {} UTC", minute(window.since), minute(window.until))
}

/// Some names, with a count of the rest where they are many.
pub(crate) fn first_few(names: &[String]) -> String {
    const NAMED: usize = 10;
    match names.split_at_checked(NAMED) {
        Some((first, more)) if !more.is_empty() => {
            format!("{} and {} more", first.join(", "), more.len())
        }
        _ => and(names),
    }
}

/// As `a, b and c`.
pub(crate) fn and(items: &[String]) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

/// Those that there are, one after another.
pub(crate) fn paragraph(sentences: impl IntoIterator<Item = Option<String>>) -> String {
    Vec::from_iter(sentences.into_iter().flatten()).join(" ")
}

/// As ` (+20.0%)`, and blank for a change from nothing.
pub(crate) fn relative_change(change: f64, before: f64) -> String {
    let share = (before > 0.0).then(|| signed(percent(100.0 * change / before)));
    or_blank(share, |share| format!(" ({share})"))
}

/// Each change in words, given the words for what it is from and to.
fn listed(
    changes: &[Change],
    software: SystemName,
    values: fn(String, String) -> String,
) -> String {
    let of_values = |change: &Change| match software.knob(&change.key) {
        Some(knob) => format!(
            "{} {}",
            knob.words,
            values(knob.spoken(&change.from), knob.spoken(&change.to))
        ),
        // A later version's report can hold keys that this one has never heard of.
        None => format!(
            "{} {}",
            change.key,
            values(change.from.to_string(), change.to.to_string())
        ),
    };
    let said = |change: &Change| match change.when {
        Some(when) => format!("{} {}", of_values(change), when.spoken()),
        None => of_values(change),
    };
    changes.iter().map(said).collect::<Vec<_>>().join(", ")
}

/// As `the timeout from 900 s to 60 s`.
pub(crate) fn changes_in_full(changes: &[Change], software: SystemName) -> String {
    let said = |change: &Change| {
        let one = std::slice::from_ref(change);
        let knob = software.knob(&change.key);
        // A system's own key is a name, and takes no article.
        let is_name = knob.is_none_or(|knob| {
            knob.words
                .contains(|letter: char| letter == '_' || letter.is_uppercase())
        });
        format!(
            "{}{}",
            if is_name { "" } else { "the " },
            listed(one, software, |from, to| if from == to {
                format!("at {to}")
            } else {
                format!("from {from} to {to}")
            })
        )
    };
    // A new schedule is listed whole, even where a line of it stays as it is.
    let (kept, moved): (Vec<&Change>, Vec<&Change>) =
        changes.iter().partition(|change| change.from == change.to);
    let [kept, moved] = [kept, moved].map(|some| and(&Vec::from_iter(some.into_iter().map(said))));
    match (moved.is_empty(), kept.is_empty()) {
        (_, true) => moved,
        (true, false) => format!("the schedule, to leave {kept}"),
        (false, false) => format!("{moved}, and leave {kept}"),
    }
}

/// As `timeout 900 s → 60 s`.
pub(crate) fn changes(changes: &[Change], software: SystemName) -> String {
    listed(changes, software, |from, to| {
        if from == to {
            to
        } else {
            format!("{from} → {to}")
        }
    })
}

pub(crate) fn point(point: &Point, software: SystemName) -> String {
    Some(after(&point.changes, software))
        .filter(|words| !words.is_empty())
        .unwrap_or("today's settings".into())
}

/// As `timeout 900 s`.
pub(crate) fn before(changes: &[Change], software: SystemName) -> String {
    listed(changes, software, |from, _| from)
}

/// As `timeout 60 s`.
pub(crate) fn after(changes: &[Change], software: SystemName) -> String {
    listed(changes, software, |_, to| to)
}
