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
    /// It is also this layout's name.
    pub place: &'static str,
}

const fn list(key: &'static str, is_bracketed: bool, place: &'static str) -> FlagList {
    FlagList {
        key,
        is_bracketed,
        place,
    }
}

const LISTS: [FlagList; 6] = [
    list(
        "command",
        false,
        "the command of cluster-autoscaler's Deployment",
    ),
    list(
        "command",
        true,
        "the brackets of the command of cluster-autoscaler's Deployment",
    ),
    list("args", false, "the args of cluster-autoscaler's Deployment"),
    list(
        "args",
        true,
        "the brackets of the args of cluster-autoscaler's Deployment",
    ),
    list(EXTRA_ARGS, false, "the chart's values"),
    list(
        EXTRA_ARGS,
        true,
        "the braces of extraArgs in the chart's values",
    ),
];

impl FlagList {
    pub fn of(key: &str, is_bracketed: bool) -> FlagList {
        FlagList::find(|list| (list.key, list.is_bracketed) == (key, is_bracketed))
    }

    fn find(is_it: impl Fn(&FlagList) -> bool) -> FlagList {
        LISTS.into_iter().find(is_it).unwrap_or(LISTS[0])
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
    let list = FlagList::find(|list| placement.layout == Some(list.place));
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
    Snippet::new(list.place, language, format!("{opening}{lines}"))
}
