//! Lives from a cloud's record of launching and ending machines, and from the jobs that ran on
//! them.
//!
//! A cloud does not know when a machine became ready for work. Unless its agent says so, a job that
//! was already waiting shows it. For the other machines the usual boot is taken.

use super::{Ending, Life, Lives, Phase, PoolRecords, Stint, bare_logs};
use crate::config::Given;
use crate::record::{Event, EventKind, Name, Run, Software, Span, Time, Window, WorkerId, part};
use crate::stats;

/// The cloud's clock and the CI service's differ by up to this.
const SLACK: Span = Span::secs(15);
/// A free machine takes a job within this time, so a job that waited longer found none.
const PICK_UP: Span = Span::secs(10);
/// A machine with no end may still be up if it was seen this near to the end of the export.
const STILL_UP: Span = Span::secs(2 * 3600);
/// Machines are launched for up to this long before the first job that is on record, and after the
/// last.
const AROUND_JOBS: Span = Span::HOUR;
/// The odd life at an export's edge lacks an end or its jobs. Beyond one in this many, the exports
/// do not match.
const ONE_LIFE_IN: usize = 10;

/// One machine, from one launch to its end. What no record shows is `None`.
#[derive(Clone, Default)]
struct Rental<'a> {
    worker: WorkerId,
    region: Name,
    instance_type: Name,
    launched: Option<Time>,
    powered_on: Option<Time>,
    ready: Option<Time>,
    /// When its last agent left, or its removal was asked for.
    released: Option<Time>,
    terminated: Option<Time>,
    was_reclaimed: bool,
    /// In order of start.
    runs: Vec<&'a Run>,
}

impl PoolRecords<'_> {
    /// Whether the cloud's records are all that it has of its machines.
    pub fn is_known_from_the_cloud(&self) -> bool {
        let has = |test: fn(EventKind) -> bool| self.events.iter().any(|event| test(event.kind));
        has(EventKind::is_of_the_cloud)
            && !has(|kind| kind.shapes_life() || kind == EventKind::Requested)
    }
}

impl Lives {
    /// `of_runs` gives the lives of the machines that the cloud's records lack.
    pub(super) fn of_launches(
        pool: &PoolRecords<'_>,
        given: &Given<'_>,
        software: Software,
        of_runs: impl Fn(&PoolRecords<'_>) -> Lives,
    ) -> Lives {
        let mut runs: Vec<&Run> = pool.placed_runs().collect();
        runs.sort_by_key(|run| (run.worker, run.started));
        let mut rentals: Vec<Rental<'_>> = pool
            .events
            .chunk_by(|a, b| a.worker == b.worker)
            .flat_map(rentals)
            .collect();
        let mut strays = Vec::new();
        for run in runs {
            let own = part(&rentals, |rental| rental.worker, run.worker)
                .iter()
                .position(|rental| rental.could_run(run));
            match own {
                Some(place) => {
                    let first = rentals.partition_point(|rental| rental.worker < run.worker);
                    rentals[first + place].runs.push(run);
                }
                None => strays.push(*run),
            }
        }
        let usual_boot = stats::median(
            rentals
                .iter()
                .filter_map(|rental| Some(rental.seen_ready()? - rental.launched?)),
        );
        let times = pool.events.iter().map(|event| event.at);
        let horizon = times
            .chain(pool.runs.iter().filter_map(|run| run.resolved))
            .max()
            .unwrap_or_default();
        let all = rentals
            .iter()
            .filter_map(|rental| rental.life(software, usual_boot, horizon));
        let mut lives = Lives {
            all: all.collect(),
            ..Lives::default()
        };
        keep_spares_up(&mut lives.all, given.most_spare() as usize, horizon);
        // Under a rule that is not known, a machine may rightly be free while another's job waits.
        let is_one_queue = given.get(|stated| stated.unmodelled.as_ref()).is_none();
        lives.notes.extend(estimates_note(&lives.all, usual_boot));
        lives.doubt = blank_jobless_times(&mut lives, pool)
            .or_else(|| {
                is_one_queue.then(|| bare_logs::blank_if_jobs_are_missing(&mut lives, pool))?
            })
            .or_else(|| missing_ends(&lives.all));

        strays.sort_by_key(crate::record::Record::key);
        lives.all.extend(
            of_runs(&PoolRecords {
                events: &[],
                runs: &strays,
                ..*pool
            })
            .all,
        );
        lives.all.sort_by_key(|life| (life.worker, life.start));
        lives
    }
}

/// `events` are one machine's, in order of time. Several exports can tell of one launch or one end,
/// and the earliest counts. A machine that is started again after a stop is a new instance.
fn rentals<'a>(events: &[Event]) -> Vec<Rental<'a>> {
    let mut all = vec![Rental::default()];
    for event in events {
        let is_anew = |last: &Rental<'_>| {
            event.kind == EventKind::Launched
                && last.terminated.is_some_and(|end| event.at > end + SLACK)
        };
        all.extend(all.last().is_some_and(is_anew).then(Rental::default));
        let Some(rental) = all.last_mut() else {
            continue;
        };
        rental.worker = event.worker;
        rental.region = rental.region.max(event.region);
        rental.instance_type = rental.instance_type.max(event.instance_type);
        rental.was_reclaimed |= event.kind == EventKind::Reclaimed;
        let first = |at: Option<Time>| at.or(Some(event.at));
        match event.kind {
            EventKind::Launched => rental.launched = first(rental.launched),
            EventKind::PoweredOn => rental.powered_on = first(rental.powered_on),
            EventKind::Registered => rental.ready = first(rental.ready),
            EventKind::Removed => rental.released = Some(event.at),
            EventKind::Terminated | EventKind::Reclaimed => {
                rental.terminated = first(rental.terminated)
            }
            _ => {}
        }
    }
    all.retain(|rental| {
        rental
            .launched
            .or(rental.powered_on)
            .or(rental.terminated)
            .is_some()
    });
    all
}

