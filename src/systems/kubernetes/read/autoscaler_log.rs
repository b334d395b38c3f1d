//! cluster-autoscaler's log. It repeats each launch and stop within an `Event(…)`, which is passed over.

use std::sync::LazyLock;

use chrono::{Datelike, NaiveDate};
use regex::{Captures, Regex};
use serde_json::Value;

use super::super::marks::{BLOCKS_REMOVAL, EVICTED, kind_of};
use crate::error::pattern;
use crate::record::{Node, Pod, PoolId, Span, Time, reason_in};
use crate::source::Clock;
use crate::source::column::Column;
use crate::source::fault::Fault;
use crate::source::lines::LineFormat;
use crate::source::row::intern;
use crate::source::sink::Sink;

static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?-u)^[IWEF](?<month>\d\d)(?<day>\d\d) (?<time>[\d:.]{8,}) +\d+ [\w.]+:\d+\] ")
});
static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x) ^ (?: Final\ scale-up\ plan:\ (?<plan> .* )
          | Scale-down:\ removing\ (?: empty\ )? node\ "? (?<removed> [\w.-]+ ) (?: .* pods\ to\ reschedule:\ (?<evicted> .* ) )?
          | Disabling\ scale-up\ for\ node\ group\ (?<failed> \S+ ) (?: .* errorCode= (?<code> [\w.-]+ ) )?
          | (?: Fast\ evaluation:\ )? [Nn]ode\ \S+\ cannot\ be\ removed:\ (?: (?<bare> \S+ )\ is\ not\ replicated | .* :\ (?<blocking> \S+ ) $ ) )"#,
    )
});
/// A time of Go's, which some messages hold.
static FULL_TIME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?-u)(20\d\d-\d\d-\d\d [\d:.]{8,}) ([-+]\d{4}) "));

const NO_YEAR: &str =
    "its lines have no year: export it with `kubectl logs --timestamps`, or at --v=4";
/// The lines that may come before one that shows the year.
const MOST_UNDATED: usize = 100_000;

/// The month, the day and the time of day.
type Stamp = (u32, u32, String);

#[derive(Default)]
pub(super) struct AutoscalerLog {
    wrapped_at: String,
    /// A time near the line's, and the log's offset from UTC as it is written.
    near: Option<(Time, String)>,
    undated: Vec<(Stamp, String)>,
}

impl LineFormat for AutoscalerLog {
    const NAME: &str = "cluster-autoscaler's log";
    const SIGN: &str = r"(?m-u)^[IWE]\d{4} [\d:.]+ +\d+ (static_autoscaler|clusterstate|filter_out_schedulable|orchestrator|scale_up|actuator)\.go:\d+\] |^(Starting main loop|Final scale-up plan: |Scale-down: removing )";

    fn new() -> AutoscalerLog {
        AutoscalerLog::default()
    }

    fn wrapped_at(&mut self, time: &str) {
        self.wrapped_at.replace_range(.., time);
    }

    fn line(&mut self, line: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
        if line.starts_with('{') {
            let entry: Value = serde_json::from_str(line).unwrap_or_default();
            let said = entry["msg"].as_str().zip(entry["ts"].as_f64());
            return said.map_or(Ok(()), |(said, at)| {
                take(said.trim_end(), Clock::epoch(at)?, sink)
            });
        }
        let Some(header) = HEADER.find(line) else {
            return Ok(());
        };
        let message = &line[header.end()..];
        if self.near.is_none() {
            self.learn_year(message, sink)?;
        }
        let Some(parts) = MESSAGE
            .is_match(message)
            .then(|| HEADER.captures(line))
            .flatten()
        else {
            return Ok(());
        };
        let number = |name: &str| parts[name].parse().unwrap_or(0);
        let stamp = (number("month"), number("day"), parts["time"].to_owned());
        match sink.clock.parse(&self.wrapped_at) {
            Ok(at) => take(message, at, sink),
            Err(_) if self.near.is_some() => take(message, self.dated(&stamp, sink)?, sink),
            Err(_) if self.undated.len() >= MOST_UNDATED => Err(Fault::File(NO_YEAR.into())),
            Err(_) => {
                self.undated.push((stamp, message.to_owned()));
                Ok(())
            }
        }
    }

