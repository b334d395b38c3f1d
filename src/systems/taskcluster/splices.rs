//! The changes of text that should give some pools of a `worker-pools.yml` a new value.
//!
//! A *site* is a place that decides the value for a pool. Anchors and variants let many pools share
//! one, so a site gets a `by-*` map wherever its pools are to differ.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use serde_json::Value;

use super::knobs::WORKER_CONFIG;
use super::pools_yaml::{PoolEntry, choices};
use super::snippet::IN_LAUNCH_CONFIGS;
use crate::config::yaml::{Node, NodeKind};

/// A range of bytes, and what replaces it.
type Splice = (Range<usize>, String);

/// A value for one pool.
#[derive(Clone)]
pub(super) struct Wish {
    pub value: Value,
    /// Its site reaches pools that do not show it, as through `<<`, so it is set by attribute.
    pub is_guarded: bool,
}

pub(super) type Wishes<'a> = BTreeMap<&'a str, Wish>;

/// One pool's use of a site.
#[derive(Clone, Copy)]
struct Use<'a> {
    /// `None` stands for the pools that do not show.
    pool: Option<&'a PoolEntry>,
    /// The value as it is written, or the map that lacks `missing`.
    node: &'a Rc<Node>,
    missing: &'a [&'a str],
    today: &'a Value,
    wish: Option<&'a Wish>,
}

impl<'a> Use<'a> {
    fn value(&self) -> &'a Value {
        self.wish.map_or(self.today, |wish| &wish.value)
    }

    /// An empty one may have been a null, which no key matches.
    fn attribute(&self, name: &str) -> Option<&'a str> {
        let value = self.pool?.attributes.values.get(name)?;
        Some(value.as_str()).filter(|value| !value.is_empty())
    }

    /// The value's own node, past any `by-*` maps.
    fn leaf(&self) -> Option<&'a Rc<Node>> {
        self.pool?.attributes.pick(self.node).ok()?
    }
}

/// The edited text; or else the pools that no attribute tells from others at their site.
pub(super) fn edited<'a>(
    text: &str,
    pools: &'a [PoolEntry],
    path: &'a [&'a str],
    wishes: &'a Wishes<'_>,
) -> Result<String, Vec<&'a str>> {
    let mut sites: BTreeMap<(usize, usize), Vec<Use<'a>>> = BTreeMap::new();
    for one in pools
        .iter()
        .flat_map(|pool| uses(pool, path, wishes.get(&*pool.name)))
    {
        let start = one.leaf().unwrap_or(one.node).place.start;
        sites
            .entry((start, one.missing.len()))
            .or_default()
            .push(one);
    }
    let (mut splices, mut stuck) = (Vec::new(), Vec::new());
    for uses in sites
        .into_values()
        .filter(|uses| uses.iter().any(|one| one.wish.is_some()))
    {
        match new_keys(text, &uses).or_else(|| Some(vec![new_value(text, uses.clone())?])) {
            Some(made) => splices.extend(made),
            None => stuck.extend(inseparable(&uses)),
        }
    }
    if stuck.is_empty() {
        Ok(apply(text, splices))
    } else {
        Err(stuck)
    }
}

/// The value that the pool has now.
pub(super) fn today<'a>(pool: &'a PoolEntry, path: &[&str]) -> &'a Value {
    let config = &pool.definition["config"];
    match path.strip_prefix(&[WORKER_CONFIG]) {
        Some(inner) => inner
            .iter()
            .fold(&config["launchConfigs"][0]["workerConfig"], |map, &key| {
                &map[key]
            }),
        None => &config[path[0]],
    }
}

fn uses<'a>(pool: &'a PoolEntry, path: &'a [&'a str], wish: Option<&'a Wish>) -> Vec<Use<'a>> {
    let Some(config) = pool.entry.get("config") else {
        return Vec::new();
    };
    let along = |top: &'a Rc<Node>, keys: &'a [&'a str]| {
        let (node, missing) = descend(top, keys, pool);
        let found = Use {
            pool: Some(pool),
            node,
            missing,
            today: today(pool, path),
            wish,
        };
        match found.leaf().map(|leaf| &leaf.kind) {
            Some(NodeKind::Scalar(today)) if missing.is_empty() => Use { today, ..found },
            _ => found,
        }
    };
    if let Some(keys) = path
        .strip_prefix(&[WORKER_CONFIG])
        .filter(|_| pool.layout == IN_LAUNCH_CONFIGS)
    {
        let launches = config
            .get("launchConfigs")
            .map_or(&[][..], |all| all.items());
        let workers = launches
            .iter()
            .filter_map(|launch| launch.get("workerConfig"));
        return workers.map(|worker| along(worker, keys)).collect();
    }
    let under = |top: &'a Rc<Node>| along(top, path);
    // An instance type's own value overrides the pool's.
    let types = config
        .get("instance_types")
        .and_then(|types| pool.attributes.pick(types).ok()?);
    let types = types.map_or(&[][..], |types| types.items());
    let mut uses: Vec<Use<'a>> = types
        .iter()
        .map(under)
        .filter(|one| one.missing.is_empty() && one.leaf().is_some())
        .collect();
    if uses.len() < types.len().max(1) {
        uses.push(under(config));
    }
    uses
}

