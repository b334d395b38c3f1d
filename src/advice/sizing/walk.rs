//! Adds or takes away machines a step at a time, each time of the kind that does best in the replay.

use rayon::prelude::*;

use crate::fit::{Ensemble, Estimate, Fit};
use crate::replay::{MOST_MACHINES, Machines, Settings, Trial};

/// Tasks replayed for one step, which brings the noise of a small pool under what tells kinds apart.
const TASKS_A_STEP: usize = 30_000;
const MOST_REPEATS: usize = 12;
/// Tasks replayed in choosing among the kinds for one step, and the fewest and most kinds that are tried.
const TASKS_A_CHOICE: usize = 1_000_000;
const KINDS_TRIED: (usize, usize) = (2, 16);
/// A large pool moves by this part of itself at a time, until that goes too far.
const STRIDE: u32 = 8;
const MOST_STEPS: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    More,
    Fewer,
}

/// One number of machines of each class, and its replay.
#[derive(Clone)]
pub(super) struct Step {
    pub counts: Vec<u32>,
    pub estimate: Estimate,
}

impl Step {
    pub fn machines(&self) -> u32 {
        self.counts.iter().sum()
    }

    pub fn trial(&self) -> &Trial {
        &self.estimate.trial
    }

    pub fn mean_s(&self) -> f64 {
        self.trial().figures.wait_mean_s.unwrap_or_default()
    }

    pub fn p95_s(&self) -> f64 {
        self.trial().figures.wait_p95_s.unwrap_or_default()
    }
}

/// The steps from today, and the one after them that went too far, if there is one.
pub(super) struct Path {
    pub steps: Vec<Step>,
    pub beyond: Option<Step>,
}

pub(super) struct Walker<'a> {
    pub fit: &'a Fit,
    pub machines: &'a Machines,
    pub ensemble: &'a Ensemble<'a>,
    pub kinds: Vec<Vec<usize>>,
    pub today: Step,
}

