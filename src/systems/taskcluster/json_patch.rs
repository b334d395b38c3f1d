//! Writes advice into pool definitions as worker-manager gives them: one pool, or a list.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::knobs::WORKER_CONFIG;
use crate::advice::Edit;
use crate::source::fault::Stop;

const UNWRITABLE: &str = "the advised value cannot be written there";

pub(super) fn recognises(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
        && text.contains("\"workerPoolId\"")
        && text.contains("\"config\"")
}

/// The parser that keeps the layout has no limit on nesting, and the usual one has.
pub(super) fn check(text: &str) -> Result<(), Stop> {
    serde_json::from_str::<Value>(text)
        .map(drop)
        .map_err(|error| {
            Stop::at(
                error.line() as u64,
                "is not one valid JSON document: give one pool, or one list of them",
            )
        })
}

fn value_at(object: &CstObject, key: &str) -> Option<Value> {
    serde_json::from_str(&object.get(key)?.value()?.to_string()).ok()
}

/// It is a pool, a page of them, or a list of either.
fn pools_in(node: &CstNode) -> Vec<CstObject> {
    let object = node.as_object();
    let list = node
        .as_array()
        .or_else(|| object.as_ref()?.array_value("workerPools"));
    match list {
        Some(list) => list.elements().iter().flat_map(pools_in).collect(),
        None => Vec::from_iter(object),
    }
}

pub(super) fn set(text: &str, name: &str, edit: &Edit) -> Result<String, &'static str> {
    let root = CstRootNode::parse(text, &ParseOptions::default()).map_err(|_| UNWRITABLE)?;
    let pools = root.value().map(|all| pools_in(&all)).unwrap_or_default();
    let pool = pools
        .into_iter()
        .find(|pool| value_at(pool, "workerPoolId").is_some_and(|id| id == name));
    let config = pool
        .and_then(|pool| pool.object_value("config"))
        .ok_or("the file does not define it")?;
    let value: Value = serde_json::from_str(&edit.value).map_err(|_| UNWRITABLE)?;
    let Some(path) = edit.knob.place.strip_prefix(&[WORKER_CONFIG]) else {
        write(&config, &[edit.knob.key], &value)?;
        return Ok(root.to_string());
    };
    let launches = config
        .array_value("launchConfigs")
        .map(|list| list.elements())
        .unwrap_or_default();
    launches.first().ok_or("it has no launch config")?;
    for launch in launches.iter().filter_map(CstNode::as_object) {
        let worker = value_at(&launch, "workerConfig").unwrap_or_default();
        let has = |key: &str| !worker[key].is_null();
        if !path.iter().take(1).all(|program| has(program))
            && (has("genericWorker") || has("shutdown"))
        {
            return Err("the file gives it another worker program than its logs show");
        }
        if path.contains(&"shutdown") && worker["shutdown"]["enabled"] == false {
            return Err(
                "its shutdown.enabled is false, so a timeout does nothing until that is true",
            );
        }
        write(
            &launch,
            &[&["workerConfig"], path, &[edit.knob.key]].concat(),
            &value,
        )?;
    }
    Ok(root.to_string())
}

fn write(object: &CstObject, path: &[&str], value: &Value) -> Result<(), &'static str> {
    let (key, rest) = path.split_first().ok_or(UNWRITABLE)?;
    let number = CstInputValue::Number(value.as_number().ok_or(UNWRITABLE)?.to_string());
    match (object.get(key), rest) {
        (Some(_), []) if value_at(object, key).as_ref() == Some(value) => {}
        (Some(old), []) => old.set_value(number),
        (Some(old), _) => write(&old.object_value().ok_or(UNWRITABLE)?, rest, value)?,
        (None, _) => {
            let within =
                |inner, key: &&str| CstInputValue::Object(vec![((*key).to_owned(), inner)]);
            // At the end it would add a comma to another's line, which a diff would then show.
            object.insert(0, key, rest.iter().rev().fold(number, within));
        }
    }
    Ok(())
}
