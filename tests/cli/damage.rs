//! A bad night: inputs that are cut, flipped or wrong, and drops that should not happen.

use crate::support::*;
use crate::{exports, histories, resources};

/// Every row that a store holds.
fn contents(scratch: &Scratch, store: &str) -> Vec<u8> {
    // Ingesting a store merges its parts, and parts are named after their bytes.
    let copy = format!("{store}-copy");
    scratch.ok(&format!("ingest {store} --store {copy}"));
    std::fs::read(scratch.path(&format!("{copy}/_idlewise.json"))).unwrap()
}

fn kinds() -> Vec<Vec<u8>> {
    let story = events("p/a", "w", STORY);
    let json_lines: String = story.iter().map(|event| format!("{event}\n")).collect();
    let texts = [
        lines(&story),
        joined(&table(&story), ","),
        json_lines,
        workload((0..9).map(|task| (f64::from(task) * 70.0, 615.0))),
        exports::task_group(),
    ];
    let texts = texts
        .into_iter()
        .chain(histories::samples())
        .chain(resources::samples());
    let binary = [
        gzip(lines(&story)),
        zstd::encode_all(lines(&story).as_bytes(), 1).unwrap(),
        exports::parquet_of_the_story(),
        exports::avro_of_the_story(),
    ];
    texts.map(String::into_bytes).chain(binary).collect()
}

#[test]
fn damage_leaves_no_trace_once_the_good_copy_has_come() {
    let mut dice = Dice(14);
    let rounds = std::env::var("IDLEWISE_DAMAGES").map_or(2, |rounds| rounds.parse().unwrap());
    for (kind, good) in kinds().into_iter().enumerate() {
        let scratch = Scratch::with("in/file", &good);
        scratch.ok("ingest in --store clean");
        let clean = contents(&scratch, "clean");
        let mut copies = vec![b"<html><body>503 Service Unavailable</body></html>\n".to_vec()];
        for _ in 0..rounds {
            let mut flipped = good.clone();
            flipped[(dice.unit() * good.len() as f64) as usize] ^= 1 << (dice.unit() * 8.0) as u8;
            copies.extend([
                flipped,
                good[..(dice.unit() * good.len() as f64) as usize].to_vec(),
            ]);
        }
        for (round, damaged) in copies.iter().enumerate() {
            scratch.write("in/file", damaged);
            scratch.run(&format!("ingest in --store s{round}"));
            scratch.write("in/file", &good);
            scratch.ok(&format!("ingest in --store s{round}"));
            assert!(
                contents(&scratch, &format!("s{round}")) == clean,
                "kind {kind} kept something of {}",
                String::from_utf8_lossy(damaged)
            );
        }
    }
}

#[test]
fn a_file_that_fails_its_check_adds_nothing_while_the_others_are_kept() {
    let mut archive = gzip(log("bad", STORY));
    let checksum = archive.len() - 6;
    archive[checksum] ^= 1;
    let scratch = Scratch::with("in/a.gz", archive);
    scratch.write("in/b.log", log("good", STORY));
    has(
        scratch.says("ingest in --store store", 1, "a.gz").out,
        "Added 15 new rows",
    );
    assert_eq!(scratch.pool("waste store")["instances"], 1);
}

#[test]
fn a_nightly_file_of_one_row_is_not_taken_for_a_damaged_copy_of_the_last() {
    let scratch = Scratch::new();
    for day in [2, 3] {
        scratch.write(
            "bill.csv",
            format!("instance_id,date,uptime\nw,2024-01-0{day},86400\n"),
        );
        scratch.ok("ingest bill.csv --store store");
    }
    has(
        scratch.ok("ingest bill.csv --store store"),
        "holds 2024-01-02 to 2024-01-03",
    );
}

#[test]
fn a_row_that_was_cut_is_taken_back_and_last_night_s_file_is_not() {
    let header = "pool,task_id,started,resolved,worker_id\n";
    let row = |task: &str| format!("{header}p,{task},{T0},{},worker-12\n", T0 + 3600);
    let scratch = Scratch::with("export.csv", &row("a")[..row("a").len() - 2]);
    scratch.ok("ingest export.csv --store store");
    scratch.write("export.csv", row("a"));
    has(
        scratch.ok("ingest export.csv --store store"),
        "Took back 1 row",
    );
    scratch.write("export.csv", row("tonight"));
    scratch.ok("ingest export.csv --store store");
    let pool = scratch.pool("waste store");
    assert_eq!((&pool["instances"], &pool["tasks"]), (&1.into(), &2.into()));
}
