//! Makes one run of all that the log and the API say of a job.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::config::pool_of_token;
use super::jobs::BEFORE_ID;
use super::manager_log::{BY_TOKEN, Milestone};
use super::{autoscaler, machine};
use crate::config::Definitions;
use crate::record::{Names, PoolId, Record, Records, Run, Span, WorkerId};

/// Returns what to say of the pools whose log is shorter than their list of jobs.
pub(super) fn fold(records: &mut Records, definitions: &mut Definitions) -> Vec<String> {
    let ours = [super::NAME, machine::NAME, autoscaler::NAME];
    // A plain table's run has its machine and both its ends already.
    let is_part = |run: &mut Run| {
        ours.contains(&run.software) && (run.worker.0.is_none() || run.resolved.is_none())
    };
    let never_started = |run: &mut Run| {
        run.software == super::NAME
            && run.pool.0.is_none()
            && run.started.is_none()
            && run.run.is_none()
    };
    let cancelled: Vec<Run> = records.runs.extract_if(.., never_started).collect();
    let mut parts: Vec<Run> = records.runs.extract_if(.., is_part).collect();
    if parts.is_empty() {
        return Vec::new();
    }
    parts.sort_by_key(|run| run.task);
    let names = &mut records.names;
    drop_needless_ids(&mut parts, names);
    let (mut jobs, mut logged_as) = (Vec::new(), BTreeMap::<PoolId, BTreeSet<PoolId>>::new());
    for parts in parts.chunk_by(|a, b| a.task == b.task) {
        let Some(job) = job(parts, names) else {
            continue;
        };
        if let Some(listed) = parts
            .iter()
            .find(|part| part.run.is_none())
            .filter(|_| job.run.is_some())
        {
            logged_as.entry(listed.pool).or_default().insert(job.pool);
        }
        jobs.push(job);
    }
    // A job that the log lacks is in the same pool as its runner's others.
    for job in jobs.iter_mut().filter(|job| job.run.is_none()) {
        let pools = logged_as.get(&job.pool).filter(|pools| pools.len() == 1);
        job.pool = *pools.and_then(BTreeSet::first).unwrap_or(&job.pool);
    }

    let mut by_token = BTreeMap::new();
    for job in &mut jobs {
        job.pool = *by_token.entry(job.pool).or_insert_with(|| {
            let named = names[job.pool]
                .strip_prefix(BY_TOKEN)
                .and_then(|token| pool_of_token(definitions, token));
            named.map_or(job.pool, |name| PoolId(names.intern(name)))
        });
    }
    let placed: HashSet<PoolId> = jobs
        .iter()
        .filter(|job| !job.worker.0.is_none())
        .map(|job| job.pool)
        .collect();
    for job in jobs.iter_mut().filter(|job| job.worker.0.is_none()) {
        if placed.contains(&job.pool) && ended_while_booting(job, names) {
            (job.scheduled, job.started) = (job.scheduled.or(job.started), None);
        } else {
            let stand_in = format!("machine of job {}", &names[job.task]);
            (job.worker, job.sampled) = (WorkerId(names.intern(&stand_in)), true);
        }
    }
    jobs.sort_by_key(|job| job.pool);
    let pools = jobs.chunk_by(|a, b| a.pool == b.pool);
    let notes = pools.filter_map(|jobs| short_log(jobs, names)).collect();
    jobs.extend(with_pools(cancelled, &jobs));
    records
        .runs
        .extend(jobs.into_iter().map(|job| Run { run: None, ..job }));
    records.resettle();
    notes
}

/// A job that was cancelled in the queue names no runner. It goes to the one that ran most jobs with its
/// tags, or with its name if it has none.
fn with_pools(cancelled: Vec<Run>, jobs: &[Run]) -> Vec<Run> {
    let need = |job: &Run| (job.labels, job.labels.is_none().then_some(job.label));
    let ran = crate::stats::sorted(
        jobs.iter()
            .take_while(|_| !cancelled.is_empty())
            .map(|job| (need(job), job.pool, job.sampled)),
    );
    let homes = ran
        .chunk_by(|a, b| a.0 == b.0)
        .filter_map(|alike| crate::stats::commonest(alike.iter().copied()));
    let homes = BTreeMap::from_iter(homes.map(|(need, pool, sampled)| (need, (pool, sampled))));
    let placed = |job: Run| {
        homes.get(&need(&job)).map(|&(pool, sampled)| Run {
            pool,
            sampled,
            ..job
        })
    };
    cancelled.into_iter().filter_map(placed).collect()
}

