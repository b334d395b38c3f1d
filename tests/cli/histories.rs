//! Jenkins, Buildbot, Arvados and Slurm: their histories in, and advice in their own words out.

use serde_json::{Value, json};

use crate::resources;
use crate::support::*;

fn jenkins_builds() -> String {
    let build = |number: i64, start: i64, node: Value| {
        let queue = json!({"buildableDurationMillis": 120_000, "waitingDurationMillis": 5000});
        let url = format!("https://ci.example/job/team/job/app/{number}/");
        json!({"number": number, "url": url, "timestamp": (T0 + start) * 1000, "duration": 300_000, "builtOn": node, "actions": [{}, queue], "building": number == 3})
    };
    let node = json!("EC2 (aws) - linux (i-01)");
    json!({"jobs": [{"allBuilds": [build(1, 130, node.clone()), build(2, 500, node.clone()), build(3, 900, node), build(4, 0, json!("mac-07"))]}]}).to_string()
}

/// In both layouts, and with a line written twice.
pub const CONTROLLER: &str = "\
2024-01-01 00:00:20.000+0000 [id=41]\tINFO\th.s.NodeProvisioner#apply: Started provisioning EC2 (aws) - linux from aws with 1 executors. Remaining excess workload: 0
2024-01-01 00:00:20.000+0000 [id=41]\tINFO\th.s.NodeProvisioner#apply: Started provisioning EC2 (aws) - linux from aws with 1 executors. Remaining excess workload: 0
Jan 01, 2024 12:00:30 AM hudson.slaves.NodeProvisioner$StandardStrategyImpl apply
INFO: Started provisioning EC2 (aws) - linux from aws with 1 executors. Remaining excess workload: -0.282
2024-01-01 00:00:50.000+0000 [id=42]\tINFO\th.p.ec2.EC2Cloud$2#call: SlaveTemplate{description='linux', labels='x'} Node EC2 (aws) - linux (i-01) moved to RUNNING state in -25 seconds and is ready
2024-01-01 00:01:10.000+0000 [id=42]\tINFO\th.p.ec2.EC2Cloud$2#call: SlaveTemplate{description='linux', labels='x'} Node EC2 (aws) - linux (i-02) moved to RUNNING state in -35 seconds and is ready
2024-01-01 00:12:00.000+0000 [id=43]\tINFO\th.p.ec2.EC2RetentionStrategy#check: Idle timeout of EC2 (aws) - linux (i-02) after 10 idle minutes, instance statusRUNNING
2024-01-01 00:24:00.000+0000 [id=43]\tINFO\th.p.ec2.EC2RetentionStrategy#check: Idle timeout of EC2 (aws) - linux (i-01) after 10 idle minutes, instance statusRUNNING
2024-01-01 00:24:05.000+0000 [id=44]\tINFO\th.p.ec2.EC2AbstractSlave#terminate: Terminated EC2 instance (terminated): i-01
";

fn buildjson() -> String {
    let build = |id: i64, start: i64, result: i64| {
        let properties =
            json!({"buildername": "Linux build", "slavename": format!("try-spot-{id:03}")});
        json!({"id": id, "builder_id": 12, "result": result, "requesttime": T0, "starttime": T0 + start, "endtime": T0 + start + 600, "request_ids": [501, 502], "properties": properties})
    };
    json!({"builds": [build(2, 1000, 0), build(1, 100, 5)]}).to_string()
}

pub fn dispatcher() -> String {
    let line = |at: i64, message: &str, more: Value| {
        let mut line = json!({"level": "info", "msg": message, "time": stamp(T0 + at).replace(" UTC", ".000000000Z").replace(' ', "T")});
        line.as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        format!("{line}\n")
    };
    let (node, busy) = (
        json!({"Instance": "i-0a", "InstanceType": "m5large"}),
        json!({"Instance": "i-0a", "ContainerUUID": "zzzzz-dz642-1"}),
    );
    [
        line(0, "adding container to queue", json!({"ContainerUUID": "zzzzz-dz642-1", "Priority": 562_948_349_145_881_771_i64, "InstanceTypes": "m5large, c5large"})),
        line(12, "instance appeared in cloud", node.clone()),
        line(72, "probes succeeded, instance is in service", node.clone()),
        line(75, "crunch-run process started", busy.clone()),
        line(675, "crunch-run process ended", busy),
        line(736, "shutdown worker", node.clone()),
        line(800, "instance disappeared in cloud", node),
    ]
    .concat()
}

