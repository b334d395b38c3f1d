//! Inputs that read well and would still mislead.

use serde_json::json;

use crate::plain_fleet::{DAY, PLAIN, Pool, Work, pushes};
use crate::policies::played;
use crate::support::*;

/// A table with the time of each row, which is in the cell at `place`, changed or the row dropped.
fn retimed(table: &str, place: usize, new: impl Fn(i64, &[&str]) -> Option<i64>) -> String {
    let row = |row: &str| {
        let mut cells: Vec<&str> = row.split(',').collect();
        let Ok(at) = cells[place].parse::<i64>() else {
            return Some(format!("{row}\n"));
        };
        let moved = (T0 + new(at - T0, &cells)?).to_string();
        cells[place] = &moved;
        Some(cells.join(",") + "\n")
    };
    table.lines().filter_map(row).collect()
}

fn kinds(scratch: &Scratch) -> Vec<String> {
    let findings = scratch.json("diagnose events.csv runs.csv")["findings"].take();
    findings
        .as_array()
        .unwrap()
        .iter()
        .map(|one| one["kind"].as_str().unwrap().into())
        .collect()
}

#[test]
fn a_stray_timestamp_adds_no_hours() {
    let history = played(PLAIN);
    for (event, ahead) in [
        ("instanceShutdown", 365),
        ("taskFinish", 2),
        ("instanceBoot", -400),
    ] {
        let first = history
            .events
            .lines()
            .find(|row| row.contains(&format!(",m5,{event}")))
            .unwrap();
        let stray = |at, cells: &[&str]| {
            Some(
                at + if cells.join(",") == first {
                    ahead * DAY
                } else {
                    0
                },
            )
        };
        let scratch = Scratch::with("events.csv", retimed(&history.events, 0, stray));
        scratch.says(
            "waste . --strict",
            3,
            "Check the clock of their machine. Seen: m5.",
        );
        near(
            &scratch.pool("waste .")["hours"]["total"],
            history.billed_hours,
            0.2,
        );
    }
}

#[test]
fn skewed_clocks_are_set_right_and_make_no_findings() {
    let history = played(PLAIN);
    let scratch = history.saved();
    let (sound, wait) = (
        kinds(&scratch),
        scratch.pool("simulate events.csv runs.csv")["observed"].take(),
    );
    let skewed =
        |at, cells: &[&str]| Some(at + [240, -180, 0][cells[2][1..].parse::<usize>().unwrap() % 3]);
    scratch.write("events.csv", retimed(&history.events, 0, skewed));
    scratch.says("waste events.csv runs.csv --strict", 3, "by up to 240 s");
    assert!(kinds(&scratch).iter().all(|kind| sound.contains(kind)));
    assert_eq!(
        scratch.pool("simulate events.csv runs.csv")["observed"]["wait_mean_s"],
        wait["wait_mean_s"]
    );
}

#[test]
fn a_hole_is_told_from_a_quiet_weekend() {
    let mut work: Vec<Work> = pushes(10, 70.0, 400.0, false, &mut Dice(4));
    work.retain(|task| !(5..7).contains(&(task.at / DAY)));
    let history = PLAIN.play(&work, 0);
    let scratch = history.saved();
    scratch.ok("waste events.csv runs.csv --strict");

    let without =
        |hole: std::ops::Range<i64>| move |at, _: &[&str]| (!hole.contains(&at)).then_some(at);
    scratch.write("runs.csv", retimed(&history.runs, 4, without(DAY..2 * DAY)));
    scratch.says("waste runs.csv --strict", 3, "a hole from 2024-01-01T2");
    scratch.says(
        "waste events.csv runs.csv --strict",
        3,
        "The runs of ci are missing from 2024-01-01T2",
    );
    // Two hours of a busy day show by the lives that they cut.
    scratch.write(
        "events.csv",
        retimed(
            &history.events,
            0,
            without(2 * DAY + 36_000..2 * DAY + 43_200),
        ),
    );

    scratch.says("waste events.csv --strict", 3, "a hole from 2024-01-03T09:");
    scratch.ok("waste events.csv --strict --since 2024-01-04");
}

