//! The lines to paste, in the shape that the pool's own definition has.

use serde_json::{Value, json};

use super::knobs::WORKER_CONFIG;
use crate::advice::{Edit, Snippet};
use crate::config::Placement;
use crate::replay::Settings;

/// Where a definition has its workers' settings. Of a pool that has two, the last in the alphabet
/// is taken, so that a file which people edit comes before what worker-manager made of it.
pub(super) const IN_JSON: &str = "json";
pub(super) const IN_POOL: &str = "yaml, pool";
pub(super) const IN_INSTANCE_TYPES: &str = "yaml, instance types";
pub(super) const IN_LAUNCH_CONFIGS: &str = "yaml, launch configs";

const ALIASED: &str = "Other entries share this pool's settings through a YAML alias, so these lines \
                       can change them too. First write the shared part out in each entry.";

/// How many of an entry's pools a warning names.
const NAMED: usize = 5;

/// Whether an instance type says for itself when its workers stop.
pub(super) fn overrides_stopping(instance_type: &Value) -> bool {
    let (worker, config) = (&instance_type[WORKER_CONFIG], "/genericWorker/config");
    [
        format!("{config}/idleTimeoutSecs"),
        format!("{config}/numberOfTasksToRun"),
        "/shutdown/afterIdleSeconds".into(),
    ]
    .iter()
    .any(|path| worker.pointer(path).is_some())
}

pub(super) fn for_any_worker(edits: &[Edit], _: &Settings, placement: &Placement) -> Snippet {
    let mut snippet = of(edits, placement);
    snippet.place += ". The worker program is not known, so these are generic-worker's names";
    snippet
}

pub(super) fn of(edits: &[Edit], placement: &Placement) -> Snippet {
    let is_of_workers = edits.iter().any(|edit| !edit.knob.place.is_empty());
    let as_yaml = |place: &str| Snippet::of_yaml(place, edits.iter().cloned());
    let mut snippet = match placement.layout {
        Some(IN_JSON) => in_json(edits),
        Some(IN_LAUNCH_CONFIGS) if is_of_workers => {
            let mut snippet = as_yaml(
                "the pool's entry, with workerConfig in every one of its launchConfigs and any \
                 other key under config",
            );
            snippet.text = snippet.text.replace(WORKER_CONFIG, "workerConfig");
            snippet
        }
        Some(IN_INSTANCE_TYPES) if is_of_workers => as_yaml(
            "the pool's entry in worker-pools.yml, under config. Put worker-config in every one of \
             its instance_types too, as their own values override the pool's",
        ),
        None if is_of_workers => as_yaml(
            "the pool's entry in worker-pools.yml, under config. If the pool has launchConfigs \
             instead, put what is under worker-config in the workerConfig of every one",
        ),
        _ => as_yaml("the pool's entry in worker-pools.yml, under config"),
    };

    let aliased = placement.is_aliased.then(|| ALIASED.to_owned());
    snippet.warning = aliased.or_else(|| shared_entry(&placement.neighbours));
    snippet
}

fn in_json(edits: &[Edit]) -> Snippet {
    let mut config = json!({});
    for Edit { knob, value, .. } in edits {
        let home = match knob.place {
            [] => &mut config,
            [_, within @ ..] => {
                if config["launchConfigs"].is_null() {
                    config["launchConfigs"] = json!([{}]);
                }
                let worker = &mut config["launchConfigs"][0]["workerConfig"];
                within.iter().fold(worker, |map, &key| &mut map[key])
            }
        };
        home[knob.key] = serde_json::from_str(value).unwrap_or_default();
    }
    let place = match config["launchConfigs"].is_null() {
        true => "the config of the pool's definition, beside the keys that it has",
        false => {
            "the config of the pool's definition, value by value. Keep its list of \
             launchConfigs, and set the workerConfig values that are shown here for one item in \
             every item"
        }
    };
    Snippet::new(place, "json", format!("{config:#}\n"))
}

fn shared_entry(pools: &[String]) -> Option<String> {
    let named = pools[..pools.len().min(NAMED)].join(", ");
    let more = if pools.len() > NAMED { " and more" } else { "" };
    (pools.len() > 1).then(|| {
        format!(
            "This pool's entry defines {} pools ({named}{more}), and these lines would change them \
             all. To change this pool alone, give --patch with the file.",
            pools.len()
        )
    })
}
