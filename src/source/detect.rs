//! Tells the formats apart by their first bytes, never by a file's name.

use std::io::Read;

use super::blocks::{self, Cut};
use super::open::{self, Peeked};
use super::sink::{Reader, Stop};
use super::{Input, Progress, avro, delimited, json, lines, log, parquet};
use crate::config::Definitions;

/// How much text is looked at.
pub(super) const HEAD_BYTES: usize = 64 << 10;

pub(super) fn read(input: &Input, reader: &Reader<'_>, progress: Progress<'_>) -> Result<(), Stop> {
    if let Some(why) = &input.fault {
        return Err(Stop { line: None, why: why.clone() });
    }
    let Peeked { head, whole } = open::inflated(&input.path, progress)?;
    match &head[..] {
        parquet::MAGIC => return parquet::read(whole, &input.path, reader),
        b"Obj\x01" => return avro::read(whole, reader),
        b"PK\x03\x04" => {
            reader.tally().near_miss = Some("it is a zip or a workbook: unpack it, or save it as CSV".into())
        }
        _ => {}
    }
    let Peeked { head, whole } = open::peek(open::decoded(whole), HEAD_BYTES);
    let text = String::from_utf8_lossy(&head);
    if text.trim().is_empty() && head.len() < HEAD_BYTES {
        // An export's empty shard, or an hour in which nothing was logged.
        reader.tally().formats.insert("empty");
    }
    match json::Framing::of(&text) {
        Some(json::Framing::Documents) => return json::read_documents(whole, &text, reader),
        Some(json::Framing::Lines) => return json::read_lines(whole, &text, reader),
        None => {}
    }
    // The commonest input by far is told first, and spared the other tests.
    if let Some(format) = log::archive_format(&text) {
        reader.tally().formats.insert(format);
        return blocks::each(whole, Cut::AnyLine, reader, log::scan);
    }
    if !text.contains('\n') && text.trim_end().contains('\r') {
        return Err(Stop::at(1, "its lines end in a carriage return alone: save it again with LF or CRLF"));
    }
    if let Some(read) = lines::reader_for(&text) {
        return read(whole, reader);
    }
    if Definitions::is_yaml(&text) {
        let mut yaml = String::new();
        whole.take(blocks::LONGEST_LINE as u64).read_to_string(&mut yaml)?;
        let definitions = Definitions::from_yaml(&yaml).map_err(|error| Stop::at(error.line, error.why))?;
        let mut tally = reader.tally();
        tally.formats.insert("worker-pools.yml");
        tally.lines += yaml.lines().count() as u64;
        tally.definitions.extend(definitions);
        return Ok(());
    }
    if let Some(layout) = delimited::Layout::of(&text, reader)? {
        return layout.read(whole, reader);
    }
    blocks::each(whole, Cut::AnyLine, reader, log::scan)
}
