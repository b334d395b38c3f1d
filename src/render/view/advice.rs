//! Advice, with its price and its grounds.

use super::{choices, options, patch, replay, sizing, waits};
use crate::advice::{Advice, Alternative, Verdict};
use crate::render::words::{self, count, hours, money, percent, seconds, signed};
use crate::render::{Block, Table};
use crate::report::Order;

/// `ranked` is every pool, of which the first `shown` are listed.
pub(crate) fn all(
    ranked: &[&Advice],
    shown: usize,
    explain: bool,
    currency: Option<&str>,
) -> Vec<Block> {
    let pools = &ranked[..shown.min(ranked.len())];
    let mut blocks = Vec::new();
    for advice in pools {
        blocks.push(Block::Heading(3, advice.pool.clone()));
        blocks.extend(answer(advice, currency));

        let points = [grounds(advice), advice.notes.clone()].concat();
        blocks.push(Block::Bullets(points));
        blocks.extend(alternatives(advice));
        if explain {
            blocks.extend(options::curve(advice, |_| true));
            blocks.extend(evidence(advice));
        }
    }
    blocks.extend(options::terms(pools.iter().copied()));
    let stakes = ranked.iter().map(|pool| (&pool.pool, pool.stake()));
    blocks.extend(super::order::sentence(Order::Saving, stakes, shown).map(Block::Aside));
    blocks.extend((!explain).then(|| {
        Block::Text(
            "--explain adds every setting that was tried, and the facts behind the replay.".into(),
        )
    }));
    blocks
}

pub(super) fn misses_target(advice: &Advice) -> bool {
    advice
        .wait_target
        .is_some_and(|target| target.is_met == Some(false))
}

/// A few words, for a table's cell.
pub(super) fn headline(advice: &Advice) -> String {
    match advice.verdict {
        Verdict::Change => match &advice.sizing {
            Some(sized) => sizing::headline(advice, sized),
            None => words::changes(&advice.changes, advice.software),
        },
        Verdict::Keep if misses_target(advice) => "no setting meets the target".into(),
        Verdict::Keep => "keep as is".into(),
        Verdict::NotEnoughEvidence => "not enough evidence".into(),
    }
}

