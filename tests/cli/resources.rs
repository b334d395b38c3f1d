//! Requests against use, on a made-up site drawn from the distributions of Qin and Roy's study
//! (2015).

use std::fmt::Write as _;

use serde_json::{Value, json};

use crate::histories::select;
use crate::support::*;

struct Ad<'a> {
    id: usize,
    program: &'a str,
    start: i64,
    hours: f64,
    cores: u32,
    asked_gib: f64,
    peak_gib: f64,
    busy: f64,
    /// 4 is completed, 3 removed, 2 running.
    status: u32,
}

impl Ad<'_> {
    fn long(&self) -> String {
        let Ad {
            id,
            program,
            cores,
            status,
            ..
        } = *self;
        let (start, wall) = (T0 + self.start, (self.hours * 3600.0).round());
        format!(
            "ClusterId = {id}\nProcId = 0\nJobStatus = {status}\nExitCode = 0\nCmd = \
             \"/bin/{program}\"\nQDate = {start}\nJobCurrentStartDate = \
             {start}\nEnteredCurrentStatus = {}\nRemoteWallClockTime = {wall}\nRemoteUserCpu = \
             {}\nRequestCpus = {cores}\nRequestMemory = {}\nResidentSetSize_RAW = \
             {}\nLastRemoteHost = \"slot1_{id}@wn\"\nSite = \"site-{}\"\n\n",
            start + wall as i64,
            wall * self.busy,
            self.asked_gib * 1024.0,
            (self.peak_gib * 1048576.0).round(),
            id % 2
        )
    }

    /// Every ten minutes. After `stalls_at` hours it uses 0.4 cores and its memory stays as it is.
    fn samples(&self, stalls_at: f64) -> String {
        let (mut rows, mut cpu) = (String::new(), 5000.0);
        for step in 0..(self.hours * 6.0) as i64 {
            let hour = step as f64 / 6.0;
            let rss =
                self.peak_gib * (0.9 + 0.1 * (7.0 * hour.min(stalls_at)).sin()) * 2f64.powi(30);
            writeln!(
                rows,
                "{},wn,condor_var_lib_condor_execute_slot1_{}@wn,{cpu},{rss:.0},0",
                T0 + self.start + 600 * step,
                self.id
            )
            .unwrap();
            cpu += 600.0 * if hour < stalls_at { self.busy } else { 0.4 };
        }
        rows
    }
}

const SAMPLES: &str = "timestamp,host,cgroup,cpu_s,rss_bytes,swap_bytes\n";
const MONTH: i64 = 30 * 86_400;

/// Uniform within bands, each given with its share.
fn banded(dice: &mut Dice, bands: &[(f64, f64, f64)]) -> f64 {
    let mut luck = dice.unit();
    let is_drawn = |(share, ..): &&(f64, f64, f64)| {
        luck -= share;
        luck < 0.0
    };
    let band = bands.iter().find(is_drawn).unwrap_or(&bands[0]);
    band.1 + (band.2 - band.1) * dice.unit()
}

