//! When tasks became pending, where no run record says.
//!
//! Tasks start in the order they arrived, so it is enough to know how many had arrived by each
//! moment. A pass that launched shows that at least so many had; any pass shows that no more had;
//! and an idle instance shows that none was waiting. Each arrival is drawn between those bounds.

use super::PastTask;
use super::census::Census;
use super::ensemble::Inference;
use super::passes::{Pass, telling};
use super::{Found, Sample};
use crate::fact::Facts;
use crate::knob::shared;
use crate::record::{Span, Time};
use crate::replay::policy::formula::Launching;
use crate::replay::{Counts, Settings};
use crate::stats::{self, Random};
use crate::waste::UNDER_CAP;

/// More pending tasks than any queue holds.
const BOUNDLESS: u32 = 1 << 24;

/// At one moment: how many tasks had started, and the least and most that were pending.
#[derive(Clone, Copy)]
struct Bound {
    at: Time,
    started: u32,
    least: u32,
    most: u32,
    launched: bool,
}

pub(super) struct Bounds(Vec<Bound>);

/// The least count in `0..=BOUNDLESS` at which `holds` becomes true.
fn threshold(holds: impl Fn(u32) -> bool) -> u32 {
    let (mut low, mut high) = (0, 1);
    while high < BOUNDLESS && !holds(high) {
        (low, high) = (high + 1, high * 2);
    }
    while low < high {
        let middle = low.midpoint(high);
        if holds(middle) {
            high = middle
        } else {
            low = middle + 1
        }
    }
    low
}

impl Bounds {
    /// Runs the provisioner's formula backwards at every pass.
    pub fn of(passes: &[Pass], facts: &Facts, settings: &Settings) -> Bounds {
        // Near the cap the history's own small errors decide whether there was room.
        let crowded = settings.max_capacity.map_or(u32::MAX, |cap| {
            (cap - cap / UNDER_CAP).saturating_sub(facts.slots)
        });
        let uncapped = Settings {
            max_capacity: None,
            ..settings.clone()
        };
        let launching = Launching::under(&uncapped);
        let cooldown = settings.get(&shared::COOLDOWN).length().unwrap_or_default();
        // A small pool is in the same few states again and again.
        let mut known = foldhash::HashMap::default();
        let mut least_pending_for = |counts: Counts, instances: u32| {
            let slots = |pending| launching.slots(Counts { pending, ..counts });
            let is_enough = |pending| slots(pending).div_ceil(facts.slots) >= instances;
            *(known.entry((counts, instances))).or_insert_with(|| threshold(is_enough))
        };
        let mut cools_until = Time::default();
        let bound = |pass: &Pass| {
            // A pass that could not have launched says nothing of the queue.
            let is_cooling = pass.launched == 0 && pass.at < cools_until;
            if pass.launched > 0 {
                cools_until = pass.at + cooldown;
            }
            let size = pass.counts.registered
                + pass.counts.stopping
                + 2 * pass.counts.requested
                + pass.launched * facts.slots;
            let least = if pass.launched == 0 {
                0
            } else {
                least_pending_for(pass.counts, pass.launched)
            };
            let most = match () {
                _ if pass.has_idler => 0,
                _ if size >= crowded || is_cooling => BOUNDLESS,
                _ => least_pending_for(pass.counts, pass.launched + 1).saturating_sub(1),
            };
            Bound {
                at: pass.at,
                started: pass.started,
                least,
                most,
                launched: pass.launched > 0,
            }
        };
        Bounds(passes.iter().map(bound).collect())
    }

    /// How well the launches agree with what followed, as a rough log-likelihood, and the share of
    /// them that it contradicts.
    ///
    /// Every task pending at a launch has started by the time the queue is next seen empty. The
    /// right formula often accounts for exactly those tasks. A readier one leaves some to have
    /// arrived later, which is possible but less likely; a more sparing one implies tasks that
    /// never came.
    pub fn agreement(&self, census: &Census) -> (f64, f64) {
        /// A launch put down to the wrong pass contradicts even the right formula, about once in
        /// 100.
        const CONTRADICTION: f64 = -5.0;
        /// Tasks that a launch leaves unexplained count up to this many, so that a long busy
        /// stretch says nothing either way.
        const MOST_UNEXPLAINED: u32 = 3;
        /// They weigh a little more than a range of counts as wide, so that an exact account wins.
        const UNEXPLAINED_WEIGHT: f64 = 1.5;
        let empty = census.idle.stretches();
        let (mut score, mut launches, mut contradicted, mut ceiling) = (0.0, 0.0, 0.0, u32::MAX);
        for bound in self.0.iter().rev() {
            ceiling = ceiling.min(bound.started + bound.most);
            if !bound.launched || bound.most == BOUNDLESS {
                continue;
            }
            launches += 1.0;
            let next_empty = empty.get(empty.partition_point(|stretch| stretch.until <= bound.at));
            let served = next_empty
                .map_or(u32::MAX, |stretch| census.running.started_by(stretch.since))
                .saturating_sub(bound.started);
            if bound.started + bound.least > ceiling.min(bound.started.saturating_add(served)) {
                score += CONTRADICTION;
                contradicted += 1.0;
            } else {
                let unexplained =
                    f64::from(served.saturating_sub(bound.most).min(MOST_UNEXPLAINED));
                score -= f64::from(bound.most - bound.least + 1)
                    .ln()
                    .max(UNEXPLAINED_WEIGHT * unexplained.ln_1p());
            }
        }
        (score, stats::ratio(contradicted, launches))
    }

