//! Writes advice into a `worker-pools.yml`, keeping its comments and layout.
//!
//! Anchors, variants and `by-*` maps make it easy for one edit to reach other pools. So several
//! edits are tried, and one is kept only if expanding the edited file changes the advised value
//! and nothing else.

use std::ops::Range;
use std::rc::Rc;

use super::definitions;
use super::knobs::WORKER_CONFIG;
use super::pools_yaml::{self, PoolEntry, choices};
use crate::advice::{ConfigFile, Edit};
use crate::config::yaml::{Node, NodeKind};
use serde_json::Value;

pub(super) const POOLS_YAML: ConfigFile = ConfigFile {
    name: definitions::POOLS_YAML.name,
    recognises: |text| {
        (definitions::POOLS_YAML.recognises)(text) || pools_yaml::expand(text).is_ok()
    },
    check: |text| Ok(pools_yaml::expand(text).map(drop)?),
};

/// Replacements of byte ranges, made together.
type Splices = Vec<(Range<usize>, String)>;

/// The text with one value set for one pool.
pub(super) fn set(text: &str, name: &str, edit: &Edit) -> Result<String, &'static str> {
    const UNSAFE: &str =
        "its entry also serves other pools, and no edit was found that leaves them alone";
    let pools = pools_yaml::expand(text).map_err(|_| UNSAFE)?;
    let pool = pools
        .iter()
        .find(|pool| pool.name == name)
        .ok_or("the file does not define it")?;
    let path = &[edit.knob.place, &[edit.knob.key]].concat();
    let value = &serde_json::from_str(&edit.value)
        .map_err(|_| "the advised value cannot be written there")?;
    if path[0] == WORKER_CONFIG
        && pool.definition["config"]["launchConfigs"][0]["workerConfig"]
            .as_object()
            .is_some_and(|worker| {
                !worker.contains_key(path[1])
                    && ["genericWorker", "shutdown"]
                        .iter()
                        .any(|key| worker.contains_key(*key))
            })
    {
        return Err("the file gives it another worker program than its logs show");
    }
    let wanted: Vec<Value> = pools
        .iter()
        .map(|other| {
            if other.name == name {
                with_value(other, path, value)
            } else {
                other.definition.clone()
            }
        })
        .collect();
    let mut results = edits(text, pool, path, value)
        .into_iter()
        .map(|edit| apply(text, edit));
    let is_right = |edited: &String| {
        pools_yaml::expand(edited)
            .is_ok_and(|after| after.iter().map(|pool| &pool.definition).eq(&wanted))
    };
    results.find(is_right).ok_or(UNSAFE)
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

fn apply(text: &str, mut edit: Splices) -> String {
    edit.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    edit.dedup();
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut text = text.to_owned();
    for (range, new) in edit {
        if text.get(range.clone()).is_some() {
            text.replace_range(range, &new.replace('\n', newline));
        }
    }
    text
}

/// The edits that might do it, least intrusive first.
fn edits(text: &str, pool: &PoolEntry, path: &[&str], value: &Value) -> Vec<Splices> {
    let Some(config) = pool.entry.get("config") else {
        return Vec::new();
    };
    let (node, missing) = descend(config, path, pool);
    // An instance type's own value would override the pool's.
    let types = config
        .get("instance_types")
        .and_then(|types| pool.attributes.pick(types).ok()?)
        .map_or(&[][..], |types| types.items());
    let overrides = types
        .iter()
        .map(|own| descend(own, path, pool))
        .filter(|(_, missing)| missing.is_empty());
    let overrides: Splices = overrides
        .filter_map(|(node, _)| {
            Some((
                pool.attributes.pick(node).ok()??.place.clone(),
                value.to_string(),
            ))
        })
        .collect();

    let today = match path.strip_prefix(&[WORKER_CONFIG]) {
        Some(inner) => inner.iter().fold(
            &pool.definition["config"]["launchConfigs"][0]["workerConfig"],
            |map, &key| &map[key],
        ),
        None => &pool.definition["config"][path[0]],
    };
    let only_here = pool.attributes.values.iter().map(|(attribute, own)| {
        format!(
            "{{by-{attribute}: {{{}: {value}, default: {today}}}}}",
            Value::from(&**own)
        )
    });
    let mut edits: Vec<Splices> = Vec::new();
    for new in [value.to_string()].into_iter().chain(only_here) {
        if !missing.is_empty() {
            edits.extend(insertion(text, node, missing, &new));
            continue;
        }
        if let Some((own, choices)) = choices(node).and_then(|(attribute, choices)| {
            Some((pool.attributes.values.get(attribute)?, choices))
        }) {
            let key = Value::from(&**own).to_string();
            edits.extend(
                choices
                    .get(own)
                    .is_none()
                    .then(|| insertion(text, choices, &[&key], &new))
                    .flatten(),
            );
        }
        edits.extend(
            pool.attributes
                .pick(node)
                .ok()
                .flatten()
                .map(|leaf| vec![(leaf.place.clone(), new)]),
        );
    }
    edits.insert(0, Vec::new());
    edits
        .into_iter()
        .map(|edit| [edit, overrides.clone()].concat())
        .collect()
}

/// The deepest node on `path` that is written, and the keys that are still missing below it.
fn descend<'a, 'p>(
    mut node: &'a Rc<Node>,
    path: &'p [&'p str],
    pool: &PoolEntry,
) -> (&'a Rc<Node>, &'p [&'p str]) {
    for (depth, key) in path.iter().enumerate() {
        node = pool.attributes.pick(node).ok().flatten().unwrap_or(node);
        match node.get(key) {
            Some(inner) => node = inner,
            None => return (node, &path[depth..]),
        }
    }
    (node, &[])
}

/// Adds nested `keys` with `value` at the top of a map, in the map's own style.
fn insertion(text: &str, map: &Node, keys: &[&str], value: &str) -> Option<Splices> {
    let NodeKind::Map { first_key, .. } = map.kind else {
        return None;
    };
    let (last, outer) = keys.split_last()?;
    if text.get(map.place.start..)?.starts_with('{') {
        let nested = outer
            .iter()
            .rev()
            .fold(format!("{last}: {value}"), |inner, key| {
                format!("{key}: {{{inner}}}")
            });
        let at = map.place.start + 1;
        return Some(vec![(
            at..at,
            if first_key.is_some() {
                nested + ", "
            } else {
                nested
            },
        )]);
    }
    let mut lines = text.get(..first_key?)?.rsplit('\n');
    let indent = lines.next().filter(|indent| indent.trim().is_empty())?;
    // Comments above the first key belong to it.
    let comments: usize = lines
        .take_while(|line| line.trim_start().starts_with('#'))
        .map(|line| line.len() + 1)
        .sum();
    let at = (first_key? - indent.len()).checked_sub(comments)?;
    let line = |(depth, key): (usize, &&str)| format!("{indent}{}{key}:", "  ".repeat(depth));
    Some(vec![(
        at..at,
        format!(
            "{} {value}\n",
            keys.iter()
                .enumerate()
                .map(line)
                .collect::<Vec<_>>()
                .join("\n")
        ),
    )])
}
