//! Hours, money, groups, gates and the config file.

use serde_json::json;

use crate::support::*;

/// An hour's life that crosses midnight into Tuesday, and a short unused one of another type.
fn two_lives() -> Scratch {
    let unused = log("v", "boot 0, ready 20, shutdown 36")
        .replace("small", "large")
        .replace("north", "south");
    Scratch::with(
        "w.log",
        log(
            "w",
            "boot 84600, ready 84960, start 84960 a, finish 87480 a, shutdown 88200",
        ) + &unused,
    )
}

#[test]
fn the_sample_fleet_reads_as_pinned() {
    insta::assert_snapshot!(
        Scratch::with_fixtures().ok("waste fixtures/fleet --config fixtures/idlewise.toml")
    );
}

#[test]
fn counts_and_lengths_are_those_of_the_lives() {
    let pool = Scratch::with(
        "w.log",
        log("w", STORY) + &log("v", "boot 0, ready 60, shutdown 160"),
    )
    .pool("waste .");
    assert_eq!(
        pool["tasks_per_instance"],
        json!({"none": 1, "one": 0, "two": 1, "more": 0})
    );
    assert_eq!(
        pool["bootstrap"],
        json!({"count": 2, "median_s": 60.0, "p90_s": 100.0})
    );
    assert_eq!(
        pool["reboot"],
        json!({"count": 2, "median_s": 90.0, "p90_s": 100.0})
    );
    assert_eq!(
        pool["time_to_shutdown"],
        json!({"count": 1, "median_s": 195.0, "p90_s": 195.0})
    );
}

#[test]
fn billing_adds_raises_and_rounds_each_life() {
    let scratch = two_lives();
    let billed = |flags: &str| number(&scratch.pool(&format!("waste . {flags}"))["billed_hours"]);
    assert_eq!(
        [
            "",
            "--unlogged 36s",
            "--billing-minimum 6m",
            "--billing-unit 1h",
            "--billing-unit 1h --unlogged 1s"
        ]
        .map(billed),
        [1.01, 1.03, 1.1, 2.0, 3.0]
    );
    let halves = ["--until", "--since"].map(|edge| {
        billed(&format!(
            "--billing-unit 1h --unlogged 1s {edge} 2024-01-02"
        ))
    });
    assert_eq!(halves, [2.5, 0.5]);
}

#[test]
fn hours_are_split_by_time_and_by_kind() {
    let scratch = two_lives();
    let groups = |by: &str| {
        let groups = scratch.pool(&format!("waste . --by {by}"))["groups"].take();
        json!(
            groups
                .as_array()
                .unwrap()
                .iter()
                .map(|group| (&group["key"], &group["hours"]["total"]))
                .collect::<Vec<_>>()
        )
    };
    assert_eq!(
        groups("day"),
        json!([["2024-01-01", 0.51], ["2024-01-02", 0.5]])
    );
    assert_eq!(
        groups("hour-of-week"),
        json!([["Mon 00:00", 0.01], ["Mon 23:00", 0.5], ["Tue 00:00", 0.5]])
    );
    assert_eq!(groups("region"), json!([["north", 1.0], ["south", 0.01]]));
    assert_eq!(
        groups("instance-type"),
        json!([["large", 0.01], ["small", 1.0]])
    );
    insta::assert_snapshot!(scratch.ok("waste . --by day --format csv"));
}

#[test]
fn a_price_is_never_invented() {
    let scratch = two_lives();
    assert!(scratch.pool("waste w.log")["cost"].is_null());
    scratch.write("c.toml", "currency = \"EUR\"\n[prices]\nsmall = 2\n");
    let pool = scratch.pool("waste w.log --config c.toml");
    assert_eq!(
        json!([pool["cost"], pool["unpriced_types"]]),
        json!([null, ["large"]])
    );
    scratch.write("c.toml", "[prices]\nsmall = 2\nlarge = 100.0\n");
    let pool = scratch.pool("waste w.log --config c.toml");
    assert_eq!(
        json!([pool["cost"], pool["overhead_cost"]]),
        json!([3.0, 1.6])
    );
}

#[test]
fn flags_beat_later_sections_which_beat_earlier_ones() {
    let scratch = two_lives();
    let sections = "[[pool]]\nmatch = \"*\"\nprice = 1\nbilling_unit = \"1h\"\n[[pool]]\nmatch = \
                    \"p/*\"\nprice = 10\n[[pool]]\nmatch = \"q/*\"\nprice = 99\n";
    scratch.write("c.toml", sections);
    assert_eq!(scratch.pool("waste w.log --config c.toml")["cost"], 20.0);
    assert_eq!(
        scratch.pool("waste w.log --config c.toml --price 3")["cost"],
        6.0
    );
    scratch.write("c.toml", "[[pool]]\nmatch = \"typo\"\n");
    scratch.says("waste w.log --config c.toml", 0, "matches any pool");
}

