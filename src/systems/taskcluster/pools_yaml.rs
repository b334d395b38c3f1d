//! Expands a `worker-pools.yml` into one definition per pool, as Mozilla's fxci-config does.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use regex::{Regex, RegexBuilder};
use serde_json::{Map, Value, json};

use super::snippet;
use crate::config::yaml::{self, Node, NodeKind, YamlError};

const MOST_POOLS: usize = 20_000;
/// In all the pools together. Each variant has its own copy of its entry, and Mozilla's come to
/// under a tenth of this.
const MOST_VALUES: usize = 4_000_000;
/// Real files have a few dozen.
const MOST_PATTERNS: usize = 2000;
/// Of a name, once its attributes are filled in.
const LONGEST_NAME: usize = 1024;

/// What all the pools of one file share.
#[derive(Default)]
struct Expansion {
    values: Cell<usize>,
    /// `None` for a key that is no valid pattern.
    patterns: RefCell<HashMap<String, Option<Regex>>>,
}

impl Expansion {
    fn spend(&self, values: usize, node: &Node) -> Result<(), YamlError> {
        self.values.set(self.values.get().saturating_add(values));
        if self.values.get() > MOST_VALUES {
            return Err(node.error(format!(
                "its pools expand past the limit of {MOST_VALUES} values: give a file with only \
                 the pools that you need"
            )));
        }
        Ok(())
    }

    /// Whether the key of a `by-*` map is a pattern that fits a value.
    fn fits(&self, key: &str, value: &str, node: &Node) -> Result<bool, YamlError> {
        if !key.contains(['.', '*', '+', '?', '|', '(', '[', '{', '\\', '^', '$']) {
            return Ok(false);
        }
        self.spend(1, node)?;
        let mut patterns = self.patterns.borrow_mut();
        if patterns.len() > MOST_PATTERNS {
            return Err(node.error(format!(
                "it has more than the limit of {MOST_PATTERNS} patterns"
            )));
        }
        let compile = || {
            RegexBuilder::new(&format!("^(?:{key})$"))
                .size_limit(256 << 10)
                .build()
                .ok()
        };
        let pattern = patterns.entry(key.to_owned()).or_insert_with(compile);
        Ok(pattern
            .as_ref()
            .is_some_and(|pattern| pattern.is_match(value)))
    }
}

/// One variant of one entry.
pub(crate) struct PoolEntry {
    pub name: String,
    pub entry: Rc<Node>,
    pub attributes: Attributes,
    /// In worker-manager's shape, with defaults merged in and `by-*` maps resolved.
    pub definition: Value,
    /// Where its workers' settings are written, as [`snippet`] names the places.
    pub layout: &'static str,
}

#[derive(Clone)]
pub(crate) struct Attributes {
    pub values: BTreeMap<String, String>,
    expansion: Rc<Expansion>,
}

impl Attributes {
    fn add(&mut self, node: Option<&Rc<Node>>) -> Result<(), YamlError> {
        let Some(node) = node else { return Ok(()) };
        self.expansion.spend(node.size, node)?;
        self.values.extend(
            node.entries()
                .iter()
                .map(|(key, value)| (key.clone(), value.text())),
        );
        Ok(())
    }

    fn fill(&self, template: &str, entry: &Node) -> Result<String, YamlError> {
        self.values
            .iter()
            .try_fold(template.to_owned(), |text, (key, value)| {
                let blank = format!("{{{key}}}");
                if text.len() + text.matches(&blank).count() * value.len() > LONGEST_NAME {
                    return Err(
                        entry.error(format!("a name is over the limit of {LONGEST_NAME} bytes"))
                    );
                }
                Ok(text.replace(&blank, value))
            })
    }

    /// Follows `by-*` maps down to the node that holds for these attributes.
    pub fn pick<'a>(&self, node: &'a Rc<Node>) -> Result<Option<&'a Rc<Node>>, YamlError> {
        let Some((attribute, choices)) = choices(node) else {
            return Ok(Some(node));
        };
        let mut chosen = None;
        if let Some(value) = self.values.get(attribute) {
            if let Some(exact) = choices.get(value) {
                return self.pick(exact);
            }
            for (key, choice) in choices.entries() {
                if self.expansion.fits(key, value, node)? && chosen.replace(choice).is_some() {
                    return Err(node.error(format!(
                        "several keys of by-{attribute} match `{value}`: make them distinct"
                    )));
                }
            }
        }
        chosen
            .or_else(|| choices.get("default"))
            .map_or(Ok(None), |node| self.pick(node))
    }

    fn resolve(&self, node: Option<&Rc<Node>>) -> Result<Value, YamlError> {
        let Some(node) = node.map(|node| self.pick(node)).transpose()?.flatten() else {
            return Ok(Value::Null);
        };
        let keys = node
            .entries()
            .iter()
            .map(|(key, _)| yaml::weight(key))
            .sum::<usize>();
        let is_scalar = matches!(node.kind, NodeKind::Scalar(_));
        self.expansion
            .spend(if is_scalar { node.size } else { 1 + keys }, node)?;
        match &node.kind {
            NodeKind::Scalar(value) => Ok(value.clone()),
            NodeKind::List(items) => items.iter().map(|item| self.resolve(Some(item))).collect(),
            NodeKind::Map { entries, .. } => entries
                .iter()
                .map(|(key, node)| Ok((key, self.resolve(Some(node))?)))
                .collect(),
        }
    }
}

