//! The extra time that a machine's first task takes, as its caches are empty.

use std::collections::BTreeMap;

use super::{Found, PastTask, Sample};
use crate::config::Given;
use crate::fact;
use crate::record::{Name, Span};
use crate::stats;

/// A cold start needs about this many pairs of a first and a later run.
const FEWEST_PAIRS: f64 = 10.0;
/// This many still bound it.
const FEWEST_FOR_BOUND: f64 = 3.0;
/// Under this many standard errors it is as likely to be chance, and would only add noise.
const SIGNIFICANT: f64 = 2.0;
/// A label's own scatter is known from this many runs.
const FEWEST_FOR_SCATTER: usize = 10;
/// Two estimates of one length lie within this many standard errors of each other.
const AGREEING: f64 = 2.0;

pub(super) fn of(sample: &Sample<'_>, jobs: &[PastTask], given: &Given<'_>) -> Found<Span> {
    Found::of(
        &fact::COLD_START,
        given,
        sample.evidence.and_then(|_| measure_cold_start(jobs)),
    )
}

/// With the cold start taken out, if it was a first run.
pub(super) fn warmed(mut job: PastTask, cold_start: Span) -> PastTask {
    if job.first {
        job.task.duration = (job.task.duration - cold_start).max(Span::ZERO);
    }
    job
}

/// How much longer first runs take than later ones of the same label: a fixed-effects estimate.
fn measure_cold_start(jobs: &[PastTask]) -> Option<Found<Span>> {
    let labelled = jobs.iter().filter(|job| !job.task.label.is_none());
    let contrasts = Contrast::all(labelled.map(|&job| (job.task.label, job)));
    let by_runs = Extra::by_runs(&contrasts, FEWEST_PAIRS)?;
    // Steady labels show it far more exactly, unless it differs between kinds of work.
    let agrees = |sharp: &Extra| {
        sharp.error < by_runs.error
            && (sharp.seconds - by_runs.seconds).abs() <= AGREEING * by_runs.error
    };
    let Extra {
        seconds: extra,
        error,
        labels,
    } = Extra::by_precision(&contrasts)
        .filter(agrees)
        .unwrap_or(by_runs);
    let detail = format!(
        "first runs take {extra:+.0} s (standard error {error:.0} s) against later ones, over \
         {labels} labels"
    );
    Some(match extra > SIGNIFICANT * error {
        true => Found::measured(Span::from_secs(extra.round()), detail),
        false if extra > 0.0 => Found::fitted(Span::ZERO, format!("{detail}, which may be chance")),
        false => Found::measured(Span::ZERO, detail),
    })
}

/// Without labels, first runs may be longer as they are other work. So this is only a bound.
pub(super) fn longest(jobs: impl Iterator<Item = PastTask>) -> Option<Span> {
    let contrasts = Contrast::all(jobs.map(|job| (Name::NONE, job)));
    let extra = Extra::by_runs(&contrasts, FEWEST_FOR_BOUND)?;
    Some(Span::from_secs((extra.seconds + extra.error).round())).filter(|&most| most > Span::ZERO)
}

/// One label's first runs against its later ones.
struct Contrast {
    /// The lengths of the later runs, and of the first ones.
    seconds: [Vec<f64>; 2],
}

impl Contrast {
    fn all(jobs: impl Iterator<Item = (Name, PastTask)>) -> Vec<Contrast> {
        let mut by_label: BTreeMap<Name, [Vec<f64>; 2]> = BTreeMap::new();
        for (label, job) in jobs.filter(|(_, job)| job.whole) {
            by_label.entry(label).or_default()[usize::from(job.first)]
                .push(job.task.duration.as_secs());
        }
        let with_both = by_label
            .into_values()
            .filter(|sides| !sides.iter().any(Vec::is_empty));
        with_both.map(|seconds| Contrast { seconds }).collect()
    }

    fn extra(&self) -> f64 {
        let [later, first] = self
            .seconds
            .each_ref()
            .map(|side| stats::mean(side.iter().copied()));
        first - later
    }

    fn counts(&self) -> [f64; 2] {
        self.seconds.each_ref().map(|side| side.len() as f64)
    }

    /// As many pairs of a first and a later run would tell as much, twice over.
    fn pairs(&self) -> f64 {
        let [laters, firsts] = self.counts();
        laters * firsts / (laters + firsts)
    }

