//! The Helm values of the chart gha-runner-scale-set.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{MAX_RUNNERS, MIN_RUNNERS};
use crate::advice::{ConfigFile, Editor, Harmless, Revision};
use crate::config::Definitions;
use crate::config::yaml::{self, NodeKind};
use crate::record::Records;
use crate::source::fault::Stop;
use crate::source::format::ConfigFormat;
use crate::systems::definition::Definition;

/// The entry of values that give no name, so that the set is named after its Helm release.
const UNNAMED: &str = "a scale set named after its release";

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
        let entry = |file: &Definitions, pool: &str| {
            Editor::by_name(file, pool).or_else(|| Editor::by_name(file, UNNAMED))
        };
        Editor {
            read,
            entry,
            drafts,
        }
        .edit(text, pools)
    },
    harmless: Harmless {
        parts: r"^\s*[\w-]+:$",
        hosts: None,
    },
};

fn recognises(head: &str) -> bool {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        crate::error::pattern(
            r#"(?m)^(githubConfigUrl|runnerScaleSetName|minRunners|maxRunners):|\A\s*\{\s*"(controllerServiceAccount|containerMode|githubConfig\w+)""#,
        )
    });
    SIGN.is_match(head)
}

fn read(text: &str) -> Result<Definitions, Stop> {
    let (values, mut definitions) = (yaml::parse(text)?, Definitions::default());
    let mut pool = Definition::new(super::NAME, text);
    for (knob, default) in [(&MIN_RUNNERS, "0"), (&MAX_RUNNERS, "null")] {
        let written = values
            .get(knob.key)
            .filter(|value| !value.text().is_empty());
        let is_text =
            written.is_some_and(|value| matches!(&value.kind, NodeKind::Scalar(Value::String(_))));
        if is_text {
            definitions.warnings.insert(format!(
                "gives {} as text, which the chart ignores, so it is taken as not set: write a \
                 number without quotes",
                knob.key
            ));
        }
        pool.set(
            knob,
            written
                .filter(|_| !is_text)
                .map_or(default.into(), |value| value.text()),
        )?;
    }
    let name = values
        .get("runnerScaleSetName")
        .map(|name| name.text().to_lowercase())
        .filter(|name| !name.is_empty());
    definitions.insert(name.as_deref().unwrap_or(UNNAMED), pool.stated);
    Ok(definitions)
}

fn drafts(revision: &Revision<'_>) -> Vec<String> {
    let mut text = revision.text.to_owned();
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    for edit in revision.edits {
        let Ok(values) = yaml::parse(&text) else {
            return Vec::new();
        };
        match values.get(edit.knob.key).map(|value| value.place.clone()) {
            Some(place) if place.is_empty() => {
                text.insert_str(place.start, &format!(" {}", edit.value))
            }
            Some(place) => text.replace_range(place, &edit.value),
            None => {
                let gap = if text.ends_with('\n') { "" } else { line_end };
                text += &format!("{gap}{}: {}{line_end}", edit.knob.key, edit.value);
            }
        }
    }
    vec![text]
}

/// Values with no name are those of the one scale set that has no others.
pub(super) fn give_unnamed_set_its_pool(
    records: &Records,
    definitions: &mut Definitions,
) -> Option<String> {
    definitions.names().find(|&name| name == UNNAMED)?;
    let software = super::NAME;
    let pools = records
        .software_in_use()
        .into_iter()
        .filter(|&(_, own)| own == software);
    let bare: Vec<&str> = pools
        .map(|(pool, _)| &records.names[pool])
        .filter(|pool| definitions.get(pool).is_none())
        .collect();
    if let [only] = bare[..] {
        definitions.lend(UNNAMED, only, None);
        return None;
    }
    Some(format!(
        "some Helm values name no scale set, and {} pools could be theirs, so they are not used: \
         add runnerScaleSetName to them",
        bare.len()
    ))
}
