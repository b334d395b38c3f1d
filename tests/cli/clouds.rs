//! Lives and money from a cloud's records, joined to jobs by instance id.

use serde_json::{Value, json};

use crate::github::{job, page};
use crate::support::*;

const WORKED: &str = "i-0aaaaaaaaaaaaaaa1";
const UNUSED: &str = "i-0aaaaaaaaaaaaaaa2";
const FOREIGN: &str = "i-0bbbbbbbbbbbbbbb1";
/// Each machine with its group, its launch and its end.
const LIVES: [(&str, &str, i64, i64); 3] = [
    (WORKED, "ci", 0, 3600),
    (UNUSED, "ci", 0, 1800),
    (FOREIGN, "web", 0, 7200),
];

fn beside_a_job(name: &str, text: impl ToString) -> Scratch {
    let scratch = Scratch::with(
        "in/jobs.json",
        page(&[job(1, &format!("ci-{WORKED}"), [-20, 180, 1980])]),
    );
    scratch.write(&format!("in/{name}"), text.to_string());
    scratch
}

/// The job waited for its machine, which shows a boot of 180 s.
#[track_caller]
fn shows_both_machines(scratch: &Scratch) {
    scratch.ok("ingest in --store store");
    for input in ["in", "store"] {
        let pools = scratch.pools(&format!("waste {input} --strict"));
        assert_eq!(
            (pools.as_array().unwrap().len(), &pools[0]["instances"]),
            (1, &json!(2))
        );
        let hours = ["bootstrap", "task", "final_idle", "unused", "total"]
            .map(|phase| number(&pools[0]["hours"][phase]));
        assert_eq!(hours, [0.1, 0.5, 0.45, 0.45, 1.5], "{input}");
    }
}

fn record(name: &str, at: i64, more: Value) -> Value {
    with(
        json!({"eventTime": iso(at), "eventSource": "ec2.amazonaws.com", "eventName": name, "eventID": format!("{name}{at}")}),
        more,
    )
}

pub fn launched(id: &str, group: &str, at: i64) -> Value {
    let item = json!({"instanceId": id, "instanceType": "m5.large", "tagSet": {"items": [{"key": "ghr:environment", "value": group}]}});
    record(
        "RunInstances",
        at,
        json!({"responseElements": {"instancesSet": {"items": [item]}}}),
    )
}

pub fn terminated(id: &str, at: i64) -> Value {
    record(
        "TerminateInstances",
        at,
        json!({"responseElements": {"instancesSet": {"items": [{"instanceId": id}]}}}),
    )
}

fn trail() -> Vec<Value> {
    LIVES
        .iter()
        .flat_map(|&(id, group, from, to)| [launched(id, group, from), terminated(id, to)])
        .collect()
}

pub fn activity(words: &str, id: &str, group: &str, at: i64) -> Value {
    json!({"ActivityId": format!("{id}{at}"), "AutoScalingGroupName": group, "Description": format!("{words} EC2 instance: {id}"), "StartTime": iso(at), "EndTime": iso(at + 31), "StatusCode": "Successful"})
}

#[test]
fn cloudtrail_gives_whole_lives_and_leaves_out_the_account_s_other_machines() {
    let mut records = trail();
    records.extend([
        terminated(WORKED, 3700),
        with(
            launched("i-0ccccccccccccccc1", "ci", 5),
            json!({"errorCode": "InsufficientInstanceCapacity"}),
        ),
    ]);
    let scratch = beside_a_job("trail.json", json!({"Records": records}));
    shows_both_machines(&scratch);
    let untagged = [WORKED, UNUSED].map(|id| {
        [
            record(
                "RunInstances",
                0,
                json!({"responseElements": {"instancesSet": {"items": [{"instanceId": id}]}}}),
            ),
            terminated(id, 3600),
        ]
    });
    beside_a_job("trail.json", json!({"Records": untagged.concat()})).says(
        "waste in --strict",
        3,
        "ran none of these jobs (1) could not be placed",
    );
    let looked_up: Vec<Value> = trail().iter().map(|record| json!({"EventName": record["eventName"], "CloudTrailEvent": record.to_string()})).collect();
    shows_both_machines(&beside_a_job(
        "events.json",
        format!("{:#}", json!({"Events": looked_up})),
    ));
}

