use serde_json::{Value, json};

use super::stand_in::{Reply, Request, StandIn};
use super::*;

/// Each build is of one of these, by its number.
const REPOSITORIES: [&str; 2] = ["acme/web", "acme/.github"];

fn job(work: &Work, now: i64) -> Value {
    let status = ["queued", "in_progress", "completed"]
        [usize::from(work.started <= now) + usize::from(work.ended <= now)];
    json!({
        "id": work.id, "run_id": work.build, "run_attempt": work.attempt, "name": format!("test {}", work.id % 3),
        "workflow_name": "CI", "head_branch": SECRET, "steps": [{"name": SECRET}], "status": status,
        "run_url": format!("https://api.github.example/repos/acme/web/actions/runs/{}", work.build),
        "conclusion": (work.ended <= now).then_some("success"), "labels": ["self-hosted", "linux"],
        "created_at": at(work.ready), "started_at": at(if work.started <= now { work.started } else { work.ready }),
        "completed_at": once(work.ended, now), "runner_name": (work.started <= now).then(|| work.machine()),
    })
}

fn run(jobs: &[Work], now: i64) -> Value {
    let last = jobs.last().unwrap();
    json!({
        "id": last.build, "run_attempt": last.attempt, "head_commit": {"message": SECRET},
        "status": if jobs.iter().all(|job| job.ended <= now) { "completed" } else { "in_progress" },
        "created_at": at(last.build_created), "run_started_at": at(last.ready), "updated_at": at(updated(jobs, now)),
    })
}

pub fn answer(all: &[Work], request: &Request) -> Reply {
    let now = request.now;
    let of = |name: &str| {
        let own = builds(all, now).into_iter();
        Vec::from_iter(own.filter(|jobs| REPOSITORIES[jobs[0].build as usize % 2].ends_with(name)))
    };
    match request.parts()[..] {
        _ if request.get("authorization") != Some(&format!("Bearer {SECRET}")) => Reply::error(401),
        ["orgs", "acme", "repos"] => request.page(
            REPOSITORIES.map(|name| json!({"full_name": name})).into(),
            |list| list,
        ),
        [
            "repos",
            "acme",
            name @ ("web" | ".github"),
            "actions",
            "runs",
        ] => {
            let (first, last) = request.get("created").unwrap().split_once("..").unwrap();
            let range = seconds_of(first)..=seconds_of(last);
            let runs = Vec::from_iter(
                of(name)
                    .into_iter()
                    .filter(|jobs| range.contains(&jobs[0].build_created)),
            );
            let listed = runs.iter().take(1000).map(|jobs| run(jobs, now)).collect();
            request.page(
                listed,
                |list| json!({"total_count": runs.len(), "workflow_runs": list}),
            )
        }
        ["repos", "acme", _, "actions", "runs", id, "jobs"] => {
            let id: i64 = id.parse().unwrap();
            let own = Vec::from_iter(
                all.iter()
                    .filter(|work| work.build == id && work.ready <= now),
            );
            let Some(&last) = own.last() else {
                return Reply::error(404);
            };
            let mut jobs = Vec::from_iter(own.iter().map(|work| job(work, now)));
            let copy = |work: &&Work| {
                with(
                    job(work, now),
                    json!({"id": work.id + 100_000, "run_attempt": 2, "created_at": at(last.ready)}),
                )
            };
            jobs.extend(
                own.iter()
                    .skip(1)
                    .filter(|work| work.attempt < last.attempt)
                    .map(copy),
            );
            jobs.retain(|job| {
                request.get("filter") == Some("all") || job["run_attempt"] == last.attempt
            });
            match jobs.len().min(request.number("per_page", 30)) > 30 {
                true => Reply::error(502),
                false => request.page(
                    jobs.clone(),
                    |list| json!({"total_count": jobs.len(), "jobs": list}),
                ),
            }
        }
        _ => Reply::error(404),
    }
}

