//! Arvados: its cloud dispatcher, and the node manager before it.

mod knobs;
mod read;
mod rule;

use super::System;
use crate::advice::{Edit, Snippet};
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

    fn snippet(&self, edits: &[Edit], _: &Settings) -> Snippet {
        // Its lengths are Go durations, which need their unit.
        let with_unit = |edit: &Edit| match edit.knob.role {
            Role::IdleTimeout => Edit {
                value: format!("{}s", edit.value),
                ..*edit
            },
            _ => edit.clone(),
        };
        Snippet::of_yaml("the cluster's config.yml", edits.iter().map(with_unit))
    }
}
