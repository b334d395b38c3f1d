//! A Jenkins controller's log, in its one-line and its two-line layout.

use std::collections::{HashMap, VecDeque};
use std::sync::LazyLock;

use regex::Regex;

use super::node_names::place;
use crate::error::pattern;
use crate::record::{Event, EventKind, PoolId, Software, Span, Time, WorkerId};
use crate::source::column::Column;
use crate::source::fault::Fault;
use crate::source::lines::LineFormat;
use crate::source::row::intern;
use crate::source::sink::Sink;

static STAMP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?-u)^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?([-+]\d{4})?|[A-Z][a-z]{2} \d\d?, \d{4} \d\d?:\d\d:\d\d [AP]M)",
    )
});

/// Logger names get shortened and method names vary, so only the message is matched.
static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) Started\ provisioning\ (?<launched>.+?)\ from\ .+\ with\ [0-9]+\ executors
        | \bNode\ (?<running>.+?)\ moved\ to\ RUNNING\ state\ in\ -?(?<seconds>[0-9]{1,6})\ seconds
        | Idle\ timeout\ of\ (?<idle>.+?)\ after\ (?<minutes>[0-9]{1,6})\ idle\ minutes
        | :\ Disconnecting\ (?<disconnected>.+?)\s*$
        | Agent\ (?<used_up>\S+)\ is\ terminated\ due\ to\ maxTotalUses
        | (?: Terminated\ EC2\ instance\ \(terminated\): | EC2\ instance\ stop\ request\ sent\ for )\ (?<gone>\S+)",
    )
});

#[derive(Default)]
pub(super) struct ControllerLog {
    /// Of the latest line that had one.
    stamp: String,
    /// Launches name no instance, so they are paired with nodes by template and order.
    launches: HashMap<String, VecDeque<Time>>,
    /// The last line of each kind, as real logs can hold every line twice.
    last_launch: String,
    pools: HashMap<String, String>,
}

impl LineFormat for ControllerLog {
    const NAME: &str = "Jenkins controller log";
    const SIGN: &str = r"(?m-u)^([0-9]{4}-[0-9: .+-]+ \[id=[0-9]+\]\s|[A-Z][a-z]{2} [0-9]+, [0-9]{4} [0-9:]+ [AP]M (hudson|jenkins)\.)";

    fn new() -> ControllerLog {
        ControllerLog::default()
    }

    fn line(&mut self, line: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
        if let Some(stamp) = STAMP.find(line) {
            self.stamp.replace_range(.., stamp.as_str());
        }
        let Some(found) = MESSAGE.captures(line) else {
            return Ok(());
        };
        let at = sink.clock.parse(&self.stamp)?;
        let part = |name: &str| found.name(name).map(|part| part.as_str());
        let count = |name: &str| {
            part(name)
                .and_then(|digits| digits.parse().ok())
                .unwrap_or(0)
        };
        if let Some(template) = part("launched") {
            let whole = format!("{} {line}", self.stamp);
            if std::mem::replace(&mut self.last_launch, whole.clone()) != whole {
                self.launches
                    .entry(template.to_owned())
                    .or_default()
                    .push_back(at);
            }
            return Ok(());
        }
        let node = ["running", "idle", "disconnected", "used_up", "gone"]
            .into_iter()
            .find_map(part)
            .unwrap_or_default();
        let (named_pool, id) = place(node);
        let is_new = !self.pools.contains_key(id);
        // Some lines give the id alone, and one met for the first time there has no known pool.
        if is_new && part("used_up").or(part("gone")).is_some() {
            return Ok(());
        }
        let pool = self
            .pools
            .entry(id.to_owned())
            .or_insert_with(|| named_pool.to_owned());
        let events = if part("running").is_some() {
            let waiting = self.launches.entry(pool.clone()).or_default();
            // A launch that failed leaves no node, and must not be taken for this one's.
            waiting.retain(|&launched| at - launched < Span::MINUTE * 30);
            let requested = waiting
                .pop_front_if(|_| is_new)
                .unwrap_or(at - Span::secs(count("seconds")));
            if is_new {
                vec![(requested, EventKind::Requested), (at, EventKind::Boot)]
            } else {
                vec![(at, EventKind::Boot)]
            }
        } else if part("idle").is_some() {
            vec![
                (at - Span::MINUTE * count("minutes"), EventKind::Ready),
                (at, EventKind::Shutdown),
            ]
        } else {
            vec![(
                at,
                if part("gone").is_some() {
                    EventKind::Stopped
                } else {
                    EventKind::Shutdown
                },
            )]
        };
        let (pool, worker) = (
            PoolId(intern(pool, Column::Pool, sink)?),
            WorkerId(intern(id, Column::WorkerId, sink)?),
        );
        sink.records.events.extend(
            events
                .into_iter()
                .map(|(at, kind)| Event::new(at, kind, pool, worker, Software::parse(super::NAME))),
        );
        Ok(())
    }
}
