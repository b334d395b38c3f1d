//! Slurm's power saving, in cases small enough to work by hand.

use serde_json::{Value, json};

use crate::histories::select;
use crate::support::*;

fn local(seconds: i64) -> String {
    stamp(T0 + seconds).replace(" UTC", "").replace(' ', "T")
}

/// Jobs as partition, submit, start, end, CPUs and nodes.
pub fn sacct<'a>(jobs: impl IntoIterator<Item = (&'a str, i64, i64, i64, u32, &'a str)>) -> String {
    let row = |(id, (partition, submit, start, end, cpus, nodes)): (
        i64,
        (&str, i64, i64, i64, u32, &str),
    )| {
        let [submit, start, end] = [submit, start, end].map(local);
        format!(
            "{id}|{partition}|{submit}|{start}|{end}|COMPLETED|{cpus}|{}|{nodes}\n",
            4_294_901_760 - id
        )
    };
    "JobID|Partition|Submit|Start|End|State|NCPUS|Priority|NodeList\n".to_owned()
        + &(1..).zip(jobs).map(row).collect::<String>()
}

/// The spells in which nodes were powered down.
fn events(spells: &[(&str, i64, Option<i64>)]) -> String {
    let row = |&(node, from, until): &(&str, i64, Option<i64>)| {
        format!(
            "c|{node}|{}|{}|IDLE~|Powered down after SuspendTimeout|\n",
            local(from),
            until.map_or("Unknown".into(), local)
        )
    };
    let registered = format!("c||{}|Unknown||Cluster Registered TRES|\n", local(-900));
    format!(
        "Cluster|NodeName|TimeStart|TimeEnd|State|Reason|User\n{registered}{}",
        spells.iter().map(row).collect::<String>()
    )
}

pub fn controller_log(lines: &[(i64, &str)]) -> String {
    lines
        .iter()
        .map(|(at, message)| format!("[{}.000] {message}\n", local(*at)))
        .collect()
}

const CONF: &str = "SlurmctldHost=ctl\nSuspendProgram=/stop\nResumeProgram=/start\nsuspendtime=60 \
                    # a minute\nNodeName=n[1-3] CPUs=4 \\\n  State=CLOUD\nPartitionName=a \
                    Nodes=ALL\n";
const TWO_JOBS: [(&str, i64, i64, i64, u32, &str); 2] =
    [("a", 0, 30, 90, 1, "n1"), ("a", 298, 330, 400, 1, "n1")];
const DOWN: [(&str, i64, Option<i64>); 4] = [
    ("n1", -900, Some(3)),
    ("n1", 188, Some(300)),
    ("n1", 498, None),
    ("n2", -900, None),
];
const DEFAULT_LOG: [(i64, &str); 6] = [
    (3, "sched: Allocate JobId=1 NodeList=n1 #CPUs=1 Partition=a"),
    (15, "Node n1 now responding"),
    (30, "Resetting JobId=1 start time for node power up"),
    (
        300,
        "sched/backfill: _start_job: Started JobId=2 in a on n1",
    ),
    (320, "Node n1 now responding"),
    (330, "Resetting JobId=2 start time for node power up"),
];
const VERBOSE_LOG: [(i64, &str); 4] = [
    (3, "POWER: power_save: pid 71 waking nodes n1"),
    (154, "POWER: power_save: pid 72 suspending nodes n1"),
    (300, "POWER: power_save: waking nodes n[1]"),
    (464, "POWER: power_save: suspending nodes n1"),
];

/// As `sacctmgr` prints it without `-P`.
fn in_columns(table: &str) -> String {
    let widths = [10, 15, 19, 19, 6, 30, 10];
    let row = |line: &str| {
        line.split('|')
            .zip(widths)
            .map(|(cell, width)| format!("{cell:>width$.width$} "))
            .collect::<String>()
            + "\n"
    };
    let (header, rows) = table.split_once('\n').unwrap();
    row(header)
        + &row(&widths.map(|width| "-".repeat(width)).join("|"))
        + &rows.lines().map(row).collect::<String>()
}

pub fn samples() -> Vec<String> {
    vec![
        events(&DOWN),
        in_columns(&events(&DOWN)),
        controller_log(&[&DEFAULT_LOG[..], &VERBOSE_LOG].concat()),
        CONF.into(),
    ]
}

fn export(files: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    files
        .iter()
        .enumerate()
        .for_each(|(place, text)| scratch.write(&format!("file-{place}"), text));
    scratch
}

fn phases(scratch: &Scratch) -> Value {
    select(
        scratch,
        "SELECT phase, duration_s FROM phases WHERE pool = 'a' ORDER BY worker_id, started",
    )
}