#[test]
fn a_fleet_s_instances_are_one_value_or_a_list() {
    let fleet = |ids: Value| {
        record(
            "CreateFleet",
            0,
            json!({
                "requestParameters": {"CreateFleetRequest": {"TagSpecification": {"ResourceType": "instance", "Tag": [{"Key": "ghr:environment", "Value": "ci"}]}}},
                "responseElements": {"CreateFleetResponse": {"fleetInstanceSet": {"item": {"instanceType": "m5.large", "instanceIds": {"item": ids}}}}},
            }),
        )
    };
    let ends = [terminated(WORKED, 3600), terminated(UNUSED, 1800)];
    for launches in [
        vec![fleet(json!([WORKED, UNUSED]))],
        vec![
            fleet(json!(WORKED)),
            fleet(json!(UNUSED)),
            launched(WORKED, "ci", 2),
        ],
    ] {
        shows_both_machines(&beside_a_job(
            "trail.json",
            json!({"Records": ([launches, ends.to_vec()].concat())}),
        ));
    }
}

#[test]
fn activities_run_from_the_start_of_a_launch_to_the_start_of_a_termination() {
    let mut all: Vec<Value> = LIVES
        .iter()
        .flat_map(|&(id, group, from, to)| {
            [
                activity("Launching a new", id, group, from),
                activity("Terminating", id, group, to),
            ]
        })
        .collect();
    all.push(with(activity("", "", "ci", 9), json!({"Description": "Launching a new EC2 instance.  Status Reason: no capacity", "StatusCode": "Failed"})));
    shows_both_machines(&beside_a_job("activities.json", json!({"Activities": all})));
}

#[test]
fn state_changes_end_the_lives_that_cloudtrail_began() {
    let change = |id: &str, state: &str, at| json!({"detail-type": "EC2 Instance State-change Notification", "time": iso(at), "detail": {"instance-id": id, "state": state}});
    let changes = LIVES.iter().flat_map(|&(id, _, from, to)| {
        [
            change(id, "pending", from + 1),
            change(id, "running", from + 9),
            change(id, "shutting-down", to),
            change(id, "terminated", to + 50),
        ]
    });
    let scratch = beside_a_job("changes.jsonl", json_lines(&changes.collect::<Vec<_>>()));
    scratch.write(
        "in/trail.json",
        json!({"Records": LIVES.map(|(id, group, from, _)| launched(id, group, from))}).to_string(),
    );
    shows_both_machines(&scratch);
}

pub fn gce_entry(method: &str, name: &str, edge: &str, at: i64) -> Value {
    let id: u32 = name.bytes().map(u32::from).sum();
    json!({
        "timestamp": iso(at), "operation": {edge: true}, "resource": {"labels": {"instance_id": id.to_string(), "zone": "z"}},
        "protoPayload": {"methodName": format!("beta.compute.instances.{method}"), "resourceName": format!("projects/1/zones/z/instances/{name}")},
    })
}

/// The first machine ran the job.
fn on_gce(machines: &[(&str, i64)]) -> Scratch {
    let entries = machines.iter().flat_map(|&(name, end)| {
        [
            gce_entry("insert", name, "first", 0),
            gce_entry("insert", name, "last", 7),
            gce_entry("delete", name, "first", end),
            gce_entry("delete", name, "last", end + 40),
        ]
    });
    let scratch = beside_a_job("audit.json", Value::from_iter(entries));
    scratch.write(
        "in/jobs.json",
        page(&[job(1, machines[0].0, [-20, 180, 1980])]),
    );
    scratch
}

#[test]
fn a_gce_machine_is_found_by_its_name_and_a_failed_launch_is_none() {
    let scratch = on_gce(&[("ci-x7k2", 3600), ("ci-bqzw", 1800), ("ci-db", 3000)]);
    let mut failed = ["first", "last"].map(|edge| gce_entry("insert", "ci-cccc", edge, 60));
    failed[1]["protoPayload"]["status"] = json!({"code": 8});
    scratch.write("in/failed.json", json!(failed).to_string());
    shows_both_machines(&scratch);
}

