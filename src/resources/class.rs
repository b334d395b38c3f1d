//! What the jobs of one class asked for and used.

use serde::{Deserialize, Serialize};

use super::lost::Lost;
use super::request::{Overcommit, Request};
use super::stuck::{Stuck, StuckJob};
use super::{GIB, Measured, Question};
use crate::flaw::Flaw;
use crate::record::{Names, Window};
use crate::stats::{self, Histogram, percent, quantile, round};

/// With fewer jobs in a period, its percentile is mostly chance.
const FEWEST_FOR_DRIFT: usize = 20;
/// Beyond one job in this many, those whose memory is only partly known could decide the request.
const ONE_PARTIAL_IN: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Class {
    pub class: String,
    pub jobs: usize,
    /// Those behind the distributions, the hours and the request.
    pub counted: usize,
    /// Those that were ended for want of memory. The request counts each as needing more than any
    /// other.
    #[serde(default)]
    pub out_of_memory: usize,
    pub empty_pilots: usize,
    /// The commonest request.
    pub cores_requested: u32,
    pub lifetime_hours: Option<Distribution>,
    pub peak_memory_gib: Option<Distribution>,
    pub mean_cores: Option<Distribution>,
    /// Of all its jobs that ended, however they did.
    pub core_hours_held: Option<f64>,
    /// Each pair is over the jobs whose use is known, or over all if none is.
    pub core_hours_requested: f64,
    pub core_hours_used: Option<f64>,
    pub gib_hours_requested: f64,
    /// Each job's peak, for its whole life.
    pub gib_hours_used: f64,
    pub jobs_over_their_cores: usize,
    /// The middles of two distinct bands of peak memory, which deserve a request each.
    pub two_peaks_gib: Option<[f64; 2]>,
    pub request: Option<Request>,
    /// Why there is no request, though memory was recorded.
    pub withheld: Option<String>,
    pub overcommit: Option<Overcommit>,
    pub stuck: Stuck,
    pub drift: Option<Drift>,
    /// With any, its counts and hours are only those of the jobs that could be read.
    #[serde(default)]
    pub flaws: Vec<Flaw>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Distribution {
    pub median: f64,
    pub p95: f64,
    pub max: f64,
    pub histogram: Histogram,
}

/// The advised memory per core, in the previous period and in the latest.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Drift {
    pub previous_gib_per_core: f64,
    pub latest_gib_per_core: f64,
    pub change_percent: f64,
    /// It moved by a tenth or more.
    pub advice_changes: bool,
}

