//! The store: what goes in comes out, whatever happens to the job.

use std::process::Stdio;
use std::time::Instant;

use crate::support::*;

fn parts(scratch: &Scratch) -> Vec<std::path::PathBuf> {
    files(&scratch.path("store"))
        .into_iter()
        .filter(|file| file.extension().is_some_and(|ending| ending == "parquet"))
        .collect()
}

/// One life on each of six days.
fn six_days() -> Scratch {
    let day = |day: i64| {
        log(
            &format!("w{day}"),
            &format!(
                "boot {}, ready {}, shutdown {}",
                day * 86_400 + 40_000,
                day * 86_400 + 40_060,
                day * 86_400 + 43_600
            ),
        )
    };
    let scratch = Scratch::with("w.log", (0..6).map(day).collect::<String>());
    scratch.ok("ingest w.log --store store");
    scratch
}

#[test]
fn every_command_gives_the_same_from_a_store() {
    let scratch = Scratch::with_fixtures();
    scratch.says(
        "ingest fixtures/fleet --store store",
        0,
        "give today's beside the store",
    );
    for command in [
        "waste --by day",
        "recommend",
        "waste --since 2025-03-05T15:00:00Z --until 2025-03-06",
    ] {
        assert_eq!(
            scratch.pools(&format!("{command} store fixtures/fleet/worker-pools.yml")),
            scratch.pools(&format!("{command} fixtures/fleet"))
        );
    }
    scratch.ok("ingest store --store copy");
    assert_eq!(scratch.pools("waste copy"), scratch.pools("waste store"));
}

#[test]
fn the_same_data_again_changes_nothing_and_a_file_that_grew_is_read() {
    let story = events("p/a", "w", STORY);
    let scratch = Scratch::with("w.log", lines(&story[..6]));
    has(scratch.ok("ingest w.log --store store"), "Added 6 new rows");
    has(
        scratch.ok("ingest w.log --store store"),
        "Passed over 1 file",
    );
    scratch.write("w.log", lines(&story));
    has(scratch.ok("ingest w.log --store store"), "Added 9 new rows");
    let before = parts(&scratch);
    scratch.write("w.csv", joined(&table(&story), ","));
    has(scratch.ok("ingest w.csv --store store"), "Added 0 new rows");
    assert_eq!(
        (parts(&scratch), scratch.pools("waste store")),
        (before, scratch.pools("waste w.log"))
    );
}

#[test]
fn a_life_that_spans_nights_comes_out_whole_in_any_window() {
    let scratch = Scratch::with("late.log", log("w", "finish 400000 a, shutdown 400900"));
    scratch.write(
        "early.log",
        log("w", "boot 80000, ready 80100, start 80100 a"),
    );
    scratch.ok("ingest late.log --store store");
    scratch.ok("ingest early.log --store store");
    for window in ["", "--since 2024-01-05", "--until 2024-01-02"] {
        assert_eq!(
            scratch.pools(&format!("waste store {window}")),
            scratch.pools(&format!("waste early.log late.log {window}"))
        );
    }
}

#[test]
fn a_file_cut_short_is_read_again_when_it_is_whole() {
    let whole = gzip(
        (0..300)
            .map(|worker| log(&format!("w{worker}"), STORY))
            .collect::<String>(),
    );
    let scratch = Scratch::with("w.gz", &whole[..whole.len() / 2]);
    scratch.says("ingest w.gz --store store", 1, "cut short");
    scratch.says("ingest w.gz --store store", 1, "cut short");
    scratch.write("w.gz", whole);
    scratch.ok("ingest w.gz --store store");
    assert_eq!(scratch.pools("waste store"), scratch.pools("waste w.gz"));
}

#[test]
fn damage_is_named_and_only_the_days_needed_are_read() {
    let scratch = six_days();
    let first = &parts(&scratch)[0];
    std::fs::write(first, b"PAR1 rot").unwrap();
    has(
        scratch.says("waste store", 1, "day=2024-01-01").out,
        "Incomplete",
    );
    assert_eq!(
        scratch.pool("waste store --since 2024-01-04")["instances"],
        3
    );
    scratch.write("new.log", log("n", "boot 600000, ready 600060"));
    scratch.ok("ingest new.log --store store");

    scratch.ok("ingest w.log --store store --drop-day 2024-01-01");
    assert_eq!(scratch.pool("waste store")["instances"], 7);
    std::fs::remove_file(&parts(&scratch)[1]).unwrap();
    scratch.says("waste store", 1, "cannot be read");
}

