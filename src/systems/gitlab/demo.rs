//! A made-up manager of each executor, with its log and its jobs.

use std::io;

use serde_json::{Value, json};

use super::config;
use crate::demo::{DemoKit, MadeUpJob, MadeUpMachine, MadeUpPool, POOL, Save};
use crate::record::{Span, Time};

pub(super) const OF_MACHINES: DemoKit = DemoKit {
    config: ("config.toml", MACHINE),
    read: config::read,
    export: of_machines,
};
pub(super) const OF_INSTANCES: DemoKit = DemoKit {
    config: ("config.toml", AUTOSCALER),
    read: config::read,
    export: of_instances,
};

const MACHINE: &str = r#"# A made-up manager.
concurrent = 1000

[[runners]]
  name = "demo"
  executor = "docker+machine"
  [runners.machine]
    IdleCount = 8
    IdleTime = 1200
    MachineName = "demo-%s"
"#;

const AUTOSCALER: &str = r#"# A made-up manager.
concurrent = 1000

[[runners]]
  name = "demo"
  executor = "docker-autoscaler"
  [runners.autoscaler]
    plugin = "aws"
    capacity_per_instance = 2
    max_instances = 500
    [[runners.autoscaler.policy]]
      idle_count = 8
      idle_time = "20m0s"
"#;

fn line(at: Time, message: &str, mut fields: Value) -> (Time, String) {
    (fields["level"], fields["msg"], fields["time"]) = ("info".into(), message.into(), json!(at));
    (at, format!("{fields}\n"))
}

fn of_machines(pool: &MadeUpPool, save: Save<'_>) -> io::Result<()> {
    let name = |machine: &MadeUpMachine| {
        format!(
            "runner-madeup-{POOL}-{}-{}",
            machine.launched.0 / 1000,
            &machine.id[3..11]
        )
    };
    let lines = pool.machines.iter().flat_map(|machine| {
        let age = |at: Time| format!("{}s", (at - machine.launched).as_secs());
        [
            line(
                machine.ready,
                "Machine created",
                json!({"name": name(machine), "duration": age(machine.ready)}),
            ),
            line(
                machine.ended - Span::secs(10),
                "Requesting machine removal",
                json!({"name": name(machine)}),
            ),
            line(
                machine.ended,
                "Machine removed",
                json!({"name": name(machine), "lifetime": age(machine.ended)}),
            ),
        ]
    });
    export(
        pool,
        lines.collect(),
        ("Using existing docker-machine", "name", &name),
        save,
    )
}

fn of_instances(pool: &MadeUpPool, save: Save<'_>) -> io::Result<()> {
    save(
        "activities.json",
        crate::systems::cloud::demo::activities(pool),
    )?;
    let removal = |machine: &MadeUpMachine| {
        line(
            machine.ended - Span::secs(10),
            "instance marked for removal",
            json!({"instance": machine.id}),
        )
    };
    export(
        pool,
        pool.machines.iter().map(removal).collect(),
        ("Dialing instance", "instance-id", &|machine| {
            machine.id.clone()
        }),
        save,
    )
}

/// The message that places a job, its field for the machine, and how that is named.
type PlacingLine<'a> = (&'a str, &'a str, &'a dyn Fn(&MadeUpMachine) -> String);

fn export(
    pool: &MadeUpPool,
    mut lines: Vec<(Time, String)>,
    (message, field, name): PlacingLine<'_>,
    save: Save<'_>,
) -> io::Result<()> {
    let wait = |job: &MadeUpJob| (job.started - job.queued).as_secs();
    for job in &pool.jobs {
        lines.extend([
            line(job.started, "Added job to processing list", json!({"job": job.id, "runner_name": POOL, "time_in_queue_seconds": wait(job).floor()})),
            line(job.started, message, json!({"job": job.id, field: name(&pool.machines[job.machine])})),
            line(job.finished, "Removed job from processing list", json!({"job": job.id})),
        ]);
    }
    lines.sort_by_key(|&(at, _)| at);
    save(
        "gitlab-runner.log",
        lines.into_iter().map(|(_, line)| line).collect(),
    )?;
    let listed = |job: &MadeUpJob| {
        let listed = json!({
            "id": job.id, "name": job.name, "stage": job.name.split('-').next(), "status": "success", "pipeline": {"id": job.pipeline},
            "started_at": job.started, "finished_at": job.finished, "queued_duration": wait(job),
            "web_url": format!("https://gitlab.example/{}/-/jobs/{}", job.repository(), job.id), "runner": {"id": 1, "description": POOL},
        });
        format!("{listed}\n")
    };
    save("jobs.ndjson", pool.jobs.iter().rev().map(listed).collect())
}