fn site() -> Scratch {
    let (mut dice, mut history, mut samples) = (Dice(5), String::new(), SAMPLES.to_owned());
    for id in 0..15_000 {
        let (program, cores, asked_gib, lives, peaks): (_, _, _, &[_], &[_]) = match id % 10 {
            0..4 => (
                "production",
                1,
                3.0,
                &[(0.41, 0.2, 2.0), (0.567, 2.0, 20.0), (0.023, 20.0, 40.0)],
                &[(0.95, 0.5, 1.2), (0.049, 1.2, 2.0), (0.001, 2.0, 4.0)],
            ),
            4..8 => (
                "analysis",
                1,
                4.0,
                &[(0.63, 0.2, 2.0), (0.33, 2.0, 20.0), (0.04, 20.0, 40.0)],
                &[(0.948, 0.3, 1.5), (0.05, 1.5, 3.0), (0.002, 3.0, 4.0)],
            ),
            8 => (
                "multicore",
                8,
                16.0,
                &[(1.0, 1.5, 2.5)],
                &[(0.5, 3.0, 6.0), (0.5, 12.0, 16.0)],
            ),
            _ => (
                "production",
                1,
                3.0,
                &[(1.0, 0.033, 0.05)],
                &[(1.0, 0.02, 0.03)],
            ),
        };
        let busy = if id % 10 == 9 {
            0.05
        } else if id % 250 == 4 {
            3.0
        } else {
            0.9 * f64::from(cores)
        };
        let (hours, peak_gib) = (banded(&mut dice, lives), banded(&mut dice, peaks));
        let ad = Ad {
            id,
            program,
            start: (dice.unit() * MONTH as f64) as i64,
            hours,
            cores,
            asked_gib,
            peak_gib,
            busy,
            status: 4,
        };
        history += &ad.long();
        samples += &if hours > 38.0 {
            ad.samples(f64::MAX)
        } else {
            String::new()
        };
    }
    let broken = |id, start, hours, status| Ad {
        id,
        program: "multicore",
        start,
        hours,
        cores: 8,
        asked_gib: 16.0,
        peak_gib: 9.0,
        busy: 7.0,
        status,
    };
    // Two that were removed after 48 hours, one unsampled; one that still runs; and a healthy long
    // one that failed.
    let planted = [
        broken(20_001, 0, 48.0, 3),
        broken(20_002, 9000, 48.0, 3),
        broken(20_003, MONTH + 150_000, 6.0, 2),
    ];
    let unlucky = Ad {
        program: "production",
        cores: 1,
        busy: 0.9,
        peak_gib: 1.0,
        ..broken(20_004, 0, 39.0, 3)
    };
    history.extend(planted.iter().chain([&unlucky]).map(Ad::long));
    samples.extend([
        planted[0].samples(1.0),
        planted[2].samples(1.0),
        unlucky.samples(f64::MAX),
    ]);
    let scratch = Scratch::with("in/history", history);
    scratch.write("in/samples.csv", samples);
    scratch
}

fn class<'a>(result: &'a Value, name: &str) -> &'a Value {
    result["classes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|class| class["class"] == name)
        .unwrap()
}

#[test]
fn the_study_s_figures_come_out_of_the_made_up_site() {
    let scratch = site();
    let command = "resources in --by program --node-cores 32 --node-memory 48G";
    let result = scratch.json(command);
    let [production, analysis, multicore] =
        ["production", "analysis", "multicore"].map(|name| class(&result, name));
    for (class, need, factor) in [
        (production, 1.2, 2.5),
        (analysis, 1.5, 2.67),
        (multicore, 2.0, 1.0),
    ] {
        near(&class["request"]["needed_gib_per_core"], need, 0.08 * need);
        near(
            &class["request"]["overcommit_factor"],
            factor,
            0.08 * factor,
        );
        assert!(number(&class["request"]["exceeded_percent"]) <= 5.0);
        assert_eq!(class["two_peaks_gib"].is_array(), class == multicore);
    }
    assert_eq!(
        json!([
            production["empty_pilots"],
            production["counted"],
            analysis["jobs_over_their_cores"]
        ]),
        json!([1500, 6000, 60])
    );
    assert_eq!(
        json!([
            production["overcommit"]["jobs_today"],
            production["overcommit"]["jobs_as_advised"]
        ]),
        json!([16, 32])
    );

    let stuck: Vec<_> = multicore["stuck"]["worst"]
        .as_array()
        .unwrap()
        .iter()
        .map(|job| [&job["job_id"], &job["reason"], &job["core_hours"]])
        .collect();
    assert_eq!(
        json!(stuck),
        json!([
            ["20001.0", "stalled", 384.0],
            ["20002.0", "too_long", 384.0],
            ["20003.0", "stalled", 48.0]
        ])
    );
    assert_eq!(
        json!([
            production["stuck"]["jobs"],
            analysis["stuck"]["jobs"],
            production["stuck"]["stall_rule"]["good_jobs_killed"]
        ]),
        json!([0, 0, 0])
    );
    assert_eq!(
        multicore["stuck"]["stall_rule"],
        json!({"limit_hours": 1.0, "saved_core_hours": 400.0, "good_jobs_killed": 0})
    );
    insta::assert_snapshot!(
        scratch.ok(command) + &scratch.ok("resources in --by program --stuck-now --format csv")
    );

    scratch.ok("ingest in --store store");
    assert_eq!(
        scratch.json(&command.replace(" in ", " store "))["classes"],
        result["classes"]
    );
    let report = scratch.json("report store --out out");
    assert_eq!(
        json!([report["findings"][0]["kind"], report["findings"][1]["kind"]]),
        json!(["stuck_job", "over_request"])
    );
    has(scratch.read("out/report.html"), "Peak memory");
    assert_eq!(
        class(&scratch.json("resources in --by Site"), "site-1")["jobs"],
        7502
    );
    scratch.says(
        "resources in --by Colour",
        2,
        "no job has a column `Colour`",
    );
}

