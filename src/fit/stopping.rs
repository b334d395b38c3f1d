//! Why a pool's instances stop: the idle timeout, how it is polled, and the task limit.

use super::{Found, Notebook, Sample};
use crate::config::{Limit, Polling};
use crate::knob::shared;
use crate::record::{Software, Span, Time};
use crate::replay::{Settings, Traits};
use crate::stats::{self, quantile};
use crate::timeline::{Ending, Life, Phase};

/// 2026-01-01: no worker before then ran Taskcluster v96 or later.
const BEFORE_V96: Time = Time(1_767_225_600_000);

/// The wait that most instances had before they shut down.
#[derive(Clone, Copy)]
struct Timer {
    wait: Span,
    /// Between the quartiles of the waits near it.
    spread: Span,
    /// The share of all waits that are near it.
    share: f64,
    count: usize,
}

impl Timer {
    fn of(lives: &[&Life]) -> Option<Timer> {
        // A shutdown as a task ends is a spot notice, and says nothing of the timer.
        let waits = stats::sorted(lives.iter().filter_map(|life| life.last_wait).filter(|&wait| wait > Span::ZERO));
        let near = |wait: Span| {
            let margin = Timer::margin(wait);
            &waits[waits.partition_point(|&other| other < wait - margin)
                ..waits.partition_point(|&other| other <= wait + margin)]
        };
        let peak = waits.chunk_by(|a, b| a == b).map(|same| near(same[0])).max_by_key(|peak| peak.len())?;
        let spread = quantile(peak, 0.75)? - quantile(peak, 0.25)?;
        Some(Timer {
            wait: quantile(peak, 0.5)?,
            spread,
            share: peak.len() as f64 / waits.len() as f64,
            count: peak.len(),
        })
    }

    /// Each poll adds its latency, so long waits scatter more.
    fn margin(wait: Span) -> Span {
        Span::secs(5) + wait / 50
    }

    fn is_clear(self) -> bool {
        self.share >= 0.5
    }

    /// The setting whose wait is nearest, and how near that is.
    fn setting(self, polling: Polling, cleanup: Span) -> (Span, Span) {
        let wait = self.wait - cleanup;
        let settings = (-90..=5).map(|offset| (wait + Span::secs(offset)).ceil(Span::SECOND).max(Span::SECOND));
        let nearest = settings.map(|setting| ((polling.wait(setting) - wait).abs(), setting)).min().unwrap_or_default();
        (polling.roundest(nearest.1), nearest.0)
    }

    /// The first of the program's ways of polling that would give this wait.
    fn polling(self, software: Software, modern: bool, cleanup: Span) -> Polling {
        let explains = |polling: Polling, slack: Span| self.setting(polling, cleanup).1 <= slack + self.spread * 2;
        let is_round = (self.wait - cleanup).0 % Span::secs(15).0 == 0;
        let fits = |&polling: &Polling| match polling {
            Polling::GenericWorker => software != Software::DockerWorker && explains(polling, Span::SECOND),
            Polling::GenericWorkerV100 => {
                software != Software::DockerWorker && modern && explains(polling, Span::SECOND)
            }
            _ => {
                software == Software::DockerWorker
                    && explains(polling, Span(2500))
                    && !(is_round && self.spread <= Span::SECOND)
            }
        };
        [Polling::GenericWorker, Polling::GenericWorkerV100, Polling::DockerWorker]
            .into_iter()
            .find(fits)
            .unwrap_or(Polling::Exact)
    }
}

