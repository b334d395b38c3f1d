//! A replay beside what was observed, and the facts that it rests on.

use serde_json::Value;

use crate::advice::Simulation;
use crate::fit::{Fact, Facts, Gauge, Measure};
use crate::render::words::{self, count, counted, hours, percent, seconds, signed};
use crate::render::{Block, Table};
use crate::replay::{Breakdown, Effect, Figures};

pub(crate) fn simulation(simulation: &Simulation) -> Vec<Block> {
    let tried = words::after(&simulation.changes, simulation.software);
    let mut blocks = vec![Block::Heading(3, simulation.pool.clone())];
    let has_missed = simulation
        .check
        .iter()
        .any(|gauge| gauge.holds == Some(false));
    blocks.extend((has_missed && simulation.withheld.is_none()).then(|| {
        Block::Warning("The replay of today's settings misses the history, so take this only as a rough guide.".into())
    }));
    blocks.push(Block::Lead(match (&simulation.effect, tried.is_empty()) {
        (Some(effect), false) => format!("With {tried}: {}.", outcome(effect)),
        (_, true) => format!(
            "{} replayed under today's settings.",
            counted(simulation.tasks, "task")
        ),
        (None, false) => format!(
            "{} replayed with {tried}.",
            counted(simulation.tasks, "task")
        ),
    }));
    blocks.extend(simulation.withheld.iter().map(|why| {
        Block::Warning(format!(
            "No saving is given, and the replay of today is a guess. {why}"
        ))
    }));
    blocks.extend(
        simulation
            .effect
            .filter(|_| !tried.is_empty())
            .map(|effect| Block::Text(trade(&effect))),
    );
    let candidate =
        Some(&simulation.candidate).filter(|_| !tried.is_empty() || simulation.baseline.is_none());
    blocks.push(
        figures(
            [
                simulation.observed.as_ref(),
                simulation.baseline.as_ref(),
                candidate,
            ],
            "Candidate",
        )
        .into(),
    );
    blocks.extend(check(&simulation.check));
    blocks.extend(breakdown(&simulation.breakdown));
    blocks.extend([
        facts(&simulation.facts).into(),
        Block::Bullets(simulation.notes.clone()),
    ]);
    blocks
}

fn breakdown(breakdown: &Breakdown) -> impl Iterator<Item = Block> {
    let bands = breakdown.by_priority.iter().map(|band| {
        let (high, low) = (band.highest_priority, band.lowest_priority);
        vec![
            if high == low {
                high.to_string()
            } else {
                format!("{low} to {high}")
            },
            count(band.tasks),
            seconds(band.wait_mean_s),
            seconds(band.wait_p95_s),
        ]
    });
    let sizes = breakdown.by_size.iter().map(|size| {
        vec![
            size.size.clone(),
            count(size.instances),
            hours(size.idle_hours),
        ]
    });
    let tables = [
        Table::new(["Priority", ">Tasks", ">Mean wait", ">p95 wait"], bands),
        Table::new(["Size", ">Instances", ">Idle"], sizes),
    ];
    tables
        .into_iter()
        .filter(|table| !table.rows.is_empty())
        .map(Block::from)
}

pub(super) fn range(effect: &Effect) -> String {
    format!(
        "{} to {}",
        words::number(effect.saved_percent_range[0], 1),
        percent(effect.saved_percent_range[1])
    )
}

pub(super) fn outcome(effect: &Effect) -> String {
    let [low, high] = effect.saved_percent_range;
    let (verb, shown) = match effect.saved_percent {
        0.0.. => ("saves", *effect),
        _ => (
            "adds",
            Effect {
                saved_percent: -effect.saved_percent,
                saved_percent_range: [-high, -low],
                ..*effect
            },
        ),
    };
    let (mean, p95) = (
        signed(seconds(effect.extra_wait_s)),
        signed(seconds(effect.extra_wait_p95_s)),
    );
    let wait_range = effect
        .extra_wait_s_range
        .map(|ends| ends.map(|end| signed(seconds(end))));
    let wait_range = wait_range
        .map(|[low, high]| format!(" (range {low} to {high})"))
        .unwrap_or_default();
    format!(
        "{verb} {}, {} of billed hours (range {}); mean wait {mean}{wait_range}, p95 {p95}",
        hours(effect.saved_hours.abs()),
        percent(shown.saved_percent),
        range(&shown)
    )
}

