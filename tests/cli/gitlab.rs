//! GitLab's jobs, a runner manager's log, and its config file.

use serde_json::{Value, json};

use crate::support::*;

const MACHINE: &str = "runner-abcd1234-ci-1704067210-0a1b2c3d";

/// It was queued at 0, accepted at 10, had its machine at 190, and ended at 1990.
fn listed() -> Value {
    json!({
        "id": 7001, "name": "test", "stage": "check", "status": "success", "pipeline": {"id": 600, "project_id": 9},
        "created_at": iso(-500), "started_at": "2024-01-01T01:00:10.000+01:00", "finished_at": iso(1990), "duration": 1980.0, "queued_duration": 10.0,
        "web_url": "https://gitlab.example/acme/app/-/jobs/7001", "runner": {"id": 32, "description": "Docker fleet"}, "runner_manager": {"system_id": "s_01"},
    })
}

fn story() -> Vec<(i64, &'static str, Value)> {
    vec![
        (
            10,
            "Added job to processing list",
            json!({"job": 7001, "runner": "abcd1234", "time_in_queue_seconds": 10}),
        ),
        (
            190,
            "Machine created",
            json!({"duration": "3m0.000s", "name": MACHINE}),
        ),
        (
            190,
            "Using existing docker-machine",
            json!({"job": 7001, "name": MACHINE, "runner": "abcd1234"}),
        ),
        (
            1990,
            "Removed job from processing list",
            json!({"job": 7001}),
        ),
        (
            3590,
            "Requesting machine removal",
            json!({"name": MACHINE, "reason": "too many idle machines", "used": "26m40s"}),
        ),
        (
            3610,
            "Machine removed",
            json!({"lifetime": 3_600_000_000_000_i64, "name": MACHINE, "reason": "too many idle machines"}),
        ),
    ]
}

fn as_json(story: &[(i64, &str, Value)]) -> String {
    let line = |(at, message, fields): &(i64, &str, Value)| {
        with(
            fields.clone(),
            json!({"level": "info", "msg": message, "time": iso(*at)}),
        )
    };
    json_lines(&story.iter().map(line).collect::<Vec<_>>())
}

const CONFIG: &str = r#"concurrent = 20
[[runners]]
  name = "ci"
  token = "glrt-abcd1234SECRETSECRETSECRET"
  executor = "docker+machine"
  limit = 10
  [runners.machine]
    IdleCount = 1
    IdleTime = 1_600
"#;

#[track_caller]
fn shows_the_whole_life(scratch: &Scratch, inputs: &str) {
    let pools = scratch.pools(&format!("waste {inputs} --strict"));
    let pool = &pools[0];
    assert_eq!(
        (
            pools.as_array().unwrap().len(),
            &pool["pool"],
            &pool["tasks"]
        ),
        (1, &json!("ci"), &json!(1))
    );
    assert_eq!(
        ["bootstrap", "task", "final_idle", "total"].map(|phase| number(&pool["hours"][phase])),
        [0.05, 0.5, 0.45, 1.0]
    );
    assert_eq!(pool["wait"]["mean_s"], 190.0);
}

#[test]
fn the_boot_inside_a_job_is_part_of_its_wait_in_every_format_of_the_log() {
    let text = |line: &dyn Fn(&str, &str, &str) -> String, quote: &str| -> String {
        let said = |(at, message, fields): &(i64, &str, Value)| {
            let pair = |(key, value): (&String, &Value)| match (key.as_str(), value.as_str()) {
                ("lifetime", _) => " lifetime=1h0m0s".to_owned(),
                (_, Some(text)) => format!(" {key}={quote}{text}{quote}"),
                _ => format!(" {key}={value}"),
            };
            line(
                &iso(*at),
                message,
                &fields
                    .as_object()
                    .unwrap()
                    .iter()
                    .map(pair)
                    .collect::<String>(),
            )
        };
        story().iter().map(said).collect()
    };
    for log in [
        as_json(&story()),
        text(
            &|at, message, fields| format!("time=\"{at}\" level=info msg=\"{message}\"{fields}\n"),
            "\"",
        ),
        text(
            &|at, message, fields| {
                format!(
                    "{at} host gitlab-runner[9]: #033[0;33m{message}      #033[0;m {fields}\r\n"
                )
            },
            "",
        ),
    ] {
        let scratch = Scratch::with("log", log);
        scratch.write("config.toml", CONFIG);
        scratch.write("jobs.json", json!([listed()]).to_string());
        shows_the_whole_life(&scratch, "log config.toml");
        shows_the_whole_life(&scratch, "log config.toml jobs.json");
    }
    Scratch::with(
        "log",
        text(&|_, message, fields| format!("{message}  {fields}\n"), ""),
    )
    .says("waste log", 1, "has lines with no time");
}

