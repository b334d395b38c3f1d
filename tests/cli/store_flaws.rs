//! What a store remembers of its inputs, and what mending it may take away.

use serde_json::Value;

use crate::support::*;

/// A run each ten minutes of one day, on one machine. The first `broken` have no start.
fn runs(day: i64, broken: i64) -> String {
    let row = |run: i64| {
        let at = |seconds| stamp(T0 + day * 86_400 + run * 600 + seconds).replace(" UTC", "");
        let start = if (10..10 + broken).contains(&run) {
            "#VALUE!".into()
        } else {
            at(10)
        };
        format!("p/a,t{day}-{run},host,{},{start},{}\n", at(0), at(370))
    };
    "pool,task_id,worker_id,scheduled,started,resolved\n".to_owned()
        + &(0..144).map(row).collect::<String>()
}

fn tasks(scratch: &Scratch, flags: &str) -> Value {
    scratch.pool(&format!("waste --hardware {flags}"))["tasks"].take()
}

fn ingest(scratch: &Scratch, name: &str, text: impl AsRef<[u8]>) {
    scratch.write(name, text);
    scratch.run(&format!("ingest {name} --store store"));
}

#[test]
fn a_flaw_stays_with_its_day_until_a_good_copy_comes() {
    for good in ["export.csv", "elsewhere/again.csv"] {
        let scratch = Scratch::new();
        ingest(&scratch, "export.csv", runs(0, 40));
        ingest(&scratch, "export.csv", runs(1, 0));
        assert_eq!(tasks(&scratch, "store"), Value::Null);
        assert_eq!(tasks(&scratch, "store --since 2024-01-02"), 144);
        scratch.says("waste store --strict", 3, "Some rows cannot be read");

        scratch.ok("ingest store --store copy");
        assert_eq!(tasks(&scratch, "copy"), Value::Null);
        scratch.write(good, runs(0, 0));
        assert_eq!(tasks(&scratch, &format!("store {good}")), 288);
        scratch.ok(&format!("ingest {good} --store store"));
        assert_eq!(tasks(&scratch, "store --strict"), 288);
    }
}

#[test]
fn an_error_page_is_remembered_until_its_page_comes_or_it_is_forgotten() {
    let scratch = Scratch::new();
    let error = r#"{"message": "API rate limit exceeded"}"#;
    for (name, text) in [
        ("day-0", runs(0, 0)),
        ("day-1", error.into()),
        ("day-2", runs(2, 0)),
        ("day-3", runs(3, 0)),
    ] {
        ingest(&scratch, name, text);
    }
    assert_eq!(tasks(&scratch, "store"), Value::Null);
    assert_eq!(tasks(&scratch, "store --since 2024-01-04"), 144);
    ingest(&scratch, "day-1", runs(1, 0));
    assert_eq!(tasks(&scratch, "store --strict"), 576);

    ingest(&scratch, "other.json", error);
    assert_eq!(tasks(&scratch, "store"), Value::Null);
    scratch.says(
        "ingest --store store --forget-flaws day-0",
        2,
        "knows no flaw",
    );
    scratch.ok("ingest --store store --forget-flaws other.json");
    assert_eq!(tasks(&scratch, "store --strict"), 576);
}

#[test]
fn an_archive_with_a_wrong_byte_gives_no_bound_and_is_forgotten_once_fetched_again() {
    let good = gzip(runs(0, 0));
    for place in (100..good.len() - 8).step_by(211) {
        let (scratch, mut bad) = (Scratch::new(), good.clone());
        bad[place] ^= 4;
        ingest(&scratch, "runs.gz", bad);
        let read = scratch.run("waste runs.gz --hardware --format json").out;
        let pools = serde_json::from_str::<Value>(&read).unwrap_or_default()["pools"].take();
        assert!(pools[0]["hours"]["task"].is_null(), "{place}");
        assert!(
            pools[0]["hours"]["task_at_least"].as_f64() <= Some(14.4),
            "{place}"
        );
        ingest(&scratch, "runs.gz", &good);
        assert_eq!(tasks(&scratch, "store --strict"), 144, "{place}");
    }
}