/// Reboots avoided against extra launches.
pub(super) fn trade(effect: &Effect) -> String {
    let more = |change: i64| {
        format!(
            "{} {}",
            count(change.abs()),
            if change < 0 { "fewer" } else { "more" }
        )
    };
    match effect.reboots_avoided {
        0 => format!("It takes {} launches.", more(effect.extra_launches)),
        avoided => format!(
            "It takes {} launches and {} reboots; the saving allows for both.",
            more(effect.extra_launches),
            more(-avoided)
        ),
    }
}

/// Observed, the replay of today's settings, and another replay.
pub(super) fn figures(sides: [Option<&Figures>; 3], third: &str) -> Table {
    type FigureText = fn(&Figures) -> String;
    let rows: [(&str, FigureText); 7] = [
        ("Hours", |figures| hours(figures.hours)),
        ("Billed hours", |figures| hours(figures.billed_hours)),
        ("Instances", |figures| count(figures.instances)),
        ("Unused instances", |figures| {
            count(figures.unused_instances)
        }),
        ("Reboots", |figures| count(figures.reboots)),
        ("Mean wait", |figures| {
            figures.wait_mean_s.map_or("not logged".into(), seconds)
        }),
        ("p95 wait", |figures| {
            figures.wait_p95_s.map_or("not logged".into(), seconds)
        }),
    ];
    let row = |(name, cell): (&str, FigureText)| {
        [name.to_owned()]
            .into_iter()
            .chain(sides.map(|side| side.map(cell).unwrap_or_default()))
            .collect()
    };
    Table::new(
        ["", ">Observed", ">Replay of today", &format!(">{third}")],
        rows.map(row),
    )
}

/// The replay of today's settings beside the history.
pub(super) fn check(gauges: &[Gauge]) -> Option<Block> {
    let row = |gauge: &Gauge| {
        let shown = |figure: f64| match gauge.figure {
            Measure::Hours | Measure::OverheadHours => hours(figure),
            Measure::Launches | Measure::InstancesUsed => count(figure.round() as i64),
            Measure::WaitMeanS => seconds(figure),
        };
        let part = if gauge.held_out { ", held out" } else { "" };
        vec![
            format!("{}{part}", gauge.figure.words()),
            gauge.observed.map_or("not shown".into(), shown),
            shown(gauge.replayed),
            gauge.allowed.map(shown).unwrap_or_default(),
            gauge
                .holds
                .map_or("unchecked", |holds| if holds { "agrees" } else { "misses" })
                .into(),
        ]
    };
    let titles = [
        "Check of the replay",
        ">Observed",
        ">Replayed",
        ">May differ by",
        "Result",
    ];
    gauges
        .first()
        .map(|_| Table::new(titles, gauges.iter().map(row)).into())
}

pub(super) fn facts(facts: &Facts) -> Table {
    let row = |(name, fact): (&String, &Fact)| {
        let unit = if name.ends_with("_s") { " s" } else { "" };
        let value = match &fact.value {
            Value::Null if name == "hardware" => "not known".into(),
            Value::Null => if unit.is_empty() { "none" } else { "never" }.into(),
            Value::Bool(flag) => if *flag { "yes" } else { "no" }.into(),
            Value::String(text) => text.clone(),
            number => format!(
                "{}{unit}",
                crate::stats::round(
                    number.as_f64().unwrap_or_default(),
                    if unit.is_empty() { 4 } else { 1 }
                )
            ),
        };
        let range = fact
            .range
            .filter(|[least, greatest]| least < greatest)
            .map(|[least, greatest]| format!(" ({least} to {greatest})"));
        let name = name.strip_suffix("_s").unwrap_or(name).replace('_', " ");
        vec![
            name,
            value + &range.unwrap_or_default(),
            fact.source.name().into(),
            fact.detail.clone(),
        ]
    };
    Table::new(["Fact", "Value", "Source", "How"], facts.iter().map(row))
}
