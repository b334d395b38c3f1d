//! The request to make, and what a node would gain by it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::class::in_order;
use super::{GIB, JobShape, Measured, Question};
use crate::source::sizes::MIB;
use crate::stats::{self, Random, percent, quantile, ratio, round};

/// Enough to put a rate of one in a hundred within a fifth of itself.
const NODES_TRIED: usize = 10_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Request {
    /// Today's commonest.
    pub requested_gib_per_core: Option<f64>,
    /// At the chosen percentile.
    pub needed_gib_per_core: f64,
    /// Requested over needed.
    pub overcommit_factor: Option<f64>,
    /// For a job of the commonest core count, rounded up to 64 MiB.
    pub memory_mib: u64,
    pub cores: Option<u32>,
    pub exceeded_percent: f64,
    /// By scheduler.
    #[serde(flatten)]
    pub lines: BTreeMap<String, String>,
}

impl Request {
    /// `None` if jobs that ran out of memory reach down to the percentile, as their need is not
    /// known.
    pub(super) fn gib_per_core(jobs: &[&Measured<'_>], percentile: u8) -> Option<f64> {
        let need = |job: &&Measured<'_>| match job.is_out_of_memory {
            true => Some(f64::INFINITY),
            false => Some(job.peak_gib()? / f64::from(job.cores())),
        };
        let needs = in_order(jobs.iter().filter_map(need));
        quantile(&needs, f64::from(percentile) / 100.0).filter(|need| need.is_finite())
    }

    pub(super) fn of(
        jobs: &[&Measured<'_>],
        usual_cores: u32,
        question: &Question,
        limit_hours: Option<f64>,
    ) -> Option<Request> {
        let percentile = question.percentile;
        let needed = Request::gib_per_core(jobs, percentile)?;
        let requested = stats::commonest(
            jobs.iter()
                .filter_map(|job| Some(job.job.requested_memory? / i64::from(job.cores()))),
        )
        .map(|bytes| bytes as f64 / GIB);
        let memory_mib = ((needed * f64::from(usual_cores) * 1024.0).ceil() as u64)
            .max(1)
            .next_multiple_of(64);
        let fits = |job: &&&Measured<'_>| {
            job.peak
                .filter(|_| !job.is_out_of_memory)
                .is_some_and(|peak| {
                    peak as f64 * f64::from(usual_cores)
                        <= memory_mib as f64 * MIB * f64::from(job.cores())
                })
        };
        let is_measured = |job: &&&Measured<'_>| job.peak.is_some() || job.is_out_of_memory;
        let measured = jobs.iter().filter(is_measured).count() as f64;
        let used = in_order(
            jobs.iter()
                .filter(|job| job.cores() == usual_cores)
                .filter_map(|job| job.mean_cores()),
        );
        // A mean hides a job's parallel stretches, so cores are cut only when half would do, and
        // with room to spare.
        let cores = quantile(&used, f64::from(percentile) / 100.0).map(|used| {
            match (used - 0.1).ceil().max(1.0) as u32 {
                needed if needed > usual_cores => needed,
                _ if used * 2.0 > f64::from(usual_cores) => usual_cores,
                _ => ((used * 1.25).ceil() as u32).clamp(1, usual_cores),
            }
        });
        let asked = cores.unwrap_or(usual_cores);
        let limit = limit_hours.map(|hours| hours as u64);

        let of_usual_size = jobs
            .iter()
            .filter(|job| job.cores() == usual_cores && job.peak.is_some());
        let shape = stats::commonest(of_usual_size.map(|job| job.shape))
            .unwrap_or(JobShape { nodes: 1, tasks: 1 });
        Some(Request {
            requested_gib_per_core: requested.map(|gib| round(gib, 3)),
            needed_gib_per_core: round(needed, 3),
            overcommit_factor: requested
                .filter(|_| needed > 0.0)
                .map(|requested| round(requested / needed, 2)),
            memory_mib,
            cores,
            exceeded_percent: percent(measured - jobs.iter().filter(fits).count() as f64, measured),
            lines: (question.schedulers.iter())
                .map(|&(key, spell)| (key.into(), spell(shape, asked, memory_mib, limit)))
                .collect(),
        })
    }

    /// For each scheduler in turn.
    pub fn lines(&self) -> String {
        self.lines
            .iter()
            .map(|(key, lines)| format!("# For {key}:\n{lines}"))
            .collect()
    }
}

/// A node filled with this class alone.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Overcommit {
    pub jobs_today: u32,
    pub jobs_as_advised: u32,
    pub extra_jobs: i64,
    /// Their requests as they are today, over the node's memory: what to overcommit by if requests
    /// cannot change.
    pub node_factor: f64,
    /// Of nodes filled with recorded jobs at random, those whose peaks add up to more than they
    /// have. Peaks seldom come together, so this is an upper bound.
    pub out_of_memory_percent: f64,
}

impl Overcommit {
    pub(super) fn of(
        request: &Request,
        jobs: &[&Measured<'_>],
        cores: u32,
        question: &Question,
    ) -> Option<Overcommit> {
        jobs.iter().all(|job| job.shape.nodes == 1).then_some(())?;
        let (node_cores, memory) = (question.node_cores?, question.node_memory? as f64);
        let asked = request.requested_gib_per_core? * GIB * f64::from(cores);
        let fit = |bytes: f64| (node_cores / cores).min((ratio(memory, bytes) + 1e-3) as u32);
        let (jobs_today, jobs_as_advised) = (fit(asked), fit(request.memory_mib as f64 * MIB));
        let peaks: Vec<f64> = jobs
            .iter()
            .filter(|job| job.cores() == cores)
            .filter_map(|job| Some(job.peak? as f64))
            .collect();
        peaks.first()?;
        let mut random = Random::new(0);
        let overfull = (0..NODES_TRIED)
            .filter(|_| {
                (0..jobs_as_advised)
                    .map(|_| peaks[random.below(peaks.len())])
                    .sum::<f64>()
                    > memory
            })
            .count();
        Some(Overcommit {
            jobs_today,
            jobs_as_advised,
            extra_jobs: i64::from(jobs_as_advised) - i64::from(jobs_today),
            node_factor: round(f64::from(jobs_as_advised) * asked / memory, 2),
            out_of_memory_percent: percent(overfull as f64, NODES_TRIED as f64),
        })
    }
}
