//! Fetches the builds of every job of a controller. Old builds load from its disk, so each job is read only as far
//! back as it must be.

use std::collections::BTreeMap;

use base64::Engine;
use serde::{Deserialize, Serialize};

use crate::collect::http::{Api, Client, Credentials, Root, escaped, query};
use crate::collect::{Cause, Collection, Failure, Feed, Kind, LATE, Service, variable};
use crate::time::{Span, Time, Window};

const BUILDS_A_PAGE: usize = 100;
const ITEM_FIELDS: &str = "jobs[name,jobs[name]{0,1},lastBuild[number,timestamp],activeConfigurations[name,lastBuild[number,timestamp]]]";
/// `actions[*]` would bring the builds' parameters too.
const BUILD_FIELDS: &str = "number,url,result,building,timestamp,duration,builtOn,actions[buildableDurationMillis,queuingDurationMillis]";

pub(super) const SERVICE: Service = Service {
    name: "jenkins",
    about: "The builds of every job on a Jenkins controller",
    access: "The user is in JENKINS_USER_ID, and that user's API token in JENKINS_API_TOKEN. They need Overall/Read, \
             and Job/Read on every job, as Jenkins leaves out the others without a word. Without --url, the \
             controller is that of JENKINS_URL.",
    flags: &[],
    needs: &[],
    collect,
};

const API: Api = Api {
    name: "Jenkins",
    rights: "Overall/Read and Job/Read",
    used_up: |_| None,
};

/// A job or a folder.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Item {
    #[serde(default)]
    name: String,
    jobs: Option<Vec<Item>>,
    last_build: Option<LastBuild>,
    /// A matrix job's own build only waits for theirs.
    #[serde(default)]
    active_configurations: Vec<Item>,
}

#[derive(Clone, Copy, Deserialize)]
struct LastBuild {
    number: u64,
    timestamp: i64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Builds<B = Build> {
    all_builds: Vec<B>,
}

/// All that is kept of one.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Build {
    url: String,
    number: u64,
    result: Option<String>,
    #[serde(default)]
    building: bool,
    timestamp: i64,
    duration: i64,
    built_on: Option<String>,
    #[serde(default)]
    actions: Vec<Option<Queuing>>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Queuing {
    buildable_duration_millis: Option<i64>,
    queuing_duration_millis: Option<i64>,
}

/// How far one job's builds were fetched.
#[derive(Clone, Deserialize, Serialize)]
struct Mark {
    fetched: Window,
    last_number: u64,
    /// The start of the oldest that had not ended.
    building_since: Option<Time>,
    /// The last build's start, and its address less its number. By these a job is known under a new name.
    last: Option<(Time, String)>,
    /// The last number under each former name, with that address. Those builds stay filed there.
    #[serde(default)]
    former: Vec<(u64, String)>,
}

/// By each job's path.
type Marks = BTreeMap<String, Mark>;

fn collect(run: &Collection<'_>) -> Result<(), Failure> {
    let url = run.url.map(str::to_owned).or(variable("JENKINS_URL"));
    let root = Root::parse(&url.ok_or_else(|| {
        Failure::usage("no controller is named: give --url, or set JENKINS_URL")
    })?)?;
    let authorization = match (variable("JENKINS_USER_ID"), variable("JENKINS_API_TOKEN")) {
        (Some(user), Some(token)) => Some(format!(
            "Basic {}",
            base64::prelude::BASE64_STANDARD.encode(format!("{user}:{token}"))
        )),
        (None, Some(_)) => {
            return Err(Failure::usage(
                "JENKINS_API_TOKEN needs its user: set JENKINS_USER_ID",
            ));
        }
        (_, None) => None,
    };
    // Builds are named by their jobs, which two controllers can share.
    let kind = Kind::new("Jenkins builds", &format!("{}{}", root.host, root.path));
    let client = Client::new(
        run,
        &API,
        root,
        Credentials {
            variable: "JENKINS_API_TOKEN",
            authorization,
        },
    )?;
    run.each_feed(
        &kind,
        ["builds".to_owned()],
        |feed: &mut Feed<'_, Marks>| {
            let jobs = jobs(&client)?;
            if jobs.is_empty() {
                return Err(Failure::new(
                    Cause::Denied,
                    format!(
                        "Jenkins shows no job with a build: the user needs {}",
                        API.rights
                    ),
                ));
            }
            let first_gap = feed
                .gaps()
                .first()
                .map_or(feed.asked.until, |gap| gap.since);
            for (done, (path, &last)) in jobs.iter().enumerate() {
                follow_renaming(&client, path, &jobs, &mut feed.state)?;
                let mark = feed.state.get(path).cloned();
                let mark = mark.filter(|mark| {
                    mark.fetched.since <= feed.asked.since && feed.asked.since <= mark.fetched.until
                });
                let lacking = Window::new(
                    mark.as_ref().map_or(first_gap, |mark| mark.fetched.until),
                    feed.asked.until,
                );
                let outcome = fetch_job(&client, path, last, mark.as_ref(), lacking, feed);
                feed.or_skip(lacking, outcome.map_err(|failure| failure.of(path)))?;
                feed.note_progress(done as f64 / jobs.len() as f64)?;
            }
            feed.state.retain(|path, _| jobs.contains_key(path));
            feed.mark_whole(feed.asked)
        },
    )
}

