//! What advice must never do unasked, and what must not be lost or overstated.

use serde_json::{Value, json};

use crate::github::{job, page};
use crate::slurm;
use crate::support::*;

fn keys(advice: &Value) -> Vec<&str> {
    let changes = advice["changes"].as_array().unwrap().iter();
    changes
        .map(|change| change["key"].as_str().unwrap())
        .collect()
}

/// Machines that run one task each, in bursts that would gain much from reuse.
fn one_job_pool() -> Scratch {
    let scratch = Scratch::new();
    let tasks = (0..600).map(|task| (f64::from(task / 10 * 2400 + task % 10 * 70), 60.0));
    scratch.play(
        "logs",
        &workload(tasks),
        &format!("{POOL} --idle-timeout 100s --max-tasks 1"),
    );
    scratch
}

#[test]
fn one_job_machines_are_reused_only_on_request_whatever_an_earlier_report_says() {
    let scratch = one_job_pool();
    let asked = scratch.pool("report logs --out asked --vary numberOfTasksToRun")["advice"].take();
    assert_eq!(keys(&asked), ["numberOfTasksToRun"]);
    for flags in ["", "--previous asked/report.json", "--choose cheapest"] {
        let advice = scratch.pool(&format!("report logs --out out {flags}"))["advice"].take();
        for offer in advice["options"]
            .as_array()
            .unwrap()
            .iter()
            .chain([&advice])
        {
            assert!(
                !keys(offer).contains(&"numberOfTasksToRun"),
                "{flags}: {offer}"
            );
        }
        has(&advice["lever"], "--vary numberOfTasksToRun");
    }
}

#[test]
fn an_old_report_s_unasked_advice_to_reuse_machines_is_withheld() {
    let scratch = one_job_pool();
    let mut report = scratch.json("report logs --out out --vary numberOfTasksToRun");
    (report["format_version"], report["command"]) = (json!(1), json!(["idlewise", "report"]));
    scratch.write("old.json", report.to_string());
    let redrawn = scratch.json("report --from old.json --out out");
    assert_eq!(
        redrawn["pools"][0]["advice"]["verdict"],
        "not_enough_evidence"
    );
    assert_eq!(redrawn["totals"]["recoverable_hours"], 0.0);
}

#[test]
fn settings_that_strand_jobs_are_neither_advised_nor_given_a_saving() {
    let scratch = Scratch::new();
    scratch.ok("demo . --system terraform-runner --days 3 --no-report");
    let file = "fleet/runners.tfvars";
    assert!(
        keys(&scratch.pool("recommend fleet --choose cheapest --max-extra-wait 2m"))
            .contains(&"enable_ephemeral_runners")
    );
    // Only a runner that is registered as it is launched can be swept while it boots.
    let settings = "--set minimum_running_time_in_minutes=1 --set enable_jit_config=true";
    let too_soon = scratch.pool(&format!("simulate fleet {settings}"));
    has(&too_soon["withheld"], "before their first job");
    let line = format!("simulate fleet {settings} --patch {file}");
    assert_eq!(scratch.says(&line, 1, "no patch is written").out, "");
    scratch.write(
        file,
        scratch.read(file) + "enable_job_queued_check = true\n",
    );
    let advice = scratch.pool("recommend fleet --choose cheapest --max-extra-wait 2m");
    assert!(
        !keys(&advice).contains(&"enable_ephemeral_runners"),
        "{advice}"
    );
}

#[test]
fn an_earlier_patch_does_not_outlast_its_report() {
    let scratch = Scratch::with_fixtures();
    let report = "report fixtures/fleet/syslog.zst --out out";
    scratch.ok(&format!("{report} --patch fixtures/fleet/worker-pools.yml"));
    assert!(scratch.path("out/advice.diff").exists());
    scratch.ok(report);
    assert!(!scratch.path("out/advice.diff").exists());
}

