//! Advice as an edit of a few lines.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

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
    /// The same lines with today's values. Reports of format 1 have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    /// What else they would change.
    pub warning: Option<String>,
}

impl Snippet {
    pub fn new(place: &str, language: &str, text: String) -> Snippet {
        Snippet {
            place: place.into(),
            language: language.into(),
            text,
            before: None,
            warning: None,
        }
    }

    pub(super) fn of(fit: &Fit, wording: &Wording, advised: &Settings) -> Snippet {
        let today = &fit.model.current;
        let lines = |changes: &[Change], settings| {
            (wording.snippet)(&Edit::all(changes, fit.software), settings, &fit.placement)
        };
        let changes = today.changes_to(advised, fit.software);
        let undone = |change: &Change| Change {
            to: change.from.clone(),
            ..change.clone()
        };
        let before = lines(&Vec::from_iter(changes.iter().map(undone)), today).text;
        Snippet {
            before: Some(before),
            ..lines(&changes, advised)
        }
    }

    /// Its lines as an edit of today's. Pasted whole, they would repeat the keys that lead to them.
    pub fn edit(&self) -> Vec<(ChangeTag, String)> {
        let opens_section =
            |line: &&str| line.ends_with([':', '{']) || line.trim_start().starts_with('[');
        let after = Vec::from_iter(self.lines_of(&self.text));
        let before: Vec<&str> = match &self.before {
            Some(before) => self.lines_of(before).collect(),
            None => after.iter().copied().filter(opens_section).collect(),
        };
        // Where a list of TOML tables gains or loses one, its lines only look alike.
        let is_table = |line: &&str| line.trim_start().starts_with("[[");
        let tables = |lines: &[&str]| lines.iter().copied().filter(is_table).count();
        let is_new_list = tables(&before) != tables(&after);
        let [(before, old_list), (after, new_list)] = [&before, &after].map(|lines| {
            let list = lines.iter().position(is_table).filter(|_| is_new_list);
            lines.split_at(list.unwrap_or(lines.len()))
        });
        let diff = TextDiff::from_slices(before, after);
        let lines = (diff.iter_all_changes())
            .map(|line| (line.tag(), line.value()))
            .chain(old_list.iter().map(|&line| (ChangeTag::Delete, line)))
            .chain(new_list.iter().map(|&line| (ChangeTag::Insert, line)))
            .map(|(tag, line)| (tag, line.to_owned()));
        // Where a file says "no limit" by leaving a key out, there is no line to take away.
        let is_absent = |tag, line: &str| tag == ChangeTag::Delete && line.ends_with([':', '=']);
        lines.filter(|(tag, line)| !is_absent(*tag, line)).collect()
    }

    /// Whether an item of JSON needs a comma depends on its neighbours in the real file.
    fn lines_of<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> + use<'t> {
        let is_json = self.language == "json";
        let lines = text.lines().map(str::trim_end);
        lines.map(move |line| line.strip_suffix(',').filter(|_| is_json).unwrap_or(line))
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
