//! Logs in every wrapper and compression, and what is said of those that cannot be read.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::histories::select;
use crate::support::*;

fn story() -> Vec<Value> {
    events("p/a", "w", STORY)
}

/// Reads as the plain log does, with nothing to warn of.
#[track_caller]
pub fn reads_as_the_story(contents: impl AsRef<[u8]>, flags: &str) {
    let scratch = Scratch::with("plain", lines(&story()));
    scratch.write("other", contents.as_ref());
    let expected = scratch.pools("waste plain");
    assert_eq!(expected[0]["tasks"], 2);
    assert_eq!(
        scratch.pools(&format!("waste other --strict {flags}")),
        expected,
        "{}",
        String::from_utf8_lossy(contents.as_ref())
    );
}

#[test]
fn every_wrapper_of_a_worker_s_line_is_read() {
    for wrapper in [
        "2020/01/20 18:40:00 UTC @ ",
        "2020/05/20 18:40:00Z @",
        "May 20 18:40:00 ip-10-0-0-5 docker-worker: @",
        "2026-05-28T20:26:40.030793+00:00 host start-worker[1230]: 2026/05/28 20:26:40 @",
        "[  529.796873] start-worker[1230]: 2026/05/28 20:26:40 @\r",
        "May 28 20:26:40Z vm-abc worker-runner-service 2026/05/28 20:26:40 @ ",
        "\x1b[36mMay 20 11:41:01 host docker-worker:\x1b[0m @",
        "{\"type\":\"worker idle\"}\n\n@",
        "12\t2020-05-20 18:41:00\t2020-05-20 \
         18:41:01\t5000000001\thost\t192.0.2.7\tUser\tNotice\tworker\t\"stray @",
        r#"~{"body":{"textPayload":%},"type":"log"}"#,
        r#"{"__REALTIME_TIMESTAMP":"1","MESSAGE":%}"#,
        r#"{"insertId":"a","jsonPayload":{"message":%},"timestamp":"2026-05-28T20:26:40Z"}"#,
        r#"{"min_id":"1","max_id":"1","events":[{"id":1,"program":null,"message":%}]}"#,
        r#"{"logs":[{"id":"1","time":"2026-05-28T20:26:40Z","text":%}],"pageInfo":{}}"#,
    ] {
        let wrap = |event: &Value| {
            let line = format!("WORKER_METRICS {event}");
            wrapper
                .replace('@', &line)
                .replace('%', &Value::from(line).to_string())
                + "\n"
        };
        reads_as_the_story(story().iter().map(wrap).collect::<String>(), "");
    }
    reads_as_the_story(lines(&story()).replace('\n', " 2020/05/20 18:40:00Z "), "");
    let in_cells = lines(&story())
        .lines()
        .map(|line| format!("x,\"{}\"\n", line.replace('"', "\"\"")))
        .collect::<String>();
    reads_as_the_story(format!("host,textPayload\n{in_cells}"), "");
}

#[test]
fn every_field_of_an_event_is_kept_however_its_json_is_spelled() {
    let compact = r#"{"worker":"docker-worker","runId":3,"extra":"é","taskId":"t","eventType":"taskStart","count":12,"workerId":"w","workerPoolId":"p/a","instanceType":"a-long-name-of-a-type","region":"r","timestamp":1704067200}"#;
    for spelling in [
        compact.to_owned(),
        compact.replace(':', ": "),
        compact.replace(':', ": ").replace(',', ", "),
        compact.replace("p/a", "p\\/a"),
        compact.replace('é', "}"),
        compact.replace(":12", ":{\"workerId\":\"other\"}"),
        compact.replace("\"extra\"", "\"workerId\""),
    ] {
        let scratch = Scratch::with("w.log", format!("WORKER_METRICS {spelling}\n"));
        let columns = "event_type, pool, worker_id, task_id, run_id, region, instance_type, worker";
        assert_eq!(
            select(&scratch, &format!("SELECT {columns} FROM events")),
            json!([[
                "taskStart",
                "p/a",
                "w",
                "t",
                3,
                "r",
                "a-long-name-of-a-type",
                "docker-worker"
            ]]),
            "{spelling}"
        );
    }
}

