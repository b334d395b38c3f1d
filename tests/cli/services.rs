//! Services' logs behind journald, syslog, Docker and banners.

use serde_json::json;

use crate::histories::{self, CONTROLLER, select};
use crate::support::*;

const TWISTD: &str = "\
2024-01-01 00:00:10+0000 [-] substantiating worker <WorkerForBuilder builder='b' worker='w-1' state=AVAILABLE>
2024-01-01 00:01:10+0000 [-] Worker w-1 substantiated \\o/
2024-01-01 00:09:10+0000 [-] insubstantiating worker <Latent 'w-1'>
";
const SLURMCTLD: &str = "\
[2024-01-01T00:00:10.000] sched: Allocate JobId=1 NodeList=n1 #CPUs=1 Partition=p
[2024-01-01T00:01:10.000] Node n1 now responding
[2024-01-01T00:01:30.000] Resetting JobId=1 start time for node power up
";

fn wrappers() -> Vec<fn(&str) -> String> {
    vec![
        |line| format!("Jan 01 00:00:00 ci-1 service[902]: {line}"),
        |line| {
            format!(
                "Jan  1 00:00:00.123456 ci-1.example service: {}",
                line.replace('\t', "#011")
            )
        },
        |line| format!("2024-01-01T00:00:00+0100 ci-1 java[7]: {line}"),
        |line| format!("Mon 2024-01-01 00:00:00 CET ci-1 my.service[7]: {line}"),
        |line| {
            json!({"_PID": "7", "MESSAGE": line, "__REALTIME_TIMESTAMP": "1704067200000000"})
                .to_string()
        },
        |line| {
            format!(
                "{{\n\t\"__CURSOR\" : \"s=1\",\n\t\"MESSAGE\" : {},\n\t\"_PID\" : \"7\"\n}}",
                json!(line)
            )
        },
        |line| format!("2024-01-01T00:00:00.000000000Z {line}"),
        |line| format!("ci-1  | 2024-01-01T00:00:00.000000000Z {line}\r"),
        |line| format!("2024-01-01T00:00:00.5+01:00 stdout F {line}"),
        |line| {
            json!({"log": format!("{line}\n"), "stream": "stderr", "time": "2024-01-01T00:00:00.1Z"}).to_string()
        },
    ]
}

fn read(text: &str) -> (serde_json::Value, serde_json::Value) {
    let scratch = Scratch::with("log", text);
    scratch.ok("ingest log --store store");
    let manifest: serde_json::Value =
        serde_json::from_str(&scratch.read("store/_idlewise.json")).unwrap();
    assert_ne!(manifest["parts"], json!([]));
    (
        manifest["parts"].clone(),
        scratch.json("ingest log --store other")["inputs"]["malformed_lines"].take(),
    )
}

#[test]
fn every_service_s_log_reads_the_same_in_every_wrapper() {
    let manager = crate::exports::service_log("worker-requested", 5, json!({})).to_string();
    for log in [
        CONTROLLER,
        &histories::dispatcher(),
        TWISTD,
        SLURMCTLD,
        &manager,
    ] {
        let bare = read(log);
        for (place, wrap) in wrappers().into_iter().enumerate() {
            let wrapped: String = log.lines().map(|line| wrap(line) + "\n").collect();
            assert_eq!(read(&wrapped), bare, "wrapper {place} round {log}");
        }
        for banner in [
            "-- Boot 1f --\nStarting the service...\n".into(),
            "Unpacking a file of no interest\n".repeat(5000),
        ] {
            assert_eq!(read(&(banner + log)), bare);
        }
    }
}

#[test]
fn slurmctld_takes_the_journal_s_time_if_that_has_a_year() {
    let journal = |time: fn(&str) -> String| -> String {
        let line = |line: &str| {
            format!(
                "{} head slurmctld[5]: slurmctld:{}\n",
                time(&line[1..24]),
                &line[25..]
            )
        };
        SLURMCTLD.lines().map(line).collect()
    };
    assert_eq!(
        read(&journal(|time| format!("{time}000+0000"))),
        read(SLURMCTLD)
    );
    Scratch::with("log", journal(|time| format!("Jan 01 {}", &time[11..19]))).says(
        "waste log",
        1,
        "short-iso-precise",
    );
}

