//! What a terminal shows of a report or of advice: one screen, unless more is asked for.

use super::report::{FIRST_SCREEN, answers, ordering};
use super::{advice, flaws, headline, news, order, patch, replay};
use crate::advice::{Advice, Verdict};
use crate::render::words::{self, counted};
use crate::render::{Block, Table};
use crate::report::{FleetReport, Order};

/// Of news, and of remarks on pools.
const FEW: usize = 3;

pub(crate) fn of_report(report: &FleetReport, explain: bool) -> Vec<Block> {
    let pools = report.ranked();
    let (most_rows, most_lines) = match explain {
        true => (usize::MAX, usize::MAX),
        false => (FIRST_SCREEN, FEW),
    };
    let mut blocks = [
        headline::sickness(report),
        news::opening(report, most_lines),
    ]
    .concat();
    blocks.push(Block::Lead(headline::saving(report)));
    if explain || report.news.is_none() {
        blocks.push(Block::Text(headline::spent(report)));
    }
    blocks.push(answers(report, &pools[..pools.len().min(most_rows)]).into());
    blocks.extend(flaws::of_pools(&headline::wastes(report)));
    blocks.extend(
        ordering(report)
            .filter(|_| explain || !report.other_pools.is_empty())
            .map(Block::Aside),
    );
    let mut remarks = remarks(pools.iter().map(|pool| &pool.advice), most_lines);
    remarks.extend(match explain {
        true => headline::faults(report),
        false => headline::faults_in_brief(report),
    });
    blocks.push(Block::Bullets(remarks));
    blocks.extend(table_notes(
        pools.iter().map(|pool| &pool.advice),
        most_rows,
    ));
    blocks
}

/// `ranked` is every pool, of which the first `shown` are asked for.
pub(crate) fn of_advice(ranked: &[&Advice], shown: usize, currency: Option<&str>) -> Vec<Block> {
    let mut blocks = match &ranked[..shown.min(ranked.len())] {
        [only] => of_pool(only, currency),
        pools => of_pools(pools, currency),
    };
    let stakes = ranked.iter().map(|pool| (&pool.pool, pool.stake()));
    let left_out = order::sentence(Order::Saving, stakes, shown).filter(|_| shown < ranked.len());
    blocks.extend(left_out.map(Block::Aside));
    blocks
}

fn of_pools(pools: &[&Advice], currency: Option<&str>) -> Vec<Block> {
    let row =
        |pool: &&Advice| advice::cells(pool, advice::headline(pool), pool.saved_cost(), currency);
    let mut blocks = vec![
        Table::of(pools.iter().take(FIRST_SCREEN).map(row)).into(),
        Block::Bullets(remarks(pools.iter().copied(), FEW)),
    ];
    blocks.extend(table_notes(pools.iter().copied(), FIRST_SCREEN));
    blocks.push(Block::Text(
        "--pool NAME gives a pool's edit, and --explain adds the other options and the evidence."
            .into(),
    ));
    blocks
}

fn of_pool(pool: &Advice, currency: Option<&str>) -> Vec<Block> {
    let mut blocks = vec![Block::Heading(3, pool.pool.clone())];
    blocks.extend(advice::verdict(pool, currency));
    blocks.extend(pool.snippet.iter().flat_map(patch::snippet));
    let assumed = replay::assumptions(&pool.facts).filter(|_| pool.verdict == Verdict::Change);
    blocks.push(Block::Bullets(
        pool.traps.iter().cloned().chain(assumed).collect(),
    ));
    let notes = words::or_blank(pool.notes.first(), |_| {
        format!(
            ", {} to read before you act,",
            counted(pool.notes.len(), "note")
        )
    });
    blocks.push(Block::Text(format!(
        "--explain adds the other options{notes} and the evidence."
    )));
    blocks
}

/// Why advice is withheld, and what matters more than it.
fn remarks<'a>(pools: impl Iterator<Item = &'a Advice>, most: usize) -> Vec<String> {
    let remark = |advice: &Advice| {
        let unsure = (advice.verdict == Verdict::NotEnoughEvidence).then_some(&advice.reason);
        Some(format!(
            "{}: {}",
            advice.pool,
            unsure.or(advice.lever.as_ref())?
        ))
    };
    let mut remarks: Vec<String> = pools.filter_map(remark).collect();
    let more = remarks.split_off(remarks.len().min(most)).len();
    remarks.extend((more > 0).then(|| {
        format!(
            "--explain has such remarks on {}.",
            counted(more, "more pool")
        )
    }));
    remarks
}

fn table_notes<'a>(
    pools: impl ExactSizeIterator<Item = &'a Advice>,
    shown: usize,
) -> Option<Block> {
    let more = pools.len().saturating_sub(shown);
    let has_waits = pools.take(shown).any(|pool| pool.baseline.is_some());
    let notes = [
        has_waits.then(|| "The table's waits are those of the replay.".to_owned()),
        (more > 0).then(|| format!("--explain lists {}.", counted(more, "more pool"))),
    ];
    let text = Vec::from_iter(notes.into_iter().flatten()).join(" ");
    (!text.is_empty()).then_some(Block::Text(text))
}
