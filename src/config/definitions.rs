//! Today's settings, as worker-manager's pool JSON or a `worker-pools.yml` gives them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::yaml::YamlError;
use super::{Limit, Stated, pools_yaml};
use crate::record::{Software, Span};

/// Every distinct definition met for each pool.
#[derive(Clone, Debug, Default)]
pub(crate) struct Definitions {
    pools: BTreeMap<String, Vec<Stated>>,
    /// Pools whose launch configs disagree on a worker setting.
    uneven: BTreeSet<String>,
}

impl Definitions {
    /// The pool's definition, unless the inputs hold several that differ.
    pub fn get(&self, pool: &str) -> Option<&Stated> {
        self.pools.get(pool).filter(|all| all.len() == 1)?.first()
    }

    pub fn is_empty(&self) -> bool {
        self.pools.is_empty()
    }

    /// Why some of the pool's definition goes unused.
    pub fn doubt(&self, pool: &str) -> Option<&'static str> {
        if self.pools.get(pool)?.len() > 1 {
            return Some(
                "The inputs define this pool in different ways, so no definition was used: give only the one in force.",
            );
        }
        self.uneven
            .contains(pool)
            .then_some("Its launch configs differ in a worker setting, which was taken from the history.")
    }

    pub fn extend(&mut self, other: Definitions) {
        self.uneven.extend(other.uneven);
        for (pool, all) in other.pools {
            all.into_iter().for_each(|stated| self.insert(&pool, stated));
        }
    }

    fn insert(&mut self, pool: &str, stated: Stated) {
        let all = self.pools.entry(pool.to_owned()).or_default();
        if !all.contains(&stated) {
            all.push(stated);
        }
    }

    pub fn is_yaml(head: &str) -> bool {
        head.lines().any(|line| line.starts_with("pools:") || line.starts_with("worker-defaults:"))
    }

    pub fn from_yaml(text: &str) -> Result<Definitions, YamlError> {
        let mut definitions = Definitions::default();
        for pool in pools_yaml::expand(text)? {
            definitions.add_json(&pool.definition);
        }
        Ok(definitions)
    }

    /// Takes a pool in worker-manager's shape; `None` for any other value.
    pub fn add_json(&mut self, pool: &Value) -> Option<()> {
        let name = pool.get("workerPoolId")?.as_str()?;
        let config = pool.get("config").filter(|config| config.is_object())?;
        let launches = config["launchConfigs"].as_array().map_or(&[][..], Vec::as_slice);
        let mut uneven = false;
        // The first of the paths that a launch config has, if all launch configs agree on it.
        let mut agreed = |paths: &[&str]| {
            let value = |launch: &Value| paths.iter().find_map(|path| launch.pointer(path)?.as_u64());
            let values: BTreeSet<Option<u64>> = launches.iter().map(value).collect();
            uneven |= values.len() > 1;
            values.first().copied().flatten().filter(|_| values.len() == 1).and_then(|value| u32::try_from(value).ok())
        };
        let timeout =
            agreed(&["/workerConfig/genericWorker/config/idleTimeoutSecs", "/workerConfig/shutdown/afterIdleSeconds"]);
        let max_tasks = agreed(&["/workerConfig/genericWorker/config/numberOfTasksToRun"]);
        let slots = agreed(&["/workerManager/capacityPerInstance", "/capacityPerInstance"]);

        let worker = launches.first().map_or(&Value::Null, |launch| &launch["workerConfig"]);
        let programs = [("genericWorker", Software::GenericWorker), ("shutdown", Software::DockerWorker)];
        let never_stops = worker["shutdown"]["enabled"] == false;
        let capacity = |key: &str| config[key].as_u64().filter(|&slots| slots <= 1_000_000).map(|slots| slots as u32);
        let stated = Stated {
            current_idle_timeout: timeout.map(|seconds| {
                Limit((seconds > 0 && !never_stops).then(|| Span::secs(seconds.into()).min(Span::LONGEST)))
            }),
            current_max_tasks: max_tasks.map(|tasks| Limit((tasks > 0).then_some(tasks))),
            current_min_capacity: capacity("minCapacity"),
            // A cap of 0 switches a pool off, and says nothing of when it ran.
            current_max_capacity: capacity("maxCapacity").filter(|&cap| cap > 0).map(|cap| Limit(Some(cap))),
            // Files from before the ratio was honoured hold a 0.
            current_scaling_ratio: config["scalingRatio"].as_f64().filter(|&ratio| ratio > 0.0 && ratio <= 1.0),
            slots: slots.filter(|slots| (1..=4096).contains(slots)),
            hardware: (pool["providerId"] == "static").then_some(true),
            software: programs.into_iter().find(|(key, _)| worker.get(key).is_some()).map(|(_, software)| software),
            ..Stated::default()
        };
        if uneven {
            self.uneven.insert(name.to_owned());
        }
        self.insert(name, stated);
        Some(())
    }
}
