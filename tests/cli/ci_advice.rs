//! Pipelines, schedules and patches, for the autoscalers of CI services.

use serde_json::{Value, json};

use crate::github::{job, page};
use crate::support::*;

fn pod(id: u32, times: [i64; 3]) -> Value {
    job(id, &format!("linux-runner-{id:05}"), times)
}

/// A made-up fleet, which tests only what is written, and not what is predicted.
fn demo(system: &str, days: u32) -> Scratch {
    let scratch = Scratch::new();
    scratch.ok(&format!(
        "demo . --system {system} --days {days} --no-report"
    ));
    scratch
}

fn changed_lines(diff: &str) -> Vec<&str> {
    let is_change = |line: &&str| {
        line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---")
    };
    diff.lines().filter(is_change).collect()
}

/// Each hour a build of 100 s releases two tests of 200 s, 2 s after its end. Pods take 60 s.
#[test]
fn a_pipeline_waits_once_for_each_stage() {
    let pipeline = |number: u32| {
        let at = i64::from(number) * 3600;
        [
            pod(100 * number + 1, [at, at, at + 100]),
            pod(100 * number + 2, [at + 102, at + 102, at + 302]),
            pod(100 * number + 3, [at + 102, at + 102, at + 302]),
        ]
    };
    let scratch = Scratch::with(
        "jobs.json",
        (1..=20)
            .map(|number| page(&pipeline(number)))
            .collect::<String>(),
    );
    scratch.write("values.yaml", "minRunners: 2\n");
    let simulation =
        scratch.pool("simulate jobs.json values.yaml --bootstrap 60s --set minRunners=0");
    assert_eq!(
        [
            &simulation["observed"]["pipeline_mean_s"],
            &simulation["candidate"]["pipeline_mean_s"]
        ],
        [302.0, 422.0]
    );
    // The replay's first pods are not up yet for its first job.
    near(&simulation["effect"]["extra_pipeline_s"], 120.0, 3.0);
    near(&simulation["effect"]["extra_wait_s"], 60.0, 1.0);
    near(
        &simulation["candidate"]["hours"],
        20.0 * (500.0 + 180.0) / 3600.0,
        1e-4,
    );
    let doubled = scratch
        .pool("simulate jobs.json values.yaml --bootstrap 60s --set minRunners=0 --what-if load=2");
    near(&doubled["candidate"]["pipeline_mean_s"], 422.0, 1.0);
}

#[test]
fn a_plain_table_has_pipelines_if_it_names_them() {
    let table = |column: &str| {
        format!(
            "pool,task_id,{column},scheduled,started,resolved\np,a,1,{},{0},{}\np,b,1,{1},{1},{}\n",
            iso(0),
            iso(100),
            iso(300)
        )
    };
    let length = |column| {
        Scratch::with("t.csv", table(column))
            .pool("simulate t.csv --bootstrap 60s --launch-lag 0s --pass-interval 1s --max-tasks 1")
            ["candidate"]["pipeline_mean_s"]
            .take()
    };
    assert_eq!(
        [length("pipeline_id"), length("other")],
        [json!(420.0), Value::Null]
    );
}

#[test]
fn a_job_that_was_cancelled_in_the_queue_still_had_a_pod_made() {
    let cancelled = with(
        job(2, "", [1000, 1000, 1030]),
        json!({"conclusion": "cancelled"}),
    );
    let scratch = Scratch::with(
        "jobs.json",
        page(&[
            pod(1, [0, 60, 160]),
            cancelled,
            pod(101, [5000, 5060, 5160]),
        ]),
    );
    let candidate =
        scratch.pool("simulate jobs.json --bootstrap 60s --current minRunners=0")["candidate"]
            .take();
    assert_eq!(
        [&candidate["instances"], &candidate["unused_instances"]],
        [3, 1]
    );
    assert_eq!(candidate["wait_mean_s"], 60.0);
}

/// Pods are made and taken here by the rule's own words, with no code of the replay.
#[test]
fn a_pod_s_start_up_is_found_though_jobs_wait_only_for_the_quickest() {
    const SPARE: usize = 5;
    let mut dice = Dice(3);
    let arrivals: Vec<i64> = (0..300)
        .flat_map(|burst| vec![burst * 1800; 1 + (dice.unit() * 9.0) as usize])
        .collect();
    let mut ready: Vec<i64> = arrivals
        .iter()
        .map(|at| at + 60 + (dice.unit() * 60.0) as i64)
        .chain([0; SPARE])
        .collect();
    ready.sort();
    let jobs = (0..)
        .zip(arrivals.iter().zip(ready))
        .map(|(id, (&at, ready))| {
            page(&[pod(
                100 * id % 99_991,
                [at, at.max(ready), at.max(ready) + 300],
            )])
        });
    let scratch = Scratch::with("jobs.json", jobs.collect::<String>());
    near(
        &scratch.pool("simulate jobs.json --current minRunners=5")["facts"]["bootstrap_s"]["value"],
        90.0,
        6.0,
    );
}

