//! How long tasks take: on which machines they are slower, and how long those that were cut short would
//! have been.

use std::collections::BTreeMap;

use crate::fit::{PastTask, Sample};
use crate::record::{Name, Span};
use crate::replay::{Task, Width};
use crate::stats::{self, Random, ratio, round};

/// A machine is slower or faster only if by this share, and by this many standard errors.
const CLEARLY_OTHER: (f64, f64) = (0.05, 4.0);
const FEWEST_RUNS: f64 = 20.0;
const ROUNDS: usize = 20;

/// The runs of one job on one machine, by the logarithms of their lengths.
#[derive(Clone, Copy, Default)]
struct Cell {
    runs: f64,
    sum: f64,
    squares: f64,
}

/// Tasks of one name can differ with their labels and their width.
type Job = (u16, Name, Width);

fn job_of(task: &Task) -> Job {
    (task.lane, task.label, task.width)
}

/// It ran to its own end.
fn is_whole(job: &PastTask) -> bool {
    job.whole && job.task.cancellation.length == Span::ZERO
}

/// For each machine, how many times their usual length its tasks take. Only jobs that ran on several
/// machines tell: it is a two-way fixed-effects estimate.
pub(super) fn slowness(jobs: &[PastTask], places: &[usize], machines: usize) -> Vec<f64> {
    let mut by_job: BTreeMap<Job, BTreeMap<usize, Cell>> = BTreeMap::new();
    for (job, &place) in jobs.iter().zip(places).filter(|(job, _)| is_whole(job)) {
        let cell = by_job
            .entry(job_of(&job.task))
            .or_default()
            .entry(place)
            .or_default();
        let length = job.task.duration.as_secs().max(1.0).ln();
        *cell = Cell {
            runs: cell.runs + 1.0,
            sum: cell.sum + length,
            squares: cell.squares + length * length,
        };
    }
    let shared = by_job.into_values().filter(|cells| cells.len() > 1);
    let shared = Vec::from_iter(shared.map(Vec::from_iter));
    let (mut effects, mut totals) = (vec![0.0; machines], Vec::new());
    for _ in 0..ROUNDS {
        totals = vec![Cell::default(); machines];
        for cells in &shared {
            let rest = cells
                .iter()
                .map(|(place, cell)| cell.sum - cell.runs * effects[*place]);
            let usual = ratio(rest.sum(), cells.iter().map(|(_, cell)| cell.runs).sum());
            for (place, cell) in cells {
                let total = &mut totals[*place];
                total.runs += cell.runs;
                total.sum += cell.sum - cell.runs * usual;
                total.squares += cell.squares - 2.0 * usual * cell.sum + cell.runs * usual * usual;
            }
        }
        effects = totals
            .iter()
            .map(|total| total.sum / total.runs.max(1.0))
            .collect();
    }
    let mut known = Vec::from_iter(
        (0..machines)
            .filter(|&one| totals[one].runs >= FEWEST_RUNS)
            .map(|one| effects[one]),
    );
    known.sort_by(f64::total_cmp);
    let middle = stats::quantile(&known, 0.5).unwrap_or_default();
    let of_machine = |(effect, total): (&f64, &Cell)| {
        let error = ratio(
            ratio(total.squares, total.runs) - effect * effect,
            total.runs,
        )
        .max(0.0)
        .sqrt();
        let is_clear = (effect - middle).abs() > CLEARLY_OTHER.0.max(CLEARLY_OTHER.1 * error);
        match is_clear && total.runs >= FEWEST_RUNS {
            true => round((effect - middle).exp(), 2).max(0.01),
            false => 1.0,
        }
    };
    effects.iter().zip(&totals).map(of_machine).collect()
}

/// The tasks at the usual machine's speed, with those that were cancelled in the queue. One whose own
/// length is not known takes that of a namesake.
pub(super) fn tasks(
    sample: &Sample<'_>,
    jobs: &[PastTask],
    places: &[usize],
    slowness: &[f64],
) -> Vec<Task> {
    let at_usual_speed = |(job, &place): (&PastTask, &usize)| Task {
        duration: Span::from_secs(job.task.duration.as_secs() / slowness[place]),
        ..job.task
    };
    let mut tasks = Vec::from_iter(jobs.iter().zip(places).map(at_usual_speed));
    let mut namesakes: BTreeMap<Option<Job>, Vec<Span>> = BTreeMap::new();
    for (task, _) in tasks.iter().zip(jobs).filter(|(_, job)| is_whole(job)) {
        for key in [Some(job_of(task)), None] {
            namesakes.entry(key).or_default().push(task.duration);
        }
    }
    let mut random = Random::new(0);
    let mut drawn = |task: &Task| {
        let lengths = namesakes.get(&Some(job_of(task))).or(namesakes.get(&None));
        lengths.map_or(Span::ZERO, |lengths| lengths[random.below(lengths.len())])
    };
    for (task, job) in tasks.iter_mut().zip(jobs) {
        let is_cut_by_window = job.started == sample.window.since;
        if task.cancellation.length > Span::ZERO {
            task.cancellation.length = drawn(task).max(task.duration);
        } else if !job.whole && !is_cut_by_window && !has_end(sample, task) {
            task.duration = drawn(task);
        }
    }
    let history = sample.history;
    for (id, wait) in crate::waste::abandoned(history, sample.window) {
        let run = history.runs_of(id).first();
        let mut task = Task {
            arrival: wait.since,
            lane: history.lane_of(id) as u16,
            width: Width {
                slots: history.slots_of(id),
                ..Width::default()
            },
            ..run.map(crate::fit::work::described).unwrap_or_default()
        };
        (task.duration, task.cancellation.after) = (drawn(&task), wait.length());
        tasks.extend((wait.length() > Span::ZERO).then_some(task));
    }
    tasks
}

fn has_end(sample: &Sample<'_>, task: &Task) -> bool {
    (sample.history.runs_of(task.id).iter()).all(|run| run.resolved.is_some())
}
