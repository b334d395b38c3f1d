//! The report's files.

use serde_json::{Value, json};

use crate::support::*;

const FILES: [&str; 4] = ["report.json", "report.md", "report.html", "comment.md"];
const SAMPLE: &str = "report fixtures/fleet --config fixtures/idlewise.toml --out reports";

#[test]
fn the_sample_report_is_current() {
    let scratch = Scratch::with_fixtures();
    insta::assert_snapshot!(scratch.ok(SAMPLE));
    for name in FILES.map(|name| format!("reports/{name}")) {
        assert!(
            scratch.read(&name) == std::fs::read_to_string(project(&name)).unwrap(),
            "{name} is stale: run `idlewise {SAMPLE}`"
        );
    }
}

#[test]
fn the_fixtures_are_what_demo_writes() {
    let scratch = Scratch::with_fixtures();
    has(scratch.ok("demo"), "would have saved");
    assert_eq!(
        scratch.pools("waste idlewise-demo/fleet"),
        scratch.pools("waste fixtures/fleet")
    );
    assert_eq!(
        scratch.read("idlewise-demo/idlewise.toml"),
        scratch.read("fixtures/idlewise.toml")
    );
    scratch.says("demo", 2, "exists already");
}

#[test]
fn the_json_alone_draws_the_others_again() {
    let scratch = Scratch::new();
    scratch.copy(&project("reports"), "old");
    scratch.ok("report --from old/report.json --out new");
    for name in FILES {
        assert!(
            scratch.read(&format!("new/{name}")) == scratch.read(&format!("old/{name}")),
            "{name} differs"
        );
    }
    scratch.write("newer.json", "{\"format_version\": 3}");
    scratch.says("report --from newer.json --out new", 1, "upgrade idlewise");
}

#[test]
fn the_worst_hour_is_that_of_the_mean_week() {
    // Each of two Mondays has an idle hour, and the one Thursday has an hour and a half.
    let idle = |name: &str, start: i64, length: i64| {
        log(
            name,
            &format!("boot {start}, ready {start}, shutdown {}", start + length),
        )
    };
    let (nine, day) = (9 * 3600, 86_400);
    let lives = [
        idle("a", nine, 3600),
        idle("b", 7 * day + nine, 3600),
        idle("c", 3 * day + nine, 3600),
        idle("d", 3 * day + nine, 1800),
    ];
    let scratch = Scratch::with("w.log", lives.concat());
    scratch.ok("report w.log --out out");
    has(
        scratch.read("out/report.html"),
        "The worst hour of the week is Thursday from 09:00 UTC, with 1.50 h of overhead",
    );
}

#[test]
fn a_fleet_of_one_pool_saves_the_share_that_its_pool_does() {
    let report =
        Scratch::with_fixtures().json("report fixtures/fleet --pool demo/linux-build --out out");
    near(
        &report["totals"]["recoverable_percent"],
        number(&report["pools"][0]["advice"]["saved_percent"]),
        0.001,
    );
}

#[test]
fn previous_adds_what_changed() {
    let scratch = Scratch::with_fixtures();
    scratch.says(
        "report fixtures/fleet --out out --previous out/report.json --pool 'demo/linux*' --until \
         2025-03-05",
        0,
        "no earlier report to go by",
    );
    let now = scratch.json(
        "report fixtures/fleet --out out --previous out/report.json --pool 'demo/*-test' --since \
         2025-03-05",
    );
    let news = now["news"]["pools"].as_array().unwrap().iter();
    let with_new_advice = news.filter(|pool| pool["new_advice"] != json!([]));
    assert_eq!(
        Vec::from_iter(with_new_advice.map(|pool| &pool["pool"])),
        ["demo/win-test"]
    );
    assert_eq!(now["news"]["findings"]["since_last_report"], true);
}

