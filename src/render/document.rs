//! What every readable format is drawn from.

use std::borrow::Cow;

use similar::ChangeTag;

use crate::timeline::Phase;

/// All text is plain: no format may give it a meaning.
#[derive(Clone, Debug)]
pub(crate) enum Block {
    /// Level 1 is the document's title.
    Heading(usize, String),
    /// The answer, set apart.
    Lead(String),
    Text(String),
    /// What the terms above it mean, in smaller type.
    Aside(String),
    Warning(String),
    Bullets(Vec<String>),
    Table(Table),
    Code {
        language: String,
        text: String,
    },
    /// Lines of a file that stay, go and come.
    Edit {
        language: String,
        lines: Vec<(ChangeTag, String)>,
    },
    /// Alternatives, of which one is seen at a time. Only HTML draws it.
    Choices {
        /// It is unique in the document.
        name: String,
        legend: String,
        /// Each has its label.
        panels: Vec<(String, Vec<Block>)>,
        first_seen: usize,
    },
    /// Phases in proportion to their lengths. Only a terminal draws it.
    Bar(Vec<(Phase, f64)>),
    /// Markup from [`super::chart`], already escaped. Only HTML draws it.
    Figure(String),
    /// A part that HTML can link to and fold away. Elsewhere it is a heading and its blocks.
    Section {
        level: usize,
        title: String,
        anchor: String,
        open: bool,
        blocks: Vec<Block>,
    },
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    pub columns: Vec<TableColumn>,
    pub rows: Vec<Vec<String>>,
    /// For each row, the section that its first cell leads to.
    pub anchors: Vec<String>,
    /// The row that HTML sets off from the others.
    pub marked: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct TableColumn {
    pub title: String,
    pub numeric: bool,
}

impl Table {
    /// A title that starts with `>` is of a column of figures, set to the right.
    pub fn new<S: AsRef<str>>(
        titles: impl IntoIterator<Item = S>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Table {
        let column = |title: S| {
            let of_figures = title.as_ref().strip_prefix('>');
            TableColumn {
                title: of_figures.unwrap_or(title.as_ref()).into(),
                numeric: of_figures.is_some(),
            }
        };
        Table {
            columns: titles.into_iter().map(column).collect(),
            rows: rows.into_iter().collect(),
            ..Table::default()
        }
    }

    /// From rows in which each cell comes with its column's title, as [`Table::new`] takes it.
    pub fn of<'a, const N: usize>(rows: impl IntoIterator<Item = [(&'a str, String); N]>) -> Table {
        let mut rows = rows.into_iter().peekable();
        let first = rows.peek().into_iter().flatten();
        let titles: Vec<&str> = first.map(|&(title, _)| title).collect();
        Table::new(titles, rows.map(|row| row.map(|(_, cell)| cell).into()))
    }

    /// Without the columns in which every cell is empty.
    pub fn trimmed(mut self) -> Table {
        for place in (0..self.columns.len()).rev() {
            if !self.rows.is_empty() && self.rows.iter().all(|row| row[place].is_empty()) {
                self.remove_at(place);
            }
        }
        self
    }

    /// Takes away the column of this title, if there is one.
    pub fn remove(&mut self, title: &str) {
        if let Some(place) = self.columns.iter().position(|one| one.title == title) {
            self.remove_at(place);
        }
    }

    fn remove_at(&mut self, place: usize) {
        self.columns.remove(place);
        self.rows.iter_mut().for_each(|row| drop(row.remove(place)));
    }
}

/// An edit as plain lines, each after its mark.
pub(super) fn as_diff(lines: &[(ChangeTag, String)]) -> Block {
    let marked = lines.iter().map(|(tag, line)| format!("{tag} {line}\n"));
    Block::Code {
        language: "diff".into(),
        text: marked.collect(),
    }
}

/// A table with no rows shows as nothing.
impl From<Table> for Block {
    fn from(table: Table) -> Block {
        if table.rows.is_empty() {
            Block::Bullets(Vec::new())
        } else {
            Block::Table(table.trimmed())
        }
    }
}

/// Characters that move a cursor, or reorder the text around them.
pub(super) fn is_unruly(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with unruly characters spelled out.
pub(crate) fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unruly) {
        return text.into();
    }
    text.chars()
        .map(|letter| {
            if is_unruly(letter) {
                letter.escape_default().to_string()
            } else {
                letter.into()
            }
        })
        .collect()
}