pub fn site(
    flags: &'static str,
    handler: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> Site {
    let limit = Reply::error(403)
        .with("X-RateLimit-Remaining", 0)
        .with("X-RateLimit-Reset", 0);
    Site::new(flags, StandIn::start(37, limit, handler))
}

fn of_work(all: &[Work]) -> Site {
    let all = all.to_vec();
    site("github --org acme", move |request| answer(&all, request))
}

#[test]
fn ten_nights_give_the_report_of_one_whole_export() {
    let all = ten_days();
    let site = of_work(&all);
    have_all_the_work(&site.ten_nights(""), &all);
    site.server.take_requests();
    site.collects("nightly");
    let requests = site.server.take_requests();
    assert!(
        !requests.iter().any(|request| request.contains("/jobs")),
        "{requests:?}"
    );
}

#[test]
fn a_list_that_would_be_cut_short_is_split_and_large_pages_are_made_smaller() {
    let mut all = Vec::from_iter((1..=1000).map(|id| Work::new(id, 2 * id, id * 80, 60)));
    all.extend((2001..2071).map(|id| Work::new(id, 4000, DAY + 500, 600)));
    let site = of_work(&all);
    site.collects("export");
    // The first day's file has the jobs of exactly 1,000 runs, which is no flaw here.
    assert_eq!(site.scratch.pool("waste export --strict")["tasks"], 1070);
}

#[test]
fn a_killed_run_goes_on_from_what_it_had_saved() {
    let all = ten_days();
    let served = all.clone();
    let site = site("github --repo acme/web", move |request| {
        // Long enough for a save to fall due.
        if request.path.ends_with("/runs/100/jobs") {
            std::thread::sleep(std::time::Duration::from_secs(4));
        }
        answer(&served, request)
    });
    site.kill_after(55, "export");
    site.is_incomplete("export");
    site.server.take_requests();
    site.collects("export");
    assert!(
        !site
            .server
            .take_requests()
            .iter()
            .any(|request| request.contains("/runs/2/jobs"))
    );
    assert_eq!(
        site.scratch.pool("waste export")["tasks"],
        all.iter().filter(|work| work.build % 2 == 0).count()
    );
}

#[test]
fn a_run_that_cannot_be_fetched_is_a_gap_of_its_own_time_alone() {
    let all = ten_days();
    let lost = *all
        .iter()
        .find(|work| work.ready > 7 * DAY && work.attempt == 1)
        .unwrap();
    let site = site("github --org acme", move |request| {
        match request.path.ends_with(&format!("/{}/jobs", lost.build)) {
            true => Reply::error(500),
            false => answer(&all, request),
        }
    });
    let done = site.collect("export", "--retries 0");
    assert_eq!(done.code, 1);
    has(done.err, "GitHub answered 500");
    site.is_incomplete("export");
    site.scratch
        .ok(&format!("waste export --until {}", at(7 * DAY)));
}

#[test]
fn a_run_that_is_listed_without_its_jobs_is_a_gap_until_they_come() {
    let all = ten_days();
    let served = all.clone();
    let site = site("github --org acme", move |request| {
        match request.now < night(10) && request.path.ends_with("/100/jobs") {
            true => Reply::error(404),
            false => answer(&served, request),
        }
    });
    site.server.set(|state| state.now = night(9));
    has(site.collect("export", "").err, "the jobs of run 100");
    site.is_incomplete("export");
    site.server.set(|state| state.now = night(10));
    site.collects("export");
    assert_eq!(site.scratch.pool("waste export")["tasks"], all.len());
}

#[test]
fn a_run_that_is_deleted_between_two_pages_hides_no_other() {
    let all = Vec::from_iter((1..=250).map(|id| Work::new(id, 2 * id, id * 80, 60)));
    let is_deleted = std::sync::atomic::AtomicBool::new(false);
    let site = site("github --repo acme/web", move |request| {
        let is_now = request.path.ends_with("/runs") && request.number("page", 1) == 2;
        let was_before = is_deleted.fetch_or(is_now, std::sync::atomic::Ordering::SeqCst);
        answer(&all[if was_before || is_now { 10 } else { 0 }..], request)
    });
    site.collects("export");
    assert_eq!(site.scratch.pool("waste export")["tasks"], 240);
}

#[test]
fn a_night_that_fails_at_once_is_a_gap_and_the_next_night_fills_it() {
    let all = ten_days();
    let served = all.clone();
    let site = site("github --org acme", move |request| {
        match request.now == night(5) {
            true => Reply::error(401),
            false => answer(&served, request),
        }
    });
    for (number, code) in [(3, 0), (5, 1)] {
        site.server.set(|state| state.now = night(number));
        assert_eq!(site.collect("export", "").code, code);
    }
    site.is_incomplete("export");
    site.server.set(|state| state.now = night(10));
    let last_day = format!(
        "--since {} --until {} --out export",
        at(9 * DAY),
        at(night(10))
    );
    assert_eq!(ran(site.command(&last_day).output().unwrap()).code, 0);
    assert_eq!(site.scratch.pool("waste export")["tasks"], all.len());
}

#[test]
fn a_repository_that_is_no_longer_shown_is_a_gap() {
    let all = ten_days();
    let site = site("github --org acme", move |request| {
        match request.parts()[..] {
            ["orgs", ..] if request.now > night(3) => Reply::ok(json!([{"full_name": "acme/web"}])),
            ["repos", _, ".github", ..] if request.now > night(3) => Reply::error(404),
            _ => answer(&all, request),
        }
    });
    site.server.set(|state| state.now = night(3));
    site.collects("export");
    site.server.set(|state| state.now = night(5));
    let done = site.collect("export", "");
    assert_eq!(done.code, 1);
    has(done.err, "github/acme/.github");
}

#[test]
fn a_holiday_that_was_fetched_whole_is_no_hole() {
    let of_workdays = (1..=1500).filter(|id| !(600..1000).contains(id));
    let site = of_work(&Vec::from_iter(
        of_workdays.map(|id| Work::new(id, id, id * 500, 300)),
    ));
    site.collects("export");
    assert_eq!(site.scratch.pool("waste export --strict")["tasks"], 1100);
}

#[test]
fn a_file_that_is_lost_or_damaged_is_a_gap_until_it_is_fetched_again() {
    let all = ten_days();
    let site = of_work(&all);
    site.collects("export");
    let day = |number: i64| {
        format!(
            "export/github/acme/web/{}.jsonl.gz",
            &at(number * DAY)[..10]
        )
    };
    std::fs::remove_file(site.scratch.path(&day(2))).unwrap();
    site.is_incomplete("export");
    site.scratch.write(
        &day(5),
        &std::fs::read(site.scratch.path(&day(5))).unwrap()[..200],
    );
    site.collects("export");
    assert_eq!(
        site.scratch.pool("waste export --strict")["tasks"],
        all.len()
    );
}

#[test]
fn lists_of_one_kind_must_be_of_the_same_time() {
    let all = ten_days();
    let mut site = of_work(&all);
    site.flags = "github --repo acme/web";
    site.collects("export");
    site.flags = "github --repo acme/.github";
    site.server.set(|state| state.now = night(5));
    site.collects("export");
    site.scratch.says(
        "waste export",
        1,
        "collected for less time than others like it",
    );
    site.scratch
        .ok(&format!("waste export --until {}", at(night(5))));
}

#[test]
fn an_earlier_start_fetches_what_the_later_one_left_out() {
    let all = ten_days();
    let site = of_work(&all);
    let later = format!(
        "--since {} --until {} --out export",
        at(3 * DAY),
        at(night(10))
    );
    assert_eq!(ran(site.command(&later).output().unwrap()).code, 0);
    let since_then = all.iter().filter(|work| work.ready >= 3 * DAY);
    assert_eq!(
        site.scratch.pool("waste export")["tasks"],
        since_then.count()
    );
    site.collects("export");
    assert_eq!(site.scratch.pool("waste export")["tasks"], all.len());
}
