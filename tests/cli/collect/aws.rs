use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::stand_in::{Reply, Request, StandIn};
use super::*;

/// Stands in for the `aws` program. It hands its arguments to the server, and prints the answer.
const PROGRAM: &str = r#"#!/bin/bash
for word; do [[ $word == --endpoint-url=* ]] && port=${word##*:}; done
exec 3<> "/dev/tcp/127.0.0.1/$port"
{ printf 'GET /%s HTTP/1.1\r\n' "$2"; printf 'word: %s\r\n' "$@"; printf '\r\n'; } >&3
read -r _ status _ <&3
while read -r line <&3 && [[ $line != $'\r' ]]; do :; done
read -r -d '' body <&3
[[ $status == 200 ]] && printf %s "$body" && exit
printf %s "$body" >&2
exit 254
"#;

fn refusal(code: &str) -> Reply {
    Reply {
        body: format!("An error occurred ({code}) when calling the operation: User {SECRET}"),
        ..Reply::error(400)
    }
}

/// Each machine is launched as its job is ready, and ends ten minutes after it. A hook holds every tenth for three hours.
fn end_of(work: &Work) -> i64 {
    work.ended + if work.id % 10 == 0 { 3 * HOUR } else { 600 }
}

fn activities(work: &Work, now: i64) -> Vec<Value> {
    let activity = |words: &str, start: i64, end: i64| {
        (start <= now).then(|| json!({
            "ActivityId": format!("{words} {}", work.id), "AutoScalingGroupName": "ci", "Cause": SECRET, "Details": SECRET,
            "Description": format!("{words}: {}", work.machine()), "StartTime": at(start), "EndTime": once(end, now),
            "StatusCode": if end <= now { "Successful" } else { "MidLifecycleAction" },
        }))
    };
    let launch = activity("Launching a new EC2 instance", work.ready, work.ready + 30);
    launch
        .into_iter()
        .chain(activity(
            "Terminating EC2 instance",
            work.ended + 600,
            end_of(work) + 60,
        ))
        .collect()
}

fn event(work: &Work, name: &str) -> Option<(i64, Value)> {
    let tags = json!([{"key": "Owner", "value": SECRET}, {"key": "aws:autoscaling:groupName", "value": "ci"}]);
    let item = json!({"instanceId": work.machine(), "instanceType": "m5.large", "privateIpAddress": SECRET, "tagSet": {"items": tags}});
    let time = [
        ("RunInstances", work.ready),
        ("TerminateInstances", end_of(work)),
    ]
    .into_iter()
    .find(|(own, _)| *own == name)?
    .1;
    let record = json!({
        "userIdentity": {"arn": SECRET}, "eventTime": at(time), "eventSource": "ec2.amazonaws.com", "eventName": name,
        "awsRegion": "eu-west-1", "sourceIPAddress": SECRET, "requestParameters": {"userData": SECRET},
        "responseElements": {"instancesSet": {"items": [item]}}, "eventID": format!("{name}-{}", work.id),
    });
    Some((
        time,
        json!({"Username": SECRET, "CloudTrailEvent": record.to_string()}),
    ))
}

fn answer(all: &[Work], request: &Request) -> Reply {
    let words = Vec::from_iter(request.headers.iter().map(|(_, word)| &**word));
    let flag = |name: &str| {
        words
            .iter()
            .find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    };
    let after = |name: &str| {
        Some(
            serde_json::from_str::<Value>(words[words.iter().position(|word| *word == name)? + 1])
                .unwrap(),
        )
    };
    assert_eq!(flag("--output"), Some("json"));
    let page = |key: &str, items: Vec<Value>| {
        let first = flag("--starting-token").map_or(0, |token| token.parse().unwrap());
        let next = (items.len() > first + 40).then(|| (first + 40).to_string());
        Reply::ok(
            json!({key: Value::from_iter(items.into_iter().skip(first).take(40)), "NextToken": next}),
        )
    };
    match &*request.path {
        "/get-caller-identity" => Reply::ok(json!({"Account": "111122223333", "Arn": SECRET})),
        "/lookup-events" => {
            let name = flag("--lookup-attributes")
                .unwrap()
                .rsplit('=')
                .next()
                .unwrap();
            let range =
                seconds_of(flag("--start-time").unwrap())..=seconds_of(flag("--end-time").unwrap());
            // Events come five minutes late.
            let events = all
                .iter()
                .filter_map(|work| event(work, name))
                .filter(|(time, _)| range.contains(time) && time + 300 <= request.now);
            page("Events", events.map(|(_, event)| event).collect())
        }
        "/describe-scaling-activities" => {
            let (ids, filters) = (after("--activity-ids"), after("--filters"));
            let is_asked = |one: &Value| {
                ids.as_ref()
                    .is_none_or(|ids| ids.as_array().unwrap().contains(&one["ActivityId"]))
                    && filters.as_ref().is_none_or(|both| {
                        (both[0]["Values"][0].as_str()..=both[1]["Values"][0].as_str())
                            .contains(&one["StartTime"].as_str())
                    })
            };
            page(
                "Activities",
                all.iter()
                    .flat_map(|work| activities(work, request.now))
                    .filter(is_asked)
                    .collect(),
            )
        }
        _ => {
            let parameters = [
                ("BuildkiteAgentToken", SECRET),
                ("BuildkiteQueue", "linux"),
                ("ScaleInIdlePeriod", "590"),
            ];
            let parameters = parameters
                .map(|(key, value)| json!({"ParameterKey": key, "ParameterValue": value}));
            page(
                "Stacks",
                vec![
                    json!({"StackName": SECRET}),
                    json!({"StackName": "ci", "Description": format!("Buildkite stack v6.52.0-{SECRET}"), "Parameters": parameters, "Outputs": SECRET}),
                ],
            )
        }
    }
}

fn site(flags: &'static str, handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Site {
    let site = Site::new(
        flags,
        StandIn::start(53, refusal("ThrottlingException"), handler),
    );
    site.scratch.write("bin/aws", PROGRAM);
    std::fs::set_permissions(
        site.scratch.path("bin/aws"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    site
}

fn with_jobs(flags: &'static str, all: &[Work]) -> Site {
    let served = all.to_vec();
    let site = site(flags, move |request| answer(&served, request));
    let row = |work: &Work| {
        format!(
            "linux,{},{},{},{},{},buildkite\n",
            work.id,
            work.machine(),
            at(work.ready),
            at(work.started),
            at(work.ended)
        )
    };
    let header = "pool,task_id,worker_id,scheduled,started,resolved,worker\n".to_owned();
    site.scratch
        .write("jobs.csv", header + &String::from_iter(all.iter().map(row)));
    site
}

fn true_hours(all: &[Work]) -> f64 {
    all.iter()
        .map(|work| (end_of(work) - work.ready) as f64 / 3600.0)
        .sum()
}

#[test]
fn ten_nights_give_the_report_of_one_whole_export() {
    let all = ten_days();
    let site = with_jobs("aws --region eu-west-1", &all);
    let pools = site.ten_nights("jobs.csv");
    near(&pools[0]["waste"]["hours"]["total"], true_hours(&all), 0.01);
    assert_eq!(
        site.scratch.pool("simulate whole jobs.csv --set MinSize=0")["current"]["keys"]["ScaleInIdlePeriod"],
        590
    );
}

#[test]
fn each_record_of_the_machines_is_enough_by_itself() {
    let all = ten_days();
    for flags in [
        "aws --region eu-west-1 --only cloudtrail",
        "aws --region eu-west-1 --only activities",
    ] {
        let site = with_jobs(flags, &all);
        site.collects("export");
        near(
            &site.scratch.pool("waste export jobs.csv")["hours"]["total"],
            true_hours(&all),
            0.01,
        );
    }
}

#[test]
fn a_missing_right_or_program_is_named() {
    let site = site("aws --region eu-west-1", |request| match &*request.path {
        "/lookup-events" => refusal("AccessDeniedException"),
        _ => answer(&[], request),
    });
    let done = site.collect("export", "");
    assert_eq!(done.code, 1);
    has(
        done.err,
        "they need cloudtrail:LookupEvents, or leave this part out with --only",
    );
    std::fs::remove_file(site.scratch.path("bin/aws")).unwrap();
    has(
        site.collect("export", "").err,
        "the `aws` program cannot be run",
    );
}
