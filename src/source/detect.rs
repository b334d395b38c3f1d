//! Tells the formats apart by their first bytes, never by a file's name.

use std::io::Read;

use super::fault::Stop;
use super::format::ConfigFormat;
use super::ledger::Ledger;
use super::losses::{self, Loss};
use super::open::{self, Peeked, Progress, Stream};
use super::sink::Reader;
use super::walk::Input;
use super::{avro, delimited, json, json_documents, json_objects, log, parquet};
use crate::flaw::Spoils;

/// How much text is looked at.
pub(super) const HEAD_BYTES: usize = 64 << 10;
/// How far a log's first line is looked for, behind a banner or other services' lines.
const LONG_HEAD_BYTES: usize = 1 << 20;

pub(super) fn read(input: &Input, reader: &Reader<'_>, progress: Progress<'_>) -> Result<(), Stop> {
    if let Some(why) = &input.fault {
        return Err(Stop::of_file(why));
    }
    let Peeked { head, whole } = open::inflated(input, progress)?;
    match &head[..] {
        parquet::MAGIC => return parquet::read(whole, input, reader),
        b"Obj\x01" => return avro::read(whole, reader),
        b"PK\x03\x04" => {
            reader.tally().near_miss =
                Some("it is a zip or a workbook: unpack it, or save it as CSV".into());
            return Ok(());
        }
        [0xfd, b'7', b'z', b'X']
        | [b'B', b'Z', b'h', b'1'..=b'9']
        | [0x04, 0x22, 0x4d, 0x18]
        | [b'7', b'z', 0xbc, 0xaf]
        | [0x1f, 0x9d, ..] => {
            // A rotated log is a part of the export, so it is not merely skipped.
            return Err(Stop::of_file(
                "is compressed with xz, bzip2, lz4, 7-Zip or compress: unpack it, or pack it with gzip or zstd",
            ));
        }
        _ => {}
    }
    let Peeked { head, whole } = match open::peek(open::decoded(whole), HEAD_BYTES) {
        text if text.head.contains(&b'\r') && !text.head.contains(&b'\n') => {
            open::peek(Box::new(open::MacLines(text.whole)), HEAD_BYTES)
        }
        text => text,
    };
    if head.get(257..262) == Some(b"ustar") {
        reader.tally().near_miss =
            Some("it is a tar archive: unpack it, and give the folder".into());
        return Ok(());
    }
    let text = String::from_utf8_lossy(&head);
    if text.trim().is_empty() && head.len() < HEAD_BYTES {
        // An export's empty shard, or an hour in which nothing was logged.
        reader.tally().formats.insert("empty");
    }
    // The commonest input by far is told first, and spared the other tests.
    if let Some(format) = log::archive_format(&text) {
        reader.tally().formats.insert(format);
        return log::read(whole, reader);
    }
    if Ledger::is_in(&text) {
        let ledger = Ledger::read(whole, &input.path)?;
        let mut tally = reader.tally();
        tally.formats.insert("ledger");
        tally.ledger = Some(Box::new(ledger));
        return Ok(());
    }
    let (formats, framing) = (reader.formats, json::Framing::of(&text));
    // A cell can quote a log, or a config file.
    let is_table = framing.is_none() && delimited::has_header(&text, reader);
    if !is_table && let Some(lines) = formats.line_reader(&text) {
        return (lines.read)(whole, reader);
    }
    let is_json = framing.is_some() || text.trim_start().starts_with("[[");
    if let Some(&format) = formats
        .objects
        .iter()
        .find(|format| is_json && (format.recognises)(&text))
    {
        return json_objects::read(whole, format, reader);
    }
    let configs = if framing.is_some() {
        &formats.json_configs
    } else {
        &formats.configs
    };
    let config = configs
        .iter()
        .find(|config| !is_table && (config.recognises)(&text));
    match framing.filter(|_| config.is_none()) {
        Some(json::Framing::Documents) => {
            return json_documents::read(whole, &text, reader);
        }
        Some(json::Framing::Lines) if text.contains("\"__REALTIME_TIMESTAMP\"") => {
            return read_log(whole, true, reader);
        }
        Some(json::Framing::Lines) => return json::read_lines(whole, &text, reader),
        None => {}
    }
    if let Some(config) = config {
        return read_config(config, whole, reader);
    }
    if let Some(layout) = delimited::Layout::of(&text, reader)? {
        return layout.read(whole, reader);
    }
    if is_json_under_a_remark(&text) {
        reader.tally().near_miss =
            Some("it is JSON under a comment or a Markdown fence: remove those lines".into());
    }
    if losses::is_complaint(&text) {
        let words = text.trim_start().lines().next().unwrap_or_default();
        reader.with_sink(|sink| sink.note_stray(None, Loss::service_error(words)));
        reader.tally().is_error_page = true;
    }
    read_log(whole, false, reader)
}

fn is_json_under_a_remark(text: &str) -> bool {
    text.split_once('\n').is_some_and(|(first, rest)| {
        ["```", "//", "#"]
            .iter()
            .any(|mark| first.starts_with(mark))
            && json::Framing::of(rest).is_some()
    })
}

fn read_config(config: &ConfigFormat, stream: Stream<'_>, reader: &Reader<'_>) -> Result<(), Stop> {
    // No hour or wait rests on it.
    reader.tally().supports = Some(Spoils::NONE);
    let text = config_text(stream)?;
    let definitions = (config.read)(&text)?;
    let mut tally = reader.tally();
    tally.formats.insert(config.name);
    tally.lines += text.lines().count() as u64;
    tally.definitions.extend(definitions);
    Ok(())
}

/// A config file is read whole or not at all, as a part of one could pass for the whole.
fn config_text(stream: Stream<'_>) -> Result<String, Stop> {
    const MOST_BYTES: usize = 16 << 20;
    let mut bytes = Vec::new();
    stream.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MOST_BYTES {
        let why = "is a config file of over 16 MiB: keep only the pools that you ask about";
        return Err(Stop::of_file(why));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A text whose start has shown no format.
fn read_log(stream: Stream<'_>, is_json: bool, reader: &Reader<'_>) -> Result<(), Stop> {
    let formats = reader.formats;
    let Peeked { head, whole } = open::peek(stream, LONG_HEAD_BYTES);
    let text = String::from_utf8_lossy(&head);
    if !formats.markers.are_in(&head)
        && let Some(lines) = formats.line_reader(&text)
    {
        return (lines.read)(whole, reader);
    }
    if is_json || formats.json_log_in(&text).is_some() {
        return json::read_lines(whole, &text, reader);
    }
    // The settings can come after much else, as in a file of many manifests.
    let may_be_config =
        (HEAD_BYTES..LONG_HEAD_BYTES).contains(&head.len()) && !formats.markers.are_in(&head);
    match formats
        .configs
        .iter()
        .find(|config| may_be_config && (config.recognises)(&text))
    {
        Some(config) => read_config(config, whole, reader),
        None => log::read(whole, reader),
    }
}