#[test]
fn a_mistake_in_the_config_is_named_with_its_line() {
    let scratch = two_lives();
    for (text, message) in [
        (
            "[[pool]]\nmatch = \"*\"\nunloged = \"3m\"\n",
            "c.toml:3: there is no key `unloged`. The keys are match, price, unlogged",
        ),
        (
            "[[pool]]\nmatch = \"*\"\n\nbootstrap = 90\n",
            "c.toml:4: bootstrap = `90`: `90` is not a duration",
        ),
        (
            "[[pool]]\nmatch = \"*\"\nclaim = \"first\"\n",
            "give one of random",
        ),
        ("[[pool]]\nprice = 1\n", "needs a pattern"),
        ("[prices]\nsmall = -1\n", "c.toml:2: the price of `small`"),
        ("colour = true\n", "c.toml:1: unknown field `colour`"),
    ] {
        scratch.write("c.toml", text);
        scratch.says("waste w.log --config c.toml", 2, message);
    }
}

#[test]
fn the_gate_trips_above_its_share_and_results_still_print() {
    let scratch = two_lives();
    has(
        scratch
            .says("waste . --fail-over 30%", 3, "p/a has 30.69% overhead")
            .out,
        "p/a",
    );
    scratch.ok("waste . --fail-over 31%");
}

#[test]
fn metrics_suit_the_node_exporter() {
    insta::assert_snapshot!(two_lives().ok("waste . --format prometheus --price 2"));
}

#[test]
fn tables_fit_a_narrow_terminal_and_colour_is_only_on_request() {
    let scratch = Scratch::with_fixtures();
    let with = |variables: &[(&str, &str)]| {
        String::from_utf8(
            scratch
                .command("waste fixtures/fleet")
                .env_remove("NO_COLOR")
                .envs(variables.to_vec())
                .output()
                .unwrap()
                .stdout,
        )
        .unwrap()
    };
    assert_eq!(
        with(&[("COLUMNS", "60")])
            .lines()
            .find(|line| line.chars().count() > 60),
        None
    );
    assert!(with(&[("CLICOLOR_FORCE", "1")]).contains('\x1b'));
    assert!(
        !with(&[]).contains('\x1b')
            && !with(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]).contains('\x1b')
    );
}

#[test]
fn each_command_has_one_csv_header_whatever_the_data() {
    let scratch = Scratch::with_fixtures();
    scratch.copy(&project("tests/recordings/slurm-75/export"), "slurm");
    scratch.write(
        "bill.csv",
        "instance_id,date,uptime,cost\nw,2024-01-01,1100,2\n",
    );
    scratch.write("w.log", log("w", STORY));
    for command in [
        "waste",
        "timeline",
        "diagnose",
        "recommend",
        "simulate --idle-timeout 1m",
        "compare",
        "report --out r",
    ] {
        let headers = [
            "fixtures/fleet --pool demo/linux-test",
            "slurm",
            "w.log bill.csv",
        ]
        .map(|inputs| {
            let rows = scratch.ok(&format!("{command} {inputs} --format csv"));
            rows.lines().next().unwrap().to_owned()
        });
        assert!(
            headers
                .iter()
                .all(|header| *header == headers[0] && header.contains("pool,")),
            "{command}"
        );
    }
}

#[test]
fn markdown_has_no_live_mention_or_address() {
    let scratch = Scratch::with(
        "w.log",
        lines(&events("@team|www.a.example #12 x@b.example", "w", STORY)),
    );
    has(
        scratch.ok("waste w.log --format markdown"),
        r"`@team`\|`www.a.example` `#12` `x@b.example`",
    );
}

/// Other pools are kept only in outline, unless something needs them whole.
#[test]
fn a_pool_that_is_asked_for_has_the_figures_that_it_has_among_all() {
    let scratch = Scratch::with_fixtures();
    scratch.ok("ingest fixtures/fleet --store store");
    scratch.write(
        "cut.log",
        "WORKER_METRICS {\"eventType\":\"taskSt\n".repeat(30),
    );
    for inputs in [
        "fixtures/fleet",
        "fixtures/fleet/papertrail fixtures/fleet/syslog.zst cut.log",
        "store --since 2025-03-05 --until 2025-03-06",
    ] {
        let all = scratch.json(&format!("waste {inputs} --by day"));
        for pool in all["pools"].as_array().unwrap() {
            let name = pool["pool"].as_str().unwrap();
            let own = scratch.json(&format!("waste {inputs} --by day --pool {name}"));
            assert_eq!(own["pools"], json!([pool]), "{inputs}");
        }
    }
    let kept = |flags: &str| {
        let waste = scratch.json(&format!("waste fixtures/fleet {flags}"));
        let inputs = &waste["inputs"];
        [&inputs["kept"]["events"], &inputs["passed_over_rows"]].map(number)
    };
    let ([all, _], [own, others]) = (kept(""), kept("--pool demo/linux-build"));
    assert!(own < 0.7 * all, "{own} of {all}");
    assert_eq!(own + others, all);
}

#[test]
fn a_pool_that_shares_machines_with_one_that_is_asked_for_is_read_whole() {
    let stories = [
        (
            "a",
            "boot 0, ready 60, start 100 x, finish 200 x, shutdown 900",
        ),
        (
            "b",
            "start 300 y, finish 400 y, start 500 z, finish 600 z, start 700 w, finish 800 w",
        ),
    ];
    let text = String::from_iter(stories.map(|(pool, story)| lines(&events(pool, "w", story))));
    let scratch = Scratch::with("w.log", text);
    let joined = scratch.pool("waste w.log");
    assert_eq!(joined["tasks"], 4);
    assert_eq!(scratch.pool("waste w.log --pool a"), joined);
}