pub(super) fn fit(
    sample: &Sample<'_>,
    software: Software,
    facts: &mut Traits,
    current: &mut Settings,
    ledger: &mut Notebook<'_>,
) {
    let timer = Timer::of(&sample.lives);
    let modern = sample.window.until > BEFORE_V96;
    let found = if software > Software::DockerWorker {
        Some(Found::assumed(
            if software == Software::Jenkins { Polling::Jenkins } else { Polling::Exact },
            "the program's own way",
        ))
    } else if software != Software::DockerWorker && is_managed(sample, timer) && change_of_settings(sample).is_none() {
        Some(Found::fitted(
            Polling::WorkerManager,
            "its workers log a shutdown after waits of any length, which no timer does",
        ))
    } else {
        let detail =
            |timer: Timer| format!("{} instances shut down after waiting {:.0} s", timer.count, timer.wait.as_secs());
        timer.map(|timer| Found::fitted(timer.polling(software, modern, facts.cleanup), detail(timer)))
    };
    let usual = if software == Software::GenericWorker { Polling::GenericWorker } else { Polling::Exact };
    facts.polling = ledger.settle("worker", |stated| stated.worker, found, (usual, "no idle shutdown was logged"));

    let timer = timer.filter(|_| facts.polling != Polling::WorkerManager);
    let measured = timer.map(|timer| match facts.polling {
        // Its waits are spread over the minute after the setting.
        Polling::Jenkins => {
            let usual = stats::median(sample.lives.iter().filter_map(|life| life.last_wait)).unwrap_or_default();
            Span::MINUTE * (usual.0 / Span::MINUTE.0).max(1)
        }
        polling => timer.setting(polling, facts.cleanup).0,
    });
    let found = measured.map(|setting| Found::measured(Limit(Some(setting)), "from the waits before shutdown"));
    let found = found.or_else(|| longest_gap(sample, facts));
    let why = match facts.polling {
        Polling::WorkerManager => "it has no effect, as worker-manager stops the workers",
        _ => "no idle shutdown was logged: give --current-idle-timeout",
    };
    current.idle_timeout = ledger.settle_knob(&shared::IDLE_TIMEOUT, found, (Limit(None), why)).0;
    if let Some(measured) = measured {
        ledger.set_range("idle_timeout_s", facts.polling.alike(measured));
        let far = |stated: Span| (stated - measured).abs() > Span::secs(30) + measured / 10;
        if current.idle_timeout.is_none_or(far) {
            let seconds = measured.as_secs();
            ledger.notes.push(format!(
                "The idle timeout that was given is not the one in the logs, which show about {seconds} s."
            ));
        }
    }

    let limit = task_limit(&sample.lives);
    let found = sample.is_logged().then(|| match limit {
        Some(limit) => {
            Found::measured(Limit(Some(limit)), "instances go, without a shutdown, as they finish that many")
        }
        None => Found::measured(Limit(None), "instances stop after any number of tasks"),
    });
    current.max_tasks = ledger.settle_knob(&shared::MAX_TASKS, found, (Limit(None), "no limit")).0;
    let found =
        (sample.is_logged() && facts.polling != Polling::WorkerManager && halts_when_empty(&sample.lives, limit))
            .then(|| Found::fitted(true, "most instances go as a task ends, after any number of tasks"));
    current.halt_when_empty = ledger.settle_knob(&shared::HALT_WHEN_EMPTY, found, (false, "no worker does it unaided"));
}

/// A timer gives one wait, and never lets a worker sit through a longer one.
fn is_managed(sample: &Sample<'_>, timer: Option<Timer>) -> bool {
    let waits = stats::sorted(sample.lives.iter().filter_map(|life| life.last_wait));
    let Some(usual) = quantile(&waits, 0.5).filter(|_| waits.len() >= 30) else { return false };
    let near_timer = timer.map_or(0, |timer| timer.count);
    let longer = waits.iter().filter(|&&wait| wait > usual + Timer::margin(usual)).count();
    let at_once = waits.partition_point(|&wait| wait == Span::ZERO);
    near_timer * 10 < waits.len() * 7 && (longer * 10 >= waits.len() || at_once * 2 > waits.len())
}

/// With no shutdown logged, the longest that a worker waited for a task is the least its timeout can be.
fn longest_gap(sample: &Sample<'_>, facts: &Traits) -> Option<Found<Limit<Span>>> {
    let idles = sample.lives.iter().flat_map(|life| life.phases()).filter(|&(phase, _)| phase == Phase::Idle);
    let longest = quantile(&stats::sorted(idles.map(|(_, spell)| spell.length())), 0.995);
    let unseen = if sample.is_logged() { facts.cleanup } else { facts.cleanup + facts.reboot.median() };
    let least = (longest.unwrap_or_default() - unseen).ceil(Span::SECOND).max(Span::SECOND);
    let gone = sample
        .lives
        .iter()
        .filter(|life| life.ending != Ending::Open && life.end() < sample.window.until - least * 2)
        .count();
    let detail = "no idle shutdown was logged, so this is the longest wait between tasks: give --current-idle-timeout";
    (2 * gone > sample.lives.len() && facts.polling != Polling::WorkerManager)
        .then(|| Found::assumed(Limit(Some(least)), detail))
}