/// Each one that has a build, by its path. Its `url` may name the controller as only a proxy knows it.
fn jobs(client: &Client<'_>) -> Result<BTreeMap<String, LastBuild>, Failure> {
    let (mut jobs, mut folders) = (BTreeMap::new(), vec![String::new()]);
    while let Some(folder) = folders.pop() {
        let listed = match client.get::<Item>(
            &format!("{folder}/api/json"),
            &query(&[("tree", ITEM_FIELDS)]),
        ) {
            Err(failure) if failure.cause == Cause::NotFound && !folder.is_empty() => continue,
            listed => listed?.body.jobs,
        };
        for item in listed.into_iter().flatten() {
            let path = format!("{folder}/job/{}", escaped(&item.name));
            let of_matrix =
                |one: &Item| Some((format!("{path}/{}", escaped(&one.name)), one.last_build?));
            match (&item.jobs, &item.active_configurations[..]) {
                (Some(_), _) => folders.push(path),
                (None, []) => jobs.extend(item.last_build.map(|last| (path, last))),
                (None, configurations) => jobs.extend(configurations.iter().filter_map(of_matrix)),
            }
        }
    }
    Ok(jobs)
}

/// A new job that has the last build of one that has gone takes over its mark.
fn follow_renaming(
    client: &Client<'_>,
    path: &str,
    jobs: &BTreeMap<String, LastBuild>,
    marks: &mut Marks,
) -> Result<(), Failure> {
    if marks.contains_key(path) || marks.keys().all(|old| jobs.contains_key(old)) {
        return Ok(());
    }
    let tree = format!("allBuilds[number,timestamp]{{0,{}}}", 10 * BUILDS_A_PAGE);
    let builds = match client
        .get::<Builds<LastBuild>>(&format!("{path}/api/json"), &query(&[("tree", &tree)]))
    {
        Err(failure) if failure.cause == Cause::NotFound => return Ok(()),
        builds => builds?.body.all_builds,
    };
    let is_renamed = |old: &String, mark: &mut Mark| {
        let last = mark
            .last
            .as_ref()
            .map(|&(started, _)| (mark.last_number, started));
        !jobs.contains_key(old)
            && builds
                .iter()
                .any(|build| Some((build.number, Time(build.timestamp))) == last)
    };
    let renamed = marks.extract_if(.., is_renamed).next();
    if let Some((_, mut mark)) = renamed {
        let former = mark
            .last
            .clone()
            .map(|(_, address)| (mark.last_number, address));
        mark.former.extend(former);
        marks.insert(path.to_owned(), mark);
    }
    Ok(())
}

