//! Lives from a cloud's record of launching and ending machines, and from the jobs that ran on
//! them.
//!
//! A cloud does not know when a machine became ready for work. Unless its agent says so, a job that
//! was already waiting shows it. For the other machines the usual boot is taken.

use super::{Ending, Life, Lives, Phase, PoolRecords, Stint, bare_logs, beyond_jobs, never_up};
use crate::config::Given;
use crate::fact;
use crate::record::{Event, EventKind, Name, Run, Span, SystemName, Time, Window, WorkerId, part};
use crate::stats;

/// The cloud's clock and the CI service's differ by up to this.
const SLACK: Span = Span::secs(15);
/// A free machine takes a job within this time, so a job that waited longer found none.
const PICK_UP: Span = Span::secs(10);
/// A machine with no end may still be up if it was seen this near to the end of the export.
const STILL_UP: Span = Span::secs(2 * 3600);
/// Where nothing shows how long the pool's boots take, none is taken to last longer.
pub(super) const LONGEST_BOOT: Span = Span::secs(30 * 60);
/// Where something does, none is taken to last over this many times the usual.
const SLOW_BOOT: i64 = 3;
/// The odd life at an export's edge lacks an end. Beyond one in this many, the exports do not
/// match.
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
    /// It was launched again later, so it ended, whether or not that is on record.
    has_successor: bool,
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
        software: SystemName,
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
                .rposition(|rental| rental.could_run(run));
            match own {
                Some(place) => {
                    let first = rentals.partition_point(|rental| rental.worker < run.worker);
                    rentals[first + place].runs.push(run);
                }
                None => strays.push(*run),
            }
        }
        let boots = Boots::of(&rentals, given.length(&fact::BOOTSTRAP));
        let times = pool.events.iter().map(|event| event.at);
        let horizon = times
            .chain(pool.runs.iter().filter_map(|run| run.resolved))
            .max()
            .unwrap_or_default();
        let all = rentals
            .iter()
            .filter_map(|rental| rental.life(software, boots, horizon));
        let mut lives = Lives {
            all: all.collect(),
            ..Lives::default()
        };
        keep_spares_up(&mut lives.all, given.most_spare() as usize, horizon);
        // With several queues, a machine may rightly be free while another's job waits.
        let is_one_queue = given
            .get(|stated| stated.has_several_queues.then_some(()))
            .is_none();
        let registers = |life: &Life| {
            let own = part(pool.events, |event| event.worker, life.worker);
            own.iter().any(|event| event.kind == EventKind::Registered)
        };
        if is_one_queue {
            never_up::mark(&mut lives, pool, registers);
        }
        lives.notes.extend(estimates_note(&lives.all, boots.usual));
        lives.flaw = beyond_jobs::blank(&mut lives, pool)
            .map(super::missing_jobs)
            .or_else(|| {
                is_one_queue.then(|| bare_logs::blank_if_jobs_are_missing(&mut lives, pool))?
            })
            .or_else(|| missing_ends(&lives.all).map(super::missing_ends));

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

/// How long a pool's machines take to become ready.
#[derive(Clone, Copy)]
struct Boots {
    usual: Option<Span>,
    /// A job that was queued later than this after a launch says nothing of that boot.
    longest: Span,
}

