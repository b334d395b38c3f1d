//! The Helm values of the chart gha-runner-scale-set.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{MAX_RUNNERS, MIN_RUNNERS};
use crate::advice::{ConfigFile, Edit, Editor, Harmless, Revision};
use crate::config::Definitions;
use crate::config::yaml::NodeKind;
use crate::error::pattern;
use crate::record::members;
use crate::source::fault::Stop;
use crate::source::format::ConfigFormat;
use crate::systems::definition::Definition;
use crate::systems::github::LABEL_JOINER;
use crate::systems::helm::{self, Chart, Release};
use crate::systems::manifests::{replaced, with_entry};

/// The entry of values that give no name, so that the set is named after its Helm release.
pub(super) const UNNAMED: &str = "a scale set named after its release";
/// Starts the name of the list of a set's further labels.
const LABELS_OF: &str = "scale set labels of ";

const CHART: Chart = Chart {
    name: "gha-runner-scale-set",
    keys: &[
        "githubConfigUrl",
        "runnerScaleSetName",
        MIN_RUNNERS.key,
        MAX_RUNNERS.key,
    ],
};

pub(super) const FORMAT: ConfigFormat = ConfigFormat {
    name: "scale set's Helm values file",
    recognises,
    read,
};

pub(super) const FILE: ConfigFile = ConfigFile {
    name: FORMAT.name,
    recognises,
    check: |text| read(text).map(drop),
    edit: |text, pools| {
        Editor {
            read,
            entry,
            drafts,
        }
        .edit(text, pools)
    },
    harmless: Harmless {
        parts: r#"^\s*"?[\w-]+"?:(\s*[{|]-?)?$|\b(name|value):"#,
        hosts: None,
    },
};

fn recognises(head: &str) -> bool {
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?m)^(githubConfigUrl|runnerScaleSetName|minRunners|maxRunners|gha-runner-scale-set):|\A\s*\{\s*"(controllerServiceAccount|containerMode|githubConfig\w+)""#,
        )
    });
    static WITHIN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"gha-runner-scale-set[^-]|\b(githubConfigUrl|minRunners)\b"));
    PLAIN.is_match(head) || helm::has_releases(head) && WITHIN.is_match(head)
}

fn name_of(release: &Release) -> String {
    let names = [release.text("runnerScaleSetName"), release.name.clone()];
    let name = names.into_iter().find(|name| !name.is_empty());
    name.map_or(UNNAMED.into(), |name| name.to_lowercase())
}

fn read(text: &str) -> Result<Definitions, Stop> {
    let mut definitions = Definitions::default();
    for release in CHART.releases(text)? {
        let (name, mut pool) = (name_of(&release), Definition::new(super::NAME, text));
        for (knob, default) in [(&MIN_RUNNERS, "0"), (&MAX_RUNNERS, "null")] {
            let written = release
                .get(knob.key)
                .filter(|value| !value.text().is_empty());
            let is_text = release.parameter(knob.key).is_none()
                && written
                    .is_some_and(|value| matches!(&value.kind, NodeKind::Scalar(Value::String(_))));
            match written {
                _ if release.is_set_elsewhere(knob.key) => {}
                Some(_) if is_text => {
                    definitions.warnings.insert(format!(
                        "gives {} as text, which the chart ignores, so it is taken as not set: write a \
                         number without quotes",
                        knob.key
                    ));
                    pool.set(knob, default)?;
                }
                Some(value) => pool.set(knob, value.text())?,
                None if release.has_more => {}
                None => pool.set(knob, default)?,
            }
        }
        let labels = release
            .get("scaleSetLabels")
            .map_or(&[][..], |list| list.items());
        definitions.add_machines(
            &format!("{LABELS_OF}{name}"),
            labels.iter().map(|label| label.text().to_lowercase()),
        );
        // Its other values may be among the inputs too.
        if !pool.stated.current.is_empty() {
            definitions.insert(&name, pool.stated);
        }
    }
    Ok(definitions)
}

/// The set that has a pool's name, or else all its labels.
fn entry(file: &Definitions, pool: &str) -> Option<String> {
    let has_labels = |set: &&str| {
        let own = file.machines(&format!("{LABELS_OF}{set}"));
        let mut asked = members(pool).flat_map(|labels| labels.split(LABEL_JOINER));
        own.is_some_and(|own| asked.all(|label| label == *set || own.contains(label)))
    };
    (Editor::by_name(file, pool))
        .or_else(|| file.names().find(has_labels).map(str::to_owned))
        .or_else(|| Editor::by_name(file, UNNAMED))
}

fn drafts(revision: &Revision<'_>) -> Vec<String> {
    let set = |text: String, edit: &Edit| {
        let releases = CHART.releases(&text).ok()?;
        let release = releases
            .iter()
            .find(|release| name_of(release) == revision.entry)?;
        let (key, value) = (edit.knob.key, &edit.value);
        if release.is_set_elsewhere(key) {
            return None;
        }
        if let Some(parameter) = release.parameter(key) {
            return Some(replaced(&text, parameter, value));
        }
        let values = release.values.as_ref()?;
        let is_at_top = text[..values.place.start].ends_with('\n') || values.place.start == 0;
        match values.get(key) {
            // Any quotes go, as the chart would ignore the value.
            Some(old) if !old.place.is_empty() => {
                Some([&text[..old.place.start], value, &text[old.place.end..]].concat())
            }
            None if is_at_top && !text[values.place.start..].starts_with('{') => {
                let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
                let gap = if text.ends_with('\n') { "" } else { line_end };
                Some(format!("{text}{gap}{key}: {value}{line_end}"))
            }
            _ => with_entry(&text, values, key, value),
        }
    };
    Vec::from_iter(
        revision
            .edits
            .iter()
            .try_fold(revision.text.to_owned(), set),
    )
}
