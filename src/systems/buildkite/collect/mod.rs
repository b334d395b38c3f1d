//! Fetches an organisation's builds, a day at a time, and then the older builds that went on in that time.

pub(super) mod stacks;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::builds::{AGENT_TAGS, repository_name};
use crate::collect::http::{Api, Client, Credentials, Root, escaped, query};
use crate::collect::{Cause, Collection, Failure, Feed, Flag, Kind, Service};
use crate::time::{Span, Time, Window};

const WITH_RETRIES: &str = "include_retried_jobs=true";
const UNDER_WAY: [&str; 4] = ["scheduled", "running", "failing", "canceling"];

pub(super) const SERVICE: Service = Service {
    name: "buildkite",
    about: "The builds of a Buildkite organisation",
    access: "The token is in BUILDKITE_API_TOKEN. It needs the scope `read_builds`.",
    flags: &[Flag::new(
        "org",
        "SLUG",
        "The organisation, as in its address (repeatable)",
    )],
    needs: &["org"],
    collect,
};

/// A user's limit and the organisation's each give the seconds until they lift.
const API: Api = Api {
    name: "Buildkite",
    rights: "the scope `read_builds` and access to the organisation",
    used_up: |reply| {
        let of = |limit: &str| {
            reply
                .seconds(&format!("{limit}-reset"))
                .filter(|_| reply.is_zero(&format!("{limit}-remaining")))
        };
        of("ratelimit-user").max(of("ratelimit"))
    },
};

/// All that is kept of one.
#[derive(Deserialize, Serialize)]
struct Build {
    id: String,
    number: u64,
    #[serde(skip_serializing)]
    state: String,
    #[serde(skip_serializing)]
    created_at: Time,
    pipeline: Pipeline,
    #[serde(default)]
    jobs: Vec<Job>,
}

#[derive(Deserialize, Serialize)]
struct Pipeline {
    slug: String,
    repository: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct Job {
    id: Option<String>,
    r#type: String,
    name: Option<String>,
    step_key: Option<String>,
    state: Option<String>,
    agent_query_rules: Option<Vec<String>>,
    cluster_id: Option<String>,
    cluster_queue_id: Option<String>,
    priority: Option<Priority>,
    retries_count: Option<u32>,
    runnable_at: Option<Time>,
    started_at: Option<Time>,
    finished_at: Option<Time>,
    agent: Option<Agent>,
}

#[derive(Deserialize, Serialize)]
struct Priority {
    number: Option<i64>,
}

#[derive(Deserialize, Serialize)]
struct Agent {
    name: Option<String>,
    hostname: Option<String>,
    #[serde(default)]
    meta_data: Vec<String>,
    created_at: Option<Time>,
    disconnected_at: Option<Time>,
    lost_at: Option<Time>,
}

/// The builds that had not ended, as each one's pipeline and number by its id.
type Unfinished = BTreeMap<String, (String, u64)>;

struct Organisation<'r, 'a> {
    client: &'r Client<'a>,
    path: String,
    feed: &'r mut Feed<'a, Unfinished>,
    /// Those that had not ended, and have not been seen again yet.
    unseen: BTreeSet<String>,
}

fn collect(run: &Collection<'_>) -> Result<(), Failure> {
    let root = Root::parse(run.url.unwrap_or("https://api.buildkite.com"))?.ending_in("/v2");
    let client = Client::new(
        run,
        &API,
        root,
        Credentials::bearer(&["BUILDKITE_API_TOKEN"]),
    )?;
    let names = run.values("org").iter().map(|name| name.to_lowercase());
    run.each_feed(
        &Kind::new("Buildkite builds", &client.root.host),
        names,
        |feed| Organisation::of(&client, feed).fetch(),
    )
}

impl<'r, 'a> Organisation<'r, 'a> {
    fn of(client: &'r Client<'a>, feed: &'r mut Feed<'a, Unfinished>) -> Self {
        let path = format!("/organizations/{}", escaped(&feed.name));
        let unseen = feed.state.keys().cloned().collect();
        Organisation {
            client,
            path,
            feed,
            unseen,
        }
    }

    fn fetch(&mut self) -> Result<(), Failure> {
        for due in self.feed.due() {
            // Unblocking a build, or retrying a job, adds jobs to an old build.
            let earlier = Window::new(due.since - Span::LONGEST, due.since);
            self.list(earlier, &query(&UNDER_WAY.map(|state| ("state[]", state))))?;
            self.list(
                earlier,
                &query(&[("finished_from", &due.since.to_string())]),
            )?;
            self.renew_unseen()?;
            for day in due.pieces(Span::DAY) {
                self.list(day, "")?;
                self.feed.mark_whole(day)?;
            }
        }
        Ok(())
    }

    /// A page that is too deep is rejected, and its time is then listed in halves.
    fn list(&mut self, created: Window, filter: &str) -> Result<(), Failure> {
        let range = query(&[
            ("created_from", &created.since.to_string()),
            ("created_to", &created.until.to_string()),
        ]);
        let (client, path, mut has_begun) = (self.client, format!("{}/builds", self.path), false);
        let filters = format!("{WITH_RETRIES}&{range}&{filter}");
        let listed = client.pages(
            &path,
            filters.trim_end_matches('&'),
            100,
            |builds: Vec<Build>| {
                has_begun = true;
                builds.into_iter().try_for_each(|build| self.keep(build))?;
                Ok(true)
            },
        );
        let middle = (created.since + created.length() / 2).floor(Span::SECOND);
        match listed {
            Err(failure)
                if failure.cause == Cause::Rejected && has_begun && middle > created.since =>
            {
                self.list(Window::new(created.since, middle), filter)?;
                self.list(Window::new(middle, created.until), filter)
            }
            outcome => outcome,
        }
    }

    /// A list of running builds slides as they end, and one that stops at a block step is in neither list.
    fn renew_unseen(&mut self) -> Result<(), Failure> {
        for id in std::mem::take(&mut self.unseen) {
            let Some((pipeline, number)) = self.feed.state.get(&id) else {
                continue;
            };
            let path = format!(
                "{}/pipelines/{}/builds/{number}",
                self.path,
                escaped(pipeline)
            );
            match self.client.get(&path, WITH_RETRIES) {
                Err(failure) if failure.cause == Cause::NotFound => {
                    drop(self.feed.state.remove(&id))
                }
                build => self.keep(build?.body)?,
            }
        }
        Ok(())
    }

    fn keep(&mut self, mut build: Build) -> Result<(), Failure> {
        self.unseen.remove(&build.id);
        match UNDER_WAY.contains(&&*build.state) {
            true => self.feed.state.insert(
                build.id.clone(),
                (build.pipeline.slug.clone(), build.number),
            ),
            false => self.feed.state.remove(&build.id),
        };
        let start = self.feed.held().since;
        build.jobs.retain(|job| {
            job.runnable_at
                .or(job.started_at)
                .is_some_and(|ready| ready >= start)
        });
        build.pipeline.repository = build.pipeline.repository.as_deref().map(repository_name);
        let is_read = |tag: &String| {
            tag.split_once('=')
                .is_some_and(|(key, _)| AGENT_TAGS.contains(&key))
        };
        for agent in build.jobs.iter_mut().flat_map(|job| &mut job.agent) {
            agent.meta_data.retain(is_read);
        }
        match build.jobs.is_empty() {
            true => Ok(()),
            false => self.feed.add(build.created_at, &build),
        }
    }
}