#[test]
fn the_pages_of_a_listing_may_come_on_different_nights() {
    let jobs: Vec<Value> = (0..20)
        .map(|n| crate::github::job(n, "host", [0, 5, 365].map(|at| at + i64::from(n) * 900)))
        .collect();
    let page = |jobs: &[Value]| serde_json::json!({"total_count": 20, "jobs": jobs}).to_string();
    let scratch = Scratch::new();
    ingest(&scratch, "first.json", page(&jobs[..10]));
    assert_eq!(tasks(&scratch, "store"), Value::Null);
    ingest(&scratch, "second.json", page(&jobs[10..]));
    assert_eq!(tasks(&scratch, "store --strict"), 20);
}

#[test]
fn a_corrected_zone_replaces_the_rows_of_the_wrong_one() {
    let scratch = Scratch::with("runs.csv", runs(0, 0));
    scratch.write("other.log", log("w", STORY));
    scratch.ok("ingest other.log --store store");
    for zone in [
        "",
        "--timezone Asia/Tokyo",
        "--timezone America/Chicago",
        "",
    ] {
        scratch.ok(&format!("ingest runs.csv --store store {zone}"));
        let days = |inputs: &str| scratch.pools(&format!("waste {inputs} --by day"));
        assert_eq!(
            days("store"),
            days(&format!("runs.csv other.log {zone}")),
            "{zone}"
        );
    }
    has(
        scratch.ok("ingest runs.csv --store store --timezone Asia/Tokyo"),
        "Read 1 file again",
    );
}

#[test]
fn a_copy_from_another_path_takes_a_corrected_zone_too() {
    let scratch = Scratch::with("again/runs.csv", runs(0, 0));
    ingest(&scratch, "runs.csv", runs(0, 0));
    scratch.ok("ingest again --store store --timezone Asia/Tokyo");
    assert_eq!(
        scratch.pools("waste store"),
        scratch.pools("waste again --timezone Asia/Tokyo")
    );
}

#[test]
fn a_page_that_the_numbers_show_to_be_missing_is_a_flaw_until_it_comes() {
    let scratch = Scratch::new();
    for page in [1, 2, 4, 5, 6] {
        ingest(&scratch, &format!("in/page-{page}.csv"), runs(page, 0));
    }
    for input in ["in", "store"] {
        has(
            &scratch.pool(&format!("waste {input} --hardware"))["flaws"],
            "some of its pages are missing",
        );
    }
    ingest(&scratch, "in/page-3.csv", runs(3, 0));
    assert_eq!(tasks(&scratch, "store --strict"), 6 * 144);
}

#[test]
fn mending_a_day_keeps_its_sound_rows_and_remembers_what_is_still_lost() {
    let scratch = Scratch::with("runs.csv", runs(0, 0));
    scratch.write("w.log", lines(&events("p/b", "w", STORY)));
    scratch.ok("ingest runs.csv w.log --store store");
    let whole = scratch.pools("waste store");
    scratch.says(
        "ingest w.log --store store --drop-day 2024-01-01",
        0,
        "nothing was dropped",
    );
    assert_eq!(scratch.pools("waste store"), whole);

    std::fs::write(&files(&scratch.path("store/runs"))[0], "rot").unwrap();
    scratch.says(
        "ingest w.log --store store --drop-day 2024-01-01",
        0,
        "lost some of its runs of 2024-01-01",
    );
    assert_eq!(scratch.json("waste store")["inputs"]["kept"]["events"], 15);
    assert_eq!(scratch.pool("waste store")["flaws"][0]["kind"], "lost_rows");
    scratch.ok("ingest runs.csv --store store");
    assert_eq!(scratch.pools("waste store --strict"), whole);
}

