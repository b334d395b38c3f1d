//! The REST API's jobs of workflow runs: as pages, run together or in an array, or one by one.

use serde::Deserialize;
use serde_json::{Deserializer, Value};

use super::groups::{ALONE, GROUP};
use crate::record::{PoolId, Run, TaskId, Time, WorkerId};
use crate::source::column::Column;
use crate::source::fault::{Fault, Stop};
use crate::source::json_objects::ObjectFormat;
use crate::source::pages::SilentLimit;
use crate::source::row::{Cell, intern};
use crate::source::sink::Sink;
use crate::source::tables::push_run;
use crate::systems::reading::push_origin;
use crate::systems::{cloud, scale_set};

const FORMAT: &str = "GitHub jobs";
pub(in crate::systems) const LABEL_JOINER: &str = ",";
/// Every runner of ours has this label, so it tells no pools apart.
pub(in crate::systems) const SELF_HOSTED: &str = "self-hosted";
/// The reason given to a finished job that a re-run lists again.
pub(super) const COPIED: &str = "copied";
const HOSTED: &str = "GitHub Actions";
pub(super) const RUN_LIST: SilentLimit = SilentLimit {
    items: 1000,
    warning: "The export holds the jobs of exactly 1,000 workflow runs, which is where GitHub cuts \
              a list of runs short. Fetch that time again with `idlewise collect github`.",
};

/// A job, or a page of them. Its steps, which are most of its text, are skipped unread.
#[derive(Default, Deserialize)]
#[serde(default)]
struct JobOrPage {
    jobs: Option<Vec<JobOrPage>>,
    total_count: Option<u64>,
    #[serde(alias = "job_id")]
    id: Value,
    run_id: Value,
    run_attempt: Value,
    run_url: Option<String>,
    url: Option<String>,
    workflow_name: Option<String>,
    name: Option<String>,
    status: Option<String>,
    conclusion: Option<String>,
    created_at: Option<String>,
    started_at: Option<String>,
    completed_at: Option<String>,
    labels: Option<Vec<String>>,
    runner_name: Option<String>,
    runner_group_name: Option<String>,
}

pub(super) const OBJECTS: ObjectFormat = ObjectFormat {
    recognises: |head| {
        [
            "\"run_id\"",
            "\"runner_name\"",
            "\"labels\"",
            "\"conclusion\"",
        ]
        .iter()
        .all(|key| head.contains(key))
    },
    read: read_text,
};

fn read_text(text: &[u8], sink: &mut Sink<'_>) -> serde_json::Result<Option<usize>> {
    let mut objects = Deserializer::from_slice(text).into_iter::<JobOrPage>();
    let object = objects.next().transpose()?.unwrap_or_default();

    let jobs = object
        .jobs
        .as_deref()
        .unwrap_or(std::slice::from_ref(&object));
    if !jobs.iter().all(JobOrPage::is_job) {
        return Ok(None);
    }
    sink.recognise(FORMAT);
    let run_id = jobs.first().and_then(|job| job.run_id.as_u64());
    sink.tally.pages.note_owner(run_id, &RUN_LIST);
    if let (Some(total), Some(last)) = (object.total_count, jobs.last())
        && total > jobs.len() as u64
    {
        sink.tally.pages.note_part(
            ("jobs", last.run_id.to_string()),
            total,
            (&last.id.to_string(), jobs.len() as u64),
        );
    }
    for job in jobs {
        let outcome = job.push(sink).map_err(Fault::of_line);
        // A fault of one line never stops the file.
        let _ = sink.check(outcome);
    }
    Ok(Some(objects.byte_offset()))
}

/// A job within any other JSON, such as a webhook's payload.
pub(super) fn read(value: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    if value.get("workflow_runs").is_some() {
        sink.tally.near_miss = Some(
            "it lists GitHub's workflow runs, which name no runner. Fetch their jobs with \
             `idlewise collect github`"
                .into(),
        );
    }
    value
        .get("run_id")
        .and(value.get("runner_name"))
        .and(value.get("labels"))?;
    sink.recognise(FORMAT);
    let job = JobOrPage::deserialize(value)
        .map_err(|error| Fault::Line(format!("a job has a value of the wrong type: {error}")));
    let outcome = job.and_then(|job| job.push(sink));
    Some(sink.check(outcome))
}

