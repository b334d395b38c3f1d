//! Where a token goes, and what is said when a request is refused.

use serde_json::json;

use super::github::{answer, site};
use super::stand_in::{Reply, StandIn};
use super::*;

#[test]
fn a_refusal_names_the_right_that_is_missing() {
    for (flags, status, words) in [
        (
            "github --repo acme/web",
            401,
            "does not accept the token in GH_ENTERPRISE_TOKEN",
        ),
        ("github --repo acme/web", 404, "`actions: read`"),
        ("github --org acme", 403, "the repositories of acme"),
        ("gitlab --project acme/web", 403, "`read_api`"),
        ("buildkite --org acme", 403, "`read_builds`"),
        ("jenkins", 403, "Job/Read"),
    ] {
        let site = site(flags, move |_| Reply::error(status));
        let done = site.collect("export", "");
        assert_eq!(
            (done.code, site.server.take_requests().len()),
            (1, 1),
            "{done:?}"
        );
        has(done.err, words);
    }
}

#[test]
fn a_wait_for_a_limit_is_told_with_its_length() {
    let asked = std::sync::atomic::AtomicBool::new(false);
    let site = site("github --repo acme/web", move |request| {
        match asked.swap(true, std::sync::atomic::Ordering::Relaxed) {
            false => Reply::error(429).with("Retry-After", 2),
            true => answer(&[], request),
        }
    });
    has(
        site.collects("export").err,
        "Waiting 2 s, as GitHub's rate limit is reached.",
    );
}

#[test]
fn a_redirect_is_followed_only_on_the_same_server() {
    let other = StandIn::start(1, Reply::error(429), |_| Reply::ok(json!([])));
    let (elsewhere, all) = (other.url.clone(), ten_days());
    let site = site("github --repo acme/old --repo acme/moved", move |request| {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(&request.query)
            .finish();
        let renamed = format!("{}?{query}", request.path.replace("/old/", "/web/"));
        match request.parts()[2] {
            "old" => Reply::error(301).with("Location", renamed),
            "moved" => Reply::error(301).with("Location", format!("{elsewhere}{renamed}")),
            _ => answer(&all, request),
        }
    });
    let done = site.collect("export", "");
    has(
        &done.err,
        "github/acme/moved: 127.0.0.1 redirects to another address",
    );
    has(&done.err, "github/acme/old: fetched");
    assert_eq!((done.code, other.take_requests().len()), (1, 0));
}

#[test]
fn a_token_for_github_itself_goes_to_no_other_server() {
    let site = site("github --repo acme/web", |request| {
        match request.get("authorization") {
            Some(_) => Reply::ok(json!({"total_count": 0, "workflow_runs": []})),
            None => Reply::error(404),
        }
    });
    let mut command = site.command("--out export");
    let done = ran(command
        .env_remove("GH_ENTERPRISE_TOKEN")
        .env("GH_TOKEN", SECRET)
        .output()
        .unwrap());
    assert_eq!(done.code, 1);
    has(done.err, "GH_ENTERPRISE_TOKEN is not set");
}

#[test]
fn an_address_that_would_give_a_token_away_is_refused_before_any_request() {
    let mut site = site("github --repo acme/web", |_| Reply::error(404));
    let own = site.server.url.clone();
    // 0.0.0.0 is no loopback address, though a request to it would come to the stand-in.
    for (url, words) in [
        (
            own.replace("127.0.0.1", "0.0.0.0"),
            "never sent over plain HTTP",
        ),
        (
            own.replace("//", &format!("//me:{SECRET}@")),
            "holds a user or a password",
        ),
    ] {
        site.server.url = url;
        let done = site.collect("export", "");
        assert_eq!((done.code, site.server.take_requests().len()), (2, 0));
        has(done.err, words);
    }
}

#[test]
fn a_page_to_sign_in_is_not_saved_as_data() {
    let site = site("gitlab --project acme/web", |_| Reply {
        body: format!("<html>{SECRET}</html>"),
        ..Reply::error(200)
    });
    let done = site.collect("export", "--retries 0");
    assert_eq!(done.code, 1);
    has(done.err, "is not JSON");
    assert!(!site.text_in("export").contains(SECRET));
}
