//! Expands a `worker-pools.yml` into one definition per pool, as Mozilla's fxci-config does.

use std::collections::BTreeMap;
use std::rc::Rc;

use regex::Regex;
use serde_json::{Map, Value, json};

use crate::config::yaml::{self, Node, NodeKind, YamlError};

const MOST_POOLS: usize = 20_000;

/// One variant of one entry.
pub(crate) struct PoolEntry {
    pub name: String,
    pub entry: Rc<Node>,
    pub attributes: Attributes,
    /// In worker-manager's shape, with defaults merged in and `by-*` maps resolved.
    pub definition: Value,
}

#[derive(Clone, Default)]
pub(crate) struct Attributes(pub BTreeMap<String, String>);

impl Attributes {
    fn add(&mut self, node: Option<&Rc<Node>>) {
        self.0.extend(
            node.iter()
                .flat_map(|node| node.entries())
                .map(|(key, value)| (key.clone(), value.text())),
        );
    }

    fn fill(&self, template: &str) -> String {
        self.0
            .iter()
            .fold(template.to_owned(), |text, (key, value)| {
                text.replace(&format!("{{{key}}}"), value)
            })
    }

    /// Follows `by-*` maps down to the node that holds for these attributes.
    pub fn pick<'a>(&self, node: &'a Rc<Node>) -> Result<Option<&'a Rc<Node>>, YamlError> {
        let Some((attribute, choices)) = choices(node) else {
            return Ok(Some(node));
        };
        let mut chosen = None;
        if let Some(value) = self.0.get(attribute) {
            let is_pattern =
                |key: &str| regex::escape(&key.replace('-', "")).len() > key.replace('-', "").len();
            let fits = |key: &str| {
                is_pattern(key)
                    && Regex::new(&format!("^(?:{key})$")).is_ok_and(|key| key.is_match(value))
            };
            chosen = choices.get(value);
            if chosen.is_none() {
                let mut matches = choices.entries().iter().filter(|(key, _)| fits(key));
                chosen = matches.next().map(|(_, node)| node);
                if matches.next().is_some() {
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
    let mut pools = Vec::new();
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
            pools.push(expand_variant(entry, variant, defaults)?);
        }
    }
    Ok(pools)
}

fn expand_variant(
    entry: &Rc<Node>,
    variant: Option<&Rc<Node>>,
    defaults: Option<&Rc<Node>>,
) -> Result<PoolEntry, YamlError> {
    let mut attributes = Attributes::default();
    attributes.add(entry.get("attributes"));
    attributes.add(variant);
    let template = entry
        .get("pool_id")
        .ok_or_else(|| entry.error("this entry has no pool_id"))?
        .text();
    let name = attributes.fill(&template).trim_end_matches('-').to_owned();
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
    let implementation = attributes.fill(config["implementation"].as_str().unwrap_or(usual));
    let mut for_defaults = attributes.clone();
    for_defaults.0.insert(
        "implementation".into(),
        implementation.trim_end_matches(['-', '_']).into(),
    );
    for_defaults.0.insert("provider".into(), provider.clone());
    let mut worker = Value::Null;
    merge(&mut worker, &for_defaults.resolve(defaults)?);
    merge(&mut worker, &config["worker-config"].take());

    let types = config["instance_types"]
        .take()
        .as_array()
        .filter(|types| !types.is_empty())
        .cloned()
        .unwrap_or(vec![Value::Null]);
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
    config["launchConfigs"] = types.into_iter().map(launch).collect();
    if config["minCapacity"].is_null() {
        config["minCapacity"] = 0.into();
    }
    let definition = json!({"workerPoolId": name, "providerId": provider, "config": config});
    Ok(PoolEntry {
        name,
        entry: entry.clone(),
        attributes,
        definition,
    })
}
