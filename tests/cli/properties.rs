//! Invariants, on generated inputs. The seed is fixed, so a failure repeats.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::*;
use crate::{buildbot, exports, histories, resources, slurm};

const PHASES: [&str; 8] = [
    "task",
    "bootstrap",
    "reboot",
    "idle",
    "final_reboot",
    "final_idle",
    "unused",
    "unknown",
];

pub fn cases(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..ProptestConfig::default()
    }
}

/// Events in any order that they could never have, with many ties.
fn jumble() -> impl Strategy<Value = Vec<Value>> {
    let kinds = prop::sample::select(&[
        "boot", "ready", "start", "start", "finish", "finish", "reboot", "shutdown",
    ]);
    let event = (0..12, kinds, 0..30, 0..3).prop_map(|(worker, kind, at, task)| {
        let task = if matches!(kind, "start" | "finish") {
            format!("t{task}")
        } else {
            String::new()
        };
        events(
            "p/a",
            &format!("w{worker}"),
            &format!("{kind} {} {task}", at * 360),
        )
        .remove(0)
    });
    prop::collection::vec(event, 1..200)
}

/// Lives that follow the life cycle, with the true seconds of each phase. Most steps may take no
/// time.
fn true_lives() -> impl Strategy<Value = (Vec<Value>, [i64; 8])> {
    let length = || prop::sample::select(&[0i64, 0, 36, 72, 360]);
    let life = (
        length(),
        prop::collection::vec((length(), length(), length()), 0..4),
        any::<bool>(),
        length(),
    );
    prop::collection::vec(life, 1..20).prop_map(|lives| {
        let (mut all, mut truth) = (Vec::new(), [0; 8]);
        for (worker, (bootstrap, tasks, reboots, last_wait)) in lives.into_iter().enumerate() {
            let (mut now, mut story) = (bootstrap, format!("boot 0, ready {bootstrap}"));
            truth[1] += bootstrap;
            for (place, &(idle, work, reboot)) in tasks.iter().enumerate() {
                story += &format!(
                    ", start {} t{place}, finish {} t{place}",
                    now + idle,
                    now + idle + work
                );
                now += idle + work;
                (truth[3], truth[0]) = (truth[3] + idle, truth[0] + work);
                if reboots {
                    story += &format!(
                        ", reboot {now}, boot {}, ready {}",
                        now + 18,
                        now + 36 + reboot
                    );
                    now += 36 + reboot;
                    truth[if place + 1 == tasks.len() { 4 } else { 2 }] += 36 + reboot;
                }
            }
            truth[if tasks.is_empty() { 6 } else { 5 }] += last_wait;
            all.extend(events(
                "p/a",
                &format!("w{worker}"),
                &format!("{story}, shutdown {}", now + last_wait),
            ));
        }
        (all, truth)
    })
}

/// One small file for each reader.
fn samples() -> Vec<Vec<u8>> {
    let story = events("p/a", "w", STORY);
    let texts = [
        lines(&story),
        joined(&table(&story), ","),
        story.iter().map(|event| format!("{event}\n")).collect(),
        json!(story).to_string(),
        workload([(0.0, 50.0), (20.0, 700.0), (90.0, 5.0)]),
        exports::task_group(),
        exports::service_log(
            "simple-estimate",
            0,
            json!({"pendingTasks": 3, "maxCapacity": 7}),
        )
        .to_string(),
        "zone,instance_id,usage_start_date,uptime\nnorth,w,2024-01-01,4500\n".into(),
        std::fs::read_to_string(project("fixtures/fleet/worker-pools.yml"))
            .unwrap()
            .replace("demo/win-test", "p/a"),
    ];
    let packed = [
        gzip(&texts[0]),
        zstd::encode_all(texts[1].as_bytes(), 1).unwrap(),
        exports::parquet_of_the_story(),
        exports::avro_of_the_story(),
    ];
    texts
        .into_iter()
        .chain(histories::samples())
        .chain(buildbot::samples())
        .chain(slurm::samples())
        .chain(resources::samples())
        .map(String::into_bytes)
        .chain(packed)
        .collect()
}

pub type Damage = (Index, Vec<(Index, u8)>, bool);

pub fn damage() -> impl Strategy<Value = Damage> {
    let byte = prop_oneof![
        any::<u8>(),
        prop::sample::select(b"0999-.,:|\"\n{}[]e ".to_vec())
    ];
    (
        any::<Index>(),
        prop::collection::vec((any::<Index>(), byte), 0..6),
        any::<bool>(),
    )
}

pub fn damaged(mut bytes: Vec<u8>, (cut, changes, is_cut): &Damage) -> Vec<u8> {
    changes
        .iter()
        .for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
    bytes.truncate(if *is_cut {
        cut.index(bytes.len())
    } else {
        bytes.len()
    });
    bytes
}

