//! Results in Prometheus's text format, for the node exporter's textfile collector.

use super::visible;
use crate::advice::{Advice, Verdict};
use crate::knob::shared;
use crate::report::Inputs;
use crate::timeline::Phase;
use crate::waste::PoolWaste;
use crate::waste::WaitCause;

/// The samples of one gauge: their labels, and their value.
type Samples<'a> = Vec<(Vec<(&'a str, &'a str)>, f64)>;

const DATA_END: &str = "data_end_timestamp_seconds";

/// For a window that has no pool in it, so that an alert on stale data goes on firing.
pub(crate) fn data_end(at: crate::record::Time) -> String {
    let help = "When the data ends. The data's age is time() minus this.";
    one(DATA_END, help, at.utc().timestamp() as f64)
}

/// A gauge with no labels.
fn one(name: &str, help: &str, value: f64) -> String {
    gauge(name, help, vec![(Vec::new(), value)])
}

fn gauge(name: &str, help: &str, samples: Samples<'_>) -> String {
    let mut text = format!("# HELP idlewise_{name} {help}\n# TYPE idlewise_{name} gauge\n");
    for (labels, value) in &samples {
        let quoted = |(key, value): &(&str, &str)| {
            format!(
                "{key}=\"{}\"",
                visible(value).replace('\\', "\\\\").replace('"', "\\\"")
            )
        };
        let labels = labels.iter().map(quoted).collect::<Vec<_>>().join(",");
        let labels = if labels.is_empty() {
            labels
        } else {
            format!("{{{labels}}}")
        };
        text += &format!(
            "idlewise_{name}{labels} {}\n",
            crate::stats::round(*value, 4)
        );
    }
    if samples.is_empty() {
        String::new()
    } else {
        text
    }
}

pub(crate) fn inputs(inputs: &Inputs) -> String {
    one(
        "input_complete",
        "1 if every input was read whole.",
        f64::from(inputs.is_complete()),
    ) + &one(
        "input_malformed_lines",
        "Lines that could not be read.",
        inputs.malformed_lines as f64,
    ) + &one(
        "input_skipped_files",
        "Files in no known format.",
        inputs.skipped_files as f64,
    )
}

pub(crate) fn waste(pools: &[&PoolWaste]) -> String {
    let each = |name, help, value: fn(&PoolWaste) -> Option<f64>| {
        gauge(
            name,
            help,
            pools
                .iter()
                .filter_map(|pool| Some((vec![("pool", &*pool.pool)], value(pool)?)))
                .collect(),
        )
    };
    let phases = pools.iter().flat_map(|pool| {
        Phase::ALL.into_iter().filter_map(|phase| {
            let seconds = (pool.hours.figure(phase).known()? * 3600.0).round();
            Some((
                vec![("pool", &*pool.pool), ("phase", phase.name())],
                seconds,
            ))
        })
    });
    let waits = pools.iter().flat_map(|pool| {
        let of_pool = pool.wait.into_iter().flat_map(|wait| {
            [
                ("median", wait.median_s),
                ("mean", wait.mean_s),
                ("p95", wait.p95_s),
                ("p99", wait.p99_s),
            ]
        });
        of_pool.map(|(name, wait)| (vec![("pool", &*pool.pool), ("statistic", name)], wait))
    });
    let causes = pools.iter().flat_map(|pool| {
        let hours = pool.wait.and_then(|wait| wait.hours_by_cause);
        let labels = |cause: WaitCause| vec![("pool", &*pool.pool), ("cause", cause.name())];
        (hours.into_iter()).flat_map(move |hours| {
            WaitCause::ALL.map(|cause| (labels(cause), (hours[cause] * 3600.0).round()))
        })
    });
    [
        gauge(
            "phase_seconds",
            "Instance time in the window, by phase.",
            phases.collect(),
        ),
        each(
            "billed_seconds",
            "Billed instance time in the window.",
            |pool| Some((pool.billed_hours.known()? * 3600.0).round()),
        ),
        each(
            "overhead_ratio",
            "The share of instance time that is overhead.",
            |pool| Some(pool.overhead_percent.known()? / 100.0),
        ),
        each(
            "cost",
            "The billed time at the configured prices.",
            |pool| pool.cost.known(),
        ),
        each("instances", "Instances alive in the window.", |pool| {
            Some(pool.instances.known()? as f64)
        }),
        each("unused_instances", "Instances that ran nothing.", |pool| {
            Some(pool.unused_instances.known()? as f64)
        }),
        each("tasks", "Runs that started in the window.", |pool| {
            Some(pool.tasks.known()? as f64)
        }),
        gauge(
            "wait_seconds",
            "How long the runs that started in the window waited.",
            waits.collect(),
        ),
        gauge(
            "waiting_seconds",
            "The waits of those runs added up, by cause.",
            causes.collect(),
        ),
        each(
            "waited_for_launch_ratio",
            "The share of those runs that waited for their instance to start.",
            |pool| Some(pool.wait?.waited_for_launch_percent? / 100.0),
        ),
        each(
            "flaws",
            "Flaws in the pool's records that leave a figure unknown. Such a figure has no sample.",
            |pool| Some(pool.flaws.len() as f64),
        ),
        each(
            DATA_END,
            "When the pool's data ends. The data's age is time() minus this.",
            |pool| Some(pool.last_seen?.utc().timestamp() as f64),
        ),
    ]
    .concat()
}

pub(crate) fn advice(pools: &[&Advice]) -> String {
    let each = |name, help, value: fn(&Advice) -> Option<f64>| {
        let judged = pools
            .iter()
            .filter(|pool| pool.verdict != Verdict::NotEnoughEvidence);
        gauge(
            name,
            help,
            judged
                .filter_map(|pool| Some((vec![("pool", &*pool.pool)], value(pool)?)))
                .collect(),
        )
    };
    [
        each(
            "recoverable_ratio",
            "The share of billed time that the advice would save.",
            |pool| Some(pool.effect.saved_percent / 100.0),
        ),
        each(
            "advised_extra_wait_seconds",
            "What the advice adds to the mean wait.",
            |pool| Some(pool.effect.extra_wait_s),
        ),
        each(
            "advised_idle_timeout_seconds",
            "The advised idle timeout.",
            |pool| {
                pool.advised_timeout_s().or(pool
                    .changes
                    .first()
                    .and(pool.current.of(&shared::IDLE_TIMEOUT).as_f64()))
            },
        ),
    ]
    .concat()
}