#[test]
fn a_slurm_patch_changes_the_line_that_decides() {
    let jobs = (0..120).map(|n| ("a", n * 900, n * 900 + 30, n * 900 + 130, 1, "n1"));
    let scratch = Scratch::with("sacct.txt", slurm::sacct(jobs));
    let added = |lines: &str| {
        let programs = "SlurmctldHost=c\nSuspendProgram=/a\nResumeProgram=/b\nSuspendTime=600\n";
        scratch.write("slurm.conf", format!("{programs}{lines}"));
        let diff =
            scratch.ok("simulate sacct.txt --bootstrap 20s --set SuspendTime=5 --patch slurm.conf");
        let is_added = |line: &&str| line.starts_with('+') && !line.starts_with("+++");
        diff.lines().filter(is_added).collect::<Vec<_>>().join("\n")
    };
    let (nodes, ours) = ("NodeName=n1 CPUs=4 State=CLOUD", "PartitionName=a Nodes=n1");
    assert_eq!(
        added(&format!("{nodes} SuspendTime=300\n{ours}\n")),
        format!("+{nodes} SuspendTime=5\n+{ours} SuspendTime=5")
    );
    // The longest of a node's partitions' values holds, even if that partition runs nothing.
    assert_eq!(
        added(&format!(
            "{nodes}\n{ours} SuspendTime=60\nPartitionName=b Nodes=n1 SuspendTime=300\n"
        )),
        format!("+{ours} SuspendTime=5\n+PartitionName=b Nodes=n1 SuspendTime=5")
    );
    assert_eq!(added(&format!("{nodes}\n{ours}\nInclude more.conf\n")), "");
}

#[test]
fn a_job_that_ran_out_of_memory_needed_more() {
    let request = |killed: usize| {
        let row = |id: usize| {
            let (state, peak) = if id < killed {
                ("OUT_OF_MEMORY", 4096)
            } else {
                ("COMPLETED", 1000)
            };
            format!("{id}|2024-01-01T09:00:00|2024-01-01T11:00:00|{state}|1|4G|{peak}M|01:50:00\n")
        };
        let header = "JobID|Start|End|State|NCPUS|ReqMem|MaxRSS|TotalCPU\n".to_owned();
        let scratch = Scratch::with("sacct.txt", header + &(0..100).map(row).collect::<String>());
        scratch.json("resources sacct.txt")["classes"][0].take()
    };
    let few = request(2)["request"].take();
    assert_eq!(
        [&few["memory_mib"], &few["exceeded_percent"]],
        [1024.0, 2.0]
    );
    let many = request(30);
    assert!(many["request"].is_null());
    has(&many["withheld"], "30 of these jobs ran out of memory");
}

#[test]
fn a_step_that_ran_out_of_memory_counts_whatever_its_job_s_state() {
    let row = |id: usize| {
        let (times, step) = (
            "2024-01-01T09:00:00|2024-01-01T11:00:00",
            ["OUT_OF_MEMORY", "COMPLETED"][usize::from(id > 20)],
        );
        // A step that is killed at once has no reading.
        let peak = if id > 10 { "700M" } else { "" };
        format!("{id}|a|{times}|COMPLETED|1|4G|\n{id}.0||{times}|{step}|1||{peak}\n")
    };
    let header = "JobID|Partition|Start|End|State|NCPUS|ReqMem|MaxRSS\n".to_owned();
    let scratch = Scratch::with(
        "sacct.txt",
        header + &(1..=100).map(row).collect::<String>(),
    );
    let class = scratch.json("resources sacct.txt")["classes"][0].take();
    assert_eq!(
        (&class["out_of_memory"], &class["request"]),
        (&json!(20), &Value::Null)
    );
}

#[test]
fn one_job_machines_that_log_their_shutdown_are_known_as_such() {
    let pool = crate::plain_fleet::Pool {
        max_tasks: 1,
        power_off: 5,
        ..crate::plain_fleet::PLAIN
    };
    let work = crate::plain_fleet::pushes(3, 70.0, 400.0, false, &mut Dice(4));
    let advice = pool
        .play(&work, 0)
        .saved()
        .pool("recommend events.csv runs.csv");
    assert_eq!(advice["current"]["max_tasks"], 1);
}

