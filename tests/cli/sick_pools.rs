//! Launches that give no machine, machines that never register, and limits, in each system's records.

use serde_json::{Value, json};

use crate::clouds::{activity, gce_entry, launched, terminated};
use crate::github::{job, page};
use crate::support::*;
use crate::waiting::{findings, only, share};

fn id(number: i64) -> String {
    format!("i-{number:017x}")
}

/// A job that waits 600 s, of which the last 100 s are its machine's boot, beside some more records.
fn behind(refusals: Vec<Value>) -> Scratch {
    let scratch = Scratch::with("in/jobs.json", page(&[job(1, &id(1), [0, 600, 4100])]));
    let own = [launched(&id(1), "ci", 500), terminated(&id(1), 4100)];
    scratch.write("in/cloud.json", json_lines(&[&own[..], &refusals].concat()));
    scratch
}

#[test]
fn a_refused_launch_is_no_machine_and_keeps_the_cloud_s_reason() {
    let tags = json!({"Tag": [{"Key": "ghr:environment", "Value": "ci"}]});
    let by_fleet = |at: i64| {
        let errors = json!({"errorSet": {"item": {"errorCode": "VcpuLimitExceeded"}}, "fleetInstanceSet": ""});
        let fleet = json!({
            "eventTime": iso(at), "eventSource": "ec2.amazonaws.com", "eventName": "CreateFleet", "eventID": format!("f{at}"),
            "requestParameters": {"CreateFleetRequest": {"TagSpecification": tags}},
            "responseElements": {"CreateFleetResponse": errors},
        });
        let asked = json!({"tagSpecificationSet": {"items": [{"tags": [{"key": "ghr:environment", "value": "ci"}]}]}});
        let of_its_try = |code: &str| {
            let eventid = format!("{code}{at}");
            with(
                fleet.clone(),
                json!({"eventName": "RunInstances", "eventID": eventid, "errorCode": code, "requestParameters": asked, "responseElements": null}),
            )
        };
        vec![
            of_its_try("Client.VcpuLimitExceeded"),
            of_its_try("Client.DryRunOperation"),
            fleet,
        ]
    };
    let by_group = |at: i64| {
        let error = "Instance became unhealthy. Termination Reason: Client.InvalidKMSKey.InvalidState: arn:aws:kms:x";
        let cancelled = json!({"StatusCode": "Cancelled", "StatusMessage": error});
        let foreign = with(
            activity("Launching a new", &id(at + 9), "web", at),
            cancelled.clone(),
        );
        let own = with(
            activity("Launching a new", &id(at + 2), "ci", at),
            cancelled,
        );
        vec![
            foreign,
            own,
            activity("Terminating", &id(at + 2), "ci", at + 30),
        ]
    };
    let forms: [(&dyn Fn(i64) -> Vec<Value>, _); 2] = [
        (&by_fleet, "VcpuLimitExceeded (5)"),
        (&by_group, "InvalidKMSKey.InvalidState (5)"),
    ];
    for (refusal, reason) in forms {
        let scratch = behind((0..5).flat_map(|turn| refusal(100 * turn)).collect());
        scratch.ok("ingest in --store store");
        for input in ["in", "store"] {
            let pool = scratch.pool(&format!("waste {input} --strict"));
            let figures =
                ["instances", "refused_launches", "billed_hours"].map(|key| number(&pool[key]));
            assert_eq!(figures, [1.0, 5.0, 1.0], "{reason}");
            near(
                &json!(share(&pool["wait"], "failed_launch")),
                500.0 / 6.0,
                0.01,
            );
            has(
                &only(&findings(&scratch, input), "refused_launch")["evidence"],
                reason,
            );
        }
    }
}

