//! How many machines of each kind to have, for each of the things that a user can ask.

use super::walk::{Direction, Step, Walker};
use crate::advice::candidate::mildness_of;
use crate::advice::goal::Goal;
use crate::advice::select::{self, Score};
use crate::record::Span;
use crate::stats::{self, percent};

/// The queue is the problem where the p95 wait is this long, and one more machine takes this share off
/// the mean.
const LONG_QUEUE: (Span, f64) = (Span::secs(30 * 60), 0.1);
/// The share by which a replay's p95 may be short of the true one.
const P95_ERROR: f64 = 0.1;
/// So that no set of labels starves behind a good mean, one with this many tasks may lose only this many
/// times the budget.
const LANE_SLACK: (u32, f64) = (20, 5.0);
/// Waits are those of the tasks that ran, so only this share more may be cancelled in the queue.
const MORE_CANCELLED: f64 = 0.01;
/// A machine that takes less than this share off the waits is of no use.
const LEAST_GAIN: f64 = 0.01;
/// How many steps beyond today a chart shows, where none is advised.
const SHOWN_STEPS: u32 = 3;

pub(super) struct Plan {
    /// `None` is to keep today's machines.
    pub advised: Option<Step>,
    /// Cautious, balanced and cheapest, where machines can go within a budget.
    pub options: Vec<Option<Step>>,
    pub reason: String,
    /// Every size that was settled on along the way.
    pub curve: Vec<Step>,
}

pub(super) struct Planner<'a> {
    pub walker: Walker<'a>,
    pub goal: Goal<'a>,
}