#[test]
fn labels_with_a_run_s_id_make_one_pool_with_a_short_name() {
    let pools = |label: fn(u32) -> String| {
        let one = |run: u32| {
            let at = i64::from(run) * 600;
            let own = job(run * 100, &format!("host-{run}"), [at, at + 5, at + 300]);
            with(own, json!({"labels": [label(run)]}))
        };
        let scratch = Scratch::with("jobs.json", page(&Vec::from_iter((0..60).map(one))));
        let pools = scratch.pools("waste jobs.json");
        let pools = pools.as_array().unwrap().iter();
        Vec::from_iter(pools.map(|pool| format!("{} {}", pool["pool"], pool["tasks"])))
    };
    fn hex(run: u32) -> String {
        format!("{:08x}", (run + 1).wrapping_mul(2_654_435_761))
    }
    assert_eq!(
        pools(|run| format!("runs-on=90000000{run:02}/runner=2cpu")),
        [r#""runs-on=ID/runner=2cpu" 60"#]
    );
    assert_eq!(pools(|run| format!("ci-{}", hex(run))), [r#""ci-ID" 60"#]);
    assert_eq!(pools(|run| hex(run)[..5].into()), [r#""ID" 60"#]);
    assert_eq!(
        pools(|run| format!("ci-{}-0a1b-4c2d-8e3f-0000{0}", hex(run))),
        [r#""ci-ID" 60"#]
    );
    let broken_up = |run: u32| match run % 10 {
        0 => format!("ci-a-{}", &hex(run)[..6]),
        _ => format!("ci-{}", hex(run)),
    };
    assert_eq!(pools(broken_up), [r#""ci-ID" 60"#]);
    assert_eq!(pools(|run| format!("gpu{:02}", run % 12)).len(), 12);
}

#[test]
fn jobs_on_millions_of_nodes_are_refused() {
    let jobs = (0..2000).map(|n| ("a", n * 900, n * 900 + 30, n * 900 + 130, 1, "n[1-19000]"));
    let scratch = Scratch::with("sacct.txt", slurm::sacct(jobs));
    let ran = scratch.says("waste sacct.txt", 1, "more than the limit of");
    assert_eq!(ran.out, "");
}

#[test]
fn a_title_that_quotes_a_log_does_not_change_a_file_s_format() {
    for title in [
        "WORKER_METRICS {\"eventType\": 1}",
        "[2024-01-01T00:00:00.000] Node n1 now responding",
        "SuspendTime=60",
        "substantiating worker <x>",
    ] {
        let jobs = [with(
            job(1, "host", [0, 5, 365]),
            json!({"name": title, "head_branch": title}),
        )];
        let pretty =
            serde_json::to_string_pretty(&json!({"total_count": 1, "jobs": jobs})).unwrap();
        for text in [page(&jobs), pretty] {
            let pool = Scratch::with("jobs.json", text).pool("waste jobs.json");
            assert_eq!(pool["hours"]["task"], 0.1, "{title}");
        }
    }
}

#[test]
fn the_later_record_of_a_job_wins_in_any_order() {
    let header = "JobID|Partition|Submit|Start|End|State|NCPUS|NodeList\n7|a|2024-01-01T09:00:00";
    // Slurm moves a job's start to when its node has booted.
    let scratch = Scratch::with(
        "1.txt",
        format!("{header}|2024-01-01T09:00:05|Unknown|RUNNING|1|n1\n"),
    );
    scratch.write(
        "2.txt",
        format!("{header}|2024-01-01T09:03:00|2024-01-01T10:03:00|COMPLETED|1|n1\n"),
    );
    for file in ["2.txt", "1.txt"] {
        scratch.ok(&format!("ingest {file} --store store"));
    }
    for inputs in ["1.txt 2.txt", "store"] {
        let pool = scratch.pool(&format!("waste {inputs} --hardware"));
        assert_eq!(
            [
                &pool["tasks"],
                &pool["hours"]["task"],
                &pool["wait"]["mean_s"]
            ],
            [1.0, 1.0, 180.0]
        );
    }
}

#[test]
fn a_figure_that_is_not_known_is_so_in_every_format_and_trips_its_gate() {
    let jobs: Vec<Value> = (0..9)
        .map(|n| job(n, "host", [0, 5, 365].map(|at| at + i64::from(n) * 900)))
        .collect();
    let scratch = Scratch::with("jobs.json", page(&jobs));
    let pool = scratch.pool("waste jobs.json");
    assert!(pool["overhead_percent"].is_null() && pool["billed_hours"].is_null());
    assert_eq!(pool["flaws"][0]["kind"], "missing_ends");
    assert!(
        !scratch
            .ok("waste jobs.json --format prometheus")
            .contains("overhead_ratio")
    );
    has(
        scratch.ok("waste jobs.json"),
        "How much was overhead is not known.",
    );
    scratch.says(
        "waste jobs.json --fail-over 99%",
        3,
        "overhead of linux is not known",
    );
    scratch.ok("waste jobs.json --hardware --fail-over 99%");
}
