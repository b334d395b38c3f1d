//! Advice as lines for the EC2 plugin and the controller.

use super::knobs::{IDLE_TERMINATION_MINUTES, MAX_TOTAL_USES};
use super::rule::NO_DELAY;
use crate::advice::Snippet;
use crate::knob::Knob;
use crate::record::Span;
use crate::replay::Settings;

/// Every setting is given, changed or not, as a preset is all of them together.
pub(super) fn snippet(settings: &Settings) -> Snippet {
    let settings = &Settings {
        idle_timeout: settings
            .idle_timeout
            .map(|timeout| timeout.ceil(Span::MINUTE)),
        ..settings.clone()
    };
    let written = |knob: &Knob| knob.written(&knob.json(settings.get(knob)));
    let properties = [
        ("model.LoadStatistics.decay", "decay"),
        ("slaves.NodeProvisioner.MARGIN", "margin"),
        ("slaves.NodeProvisioner.MARGIN0", "margin0"),
    ];
    let properties = properties
        .map(|(property, name)| format!("#   -Dhudson.{property}={}\n", settings.parameter(name)))
        .concat();
    let text = format!(
        "idleTerminationMinutes: \"{}\"\nmaxTotalUses: {}\n# On the cloud: noDelayProvisioning: \
         {}\n# Java options, which hold for every label:\n{properties}",
        written(&IDLE_TERMINATION_MINUTES),
        written(&MAX_TOTAL_USES),
        *settings.provisioner == NO_DELAY
    );
    Snippet::new(
        "the EC2 agent template, and the controller's Java options",
        "yaml",
        text,
    )
}