    fn variance(&self) -> f64 {
        let of_mean = |side: &Vec<f64>| stats::variance(side) / side.len() as f64;
        self.seconds.iter().map(of_mean).sum()
    }

    /// The same if both sides scatter alike, which a side with few runs cannot show to be less.
    fn pooled_variance(&self) -> f64 {
        let squares = |side: &Vec<f64>| stats::variance(side) * (side.len() - 1) as f64;
        let runs: f64 = self.counts().iter().sum();
        // Times are rounded to the second.
        (self.seconds.iter().map(squares).sum::<f64>() / (runs - 2.0)).max(1.0) / self.pairs()
    }
}

/// How much longer first runs take, over several labels.
struct Extra {
    seconds: f64,
    /// The standard error.
    error: f64,
    labels: usize,
}

impl Extra {
    /// Each label's extra time comes with its weight and its variance.
    fn of(labels: Vec<(f64, f64, f64)>) -> Extra {
        let sum = |term: fn(&(f64, f64, f64)) -> f64| labels.iter().map(term).sum::<f64>();
        let weights = sum(|&(_, weight, _)| weight);
        Extra {
            seconds: sum(|&(extra, weight, _)| weight * extra) / weights,
            error: sum(|&(_, weight, variance)| weight * weight * variance).sqrt() / weights,
            labels: labels.len(),
        }
    }

    fn by_runs(contrasts: &[Contrast], fewest_pairs: f64) -> Option<Extra> {
        let weighed = |one: &Contrast| (one.extra(), one.pairs(), one.variance());
        (contrasts.iter().map(Contrast::pairs).sum::<f64>() >= fewest_pairs)
            .then(|| Extra::of(contrasts.iter().map(weighed).collect()))
    }

    fn by_precision(contrasts: &[Contrast]) -> Option<Extra> {
        let has_enough =
            |one: &&Contrast| one.seconds.iter().flatten().count() >= FEWEST_FOR_SCATTER;
        let known = || contrasts.iter().filter(has_enough);
        let weighed = |one: &Contrast| {
            (
                one.extra(),
                one.pooled_variance().recip(),
                one.pooled_variance(),
            )
        };
        (known().map(Contrast::pairs).sum::<f64>() >= FEWEST_PAIRS)
            .then(|| Extra::of(known().map(weighed).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Time, WorkerId};
    use crate::replay::Task;

    /// Each row is how many runs, whether they came first, and their length.
    fn runs(rows: &[(usize, bool, i64)]) -> Vec<PastTask> {
        let run = |first, seconds| PastTask {
            task: Task {
                duration: Span::secs(seconds),
                ..Task::default()
            },
            started: Time(0),
            scheduled: true,
            first,
            whole: true,
            worker: WorkerId::default(),
            size: Name::NONE,
        };
        let each = |&(count, first, seconds)| std::iter::repeat_n(run(first, seconds), count);
        rows.iter().flat_map(each).collect()
    }

    #[test]
    fn without_labels_first_runs_bound_the_cold_start() {
        for (rows, most) in [
            (&[(50, true, 400), (50, false, 100)][..], Some(300)),
            // Its standard error of 10 s is added.
            (
                &[(50, true, 300), (50, true, 500), (50, false, 100)],
                Some(310),
            ),
            (&[(50, true, 100), (50, false, 400)], None),
            (&[(2, true, 400), (50, false, 100)], None),
        ] {
            let runs = runs(rows);
            assert_eq!(
                longest(runs.iter().copied()),
                most.map(Span::secs),
                "{rows:?}"
            );
            assert!(measure_cold_start(&runs).is_none());
        }
    }

    #[test]
    fn steady_labels_decide_unless_the_cold_start_differs_by_label() {
        let mut names = crate::record::Names::default();
        let mut labelled = |label: &str, rows: &[(usize, bool, i64)]| {
            let (label, mut runs) = (names.intern(label), runs(rows));
            runs.iter_mut().for_each(|run| run.task.label = label);
            runs
        };
        let steady = labelled("lint", &[(40, true, 85), (40, false, 60)]);
        for (extra, found) in [(100, 25), (1000, 513)] {
            let [short, long] = [600, 1800];
            let firsts = [(20, true, short + extra), (20, true, long + extra)];
            let laters = [(20, false, short), (20, false, long)];
            let all = [labelled("e2e", &[firsts, laters].concat()), steady.clone()].concat();
            assert_eq!(measure_cold_start(&all).unwrap().value, Span::secs(found));
        }
    }
}
