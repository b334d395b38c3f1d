//! HTCondor's event logs, a user's or the schedd's own, in which the events of many jobs
//! interleave.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use chrono::Datelike;
use regex::Regex;

use crate::error::pattern;
use crate::record::{Job, PoolId, Span, TaskId, Time};
use crate::source::clock::Clock;
use crate::source::column::Column;
use crate::source::fault::{Fault, quoted};
use crate::source::lines::LineFormat;
use crate::source::row::intern;
use crate::source::sink::Sink;
use crate::source::sizes::{self, KIB, MIB};

/// Texts stay as they are until the job ends, as each block of the file has names of its own.
#[derive(Default)]
struct Open {
    job: Job,
    host: String,
    state: &'static str,
    /// When its present attempt began.
    running_since: Option<Time>,
}

#[derive(Default)]
pub(super) struct EventLog {
    open: BTreeMap<String, Open>,
    /// The job whose event is being read.
    current: Option<String>,
    /// Where the resource table's Usage, Request and Allocated columns end. Cells can be blank.
    column_ends: [usize; 3],
    /// The time of the last event, or the one that the schedd's header gives.
    latest: Option<Time>,
}

/// The events that leave a job waiting in the queue: it was evicted, its shadow failed, it was
/// released from a hold, or its machine could not be reached again.
const REQUEUED: [&str; 4] = ["004", "007", "013", "024"];

