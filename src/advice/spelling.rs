//! How each system writes a setting, and what goes wrong with it.

use serde::{Deserialize, Serialize};

use super::Choice;
use crate::config::Polling;
use crate::record::{Software, Span};
use crate::replay::fit::Fit;

/// Lines to paste.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Snippet {
    /// Where they go.
    pub place: String,
    pub language: String,
    pub text: String,
}

/// The keys under `worker-config` that hold the settings, and each changed setting with its value.
pub(super) fn worker_config(software: Software, current: Choice, advised: Choice) -> (&'static [&'static str], Vec<(&'static str, i64)>) {
    let timeout = advised.idle_timeout_s.filter(|_| advised.idle_timeout_s != current.idle_timeout_s);
    let limit = (advised.max_tasks != current.max_tasks).then(|| advised.max_tasks.unwrap_or(0).into());
    let (path, keys): (&[&str], _) = match software {
        Software::DockerWorker => (&["shutdown"], [("afterIdleSeconds", timeout), ("", None)]),
        _ => (&["genericWorker", "config"], [("idleTimeoutSecs", timeout), ("numberOfTasksToRun", limit)]),
    };
    (path, keys.into_iter().filter_map(|(key, value)| Some((key, value?))).collect())
}

impl Snippet {
    pub(super) fn of(software: Software, current: Choice, advised: Choice) -> Snippet {
        let (path, values) = worker_config(software, current, advised);
        let keys = ["worker-config"].iter().chain(path).map(|key| format!("{key}:"));
        let nested = keys.enumerate().chain(values.iter().map(|(key, value)| (path.len() + 1, format!("{key}: {value}"))));
        let mut place = "the pool's `config` in worker-pools.yml, or `workerConfig` in each launch config".to_owned();
        if software == Software::Unknown {
            place += ". The worker program is not known, so these are generic-worker's names";
        }
        Snippet { place, language: "yaml".into(), text: nested.map(|(depth, line)| format!("{}{line}\n", "  ".repeat(depth))).collect() }
    }
}

pub(super) fn traps(fit: &Fit, current: Choice, advised: Choice) -> Vec<String> {
    let (facts, mut traps) = (&fit.model.facts, Vec::<String>::new());
    if let Some(timeout) = advised.idle_timeout_s.filter(|_| advised.idle_timeout_s != current.idle_timeout_s) {
        let wait = facts.polling.wait(Span::secs(timeout)).as_secs();
        if facts.polling != Polling::Exact {
            traps.push(format!("The worker looks at its timer only between polls, so {timeout} s means {wait:.0} s of waiting."));
        }
        traps.push(match fit.software {
            Software::DockerWorker => "afterIdleSeconds needs shutdown.enabled. Do not set it to 0, which later versions read as \"never\".",
            _ => "Do not set idleTimeoutSecs to 0, which means \"never\". It ends only the worker process, unless shutdownMachineOnIdle is true or a wrapper powers off.",
        }.into());
        if fit.software == Software::DockerWorker && facts.polling == Polling::Exact {
            traps.push("Up to v30.0.2 the timer can fire during a poll and lose a claimed task; shorter timeouts make that more frequent.".into());
        }
        if !facts.reboot.is_none() {
            traps.push("The timer restarts with the worker, so the reboot after the last task comes on top of it.".into());
        }
        if fit.model.current.min_capacity > 0 && Some(timeout) < current.idle_timeout_s {
            traps.push("Floor instances time out and are replaced, so a shorter timeout leaves the floor ready less often.".into());
        }
    }
    if advised.max_tasks.is_some() && advised.max_tasks != current.max_tasks {
        let trap = "numberOfTasksToRun only ends the worker process, and logs no shutdown. worker-runner then removes a cloud instance; \
                    without it, a wrapper must power off the machine on exit code 0. Keep the idle timeout for instances that get fewer tasks.";
        traps.push(trap.into());
    }
    traps
}
