//! Each second of each wait has one cause, and the findings about queues come from that account.

use serde_json::{Value, json};

use crate::plain_fleet::{PLAIN, Played, Pool, pushes};
use crate::random_fleets::{one_of, random_pool};
use crate::support::*;

const INPUTS: &str = "events.csv runs.csv";
const LOGGED: Pool = Pool {
    logs_requests: true,
    ..PLAIN
};

fn played(pool: Pool) -> Played {
    pool.play(&pushes(3, 80.0, 600.0, false, &mut Dice(5)), 0)
}

pub fn share(wait: &Value, cause: &str) -> f64 {
    let hours = number(&wait["count"]) * number(&wait["mean_s"]) / 3600.0;
    100.0 * number(&wait["hours_by_cause"][cause]) / hours
}

pub fn findings(scratch: &Scratch, inputs: &str) -> Vec<Value> {
    let found = scratch.json(&format!("diagnose {inputs}"))["findings"].take();
    serde_json::from_value(found).unwrap()
}

#[track_caller]
pub fn only(findings: &[Value], kind: &str) -> Value {
    let kinds = Vec::from_iter(findings.iter().map(|finding| &finding["kind"]));
    assert_eq!(kinds, [kind], "{findings:#?}");
    findings[0].clone()
}

#[test]
#[expect(clippy::print_stdout)]
fn on_random_fleets_each_cause_is_within_five_points_of_the_truth() {
    for seed in seeds("IDLEWISE_FLEETS", 0..16) {
        let dice = &mut Dice(xxhash_rust::xxh3::xxh3_64(&(seed + 1000).to_le_bytes()));
        let pool = Pool {
            cap: one_of(dice, &[usize::MAX, usize::MAX, 8, 16]),
            duds: one_of(dice, &[0.0, 0.0, 0.15]),
            outage: one_of(dice, &[0, 0, 1800]),
            poll: one_of(dice, &[1, 5, 20]),
            logs_requests: true,
            ..random_pool(dice)
        };
        let work = pushes(3, 80.0, 500.0, one_of(dice, &[false, true]), dice);
        let played = pool.play(&work, 0);
        let wait = played.saved().pool(&format!("waste {INPUTS}"))["wait"].take();
        let all: usize = played.causes.values().sum();
        let causes = wait["hours_by_cause"].as_object().unwrap().keys();
        let misses = causes.clone().map(|cause| {
            let seconds = played.causes.get(&**cause).copied().unwrap_or(0);
            (share(&wait, cause) - 100.0 * seconds as f64 / all as f64).abs()
        });
        let worst = misses.fold(0.0, f64::max);
        // Shown with --nocapture, for the figures in the docs.
        println!("{seed}: {worst:.2}");
        assert!(
            worst <= 5.0,
            "{seed}: {pool:?}\n{:?}\n{wait}",
            played.causes
        );
        near(
            &json!(causes.map(|cause| share(&wait, cause)).sum::<f64>()),
            100.0,
            0.01,
        );
    }
}

#[test]
fn a_lag_that_no_record_shows_is_unknown_until_it_is_given() {
    let scratch = played(Pool {
        lag: 45,
        pass: 5,
        ..PLAIN
    })
    .saved();
    let wait = |flags: &str| scratch.pool(&format!("waste {INPUTS} {flags}"))["wait"].take();
    let (open, given) = (wait(""), wait("--launch-lag 45s"));
    assert!(
        share(&open, "unknown") > 15.0 && share(&open, "launch") < 15.0,
        "{open}"
    );
    assert!(
        share(&given, "unknown") == 0.0 && share(&given, "boot") > 90.0,
        "{given}"
    );
}

#[test]
fn runs_alone_never_blame_a_launch_or_a_boot() {
    let wait = played(LOGGED).saved().pool("waste runs.csv")["wait"].take();
    assert!(share(&wait, "unknown") > 95.0, "{wait}");
}

#[test]
fn the_days_causes_add_up_to_the_pool_s() {
    let pool = played(LOGGED)
        .saved()
        .pool(&format!("waste {INPUTS} --by day"));
    let days = pool["groups"].as_array().unwrap().iter();
    let boots = days.filter_map(|day| day["wait"]["hours_by_cause"]["boot"].as_f64());
    near(&pool["wait"]["hours_by_cause"]["boot"], boots.sum(), 1e-4);
}

