//! Today's settings, as worker-manager's pool JSON or a `worker-pools.yml` gives them.

use std::collections::BTreeSet;

use serde_json::Value;

use super::pools_yaml;
use crate::config::fields::MOST_SLOTS;
use crate::config::{Assignments, Definitions, Stated};
use crate::knob::{Assignment, shared};
use crate::record::{Software, Span};
use crate::source::fault::Stop;
use crate::source::format::ConfigFormat;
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
    for pool in pools_yaml::expand(text)? {
        add(&pool.definition, &mut definitions);
    }
    Ok(definitions)
}

pub(super) fn read_json(value: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    add(value, &mut sink.tally.definitions)?;
    sink.recognise("pool definition");
    Some(Ok(()))
}

/// Takes a pool in worker-manager's shape; `None` for any other value.
fn add(pool: &Value, definitions: &mut Definitions) -> Option<()> {
    let name = pool.get("workerPoolId")?.as_str()?;
    let config = pool.get("config").filter(|config| config.is_object())?;
    let launches = config["launchConfigs"]
        .as_array()
        .map_or(&[][..], Vec::as_slice);
    let mut uneven = false;
    // The first of the paths that a launch config has, if all launch configs agree on it.
    let mut agreed = |paths: &[&str]| {
        let value = |launch: &Value| paths.iter().find_map(|path| launch.pointer(path)?.as_u64());
        let values: BTreeSet<Option<u64>> = launches.iter().map(value).collect();
        uneven |= values.len() > 1;
        values
            .first()
            .copied()
            .flatten()
            .filter(|_| values.len() == 1)
            .and_then(|value| u32::try_from(value).ok())
    };
    let timeout = agreed(&[
        "/workerConfig/genericWorker/config/idleTimeoutSecs",
        "/workerConfig/shutdown/afterIdleSeconds",
    ]);
    let max_tasks = agreed(&["/workerConfig/genericWorker/config/numberOfTasksToRun"]);
    let slots = agreed(&["/workerManager/capacityPerInstance", "/capacityPerInstance"]);

    let worker = launches
        .first()
        .map_or(&Value::Null, |launch| &launch["workerConfig"]);
    let programs = [
        ("genericWorker", "generic-worker"),
        ("shutdown", "docker-worker"),
    ];
    let never_stops = worker["shutdown"]["enabled"] == false;
    let seconds = |seconds: u32| match seconds {
        _ if seconds == 0 || never_stops => "never".to_owned(),
        _ => f64::from(seconds).min(Span::LONGEST.as_secs()).to_string(),
    };
    // What is out of range is not read. A cap of 0 switches a pool off, and says nothing of when it
    // ran; and files from before the ratio was honoured hold a 0.
    let settings = [
        timeout.map(|timeout| Assignment::new(&shared::IDLE_TIMEOUT, seconds(timeout))),
        max_tasks.map(|tasks| Assignment::new(&shared::MAX_TASKS, tasks)),
        config["minCapacity"]
            .as_u64()
            .map(|floor| Assignment::new(&shared::FLOOR, floor)),
        config["maxCapacity"]
            .as_u64()
            .map(|cap| Assignment::new(&shared::CAP, cap)),
        config["scalingRatio"]
            .as_f64()
            .map(|ratio| Assignment::new(&shared::SCALING_RATIO, ratio)),
    ];
    let stated = Stated {
        current: Assignments {
            settings: settings.into_iter().flatten().collect(),
            parameters: Vec::new(),
        },
        slots: slots.filter(|slots| (1..=MOST_SLOTS).contains(slots)),
        hardware: (pool["providerId"] == "static").then_some(true),
        software: programs
            .into_iter()
            .find(|(key, _)| worker.get(key).is_some())
            .map(|(_, program)| Software::parse(program)),
        ..Stated::default()
    };
    if uneven {
        definitions.add_doubt(
            name,
            "Its launch configs differ in a worker setting, which was taken from the history.",
        );
    }
    definitions.insert(name, stated);
    Some(())
}
