use serde_json::{Value, json};

use super::stand_in::{Reply, Request, StandIn};
use super::*;

fn build(jobs: &[Work], now: i64) -> Value {
    let job = |work: &Work| {
        let agent = json!({
            "name": format!("ci-{}-1", work.machine()), "created_at": at(work.started - 2), "access_token": SECRET,
            "meta_data": ["queue=linux", format!("owner={SECRET}")], "disconnected_at": once(work.ended + 600, now),
        });
        json!({
            "id": format!("job-{}", work.id), "type": "script", "name": "test", "command": SECRET,
            "state": if work.ended <= now { "passed" } else { "running" }, "agent_query_rules": ["queue=linux"],
            "runnable_at": at(work.ready), "started_at": once(work.started, now), "finished_at": once(work.ended, now),
            "agent": (work.started <= now).then_some(agent), "retries_count": work.attempt - 1,
        })
    };
    let has_ended = jobs.iter().all(|job| job.ended <= now);
    json!({
        "id": format!("build-{}", jobs[0].build), "number": jobs[0].build, "message": SECRET, "env": {"KEY": SECRET},
        "state": if has_ended { "passed" } else { "running" }, "created_at": at(jobs[0].build_created),
        "finished_at": has_ended.then(|| at(updated(jobs, now))),
        "pipeline": {"slug": "web", "repository": format!("https://me:{SECRET}@git.example/acme/web.git")},
        "jobs": Vec::from_iter(jobs.iter().map(job).chain([json!({"id": "wait", "type": "waiter"})])),
    })
}

fn answer(all: &[Work], request: &Request) -> Reply {
    assert_eq!(request.get("include_retried_jobs"), Some("true"));
    let mut listed = Vec::from_iter(
        builds(all, request.now)
            .iter()
            .map(|jobs| build(jobs, request.now)),
    );
    let is_from = |time: &Value, key: &str| {
        request
            .get(key)
            .is_none_or(|from| time.as_str().is_some_and(|time| time >= from))
    };
    let states = Vec::from_iter(
        request
            .query
            .iter()
            .filter(|(key, _)| key == "state[]")
            .map(|(_, state)| json!(state)),
    );
    match request.parts()[..] {
        _ if request.get("authorization") != Some(&format!("Bearer {SECRET}")) => Reply::error(401),
        ["v2", "organizations", "acme", "builds"] => {
            listed.retain(|build| {
                is_from(&build["created_at"], "created_from")
                    && !is_from(&build["created_at"], "created_to")
                    && is_from(&build["finished_at"], "finished_from")
                    && (states.is_empty() || states.contains(&build["state"]))
            });
            match (request.number("per_page", 30), request.number("page", 1)) {
                (size, _) if size.min(listed.len()) > 25 => Reply::error(504),
                (_, 3..) => Reply::error(400),
                _ => request.page(listed, |list| list),
            }
        }
        [
            "v2",
            "organizations",
            "acme",
            "pipelines",
            "web",
            "builds",
            number,
        ] => Reply::ok(
            listed
                .into_iter()
                .find(|build| build["id"] == format!("build-{number}"))
                .unwrap(),
        ),
        _ => Reply::error(404),
    }
}

fn site(all: &[Work]) -> Site {
    let (all, limit) = (
        all.to_vec(),
        Reply::error(429)
            .with("RateLimit-User-Remaining", 0)
            .with("RateLimit-User-Reset", 1),
    );
    Site::new(
        "buildkite --org acme",
        StandIn::start(11, limit, move |request| answer(&all, request)),
    )
}

#[test]
fn ten_nights_give_the_report_of_one_whole_export() {
    let all = ten_days();
    have_all_the_work(&site(&all).ten_nights(""), &all);
}

#[test]
fn pages_that_are_too_large_or_too_deep_are_asked_for_otherwise() {
    let site = site(&Vec::from_iter(
        (1..=130).map(|id| Work::new(id, id, id * 600, 60)),
    ));
    assert_eq!(site.collect("export", "--retries 0").code, 0);
    assert_eq!(site.scratch.pool("waste export")["tasks"], 130);
}
