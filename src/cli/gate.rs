//! The limits that make a nightly job fail.

use super::output;
use super::selection::percentage;
use crate::record::Span;
use crate::render::words::seconds;
use crate::waste::PoolWaste;

#[derive(clap::Args, Default)]
pub(super) struct Gate {
    /// Exit with 3 if any pool's overhead is above this share, such as 25%
    #[arg(long, value_name = "PERCENT", value_parser = percentage, display_order = 51)]
    fail_over: Option<f64>,
    /// Exit with 3 if any pool's p95 wait is above this, such as 10m
    #[arg(long, value_name = "DURATION", display_order = 51)]
    fail_wait_p95: Option<Span>,
}

impl Gate {
    pub fn tripped(&self, pools: &[&PoolWaste]) -> Vec<String> {
        let by_overhead = self.fail_over.map(|most| too_wasteful(pools, most));
        let by_wait = self.fail_wait_p95.map(|most| too_slow(pools, most));
        by_overhead.into_iter().chain(by_wait).flatten().collect()
    }
}

fn too_wasteful(pools: &[&PoolWaste], most: f64) -> Vec<String> {
    let over = pools.iter().filter(|pool| pool.overhead_percent > most);
    let complaint = |pool: &&PoolWaste| {
        let (name, share) = (&pool.pool, pool.overhead_percent);
        format!("--fail-over {most}%: {name} has {share}% overhead")
    };
    over.map(complaint).collect()
}

fn too_slow(pools: &[&PoolWaste], most: Span) -> Vec<String> {
    let gate = format!("--fail-wait-p95 {}s", most.as_secs());
    let unknown = |pool: &&&PoolWaste| pool.wait.is_none() && pool.tasks > 0;
    let unjudged = pools.iter().filter(unknown).map(|pool| {
        format!(
            "{gate}: the waits of {} are not on record: add its runs, with the time at which each \
             could have started",
            pool.pool
        )
    });
    // A gate that can judge nothing must not pass for ever in silence.
    if pools.iter().all(|pool| pool.wait.is_none()) {
        return unjudged.collect();
    }
    unjudged.for_each(|warning| output::warning(&warning));
    let complaint = |pool: &&PoolWaste| {
        let p95 = Some(pool.wait?.p95_s).filter(|&p95| p95 > most.as_secs())?;
        Some(format!(
            "{gate}: {} has a p95 wait of {}",
            pool.pool,
            seconds(p95)
        ))
    };
    pools.iter().filter_map(complaint).collect()
}