proptest! {
    #![proptest_config(cases(48))]

    #[test]
    fn whole_lives_give_their_true_phases((events, truth) in true_lives()) {
        let hours = Scratch::with("w.log", lines(&events)).pool("waste .")["hours"].take();
        prop_assert_eq!(PHASES.map(|phase| (number(&hours[phase]) * 3600.0).round() as i64), truth);
    }

    #[test]
    fn phases_add_up_to_each_life(events in jumble()) {
        for life in Scratch::with("w.log", lines(&events)).json("timeline . --top 1000")["instances"].as_array().unwrap() {
            let [start, end] = ["start", "end"].map(|key| chrono::DateTime::parse_from_rfc3339(life[key].as_str().unwrap()).unwrap());
            let phases: f64 = life["phases"].as_array().unwrap().iter().map(|part| number(&part["seconds"])).sum();
            prop_assert_eq!(phases, (end - start).num_seconds() as f64);
        }
    }

    #[test]
    fn shuffling_repeating_or_splitting_changes_nothing((events, shuffled) in jumble().prop_flat_map(|e| (Just(e.clone()), Just(e).prop_shuffle())), cut: Index) {
        let scratch = Scratch::with("whole.log", lines(&events));
        let cut = cut.index(shuffled.len());
        scratch.write("parts/a.gz", gzip(lines(&shuffled[cut..])));
        scratch.write("parts/b.csv", joined(&table(&shuffled[..(cut + 9).min(shuffled.len())]), ","));
        prop_assert_eq!(scratch.pools("waste whole.log"), scratch.pools("waste parts"));
        prop_assert_eq!(scratch.pools("recommend whole.log"), scratch.pools("recommend parts"));
    }

    #[test]
    fn adjacent_windows_add_up(events in jumble(), edge in 1..290i64) {
        let scratch = Scratch::with("w.log", lines(&events) + &log("long", "boot 0, ready 36, shutdown 10800"));
        let [before, after, whole] = ["--until", "--since", "--quiet --since 2020-01-01 --billing-minimum 0s --price"]
            .map(|flag| scratch.pool(&format!("waste . --billing-unit 1h {flag} {}", if flag.ends_with("price") { 1 } else { T0 + 36 * edge })));
        for key in PHASES.map(|phase| format!("/hours/{phase}")).into_iter().chain(["/billed_hours".into(), "/tasks".into()]) {
            let on_record = |pool: &serde_json::Value| pool.pointer(&format!("{key}_at_least")).or(pool.pointer(&key))?.as_f64();
            // Bounds on billed hours leave out unknown time before they are rounded, and need not add up.
            if key == "/billed_hours" && [&before, &after, &whole].iter().any(|pool| pool["billed_hours"].is_null()) {
                continue;
            }
let [Some(before), Some(after), Some(whole)] = [&before, &after, &whole].map(on_record) else {
                prop_assert!(key != "/tasks" && key != "/hours/task", "{key} has no bound");
                continue;
            };
            prop_assert!((before + after - whole).abs() < 1e-6, "{key}: {before} + {after} is not {whole}");
        }
    }

    #[test]
    fn a_damaged_archive_is_refused_or_read_right(damage in damage()) {
        let whole = gzip((0..40).map(|worker| log(&format!("w{worker}"), STORY)).collect::<String>());
        let scratch = Scratch::with("damaged.gz", damaged(whole.clone(), &damage));
        scratch.write("whole.gz", whole);
        if scratch.run("waste damaged.gz").code != 1 {
            prop_assert_eq!(scratch.pools("waste damaged.gz"), scratch.pools("waste whole.gz"));
        }
    }

    /// `Scratch::run` fails on a panic or a signal.
    #[test]
    fn no_reader_panics_on_cut_or_mangled_input(damage in damage()) {
        let scratch = Scratch::with("logs/whole.log", log("v", STORY));
        for (place, sample) in samples().into_iter().enumerate() {
            scratch.write(&format!("logs/{place}"), damaged(sample, &damage));
        }
        prop_assert!(scratch.run("report logs --out out").out.contains("p/a"));
    }
}

#[test]
fn the_thread_count_changes_nothing() {
    let scratch = Scratch::with_fixtures();
    let with = |threads: &str| {
        scratch
            .command("report fixtures/fleet --out out --format json")
            .env("RAYON_NUM_THREADS", threads)
            .output()
            .unwrap()
            .stdout
    };
    assert!(with("1").len() > 10_000 && with("1") == with("5"));
}

#[test]
fn the_thread_count_changes_nothing_of_a_file_that_fails_part_way() {
    let worker = |place: usize| {
        if place % 400 == 150 {
            "1.23E+18".into()
        } else {
            format!("w{place}")
        }
    };
    let scratch = Scratch::with(
        "w.log",
        (0..1500)
            .map(|place| log(&worker(place), STORY))
            .collect::<String>(),
    );
    let with = |threads: &str| {
        scratch
            .command("waste w.log")
            .env("RAYON_NUM_THREADS", threads)
            .output()
            .unwrap()
    };
    has(
        String::from_utf8_lossy(&with("1").stderr),
        "w.log:2251: worker_id `1.23E+18`",
    );
    assert_eq!(with("1"), with("5"));
}
