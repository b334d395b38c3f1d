//! Advice on random fleets of the [second simulator](crate::plain_fleet), applied there.
//!
//! `IDLEWISE_FLEETS=100..300` tries the fleets of those seeds, and `--nocapture` shows each.

#![expect(clippy::print_stdout, reason = "each fleet is shown under --nocapture")]

use crate::plain_fleet::{Pick, Played, Pool, Work, pushes};
use crate::support::*;

pub fn one_of<T: Copy>(dice: &mut Dice, values: &[T]) -> T {
    values[(dice.unit() * values.len() as f64) as usize]
}

pub fn random_pool(dice: &mut Dice) -> Pool {
    let (spare, floor) = one_of(
        dice,
        &[(0, 0), (0, 0), (0, 0), (0, 0), (2, 0), (4, 0), (0, 3)],
    );
    let sweep = one_of(dice, &[1, 1, 1, 60, 300]);
    Pool {
        timeout: one_of(dice, &[120, 300, 600, 900, 1800]),
        max_tasks: one_of(dice, &[usize::MAX, usize::MAX, usize::MAX, usize::MAX, 4]),
        sweep,
        power_off: one_of(dice, &[0, 0, 0, 30]),
        spare,
        floor,
        cap: one_of(dice, &[usize::MAX, usize::MAX, usize::MAX, 25]),
        pass: one_of(dice, &[10, 20, 30, 60]),
        drift: one_of(dice, &[0, 0, 5]),
        cooldown: one_of(dice, &[0, 0, 0, 0, 180]),
        ratio: one_of(dice, &[1.0, 1.0, 1.0, 0.5]),
        lag: one_of(dice, &[0, 10, 20, 45]),
        boot: one_of(dice, &[30, 60, 120, 240]),
        reboot: one_of(dice, &[0, 0, 0, 60]),
        cold_start: one_of(dice, &[0, 0, 45]),
        poll: one_of(dice, &[1, 1, 5]),
        pick: one_of(dice, &[Pick::Any, Pick::LongestIdle, Pick::NewestIdle]),
        unlogged: one_of(dice, &[0, 0, 0, 120]),
        ..crate::plain_fleet::PLAIN
    }
}

/// The mean of a figure over a few plays.
fn mean(pool: Pool, work: &[Work]) -> (f64, f64) {
    let plays: Vec<Played> = (1..=3).map(|seed| pool.play(work, seed)).collect();
    let of = |figure: fn(&Played) -> f64| plays.iter().map(figure).sum::<f64>() / 3.0;
    (
        of(|played| played.billed_hours),
        of(|played| played.mean_wait),
    )
}

/// Whether the advice delivered within its ranges; `None` if no change was advised.
fn try_fleet(seed: u64) -> Option<bool> {
    // The dice are linear, so neighbouring seeds would otherwise give kindred fleets.
    let dice = &mut Dice(xxhash_rust::xxh3::xxh3_64(&seed.to_le_bytes()));
    let pool = random_pool(dice);
    let (per_day, length) = (
        one_of(dice, &[40.0, 80.0, 120.0]),
        one_of(dice, &[200.0, 500.0, 1200.0]),
    );
    let pipelines = one_of(dice, &[false, false, true]);
    let work = pushes(4, per_day, length, pipelines, dice);
    let history = pool.play(&work, 0);
    // Without runs there are no labels to measure a cold start by, so a user has to give it.
    let inputs = match one_of(dice, &[true, true, true, false]) {
        true => "events.csv runs.csv bill.csv".into(),
        false => format!("events.csv bill.csv --cold-start {}s", pool.cold_start),
    };
    let advice = history.saved().pool(&format!("recommend {inputs}"));
    let about = format!("{seed}: {inputs}, pipelines {pipelines}, {pool:?}");

    let cold_hours = (history.launches as i64 * pool.cold_start) as f64 / 3600.0;
    let overhead = history.billed_hours - history.task_hours + cold_hours;
    assert!(number(&advice["saved_hours"]) <= overhead, "{about}");
    if advice["verdict"] != "change" {
        println!("{} {about}\n  {}", advice["verdict"], advice["reason"]);
        return None;
    }

    let mut advised = pool;
    for change in advice["changes"].as_array().unwrap() {
        match (change["key"].as_str().unwrap(), change["to"].as_f64()) {
            ("idle-timeout", Some(to)) => advised.timeout = to as i64,
            ("max-tasks", to) => advised.max_tasks = to.map_or(usize::MAX, |to| to as usize),
            _ => panic!("{change} was not asked for"),
        }
    }
    let (before, after) = (mean(pool, &work), mean(advised, &work));
    let (saved, waited) = (100.0 * (1.0 - after.0 / before.0), after.1 - before.1);
    let (saving, waiting) = (
        &advice["saved_percent_range"],
        &advice["extra_wait_s_range"],
    );
    let holds =
        |range: &serde_json::Value, truth| (number(&range[0])..=number(&range[1])).contains(&truth);
    let delivered = holds(saving, saved) && holds(waiting, waited);

    println!(
        "{} {about}\n  {} saved {saved:.1}% for {} in {saving}, and added {waited:.1} s for {} in {waiting}",
        if delivered { "delivered" } else { "missed" },
        advice["changes"],
        advice["saved_percent"],
        advice["extra_wait_s"]
    );
    Some(delivered)
}

#[test]
fn advice_delivers_within_its_range_or_is_withheld() {
    let seeds = seeds("IDLEWISE_FLEETS", 0..20);
    let results: Vec<bool> = seeds.clone().filter_map(try_fleet).collect();
    let (fleets, advised) = (seeds.count(), results.len());
    let delivered = results.iter().filter(|&&delivered| delivered).count();
    println!("{advised} of {fleets} fleets got advice, and {delivered} of that delivered");
    assert!(advised * 10 >= fleets * 8 && delivered * 10 >= advised * 9);
}