fn fetch_job(
    client: &Client<'_>,
    path: &str,
    last: LastBuild,
    mark: Option<&Mark>,
    lacking: Window,
    feed: &mut Feed<'_, Marks>,
) -> Result<(), Failure> {
    let (held, building_since) = (feed.held(), mark.and_then(|mark| mark.building_since));
    let oldest = building_since
        .unwrap_or(Time::LATEST)
        .min(lacking.since - LATE);
    let is_known =
        mark.is_some_and(|mark| mark.last_number == last.number) && building_since.is_none();
    let mut now = Mark {
        fetched: Window::new(
            mark.map_or(feed.asked.since, |mark| mark.fetched.since),
            lacking.until.max(lacking.since),
        ),
        last_number: mark.map_or(0, |mark| mark.last_number),
        building_since: None,
        last: mark.and_then(|mark| mark.last.clone()),
        former: mark.map_or(Vec::new(), |mark| mark.former.clone()),
    };
    let (mut listed, mut page) = (BTreeMap::new(), 0);
    let mut has_more = !is_known && Time(last.timestamp) >= oldest;
    while has_more {
        let tree = format!(
            "allBuilds[{BUILD_FIELDS}]{{{},{}}}",
            page * BUILDS_A_PAGE,
            (page + 1) * BUILDS_A_PAGE
        );
        let builds =
            match client.get::<Builds>(&format!("{path}/api/json"), &query(&[("tree", &tree)])) {
                Err(failure) if failure.cause == Cause::NotFound => return Ok(()),
                builds => builds?.body.all_builds,
            };
        has_more = builds.len() == BUILDS_A_PAGE
            && builds
                .last()
                .is_some_and(|build| Time(build.timestamp) >= oldest);
        page += 1;
        for mut build in builds {
            let started = Time(build.timestamp);
            listed.insert(build.number, started);
            if let Some((_, address)) = now.former.iter().find(|(last, _)| build.number <= *last) {
                build.url = format!("{address}/{}/", build.number);
            }
            if started < held.until && build.number >= now.last_number {
                let address = build.url.trim_end_matches('/').rsplit_once('/');
                now.last = address.map(|(address, _)| (started, address.to_owned()));
                now.last_number = build.number;
            }
            if held.contains(started) && started >= oldest {
                let building = now
                    .building_since
                    .into_iter()
                    .chain(build.building.then_some(started));
                now.building_since = building.min();
                build.actions.retain(|action| {
                    action.as_ref().is_some_and(|action| {
                        action
                            .queuing_duration_millis
                            .or(action.buildable_duration_millis)
                            .is_some()
                    })
                });
                feed.add(started, &build)?;
            }
        }
    }
    for (during, builds) in discarded(&listed, mark.map_or(0, |mark| mark.last_number), lacking) {
        feed.note_expired(during, Some(builds));
    }
    feed.state.insert(path.to_owned(), now);
    Ok(())
}

/// Where numbers are missing that were never fetched, and about how many of those builds lay in the time that is
/// `lacking`. Nothing dates those before the oldest, so they are taken to have come as often as the others.
fn discarded(
    listed: &BTreeMap<u64, Time>,
    last_fetched: u64,
    lacking: Window,
) -> Vec<(Window, f64)> {
    let builds = Vec::from_iter(listed.iter().map(|(&number, &at)| (number, at)));
    let (Some(&(first, began)), Some(&(last, ended))) = (builds.first(), builds.last()) else {
        return Vec::new();
    };
    let before_first = match (last_fetched, last - first) {
        (0, steps @ 1..) => {
            began
                - Span::from_secs((ended - began).as_secs() * first as f64 / steps as f64)
                    .min(Span::LONGEST * 30)
        }
        _ => lacking.since,
    };
    let earlier = [(0, before_first)]
        .into_iter()
        .chain(builds.iter().copied());
    let lost = |((before, since), &(after, until)): ((u64, Time), &(u64, Time))| {
        let between = Window::new(
            if before < last_fetched {
                lacking.since
            } else {
                since
            },
            until,
        );
        let missing = after.saturating_sub(before.max(last_fetched) + 1) as f64;
        let share = crate::stats::ratio(
            between.clip(lacking).length().as_secs(),
            between.length().as_secs(),
        );
        Some((between.clip(lacking), (missing * share).round())).filter(|&(_, builds)| builds > 0.0)
    };
    earlier.zip(&builds).filter_map(lost).collect()
}
