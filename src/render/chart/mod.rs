//! The HTML report's figures. Each returns finished, escaped markup.

mod fleet;
mod over_time;
mod plot;
mod pool;
mod sizing;

pub(super) use fleet::{cards, contents, days, hour_of_week, phase_bars};
pub(super) use over_time::{causes, load, waits};
pub(super) use pool::{bars, curve, gantt, histogram};
pub(super) use sizing::waits_by_size;

use super::Block;
use super::html::escape;
use crate::timeline::Phase;

/// Figures side by side, where there is room.
pub(super) fn beside(figures: impl IntoIterator<Item = Option<String>>) -> Block {
    Block::Figure(format!(
        "<div class=\"figures\">{}</div>",
        figures.into_iter().flatten().collect::<String>()
    ))
}

fn figure(caption: &str, body: &str) -> String {
    format!(
        "<figure><figcaption>{}</figcaption>{body}</figure>",
        escape(caption)
    )
}

/// Each entry is a colour's class, and what it stands for.
fn key<'a>(entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let entry = |(class, meaning): (&str, &str)| {
        format!("<span><i class=\"{class}\"></i>{}</span>", escape(meaning))
    };
    format!(
        "<div class=\"key\">{}</div>",
        entries.into_iter().map(entry).collect::<String>()
    )
}

fn phase_key(present: impl Fn(Phase) -> bool) -> String {
    key(Phase::ALL
        .into_iter()
        .filter(|&phase| present(phase))
        .map(|phase| (phase.name(), phase.name())))
}

/// A bar of phases laid end to end, where `full` would fill the width. Each has its text for
/// hovering.
fn strip(parts: impl IntoIterator<Item = (Phase, f64, String)>, full: f64) -> String {
    let mut svg = String::from("<svg height=\"16\">");
    let mut left = 0.0;
    for (phase, length, hover) in parts.into_iter().filter(|&(_, length, _)| length > 0.0) {
        let width = 100.0 * crate::stats::ratio(length, full);
        svg += &format!(
            "<rect class=\"{}\" x=\"{left:.2}%\" width=\"{width:.2}%\" \
             height=\"16\"><title>{}</title></rect>",
            phase.name(),
            escape(&hover)
        );
        left += width;
    }
    svg + "</svg>"
}

/// Strips, each with a label before it and a figure after.
fn rows(rows: impl IntoIterator<Item = (String, String, String)>) -> String {
    let row = |(label, strip, figure): (String, String, String)| {
        format!(
            "<span>{}</span>{strip}<span>{}</span>",
            escape(&label),
            escape(&figure)
        )
    };
    format!(
        "<div class=\"rows\">{}</div>",
        rows.into_iter().map(row).collect::<String>()
    )
}
