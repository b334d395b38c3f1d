//! The REST API's jobs. They name the runner, which is a whole pool, and no machine.

use serde_json::Value;

use crate::record::label_set;
use crate::record::{PoolId, Run, Span, TaskId};
use crate::source::column::Column;
use crate::source::fault::{Fault, Stop};
use crate::source::row::{Cell, intern};
use crate::source::sink::Sink;
use crate::source::tables::push_run;
use crate::systems::reading::{push_origin, text};

/// The pool of jobs that were listed by runner, and so do not name it.
const UNNAMED_RUNNER: &str = "unnamed runner";
/// Only its id tells a runner from another with the same description.
pub(super) const BEFORE_ID: &str = " (runner ";
/// In the descriptions of GitLab.com's own runners.
const HOSTED: &str = "runners-manager.gitlab.com";

pub(super) fn read(item: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    item.get("stage")
        .and(item.get("pipeline"))
        .and(item.get("finished_at"))
        .and(item.get("id"))?;
    sink.recognise("GitLab jobs");
    let outcome = job(item, sink);
    Some(sink.check(outcome))
}

fn job(job: &Value, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let number = |value| Cell::json(value).whole().map(|id| id.to_string());
    let (runner, description) = (&job["runner"], text(&job["runner"]["description"]));
    let finished = sink.time_if_any(job, "finished_at")?;
    let started = sink.time_if_any(job, "started_at")?;
    // Its creation comes before the earlier stages, so only this gives the wait.
    let queued = Cell::json(&job["queued_duration"])
        .number()
        .map(Span::from_secs);
    let scheduled = (started.or(finished).zip(queued))
        .map(|(end, wait)| end - wait.clamp(Span::ZERO, Span::LONGEST));
    // Some versions count the wait of a job that never started until the time of the export.
    let created = sink.time_if_any(job, "created_at").unwrap_or_default();
    let left_the_queue = scheduled.is_some_and(|at| Some(at + Span::SECOND) >= created);
    if started.is_none() && !left_the_queue || description.contains(HOSTED) {
        return sink.pass_over();
    }
    let pool = match number(&runner["id"]) {
        _ if started.is_none() => String::new(),
        Some(id) if description.is_empty() => format!("runner {id}"),
        Some(id) => format!("{description}{BEFORE_ID}{id})"),
        None if !description.is_empty() => description.to_owned(),
        None => UNNAMED_RUNNER.to_owned(),
    };
    let tags = job["tag_list"].as_array().into_iter().flatten().map(text);
    let run = Run {
        pool: PoolId(intern(&pool, Column::Pool, sink)?),
        task: TaskId(intern(
            &number(&job["id"]).ok_or("a job's id is no whole number".to_owned())?,
            Column::TaskId,
            sink,
        )?),
        scheduled,
        started,
        resolved: finished,
        label: intern(text(&job["name"]), Column::Label, sink)?,
        state: intern(text(&job["status"]), Column::State, sink)?,
        labels: intern(&label_set(tags), Column::Labels, sink)?,
        software: super::NAME,
        ..Run::default()
    };
    push_run(run, sink)?;

    let in_url = text(&job["web_url"])
        .splitn(4, '/')
        .nth(3)
        .and_then(|path| path.split_once("/-/"));
    let project = in_url
        .map(|(project, _)| project.to_owned())
        .or(number(&job["pipeline"]["project_id"]))
        .unwrap_or_default();
    let pipeline = number(&job["pipeline"]["id"]).unwrap_or_default();
    // GitLab has one workflow for a project, and its stages are the nearest thing.
    push_origin(&run, &pipeline, &project, text(&job["stage"]), sink)
}
