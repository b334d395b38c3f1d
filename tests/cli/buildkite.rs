//! Buildkite's builds, and the Elastic CI Stack's parameters.

use serde_json::{Value, json};

use crate::clouds::activity;
use crate::support::*;

const HOST: &str = "i-0a1b2c3d4e5f60718";

fn job(id: &str, agent: u32, [runnable, started, finished]: [i64; 3]) -> Value {
    json!({
        "id": id, "type": "script", "state": "passed", "step_key": id, "agent_query_rules": ["queue=linux"], "priority": {"number": 0},
        "created_at": iso(-900), "scheduled_at": iso(-950), "runnable_at": iso(runnable), "started_at": iso(started), "finished_at": iso(finished),
        "agent": {"name": format!("ci-{HOST}-{agent}"), "created_at": iso(90), "meta_data": ["queue=linux", format!("aws:instance-id={HOST}"), "aws:instance-type=m5.large"]},
    })
}

fn exported(jobs: &[Value]) -> Scratch {
    let scratch = Scratch::with("in/builds-1.json", json!([{"number": 7, "url": "https://api.buildkite.com/v2/organizations/o/pipelines/app/builds/7", "jobs": jobs}]).to_string());
    let life = [
        activity("Terminating", HOST, "stack", 3600),
        activity("Launching a new", HOST, "stack", 0),
    ];
    scratch.write(
        "in/activities.json",
        json!({"Activities": life}).to_string(),
    );
    scratch
}

fn parameters(pairs: &[(&str, &str)]) -> Value {
    let all = [("BuildkiteQueue", "linux")]
        .into_iter()
        .chain(pairs.iter().copied());
    all.map(|(key, value)| json!({"ParameterKey": key, "ParameterValue": value}))
        .collect()
}

#[test]
fn only_scripts_that_had_an_agent_ran_and_they_waited_from_when_they_were_runnable() {
    let pool = exported(&[
        job("build", 1, [-10, 180, 1980]),
        json!({"id": "w", "type": "waiter"}),
        json!({"id": "t", "type": "trigger", "agent_query_rules": ["queue=linux"], "runnable_at": iso(0), "started_at": iso(0), "finished_at": iso(999)}),
        with(
            job("cancelled", 1, [5, 0, 50]),
            json!({"agent": null, "started_at": null, "state": "canceled"}),
        ),
        with(
            job("broken", 1, [0, 0, 0]),
            json!({"agent": null, "runnable_at": null, "started_at": null, "finished_at": null}),
        ),
    ])
    .pool("waste in --strict --by workflow");
    assert_eq!([&pool["tasks"], &pool["abandoned_tasks"]], [1, 1]);
    assert_eq!(
        (&pool["wait"]["mean_s"], &pool["groups"][0]["key"]),
        (&json!(190.0), &json!("app"))
    );
    // The agent's creation ends the boot.
    assert_eq!(
        ["bootstrap", "idle", "task", "final_idle"].map(|phase| number(&pool["hours"][phase])),
        [0.025, 0.025, 0.5, 0.45]
    );
}

#[test]
fn a_job_that_had_an_agent_ran_whatever_its_type_is_called() {
    let renamed = with(job("a", 1, [0, 180, 1080]), json!({"type": "Script"}));
    assert_eq!(exported(&[renamed]).pool("waste in")["tasks"], 1);
}

#[test]
fn a_retry_is_a_job_of_its_own_and_the_agents_of_a_host_are_one_machine() {
    let first = with(
        job("a", 1, [0, 180, 1080]),
        json!({"state": "failed", "retried": true}),
    );
    let retry = with(
        job("b", 1, [1080, 1080, 1980]),
        json!({"retries_count": 1, "retry_source": {"job_id": "a"}}),
    );
    exported(std::slice::from_ref(&retry)).says("waste in --strict", 3, "include_retried_jobs");
    let pool = exported(&[first, retry, job("c", 2, [0, 180, 1980])]).pool("waste in --strict");
    assert_eq!([&pool["tasks"], &pool["instances"]], [3, 1]);
    assert_eq!(
        [&pool["hours"]["task"], &pool["slot_hours"]["used"]],
        [0.5, 1.0]
    );
}

