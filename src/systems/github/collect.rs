//! Fetches the jobs of each repository: first its workflow runs, and then the jobs of those that are new or changed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::jobs::RUN_LIST;
use crate::collect::http::{Api, Client, Credentials, Root, escaped, query};
use crate::collect::{Cause, Collection, Failure, Feed, Flag, Kind, Service, variable};
use crate::time::{Span, Time, Window};

/// A run can last this long, and can be run again for 30 days. It keeps its place in the list.
const LONGEST_RUN: Span = Span::secs(35 * 86_400);
/// Pages of about 90 jobs fail every time.
const JOBS_A_PAGE: u32 = 50;
const PUBLIC_HOST: &str = "api.github.com";

pub(super) const SERVICE: Service = Service {
    name: "github",
    about: "The jobs of GitHub Actions, from github.com or an Enterprise Server",
    access: "The token is in GH_TOKEN or GITHUB_TOKEN, or for an Enterprise Server in GH_ENTERPRISE_TOKEN or \
             GITHUB_ENTERPRISE_TOKEN. It needs `actions: read`, or the scope `repo`. Without --url, the \
             server is that of GH_HOST or GITHUB_API_URL, or else github.com.",
    flags: &[
        Flag::new(
            "repo",
            "OWNER/NAME",
            "A repository that uses the runners (repeatable)",
        ),
        Flag::new(
            "org",
            "NAME",
            "Every repository of an organisation that the token can see (repeatable)",
        ),
    ],
    needs: &["repo", "org"],
    collect,
};

const API: Api = Api {
    name: "GitHub",
    rights: "`actions: read` on the repository, or the scope `repo`",
    used_up: |reply| {
        reply
            .until("x-ratelimit-reset")
            .filter(|_| reply.is_zero("x-ratelimit-remaining"))
    },
};

#[derive(Deserialize)]
struct Repository {
    full_name: String,
}

#[derive(Deserialize)]
struct RunPage {
    total_count: usize,
    workflow_runs: Vec<WorkflowRun>,
}

#[derive(Deserialize)]
struct WorkflowRun {
    id: u64,
    run_attempt: Option<u32>,
    status: Option<String>,
    created_at: Time,
    run_started_at: Option<Time>,
    updated_at: Time,
}

#[derive(Deserialize)]
struct JobPage {
    total_count: usize,
    jobs: Vec<Job>,
}

/// All that is kept of one.
#[derive(Deserialize, Serialize)]
struct Job {
    id: u64,
    run_id: u64,
    run_attempt: Option<u32>,
    run_url: Option<String>,
    workflow_name: Option<String>,
    name: Option<String>,
    status: Option<String>,
    conclusion: Option<String>,
    created_at: Option<Time>,
    started_at: Option<Time>,
    completed_at: Option<Time>,
    #[serde(default)]
    labels: Vec<String>,
    runner_name: Option<String>,
    runner_group_name: Option<String>,
}

#[derive(Default, Deserialize, Serialize)]
struct KnownRuns {
    /// Any run from this time on that is not among them came late.
    since: Option<Time>,
    /// By id: its creation, and its version if its jobs were all fetched and had ended.
    runs: BTreeMap<u64, (Time, Option<u64>)>,
}

fn collect(run: &Collection<'_>) -> Result<(), Failure> {
    let mut names = run.values("repo").to_vec();
    let is_a_name = |name: &str| name.split('/').map(str::is_empty).eq([false, false]);
    if let Some(odd) = names.iter().find(|name| !is_a_name(name)) {
        return Err(Failure::usage(format!(
            "`{odd}` is not a repository's name: write it as OWNER/NAME"
        )));
    }
    let client = client(run)?;
    for org in run.values("org") {
        let path = format!("/orgs/{}/repos", escaped(org));
        let before = names.len();
        let listed = client.pages(
            &path,
            "type=all&sort=full_name",
            100,
            |page: Vec<Repository>| {
                names.extend(page.into_iter().map(|repository| repository.full_name));
                Ok(true)
            },
        );
        listed.map_err(|failure| failure.of(&format!("the repositories of {org}")))?;
        if names.len() == before {
            return Err(Failure::new(
                Cause::Denied,
                format!(
                    "the token sees no repository of {org}: it needs {}",
                    API.rights
                ),
            ));
        }
        names.extend(run.lists_under(&org.to_lowercase()));
    }
    let names = names.into_iter().map(|name| name.to_lowercase());
    run.each_feed(
        &Kind::new("GitHub jobs", &client.root.host),
        names,
        |feed| fetch(&client, feed),
    )
}