fn steady(peak_gib: impl Fn(usize) -> f64, asked_gib: f64) -> Scratch {
    let ad = |id: usize| Ad {
        id,
        program: "p",
        start: id as i64 * 8640,
        hours: 1.0,
        cores: 1,
        asked_gib,
        peak_gib: peak_gib(id),
        busy: 0.9,
        status: 4,
    };
    Scratch::with(
        "history",
        (0..200).map(|id| ad(id).long()).collect::<String>(),
    )
}

#[test]
fn drift_is_against_the_period_before() {
    let scratch = steady(|id| if id < 150 { 1.0 } else { 1.5 }, 2.0);
    scratch.ok("ingest history --store store");
    for input in ["history", "store"] {
        let drift =
            scratch.json(&format!("resources {input} --since 2024-01-16"))["classes"][0]["drift"]
                .take();
        assert_eq!(
            drift,
            json!({"previous_gib_per_core": 1.0, "latest_gib_per_core": 1.5, "change_percent": 50.0, "advice_changes": true})
        );
    }
    let healthy = steady(|_| 1.0, 1.25);
    assert_eq!(
        healthy.json("resources .")["classes"][0]["drift"]["advice_changes"],
        false
    );
    assert_eq!(healthy.json("diagnose .")["findings"], json!([]));
}

#[test]
fn the_risk_of_running_out_is_that_of_recorded_peaks_together() {
    // Two jobs fit at the median's 1 GiB, and overflow unless both are small: 1 - 0.6².
    let scratch = steady(|id| if id % 5 < 3 { 1.0 } else { 2.0 }, 2.0);
    let node =
        scratch.json("resources . --percentile 50 --node-cores 8 --node-memory 2G")["classes"][0]["overcommit"].take();
    assert_eq!(
        json!([node["jobs_today"], node["extra_jobs"], node["node_factor"]]),
        json!([1, 1, 2.0])
    );
    near(&node["out_of_memory_percent"], 64.0, 1.5);
}

fn tricky() -> Value {
    json!({"GlobalJobId": "s#7.0#1", "JobStatus": 4, "ExitCode": 0, "QDate": T0, "JobCurrentStartDate": T0 + 4000, "CompletionDate": T0 + 5000,
        "NumJobStarts": 2, "RemoteWallClockTime": 4000.0, "RemoteUserCpu": 900.0, "RequestCpus": 1, "MemoryProvisioned": 2048, "ResidentSetSize": 1_250_000,
        "RequestMemory": "/Expr(ifthenelse(MemoryUsage =!= UNDEFINED,MemoryUsage,1))/"})
}

