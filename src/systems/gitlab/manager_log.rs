//! The runner manager's log, in JSON or in either of its text formats.
//!
//! A job's three lines can be in different files, so each becomes a run of its own, with a
//! [`Milestone`] as its run id. They are folded into one when records are linked.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::{autoscaler, machine};
use crate::error::pattern;
use crate::record::{EventKind, PoolId, Run, RunId, Span, SystemName, TaskId, Time, WorkerId};
use crate::source::column::Column;
use crate::source::fault::{Fault, Stop, quoted};
use crate::source::lines::LineFormat;
use crate::source::row::{Cell, intern};
use crate::source::sink::Sink;
use crate::source::tables::push_part_of_run;
use crate::systems::cloud::CloudMachine;

/// Starts the name of a pool that is known only by the start of its token.
pub(super) const BY_TOKEN: &str = "runner-";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Milestone {
    Accepted,
    Placed,
    Ended,
}

impl Milestone {
    pub fn id(self) -> Option<RunId> {
        (self as i64).try_into().ok()
    }
}

#[derive(Clone, Copy)]
enum Line {
    Job(Milestone),
    /// A job is placed, on the machine in this field, by this executor.
    Placed(&'static str, SystemName),
    Refusal,
    /// Something happened to the machine in the first field. The second holds the time since its
    /// launch.
    Machine(EventKind, &'static str, Option<&'static str>),
}

const LINES: [(&str, Line); 14] = [
    ("Machine creation failed", Line::Refusal),
    (
        "Added job to processing list",
        Line::Job(Milestone::Accepted),
    ),
    (
        "Removed job from processing list",
        Line::Job(Milestone::Ended),
    ),
    (
        "Using existing docker-machine",
        Line::Placed("name", machine::NAME),
    ),
    (
        "Created docker-machine",
        Line::Placed("name", machine::NAME),
    ),
    (
        "Dialing instance",
        Line::Placed("instance-id", autoscaler::NAME),
    ),
    (
        "Machine created",
        Line::Machine(EventKind::Registered, "name", Some("duration")),
    ),
    (
        "Requesting machine removal",
        Line::Machine(EventKind::Removed, "name", None),
    ),
    (
        "Machine removed",
        Line::Machine(EventKind::Terminated, "name", Some("lifetime")),
    ),
    (
        "instance discovery",
        Line::Machine(EventKind::Launched, "id", None),
    ),
    (
        "instance is ready",
        Line::Machine(EventKind::Registered, "instance", None),
    ),
    (
        "instance marked for removal",
        Line::Machine(EventKind::Removed, "instance", None),
    ),
    (
        "instance pruned",
        Line::Machine(EventKind::Terminated, "id", Some("lifetime")),
    ),
    (
        "instance unexpectedly removed",
        Line::Machine(EventKind::Reclaimed, "instance", None),
    ),
];

#[derive(Default)]
pub(super) struct ManagerLog {
    wrapper_time: String,
}

impl LineFormat for ManagerLog {
    const NAME: &str = "GitLab Runner log";
    const SIGN: &str = r#"Added job to processing list|Checking for jobs\.\.\.|Starting multi-runner from|Requesting machine removal|Machine created.*runner-|Using existing docker-machine"#;

    fn new() -> ManagerLog {
        ManagerLog::default()
    }

    fn wrapped_at(&mut self, time: &str) {
        time.clone_into(&mut self.wrapper_time);
    }

