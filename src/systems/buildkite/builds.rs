//! The REST API's builds, with their jobs and agents; and agents that have left.

use foldhash::HashSet;
use serde_json::Value;

use crate::flaw::FlawKind;
use crate::record::label_set;
use crate::record::{Event, EventKind, PoolId, Run, TaskId, WorkerId};
use crate::source::column::Column;
use crate::source::fault::{Fault, Stop};
use crate::source::row::{Cell, intern};
use crate::source::sink::Sink;
use crate::source::tables::push_run;
use crate::source::{Loss, LossSize};
use crate::systems::cloud::instance_id_in;
use crate::systems::reading::{push_origin, text};

pub(super) const DEFAULT_QUEUE: &str = "default";
/// Those that are read.
#[cfg(feature = "collect")]
pub(super) const AGENT_TAGS: [&str; 4] = [
    "queue",
    "aws:instance-id",
    "gcp:instance-id",
    "aws:instance-type",
];

pub(super) fn read(item: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    if item.get("connection_state").is_some() && item.get("meta_data").is_some() {
        sink.recognise("Buildkite agents");
        let outcome = agent_events(item, DEFAULT_QUEUE, sink).map(drop);
        return Some(sink.check(outcome));
    }

    let jobs = item.get("number").and(item.get("jobs"))?.as_array()?;
    jobs.iter()
        .all(|job| job.get("type").is_some())
        .then_some(())?;
    sink.recognise("Buildkite builds");
    for retry in retries_of_hidden_tries(jobs) {
        let message = "The export holds retries without the tries before them. Export it again with \
                       include_retried_jobs=true.";
        let tries = Cell::json(&retry["retries_count"]).number().unwrap_or(1.0);
        sink.lose(Loss {
            pool: tag(&retry["agent_query_rules"], "queue").map(str::to_owned),
            at: sink.time_if_any(retry, "runnable_at").ok().flatten(),
            ..Loss::new(
                FlawKind::PartialExport,
                LossSize::Records(tries.max(1.0)),
                message,
            )
        });
    }
    Some(jobs.iter().try_for_each(|one| {
        let outcome = job(one, item, sink);
        sink.check(outcome)
    }))
}

fn retries_of_hidden_tries(jobs: &[Value]) -> impl Iterator<Item = &Value> {
    let listed: HashSet<&str> = jobs.iter().map(|job| text(&job["id"])).collect();
    jobs.iter().filter(move |job| {
        (job["retry_source"]["job_id"].as_str()).is_some_and(|earlier| !listed.contains(earlier))
    })
}

/// The value of `key=value` in a list of such texts.
fn tag<'a>(tags: &'a Value, key: &str) -> Option<&'a str> {
    let mut tags = tags.as_array()?.iter();
    tags.find_map(|tag| text(tag).strip_prefix(key)?.strip_prefix('='))
}

/// As `github.com/acme/web`, whichever way it is cloned. A URL can hold a password before its host.
pub(super) fn repository_name(url: &str) -> String {
    let place = url.rsplit("://").next().unwrap_or(url);
    let place = place.rsplit('@').next().unwrap_or(place);
    place.trim_end_matches(".git").replacen(':', "/", 1)
}

fn job(job: &Value, build: &Value, sink: &mut Sink<'_>) -> Result<(), Fault> {
    // Waits, blocks and triggers use no agent.
    if job["type"] != "script" && !job["agent"].is_object() {
        return sink.pass_over();
    }
    let queue = tag(&job["agent_query_rules"], "queue").unwrap_or(DEFAULT_QUEUE);
    let [ready, started, finished] =
        ["runnable_at", "started_at", "finished_at"].map(|key| sink.time_if_any(job, key));
    let (ready, started, finished) = (ready?, started?, finished?);
    let has_run = job["agent"].is_object() && started.is_some();
    if !has_run && ready.and(finished).is_none() {
        return sink.pass_over();
    }
    let label = [&job["step_key"], &job["name"]]
        .into_iter()
        .find_map(Value::as_str);
    let rules = job["agent_query_rules"].as_array().into_iter().flatten();
    let rules = rules.map(text).filter(|rule| !rule.starts_with("queue="));
    let key = tag(&job["agent_query_rules"], "queue").or(tag(&job["agent"]["meta_data"], "queue"));
    let routing = job["cluster_queue_id"]
        .as_str()
        .map(|id| super::clusters::routing(text(&job["cluster_id"]), id, key.unwrap_or_default()));
    // An export that lacks the key says nothing of clusters.
    let is_unclustered = has_run && job.get("cluster_id").is_some_and(Value::is_null);
    let routing =
        routing.or_else(|| is_unclustered.then(|| super::clusters::routing("", "", queue)));
    let run = Run {
        pool: PoolId(intern(queue, Column::Pool, sink)?),
        task: TaskId(intern(
            job["id"]
                .as_str()
                .ok_or("a job's id is missing".to_owned())?,
            Column::TaskId,
            sink,
        )?),
        worker: if has_run {
            agent_events(&job["agent"], queue, sink)?
        } else {
            WorkerId::default()
        },
        scheduled: ready,
        started: started.filter(|_| has_run),
        resolved: finished,
        label: intern(label.unwrap_or_default(), Column::Label, sink)?,
        state: intern(text(&job["state"]), Column::State, sink)?,
        priority: Cell::json(&job["priority"]["number"]).whole(),
        retries: Cell::json(&job["retries_count"])
            .whole()
            .map(|count| count.clamp(0, u8::MAX.into()) as u8),
        labels: intern(&label_set(rules), Column::Labels, sink)?,
        builder: intern(&routing.unwrap_or_default(), Column::Label, sink)?,
        software: super::NAME,
        ..Run::default()
    };
    push_run(run, sink)?;

    let in_url = text(&build["url"])
        .split('/')
        .skip_while(|&part| part != "pipelines")
        .nth(1);
    let pipeline = build["pipeline"]["slug"]
        .as_str()
        .or(in_url)
        .unwrap_or_default();
    let id = build["id"]
        .as_str()
        .map_or_else(|| format!("{pipeline}/{}", build["number"]), str::to_owned);
    let repository = &repository_name(text(&build["pipeline"]["repository"]));
    push_origin(&run, &id, repository, pipeline, sink)
}

/// Notes when the agent came and went, and gives its machine. The agents of one host share that.
fn agent_events(agent: &Value, queue: &str, sink: &mut Sink<'_>) -> Result<WorkerId, Fault> {
    let (tags, name) = (&agent["meta_data"], text(&agent["name"]));
    let of_cloud = tag(tags, "aws:instance-id")
        .or(tag(tags, "gcp:instance-id"))
        .or_else(|| instance_id_in(name));
    let machine = of_cloud.or(agent["hostname"].as_str()).unwrap_or(name);
    let worker = WorkerId(intern(machine, Column::WorkerId, sink)?);
    let queue = tag(tags, "queue").unwrap_or(queue);
    let pool = PoolId(intern(queue, Column::Pool, sink)?);
    let instance_type = tag(tags, "aws:instance-type").unwrap_or_default();
    let instance_type = intern(instance_type, Column::InstanceType, sink)?;
    for (key, kind) in [
        ("created_at", EventKind::Registered),
        ("disconnected_at", EventKind::Removed),
        ("lost_at", EventKind::Removed),
    ] {
        if let Some(at) = sink.time_if_any(agent, key)?.filter(|_| of_cloud.is_some()) {
            sink.records.events.push(Event {
                instance_type,
                ..Event::new(at, kind, pool, worker, super::NAME)
            });
        }
    }
    Ok(worker)
}
