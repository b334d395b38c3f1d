//! CSV and its kin, as BigQuery, a shell or a spreadsheet saves them.

use csv::{ByteRecord, ReaderBuilder, Terminator};

use super::blocks::{self, Cut};
use super::clock::{Clock, DateOrder};
use super::column::Column;
use super::fault::{Fault, Stop};
use super::format::Formats;
use super::header::Header;
use super::open::Stream;
use super::row::{Cell, Row};
use super::sink::{Reader, Sink};
use super::tables::TableFormat;

const SEPARATORS: [u8; 4] = *b",\t;|";
/// How far down a header is looked for, under titles and blank rows.
const TITLE_ROWS: usize = 30;

pub(super) struct Layout {
    separator: u8,
    /// The header's line; 0 when the user gave the columns.
    header_line: u64,
    names: Vec<String>,
    header: Header,
    table: &'static TableFormat,
    formats: &'static Formats,
    order: Option<DateOrder>,
    starts_quoted: bool,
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

impl Layout {
    /// Finds the header and the separator, if the text is a table that is known.
    pub fn of(
        head: &str,
        formats: &'static Formats,
        reader: &Reader<'_>,
    ) -> Result<Option<Layout>, Stop> {
        let dialect = reader.dialect;
        let layout = |separator, header_line, names: Vec<String>| {
            let header = Header::new(&names, dialect, &formats.own_columns);
            let Some(table) = formats.table(&header).filter(|table| table.is_specific()) else {
                let mut tally = reader.tally();
                tally.near_miss = tally
                    .near_miss
                    .take()
                    .or_else(|| formats.near_miss(&header));
                return None;
            };
            let mut clock = Clock {
                zone: None,
                order: dialect.date_order,
            };
            clock.learn_order(head);
            Some(Layout {
                separator,
                header_line,
                names,
                header,
                table,
                formats,
                order: clock.order,
                starts_quoted: head.starts_with('"'),
            })
        };
        let rows = || {
            let lines = (1..)
                .zip(head.lines())
                .filter(|(_, line)| !line.trim().is_empty())
                .take(TITLE_ROWS);
            lines.flat_map(|(number, line)| {
                let present = SEPARATORS
                    .into_iter()
                    .filter(move |&separator| line.contains(char::from(separator)));
                present.map(move |separator| (separator, number, split(line, separator)))
            })
        };
        let found = rows()
            .find_map(|(separator, number, names)| layout(separator, number, names))
            .or_else(|| {
                let (separator, ..) = rows().find(|(_, _, cells)| {
                    cells.len() == dialect.columns.len()
                        || cells.split_last().is_some_and(|(last, rest)| {
                            last.is_empty() && rest.len() == dialect.columns.len()
                        })
                })?;
                layout(separator, 0, dialect.columns.clone())
            });
        let found = found.or_else(|| {
            let mut barred = rows().take(4).filter(|&(separator, ..)| separator == b'|');
            let names = barred.find_map(|(_, _, cells)| formats.headerless(&cells))?;
            layout(b'|', 0, names)
        });
        match found {
            Some(Layout {
                header:
                    Header {
                        twice: Some(column),
                        ..
                    },
                header_line,
                ..
            }) => Err(Stop::at(
                header_line,
                format!(
                    "two columns are named {}: remove or rename one",
                    column.name()
                ),
            )),
            found => Ok(found),
        }
    }

    /// A spreadsheet that saved such a table again has quoted it.
    fn has_bare_cells(&self) -> bool {
        self.table.has_bare_cells && self.separator == b'|' && !self.starts_quoted
    }

    pub fn read(&self, stream: Stream<'_>, reader: &Reader<'_>) -> Result<(), Stop> {
        reader.tally().formats.insert(self.table.format);
        blocks::each(stream, Cut::OutsideQuotes, reader, |block, sink| {
            self.read_block(block, sink)
        })
    }

    fn read_block(&self, block: &[u8], sink: &mut Sink<'_>) -> Result<(), Stop> {
        sink.clock.order = self.order;
        let text = String::from_utf8_lossy(block);
        // Titles are dropped before the parser sees them, as they may hold a stray quote.
        let title_lines = (self.header_line + 1).saturating_sub(sink.line);
        let body = &text[text
            .split_inclusive('\n')
            .take(title_lines as usize)
            .map(str::len)
            .sum()..];
        let first_line = sink.line + title_lines;
        let mut rows = parser(body.as_bytes(), self.separator, !self.has_bare_cells());
        let mut record = ByteRecord::new();
        while rows.read_byte_record(&mut record).map_err(Stop::damaged)? {
            let end = rows.position();
            let finished = body.as_bytes()[..end.byte() as usize].ends_with(b"\n");
            sink.line = first_line + end.line() - 1 - u64::from(finished);
            self.read_row(&record, finished, sink)?;
        }
        Ok(())
    }

    fn read_row(
        &self,
        record: &ByteRecord,
        finished: bool,
        sink: &mut Sink<'_>,
    ) -> Result<(), Stop> {
        let cell = |place: usize| {
            std::str::from_utf8(record.get(place).unwrap_or_default())
                .unwrap_or_default()
                .trim()
        };
        let is_blank = (0..record.len()).all(|place| cell(place).is_empty());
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
        let ends_in_name =
            self.has_bare_cells() && self.header.places.contains(&(Column::Program, width - 1));
        let overfull = !ends_in_name && (width..record.len()).any(|place| !cell(place).is_empty());
        if overfull || !finished && record.len() < width {
            let why = format!(
                "the row has {} cells and the header {width}: is it cut short, or wrongly quoted?",
                record.len()
            );
            return sink.check(Err(Fault::Line(why)));
        }
        let runs_on = |&&(column, place): &&(Column, usize)| {
            column != Column::Message && column != Column::Label && cell(place).contains('\n')
        };
        if let Some((column, _)) = self.header.places.iter().find(runs_on) {
            return Err(Stop::at(
                sink.line,
                format!(
                    "{} runs over several lines: a quote above is not closed",
                    column.name()
                ),
            ));
        }
        let cells: Vec<_> = self
            .header
            .places
            .iter()
            .map(|&(column, place)| (column, Cell::text(cell(place))))
            .collect();
        self.formats.read_row(self.table, &Row::new(&cells), sink)
    }
}
