//! `sacct`'s table, with or without its steps.

use super::hostlist;
use crate::record::{self, Job, Name, PoolId, Run, Span};
use crate::source::aligned::cut_short;
use crate::source::clock::Clock;
use crate::source::column::Column::{self, *};
use crate::source::column::OwnColumn;
use crate::source::fault::Fault;
use crate::source::row::{Row, intern, missing};
use crate::source::sink::Sink;
use crate::source::sizes::{self, MIB};
use crate::source::tables;
use crate::source::tables::TableFormat;

pub(super) const NODE_LIST: Column = Own(&OwnColumn(&["node_list"]));
pub(super) const NODES: Column = Own(&OwnColumn(&["nnodes", "req_nodes"]));
pub(super) const REQ_MEM: Column = Own(&OwnColumn(&["req_mem"]));
pub(super) const ALLOC_TRES: Column = Own(&OwnColumn(&["alloc_tres"]));
pub(super) const MAX_RSS: Column = Own(&OwnColumn(&["max_rss"]));
pub(super) const ELAPSED: Column = Own(&OwnColumn(&["elapsed", "elapsed_raw"]));
pub(super) const TOTAL_CPU: Column = Own(&OwnColumn(&["total_cpu"]));
const USER_CPU: Column = Own(&OwnColumn(&["user_cpu"]));
const SYSTEM_CPU: Column = Own(&OwnColumn(&["system_cpu"]));
/// From Slurm 26.05 a job's cgroup is named by this.
pub(super) const SLUID: Column = Own(&OwnColumn(&["sluid"]));

pub(super) const TABLE: TableFormat = TableFormat {
    own_columns: &[
        NODE_LIST, NODES, REQ_MEM, ALLOC_TRES, MAX_RSS, ELAPSED, TOTAL_CPU, USER_CPU, SYSTEM_CPU,
        SLUID,
    ],
    has_bare_cells: true,
    may_be_cut: &[
        JobId, State, Program, User, ALLOC_TRES, TOTAL_CPU, USER_CPU, SYSTEM_CPU,
    ],
    headerless: xdmod_columns,
    ..TableFormat::new(
        "sacct",
        &[&[JobId], &[Started], &[Resolved, ELAPSED], &[State]],
        sacct,
    )
};

/// Open XDMoD asks for these, with no header.
const XDMOD_COLUMNS: &str = "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,\
    Elapsed,ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,JobName";

fn xdmod_columns(cells: &[String]) -> Option<Vec<String>> {
    let names: Vec<String> = XDMOD_COLUMNS.split(',').map(str::to_owned).collect();
    let is_time = |cell: &String| cell.len() == 19 && Clock::default().parse(cell).is_ok();
    (cells.len() == names.len() && is_time(&cells[10]) && is_time(&cells[13])).then_some(names)
}

pub(super) const OUT_OF_MEMORY: &str = "OUT_OF_MEMORY";
/// The steps that have a name in place of a number.
const NAMED_STEPS: [&str; 4] = ["batch", "extern", "interactive", "TBD"];
const UNENDED_STATES: [&str; 4] = ["PENDING", "RUNNING", "SUSPENDED", "CONFIGURING"];

/// A row gives a step; or a job, and a run for each of its nodes.
pub(super) fn sacct(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let whole_id = row.text(JobId);
    let job = timed_job(row, sink)?;
    if let Some((id, step)) = whole_id
        .split_once('.')
        .filter(|(_, step)| is_plainly_step(step, row))
    {
        let fate = Some(state(row)).filter(|state| state == OUT_OF_MEMORY);
        if job.peak_memory.is_none() && fate.is_none() {
            return sink.pass_over();
        }
        let (id, step) = (
            record::TaskId(intern(id, JobId, sink)?),
            intern(step, JobId, sink)?,
        );
        let state = intern(&fate.unwrap_or_default(), State, sink)?;
        sink.records.jobs.push(Job {
            id,
            step,
            state,
            started: job.started,
            peak_memory: job.peak_memory,
            tasks: job.tasks,
            ..Job::default()
        });
        return Ok(());
    }
    // The waiting part of an array, as in `7_[1-1000+`, is only ever counted.
    if whole_id.ends_with('+') && job.started.is_some() {
        return Err(cut_short("JobID", &whole_id));
    }
    let nodes = row.text(NODE_LIST);
    let hosts = if job.started.is_some() && !nodes.is_empty() {
        hostlist::hosts(&nodes)?
    } else {
        Vec::new()
    };
    sink.expand(hosts.len())?;
    let hosts = hosts
        .iter()
        .map(|host| intern(host, NODE_LIST, sink))
        .collect::<Result<Vec<Name>, _>>()?;
    let job = Job {
        host: hosts.first().copied().unwrap_or_default(),
        ..described(job, row, sink)?
    };
    push_runs(&job, &hosts, sink)?;
    sink.records.jobs.push(job);
    if row.has(SLUID) {
        let step = row.name(SLUID, sink)?;
        sink.records.jobs.push(Job {
            id: job.id,
            started: job.started,
            step,
            ..Job::default()
        });
    }
    Ok(())
}

/// Other schedulers' ids have dots too, so a numbered step in a table with no partitions is taken
/// for a job until [`steps`](super::steps) finds the job that it is part of.
fn is_plainly_step(step: &str, row: &Row<'_>) -> bool {
    let is_cut_name = |name: &&str| {
        step.strip_suffix('+')
            .is_some_and(|start| name.starts_with(start))
    };
    NAMED_STEPS.contains(&step)
        || NAMED_STEPS.iter().any(is_cut_name)
        || row.lists(Pool)
            && !row.has(Pool)
            && [NODE_LIST, MAX_RSS, TOTAL_CPU]
                .iter()
                .any(|&own| row.lists(own))
}