#[test]
fn a_lifetime_that_a_restart_of_the_manager_reset_is_no_second_launch() {
    let mut story = story();
    story[5].2["lifetime"] = "10m0s".into();
    let scratch = Scratch::with("log", as_json(&story));
    scratch.write("config.toml", CONFIG);
    shows_the_whole_life(&scratch, "log config.toml");
}

#[test]
fn a_job_whose_lines_were_rotated_apart_is_whole_in_a_store() {
    let scratch = Scratch::with("old.log", as_json(&story()[..3]));
    scratch.write("new.log", as_json(&story()[3..]));
    scratch.write("config.toml", CONFIG);
    scratch.ok("ingest new.log --store store");
    scratch.ok("ingest old.log --store store");
    shows_the_whole_life(&scratch, "store config.toml");
}

#[test]
fn jobs_alone_wait_from_their_queueing_and_name_no_machine() {
    let other = with(listed(), json!({"id": 7002}));
    let cancelled = with(
        listed(),
        json!({"id": 7003, "status": "canceled", "started_at": null, "runner": null}),
    );
    let hosted = with(
        listed(),
        json!({"id": 7004, "runner": {"id": 1, "description": "1-blue.saas-linux-small-amd64.runners-manager.gitlab.com/default"}}),
    );
    let all = [listed(), other, cancelled, hosted];
    for text in [
        json!(all).to_string(),
        format!("{}{}", json!(all[..1]), json!(all[1..])),
        json_lines(&all),
    ] {
        let scratch = Scratch::with("jobs", text);
        let pools = scratch.pools("waste jobs --by repository --price 1");
        assert_eq!(
            (
                pools.as_array().unwrap().len(),
                &pools[0]["pool"],
                &pools[0]["groups"][0]["key"]
            ),
            (1, &json!("Docker fleet"), &json!("acme/app"))
        );
        // One runner runs both at once, and is no machine.
        assert_eq!(
            [&pools[0]["hours"]["task"], &pools[0]["wait"]["mean_s"]],
            [1.1, 10.0]
        );
        has(
            &scratch.pool("recommend jobs")["reason"],
            "add the runner manager's log",
        );
    }
}

#[test]
fn jobs_that_were_listed_by_runner_take_their_pool_from_the_log() {
    let mut bare = listed();
    bare.as_object_mut()
        .unwrap()
        .retain(|key, _| !key.starts_with("runner"));
    let scratch = Scratch::with("jobs.json", json!([bare]).to_string());
    assert_eq!(scratch.pool("waste jobs.json")["pool"], "unnamed runner");
    scratch.write("log", as_json(&story()));
    scratch.write("config.toml", CONFIG);
    shows_the_whole_life(&scratch, "jobs.json log config.toml");
}

#[test]
fn a_period_replaces_all_the_idle_settings() {
    let scratch = Scratch::with("log", as_json(&story()));
    scratch.write("c.toml", format!("{CONFIG}[[runners.machine.autoscaling]]\nPeriods = [\"* * 9-17 * * mon-fri *\"]\nIdleCount = 5\n"));
    let schedule = scratch.pool("simulate log c.toml")["current"]["schedule"].take();
    assert_eq!(
        [1, 0].map(|place| (
            schedule[place]["key"].clone(),
            schedule[place]["value"].clone()
        )),
        [
            (json!("IdleCount"), json!(5)),
            (json!("IdleTime"), json!(0))
        ]
    );
    has(
        &scratch.pool("recommend log c.toml")["reason"],
        "a period has no Timezone",
    );
    scratch.write("c.toml", format!("{CONFIG}[[runners.machine.autoscaling]]\nPeriods = [\"* * * 25 12 * *\"]\nTimezone = \"UTC\"\n"));
    has(
        &scratch.pool("recommend log c.toml")["reason"],
        "names dates",
    );
}