#[test]
fn gzip_is_read_across_buffers_and_members_and_its_checksum_is_checked() {
    let mut dice = Dice(1);
    let mut chatter = || {
        (0..3000)
            .map(|_| format!("load {}\n", dice.unit()))
            .collect::<String>()
    };
    let text: String = story()
        .chunks(1)
        .map(|event| chatter() + &lines(event))
        .collect();
    let whole = gzip(&text);
    reads_as_the_story(&whole, "");
    // As bgzip writes it: many small members, and an empty one last.
    reads_as_the_story(
        text.as_bytes()
            .chunks(60_000)
            .chain([&[][..]])
            .flat_map(gzip)
            .collect::<Vec<u8>>(),
        "",
    );

    let mut wrong_sum = whole.clone();
    wrong_sum[whole.len() - 8] ^= 1;
    for damaged in [
        &wrong_sum[..],
        &whole[..whole.len() - 1],
        &[&whole[..], b"more"].concat(),
    ] {
        let ran =
            Scratch::with("w.gz", damaged).says("waste w.gz", 1, "w.gz: is damaged or cut short");
        has(ran.err, "Kept 15 events");
    }
}

#[test]
fn compression_and_encoding_are_told_by_content() {
    let text = lines(&story());
    let (first, second) = text.split_at(500);
    reads_as_the_story([gzip(first), gzip(second)].concat(), "");
    reads_as_the_story(zstd::encode_all(text.as_bytes(), 1).unwrap(), "");
    reads_as_the_story(
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>(),
        "",
    );
    reads_as_the_story([b"not \xff\xfe UTF-8\n", text.as_bytes()].concat(), "");
    has(Scratch::new().pipe("waste -", gzip(text)).out, "p/a");
}

#[test]
fn early_docker_worker_quirks_are_the_same_events() {
    let mut early = story();
    for event in &mut early {
        event["timestamp"] = (event["timestamp"].as_i64().unwrap() * 1000).into();
        event["workerPoolId"] = "a".into();
        event.as_object_mut().unwrap().remove("runId");
    }
    let scratch = Scratch::with("early.log", lines(&early));
    scratch.write("late.log", lines(&story()));
    assert_eq!(scratch.pools("waste ."), scratch.pools("waste late.log"));
    scratch.says("waste .", 0, "the bare pool name `a` was read as `p/a`");
    has(scratch.run("waste .").err, "Kept 15 events; 15 repeats");
}

#[test]
fn all_digit_worker_ids_keep_every_digit() {
    let text = log("18446744073709551614", "boot 0, ready 9")
        .replace("\"18446744073709551614\"", "18446744073709551614");
    let scratch = Scratch::with(
        "gce.log",
        text.replace("\"small\"", "\"projects/12/machineTypes/n2-standard-2\""),
    );
    let life = &scratch.json("timeline .")["instances"][0];
    assert_eq!(
        (&life["worker_id"], &life["instance_type"]),
        (&"18446744073709551614".into(), &"n2-standard-2".into())
    );
}

#[test]
fn malformed_lines_are_counted_and_named() {
    let bad = [
        "WORKER_METRICS {\"eventType\":\"taskStart\"",
        "chatter",
        &log("w", "nap 5"),
        &log("w", "ready 251698233600"),
    ];
    let scratch = Scratch::with("w.log", lines(&story()) + &bad.map(str::trim).join("\n"));
    insta::assert_snapshot!(scratch.says("waste w.log", 0, "3 malformed").err);
    scratch.says("waste w.log --strict", 3, "--strict");
}

