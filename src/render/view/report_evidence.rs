//! Why the report can be believed: its assumptions, its checks, its definitions and its inputs.

use std::collections::BTreeMap;

use super::report::section;
use super::{inputs, replay, waits};
use crate::fit::Measure;
use crate::render::words::{self, count, hours, or_blank, percent, seconds, signed};
use crate::render::{Block, Table};
use crate::report::{FleetReport, PoolReport};
use crate::timeline::Phase;

pub(super) fn blocks(report: &FleetReport, most_rows: usize) -> Vec<Block> {
    let definitions =
        Phase::ALL.map(|phase| vec![phase.name().to_owned(), phase.definition().to_owned()]);
    let mut read = vec![inputs::summary(&report.inputs)];
    read.extend(
        report
            .inputs
            .failed
            .iter()
            .take(20)
            .map(ToString::to_string),
    );
    read.extend(inputs::warnings(&report.inputs).into_iter().take(40));
    read.push(format!(
        "Window: {}. Made by idlewise {}.",
        words::window(report.window),
        report.idlewise_version
    ));
    if report.redacted {
        read.push("The names of machines, task ids and paths are replaced.".into());
    }
    // A shell's pattern can stand for thousands of files.
    let mut command: Vec<String> = report
        .command
        .iter()
        .take(60)
        .map(|word| shlex::try_quote(word).unwrap_or_default().into_owned())
        .collect();
    command.extend(
        (report.command.len() > 60)
            .then(|| format!("# and {} more words", report.command.len() - 60)),
    );

    let mut blocks = vec![
        Block::Heading(3, "What was assumed".into()),
        Block::Bullets(assumptions(report, most_rows)),
        section(
            3,
            "Observed against replayed",
            "checks",
            report.pools.len() <= 20,
            vec![
                Block::Text(
                    "Today's settings are replayed too. No advice is given where that misses the \
                     observed hours, overhead, launches or waits."
                        .into(),
                ),
                checks(&report.pools[..report.pools.len().min(most_rows)]).into(),
            ],
        ),
        Block::Heading(3, "What the figures mean".into()),
        Table::new(["Phase", "From, to"], definitions).into(),
        Block::Bullets(vec![
            "Time to shutdown is the last taskFinish to instanceShutdown: final_reboot plus \
             final_idle."
                .into(),
            "Overhead is every phase but task and unknown. Phases are logged hours; savings are \
             billed hours."
                .into(),

            "A task's wait runs from when it became pending to its start. It delays the tasks that \
             follow only where the records name pipelines."
                .into(),
        ]),
        Block::Heading(3, "Inputs".into()),
        Block::Bullets(read),
    ];
    blocks.extend(command.first().map(|_| Block::Code {
        language: "sh".into(),
        text: command.join(" "),
    }));
    blocks
}

/// Pools that rest on the same guess are named together.
fn assumptions(report: &FleetReport, most_rows: usize) -> Vec<String> {
    let mut guesses: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for advice in report.pools.iter().map(|pool| &pool.advice) {
        let inferred = waits::are_inferred(&advice.facts).then(|| waits::INFERRED.to_owned());
        let own = replay::assumptions(&advice.facts)
            .into_iter()
            .chain(replay::defaults(&advice.facts))
            .chain(inferred);
        for guess in own.filter(|_| advice.baseline.is_some()) {
            guesses.entry(guess).or_default().push(advice.pool.clone());
        }
    }
    let told = guesses
        .iter()
        .map(|(guess, pools)| format!("{}: {guess}", words::first_few(pools)));
    let always = "The tasks to come are taken to be like those on record.".to_owned();
    let all = told.take(most_rows).chain([billing(report), always]);
    all.filter(|line| !line.is_empty()).collect()
}

fn checks(pools: &[PoolReport]) -> Table {
    let row = |pool: &PoolReport| {
        let advice = &pool.advice;
        let sides = advice.observed.as_ref().zip(advice.baseline.as_ref());
        let off_by = |figure| {
            let gauge = advice.check.iter().find(|gauge| gauge.figure == figure);
            or_blank(sides.and(gauge), |gauge| match gauge.error() {
                Some(error) => signed(percent(100.0 * error)),
                None => "unchecked".into(),
            })
        };
        let instances = or_blank(sides, |(seen, replayed)| {
            format!("{} / {}", count(seen.instances), count(replayed.instances))
        });
        let unknown = or_blank(pool.waste.as_ref(), |waste| {
            words::share_of_figure(waste.hours.figure(Phase::Unknown), waste.hours.total)
        });
        let open = pool.waste.as_ref().map(|waste| waste.open_instances);
        [
            ("Pool", pool.pool.clone()),
            (">Observed", or_blank(sides, |(seen, _)| hours(seen.hours))),
            (
                ">Replayed",
                or_blank(sides, |(_, today)| hours(today.hours)),
            ),
            (">Off by", off_by(Measure::Hours)),
            (">Overhead off by", off_by(Measure::OverheadHours)),
            (">Wait off by", off_by(Measure::WaitMeanS)),
            (">Instances, observed / replayed", instances),
            (">Unknown time", unknown),
            (">Still open", or_blank(open, count)),
        ]
    };
    Table::of(pools.iter().map(row))
}

fn billing(report: &FleetReport) -> String {
    let Some(first) = report.pools.first().map(|pool| pool.billing) else {
        return String::new();
    };
    let mut invoices = report
        .pools
        .iter()
        .filter_map(|pool| pool.waste.as_ref()?.invoice.as_ref());
    if invoices.any(|invoice| invoice.uptime_hours > 0.0) {
        return "Billed hours are the bill's, where it has the machine. What every launch costs \
                beyond its logs is part of each replay."
            .into();
    }
    if report.pools.iter().any(|pool| pool.billing != first) {
        return "Billed hours are each life plus its pool's unlogged time, raised to its minimum \
                and rounded up to its unit; report.json lists them."
            .into();
    }
    let [unlogged, minimum, unit] = [first.unlogged_s, first.minimum_s, first.unit_s].map(seconds);
    let steps = [
        (first.unlogged_s > 0.0).then(|| format!("has {unlogged} of unlogged time added")),
        (first.minimum_s > 0.0).then(|| format!("is raised to at least {minimum}")),
        Some(format!("is rounded up to a multiple of {unit}")),
    ];
    let steps: Vec<String> = steps.into_iter().flatten().collect();
    let rule = format!(
        "For billed hours, each machine's life {}.",
        words::and(&steps)
    );
    let warning = " A cloud also bills from launch to the first boot and from shutdown to \
                   power-off, which no worker logs: give it with --unlogged.";
    rule + if first.unlogged_s == 0.0 { warning } else { "" }
}
