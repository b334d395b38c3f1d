//! Writes advice into a `worker-pools.yml`, keeping its comments and layout.
//!
//! Anchors, variants and `by-*` maps make it easy for one edit to reach other pools. So edits are
//! kept only if expanding the edited file changes the advised values and nothing else. All pools'
//! edits are checked at once, and taken apart only if that fails.

use std::collections::BTreeMap;

use serde_json::Value;

use super::knobs::WORKER_CONFIG;
use super::pools_yaml::{self, PoolEntry};
use super::splices::{self, Wish, Wishes};
use super::{definitions, json_patch};
use crate::advice::{ConfigFile, Edit, Edited, Fate, Harmless, PoolEdits};

pub(super) const DEFINITIONS: ConfigFile = ConfigFile {
    name: "worker-pools.yml or pool definition",
    recognises: |text| {
        (definitions::POOLS_YAML.recognises)(text)
            || json_patch::recognises(text)
            || pools_yaml::expand(text).is_ok()
    },
    check: |text| match json_patch::recognises(text) {
        true => json_patch::check(text),
        false => Ok(pools_yaml::expand(text).map(drop)?),
    },
    edit: |text, pools| match json_patch::recognises(text) {
        true => Edited::one_by_one(text, pools, json_patch::set),
        false => edit(text, pools),
    },
    harmless: Harmless {
        // A `by-*` map's keys are the values of a variant, such as a pool's level.
        parts: r#"(?x) ^ [\s-]* [\w-]+ : $ | ^ \s* "[^"]*" : \s [0-9]+ $ | ^ \s* default : \s [0-9]+ $
            | \b by-[\w-]+ : (?: \s* \{? \s* (?: "[^"]*" | '[^']*' | [\w./*-]+ ) : \s* [0-9]* [\s,}]* )*
            | \b (?: worker-config | workerConfig | genericWorker | shutdown | enabled | config ) "? :
            | ^ [\s-]* pool_id : \s '? [\w{}./-]+ '? $"#,
        hosts: None,
    },
};

const UNSAFE: &str =
    "its entry also serves other pools, and no edit was found that leaves them alone";
/// Each check expands the whole file. This many find a dozen troublesome pools among a thousand.
const MOST_CHECKS: usize = 200;

fn path(edit: &Edit) -> Vec<&'static str> {
    [edit.knob.place, &[edit.knob.key]].concat()
}

/// A pool gets all of its edits or none, so this starts again whenever one is refused part way.
fn edit(original: &str, pools: &[PoolEdits<'_>]) -> Edited {
    let mut paths: Vec<Vec<&str>> = Vec::new();
    for path in pools.iter().flat_map(|pool| &pool.edits).map(path) {
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    let mut fates: BTreeMap<&str, Fate> = BTreeMap::new();
    'anew: loop {
        let mut text = original.to_owned();
        fates.retain(|_, fate| *fate != Fate::Patched);
        for at in &paths {
            let open = pools
                .iter()
                .filter(|pool| !matches!(fates.get(pool.name), Some(Fate::LeftOut(_))));
            let asked: Vec<_> = open
                .filter_map(|pool| {
                    Some((pool.name, pool.edits.iter().find(|edit| path(edit) == *at)?))
                })
                .collect();
            let mut is_half_done = false;
            for (pool, fate) in set(&mut text, at, &asked) {
                is_half_done |=
                    fates.insert(pool, fate) == Some(Fate::Patched) && fate != Fate::Patched;
            }
            if is_half_done {
                continue 'anew;
            }
        }
        let fate = |pool: &PoolEdits<'_>| fates.get(pool.name).copied().unwrap_or(Fate::InPlace);
        return Edited {
            text,
            fates: pools.iter().map(fate).collect(),
        };
    }
}

/// Sets one key for some pools. Those that had their value already are not listed.
fn set<'a>(text: &mut String, path: &[&str], asked: &[(&'a str, &Edit)]) -> Vec<(&'a str, Fate)> {
    let pools = pools_yaml::expand(text).unwrap_or_default();
    let by_name: BTreeMap<&str, &PoolEntry> =
        pools.iter().map(|pool| (&*pool.name, pool)).collect();
    let (mut fates, mut wishes) = (Vec::new(), Vec::new());
    for &(name, edit) in asked {
        match wish(by_name.get(name).copied(), path, edit) {
            Ok(wish) => wishes.extend(wish.map(|wish| (name, wish))),
            Err(why) => fates.push((name, Fate::LeftOut(why))),
        }
    }
    let mut search = EditSearch {
        text,
        pools: &pools,
        path,
        granted: Wishes::new(),
        edited: None,
        checks: 0,
    };
    search.grant(&wishes);
    let fate = |name: &str| {
        if search.granted.contains_key(name) {
            Fate::Patched
        } else {
            Fate::LeftOut(UNSAFE)
        }
    };
    fates.extend(wishes.iter().map(|&(name, _)| (name, fate(name))));
    if let Some(edited) = search.edited {
        *text = edited;
    }
    fates
}