#[test]
fn a_bare_idle_time_is_nanoseconds_and_the_rule_is_said_to_be_partly_known() {
    let placed = (
        190,
        "Dialing instance",
        json!({"job": 7001, "instance-id": "i-1", "runner_name": "ci"}),
    );
    let scratch = Scratch::with(
        "log",
        as_json(&[story().remove(0), placed, story().remove(3)]),
    );
    for (written, seconds) in [("\"1h5m0s\"", 3900), ("120000000000", 120)] {
        scratch.write("c.toml", format!("[[runners]]\nname = \"ci\"\nexecutor = \"instance\"\n[[runners.autoscaler.policy]]\nidle_time = {written}\n"));
        let simulation = scratch.pool("simulate log c.toml");
        assert_eq!(simulation["current"]["keys"]["idle_time"], seconds);
        has(&simulation["notes"], "only partly known");
    }
}

#[test]
fn no_message_quotes_a_token() {
    let ran = Scratch::with("c.toml", CONFIG.replace("SECRET\"", "SECRET")).says(
        "waste c.toml",
        1,
        "c.toml:4: is not valid TOML",
    );
    assert!(!ran.err.contains("SECRET"), "{}", ran.err);
}

#[test]
fn a_job_that_the_log_lacks_stays_in_its_runners_pool() {
    let earlier = json!({"id": 7000, "started_at": iso(-9000), "finished_at": iso(-8000)});
    let scratch = Scratch::with("jobs", json_lines(&[listed(), with(listed(), earlier)]));
    scratch.write("log", as_json(&story()));
    scratch.write("config.toml", CONFIG);
    let waste = scratch.json("waste .");
    assert_eq!(waste["pools"][0]["tasks"], 2);
    has(
        &waste["inputs"]["notes"],
        "lacks the machines of 1 of its 2 jobs",
    );
}

#[test]
fn a_job_on_no_machine_was_abandoned_only_if_it_was_short_and_did_not_succeed() {
    let counts = |status: &str, end: i64| {
        let mut log = story();
        let fields = json!({"job": 7002, "runner": "abcd1234"});
        log.push((10, "Added job to processing list", fields.clone()));
        log.push((end, "Removed job from processing list", fields));
        let other = json!({"id": 7002, "status": status, "finished_at": iso(end)});
        let scratch = Scratch::with("jobs", json_lines(&[listed(), with(listed(), other)]));
        scratch.write("log", as_json(&log));
        let pool = scratch.pool("waste .");
        ["tasks", "abandoned_tasks"].map(|key| number(&pool[key]))
    };
    assert_eq!(counts("canceled", 100), [1.0, 1.0]);
    assert_eq!(counts("success", 100), [2.0, 0.0]);
    assert_eq!(counts("failed", 1810), [2.0, 0.0]);
}

#[test]
fn runners_with_one_description_are_told_apart_by_id() {
    let twin = json!({"id": 7002, "runner": {"id": 33, "description": "Docker fleet"}});
    let scratch = Scratch::with("jobs", json_lines(&[listed(), with(listed(), twin)]));
    let pools = scratch.pools("waste jobs");
    assert_eq!(
        [&pools[0]["pool"], &pools[1]["pool"]],
        ["Docker fleet (runner 32)", "Docker fleet (runner 33)"]
    );
}

#[test]
fn a_log_with_no_year_is_refused_whole() {
    let line = "Sep  7 10:00:00 h gitlab-runner[1]: Added job to processing list  job=1 runner=a\n";
    Scratch::with("log", line).says("waste log", 1, "journalctl -o short-iso");
}
