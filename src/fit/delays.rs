//! What a pool's instances are like: how long they take to start, and how they take work.

use super::{Clues, Found, Sample, Settled};
use crate::config::Given;
use crate::fact::{self, Claim, Delay};
use crate::record::{Level, Window};
use crate::record::{Span, Time};
use crate::stats::{self, quantile};
use crate::timeline::{Ending, Life, Phase};

/// Run records round times, so gaps up to this are no gaps.
const AT_ONCE: Span = Span::secs(2);

/// In seconds. A longer gap between runs is a wait for work.
const LONGEST_CLEANUP: i64 = 60;
/// A spike among the gaps needs this many of them, and this many times those beside it, to be more
/// than chance.
const SPIKE: (usize, usize) = (20, 4);
/// How far beyond a spike the ordinary run of gaps is sampled: clear of its own scatter.
const BESIDE_SPIKE: [Span; 2] = [Span::secs(10), Span::secs(16)];
/// A choice says something of the order only among this many idle instances for each task.
const FEWEST_RIVALS: usize = 3;
/// With this many choices, chance moves their mean rank by about 0.05.
const FEWEST_CHOICES: usize = 30;
/// The mean ranks below which each order is taken. A random choice has 0.5.
const RANKS: [(f64, Claim); 2] = [(0.3, Claim::LongestIdle), (0.7, Claim::Random)];
/// The mean rank by age below which the oldest instance is taken to be chosen.
const RANK_OF_OLDEST: f64 = RANKS[0].0;

pub(crate) struct Delays {
    pub bootstrap: Found<Delay>,
    pub reboot: Found<Delay>,
    cleanup: Found<Span>,
    pub slots: Found<u32>,
    claim: Found<Claim>,
    stopping: Found<Span>,
}

impl Delays {
    pub(super) fn of(sample: &Sample<'_>, given: &Given<'_>) -> Delays {
        let reboot = Found::of(&fact::REBOOT, given, reboot(sample));
        let cleanup = cleanup(sample).filter(|_| reboot.value.is_none());
        Delays {
            bootstrap: Found::of(&fact::BOOTSTRAP, given, bootstrap(sample)),
            cleanup: Found::of(&fact::CLEANUP, given, cleanup),
            reboot,
            slots: Found::of(&fact::SLOTS, given, slots(sample)),
            claim: Found::of(&fact::CLAIM, given, claim(sample)),
            stopping: Found::of(&fact::STOPPING, given, stopping(sample)),
        }
    }

    pub(super) fn with(self, clues: &Clues) -> Delays {
        Delays {
            bootstrap: self.bootstrap.or_better(clues.bootstrap.clone()),
            cleanup: self.cleanup.or_better(clues.length(&fact::CLEANUP)),
            slots: self.slots.or_better(clues.slots.clone()),
            claim: self.claim.or_better(clues.claim.clone()),
            ..self
        }
    }

    pub fn cleanup(&self) -> Span {
        self.cleanup.value
    }

    pub(super) fn settle(self, settled: &mut Settled) {
        settled.facts.bootstrap = settled.note(&fact::BOOTSTRAP, self.bootstrap);
        settled.facts.reboot = settled.note(&fact::REBOOT, self.reboot);
        settled.facts.cleanup = settled.note(&fact::CLEANUP, self.cleanup);
        settled.facts.slots = settled.note(&fact::SLOTS, self.slots);
        settled.facts.claim = settled.note(&fact::CLAIM, self.claim);
        settled.facts.stopping = settled.note(&fact::STOPPING, self.stopping);
    }
}

fn distribution(lengths: Vec<Span>, of: &str) -> Option<Found<Delay>> {
    let detail = format!(
        "drawn from {} {of}; p90 {:.0} s",
        lengths.len(),
        quantile(&lengths, 0.9)?.as_secs()
    );
    Some(Found::measured(Delay(lengths), detail))
}

fn bootstrap(sample: &Sample<'_>) -> Option<Found<Delay>> {
    let seen = stats::sorted(sample.lives.iter().filter_map(|life| life.bootstrap()));
    distribution(with_unseen(seen, unseen_boots(sample)), "first boots")
}

