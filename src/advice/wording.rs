//! What advice needs to know of a system, to speak in its terms.

use super::{ConfigFile, Edit, Snippet};
use crate::config::Placement;
use crate::replay::{Model, Provisioner, Settings};

pub(crate) struct Wording {
    /// The lines that make these edits, which lead to these settings.
    pub snippet: fn(&[Edit], &Settings, &Placement) -> Snippet,
    /// What to know before a pool takes these settings, beyond the traps of the knobs themselves.
    pub traps: fn(&Model, &Settings) -> Vec<String>,
    /// What to do about each kind of finding, where the neutral words will not do.
    pub remedies: &'static [(&'static str, &'static str)],
    /// The settings that make it launch sooner, as `KEY=VALUE`.
    pub hasteners: &'static [&'static str],
    /// What a reader must know beside any advice on its pools.
    pub warning: Option<&'static str>,
    /// Whether to show what task limits and floors would do, beside its advice.
    pub has_alternatives: bool,
    /// The provisioners to set beside today's as alternatives.
    pub switches: fn(&Provisioner) -> Vec<Switch>,
    /// The file that `--patch` takes for its pools.
    pub config_file: Option<ConfigFile>,
}

impl Wording {
    pub const NEUTRAL: Wording = Wording {
        snippet: |edits, _, _| Snippet::of_yaml("the pool's configuration", edits.iter().cloned()),
        traps: |_, _| Vec::new(),
        remedies: &[],
        hasteners: &["cooldown=0"],
        warning: None,
        has_alternatives: true,
        switches: |_| Vec::new(),
        config_file: None,
    };
}

/// A provisioner that a pool could move to.
pub(crate) struct Switch {
    pub name: &'static str,
    pub provisioner: &'static Provisioner,
    /// Settings alone get there, with no other code.
    pub is_setting: bool,
}

impl Switch {
    /// To each of these provisioners but today's.
    pub fn to_others(
        all: &'static [Provisioner],
        current: &Provisioner,
        is_setting: bool,
    ) -> Vec<Switch> {
        let others = all.iter().filter(|&other| other != current);
        others
            .map(|provisioner| Switch {
                name: provisioner.name,
                provisioner,
                is_setting,
            })
            .collect()
    }
}
