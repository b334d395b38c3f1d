//! How each system writes a setting, and what goes wrong with it.

use serde::{Deserialize, Serialize};

use super::Choice;
use crate::config::Polling;
use crate::record::{Software, Span};
use crate::replay::Settings;
use crate::replay::fit::Fit;
use crate::systems::jenkins::rule as jenkins;

/// Lines to paste.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Snippet {
    /// Where they go.
    pub place: String,
    pub language: String,
    pub text: String,
}

/// The keys under `worker-config` that hold the settings, and each changed setting with its value.
pub(super) fn worker_config(
    software: Software,
    current: Choice,
    advised: Choice,
) -> (&'static [&'static str], Vec<(&'static str, i64)>) {
    let timeout = advised.idle_timeout_s.filter(|_| advised.idle_timeout_s != current.idle_timeout_s);
    let limit = (advised.max_tasks != current.max_tasks).then(|| advised.max_tasks.unwrap_or(0).into());
    let (path, keys): (&[&str], _) = match software {
        Software::DockerWorker => (&["shutdown"], [("afterIdleSeconds", timeout), ("", None)]),
        _ => (&["genericWorker", "config"], [("idleTimeoutSecs", timeout), ("numberOfTasksToRun", limit)]),
    };
    (path, keys.into_iter().filter_map(|(key, value)| Some((key, value?))).collect())
}

impl Snippet {
    pub(super) fn of(software: Software, current: &Settings, advised: &Settings) -> Snippet {
        let snippet = |place: &str, language: &str, text: String| Snippet {
            place: place.into(),
            language: language.into(),
            text,
        };
        let timeout = Choice::of(advised).idle_timeout_s;
        match software {
            Software::Jenkins => {
                snippet("the EC2 agent template, and the controller's Java options", "yaml", jenkins(advised))
            }
            Software::Arvados => snippet(
                "the cluster's config.yml",
                "yaml",
                format!("Containers:\n  CloudVMs:\n    TimeoutIdle: {}s\n", timeout.unwrap_or(0)),
            ),
            Software::Buildbot => snippet(
                "each latent worker's arguments in master.cfg",
                "python",
                format!("build_wait_timeout={},\n", timeout.unwrap_or(-1)),
            ),
            Software::Slurm => {
                snippet("the partition's line in slurm.conf", "ini", format!("SuspendTime={}\n", timeout.unwrap_or(-1)))
            }
            _ => Snippet::for_taskcluster(software, Choice::of(current), Choice::of(advised)),
        }
    }

    fn for_taskcluster(software: Software, current: Choice, advised: Choice) -> Snippet {
        let (path, values) = worker_config(software, current, advised);
        let keys = ["worker-config"].iter().chain(path).map(|key| format!("{key}:"));
        let nested =
            keys.enumerate().chain(values.iter().map(|(key, value)| (path.len() + 1, format!("{key}: {value}"))));
        let mut place = "the pool's config in worker-pools.yml, or in each launch config's workerConfig".to_owned();
        if software == Software::Unknown {
            place += ". The worker program is not known, so these are generic-worker's names";
        }
        Snippet {
            place,
            language: "yaml".into(),
            text: nested.map(|(depth, line)| format!("{}{line}\n", "  ".repeat(depth))).collect(),
        }
    }
}

fn jenkins(settings: &Settings) -> String {
    let minutes = settings.idle_timeout.map_or(0, |timeout| timeout.ceil(Span::MINUTE).0 / Span::MINUTE.0);
    let properties = [
        ("model.LoadStatistics.decay", "decay"),
        ("slaves.NodeProvisioner.MARGIN", "margin"),
        ("slaves.NodeProvisioner.MARGIN0", "margin0"),
    ];
    let properties =
        properties.map(|(property, name)| format!("#   -Dhudson.{property}={}\n", settings.parameter(name))).concat();
    format!(
        "idleTerminationMinutes: \"{minutes}\"\nmaxTotalUses: {}\n# On the cloud: noDelayProvisioning: {}\n# Java options, which hold for every label:\n{properties}",
        settings.max_tasks.map_or(-1, i64::from),
        *settings.provisioner == jenkins::NO_DELAY
    )
}

pub(super) fn traps(fit: &Fit, current: Choice, advised: Choice) -> Vec<String> {
    let only = match fit.software {
        Software::Jenkins => Some(
            "idleTerminationMinutes is whole minutes, checked once a minute. 0 or empty means \"never\", and text that is no integer means 30.",
        ),
        Software::Arvados => Some(
            "TimeoutIdle holds for every instance type. At the cap, idle instances are stopped at once whatever it says.",
        ),
        Software::Buildbot => {
            Some("For build_wait_timeout, 0 stops a worker after each build, and a negative value means \"never\".")
        }
        Software::Slurm => Some("SuspendTime does nothing without SuspendProgram and ResumeProgram."),
        _ => None,
    };
    only.map_or_else(|| taskcluster_traps(fit, current, advised), |trap| vec![trap.into()])
}

fn taskcluster_traps(fit: &Fit, current: Choice, advised: Choice) -> Vec<String> {
    let (facts, mut traps) = (&fit.model.facts, Vec::<String>::new());
    if let Some(timeout) = advised.idle_timeout_s.filter(|_| advised.idle_timeout_s != current.idle_timeout_s) {
        let wait = facts.polling.wait(Span::secs(timeout)).as_secs();
        if facts.polling != Polling::Exact {
            traps.push(format!(
                "The worker looks at its timer only between polls, so {timeout} s means {wait:.0} s of waiting."
            ));
        }
        traps.push(match fit.software {
            Software::DockerWorker => "afterIdleSeconds needs shutdown.enabled. Do not set it to 0, which later versions read as \"never\".",
            _ => "Do not set idleTimeoutSecs to 0, which means \"never\". It ends only the worker process, unless shutdownMachineOnIdle is true or a wrapper powers off.",
        }.into());
        if fit.software == Software::DockerWorker && facts.polling == Polling::Exact {
            traps.push("Up to v30.0.2 a task claimed just as the timer runs out can be lost; shorter timeouts make that more frequent.".into());
        }
        if !facts.reboot.is_none() {
            traps.push(
                "The timer restarts with the worker, so the reboot after the last task comes on top of it.".into(),
            );
        }
        if fit.model.current.min_capacity > 0 && Some(timeout) < current.idle_timeout_s {
            traps.push(
                "Floor instances time out and are replaced, so a shorter timeout leaves the floor ready less often."
                    .into(),
            );
        }
    }
    if advised.max_tasks.is_some() && advised.max_tasks != current.max_tasks {
        let trap = "At numberOfTasksToRun the worker just exits, with no shutdown logged. Under worker-runner its instance is then removed; \
                    without it, a wrapper must power off the machine on exit code 0. Keep the idle timeout for instances that get fewer tasks.";
        traps.push(trap.into());
    }
    traps
}
