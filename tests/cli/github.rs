//! GitHub's jobs, and the traps in real exports of them.

use serde_json::{Value, json};

use crate::support::*;

/// Created, started and completed at these seconds.
pub fn job(id: u32, runner: &str, [created, started, completed]: [i64; 3]) -> Value {
    json!({
        "id": id, "run_id": 30 + id / 100, "run_attempt": 1, "workflow_name": "CI", "name": format!("job {}", id % 100),
        "run_url": format!("https://api.github.com/repos/acme/{}/actions/runs/1", ["app", "lib"][id as usize / 100 % 2]),
        "status": "completed", "conclusion": "success", "labels": ["self-hosted", "Linux"], "runner_name": runner,
        "created_at": iso(created), "started_at": iso(started), "completed_at": iso(completed),
        "steps": [{"name": "Set up job", "number": 1, "started_at": iso(started - 1)}],
    })
}

pub fn page(jobs: &[Value]) -> String {
    json!({"total_count": jobs.len(), "jobs": jobs}).to_string()
}

fn waste(jobs: &[Value]) -> Value {
    Scratch::with("jobs.json", page(jobs)).pools("waste jobs.json --strict")
}

fn sound() -> Value {
    job(1, "box-1", [0, 60, 3660])
}

#[test]
fn pages_read_alike_however_they_were_joined() {
    let jobs = [
        sound(),
        job(2, "box-2", [10, 30, 1830]),
        job(101, "box-1", [4000, 4000, 4900]),
    ];
    let (first, second) = (page(&jobs[..2]), page(&jobs[2..]));
    let lines: String = jobs.iter().map(|job| format!("{job}\r\n")).collect();
    let clean = waste(&jobs);
    assert_eq!(
        (
            &clean[0]["pool"],
            &clean[0]["hours"]["task"],
            &clean[0]["wait"]["median_s"]
        ),
        (&json!("linux"), &json!(1.75), &json!(20.0))
    );
    for text in [
        format!("{first}{second}"),
        format!("[{first},\n{second}]"),
        format!("\u{feff}{:#}", json!(jobs)),
        format!("{first}\n{first}\n{second}\n"),
        json!({"payloads": jobs.iter().map(|job| json!({"workflow_job": job})).collect::<Vec<_>>()}).to_string(),
        lines,
    ] {
        assert_eq!(Scratch::with("j", &text).pools("waste j --strict"), clean, "{text}");
    }
}

#[test]
fn a_job_that_never_got_a_runner_is_demand_and_no_hours() {
    let never = |id, changes| with(job(id, "", [0, 0, 7200]), changes);
    let pools = waste(&[
        sound(),
        never(2, json!({"conclusion": "cancelled"})),
        never(
            3,
            json!({"conclusion": "skipped", "runner_name": null, "completed_at": iso(-1)}),
        ),
        never(
            4,
            json!({"status": "queued", "conclusion": null, "completed_at": null}),
        ),
        never(
            5,
            json!({"conclusion": "cancelled", "labels": ["ubuntu-latest"]}),
        ),
    ]);
    assert_eq!(pools.as_array().unwrap().len(), 1);
    assert_eq!(
        [
            &pools[0]["tasks"],
            &pools[0]["hours"]["task"],
            &pools[0]["abandoned_tasks"]
        ],
        [&json!(1), &json!(1.0), &json!(1)]
    );
}

#[test]
fn a_re_run_s_copy_counts_only_where_its_original_is_missing() {
    let copy = |id, attempt| {
        with(
            job(id, "box-1", [9000, 60, 3660]),
            json!({"run_attempt": attempt}),
        )
    };
    assert_eq!(waste(&[sound(), copy(7, 2), copy(8, 3)]), waste(&[sound()]));
    let alone = waste(&[copy(7, 2), copy(8, 3)]);
    assert_eq!(
        [
            &alone[0]["tasks"],
            &alone[0]["hours"]["task"],
            &alone[0]["wait"]
        ],
        [&json!(1), &json!(1.0), &Value::Null]
    );
}

#[test]
fn a_start_before_the_creation_is_no_wait() {
    let pools = waste(&[job(1, "box-1", [29, 0, 3600])]);
    assert_eq!(
        [&pools[0]["hours"]["task"], &pools[0]["wait"]["mean_s"]],
        [1.0, 0.0]
    );
}