#[test]
fn a_quoted_number_is_ignored_as_the_chart_ignores_it() {
    let scratch = Scratch::with("jobs.json", page(&[pod(1, [0, 60, 160])]));
    scratch.write("values.yaml", "githubConfigUrl: x\nminRunners: \"4\"\n");
    assert_eq!(
        scratch.pool("simulate jobs.json values.yaml")["current"]["keys"]["minRunners"],
        0
    );
    scratch.says(
        "waste jobs.json values.yaml --strict",
        3,
        "gives minRunners as text",
    );
    let diff =
        scratch.ok("simulate jobs.json --set minRunners=2 --set maxRunners=9 --patch values.yaml");
    assert_eq!(
        changed_lines(&diff),
        ["-minRunners: \"4\"", "+minRunners: 2", "+maxRunners: 9"]
    );
}

#[test]
fn helm_values_are_read_to_their_end() {
    let scratch = Scratch::with("jobs.json", page(&[pod(1, [0, 60, 160])]));
    for (values, place) in [
        (" githubConfigUrl: x\nminRunners: 4\n", "values.yaml:2"),
        ("githubConfigUrl:\u{a0} x\nminRunners: 4\n", "values.yaml:2"),
        ("githubConfigUrl: x\n---\nminRunners: 4\n", "values.yaml:3"),
    ] {
        scratch.write("values.yaml", values);
        scratch.says("simulate jobs.json values.yaml", 1, place);
    }
    scratch.write("values.yaml", "---\nminRunners: 4\n---\n# The end.\n");
    let pool = scratch.pool("simulate jobs.json values.yaml");
    assert_eq!(pool["current"]["keys"]["minRunners"], 4);
}

#[test]
fn a_schedule_keeps_its_hours_when_the_clocks_change() {
    // Berlin goes from UTC+1 to UTC+2 on Sunday 31 March 2024.
    let [friday, monday] = [88, 91].map(|day| day * 86_400);
    let jobs = [(1, friday), (2, monday + 86_000)].map(|(id, at)| {
        with(
            job(
                id,
                &format!("ci-i-0aaaaaaaaaaaaaaa{id}"),
                [at, at + 60, at + 70],
            ),
            json!({"run_id": id}),
        )
    });
    let scratch = Scratch::with("jobs.json", page(&jobs));
    scratch.write("r.tfvars", "runners_maximum_count = 9\npool_config = [{ schedule_expression = \"cron(0 9 ? * MON-FRI *)\", schedule_expression_timezone = \"Europe/Berlin\", size = 1 }]\n");
    scratch.ok("simulate jobs.json r.tfvars --bootstrap 30s --write-logs out");
    let boots = scratch.ok(
        "query \"SELECT timestamp FROM events WHERE event_type = 'instanceBoot'\" out --format csv",
    );
    has(&boots, "2024-03-29T08:00:00Z");
    has(&boots, "2024-04-01T07:00:00Z");
}

#[test]
fn a_schedule_is_advised_for_the_working_week_in_the_zone_that_is_asked_for() {
    let advice = demo("gitlab-docker-machine", 8).pool("recommend fleet --vary IdleCount --max-extra-wait 10s --choose cheapest --schedule-zone America/Los_Angeles");
    let changes = advice["changes"].as_array().unwrap();
    // Work is from 8 to 18 UTC, which is from 0 to 10 there.
    let when = json!({"days": ["mon", "tue", "wed", "thu", "fri"], "from_hour": 0, "until_hour": 10, "zone": "America/Los_Angeles"});
    assert_eq!(
        changes
            .iter()
            .map(|change| &change["when"])
            .collect::<Vec<_>>(),
        [&Value::Null, &when]
    );
    assert!(number(&changes[0]["to"]) < number(&changes[1]["to"]));
    has(
        advice["snippet"]["text"].as_str().unwrap(),
        "Periods = [\"* * 0-9 * * mon-fri *\"]",
    );
}

