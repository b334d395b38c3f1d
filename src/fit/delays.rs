//! What a pool's instances are like: how long they take to start, and how they take work.

use super::{Found, Notebook, Sample};
use crate::config::Claim;
use crate::record::{Span, Time, Window};
use crate::replay::{Delay, Traits};
use crate::stats::{self, quantile};
use crate::timeline::{Life, Phase};

/// Run records round times, so gaps up to this are no gaps.
const AT_ONCE: Span = Span::secs(2);

pub(super) fn fit(sample: &Sample<'_>, facts: &mut Traits, ledger: &mut Notebook<'_>) {
    let stated = |length: Option<Span>| length.map(Delay::from);
    let default = (Span::MINUTE.into(), "no boot was logged: give --bootstrap");
    facts.bootstrap = ledger.settle("bootstrap_s", |s| stated(s.bootstrap), bootstrap(sample), default);
    facts.reboot =
        ledger.settle("reboot_s", |s| stated(s.reboot), reboot(sample), (Delay::default(), "no reboot was seen"));
    facts.slots = ledger.settle("slots", |stated| stated.slots, slots(sample), (1, "one task at a time"));
    if let Some(found) = cleanup(sample).filter(|_| facts.reboot.is_none()) {
        facts.cleanup = ledger.enter("cleanup_s", found);
    }
    facts.claim =
        ledger.settle("claim", |stated| stated.claim, claim(sample), (Claim::Random, "idle instances poll alike"));
    if facts.bootstrap.median() <= Span::SECOND
        && sample.is_logged()
        && ledger.given.get(|stated| stated.bootstrap).is_none()
    {
        let why = "Its bootstrap is logged as 0 s, as docker-worker's was until February 2020: give --bootstrap.";
        ledger.notes.push(why.into());
    }
}

fn distribution(lengths: Vec<Span>, of: &str) -> Option<Found<Delay>> {
    let detail = format!("drawn from {} {of}; p90 {:.0} s", lengths.len(), quantile(&lengths, 0.9)?.as_secs());
    Some(Found::measured(Delay(lengths), detail))
}

fn bootstrap(sample: &Sample<'_>) -> Option<Found<Delay>> {
    distribution(stats::sorted(sample.lives.iter().filter_map(|life| life.bootstrap())), "first boots")
}

fn reboot(sample: &Sample<'_>) -> Option<Found<Delay>> {
    let lengths = stats::sorted(sample.lives.iter().flat_map(|life| life.reboots()).map(Window::length));
    let outlived = |life: &&Life| life.stints.len().saturating_sub(usize::from(life.ended_with_task()));
    // An odd reboot does not make a pool that reboots after every task.
    if 2 * lengths.len() > sample.lives.iter().map(outlived).sum() {
        return distribution(lengths, "reboots after a task");
    }
    let went_on = sample.is_logged() && sample.lives.iter().any(|life| outlived(life) > 0);
    went_on.then(|| Found::measured(Delay::default(), "its workers go on from a task without rebooting"))
}

fn slots(sample: &Sample<'_>) -> Option<Found<u32>> {
    let most =
        stats::sorted(sample.lives.iter().filter(|life| life.stints.len() > 1).map(|life| life.concurrency().max(1)));
    Some(Found::measured(quantile(&most, 0.98)? as u32, "the most runs that its instances have at once"))
}

/// The gap between back-to-back runs, which shows as a spike among the short gaps.
fn cleanup(sample: &Sample<'_>) -> Option<Found<Span>> {
    let pairs =
        sample.lives.iter().flat_map(|life| life.stints.windows(2)).filter(|pair| pair[0].whole && pair[1].whole);
    let gaps = stats::sorted(pairs.map(|pair| pair[1].start - pair[0].finish).filter(|&gap| gap >= Span::ZERO));
    let near = |gap: Span| {
        gaps.partition_point(|&other| other <= gap + AT_ONCE) - gaps.partition_point(|&other| other < gap - AT_ONCE)
    };
    let spike = (0..=60).rev().map(Span::secs).max_by_key(|&gap| near(gap))?;
    let beyond = near(spike + AT_ONCE * 5).max(near(spike + AT_ONCE * 8));
    let typical = stats::median(gaps.iter().copied().filter(|&gap| (gap - spike).abs() <= AT_ONCE))?;
    let stands_out = near(spike) >= 20 && near(spike) >= 4 * beyond && near(spike) >= 4 * near(Span::secs(-1));
    (stands_out && typical > AT_ONCE).then(|| Found::measured(typical, "the usual gap between back-to-back runs"))
}

/// Where, among the instances then idle, the one that got each task stood.
fn claim(sample: &Sample<'_>) -> Option<Found<Claim>> {
    let waits = sample.lives.iter().flat_map(|life| life.phases()).filter(|(phase, _)| phase.is_waiting());
    // Each spell's start, and its end with whether a task ended it. Ends sort before starts.
    let ends = |(phase, spell): (Phase, Window)| {
        [(spell.since, true, spell.since, false), (spell.until, false, spell.since, phase == Phase::Idle)]
    };
    let mut idle: Vec<Time> = Vec::new();
    let mut ranks = Vec::new();
    for tie in
        stats::sorted(waits.filter(|_| sample.is_logged()).flat_map(ends)).chunk_by(|a, b| (a.0, a.1) == (b.0, b.1))
    {
        for &(_, _, since, _) in tie.iter().filter(|&&(.., claimed)| claimed && idle.len() >= 3 * tie.len()) {
            let place = idle.partition_point(|&other| other < since) + idle.partition_point(|&other| other <= since);
            ranks.push(place as f64 / (2 * idle.len()) as f64);
        }
        for &(_, begins, since, _) in tie {
            match idle.binary_search(&since) {
                _ if begins => idle.push(since),
                Ok(place) => drop(idle.remove(place)),
                Err(_) => {}
            }
        }
    }
    let rank = stats::mean(ranks.iter().copied());
    let claim = [(0.3, Claim::LongestIdle), (0.7, Claim::Random)].into_iter().find(|&(under, _)| rank < under);
    let detail = format!("the chosen instance stood at {rank:.2} on average, from 0 (longest idle) to 1 (newest)");
    (ranks.len() >= 30).then(|| Found::fitted(claim.map_or(Claim::NewestIdle, |(_, claim)| claim), detail))
}
