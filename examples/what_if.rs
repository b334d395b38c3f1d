//! Builds a made-up fleet in memory, asks for advice, and then asks what twice the load would cost
//! under that advice. Run it with `cargo run --no-default-features --example what_if`.
#![expect(clippy::print_stdout, reason = "an example shows its answer")]

use std::error::Error;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use idlewise::{Analysis, InstanceEvent, LifeStep, PoolSettings, Scenario, TaskRun};

const POOL: &str = "builds";
const MINUTE: Duration = Duration::from_secs(60);

/// For five days a task arrives each hour. It launches an instance, which takes 2 minutes to start,
/// works for 10, and then idles for 20 until it stops.
fn history() -> Analysis {
    let first_day: SystemTime = UNIX_EPOCH + Duration::from_secs(1_740_960_000);
    let (mut runs, mut events) = (Vec::new(), Vec::new());
    for hour in 0..120 {
        let at = |minute: u32| first_day + MINUTE * (60 * hour + minute);
        let (task, instance) = (format!("task-{hour}"), format!("vm-{hour}"));
        let run = TaskRun::new(POOL, &task, at(2), at(12));
        runs.push(run.ready_at(at(0)).on(&instance));
        let life = [
            (0, LifeStep::Boot),
            (2, LifeStep::Ready),
            (2, LifeStep::TaskStart(task.clone())),
            (12, LifeStep::TaskFinish(task)),
            (32, LifeStep::Shutdown),
        ];
        for (minute, step) in life {
            events.push(InstanceEvent::new(POOL, &instance, at(minute), step));
        }
    }
    Analysis::in_memory().runs(runs).events(events)
}

fn main() -> Result<(), Box<dyn Error>> {
    let analysis = history().price(0.5);
    let report = analysis.run()?;
    let pool = report.pool(POOL).ok_or("the pool is missing")?;
    println!("Today: {:.1} h. {}", pool.billed_hours(), pool.reason());

    let timeout = pool.advised_idle_timeout().ok_or("no timeout is advised")?;
    let advised = PoolSettings::new().idle_timeout(timeout);
    let scenario = Scenario::new().settings(advised).load(2.0);
    let prediction = analysis.simulator(POOL)?.simulate(&scenario)?;
    let tradeoff = prediction.tradeoff?;
    println!(
        "With a timeout of {timeout:?} and twice the load: {:.1} h, and {:+.0} s of mean wait.",
        prediction.figures.billed_hours, tradeoff.extra_wait_seconds
    );
    Ok(())
}
