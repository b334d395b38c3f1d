//! A replay beside what was observed, and the facts that it rests on.

use serde_json::Value;

use super::waits;
use crate::advice::{OnNodes, Simulation};
use crate::fact::Scheduler;
use crate::fit::{CheckResult, Fact, FactSheet, Measure, Source};
use crate::render::words::{self, count, counted, hours, or_blank, percent, seconds};
use crate::render::{Block, Table};
use crate::replay::{Breakdown, Effect, Figures};
use crate::stats::round;

/// What the candidate differs in, to follow "with".
fn tried(simulation: &Simulation) -> String {
    let settings = words::after(&simulation.changes, simulation.software);
    let world = simulation.what_if.unwrap_or_default();
    let length = |what: &str, length: Option<f64>| Some(format!("{what} of {}", seconds(length?)));
    let parts = [
        Some(settings).filter(|settings| !settings.is_empty()),
        world.load.map(|times| format!("{times} times the load")),
        (world.duration).map(|times| format!("tasks that take {times} times as long")),
        length("boots", world.bootstrap_s),
        length("reboots", world.reboot_s),
        length("a launch lag", world.launch_lag_s),
        length("a cold start", world.cold_start_s),
        (world.node_size).map(|times| format!("nodes of {times} times the size and the price")),
        world
            .scheduler
            .map(|way| format!("a scheduler that {}s", Scheduler::NAMES[way as usize])),
    ];
    words::and(&parts.into_iter().flatten().collect::<Vec<_>>())
}

/// The answer to a simulation's question, and what is to be doubted in it.
pub(crate) fn verdict(simulation: &Simulation) -> Vec<Block> {
    let (tried, tasks) = (tried(simulation), counted(simulation.tasks, "task"));
    let mut blocks = vec![Block::Heading(3, simulation.pool.clone())];
    let has_missed = (simulation.check.iter()).any(|gauge| gauge.holds == Some(false));
    blocks.extend((has_missed && simulation.withheld.is_none()).then(|| {
        let doubt = "The replay of today's settings misses the history, so take this only as a \
                     rough guide.";
        Block::Warning(doubt.into())
    }));
    let Some(candidate) = &simulation.candidate else {
        let why = simulation.withheld.iter();
        blocks.extend(why.map(|why| Block::Warning(format!("No figure is given. {why}"))));
        return blocks;
    };
    let version = simulation.by_version;
    let under = version.map_or(String::new(), |both| format!(", under {}", both.assumed()));
    match (&simulation.effect, &simulation.baseline) {
        _ if tried.is_empty() => blocks.push(Block::Lead(format!(
            "{tasks} were replayed under today's settings."
        ))),
        (Some(effect), Some(baseline)) => blocks.extend([
            Block::Lead(format!("With {tried}{under}, the pool {}.", saving(effect))),
            Block::Text(words::paragraph([
                Some(waits::shift(baseline, candidate, effect)),
                Some(match candidate.cancelled_in_queue {
                    Some(_) => super::sizing::NO_FORECAST.into(),
                    None => trade(effect),
                }),
                simulation.on_nodes.as_ref().map(OnNodes::sentence),
            ])),
        ]),
        _ => blocks.push(Block::Lead(format!("{tasks} were replayed with {tried}."))),
    }
    blocks.extend(version.map(|both| Block::Warning(both.sentence())));
    blocks.extend(simulation.withheld.iter().map(|why| {
        Block::Warning(format!(
            "No saving is given, and the replay of today is a guess. {why}"
        ))
    }));
    blocks
}

pub(crate) fn simulation(simulation: &Simulation) -> Vec<Block> {
    let (mut blocks, tried) = (verdict(simulation), tried(simulation));
    if simulation.candidate.is_none() {
        return blocks;
    }
    let candidate = simulation
        .candidate
        .as_ref()
        .filter(|_| !tried.is_empty() || simulation.baseline.is_none());
    let sides = [
        simulation.observed.as_ref(),
        simulation.baseline.as_ref(),
        candidate,
    ];
    blocks.push(figures(sides, "Candidate").into());
    blocks.push(Block::Aside(waits::terms(&simulation.facts)));
    blocks.push(check(&simulation.check).into());
    blocks.extend(breakdown(&simulation.breakdown));
    blocks.extend(facts(&simulation.facts));
    blocks.push(Block::Bullets(simulation.notes.clone()));
    blocks
}

