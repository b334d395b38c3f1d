//! A made-up stack, and its exports.

use std::io;

use serde_json::{Value, json};

use crate::demo::{DemoKit, MadeUpJob, MadeUpPool, POOL, Save};

pub(super) const KIT: DemoKit = DemoKit {
    config: ("parameters.json", PARAMETERS),
    read: super::parameters::FORMAT.read,
    export,
};

const PARAMETERS: &str = r#"[
  {"ParameterKey": "BuildkiteAgentScalerVersion", "ParameterValue": "1.9.9"},
  {"ParameterKey": "BuildkiteQueue", "ParameterValue": "demo"},
  {"ParameterKey": "MaxSize", "ParameterValue": "1000"},
  {"ParameterKey": "ScaleInIdlePeriod", "ParameterValue": "900"},
  {"ParameterKey": "ScaleOutCooldownPeriod", "ParameterValue": "300"}
]
"#;

fn export(pool: &MadeUpPool, save: Save<'_>) -> io::Result<()> {
    let queue = format!("queue={POOL}");
    let job = |job: &MadeUpJob| {
        let machine = &pool.machines[job.machine];
        json!({
            "id": format!("job-{}", job.id), "type": "script", "step_key": job.name, "state": "passed", "agent_query_rules": [queue],
            "runnable_at": job.queued, "started_at": job.started, "finished_at": job.finished,
            "agent": {"name": format!("{POOL}-{}-1", machine.id), "created_at": machine.ready, "meta_data": [queue, format!("aws:instance-id={}", machine.id)]},
        })
    };
    let build = |jobs: &[MadeUpJob]| {
        let (number, repository) = (jobs[0].pipeline, jobs[0].repository());
        let pipeline = json!({"slug": repository.replace('/', "-"), "repository": repository});
        json!({"id": format!("build-{number}"), "number": number, "pipeline": pipeline, "jobs": jobs.iter().map(job).collect::<Vec<_>>()})
    };
    let builds: Vec<&[MadeUpJob]> = pool.pipelines().collect();
    for (page, builds) in (1..).zip(builds.rchunks(100)) {
        save(
            &format!("builds-{page}.json"),
            builds
                .iter()
                .rev()
                .copied()
                .map(build)
                .collect::<Value>()
                .to_string(),
        )?;
    }
    save(
        "activities.json",
        crate::systems::cloud::demo::activities(pool),
    )
}