#[test]
fn an_agent_s_leaving_ends_a_life_that_the_cloud_s_records_leave_open() {
    let one = job("a", 1, [0, 180, 1980]);
    let agent = |end: Value| {
        with(
            with(one["agent"].clone(), json!({"connection_state": "gone"})),
            end,
        )
    };
    let event = agent(json!({"disconnected_at": "2024-01-01 00:45:00 UTC"}));
    for left in [
        agent(json!({"disconnected_at": iso(2700)})),
        agent(json!({"lost_at": iso(2700)})),
        json!({"detail-type": "Agent Disconnected", "detail": {"agent": event}}),
    ] {
        let scratch = exported(std::slice::from_ref(&one));
        let launch = activity("Launching a new", HOST, "stack", 0);
        scratch.write(
            "in/activities.json",
            json!({"Activities": [launch]}).to_string(),
        );
        scratch.write("in/agent.json", left.to_string());
        let hours = scratch.pool("waste in --strict")["hours"].take();
        assert_eq!(
            [&hours["final_idle"], &hours["total"]],
            [0.2, 0.75],
            "{left}"
        );
    }
}

#[test]
fn machines_that_seem_free_while_jobs_wait_show_that_jobs_are_missing() {
    let waited = |n: i64| {
        job(
            &n.to_string(),
            1,
            [200 + 110 * n, 300 + 110 * n, 310 + 110 * n],
        )
    };
    let scratch = exported(&Vec::from_iter((0..30).map(waited)));
    // A setting that is not replayed changes nothing of that.
    scratch.write(
        "p.json",
        parameters(&[("DisableScaleIn", "false")]).to_string(),
    );
    for inputs in ["in", "in p.json"] {
        assert_eq!(
            scratch.pool(&format!("waste {inputs}"))["hours"]["idle_at_least"],
            0.0
        );
        scratch.says(
            &format!("waste {inputs} --strict"),
            3,
            "every repository or pipeline",
        );
    }
}

#[test]
fn a_job_that_names_no_queue_is_in_the_default_one() {
    let scratch = exported(&[with(
        job("a", 1, [0, 180, 1980]),
        json!({"agent_query_rules": []}),
    )]);
    assert_eq!(
        scratch
            .pools("waste in")
            .as_array()
            .unwrap()
            .iter()
            .map(|pool| &pool["pool"])
            .collect::<Vec<_>>(),
        ["default"]
    );
}

#[test]
fn each_missing_export_is_named() {
    let scratch = exported(&[job("a", 1, [0, 180, 1980])]);
    let reason = |inputs: &str| scratch.pool(&format!("recommend {inputs}"))["reason"].take();
    has(
        reason("in/builds-1.json"),
        "`idlewise collect aws`, and the stack's parameters",
    );
    has(reason("in"), "For advice, add the stack's parameters");
    for (key, value) in [
        ("ScaleOutForWaitingJobs", "true"),
        ("DisableScaleIn", "false"),
        ("ScalerEnableExperimentalElasticCIMode", "true"),
    ] {
        scratch.write("p.json", parameters(&[(key, value)]).to_string());
        has(reason("in p.json"), &format!("{key} is {value}"));
    }
    scratch.write(
        "p.json",
        format!("{:#}", parameters(&[("MinSize", "some")])),
    );
    scratch.says(
        "waste in p.json",
        1,
        "MinSize is `some`: give a whole number",
    );
}

#[test]
fn sizes_count_instances_and_two_instants_make_a_schedule() {
    let scratch = exported(&[job("a", 1, [0, 180, 1980])]);
    let pairs = [
        ("AgentsPerInstance", "4"),
        ("MaxSize", "5"),
        ("ScaleInIdlePeriod", "0"),
        ("EnableScheduledScaling", "true"),
        ("ScheduleTimezone", "Europe/Paris"),
        ("ScaleUpSchedule", "30 8 * * MON-FRI"),
        ("ScaleUpMinSize", "3"),
        ("ScaleDownSchedule", "0 18 * * MON-FRI"),
        ("ScaleDownMinSize", "1"),
    ];
    scratch.write(
        "stacks.json",
        json!({"Stacks": [{"StackName": "ci", "Parameters": parameters(&pairs)}]}).to_string(),
    );
    let current = scratch.pool("simulate in stacks.json")["current"].take();
    assert_eq!(
        [
            &current["min_capacity"],
            &current["max_capacity"],
            &current["keys"]["MaxSize"]
        ],
        [4, 20, 5]
    );
    assert!(current["idle_timeout_s"].is_null());
    let when = json!({"days": ["mon", "tue", "wed", "thu", "fri"], "from_hour": 8.5, "until_hour": 18, "zone": "Europe/Paris"});
    assert_eq!(
        current["schedule"],
        json!([{"key": "MinSize", "value": 3, "when": when}])
    );
}