#[test]
fn a_new_machine_under_an_old_id_was_not_rebooting() {
    let history = played(Pool {
        max_tasks: 1,
        ..PLAIN
    });
    let reuse = |row: &str| {
        let mut cells: Vec<String> = row.split(',').map(String::from).collect();
        if let Ok(number) = cells[2][1..].parse::<usize>() {
            cells[2] = format!("m{}", number % 150);
        }
        cells.join(",") + "\n"
    };
    let pool = Scratch::with(
        "events.csv",
        history.events.lines().map(reuse).collect::<String>(),
    )
    .pool("waste .");
    assert_eq!(
        json!([pool["instances"], pool["hours"]["reboot"]]),
        json!([history.launches, 0.0])
    );
    near(&pool["hours"]["total"], history.billed_hours, 0.01);
}

#[test]
fn a_machine_in_two_pools_is_paid_for_once_and_ids_that_only_collide_are_not() {
    let run = |pool: &str, task: &str, from: i64| {
        format!("{pool},{task},w,{},{}\n", T0 + from, T0 + from + 3600)
    };
    let header = "pool,task_id,worker_id,started,resolved\n";
    let shared = [
        run("a", "1", 0),
        run("b", "2", 3600),
        run("a", "3", 7200),
        run("b", "4", 10_800),
    ];
    let pools = Scratch::with("r.csv", header.to_owned() + &shared.concat()).pools("waste .");
    assert_eq!(
        json!([pools[0]["pool"], pools[0]["hours"]["total"], pools[1]]),
        json!(["a+b", 4.0, null])
    );
    let apart = [run("a", "1", 0), run("b", "2", 600)];
    assert_eq!(
        Scratch::with("r.csv", header.to_owned() + &apart.concat()).pools("waste .")[1]["pool"],
        "b"
    );
}

#[test]
fn a_run_in_a_log_and_in_a_table_without_task_ids_counts_once() {
    let scratch = Scratch::with("w.log", log("w", STORY));
    let mut rows = table(&events("p/a", "w", STORY));
    rows.iter_mut().for_each(|row| row.truncate(7));
    scratch.write("events.csv", joined(&rows, ","));
    assert_eq!(scratch.pool("waste .")["tasks"], 2);
}

#[test]
fn preempted_work_ends_with_its_machine() {
    let (mut logs, mut runs) = (
        String::new(),
        "pool,task_id,worker_id,started,resolved,reason_resolved\n".to_owned(),
    );
    for worker in 0..3 {
        logs += &log(
            &format!("w{worker}"),
            &format!("boot 0, ready 60, start 60 t{worker}, shutdown 660"),
        );
        runs += &format!(
            "p/a,t{worker},w{worker},{},{},claim-expired\n",
            T0 + 60,
            T0 + 660 + 1200
        );
    }
    let scratch = Scratch::with("runs.csv", runs);
    near(
        &scratch.json("diagnose .")["findings"][0]["hours"],
        0.5,
        1e-6,
    );
    near(&scratch.pool("waste .")["hours"]["unknown"], 1.0, 1e-6);
    scratch.write("w.log", logs);
    near(
        &scratch.json("diagnose .")["findings"][0]["hours"],
        0.5,
        1e-6,
    );
    near(&scratch.pool("waste .")["hours"]["task"], 0.5, 1e-6);
}

#[test]
fn a_pool_that_never_stops_a_machine_is_named_and_advised() {
    let history = played(Pool {
        timeout: 5 * DAY,
        ..PLAIN
    });
    let scratch = history.saved();
    scratch.write(
        "events.csv",
        retimed(&history.events, 0, |at, cells| {
            (cells[3] != "instanceShutdown").then_some(at)
        }),
    );
    assert!(kinds(&scratch).contains(&"never_stops".into()));
    has(
        &scratch.pool("recommend events.csv runs.csv")["reason"],
        "--hardware=false",
    );
    let advice = scratch.pool("recommend events.csv runs.csv --hardware=false");
    let (timeout, limit) = once_advised(&advice);
    let truth = played(Pool {
        timeout: timeout.unwrap(),
        max_tasks: limit.map_or(usize::MAX, |limit| limit as usize),
        ..PLAIN
    });
    let error = number(&advice["candidate"]["billed_hours"]) / truth.billed_hours - 1.0;
    assert!(error.abs() < 0.03, "{advice}");
}