const EVENT_LOG: &str = "\
000 (007.000.000) 2024-01-01 00:00:00 Job submitted from host: <192.0.2.1:9618>\n...
001 (007.000.000) 2024-01-01 00:01:00 Job executing on host: <192.0.2.9:9618>\n\tSlotName: slot1_4@wn\n...
000 (008.000.000) 2024-01-01 00:01:30 Job submitted from host: <192.0.2.1:9618>\n...
004 (007.000.000) 2024-01-01 00:02:00 Job was evicted.\n...
001 (007.000.000) 2024-01-01 00:10:00 Job executing on host: <192.0.2.9:9618>\n...
006 (007.000.000) 2024-01-01 00:15:00 Image size of job updated: 1400000\n\t1024  -  ResidentSetSize of job (KB)\n...
005 (007.000.000) 2024-01-01 00:20:00 Job terminated.\n\t(1) Normal termination (return value 0)
\t\tUsr 0 00:09:00, Sys 0 00:00:20  -  Total Remote Usage
\tPartitionable Resources :    Usage  Request Allocated
\t   Cpus                 :                 2         2
\t   Memory (MB)          :     1153     3000      3072\n...\n";

const PRMON: &str = "Time\twtime\tstime\tutime\tpss\trss\tswap\n1704067200\t1\t0\t0\t100\t900\t0\n1704070800\t3601\t600\t3000\t2048\t9000\t1024\n";

pub fn samples() -> Vec<String> {
    let ad = Ad {
        id: 1,
        program: "p",
        start: 0,
        hours: 3.0,
        cores: 1,
        asked_gib: 2.0,
        peak_gib: 1.0,
        busy: 0.9,
        status: 4,
    };
    vec![
        ad.long(),
        tricky().to_string(),
        EVENT_LOG.into(),
        PRMON.into(),
        SAMPLES.to_owned() + &ad.samples(1.0),
    ]
}

#[test]
fn every_form_of_history_minds_expressions_rounding_and_restarts() {
    let long: String = tricky()
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, value)| {
            format!(
                "{} = {}\n",
                name.to_lowercase(),
                value.to_string().replace("\"/Expr", "").replace("/\"", "")
            )
        })
        .collect();
    for text in [
        format!("{long}\n"),
        format!("{long}*** Offset = 0 ClusterId = 7\n"),
        format!("{}\n", tricky()),
        format!("[\n{:#}\n]", tricky()),
    ] {
        let scratch = Scratch::with("history", text);
        let sql = "SELECT wall_s, cpu_s, requested_bytes / 1048576 AS mib, request_inferred, \
                   peak_rounded, succeeded FROM jobs";
        assert_eq!(
            select(&scratch, sql),
            json!([[1000.0, 900.0, 2048.0, true, true, true]])
        );
        has(scratch.ok("resources ."), "rounded peak");
    }
}

#[test]
fn the_event_log_and_prmon_are_read() {
    let jobs = select(
        &Scratch::with("job.log", EVENT_LOG),
        "SELECT job_id, host, state, wall_s, cpu_s, cores, requested_bytes / 1048576 AS mib, \
         peak_bytes FROM jobs",
    );
    assert_eq!(
        jobs,
        json!([
            [
                "7.0",
                "slot1_4@wn",
                "completed",
                660.0,
                560.0,
                2,
                3000.0,
                1_048_576
            ],
            ["8.0", null, "idle", null, null, null, null, null]
        ])
    );
    Scratch::with("old.log", EVENT_LOG.replace("2024-01-01", "01/01")).says(
        "resources .",
        1,
        "have no year",
    );

    let scratch = Scratch::with("prmon.txt", PRMON);
    scratch.write("copy.txt", PRMON);
    let totals = scratch.json("resources .")["totals"].take();
    assert_eq!(
        json!([
            totals["jobs"],
            totals["samples"],
            totals["cpu_hours"],
            totals["largest_peak_bytes"]
        ]),
        json!([1, 2, 1.0, 3 << 20])
    );
}