/// A runner whose description no other has goes by that alone.
fn drop_needless_ids(parts: &mut [Run], names: &mut Names) {
    let listed = parts.iter().filter(|part| part.run.is_none());
    let runners: BTreeSet<PoolId> = listed.map(|part| part.pool).collect();
    let mut by_description = BTreeMap::<String, Vec<PoolId>>::new();
    for runner in runners {
        if let Some((description, _)) = names[runner].rsplit_once(BEFORE_ID) {
            let alike = by_description.entry(description.to_owned()).or_default();
            alike.push(runner);
        }
    }
    by_description.retain(|_, runners| runners.len() == 1);
    let plain: BTreeMap<PoolId, PoolId> = by_description
        .iter()
        .map(|(description, runners)| (runners[0], PoolId(names.intern(description))))
        .collect();
    for part in parts {
        part.pool = *plain.get(&part.pool).unwrap_or(&part.pool);
    }
}

/// For a job that the log puts on no machine. One that succeeded or lasted long did run: its line
/// is lost, or it had another executor.
fn ended_while_booting(job: &Run, names: &Names) -> bool {
    const LONGEST_BOOT: Span = Span::secs(15 * 60);
    let is_long = job.resolved > job.started.map(|start| start + LONGEST_BOOT);
    job.run.is_some() && &names[job.state] != "success" && !is_long
}

/// `jobs` are one pool's. The two exports never end at just the same job.
fn short_log(jobs: &[Run], names: &Names) -> Option<String> {
    const ONE_JOB_IN: usize = 20;
    let (unlogged, logged): (Vec<&Run>, Vec<&Run>) = jobs.iter().partition(|job| job.sampled);
    let since = logged.iter().filter_map(|job| job.started).min()?;
    let until = logged.iter().filter_map(|job| job.resolved).max()?;
    (unlogged.len() * ONE_JOB_IN > jobs.len()).then(|| {
        format!(
            "{}: the manager's log lacks the machines of {} of its {} jobs. Export the rest of the log, or keep to \
             the time that it covers with --since {} --until {}",
            &names[jobs[0].pool],
            unlogged.len(),
            jobs.len(),
            since.floor(Span::SECOND),
            until.floor(Span::SECOND)
        )
    })
}

/// `None` if its start is in none of the inputs. It has a run id only if the log shows it accepted.
fn job(parts: &[Run], names: &Names) -> Option<Run> {
    let logged = |step: Milestone| parts.iter().find(|part| part.run == step.id());
    let listed = parts.iter().find(|part| part.run.is_none());
    let [accepted, placed, ended] =
        [Milestone::Accepted, Milestone::Placed, Milestone::Ended].map(logged);
    let mut job = parts[0];
    parts.iter().for_each(|part| job.absorb(part));
    // The log's name for the pool is the one in config.toml, where it gives one.
    let pools = [placed, accepted, ended, listed]
        .into_iter()
        .flatten()
        .filter(|part| !part.pool.0.is_none());
    let pool =
        pools.min_by_key(|part| (part.run.is_none(), names[part.pool].starts_with(BY_TOKEN)));
    // The job's own clock starts before its machine is up.
    let started = placed.or(listed).or(accepted)?.started;
    Some(Run {
        pool: pool.map(|part| part.pool).unwrap_or_default(),
        run: accepted.and_then(|part| part.run),
        scheduled: listed.and_then(|part| part.scheduled).or(job.scheduled),
        started,
        resolved: ended
            .or(listed)
            .and_then(|part| part.resolved)
            .map(|end| end.max(started.unwrap_or(end))),
        ..job
    })
}
