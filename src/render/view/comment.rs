//! A short comment for a bug: the change, the saving, the wait, the evidence and how to undo it.

use super::{flaws, headline, inputs, replay, sizing, waits};
use crate::advice::{Advice, Verdict};
use crate::fit::CheckResult;
use crate::flaw::Figure;
use crate::knob::Change;
use crate::render::words::{self, counted, percent, seconds, signed};
use crate::render::{Block, Table, markdown};
use crate::report::{FleetReport, PoolReport};

/// More would make it too long to read in a bug.
const MOST_POOLS: usize = 5;
const LONGEST_SNIPPET: usize = 6;

/// `patched` are the pools that advice.diff changes, if it was written too.
pub(crate) fn to_markdown(report: &FleetReport, patched: &[String]) -> String {
    let mut changed = report.ranked();
    changed.retain(|pool| pool.advice.verdict == Verdict::Change);
    let sized = changed.extract_if(.., |pool| pool.advice.sizing.is_some());
    let mut sized = Vec::from_iter(sized);
    let stake = |pool: &PoolReport| {
        let effect = &pool.advice.effect;
        effect
            .saved_hours
            .max(-effect.added_wait_hours.unwrap_or_default())
    };
    sized.sort_by(|a, b| stake(b).total_cmp(&stake(a)));
    let requests = sized.iter().take(MOST_POOLS);
    let mut blocks =
        Vec::from_iter(requests.flat_map(|pool| sizing::request(pool, report.currency.as_deref())));
    if !sized.is_empty() && changed.is_empty() {
        blocks.extend(close_of_requests(report, sized.len()));
        return markdown::render(&blocks);
    }
    let more = changed.split_off(changed.len().min(MOST_POOLS)).len() + report.other_changes();
    let advice: Vec<&Advice> = changed.iter().map(|pool| &pool.advice).collect();
    blocks.extend(headline::sickness(report));
    blocks.extend([
        Block::Lead(headline::saving(report)),
        Block::Text(format!(
            "This covers {}. {}",
            words::window(report.window),
            headline::spent(report)
        )),
    ]);
    blocks.extend((!report.complete).then(|| Block::Warning(inputs::INCOMPLETE.into())));
    blocks.extend(flaws::of_pools(&headline::wastes(report)));
    if changed.is_empty() {
        let reason = |pool: &&PoolReport| format!("{}: {}", pool.pool, pool.advice.reason);
        blocks.push(Block::Bullets(
            report
                .ranked()
                .iter()
                .take(MOST_POOLS)
                .map(reason)
                .chain(headline::faults(report))
                .collect(),
        ));
        return markdown::render(&blocks);
    }
    blocks.push(table(&changed, report.currency.as_deref()).into());
    blocks.push(Block::Bullets(headline::faults(report)));
    blocks.extend((more > 0).then(|| {
        Block::Text(format!(
            "The advice for {} is left out here.",
            counted(more, "more pool")
        ))
    }));
    if let [only] = advice[..] {
        let short = only
            .snippet
            .iter()
            .filter(|snippet| snippet.text.lines().count() <= LONGEST_SNIPPET);
        blocks.extend(short.flat_map(super::patch::snippet));
    }
    blocks.push(Block::Lead("Evidence".into()));
    blocks.push(Block::Bullets(evidence(report, &changed, patched)));
    blocks.push(Block::Lead("To undo it".into()));
    let revert = (!patched.is_empty())
        .then(|| "If advice.diff was applied, run: patch -R -p1 -i advice.diff".to_owned());
    blocks.push(Block::Bullets(
        advice
            .iter()
            .map(|advice| undo(advice))
            .chain(revert)
            .collect(),
    ));
    blocks.push(Block::Text(format!(
        "A few days after the change, idlewise compare tells whether it delivered. The other \
         options and all the evidence are in report.html, made by idlewise {}.",
        report.idlewise_version
    )));
    markdown::render(&blocks)
}

/// What follows where all that is advised is to have other machines.
fn close_of_requests(report: &FleetReport, requests: usize) -> Vec<Block> {
    let mut blocks =
        Vec::from_iter((!report.complete).then(|| Block::Warning(inputs::INCOMPLETE.into())));
    blocks.extend(flaws::of_pools(&headline::wastes(report)));
    blocks.push(Block::Bullets(headline::weightiest_faults(report, 0)));
    let more = requests.saturating_sub(MOST_POOLS) + report.other_changes();
    blocks.push(Block::Text(format!(
        "This covers {}.{} All the evidence is in report.html, made by idlewise {}.",
        words::window(report.window),
        words::or_blank((more > 0).then_some(more), |more| format!(
            " The advice for {} is left out here.",
            counted(more, "more pool")
        )),
        report.idlewise_version
    )));
    blocks
}

