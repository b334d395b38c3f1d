//! Jenkins builds, from a job's `api/json`.

use serde_json::Value;

use super::node_names::place;
use crate::flaw::{Flaw, FlawKind};
use crate::record::{PoolId, Records, Run, Span, TaskId, Window, WorkerId, part};
use crate::source::clock::Clock;
use crate::source::column::Column;
use crate::source::fault::{Fault, Stop, quoted};
use crate::source::lines::as_written;
use crate::source::row::{Cell, intern};
use crate::source::sink::Sink;
use crate::source::{Loss, LossSize, tables};
use crate::systems::reading::text;

/// The pool of the runs of Pipelines, which name no node.
const UNATTRIBUTED: &str = "(unattributed)";

/// A Pipeline takes any agent for any time. Only a controller's log shows that it did.
pub(super) fn flag_pipelines(records: &mut Records) {
    let jenkins = super::NAME;
    let ours = || records.runs.iter().filter(|run| run.software == jenkins);
    let pipelines = || ours().filter(|run| &records.names[run.pool] == UNATTRIBUTED);
    let spans = pipelines().filter_map(|run| Some(Window::new(run.started?, run.resolved?)));
    let Some(during) = spans.reduce(Window::hull) else {
        return;
    };
    let is_unlogged = |pool: &PoolId| part(&records.events, |event| event.pool, *pool).is_empty();
    let unlogged = ours().map(|run| run.pool).filter(is_unlogged);
    let pools = unlogged
        .map(|pool| &records.names[pool])
        .filter(|&pool| pool != UNATTRIBUTED);
    let message = "The export has Pipeline runs, which name no node, so they are in the pool \
                   `(unattributed)`. Add the controller's log, which shows when each node was idle.";
    let flaw = Flaw::new(FlawKind::UnplacedRuns, message)
        .in_pools(pools)
        .during(during);
    records.flaws.push(flaw.of_records(pipelines().count()));
}

pub(super) fn read(build: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    if build
        .get("builds")
        .and_then(Value::as_array)
        .is_some_and(|builds| builds.len() == 100 && builds[0].get("duration").is_some())
    {
        let message = "The export lists 100 builds, where Jenkins stops. Ask for allBuilds.";
        sink.lose(Loss::new(FlawKind::PartialExport, LossSize::Rest, message));
    }
    let numbers = [
        build.get("number")?,
        build.get("timestamp")?,
        build.get("duration")?,
    ];
    sink.recognise("Jenkins builds");
    let outcome = run(build, numbers, sink);
    Some(sink.check(outcome))
}

fn run(build: &Value, numbers: [&Value; 3], sink: &mut Sink<'_>) -> Result<(), Fault> {
    let [Some(number), Some(started), Some(length)] =
        numbers.map(|value| Cell::json(value).number())
    else {
        let [number, started, length] = numbers.map(|value| quoted(&value.to_string()));
        return Err(format!(
            "a build's number, timestamp and duration must be numbers, and are {number}, \
             {started} and {length}"
        )
        .into());
    };
    // The log's names are read so too, and the two must match.
    let node = build["builtOn"].as_str().map(as_written);
    let (pool, worker) = match node.as_deref().map(str::trim) {
        // Its time includes waits for agents, so it is kept apart from every pool.
        None => (UNATTRIBUTED, ""),
        Some("") => ("(controller)", "(controller)"),
        Some(node) => place(node),
    };
    // Only buildable time is a wait for capacity; old versions give just the whole wait.
    let waited = |key: &str| {
        build["actions"]
            .as_array()?
            .iter()
            .find_map(|action| Cell::json(&action[key]).number())
    };
    let wait = waited("buildableDurationMillis").or_else(|| waited("queuingDurationMillis"));
    let url = text(&build["url"]).trim().trim_end_matches('/');
    let job = url
        .rsplit_once('/')
        .and_then(|(job, _)| job.split_once("/job/"))
        .map_or(String::new(), |(_, path)| path.replace("/job/", "/"));
    let (started, millis) = (Clock::epoch(started)?, |length: f64| {
        Span(length.clamp(0.0, 1e12) as i64)
    });
    let mut name = |text: &str| intern(text, Column::Pool, sink);
    let run = Run {
        pool: PoolId(name(pool)?),
        worker: WorkerId(name(worker)?),
        task: TaskId(name(&format!("{job}#{number}"))?),
        label: name(&job)?,
        state: name(text(&build["result"]))?,
        scheduled: wait.map(|wait| started - millis(wait)),
        started: Some(started),
        // The duration is not final until the build ends.
        resolved: Some(started + millis(length)).filter(|_| build["building"] != true),
        software: super::NAME,
        ..Run::default()
    };
    tables::push_run(run, sink)
}
