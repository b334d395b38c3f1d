use serde_json::{Value, json};

use super::stand_in::{Reply, Request, StandIn};
use super::*;

/// A second attempt stands for a manual job, which is made with its pipeline and has an id of that time.
fn id_of(work: &Work) -> i64 {
    work.build * 1000 + work.id
}

fn job(work: &Work, now: i64) -> Value {
    let step = [work.ready, work.started, work.ended]
        .iter()
        .filter(|&&at| at <= now)
        .count();
    json!({
        "id": id_of(work), "name": "test", "stage": "test", "status": (["manual", "pending", "running", "success"][step]),
        "created_at": at(work.build_created), "started_at": once(work.started, now), "finished_at": once(work.ended, now),
        "queued_duration": (step > 0).then(|| work.started.min(now) - work.ready), "tag_list": ["linux"],
        "web_url": format!("https://gitlab.example/acme/web/-/jobs/{}", id_of(work)), "commit": {"author_email": SECRET},
        "pipeline": {"id": work.build, "project_id": 1, "ref": SECRET}, "user": {"name": SECRET},
        "runner": (step > 1).then(|| json!({"id": 5, "description": "builders", "ip_address": SECRET})),
    })
}

fn answer(all: &[Work], request: &Request) -> Reply {
    let now = request.now;
    let mut listed = Vec::from_iter(all.iter().filter(|work| work.listed <= now));
    listed.sort_by_key(|work| -id_of(work));
    match request.parts()[2..] {
        _ if request.get("authorization") != Some(&format!("Bearer {SECRET}")) => Reply::error(401),
        ["groups", "acme", "projects"] => {
            let projects = [("acme/web", "enabled"), ("acme/wiki", "disabled")];
            request.page(projects.map(|(path, level)| json!({"path_with_namespace": path, "builds_access_level": level})).into(), |list| list)
        }
        ["projects", "acme%2Fweb", "jobs"] => {
            assert_eq!(request.get("pagination"), Some("keyset"));
            listed.retain(|work| (id_of(work) as usize) < request.number("cursor", usize::MAX));
            // A server may give fewer than were asked for.
            let page = &listed[..listed.len().min(10)];
            let reply = Reply::ok(page.iter().map(|work| job(work, now)).collect());
            match page.last().filter(|_| listed.len() > page.len()) {
                Some(last) => reply.with(
                    "Link",
                    format!(
                        "<https://proxy.invalid/jobs?pagination=keyset&cursor={}>; rel=\"next\"",
                        id_of(last)
                    ),
                ),
                None => reply,
            }
        }
        ["projects", "acme%2Fweb", "jobs", id] => Reply::ok(job(
            listed
                .iter()
                .find(|work| id_of(work).to_string() == id)
                .unwrap(),
            now,
        )),
        ["projects", "acme%2Fweb", "pipelines"] => {
            let since = seconds_of(request.get("updated_after").unwrap());
            // The odd ones are child pipelines.
            let is_asked = |jobs: &Vec<Work>| {
                updated(jobs, now) >= since
                    && (jobs[0].build % 2 == 1) == request.get("source").is_some()
            };
            let pipeline = |jobs: Vec<Work>| json!({"id": jobs[0].build, "created_at": at(jobs[0].build_created), "updated_at": at(updated(&jobs, now))});
            request.page(
                builds(all, now)
                    .into_iter()
                    .filter(is_asked)
                    .map(pipeline)
                    .collect(),
                |list| list,
            )
        }
        ["projects", "acme%2Fweb", "pipelines", id, "jobs"] => {
            listed.retain(|work| work.build.to_string() == id);
            request.page(listed.iter().map(|work| job(work, now)).collect(), |list| {
                list
            })
        }
        _ => Reply::error(403),
    }
}

#[test]
fn ten_nights_give_the_report_of_one_whole_export() {
    let all = ten_days();
    let served = all.clone();
    let limit = Reply::error(429).with("Retry-After", 0);
    let site = Site::new(
        "gitlab --group acme",
        StandIn::start(19, limit, move |request| answer(&served, request)),
    );
    have_all_the_work(&site.ten_nights("--hardware=false"), &all);
}

#[test]
fn a_run_that_was_cut_off_skips_the_pages_that_it_had() {
    let all = ten_days();
    let served = all.clone();
    let site = Site::new(
        "gitlab --project acme/web",
        StandIn::start(1, Reply::error(429), move |request| {
            answer(&served, request)
        }),
    );
    site.server.set(|state| state.is_down_after = Some(22));
    assert_eq!(site.collect("export", "--retries 0").code, 1);
    site.server.set(|state| state.is_down_after = None);
    site.server.take_requests();
    site.collects("export");
    let pages = site
        .server
        .take_requests()
        .into_iter()
        .filter(|request| request.contains("keyset"));
    assert!(pages.count() < all.len() / 10 - 10);
    assert_eq!(site.scratch.pool("waste export")["tasks"], all.len());
}
