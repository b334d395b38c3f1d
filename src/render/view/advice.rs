//! Advice, with its price and its grounds.

use super::replay;
use crate::advice::{Advice, Alternative, Patch, Point, Verdict};
use crate::render::words::{self, count, hours, percent, seconds, signed};
use crate::render::{Block, Table};

pub(crate) fn all(pools: &[&Advice], explain: bool) -> Vec<Block> {
    let mut blocks = Vec::new();
    for advice in pools {
        blocks.push(Block::Heading(3, advice.pool.clone()));
        blocks.extend(answer(advice));
        blocks.push(Block::Bullets(
            [grounds(advice), advice.notes.clone()].concat(),
        ));
        blocks.extend(alternatives(advice));
        if explain {
            blocks.extend(curve(advice).into_iter().chain(evidence(advice)));
        }
    }
    blocks.extend((!explain).then(|| {
        Block::Text(
            "--explain adds every setting that was tried, and the facts behind the replay.".into(),
        )
    }));
    blocks
}

/// A few words, for a table's cell.
pub(super) fn headline(advice: &Advice) -> String {
    match advice.verdict {
        Verdict::Change => words::changes(&advice.changes, advice.software),
        Verdict::Keep => "keep as is".into(),
        Verdict::NotEnoughEvidence => "not enough evidence".into(),
    }
}

/// The verdict, the lines to paste and their traps.
pub(super) fn answer(advice: &Advice) -> Vec<Block> {
    let mut blocks = vec![
        Block::Lead(match advice.verdict {
            Verdict::Change => format!(
                "Change {}: {}.",
                headline(advice),
                replay::outcome(&advice.effect)
            ),
            Verdict::Keep => format!("Keep today's settings ({}).", words::choice(advice.current)),
            Verdict::NotEnoughEvidence => "Not enough evidence to advise.".into(),
        }),
        Block::Text(advice.reason.clone()),
    ];
    blocks.extend(
        advice
            .lever
            .iter()
            .map(|lever| Block::Warning(lever.clone())),
    );
    if let Some(snippet) = &advice.snippet {
        blocks.push(Block::Text(format!("Put this in {}:", snippet.place)));
        blocks.push(Block::Code {
            language: snippet.language.clone(),
            text: snippet.text.clone(),
        });
        blocks.push(Block::Bullets(advice.traps.clone()));
    }
    blocks
}

/// Answers to a reviewer's first objections.
pub(super) fn grounds(advice: &Advice) -> Vec<String> {
    if advice.verdict != Verdict::Change {
        return Vec::new();
    }
    let confirmed = advice.confirmation.map(|check| {
        let (earlier, later, wait) = (
            percent(check.earlier_saved_percent),
            percent(check.later_saved_percent),
            signed(seconds(check.later_extra_wait_s)),
        );
        format!(
            "Chosen on the earlier part of the history, where it saves {earlier}. From {} UTC it \
             saves {later}, with mean wait {wait}.",
            words::time(check.later.since)
        )
    });
    let break_even = advice.break_even.map_or(
        "It launches no more instances, so unlogged time and cold caches cannot cancel it.".into(),
        |limit| {
            let cold = limit
                .cold_start_s
                .map(|cold| format!(", or {} of cold start,", seconds(cold)))
                .unwrap_or_default();
            format!(
                "Break-even: a further {} of unlogged time per launch{cold} would cancel the \
                 saving.",
                seconds(limit.unlogged_s)
            )
        },
    );
    let idle_total = advice.idle_total.map(|total| {
        let extras = [
            (total.extra_bootstrap_hours, "bootstrap"),
            (total.extra_cold_start_hours, "task time"),
            (total.extra_reboot_hours, "reboots between tasks"),
            (total.extra_billing_hours, "unlogged and rounded time"),
        ];
        let noticeable = extras
            .into_iter()
            .filter(|(extra, _)| extra.abs() > 0.005 * total.claimed_hours);
        let extras: String = noticeable
            .map(|(extra, what)| format!("; {what} {}", signed(hours(extra))))
            .collect();
        let (claimed, remaining) = (hours(total.claimed_hours), hours(total.remaining_hours));
        format!(
            "Adding up idle time would claim {claimed} ({}). In the replay {remaining} of it \
             remains{extras}.",
            percent(total.claimed_percent)
        )
    });
    [
        Some(replay::trade(&advice.effect)),
        confirmed,
        Some(break_even),
        idle_total,
    ]
    .into_iter()
    .flatten()
    .collect()
}