#[test]
fn names_with_no_common_stem_make_no_group() {
    on_gce(&[
        ("runner-1704067210-0a1b", 3600),
        ("runner-1704067999-9f3c", 1800),
    ])
    .says("waste in --strict", 3, "(1) could not be placed");
}

#[test]
fn a_machine_that_outlasts_the_jobs_by_days_is_unknown_for_those_days() {
    const DAY: i64 = 86_400;
    let life = [
        launched(WORKED, "ci", -3 * DAY - 20),
        terminated(WORKED, 1980 + 4 * DAY),
    ];
    let scratch = beside_a_job("trail.json", json!({"Records": life}));
    scratch.write("in/jobs.json", page(&[job(1, WORKED, [-20, 160, 1980])]));
    let pool = scratch.pool("waste in");
    assert_eq!(
        [&pool["hours"]["unknown"], &pool["overhead_hours_at_least"]],
        [168.0, 0.05]
    );
    scratch.says("waste in --strict", 3, "were up when no job is on record");
    scratch.ok(&format!(
        "waste in --strict --since {} --until {}",
        iso(-20),
        iso(1980)
    ));
}

#[test]
fn a_job_that_was_queued_long_after_a_launch_shows_no_boot() {
    let mut records = trail();
    records[3] = terminated(UNUSED, 9000);
    let scratch = beside_a_job("trail.json", json!({"Records": records}));
    scratch.write("in/later.json", page(&[job(2, UNUSED, [7368, 7380, 9000])]));
    let hours = scratch.pool("waste in --strict")["hours"].take();
    assert_eq!([&hours["bootstrap"], &hours["idle"]], [0.1, 2.0]);
}

#[test]
fn with_no_boot_to_go_by_the_time_before_a_first_job_is_said_to_count_as_one() {
    let scratch = beside_a_job("trail.json", json!({"Records": trail()[..2]}));
    scratch.write("in/jobs.json", page(&[job(1, WORKED, [898, 900, 1980])]));
    has(
        &scratch.pool("waste in")["notes"],
        "first job counts as its boot",
    );
    let hours = scratch.pool("waste in --bootstrap 180s")["hours"].take();
    assert_eq!([&hours["bootstrap"], &hours["idle"]], [0.05, 0.2]);
}

#[test]
fn time_in_a_warm_pool_is_left_out_and_named() {
    let warm = |way: &str, at| {
        let words = format!("Launching a new EC2 instance {way} warm pool: {WORKED}");
        with(
            activity("", WORKED, "ci", at),
            json!({"Description": words}),
        )
    };
    let all = [
        warm("into", -3000),
        warm("from", 0),
        activity("Terminating", WORKED, "ci", 3600),
    ];
    let scratch = beside_a_job("activities.json", json!({"Activities": all}));
    assert_eq!(scratch.pool("waste in")["hours"]["total"], 1.0);
    scratch.says("waste in --strict", 3, "spend time in a warm pool");
}

#[test]
fn a_machine_that_is_started_again_had_stopped_though_nothing_says_when() {
    let start = |at, before: &str| {
        let item = json!({"instanceId": WORKED, "previousState": {"name": before}});
        record(
            "StartInstances",
            at,
            json!({"responseElements": {"instancesSet": {"items": [item]}}}),
        )
    };
    let records = [
        start(0, "stopped"),
        start(36_000, "stopped"),
        start(39_000, "running"),
        terminated(WORKED, 39_600),
    ];
    let scratch = beside_a_job("trail.json", json!({"Records": records}));
    scratch.write(
        "in/later.json",
        page(&[job(2, WORKED, [35_980, 36_180, 37_980])]),
    );
    let pool = scratch.pool("waste in");
    assert_eq!(
        [&pool["instances"], &pool["hours"]["total_at_least"]],
        [&json!(2), &json!(1.55)]
    );
    scratch.says("waste in --strict", 3, "no end for 1 of its 2 machines");
}