const SACCT: &str = "\
JobID|Partition|Submit|Eligible|Start|End|State|NNodes|NCPUS|ReqMem|MaxRSS|TotalCPU|NodeList|JobName
701|batch|2024-01-01T06:00:00|2024-01-01T06:01:00|2024-01-01T06:03:00|2024-01-01T07:03:00|COMPLETED|2|16|4Gn||08:00:00|cn[09-10]|a|\"b
701.batch||2024-01-01T06:03:00|2024-01-01T06:03:00|2024-01-01T06:03:00|2024-01-01T07:03:00|COMPLETED|1|8||5242880K|08:00:00|cn09|batch
702|batch|2024-01-01T06:01:00|2024-01-01T06:01:00|2024-01-01T06:05:00|2024-01-01T06:05:00|CANCELLED by 1001|1|1|4000M||00:00:00|None assigned|sort
703_1|batch|2024-01-01T06:02:00|Unknown|Unknown|Unknown|PENDING|1|2|2147486648Mn||00:00:00|None assigned|sort
";

pub fn samples() -> Vec<String> {
    vec![
        jenkins_builds(),
        CONTROLLER.into(),
        buildjson(),
        dispatcher(),
        SACCT.into(),
        "2|7.50G|0|Resources|zzzzz-dz642-1|(null)|4294901000\n".into(),
    ]
}

pub fn select(scratch: &Scratch, sql: &str) -> Value {
    let mut answer = scratch.json(&format!("query \"{sql}\" ."));
    let inputs = &answer["inputs"];
    // A controller's log without its builds is sound, though it is only half of an export.
    let is_of_builds = |warning: &Value| warning.to_string().contains("not in the export");
    let is_clean = inputs["malformed_lines"] == 0
        && inputs["skipped_files"] == 0
        && inputs["notes"] == serde_json::json!([]);
    assert!(
        is_clean
            && inputs["warnings"]
                .as_array()
                .unwrap()
                .iter()
                .all(is_of_builds),
        "{inputs}"
    );
    let rows = answer["rows"].take();
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| {
            row.as_object()
                .unwrap()
                .values()
                .cloned()
                .collect::<Value>()
        })
        .collect()
}

/// Everything that was read from a file.
fn records(text: &str) -> [Value; 3] {
    let scratch = Scratch::with("history", text);
    let tables =
        ["events", "runs", "jobs"].map(|table| select(&scratch, &format!("SELECT * FROM {table}")));
    assert_ne!(tables, [json!([]), json!([]), json!([])]);
    tables
}

#[test]
fn a_history_s_json_reads_the_same_with_its_values_respelled() {
    fn respelled(value: &Value, spell: fn(&Value) -> Option<Value>) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|item| respelled(item, spell)).collect(),
            Value::Object(object) => object
                .iter()
                .map(|(key, inner)| (key, respelled(inner, spell)))
                .collect(),
            plain => spell(plain).unwrap_or(plain.clone()),
        }
    }
    let spellings: [fn(&Value) -> Option<Value>; 4] = [
        |value| value.as_f64().map(Value::from),
        |value| value.as_number().map(|number| number.to_string().into()),
        |value| value.as_str().map(|text| format!(" {text} ").into()),
        |value| {
            value
                .as_i64()
                .filter(|at| (T0..2 * T0).contains(at))
                .map(|at| (at * 1000).into())
        },
    ];
    for text in [
        jenkins_builds(),
        buildjson(),
        resources::samples().remove(1),
    ] {
        let (clean, expected) = (serde_json::from_str(&text).unwrap(), records(&text));
        for other in spellings.map(|spell| respelled(&clean, spell).to_string()) {
            assert_eq!(records(&other), expected, "{other}");
        }
    }
    let unnumbered = Scratch::with(
        "builds.json",
        jenkins_builds().replace("\"number\":1", "\"number\":null"),
    );
    unnumbered.says("waste .", 0, "must be numbers, and are `null`");
}

#[test]
fn a_history_in_lines_reads_the_same_when_copied_from_a_page_or_a_terminal() {
    for text in [
        CONTROLLER.into(),
        samples().remove(5),
        resources::samples().remove(0),
    ] {
        let expected = records(&text);
        let coloured = text
            .lines()
            .map(|line| format!("\x1b[33m{line}\x1b[0m\n"))
            .collect();
        for other in [
            coloured,
            text.replace(' ', "\u{a0}"),
            text.replace('\n', "  \n"),
            text.replace('\n', "\r"),
        ] {
            assert_eq!(records(&other), expected, "{other}");
        }
    }
}

