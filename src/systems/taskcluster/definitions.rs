//! Today's settings, as worker-manager's pool JSON or a `worker-pools.yml` gives them.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;

use super::knobs::WORKER_CONFIG;
use super::{pools_yaml, snippet};
use crate::config::yaml::Node;
use crate::config::{Definitions, Placement, Stated};
use crate::fact::{self, MOST_SLOTS};
use crate::knob::{Assignment, Setting, shared};
use crate::record::{Span, named};
use crate::source::fault::{Stop, quoted};
use crate::source::format::ConfigFormat;
use crate::source::row::Cell;
use crate::source::sink::Sink;

pub(super) const POOLS_YAML: ConfigFormat = ConfigFormat {
    name: "worker-pools.yml",
    recognises: |head| {
        head.lines()
            .any(|line| line.starts_with("pools:") || line.starts_with("worker-defaults:"))
    },
    read: read_yaml,
};

fn read_yaml(text: &str) -> Result<Definitions, Stop> {
    let mut definitions = Definitions::default();
    let pools = pools_yaml::expand(text)?;
    for variants in pools.chunk_by(|a, b| Rc::ptr_eq(&a.entry, &b.entry)) {
        let names: Arc<[String]> = variants.iter().map(|pool| pool.name.clone()).collect();
        let is_aliased = variants[0].entry.get("config").is_some_and(lends_settings);
        for pool in variants {
            add(&pool.definition, &mut definitions);
            let placement = Placement {
                layout: Some(pool.layout),
                neighbours: names.clone(),
                is_aliased,
                ..Placement::default()
            };
            definitions.place(pool.name.clone(), placement);
        }
    }
    Ok(definitions)
}

/// Aliases of images, disks and the like are common, and no advice changes those.
fn lends_settings(config: &Rc<Node>) -> bool {
    let settings = [WORKER_CONFIG, "minCapacity", "maxCapacity", "scalingRatio"];
    let mut nodes = settings.into_iter().filter_map(|key| config.get(key));
    Rc::strong_count(config) > 1 || nodes.any(Node::has_aliased)
}

pub(super) fn read_json(value: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    add(value, &mut sink.tally.definitions)?;
    let placement = Placement {
        layout: Some(snippet::IN_JSON),
        ..Placement::default()
    };
    let name = value["workerPoolId"].as_str()?;
    sink.tally.definitions.place(name.into(), placement);
    sink.recognise("pool definition");
    Some(Ok(()))
}

/// Reads one pool's settings, and notes those that it cannot.
struct PoolReader<'a> {
    name: &'a str,
    launches: &'a [Value],
    definitions: &'a mut Definitions,
}

impl PoolReader<'_> {
    /// The value at the first of these paths that is set. It may be in quotes.
    fn get<T>(&mut self, within: &Value, paths: &[&str], (expected, read): Kind<T>) -> Option<T> {
        let set = |path: &&str| within.pointer(path).filter(|value| !value.is_null());
        let (path, value) = paths.iter().find_map(|path| Some((path, set(path)?)))?;
        let key = path.rsplit('/').next()?;
        let read = read(Cell::json(value));
        if read.is_none() {
            self.definitions.warnings.insert(format!(
                "{key} of {} is {}, which is not {expected}: it was left out",
                self.name,
                quoted(
                    &value
                        .as_str()
                        .map_or_else(|| value.to_string(), str::to_owned)
                ),
            ));
        }
        read
    }

    /// A worker's setting, if all launch configs agree on it.
    fn agreed(&mut self, paths: &[&str]) -> Option<u32> {
        let launches = self.launches.iter();
        let values: BTreeSet<Option<u32>> = launches
            .map(|launch| self.get(launch, paths, COUNT))
            .collect();
        if values.len() > 1 {
            let why =
                "Its launch configs differ in a worker setting, which was taken from the history.";
            self.definitions.add_doubt(self.name, why);
            return None;
        }
        values.first().copied().flatten()
    }
}

