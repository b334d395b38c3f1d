//! Two axes, and marks between them.
//!
//! Positions are percentages and no `viewBox` scales the text, so a chart fits any width with
//! labels that stay readable.

use super::super::html::escape;
use super::super::words;
use crate::stats::ratio;

pub(super) struct Axis {
    pub from: f64,
    pub to: f64,
    pub title: String,
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// Widened to round numbers, with four or five of them marked.
    pub fn covering(least: f64, most: f64, title: &str) -> Axis {
        let reach = if most > least {
            most - least
        } else {
            most.abs().max(1.0)
        };
        let power = 10f64.powf((reach / 4.0).log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|factor| factor * power)
            .into_iter()
            .find(|step| 5.0 * step >= reach)
            .unwrap_or(10.0 * power);
        let (first, last) = (
            (least / step).floor() as i64,
            ((least + reach).max(most) / step).ceil() as i64,
        );
        let decimals = (-step.log10().floor()).clamp(0.0, 6.0) as usize;
        let label = |value: f64| {
            if step >= 10_000.0 && value != 0.0 {
                format!("{}k", words::number(value / 1000.0, 0))
            } else {
                words::number(value, decimals)
            }
        };
        let ticks = (first..=last)
            .take(12)
            .map(|tick| (tick as f64 * step, label(tick as f64 * step)))
            .collect();
        Axis {
            from: first as f64 * step,
            to: last as f64 * step,
            title: title.into(),
            ticks,
        }
    }

    /// For things that are counted, which have no fractions.
    pub fn counting(counts: impl Iterator<Item = usize>, title: &str) -> Axis {
        Axis::covering(0.0, counts.fold(4, usize::max) as f64, title)
    }

    pub fn labelled(to: f64, title: &str, ticks: impl IntoIterator<Item = (f64, String)>) -> Axis {
        Axis {
            from: 0.0,
            to,
            title: title.into(),
            ticks: ticks.into_iter().collect(),
        }
    }

    fn percent(&self, value: f64) -> f64 {
        100.0 * ratio(value - self.from, self.to - self.from)
    }
}

pub(super) struct Plot {
    pub x: Axis,
    pub y: Axis,
    marks: String,
}

fn hover(text: &str) -> String {
    format!("<title>{}</title>", escape(text))
}

impl Plot {
    pub fn new(x: Axis, y: Axis) -> Plot {
        Plot {
            x,
            y,
            marks: String::new(),
        }
    }

    fn at(&self, (x, y): (f64, f64)) -> (f64, f64) {
        (self.x.percent(x), 100.0 - self.y.percent(y))
    }

    /// From its lower left corner to its upper right.
    pub fn rect(
        &mut self,
        class: &str,
        low: (f64, f64),
        high: (f64, f64),
        opacity: f64,
        text: &str,
    ) {
        let ((left, bottom), (right, top)) = (self.at(low), self.at(high));
        let opacity = if opacity < 1.0 {
            format!(" opacity=\"{opacity:.2}\"")
        } else {
            String::new()
        };
        let (width, height) = (right - left, bottom - top);
        self.marks += &format!(
            "<rect class=\"{class}\" x=\"{left:.1}%\" y=\"{top:.1}%\" width=\"{width:.1}%\" \
             height=\"{height:.1}%\"{opacity}>{}</rect>",
            hover(text)
        );
    }

    /// Filled, unless its class is a line's.
    pub fn path(&mut self, class: &str, points: impl IntoIterator<Item = (f64, f64)>) {
        let spelled = points
            .into_iter()
            .map(|point| self.at(point))
            .map(|(x, y)| format!("{:.0},{:.0}", 10.0 * x, 10.0 * y));
        let points = spelled.collect::<Vec<_>>().join(" ");
        self.marks += &format!(
            "<svg viewBox=\"0 0 1000 1000\" preserveAspectRatio=\"none\"><polyline \
             class=\"{class}\" points=\"{points}\"/></svg>"
        );
    }

    pub fn dot(&mut self, class: &str, point: (f64, f64), radius: f64, text: &str) {
        let (x, y) = self.at(point);
        self.marks += &format!(
            "<circle class=\"{class}\" cx=\"{x:.1}%\" cy=\"{y:.1}%\" r=\"{radius}\">{}</circle>",
            hover(text)
        );
    }

    /// Beside a point, on whichever side has room, `drop` pixels lower.
    pub fn label(&mut self, point: (f64, f64), drop: i32, text: &str) {
        let (x, y) = self.at(point);
        let (anchor, shift) = if x > 72.0 { ("end", -9) } else { ("start", 9) };
        let text = escape(text);
        self.marks += &format!(
            "<text class=\"mark\" x=\"{x:.1}%\" y=\"{y:.1}%\" dx=\"{shift}\" dy=\"{drop}\" \
             text-anchor=\"{anchor}\">{text}</text>"
        );
    }

    pub fn draw(&self, height: u32) -> String {
        let mut axes = String::new();
        for (value, label) in &self.y.ticks {
            let y = 100.0 - self.y.percent(*value);
            axes += &format!(
                "<line x2=\"100%\" y1=\"{y:.1}%\" y2=\"{y:.1}%\"/><text x=\"-6\" y=\"{y:.1}%\" \
                 dy=\"4\" text-anchor=\"end\">{}</text>",
                escape(label)
            );
        }
        for (value, label) in &self.x.ticks {
            axes += &format!(
                "<text x=\"{:.1}%\" y=\"100%\" dy=\"16\" text-anchor=\"middle\">{}</text>",
                self.x.percent(*value),
                escape(label)
            );
        }
        let (up, across) = (escape(&self.y.title), escape(&self.x.title));
        format!(
            "<small>{up}</small><div class=\"plot\"><svg height=\"{height}\" role=\"img\" \
             aria-label=\"{up} by {across}\">{axes}{}</svg></div><small>{across}</small>",
            self.marks
        )
    }
}