#[test]
fn an_insert_that_fails_on_compute_engine_is_refused_from_when_it_was_asked_for() {
    let scratch = Scratch::with("in/jobs.json", page(&[job(1, "ci-aaa1", [0, 400, 3900])]));
    let mut failed = gce_entry("insert", "ci-bbb2", "last", 60);
    failed["protoPayload"]["status"] =
        json!({"code": 8, "message": "ZONE_RESOURCE_POOL_EXHAUSTED"});
    let entries = [
        gce_entry("insert", "ci-bbb2", "first", 0),
        failed,
        gce_entry("insert", "ci-aaa1", "first", 300),
        gce_entry("delete", "ci-aaa1", "first", 3900),
    ];
    scratch.write("in/audit.json", json_lines(&entries));
    let story = scratch.json("why 1 in")["tasks"][0]["stretches"][0].take();
    assert_eq!(
        (&story["cause"], number(&story["seconds"])),
        (&json!("failed_launch"), 300.0)
    );
    has(&story["evidence"], "ZONE_RESOURCE_POOL_EXHAUSTED");
}

/// Each hour a job draws a launch, and a second job follows it on the same machine. Every fourth
/// first launch gives a machine that takes nothing, and is ended after 12 minutes.
fn with_duds(also_missing_jobs: bool) -> Scratch {
    let (mut jobs, mut trail) = (Vec::new(), Vec::new());
    for hour in 0..96 {
        let (at, number) = (hour * 3600, hour as u32 * 3);
        let launch = if hour % 4 == 0 { at + 730 } else { at + 5 };
        if hour % 4 == 0 {
            trail.extend([
                launched(&id(hour + 500), "ci", at + 5),
                terminated(&id(hour + 500), at + 725),
            ]);
        }
        let (runner, up) = (id(hour), launch + 100);
        trail.extend([
            launched(&runner, "ci", launch),
            terminated(&runner, up + 1500),
        ]);
        let second = if also_missing_jobs {
            up + 700
        } else {
            up + 300
        };
        jobs.push(job(number, &runner, [at, up, up + 300]));
        jobs.push(job(number + 1, &runner, [up + 290, second, up + 900]));
    }
    let scratch = Scratch::with("in/jobs.json", json_lines(&jobs));
    scratch.write("in/cloud.json", json_lines(&trail));
    scratch
}

#[test]
fn machines_that_never_register_are_neither_surplus_nor_missing_jobs() {
    let scratch = with_duds(false);
    let pool = scratch.pool("waste in");
    assert_eq!(
        (&pool["flaws"], &pool["hours"]["unused"]),
        (&json!([]), &json!(0.0))
    );
    assert!(share(&pool["wait"], "failed_launch") > 55.0, "{pool}");
    has(
        &only(&findings(&scratch, "in"), "failed_launch")["evidence"],
        "24 of 120 launches",
    );

    let story = scratch.json(&format!("why {} in", id(504)))["machines"][0].take();
    assert_eq!(story["stretches"][0]["cause"], "never_ready");

    // Machines that did work also seem free beside a queue, so nothing shows that the others failed.
    let pool = with_duds(true).pool("waste in");
    assert_eq!(pool["flaws"][0]["kind"], "missing_jobs");
}

#[test]
fn failed_launches_are_a_least_count_while_a_machine_may_yet_register() {
    let scratch = with_duds(false);
    let evidence = || only(&findings(&scratch, "in"), "failed_launch")["evidence"].to_string();
    assert!(evidence().starts_with("\"24 of 120 launches"));
    let late = launched(&id(999), "ci", 95 * 3600 + 990);
    scratch.write("in/late.json", json_lines(&[late]));
    has(evidence(), "At least 24 of 121 launches");
}

/// Two runners of one manager, each with a job of ten minutes every five, for a day.
fn under_gitlab(config: &str) -> Scratch {
    let listed = |number: i64| {
        let (runner, start) = (["shell", "docker"][number as usize % 2], number / 2 * 600);
        let queued = if number % 2 == 0 { 0 } else { 300 };
        let start = start + queued;
        json!({
            "id": number + 1, "name": "build", "stage": "test", "status": "success", "pipeline": {"id": number + 1},
            "created_at": iso(start - queued), "started_at": iso(start), "finished_at": iso(start + 300),
            "queued_duration": queued, "runner": {"id": number % 2 + 1, "description": runner},
        })
    };
    let scratch = Scratch::with(
        "in/jobs.json",
        json!(Vec::from_iter((0..288).map(listed))).to_string(),
    );
    scratch.write("in/config.toml", config);
    scratch
}

