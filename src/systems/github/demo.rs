//! A made-up pool's jobs, as `gh api --paginate` would leave them: a file a day, and a page a run.

use std::io;

use serde_json::{Value, json};

use crate::demo::{MadeUpJob, MadeUpMachine, MadeUpPool, POOL, Save};
use crate::record::Span;

const STEPS: i64 = 12;

pub(in crate::systems) fn jobs(
    pool: &MadeUpPool,
    runner: fn(&MadeUpMachine) -> String,
    save: Save<'_>,
) -> io::Result<()> {
    let runs: Vec<&[MadeUpJob]> = pool.pipelines().collect();
    for day in runs.chunk_by(|a, b| a[0].queued.date() == b[0].queued.date()) {
        let page = |run: &&[MadeUpJob]| {
            let jobs: Vec<Value> = run
                .iter()
                .map(|one| job(one, &runner(&pool.machines[one.machine])))
                .collect();
            json!({"total_count": jobs.len(), "jobs": jobs}).to_string()
        };
        save(
            &format!("jobs-{}.json", day[0][0].queued.date()),
            day.iter().map(page).collect(),
        )?;
    }
    Ok(())
}

fn job(job: &MadeUpJob, runner: &str) -> Value {
    let step_start = |number: i64| {
        (job.started + (job.finished - job.started) * number / STEPS).floor(Span::SECOND)
    };
    let step = |number: i64| {
        json!({
            "name": format!("Made-up step {number}"), "status": "completed", "conclusion": "success", "number": number,
            "started_at": step_start(number - 1), "completed_at": step_start(number),
        })
    };
    let api = format!(
        "https://api.github.example/repos/{}/actions",
        job.repository()
    );
    json!({
        "id": job.id, "run_id": job.pipeline, "workflow_name": "CI", "head_branch": "main",
        "run_url": format!("{api}/runs/{}", job.pipeline), "run_attempt": 1, "url": format!("{api}/jobs/{}", job.id),
        "status": "completed", "conclusion": "success",
        "created_at": job.queued.floor(Span::SECOND), "started_at": step_start(0), "completed_at": step_start(STEPS),
        "name": job.name, "steps": (1..=STEPS).map(step).collect::<Vec<_>>(),
        "labels": [super::SELF_HOSTED, POOL], "runner_name": runner, "runner_group_name": "Default",
    })
}