/// `None` if the pool has the value already.
fn wish(
    pool: Option<&PoolEntry>,
    path: &[&str],
    edit: &Edit,
) -> Result<Option<Wish>, &'static str> {
    let pool = pool.ok_or("the file does not define it")?;
    let value = serde_json::from_str(&edit.value)
        .map_err(|_| "the advised value cannot be written there")?;
    let has = |key: &str| !splices::today(pool, &[WORKER_CONFIG, key]).is_null();
    if path[0] == WORKER_CONFIG && !has(path[1]) && (has("genericWorker") || has("shutdown")) {
        return Err("the file gives it another worker program than its logs show");
    }

    let is_off = splices::today(pool, &[WORKER_CONFIG, "shutdown", "enabled"]) == false;
    if is_off && path.contains(&"shutdown") {
        return Err("its shutdown.enabled is false, so a timeout does nothing until that is true");
    }
    let is_new = with_value(pool, path, &value) != pool.definition;
    Ok(is_new.then_some(Wish {
        value,
        is_guarded: false,
    }))
}

/// Looks for the most wishes that can be granted together.
struct EditSearch<'f, 'a> {
    text: &'f str,
    pools: &'f [PoolEntry],
    path: &'f [&'f str],
    granted: Wishes<'a>,
    /// The text with those.
    edited: Option<String>,
    checks: usize,
}

impl<'a> EditSearch<'_, 'a> {
    fn grant(&mut self, wishes: &[(&'a str, Wish)]) {
        if wishes.is_empty() || self.checks >= MOST_CHECKS {
            return;
        }
        self.checks += 1;
        let mut all = self.granted.clone();
        all.extend(wishes.iter().cloned());
        match (
            splices::edited(self.text, self.pools, self.path, &all),
            wishes,
        ) {
            (Ok(edited), _) if self.gives(&edited, &all) => {
                (self.granted, self.edited) = (all, Some(edited))
            }
            (Err(stuck), _) => {
                let stuck: std::collections::BTreeSet<&str> = stuck.into_iter().collect();
                let others: Vec<_> = wishes
                    .iter()
                    .filter(|(name, _)| !stuck.contains(name))
                    .cloned()
                    .collect();
                if others.len() < wishes.len() {
                    self.grant(&others);
                }
            }
            (_, [(_, wish)]) if wish.is_guarded => {}
            (_, [(name, wish)]) => self.grant(&[(
                name,
                Wish {
                    is_guarded: true,
                    ..wish.clone()
                },
            )]),
            _ => wishes
                .chunks(wishes.len().div_ceil(2))
                .for_each(|half| self.grant(half)),
        }
    }

    /// Whether the edited text differs in these wishes and in nothing else.
    fn gives(&self, edited: &str, wishes: &Wishes<'_>) -> bool {
        let is_right = |(before, after): (&PoolEntry, &PoolEntry)| match wishes.get(&*before.name) {
            Some(wish) => after.definition == with_value(before, self.path, &wish.value),
            None => after.definition == before.definition,
        };
        pools_yaml::expand(edited).is_ok_and(|after| {
            after.len() == self.pools.len() && self.pools.iter().zip(&after).all(is_right)
        })
    }
}

fn with_value(pool: &PoolEntry, path: &[&str], value: &Value) -> Value {
    let mut definition = pool.definition.clone();
    let Some(path) = path.strip_prefix(&[WORKER_CONFIG]) else {
        definition["config"][path[0]] = value.clone();
        return definition;
    };
    for launch in definition["config"]["launchConfigs"]
        .as_array_mut()
        .into_iter()
        .flatten()
    {
        let slot = path.iter().fold(&mut launch["workerConfig"], |map, &key| {
            if !map.is_object() {
                map.take();
            }
            &mut map[key]
        });
        *slot = value.clone();
    }
    definition
}