#[test]
fn gitlab_s_concurrent_counts_the_jobs_of_all_runners_on_any_executor() {
    let runners = "[[runners]]\nname = \"shell\"\nexecutor = \"shell\"\n[[runners]]\nname = \"docker\"\nexecutor = \"docker\"\n";
    let scratch = under_gitlab(&format!("concurrent = 1\n{runners}"));
    let finding = only(&findings(&scratch, "in"), "at_cap");
    assert_eq!(
        (&finding["pool"], &finding["waiting_hours"]),
        (&json!("docker"), &json!(12.0))
    );
    has(
        &finding["evidence"],
        "concurrent limits the tasks that run at once to 1.",
    );

    let roomy = under_gitlab(&format!("concurrent = 2\n{runners}"));
    assert_eq!(
        share(&roomy.pool("waste in --pool docker")["wait"], "unknown").round(),
        100.0
    );
}

#[test]
fn gitlab_s_limit_binds_the_autoscaler_as_concurrent_does() {
    let scratch = Scratch::new();
    scratch.ok("demo . --system gitlab-autoscaler --days 2 --no-report");
    let wait = |setting: &str| {
        number(
            &scratch.pool(&format!("simulate fleet --set {setting}"))["candidate"]["wait_mean_s"],
        )
    };
    assert!(wait("limit=4") == wait("concurrent=4") && wait("limit=4") > 10.0 * wait("limit=0"));
}

#[test]
fn a_creation_that_fails_under_docker_machine_costs_nothing() {
    let line = |at: i64, message: &str, fields: Value| {
        with(fields, json!({"msg": message, "time": iso(at)}))
    };
    let [bad, good] =
        ["0000000a", "0000000b"].map(|end| format!("runner-abcd1234-ci-1704067200-{end}"));
    let log = [
        line(
            0,
            "Added job to processing list",
            json!({"job": 1, "runner": "abcd1234", "time_in_queue_seconds": 0}),
        ),
        line(
            599,
            "Machine creation failed",
            json!({"name": bad, "error": "exit status 1"}),
        ),
        line(
            600,
            "Machine removed",
            json!({"name": bad, "lifetime": "10m0s"}),
        ),
        line(
            700,
            "Machine created",
            json!({"name": good, "duration": "1m40s"}),
        ),
        line(
            700,
            "Using existing docker-machine",
            json!({"job": 1, "name": good, "runner": "abcd1234"}),
        ),
        line(4200, "Removed job from processing list", json!({"job": 1})),
        line(
            4200,
            "Machine removed",
            json!({"name": good, "lifetime": "1h0m0s"}),
        ),
    ];
    let pool = Scratch::with("runner.log", json_lines(&log)).pool("waste runner.log");
    let figures = ["instances", "refused_launches", "billed_hours"].map(|key| number(&pool[key]));
    assert_eq!(figures, [1.0, 1.0, 1.0]);
    near(
        &json!(share(&pool["wait"], "failed_launch")),
        600.0 / 7.0,
        0.01,
    );
}

#[test]
fn a_job_is_cancelled_at_its_time_whether_it_is_queued_or_running() {
    // Each `b` follows an `a` onto its machine, and is cancelled 60 s after it came.
    let rows = (0..100).map(|turn| {
        let [a, b] = [[0, 200, 500], [600, 600, 660]]
            .map(|times| times.map(|at| iso(turn * 7200 + at)).join(","));
        format!("ci,a{turn},m{turn},{a},success\nci,b{turn},m{turn},{b},cancelled\n")
    });
    let header = "pool,task_id,worker_id,scheduled,started,resolved,state\n";
    let scratch = Scratch::with("runs.csv", header.to_owned() + &rows.collect::<String>());
    let facts = "--bootstrap 200s --current-idle-timeout 5m --hardware=false --cold-start 0s";
    let result = scratch.pool(&format!("simulate runs.csv {facts} --idle-timeout 10s"));
    near(
        &result["baseline"]["phase_hours"]["task"],
        100.0 * 360.0 / 3600.0,
        0.7,
    );
    near(
        &result["candidate"]["phase_hours"]["task"],
        100.0 * 300.0 / 3600.0,
        0.01,
    );
}