impl Boots {
    fn of(rentals: &[Rental<'_>], stated: Option<Span>) -> Boots {
        let usual = |queued_within: Span| {
            let boot =
                |rental: &Rental<'_>| Some(rental.seen_ready(queued_within)? - rental.began()?);
            stats::median(rentals.iter().filter_map(boot)).or(stated)
        };
        // A job that was waiting at the launch shows the boot beyond doubt.
        let longest = usual(SLACK).map_or(LONGEST_BOOT, |boot| boot * SLOW_BOOT + SLACK);
        Boots {
            usual: usual(longest),
            longest,
        }
    }
}

/// `events` are one machine's, in order of time. Several exports can tell of one launch or one end,
/// and the earliest counts. A machine that is started again is a new instance.
fn rentals<'a>(events: &[Event]) -> Vec<Rental<'a>> {
    let (mut all, mut rental) = (Vec::new(), Rental::default());
    for event in events {
        let after_end = rental.terminated.map(|end| end + SLACK);
        let after_boot = rental.launched.map(|launch| launch + LONGEST_BOOT);
        let is_later = after_end.or(after_boot).is_some_and(|at| event.at > at);
        if event.kind == EventKind::Launched && is_later {
            rental.has_successor = true;
            all.push(std::mem::take(&mut rental));
        }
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
    all.push(rental);
    all.retain(|rental| rental.began().or(rental.terminated).is_some());
    all
}

impl Rental<'_> {
    fn could_run(&self, run: &Run) -> bool {
        let started = run.started.unwrap_or_default();
        self.launched
            .is_none_or(|launched| started + SLACK >= launched)
            && self.terminated.is_none_or(|end| started <= end + SLACK)
    }

    fn began(&self) -> Option<Time> {
        self.launched.into_iter().chain(self.powered_on).min()
    }

    fn first_start(&self) -> Option<Time> {
        self.runs.first()?.started
    }

    /// A first job that had to wait shows it, if it was queued within this time of the launch.
    fn seen_ready(&self, queued_within: Span) -> Option<Time> {
        let latest = self.began().map_or(Time::LATEST, |at| at + queued_within);
        let shown = self
            .runs
            .first()
            .filter(|run| run.wait() > Some(PICK_UP) && run.scheduled <= Some(latest))
            .and_then(|run| run.started);
        match self.ready {
            Some(logged) => Some(self.first_start().map_or(logged, |start| start.min(logged))),
            None => shown,
        }
    }

    fn life(&self, software: SystemName, boots: Boots, horizon: Time) -> Option<Life> {
        let launched = self.began();
        let start = launched.or(self.ready).or(self.first_start())?;
        let last_finish = self.runs.iter().filter_map(|run| run.resolved).max();
        let end = self
            .terminated
            .or(self.released.filter(|&at| Some(at + SLACK) >= last_finish));
        let estimate = || {
            let usual = launched
                .zip(boots.usual)
                .map(|(launched, boot)| launched + boot);
            [usual, self.first_start()]
                .into_iter()
                .flatten()
                .min()
                .filter(|&ready| end.is_none_or(|end| ready <= end + SLACK))
        };
        let seen_ready = self.seen_ready(boots.longest);
        let ready = seen_ready.or_else(estimate).map(|ready| ready.max(start));
        let mut life = Life {
            worker: self.worker,
            region: self.region,
            instance_type: self.instance_type,
            software: self
                .runs
                .iter()
                .map(|run| run.software)
                .fold(software, SystemName::max),
            start,
            began_with_boot: launched.is_some(),
            ready,
            is_ready_estimated: seen_ready.is_none(),
            is_from_the_cloud: true,
            ..Life::default()
        };
        // One that went before the usual boot was over was starting up all along.
        let booted = ready
            .or(boots.usual.and(end))
            .or(self.powered_on)
            .unwrap_or(start);
        life.extend(Phase::Bootstrap, end.map_or(booted, |end| end.min(booted)));
        for run in &self.runs {
            let mut stint = Stint::of(run, life.ready.unwrap_or(start));
            // The service notices only later that a machine has gone.
            if let Some(end) = end.filter(|&end| stint.finish > end + SLACK) {
                stint.finish = end.max(stint.start);
            }
            life.add_stint(stint, true);
        }
        let is_busy = life.may_be_busy();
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
            None if !self.has_successor && horizon - life.end() <= STILL_UP => {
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
    let machines = lives.chunk_by_mut(|a, b| a.worker == b.worker);
    let latest = machines.filter_map(<[Life]>::last_mut);
    let mut endless: Vec<&mut Life> = latest.filter(is_endless).collect();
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
    let taken = match usual_boot {
        Some(boot) => format!(
            "each is taken to have booted in the usual {:.0} s",
            boot.as_secs()
        ),
        None => "all the time before each one's first job counts as its boot, unless you give \
                 --bootstrap"
            .into(),
    };
    (estimated > 0).then(|| {
        format!(
            "No record says when {estimated} of its {} machines became ready, so {taken}. That \
             can move time between booting and waiting, and changes no total.",
            lives.len(),
        )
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