/// The first word, as in `CANCELLED by 1001`, with any end that a narrow column cut off.
fn state(row: &Row<'_>) -> String {
    let state = row
        .text(State)
        .split([' ', '+'])
        .next()
        .unwrap_or_default()
        .to_uppercase();
    let whole = [OUT_OF_MEMORY, "CONFIGURING"]
        .into_iter()
        .find(|whole| row.text(State).ends_with('+') && whole.starts_with(&state));
    whole.map_or(state, str::to_owned)
}

fn length(row: &Row<'_>, column: Column) -> Result<Option<Span>, Fault> {
    let text = row.text(column);
    // CPU time can pass 99 days, which is more than its column holds.
    let is_whole = row.has(column) && !text.ends_with('+');
    is_whole.then(|| sizes::elapsed(&text)).transpose()
}

/// What jobs and steps both have.
fn timed_job(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<Job, Fault> {
    let mut time = |column| {
        if row.text(column).eq_ignore_ascii_case("Unknown") {
            Ok(None)
        } else {
            row.time(column, sink)
        }
    };
    let (eligible, submitted, start, end) = (
        time(Scheduled)?,
        time(Submit)?,
        time(Started)?,
        time(Resolved)?,
    );
    // A job cancelled in the queue can have a start.
    let started = start.filter(|_| row.text(NODE_LIST) != "None assigned");
    let elapsed = length(row, ELAPSED)?;
    let ended = if row.lists(Resolved) || UNENDED_STATES.contains(&&*state(row)) {
        end
    } else {
        start
            .map(|start| {
                elapsed
                    .map(|elapsed| start + elapsed)
                    .ok_or_else(|| missing(ELAPSED))
            })
            .transpose()?
    };
    Ok(Job {
        scheduled: eligible.or(submitted),
        started,
        ended,
        wall: started.and_then(|started| ended.map(|ended| ended - started).or(elapsed)),
        tasks: row
            .count(Tasks)?
            .or(row.count(Cores)?.filter(|&cores| cores == 1)),
        peak_memory: row
            .has(MAX_RSS)
            .then(|| sizes::bytes(&row.text(MAX_RSS), 1.0))
            .transpose()?,
        ..Job::default()
    })
}

/// A job with what only its own row gives.
fn described(job: Job, row: &Row<'_>, sink: &mut Sink<'_>) -> Result<Job, Fault> {
    let id = Some(row.name(JobId, sink)?).filter(|id| !id.is_none());
    let queue = if row.has(Pool) {
        row.text(Pool)
    } else {
        super::NAME.0.name.into()
    };
    let in_parts = length(row, USER_CPU)?
        .zip(length(row, SYSTEM_CPU)?)
        .map(|(user, system)| user + system);
    let (state, cores) = (state(row), row.count(Cores)?);
    Ok(Job {
        id: record::TaskId(id.ok_or_else(|| missing(JobId))?),
        queue: PoolId(intern(&queue, Pool, sink)?),
        program: row.name(Program, sink)?,
        user: row.name(User, sink)?,
        class: row.name(Class, sink)?,
        state: intern(&state, State, sink)?,
        succeeded: state == "COMPLETED",
        // Without steps, or while it runs, the figure is 0 for "not counted".
        cpu: length(row, TOTAL_CPU)?.or(in_parts).filter(|cpu| cpu.0 > 0),
        cores,
        requested_memory: request(row, cores.unwrap_or(1))?,
        priority: row.count(Priority)?,
        ..job
    })
}

fn push_runs(job: &Job, hosts: &[Name], sink: &mut Sink<'_>) -> Result<(), Fault> {
    let run = Run {
        pool: job.queue,
        task: job.id,
        worker: record::WorkerId(job.host),
        scheduled: job.scheduled,
        started: job.started,
        resolved: job.ended,
        priority: job.priority,
        class: job.class,
        state: job.state,
        reason: job.state,
        software: super::NAME,
        ..Run::default()
    };
    tables::push_run(run, sink)?;
    let further = (0..).zip(hosts).skip(1);
    sink.records.runs.extend(further.map(|(node, &host)| Run {
        worker: record::WorkerId(host),
        node,
        ..run
    }));
    Ok(())
}

/// The whole job's memory. Until 21.08, `ReqMem` was per node (`n`) or per CPU (`c`).
fn request(row: &Row<'_>, cores: u32) -> Result<Option<i64>, Fault> {
    /// Slurm marks "per CPU" with the top bit of a count of MiB, and some dumps leak it.
    const PER_CPU_FLAG: i64 = 1 << 51;
    let (allocated, asked) = (row.text(ALLOC_TRES), row.text(REQ_MEM));
    let (size, times) = match (
        allocated.split(',').find_map(|item| {
            item.strip_prefix("mem=")
                .filter(|size| !size.ends_with('+'))
        }),
        asked.trim_end_matches('?'),
    ) {
        (Some(total), _) => (total, 1),
        (None, "") => return Ok(None),
        (None, asked) => match (asked.strip_suffix('n'), asked.strip_suffix('c')) {
            (Some(each), _) => (each, row.count(NODES)?.unwrap_or(1)),
            (_, Some(each)) => (each, cores),
            _ => (asked, 1),
        },
    };
    let bytes = sizes::bytes(size, MIB)?;
    let (bytes, times) = if bytes >= PER_CPU_FLAG {
        (bytes - PER_CPU_FLAG, cores)
    } else {
        (bytes, times)
    };
    Ok(Some(bytes.saturating_mul(times.into())).filter(|&bytes| bytes > 0))
}
