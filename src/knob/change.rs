//! One setting that differs, as results hold it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Knob, Setting, Validity, When};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub key: String,
    /// As [`Knob::json`] gives them.
    pub from: Value,
    pub to: Value,
    /// The hours of the week in which it holds; `None` for all of them. Of the changes to one key,
    /// the last that holds wins.
    pub when: Option<When>,
}

impl Change {
    /// `None` if the two are the same.
    pub fn of(knob: &Knob, from: Setting, to: Setting) -> Option<Change> {
        Some(Change::during(knob, from, to, None)).filter(|change| change.from != change.to)
    }

    /// A line of a schedule, which is listed even where it changes nothing.
    pub fn during(knob: &Knob, from: Setting, to: Setting, when: Option<When>) -> Change {
        Change {
            key: knob.key.to_owned(),
            from: knob.json(from),
            to: knob.json(to),
            when,
        }
    }

    pub fn validity(&self) -> Validity {
        self.when.map_or(Validity::Always, Validity::During)
    }

    /// How far it goes. Halving a value is as far as doubling it.
    pub fn size(&self) -> f64 {
        distance(&self.from, &self.to)
    }

    /// Whether a value is the new one, to within what a history can show of it.
    pub fn has_reached(&self, value: &Value) -> bool {
        /// As a share of its size, and of a change that is larger than a tripling.
        const NEAR: f64 = 0.25;
        /// A worker that polls can turn a timeout of 1 s into a wait of this many.
        const POLL: f64 = 20.0;
        let apart = |a: &Value, b: &Value| Some((a.as_f64()? - b.as_f64()?).abs());
        let is_within_poll = apart(value, &self.to).is_some_and(|left| {
            left <= POLL && apart(&self.from, &self.to).is_none_or(|whole| left <= 0.1 * whole)
        });
        is_within_poll || distance(value, &self.to) <= NEAR * self.size().min(1.0)
    }
}

fn distance(a: &Value, b: &Value) -> f64 {
    /// No limit counts as this, which is beyond any that is set.
    const UNLIMITED: f64 = 1e6;
    let scale = |value: &Value| value.as_f64().unwrap_or(UNLIMITED).ln_1p();
    match a {
        Value::Number(_) | Value::Null => (scale(a) - scale(b)).abs(),
        _ => f64::from(a != b),
    }
}
