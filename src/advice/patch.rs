//! Advice as a diff of the user's own config file. Each system makes its own edits.

use super::diff::{BYTE_ORDER_MARK, Censor, Harmless};
use super::{Advice, Edit, Simulation, Snippet, Wording};
use crate::knob::{BySystem, Change};
use crate::record::SystemName;
use crate::source::fault::Stop;

const SHOWS_MORE: &str =
    "the diff would show a line that holds more than settings, and so might hold a secret";

/// A kind of file that advice can be written into.
#[derive(Clone, Copy)]
pub(crate) struct ConfigFile {
    pub name: &'static str,
    pub recognises: fn(&str) -> bool,
    /// Refuses one that cannot be edited at all.
    pub check: fn(&str) -> Result<(), Stop>,
    pub edit: fn(&str, &[PoolEdits<'_>]) -> Edited,
    pub harmless: Harmless,
}

pub(crate) struct PoolEdits<'a> {
    pub name: &'a str,
    pub edits: Vec<Edit>,
}

/// What became of one pool's edits.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fate {
    Patched,
    InPlace,
    /// With the reason, to follow "as".
    LeftOut(&'static str),
}

pub(crate) struct Edited {
    pub text: String,
    /// In the pools' order.
    pub fates: Vec<Fate>,
}

impl Edited {
    /// For a file with few pools. `set` gives its text with one value set for one pool.
    pub fn one_by_one(
        text: &str,
        pools: &[PoolEdits<'_>],
        set: fn(&str, &str, &Edit) -> Result<String, &'static str>,
    ) -> Edited {
        let (original, mut text, mut fates) = (text, text.to_owned(), Vec::new());
        for pool in pools {
            let applied = |text: &str| {
                (pool.edits.iter())
                    .try_fold(text.to_owned(), |text, edit| set(&text, pool.name, edit))
            };
            // Pools can share a setting, which an earlier one's edit has then made.
            let is_in_place = applied(original).is_ok_and(|edited| edited == original);
            fates.push(match applied(&text) {
                Ok(edited) if is_in_place && edited == text => Fate::InPlace,
                Ok(edited) => {
                    text = edited;
                    Fate::Patched
                }
                Err(why) => Fate::LeftOut(why),
            });
        }
        Edited { text, fates }
    }
}

impl ConfigFile {
    /// The systems that keep their settings in such a file.
    fn systems(&self, wordings: &BySystem<Wording>) -> Vec<SystemName> {
        let is_kept_here = |(_, wording): &&(_, &Wording)| {
            wording.config_file.is_some_and(|own| own.name == self.name)
        };
        wordings
            .0
            .iter()
            .filter(is_kept_here)
            .map(|&(system, _)| system)
            .collect()
    }

    /// The kind of file that this is.
    pub fn of(text: &str, wordings: &BySystem<Wording>) -> Result<ConfigFile, Stop> {
        let text = text.trim_start_matches(BYTE_ORDER_MARK);
        let mut kinds = Vec::from_iter(
            wordings
                .0
                .iter()
                .filter_map(|(_, wording)| wording.config_file),
        );
        let mut listed = std::collections::BTreeSet::new();
        kinds.retain(|kind| listed.insert(kind.name));
        let Some(&kind) = kinds.iter().find(|kind| (kind.recognises)(text)) else {
            let names: Vec<&str> = kinds.iter().map(|kind| kind.name).collect();
            let why = format!(
                "is not a kind of config file that can be patched: give a {}",
                names.join(" or a ")
            );
            return Err(Stop {
                may_be_garbled: false,
                line: None,
                why,
            });
        };
        (kind.check)(text).map(|()| kind)
    }
}

/// Changes to one pool, whether they were advised or picked by the user.
pub(crate) struct Proposal<'a> {
    pub pool: &'a str,
    pub software: SystemName,
    pub changes: &'a [Change],
    pub snippet: Option<&'a Snippet>,
}

impl Advice {
    pub fn proposal(&self) -> Proposal<'_> {
        Proposal {
            pool: &self.pool,
            software: self.software,
            changes: &self.changes,
            snippet: self.snippet.as_ref(),
        }
    }
}

impl Simulation {
    pub fn proposal(&self) -> Proposal<'_> {
        Proposal {
            pool: &self.pool,
            software: self.software,
            changes: &self.changes,
            snippet: self.snippet.as_ref(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Patch {
    /// Empty if no pool could be changed.
    pub diff: String,
    pub patched: Vec<String>,
    /// Pools that the file already sets as advised.
    pub in_place: Vec<String>,
    /// Each pool that has to be changed by hand, and why.
    pub left_out: Vec<(String, String)>,
}

impl Patch {
    /// `name` is the file's name in the diff's header.
    pub fn of(
        kind: ConfigFile,
        wordings: &BySystem<Wording>,
        name: &str,
        original: &str,
        proposals: &[Proposal<'_>],
        is_redacted: bool,
    ) -> Patch {
        let (mut patch, mut pools) = (Patch::default(), Vec::new());
        let systems = kind.systems(wordings);
        for proposal in proposals.iter().filter(|one| !one.changes.is_empty()) {
            let Proposal {
                pool,
                software,
                changes,
                ..
            } = *proposal;

            let edits = Edit::all(changes, software);
            let why_not = match () {
                _ if !systems.contains(&software) => {
                    format!("its settings are not kept in a {}", kind.name)
                }
                _ if edits.len() < changes.len() => {
                    "some of its changes are not settings of its own system".into()
                }
                _ => {
                    pools.push(PoolEdits { name: pool, edits });
                    continue;
                }
            };
            patch.left_out.push((pool.into(), why_not));
        }
        let knobs = systems
            .iter()
            .flat_map(|system| system.knobs().own().to_vec());
        let censor = Censor::new(
            kind.harmless,
            knobs.map(|knob| knob.key).collect(),
            !is_redacted,
        );
        let attempt = |pools: &[PoolEdits<'_>]| {
            let (mark, bare) = original
                .split_at(original.len() - original.trim_start_matches(BYTE_ORDER_MARK).len());
            let Edited { text, fates } = (kind.edit)(bare, pools);
            Some((censor.hunks(original, &[mark, &text].concat())?, fates))
        };
        let (hunks, fates) = attempt(&pools)
            .or_else(|| {
                let is_unfit = |pool: &mut _| attempt(std::slice::from_ref(pool)).is_none();
                let unfit = pools.extract_if(.., is_unfit);
                (patch.left_out).extend(unfit.map(|pool| (pool.name.into(), SHOWS_MORE.into())));
                attempt(&pools)
            })
            .unwrap_or_else(|| (String::new(), vec![Fate::LeftOut(SHOWS_MORE); pools.len()]));
        for (pool, fate) in pools.iter().zip(fates) {
            match fate {
                Fate::Patched => patch.patched.push(pool.name.into()),
                Fate::InPlace => patch.in_place.push(pool.name.into()),
                Fate::LeftOut(why) => patch.left_out.push((pool.name.into(), why.into())),
            }
        }
        if !hunks.is_empty() {
            patch.diff = format!("--- a/{name}\n+++ b/{name}\n{hunks}");
        }
        patch
    }
}