pub(super) fn alternatives(advice: &Advice) -> Vec<Block> {
    let row = |Alternative {
                   name,
                   effect,
                   needs_code_change,
                   ..
               }: &Alternative| {
        let needs = if *needs_code_change { "other code" } else { "" };
        let changes = [
            seconds(effect.extra_wait_s),
            count(effect.extra_launches),
            count(-effect.reboots_avoided),
        ]
        .map(signed);
        let [wait, launches, reboots] = changes;
        let reboots = if advice
            .baseline
            .as_ref()
            .is_some_and(|today| today.reboots > 0)
        {
            reboots
        } else {
            String::new()
        };
        vec![
            name.clone(),
            percent(effect.saved_percent),
            replay::range(effect),
            wait,
            launches,
            reboots,
            needs.into(),
        ]
    };
    let titles = [
        "Alternative",
        ">Saves",
        ">Range",
        ">Mean wait",
        ">Launches",
        ">Reboots",
        "Needs",
    ];
    let mut blocks = Vec::from_iter(
        advice
            .alternatives
            .first()
            .map(|_| Table::new(titles, advice.alternatives.iter().map(row)).into()),
    );
    let allowed = advice
        .alternatives
        .iter()
        .filter(|other| other.effect.worst_wait_s() <= advice.max_extra_wait_s);
    let pastable = allowed.filter_map(|other| Some((other, other.snippet.clone()?)));
    let is_advised = |lines: &str| {
        advice
            .snippet
            .as_ref()
            .is_some_and(|advised| advised.text.contains(lines))
    };
    let pastable = pastable.filter(|(_, snippet)| !is_advised(&snippet.text));
    if let Some((best, snippet)) =
        pastable.max_by(|a, b| a.0.effect.saved_hours.total_cmp(&b.0.effect.saved_hours))
    {
        blocks.push(Block::Text(format!(
            "Of the alternatives that take several lines, {} bills least within the wait budget. \
             It is written:",
            best.name
        )));
        blocks.push(Block::Code {
            language: snippet.language,
            text: snippet.text,
        });
    }
    blocks
}

pub(super) fn curve(advice: &Advice) -> Option<Block> {
    let row = |point: &Point| {
        let mut roles = advice.options_at(point);
        roles.splice(..0, advice.is_today(point).then_some("today"));
        let figures = [
            hours(point.billed_hours),
            percent(point.saved_percent),
            seconds(point.wait_mean_s),
            seconds(point.wait_p95_s),
        ];
        [
            vec![words::point(point, advice.software)],
            figures.into(),
            vec![roles.join(", ")],
        ]
        .concat()
    };
    advice.curve.first().map(|_| {
        Table::new(
            [
                "Setting",
                ">Billed",
                ">Saves",
                ">Mean wait",
                ">p95 wait",
                "",
            ],
            advice.curve.iter().map(row),
        )
        .into()
    })
}

/// Observed against replayed, and each fact with its source.
pub(super) fn evidence(advice: &Advice) -> Vec<Block> {
    let Some(baseline) = &advice.baseline else {
        return Vec::new();
    };
    let table = replay::figures(
        [
            advice.observed.as_ref(),
            Some(baseline),
            advice.candidate.as_ref(),
        ],
        "Replay of advice",
    );
    [
        Some(table.into()),
        replay::check(&advice.check),
        Some(replay::facts(&advice.facts).into()),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn first_few(pools: &[String]) -> String {
    const NAMED: usize = 10;
    match pools.split_at_checked(NAMED) {
        Some((first, more)) if !more.is_empty() => {
            format!("{} and {} more", first.join(", "), more.len())
        }
        _ => pools.join(", "),
    }
}

/// What a patch covers, for standard error.
pub(crate) fn patch_notes(patch: &Patch, pools: &[&Advice]) -> Vec<Block> {
    let mut blocks = vec![Block::Text(match patch.patched.len() {
        0 => "The patch changes nothing.".into(),
        _ => format!(
            "The patch changes {}. Apply it with `patch -p1`.",
            first_few(&patch.patched)
        ),
    })];
    blocks.extend(patch.in_place.first().map(|_| {
        Block::Text(format!(
            "The file already has the advice for {}.",
            first_few(&patch.in_place)
        ))
    }));
    let withheld = (pools.iter()).filter(|advice| advice.verdict == Verdict::NotEnoughEvidence);
    blocks.extend(
        withheld.map(|advice| {
            Block::Warning(format!("{} has no advice. {}", advice.pool, advice.reason))
        }),
    );
    for (pool, why) in &patch.left_out {
        blocks.push(Block::Warning(format!(
            "{pool} is not in the patch, as {why}. Give it these lines yourself:"
        )));
        let snippet = pools
            .iter()
            .find(|advice| advice.pool == *pool)
            .and_then(|advice| advice.snippet.clone());
        blocks.extend(snippet.map(|snippet| Block::Code {
            language: snippet.language,
            text: snippet.text,
        }));
    }
    blocks
}
