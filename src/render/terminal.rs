//! Blocks as terminal text, fitted to a width. The caller strips the colours where they are
//! unwanted.

use anstyle::{Ansi256Color, AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::document::as_diff;
use super::{Block, Table, visible};
use crate::timeline::Phase;

const BOLD: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();
const WARNING: Style = AnsiColor::Yellow.on_default();
const GAP: usize = 2;
/// A column of text is not wrapped narrower than this.
const NARROWEST: usize = 24;

/// A screen also holds the account of the inputs, and the next prompt.
const OTHER_LINES: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct Screen {
    pub width: usize,
    pub height: usize,
}

impl Screen {
    /// The first of some ever shorter versions that fits, or else the last.
    pub fn fullest(self, versions: impl IntoIterator<Item = Vec<Block>>) -> Vec<Block> {
        let mut last = Vec::new();
        for blocks in versions {
            last = blocks;
            if render(&last, self.width).lines().count() + OTHER_LINES <= self.height {
                break;
            }
        }
        last
    }

    /// Whether a table would have to go on below.
    pub fn splits(self, table: &Table) -> bool {
        parts_of(table, self.width).len() > 1
    }
}

pub(crate) fn render(blocks: &[Block], width: usize) -> String {
    let parts: Vec<String> = blocks
        .iter()
        .map(|block| draw(block, width.max(40)))
        .filter(|part| !part.is_empty())
        .collect();
    parts.join("\n")
}

fn wrap(text: &str, width: usize, indents: [&str; 2], style: Style) -> String {
    // Breaking only at spaces keeps flags, paths and pool names whole for copying.
    let options = textwrap::Options::new(width)
        .initial_indent(indents[0])
        .subsequent_indent(indents[1]);
    let options = options
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&visible(text), options)
        .iter()
        .map(|line| format!("{style}{line}{style:#}\n"))
        .collect()
}

fn draw(block: &Block, width: usize) -> String {
    let prose = width.min(100);
    match block {
        Block::Heading(level, text) => wrap(
            text,
            prose,
            ["", ""],
            if *level <= 3 { BOLD.underline() } else { BOLD },
        ),
        Block::Lead(text) => wrap(text, prose, ["", ""], BOLD),
        Block::Text(text) | Block::Aside(text) => wrap(text, prose, ["", ""], Style::new()),
        Block::Warning(text) => wrap(text, prose, ["! ", "  "], WARNING),
        Block::Bullets(items) => items
            .iter()
            .map(|item| wrap(item, prose, ["- ", "  "], Style::new()))
            .collect(),
        Block::Code { text, .. } => text
            .lines()
            .map(|line| format!("    {}\n", visible(line)))
            .collect(),
        Block::Table(table) => {
            let parts = parts_of(table, width).into_iter();
            Vec::from_iter(parts.map(|shown| draw_columns(table, &shown))).join("\n")
        }
        Block::Bar(phases) => draw_bar(phases, prose),
        Block::Edit { lines, .. } => draw(&as_diff(lines), width),
        Block::Figure(_) | Block::Choices { .. } => String::new(),
        Block::Section {
            level,
            title,
            blocks,
            ..
        } => {
            format!(
                "{}\n{}",
                draw(&Block::Heading(*level, title.clone()), width),
                render(blocks, width)
            )
        }
    }
}