type Kind<T> = (&'static str, fn(Cell<'_>) -> Option<T>);
const COUNT: Kind<u32> = ("a whole number", |cell| cell.whole()?.try_into().ok());
const RATIO: Kind<f64> = ("a number", |cell| cell.number());
const SWITCH: Kind<bool> = ("true or false", |cell| match cell {
    Cell::Text(text) => named(
        &[
            ("true", true),
            ("yes", true),
            ("on", true),
            ("false", false),
            ("no", false),
            ("off", false),
        ],
        &text,
    ),
    other => Some(other.whole()? != 0),
});

/// A deployment names its providers as it likes, but mostly after what they are.
fn is_hardware(provider: &str) -> Option<bool> {
    let is_like = |kinds: &[&str]| {
        kinds
            .iter()
            .any(|kind| provider.to_lowercase().contains(kind))
    };
    match is_like(&["static"]) {
        true => Some(true),
        false => is_like(&["aws", "ec2", "gcp", "gce", "google", "azure"]).then_some(false),
    }
}

/// Takes a pool in worker-manager's shape; `None` for any other value.
fn add(pool: &Value, definitions: &mut Definitions) -> Option<()> {
    let name = pool.get("workerPoolId")?.as_str()?;
    let config = pool.get("config").filter(|config| config.is_object())?;
    let launches = config["launchConfigs"]
        .as_array()
        .map_or(&[][..], Vec::as_slice);
    let worker = launches
        .first()
        .map_or(&Value::Null, |launch| &launch["workerConfig"]);
    let mut reader = PoolReader {
        name,
        launches,
        definitions,
    };
    let timeout = reader.agreed(&[
        "/workerConfig/genericWorker/config/idleTimeoutSecs",
        "/workerConfig/shutdown/afterIdleSeconds",
    ]);
    let max_tasks = reader.agreed(&["/workerConfig/genericWorker/config/numberOfTasksToRun"]);
    let slots = reader.agreed(&["/workerManager/capacityPerInstance", "/capacityPerInstance"]);
    let never_stops = reader.get(worker, &["/shutdown/enabled"], SWITCH) == Some(false);
    let floor = reader.get(config, &["/minCapacity"], COUNT);
    let cap = reader.get(config, &["/maxCapacity"], COUNT);
    let ratio = reader.get(config, &["/scalingRatio"], RATIO);

    let programs = [
        ("genericWorker", super::GENERIC),
        ("shutdown", super::DOCKER),
    ];
    let seconds = |seconds: u32| match seconds {
        _ if seconds == 0 || never_stops => "never".to_owned(),
        _ => f64::from(seconds).min(Span::LONGEST.as_secs()).to_string(),
    };
    // What is out of range is not read. A cap of 0 switches a pool off, and says nothing of when it
    // ran; and files from before the ratio was honoured hold a 0.
    let settings = [
        timeout.map(|timeout| Assignment::new(&shared::IDLE_TIMEOUT, seconds(timeout))),
        max_tasks.map(|tasks| Assignment::new(&shared::MAX_TASKS, tasks)),
        floor.map(|floor| Assignment::new(&shared::FLOOR, floor)),
        cap.map(|cap| Assignment::new(&shared::CAP, cap)),
        ratio.map(|ratio| Assignment::new(&shared::SCALING_RATIO, ratio)),
    ];
    let mut stated = Stated {
        current: settings.into_iter().flatten().collect(),
        hardware: pool["providerId"].as_str().and_then(is_hardware),
        software: programs
            .into_iter()
            .find(|(key, _)| worker.get(key).is_some())
            .map(|(_, program)| program)
            .or(Some(super::ANY)),
        ..Stated::default()
    };
    let slots = slots.filter(|slots| (1..=MOST_SLOTS).contains(slots));
    stated.state(&fact::SLOTS, slots.map(Setting::Count));
    definitions.insert(name, stated);
    Some(())
}
