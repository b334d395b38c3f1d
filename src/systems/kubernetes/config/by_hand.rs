//! cluster-autoscaler's flags as lines, in the form that the user's own file has.

use crate::advice::{Edit, Snippet};
use crate::config::Placement;
use crate::replay::Settings;

pub(super) const EXTRA_ARGS: &str = "extraArgs";

/// Where a file keeps the flags.
#[derive(Clone, Copy)]
pub(super) struct FlagList {
    key: &'static str,
    /// It is written as JSON is, with commas.
    is_bracketed: bool,
    /// Some flag's value is an item of its own.
    is_split: bool,
}

/// Each key's layouts: plain and bracketed, and then the same with split flags.
const LAYOUTS: [[&str; 4]; 3] = [
    ["command", "[command]", "command, split", "[command], split"],
    ["args", "[args]", "args, split", "[args], split"],
    [EXTRA_ARGS, "{extraArgs}", EXTRA_ARGS, "{extraArgs}"],
];

impl FlagList {
    pub fn layout(key: &str, is_bracketed: bool, is_split: bool) -> &'static str {
        let names = LAYOUTS.into_iter().find(|names| names[0] == key);
        names.unwrap_or(LAYOUTS[0])[usize::from(is_bracketed) + 2 * usize::from(is_split)]
    }

    fn of(placement: &Placement) -> FlagList {
        let find = |names: [&'static str; 4]| {
            let place = names
                .iter()
                .position(|&name| Some(name) == placement.layout)?;
            Some((names[0], place))
        };
        let (key, place) = LAYOUTS.into_iter().find_map(find).unwrap_or(("command", 0));
        FlagList {
            key,
            is_bracketed: place % 2 == 1,
            is_split: place >= 2,
        }
    }

    fn place(self) -> String {
        let list = match (self.key, self.is_bracketed) {
            (EXTRA_ARGS, false) => "the chart's values".into(),
            (EXTRA_ARGS, true) => "the braces of extraArgs in the chart's values".into(),
            (key, false) => format!("the {key} of cluster-autoscaler's Deployment"),
            (key, true) => format!("the brackets of the {key} of cluster-autoscaler's Deployment"),
        };
        match self.is_split {
            true => list + ". Where a flag's value is the next item, take that away too",
            false => list,
        }
    }

    fn line(self, Edit { knob, value, .. }: &Edit) -> String {
        let flag = knob.key;
        match (self.key == EXTRA_ARGS, self.is_bracketed) {
            (true, true) => format!("\"{flag}\": \"{value}\"\n"),
            (true, false) => format!("  {flag}: {value}\n"),
            (false, true) => format!("\"--{flag}={value}\"\n"),
            (false, false) => format!("- --{flag}={value}\n"),
        }
    }
}

pub(in crate::systems::kubernetes) fn snippet(
    edits: &[Edit],
    _: &Settings,
    placement: &Placement,
) -> Snippet {
    let list = FlagList::of(placement);
    let line = |edit: &Edit| match edit.knob.is_global {
        true => list.line(edit),
        false => format!(
            "# In the group's entry, or in the cloud, make its {} {}.\n",
            edit.knob.words, edit.value
        ),
    };
    let has_flags = edits.iter().any(|edit| edit.knob.is_global);
    let opening = match has_flags && list.key == EXTRA_ARGS && !list.is_bracketed {
        true => "extraArgs:\n",
        false => "",
    };
    let language = if list.is_bracketed { "json" } else { "yaml" };
    let lines: String = edits.iter().map(line).collect();
    Snippet::new(&list.place(), language, format!("{opening}{lines}"))
}