fn breakdown(breakdown: &Breakdown) -> [Block; 2] {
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
    [
        Table::new(["Priority", ">Tasks", ">Mean wait", ">p95 wait"], bands).into(),
        Table::new(["Size", ">Instances", ">Idle"], sizes).into(),
    ]
}

/// It is empty for a saving that is exact.
pub(super) fn range(effect: &Effect) -> String {
    if effect.saved_percent != 0.0 && effect.saved_percent_range == [effect.saved_percent; 2] {
        return String::new();
    }
    format!(
        "{} to {}",
        words::number(effect.saved_percent_range[0], 1),
        percent(effect.saved_percent_range[1])
    )
}

/// To follow "the pool", as "would have been billed for 12 h less, …".
pub(super) fn saving(effect: &Effect) -> String {
    if effect.could_go_either_way() {
        let [more, less] = effect.saved_percent_range.map(|end| percent(end.abs()));
        return format!(
            "might have been billed for anything from {more} more hours to {less} fewer, so the \
             replay cannot tell whether that saves"
        );
    }
    format!(
        "would have been billed for {} {}, which is {}",
        hours(effect.saved_hours.abs()),
        if effect.saved_percent < 0.0 {
            "more"
        } else {
            "less"
        },
        share(effect)
    )
}

/// As `12.0% of its hours (range 10.0 to 14.0%)`, whichever way the change goes.
pub(super) fn share(effect: &Effect) -> String {
    let [low, high] = effect.saved_percent_range;
    let [low, high] = match effect.saved_percent {
        0.0.. => [low, high],
        _ => [-high, -low],
    };
    let range =
        (low < high).then(|| format!(" (range {} to {})", words::number(low, 1), percent(high)));
    format!(
        "{} of its hours{}",
        percent(effect.saved_percent.abs()),
        range.unwrap_or_default()
    )
}

/// Reboots avoided against extra launches.
pub(super) fn trade(effect: &Effect) -> String {
    let more = |change: i64| {
        let way = if change < 0 { "fewer" } else { "more" };
        format!("{} {way}", count(change.abs()))
    };
    match effect.reboots_avoided {
        0 => format!(
            "It takes {} {} counted in the hours.",
            more(effect.extra_launches),
            if effect.extra_launches.abs() == 1 {
                "launch, and boots are"
            } else {
                "launches, and their boots are"
            }
        ),
        avoided => format!(
            "It takes {} launches and {} reboots, and both are counted in the hours.",
            more(effect.extra_launches),
            more(-avoided)
        ),
    }
}

/// Observed, the replay of today's settings, and another replay.
pub(super) fn figures(sides: [Option<&Figures>; 3], third: &str) -> Table {
    type FigureText = fn(&Figures) -> String;
    let rows: [(&str, FigureText); 6] = [
        ("Hours", |figures| hours(figures.hours)),
        ("Billed hours", |figures| hours(figures.billed_hours)),
        ("Instances", |figures| count(figures.instances)),
        ("Unused instances", |figures| {
            count(figures.unused_instances)
        }),
        ("Reboots", |figures| count(figures.reboots)),
        ("Cancelled in the queue", |figures| {
            or_blank(figures.cancelled_in_queue, count)
        }),
    ];
    let row = |name: &str, cells: [Option<String>; 3]| {
        let cells = cells.map(Option::unwrap_or_default);
        [name.to_owned()].into_iter().chain(cells).collect()
    };
    let of_hours = rows.map(|(name, cell)| row(name, sides.map(|side| side.map(cell))));
    let each_wait = sides.map(|side| side.map(waits::replayed));
    let of_waits = (waits::TITLES.iter().enumerate()).map(|(place, title)| {
        let cells = each_wait
            .each_ref()
            .map(|side| Some(side.as_ref()?[place].clone()));
        row(title.trim_start_matches('>'), cells)
    });
    Table::new(
        [
            "Figure",
            ">Observed",
            ">Replay of today",
            &format!(">{third}"),
        ],
        (of_hours.into_iter().chain(of_waits))
            .filter(|row: &Vec<String>| row[1..].iter().any(|cell| !cell.is_empty())),
    )
}