    /// An arrival for each task, in order of start.
    pub fn draw(&self, census: &Census, since: Time) -> Vec<Time> {
        let mut random = Random::new(0);
        let starts = &census.running.starts;
        let mut latest = starts.to_vec();
        let mut earliest = vec![since.min(starts[0]); starts.len()];
        for bound in &self.0 {
            if let Some(last) = ((bound.started + bound.least) as usize)
                .min(starts.len())
                .checked_sub(1)
            {
                latest[last] = latest[last].min(bound.at);
            }
            if let Some(next) = earliest.get_mut((bound.started + bound.most) as usize) {
                *next = bound.at.max(*next);
            }
        }
        for task in 1..starts.len() {
            let back = starts.len() - 1 - task;
            latest[back] = latest[back].min(latest[back + 1]);
            earliest[task] = earliest[task].max(earliest[task - 1]);
        }
        let empty = census.idle.stretches();

        let draw = |task: usize| {
            let before = empty
                .partition_point(|stretch| stretch.since <= starts[task])
                .checked_sub(1);
            let last_empty = before.map_or(Time(0), |before| empty[before].until.min(starts[task]));
            let latest = latest[task].max(last_empty);
            let earliest = earliest[task].max(last_empty).min(latest);
            earliest + Span(((latest - earliest).0 as f64 * random.unit()) as i64)
        };
        stats::sorted((0..starts.len()).map(draw))
    }
}

pub(super) struct Arrivals {
    pub how: Found<&'static str>,
    /// For each task in order of start. Empty where they keep the arrival that they have.
    pub inferred: Vec<Time>,
    /// Present where they rest on the provisioner's formula.
    pub inference: Option<Inference>,
    pub note: Option<String>,
}

pub(super) fn of(
    sample: &Sample<'_>,
    census: &Census,
    passes: &[Pass],
    facts: &Facts,
    current: &Settings,

    jobs: &[PastTask],
) -> Arrivals {
    let as_they_are = |how| Arrivals {
        how,
        inferred: Vec::new(),
        inference: None,
        note: None,
    };
    if census.pending.is_some() {
        let recorded = jobs.iter().filter(|job| job.scheduled).count();
        return as_they_are(Found::measured(
            "recorded",
            format!(
                "{recorded} of {} runs say when they became pending",
                jobs.len()
            ),
        ));
    }
    if passes.is_empty() {
        return as_they_are(Found::assumed(
            "start times",
            "no record says when tasks became pending",
        ));
    }
    let mut note = None;
    let telling = telling(passes);
    let mut bounds = Bounds::of(&telling, facts, current);
    let logged: Vec<_> = sample
        .history
        .estimates
        .iter()
        .filter(|estimate| sample.window.contains(estimate.at))
        .collect();
    let mut detail = "from what the provisioner must have seen at each launch";
    let is_logged = logged.len() * 2 > passes.len();
    if is_logged {
        let bound = |at, pending: u32| Bound {
            at,
            started: census.running.started_by(at),
            least: pending.min(BOUNDLESS),
            most: pending.min(BOUNDLESS),
            launched: false,
        };
        bounds = Bounds(
            logged
                .iter()
                .map(|estimate| bound(estimate.at, estimate.pending))
                .collect(),
        );
        detail = "from the pending counts that the provisioner logged";
    } else if current
        .max_capacity
        .is_some_and(|cap| passes.iter().any(|pass| pass.counts.registered >= cap))
    {
        note = Some(
            "At its cap the logs do not show how long tasks waited: add run records for a true \
             baseline wait."
                .into(),
        );
    }
    let since = sample.window.since - facts.launch_lag.median() - facts.pass_interval;
    Arrivals {
        how: Found::fitted("inferred", detail),
        inferred: bounds.draw(census, since),
        inference: (!is_logged).then_some(Inference {
            passes: telling,
            since,
        }),
        note,
    }
}