static EVENT_START: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*[0-9]{3} \(-?[0-9]+\."));

impl EventLog {
    /// The schedd's log has dates such as `12/26`. Their year is the one that puts them nearest
    /// after the event before.
    fn time(&self, date: &str, clock: &str, sink: &Sink<'_>) -> Result<Time, Fault> {
        if date.contains('T') {
            return sink.clock.parse(date);
        }
        if date.len() != 5 {
            return sink.clock.parse(&format!("{date} {clock}"));
        }
        let latest = self.latest.ok_or_else(|| {
            Fault::File(format!(
                "its dates, such as {}, have no year: give it whole with its header, use \
                 condor_history, or log ISO dates",
                quoted(date)
            ))
        })?;
        let in_year = |year: i32| sink.clock.parse(&format!("{year}/{date} {clock}"));
        // Local time is up to a day off the header's, and events can be a little out of order.
        let earliest = latest - Span::DAY * 2;
        match in_year(earliest.date().year()) {
            Ok(at) if at >= earliest => Ok(at),
            _ => in_year(earliest.date().year() + 1),
        }
    }
    fn begin(&mut self, line: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let words: Vec<&str> = line.trim_start().splitn(5, ' ').collect();
        let [code, id, date, clock, ..] = words[..] else {
            return Err(format!("{} is not the start of an event", quoted(line)).into());
        };
        if let Some((_, header)) = line.split_once("Global JobLog: ctime=") {
            let made = header
                .split(' ')
                .next()
                .and_then(|seconds| seconds.parse().ok());
            self.latest = made.map(Clock::epoch).transpose()?;
            self.current = Some(String::new());
            return Ok(());
        }
        let at = self.time(date, clock, sink)?;
        self.latest = Some(at);
        let numbers: Vec<u64> = id
            .trim_matches(['(', ')'])
            .split('.')
            .take(2)
            .filter_map(|number| number.parse().ok())
            .collect();
        let [cluster, process] = numbers[..] else {
            return Err(format!("{} is not a job id", quoted(id)).into());
        };
        if !["000", "001", "005", "006", "009", "012"].contains(&code) && !REQUEUED.contains(&code)
        {
            self.current = Some(String::new());
            return Ok(());
        }
        let id = format!("{cluster}.{process}");
        let Open {
            job,
            state,
            running_since,
            ..
        } = self.open.entry(id.clone()).or_default();
        if let Some(since) = running_since.take_if(|_| code != "006") {
            job.wall = Some(job.wall.unwrap_or_default() + (at - since).max(Span::ZERO));
        }
        match code {
            "000" => (job.scheduled, *state) = (Some(at), "idle"),
            "001" => (job.started, *running_since, *state) = (Some(at), Some(at), "running"),
            _ if REQUEUED.contains(&code) => *state = "idle",
            "005" => (job.ended, *state) = (Some(at), "failed"),
            "009" if *state == super::OUT_OF_MEMORY => job.ended = Some(at),
            "009" => (job.ended, *state) = (Some(at), "removed"),
            "012" => *state = "held",
            _ => {}
        }
        self.current = Some(id);
        Ok(())
    }

    fn end_event(&mut self, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let has_ended = |id: &String| {
            self.open
                .get(id)
                .is_some_and(|open| open.job.ended.is_some())
        };
        let ended = self.current.take().filter(has_ended);
        ended
            .and_then(|id| self.open.remove_entry(&id))
            .map_or(Ok(()), |(id, open)| close(&id, open, sink))
    }

    fn detail(&mut self, line: &str) -> Result<(), Fault> {
        let Some(Open {
            job, host, state, ..
        }) = self.current.as_ref().and_then(|id| self.open.get_mut(id))
        else {
            return Ok(());
        };
        let cell = |column: usize| {
            let from = column
                .checked_sub(1)
                .map_or(line.find(':')? + 1, |before| self.column_ends[before]);
            line.get(from..self.column_ends[column].min(line.len()))?
                .trim()
                .parse::<f64>()
                .ok()
                .filter(|value| (0.0..1e12).contains(value))
        };
        let text = line.trim();
        if let Some(slot) = text.strip_prefix("SlotName: ") {
            *host = slot.to_owned();
        } else if *state == "held" && text.starts_with("Code 34 ") {
            *state = super::OUT_OF_MEMORY;
        } else if text.ends_with("Normal termination (return value 0)") && job.ended.is_some() {
            (job.succeeded, *state) = (true, "completed");
        } else if let Some((user, system)) = text
            .strip_suffix("-  Total Remote Usage")
            .and_then(|both| both.trim().strip_prefix("Usr ")?.split_once(", Sys "))
        {
            job.cpu = Some(sizes::elapsed(user)? + sizes::elapsed(system)?);
        } else if let Some(size) = text.strip_suffix("-  ResidentSetSize of job (KB)") {
            job.peak_memory = job.peak_memory.max(Some(sizes::bytes(size.trim(), KIB)?));
        } else if text.starts_with("Cpus ") && text.contains(':') {
            job.cores = cell(1).map(|cores| cores as u32);
        } else if text.starts_with("Memory (MB)") {
            // 0 is for a job that ended before it was first polled.
            job.peak_memory = job.peak_memory.or(cell(0)
                .filter(|&used| used > 0.0)
                .map(|used| (used * MIB) as i64));
            job.requested_memory = cell(1).map(|asked| (asked * MIB) as i64);
        } else if text.starts_with("Partitionable Resources") {
            self.column_ends = ["Usage", "Request", "Allocated"]
                .map(|title| line.find(title).map_or(0, |at| at + title.len()));
        }
        Ok(())
    }
}

fn close(id: &str, open: Open, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let mut name = |text: &str| intern(text, Column::JobId, sink);
    let job = Job {
        id: TaskId(name(id)?),
        queue: PoolId(name(super::QUEUE)?),
        host: name(&open.host)?,
        state: name(open.state)?,
        ..open.job
    };
    sink.records.jobs.push(job);
    Ok(())
}

impl LineFormat for EventLog {
    const NAME: &str = "HTCondor event log";
    const SIGN: &str = r"(?m-u)^ *[0-9]{3} \((-?[0-9]+\.){2}-?[0-9]+\) [0-9]";

    fn new() -> EventLog {
        EventLog::default()
    }

    fn line(&mut self, line: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
        // A word processor makes one character of the dots.
        if matches!(line.trim(), "..." | "…") {
            self.end_event(sink)
        } else if EVENT_START.is_match(line) {
            self.end_event(sink)?;
            self.begin(line, sink)
                .inspect_err(|_| self.current = Some(String::new()))
        } else if self.current.is_some() {
            self.detail(line)
        } else if self.latest.is_none() {
            // A banner.
            Ok(())
        } else {
            self.current = Some(String::new());
            Err(format!("{} is not the start of an event", quoted(line)).into())
        }
    }

    fn end(&mut self, sink: &mut Sink<'_>) -> Result<(), Fault> {
        std::mem::take(&mut self.open)
            .into_iter()
            .try_for_each(|(id, open)| close(&id, open, sink))
    }
}
