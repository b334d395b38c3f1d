//! Advice as lines for a `.tfvars` file, and as an edit of it.

use std::ops::Range;
use std::sync::LazyLock;

use chrono_tz::Tz;
use regex::Regex;

use super::hcl::HclValue;
use super::knobs::{EVICTION, IDLE_COUNT, OLDEST_FIRST};
use super::tfvars::{self, FORMAT, IN_JSON, IN_YAML};
use crate::advice::{ConfigFile, Edit, Editor, Harmless, Revision, Snippet};
use crate::config::Placement;
use crate::knob::{Days, When};
use crate::replay::Settings;
use crate::systems::cron::{Cron, CronStyle, hour_field};
use crate::systems::manifests::with_entry;

pub(super) const FILE: ConfigFile = ConfigFile {
    name: FORMAT.name,
    recognises: FORMAT.recognises,
    check: |text| tfvars::read(text).map(drop),
    edit: |text, pools| {
        Editor {
            read: tfvars::read,
            entry: tfvars::entry_of,
            drafts,
        }
        .edit(text, pools)
    },
    harmless: Harmless {
        parts: r#"\b(cron|timeZone|idleCount|runner_config)"? *[=:]|\b(old|new)est_first\b"#,
        hosts: None,
    },
};

pub(super) fn snippet(edits: &[Edit], advised: &Settings, placement: &Placement) -> Snippet {
    let line = |(key, value): (&str, String)| match placement.layout {
        Some(IN_JSON) => format!("\"{key}\": {}\n", as_json(&value)),
        Some(IN_YAML) => format!("{key}: {}\n", as_json(&value)),
        _ => format!("{key} = {value}\n"),
    };
    let place = match placement.layout {
        Some(IN_YAML) => "the runner's file, under runner_config",
        _ => {
            "the .tfvars file or the module's block, or the pool's runner_config in the multi-runner module"
        }
    };
    Snippet::new(
        &format!("{place}; then run `terraform apply`"),
        placement.layout.unwrap_or("hcl"),
        variables(edits, advised).into_iter().map(line).collect(),
    )
}

fn variables(edits: &[Edit], wanted: &Settings) -> Vec<(&'static str, String)> {
    let value = |edit: &Edit| {
        if edit.knob.is_same_as(&IDLE_COUNT) {
            idle_config(wanted)
        } else {
            edit.value.clone()
        }
    };
    let mut variables: Vec<_> = edits
        .iter()
        .map(|edit| (edit.knob.key, value(edit)))
        .collect();
    variables.dedup();
    variables
}

/// The first entry that matches wins, so the one for all other hours comes last.
fn idle_config(wanted: &Settings) -> String {
    let strategy = wanted
        .get(&EVICTION)
        .choice()
        .filter(|&strategy| strategy != OLDEST_FIRST);
    let strategy = strategy
        .map(|strategy| format!(", evictionStrategy = \"{strategy}\""))
        .unwrap_or_default();
    let entry = |when: When, count: u32| {
        let days = if when.days == Days::ALL {
            "*".into()
        } else {
            when.days.listed(",", |day| ((day + 1) % 7).to_string())
        };
        format!(
            "  {{ cron = \"* * {} * * {days}\", timeZone = \"{}\", idleCount = {count}{strategy} }},\n",
            hour_field(when),
            when.zone
        )
    };
    let periods = wanted.periods_of(&IDLE_COUNT).rev();
    let mut entries: Vec<String> = periods
        .map(|period| entry(period.when, period.value.count().unwrap_or(0)))
        .collect();
    let zone = wanted
        .periods_of(&IDLE_COUNT)
        .next()
        .map_or(Tz::UTC, |period| period.when.zone);
    let base = Some(wanted.count(&IDLE_COUNT)).filter(|&base| base > 0 || !strategy.is_empty());
    entries.extend(base.map(|base| entry(When::whole_week(zone), base)));
    if entries.is_empty() {
        "[]".into()
    } else {
        format!("[\n{}]", entries.concat())
    }
}

/// A range of bytes, and what replaces it.
type Replacement = (Range<usize>, String);

fn drafts(revision: &Revision<'_>) -> Vec<String> {
    let draft = |keeps_entries: bool| {
        let set = |text: String, (key, value): (&str, String)| {
            let file = HclValue::parse(&text).ok()?;
            let map = tfvars::entries(&file)
                .into_iter()
                .find(|entry| entry.name == revision.entry)?
                .variables;
            let replacements = match &map.node {
                _ if keeps_entries && key == IDLE_COUNT.key => Vec::from_iter(
                    map.items_of(key)
                        .iter()
                        .filter_map(|entry| new_count(entry, revision.wanted)),
                ),
                Some(node) => return with_entry(&text, node, key, &as_json(&value)),
                None => vec![assignment(&text, map, key, &value)],
            };
            let replace = |text: String, (place, new): Replacement| {
                Some([text.get(..place.start)?, &new, text.get(place.end..)?].concat())
            };
            replacements.into_iter().rev().try_fold(text, replace)
        };
        variables(revision.edits, revision.wanted)
            .into_iter()
            .try_fold(revision.text.to_owned(), set)
    };
    [true, false].into_iter().filter_map(draft).collect()
}

/// A value that was written for HCL, on one line that JSON and YAML both take.
fn as_json(value: &str) -> String {
    static KEY: LazyLock<Regex> = LazyLock::new(|| crate::error::pattern(r"(\w+) = "));
    KEY.replace_all(value, "\"$1\": ")
        .replace(",\n]", "]")
        .replace("[\n  ", "[")
        .replace("\n ", "")
}

fn new_count(entry: &HclValue, wanted: &Settings) -> Option<Replacement> {
    let cron = Cron::parse(entry.text_of("cron")?, CronStyle::SecondFirst).ok()?;
    let when = *cron
        .stretches(entry.text_of("timeZone")?.parse().ok()?)
        .ok()?
        .first()?;
    Some((
        entry.get("idleCount")?.place.clone(),
        wanted.during(&IDLE_COUNT, when).count()?.to_string(),
    ))
}

/// Over the value that is there, or else on a line of its own after the map's last.
fn assignment(text: &str, map: &HclValue, key: &str, value: &str) -> Replacement {
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let first = map
        .members
        .first()
        .map_or(0, |(_, value)| value.place.start);
    let line = &text[text[..first].rfind('\n').map_or(0, |at| at + 1)..];
    let indent = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
    let value = value.replace('\n', &format!("{line_end}{indent}"));
    if let Some(written) = map.written(key) {
        return (written.place.clone(), value);
    }
    let last = map.members.last().map_or(0, |(_, value)| value.place.end);
    let at = text[last..]
        .find(['\r', '\n'])
        .map_or(text.len(), |rest| last + rest);
    (at..at, format!("{line_end}{indent}{key} = {value}"))
}