#[test]
fn jenkins_s_log_page_reads_the_same_in_either_order_and_as_html() {
    let records = [
        (
            "12:00:20",
            "Started provisioning EC2 (a) - Node 20 from b from a with 1 executors. Remaining \
             excess workload: 0",
        ),
        (
            "12:00:50",
            "SlaveTemplate{description='Node 20 from b', labels='x'} Node EC2 (a) - Node 20 from \
             b (i-01) moved to RUNNING state in 5 seconds",
        ),
        (
            "12:30:00",
            "Disconnecting computer mac-1 as it has been idle for 10 min",
        ),
    ];
    let head = |time: &str| {
        format!("Jan 01, 2024 {time}\u{202f}AM INFO hudson.slaves.NodeProvisioner apply\n")
    };
    let text = records.map(|(time, message)| format!("{}{message}\n", head(time)));
    let html = records.map(|(time, message)| {
        format!(
            "<pre><span class=\"logrecord-metadata-new\">{}</span>{}\n</pre>",
            head(time),
            message.replace('\'', "&#039;")
        )
    });
    let newest_first: String = text.iter().rev().cloned().collect();
    for page in [text.concat(), newest_first, html.concat()] {
        assert_eq!(
            select(
                &Scratch::with("page", page),
                "SELECT pool, worker_id, event_type, timestamp FROM events"
            ),
            json!([
                [
                    "EC2 (a) - Node 20 from b",
                    "i-01",
                    "worker-requested",
                    "2024-01-01T00:00:20Z"
                ],
                [
                    "EC2 (a) - Node 20 from b",
                    "i-01",
                    "instanceBoot",
                    "2024-01-01T00:00:50Z"
                ],
                ["mac", "mac-1", "instanceShutdown", "2024-01-01T00:30:00Z"],
            ])
        );
    }
}

#[test]
fn jenkins_s_nodes_are_pooled_by_template_whichever_plugin_named_them() {
    let pools: [(&str, &[&str]); 11] = [
        (
            "(EC2 instances)",
            &["i-0123456789abcdef0", "i-0fedcba9876543210"],
        ),
        (
            "EC2 (eu) - arm",
            &["EC2 (eu) - arm (sir-7k2m9q4x)", "EC2 (eu) - arm (i-0a)"],
        ),
        (
            "app",
            &["app-41-x7k2m-9qzt4-bb8lw", "app-42-t4w8c-2mxvb-zz9kd"],
        ),
        ("build-centos", &["build-centos7"]),
        ("build-debian", &["build-debian"]),
        ("docker", &["docker-00019zq7hx2kd", "docker-0001abcdefghi"]),
        ("gce", &["gce-a7f3kq", "gce-plaino", "gce-abcde9"]),
        ("mac-arm", &["mac-arm64"]),
        ("pod", &["pod-x7k2m", "pod-zxcvb", "pod-29471"]),
        (
            "spot",
            &["spot i-0aaaaaaaaaaaaaaa1", "spot i-0aaaaaaaaaaaaaaa2"],
        ),
        ("win", &["win-01", "win-02"]),
    ];
    let nodes = pools.iter().flat_map(|(_, nodes)| nodes.iter());
    let builds = nodes.zip(1..).map(|(node, number)| json!({"number": number, "timestamp": T0 * 1000, "duration": 1000, "builtOn": node}));
    let scratch = Scratch::with(
        "builds",
        json!({"allBuilds": builds.collect::<Vec<_>>()}).to_string(),
    );
    assert_eq!(
        select(&scratch, "SELECT pool, count(*) FROM runs GROUP BY pool"),
        json!(pools.map(|(pool, nodes)| json!([pool, nodes.len()])))
    );
}

#[test]
fn arvados_stops_at_the_cap_and_packs_containers() {
    let at_the_cap = histories::dispatcher().replace("shutdown worker", "shutting down");
    assert_eq!(read(&at_the_cap), read(&histories::dispatcher()));

    let of_container = |line: &&str| line.contains("dz642");
    let second: String = at_the_cap
        .lines()
        .filter(of_container)
        .map(|line| line.replace("dz642-1", "dz642-2") + "\n")
        .collect();
    let scratch = Scratch::with("log", at_the_cap + &second);
    near(
        &scratch.pool("waste log")["hours"]["task"],
        600.0 / 3600.0,
        1e-3,
    );
    has(
        &scratch.pool("recommend log")["reason"],
        "packing is not modelled",
    );
}
