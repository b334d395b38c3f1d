//! Fetches the series of kube-state-metrics from Prometheus, a few hours at a time.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Number;

use super::read::is_label_read;
use crate::collect::http::{Api, Client, Credentials, Root, query};
use crate::collect::{Cause, Collection, Failure, Feed, Flag, Kind, Service};
use crate::time::{Span, Window};

/// The time in one file. It stays far below the limit of 11,000 steps.
const PIECE: Span = Span::secs(3 * 3600);
const SHORTEST_PIECE: Span = Span::secs(600);
const USUAL_STEP: Span = Span::secs(30);
/// The last few minutes may not have been scraped or sent on yet.
const LAG: Span = Span::secs(600);
const TENANT_HEADER: &str = "x-scope-orgid";

/// Each metric, with the series of it that are read.
const METRICS: [(&str, &str); 16] = [
    ("kube_node_created", ""),
    ("kube_node_info", ""),
    ("kube_node_labels", ""),
    (
        "kube_node_status_allocatable",
        r#"resource=~"cpu|memory|.*gpu""#,
    ),
    (
        "kube_node_status_condition",
        r#"condition="Ready",status="true""#,
    ),
    ("kube_node_deletion_timestamp", ""),
    ("kube_pod_created", ""),
    ("kube_pod_info", ""),
    ("kube_pod_annotations", ""),
    ("kube_pod_start_time", ""),
    ("kube_pod_status_scheduled_time", ""),
    ("kube_pod_container_state_started", ""),
    ("kube_pod_completion_time", ""),
    ("kube_pod_status_phase", r#"phase=~"Pending|Running""#),
    (
        "kube_pod_container_resource_requests",
        r#"resource=~"cpu|memory|.*gpu""#,
    ),
    (
        "kube_pod_init_container_resource_requests",
        r#"resource=~"cpu|memory|.*gpu""#,
    ),
];

pub(super) const SERVICE: Service = Service {
    name: "prometheus",
    about: "One Kubernetes cluster's nodes and pods, as the series of kube-state-metrics",
    access: "--url is needed. A bearer token, where the server wants one, is in PROMETHEUS_TOKEN.",
    flags: &[
        Flag::new(
            "match",
            "MATCHER",
            "What picks one cluster's series, such as 'cluster=\"ci\"' (repeatable)",
        ),
        Flag::new(
            "header",
            "'NAME: VALUE'",
            "A further header, such as X-Scope-OrgID (repeatable)",
        ),
        Flag::new(
            "step",
            "DURATION",
            "The time between two samples [default: 30s]",
        ),
    ],
    needs: &["url"],
    collect,
};

const API: Api = Api {
    name: "Prometheus",
    rights: "the right to query",
    used_up: |_| None,
};

#[derive(Deserialize)]
struct Answer {
    data: Matrix,
    #[serde(default)]
    warnings: Vec<serde::de::IgnoredAny>,
    #[serde(default, rename = "isPartial")]
    is_partial: bool,
}

#[derive(Deserialize)]
struct Matrix {
    result: Vec<Series>,
}

#[derive(Deserialize, Serialize)]
struct Series {
    metric: BTreeMap<String, String>,
    values: Vec<(Number, Box<str>)>,
}

struct Cluster<'a> {
    client: Client<'a>,
    matchers: String,
    step: Span,
}

