//! Buildbot: its latent workers, and Mozilla's spot fleet of 2014.

mod builds;
mod choices;
mod clues;
mod knobs;
mod latent;
mod lives;
mod master_log;
mod requests;
mod spot_fleet;
mod wording;

use super::{Switch, System};
use crate::advice::{ConfigFile, Edit, Snippet};
use crate::config::{Definitions, Given, Placement};
use crate::fit::{Clues, Delays, Sample};
use crate::knob::Knob;
use crate::record::{Records, Span};
use crate::replay::{Provisioner, Settings};
use crate::source::format::InputFormat;
use crate::source::lines::LineReader;
use crate::timeline::{Lives, PoolRecords};

const NAME: &str = "buildbot";

pub(super) struct Buildbot;

impl System for Buildbot {
    fn name(&self) -> Option<&'static str> {
        Some(NAME)
    }

    fn formats(&self) -> Vec<InputFormat> {
        vec![
            InputFormat::Json(builds::read),
            InputFormat::Lines(LineReader::of::<master_log::MasterLog>()),
        ]
    }

    fn link(&self, records: &mut Records, _: &mut Definitions) -> Vec<String> {
        if requests::join_builds_to_requests(&mut records.runs) {
            records.order();
        }
        builds::unplace_numbered(records).into_iter().collect()
    }

    fn lives(&self, pool: &PoolRecords<'_>, given: &Given<'_>) -> Lives {
        lives::of(pool, given)
    }

    fn lost_machine_reasons(&self) -> &'static [(&'static str, Span)] {
        &[("retry", Span::ZERO)]
    }

    fn clues(&self, sample: &Sample<'_>, delays: &Delays, given: &Given<'_>) -> Clues {
        clues::of(sample, delays, given)
    }

    fn knobs(&self) -> &'static [Knob] {
        &[knobs::BUILD_WAIT_TIMEOUT]
    }

    fn provisioners(&self) -> &'static [Provisioner] {
        &[
            latent::LATENT,
            spot_fleet::ALL_SORTED,
            spot_fleet::MOST_IMPORTANT,
            spot_fleet::TOP_N,
        ]
    }

    /// Mozilla's scripts are no choice for a pool of latent workers.
    fn switches(&self, current: &Provisioner) -> Vec<Switch> {
        if *current == latent::LATENT {
            return Vec::new();
        }
        Switch::to_others(self.provisioners(), current)
    }

    fn snippet(&self, edits: &[Edit], _: &Settings, _: &Placement) -> Snippet {
        wording::snippet(edits)
    }

    fn config_file(&self) -> Option<ConfigFile> {
        Some(wording::MASTER_CFG)
    }
}