    fn line(&mut self, line: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let Some(&(message, kind)) = LINES.iter().find(|(message, _)| line.contains(message))
        else {
            return Ok(());
        };
        let mut fields = match line.trim_start().starts_with('{') {
            true => serde_json::from_str(line)
                .map_err(|_| format!("the JSON is cut short or not valid: {}", quoted(line)))?,
            false => text_fields(line, message),
        };
        if fields["msg"].as_str().map(str::trim) != Some(message) {
            return Ok(());
        }
        if fields["time"].is_null() {
            // syslog's classic times have no year.
            if sink.clock.parse(&self.wrapper_time).is_err() {
                return Err(Fault::File(
                    "has lines with no time, or with no year: export it with `journalctl -o \
                     short-iso`, or set log_format = \"json\""
                        .into(),
                ));
            }
            fields["time"] = self.wrapper_time.as_str().into();
        }
        entry(kind, &fields, sink)
    }
}

/// A line that is met within other JSON.
pub(super) fn read_json(fields: &Value, sink: &mut Sink<'_>) -> Option<Result<(), Stop>> {
    let said = fields.get("msg")?.as_str()?;
    let &(_, kind) = LINES.iter().find(|(message, _)| *message == said)?;
    sink.recognise_log(ManagerLog::NAME);
    let outcome = entry(kind, fields, sink);
    Some(sink.check(outcome))
}

/// `key=value` pairs. The default format quotes no value, so each runs on to the next key.
fn text_fields(line: &str, message: &str) -> Value {
    static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|\s)([A-Za-z][\w.-]*)="));
    // syslog spells the codes for colours so.
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"#033\[[0-9;]*m"));
    let line = COLOUR.replace_all(line, "");
    let keys: Vec<_> = KEY
        .captures_iter(&line)
        .filter_map(|found| Some((found.get(0)?.range(), found.get(1)?.as_str())))
        .collect();
    let ends = keys
        .iter()
        .skip(1)
        .map(|(place, _)| place.start)
        .chain([line.len()]);
    let pairs = keys.iter().zip(ends).map(|((place, key), end)| {
        (
            key.to_string(),
            line[place.end..end].trim().trim_matches('"').into(),
        )
    });
    let mut fields: Map<String, Value> = pairs.collect();
    let opening = line[..keys.first().map_or(0, |(place, _)| place.start)].trim_end();
    if opening.ends_with(message) {
        fields.insert("msg".into(), message.into());
    }
    fields.into()
}

fn entry(kind: Line, fields: &Value, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let at = sink.time_at(fields, "time")?;
    let text = |key: &str| fields[key].as_str().unwrap_or_default();
    let pool = match (text("runner_name"), text("runner")) {
        ("", "") => String::new(),
        ("", token) => format!("{BY_TOKEN}{token}"),
        (name, _) => name.to_owned(),
    };
    let machine_in = |key: &str| CloudMachine {
        id: text(key),
        group: stem(text(key)).unwrap_or(&pool),
        ..CloudMachine::default()
    };
    match kind {
        Line::Job(step) => job_step(step, at, fields, (&pool, "", super::NAME), sink),
        Line::Placed(key, executor) => job_step(
            Milestone::Placed,
            at,
            fields,
            (&pool, text(key), executor),
            sink,
        ),
        Line::Refusal => machine_in("name").push_refusal(at, text("error"), sink),
        Line::Machine(kind, key, age) => {
            let machine = machine_in(key);
            if let Some(age) = age.map(|key| length(fields, key)).transpose()?.flatten() {
                // A restart of the manager resets a lifetime, so that shows no new launch.
                let began = match kind {
                    EventKind::Terminated => EventKind::PoweredOn,
                    _ => EventKind::Launched,
                };
                machine.push_event(at - age, began, sink)?;
            }
            machine.push_event(at, kind, sink)
        }
    }
}

fn job_step(
    step: Milestone,
    at: Time,
    fields: &Value,
    (pool, machine, system): (&str, &str, SystemName),
    sink: &mut Sink<'_>,
) -> Result<(), Fault> {
    let job = Cell::json(&fields["job"])
        .whole()
        .ok_or("job is missing, or is no whole number".to_owned())?;
    let queued = Cell::json(&fields["time_in_queue_seconds"])
        .number()
        .filter(|_| step == Milestone::Accepted);
    let run = Run {
        pool: PoolId(intern(pool, Column::Pool, sink)?),
        task: TaskId(intern(&job.to_string(), Column::TaskId, sink)?),
        run: step.id(),
        worker: WorkerId(intern(machine, Column::WorkerId, sink)?),
        scheduled: queued.map(|wait| at - Span::from_secs(wait).clamp(Span::ZERO, Span::LONGEST)),
        started: Some(at).filter(|_| step != Milestone::Ended),
        resolved: Some(at).filter(|_| step == Milestone::Ended),
        software: system,
        ..Run::default()
    };
    push_part_of_run(run, sink)
}

/// docker+machine's name for a machine without its time and its random ending.
fn stem(name: &str) -> Option<&str> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(.+)-[0-9]{10}-[0-9a-f]{8}"));
    Some(NAME.captures(name)?.get(1)?.as_str())
}

/// Go writes one as `2h39m12.88s`, and in JSON as nanoseconds.
fn length(fields: &Value, key: &str) -> Result<Option<Span>, Fault> {
    match &fields[key] {
        Value::String(text) => super::config::go_duration(text)
            .map(Some)
            .ok_or_else(|| format!("{key} {} is no length of time", quoted(text)).into()),
        other => Ok(other.as_f64().map(|nanoseconds| {
            Span::from_secs(nanoseconds / 1e9).clamp(Span::ZERO, Span::LONGEST)
        })),
    }
}
