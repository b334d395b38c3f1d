//! CSV and its kin, as BigQuery, a shell or a spreadsheet saves them.

use std::sync::LazyLock;

use csv::{ReaderBuilder, StringRecord, Terminator};
use regex::Regex;

use super::aligned::{self, Alignment};
use super::blocks::{self, Cut};
use super::clock::DateOrder;
use super::column::Column;
use super::fault::{Fault, Stop, quoted};
use super::header::Header;
use super::json::clock_for;
use super::lines::as_written;
use super::losses::{self, Loss};
use super::open::Stream;
use super::row::{Cell, Row};
use super::sink::{Reader, Sink};
use super::tables::TableFormat;
use crate::error::pattern;

const SEPARATORS: [u8; 4] = *b",\t;|";
/// How far down a header is looked for, under titles and blank rows.
const TITLE_ROWS: usize = 30;

/// How a line is parted into cells.
enum Parting {
    At(u8),
    Aligned(Alignment),
}

pub(super) struct Layout {
    parting: Parting,
    /// The header's line; 0 when the user gave the columns.
    header_line: u64,
    names: Vec<String>,
    header: Header,
    table: &'static TableFormat,
    order: Option<DateOrder>,
    has_bare_cells: bool,
    /// So a point in a number may part its thousands.
    has_decimal_commas: bool,
}

fn parser(text: &[u8], separator: u8, quoting: bool) -> csv::Reader<&[u8]> {
    // With only `\n` as the end, the parser's line numbers are those of a text editor.
    let mut builder = ReaderBuilder::new();
    builder
        .delimiter(separator)
        .quoting(quoting)
        .terminator(Terminator::Any(b'\n'))
        .has_headers(false)
        .flexible(true)
        .from_reader(text)
}

fn split(line: &str, separator: u8) -> Vec<String> {
    let cells = parser(line.as_bytes(), separator, true)
        .into_records()
        .next()
        .and_then(Result::ok)
        .unwrap_or_default();
    cells.iter().map(|cell| cell.trim().to_owned()).collect()
}

/// The lines that might be a header, each with its number and with the line under it.
fn first_lines(head: &str) -> impl Iterator<Item = (u64, &str, &str)> {
    let lines = (1..)
        .zip(head.lines())
        .zip(head.lines().skip(1).chain([""]));
    lines
        .map(|((number, line), next)| (number, line, next))
        .filter(|(_, line, _)| !line.trim().is_empty())
        .take(TITLE_ROWS)
}

/// Each of the first lines, cut at each separator that it has.
fn separated_rows(head: &str) -> impl Iterator<Item = (u8, u64, Vec<String>)> {
    first_lines(head).flat_map(|(number, line, _)| {
        let present = SEPARATORS
            .into_iter()
            .filter(move |&separator| line.contains(char::from(separator)));
        present.map(move |separator| (separator, number, split(line, separator)))
    })
}

/// Whether one of its first lines is the header of a table that is known.
pub(super) fn has_header(head: &str, reader: &Reader<'_>) -> bool {
    let formats = reader.formats;
    separated_rows(head).any(|(_, _, names)| {
        let header = formats.header(&names, reader.dialect);
        let is_event = || formats.markers.are_in(names.concat().as_bytes());
        formats
            .table(&header)
            .is_some_and(|table| table.is_specific() && !is_event())
    })
}

impl Layout {
    /// Finds the header and the separator, if the text is a table that is known.
    pub fn of(head: &str, reader: &Reader<'_>) -> Result<Option<Layout>, Stop> {
        let (formats, columns) = (reader.formats, &reader.dialect.columns);
        let layout = |parting, header_line: u64, names| {
            // The keys of a logged event can be the names of columns.
            let header = (1..)
                .zip(head.lines())
                .find(|&(number, _)| number == header_line);
            if header.is_some_and(|(_, line)| formats.markers.are_in(line.as_bytes())) {
                return None;
            }
            Layout::with(parting, header_line, names, head, reader)
        };
        let separated = || {
            separated_rows(head).find_map(|(separator, number, names)| {
                layout(Parting::At(separator), number, names)
            })
        };
        let aligned = || {
            first_lines(&as_written(head)).find_map(|(number, line, next)| {
                let alignment = Alignment::under(line, next);
                let names: Vec<String> = alignment
                    .cells(line)
                    .ok()?
                    .into_iter()
                    .map(str::to_owned)
                    .collect();
                // Any sentence has spaces, and may have a word or two that name columns.
                let header = formats.header(&names, reader.dialect);
                (2 * header.places.len() >= names.len() || aligned::is_rule(next))
                    .then(|| layout(Parting::Aligned(alignment), number, names))?
            })
        };
        let as_given = || {
            let fits = |cells: &[String]| {
                let has_spare_end = cells.last().is_some_and(String::is_empty);
                cells.len() == columns.len() || has_spare_end && cells.len() == columns.len() + 1
            };
            let spaced = first_lines(head)
                .take(1)
                .map(|(number, line, _)| (b' ', number, split(line, b' ')));
            let (separator, ..) = separated_rows(head)
                .chain(spaced)
                .find(|(_, _, cells)| fits(cells))?;
            layout(Parting::At(separator), 0, columns.clone())
        };
        let headerless = || {
            let mut barred = separated_rows(head)
                .take(4)
                .filter(|&(separator, ..)| separator == b'|');
            layout(
                Parting::At(b'|'),
                0,
                barred.find_map(|(_, _, cells)| formats.headerless(&cells))?,
            )
        };
        let found = separated()
            .or_else(aligned)
            .or_else(as_given)
            .or_else(headerless);
        if let Some(layout) = &found
            && let Some(column) = layout.header.twice
        {
            let why = format!(
                "two columns are named {}: remove or rename one",
                column.name()
            );
            return Err(Stop::at(layout.header_line, why));
        }
        Ok(found)
    }

