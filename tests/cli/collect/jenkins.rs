use serde_json::{Value, json};

use super::stand_in::{Reply, Request, StandIn};
use super::*;

/// One at the top, one in a folder, and one configuration of a matrix.
const JOBS: [&str; 3] = ["/job/web", "/job/team/job/my%20app", "/job/grid/os%3Dlinux"];

/// Each job keeps only its last `kept` builds.
fn answer(all: &[Work], kept: usize, request: &Request) -> Reply {
    let (now, tree) = (request.now, request.get("tree").unwrap());
    assert!(!tree.contains('*'));
    let builds_of = |job: usize| {
        let own = all
            .iter()
            .filter(|work| work.id as usize % 3 == job && work.started <= now);
        let build = |(work, number): (&Work, usize)| {
            json!({
                "_class": "hudson.model.FreeStyleBuild", "number": number, "building": work.ended > now,
                "url": format!("https://proxy.invalid{}/{number}/", JOBS[job]), "result": (work.ended <= now).then_some("SUCCESS"),
                "timestamp": (*START + work.started) * 1000, "duration": if work.ended > now { 0 } else { (work.ended - work.started) * 1000 },
                "builtOn": format!("EC2 (ci) - linux ({})", work.machine()),
                "actions": [{}, null, {"_class": SECRET}, {"buildableDurationMillis": 60_000}],
            })
        };
        let builds = Vec::from_iter(own.zip(1..).map(build));
        Vec::from_iter(builds.into_iter().rev().take(kept))
    };
    let item = |name: &str, job: usize| json!({"name": name, "lastBuild": builds_of(job).first()});
    match request.path.trim_end_matches("/api/json") {
        _ if request.get("authorization") != Some("Basic cmVhZGVyOmh1c2gtaHVzaA==") => {
            Reply::error(401)
        }
        "" => {
            let grid = with(
                item("grid", 2),
                json!({"activeConfigurations": [item("os=linux", 2)]}),
            );
            Reply::ok(
                json!({"jobs": [item("web", 0), {"name": "team", "jobs": [{}]}, grid, {"name": "new", "lastBuild": null}]}),
            )
        }
        "/job/team" => Reply::ok(json!({"jobs": [item("my app", 1)]})),
        path => {
            let range = tree
                .strip_prefix("allBuilds[")
                .unwrap()
                .rsplit_once('{')
                .unwrap()
                .1
                .trim_end_matches('}');
            let (first, end) = range.split_once(',').unwrap();
            let builds = builds_of(JOBS.iter().position(|&job| job == path).unwrap()).into_iter();
            Reply::ok(
                json!({"allBuilds": Value::from_iter(builds.take(end.parse().unwrap()).skip(first.parse().unwrap()))}),
            )
        }
    }
}

fn site(all: &[Work], kept: usize) -> Site {
    let all = all.to_vec();
    Site::new(
        "jenkins",
        StandIn::start(
            7,
            Reply::error(429).with("Retry-After", 0),
            move |request| answer(&all, kept, request),
        ),
    )
}

#[test]
fn ten_nights_give_the_report_of_one_whole_export() {
    let all = ten_days();
    have_all_the_work(&site(&all, usize::MAX).ten_nights(""), &all);
}

#[test]
fn a_job_that_is_renamed_keeps_each_build_once() {
    let all = Vec::from_iter((1..=300).map(|id| Work::new(id, id, id * 900, 4 * 3600)));
    let served = all.clone();
    let renaming = move |request: &Request| {
        let name = if request.now > night(1) {
            "site"
        } else {
            "web"
        };
        let own = served
            .iter()
            .filter(|work| work.started <= request.now)
            .rev();
        let builds = Vec::from_iter(own.map(|work| json!({
            "number": work.id, "building": work.ended > request.now, "url": format!("https://ci.invalid/job/{name}/{}/", work.id),
            "timestamp": (*START + work.started) * 1000, "duration": if work.ended > request.now { 0 } else { 4 * 3_600_000 },
            "builtOn": format!("EC2 (ci) - linux ({})", work.machine()),
        })));
        if request.path == "/api/json" {
            return Reply::ok(json!({"jobs": [{"name": name, "lastBuild": builds[0]}]}));
        }
        let range = request.get("tree").unwrap().rsplit_once('{').unwrap().1;
        let (first, end) = range.trim_end_matches('}').split_once(',').unwrap();
        let page = builds
            .into_iter()
            .take(end.parse().unwrap())
            .skip(first.parse().unwrap());
        Reply::ok(json!({"allBuilds": Value::from_iter(page)}))
    };
    let site = Site::new(
        "jenkins",
        StandIn::start(7, Reply::error(429).with("Retry-After", 0), renaming),
    );
    for number in [1, 2, 5] {
        site.server.set(|state| state.now = night(number));
        site.collects("export");
    }
    let pool = site.scratch.pool("waste export");
    assert_eq!(
        (&pool["tasks"], &pool["hours"]["task"]),
        (&json!(300), &json!(1200.0))
    );
}

#[test]
fn builds_that_were_discarded_before_they_were_fetched_are_a_flaw() {
    let all = Vec::from_iter((1..=900).map(|id| Work::new(id, id, id * 900, 300)));
    let site = site(&all, 150);
    has(
        site.collects("late").err,
        "had deleted some records already",
    );
    let pool = site.scratch.pool("waste late");
    assert_eq!(
        (&pool["tasks"], &pool["tasks_at_least"]),
        (&Value::Null, &json!(450))
    );
    assert!(
        site.scratch
            .pool(&format!("waste late --since {}", at(5 * DAY)))["tasks"]
            .is_number()
    );
    for number in [3, 6, 10] {
        site.server.set(|state| state.now = night(number));
        site.collects("often");
    }
    assert_eq!(site.scratch.pool("waste often")["tasks"], 900);
}