/// Where only a waiting task shows the end of a boot, it is the slow boots that go unseen, as other
/// machines have emptied the queue by then. Each is the least that such a boot took, in order.
fn unseen_boots(sample: &Sample<'_>) -> Vec<Span> {
    let is_unseen =
        |life: &&&Life| life.is_ready_estimated && life.began_with_boot && life.ready.is_some();
    let mut unseen = sample.lives.iter().filter(is_unseen).peekable();
    let runs = sample.history.runs.iter().take_while({
        let has_some = unseen.peek().is_some();
        move |_| has_some
    });
    let queued = Level::of(runs.filter_map(|run| Some(Window::new(run.scheduled?, run.started?))))
        .stretches();
    let least = |life: &&Life| {
        let at_launch = queued[..queued.partition_point(|wait| wait.since <= life.start)].last()?;
        let first_start = life.stints.first().map_or(life.end(), |first| first.start);
        Some(at_launch.until.min(first_start) - life.start)
    };
    stats::sorted(unseen.filter_map(least))
}

/// Gives each unseen boot the length of one that took longer than its least, as Kaplan and Meier's
/// estimate does. Both lists are in order.
fn with_unseen(seen: Vec<Span>, least_lengths: Vec<Span>) -> Vec<Span> {
    let (mut shorter, mut longer, mut random) = (seen, Vec::new(), stats::Random::new(0));
    for &least in least_lengths
        .iter()
        .rev()
        .filter(|&&least| least > Span::ZERO)
    {
        longer.extend(shorter.drain(shorter.partition_point(|&boot| boot <= least)..));
        longer.extend(longer.get(random.below(longer.len())).copied());
    }
    stats::sorted(shorter.into_iter().chain(longer))
}

fn reboot(sample: &Sample<'_>) -> Option<Found<Delay>> {
    let lengths = stats::sorted(
        sample
            .lives
            .iter()
            .flat_map(|life| life.reboots())
            .map(Window::length),
    );
    let outlived = |life: &&Life| {
        life.stints
            .len()
            .saturating_sub(usize::from(life.ended_with_task()))
    };
    // An odd reboot does not make a pool that reboots after every task.
    if 2 * lengths.len() > sample.lives.iter().map(outlived).sum() {
        return distribution(lengths, "reboots after a task");
    }
    let went_on = sample.is_logged() && sample.lives.iter().any(|life| outlived(life) > 0);
    went_on.then(|| {
        Found::measured(
            Delay::default(),
            "its workers go on from a task without rebooting",
        )
    })
}

/// Where the provisioner logs both its requests and its seeing instances gone, it counts them for
/// all that time.
fn stopping(sample: &Sample<'_>) -> Option<Found<Span>> {
    let closed = sample
        .lives
        .iter()
        .filter(|life| life.ending != Ending::Open);
    let lengths = stats::sorted(closed.filter_map(|life| Some(life.stopped? - life.end())));
    let detail = format!(
        "the median time until the provisioner saw each of {} instances gone",
        lengths.len()
    );
    let is_counted = !sample.history.estimates.is_empty() && 2 * lengths.len() > sample.lives.len();
    quantile(&lengths, 0.5)
        .filter(|_| is_counted)
        .map(|median| Found::measured(median, detail))
}

fn slots(sample: &Sample<'_>) -> Option<Found<u32>> {
    Some(Found::measured(
        crate::waste::slots_seen(&sample.lives)?,
        "the most runs that its instances have at once",
    ))
}

/// The gap between back-to-back runs, which shows as a spike among the short gaps.
fn cleanup(sample: &Sample<'_>) -> Option<Found<Span>> {
    let pairs = sample
        .lives
        .iter()
        .flat_map(|life| life.stints.windows(2))
        .filter(|pair| pair[0].whole && pair[1].whole);
    let gaps = stats::sorted(
        pairs
            .map(|pair| pair[1].start - pair[0].finish)
            .filter(|&gap| gap >= Span::ZERO),
    );
    let near = |gap: Span| {
        gaps.partition_point(|&other| other <= gap + AT_ONCE)
            - gaps.partition_point(|&other| other < gap - AT_ONCE)
    };
    let spike = (0..=LONGEST_CLEANUP)
        .rev()
        .map(Span::secs)
        .max_by_key(|&gap| near(gap))?;
    let beyond = BESIDE_SPIKE
        .map(|offset| near(spike + offset))
        .into_iter()
        .max()?;
    let typical = stats::median(
        gaps.iter()
            .copied()
            .filter(|&gap| (gap - spike).abs() <= AT_ONCE),
    )?;
    let stands_out =
        near(spike) >= SPIKE.0 && near(spike) >= SPIKE.1 * beyond.max(near(Span::secs(-1)));
    (stands_out && typical > AT_ONCE)
        .then(|| Found::measured(typical, "the usual gap between back-to-back runs"))
}