#[test]
fn redaction_leaves_no_id_or_path() {
    let scratch = Scratch::with_fixtures();
    scratch.write(
        "secret/bad.log",
        log("sim-9", "boot 0") + "WORKER_METRICS {\"workerId\":\"sim-1\"\n",
    );
    scratch.write(
        "secret/bill.csv",
        "instance_id,usage_start_date,uptime\nsim-ghost,2025-03-04,60\n",
    );
    scratch.ok(
        "report --redact secret fixtures/fleet --config=fixtures/idlewise.toml --pool 'demo/*' \
         --out secret-out",
    );
    let private = regex::Regex::new("secret|fixtures|sim-|task-[0-9a-f]{16}").unwrap();
    for text in FILES.map(|name| scratch.read(&format!("secret-out/{name}"))) {
        let leak = private.find(&text).map(|found| found.as_str().to_owned());
        assert_eq!(leak, None);
        has(text, "demo/");
    }
}

#[test]
fn text_from_logs_stays_text_everywhere() {
    let hostile = "=<script>a|b`c`\x1b[31m\u{9b}\u{202e}\"[x](y)\n# z";
    let story = STORY.replace(" a,", " <script>,");
    let scratch = Scratch::with("logs/w.log", lines(&events(hostile, hostile, &story)));
    let mut outputs = Vec::new();
    for command in [
        "waste",
        "timeline",
        "simulate",
        "recommend",
        "compare",
        "report --out out",
    ] {
        outputs.extend(["table", "json", "csv", "markdown"].map(|format| {
            (
                format,
                scratch.ok(&format!("{command} logs --format {format}")),
            )
        }));
    }
    outputs.push(("prometheus", scratch.ok("waste logs --format prometheus")));
    outputs.push(("html", scratch.read("out/report.html")));
    for (format, text) in outputs {
        assert!(
            !text.contains(['\x1b', '\u{9b}', '\u{202e}']) && !text.contains("\n# z"),
            "{format}: {text}"
        );
        match format {
            "html" => assert!(!text.contains("<script") && text.contains("=&lt;script&gt;a|b`c`")),
            "markdown" => assert!(
                !text.contains("<script")
                    && text.contains(r"&lt;script&gt;a\|b\`c\`")
                    && text.contains(r"\[x\](y)")
            ),
            "csv" => assert!(text.contains("\"'=<script>") && !text.contains("\"=")),
            "json" => has(
                serde_json::from_str::<Value>(&text).unwrap(),
                &json!(hostile).to_string(),
            ),
            _ => has(text, "=<script>a|b`c`"),
        }
    }
}

#[test]
fn markdown_drops_the_least_important_to_fit_and_says_so() {
    let scratch = Scratch::with(
        "w.log",
        (0..200)
            .map(|pool| lines(&events(&format!("p/pool-{pool}"), "w", STORY)))
            .collect::<String>(),
    );
    scratch.ok("report w.log --out out");
    let markdown = scratch.read("out/report.md");
    assert!(markdown.chars().count() < 60_000);
    for part in [
        "Shortened to fit a bug comment",
        "p/pool-199",
        "the last taskFinish to instanceShutdown",
    ] {
        has(&markdown, part);
    }
}

#[test]
fn a_bare_workload_and_a_single_event_get_a_report() {
    has(
        Scratch::with("w.csv", bursts(0..2, 50.0))
            .ok("report w.csv --out out --bootstrap 1m --current-idle-timeout 1h"),
        "timeout 3600 s →",
    );
    let later = Scratch::with("in/w.log", log("w", STORY));
    later.write(
        "in/runs.csv",
        format!(
            "pool,task_id,scheduled,resolved\np/a,x,{0},{0}\n",
            T0 + 900_000
        ),
    );
    has(
        later.ok("report in --out out --since 2024-01-10"),
        "no workload to replay",
    );
    has(
        Scratch::with("w.log", log("w", "boot 0")).ok("report w.log --out out"),
        "no workload to replay",
    );
}