    fn with(
        parting: Parting,
        header_line: u64,
        names: Vec<String>,
        head: &str,
        reader: &Reader<'_>,
    ) -> Option<Layout> {
        let formats = reader.formats;
        let header = formats.header(&names, reader.dialect);
        let Some(table) = formats.table(&header).filter(|table| table.is_specific()) else {
            let mut tally = reader.tally();
            tally.near_miss = tally
                .near_miss
                .take()
                .or_else(|| formats.near_miss(&header));
            return None;
        };
        // A spreadsheet that saved such a table again has quoted it.
        let has_bare_cells =
            table.has_bare_cells && matches!(parting, Parting::At(b'|')) && !head.starts_with('"');
        static DECIMAL_COMMA: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?m)(^|[;\t])[0-9.]+,[0-9]+([;\t]|\r?$)"));
        Some(Layout {
            has_decimal_commas: matches!(parting, Parting::At(b';' | b'\t'))
                && DECIMAL_COMMA.is_match(head),
            parting,
            header_line,
            names,
            header,
            table,
            order: clock_for(head, reader).order,
            has_bare_cells,
        })
    }

    pub fn read(&self, stream: Stream<'_>, reader: &Reader<'_>) -> Result<(), Stop> {
        reader.tally().formats.insert(self.table.format);
        reader.tally().supports = Some(self.table.supports);
        blocks::each(stream, Cut::OutsideQuotes, reader, |block, sink| {
            self.read_block(block, sink)
        })
    }

    fn read_block(&self, block: &[u8], sink: &mut Sink<'_>) -> Result<(), Stop> {
        sink.clock.order = self.order;
        let text = String::from_utf8_lossy(block);
        // Titles are dropped before the parser sees them, as they may hold a stray quote.
        let title_lines = (self.header_line + 1).saturating_sub(sink.line);
        let titles = text.split_inclusive('\n').take(title_lines as usize);
        let mut body = &text[titles.map(str::len).sum()..];
        sink.line += title_lines;
        match &self.parting {
            Parting::At(separator) => {
                while !body.is_empty() {
                    body = self.read_separated(body, *separator, sink)?;
                }
            }
            Parting::Aligned(alignment) => {
                for line in as_written(body).lines() {
                    self.read_aligned(line, alignment, sink)?;
                    sink.line += 1;
                }
            }
        }
        Ok(())
    }

    /// Reads up to the first line with a stray quote, and returns the text after that line.
    fn read_separated<'t>(
        &self,
        body: &'t str,
        separator: u8,
        sink: &mut Sink<'_>,
    ) -> Result<&'t str, Stop> {
        let first_line = sink.line;
        let mut rows = parser(body.as_bytes(), separator, !self.has_bare_cells);
        let (mut record, mut start) = (StringRecord::new(), 0);
        while rows.read_record(&mut record).map_err(Stop::damaged)? {
            let end = rows.position();
            let written = body[std::mem::replace(&mut start, end.byte() as usize)..start]
                .trim_start_matches('\n');
            sink.line =
                first_line + end.line() - 1 - bytecount::count(written.as_bytes(), b'\n') as u64;
            if record.as_slice().contains('\n') && self.has_stray_quote(written, &record, separator)
            {
                let (line, _) = written.split_once('\n').unwrap_or((written, ""));
                let opened = &line[line.rfind('"').unwrap_or(0)..];
                let why = format!(
                    "a quote is not closed, at {}: close it, or double it",
                    quoted(opened.trim_end())
                );
                sink.check(Err(why.into()))?;
                sink.line += 1;
                return Ok(&body[start - written.len() + line.len() + 1..]);
            }
            self.read_row(&record, written.ends_with('\n'), sink)?;
        }
        Ok("")
    }

    /// Whether a record that runs over several lines has swallowed rows. Only free text may do so.
    fn has_stray_quote(&self, written: &str, record: &StringRecord, separator: u8) -> bool {
        let runs_on = |cell: &&str| cell.contains('\n');
        let is_free_text = |column: Column| [Column::Message, Column::Label].contains(&column);
        let in_a_field = self.header.places.iter().any(|&(column, place)| {
            !is_free_text(column) && record.get(place).is_some_and(|cell| runs_on(&cell.trim()))
        });
        let is_closed = |cell: &str| {
            written.contains(&format!(
                "\"{}\"",
                cell.trim_end_matches('\r').replace('"', "\"\"")
            ))
        };
        let is_a_row =
            |line: &str| bytecount::count(line.as_bytes(), separator) + 1 == self.names.len();
        in_a_field || !record.iter().filter(runs_on).all(is_closed) || written.lines().all(is_a_row)
    }

    fn read_aligned(
        &self,
        line: &str,
        alignment: &Alignment,
        sink: &mut Sink<'_>,
    ) -> Result<(), Stop> {
        if line.trim().is_empty() || aligned::is_rule(line) {
            return Ok(());
        }
        let cells = match alignment.cells(line) {
            Ok(cells) => cells,
            Err(fault) => return sink.check(Err(fault)),
        };
        for &(column, place) in &self.header.places {
            if alignment.is_cut(place, cells[place]) && !self.table.may_be_cut.contains(&column) {
                return sink.check(Err(aligned::cut_short(&self.names[place], cells[place])));
            }
        }
        self.read_row(&cells.into(), true, sink)
    }

    fn refuse_grouping(&self, record: &StringRecord) -> Result<(), Fault> {
        use Column::*;
        static GROUPED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[1-9][0-9]{0,2}\.[0-9]{3}$"));
        let amounts = [
            Duration,
            Uptime,
            Cost,
            Wall,
            Cpu,
            Cores,
            Pending,
            RequestedBytes,
            PeakBytes,
            Rss,
            Swap,
        ];
        let places = self
            .header
            .places
            .iter()
            .filter(|(column, _)| amounts.contains(column));
        let mut cells =
            places.filter_map(|&(column, place)| Some((column, record.get(place)?.trim())));
        cells
            .find(|(_, cell)| GROUPED.is_match(cell))
            .map_or(Ok(()), |(column, cell)| {
                Err(Fault::File(format!(
                    "{} {} may have a thousands separator, as the file has decimal commas: save \
                 numbers with no grouping",
                    column.name(),
                    quoted(cell)
                )))
            })
    }

    fn read_row(
        &self,
        record: &StringRecord,
        finished: bool,
        sink: &mut Sink<'_>,
    ) -> Result<(), Stop> {
        let cell = |place: usize| record.get(place).unwrap_or_default().trim();
        let is_blank =
            (0..record.len()).all(|place| cell(place).is_empty() || aligned::is_rule(cell(place)));
        // Shards joined with `cat` repeat their header.
        let is_header = self
            .header
            .places
            .iter()
            .all(|&(_, place)| cell(place).trim_start_matches('\u{feff}') == self.names[place]);
        if is_blank || is_header {
            return Ok(());
        }
        let width = self.names.len();
        let is_name = |place: usize| {
            self.names
                .iter()
                .any(|name| name == cell(place).trim_start_matches('\u{feff}'))
        };
        if !cell(0).is_empty() && (0..record.len().min(3)).all(is_name) && record.len() > 1 {
            let why = "here is a second header, with other columns or in another order: give \
                       each table as a file of its own";
            return Err(Stop::at(sink.line, why));
        }
        if self.has_decimal_commas {
            sink.check(self.refuse_grouping(record))?;
        }
        if record.len() < width && losses::is_complaint(cell(0)) {
            let why = format!("an error stands among the rows: {}", quoted(cell(0)));
            sink.reject(why, Loss::service_error(cell(0)));
            return Ok(());
        }
        if is_decoration(record, sink.tally.rows == 0) {
            sink.tally.passed_over += 1;
            return Ok(());
        }
        let ends_in_name =
            self.has_bare_cells && self.header.places.contains(&(Column::Program, width - 1));
        let overfull = !ends_in_name && (width..record.len()).any(|place| !cell(place).is_empty());
        // People leave out empty cells at the end of a row. A scheduler's own tool does not.
        if overfull || (!finished || self.has_bare_cells) && record.len() < width {
            let why = format!(
                "the row has {} cells and the header {width}: is it cut short, or wrongly quoted?",
                record.len()
            );
            return sink.check(Err(Fault::Line(why)));
        }
        let cells: Vec<_> = self
            .header
            .places
            .iter()
            .map(|&(column, place)| (column, Cell::text(cell(place))))
            .collect();
        self.table.read_row(&Row::new(&cells), sink)
    }
}

/// A row that a person or a page adds: a code fence, a total, or units under the header.
fn is_decoration(record: &StringRecord, is_first: bool) -> bool {
    let first = record.get(0).unwrap_or_default().trim();
    let has = |test: fn(char) -> bool| record.iter().any(|cell| cell.contains(test));
    let is_total = ["total", "totals", "grand total"]
        .iter()
        .any(|word| first.eq_ignore_ascii_case(word));
    let is_blank = |cell: &&str| cell.trim().is_empty();
    first.starts_with("```")
        || is_total
            && !has(|letter| letter == ':')
            && record.iter().filter(is_blank).count() * 4 >= record.len()
        || is_first && record.len() > 1 && !has(|letter| letter.is_ascii_digit() || letter == '#')
}
