//! `slurmctld.log`. At the default level it shows launches and when nodes respond; with
//! `DebugFlags=Power` and `SlurmctldDebug=verbose` it shows stops too.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::hostlist::hosts;
use super::power::push_power_event;
use crate::error::pattern;
use crate::record::{EventKind, Time};
use crate::source::fault::Fault;
use crate::source::lines::LineFormat;
use crate::source::sink::Sink;

static LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^ (?: \[ (?<at> [^\]]+ ) \] \s+ )? (?: slurmctld:\ )? (?: (?: verbose | debug[0-9]? ) : \s+ )?
        (?: (?: POWER:\ )? (?: power_save:\ (?: pid\ [0-9]+\ )? | Issued\ slurm(?: ctl )?d\ power\ action\ __ )
            (?<verb> waking | suspending | resume | suspend ) (?: prog__\ on )?\ nodes\ (?<nodes> \S+ )
          | Node\ (?<responding> \S+ )\ now\ responding
          | sched:\ (?: Allocate | _slurm_rpc_allocate_resources )\ (?<allocated> JobId=\S+ )\ NodeList=(?<given> \S+ )
          | (?: sched/ )? backfill:\ (?: _start_job:\ )? Started\ (?<backfilled> JobId=\S+ )\ in\ \S+\ on\ (?<filled> \S+ )
          | Resetting\ (?<woke> JobId=\S+ )\ start\ time\ for\ node\ power\ up
          | _job_complete:\ (?<done> JobId=\S+ )\ done )",
    )
});

#[derive(Default)]
pub(super) struct SlurmctldLog {
    /// When each job that has not ended was given which nodes.
    allocations: HashMap<String, (Time, String)>,
    /// When each node last began to respond.
    responding: HashMap<String, Time>,
    /// To syslog and to standard error the controller writes no time of its own.
    wrapped_at: String,
}

impl LineFormat for SlurmctldLog {
    const NAME: &str = "slurmctld.log";
    const SIGN: &str = r"(?m-u)^(\[[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:.,+Z-]+\] +(slurmctld |_slurm_rpc_|sched[:/]|_job_complete:|job_time_limit:|POWER: |Node [!-~]+ now responding)|(slurmctld: )?(_slurm_rpc_|sched: Allocate JobId=|_job_complete: JobId=))";

    fn wrapped_at(&mut self, time: &str) {
        self.wrapped_at.replace_range(.., time);
    }

    fn new() -> SlurmctldLog {
        SlurmctldLog::default()
    }

    fn line(&mut self, line: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let Some(found) = LINE.captures(line) else {
            return Ok(());
        };
        let part = |name: &str| found.name(name).map(|part| part.as_str());
        let at = match part("at") {
            Some(own) => sink.clock.parse(own)?,
            None => sink.clock.parse(&self.wrapped_at).map_err(|_| {
                Fault::File(
                    "its lines have no time with a year: export the file that SlurmctldLogFile \
                     names, or use `journalctl -o short-iso-precise`"
                        .into(),
                )
            })?,
        };
        if let Some(nodes) = part("nodes") {
            let kind = if matches!(part("verb"), Some("waking" | "resume")) {
                EventKind::Requested
            } else {
                EventKind::Removed
            };
            let nodes = hosts(nodes)?;
            sink.expand(nodes.len())?;
            nodes
                .iter()
                .try_for_each(|node| push_power_event(at, kind, node, sink))?;
        } else if let Some(node) = part("responding") {
            self.responding.insert(node.to_owned(), at);
            push_power_event(at, EventKind::Registered, node, sink)?;
        } else if let Some((job, nodes)) = part("allocated")
            .zip(part("given"))
            .or(part("backfilled").zip(part("filled")))
        {
            self.allocations
                .insert(job.to_owned(), (at, nodes.to_owned()));
        } else if let Some((allocated, nodes)) = part("woke")
            .or(part("done"))
            .and_then(|job| self.allocations.remove(job))
        {
            // Of the nodes of a job that waited for power, those that came up since were woken for
            // it.
            if part("woke").is_some() {
                for node in hosts(&nodes)? {
                    if self.responding.get(&node).is_some_and(|&up| up > allocated) {
                        push_power_event(allocated, EventKind::Requested, &node, sink)?;
                    }
                }
            }
        }
        Ok(())
    }
}