fn text(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or_default()
}

impl JobOrPage {
    fn is_job(&self) -> bool {
        !self.run_id.is_null() && self.labels.is_some()
    }

    /// Labels match whatever their case and order.
    fn pool(&self) -> String {
        let mut labels = crate::stats::sorted(
            self.labels
                .iter()
                .flatten()
                .map(|label| label.to_lowercase()),
        );
        labels.dedup();
        if labels.len() > 1 {
            labels.retain(|label| label != SELF_HOSTED);
        }
        labels.join(LABEL_JOINER)
    }

    fn push(&self, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let (runner, conclusion) = (text(&self.runner_name), text(&self.conclusion));
        let is_hosted =
            runner.starts_with(HOSTED) || self.runner_group_name.as_deref() == Some(HOSTED);
        let pool = self.pool();
        let was_demand = conclusion != "skipped" && !pool.is_empty();
        let has_ended = self.status.as_deref() == Some("completed");
        let is_running = self.status.as_deref() == Some("in_progress") && !runner.is_empty();
        if is_hosted || !(has_ended || is_running) || runner.is_empty() && !was_demand {
            return sink.pass_over();
        }
        let time = |key: &str, field: &Option<String>| -> Result<Time, Fault> {
            let text = field
                .as_deref()
                .ok_or_else(|| format!("{key} is missing"))?;
            sink.clock.parse(text).map_err(|fault| fault.within(key))
        };
        let (created, completed) = (
            time("created_at", &self.created_at)?,
            (has_ended.then(|| time("completed_at", &self.completed_at))).transpose()?,
        );
        // One that never got a runner has a start all the same, which is its creation.
        let started = (!runner.is_empty())
            .then(|| time("started_at", &self.started_at))
            .transpose()?;
        let attempt = Cell::json(&self.run_attempt).whole().unwrap_or(1);
        let is_copy = attempt > 1 && completed.is_some_and(|end| end < created);
        if started.is_none() && completed <= Some(created) {
            return sink.pass_over();
        }
        let whole = |key: &str, value| {
            Cell::json(value)
                .whole()
                .ok_or_else(|| Fault::Line(format!("{key} is missing, or is no whole number")))
        };
        let group = match text(&self.runner_group_name).to_lowercase() {
            group if group.is_empty() => group,
            group => [
                if pool.is_empty() { ALONE } else { "" },
                GROUP,
                &group.replace([',', '+'], " "),
            ]
            .concat(),
        };
        let pool = if pool.is_empty() { SELF_HOSTED } else { &pool };
        let machine = cloud::instance_id_in(runner).unwrap_or(runner);
        let state = if is_running {
            "in_progress"
        } else {
            conclusion
        };
        let run = Run {
            pool: PoolId(intern(pool, Column::Pool, sink)?),
            task: TaskId(intern(
                &whole("id", &self.id)?.to_string(),
                Column::TaskId,
                sink,
            )?),
            worker: WorkerId(intern(machine, Column::WorkerId, sink)?),
            // A start can be stamped just before the creation.
            scheduled: (!is_copy).then(|| created.min(started.unwrap_or(created))),
            started,
            resolved: completed.map(|end| end.max(started.unwrap_or(end))),
            label: intern(text(&self.name), Column::Label, sink)?,
            state: intern(state, Column::State, sink)?,
            reason: intern(if is_copy { COPIED } else { "" }, Column::Reason, sink)?,
            builder: intern(&group, Column::Label, sink)?,
            software: if scale_set::is_pod(runner) {
                scale_set::NAME
            } else {
                super::NAME
            },
            ..Run::default()
        };
        push_run(run, sink)?;

        let path = (self.run_url.as_deref().or(self.url.as_deref()))
            .and_then(|url| url.split_once("/repos/")?.1.split_once("/actions/"));
        // A copy ran in an earlier attempt, so it is in no pipeline that is known.
        let pipeline = if is_copy {
            String::new()
        } else {
            format!("{}/{attempt}", whole("run_id", &self.run_id)?)
        };
        let repository = path.map_or("", |(repository, _)| repository);
        push_origin(&run, &pipeline, repository, text(&self.workflow_name), sink)
    }
}