/// As with `gh`, a token for github.com never goes to another server.
fn client<'a>(run: &'a Collection<'a>) -> Result<Client<'a>, Failure> {
    let of_host =
        variable("GH_HOST").map(
            |host| match host == "github.com" || host.ends_with(".ghe.com") {
                true => format!("https://api.{host}"),
                false => format!("https://{host}/api/v3"),
            },
        );
    let of_workflow = variable("GITHUB_API_URL");
    let url = run
        .url
        .map(str::to_owned)
        .or(of_host)
        .or(of_workflow.clone());
    let root = Root::parse(&url.unwrap_or(format!("https://{PUBLIC_HOST}")))?;
    let is_hosted = root.host == PUBLIC_HOST || root.host.ends_with(".ghe.com");
    let is_of_workflow =
        of_workflow.is_some_and(|url| Root::parse(&url).is_ok_and(|own| own.host == root.host));
    let names = [
        "GH_ENTERPRISE_TOKEN",
        "GITHUB_ENTERPRISE_TOKEN",
        "GH_TOKEN",
        "GITHUB_TOKEN",
    ];
    let credentials = Credentials::bearer(match (is_hosted, is_of_workflow) {
        (true, _) => &names[2..],
        (false, true) => &names,
        (false, false) => &names[..2],
    });
    if credentials.authorization.is_none() {
        run.warn(&format!(
            "{} is not set, so only public repositories can be read, and slowly",
            credentials.variable
        ));
    }
    Client::new(run, &API, root, credentials)
}

fn fetch(client: &Client<'_>, feed: &mut Feed<'_, KnownRuns>) -> Result<(), Failure> {
    let due = feed.due();
    let first = due.first().map_or(feed.asked.until, |due| due.since) - LONGEST_RUN;
    let path = format!(
        "/repos/{}/actions/runs",
        Vec::from_iter(feed.name.split('/').map(escaped)).join("/")
    );
    // Oldest first, so that when some time is called whole, all re-runs in it have been fetched.
    let mut to_list = vec![Window::new(first, feed.asked.until)];
    while let Some(created) = to_list.pop() {
        let Some(runs) = runs_in(client, &path, created)? else {
            let middle = (created.since + created.length() / 2).floor(Span::SECOND);
            match middle > created.since {
                true => to_list.extend([
                    Window::new(middle, created.until),
                    Window::new(created.since, middle),
                ]),
                false => {
                    let why = "GitHub cannot list all the runs that were made in one second";
                    feed.or_skip(created, Err(Failure::new(Cause::Rejected, why)))?;
                }
            }
            continue;
        };
        for run in runs {
            update(client, &path, &run, &due, feed)?;
            feed.mark_whole(Window::new(created.since, run.created_at))?;
        }
        feed.mark_whole(created)?;
    }
    let since = feed.asked.until - LONGEST_RUN - Span::DAY;
    feed.state.runs.retain(|_, (created, _)| *created >= since);
    feed.state.since = Some(since.max(first));
    Ok(())
}

/// In order of creation; `None` if the list would be cut short, or keeps changing.
fn runs_in(
    client: &Client<'_>,
    path: &str,
    created: Window,
) -> Result<Option<Vec<WorkflowRun>>, Failure> {
    let range = format!("{}..{}", created.since, created.until - Span::SECOND);
    let filter = query(&[("created", &range), ("exclude_pull_requests", "true")]);
    let (mut runs, mut total) = (BTreeMap::new(), 0);
    // A run that is deleted between two pages hides another.
    let mut is_steady = true;
    for _ in 0..2 {
        let mut first_total = None;
        client.pages(path, &filter, 100, |page: RunPage| {
            total = page.total_count;
            is_steady = *first_total.get_or_insert(total) == total;
            runs.extend(
                page.workflow_runs
                    .into_iter()
                    .map(|run| ((run.created_at, run.id), run)),
            );
            Ok(total < RUN_LIST.items)
        })?;
        if total.max(runs.len()) >= RUN_LIST.items {
            return Ok(None);
        }
        if is_steady && runs.len() >= total {
            break;
        }
    }
    Ok(is_steady.then(|| runs.into_values().collect()))
}