#[test]
fn broken_machines_are_not_called_too_many() {
    let history = played(PLAIN);
    let stories = [
        (
            "failed_launch",
            [(0, "instanceBoot"), (300, "instanceShutdown")].to_vec(),
            60.0 * 300.0,
        ),
        (
            "never_claims",
            [
                (0, "instanceBoot"),
                (60, "workerReady"),
                (660, "instanceShutdown"),
            ]
            .to_vec(),
            60.0 * 660.0,
        ),
    ];
    for (kind, story, seconds) in stories {
        // On a later day a task waits for ten hours, while machine after machine fails it.
        let (mut events, start) = (history.events.clone(), T0 + 3 * DAY + 7200);
        for machine in 0..60 {
            for (after, event) in &story {
                events += &format!(
                    "{},ci,x{machine},{event},\n",
                    start + 30 + 600 * machine + after
                );
            }
        }
        let at = start + 37_000;
        for (after, event) in [
            (-60, "instanceBoot,"),
            (0, "workerReady,"),
            (0, "taskStart,late"),
            (60, "taskFinish,late"),
            (660, "instanceShutdown,"),
        ] {
            events += &format!("{},ci,y,{event}\n", at + after);
        }
        let scratch = Scratch::with("events.csv", events);
        scratch.write(
            "runs.csv",
            format!("{}ci,late,y,{start},{at},{},\n", history.runs, at + 60),
        );
        assert_eq!(kinds(&scratch), [kind]);
        near(
            &scratch.json("diagnose .")["findings"][0]["hours"],
            seconds / 3600.0,
            1e-6,
        );
    }
}

#[test]
fn slots_are_counted_as_well_as_machines() {
    let story =
        "boot 0, ready 0, start 0 a, start 0 b, finish 1800 b, finish 3600 a, shutdown 3600";
    let scratch = Scratch::with("w.log", log("w", story));
    assert_eq!(
        scratch.pool("waste .")["slot_hours"],
        json!({"offered": 2.0, "used": 1.5})
    );
    assert_eq!(scratch.json("diagnose .")["findings"], json!([]));
    let finding = &scratch.json("diagnose . --slots 8")["findings"][0];
    assert_eq!(
        json!([finding["kind"], finding["hours"]]),
        json!(["empty_slots", 1.0 - 1.5 / 8.0])
    );
}

#[test]
fn a_controller_s_log_without_all_builds_leaves_their_time_unknown() {
    let line = |time: &str, message: &str| {
        format!(
            "2024-01-01 {time}.000+0000 [id=1]\tINFO\thudson.plugins.ec2.EC2Cloud#x: {message}\n"
        )
    };
    let node = "EC2 (aws) - linux (i-0123456789abcdef0)";
    let log = line(
        "00:00:00",
        &format!("Node {node} moved to RUNNING state in 20 seconds"),
    ) + &line(
        "01:00:00",
        &format!("Idle timeout of {node} after 15 idle minutes, instance statusRUNNING"),
    );
    let scratch = Scratch::with("jenkins.log", log);
    scratch.says("waste . --strict", 3, "not in the export");
    let hours = &scratch.pool("waste .")["hours"];
    assert_eq!(
        json!([hours["unknown"], hours["final_idle_at_least"]]),
        json!([0.75, 0.25])
    );
}

#[test]
fn an_mpi_job_s_request_is_by_node_and_by_task() {
    let jobs = |tasks: &str| {
        let times = "2024-01-01T00:00:00|2024-01-01T01:00:00|COMPLETED";
        format!(
            "JobID|Partition|Start|End|State|NCPUS|NTasks|ReqMem|MaxRSS|TotalCPU|NodeList\n\
             1|mpi|{times}|16||64G||15:30:00|n[1-2]\n1.0||{times}|16|{tasks}||1000M|15:30:00|n[1-2]\n\
             2|mpi|2024-01-01T00:00:00|2024-01-01T02:00:00|TIMEOUT|16||64G|||n[3-4]\n"
        )
    };
    let class =
        |tasks| Scratch::with("sacct.txt", jobs(tasks)).json("resources .")["classes"][0].take();
    let lines =
        "#SBATCH --nodes=2\n#SBATCH --ntasks=16\n#SBATCH --cpus-per-task=1\n#SBATCH --mem=8000M\n";
    assert_eq!(
        json!([
            class("16")["request"]["slurm"],
            class("16")["core_hours_held"]
        ]),
        json!([lines, 48.0])
    );
    assert_eq!(class("")["request"], json!(null));
    has(&class("")["withheld"], "NTasks");
}

