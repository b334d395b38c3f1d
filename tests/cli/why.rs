//! `why`, on stories small enough to work out by hand.

use serde_json::{Value, json};

use crate::support::*;

/// One machine may be up at a time. `b` waits behind `a`, and `c` for a launch that is refused once.
fn pool() -> Scratch {
    let events = [
        (30, "m1", "worker-requested", ""),
        (40, "m1", "instanceBoot", ""),
        (130, "m1", "workerReady", ""),
        (135, "m1", "taskStart", "a"),
        (735, "m1", "taskFinish", "a"),
        (735, "m1", "taskStart", "b"),
        (1035, "m1", "taskFinish", "b"),
        (1335, "m1", "instanceShutdown", ""),
        (2010, "try", "cloud-refused", "NoCapacity"),
        (2100, "m2", "worker-requested", ""),
        (2110, "m2", "instanceBoot", ""),
        (2200, "m2", "workerReady", ""),
        (2200, "m2", "taskStart", "c"),
        (2300, "m2", "taskFinish", "c"),
        (9500, "m2", "instanceShutdown", ""),
    ];
    let row = |(at, id, kind, task)| format!("{},ci,{id},{kind},{task}\n", T0 + at);
    let header = "timestamp,pool,worker_id,event_type,task_id\n";
    let scratch = Scratch::with(
        "in/events.csv",
        header.to_owned() + &events.map(row).concat(),
    );
    let runs = [
        ("a", "m1", [0, 135, 735]),
        ("b", "m1", [100, 735, 1035]),
        ("c", "m2", [2000, 2200, 2300]),
    ];
    let row = |(task, id, times): (_, _, [i64; 3])| {
        format!("ci,{task},{id},{}\n", times.map(iso).join(","))
    };
    let header = "pool,task_id,worker_id,scheduled,started,resolved\n";
    let cancelled = format!("ci,d,,{},,{}\n", iso(1500), iso(1505));
    scratch.write(
        "in/runs.csv",
        header.to_owned() + &runs.map(row).concat() + &cancelled,
    );
    scratch
}

const FLAGS: &str = "in --current-max-capacity 1 --current-idle-timeout 5m";

fn stretches(story: &Value) -> Value {
    let each = story["stretches"].as_array().unwrap().iter();
    each.map(|one| json!([one["cause"], number(&one["seconds"]) as i64]))
        .collect()
}

#[test]
fn a_wait_is_told_stretch_by_stretch() {
    let scratch = pool();
    let task = |id: &str| scratch.json(&format!("why {id} {FLAGS}"))["tasks"][0].take();
    assert_eq!(
        stretches(&task("a")),
        json!([["launch", 30], ["boot", 100], ["pickup", 5]])
    );
    assert_eq!(stretches(&task("b")), json!([["cap", 635]]));
    assert_eq!(
        stretches(&task("c")),
        json!([["launch", 10], ["failed_launch", 90], ["boot", 100]])
    );
    has(&task("d")["withheld"], "ended without starting");
    let told = ["c", "b", "m2"].map(|id| scratch.ok(&format!("why {id} {FLAGS}")));
    insta::assert_snapshot!(told.concat());
    has(
        scratch.ok(&format!("why b {FLAGS} --format csv")),
        "ci,b,m1,",
    );
    scratch.says("why nobody in", 1, "no task or machine `nobody`");
}

#[test]
fn a_machine_is_kept_by_its_timeout_a_floor_a_spare_or_nothing() {
    let scratch = pool();
    let machine = |id: &str, flags: &str| {
        scratch.json(&format!("why {id} {FLAGS} {flags}"))["machines"][0].take()
    };
    let first = machine("m1", "");
    assert_eq!(first["launch"]["cause"], "task");
    assert_eq!(stretches(&first), json!([["timeout", 5], ["timeout", 300]]));
    for (flags, keeper) in [
        ("", "nothing"),
        ("--current-min-capacity 1", "floor"),
        ("--current spare=1", "spare"),
    ] {
        let kept = stretches(&machine("m2", flags));
        assert_eq!([&kept[0][0], &kept[1][0]], ["timeout", keeper], "{kept}");
        assert!(number(&kept[1][1]) > 6700.0, "{kept}");
    }
}

#[test]
fn a_schedule_is_named_where_it_alone_keeps_a_machine() {
    let scratch = Scratch::new();
    scratch.ok("demo . --system gitlab-docker-machine --days 2 --no-report");
    let config = scratch.read("fleet/config.toml");
    let none = regex::Regex::new(r"IdleCount = \d+").unwrap();
    let period = "  [[runners.machine.autoscaling]]\n    Periods = [\"* * 0-22 * * * *\"]\n    \
                  Timezone = \"UTC\"\n    IdleCount = 30\n    IdleTime = 1\n";
    scratch.write(
        "fleet/config.toml",
        format!("{}{period}", none.replace_all(&config, "IdleCount = 0")),
    );
    let worst = scratch.json("timeline fleet")["instances"][0]["worker_id"].take();
    let story = scratch.json(&format!("why {} fleet", worst.as_str().unwrap()));
    has(stretches(&story["machines"][0]), "schedule");
}