    fn end(&mut self, _: &mut Sink<'_>) -> Result<(), Fault> {
        match self.undated.is_empty() {
            true => Ok(()),
            false => Err(Fault::File(NO_YEAR.into())),
        }
    }
}

impl AutoscalerLog {
    fn learn_year(&mut self, message: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let time = |found: Captures<'_>| {
            let at = sink.clock.parse(&format!("{} {}", &found[1], &found[2]));
            Some((at.ok()?, found[2].to_owned()))
        };
        self.near = FULL_TIME.captures_iter(message).filter_map(time).max();
        if self.near.is_some() {
            for (stamp, message) in std::mem::take(&mut self.undated) {
                take(&message, self.dated(&stamp, sink)?, sink)?;
            }
        }
        Ok(())
    }

    /// In the year that puts it nearest to the last time that was known.
    fn dated(&mut self, (month, day, time): &Stamp, sink: &Sink<'_>) -> Result<Time, Fault> {
        let (near, offset) = self.near.as_mut().ok_or(NO_YEAR.to_owned())?;
        let year = near.date().year();
        let dates =
            (year - 1..=year + 1).filter_map(|year| NaiveDate::from_ymd_opt(year, *month, *day));
        // The time that was known is more often a past one.
        let distance = |&date: &NaiveDate| (Time::start_of(date) - (*near + Span::DAY * 90)).abs();
        let date = dates
            .min_by_key(distance)
            .ok_or(format!("`{month:02}{day:02}` is not a month and a day"))?;
        *near = sink.clock.parse(&format!("{date} {time} {offset}"))?;
        Ok(*near)
    }
}

fn take(message: &str, at: Time, sink: &mut Sink<'_>) -> Result<(), Fault> {
    static STEP: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\{(\S+) ([0-9]{1,5})->([0-9]{1,5}) \(max: ([0-9]{1,6})\)\}"));
    let Some(found) = MESSAGE.captures(message) else {
        return Ok(());
    };
    let part = |name: &str| found.name(name).map(|part| part.as_str());
    let mut node = Node {
        at,
        ..Node::default()
    };
    if let Some(plan) = part("plan") {
        for step in STEP.captures_iter(plan) {
            let [from, to, most] = [2, 3, 4].map(|place| step[place].parse::<u32>().unwrap_or(0));
            sink.expand(to.saturating_sub(from) as usize)?;
            node.group = PoolId(intern(&step[1], Column::Pool, sink)?);
            (node.launched, node.group_limit) = (Some(at), Some(most));
            for size in from..to {
                node.claim = intern(&size.to_string(), Column::WorkerId, sink)?;
                sink.records.nodes.push(node);
            }
        }
    } else if let Some(name) = part("removed") {
        (node.name, node.removed) = (intern(name, Column::WorkerId, sink)?, Some(at));
        sink.records.nodes.push(node);
        for pod in part("evicted")
            .unwrap_or_default()
            .split([',', ' '])
            .filter(|pod| !pod.is_empty())
        {
            push_kind(pod, EVICTED, at, sink)?;
        }
    } else if let Some(group) = part("failed") {
        node.group = PoolId(intern(group, Column::Pool, sink)?);
        node.error = intern(
            &reason_in(part("code").unwrap_or("timeout")),
            Column::Reason,
            sink,
        )?;
        sink.records.nodes.push(node);
    } else if let Some(pod) = part("blocking").or(part("bare")) {
        push_kind(pod, 0, at, sink)?;
    }
    Ok(())
}

/// Only a pod's kind is of use, which keeps one row for each.
fn push_kind(pod: &str, marks: u16, at: Time, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let kind = Pod {
        name: intern(&kind_of(pod), Column::TaskId, sink)?,
        marks: BLOCKS_REMOVAL | marks,
        unfinished_at: Some(at),
        ..Pod::default()
    };
    sink.records.pods.push(kind);
    Ok(())
}
