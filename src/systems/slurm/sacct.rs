//! `sacct -P`, with or without its steps.

use super::hostlist;
use crate::record::{self, Job, Name, PoolId, Run, Software};
use crate::source::clock::Clock;
use crate::source::column::Column::{self, *};
use crate::source::column::OwnColumn;
use crate::source::fault::Fault;
use crate::source::row::{Row, intern, missing};
use crate::source::sink::Sink;
use crate::source::sizes::{self, MIB};
use crate::source::tables;
use crate::source::tables::TableFormat;

const NODE_LIST: Column = Own(&OwnColumn(&["node_list"]));
const NODES: Column = Own(&OwnColumn(&["nnodes", "req_nodes"]));
const REQ_MEM: Column = Own(&OwnColumn(&["req_mem"]));
const ALLOC_TRES: Column = Own(&OwnColumn(&["alloc_tres"]));
const MAX_RSS: Column = Own(&OwnColumn(&["max_rss"]));
const ELAPSED: Column = Own(&OwnColumn(&["elapsed", "elapsed_raw"]));
const TOTAL_CPU: Column = Own(&OwnColumn(&["total_cpu"]));
const USER_CPU: Column = Own(&OwnColumn(&["user_cpu"]));
const SYSTEM_CPU: Column = Own(&OwnColumn(&["system_cpu"]));

pub(super) const TABLE: TableFormat = TableFormat {
    own_columns: &[
        NODE_LIST, NODES, REQ_MEM, ALLOC_TRES, MAX_RSS, ELAPSED, TOTAL_CPU, USER_CPU, SYSTEM_CPU,
    ],
    has_bare_cells: true,
    headerless: xdmod_columns,
    ..TableFormat::new(
        "sacct",
        &[&[JobId], &[Started], &[Resolved], &[State]],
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

/// A row gives a job, and a run for each of its nodes.
fn sacct(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let (whole_id, nodes) = (row.text(JobId), row.text(NODE_LIST));
    let (id, step) = whole_id.split_once('.').unwrap_or((&whole_id, ""));
    let mut time = |column| {
        if row.text(column) == "Unknown" {
            Ok(None)
        } else {
            row.time(column, sink)
        }
    };
    let (eligible, submitted, start, ended) = (
        time(Scheduled)?,
        time(Submit)?,
        time(Started)?,
        time(Resolved)?,
    );
    // A job cancelled in the queue can have a start.
    let started = start.filter(|_| nodes != "None assigned");
    let optional = |column, read: &dyn Fn(&str) -> Result<_, Fault>| {
        row.has(column).then(|| read(&row.text(column))).transpose()
    };
    let cpu = optional(TOTAL_CPU, &sizes::elapsed)?.or(optional(USER_CPU, &sizes::elapsed)?
        .zip(optional(SYSTEM_CPU, &sizes::elapsed)?)
        .map(|(a, b)| a + b));
    let so_far = optional(ELAPSED, &sizes::elapsed)?;
    let (state, cores) = (
        row.text(State)
            .split(' ')
            .next()
            .unwrap_or_default()
            .to_uppercase(),
        row.count(Cores)?,
    );
    let job = Job {
        id: record::TaskId(
            Some(intern(id, JobId, sink)?)
                .filter(|id| !id.is_none())
                .ok_or_else(|| missing(JobId))?,
        ),
        step: intern(step, JobId, sink)?,
        started,
        peak_memory: row
            .has(MAX_RSS)
            .then(|| sizes::bytes(&row.text(MAX_RSS), 1.0))
            .transpose()?,
        ..Job::default()
    };
    if !step.is_empty() {
        sink.records.jobs.extend(job.peak_memory.map(|_| job));
        return Ok(());
    }
    let hosts = if started.is_some() && !nodes.is_empty() {
        hostlist::hosts(&nodes)?
    } else {
        Vec::new()
    };
    let job = Job {
        queue: PoolId(intern(
            &if row.has(Pool) {
                row.text(Pool)
            } else {
                "slurm".into()
            },
            Pool,
            sink,
        )?),
        program: row.name(Program, sink)?,
        user: row.name(User, sink)?,
        class: row.name(Class, sink)?,
        host: hosts
            .first()
            .map_or(Ok(Name::NONE), |host| intern(host, NODE_LIST, sink))?,
        state: intern(&state, State, sink)?,
        succeeded: state == "COMPLETED",
        scheduled: eligible.or(submitted),
        ended,
        wall: started
            .zip(ended)
            .map(|(started, ended)| ended - started)
            .or(so_far.filter(|_| started.is_some())),
        // Without steps, or while it runs, the figure is 0 for "not counted".
        cpu: cpu.filter(|cpu| cpu.0 > 0),
        cores,
        requested_memory: request(row, cores.unwrap_or(1))?,
        priority: row.count(Priority)?,
        ..job
    };
    let Job {
        queue: pool,
        id: task,
        scheduled,
        priority,
        state,
        ..
    } = job;
    let run = Run {
        pool,
        task,
        scheduled,
        started,
        resolved: ended,
        priority,
        state,
        reason: state,
        software: Software::parse(super::NAME),
        ..Run::default()
    };
    tables::push_run(
        Run {
            worker: record::WorkerId(job.host),
            ..run
        },
        sink,
    )?;
    for (node, host) in (0..).zip(&hosts).skip(1) {
        let worker = record::WorkerId(intern(host, NODE_LIST, sink)?);
        sink.records.runs.push(Run {
            worker,
            node,
            ..run
        });
    }
    sink.records.jobs.push(job);
    Ok(())
}

/// The whole job's memory. Until 21.08, `ReqMem` was per node (`n`) or per CPU (`c`).
fn request(row: &Row<'_>, cores: u32) -> Result<Option<i64>, Fault> {
    /// Slurm marks "per CPU" with the top bit of a count of MiB, and some dumps leak it.
    const PER_CPU_FLAG: i64 = 1 << 51;
    let (allocated, asked) = (row.text(ALLOC_TRES), row.text(REQ_MEM));
    let (size, times) = match (
        allocated
            .split(',')
            .find_map(|item| item.strip_prefix("mem=")),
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