impl Planner<'_> {
    /// `asks_to_shed` says that the user gave a budget or chose an option.
    pub fn plan(&self, asks_to_shed: bool) -> Plan {
        let mut plan = match self.goal.wait_cost {
            _ if self.misses_target() => self.meet_target(),
            Some(cost) => self.weigh_waiting(cost),
            None if self.goal.target.is_some() || asks_to_shed => self.shed(),
            None => self.relieve_queue().unwrap_or_else(|| self.shed()),
        };
        let today = &self.walker.today;
        for direction in [Direction::More, Direction::Fewer] {
            let lies_there = |step: &Step| {
                (step.machines() > today.machines()) == (direction == Direction::More)
            };
            if !plan.curve.iter().any(lies_there) {
                let nearest = self
                    .walker
                    .neighbours(today, direction, self.walker.breadth())
                    .into_iter();
                let nearest = nearest.map(|counts| self.walker.sketch(counts));
                plan.curve
                    .extend(nearest.min_by(|a, b| a.mean_s().total_cmp(&b.mean_s())));
            }
        }
        // The firmer replay of a size stands for it.
        let firm = plan.advised.iter().chain(plan.options.iter().flatten());
        plan.curve
            .splice(..0, [today].into_iter().chain(firm).cloned());
        plan.curve.sort_by_key(Step::machines);
        plan.curve.dedup_by_key(|step| step.machines());
        plan
    }

    /// What an hour of these machines costs, or their number where some have no price.
    pub fn price(&self, counts: &[u32]) -> f64 {
        let classes = self.walker.machines.classes.iter().zip(counts);
        let priced = classes.map(|(class, &count)| Some(class.price? * f64::from(count)));
        (priced.sum::<Option<f64>>().filter(|&price| price > 0.0))
            .unwrap_or(counts.iter().sum::<u32>().into())
    }

    /// The most that the p95 wait is expected to be: higher than any model has it, by as much as the replay
    /// fell short of the history.
    pub fn expected_p95(&self, step: &Step) -> f64 {
        let (fit, today) = (self.walker.fit, &self.walker.today);
        let observed = fit
            .observed
            .as_ref()
            .and_then(|seen| seen.wait_p95_s)
            .unwrap_or_default();
        let (_, past) = fit.as_it_was(today.trial());
        if step.counts == today.counts && std::ptr::eq(past, today.trial()) {
            return observed;
        }
        let shortfall = stats::ratio(observed, past.figures.wait_p95_s.unwrap_or_default());
        let of_chance = step.estimate.highest_p95_s * shortfall.clamp(1.0, 2.0);
        of_chance.max(step.p95_s() * (1.0 + P95_ERROR))
    }

    pub fn misses_target(&self) -> bool {
        !self.meets_target(&self.walker.today)
    }

    fn meets_target(&self, step: &Step) -> bool {
        (self.goal.target).is_none_or(|target| self.expected_p95(step) <= target.as_secs())
    }

    /// Whether it keeps every limit that the user set.
    pub fn allows(&self, step: &Step) -> bool {
        let (today, budget) = (self.walker.today.trial(), self.goal.budget.as_secs());
        let cancelled = |step: &Step| step.trial().figures.cancelled_in_queue.unwrap_or(0) as f64;
        let tasks = self.walker.fit.model.workload.tasks.len() as f64;
        let lane_holds = |lane: usize| {
            let (before, after) = (today.lane(lane), step.trial().lane(lane));
            let most = LANE_SLACK.1 * self.goal.target.map_or(budget, Span::as_secs);
            before.tasks < LANE_SLACK.0 * today.outcomes.len() as u32
                || after.mean_wait_s() - before.mean_wait_s() <= most
        };
        let keeps_wait = match self.goal.target {
            Some(_) => self.meets_target(step),
            None => step.estimate.effect.worst_wait_s() <= budget,
        };
        keeps_wait
            && step.trial().stranded() <= today.stranded()
            && cancelled(step) <= cancelled(&self.walker.today) + MORE_CANCELLED * tasks
            && (0..self.walker.machines.lanes.len()).all(lane_holds)
    }

    /// Of a change in some figure, for each unit of the change in price.
    fn for_the_money(&self, last: &Step, next: &Step, figure: fn(&Step) -> f64) -> f64 {
        (figure(next) - figure(last))
            / (self.price(&next.counts) - self.price(&last.counts))
                .abs()
                .max(1e-9)
    }

    fn meet_target(&self) -> Plan {
        let (walker, limits) = (&self.walker, self.goal.limits());
        // With two lanes starved, one machine moves only the mean.
        let waits: fn(&Step) -> f64 = |step| step.p95_s() + step.mean_s();

        let is_futile = |last: &Step, next: &Step| {
            let added = f64::from(next.machines() - last.machines());
            let least = LEAST_GAIN.min(LEAST_GAIN * 10.0 * added / f64::from(last.machines()));
            waits(next) >= (1.0 - least) * waits(last)
        };
        // However cheap it is, a machine that is of no use comes last.
        let cost = |last: &Step, next: &Step| match is_futile(last, next) {
            true => waits(next),
            false => self.for_the_money(last, next, waits),
        };
        let path = walker.walk(Direction::More, cost, |last, next| {
            self.meets_target(next) || is_futile(last, next)
        });
        let mut curve = Vec::from_iter(path.steps.into_iter().chain(path.beyond.clone()));
        let reached = path.beyond.filter(|step| self.meets_target(step));
        let Some(advised) = reached.and_then(|step| self.confirmed(self.pruned(step))) else {
            let quickest = curve
                .iter()
                .map(Step::p95_s)
                .fold(walker.today.p95_s(), f64::min);
            return Plan {
                reason: format!(
                    "No number of machines that was tried runs the work {limits}. Today's p95 wait is \
                     {:.0} s, and more machines stop helping at about {quickest:.0} s. Raise the target.",
                    self.expected_p95(&walker.today)
                ),
                advised: None,
                options: Vec::new(),
                curve,
            };
        };
        let further = walker.neighbours(&advised, Direction::More, 1).into_iter();
        curve.extend(further.map(|counts| walker.sketch(counts)));
        Plan {
            reason: format!(
                "Today's p95 wait misses the target. Machines were added one kind at a time, each where it \
                 gained most, until the work ran {limits}. That leaves room for chance and for the \
                 replay's error."
            ),
            advised: Some(advised),
            options: Vec::new(),
            curve,
        }
    }

    /// Without any added machine that later ones made needless.
    fn pruned(&self, step: Step) -> Step {
        let (walker, today) = (&self.walker, &self.walker.today.counts);
        let added =
            Vec::from_iter((0..today.len()).filter(|&place| step.counts[place] > today[place]));
        let tried = added
            .iter()
            .take(if added.len() > 1 { walker.breadth() } else { 0 });
        tried.fold(step, |step, &place| {
            let mut counts = step.counts.clone();
            counts[place] -= 1;
            Some(walker.sketch(counts))
                .filter(|fewer| self.meets_target(fewer))
                .unwrap_or(step)
        })
    }

    /// With as many more as it takes for every model to meet the target.
    fn confirmed(&self, step: Step) -> Option<Step> {
        const MOST_TRIES: usize = 6;
        let next = |last: &Step| {
            let more = self
                .walker
                .neighbours(last, Direction::More, self.walker.breadth())
                .into_iter();
            let more = more.map(|counts| self.walker.sketch(counts));
            let cost =
                |next: &Step| self.for_the_money(last, next, |step| step.p95_s() + step.mean_s());
            let best = more.min_by(|a, b| {
                (self.meets_target(b).cmp(&self.meets_target(a))).then(cost(a).total_cmp(&cost(b)))
            })?;
            Some(self.walker.firm(&best.counts))
        };
        let mut step = self.walker.firm(&step.counts);
        for _ in 0..MOST_TRIES {
            if self.meets_target(&step) {
                return Some(step);
            }
            step = next(&step)?;
        }
        None
    }

    fn weigh_waiting(&self, wait_cost: f64) -> Plan {
        let (walker, hours) = (
            &self.walker,
            self.walker.machines.period.length().as_hours(),
        );
        let total = |step: &Step| {
            let waited = stats::mean(step.trial().outcomes.iter().map(|one| one.total().waited));
            self.price(&step.counts) * hours + wait_cost * waited / Span::HOUR.as_secs()
        };
        let is_worse = |last: &Step, next: &Step| total(next) >= total(last) || !self.allows(next);
        let paths = [Direction::More, Direction::Fewer]
            .map(|direction| walker.walk(direction, |_, next| total(next), is_worse));
        // A machine of the kind that was lacking can make one of another kind needless. A saving has one
        // price an hour, so such a swap is only for machines that cost alike.
        let prices = Vec::from_iter(walker.machines.classes.iter().map(|class| class.price));
        let grown = paths[0]
            .steps
            .last()
            .filter(|_| prices.windows(2).all(|pair| pair[0] == pair[1]));
        let swapped = grown.map(|grown| {
            walker.walk_from(grown, Direction::Fewer, |_, next| total(next), is_worse)
        });
        let ends = (paths.iter().chain(&swapped))
            .filter_map(|path| Some(walker.firm(&path.steps.last()?.counts)));
        let best = ends
            .filter(|end| self.allows(end))
            .min_by(|a, b| total(a).total_cmp(&total(b)));
        let advised = best.filter(|best| total(best) < (1.0 - LEAST_GAIN) * total(&walker.today));
        let limits = self.goal.limits();
        Plan {
            reason: match &advised {
                Some(best) => format!(
                    "Waiting has a price. Machines and waiting together then cost {:.0} in place of {:.0}, \
                     and no number that was tried costs less {limits}.",
                    total(best),
                    total(&walker.today)
                ),
                None => format!("No other number of machines costs clearly less {limits}."),
            },
            advised,
            options: Vec::new(),
            curve: paths
                .into_iter()
                .flat_map(|path| path.steps.into_iter().chain(path.beyond))
                .collect(),
        }
    }

    /// `None` unless the queue is the problem. One that only outages made is a matter for those.
    fn relieve_queue(&self) -> Option<Plan> {
        let (walker, long) = (&self.walker, LONG_QUEUE.0.as_secs());
        (walker.today.p95_s() >= long).then_some(())?;
        let has_outages = walker
            .machines
            .classes
            .iter()
            .any(|class| !class.outages.is_empty());
        let sound =
            has_outages.then(|| walker.fit.model.with_classes(|class| class.outages.clear()));
        let sound = sound.and_then(|model| model.trial(&model.current).figures.wait_p95_s);
        if let Some(p95) = sound.filter(|&p95| p95 < long) {
            return Some(Plan {
                reason: format!(
                    "The long waits come from outages: without them the p95 wait would be {p95:.0} s, and \
                     not {:.0} s. Mend those before changing the number of machines.",
                    walker.today.p95_s()
                ),
                advised: None,
                options: Vec::new(),
                curve: Vec::new(),
            });
        }
        let cost = |last: &Step, next: &Step| self.for_the_money(last, next, Step::mean_s);
        let is_helped = |step: &Step| step.mean_s() <= (1.0 - LONG_QUEUE.1) * walker.today.mean_s();
        let most = 2 * walker.today.machines() + SHOWN_STEPS;
        let first = walker.walk(Direction::More, cost, |_, next| {
            is_helped(next) || next.machines() > most
        });
        let advised = walker.firm(&first.beyond.filter(is_helped)?.counts);
        let mut curve = first.steps;
        let mut last = advised.clone();
        for _ in 1..SHOWN_STEPS {
            let more = walker
                .neighbours(&last, Direction::More, walker.breadth())
                .into_iter();
            let more = more.map(|counts| walker.sketch(counts));
            let Some(next) = more.min_by(|a, b| cost(&last, a).total_cmp(&cost(&last, b))) else {
                break;
            };
            curve.push(next.clone());
            last = next;
        }
        Some(Plan {
            reason: "The queue is this pool's problem, as 5% of its tasks wait over half an hour. This is \
                     the least that takes a tenth off the mean wait, of the kind that gains most. For the \
                     machines that meet a target, give --wait-p95."
                .into(),
            advised: Some(advised),
            options: Vec::new(),
            curve,
        })
    }

    fn shed(&self) -> Plan {
        let (walker, limits) = (&self.walker, self.goal.limits());
        let cost = |last: &Step, next: &Step| self.for_the_money(last, next, Step::mean_s);
        let path = walker.walk(Direction::Fewer, cost, |_, next| !self.allows(next));
        let (mut steps, whole) = (path.steps.clone(), self.price(&walker.today.counts));
        let mut are_firm = vec![false; steps.len()];
        let picks = loop {
            let score = |(place, step): (usize, &Step)| Score {
                place,
                saved_percent: percent(whole - self.price(&step.counts), whole),
                extra_wait_s: step.estimate.effect.extra_wait_s,
                size: 1,
                mildness: mildness_of(
                    walker.today.trial(),
                    step.trial(),
                    step.estimate.effect.worst_wait_s(),
                    1.0,
                ),
                clearly_saves: true,
            };
            let scores = Vec::from_iter(
                steps
                    .iter()
                    .enumerate()
                    .filter(|(_, step)| self.allows(step))
                    .map(score),
            );
            let picks = select::options(&scores).map(|pick| Some(pick?.place));
            match picks.into_iter().flatten().rfind(|&place| !are_firm[place]) {
                Some(place) => {
                    (steps[place], are_firm[place]) = (walker.firm(&steps[place].counts), true)
                }
                None => break picks,
            }
        };
        let options = picks.map(|pick| Some(steps[pick?].clone()));
        let (option, advised) = (
            self.goal.selector,
            options[self.goal.selector as usize].clone(),
        );
        let reason = match (&advised, &options[2]) {
            (Some(_), _) => format!(
                "This is the {} option. Machines were taken away one kind at a time, each the one that \
                 was missed least, {limits}. Every set of labels keeps a machine that has run it.",
                option.name()
            ),
            (None, Some(_)) => format!(
                "Every machine that could go makes the typical task wait longer, so the {} option is to \
                 change nothing.",
                option.name()
            ),
            (None, None) if path.beyond.is_none() && steps.is_empty() => {
                "No machine can go, as some tasks would have none left that has run them.".into()
            }
            (None, None) => format!("No machine can go {limits}."),
        };
        Plan {
            options: options[2].as_ref().map_or(Vec::new(), |_| options.to_vec()),
            curve: steps.into_iter().chain(path.beyond).collect(),
            advised,
            reason,
        }
    }
}