#[test]
fn jenkins_builds_and_the_controller_s_log_make_whole_lives() {
    let scratch = Scratch::with("builds.json", jenkins_builds());
    let runs = select(
        &scratch,
        "SELECT pool, worker_id, task_id, wait_s FROM runs ORDER BY task_id",
    );
    assert_eq!(
        runs,
        json!([
            ["EC2 (aws) - linux", "i-01", "team/app#1", 120.0],
            ["EC2 (aws) - linux", "i-01", "team/app#2", 120.0],
            ["EC2 (aws) - linux", "i-01", "team/app#3", 120.0],
            ["mac", "mac-07", "team/app#4", 120.0]
        ])
    );
    has(scratch.ok("waste ."), "known only from their runs");

    scratch.write("jenkins.log", CONTROLLER);
    let phases = select(
        &scratch,
        "SELECT phase, duration_s FROM phases WHERE pool LIKE 'EC2%' ORDER BY worker_id, started",
    );
    assert_eq!(
        phases,
        json!([
            ["bootstrap", 80.0],
            ["task", 300.0],
            ["idle", 70.0],
            ["task", 300.0],
            ["idle", 100.0],
            // The third build had not ended when the builds were exported.
            ["unknown", 540.0],
            // Jenkins counts a node as idle while it boots, so this one had the usual boot.
            ["bootstrap", 80.0],
            ["unused", 570.0]
        ])
    );
    let facts = scratch.pool("simulate . --pool 'EC2*'")["facts"].take();
    assert_eq!(
        json!(["launch_lag_s", "idle_timeout_s", "provisioner"].map(|name| &facts[name]["value"])),
        json!([30.0, 600.0, "jenkins"])
    );
}

#[test]
fn a_buildbot_retry_was_ready_when_the_try_before_it_ended() {
    let sql =
        "SELECT pool, worker_id, builder, retries, wait_s, priority FROM runs ORDER BY started";
    let expected = |priority: Value| {
        json!([
            [
                "try-spot",
                "try-spot-001",
                "Linux build",
                0,
                100.0,
                priority
            ],
            [
                "try-spot",
                "try-spot-002",
                "Linux build",
                1,
                300.0,
                priority
            ]
        ])
    };
    let scratch = Scratch::with("builds-4hr.js", buildjson());
    scratch.write("next-day.js", buildjson());
    assert_eq!(select(&scratch, sql), expected(Value::Null));

    let build = |id: i64, start: i64| {
        let properties = json!({"workername": [format!("try-spot-{id:03}"), "Worker"], "buildername": ["Linux build", "Builder"]});
        json!({"buildid": id, "buildrequestid": 88, "started_at": T0 + start, "complete_at": T0 + start + 600, "results": 0, "properties": properties})
    };
    let rest = Scratch::with(
        "builds.json",
        json!({"builds": [build(1, 100), build(2, 1000)]}).to_string(),
    );
    let requests = [88, 89]
        .map(|id| json!({"buildrequestid": id, "builderid": 2, "priority": 4, "submitted_at": T0}));
    rest.write(
        "requests.json",
        json!({"buildrequests": requests}).to_string(),
    );
    assert_eq!(select(&rest, sql), expected(4.into()));
    let stored = Scratch::new();
    for file in ["builds.json", "requests.json"] {
        stored.ok(&format!(
            "ingest {} --store store",
            rest.path(file).display()
        ));
    }
    assert_eq!(select(&stored, sql), expected(4.into()));
}

#[test]
fn arvados_s_log_gives_lives_and_keeps_the_priority_that_containers_lose() {
    let scratch = Scratch::with("dispatch.log", dispatcher());
    let times = json!({"uuid": "zzzzz-dz642-1", "state": "Complete", "priority": 0, "created_at": "2023-12-31T23:59:58Z", "started_at": "2024-01-01T00:01:20Z", "finished_at": "2024-01-01T00:11:10Z"});
    scratch.write("containers.json", json!({"items": [times]}).to_string());
    assert_eq!(
        select(&scratch, "SELECT phase, duration_s FROM phases"),
        json!([
            ["bootstrap", 60.0],
            ["idle", 3.0],
            ["task", 600.0],
            ["final_idle", 61.0]
        ])
    );
    assert_eq!(
        select(
            &scratch,
            "SELECT worker_id, size, priority, wait_s FROM runs"
        ),
        json!([["i-0a", "m5large", 562_948_349_145_881_771_i64, 80.0]])
    );
}

