//! Buildbot: its latent workers, and Mozilla's spot fleet of 2014.

mod builds;
mod knobs;
mod latent;
mod requests;
mod spot_fleet;

use super::System;
use crate::advice::{Edit, Snippet};
use crate::knob::Knob;
use crate::record::Records;
use crate::replay::Provisioner;
use crate::replay::Settings;
use crate::source::format::InputFormat;

const NAME: &str = "buildbot";

pub(super) struct Buildbot;

impl System for Buildbot {
    fn name(&self) -> Option<&'static str> {
        Some(NAME)
    }

    fn formats(&self) -> Vec<InputFormat> {
        vec![InputFormat::Json(builds::read)]
    }

    fn link(&self, records: &mut Records) -> Vec<String> {
        if requests::join_builds_to_requests(&mut records.runs) {
            records.order();
        }
        Vec::new()
    }

    fn provisioners(&self) -> &'static [Provisioner] {
        &[latent::LATENT, spot_fleet::ALL_SORTED, spot_fleet::MOST_IMPORTANT, spot_fleet::TOP_N]
    }

    fn knobs(&self) -> &'static [Knob] {
        &[knobs::BUILD_WAIT_TIMEOUT]
    }

    fn snippet(&self, edits: &[Edit], _: &Settings) -> Snippet {
        let line = |edit: &Edit| format!("{}={},\n", edit.knob.key, edit.value);
        Snippet::new("each latent worker's arguments in master.cfg", "python", edits.iter().map(line).collect())
    }

    fn lost_machine_reasons(&self) -> &'static [&'static str] {
        &["retry"]
    }
}
