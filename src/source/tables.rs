//! The tables that belong to no system, each recognised by its columns, and the record that a row
//! gives.

use super::clock::Clock;
use super::column::Column::{self, *};
use super::fault::{Fault, Stop, quoted};
use super::header::Header;
use super::row::{Row, intern, missing};
use super::sink::Sink;
use crate::flaw::{Spoil, Spoils};
use crate::record::{
    self, Bill, Estimate, Event, EventKind, Name, Origin, PoolId, Run, Span, SystemName, TaskInfo,
    Time,
};

pub(crate) type RowReader = fn(&Row<'_>, &mut Sink<'_>) -> Result<(), Fault>;

pub(crate) struct TableFormat {
    pub format: &'static str,
    /// It needs one column of each group.
    pub needs: &'static [&'static [Column]],
    pub read: RowReader,
    /// What rests on its rows.
    pub supports: Spoils,
    /// The columns that no other table has.
    pub own_columns: &'static [Column],
    /// With bars between its cells nothing is quoted, and a `program` at the end of a row may hold
    /// bars.
    pub has_bare_cells: bool,
    /// The columns in which its reader can make do with a value that was cut short to fit.
    pub may_be_cut: &'static [Column],
    /// The names of its columns, given a row of an export that has bars between its cells and no
    /// header.
    pub headerless: fn(&[String]) -> Option<Vec<String>>,
}

const POOL: &[Column] = &[Pool, WorkerType];

/// The first that fits is taken.
pub(super) const SHARED: &[TableFormat] = &[
    TableFormat::new(
        "worker events",
        &[&[Timestamp], &[EventType], POOL, &[WorkerId]],
        event_or_estimate,
    ),
    TableFormat::new(
        "provisioner estimates",
        &[&[Timestamp], &[Pending], POOL],
        estimate,
    )
    .supporting(Spoils::NONE),
    TableFormat::new(
        "run table",
        &[&[TaskId], &[Scheduled, Started], &[Resolved, Duration]],
        run,
    )
    .supporting(Spoils::OF_TASKS),
    TableFormat::new(
        "task origins",
        &[&[TaskId], &[PipelineId], &[Repository], &[Workflow], &[Day]],
        stored_origin,
    )
    .supporting(Spoils::NONE),
    TableFormat::new("job table", &[&[JobId], &[RequestedBytes, PeakBytes]], job),
    TableFormat::new(
        "cgroup samples",
        &[&[Timestamp], &[Cgroup, JobId], &[Rss]],
        sample,
    )
    .supporting(Spoils::of([Spoil::Workload])),
    TableFormat::new(
        "uptime or costs",
        &[&[WorkerId], &[Day], &[Uptime, Cost]],
        bill,
    )
    .supporting(Spoils::OF_BILLS),
    super::cluster_tables::PODS,
    super::cluster_tables::NODES,
];
pub(super) const MESSAGES: TableFormat =
    TableFormat::new("log messages", &[&[Message]], |_, _| Ok(()));
pub(super) const TASKS: TableFormat =
    TableFormat::new("task table", &[&[TaskId], POOL], task).supporting(Spoils::NONE);

impl TableFormat {
    pub const fn new(
        format: &'static str,
        needs: &'static [&'static [Column]],
        read: RowReader,
    ) -> TableFormat {
        TableFormat {
            format,
            needs,
            read,
            supports: Spoils::ALL,
            own_columns: &[],
            has_bare_cells: false,
            may_be_cut: &[],
            headerless: |_| None,
        }
    }

    pub const fn supporting(self, supports: Spoils) -> TableFormat {
        TableFormat { supports, ..self }
    }

    pub(super) fn lacks(&self, header: &Header) -> Vec<&'static [Column]> {
        self.needs
            .iter()
            .copied()
            .filter(|group| !group.iter().any(|&column| header.has(column)))
            .collect()
    }

    /// Whether the table is known by more than a column that almost any log has.
    pub(super) fn is_specific(&self) -> bool {
        self.needs.len() > 1
    }

    pub(super) fn read_row(&self, row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Stop> {
        // One log sink can hold both workers' messages and services' fields.
        if row.has(Column::Message) && !row.has(Column::EventType) && !row.has(Column::TaskId) {
            return super::json::read_text(&row.text(Column::Message), sink);
        }
        sink.tally.rows += 1;
        sink.tally.supports = Some(self.supports);
        match (self.read)(row, sink) {
            Err(Fault::Line(why)) => {
                let loss = row.loss(sink);
                sink.reject(why, loss);
                Ok(())
            }
            outcome => sink.check(outcome),
        }
    }
}