fn collect(run: &Collection<'_>) -> Result<(), Failure> {
    let step = run
        .values("step")
        .last()
        .map_or(Ok(USUAL_STEP), |step| step.parse())
        .map_err(Failure::usage)?;
    if step < Span::SECOND || SHORTEST_PIECE.0 % step.0 != 0 {
        return Err(Failure::usage(
            "--step must go into 10 minutes, as 10s, 15s, 30s and 60s do",
        ));
    }
    let root = Root::parse(run.url.unwrap_or_default())?.ending_in("/api/v1");
    let mut client = Client::new(run, &API, root, Credentials::bearer(&["PROMETHEUS_TOKEN"]))?;
    let mut tenant = "";
    for header in run.values("header") {
        let (name, value) = header
            .split_once(':')
            .ok_or_else(|| Failure::usage("write each --header as 'NAME: VALUE'"))?;
        let is_tenant = name.trim().eq_ignore_ascii_case(TENANT_HEADER);
        tenant = if is_tenant { value.trim() } else { tenant };
        client.add_header(name, value, !is_tenant)?;
    }
    let matchers = run.values("match").join(",");
    let source = format!(
        "{}{} {tenant} {matchers}",
        client.root.host, client.root.path
    );
    let kind = Kind {
        lag: LAG,
        ..Kind::new("series", source.trim_end())
    };
    let cluster = Cluster {
        client,
        matchers,
        step,
    };
    run.each_feed(&kind, ["series".to_owned()], |feed| cluster.fetch(feed))
}

impl Cluster<'_> {
    /// A piece that was fetched in part is fetched again whole, so that its file is the same whenever the runs were.
    fn fetch(&self, feed: &mut Feed<'_, ()>) -> Result<(), Failure> {
        let due = feed.due().into_iter().flat_map(|due| due.pieces(PIECE));
        let mut has_series = false;
        for start in BTreeSet::from_iter(due.map(|due| due.since.floor(PIECE))) {
            let piece = Window::new(start, start + PIECE).clip(feed.held());
            let name = start.utc().naive_utc().to_string().replace(' ', "T")[..13].to_owned();
            let fetched = feed.replace(piece, &name, |keep| {
                let mut clusters = BTreeSet::new();
                for (metric, own) in METRICS {
                    let matchers = [own, &self.matchers].join(",");
                    let selector = format!("{metric}{{{}}}", matchers.trim_matches(','));
                    self.ask(&selector, piece, &mut |mut series| {
                        has_series = true;
                        clusters.extend(series.metric.get("cluster").cloned());
                        if clusters.len() > 1 {
                            let why = "Prometheus has the series of several clusters: pick one with --match 'cluster=\"NAME\"'";
                            return Err(Failure::usage(why));
                        }
                        series.metric.retain(|label, _| is_label_read(label));
                        keep(&series)
                    })?;
                }
                Ok(())
            });
            feed.or_skip(piece, fetched)?;
        }
        if has_series {
            return Ok(());
        }
        let why = "Prometheus has no series of kube-state-metrics for that time: check --match, and how long it keeps them";
        feed.or_skip(
            feed.due().first().copied().unwrap_or(feed.asked),
            Err(Failure::new(Cause::NotFound, why)),
        )
    }

    /// An answer that is too large, too slow or partial is asked for in halves.
    fn ask(
        &self,
        selector: &str,
        during: Window,
        take: &mut dyn FnMut(Series) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let [start, end] =
            [during.since + self.step - Span(1), during.until].map(|at| at.floor(self.step));
        if start > end {
            return Ok(());
        }
        let [first, last, step] =
            [start.0, end.0, self.step.0].map(|millis| (millis as f64 / 1000.0).to_string());
        let range = query(&[
            ("query", selector),
            ("start", &first),
            ("end", &last),
            ("step", &step),
        ]);
        let can_halve = during.length() > SHORTEST_PIECE;
        let get = if can_halve {
            Client::get_once_more::<Answer>
        } else {
            Client::get::<Answer>
        };
        let answer = get(&self.client, "/query_range", &range).and_then(|page| match page.body {
            Answer {
                data,
                warnings,
                is_partial: false,
            } if warnings.is_empty() => Ok(data.result),
            _ => Err(Failure::new(
                Cause::Down,
                "Prometheus warns that its answer may be partial: run this again later",
            )),
        });
        match answer {
            Err(failure) if can_halve && matches!(failure.cause, Cause::Down | Cause::Rejected) => {
                let middle = (during.since + during.length() / 2).floor(self.step);
                self.ask(selector, Window::new(during.since, middle), take)?;
                self.ask(selector, Window::new(middle, during.until), take)
            }
            answer => answer?.into_iter().try_for_each(take),
        }
    }
}