/// Where a `by-*` map leaves the pools to its default, gives each a key of its own.
fn new_keys(text: &str, uses: &[Use<'_>]) -> Option<Vec<Splice>> {
    let (attribute, _) = choices(uses[0].node).filter(|_| uses[0].missing.is_empty())?;
    let mut splices = Vec::new();
    for (own, group) in grouped(uses, attribute) {
        if group.iter().all(|one| one.wish.is_none()) {
            continue;
        }
        let (own, value) = (own?, one_value(&group)?);
        for one in group {
            let (_, keys) = choices(one.node)
                .filter(|&(by, keys)| by == attribute && keys.get(own).is_none())?;
            splices.push(insertion(
                text,
                keys,
                &[&Value::from(own).to_string()],
                &value.to_string(),
            )?);
        }
    }
    Some(splices)
}

fn new_value(text: &str, mut uses: Vec<Use<'_>>) -> Option<Splice> {
    let first = uses[0];
    if uses
        .iter()
        .any(|one| one.wish.is_some_and(|wish| wish.is_guarded))
    {
        uses.push(Use {
            pool: None,
            wish: None,
            ..first
        });
    }
    let value = written(&uses)?;
    match first.missing {
        [] => Some((first.leaf()?.place.clone(), value)),
        missing => insertion(text, first.node, missing, &value),
    }
}

fn grouped<'a>(uses: &[Use<'a>], attribute: &str) -> BTreeMap<Option<&'a str>, Vec<Use<'a>>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &one in uses {
        groups
            .entry(one.attribute(attribute))
            .or_default()
            .push(one);
    }
    groups
}

fn one_value<'a>(uses: &[Use<'a>]) -> Option<&'a Value> {
    Some(uses.first()?.value()).filter(|&first| uses.iter().all(|one| one.value() == first))
}

/// A value, or as many levels of `by-*` maps as it takes to give each pool its own.
fn written(uses: &[Use<'_>]) -> Option<String> {
    if let Some(value) = one_value(uses) {
        return Some(value.to_string());
    }
    let changed = uses
        .iter()
        .find(|one| one.wish.is_some())
        .or(uses.first())?;
    let partings = changed
        .pool?
        .attributes
        .values
        .keys()
        .map(|attribute| (attribute, grouped(uses, attribute)));
    let mixed = |groups: &BTreeMap<_, Vec<Use<'_>>>| {
        groups
            .values()
            .filter(|group| one_value(group).is_none())
            .map(Vec::len)
            .sum::<usize>()
    };
    let (attribute, groups) = partings
        .filter(|(_, groups)| groups.len() > 1)
        .min_by_key(|(_, groups)| mixed(groups))?;
    let default = match groups.get(&None) {
        Some(without) => written(without)?,
        None => uses
            .iter()
            .find(|one| one.wish.is_none())
            .unwrap_or(changed)
            .today
            .to_string(),
    };
    let mut keys = String::new();
    for (own, group) in &groups {
        if let Some((own, value)) = own.zip(Some(written(group)?).filter(|value| *value != default))
        {
            keys += &format!("{}: {value}, ", Value::from(own));
        }
    }
    Some(format!("{{by-{attribute}: {{{keys}default: {default}}}}}"))
}

/// Those with a wish whose attributes are the same as those of a pool that is to differ; or, where
/// that is not the trouble, all with a wish.
fn inseparable<'a>(uses: &[Use<'a>]) -> Vec<&'a str> {
    let mut alike: BTreeMap<_, Vec<Use<'a>>> = BTreeMap::new();
    for &one in uses {
        alike
            .entry(one.pool.map(|pool| &pool.attributes.values))
            .or_default()
            .push(one);
    }
    let wishing = |uses: &[Use<'a>]| -> Vec<&'a str> {
        uses.iter()
            .filter_map(|one| Some(&*one.wish.and(one.pool)?.name))
            .collect()
    };
    let at_odds = alike.values().filter(|group| one_value(group).is_none());
    Some(at_odds.flat_map(|group| wishing(group)).collect::<Vec<_>>())
        .filter(|names| !names.is_empty())
        .unwrap_or_else(|| wishing(uses))
}

fn apply(text: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by(|(a, one), (b, other)| (a.start, one).cmp(&(b.start, other)));
    splices.dedup();
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let (mut edited, mut copied) = (String::with_capacity(text.len()), 0);
    for (range, new) in splices {
        if let Some(before) = text
            .get(copied..range.start)
            .filter(|_| text.is_char_boundary(range.end))
        {
            edited.extend([before, &new.replace('\n', newline)]);
            copied = range.end;
        }
    }
    edited + &text[copied..]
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
fn insertion(text: &str, map: &Node, keys: &[&str], value: &str) -> Option<Splice> {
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
        return Some((
            at..at,
            if first_key.is_some() {
                nested + ", "
            } else {
                nested
            },
        ));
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
    Some((
        at..at,
        format!(
            "{} {value}\n",
            keys.iter()
                .enumerate()
                .map(line)
                .collect::<Vec<_>>()
                .join("\n")
        ),
    ))
}
