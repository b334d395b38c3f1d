//! What a history shows of which worker and which worker-manager a pool had.

use super::estimator;
use super::stoppers::*;
use crate::config::Given;
use crate::fact::{EXACT, Stopper};
use crate::fit::{Clues, Delays, Found, LOGGED, Sample, Source, UsualWait, change_of_settings};
use crate::record::{Span, SystemName, Time};
use crate::stats::{self, quantile};

/// 2026-01-01: no worker before then ran Taskcluster v96 or later.
pub(super) const BEFORE_V96: Time = Time(1_767_225_600_000);
/// People set timeouts to multiples of this, and polling would not land on one so exactly.
const ROUND_TIMEOUT: Span = Span::secs(15);
/// With fewer logged shutdowns, scattered waits can be chance.
const FEWEST_WAITS: usize = 30;
/// This many alike show a timer.
const FEWEST_ALIKE: usize = 5;
/// A timer accounts for at least this share of waits, even with preemptions and lost lines.
const TIMER_SHARE: f64 = 0.7;
/// A timer lets no worker sit through a longer wait, so this share of longer ones rules it out.
const LONGER_SHARE: f64 = 0.1;

pub(super) fn of(sample: &Sample<'_>, delays: &Delays, given: &Given<'_>) -> Clues {
    let provisioner =
        sample
            .history
            .estimates
            .last()
            .map(|estimate| match estimate.idle_capacity {
                Some(_) => &estimator::TODAY,
                None => &estimator::IN_2020,
            });
    let is_instant =
        delays.bootstrap.value.median() <= Span::SECOND && delays.bootstrap.source != Source::Given;
    let note = "Its bootstrap is logged as 0 s, as docker-worker's was until February 2020: give \
                --bootstrap.";
    Clues {
        stopper: Some(stopper(given.software, sample, delays.cleanup())),
        provisioner: provisioner.map(|logged| Found::measured(logged, LOGGED)),
        notes: Vec::from_iter((is_instant && sample.is_logged()).then(|| note.into())),
        ..Clues::default()
    }
}

fn stopper(worker: SystemName, sample: &Sample<'_>, cleanup: Span) -> Found<&'static Stopper> {
    let usual = UsualWait::of(&sample.lives);
    let may_be_generic = worker != super::DOCKER;
    if may_be_generic && is_managed(sample, usual) && change_of_settings(sample).is_none() {
        return Found::fitted(
            &WORKER_MANAGER,
            "its workers log a shutdown after waits of any length, which no timer does",
        );
    }
    let shows_timer =
        usual.is_some_and(|usual| usual.share >= TIMER_SHARE && usual.count >= FEWEST_ALIKE);
    let could_show_none =
        sample.is_logged() && (usual.is_none() || change_of_settings(sample).is_some());
    if may_be_generic
        && sample.window.since >= BEFORE_V96
        && sample.evidence.is_some()
        && !shows_timer
        && !could_show_none
    {
        return Found::assumed(
            &WORKER_MANAGER,
            "the history is from the time of Taskcluster v96 and later, and shows no timer at \
             work: give --worker generic-worker if yours is older",
        );
    }
    let Some(usual) = usual else {
        let likeliest = if worker == super::GENERIC {
            &GENERIC_WORKER
        } else {
            &EXACT
        };
        return Found::assumed(likeliest, "no idle shutdown was logged");
    };
    let explains = |stopper: &Stopper, slack: Span| {
        usual.setting(stopper, cleanup).1 <= slack + usual.spread * 2
    };
    let is_round = (usual.wait - cleanup).0 % ROUND_TIMEOUT.0 == 0 && usual.spread <= Span::SECOND;
    let is_modern = sample.window.until > BEFORE_V96;
    let stopper = match () {
        _ if may_be_generic && explains(&GENERIC_WORKER, Span::SECOND) => &GENERIC_WORKER,
        _ if may_be_generic && is_modern && explains(&GENERIC_WORKER_V100, Span::SECOND) => {
            &GENERIC_WORKER_V100
        }
        _ if !may_be_generic && !is_round && explains(&DOCKER_WORKER, MEAN_FIRST_PAUSE) => {
            &DOCKER_WORKER
        }
        _ => &EXACT,
    };
    Found::fitted(
        stopper,
        format!(
            "{} instances shut down after waiting {:.0} s",
            usual.count,
            usual.wait.as_secs()
        ),
    )
}

fn is_managed(sample: &Sample<'_>, usual: Option<UsualWait>) -> bool {
    let waits =
        stats::sorted(UsualWait::below_limit(&sample.lives).filter_map(|life| life.last_wait));
    let Some(median) = quantile(&waits, 0.5).filter(|_| waits.len() >= FEWEST_WAITS) else {
        return false;
    };
    let share = |count: usize| count as f64 / waits.len() as f64;
    let longer = waits
        .iter()
        .filter(|&&wait| wait > median + UsualWait::margin(median))
        .count();
    let mostly_at_once = waits.partition_point(|&wait| wait == Span::ZERO) * 2 > waits.len();
    share(usual.map_or(0, |usual| usual.count)) < TIMER_SHARE
        && (share(longer) >= LONGER_SHARE || mostly_at_once)
}