#[test]
fn every_mix_of_exports_that_shows_a_life_shows_the_same_one() {
    let expected = json!([
        ["bootstrap", 12.0],
        ["idle", 15.0],
        ["task", 60.0],
        ["final_idle", 64.0],
        ["bootstrap", 20.0],
        ["idle", 10.0],
        ["task", 70.0],
        ["final_idle", 64.0]
    ]);
    let (jobs, default_log) = (sacct(TWO_JOBS), controller_log(&DEFAULT_LOG));
    let [table, columns, verbose_log, conf] = &samples()[..] else {
        panic!()
    };
    for files in [
        &[table, &default_log, conf][..],
        &[columns, &default_log, conf],
        &[verbose_log],
        &[table, verbose_log, conf],
        &[&default_log, conf],
    ] {
        let scratch = export(
            &files
                .iter()
                .map(|text| text.as_str())
                .chain([&*jobs])
                .collect::<Vec<_>>(),
        );
        assert_eq!(phases(&scratch), expected, "{files:#?}");
        let advice = scratch.pool("recommend .");
        assert_eq!(
            json!([
                advice["current"]["idle_timeout_s"],
                advice["facts"]["hardware"]["value"]
            ]),
            json!([60, false])
        );
    }
    has(
        &export(&[&jobs, &default_log, conf]).pool("waste .")["notes"],
        "assumed to have stopped 64 s after its last job",
    );

    let (files, stored) = (export(&[table, verbose_log, &jobs]), Scratch::new());
    (0..3).for_each(|place| {
        drop(stored.ok(&format!(
            "ingest {} --store store",
            files.path(&format!("file-{place}")).display()
        )))
    });
    assert_eq!(phases(&stored), expected);
}

#[test]
fn events_without_the_config_do_not_show_when_a_node_stopped() {
    let scratch = export(&[&sacct(TWO_JOBS), &events(&DOWN)]);
    let pool = scratch.pool("waste .");
    assert_eq!(
        json!([pool["instances"], pool["hours"]["total"]]),
        json!([2, null])
    );
    has(&pool["flaws"], "it is not known when each node was stopped");
    has(
        &scratch.pool("recommend .")["reason"],
        "Nothing shows when its nodes stopped",
    );
    // Nothing says when it responded, so the bootstrap runs until its job.
    near(
        &scratch.pool("waste . --current SuspendTime=60")["hours"]["bootstrap"],
        57.0 / 3600.0,
        1e-5,
    );
}

#[test]
fn a_log_in_another_time_zone_than_the_jobs_gives_unknown_time_and_says_why() {
    let late = DOWN.map(|(node, from, until)| (node, from + 7200, until.map(|until| until + 7200)));
    let scratch = export(&[&sacct(TWO_JOBS), &events(&late), CONF]);
    let pool = scratch.pool("waste .");
    assert!(pool["overhead_hours"].is_null());
    has(&pool["flaws"], "in the same time zone as the log");
}

#[test]
fn whether_nodes_are_rented_is_never_a_default() {
    let scratch = export(&[&sacct(TWO_JOBS)]);
    let advice = scratch.pool("recommend .");
    assert_eq!(
        json!([advice["verdict"], advice["facts"]["hardware"]["value"]]),
        json!(["not_enough_evidence", null])
    );
    has(
        &advice["reason"],
        "do not show whether its nodes are rented",
    );
    let gap = |flags: &str| {
        let pool = scratch.pool(&format!("waste . {flags}"));
        [
            number(&pool["instances"]),
            3600.0
                * number(
                    pool["hours"]
                        .get("idle_at_least")
                        .unwrap_or(&pool["hours"]["idle"]),
                ),
            3600.0 * number(&pool["hours"]["unknown"]),
        ]
        .map(f64::round)
    };
    assert_eq!(
        [
            gap(""),
            gap("--hardware"),
            gap("--current SuspendTime=60"),
            gap("--current SuspendTime=230")
        ],
        [
            [1.0, 0.0, 240.0],
            [1.0, 240.0, 0.0],
            [2.0, 0.0, 0.0],
            [1.0, 240.0, 0.0]
        ]
    );
    assert_eq!(
        scratch.pool("recommend . --bootstrap 20s")["facts"]["hardware"]["value"],
        false
    );

    scratch.write(
        "slurm.conf",
        CONF.replace("SuspendProgram=/stop\n", "")
            .replace("State=CLOUD", ""),
    );
    assert_eq!(scratch.pool("recommend .")["software"], "fixed");
    assert_eq!(
        scratch.pool("recommend . --bootstrap 20s")["software"],
        "slurm"
    );
}