#[test]
fn a_requeued_htcondor_job_does_not_run_while_it_waits() {
    let event =
        |code: &str, time: &str| format!("{code} (007.000.000) 2024-01-01 {time} Event\n...\n");
    for code in ["007", "024"] {
        let story = [
            ("000", "00:00:00"),
            ("001", "01:00:00"),
            (code, "01:05:00"),
            ("001", "09:00:00"),
            ("005", "09:10:00"),
        ];
        let scratch = Scratch::with(
            "job.log",
            story.map(|(code, time)| event(code, time)).concat(),
        );
        assert_eq!(
            scratch.json("query 'SELECT wall_s FROM jobs' .")["rows"][0]["wall_s"],
            900.0
        );
    }
}

#[test]
fn tables_that_could_be_misread_draw_a_message() {
    let rows = "ci;a;2024-01-01 09:00:00;1.234\nci;b;2024-01-01 09:00:00;90,5\n";
    let header = "pool;task_id;scheduled;duration_s\n";
    let query = "query 'SELECT * FROM runs' t.csv --strict";
    Scratch::with("t.csv", format!("{header}{rows}")).says(
        query,
        1,
        "may have a thousands separator",
    );
    let rows = rows.replace("1.234", "5");
    Scratch::with(
        "t.csv",
        format!("{header}{rows}task_id;pool;scheduled;duration_s\n"),
    )
    .says(query, 1, "t.csv:4: here is a second header");
    let scratch = Scratch::with("t.csv", format!("{header}{rows}"));
    scratch.says(
        &format!("{query} --column worker_id=bxo"),
        3,
        "worker_id=bxo: no input has",
    );
    Scratch::with(
        "t.csv",
        [header.as_bytes(), b"b\xfcro;a;2024-01-01 09:00:00;5\n"].concat(),
    )
    .says(query, 1, "not UTF-8");
}

#[test]
fn an_empty_input_cancels_a_drop() {
    let scratch = Scratch::with("w.log", log("w", STORY));
    scratch.write("empty.log", "");
    scratch.ok("ingest w.log --store store");
    scratch.says(
        "ingest empty.log --store store --drop-day 2024-01-01",
        1,
        "no day was dropped",
    );
    scratch.says(
        "ingest empty.log --store store --drop-before 2024-01-02",
        0,
        "dropped nothing",
    );
    assert_eq!(scratch.pool("waste store")["tasks"], 2);
}

#[test]
fn logs_that_end_before_the_runs_are_warned_of() {
    let runs = (0..48).map(|n| {
        format!(
            "p,t{n},w{n},{},{}\n",
            iso(3600 * n + 60),
            iso(3600 * n + 660)
        )
    });
    let scratch = Scratch::with(
        "runs.csv",
        format!(
            "pool,task_id,worker_id,started,resolved\n{}",
            String::from_iter(runs)
        ),
    );
    let steps = [
        (0, "instanceBoot"),
        (60, "workerReady"),
        (60, "taskStart"),
        (660, "taskFinish"),
        (1260, "instanceShutdown"),
    ];
    let life = |n: i64| {
        steps
            .map(|(after, step)| format!("{},p,w{n},{step}\n", iso(3600 * n + after)))
            .concat()
    };
    scratch.write(
        "events.csv",
        format!(
            "timestamp,pool,worker_id,event_type\n{}",
            String::from_iter((0..24).map(life))
        ),
    );
    scratch.says("waste . --strict", 3, "reach beyond its workers' logs");
    has(scratch.ok("waste ."), "is at least");
    scratch.ok("waste . --strict --until 2024-01-02");
}

#[test]
fn a_bare_date_is_no_time_for_a_run() {
    let table = "pool,task_id,scheduled,duration_s\np,a,2025-03-03,60\n";
    Scratch::with("r.csv", table).says("waste r.csv", 1, "a date with no time of day");
}