#[test]
fn sacct_gives_runs_on_every_node_and_jobs_with_their_steps_folded_in() {
    let scratch = Scratch::with("sacct.txt", SACCT);
    let pool = scratch.pool("waste .");
    assert_eq!(
        json!([
            pool["instances"],
            pool["tasks"],
            pool["unused_instances_at_least"],
            pool["hours"]["task"]
        ]),
        json!([2, 1, 0, 2.0])
    );
    assert_eq!(
        select(
            &scratch,
            "SELECT task_id, wait_s FROM runs ORDER BY task_id"
        ),
        json!([["701", 120.0], ["702", null], ["703_1", null]])
    );
    let jobs = select(
        &scratch,
        "SELECT state, requested_bytes / 1048576 AS asked, peak_bytes / 1048576 AS peak, cpu_s \
         FROM jobs",
    );
    assert_eq!(
        jobs,
        json!([
            ["COMPLETED", 8192.0, 5120.0, 28800.0],
            ["CANCELLED", 4000.0, null, null],
            ["PENDING", 6000.0, null, null]
        ])
    );
    has(&scratch.pool("recommend . --hardware")["software"], "fixed");
    let quoted: String = SACCT
        .replace("a|\"b", "a")
        .lines()
        .map(|line| format!("\"{}\"\n", line.replace('|', "\"|\"")))
        .collect();
    assert_eq!(
        Scratch::with("quoted.csv", quoted).pool("waste . --strict"),
        pool
    );
}

fn advised(flags: &str) -> Value {
    let scratch = Scratch::new();
    scratch.play(
        "logs",
        &bursts(0..3, 60.0),
        &format!("--bootstrap 60s --launch-lag 30s --idle-timeout 30m {flags}"),
    );
    scratch.pool("recommend logs")
}

#[test]
fn jenkins_advice_is_in_whole_minutes_and_weighs_every_preset() {
    let advice = advised("--provisioner jenkins-moderate --worker jenkins");
    assert_eq!(
        json!([
            advice["facts"]["provisioner"]["value"],
            advice["current"]["idle_timeout_s"]
        ]),
        json!(["jenkins-moderate", 1800])
    );
    let change = &advice["changes"][0];
    assert!(change["key"] == "idleTerminationMinutes" && change["to"].is_u64());
    for line in [
        "idleTerminationMinutes: ",
        "maxTotalUses: ",
        "-Dhudson.slaves.NodeProvisioner.MARGIN=30",
    ] {
        has(&advice["snippet"]["text"], line);
    }
    let other = |name: &str| {
        advice["alternatives"]
            .as_array()
            .unwrap()
            .iter()
            .find(|other| other["name"] == name)
            .unwrap()
    };
    let (aggressive, plain) = (other("jenkins-aggressive"), other("jenkins"));
    assert!(
        number(&aggressive["saved_percent"]) < 0.0
            && number(&aggressive["extra_wait_s"]) < 0.0
            && number(&plain["extra_wait_s"]) > 0.0
    );
    has(&aggressive["snippet"]["text"], "LoadStatistics.decay=0.2");
    has(
        &other("jenkins-no-delay")["snippet"]["text"],
        "noDelayProvisioning: true",
    );
}

#[test]
fn arvados_and_buildbot_are_advised_in_their_own_words() {
    has(
        &advised("--provisioner arvados")["snippet"]["text"],
        "TimeoutIdle: ",
    );
    has(
        &advised("--provisioner buildbot-latent")["snippet"]["text"],
        "build_wait_timeout=",
    );
}

#[test]
fn each_parameter_can_be_set_and_a_wrong_one_is_named() {
    let scratch = Scratch::with("w.csv", bursts(0..1, 60.0));
    let replay = |flags: &str| {
        scratch.pool(&format!(
            "simulate w.csv --idle-timeout 5m --provisioner {flags}"
        ))["candidate"]
            .take()
    };
    assert_eq!(
        replay("jenkins --set decay=0.2,MARGIN=50,margin0=0.85"),
        replay("jenkins-aggressive")
    );
    assert_ne!(replay("jenkins"), replay("jenkins-aggressive"));
    assert!(
        number(&replay("jenkins --set billing-minutes=58")["hours"])
            < number(&replay("jenkins")["hours"])
    );
    scratch.says(
        "simulate w.csv --provisioner jenkins --set speed=2",
        2,
        "decay, margin, margin0",
    );
    scratch.says(
        "simulate w.csv --provisioner jenkins --set decay=2",
        2,
        "from 0 to 1",
    );
    scratch.says(
        "simulate w.csv --provisioner arvados-cut-wishlist --set max-total-price=4",
        1,
        "a price for each size",
    );
}