#[test]
fn old_days_can_be_dropped() {
    let scratch = six_days();
    has(
        scratch.ok("ingest --store store --drop-before 2024-01-05"),
        "holds 2024-01-05 to 2024-01-06",
    );
    scratch.ok("ingest w.log --store store");
    assert_eq!(
        (
            parts(&scratch).len(),
            &scratch.pool("waste store")["instances"]
        ),
        (2, &2.into())
    );
}

#[test]
fn a_newer_format_a_broken_manifest_and_another_folder_are_refused() {
    let scratch = six_days();
    let manifest = scratch.read("store/_idlewise.json");
    for (text, message) in [
        (
            manifest.replace("\"format_version\": 2", "\"format_version\": 3"),
            "upgrade idlewise",
        ),
        (manifest[..50].into(), "is damaged"),
    ] {
        scratch.write("store/_idlewise.json", text);
        scratch.says("waste store", 1, message);
        scratch.says("ingest w.log --store store", 1, message);
    }
    scratch.says("ingest w.log --store .", 2, "is not a store");
}

#[test]
fn a_second_writer_is_refused() {
    let scratch = six_days();
    let lock = std::fs::File::open(scratch.path("store/_writer.lock")).unwrap();
    lock.lock().unwrap();
    scratch.says("ingest w.log --store store", 1, "another ingest is writing");
    scratch.ok("waste store");
}

#[test]
fn an_update_that_cannot_be_written_leaves_the_store_as_it_was() {
    let scratch = six_days();
    let before = (parts(&scratch), scratch.pools("waste store"));
    // The first new day can be moved in; the second finds a file where its folder should go.
    scratch.write("store/events/day=2024-01-09", "");
    scratch.write(
        "new.log",
        log("n", "boot 650000, ready 650060, shutdown 700000"),
    );
    scratch.says("ingest new.log --store store", 1, "The store is as it was");
    assert_eq!((parts(&scratch), scratch.pools("waste store")), before);
}

#[test]
fn a_kill_at_any_moment_leaves_the_state_before_or_after() {
    let scratch = Scratch::with_fixtures();
    scratch.ok("ingest fixtures/fleet/syslog.zst --store first");
    let (before, after) = (
        scratch.pools("waste first"),
        scratch.pools("waste fixtures/fleet/syslog.zst fixtures/fleet/papertrail"),
    );
    let ingest = "ingest fixtures/fleet/papertrail --store store";
    let reset = || {
        let _ = std::fs::remove_dir_all(scratch.path("store"));
        scratch.copy(&scratch.path("first"), "store");
    };
    reset();
    // The clock only spreads the kills over the job; nothing is asserted of it.
    let began = Instant::now();
    scratch.ok(ingest);
    let (length, whole, mut dice) = (began.elapsed(), parts(&scratch), Dice(3));
    for _ in 0..std::env::var("IDLEWISE_KILLS").map_or(10, |kills| kills.parse().unwrap()) {
        reset();
        let mut child = scratch
            .command(ingest)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(length.mul_f64(1.1 * dice.unit().sqrt()));
        child.kill().unwrap();
        child.wait().unwrap();
        let seen = scratch.pools("waste store");
        assert!(seen == before || seen == after);
        scratch.ok(ingest);
        assert_eq!(
            (&scratch.pools("waste store"), &parts(&scratch)),
            (&after, &whole)
        );
    }
}

/// `tests/stores/v1` must never be written again.
#[test]
fn a_version_1_store_opens_whole() {
    let scratch = Scratch::new();
    scratch.copy(&project("tests/stores/v1"), "store");
    let result = scratch.json("waste store --strict");
    insta::assert_snapshot!(format!(
        "{}\n{}",
        result["inputs"]["kept"],
        scratch.ok("waste store")
    ));
    scratch.write("new.log", log("n", STORY));
    has(
        scratch.ok("ingest new.log --store store"),
        "Added 15 new rows",
    );
}

