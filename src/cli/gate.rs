//! The limits that make a nightly job fail.

use super::selection::percentage;
use crate::flaw::{Figure, Flaw, Spoil};
use crate::record::Span;
use crate::render::words::seconds;
use crate::waste::PoolWaste;

#[derive(clap::Args, Default)]
pub(super) struct Gate {
    /// Exit with 3 if any pool's overhead is above this share, such as 25%, or is not known
    #[arg(long, value_name = "PERCENT", value_parser = percentage, display_order = 51)]
    fail_over: Option<f64>,
    /// Exit with 3 if any pool's p95 wait is above this, such as 10m, or is not known
    #[arg(long, value_name = "DURATION", display_order = 51)]
    fail_wait_p95: Option<Span>,
}

impl Gate {
    pub fn tripped(&self, pools: &[&PoolWaste]) -> Vec<String> {
        let each = || pools.iter();
        let by_overhead = each().filter_map(|pool| too_wasteful(pool, self.fail_over?));
        let by_wait = each().filter_map(|pool| too_slow(pool, self.fail_wait_p95?));
        by_overhead.chain(by_wait).collect()
    }
}

// A figure that is not known trips its gate, which would otherwise pass for ever in silence.

fn too_wasteful(pool: &PoolWaste, most: f64) -> Option<String> {
    let name = &pool.pool;
    let fault = match pool.overhead_percent {
        Figure::Known(share) if share <= most => return None,
        Figure::Known(share) => format!("{name} has {share}% overhead"),
        Figure::AtLeast(share) if share > most => {
            format!("{name} has at least {share}% overhead")
        }
        _ => {
            let flaw = pool.flaw_of(Spoil::Overhead).or(pool.flaws.first());
            let why = flaw.map(Flaw::explained).unwrap_or_default();
            format!("the overhead of {name} is not known. {why}")
        }
    };
    Some(format!("--fail-over {most}%: {fault}"))
}

fn too_slow(pool: &PoolWaste, most: Span) -> Option<String> {
    let name = &pool.pool;
    let fault = match (pool.wait, pool.flaw_of(Spoil::Waits)) {
        (Some(wait), _) if wait.p95_s > most.as_secs() => {
            format!("{name} has a p95 wait of {}", seconds(wait.p95_s))
        }
        _ if !pool.lacks_waits() => return None,
        (_, Some(flaw)) => format!("the waits of {name} are not known. {}", flaw.explained()),
        (_, None) => format!(
            "the waits of {name} are not on record: add its runs, with the time at which each \
             could have started"
        ),
    };
    Some(format!("--fail-wait-p95 {}s: {fault}", most.as_secs()))
}
