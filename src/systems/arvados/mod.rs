//! Arvados: its cloud dispatcher, and the node manager before it.

mod clues;
mod knobs;
mod read;
mod rule;

use super::System;
use crate::advice::{Edit, Snippet};
use crate::config::{Given, Placement};
use crate::fit::{Clues, Delays, Sample};
use crate::knob::{Knob, Role};
use crate::replay::Provisioner;
use crate::replay::Settings;
use crate::source::format::InputFormat;

const NAME: &str = "arvados";

pub(super) struct Arvados;

impl System for Arvados {
    fn name(&self) -> Option<&'static str> {
        Some(NAME)
    }

    fn formats(&self) -> Vec<InputFormat> {
        vec![InputFormat::JsonLog(read::read, read::LOG_SIGN)]
    }

    fn provisioners(&self) -> &'static [Provisioner] {
        &[rule::DISPATCHER, rule::WHOLE_WISHLIST, rule::CUT_WISHLIST]
    }

    fn knobs(&self) -> &'static [Knob] {
        &[knobs::TIMEOUT_IDLE, knobs::MAX_INSTANCES]
    }

    fn clues(&self, sample: &Sample<'_>, _: &Delays, _: &Given<'_>) -> Clues {
        clues::of(sample)
    }

    fn snippet(&self, edits: &[Edit], _: &Settings, placement: &Placement) -> Snippet {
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
}
