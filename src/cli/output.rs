//! Results to standard output; progress, warnings and errors to standard error.

use std::io::{self, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::{Value, json};

use crate::Error;
use crate::render::terminal::Screen;
use crate::render::{Block, csv, json, markdown, terminal, view, visible};
use crate::report::Inputs;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub(super) enum Format {
    #[default]
    Table,
    Json,
    Csv,
    Markdown,
    Prometheus,
}

/// One result, in each of the forms that can be asked for.
pub(super) struct Shown {
    /// An object. Its first key lists the entries that CSV shows, unless `rows` gives others.
    pub json: Value,
    pub rows: Option<Vec<Value>>,
    /// One of [`csv_headers`](crate::render::csv_headers).
    pub header: String,
    pub blocks: Vec<Block>,
    pub metrics: String,
}

impl Shown {
    pub fn new(key: &str, entries: &impl Serialize, header: String, blocks: Vec<Block>) -> Shown {
        Shown {
            json: json!({ key: entries }),
            rows: None,
            header,
            blocks,
            metrics: String::new(),
        }
    }

    pub fn print(mut self, format: Format, inputs: &Inputs) -> Result<(), Error> {
        let complete = inputs.is_complete();
        if !complete {
            self.blocks
                .insert(0, Block::Warning(view::inputs::INCOMPLETE.into()));
        }
        print(&match format {
            Format::Table => terminal::render(&self.blocks, screen().width),
            Format::Markdown => markdown::render(&self.blocks),
            Format::Prometheus => self.metrics + &crate::render::prometheus::inputs(inputs),
            Format::Json => {
                self.json["complete"] = complete.into();
                self.json["inputs"] = json!(inputs);
                json::render(&self.json)
            }
            Format::Csv => {
                let listed = || self.json.as_object()?.values().next()?.as_array().cloned();
                let mut rows = self.rows.or_else(listed).unwrap_or_default();
                rows.iter_mut()
                    .filter(|_| !complete)
                    .for_each(|row| row["incomplete"] = true.into());
                csv::render(&(self.header + " incomplete"), &rows)
            }
        })
    }
}

/// One row for each item of each entry's list, led by the entry's `keys`.
pub(super) fn unnest(entries: &Value, keys: &[&str], list: &str) -> Vec<Value> {
    let mut rows = Vec::new();
    for entry in entries.as_array().into_iter().flatten() {
        for item in entry[list].as_array().into_iter().flatten() {
            let lead = keys.iter().map(|&key| (key.to_owned(), entry[key].clone()));
            let own = item.as_object().cloned().unwrap_or_default();
            rows.push(Value::Object(lead.chain(own).collect()));
        }
    }
    rows
}

/// `COLUMNS` and `LINES`, or else the terminal's own size. In a pipe or a file, tables are left whole,
/// and an answer has 24 lines to itself.
pub(super) fn screen() -> Screen {
    let asked = |name| std::env::var(name).ok()?.parse().ok();
    let own = terminal_size::terminal_size_of(io::stdout());
    let (width, height) = own.map_or((160, 28), |(width, height)| (width.0, height.0));
    Screen {
        width: asked("COLUMNS").unwrap_or(width.into()),
        height: asked("LINES").unwrap_or(height.into()),
    }
}

/// Colours are kept only for a terminal that wants them. A closed pipe is no error.
pub(super) fn print(text: &str) -> Result<(), Error> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::Failed(format!(
            "the output cannot be written: {error}"
        ))),
        _ => Ok(()),
    }
}

fn say(text: &str) {
    // There is nowhere left to report a failure to write this.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

pub(super) fn note(text: &str) {
    say(&format!("{}\n", visible(text)));
}

pub(super) fn notes(blocks: &[Block]) {
    say(&terminal::render(blocks, screen().width));
}

fn labelled(label: &str, style: Style, text: &str) {
    say(&format!("{style}{label}:{style:#} {}\n", visible(text)));
}

pub(super) fn warning(text: &str) {
    labelled("warning", AnsiColor::Yellow.on_default().bold(), text);
}

pub(super) fn error(text: &str) {
    labelled("error", AnsiColor::Red.on_default().bold(), text);
}

/// Drawn only on a terminal, and gone when dropped.
pub(super) fn progress(doing: &'static str, length: u64, quiet: bool) -> ProgressBar {
    let bar = if quiet {
        ProgressBar::hidden()
    } else {
        ProgressBar::new(length)
    };
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}% {elapsed}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style)
        .with_message(doing)
        .with_finish(ProgressFinish::AndClear)
}

/// Replaces a file in one step, so that whatever serves or attaches it never sees half of one.
pub(super) fn save(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    let draft = path.with_file_name(format!(
        ".{}.{}",
        path.file_name().unwrap_or_default().display(),
        std::process::id()
    ));
    let saved = std::fs::write(&draft, contents).and_then(|()| std::fs::rename(&draft, path));
    saved
        .inspect_err(|_| drop(std::fs::remove_file(&draft)))
        .map_err(unwritable(path))
}

/// A file that is not there is no failure.
pub(super) fn remove(path: &Path) -> Result<(), Error> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(unwritable(path)(error)),
        _ => Ok(()),
    }
}

pub(super) fn make_folder(path: &Path) -> Result<(), Error> {
    std::fs::create_dir_all(path).map_err(unwritable(path))
}

pub(super) fn unwritable(path: &Path) -> impl Fn(io::Error) -> Error + '_ {
    move |error| Error::Failed(format!("{}: cannot be written: {error}", path.display()))
}

/// A file that a flag names.
pub(super) fn load(path: &Path) -> Result<Vec<u8>, Error> {
    std::fs::read(path)
        .map_err(|error| Error::Failed(format!("{}: cannot be read: {error}", path.display())))
}