#[test]
fn a_reused_slot_s_samples_go_to_the_job_of_their_time_and_a_reset_starts_another() {
    let ad = |id, start| {
        format!(
            "ClusterId = {id}\nProcId = 0\nJobStatus = 4\nExitCode = 0\nJobStartDate = \
             {}\nCompletionDate = {}\nLastRemoteHost = \"slot1@wn\"\n\n",
            T0 + start,
            T0 + start + 3601
        )
    };
    let rows = [
        (0, 500, 1_i64),
        (3600, 4100, 2),
        (4000, 4100, 5),
        (7600, 5900, 6),
        (9000, 900, 1),
        (9600, 1500, 1),
        (9660, 0, 1),
        (9720, 60, 1),
    ];
    let scratch = Scratch::with("history", ad(1, 0) + &ad(2, 4000));
    scratch.write(
        "s.csv",
        rows.iter().fold(SAMPLES.to_owned(), |all, (at, cpu, gib)| {
            format!(
                "{all}{},wn,x_slot1@wn.slice,{cpu},{},{}\n",
                T0 + at,
                gib << 29,
                gib << 29
            )
        }),
    );
    let result = scratch.json("resources .");
    let known = class(&result, "htcondor");
    assert_eq!(
        json!([
            known["core_hours_used"],
            known["peak_memory_gib"]["median"],
            known["peak_memory_gib"]["max"]
        ]),
        json!([1.5, 2.0, 6.0])
    );
    assert_eq!(class(&result, "(samples only)")["jobs"], 2);
}

#[test]
fn sample_reads_both_versions_and_passes_over_a_cgroup_that_is_going() {
    let scratch = Scratch::with("v2/cgroup.controllers", "cpu memory\n");
    for (name, text) in [
        ("v2/job_1/cpu.stat", "user_usec 1\nusage_usec 3420000000\n"),
        (
            "v2/job_1/memory.stat",
            "anon_thp 9\nfile 999\nanon 100\nshmem 20\n",
        ),
        ("v2/job_1/memory.swap.current", "3\n"),
        ("v2/going/memory.stat", "anon 1\n"),
        (
            "v1/memory/batch/job_2/memory.stat",
            "rss 1\ntotal_rss_huge 9\ntotal_rss 500\n",
        ),
        ("v1/memory/batch/memory.stat", ""),
        ("v1/cpu,cpuacct/batch/cpuacct.usage", "0\n"),
        ("v1/cpu,cpuacct/batch/job_2/cpuacct.usage", "1500000000\n"),
    ] {
        scratch.write(name, text);
    }
    scratch.ok("sample v2 --out s.csv --count 1 --host a");
    scratch.ok("sample v1/memory/batch --out s.csv --count 1 --host b");
    let rows = scratch.json(
        "query 'SELECT host, cgroup, cpu_s, rss_bytes, swap_bytes FROM samples' s.csv --strict",
    )["rows"]
        .take();
    let values: Vec<Vec<&Value>> = rows
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row.as_object().unwrap().values().collect())
        .collect();
    assert_eq!(
        json!(values),
        json!([["a", "job_1", 3420.0, 120, 3], ["b", "job_2", 1.5, 500, 0]])
    );
    scratch.says("sample v1 --out s.csv", 1, "is no cgroup");
}

#[cfg(unix)]
#[test]
fn sample_stops_cleanly_on_a_signal() {
    let scratch = Scratch::with("v2/cgroup.controllers", "");
    let child = scratch
        .command("sample v2 --out s.csv --host a")
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    for _ in (0..3000).take_while(|_| !scratch.path("s.csv").exists()) {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    std::process::Command::new("sh")
        .args(["-c", &format!("kill -TERM {}", child.id())])
        .status()
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() && scratch.read("s.csv") == SAMPLES,
        "{output:?}"
    );
}
