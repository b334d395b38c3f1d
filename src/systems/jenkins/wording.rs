//! Advice as lines for a cloud plugin and the controller.

use super::rule::NO_DELAY;
use crate::advice::Snippet;
use crate::knob::{Knob, Role};
use crate::record::Span;
use crate::replay::Settings;

/// Every setting is given, changed or not, as a preset is all of them together. `no_delay` is the
/// plugin's key for launching at once.
pub(super) fn snippet(
    settings: &Settings,
    knobs: &[Knob],
    place: &str,
    no_delay: Option<&str>,
) -> Snippet {
    let settings = &Settings {
        idle_timeout: settings
            .idle_timeout
            .map(|timeout| timeout.ceil(Span::MINUTE)),
        ..settings.clone()
    };
    let line = |knob: &Knob| {
        let value = knob.written(&knob.json(settings.get(knob)));
        let is_text = knob.key.ends_with("Str") || knob.role == Role::IdleTimeout;
        match knob.role {
            Role::Floor | Role::Cap if settings.get(knob) == knob.default => String::new(),
            _ if is_text => format!("{}: \"{value}\"\n", knob.key),
            _ => format!("{}: {value}\n", knob.key),
        }
    };
    let mut text: String = knobs.iter().map(line).collect();
    if let Some(key) = no_delay {
        text += &format!(
            "# On the cloud: {key}: {}\n",
            *settings.provisioner == NO_DELAY
        );
    }
    text += "# Java options, which hold for every label:\n";
    for (property, name) in [
        ("model.LoadStatistics.decay", "decay"),
        ("slaves.NodeProvisioner.MARGIN", "margin"),
        ("slaves.NodeProvisioner.MARGIN0", "margin0"),
    ] {
        text += &format!("#   -Dhudson.{property}={}\n", settings.parameter(name));
    }
    Snippet::new(
        &format!("{place}, and the controller's Java options"),
        "yaml",
        text,
    )
}
