//! A cloud's records often reach further than the jobs that were exported. What its machines did
//! then is unknown.

use super::from_launches::LONGEST_BOOT;
use super::{Life, Lives, Phase, PoolRecords};
use crate::record::{Level, Run, Span, Time, Window};

/// Machines are launched for up to this long before the first job that is on record, and after the
/// last.
const AROUND_JOBS: Span = Span::HOUR;
/// A machine that works may idle this long beyond the jobs, or as long as they ever paused.
const SHORT_LULL: Span = Span::secs(3 * 3600);
/// The odd life at an export's edge lacks its jobs. Beyond this share of the lives or of their
/// time, the exports do not match.
const ONE_IN: usize = 10;

/// The time that the jobs cover.
#[derive(Clone, Copy)]
struct JobsPeriod {
    whole: Window,
    /// How long the pool may go without a job.
    lull: Span,
}

impl JobsPeriod {
    fn of(pool: &PoolRecords<'_>) -> Option<JobsPeriod> {
        let of_run = |run: &Run| {
            Some(Window::new(
                run.scheduled.or(run.started)?,
                run.resolved.or(run.started)?,
            ))
        };
        let busy = Level::of(pool.placed_runs().filter_map(of_run)).stretches();
        let pauses = busy.windows(2).map(|pair| pair[1].since - pair[0].until);
        Some(JobsPeriod {
            whole: busy.first()?.hull(*busy.last()?),
            lull: pauses.fold(SHORT_LULL, Span::max),
        })
    }

    fn is_near(self, life: &Life) -> bool {
        let Window { since, until } = self.whole;
        life.touches(Window::new(since - AROUND_JOBS, until + AROUND_JOBS))
    }

    /// The parts of a life that lie further from the jobs than a lull explains.
    fn overhangs(self, life: &Life) -> impl Iterator<Item = Window> + use<> {
        let before = Window::new(end_of_boot(life), self.whole.since);
        let after = Window::new(self.whole.until, life.end());
        [before, after]
            .into_iter()
            .filter(move |part| part.length() > self.lull)
    }
}

/// Returns what to export, if the jobs leave much unknown.
pub(super) fn blank(lives: &mut Lives, pool: &PoolRecords<'_>) -> Option<String> {
    let jobs = JobsPeriod::of(pool);
    let (mut blanked, mut time) = (0, Span::ZERO);
    for life in &mut lives.all {
        let parts: Vec<Window> = match jobs.filter(|jobs| jobs.is_near(life)) {
            Some(jobs) => {
                let parts: Vec<Window> = jobs.overhangs(life).collect();
                // The rest of it is still sound.
                let lost_events = life.lost_events;
                parts.iter().for_each(|&part| life.blank(part));
                life.lost_events = lost_events;
                parts
            }
            None => {
                life.blank(Window::new(end_of_boot(life), Time::LATEST));
                vec![life.span()]
            }
        };
        blanked += usize::from(!parts.is_empty());
        time += parts.into_iter().map(Window::length).sum();
    }
    let all_time: Span = lives.all.iter().map(|life| life.span().length()).sum();
    let is_much = blanked * ONE_IN > lives.all.len() || time * ONE_IN as i64 > all_time;
    is_much.then(|| match jobs {
        Some(jobs) => format!(
            "{blanked} of its machines were up when no job is on record, so what they did is \
             unknown. Export the jobs of that time too, or give --since {} --until {}.",
            jobs.whole.since.floor(Span::SECOND),
            jobs.whole.until.floor(Span::SECOND)
        ),
        None => "No job on these machines is in the inputs, so what they did is unknown. Add \
                 the jobs."
            .into(),
    })
}

/// A longer first phase is only the time until the first job that is on record.
fn end_of_boot(life: &Life) -> Time {
    match life.phases().next() {
        Some((Phase::Bootstrap, boot)) if boot.length() <= LONGEST_BOOT => boot.until,
        _ => life.start,
    }
}