#[test]
fn a_job_that_was_exported_twice_keeps_its_completed_row() {
    let running = with(
        sound(),
        json!({"status": "in_progress", "conclusion": null, "completed_at": null}),
    );
    assert_eq!(waste(&[running, sound()]), waste(&[sound()]));
}

#[test]
fn hosted_runners_are_not_ours() {
    let hosted = with(
        job(2, "GitHub Actions 7", [0, 3, 900]),
        json!({"labels": ["ubuntu-24.04"]}),
    );
    assert_eq!(waste(&[sound(), hosted]), waste(&[sound()]));
}

#[test]
fn a_pod_s_name_that_comes_again_is_another_pod() {
    let pod = "linux-x7k2p-runner-abcde";
    let pools = waste(&[
        job(1, pod, [0, 0, 3600]),
        job(101, pod, [345_600, 345_600, 349_200]),
    ]);
    assert_eq!(
        [&pools[0]["instances"], &pools[0]["hours"]["total"]],
        [&json!(2), &json!(2.0)]
    );
}

#[test]
fn label_sets_that_share_a_machine_are_one_pool() {
    let asking = |id, runner, at: i64, labels| {
        with(
            job(id, runner, [at, at, at + 600]),
            json!({"labels": labels}),
        )
    };
    let pools = waste(&[
        asking(1, "box-1", 0, json!(["GPU", "linux"])),
        asking(2, "box-1", 600, json!(["linux", "gpu"])),
        asking(3, "box-1", 1200, json!(["gpu"])),
        asking(4, "box-1", 1800, json!(["bench"])),
        asking(5, "box-2", 0, json!(["mac"])),
    ]);
    let named = |place: usize| {
        (
            pools[place]["pool"].as_str().unwrap(),
            number(&pools[place]["tasks"]),
        )
    };
    assert_eq!(
        [named(0), named(1)],
        [("bench+gpu,linux", 4.0), ("mac", 1.0)]
    );
}

#[test]
fn jobs_alone_give_costs_by_repository_how_busy_machines_are_and_the_next_step() {
    let day = 86_400;
    let scratch = Scratch::with(
        "jobs.json",
        page(&[
            job(1, "box-1", [0, 0, day / 4]),
            job(101, "box-1", [day / 2, day / 2, day]),
        ]),
    );
    scratch.ok("ingest jobs.json --store store");
    for input in ["jobs.json", "store"] {
        let groups = scratch.pool(&format!(
            "waste {input} --by repository --price 2 --hardware"
        ))["groups"]
            .take();
        let costs = [0, 1].map(|place| {
            (
                groups[place]["key"].as_str().unwrap().to_owned(),
                number(&groups[place]["cost"]),
            )
        });
        assert_eq!(
            costs,
            [("acme/lib".into(), 32.0), ("acme/app".into(), 16.0)]
        );
        assert_eq!(
            scratch.pool(&format!("waste {input} --by workflow"))["groups"][0]["key"],
            "CI"
        );
    }
    has(
        &scratch.pool("waste jobs.json --hardware")["machines"][0]["busy_percent"],
        "75",
    );
    has(
        &scratch.pool("recommend jobs.json")["reason"],
        "add their launches and terminations from CloudTrail",
    );
}