fn required(name: Name, column: Column) -> Result<Name, Fault> {
    if name.is_none() {
        Err(missing(column))
    } else {
        Ok(name)
    }
}

fn timestamp(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<Time, Fault> {
    row.time(Timestamp, sink)?.ok_or_else(|| missing(Timestamp))
}

fn pool(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<Name, Fault> {
    match (row.has(Pool), row.has(ProvisionerId)) {
        (true, _) => row.name(Pool, sink),
        (false, true) => intern(
            &format!("{}/{}", row.text(ProvisionerId), row.text(WorkerType)),
            Pool,
            sink,
        ),
        (false, false) => row.name(WorkerType, sink),
    }
}

/// Where a row names no program, its table's column names may.
#[inline]
fn or_by_columns(named: SystemName, row: &Row<'_>, sink: &mut Sink<'_>) -> SystemName {
    let marked = || {
        sink.formats
            .hallmarks
            .iter()
            .find(|&&(column, _)| row.lists(column))
    };
    if sink.tally.rows == 1 {
        sink.tally.has_hallmark = marked().is_some();
    }
    match named.name() {
        Some(_) => named,
        None => marked().map_or(named, |&(_, software)| software),
    }
}

/// GCE passes on `projects/1/machineTypes/n2-standard-2` for the type, and zones likewise.
fn last_part(row: &Row<'_>, column: Column, sink: &mut Sink<'_>) -> Result<Name, Fault> {
    let text = row.text(column);
    let part = if text.starts_with("projects/") {
        text.rsplit('/').next().unwrap_or(&text)
    } else {
        &text
    };
    intern(part, column, sink)
}

pub(crate) fn event_or_estimate(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let kind = row.text(EventType);
    match &*kind {
        "simple-estimate" => estimate(row, sink),
        // Services log many types that are of no use here, and spell them as no worker does.
        _ if (kind.contains('-') || kind.starts_with("monitor."))
            && EventKind::parse(&kind).is_none() =>
        {
            sink.pass_over()
        }
        _ => event(row, sink),
    }
}

pub(crate) fn event(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let spelled = row.text(EventType);
    let kind = EventKind::parse(&spelled).ok_or_else(|| match &*spelled {
        "" => missing(EventType),
        other => format!(
            "event_type {} is not a worker event: instanceBoot, workerReady, taskStart, \
             taskFinish, instanceReboot or instanceShutdown",
            quoted(other)
        )
        .into(),
    })?;
    let event = Event {
        kind,
        at: timestamp(row, sink)?,
        pool: PoolId(required(pool(row, sink)?, Pool)?),
        worker: record::WorkerId(required(row.id(WorkerId, sink)?, WorkerId)?),
        task: record::TaskId(match kind {
            EventKind::Refused => intern(&record::reason_in(&row.text(TaskId)), Item, sink)?,
            _ => row.id(TaskId, sink)?,
        }),
        run: row.count(RunId)?,
        region: last_part(row, Region, sink)?,
        instance_type: last_part(row, InstanceType, sink)?,
        software: or_by_columns(sink.formats.system(&row.text(Worker)), row, sink),
    };
    sink.records.events.push(event);
    Ok(())
}

fn estimate(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let estimate = Estimate {
        at: timestamp(row, sink)?,
        pool: PoolId(required(pool(row, sink)?, Pool)?),
        pending: row.count(Pending)?.ok_or_else(|| missing(Pending))?,
        min_capacity: row.count(MinCapacity)?,
        max_capacity: row.count(MaxCapacity)?,
        scaling_ratio: row.number(ScalingRatio)?,
        idle_capacity: row.count(IdleCapacity)?,
    };
    sink.records.estimates.push(estimate);
    Ok(())
}

pub(crate) fn run(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    [Scheduled, Started, Resolved]
        .into_iter()
        .try_for_each(|column| row.refuse_bare_date(column))?;
    let software = sink.formats.system(&row.text(Worker));
    // `worker` is the program in Taskcluster's tables, and the machine in most others.
    let worker = if row.has(WorkerId) || software != SystemName::default() {
        WorkerId
    } else {
        Worker
    };
    let mut run = Run {
        pool: PoolId(pool(row, sink)?),
        task: record::TaskId(required(row.id(TaskId, sink)?, TaskId)?),
        run: row.count(RunId)?,
        worker: record::WorkerId(row.id(worker, sink)?),
        region: row.name(Region, sink)?,
        scheduled: row.time(Scheduled, sink)?,
        started: row.time(Started, sink)?,
        resolved: row.time(Resolved, sink)?,
        duration: row.span(Duration)?,
        label: row.name(Label, sink)?,
        class: row.name(Class, sink)?,
        state: row.name(State, sink)?,
        reason: row.name(Reason, sink)?,
        software: or_by_columns(software, row, sink),
        sampled: row.flag(Sampled),
        priority: row
            .count(Priority)
            .or_else(|fault| named_priority(&row.text(Priority)).map(Some).ok_or(fault))?,
        size: row.name(Size, sink)?,
        builder: row.name(Builder, sink)?,
        labels: labels(row, sink)?,
        retries: row
            .count::<u32>(Retries)?
            .map(|count| count.try_into().unwrap_or(u8::MAX)),
        node: row.count(NodeIndex)?.unwrap_or(0),
    };
    if !row.lists(Resolved) && run.duration.is_none() {
        return Err(missing(Duration));
    }
    if let Some(started) = run.started {
        let duration = run.duration.take();
        run.resolved = run.resolved.or(duration.map(|duration| started + duration));
    }
    push_run(run, sink)?;
    if row.has(PipelineId) {
        let origin = origin(row, &run, sink)?;
        sink.records.origins.push(origin);
    }
    Ok(())
}

/// Whichever way a list is written in one cell.
fn labels(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<Name, Fault> {
    if !row.has(Labels) {
        return Ok(Name::NONE);
    }
    let text = row.text(Labels);
    let parts = text.split([',', ';', '|', '[', ']', '"', '\'']);
    intern(&record::label_set(parts), Labels, sink)
}

fn origin(row: &Row<'_>, run: &Run, sink: &mut Sink<'_>) -> Result<Origin, Fault> {
    Ok(Origin::of(
        run,
        row.id(PipelineId, sink)?,
        row.name(Repository, sink)?,
        row.name(Workflow, sink)?,
    ))
}

fn stored_origin(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let run = Run {
        task: record::TaskId(required(row.id(TaskId, sink)?, TaskId)?),
        scheduled: Some(row.day(Day, sink)?.ok_or_else(|| missing(Day))?),
        ..Run::default()
    };
    let origin = origin(row, &run, sink)?;
    sink.records.origins.push(origin);
    Ok(())
}

/// Taskcluster's priorities are words.
fn named_priority(text: &str) -> Option<i64> {
    let ranks = [
        ("lowest", 0),
        ("normal", 0),
        ("very-low", 1),
        ("low", 2),
        ("medium", 3),
        ("high", 4),
        ("very-high", 5),
        ("highest", 6),
    ];
    record::named(&ranks, text)
}

/// A numbered machine's pool: its name without the number.
pub(crate) fn pool_of_host(host: &str) -> &str {
    Some(
        host.trim_end_matches(|letter: char| letter.is_ascii_digit())
            .trim_end_matches(['-', '_']),
    )
    .filter(|pool| !pool.is_empty())
    .unwrap_or(host)
}

pub(crate) fn push_run(run: Run, sink: &mut Sink<'_>) -> Result<(), Fault> {
    if run.scheduled.or(run.started).is_none() && !sink.dialect.is_stored {
        return Err(missing(Scheduled));
    }
    push_part_of_run(run, sink)
}

/// For a log that can give a run's end alone, with its start in another file.
pub(crate) fn push_part_of_run(run: Run, sink: &mut Sink<'_>) -> Result<(), Fault> {
    if let (Some(started), Some(resolved)) = (run.started, run.resolved)
        && !(Span::ZERO..=Span::LONGEST).contains(&(resolved - started))
    {
        return Err(format!("the run started at {started} but resolved at {resolved}").into());
    }
    // Some of these were worked out from a length, and not read as times.
    for at in run.times() {
        Clock::sane(at, || format!("`{at}`"))?;
    }
    sink.records.runs.push(run);
    Ok(())
}

fn task(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let task = TaskInfo {
        task: record::TaskId(required(row.id(TaskId, sink)?, TaskId)?),
        pool: PoolId(required(pool(row, sink)?, Pool)?),
        label: row.name(Label, sink)?,
        class: row.name(Class, sink)?,
        day: row.day(Day, sink)?,
    };
    sink.records.tasks.push(task);
    Ok(())
}

fn bill(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    required(row.id(WorkerId, sink)?, WorkerId)?;
    let cost = row.cost(Cost, sink)?;
    // A credit is a further row for the same time, and no repeat of the charge.
    let is_credit = cost.amount.is_some_and(|amount| amount < 0.0) && !sink.dialect.is_stored;
    let item = format!(
        "{}{}",
        if is_credit { "credit " } else { "" },
        row.text(Item)
    );
    let bill = Bill {
        day: row.day(Day, sink)?.ok_or_else(|| missing(Day))?,
        worker: record::WorkerId(intern(&row.text(WorkerId).to_lowercase(), WorkerId, sink)?),
        zone: intern(&row.text(Region).to_lowercase(), Region, sink)?,
        item: intern(item.trim_end(), Item, sink)?,
        uptime: row.span(Uptime)?.filter(|_| !is_credit),
        cost: cost.amount,
        currency: cost.currency,
    };
    let Some(until) = row.time(IntervalEnd, sink)? else {
        sink.records.bills.push(bill);
        return Ok(());
    };
    let since = row.time(Day, sink)?.unwrap_or(bill.day);
    let interval = record::Window::new(since, until);
    let parts = bill.by_day(interval, &mut sink.records.names)?;
    sink.records.bills.extend(parts);
    Ok(())
}

/// CPU time adds up over cores, so it has no limit in days.
fn seconds(row: &Row<'_>, column: Column) -> Result<Option<Span>, Fault> {
    match row.number(column)? {
        Some(seconds) if !(0.0..1e12).contains(&seconds) => {
            Err(format!("{} `{seconds}` is not a length in seconds", column.name()).into())
        }
        seconds => Ok(seconds.map(Span::from_secs)),
    }
}

fn bytes(row: &Row<'_>, column: Column) -> Result<Option<i64>, Fault> {
    match row.count::<i64>(column)? {
        Some(bytes) if !(0..1 << 60).contains(&bytes) => {
            Err(format!("{} `{bytes}` is not a size in bytes", column.name()).into())
        }
        bytes => Ok(bytes),
    }
}

fn job(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let job = record::Job {
        id: record::TaskId(required(row.id(JobId, sink)?, JobId)?),
        step: row.name(Step, sink)?,
        cgroup: Name::NONE,
        queue: PoolId(row.name(Pool, sink)?),
        program: row.name(Program, sink)?,
        user: row.name(User, sink)?,
        class: row.name(Class, sink)?,
        host: row.name(Host, sink)?,
        state: row.name(State, sink)?,
        succeeded: row.flag(Succeeded),
        scheduled: row.time(Scheduled, sink)?,
        started: row.time(Started, sink)?,
        ended: row.time(Resolved, sink)?,
        wall: seconds(row, Wall)?,
        cpu: seconds(row, Cpu)?,
        cores: row.count(Cores)?,
        tasks: row.count(Tasks)?,
        peak_is_partial: false,
        requested_memory: bytes(row, RequestedBytes)?,
        peak_memory: bytes(row, PeakBytes)?,
        request_inferred: row.flag(RequestInferred),
        peak_rounded: row.flag(PeakRounded),
        priority: row.count(Priority)?,
        size: row.name(Size, sink)?,
    };
    sink.records.jobs.push(job);
    Ok(())
}

fn sample(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let sample = record::Usage {
        at: timestamp(row, sink)?,
        host: row.name(Host, sink)?,
        cgroup: row.name(Cgroup, sink)?,
        job: record::TaskId(row.id(JobId, sink)?),
        cpu: seconds(row, Cpu)?,
        rss: bytes(row, Rss)?.ok_or_else(|| missing(Rss))?,
        swap: bytes(row, Swap)?.unwrap_or(0),
    };
    required(sample.cgroup.max(sample.job.0), Cgroup)?;
    sink.records.samples.push(sample);
    Ok(())
}