/// A pool's row in a table of answers.
pub(super) fn cells(
    advice: &Advice,
    verdict: String,
    worth: Option<f64>,
    currency: Option<&str>,
) -> [(&'static str, String); 7] {
    let if_changed = |cell| words::or_blank(advice.changes.first(), |_| cell);
    [
        ("Pool", advice.pool.clone()),
        ("Advice", verdict),
        (">Saves", if_changed(percent(advice.effect.saved_percent))),
        (">Range", if_changed(replay::range(&advice.effect))),
        (">Worth", if_changed(words::money_or_blank(worth, currency))),
        (
            ">Median wait",
            waits::advised(advice, |figures| figures.wait_median_s),
        ),
        (
            ">p95 wait",
            waits::advised(advice, |figures| figures.wait_p95_s),
        ),
    ]
}

/// The change, and what it does to the bill.
fn change(advice: &Advice) -> String {
    if let Some(sized) = &advice.sizing {
        return sizing::change(advice, sized);
    }
    format!(
        "Change {}. The pool {}.",
        words::changes_in_full(&advice.changes, advice.software),
        replay::saving(&advice.effect)
    )
}

fn waiting(advice: &Advice) -> String {
    let sides = advice.baseline.as_ref().zip(advice.candidate.as_ref());
    sides.map_or(String::new(), |(today, then)| {
        waits::shift(today, then, &advice.effect)
    })
}

/// The change, its saving and its wait.
pub(super) fn summary(advice: &Advice) -> String {
    format!("{} {}", change(advice), waiting(advice))
}

/// The verdict, and what it is worth.
pub(super) fn lead(advice: &Advice, currency: Option<&str>) -> String {
    let worth = advice.saved_cost().filter(|&cost| cost != 0.0).map(|cost| {
        let verb = if cost < 0.0 { "costs" } else { "is worth" };
        format!(" That {verb} {}.", money(cost.abs(), currency))
    });
    match advice.verdict {
        Verdict::Change => change(advice) + &worth.unwrap_or_default(),
        Verdict::Keep if misses_target(advice) => "No setting meets the target for waits.".into(),
        Verdict::Keep if advice.sizing.is_some() => "Keep today's machines.".into(),
        Verdict::Keep => "Keep today's settings.".into(),
        Verdict::NotEnoughEvidence => "There is not enough evidence to advise.".into(),
    }
}

/// The verdict and its reason.
pub(super) fn verdict(advice: &Advice, currency: Option<&str>) -> Vec<Block> {
    let mut blocks = vec![Block::Lead(lead(advice, currency))];
    if advice.candidate.is_some() {
        blocks.push(Block::Text(waiting(advice)));
    }
    blocks.push(Block::Text(advice.reason.clone()));
    blocks.extend(advice.lever.clone().map(Block::Warning));
    blocks
}

pub(super) fn options(advice: &Advice, currency: Option<&str>) -> Vec<Block> {
    match &advice.sizing {
        Some(sized) => sizing::tables(advice, sized, currency),
        None => options::table(advice, currency),
    }
}

/// The verdict, the options, and their edits.
pub(super) fn answer(advice: &Advice, currency: Option<&str>) -> Vec<Block> {
    [
        verdict(advice, currency),
        options(advice, currency),
        choices::listed(advice),
    ]
    .concat()
}

/// Answers to a reviewer's first objections.
pub(super) fn grounds(advice: &Advice) -> Vec<String> {
    if advice.sizing.is_some() {
        return sizing::grounds(advice);
    }
    if advice.verdict != Verdict::Change {
        return Vec::new();
    }
    let saves = advice.effect.saved_hours > 0.0;
    [
        Some(replay::trade(&advice.effect)),
        confirmation(advice),
        saves.then(|| break_even(advice)),
        idle_total(advice),
        replay::assumptions(&advice.facts),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn confirmation(advice: &Advice) -> Option<String> {
    let check = advice.confirmation?;
    Some(format!(
        "It saves {} on the earlier part of the history. On the later part, from {} UTC, it saves \
         {} and changes the mean wait by {}.",
        percent(check.earlier_saved_percent),
        words::time(check.later.since),
        percent(check.later_saved_percent),
        signed(seconds(check.later_extra_wait_s))
    ))
}

fn break_even(advice: &Advice) -> String {
    let Some(limit) = advice.break_even else {
        return "It launches no more instances, so hidden costs of a launch cannot cancel the \
                saving."
            .into();
    };
    let cold = limit.cold_start_s.map(|cold| {
        format!(
            ", or if empty caches made each machine's first task take another {}",
            seconds(cold)
        )
    });
    format!(
        "The saving would shrink to nothing (break even) if each launch were billed for another {} \
         that no log shows{}.",
        seconds(limit.unlogged_s),
        cold.unwrap_or_default()
    )
}

fn idle_total(advice: &Advice) -> Option<String> {
    let total = advice.idle_total?;
    let extras = [
        (total.extra_bootstrap_hours, "booting"),
        (total.extra_cold_start_hours, "task time"),
        (total.extra_reboot_hours, "reboots between tasks"),
        (total.extra_billing_hours, "unlogged and rounded time"),
    ];
    let noticeable =
        (extras.into_iter()).filter(|(extra, _)| extra.abs() > 0.005 * total.claimed_hours);
    let extras: Vec<String> = noticeable
        .map(|(extra, what)| {
            let way = if extra < 0.0 { "less" } else { "more" };
            format!("{} {way} of {what}", hours(extra.abs()))
        })
        .collect();
    let besides = extras
        .first()
        .map(|_| format!(", and there is {}", words::and(&extras)));
    Some(format!(
        "Simply adding up the idle time would claim a saving of {} ({}). In the replay, {} of that \
         idle time remains{}.",
        hours(total.claimed_hours),
        percent(total.claimed_percent),
        hours(total.remaining_hours),
        besides.unwrap_or_default()
    ))
}

pub(super) fn alternatives(advice: &Advice) -> Vec<Block> {
    let today = advice.baseline.as_ref();
    let has_reboots = today.is_some_and(|today| today.reboots > 0);
    let median = today.and_then(|today| today.wait_median_s);
    let row = |other: &Alternative| {
        let effect = &other.effect;
        let reboots = has_reboots.then(|| signed(count(-effect.reboots_avoided)));
        let needs = other.needs_code_change.then_some("new code");
        [
            ("Other ideas, each alone", other.name.clone()),
            (">Saves", percent(effect.saved_percent)),
            (">Range", replay::range(effect)),
            (">Median wait", waits::arrow(median, other.wait_median_s)),
            (">Extra mean wait", signed(seconds(effect.extra_wait_s))),
            (">Extra launches", signed(count(effect.extra_launches))),
            (">Extra reboots", reboots.unwrap_or_default()),
            ("Needs", needs.unwrap_or_default().into()),
        ]
    };
    let mut blocks = vec![Table::of(advice.alternatives.iter().map(row)).into()];
    blocks.extend(best_to_paste(advice).into_iter().flatten());
    blocks
}

fn best_to_paste(advice: &Advice) -> Option<[Block; 2]> {
    let is_allowed = |other: &&Alternative| {
        advice.wait_target.is_none() && Some(other.effect.worst_wait_s()) <= advice.max_extra_wait_s
    };
    let is_advised = |lines: &str| {
        advice
            .snippet
            .as_ref()
            .is_some_and(|own| own.text.contains(lines))
    };
    let allowed = advice.alternatives.iter().filter(is_allowed);
    let (best, snippet) = allowed
        .filter_map(|other| Some((other, other.snippet.clone()?)))
        .filter(|(_, snippet)| !is_advised(&snippet.text))
        .max_by(|a, b| a.0.effect.saved_hours.total_cmp(&b.0.effect.saved_hours))?;
    Some([
        Block::Text(format!(
            "Of the ideas that take several lines, {} bills least within the limit on waiting. It \
             is written like this:",
            best.name
        )),
        patch::edit(&snippet),
    ])
}

/// Observed against replayed, and each fact with its source.
pub(super) fn evidence(advice: &Advice) -> Vec<Block> {
    let Some(baseline) = &advice.baseline else {
        return Vec::new();
    };
    let sides = [
        advice.observed.as_ref(),
        Some(baseline),
        advice.candidate.as_ref(),
    ];
    let mut blocks = vec![replay::figures(sides, "Replay of advice").into()];
    blocks.push(replay::check(&advice.check).into());
    blocks.extend(replay::facts(&advice.facts));
    blocks
}