impl Rental<'_> {
    fn could_run(&self, run: &Run) -> bool {
        let started = run.started.unwrap_or_default();
        self.launched
            .is_none_or(|launched| started + SLACK >= launched)
            && self.terminated.is_none_or(|end| started <= end + SLACK)
    }

    fn first_start(&self) -> Option<Time> {
        self.runs.first()?.started
    }

    fn seen_ready(&self) -> Option<Time> {
        let shown = self
            .runs
            .first()
            .filter(|run| run.wait() > Some(PICK_UP))
            .and_then(|run| run.started);
        match self.ready {
            Some(logged) => Some(self.first_start().map_or(logged, |start| start.min(logged))),
            None => shown,
        }
    }

    fn life(&self, software: Software, usual_boot: Option<Span>, horizon: Time) -> Option<Life> {
        let launched = self.launched.or(self.powered_on);
        let start = launched.or(self.ready).or(self.first_start())?;
        let last_finish = self.runs.iter().filter_map(|run| run.resolved).max();
        let end = self
            .terminated
            .or(self.released.filter(|&at| Some(at + SLACK) >= last_finish));
        let estimate = || {
            let usual = launched
                .zip(usual_boot)
                .map(|(launched, boot)| launched + boot);
            [usual, self.first_start()]
                .into_iter()
                .flatten()
                .min()
                .filter(|&ready| end.is_none_or(|end| ready <= end + SLACK))
        };
        let ready = self
            .seen_ready()
            .or_else(estimate)
            .map(|ready| ready.max(start));
        let mut life = Life {
            worker: self.worker,
            region: self.region,
            instance_type: self.instance_type,
            software: self
                .runs
                .iter()
                .map(|run| run.software)
                .fold(software, Software::max),
            start,
            began_with_boot: launched.is_some(),
            ready,
            is_ready_estimated: self.seen_ready().is_none(),
            is_from_the_cloud: true,
            ..Life::default()
        };
        // One that went before the usual boot was over was starting up all along.
        let booted = ready
            .or(usual_boot.and(end))
            .or(self.powered_on)
            .unwrap_or(start);
        life.extend(Phase::Bootstrap, end.map_or(booted, |end| end.min(booted)));
        for run in &self.runs {
            let mut stint = Stint::of(run, life.ready.unwrap_or(start));
            // The service notices only later that a machine has gone.
            if let Some(end) = end.filter(|&end| stint.finish > end + SLACK) {
                stint.finish = end.max(stint.start);
            }
            life.add_stint(Phase::Idle, stint);
        }
        let is_busy = life.stints.iter().any(|stint| !stint.whole);
        let waiting = match (life.stints.is_empty(), ready.is_some() && !is_busy) {
            (_, false) => Phase::Unknown,
            (true, true) => Phase::Unused,
            (false, true) => Phase::FinalIdle,
        };
        match end {
            Some(end) => {
                life.last_wait = Some(Window::new(life.end(), end).length())
                    .filter(|_| waiting != Phase::Unknown && !self.was_reclaimed);
                life.extend(waiting, end);
                life.ending = if self.was_reclaimed {
                    Ending::Silent
                } else {
                    Ending::Shutdown
                };
            }
            None if horizon - life.end() <= STILL_UP => {
                life.extend(Phase::Unknown, horizon);
                life.ending = Ending::Open;
            }
            None => (life.ending, life.lost_events) = (Ending::Silent, true),
        }
        Some(life)
    }
}