/// The attribute and the choices of a map whose only key is `by-ATTRIBUTE`.
pub(crate) fn choices(node: &Node) -> Option<(&str, &Rc<Node>)> {
    let [(key, choices)] = node.entries() else {
        return None;
    };
    Some((key.strip_prefix("by-")?, choices))
}

fn weight(value: &Value) -> usize {
    match value {
        Value::String(text) => yaml::weight(text),
        Value::Array(items) => 1 + items.iter().map(weight).sum::<usize>(),
        Value::Object(map) => {
            1 + map
                .iter()
                .map(|(key, value)| yaml::weight(key) + weight(value))
                .sum::<usize>()
        }
        _ => 1,
    }
}

/// Later wins, and a null deletes.
fn merge(base: &mut Value, over: &Value) {
    let Some(over) = over.as_object() else { return };
    if !base.is_object() {
        *base = Map::new().into();
    }
    for (key, value) in over {
        match value {
            Value::Null => drop(base.as_object_mut().and_then(|base| base.remove(key))),
            Value::Object(_) => merge(&mut base[key], value),
            _ => base[key] = value.clone(),
        }
    }
}

pub(crate) fn expand(text: &str) -> Result<Vec<PoolEntry>, YamlError> {
    let root = yaml::parse(text)?;
    let defaults = root
        .get("worker-defaults")
        .and_then(|defaults| defaults.get("worker-config"));
    let (mut pools, expansion) = (Vec::new(), Rc::new(Expansion::default()));
    for entry in root
        .get("pools")
        .ok_or_else(|| root.error("it has no `pools` list"))?
        .items()
    {
        let variants = entry
            .get("variants")
            .map_or(&[][..], |variants| variants.items());
        for variant in variants
            .iter()
            .map(Some)
            .chain(variants.is_empty().then_some(None))
        {
            if pools.len() == MOST_POOLS {
                return Err(entry.error(format!(
                    "it defines more than the limit of {MOST_POOLS} pools"
                )));
            }
            pools.push(expand_variant(entry, variant, defaults, &expansion)?);
        }
    }
    Ok(pools)
}

fn expand_variant(
    entry: &Rc<Node>,
    variant: Option<&Rc<Node>>,
    defaults: Option<&Rc<Node>>,
    expansion: &Rc<Expansion>,
) -> Result<PoolEntry, YamlError> {
    let mut attributes = Attributes {
        values: BTreeMap::new(),
        expansion: expansion.clone(),
    };
    attributes.add(entry.get("attributes"))?;
    attributes.add(variant)?;
    let template = entry
        .get("pool_id")
        .ok_or_else(|| entry.error("this entry has no pool_id"))?
        .text();
    let name = attributes
        .fill(&template, entry)?
        .trim_end_matches('-')
        .to_owned();
    let provider = attributes
        .resolve(entry.get("provider_id"))?
        .as_str()
        .unwrap_or_default()
        .to_owned();
    let mut config = attributes.resolve(entry.get("config"))?;
    if !config.is_object() {
        config = Map::new().into();
    }

    let usual = if provider.contains("azure") {
        "generic-worker/worker-runner-windows"
    } else {
        "docker-worker"
    };
    let implementation =
        attributes.fill(config["implementation"].as_str().unwrap_or(usual), entry)?;
    let mut for_defaults = attributes.clone();
    for_defaults.values.insert(
        "implementation".into(),
        implementation.trim_end_matches(['-', '_']).into(),
    );
    for_defaults
        .values
        .insert("provider".into(), provider.clone());
    let mut worker = Value::Null;
    merge(&mut worker, &for_defaults.resolve(defaults)?);
    merge(&mut worker, &config["worker-config"].take());

    let types = config["instance_types"]
        .take()
        .as_array()
        .filter(|types| !types.is_empty())
        .cloned()
        .unwrap_or(vec![Value::Null]);
    expansion.spend(types.len() * weight(&worker), entry)?;
    let layout = match () {
        _ if config["launchConfigs"].is_array() => snippet::IN_LAUNCH_CONFIGS,
        _ if types.iter().any(snippet::overrides_stopping) => snippet::IN_INSTANCE_TYPES,
        _ => snippet::IN_POOL,
    };
    let launch = |mut instance_type: Value| {
        let mut worker = worker.clone();
        merge(
            &mut worker,
            &instance_type
                .as_object_mut()
                .and_then(|own| own.remove("worker-config"))
                .unwrap_or_default(),
        );
        json!({"capacityPerInstance": instance_type["capacityPerInstance"], "workerConfig": worker, "type": instance_type})
    };
    if layout != snippet::IN_LAUNCH_CONFIGS {
        config["launchConfigs"] = types.into_iter().map(launch).collect();
    }
    if config["minCapacity"].is_null() {
        config["minCapacity"] = 0.into();
    }
    let definition = json!({"workerPoolId": name, "providerId": provider, "config": config});
    Ok(PoolEntry {
        name,
        entry: entry.clone(),
        attributes,
        definition,
        layout,
    })
}