/// Where, among the instances then idle, the one that got each task stood: by how long it had been
/// idle, or else by how long it had been up.
fn claim(sample: &Sample<'_>) -> Option<Found<Claim>> {
    let [by_idleness, by_age] = mean_ranks(sample)?;
    let stood = |rank: f64, ends: &str| {
        format!("the chosen instance stood at {rank:.2} on average, from {ends}")
    };
    // One order can pass for a weak form of another, so the one that is kept best is taken.
    if by_age < RANK_OF_OLDEST.min(by_idleness).min(1.0 - by_idleness) {
        let detail = stood(by_age, "0 (first ready) to 1 (last ready)");
        return Some(Found::fitted(Claim::FirstReady, detail));
    }
    let claim = RANKS.into_iter().find(|&(under, _)| by_idleness < under);
    Some(Found::fitted(
        claim.map_or(Claim::NewestIdle, |(_, claim)| claim),
        stood(by_idleness, "0 (longest idle) to 1 (newest)"),
    ))
}

/// An instance begins or ceases to wait for work. At one instant, ends sort before beginnings.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    at: Time,
    begins: bool,
    /// Since when it has been idle, and since when it has been up.
    since: [Time; 2],
    is_claim: bool,
}

/// From 0 to 1, by each of [`Edge::since`]. `None` if there were too few choices.
fn mean_ranks(sample: &Sample<'_>) -> Option<[f64; 2]> {
    let mut edges = Vec::new();
    for life in sample.lives.iter().filter(|_| sample.is_logged()) {
        for (phase, spell) in life.phases().filter(|(phase, _)| phase.is_waiting()) {
            let edge = |at, begins: bool| Edge {
                at,
                begins,
                since: [spell.since, life.ready.unwrap_or(life.start)],
                is_claim: !begins && phase == Phase::Idle,
            };
            edges.extend([edge(spell.since, true), edge(spell.until, false)]);
        }
    }
    edges.sort_unstable();
    let (mut orders, mut sums, mut choices) = ([Vec::new(), Vec::new()], [0.0; 2], 0);
    for tie in edges.chunk_by(|a, b| (a.at, a.begins) == (b.at, b.begins)) {
        let has_rivals = orders[0].len() >= FEWEST_RIVALS * tie.len();
        let claims = || tie.iter().filter(|edge| edge.is_claim && has_rivals);
        choices += claims().count();
        for (key, idle) in orders.iter_mut().enumerate() {
            for since in claims().map(|edge| edge.since[key]) {
                let place = idle.partition_point(|&other| other < since)
                    + idle.partition_point(|&other| other <= since);
                sums[key] += place as f64 / (2 * idle.len()) as f64;
            }
            for edge in tie {
                match (idle.binary_search(&edge.since[key]), edge.begins) {
                    (Ok(place) | Err(place), true) => idle.insert(place, edge.since[key]),
                    (Ok(place), false) => drop(idle.remove(place)),
                    (Err(_), false) => {}
                }
            }
        }
    }
    (choices >= FEWEST_CHOICES).then(|| sums.map(|sum| sum / choices as f64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unseen_boot_is_like_those_that_outlasted_its_queue() {
        for (least, all) in [
            (&[][..], &[60, 90, 300][..]),
            (&[100, 200], &[60, 90, 300, 300, 300]),
            (&[0, 400], &[60, 90, 300]),
        ] {
            let lengths = |seconds: &[i64]| Vec::from_iter(seconds.iter().copied().map(Span::secs));
            assert_eq!(
                with_unseen(lengths(&[60, 90, 300]), lengths(least)),
                lengths(all)
            );
        }
    }
}
