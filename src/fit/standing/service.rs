//! How machines take tasks from the queue: in what order, and how soon.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::fit::{Found, PastTask, Sample};
use crate::record::{Span, Time};
use crate::replay::ServiceOrder;
use crate::stats::{self, ratio};
use crate::timeline::{Inventory, Stint};
use crate::waste::Wait;

/// With fewer choices that could have gone otherwise, tasks are taken to be served in turn.
const FEWEST_CHOICES: f64 = 20.0;
/// A lane goes ahead in a tie if it does so this many times as often as not.
const CLEARLY: f64 = 3.0;
/// Beyond this many, further choices add nothing to the estimate.
const ENOUGH_CHOICES: usize = 20_000;

/// Tasks that became ready in one second rank alike, as their records cannot order them.
type Rank = (Reverse<i64>, Time);

/// How many tasks of each rank are waiting in a lane.
#[derive(Clone, Default)]
struct Lane {
    ranks: BTreeMap<Rank, usize>,
    tasks: usize,
}

/// How often one end of the queue was taken, and how often chance would have taken it.
#[derive(Default)]
struct Tally {
    taken: f64,
    by_chance: f64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Move {
    Joins,
    /// It is taken by the machine at this place.
    Starts(usize),
    Leaves,
}

pub(super) struct Discipline {
    pub order: Found<ServiceOrder>,
    /// For each lane, where its tasks stand among others that became ready with them: -1 for ahead, 1 for
    /// behind, and 0 where that is not clear.
    pub places_in_a_tie: Vec<i8>,
}

pub(super) fn discipline(
    sample: &Sample<'_>,
    jobs: &[PastTask],
    places: &[usize],
    inventory: &Inventory,
) -> Discipline {
    let history = sample.history;
    let rank = |priority, arrival: Time| (Reverse(priority), arrival.floor(Span::SECOND));
    let mut moves = Vec::new();
    for (job, &place) in jobs
        .iter()
        .zip(places)
        .filter(|(job, _)| job.task.arrival < job.started)
    {
        let (lane, rank) = (
            usize::from(job.task.lane),
            rank(job.task.priority, job.task.arrival),
        );
        moves.extend([
            (job.task.arrival, Move::Joins, rank, lane),
            (job.started, Move::Starts(place), rank, lane),
        ]);
    }
    for (id, wait) in
        crate::waste::abandoned(history, sample.window).filter(|one| one.1.since < one.1.until)
    {
        let priority = history.runs_of(id).first().and_then(|run| run.priority);
        let (lane, rank) = (history.lane_of(id), rank(priority.unwrap_or(0), wait.since));
        moves.extend([
            (wait.since, Move::Joins, rank, lane),
            (wait.until, Move::Leaves, rank, lane),
        ]);
    }
    // Of those that start at one instant, the first in the queue is taken to have gone first.
    moves.sort_unstable_by_key(|&(at, change, rank, lane)| {
        (at, change != Move::Joins, rank, change, lane)
    });
    let mut served = vec![Vec::new(); inventory.machines.len()];
    for (place, lane) in inventory.lanes.iter().enumerate() {
        lane.machines
            .iter()
            .for_each(|&machine| served[machine].push(place));
    }

    let (mut lanes, stride) = (
        vec![Lane::default(); inventory.lanes.len()],
        1 + jobs.len() / ENOUGH_CHOICES,
    );
    let (mut first, mut last, mut choices, mut starts) =
        (Tally::default(), Tally::default(), 0.0, 0_usize);
    // How often each lane won one, and lost one.
    let mut ties = vec![(0.0, 0.0); lanes.len()];
    let (mut winners, mut now): (Vec<(usize, usize, Rank)>, _) = (Vec::new(), Time(0));
    for (at, change, rank, lane) in moves {
        // Only a task that is left waiting has lost.
        let has_moved_on = std::mem::replace(&mut now, at) < at;
        for (machine, lane, rank) in winners.drain(..if has_moved_on { winners.len() } else { 0 }) {
            let is_rival =
                |&&other: &&usize| other != lane && lanes[other].ranks.contains_key(&rank);
            for &rival in served[machine].iter().filter(is_rival) {
                (ties[lane].0, ties[rival].1) = (ties[lane].0 + 1.0, ties[rival].1 + 1.0);
            }
        }
        starts += usize::from(matches!(change, Move::Starts(_)));
        if let Move::Starts(machine) = change
            && starts.is_multiple_of(stride)
        {
            let open = || served[machine].iter().map(|&lane| &lanes[lane]);
            winners.push((machine, lane, rank));
            let ends = || {
                open()
                    .flat_map(|lane| [lane.ranks.first_key_value(), lane.ranks.last_key_value()])
                    .flatten()
            };
            let (head, tail) = (
                ends().map(|end| *end.0).min(),
                ends().map(|end| *end.0).max(),
            );
            if let Some((head, tail)) = head.zip(tail).filter(|(head, tail)| head != tail) {
                let waiting: usize = open().map(|lane| lane.tasks).sum();
                for (tally, end) in [(&mut first, head), (&mut last, tail)] {
                    let alike: usize = open().filter_map(|lane| lane.ranks.get(&end)).sum();
                    tally.taken += f64::from(rank == end);
                    tally.by_chance += alike as f64 / waiting as f64;
                }
                choices += 1.0;
            }
        }
        lanes[lane].note(rank, change == Move::Joins);
    }
    let place = |(won, lost): (f64, f64)| match won + lost >= FEWEST_CHOICES {
        true => i8::from(lost > CLEARLY * won) - i8::from(won > CLEARLY * lost),
        false => 0,
    };
    Discipline {
        order: order(&first, &last, choices),
        places_in_a_tie: ties.into_iter().map(place).collect(),
    }
}

fn order(first: &Tally, last: &Tally, choices: f64) -> Found<ServiceOrder> {
    if choices < FEWEST_CHOICES {
        let in_turn = ServiceOrder {
            oldest: 1.0,
            newest: 0.0,
        };
        return Found::assumed(in_turn, "machines seldom had several tasks to choose from");
    }
    let others = |of: &dyn Fn(&Tally) -> f64| choices - of(first) - of(last);
    // Only a draw at random takes a task from between the ends, which gives the share of such draws.
    let at_random = match others(&|tally| tally.by_chance) >= FEWEST_CHOICES {
        true => ratio(
            others(&|tally| tally.taken),
            others(&|tally| tally.by_chance),
        ),
        false => ratio(choices - first.taken, choices - first.by_chance),
    };
    let chance = |tally: &Tally| {
        ((tally.taken - at_random.min(1.0) * tally.by_chance) / choices).clamp(0.0, 1.0)
    };
    let detail = format!(
        "in {choices} choices a machine took the first task {:.0}% of the time, where chance gives {:.0}%",
        stats::percent(first.taken, choices),
        stats::percent(first.by_chance, choices)
    );
    Found::fitted(
        ServiceOrder {
            oldest: chance(first),
            newest: chance(last),
        },
        detail,
    )
}

impl Lane {
    fn note(&mut self, rank: Rank, joins: bool) {
        let alike = self.ranks.entry(rank).or_default();
        match joins {
            true => (*alike, self.tasks) = (*alike + 1, self.tasks + 1),
            false => (*alike, self.tasks) = (alike.saturating_sub(1), self.tasks.saturating_sub(1)),
        }
        if *alike == 0 {
            self.ranks.remove(&rank);
        }
    }
}

/// The pick-up and the clean-up.
pub(super) fn handover(sample: &Sample<'_>, inventory: &Inventory) -> [Found<Span>; 2] {
    let (mut pick_ups, mut gaps) = (Vec::new(), Vec::new());
    for life in &sample.lives {
        let slots = sample
            .history
            .machine(life)
            .map_or(1, |machine| machine.slots as usize);
        let mut running: Vec<Time> = Vec::new();
        let mut last_end = life.start;
        for stint @ &Stint { start, finish, .. } in &life.stints {
            last_end = running
                .extract_if(.., |end| *end <= start)
                .fold(last_end, Time::max);
            let wait =
                Wait::of(sample.history, life, stint).filter(|_| sample.window.contains(start));
            match wait {
                Some(wait) if wait.since >= last_end => pick_ups.push(wait.length),
                Some(_)
                    if running.len() + usize::from(sample.history.slots_of(stint.task))
                        >= slots =>
                {
                    gaps.push(start - last_end)
                }
                _ => {}
            }
            running.push(finish);
        }
    }
    for lengths in [&mut pick_ups, &mut gaps] {
        lengths.retain(|&length| length <= inventory.longest_handover);
    }
    let gap = gaps
        .first()
        .map(|_| Span::from_secs(stats::mean(gaps.iter().map(|gap| gap.as_secs()))));
    let pick_up = stats::median(pick_ups).unwrap_or_default();
    [
        Found::measured(
            pick_up,
            "the median wait of the tasks that found their machine free",
        ),
        Found::measured(
            (gap.unwrap_or_default() - pick_up).max(Span::ZERO),
            "the rest of the mean gap before a task that was already waiting",
        ),
    ]
}