/// The store was made from `inputs`, and `waste.json` is what its release gave for it.
#[test]
fn a_store_of_the_last_release_in_format_1_opens_whole_and_learns_its_inputs_flaws() {
    let scratch = Scratch::new();
    scratch.copy(&project("tests/stores/v1-last"), ".");
    let then: Value = serde_json::from_str(&scratch.read("waste.json")).unwrap();
    let now = scratch.json("waste store");
    assert_eq!(now["inputs"]["kept"], then["inputs"]["kept"]);
    keeps(&then["pools"], &now["pools"], "");
    has(
        scratch.ok("ingest inputs --store store"),
        "Added 0 new rows",
    );
    has(
        scratch.read("store/_idlewise.json"),
        "\"format_version\": 2",
    );
    assert_eq!(
        scratch.json("waste store")["inputs"]["flaws"][0]["kind"],
        "unreadable_rows"
    );
}

#[test]
fn a_store_in_format_1_takes_a_corrected_zone_and_never_doubles_its_rows() {
    for (first, later) in [
        ("", "--timezone Asia/Tokyo"),
        ("--timezone Asia/Tokyo", "--timezone Asia/Dubai"),
    ] {
        let scratch = Scratch::with("runs.csv", runs(0, 0));
        scratch.ok(&format!("ingest runs.csv --store store {first}"));
        let mut manifest: Value =
            serde_json::from_str(&scratch.read("store/_idlewise.json")).unwrap();
        manifest["format_version"] = 1.into();
        for stamp in manifest["ingested"].as_object_mut().unwrap().values_mut() {
            stamp
                .as_object_mut()
                .unwrap()
                .retain(|key, _| key != "options" && key != "coverage");
        }
        scratch.write("store/_idlewise.json", manifest.to_string());
        let ran = scratch.run(&format!("ingest runs.csv --store store {later}"));
        assert_eq!(
            ran.err.contains("are left as they are"),
            !first.is_empty(),
            "{ran:?}"
        );
        let zone = if first.is_empty() { later } else { first };
        assert_eq!(
            scratch.pools("waste store"),
            scratch.pools(&format!("waste runs.csv {zone}"))
        );
    }
}

#[test]
fn a_store_in_format_2_opens_with_its_flaws() {
    let scratch = Scratch::new();
    scratch.copy(&project("tests/stores/v2"), "store");
    let pool = scratch.pool("waste store");
    assert_eq!([&pool["tasks"], &pool["wait"]], [&6.into(), &Value::Null]);
    assert_eq!(pool["flaws"][0]["kind"], "unreadable_rows");
}

#[test]
fn a_packed_copy_under_a_corrected_zone_replaces_the_rows() {
    let runs =
        "pool,task_id,worker_id,started,resolved\nci,a,w,2024-01-01 09:00:01,2024-01-01 10:00:01\n";
    let scratch = Scratch::with("runs.csv", runs);
    scratch.write("old/runs.csv.gz", gzip(runs));
    scratch.ok("ingest runs.csv --store store");
    scratch.ok("ingest old --store store --timezone America/New_York");
    assert_eq!(
        scratch.json("query 'SELECT started FROM runs' store")["rows"],
        serde_json::json!([{"started": "2024-01-01T14:00:01Z"}])
    );
}

#[test]
fn a_page_that_is_missing_at_an_end_or_has_no_bytes_is_a_flaw() {
    let job =
        |id: u32| crate::github::job(id, "box", [0, 5, 305].map(|at| at + 600 * i64::from(id)));
    for (number, text) in [(1, None), (3, Some("")), (6, None)] {
        let scratch = Scratch::with("in/jobs-7.json", "[]");
        for page in 1..=6 {
            let jobs =
                serde_json::Value::from_iter((10 * page..10 * page + 10).map(job)).to_string();
            let own = if page == number { text } else { Some(&*jobs) };
            own.inspect(|own| scratch.write(&format!("in/jobs-{page}.json"), own));
        }
        scratch.run("ingest in --store store");
        for input in ["in", "store"] {
            assert!(
                scratch.pool(&format!("waste {input} --hardware"))["tasks"].is_null(),
                "{number}, {input}"
            );
        }
    }
}