#[test]
fn an_export_that_stopped_early_says_so() {
    let full: Vec<Value> = (0..30).map(|id| job(id, "box-1", [0, 0, 60])).collect();
    let scratch = Scratch::with(
        "cut.json",
        json!({"total_count": 45, "jobs": full}).to_string(),
    );
    scratch.says(
        "waste cut.json --strict",
        3,
        "there are 45 jobs, and the inputs hold 30",
    );
    let one_of_three = json!({"total_count": 3, "jobs": [sound()]});
    scratch.write("one.json", one_of_three.to_string());
    assert_eq!(scratch.pool("waste one.json")["tasks"], Value::Null);
    scratch.write("refused.json", page(&[sound()]) + r#"{"message":"API rate limit exceeded","documentation_url":"https://docs.github.com"}"#);
    scratch.says("waste refused.json --strict", 3, "API rate limit exceeded");
    scratch.write("short.json", page(&[sound()]) + &page(&[sound()])[..200]);
    scratch.says("waste short.json", 1, "short.json:1: the JSON is cut short");
    scratch.write(
        "bad.json",
        page(&[
            sound(),
            with(job(2, "box-1", [0, 0, 1]), json!({"started_at": "soon"})),
        ]),
    );
    scratch.says("waste bad.json --strict", 3, "started_at `soon`");
}

#[test]
fn a_file_of_just_as_many_runs_as_a_list_can_hold_is_suspect() {
    let export = |runs: u32| {
        let of_run = |id| {
            with(
                job(id, &format!("box-{id}"), [0, 0, 60]),
                json!({"run_id": id}),
            )
        };
        let pages: String = (1..runs).map(|id| page(&[of_run(id)])).collect();
        Scratch::with("jobs.json", pages + &page(&[]))
    };
    export(1000).says("waste jobs.json --strict", 3, "exactly 1,000 workflow runs");
    export(1001).ok("waste jobs.json --strict");
}

#[test]
fn a_page_larger_than_a_batch_is_read_whole() {
    let jobs: Vec<Value> = (0..25_000)
        .map(|id| job(id, &format!("box-{id}"), [0, 0, 36]))
        .collect();
    assert_eq!(waste(&jobs)[0]["hours"]["task"], 250.0);
}

/// When each job of a scale set arrived and started. Six pods in ten find a node ready, and the
/// others take up to 200 s.
fn scale_set(spare: usize, seed: u64) -> Vec<(i64, i64)> {
    let (mut dice, mut now, mut arrivals) = (Dice(seed), 0.0, Vec::new());
    while now < 3.0 * 86_400.0 {
        now += dice.exponential(600.0);
        arrivals.extend(vec![now as i64; 1 + (6.0 * dice.unit()) as usize]);
    }
    let mut start_up = || match dice.unit() < 0.6 {
        true => 8.0 + 7.0 * dice.unit(),
        false => 90.0 + 110.0 * dice.unit(),
    };
    let mut pods = vec![0; spare];
    pods.extend(arrivals.iter().map(|at| at + start_up() as i64));
    pods.sort();
    let started = |(&at, pod): (&i64, i64)| (at, at.max(pod));
    arrivals.iter().zip(pods).map(started).collect()
}

fn exported(jobs: &[(i64, i64)], stated_spare: usize) -> Scratch {
    let one = |(&(at, start), id): (&(i64, i64), u32)| {
        let job = job(id, &format!("set-runner-{id:05}"), [at, start, start + 300]);
        with(job, json!({"labels": ["set"], "run_id": id}))
    };
    let jobs: Vec<Value> = jobs.iter().zip(1..).map(one).collect();
    let scratch = Scratch::with("jobs.json", json_lines(&jobs));
    let values = "githubConfigUrl: https://github.example/acme\nrunnerScaleSetName: set";
    scratch.write(
        "values.yaml",
        format!("{values}\nminRunners: {stated_spare}\n"),
    );
    scratch
}

#[test]
fn a_range_takes_in_the_slow_pods_that_spares_hide() {
    let mean_wait = |jobs: &[(i64, i64)]| {
        jobs.iter()
            .map(|(at, start)| (start - at) as f64)
            .sum::<f64>()
            / jobs.len() as f64
    };
    for seed in 1..4 {
        let today = scale_set(4, seed);
        let truth = mean_wait(&scale_set(0, seed)) - mean_wait(&today);
        let effect = exported(&today, 4).pool("simulate . --set minRunners=0")["effect"].take();
        let range = &effect["extra_wait_s_range"];
        assert!(
            (number(&range[0])..number(&range[1])).contains(&truth),
            "{truth} {range}"
        );
    }
}

#[test]
fn a_values_file_that_the_waits_contradict_gets_no_advice() {
    let advice = exported(&scale_set(3, 1), 4).pool("recommend .");
    assert_eq!(advice["verdict"], "not_enough_evidence");
    has(
        &advice["reason"],
        "The waits fit a minRunners of 3, and not the 4",
    );
}

#[test]
fn a_list_of_workflow_runs_is_named_as_the_wrong_export() {
    let runs = json!({"total_count": 1, "workflow_runs": [{"id": 1}]});
    Scratch::with("runs.json", runs.to_string()).says(
        "waste runs.json",
        1,
        "idlewise collect github",
    );
}
