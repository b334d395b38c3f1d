//! Arvados: its cloud dispatcher, and the node manager before it.

mod clues;
mod knobs;
mod read;
mod rule;

use super::System;
use crate::advice::{Edit, Snippet, Switch, Wording};
use crate::config::Placement;
use crate::fit::Autoscaler;
use crate::knob::{Role, Terms};
use crate::record::SystemName;
use crate::replay::{Provisioner, Settings};
use crate::source::Exports;
use crate::source::format::InputFormat;

const NAME: SystemName = SystemName(&Terms {
    parameters: &[rule::WHOLE_WISHLIST.parameters],
    ..Terms::new("arvados", &[knobs::TIMEOUT_IDLE, knobs::MAX_INSTANCES])
});

const PROVISIONERS: &[Provisioner] = &[rule::DISPATCHER, rule::WHOLE_WISHLIST, rule::CUT_WISHLIST];

pub(crate) const SYSTEM: System = System {
    name: NAME,
    exports: Exports::of(|| vec![InputFormat::JsonLog(read::read, read::LOG_SIGN)]),
    model: Autoscaler {
        provisioners: PROVISIONERS,
        clues: |sample, _, _| clues::of(sample),
        ..Autoscaler::NONE
    },
    words: Wording {
        snippet,
        switches: |current| Switch::to_others(PROVISIONERS, current, false),
        ..Wording::NEUTRAL
    },
    ..System::PLAIN
};

fn snippet(edits: &[Edit], _: &Settings, placement: &Placement) -> Snippet {
    let cluster = placement.site.as_deref();
    // Its lengths are Go durations, which need their unit.
    let with_unit = |edit: &Edit| match edit.knob.role {
        Role::IdleTimeout => Edit {
            value: format!("{}s", edit.value),
            ..*edit
        },
        _ => edit.clone(),
    };
    let place = match cluster {
        Some(_) => "the cluster's config.yml",
        None => "the cluster's config.yml, with its id in place of CLUSTER_ID",
    };
    // YAML would take an id such as `12e45` for a number.
    let id = cluster.map_or("CLUSTER_ID".into(), |id| {
        match id.starts_with(char::is_numeric) {
            true => format!("\"{id}\""),
            false => id.to_owned(),
        }
    });
    let mut snippet = Snippet::of_yaml(place, edits.iter().map(with_unit));
    snippet.text = format!(
        "Clusters:\n  {id}:\n{}",
        textwrap::indent(&snippet.text, "    ")
    );
    snippet
}