/// Four machines are up all day, and run one job at a time, each of which waited for the last.
#[test]
fn spares_beside_a_queue_at_gitlab_s_concurrent_are_no_sign_of_missing_jobs() {
    let machine = |number: i64| format!("runner-abcd1234-ci-1704067200-{:08x}", number % 4);
    let line = |at: i64, message: &str, fields: Value| {
        with(fields, json!({"msg": message, "time": iso(at)}))
    };
    let (mut log, mut jobs) = (Vec::new(), Vec::new());
    for number in 0..4 {
        let name = json!({"name": machine(number), "duration": "1m0s"});
        log.push(line(60, "Machine created", name));
    }
    for id in 1..=200 {
        let start = 400 * id;
        let on = json!({"job": id, "name": machine(id)});
        log.push(line(start, "Using existing docker-machine", on));
        let end = start + 398;
        log.push(line(
            end,
            "Removed job from processing list",
            json!({"job": id}),
        ));
        jobs.push(json!({
            "id": id, "name": "build", "stage": "test", "status": "success", "pipeline": {"id": id},
            "started_at": iso(start), "finished_at": iso(end), "queued_duration": 300,
            "runner": {"id": 1, "description": "ci"},
        }));
    }
    log.extend(
        (0..4).map(|number| line(81_000, "Machine removed", json!({"name": machine(number)}))),
    );
    let scratch = Scratch::with("in/runner.log", json_lines(&log));
    scratch.write("in/jobs.json", json!(jobs).to_string());
    let waste = |concurrent: u32| {
        let runner =
            "name = \"ci\"\nexecutor = \"docker+machine\"\n[runners.machine]\nIdleCount = 3";
        let config = format!("concurrent = {concurrent}\n[[runners]]\n{runner}\n");
        scratch.write("in/config.toml", config);
        scratch.pool("waste in")
    };
    assert!(share(&waste(1)["wait"], "cap") > 98.0);
    assert_eq!(waste(2)["flaws"][0]["kind"], "missing_jobs");
}

#[test]
fn launches_for_spares_that_no_config_shows_are_not_called_surplus() {
    for system in ["gitlab-docker-machine", "gitlab-autoscaler"] {
        let scratch = Scratch::new();
        scratch.ok(&format!("demo . --system {system} --days 4 --no-report"));
        std::fs::remove_file(scratch.path("fleet/config.toml")).unwrap();
        let diagnosis = scratch.json("diagnose fleet");
        assert_eq!(diagnosis["findings"], json!([]), "{system}");
        let unchecked = &diagnosis["unchecked"][0];
        assert_eq!(unchecked["kinds"], json!(["over_provisioning"]));
        has(&unchecked["needs"], "how many spares");
    }
}

#[test]
fn gitlab_s_spares_are_no_orphans_with_no_config_or_one_of_inline_tables() {
    let scratch = Scratch::new();
    scratch.ok("demo . --system gitlab-docker-machine --no-report");
    let logs = "fleet/gitlab-runner.log fleet/jobs.ndjson";
    let found = findings(&scratch, logs);
    assert!(found.iter().all(|one| one["kind"] != "orphan"), "{found:?}");

    let runner = "concurrent = 1000\n[[runners]]\nname = \"demo\"\nexecutor = \"docker+machine\"";
    let replay = |machine: &str| {
        scratch.write("own.toml", format!("{runner}\n{machine}\n"));
        scratch.pool(&format!("simulate {logs} own.toml --set IdleTime=600"))
    };
    let headed = replay("[runners.machine]\nIdleCount = 8\nIdleTime = 1200");
    let inline = replay("machine = { IdleCount = 8, IdleTime = 1200 }");
    assert!(inline["effect"].is_object() && inline["effect"] == headed["effect"]);
    has(&inline["snippet"]["place"], "under headers of their own");
    assert_eq!(findings(&scratch, &format!("{logs} own.toml")).len(), 0);
}
