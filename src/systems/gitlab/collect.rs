//! Fetches the jobs of each project. Their list is newest first and has no filter by date, so the older jobs that
//! changed are found by their ids and their pipelines.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::collect::http::{Api, Client, Credentials, Root, escaped, query};
use crate::collect::{Cause, Collection, Failure, Feed, Flag, Kind, Service, variable};
use crate::time::{Span, Time, Window};

/// Numbered pages would slide as jobs arrive.
const NEWEST_JOBS: &str = "pagination=keyset&order_by=id&sort=desc&per_page=100";
/// A job in any other state changes only with its pipeline.
const UNDER_WAY: [&str; 6] = [
    "pending",
    "preparing",
    "running",
    "canceling",
    "waiting_for_resource",
    "waiting_for_callback",
];

pub(super) const SERVICE: Service = Service {
    name: "gitlab",
    about: "The jobs of GitLab's projects",
    access: "The token is in GITLAB_TOKEN or GITLAB_ACCESS_TOKEN. It needs the scope `read_api` and the role \
             Reporter. Without --url, the server is that of GITLAB_HOST or CI_API_V4_URL, or else gitlab.com.",
    flags: &[
        Flag::new(
            "project",
            "PATH",
            "A project that uses the runners, such as acme/web (repeatable)",
        ),
        Flag::new(
            "group",
            "PATH",
            "Every project of a group and its subgroups that the token can see (repeatable)",
        ),
    ],
    needs: &["project", "group"],
    collect,
};

const API: Api = Api {
    name: "GitLab",
    rights: "the scope `read_api` and the role Reporter",
    used_up: |reply| {
        reply
            .until("ratelimit-reset")
            .filter(|_| reply.is_zero("ratelimit-remaining"))
    },
};

#[derive(Deserialize)]
struct Project {
    path_with_namespace: String,
    builds_access_level: Option<String>,
}

#[derive(Deserialize)]
struct ListedPipeline {
    id: u64,
    created_at: Time,
    updated_at: Time,
}

/// All that is kept of one.
#[derive(Deserialize, Serialize)]
struct Job {
    id: u64,
    name: Option<String>,
    stage: Option<String>,
    status: String,
    created_at: Time,
    started_at: Option<Time>,
    finished_at: Option<Time>,
    queued_duration: Option<f64>,
    #[serde(default)]
    tag_list: Vec<String>,
    web_url: Option<String>,
    pipeline: Option<Pipeline>,
    runner: Option<Runner>,
}

#[derive(Deserialize, Serialize)]
struct Pipeline {
    id: u64,
    project_id: Option<u64>,
}

#[derive(Deserialize, Serialize)]
struct Runner {
    id: u64,
    description: Option<String>,
}

#[derive(Default, Deserialize, Serialize)]
struct Unfinished {
    /// The jobs that were under way, each with its creation.
    jobs: BTreeMap<u64, Time>,
    /// Where a run was cut off: the query of its next page, and the time that it had gone back to.
    next_page: Option<(String, Time)>,
}

fn collect(run: &Collection<'_>) -> Result<(), Failure> {
    let of_host = variable("GITLAB_HOST").map(|host| {
        if host.contains("://") {
            host
        } else {
            format!("https://{host}")
        }
    });
    let url = run
        .url
        .map(str::to_owned)
        .or(of_host)
        .or(variable("CI_API_V4_URL"));
    let root = Root::parse(url.as_deref().unwrap_or("https://gitlab.com"))?.ending_in("/api/v4");
    let client = Client::new(
        run,
        &API,
        root,
        Credentials::bearer(&["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"]),
    )?;
    let mut names = run.values("project").to_vec();
    for group in run.values("group") {
        let path = format!("/groups/{}/projects", escaped(group));
        let filter = "include_subgroups=true&with_shared=false&order_by=id&sort=asc";
        let projects: Vec<Project> = all(&client, &path, filter)
            .map_err(|failure| failure.of(&format!("the projects of {group}")))?;
        if projects.is_empty() {
            return Err(Failure::new(
                Cause::Denied,
                format!(
                    "the token sees no project of {group}: it needs {}",
                    API.rights
                ),
            ));
        }
        let with_jobs = projects
            .into_iter()
            .filter(|project| project.builds_access_level.as_deref() != Some("disabled"));
        names.extend(with_jobs.map(|project| project.path_with_namespace));
        names.extend(run.lists_under(&group.to_lowercase()));
    }
    let names = names
        .into_iter()
        .map(|name| name.trim_matches('/').to_lowercase());
    run.each_feed(
        &Kind::new("GitLab jobs", &client.root.host),
        names,
        |feed| {
            let project = format!("/projects/{}", escaped(&feed.name));
            let due = feed.due();
            renew_pipelines(&client, &project, &due, feed)?;
            renew_jobs_under_way(&client, &project, &due, feed)?;
            page_back(&client, &project, feed)
        },
    )
}

