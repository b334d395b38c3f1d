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

use super::System;
use crate::advice::{Switch, Wording};
use crate::config::Definitions;
use crate::fit::Autoscaler;
use crate::knob::Terms;
use crate::record::{Records, Span, SystemName};
use crate::replay::Provisioner;
use crate::source::Exports;
use crate::source::format::InputFormat;
use crate::source::lines::LineReader;
use crate::timeline::Builder;

const NAME: SystemName = SystemName(&Terms {
    parameters: &[latent::LATENT.parameters, spot_fleet::ALL_SORTED.parameters],
    ..Terms::new("buildbot", &[knobs::BUILD_WAIT_TIMEOUT])
});

const PROVISIONERS: &[Provisioner] = &[
    latent::LATENT,
    spot_fleet::ALL_SORTED,
    spot_fleet::MOST_IMPORTANT,
    spot_fleet::TOP_N,
];

pub(crate) const SYSTEM: System = System {
    name: NAME,
    exports: Exports {
        link,
        ..Exports::of(|| {
            vec![
                InputFormat::Json(builds::read),
                InputFormat::Lines(LineReader::of::<master_log::MasterLog>()),
            ]
        })
    },
    lives: Builder {
        lost_machine_reasons: &[("retry", Span::ZERO)],
        binds_tasks: true,
        ..Builder::of(lives::of)
    },
    model: Autoscaler {
        provisioners: PROVISIONERS,
        clues: clues::of,
        ..Autoscaler::NONE
    },
    words: Wording {
        snippet: |edits, _, _| wording::snippet(edits),
        switches,
        config_file: Some(wording::MASTER_CFG),
        ..Wording::NEUTRAL
    },
    ..System::PLAIN
};

fn link(records: &mut Records, _: &mut Definitions) -> Vec<String> {
    if requests::join_builds_to_requests(&mut records.runs) {
        records.order();
    }
    builds::unplace_numbered(records).into_iter().collect()
}

/// Mozilla's scripts are no choice for a pool of latent workers.
fn switches(current: &Provisioner) -> Vec<Switch> {
    if *current == latent::LATENT {
        return Vec::new();
    }
    Switch::to_others(PROVISIONERS, current, false)
}
