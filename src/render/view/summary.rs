//! What a terminal shows of a report or of advice: one screen, unless more is asked for.

use super::report::{FIRST_SCREEN, answers, ordering};
use super::{advice, flaws, headline, news, order, patch, replay, waits};
use crate::advice::{Advice, Verdict};
use crate::render::terminal::Screen;
use crate::render::words::{self, counted};
use crate::render::{Block, Table};
use crate::report::{FleetReport, Order};

/// The columns that a narrow screen goes without, the first to go first.
const SPARE_COLUMNS: [&str; 4] = ["Overhead", "Billed", "Median wait", "Worth"];

const LONG_EDIT: &str = "The edit is too long for this screen, and --explain shows it.";

/// How much is told of several pools.
#[derive(Clone, Copy)]
struct Room {
    has_totals: bool,
    rows: usize,
    /// Of news, of flaws, and of remarks.
    items: usize,
    /// Of each paragraph, where they must be cut.
    sentences: Option<usize>,
    has_remarks: bool,
}

impl Room {
    const ALL: Room = Room {
        has_totals: true,
        rows: usize::MAX,
        items: usize::MAX,
        sentences: None,
        has_remarks: true,
    };

    /// From the most that a screen is given to the least.
    fn shrinking() -> impl Iterator<Item = Room> {
        let whole = |has_totals, rows, items| Room {
            has_totals,
            rows,
            items,
            ..Room::ALL
        };
        let cut = move |sentences| Room {
            sentences: Some(sentences),
            ..whole(false, 3, 1)
        };
        let bare = move |rows| Room {
            rows,
            has_remarks: false,
            ..cut(1)
        };
        let fewer_items = [(true, 3), (true, 1), (false, 3), (false, 2)];
        let fewer_rows = (3..=FIRST_SCREEN).rev();
        (fewer_items.into_iter())
            .map(move |(has_totals, items)| whole(has_totals, FIRST_SCREEN, items))
            .chain(fewer_rows.map(move |rows| whole(false, rows, 1)))
            .chain([3, 2, 1].map(cut))
            .chain([3, 2, 1].map(bare))
    }

    /// Where paragraphs are cut, the counts of what is left out go too: the last line says that some is.
    fn first_of<T>(self, mut all: Vec<T>) -> Vec<T> {
        all.truncate(self.sentences.map_or(usize::MAX, |_| 1));
        all
    }

    fn remarks(self, all: Vec<String>) -> Block {
        Block::Bullets(if self.has_remarks {
            self.first_of(all)
        } else {
            Vec::new()
        })
    }

    fn fitted(self, mut blocks: Vec<Block>) -> Vec<Block> {
        let Some(most) = self.sentences else {
            return blocks;
        };
        for block in &mut blocks {
            match block {
                Block::Lead(text) | Block::Text(text) | Block::Warning(text) => cut(text, most),
                Block::Bullets(items) => items.iter_mut().for_each(|item| cut(item, most)),
                _ => {}
            }
        }
        blocks
    }
}

fn cut(text: &mut String, sentences: usize) {
    let is_end = |&(stop, _): &(usize, &str)| text[stop + 2..].starts_with(char::is_uppercase);
    let end = text.match_indices(". ").filter(is_end).nth(sentences - 1);
    text.truncate(end.map_or(text.len(), |(stop, _)| stop + 1));
}

/// With no screen to keep to, all is told. `page` is where the report was written.
pub(crate) fn of_report(report: &FleetReport, page: &str, screen: Option<Screen>) -> Vec<Block> {
    match screen {
        Some(one) => one.fullest(Room::shrinking().map(|room| told(report, page, room, screen))),
        None => told(report, page, Room::ALL, None),
    }
}

fn told(report: &FleetReport, page: &str, room: Room, screen: Option<Screen>) -> Vec<Block> {
    let (pools, is_whole) = (report.ranked(), screen.is_none());
    let mut blocks = [
        headline::sickness(report),
        room.first_of(news::opening(report, room.items)),
    ]
    .concat();
    blocks.push(Block::Lead(headline::saving(report)));
    if is_whole || room.has_totals && report.news.is_none() {
        blocks.push(Block::Text(headline::spent(report)));
    }
    let table = answers(report, &pools[..pools.len().min(room.rows)]);
    blocks.push(narrowed(table, screen).into());
    let flaws = room.first_of(flaws::at_most(room.items, &headline::wastes(report)));
    blocks.extend(flaws.iter().cloned());
    blocks.extend(
        ordering(report)
            .filter(|_| is_whole || !report.other_pools.is_empty())
            .map(Block::Aside),
    );
    let advice = Vec::from_iter(pools.iter().map(|pool| &pool.advice));
    let is_told = |advice: &Advice| {
        let tells =
            |flaw: &Block| matches!(flaw, Block::Warning(text) if text.ends_with(&advice.reason));
        advice.verdict == Verdict::NotEnoughEvidence && flaws.iter().any(tells)
    };
    let untold = Vec::from_iter(advice.iter().copied().filter(|advice| !is_told(advice)));
    let mut remarks = remarks(&untold, room.items);
    remarks.extend(match is_whole {
        true => headline::faults(report),
        false => headline::faults_in_brief(report, room.items),
    });
    blocks.push(room.remarks(remarks));
    let mut blocks = room.fitted(blocks);
    let next = format!("The edits and the evidence are in {page}, and comment.md is for a bug.");
    blocks.push(closing(&advice, room, next));
    blocks
}