/// A spare can idle for days. So where few machines have no end, the last seen of them may all
/// still be up, however long ago that was.
fn keep_spares_up(lives: &mut [Life], most_spare: usize, horizon: Time) {
    let count = lives.len();
    let is_endless = |life: &&mut Life| life.ending == Ending::Silent && life.lost_events;
    let mut endless: Vec<&mut Life> = lives.iter_mut().filter(is_endless).collect();
    if endless.len() * ONE_LIFE_IN > count {
        return;
    }
    endless.sort_by_key(|life| std::cmp::Reverse(life.end()));
    for life in endless.into_iter().take(most_spare) {
        life.extend(Phase::Unknown, horizon);
        (life.ending, life.lost_events) = (Ending::Open, false);
    }
}

fn estimates_note(lives: &[Life], usual_boot: Option<Span>) -> Option<String> {
    let estimated = lives
        .iter()
        .filter(|life| life.is_ready_estimated && life.began_with_boot)
        .count();
    usual_boot.filter(|_| estimated > 0).map(|boot| {
        format!(
            "No record says when {estimated} of its {} machines became ready, so each is taken \
             to have booted in the usual {:.0} s. That can move time between booting and \
             waiting, and changes no total.",
            lives.len(),
            boot.as_secs()
        )
    })
}

/// The cloud's records often reach further than the jobs do.
fn blank_jobless_times(lives: &mut Lives, pool: &PoolRecords<'_>) -> Option<String> {
    let of_run = |run: &Run| {
        Some(Window::new(
            run.scheduled.or(run.started)?,
            run.resolved.or(run.started)?,
        ))
    };
    let jobs = pool.placed_runs().filter_map(of_run).reduce(Window::hull);
    let covered = jobs.map(|jobs| Window::new(jobs.since - AROUND_JOBS, jobs.until + AROUND_JOBS));
    let mut blanked = 0;
    for life in lives
        .all
        .iter_mut()
        .filter(|life| covered.is_none_or(|covered| !life.touches(covered)))
    {
        let boot = life
            .phases()
            .next()
            .filter(|(phase, _)| *phase == Phase::Bootstrap);
        life.blank(Window::new(
            boot.map_or(life.start, |(_, boot)| boot.until),
            Time::LATEST,
        ));
        blanked += 1;
    }
    (blanked * ONE_LIFE_IN > lives.all.len()).then(|| match jobs {
        Some(jobs) => format!(
            "{blanked} of its machines were up when no job is on record, so what they did is \
             unknown. Export the jobs of that time too, or give --since {} --until {}.",
            jobs.since.floor(Span::SECOND),
            jobs.until.floor(Span::SECOND)
        ),
        None => "No job on these machines is in the inputs, so what they did is unknown. Add \
                 the jobs."
            .into(),
    })
}

fn missing_ends(lives: &[Life]) -> Option<String> {
    let lacking = |test: fn(&Life) -> bool| {
        Some(lives.iter().filter(|life| test(life)).count())
            .filter(|count| count * ONE_LIFE_IN > lives.len())
    };
    let endless =
        lacking(|life| life.ending == Ending::Silent && life.lost_events && !life.may_hide_work)
            .map(|count| {
                format!(
                    "The cloud's records have no end for {count} of its {} machines, so their last \
             hours are missing. Export the terminations too. A machine that powers itself off \
             shows only in Auto Scaling activities and in state-change events.",
                    lives.len()
                )
            });
    endless.or(lacking(|life| !life.began_with_boot).map(|count| {
        format!(
            "The cloud's records have no launch for {count} of its {} machines, so their \
                 first hours are missing. Export the launches too.",
            lives.len()
        )
    }))
}