/// Text columns are wrapped to fit. If that is not enough, the table goes on below, under its first
/// column again. Each part is the place and the width of its columns.
fn parts_of(table: &Table, width: usize) -> Vec<Vec<(usize, usize)>> {
    let cells = |place: usize| {
        table
            .rows
            .iter()
            .map(move |row| &row[place])
            .chain([&table.columns[place].title])
    };
    let natural: Vec<usize> = (0..table.columns.len())
        .map(|place| {
            cells(place)
                .map(|cell| visible(cell).width())
                .max()
                .unwrap_or(0)
        })
        .collect();
    let least = |place: usize| {
        let longest_word = cells(place)
            .flat_map(|cell| visible(cell).split(' ').map(str::width).max())
            .max()
            .unwrap_or(0);
        let keeps_whole = table.columns[place].numeric;
        if keeps_whole {
            natural[place]
        } else {
            natural[place]
                .min(longest_word.max(NARROWEST))
                .min(width / 2)
        }
    };
    let least: Vec<usize> = (0..natural.len()).map(least).collect();
    let (mut parts, mut next) = (Vec::new(), 1);
    while parts.is_empty() && !natural.is_empty() || next < natural.len() {
        let mut shown = vec![(0, natural[0])];
        let mut needed = least[0];
        while next < natural.len() && (shown.len() == 1 || needed + GAP + least[next] <= width) {
            needed += GAP + least[next];
            shown.push((next, natural[next]));
            next += 1;
        }
        let excess = shown
            .iter()
            .map(|(_, width)| width + GAP)
            .sum::<usize>()
            .saturating_sub(width + GAP);
        for _ in 0..excess {
            let widest = shown
                .iter_mut()
                .filter(|(place, width)| *width > least[*place])
                .max_by_key(|(_, width)| *width);
            widest.into_iter().for_each(|(_, width)| *width -= 1);
        }
        parts.push(shown);
    }
    parts
}

fn draw_columns(table: &Table, shown: &[(usize, usize)]) -> String {
    let draw_row = |row: &[String], style: Style| {
        let wrapped = |&(place, width): &(usize, usize)| {
            let (cell, options) = (
                visible(&row[place]),
                textwrap::Options::new(width.max(1))
                    .word_splitter(textwrap::WordSplitter::NoHyphenation),
            );
            if cell.width() <= width {
                vec![cell.into_owned()]
            } else {
                textwrap::wrap(&cell, options)
                    .into_iter()
                    .map(String::from)
                    .collect()
            }
        };
        let cells: Vec<Vec<String>> = shown.iter().map(wrapped).collect();
        let draw_line = |line: usize| {
            let padded = shown.iter().zip(&cells).map(|(&(place, width), cell)| {
                let text = cell.get(line).map_or("", String::as_str);
                let padding = " ".repeat(width.saturating_sub(text.width()));
                if table.columns[place].numeric {
                    padding + text
                } else {
                    format!("{text}{padding}")
                }
            });
            format!(
                "{style}{}{style:#}\n",
                padded.collect::<Vec<_>>().join(&" ".repeat(GAP)).trim_end()
            )
        };
        (0..cells.iter().map(Vec::len).max().unwrap_or(0))
            .map(draw_line)
            .collect::<String>()
    };
    let titles = Vec::from_iter(table.columns.iter().map(|column| column.title.clone()));
    let mut text = draw_row(&titles, FAINT);
    text.extend(table.rows.iter().map(|row| draw_row(row, Style::new())));
    text
}

/// Each phase has a mark of its own, so that the bar reads without colour. The colours are the
/// report's.
fn mark(phase: Phase, repeats: usize) -> String {
    let (mark, colour) = [
        ("█", 25),
        ("b", 214),
        ("r", 175),
        ("·", 74),
        ("R", 125),
        ("-", 166),
        ("u", 36),
        ("?", 245),
        ("x", 160),
    ][phase as usize];
    let style = Ansi256Color(colour).on_default();
    format!("{style}{}{style:#}", mark.repeat(repeats))
}

fn draw_bar(phases: &[(Phase, f64)], width: usize) -> String {
    let total: f64 = phases.iter().map(|(_, length)| length).sum();
    let (mut bar, mut passed, mut drawn) = (String::new(), 0.0, 0);
    for &(phase, length) in phases {
        passed += length;
        let reach = (crate::stats::ratio(passed, total) * width as f64).round() as usize;
        bar += &mark(
            phase,
            reach.saturating_sub(std::mem::replace(&mut drawn, reach)),
        );
    }
    let present = Phase::ALL
        .into_iter()
        .filter(|phase| phases.iter().any(|(other, _)| other == phase));
    let legend: Vec<String> = present
        .map(|phase| format!("{}\u{a0}{}", mark(phase, 1), phase.name()))
        .collect();
    format!(
        "{bar}\n{}\n",
        textwrap::fill(&legend.join("  "), width).replace('\u{a0}', " ")
    )
}
