//! Brings a report of format 1 up to date.
//!
//! That format gave every figure as a number, and left it to the reader to tell which were only
//! lower bounds. Its advice could end the rule of one job to a machine without being asked to.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{FleetReport, PoolReport, Totals};
use crate::advice::{Advice, Verdict};
use crate::flaw::{Figure, Flaw, FlawKind, Spoil, Spoils};
use crate::knob::Change;
use crate::record::{Span, SystemName};
use crate::replay::Settings;
use crate::timeline::Phase;
use crate::waste::PoolWaste;

/// Format 1 showed overhead as a bound where more of the hours than this were unknown.
const UNKNOWN_SHARE: f64 = 0.05;
/// So it did where more than one life in this many lacked an end.
const ONE_LIFE_IN: usize = 4;

/// Gives its JSON today's keys. It had a change as a timeout, a task limit and any others, and its
/// earliest reports had no list of changes, no check and no unit for a finding's hours.
pub(super) fn rewrite_format_1(report: &mut Value, system_of: impl Fn(&Value) -> SystemName) {
    for list in ["pools", "other_pools"] {
        for advice in items(report, list).filter_map(|pool| pool.get_mut("advice")) {
            rewrite_advice(advice, system_of(advice));
        }
    }
    for finding in items(report, "findings").filter_map(Value::as_object_mut) {
        let is_of_jobs = finding
            .get("kind")
            .is_some_and(|kind| kind == "stuck_job" || kind == "over_request");
        finding.insert(
            "unit".into(),
            if is_of_jobs { "core" } else { "instance" }.into(),
        );
    }
}

fn items<'v>(value: &'v mut Value, key: &str) -> impl Iterator<Item = &'v mut Value> {
    value
        .get_mut(key)
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
}

fn rewrite_advice(advice: &mut Value, system: SystemName) -> Option<()> {
    let settings = |choice: &Value| Settings {
        idle_timeout: choice["idle_timeout_s"]
            .as_f64()
            .map(|seconds| Span::from_secs(seconds).clamp(Span::ZERO, Span::LONGEST)),
        max_tasks: choice["max_tasks"].as_u64().map(|tasks| tasks as u32),
        ..Settings::default()
    };
    let today = settings(&advice["current"]);
    let changes = |choice: &Value| {
        let others = Vec::<Change>::deserialize(&choice["other_changes"]).unwrap_or_default();
        json!([today.changes_to(&settings(choice), system), others].concat())
    };
    for point in items(advice, "curve").filter(|point| point.is_object()) {
        point["changes"] = changes(point);
    }
    let advised = advice["recommended"]
        .is_object()
        .then(|| changes(&advice["recommended"]));
    let hours = advice["baseline_error_percent"]
        .as_f64()
        .zip(advice["observed"]["hours"].as_f64());
    let check = hours.map(|(error, seen)| json!([{"figure": "hours", "held_out": false, "observed": seen, "replayed": seen * (1.0 + error / 100.0)}]));
    for (key, value) in [("changes", advised), ("check", check)] {
        advice
            .as_object_mut()?
            .entry(key)
            .or_insert(value.unwrap_or(json!([])));
    }
    Some(())
}

pub(super) fn from_format_1(report: &mut FleetReport) {
    let asks_for_keys = report.command.iter().any(|word| word.starts_with("--vary"));
    let (mut has_bounds, mut has_lost_advice) = (false, false);
    for pool in &mut report.pools {
        has_bounds |= pool.waste.as_mut().is_some_and(bound_overhead);
        has_lost_advice |= !asks_for_keys && withhold_reuse(pool);
    }
    if has_bounds {
        let Totals {
            overhead_hours,
            overhead_percent,
            overhead_cost,
            ..
        } = &mut report.totals;
        make_bounds([overhead_hours, overhead_percent, overhead_cost]);
    }
    if has_lost_advice {
        let is_of_all_pools = !report.command.iter().any(|word| word.starts_with("--pool"));
        let never_logged = report
            .billed_but_never_logged
            .as_ref()
            .filter(|_| is_of_all_pools);
        report.totals = Totals::of(&report.pools, never_logged, report.totals.wait, false);
    }
}

fn make_bounds(figures: [&mut Figure<f64>; 3]) {
    for figure in figures {
        *figure = figure.no_surer_than(Figure::AtLeast(()));
    }
}

/// Returns whether it was only a bound.
fn bound_overhead(waste: &mut PoolWaste) -> bool {
    let cut_short = waste
        .instances_without_shutdown
        .min(waste.instances_with_lost_events);
    let lacks_ends =
        (cut_short + waste.instances_from_runs) * ONE_LIFE_IN > waste.instances.on_record();
    let kind = match waste.hours[Phase::Unknown] > UNKNOWN_SHARE * waste.hours.total.on_record() {
        true => FlawKind::UnknownHours,
        false if lacks_ends => FlawKind::MissingEnds,
        false => return false,
    };
    make_bounds([
        &mut waste.overhead_hours,
        &mut waste.overhead_percent,
        &mut waste.overhead_cost,
    ]);
    let message =
        "Much of its machines' time is not on record. Add their logs, and make the report again.";
    let flaw = Flaw::new(kind, message).spoiling(Spoils::of([Spoil::Overhead]));
    waste.flaws.push(flaw.in_pools([&*waste.pool]));
    true
}

/// Returns whether its advice would have machines reused that run one job each.
fn withhold_reuse(pool: &mut PoolReport) -> bool {
    let old = &pool.advice;
    let leaves_boundary = |change: &Change| {
        let knob = old.software.knob(&change.key);
        knob.is_some_and(|knob| {
            knob.boundary
                .is_some_and(|own| knob.json(own) == change.from)
        }) && change.from != change.to
    };
    let Some(change) = old.changes.iter().find(|change| leaves_boundary(change)) else {
        return false;
    };
    let reason = format!(
        "An earlier release advised changing {0}, which would let jobs share a machine. Make the \
         report again, with --vary {0} if that is allowed.",
        change.key
    );
    let old = std::mem::take(&mut pool.advice);
    pool.saved_cost = None;
    pool.advice = Advice {
        verdict: Verdict::NotEnoughEvidence,
        reason,

        changes: Vec::new(),
        effect: Default::default(),
        options: Vec::new(),
        chosen: None,
        counsel: None,
        confirmation: None,
        break_even: None,
        idle_total: None,
        snippet: None,
        candidate: None,
        ..old
    };
    true
}
