//! One setting that differs, as results hold it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Knob, Setting};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub key: String,
    /// As [`Knob::json`] gives them.
    pub from: Value,
    pub to: Value,
    /// The hours of the week in which it holds. Null, for all of them, is the only value so far.
    pub when: Value,
}

impl Change {
    /// `None` if the two are the same.
    pub fn of(knob: &Knob, from: Setting, to: Setting) -> Option<Change> {
        let (from, to) = (knob.json(from), knob.json(to));
        (from != to).then(|| Change {
            key: knob.key.to_owned(),
            from,
            to,
            when: Value::Null,
        })
    }
}