fn all<T: DeserializeOwned>(
    client: &Client<'_>,
    path: &str,
    filter: &str,
) -> Result<Vec<T>, Failure> {
    let mut all = Vec::new();
    client.pages(path, filter, 100, |page: Vec<T>| {
        all.extend(page);
        Ok(true)
    })?;
    Ok(all)
}

/// A manual job keeps its old id, and may start at any later time.
fn renew_pipelines(
    client: &Client<'_>,
    project: &str,
    due: &[Window],
    feed: &mut Feed<'_, Unfinished>,
) -> Result<(), Failure> {
    let Some(first) = due.first() else {
        return Ok(());
    };
    let changed = query(&[("updated_after", &first.since.to_string())]);
    let mut ids = BTreeSet::new();
    // Child pipelines are listed only when they are asked for.
    for filter in [changed.clone(), changed + "&source=parent_pipeline"] {
        let pipelines: Vec<ListedPipeline> = all(client, &format!("{project}/pipelines"), &filter)?;
        let runs_into = |pipeline: &ListedPipeline| {
            due.iter()
                .any(|due| pipeline.created_at < due.since && due.since <= pipeline.updated_at)
        };
        ids.extend(
            pipelines
                .into_iter()
                .filter(runs_into)
                .map(|pipeline| pipeline.id),
        );
    }
    for id in ids {
        match all::<Job>(
            client,
            &format!("{project}/pipelines/{id}/jobs"),
            "include_retried=true",
        ) {
            Err(failure) if failure.cause == Cause::NotFound => {}
            jobs => jobs?.iter().try_for_each(|job| keep(job, feed))?,
        }
    }
    Ok(())
}

/// Their pipelines need not have changed as they did.
fn renew_jobs_under_way(
    client: &Client<'_>,
    project: &str,
    due: &[Window],
    feed: &mut Feed<'_, Unfinished>,
) -> Result<(), Failure> {
    for (id, created) in feed.state.jobs.clone() {
        if due.iter().any(|due| due.contains(created)) {
            continue;
        }
        match client.get(&format!("{project}/jobs/{id}"), "") {
            Err(failure) if failure.cause == Cause::NotFound => drop(feed.state.jobs.remove(&id)),
            job => keep(&job?.body, feed)?,
        }
    }
    Ok(())
}

fn page_back(
    client: &Client<'_>,
    project: &str,
    feed: &mut Feed<'_, Unfinished>,
) -> Result<(), Failure> {
    let due = feed.due();
    let (oldest, path) = (
        due.first().map_or(feed.asked.until, |due| due.since),
        format!("{project}/jobs"),
    );
    let (mut next, mut cut_off) = (Some(NEWEST_JOBS.to_owned()), feed.state.next_page.clone());
    let mut listed_since = Time::LATEST;
    while let Some(query) = next.take().filter(|_| listed_since >= oldest) {
        let page = client.get::<Vec<Job>>(&path, &query)?;
        page.body.iter().try_for_each(|job| keep(job, feed))?;
        // Ids and times are not quite in step, so only the time after all of a page's jobs is whole.
        let newest = page.body.iter().map(|job| job.created_at + Span(1)).max();
        listed_since = listed_since.min(newest.unwrap_or(listed_since));
        next = page.next;
        let skips_nothing = |(_, reached): &mut (String, Time)| {
            let skipped = Window::new(*reached + crate::collect::LATE, listed_since);
            skipped.length() > Span::ZERO && due.iter().all(|due| !due.meets(skipped))
        };
        if let Some((query, reached)) = cut_off.take_if(skips_nothing) {
            (next, listed_since) = (Some(query), reached);
        }
        if cut_off
            .as_ref()
            .is_none_or(|&(_, reached)| listed_since <= reached)
        {
            feed.state.next_page = next.clone().map(|query| (query, listed_since));
        }
        feed.mark_whole(Window::new(listed_since, Time::LATEST))?;
    }
    feed.state.next_page = None;
    feed.mark_whole(feed.asked)
}

fn keep(job: &Job, feed: &mut Feed<'_, Unfinished>) -> Result<(), Failure> {
    let (held, is_under_way) = (feed.held(), UNDER_WAY.contains(&&*job.status));
    let latest = job.started_at.unwrap_or(job.created_at);
    feed.state.jobs.remove(&job.id);
    if job.created_at >= held.until {
        return Ok(());
    }
    if is_under_way {
        feed.state.jobs.insert(job.id, job.created_at);
    }
    match latest >= held.since {
        true => feed.add(job.created_at, job),
        false => Ok(()),
    }
}