fn table(pools: &[&PoolReport], currency: Option<&str>) -> Table {
    let row = |pool: &&PoolReport| {
        let (advice, effect) = (&pool.advice, &pool.advice.effect);
        let median = waits::advised(advice, |figures| figures.wait_median_s);
        let p95 = waits::advised(advice, |figures| figures.wait_p95_s);
        [
            ("Pool", pool.pool.clone()),
            ("Change", words::changes(&advice.changes, advice.software)),
            (">Saves", percent(effect.saved_percent)),
            (">Range", replay::range(effect)),
            (">Worth", words::money_or_blank(pool.saved_cost, currency)),
            (">Median wait", median),
            (">p95 wait", p95),
            (">Extra mean wait", signed(seconds(effect.extra_wait_s))),
        ]
    };
    Table::of(pools.iter().map(row))
}

fn evidence(report: &FleetReport, pools: &[&PoolReport], patched: &[String]) -> Vec<String> {
    let advice = || pools.iter().map(|pool| &pool.advice);
    let tasks: Figure<usize> = pools
        .iter()
        .flat_map(|pool| &pool.waste)
        .map(|waste| waste.tasks)
        .sum();
    let miss = advice()
        .filter_map(|advice| CheckResult::error_in_hours(&advice.check))
        .map(f64::abs)
        .reduce(f64::max);
    let miss = miss.map(|miss| {
        format!(
            " Under today's settings the replay is within {} of the observed hours.",
            percent(miss)
        )
    });
    let replayed = format!(
        "The figures come from replaying {} under the new settings, with the extra boots \
         counted.{}",
        if tasks.on_record() > 0 {
            counted(tasks.on_record(), "real task")
        } else {
            "the tasks".into()
        },
        miss.unwrap_or_default()
    );
    let later: Vec<String> = advice()
        .filter_map(|advice| {
            Some(format!(
                "{} in {}",
                percent(advice.confirmation?.later_saved_percent),
                advice.pool
            ))
        })
        .collect();
    let of_later_days = (later.len() == pools.len()).then(|| {
        format!(
            "On the later days alone, the new settings save {}.",
            words::and(&later)
        )
    });
    let named = |test: &dyn Fn(&Advice) -> bool| {
        let names: Vec<String> = advice()
            .filter(|advice| test(advice))
            .map(|advice| advice.pool.clone())
            .collect();
        names.first().map(|_| words::and(&names))
    };
    let inferred = named(&|advice| waits::are_inferred(&advice.facts)).map(|pools| {
        format!("The waits in {pools} are inferred from launches, and may be too short.")
    });
    let assumed = match pools {
        [only] => replay::assumptions(&only.advice.facts),
        _ => named(&|advice| replay::assumptions(&advice.facts).is_some()).map(|pools| {
            format!("The replay of {pools} assumes some facts, which the report lists.")
        }),
    };
    let shared = named(&|advice| {
        pools.len() > 1
            && !patched.contains(&advice.pool)
            && advice
                .snippet
                .as_ref()
                .is_some_and(|lines| lines.warning.is_some())
    })
    .map(|pools| {
        format!(
            "The lines for {pools} reach further than that pool: read the report's warning first."
        )
    });
    let unchecked = named(&|advice| CheckResult::is_of_runs_alone(&advice.check)).map(|pools| {
        format!(
            "In {pools}, only the hours from a machine's first task to its last could be checked, \
             as no record shows a boot or a stop."
        )
    });
    let warned = (!report.inputs.is_clean())
        .then(|| "The input drew warnings, which the report lists.".to_owned());
    let levers =
        advice().filter_map(|advice| Some(format!("{}: {}", advice.pool, advice.lever.as_ref()?)));
    [
        Some(replayed),
        unchecked,
        of_later_days,
        inferred,
        assumed,
        shared,
        warned,
    ]
    .into_iter()
    .flatten()
    .chain(levers)
    .collect()
}

fn undo(advice: &Advice) -> String {
    if advice
        .changes
        .iter()
        .any(|change| change.when.is_some() || change.from == change.to)
    {
        return format!(
            "In {}, revert the edit, which puts back the old values and their schedule.",
            advice.pool
        );
    }
    let back = |change: &Change| match advice.software.knob(&change.key) {
        Some(knob) => format!("{} back to {}", change.key, knob.written(&change.from)),
        None => format!("{} back to {}", change.key, change.from),
    };
    format!(
        "In {}, set {}.",
        advice.pool,
        words::and(&advice.changes.iter().map(back).collect::<Vec<_>>())
    )
}