#[test]
fn a_job_starts_on_a_tick_and_a_stopped_node_rests_before_it_is_woken() {
    let scratch = Scratch::with("w.csv", workload([(0.0, 50.0), (150.0, 50.0)]));
    let replay = |flags: &str| {
        let slurm = "--provisioner slurm --worker slurm --bootstrap 20s --launch-lag 1s \
                     --pass-interval 3s --idle-timeout 60s --max-capacity 1";
        let got = scratch.pool(&format!("simulate w.csv {slurm} {flags}"))["candidate"].take();
        [
            (3600.0 * number(&got["hours"])).round(),
            number(&got["wait_mean_s"]),
        ]
    };
    // Up from 1 to 144 s and at rest until 178 s; woken by the pass at 180 s, ready at 201 s,
    // started at 210 s.
    assert_eq!(replay(""), [2.0 * 143.0, (30.0 + 60.0) / 2.0]);
    assert_eq!(replay("--set SuspendTimeout=0"), [2.0 * 143.0, 30.0]);
    assert_eq!(
        replay("--set SuspendTimeout=0,start-tick=0"),
        [2.0 * 134.0, 21.0]
    );
}

#[test]
fn a_job_holds_all_its_nodes_and_small_jobs_share_one() {
    let told = "--bootstrap 20s --current SuspendTime=60";
    let wide = export(&[&sacct([
        ("a", 0, 30, 130, 12, "n[1-3]"),
        ("a", 140, 141, 241, 8, "n[1-2]"),
    ])]);
    let pool = wide.pool(&format!("simulate . {told}"));
    assert_eq!(
        json!([
            pool["tasks"],
            pool["candidate"]["instances"],
            pool["by_priority"]
        ]),
        json!([2, 3, []])
    );
    for provisioner in ["slurm", "demand"] {
        let task_hours = &wide.pool(&format!("simulate . {told} --provisioner {provisioner}"))["candidate"]
            ["phase_hours"]["task"];
        near(task_hours, 500.0 / 3600.0, 1e-5);
    }
    wide.says(
        &format!("simulate . {told} --max-capacity 2"),
        1,
        "A task on 3 instances could never start",
    );

    let shared = export(&[&sacct([
        ("a", 0, 30, 130, 3, "n1"),
        ("a", 0, 30, 130, 1, "n1"),
        ("a", 0, 30, 130, 2, "n2"),
    ])]);
    let pool = shared.pool(&format!("simulate . {told}"));
    assert_eq!(
        json!([
            pool["facts"]["slots"]["value"],
            pool["candidate"]["instances"]
        ]),
        json!([4, 2])
    );
}

#[test]
fn partitions_that_share_powered_nodes_are_one_pool_with_the_longer_time() {
    let jobs = sacct([TWO_JOBS[0], ("b", 298, 330, 400, 1, "n1")]);
    let conf = CONF.replace(
        "Nodes=ALL",
        "Nodes=ALL SuspendTime=20\nPartitionName=b Nodes=n1 SuspendTime=60",
    );
    let pools = export(&[&jobs, &events(&DOWN), &conf]).pools("simulate .");
    assert_eq!(
        json!([
            pools[0]["pool"],
            pools[0]["current"]["idle_timeout_s"],
            pools[0]["observed"]["instances"],
            pools[1]
        ]),
        json!(["a+b", 60, 2, null])
    );
    assert_eq!(
        export(&[&jobs, &conf]).pool("waste . --bootstrap 20s")["pool"],
        "a+b"
    );
}

#[test]
fn a_node_that_is_exempt_from_power_saving_is_the_floor() {
    let jobs = sacct([("a", -600, -600, -100, 1, "n3"), TWO_JOBS[0], TWO_JOBS[1]]);
    let pool = export(&[
        &jobs,
        &events(&DOWN),
        &format!("{CONF}SuspendExcNodes=n3\n"),
    ])
    .pool("simulate .");
    assert_eq!(
        json!([
            pool["current"]["min_capacity"],
            pool["current"]["max_capacity"]
        ]),
        json!([1, 3])
    );
    near(&pool["observed"]["hours"], (1000.0 + 315.0) / 3600.0, 1e-5);
    assert_eq!(pool["baseline"]["instances"], 1);
}

#[test]
fn the_config_may_be_in_several_files_and_a_wrong_value_names_its_line() {
    let main =
        "SlurmctldHost=ctl\nSuspendTime=600\nSuspendTimeout=120\ninclude /etc/slurm/nodes.conf\n";
    let nodes = "NodeName=n[1-9] State=CLOUD\nNodeSet=few Nodes=n[1-5]\nPartitionName=DEFAULT \
                 SuspendTime=60\nPartitionName=a Nodes=few\n";
    let today = export(&[&sacct(TWO_JOBS), main, nodes]).pool("simulate .")["current"].take();
    assert_eq!(
        json!([
            today["keys"]["SuspendTime"],
            today["keys"]["SuspendTimeout"],
            today["max_capacity"]
        ]),
        json!([60, 120, 5])
    );
    export(&[&sacct(TWO_JOBS), &CONF.replace("=60", "=1m")]).says(
        "waste .",
        1,
        "file-1:4: SuspendTime is `1m`",
    );
}

