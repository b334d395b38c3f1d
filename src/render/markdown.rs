//! Blocks as Markdown that Bugzilla and GitHub both show: tables and code, and no HTML or images.

use std::sync::LazyLock;

use regex::Regex;

use super::document::{TableColumn, as_diff};
use super::{Block, Table, visible};
use crate::error::pattern;

pub(crate) fn render(blocks: &[Block]) -> String {
    blocks
        .iter()
        .map(draw)
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

fn draw(block: &Block) -> String {
    let heading = |level: usize, text: &str| format!("{} {}\n", "#".repeat(level), escape(text));
    match block {
        Block::Heading(level, text) => heading(*level, text),
        Block::Lead(text) => format!("**{}**\n", escape(text.trim())),
        Block::Text(text) | Block::Aside(text) => format!("{}\n", opening(text)),
        Block::Warning(text) => format!("> {}\n", opening(text)),
        Block::Bullets(items) => items
            .iter()
            .map(|item| format!("- {}\n", opening(item)))
            .collect(),
        Block::Table(table) => draw_table(table),
        Block::Code { language, text } => {
            let backticks = text.split(|letter| letter != '`').map(str::len);
            let fence = "`".repeat(3.max(1 + backticks.max().unwrap_or(0)));
            let lines: String = text
                .lines()
                .map(|line| format!("{}\n", visible(line)))
                .collect();
            format!(
                "{fence}{}\n{lines}{fence}\n",
                language.replace(|letter: char| !letter.is_alphanumeric(), "")
            )
        }
        Block::Edit { lines, .. } => draw(&as_diff(lines)),
        Block::Bar(_) | Block::Figure(_) | Block::Choices { .. } => String::new(),
        Block::Section {
            level,
            title,
            blocks,
            ..
        } => format!("{}\n{}", heading(*level, title), render(blocks)),
    }
}

fn draw_table(table: &Table) -> String {
    let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rule = |column: &TableColumn| if column.numeric { "--:" } else { "---" }.to_owned();
    let titles = table.columns.iter().map(|column| escape(&column.title));
    let mut text = row(titles.collect()) + &row(table.columns.iter().map(rule).collect());
    for cells in &table.rows {
        text += &row(cells.iter().map(|cell| escape(cell)).collect());
    }
    text
}

/// Text at the start of a line, where a dash or a number could open a list.
fn opening(text: &str) -> String {
    let mut text = escape(text.trim_start());
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    if text.starts_with(['-', '+', '='])
        || digits > 0
            && [". ", ") "]
                .iter()
                .any(|mark| text[digits..].starts_with(mark))
    {
        text.insert(digits, '\\');
    }
    text
}

/// Sites look for mentions, addresses, bug numbers and emoji after the Markdown is rendered, where
/// a backslash is gone. They leave only code alone.
fn escape(text: &str) -> String {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w@#:/.+%?=&~-]*[\w/]:?"));
    static LIVE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)@\w|www\.|://|(#|\bgh-)[0-9]|:[a-z+][\w+-]*:|:-?(1|100|1234|8ball):")
    });
    let (text, mut escaped, mut done) = (visible(text), String::new(), 0);
    if !LIVE.is_match(&text) {
        return escape_marks(&text);
    }
    for word in WORD
        .find_iter(&text)
        .filter(|word| LIVE.is_match(word.as_str()))
    {
        escaped += &escape_marks(&text[done..word.start()]);
        // Two spans that touch would read as one with backticks in it.
        if done > 0 && done == word.start() {
            escaped.pop();
        } else {
            escaped.push('`');
        }
        escaped.extend([word.as_str(), "`"]);
        done = word.end();
    }
    escaped + &escape_marks(&text[done..])
}

fn escape_marks(text: &str) -> String {
    let letters: Vec<char> = text.chars().collect();
    let mut escaped = String::new();
    for (place, &letter) in letters.iter().enumerate() {
        let in_word = || {
            place > 0
                && letters[place - 1].is_alphanumeric()
                && letters
                    .get(place + 1)
                    .is_some_and(|next| next.is_alphanumeric())
        };
        match letter {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '_' if in_word() => escaped.push(letter),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => {
                escaped.extend(['\\', letter])
            }
            _ => escaped.push(letter),
        }
    }
    escaped
}