#[test]
fn a_reclaimed_machine_ends_its_job_however_late_that_was_noticed() {
    let evicted = record(
        "BidEvictedEvent",
        1080,
        json!({"serviceEventDetails": {"instanceIdSet": [WORKED]}}),
    );
    let hours = beside_a_job(
        "trail.json",
        json!({"Records": [launched(WORKED, "ci", 0), evicted]}),
    )
    .pool("waste in")["hours"]
        .take();
    assert_eq!([&hours["task"], &hours["total"]], [0.25, 0.3]);
}

#[test]
fn machines_from_a_time_without_jobs_are_unknown_and_not_idle() {
    let mut records = trail();
    records.extend([
        launched("i-0ccccccccccccccc1", "ci", 90_000),
        terminated("i-0ccccccccccccccc1", 93_780),
    ]);
    let scratch = beside_a_job("trail.json", json!({"Records": records}));
    assert_eq!(scratch.pool("waste in")["hours"]["unknown"], 1.0);
    scratch.says("waste in --strict", 3, "were up when no job is on record");
}

#[test]
fn launches_with_no_ends_are_named() {
    let scratch = beside_a_job(
        "trail.json",
        json!({"Records": [launched(WORKED, "ci", 0), launched(UNUSED, "ci", 0), terminated(UNUSED, 10_000)]}),
    );
    scratch.says("waste in --strict", 3, "no end for 1 of its 2 machines");
}

#[test]
fn a_bill_gives_the_money_of_our_machines_hours_alone() {
    let hour = format!("{},{}", iso(0), iso(3600));
    let cur = format!(
        "lineItem/UsageStartDate,lineItem/UsageEndDate,lineItem/ResourceId,lineItem/LineItemType,lineItem/UsageType,lineItem/UsageAmount,lineItem/UnblendedCost\n\
         {hour},{WORKED},Usage,EU-BoxUsage:m5.large,1,0.40\n{hour},{UNUSED},Usage,EU-SpotUsage:m5.large,0.5,0.10\n\
         {hour},{WORKED},Usage,DataTransfer-Out-Bytes,9,5\n{hour},{WORKED},SavingsPlanNegation,EU-BoxUsage:m5.large,1,-0.40\n{hour},{FOREIGN},Usage,BoxUsage,1,7\n"
    );
    let renamed = cur.replacen(
        "lineItem/UsageStartDate,lineItem/UsageEndDate,lineItem/ResourceId",
        "line_item_usage_start_date,line_item_usage_end_date,line_item_resource_id",
        1,
    );
    let hour = "2024-01-01 00:00:00,2024-01-01 01:00:00";
    let focus = format!(
        "ChargePeriodStart,ChargePeriodEnd,ResourceId,ResourceType,ConsumedUnit,ConsumedQuantity,BilledCost\n\
         {hour},{WORKED},instance,Hours,1,0.40\n{hour},{UNUSED},instance,Hours,0.5,0.10\n{hour},{WORKED},instance,GB,9,5\n{hour},NULL,NULL,Hours,1,3\n"
    );
    for bill in [&cur, &renamed, &focus] {
        let scratch = beside_a_job("trail.json", json!({"Records": trail()}));
        scratch.write("in/bill.csv", bill);
        let waste = scratch.json("waste in --strict --timezone Asia/Tokyo");
        assert_eq!(
            [
                &waste["pools"][0]["cost"],
                &waste["pools"][0]["billed_hours"]
            ],
            [0.5, 1.5]
        );
        assert!(waste["billed_but_never_logged"].is_null());
    }
    Scratch::with("b.csv", cur.replace("lineItem/ResourceId", "x")).says(
        "waste b.csv",
        1,
        "\"Include resource IDs\"",
    );
    Scratch::with("b.csv", focus).says(
        "waste b.csv",
        1,
        "only a bill, of 1.500 hours on 2 instances",
    );
}