impl WorkflowRun {
    /// The time that its jobs can lie in.
    fn span(&self) -> Window {
        match self.status.as_deref() {
            Some("completed") => Window::new(
                self.created_at,
                self.updated_at.max(self.created_at) + Span::SECOND,
            ),
            _ => Window::new(self.created_at, Time::LATEST),
        }
    }

    /// Its jobs from before the export's start are left out, so that start counts too.
    fn version(&self, export_start: Time) -> u64 {
        let cut = export_start.max(self.created_at);
        let (attempt, status) = (
            self.run_attempt.unwrap_or(1),
            self.status.as_deref().unwrap_or_default(),
        );
        xxh3_64(format!("{attempt} {status} {} {cut}", self.updated_at).as_bytes())
    }
}

/// Fetches its jobs, unless the export has them as they are now.
fn update(
    client: &Client<'_>,
    path: &str,
    run: &WorkflowRun,
    due: &[Window],
    feed: &mut Feed<'_, KnownRuns>,
) -> Result<(), Failure> {
    let (span, version) = (run.span(), run.version(feed.held().since));
    let known = feed.state.runs.get(&run.id).map(|&(_, version)| version);
    let creation = Window::new(run.created_at, run.created_at + Span::SECOND);
    let is_late = feed
        .state
        .since
        .is_some_and(|since| since <= run.created_at)
        && feed.is_whole(creation);
    let is_due = due.iter().any(|due| due.meets(span));
    match known {
        Some(Some(known)) if known == version => return Ok(()),
        None if !is_late && !is_due => {
            if feed.is_whole(creation) {
                feed.state
                    .runs
                    .insert(run.id, (run.created_at, Some(version)));
            }
            return Ok(());
        }
        _ => {}
    }
    let unless_deleted = |failure: Failure| {
        let is_gone = |listed: Vec<WorkflowRun>| listed.iter().all(|other| other.id != run.id);
        match failure.cause == Cause::NotFound
            && runs_in(client, path, creation)?.is_some_and(is_gone)
        {
            true => Ok(Vec::new()),
            false => Err(failure.of(&format!("the jobs of run {}", run.id))),
        }
    };
    let jobs = jobs_of(client, &format!("{path}/{}/jobs", run.id)).or_else(unless_deleted);
    let outcome = jobs.and_then(|jobs| keep(jobs, run, feed));
    let has_ended = matches!(outcome, Ok(true)) && span.until < Time::LATEST;
    feed.state
        .runs
        .insert(run.id, (run.created_at, has_ended.then_some(version)));
    // What had ended and was fetched before is still there.
    let changed = run
        .run_started_at
        .filter(|_| matches!(known, Some(Some(_))));
    feed.or_skip(
        Window::new(changed.unwrap_or(span.since), span.until),
        outcome.map(drop),
    )
}

/// Of every attempt.
fn jobs_of(client: &Client<'_>, path: &str) -> Result<Vec<Job>, Failure> {
    let (mut jobs, mut total) = (BTreeMap::new(), 0);
    // A job that is added between two pages can hide another.
    for _ in 0..2 {
        client.pages(path, "filter=all", JOBS_A_PAGE, |page: JobPage| {
            total = page.total_count;
            jobs.extend(page.jobs.into_iter().map(|job| (job.id, job)));
            Ok(true)
        })?;
        if jobs.len() >= total {
            return Ok(jobs.into_values().collect());
        }
    }
    let why = format!(
        "GitHub gave {} of a run's {total} jobs: run this again later",
        jobs.len()
    );
    Err(Failure::new(Cause::Down, why))
}

/// Returns whether there is nothing more to fetch of them.
fn keep(
    jobs: Vec<Job>,
    run: &WorkflowRun,
    feed: &mut Feed<'_, KnownRuns>,
) -> Result<bool, Failure> {
    let (held, mut have_ended) = (feed.held(), true);
    for job in jobs {
        let created = job.created_at.unwrap_or(run.created_at);
        have_ended &= created < held.until && job.status.as_deref() == Some("completed");
        // A re-run lists the jobs that had passed again, with their old times.
        if held.contains(created) && job.completed_at.is_none_or(|end| end >= held.since) {
            feed.add(created, &job)?;
        }
    }
    Ok(have_ended)
}