/// The replay of today's settings beside the history.
pub(super) fn check(gauges: &[CheckResult]) -> Table {
    let row = |gauge: &CheckResult| {
        let shown = |figure: f64| match gauge.figure {
            Measure::Hours | Measure::OverheadHours => hours(figure),
            Measure::Launches | Measure::InstancesUsed => count(figure.round() as i64),
            Measure::WaitMeanS | Measure::WaitMedianS | Measure::WaitP95S => seconds(figure),
        };
        let part = if gauge.held_out {
            ", in the later part alone"
        } else {
            ""
        };
        let result = match gauge.holds {
            Some(true) => "agrees",
            Some(false) => "misses",
            None => "unchecked",
        };
        let observed = gauge.observed.map_or("not shown".into(), shown);
        let name = format!("{}{part}", gauge.figure.words());
        [
            ("Check of the replay", name),
            (">Observed", observed),
            (">Replayed", shown(gauge.replayed)),
            (">May differ by", or_blank(gauge.allowed, shown)),
            ("Result", result.into()),
        ]
    };
    Table::of(gauges.iter().map(row))
}

fn fact_name(key: &str) -> String {
    key.strip_suffix("_s").unwrap_or(key).replace('_', " ")
}

fn fact_value(key: &str, fact: &Fact) -> String {
    let is_length = key.ends_with("_s");
    match &fact.value {
        Value::Null if key == "hardware" => "not known".into(),
        Value::Null => if is_length { "never" } else { "none" }.into(),
        Value::Bool(flag) => if *flag { "yes" } else { "no" }.into(),
        Value::String(text) => text.clone(),
        number if is_length => format!("{} s", round(number.as_f64().unwrap_or_default(), 1)),
        number => round(number.as_f64().unwrap_or_default(), 4).to_string(),
    }
}

/// Those that were assumed are set apart, after the others.
pub(super) fn facts(facts: &FactSheet) -> Vec<Block> {
    let row = |(key, fact): (&String, &Fact)| {
        let range = (fact.range.filter(|[least, greatest]| least < greatest))
            .map(|[least, greatest]| format!(" ({least} to {greatest})"));
        [
            ("Fact", fact_name(key)),
            ("Value", fact_value(key, fact) + &range.unwrap_or_default()),
            ("Source", fact.source.name().into()),
            ("How", fact.detail.clone()),
        ]
    };
    let (assumed, known): (Vec<_>, Vec<_>) =
        (facts.iter()).partition(|(_, fact)| fact.source == Source::Assumed);
    let sources = "A measured fact is read off the records, a fitted one is the value that best \
                   explains them, and a given one comes from you or from a config file.";
    let mut blocks = vec![
        Table::of(known.into_iter().map(row)).into(),
        Block::Aside(sources.into()),
    ];
    if !assumed.is_empty() {
        let warning = "The records do not show the following, so these values were assumed. Correct any \
             that is wrong with the flag that `recommend --help` lists for it.";
        let guess = |(key, fact): (&String, &Fact)| {
            vec![fact_name(key), fact_value(key, fact), fact.detail.clone()]
        };
        let titles = ["Assumed fact", "Assumed value", "Why"];
        blocks.push(Block::Warning(warning.into()));
        blocks.push(Table::new(titles, assumed.into_iter().map(guess)).into());
    }
    blocks
}

fn is_length_of_time(key: &str, fact: &Fact) -> bool {
    key.ends_with("_s") && fact.value.as_f64() > Some(0.0)
}

/// Of the assumed facts that [`assumptions`] leaves out.
pub(super) fn defaults(facts: &FactSheet) -> Option<String> {
    let assumed = facts
        .iter()
        .filter(|(key, fact)| fact.source == Source::Assumed && !is_length_of_time(key, fact));
    let said =
        |(key, fact): (&String, &Fact)| format!("{} ({})", fact_name(key), fact_value(key, fact));
    let all = Vec::from_iter(assumed.map(said));
    (all.first()).map(|_| {
        format!(
            "The replay takes the default for {}, which no record shows.",
            words::and(&all)
        )
    })
}

/// Of the lengths of time that the replay takes on trust. A length of nothing has its own caveat.
pub(crate) fn assumptions(facts: &FactSheet) -> Option<String> {
    let is_guess = |(key, fact): &(&String, &Fact)| {
        fact.source == Source::Assumed && is_length_of_time(key, fact)
    };
    let said = |(key, fact): (&String, &Fact)| {
        let name = fact_name(key).replace("exiting", "time to exit");
        let article = if name.starts_with(['a', 'e', 'i', 'o', 'u']) {
            "an"
        } else {
            "a"
        };
        format!("{article} {name} of {}", fact_value(key, fact))
    };
    let guesses: Vec<String> = facts.iter().filter(is_guess).map(said).collect();
    (!guesses.is_empty()).then(|| {
        format!(
            "The replay assumes {}, which no record shows.",
            words::and(&guesses)
        )
    })
}