impl<'a> Walker<'a> {
    pub fn new(fit: &'a Fit, machines: &'a Machines, ensemble: &'a Ensemble<'a>) -> Walker<'a> {
        Walker {
            kinds: machines.kinds(),
            today: Step {
                counts: machines.counts(&fit.model.current),
                estimate: ensemble.alone(ensemble.baseline.clone()),
            },
            fit,
            machines,
            ensemble,
        }
    }

    pub fn settings(&self, counts: &[u32]) -> Settings {
        self.machines.with_counts(&self.fit.model.current, counts)
    }

    fn repeats(&self) -> usize {
        (TASKS_A_STEP / self.fit.model.workload.tasks.len().max(1)).clamp(1, MOST_REPEATS)
    }

    /// In the fitted model alone.
    pub fn sketch(&self, counts: Vec<u32>) -> Step {
        let repeats = self.repeats().min(self.ensemble.baseline.outcomes.len());
        let trial = self.fit.model.replays(&self.settings(&counts), repeats);
        Step {
            estimate: self.ensemble.alone(trial),
            counts,
        }
    }

    /// In every model, with as many replays as today's has.
    pub fn firm(&self, counts: &[u32]) -> Step {
        let settings = self.settings(counts);
        Step {
            estimate: (self.ensemble).together(self.fit.model.trial(&settings), &settings, None),
            counts: counts.to_vec(),
        }
    }

    /// How many kinds can be replayed for one step.
    pub fn breadth(&self) -> usize {
        let of_one = self.repeats() * self.fit.model.workload.tasks.len().max(1);
        (TASKS_A_CHOICE / of_one).clamp(KINDS_TRIED.0, KINDS_TRIED.1)
    }

    /// Of each step's candidates, the one with the least `cost` is taken, and one that does not go too
    /// far before any that does.
    pub fn walk(
        &self,
        direction: Direction,
        cost: impl Fn(&Step, &Step) -> f64 + Sync,
        goes_too_far: impl Fn(&Step, &Step) -> bool + Sync,
    ) -> Path {
        self.walk_from(&self.today, direction, cost, goes_too_far)
    }

    pub fn walk_from(
        &self,
        start: &Step,
        direction: Direction,
        cost: impl Fn(&Step, &Step) -> f64 + Sync,
        goes_too_far: impl Fn(&Step, &Step) -> bool + Sync,
    ) -> Path {
        let (mut steps, mut stride) = (Vec::new(), (start.machines() / STRIDE).max(1));
        while steps.len() < MOST_STEPS {
            let last: &Step = steps.last().unwrap_or(start);
            let candidates = match stride {
                1 => self.neighbours(last, direction, self.breadth()),
                _ => Vec::from_iter(self.leap(last, direction, stride)),
            };
            let tried =
                Vec::from_par_iter(candidates.into_par_iter().map(|counts| self.sketch(counts)));
            let rank = |next: &Step| {
                (
                    direction == Direction::Fewer && goes_too_far(last, next),
                    cost(last, next),
                )
            };
            let ranked = tried.into_iter().map(|next| (rank(&next), next));
            let best = ranked.min_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            match best.map(|(_, next)| next) {
                Some(next) if !goes_too_far(last, &next) => steps.push(next),
                _ if stride > 1 => stride /= 2,
                beyond => return Path { steps, beyond },
            }
        }
        Path {
            steps,
            beyond: None,
        }
    }

    fn moved(&self, kind: &[usize], counts: &[u32], direction: Direction) -> Option<Vec<u32>> {
        match direction {
            Direction::More => (counts.iter().sum::<u32>() < MOST_MACHINES)
                .then(|| Machines::one_more(kind, counts)),
            Direction::Fewer => self.machines.one_fewer(kind, counts),
        }
    }

    /// With one machine more or fewer, for the most promising kinds.
    pub fn neighbours(&self, from: &Step, direction: Direction, most: usize) -> Vec<Vec<u32>> {
        let kinds = self.ranked(&self.waiting(from), &from.counts, direction);
        let moved = kinds
            .into_iter()
            .filter_map(|kind| self.moved(kind, &from.counts, direction));
        moved.take(most).collect()
    }

    /// With several more or fewer. Each is taken to change the waiting in its lanes by a few times its
    /// share of their slots, which spreads them over the kinds.
    fn leap(&self, from: &Step, direction: Direction, stride: u32) -> Option<Vec<u32>> {
        const STEEPNESS: f64 = 6.0;
        let (mut waiting, mut counts) = (self.waiting(from), from.counts.clone());
        for _ in 0..stride {
            let before = self.slots(&counts);
            let kinds = self.ranked(&waiting, &counts, direction);
            counts = kinds
                .into_iter()
                .find_map(|kind| self.moved(kind, &counts, direction))?;
            for (waited, (before, after)) in waiting
                .iter_mut()
                .zip(before.into_iter().zip(self.slots(&counts)))
            {
                *waited *= (before.max(1.0) / after.max(1.0)).powf(STEEPNESS);
            }
        }
        Some(counts)
    }

    /// The seconds in each lane. Where none waits, its number of tasks still tells lanes apart.
    fn waiting(&self, step: &Step) -> Vec<f64> {
        let lanes = (0..self.machines.lanes.len()).map(|lane| step.trial().lane(lane));
        lanes
            .map(|lane| lane.waited + f64::from(lane.tasks))
            .collect()
    }

    /// That serve each lane.
    fn slots(&self, counts: &[u32]) -> Vec<f64> {
        let mut slots = vec![0.0; self.machines.lanes.len()];
        for (class, &count) in self.machines.classes.iter().zip(counts) {
            class
                .lanes
                .iter()
                .for_each(|&lane| slots[lane] += f64::from(count) * f64::from(class.slots));
        }
        slots
    }

    /// The most promising first, by the waiting in a kind's lanes for each machine's worth of them.
    fn ranked(&self, waiting: &[f64], counts: &[u32], direction: Direction) -> Vec<&[usize]> {
        let slots = self.slots(counts);
        let pressure = |kind: &[usize]| {
            let class = &self.machines.classes[kind[0]];
            let each = class
                .lanes
                .iter()
                .map(|&lane| waiting[lane] / slots[lane].max(1.0));
            let price = class.price.filter(|&price| price > 0.0).unwrap_or(1.0);
            each.sum::<f64>() * f64::from(class.slots) / class.slowness / price
        };
        let mut kinds = Vec::from_iter(self.kinds.iter().map(|kind| (pressure(kind), &kind[..])));
        kinds.sort_by(|a, b| match direction {
            Direction::More => b.0.total_cmp(&a.0),
            Direction::Fewer => a.0.total_cmp(&b.0),
        });
        kinds.into_iter().map(|(_, kind)| kind).collect()
    }
}