#[test]
fn the_patch_changes_only_the_advised_partition() {
    let jobs = sacct((0..120).map(|n| ("a", n * 900, n * 900 + 30, n * 900 + 130, 1, "n1")));
    let scratch = Scratch::with("sacct.txt", jobs);
    let patched = |conf: &str| {
        scratch.write("slurm.conf", conf);
        let diff = scratch
            .ok("recommend sacct.txt --bootstrap 20s --current SuspendTime=60 --patch slurm.conf");
        diff.split_inclusive('\n')
            .skip(2)
            .filter(|line| line.starts_with('+'))
            .collect::<String>()
    };
    assert_eq!(
        patched(&CONF.replace(" # a minute", "")),
        "+suspendtime=1\n"
    );
    let two = CONF.replace(
        "Nodes=ALL\n",
        "Nodes=n1 # default\r\nPartitionName=b Nodes=n2\r\n",
    );
    assert_eq!(
        patched(&two),
        "+PartitionName=a Nodes=n1 SuspendTime=1 # default\r\n"
    );
    assert_eq!(
        patched(&two.replace("=n1 #", "=n1 \\\n  SuspendTime=60 MaxTime=5 #")),
        "+  SuspendTime=1 MaxTime=5 # default\r\n"
    );
}

#[test]
fn gaps_that_are_unknown_show_in_the_headline_and_suggest_no_timeout() {
    let times = [(0, 1_800, "n1"), (5_400, 7_200, "n1"), (0, 0, "n2")];
    let jobs = times.map(|(start, end, node)| ("cloud", start, start, end, 1, node));
    let scratch = Scratch::with("sacct.txt", sacct(jobs));
    for command in ["waste sacct.txt", "report sacct.txt --out report"] {
        has(
            scratch.ok(command).replace('\n', " "),
            "was overhead is not known.",
        );
    }
    let advice = scratch.pool("recommend sacct.txt");
    assert_eq!(advice["current"]["idle_timeout_s"], Value::Null);
}

#[test]
fn a_running_node_is_kept_for_a_wide_job_while_its_other_node_boots() {
    // n1 is taken 50 s into its timeout of 60 s, for a job that starts 100 s later.
    let jobs = sacct([("a", 0, 30, 90, 1, "n1"), ("a", 138, 240, 300, 2, "n[1-2]")]);
    let log = controller_log(&[
        (3, "sched: Allocate JobId=1 NodeList=n1 #CPUs=1 Partition=a"),
        (15, "Node n1 now responding"),
        (30, "Resetting JobId=1 start time for node power up"),
        (
            140,
            "sched: Allocate JobId=2 NodeList=n[1-2] #CPUs=2 Partition=a",
        ),
        (230, "Node n2 now responding"),
        (240, "Resetting JobId=2 start time for node power up"),
    ]);
    let down = events(&[
        ("n1", -900, Some(3)),
        ("n2", -900, Some(140)),
        ("n1", 398, None),
        ("n2", 398, None),
    ]);
    for files in [
        &[&jobs, &log, CONF][..],
        &[&jobs, &down, CONF],
        &[&jobs, &log, &down, CONF],
    ] {
        let pool = export(files).pool("waste .");
        assert_eq!(
            (
                number(&pool["instances"]),
                number(&pool["hours"]["unknown"])
            ),
            (2.0, 0.0)
        );
        near(&pool["hours"]["total"], (361.0 + 224.0) / 3600.0, 1e-5);
    }
    let alone = export(&[&jobs, CONF]).pool("waste . --bootstrap 90s");
    assert_eq!(alone["instances"], 2);
}

#[test]
fn responses_that_fit_no_launch_are_not_used() {
    let launches = || (0..20).map(|n| n * 1_000);
    let jobs = sacct(launches().map(|at| ("a", at, at + 30, at + 90, 1, "n1")));
    let down: Vec<_> = launches().map(|at| ("n1", at - 812, Some(at))).collect();
    let with_log = |shift: i64| {
        let lines: Vec<_> = launches()
            .map(|at| (at + 10 + shift, "Node n1 now responding"))
            .collect();
        export(&[&jobs, &events(&down), &controller_log(&lines), CONF]).pool("waste .")
    };
    assert_eq!(with_log(0)["bootstrap"]["median_s"], 10.0);
    has(
        &with_log(3_600)["notes"],
        "only 0 lie between a launch and its first job",
    );
}