#[test]
fn line_numbers_hold_deep_in_a_large_file() {
    let chatter = "some unrelated line of chatter\n".repeat(50_000);
    let scratch = Scratch::with(
        "w.log",
        format!("{chatter}{}{chatter}WORKER_METRICS {{\n", lines(&story())),
    );
    has(
        scratch
            .says("waste w.log", 0, "w.log:100016: the event is cut short")
            .err,
        "100,016 lines",
    );
}

#[test]
fn a_file_cut_short_leaves_results_marked_incomplete() {
    let whole = gzip(
        (0..300)
            .map(|worker| log(&format!("w{worker}"), STORY))
            .collect::<String>(),
    );
    let scratch = Scratch::with("cut.gz", &whole[..whole.len() / 2]);
    has(
        scratch
            .says("waste .", 1, "cut.gz: is damaged or cut short")
            .out,
        "Incomplete",
    );
    has(
        scratch.run("waste . --format json").out,
        "\"complete\": false",
    );
    has(scratch.run("waste . --format csv").out, ",incomplete\n");
}

#[test]
fn an_unknown_file_is_a_warning_in_a_folder_and_a_failure_by_name() {
    let scratch = Scratch::with("logs/w.log", lines(&story()));
    scratch.write("logs/notes.txt", "hello\n");
    scratch.write(
        "logs/quiet.tsv",
        "12\t2020-05-20 18:41:00\t2020-05-20 \
         18:41:01\t5\thost\t192.0.2.7\tUser\tNotice\tsshd\tclosed\n",
    );
    scratch.says(
        "waste logs",
        0,
        "skipped logs/notes.txt: is in no known format",
    );
    has(
        scratch
            .says(
                "waste logs/w.log logs/notes.txt",
                1,
                "error: logs/notes.txt",
            )
            .out,
        "p/a",
    );
    scratch.ok("waste logs/w.log logs/quiet.tsv --strict");
    scratch.says("waste logs missing", 1, "missing: does not exist");
    scratch.says(
        "waste logs/quiet.tsv",
        1,
        "no worker events or runs were found",
    );
    scratch.says("waste logs --pool 'q*'", 1, "The pools are p/a");
    scratch.says(
        "waste logs --since 2030-01-01",
        1,
        "the data runs from 2024-01-01T00:00:00Z",
    );
}

#[test]
fn wrong_calls_exit_with_2() {
    let scratch = Scratch::with("w.log", lines(&story()));
    scratch.says("waste", 2, "INPUT");
    scratch.says("waste . --since yesterday", 2, "such as 7d");
    scratch.says(
        "waste . --since 2024-02-01 --until 2024-01-01",
        2,
        "the window is empty",
    );
    scratch.says("simulate . --idle-timeout 0s", 2, "never stop");
    scratch.says("simulate . --idle-timeout 90", 2, "such as 90s");
    scratch.says("simulate . --provisioner magic", 2, "taskcluster-2020");
    scratch.says("timeline . --format prometheus", 2, "is for `waste`");
}

#[test]
fn input_past_a_limit_is_refused() {
    let scratch = Scratch::with("endless.gz", gzip(vec![b'x'; 1 << 20]).repeat(4000));
    scratch.says(
        "waste endless.gz",
        1,
        "endless.gz:1: a line is over the limit of 16 MiB",
    );
    scratch.write("deep.json", "[{\"a\":".repeat(100_000));
    scratch.says("waste deep.json", 1, "nests deeper than the limit");
    scratch.write("long.log", log(&"w".repeat(2000), "boot 0"));
    scratch.says("waste long.log", 1, "is over the limit of 1024 bytes");
    let aliases: String = (1..30)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1))
        .collect();
    scratch.write("laughs.yml", format!("pools: []\na0: &a0 x\n{aliases}"));
    scratch.says("waste laughs.yml", 1, "expands past the limit");
    scratch.write("stray.csv", workload([(0.0, 1.0), (2e9, 1.0)]));
    scratch.says("simulate stray.csv", 1, "limit of 400 days");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let scratch = Scratch::with_fixtures();
    let mut child = scratch
        .command("timeline fixtures/fleet --top 2000 --format json --quiet")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
}
