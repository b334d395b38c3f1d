//! Advice as lines to paste.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Wording;
use crate::fit::Fit;
use crate::knob::{Change, Knob, Role, When};
use crate::record::SystemName;
use crate::replay::Settings;

/// A knob, and the value to write for it.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub knob: &'static Knob,
    pub value: String,
    /// As a [`Change`]'s.
    pub when: Option<When>,
}

impl Edit {
    pub fn new(knob: &'static Knob, value: &Value) -> Edit {
        Edit {
            knob,
            value: knob.written(value),
            when: None,
        }
    }

    /// Changes that the system has no setting for are left out.
    pub(super) fn all(changes: &[Change], software: SystemName) -> Vec<Edit> {
        let edit = |change: &Change| {
            let knob = software.knob(&change.key)?;
            let is_own =
                knob.role == Role::Own || software.0.knobs.iter().any(|own| own.is_same_as(knob));
            is_own.then(|| Edit {
                when: change.when,
                ..Edit::new(knob, &change.to)
            })
        };
        // A later value for all hours replaces the lines before it.
        let stands = |&(place, change): &(usize, &Change)| {
            !changes[place + 1..]
                .iter()
                .any(|later| later.key == change.key && later.when.is_none())
        };
        let standing = changes.iter().enumerate().filter(stands);
        standing.filter_map(|(_, change)| edit(change)).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Snippet {
    /// Where the lines go.
    pub place: String,
    pub language: String,
    pub text: String,
    /// What else they would change.
    pub warning: Option<String>,
}

impl Snippet {
    pub fn new(place: &str, language: &str, text: String) -> Snippet {
        Snippet {
            place: place.into(),
            language: language.into(),
            text,
            warning: None,
        }
    }

    pub(super) fn of(fit: &Fit, wording: &Wording, advised: &Settings) -> Snippet {
        let changes = fit.model.current.changes_to(advised, fit.software);
        (wording.snippet)(&Edit::all(&changes, fit.software), advised, &fit.placement)
    }

    /// Each value nested under its knob's place.
    pub fn of_yaml(place: &str, edits: impl Iterator<Item = Edit>) -> Snippet {
        let (mut text, mut open): (String, &[&str]) = Default::default();
        for Edit { knob, value, .. } in edits {
            let shared = open
                .iter()
                .zip(knob.place)
                .take_while(|(a, b)| a == b)
                .count();
            for (depth, key) in knob.place.iter().enumerate().skip(shared) {
                text += &format!("{}{key}:\n", "  ".repeat(depth));
            }
            text += &format!("{}{}: {value}\n", "  ".repeat(knob.place.len()), knob.key);
            open = knob.place;
        }
        Snippet::new(place, "yaml", text)
    }
}