/// `ranked` is every pool, of which the first `shown` are asked for.
pub(crate) fn of_advice(
    ranked: &[&Advice],
    shown: usize,
    currency: Option<&str>,
    screen: Screen,
) -> Vec<Block> {
    let stakes = ranked.iter().map(|pool| (&pool.pool, pool.stake()));
    let left_out = order::sentence(Order::Saving, stakes, shown).filter(|_| shown < ranked.len());
    let ended = |mut blocks: Vec<Block>| {
        blocks.extend(left_out.clone().map(Block::Aside));
        blocks
    };
    match &ranked[..shown.min(ranked.len())] {
        [only] => screen.fullest(Brevity::ALL.map(|cut| ended(of_pool(only, currency, cut)))),
        pools => screen
            .fullest(Room::shrinking().map(|room| ended(of_pools(pools, currency, room, screen)))),
    }
}

fn of_pools(pools: &[&Advice], currency: Option<&str>, room: Room, screen: Screen) -> Vec<Block> {
    let row =
        |pool: &&Advice| advice::cells(pool, advice::headline(pool), pool.saved_cost(), currency);
    let next =
        "--pool NAME gives a pool's edit, and --explain adds the other options and the evidence.";
    let table = Table::of(pools.iter().take(room.rows).map(row));
    let mut blocks = room.fitted(vec![
        narrowed(table, Some(screen)).into(),
        room.remarks(remarks(pools, room.items)),
    ]);
    blocks.push(closing(pools, room, next.into()));
    blocks
}

fn narrowed(table: Table, screen: Option<Screen>) -> Table {
    let mut table = table.trimmed();
    for title in SPARE_COLUMNS {
        if screen.is_some_and(|screen| screen.splits(&table)) {
            table.remove(title);
        }
    }
    table
}

/// What is left out of one pool's advice. Each also leaves out what those before it do.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Brevity {
    Nothing,
    /// Why a change is the one that is advised, and what it does to pipelines.
    Reason,
    /// These two are counted among the notes.
    Assumptions,
    Traps,
    Edit,
}

impl Brevity {
    const ALL: [Brevity; 5] = [
        Brevity::Nothing,
        Brevity::Reason,
        Brevity::Assumptions,
        Brevity::Traps,
        Brevity::Edit,
    ];
}

fn of_pool(pool: &Advice, currency: Option<&str>, cut: Brevity) -> Vec<Block> {
    let is_changed = pool.verdict == Verdict::Change;
    let sides = pool.baseline.as_ref().zip(pool.candidate.as_ref());
    // Where there is a target, the reason says whether it is met.
    let is_brief = cut >= Brevity::Reason && is_changed && pool.wait_target.is_none();
    let mut blocks = match sides.filter(|_| is_brief) {
        Some((today, then)) => {
            let waits = waits::shift_of_tasks(today, then, &pool.effect);
            let change = advice::lead(pool, currency);
            let mut blocks = vec![Block::Lead(format!("{}: {change} {waits}", pool.pool))];
            blocks.extend(pool.lever.clone().map(Block::Warning));
            blocks
        }
        None => [
            vec![Block::Heading(3, pool.pool.clone())],
            advice::verdict(pool, currency),
        ]
        .concat(),
    };
    blocks.extend(pool.snippet.iter().flat_map(|snippet| match cut {
        Brevity::Edit => vec![Block::Text(LONG_EDIT.into())],
        _ => patch::snippet(snippet),
    }));
    let assumed = replay::assumptions(&pool.facts).filter(|_| is_changed);
    let mut cautions = Vec::from_iter(pool.traps.iter().cloned().chain(assumed));
    let unsaid = cautions.split_off(match cut {
        Brevity::Traps | Brevity::Edit => 0,
        Brevity::Assumptions => pool.traps.len(),
        _ => cautions.len(),
    });
    blocks.push(Block::Bullets(cautions));
    blocks.push(Block::Text(match pool.notes.len() + unsaid.len() {
        0 => "--explain adds the other options and the evidence.".into(),
        notes => format!(
            "--explain adds {} to read before you act, other options and evidence.",
            counted(notes, "note")
        ),
    }));
    blocks
}

/// Why advice is withheld, and what matters more than it.
fn remarks(pools: &[&Advice], most: usize) -> Vec<String> {
    let remark = |advice: &&Advice| {
        let unsure = (advice.verdict == Verdict::NotEnoughEvidence).then_some(&advice.reason);
        Some(format!(
            "{}: {}",
            advice.pool,
            unsure.or(advice.lever.as_ref())?
        ))
    };
    let mut remarks: Vec<String> = pools.iter().filter_map(remark).collect();
    let more = remarks.split_off(remarks.len().min(most)).len();
    remarks.extend((more > 0).then(|| {
        format!(
            "--explain has such remarks on {}.",
            counted(more, "more pool")
        )
    }));
    remarks
}

/// What the table holds, what is left out, and where to look next.
fn closing(pools: &[&Advice], room: Room, next: String) -> Block {
    let (shown, rest) = pools.split_at(pools.len().min(room.rows));
    let has_waits = shown.iter().any(|pool| pool.candidate.is_some());
    let left_out = [
        (!rest.is_empty()).then(|| format!("lists {}", counted(rest.len(), "more pool"))),
        room.sentences.map(|_| "tells the rest".to_owned()),
    ];
    let left_out = Vec::from_iter(left_out.into_iter().flatten());
    Block::Text(words::paragraph([
        has_waits.then(|| "The table's waits are those of the replay.".to_owned()),
        (left_out.first()).map(|_| format!("--explain {}.", words::and(&left_out))),
        Some(next),
    ]))
}