#[test]
fn a_full_pool_leads_the_report_with_its_cap_and_what_a_higher_one_gains() {
    let (full, roomy) = (Pool { cap: 6, ..LOGGED }, LOGGED);
    let scratch = played(full).saved();
    let unnamed = only(&findings(&scratch, INPUTS), "at_cap");
    has(&unnamed["evidence"], "its machines, of 6.");
    let inputs = format!("{INPUTS} --current-max-capacity 6");
    let named = only(&findings(&scratch, &inputs), "at_cap");
    has(
        &named["evidence"],
        "max-capacity limits its machines, booting ones included, to 6.",
    );

    let remedy = named["remedy"].as_str().unwrap();
    let tried = regex::Regex::new(r"max-capacity at (\d+), .* to (\d+) s").unwrap();
    let [cap, wait] = tried
        .captures(remedy)
        .unwrap()
        .extract()
        .1
        .map(|one| one.parse().unwrap());
    let truth = played(Pool { cap, ..roomy }).mean_wait;
    near(&json!(wait), truth, 0.15 * truth);

    let summary = scratch.ok(&format!("report {inputs} --out out"));
    for text in [summary, scratch.read("out/comment.md")] {
        has(&text[..80], "Waiting is the larger problem: at");
    }
    has(
        scratch.read("out/report.html"),
        "Why tasks waited, over time",
    );
}

#[test]
fn a_cap_that_was_lowered_is_not_blamed_for_the_days_before() {
    let work = pushes(4, 80.0, 600.0, false, &mut Dice(5));
    let played = LOGGED.play_becoming(Pool { cap: 6, ..LOGGED }, 172_800..999_999, &work, 0);
    let pool = (played.saved()).pool(&format!("waste {INPUTS} --by day --current-max-capacity 6"));
    let capped = |day: usize| share(&pool["groups"][day]["wait"], "cap");
    assert!(capped(1) == 0.0 && capped(3) > 80.0, "{pool}");
}

#[test]
fn each_sickness_has_its_own_finding_and_a_sound_pool_none() {
    assert_eq!(findings(&played(LOGGED).saved(), INPUTS), [] as [Value; 0]);
    for (pool, kind, evidence, remedy) in [
        (
            Pool {
                outage: 7200,
                ..LOGGED
            },
            "refused_launch",
            "NoCapacity",
            "Replayed without refusals",
        ),
        (
            Pool {
                duds: 0.2,
                ..LOGGED
            },
            "failed_launch",
            "never became ready",
            "start-up log",
        ),
        (
            Pool {
                pass: 300,
                ..LOGGED
            },
            "slow_ramp",
            "room to launch",
            "the replay's mean wait falls",
        ),
        (
            Pool {
                boot: 900,
                ..LOGGED
            },
            "slow_boot",
            "to boot",
            "the replay's mean wait falls",
        ),
    ] {
        let mut found = findings(&played(pool).saved(), INPUTS);
        found.retain(|finding| number(&finding["waiting_hours"]) > 0.0);
        let finding = only(&found, kind);
        has(&finding["evidence"], evidence);
        has(&finding["remedy"], remedy);
    }
}

#[test]
fn an_autoscaler_that_is_down_is_not_a_cap_however_long_the_queue() {
    let work = pushes(3, 80.0, 600.0, false, &mut Dice(5));
    let (sound, down) = (
        Pool { cap: 30, ..LOGGED },
        Pool {
            cap: 30,
            ratio: 0.0,
            ..LOGGED
        },
    );
    let scratch = sound
        .play_becoming(down, 108_000..130_000, &work, 0)
        .saved();
    let wait = scratch.pool(&format!("waste {INPUTS} --current-max-capacity 30"))["wait"].take();
    assert!(share(&wait, "launch") > 2.0 * share(&wait, "cap"), "{wait}");
}

#[test]
fn every_refusal_in_a_table_counts_and_none_gives_away_an_account() {
    let mut played = played(LOGGED);
    for turn in 0..400 {
        let reason = "User arn:aws:sts::123456789012:role/ci is over quota";
        played.events += &format!(
            "{},ci,try-{turn},cloud-refused,{reason}\n",
            T0 + 36_000 + 10 * turn
        );
    }
    let scratch = played.saved();
    let report = scratch.json(&format!("report {INPUTS} --out out"));
    assert_eq!(report["pools"][0]["waste"]["refused_launches"], 400);
    has(scratch.read("out/comment.md"), "is over quota");
    assert!(!report.to_string().contains("123456789012"));
}