pub(super) fn in_order(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

impl Distribution {
    fn of(sorted: &[f64]) -> Option<Distribution> {
        const WIDTHS: [f64; 15] = [
            0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1., 2., 4., 8., 16., 32., 64., 128., 256.,
        ];
        let at = |share| quantile(sorted, share).map(|value| round(value, 4));
        Some(Distribution {
            median: at(0.5)?,
            p95: at(0.95)?,
            max: at(1.0)?,
            histogram: Histogram::of(sorted.iter().copied(), &WIDTHS)?,
        })
    }
}

impl Class {
    /// `jobs` are those in the window, and `ever` all of the class. Also returns those stuck now.
    pub(super) fn of(
        name: &str,
        jobs: &[&Measured<'_>],
        ever: &[Measured<'_>],
        periods: [Window; 2],
        question: &Question,
        names: &Names,
    ) -> (Class, Vec<StuckJob>) {
        let counts = |job: &&Measured<'_>| {
            let wanted = job.job.succeeded || job.only_sampled || question.all_jobs;
            wanted && job.has_run() && !job.is_empty_pilot()
        };
        let counted: Vec<&Measured<'_>> = jobs.iter().copied().filter(counts).collect();
        let values = |value: fn(&Measured<'_>) -> Option<f64>| {
            in_order(counted.iter().filter_map(|job| value(job)))
        };
        let total = |value: &dyn Fn(&Measured<'_>) -> Option<f64>| {
            counted
                .iter()
                .filter_map(|job| value(job))
                .reduce(|a, b| a + b)
                .map(|sum| round(sum, 4))
        };
        let with_both = |job: &Measured<'_>| {
            let (asked, peak) = (job.job.requested_memory? as f64 / GIB, job.peak_gib()?);
            Some([asked, peak].map(|gib| gib * job.wall.as_hours()))
        };
        let peaks = values(|job| job.peak_gib());
        let usual_cores =
            |jobs: &[&Measured<'_>]| stats::commonest(jobs.iter().map(|job| job.cores()));
        let cores_requested = usual_cores(&counted)
            .or_else(|| usual_cores(jobs))
            .unwrap_or(1);
        let (stuck, stuck_now) = Stuck::of(name, jobs, question.stall, names);
        let partial = counted
            .iter()
            .filter(|job| job.peak.is_none() && job.job.peak_memory.is_some())
            .count();
        let withheld = (partial * ONE_PARTIAL_IN > counted.len()).then(|| {
            format!(
                "No request is given: for {partial} of these jobs, the recorded memory is that \
                 of one task or one node, and the number of tasks is not known. Export the \
                 steps with the NTasks column."
            )
        });
        let limit_hours = stuck.length_rule.map(|rule| rule.limit_hours);
        let shows_need = |job: &&Measured<'_>| counts(job) || job.is_out_of_memory;
        let needy: Vec<&Measured<'_>> = jobs.iter().copied().filter(shows_need).collect();
        let request = Request::of(&needy, cores_requested, question, limit_hours)
            .filter(|_| withheld.is_none());
        let out_of_memory = needy.iter().filter(|job| job.is_out_of_memory).count();
        let withheld = withheld.or((request.is_none() && out_of_memory > 0).then(|| {
            format!(
                "No request is given: {out_of_memory} of these jobs ran out of memory, so they \
                 need more than they asked for, and no record says how much. Raise their request \
                 until they finish, and ask again."
            )
        }));
        let ended = jobs.iter().filter(|job| job.job.ended.is_some());

        let need = |period: Window| {
            let jobs: Vec<_> = ever
                .iter()
                .filter(shows_need)
                .filter(|job| job.time().is_some_and(|at| period.contains(at)))
                .collect();
            Request::gib_per_core(&jobs, question.percentile)
                .filter(|_| jobs.len() >= FEWEST_FOR_DRIFT)
        };
        let drift = need(periods[0])
            .zip(need(periods[1]))
            .map(|(previous, latest)| {
                let change_percent = percent(latest - previous, previous);
                Drift {
                    previous_gib_per_core: round(previous, 3),
                    latest_gib_per_core: round(latest, 3),
                    change_percent,
                    advice_changes: change_percent.abs() >= 10.0,
                }
            });
        let class = Class {
            class: name.to_owned(),
            jobs: jobs.len(),
            counted: counted.len(),
            out_of_memory,
            empty_pilots: jobs.iter().filter(|job| job.is_empty_pilot()).count(),
            cores_requested,
            lifetime_hours: Distribution::of(&values(|job| Some(job.wall.as_hours()))),
            peak_memory_gib: Distribution::of(&peaks),
            mean_cores: Distribution::of(&values(|job| job.mean_cores())),
            core_hours_held: Some(round(ended.map(|job| job.core_hours()).sum(), 4)),
            withheld,
            core_hours_requested: total(&|job| job.cpu.map(|_| job.core_hours()))
                .or(total(&|job| Some(job.core_hours())))
                .unwrap_or(0.0),
            core_hours_used: total(&|job| Some(job.cpu?.as_hours())),
            gib_hours_requested: total(&|job| Some(with_both(job)?[0])).unwrap_or(0.0),
            gib_hours_used: total(&|job| Some(with_both(job)?[1])).unwrap_or(0.0),
            // A tenth is allowed for the rounding of short jobs' times.
            jobs_over_their_cores: counted
                .iter()
                .filter(|job| {
                    job.job.cores.is_some() && job.mean_cores() > Some(1.1 * f64::from(job.cores()))
                })
                .count(),
            two_peaks_gib: two_peaks(&peaks),
            overcommit: request
                .as_ref()
                .and_then(|request| Overcommit::of(request, &counted, cores_requested, question)),
            request,
            stuck,
            drift,
            flaws: Vec::new(),
        };
        (class, stuck_now)
    }

    /// The jobs that are lost may be the very ones that need the most.
    pub(super) fn judged(self, lost: &Lost<'_>) -> Class {
        let flaws = lost.flaws();
        let Some(first) = flaws.first() else {
            return self;
        };
        Class {
            withheld: Some(format!("No request is given. {}", first.explained())),
            lifetime_hours: None,
            peak_memory_gib: None,
            mean_cores: None,
            core_hours_held: None,
            two_peaks_gib: None,
            request: None,
            overcommit: None,
            drift: None,
            flaws,
            ..self
        }
    }
}

/// Splits where the two sides differ most (Otsu, 1979), and asks that few values lie at the split.
fn two_peaks(sorted: &[f64]) -> Option<[f64; 2]> {
    let (count, total) = (sorted.len(), sorted.iter().sum::<f64>());
    let sums = sorted.iter().scan(0.0, |sum, value| {
        *sum += value;
        Some(*sum)
    });
    let separation = |(low, sum): &(usize, f64)| {
        let (lows, highs) = (*low as f64, (count - low) as f64);
        lows * highs * ((total - sum) / highs - sum / lows).powi(2)
    };
    let splits = (1..)
        .zip(sums)
        .filter(|&(low, _)| count >= 50 && low * 10 >= count && (count - low) * 10 >= count);
    let (low, _) = splits.max_by(|a, b| separation(a).total_cmp(&separation(b)))?;
    let middles = [
        quantile(&sorted[..low], 0.5)?,
        quantile(&sorted[low..], 0.5)?,
    ];
    let reach = (middles[1] - middles[0]) / 8.0;
    let near = |centre: f64| {
        sorted.partition_point(|&value| value <= centre + reach)
            - sorted.partition_point(|&value| value < centre - reach)
    };
    let is_valley =
        2 * near(middles[0].midpoint(middles[1])) < near(middles[0]).min(near(middles[1]));
    (is_valley && middles[1] > 1.5 * middles[0]).then(|| middles.map(|middle| round(middle, 2)))
}
