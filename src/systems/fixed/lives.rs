//! One life for each machine, from its jobs.

use std::borrow::Cow;

use foldhash::HashSet;

use super::renames::{self, Starts};
use super::{absences, lanes, pools};
use crate::config::Given;
use crate::fact::MOST_SLOTS;
use crate::flaw::{Spoil, Spoils};
use crate::record::{Run, Span, Window, part};
use crate::stats;
use crate::timeline::{
    Gaps, Inventory, Life, Lives, Machine, NameReuse, PoolRecords, missing_jobs,
};

pub(super) fn of(pool: &PoolRecords<'_>, given: &Given<'_>) -> Lives {
    // A table can name this system, whatever it holds.
    let names = HashSet::from_iter(pool.placed_runs().map(|run| run.worker));
    if !pools::has_jobs_alone(pool.events) || names.len() > pools::MOST_MACHINES {
        return Lives::of_events(pool, NameReuse::possible(given));
    }
    let starts = Starts::of(pool.placed_runs());
    let renames = renames::of(pool, &starts);
    let mut runs = Cow::Borrowed(pool.runs);
    if !renames.is_empty() {
        let rename = |run: &mut Run| run.worker = *renames.get(&run.worker).unwrap_or(&run.worker);
        runs.to_mut().iter_mut().for_each(rename);
    }
    let pool = &PoolRecords {
        runs: &runs,
        events: &[],
        ..*pool
    };
    let always_up = NameReuse {
        gaps: Gaps::Idle,
        boot_inside: Span::ZERO,
    };
    let mut lives = Lives::of_events(pool, always_up);
    let Some(worked) = lives.all.iter().map(Life::span).reduce(Window::hull) else {
        return lives;
    };

    let slots_of_runs = slots_of_runs(pool);
    let machine = |life: &Life| {
        let former = renames.iter().filter(|&(_, &new)| new == life.worker);
        Machine {
            name: life.worker,
            former_names: former.map(|(&old, _)| old).collect(),
            slots: match slots_of_runs.is_empty() {
                true => given.slots().unwrap_or(life.concurrency().max(1) as u32),
                false => most_in_use(life, pool, &slots_of_runs).max(given.slots().unwrap_or(1)),
            },
            ..Machine::default()
        }
    };
    let mut inventory = Inventory {
        machines: lives.all.iter().map(machine).collect(),
        slots_of_runs,
        ..Inventory::default()
    };
    let search = absences::Search {
        is_sure: &lanes::fill_in(&mut inventory, pool),
        lives: &lives.all,
        period: worked,
        starts: &starts,
        pool,
    };
    let partial = search.fill_in(&mut inventory);
    let is_gross = partial.as_ref().is_some_and(|partial| partial.is_gross);

    for (life, machine) in lives.all.iter_mut().zip(&mut inventory.machines) {
        if is_gross {
            (machine.outages, machine.pauses) = Default::default();
        }
        life.fill_out(machine, worked);
        if is_gross {
            life.blank(Window::ALL);
        }
        // Prices go by type, and a fixed machine is a type of its own.
        if given.price_of_type(&pool.names[life.worker]).is_some() {
            life.instance_type = life.worker.0;
        }
    }
    let flaw = partial.map(|absences::Partial { sign, .. }| {
        missing_jobs(format!(
            "The jobs seem to be only some of those that its machines ran: {sign}. So its idle time \
             is unknown. Export the jobs of every repository or pipeline that uses these \
             machines."
        ))
    });
    match flaw {
        Some(flaw) if !is_gross => {
            lives.notes.push(flaw.message.clone());
            lives.guess = Some(flaw.spoiling(Spoils::of([Spoil::IdleTime, Spoil::Overhead])));
        }
        gross => lives.flaw = gross,
    }
    if given.get(|stated| stated.hardware).is_none() {
        let why = "Its machines are taken to be fixed ones, which are always up, as nothing shows a \
                   launch or a boot. If an autoscaler gives new machines old names, give \
                   --hardware=false.";
        lives.notes.push(why.into());
    }
    lives.inventory = Some(inventory);
    lives
}

/// A slot is a CPU, where a scheduler's accounts say that some jobs took several.
fn slots_of_runs(pool: &PoolRecords<'_>) -> Vec<u16> {
    let of_task = |rows: &[Run]| {
        let nodes = rows.iter().map(|row| u32::from(row.node) + 1).max();
        let cpus = part(pool.jobs, |job| job.id, rows[0].task)
            .iter()
            .find_map(|job| job.cores);
        let each = cpus
            .unwrap_or(1)
            .div_ceil(nodes.unwrap_or(1))
            .clamp(1, MOST_SLOTS);
        std::iter::repeat_n(each as u16, rows.len())
    };
    let tasks = pool.runs.chunk_by(|a, b| a.task == b.task);
    let slots = Vec::from_iter(
        tasks
            .take_while(|_| !pool.jobs.is_empty())
            .flat_map(of_task),
    );
    Some(slots)
        .filter(|all| all.iter().any(|&slots| slots > 1))
        .unwrap_or_default()
}

fn most_in_use(life: &Life, pool: &PoolRecords<'_>, slots_of_runs: &[u16]) -> u32 {
    let steps = life.stints.iter().flat_map(|stint| {
        let slots =
            i64::from(slots_of_runs[pool.runs.partition_point(|run| run.task < stint.task)]);
        [
            (stint.start, slots),
            (stint.finish.max(stint.start + Span(1)), -slots),
        ]
    });
    let levels = stats::sorted(steps)
        .into_iter()
        .scan(0, |level, (_, step)| {
            *level += step;
            Some(*level)
        });
    levels.max().unwrap_or(1) as u32
}