#[test]
fn a_lost_or_rotten_part_is_mended_from_the_inputs() {
    for rot in [None, Some("PAR1 rot")] {
        let scratch = six_days();
        let (before, part) = (scratch.pools("waste store"), &parts(&scratch)[2]);
        match rot {
            None => std::fs::remove_file(part).unwrap(),
            Some(bytes) => std::fs::write(part, bytes).unwrap(),
        }
        has(
            scratch.ok("ingest w.log --store store --drop-day 2024-01-03 --strict"),
            "Dropped 3 rows of 2024-01-03: 3 events.",
        );
        assert_eq!(scratch.pools("waste store"), before);
    }
}

#[test]
fn a_failed_input_cancels_any_drop() {
    let scratch = six_days();
    scratch.write("cut.gz", &gzip(log("n", STORY))[..60]);
    scratch.write("empty/.keep", "");
    let before = parts(&scratch);
    for input in ["absent", "empty", "w.log cut.gz"] {
        for drop in ["--drop-day 2024-01-02", "--drop-before 2024-01-04"] {
            let ran = scratch.run(&format!("ingest {input} --store store {drop}"));
            assert_eq!((ran.code, &parts(&scratch)), (1, &before), "{ran:?}");
        }
    }
}

#[test]
fn a_sound_day_is_dropped_only_with_no_input_and_can_be_filled_again() {
    let scratch = six_days();
    let before = scratch.pools("waste store");
    has(
        scratch.ok("ingest --store store --drop-day 2024-01-03"),
        "Dropped 3 rows",
    );
    has(scratch.ok("ingest w.log --store store"), "Added 3 new rows");
    assert_eq!(scratch.pools("waste store"), before);
}

#[test]
fn an_age_that_would_empty_the_store_is_refused() {
    let scratch = six_days();
    scratch.says("ingest --store store --drop-before 6m", 2, "write 6months");
    scratch.says(
        "ingest --store store --drop-before 30d",
        2,
        "would empty the store",
    );
    assert_eq!(parts(&scratch).len(), 6);
    let dropped = scratch.json("ingest --store store --drop-before 2024-01-03");
    assert_eq!(
        dropped["dropped_days"],
        serde_json::json!(["2024-01-01", "2024-01-02"])
    );
}

#[test]
fn any_window_gives_the_hours_of_the_files_however_long_machines_are_quiet() {
    let (mut dice, scratch) = (Dice(5), Scratch::new());
    let (mut logs, mut runs) = (
        String::new(),
        "pool,task_id,worker_id,scheduled,started,resolved\n".to_owned(),
    );
    for worker in 0..12 {
        let mut now = 0;
        let mut later = |days: f64| {
            now += 60 + (dice.exponential(days) * 86_400.0) as i64;
            now
        };
        let mut story = format!("boot {}, ready {}", later(9.0), later(0.0));
        for task in 0..worker % 3 {
            story += &format!(
                ", start {} t{task}, finish {} t{task}",
                later(12.0),
                later(2.0)
            );
        }
        if worker % 4 > 0 {
            story += &format!(", shutdown {}", later(10.0));
        }
        logs += &log(&format!("w{worker}"), &story);
        let [scheduled, started, resolved] = [1.0, 3.0, 6.0].map(|days| T0 + later(days) / 2);
        runs += &format!(
            "p/runs,r{worker},m{},{scheduled},{started},{resolved}\n",
            worker % 5
        );
    }
    scratch.write("in/w.log", logs);
    scratch.write("in/runs.csv", runs);
    scratch.ok("ingest in --store store");
    let agrees = |day: i64| {
        let window = format!(
            "--since {} --until {} --format json",
            T0 + day * 86_400,
            T0 + day * 86_400 + 100_000
        );
        let pools = |input: &str| {
            serde_json::from_str::<serde_json::Value>(
                &scratch.ok(&format!("waste {input} {window}")),
            )
            .unwrap()["pools"]
                .take()
        };
        assert_eq!(pools("store"), pools("in"), "day {day}");
    };
    (3..50).step_by(4).for_each(agrees);
    // As the first release left a store.
    std::fs::remove_dir_all(scratch.path("store/_workers")).unwrap();
    agrees(20);
    scratch.ok("ingest in --store store");
    assert_eq!(
        files(&scratch.path("store/_workers")).len(),
        parts(&scratch).len()
    );
}
