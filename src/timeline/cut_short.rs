//! Runs that lost their machine. The queue may notice only much later, so its record runs on past
//! the work.

use super::lost_lines::CLOCKS;
use super::{Ending, Evidence, Life, Phase, PoolRecords};
use crate::record::{Run, Window};

/// `lives` are in order of worker.
pub(super) fn end_work_with_machines(lives: &mut [Life], pool: &PoolRecords<'_>) {
    for run in pool
        .placed_runs()
        .filter(|run| pool.losses.has(&pool.names[run.reason]))
    {
        let first = lives.partition_point(|life| life.worker < run.worker);
        let of_worker = lives[first..]
            .iter_mut()
            .take_while(|life| life.worker == run.worker);
        let by_start = |life: &&mut Life| Some(life.start) <= run.resolved;
        if let Some(life) = of_worker.take_while(by_start).last() {
            end_work(life, run, pool);
        }
    }
}

fn end_work(life: &mut Life, run: &Run, pool: &PoolRecords<'_>) -> Option<()> {
    let end = life.end();
    let place = life
        .stints
        .iter()
        .rposition(|stint| stint.task == run.task)?;
    let stint = &mut life.stints[place];
    if life.evidence != Evidence::Events {
        let unsure = Window::new(
            pool.losses.surely_worked(run, pool.names)?.until,
            stint.finish,
        );
        (stint.finish == end && unsure.since < end).then_some(())?;
        stint.finish = unsure.since.max(stint.start);
        let others = life.stints.iter().map(|stint| stint.finish).max()?;
        life.repaint(Window::new(others, end), |_| Phase::Unknown);
    } else if !stint.whole && !stint.lost_start && life.ending == Ending::Shutdown {
        (Some(end) <= run.resolved).then_some(())?;
        (stint.finish, stint.whole) = (end, true);
        let worked = Window::new(stint.start, end);
        life.repaint(worked, |_| Phase::Task);
        life.lost_events = life.stints.iter().any(|stint| !stint.whole);
    } else if !stint.whole && !stint.lost_start && life.ending == Ending::Silent {
        // The machine went without a word, so only the queue shows how long it worked.
        let until = pool.losses.surely_worked(run, pool.names)?.until;
        (end <= until && run.started <= Some(end + CLOCKS)).then_some(())?;
        (stint.finish, stint.whole) = (until, Some(until) == run.resolved);
        let worked = Window::new(stint.start, until);
        life.repaint(worked, |_| Phase::Task);
        life.extend(Phase::Task, until);
        life.lost_events = life.stints.iter().any(|stint| !stint.whole);
    }
    Some(())
}