fn kept_report(name: &str) -> String {
    let packed = std::fs::File::open(project(&format!("tests/reports/{name}.json.gz"))).unwrap();
    std::io::read_to_string(flate2::read::GzDecoder::new(packed)).unwrap()
}

/// Less the keys that only spelled again what a pool's `changes`, its `check` and the `news` say.
fn in_format_2(report: &str) -> Value {
    let mut report = with(
        serde_json::from_str(report).unwrap(),
        json!({"format_version": 2}),
    );
    let remove = |object: &mut Value, keys: &[&str]| {
        (object.as_object_mut().unwrap()).retain(|key, _| !keys.contains(&&**key));
    };
    remove(&mut report, &["changes"]);
    for pool in report["pools"].as_array_mut().unwrap() {
        let advice = &mut pool["advice"];
        remove(advice, &["recommended", "baseline_error_percent"]);
        for point in advice["curve"].as_array_mut().unwrap() {
            remove(point, &["idle_timeout_s", "max_tasks", "other_changes"]);
        }
    }
    report
}

#[test]
fn the_last_report_of_format_1_and_the_first_of_format_2_open_whole() {
    for name in ["v1-last", "v2"] {
        let scratch = Scratch::with("old.json", kept_report(name));
        let redrawn = scratch.json("report --from old.json --out out");
        keeps(&in_format_2(&scratch.read("old.json")), &redrawn, "");
        has(scratch.read("out/report.md"), "timeout 900 s → 75 s");
    }
}

#[test]
fn overhead_that_format_1_showed_as_a_bound_becomes_one() {
    let mut report: serde_json::Value = serde_json::from_str(&kept_report("v1-last")).unwrap();
    let waste = &mut report["pools"][0]["waste"];
    waste["instances_from_runs"] = waste["instances"].clone();
    let share = waste["overhead_percent"].clone();
    let scratch = Scratch::with("old.json", report.to_string());
    let redrawn = scratch.json("report --from old.json --out out");
    assert_eq!(
        redrawn["pools"][0]["waste"]["overhead_percent_at_least"],
        share
    );
    assert!(redrawn["totals"]["overhead_hours"].is_null());
    scratch.says(
        "report --from old.json --out out --fail-over 99%",
        3,
        "is not known",
    );
}

#[test]
fn a_report_of_the_first_release_opens_whole() {
    let text = kept_report("v1");
    let scratch = Scratch::with_fixtures();
    scratch.write("v1.json", &text);

    let redrawn =
        scratch.json("report --from v1.json --out out --patch fixtures/fleet/worker-pools.yml");
    keeps(&in_format_2(&text), &redrawn, "");
    has(scratch.read("out/report.md"), "timeout 1800 s → 150 s");
    has(scratch.read("out/advice.diff"), "numberOfTasksToRun: 1");

    let old: Value = serde_json::from_str(&text).unwrap();
    for (old, new) in (0..3).map(|place| (&old["pools"][place], &redrawn["pools"][place])) {
        let (old, new) = (&old["advice"], &new["advice"]);
        let spelled = |choice: &Value| {
            let timeout = choice["idle_timeout_s"].as_f64();
            (
                timeout.map(|seconds| seconds as i64),
                choice["max_tasks"].as_u64(),
            )
        };
        let read = |changes: &Value| {
            let (timeout, limit) = spelled(&old["current"]);
            let current = json!({"idle_timeout_s": timeout, "max_tasks": limit});
            once_advised(&json!({"current": current, "changes": changes}))
        };
        assert_eq!(read(&new["changes"]), spelled(&old["recommended"]));
        for (place, point) in old["curve"].as_array().unwrap().iter().enumerate() {
            assert_eq!(read(&new["curve"][place]["changes"]), spelled(point));
        }
        near(
            &error_in_hours(new),
            number(&old["baseline_error_percent"]),
            1e-6,
        );
    }
    let next = scratch.json("report fixtures/fleet/papertrail --out out --previous v1.json");
    assert_eq!(next["news"]["findings"]["since_last_report"], true);
}
