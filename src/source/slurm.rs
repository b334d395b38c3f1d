//! Slurm: `sacct -P` with or without its steps, and the `squeue` snapshot that Arvados took.

use super::column::Column::*;
use super::lines::LineFormat;
use super::row::{Row, intern, missing};
use super::sink::{Fault, Sink};
use super::sizes::{self, MIB};
use super::tables;
use crate::record::{self, Job, Name, PoolId, Run, Software};

/// Open XDMoD asks for these, with no header.
pub(super) const XDMOD_COLUMNS: &str = "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,\
    Elapsed,ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,JobName";

/// A row gives a job, and a run for each of its nodes.
pub(super) fn sacct(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let (whole_id, nodes) = (row.text(JobId), row.text(NodeList));
    let (id, step) = whole_id.split_once('.').unwrap_or((&whole_id, ""));
    let mut time = |column| if row.text(column) == "Unknown" { Ok(None) } else { row.time(column, sink) };
    let (eligible, submitted, start, ended) = (time(Scheduled)?, time(Submit)?, time(Started)?, time(Resolved)?);
    // A job cancelled in the queue can have a start.
    let started = start.filter(|_| nodes != "None assigned");
    let optional =
        |column, read: &dyn Fn(&str) -> Result<_, Fault>| row.has(column).then(|| read(&row.text(column))).transpose();
    let cpu = optional(TotalCpu, &sizes::elapsed)?
        .or(optional(UserCpu, &sizes::elapsed)?.zip(optional(SystemCpu, &sizes::elapsed)?).map(|(a, b)| a + b));
    let so_far = optional(Elapsed, &sizes::elapsed)?;
    let (state, cores) = (row.text(State).split(' ').next().unwrap_or_default().to_uppercase(), row.count(Cores)?);
    let job = Job {
        id: record::TaskId(Some(intern(id, JobId, sink)?).filter(|id| !id.is_none()).ok_or_else(|| missing(JobId))?),
        step: intern(step, JobId, sink)?,
        started,
        peak_memory: row.has(MaxRss).then(|| sizes::bytes(&row.text(MaxRss), 1.0)).transpose()?,
        ..Job::default()
    };
    if !step.is_empty() {
        sink.records.jobs.extend(job.peak_memory.map(|_| job));
        return Ok(());
    }
    let hosts = if started.is_some() && !nodes.is_empty() { sizes::hosts(&nodes)? } else { Vec::new() };
    let job = Job {
        queue: PoolId(intern(&if row.has(Pool) { row.text(Pool) } else { "slurm".into() }, Pool, sink)?),
        program: row.name(Program, sink)?,
        user: row.name(User, sink)?,
        class: row.name(Class, sink)?,
        host: hosts.first().map_or(Ok(Name::NONE), |host| intern(host, NodeList, sink))?,
        state: intern(&state, State, sink)?,
        succeeded: state == "COMPLETED",
        scheduled: eligible.or(submitted),
        ended,
        wall: started.zip(ended).map(|(started, ended)| ended - started).or(so_far.filter(|_| started.is_some())),
        // Without steps, or while it runs, the figure is 0 for "not counted".
        cpu: cpu.filter(|cpu| cpu.0 > 0),
        cores,
        requested_memory: request(row, cores.unwrap_or(1))?,
        priority: row.count(Priority)?,
        ..job
    };
    let Job { queue: pool, id: task, scheduled, priority, state, .. } = job;
    let run = Run {
        pool,
        task,
        scheduled,
        started,
        resolved: ended,
        priority,
        state,
        reason: state,
        software: Software::Slurm,
        ..Run::default()
    };
    tables::push_run(Run { worker: record::WorkerId(job.host), ..run }, sink)?;
    for (node, host) in (0..).zip(&hosts).skip(1) {
        let worker = record::WorkerId(intern(host, NodeList, sink)?);
        sink.records.runs.push(Run { worker, node, ..run });
    }
    sink.records.jobs.push(job);
    Ok(())
}

/// The whole job's memory. Until 21.08, `ReqMem` was per node (`n`) or per CPU (`c`).
fn request(row: &Row<'_>, cores: u32) -> Result<Option<i64>, Fault> {
    /// Slurm marks "per CPU" with the top bit of a count of MiB, and some dumps leak it.
    const PER_CPU_FLAG: i64 = 1 << 51;
    let (allocated, asked) = (row.text(AllocTres), row.text(ReqMem));
    let (size, times) =
        match (allocated.split(',').find_map(|item| item.strip_prefix("mem=")), asked.trim_end_matches('?')) {
            (Some(total), _) => (total, 1),
            (None, "") => return Ok(None),
            (None, asked) => match (asked.strip_suffix('n'), asked.strip_suffix('c')) {
                (Some(each), _) => (each, row.count(Nodes)?.unwrap_or(1)),
                (_, Some(each)) => (each, cores),
                _ => (asked, 1),
            },
        };
    let bytes = sizes::bytes(size, MIB)?;
    let (bytes, times) = if bytes >= PER_CPU_FLAG { (bytes - PER_CPU_FLAG, cores) } else { (bytes, times) };
    Ok(Some(bytes.saturating_mul(times.into())).filter(|&bytes| bytes > 0))
}

/// `squeue --format=%c|%m|%d|%r|%j|%f|%Q`. It has no times, so it gives jobs that wait and no runs.
pub(super) struct Squeue;

impl LineFormat for Squeue {
    const NAME: &str = "squeue snapshot";
    const SIGN: &str =
        r"\A\s*[0-9]+\|[0-9.]+[MGTPmgtp]?\|[0-9.]+[MGTPmgtp]?\|[^|\n]*\|[^|\n]*\|[^|\n]*(\|[0-9]+)? *\r?(\n|\z)";

    fn new() -> Squeue {
        Squeue
    }

    fn line(&mut self, line: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let cells: Vec<&str> = line.split('|').collect();
        let [cores, memory, _scratch, reason, name, features, ref priority @ ..] = cells[..] else {
            return Err(Fault::Line(format!("the row has {} cells, and squeue's has 6 or 7", cells.len())));
        };
        let whole = |text: &str| {
            text.trim()
                .parse::<u32>()
                .map_err(|_| Fault::Line(format!("{} is not a whole number", super::sink::quoted(text))))
        };
        let reason = reason.trim_matches(['(', ')']).split(',').next().unwrap_or_default();
        let job = Job {
            id: record::TaskId(intern(name, JobId, sink)?),
            queue: PoolId(intern("squeue", Pool, sink)?),
            state: intern(&format!("PENDING ({reason})"), State, sink)?,
            cores: Some(whole(cores)?),
            requested_memory: Some(sizes::bytes(memory, MIB)?),
            priority: priority.first().map(|text| whole(text)).transpose()?.map(i64::from),
            size: intern(
                features.split(',').find_map(|feature| feature.strip_prefix("instancetype=")).unwrap_or_default(),
                Size,
                sink,
            )?,
            ..Job::default()
        };
        sink.records.jobs.push(job);
        Ok(())
    }
}