#[test]
fn each_system_writes_a_schedule_in_its_own_cron() {
    let mut diffs = String::new();
    for (system, file, key) in [
        ("buildkite", "parameters.json", "MinSize"),
        ("terraform-runner", "runners.tfvars", "idle_config"),
        ("gitlab-docker-machine", "config.toml", "IdleCount"),
        ("gitlab-autoscaler", "config.toml", "idle_count"),
    ] {
        let late = format!(
            "--set '{key}=5@mon-fri 16-24 Asia/Tokyo' --set '{key}=5@tue-sat 0-2 Asia/Tokyo'"
        );
        diffs += &demo(system, 1).ok(&format!(
            "simulate fleet --set {key}=1 {late} --patch fleet/{file}"
        ));
    }
    insta::assert_snapshot!(diffs);
}

#[test]
fn a_patch_changes_one_entry_of_several_and_keeps_its_schedule_and_comments() {
    let scratch = demo("terraform-runner", 1);
    let entry = |name: &str| {
        format!(
            "  {name} = {{\r\n    matcherConfig = {{ labelMatchers = [[\"self-hosted\", \"{name}\"]] }}\r\n    runner_config = {{\r\n      enable_organization_runners = true\r\n      \
             runners_maximum_count = 500 # plenty\r\n      idle_config = [{{\r\n        cron = \"* * 9-17 * * 1-5\" # office\r\n        timeZone = \"Europe/Oslo\"\r\n        idleCount = 4\r\n      }}]\r\n    }}\r\n  }}\r\n"
        )
    };
    scratch.write(
        "fleet/runners.tfvars",
        format!(
            "multi_runner_config = {{\r\n{}{}}}\r\n",
            entry("other"),
            entry("demo")
        ),
    );
    let diff = scratch.ok("simulate fleet --set delay_webhook_event=0 --set 'idle_config=2@mon-fri 9-18 Europe/Oslo' --patch fleet/runners.tfvars");
    assert_eq!(
        changed_lines(&diff),
        [
            "-        idleCount = 4",
            "+        idleCount = 2",
            "+      delay_webhook_event = 0"
        ]
    );
    has(&diff, "@@ -22,");
    assert!(diff.contains("delay_webhook_event = 0\r\n"));

    let scratch = demo("gitlab-docker-machine", 1);
    let period = "    [[runners.machine.autoscaling]]\n      Periods = [\"* * 9-17 * * mon-fri *\"] # office\n      Timezone = \"UTC\"\n      IdleCount = 9\n      IdleTime = 1200\n";
    let own = scratch.read("fleet/config.toml") + period;
    scratch.write(
        "fleet/config.toml",
        format!(
            "{own}\n{}",
            own[own.find("[[runners]]").unwrap()..].replace("\"demo\"", "\"other\"")
        ),
    );
    // The period has the same timeout as the other hours, so it follows them.
    let diff =
        scratch.ok("simulate fleet --set IdleTime=300 --set limit=40 --patch fleet/config.toml");
    assert_eq!(
        changed_lines(&diff),
        [
            "+  limit = 40",
            "-    IdleTime = 1200",
            "+    IdleTime = 300",
            "-      IdleTime = 1200",
            "+      IdleTime = 300"
        ]
    );
}

#[test]
fn compare_takes_the_earlier_settings_from_the_user() {
    let scratch = demo("terraform-runner", 4);
    let unchanged = scratch.pool("compare fleet --at 2025-03-05");
    assert_eq!(unchanged["verdict"], "no_change");
    has(&unchanged["reason"], "--before KEY=VALUE");
    let misstated =
        scratch.pool("compare fleet --at 2025-03-05 --before minimum_running_time_in_minutes=5");
    has(&misstated["reason"], "the time before it is not understood");
}

#[test]
fn every_format_of_a_made_up_fleet_s_results_can_be_written() {
    for system in [
        "buildkite",
        "terraform-runner",
        "scale-set",
        "gitlab-docker-machine",
        "gitlab-autoscaler",
    ] {
        let scratch = demo(system, 4);
        scratch.ok("report fleet --out report --strict --format csv");
        scratch.ok("report --from report/report.json --out again");
        assert_eq!(
            scratch.read("report/report.md"),
            scratch.read("again/report.md")
        );
        has(
            scratch.read("report/report.json"),
            "\"verdict\": \"change\"",
        );
        scratch.ok("simulate fleet --what-if load=2 --format csv");
    }
}