fn task_limit(lives: &[&Life]) -> Option<u32> {
    let counts = stats::sorted(lives.iter().map(|life| life.stints.len()));
    let left_silently = |life: &&&Life| life.ending == Ending::Silent && life.ended_with_task();
    let limit = stats::commonest(lives.iter().filter(left_silently).map(|life| life.stints.len()))?;
    let closed_at_limit = lives.iter().filter(|life| life.stints.len() == limit && life.ending != Ending::Open);
    let (reached, left) = (closed_at_limit.clone().count(), closed_at_limit.filter(left_silently).count());
    let beyond = counts.len() - counts.partition_point(|&count| count <= limit);
    (left >= 5 && left * 10 >= reached * 9 && beyond * 50 <= left).then_some(limit as u32)
}

fn halts_when_empty(lives: &[&Life], limit: Option<u32>) -> bool {
    let free = |life: &&&Life| {
        life.ending != Ending::Open && (1..limit.unwrap_or(u32::MAX) as usize).contains(&life.stints.len())
    };
    let (free, halted) =
        (lives.iter().filter(free).count(), lives.iter().filter(free).filter(|life| life.ended_with_task()).count());
    free >= 10 && halted * 10 >= free * 6
}

/// When the timeout or the task limit changed, going by when instances were launched.
pub(crate) fn change_of_settings(sample: &Sample<'_>) -> Option<Time> {
    let mut lives: Vec<&Life> = sample.lives.iter().copied().filter(|life| life.ending != Ending::Open).collect();
    lives.sort_by_key(|life| life.start);
    let end = (lives.len() / 20).max(20);
    let (early, late) = (lives.get(..end)?, lives.get(lives.len().checked_sub(end).filter(|&from| from >= end)?..)?);

    let timers = Timer::of(early)
        .zip(Timer::of(late))
        .filter(|(a, b)| a.is_clear() && b.is_clear() && a.share.min(b.share) > 0.8);
    let timers = timers.filter(|(a, b)| (a.wait - b.wait).abs() > Timer::margin(a.wait) + Timer::margin(b.wait));
    let limits = [early, late].map(|lives| task_limit(lives).unwrap_or(u32::MAX) as usize);
    let strict = limits[0].min(limits[1]);
    let lax_end = if limits[0] > limits[1] { early } else { late };
    // A quiet stretch in which no instance reaches the limit is no evidence that it was lifted.
    let lifted =
        |life: &Life| life.stints.len() > strict || life.stints.len() == strict && life.ending == Ending::Shutdown;
    let limit_changed = limits[0] != limits[1] && lax_end.iter().filter(|life| lifted(life)).count() >= 3;

    // Each life votes: +1 if it fits only the early settings, -1 if only the late.
    let vote = |life: &Life| {
        let near =
            |timer: Timer| life.last_wait.is_some_and(|wait| (wait - timer.wait).abs() <= Timer::margin(timer.wait));
        let by_timer = timers.map_or(0, |(early, late)| i64::from(near(early)) - i64::from(near(late)));
        let obeys = life.stints.len() == strict && life.ending == Ending::Silent;
        let by_limit = (i64::from(lifted(life)) - i64::from(obeys)) * if limits[0] > limits[1] { 1 } else { -1 };
        by_timer + by_limit * i64::from(limit_changed)
    };
    let tallies = lives.iter().scan(0, |tally, life| {
        *tally += vote(life);
        Some(*tally)
    });
    // Lives that fit both settings leave a choice, and a deployment is likeliest in the longest lull.
    let turns =
        tallies.zip(lives.windows(2)).map(|(tally, pair)| (tally, pair[1].start - pair[0].start, pair[1].start));
    turns.max().map(|(.., at)| at).filter(|_| timers.is_some() || limit_changed)
}