#[test]
fn an_answer_with_no_events_is_no_fault() {
    let scratch = beside_a_job("trail.json", json!({"Records": trail()}));
    scratch.write("in/evictions.json", "{\n    \"Events\": []\n}\n");
    scratch.write("in/activities.json", "{\"Activities\": []}");
    shows_both_machines(&scratch);
}

#[test]
fn hours_that_a_commitment_covers_are_not_free() {
    let hour = format!("{},{}", iso(0), iso(3600));
    let scratch = beside_a_job("trail.json", json!({"Records": trail()}));
    let header = "ChargePeriodStart,ChargePeriodEnd,ResourceId,ResourceType,ConsumedUnit,ConsumedQuantity,BilledCost";
    let rows =
        format!("{hour},{WORKED},instance,Hours,1,0.40\n{hour},{UNUSED},instance,Hours,0.5,0");
    scratch.write("in/bill.csv", format!("{header}\n{rows}\n"));
    let pool = scratch.pool("waste in");
    assert_eq!(
        (&pool["cost"], &pool["cost_at_least"]),
        (&Value::Null, &json!(0.4))
    );
    assert_eq!(scratch.pool("waste in --price 0.2")["cost"], 0.5);
    let effective = rows.replace(",0.40", ",0.40,0.40") + ",0.15";
    scratch.write(
        "in/bill.csv",
        format!("{header},EffectiveCost\n{effective}\n"),
    );
    assert_eq!(scratch.pool("waste in")["cost"], 0.55);
}

#[test]
fn commitments_that_share_an_hour_add_up_at_their_own_prices() {
    let hour = format!("{},{}", iso(0), iso(3600));
    let cur = format!(
        "lineItem/UsageStartDate,lineItem/UsageEndDate,lineItem/ResourceId,lineItem/LineItemType,lineItem/UsageType,lineItem/UsageAmount,lineItem/UnblendedCost,\
         savingsPlan/SavingsPlanARN,savingsPlan/SavingsPlanEffectiveCost,reservation/EffectiveCost\n\
         {hour},{WORKED},SavingsPlanCoveredUsage,BoxUsage,0.6,0.6,arn:aws:savingsplans::1:savingsplan/a,0.3,\n\
         {hour},{WORKED},SavingsPlanCoveredUsage,BoxUsage,0.4,0.4,arn:aws:savingsplans::1:savingsplan/b,0.25,\n\
         {hour},{UNUSED},DiscountedUsage,BoxUsage,0.5,0,,,0.2\n"
    );
    let scratch = beside_a_job("trail.json", json!({"Records": trail()}));
    scratch.write("in/bill.csv", &cur);
    let pool = scratch.pool("waste in --strict");
    assert_eq!([&pool["billed_hours"], &pool["cost"]], [1.5, 0.75]);
    scratch.write("in/bill.csv", cur.replace("SavingsPlanEffectiveCost", "x"));
    assert!(scratch.pool("waste in")["cost"].is_null());
}

#[test]
fn a_spare_with_no_end_may_still_be_up_and_many_with_none_make_overhead_a_lower_bound() {
    let id = |hour: i64| format!("i-0d{hour:015}");
    let (mut records, mut jobs) = (Vec::new(), Vec::new());
    for hour in 0..20 {
        let at = 3600 * hour;
        records.push(launched(&id(hour), "ci", at));
        jobs.push(job(hour as u32, &id(hour), [at - 20, at + 180, at + 1980]));
    }
    let scratch = Scratch::with("jobs.json", page(&jobs));
    scratch.write("launches.json", json!({"Records": records}).to_string());
    has(scratch.ok("waste ."), "is at least");

    let ends = Vec::from_iter((1..20).map(|hour| terminated(&id(hour), 3600 * hour + 3600)));
    scratch.write("ends.json", json!({"Records": ends}).to_string());
    let unknown = || scratch.pool("waste .")["hours"]["unknown"].take();
    assert_eq!(unknown(), 0.0);
    let spare = "idle_config = [{ cron = \"* * * * * *\", timeZone = \"UTC\", idleCount = 1 }]\n";
    scratch.write("runners.tfvars", spare);
    assert_eq!(unknown(), 19.45);
}
