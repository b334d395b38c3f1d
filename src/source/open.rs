//! The one place that opens, inflates and decodes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::GzDecoder;

use super::walk::Input;

/// The inflater is slow at the start of each call, so it is given enough to fill a block in one.
const PACKED_BYTES: usize = 256 << 10;

/// Told of every further byte taken from the inputs.
pub(crate) type Progress<'a> = &'a (dyn Fn(u64) + Sync);

pub(super) type Stream<'a> = Box<dyn Read + 'a>;

/// A stream, with a copy of its first bytes.
pub(super) struct Peeked<'a> {
    pub head: Vec<u8>,
    pub whole: Stream<'a>,
}

/// A failure while peeking is put off until the bytes before it have been read.
pub(super) fn peek(mut stream: Stream<'_>, bytes: usize) -> Peeked<'_> {
    let mut head = Vec::with_capacity(bytes);
    let rest = match stream.by_ref().take(bytes as u64).read_to_end(&mut head) {
        Ok(_) => stream,
        Err(error) => Box::new(Failed(error)),
    };
    Peeked {
        whole: Box::new(Cursor::new(head.clone()).chain(rest)),
        head,
    }
}

/// The input's bytes, inflated if they are gzip or zstd.
pub(super) fn inflated<'a>(input: &Input, progress: Progress<'a>) -> io::Result<Peeked<'a>> {
    let raw: Stream<'_> = match input.blemish {
        _ if input.path == Path::new("-") => Box::new(io::stdin()),
        Some(blemish) => blemish.open(&input.path)?,
        None => Box::new(File::open(&input.path)?),
    };
    let Peeked { head, whole } = peek(Box::new(Counted { raw, progress }), 4);
    let stream: Stream<'_> = match head[..] {
        [0x1f, 0x8b, ..] => {
            let packed = BufReader::with_capacity(PACKED_BYTES, whole);
            Box::new(GzipMembers(Some(GzDecoder::new(packed))))
        }
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
            Box::new(zstd::Decoder::new(whole)?)
        }
        _ => whole,
    };
    Ok(peek(stream, 4))
}

/// The stream as UTF-8, going by its byte order mark.
pub(super) fn decoded(stream: Stream<'_>) -> Stream<'_> {
    Box::new(
        DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(stream),
    )
}

/// A text whose lines end in a carriage return alone, as Excel for the Mac can save it.
pub(super) struct MacLines<'a>(pub Stream<'a>);

impl Read for MacLines<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.0.read(buffer)?;
        for end in buffer[..bytes].iter_mut().filter(|byte| **byte == b'\r') {
            *end = b'\n';
        }
        Ok(bytes)
    }
}

/// Gzip files run together. As `gzip` does, it passes over the zeroes that fill the last block of a copy.
struct GzipMembers<'a>(Option<GzDecoder<BufReader<Stream<'a>>>>);

impl Read for GzipMembers<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const LARGEST_BLOCK: u64 = 1 << 20;
        while let Some(member) = &mut self.0 {
            let bytes = member.read(buffer)?;
            if bytes > 0 || buffer.is_empty() {
                return Ok(bytes);
            }
            let Some(mut rest) = self.0.take().map(GzDecoder::into_inner) else {
                break;
            };
            if rest.fill_buf()?.first().is_some_and(|&first| first != 0) {
                self.0 = Some(GzDecoder::new(rest));
                continue;
            }
            let mut padding = Vec::new();
            rest.take(LARGEST_BLOCK).read_to_end(&mut padding)?;
            if padding.len() as u64 == LARGEST_BLOCK || padding.iter().any(|&byte| byte != 0) {
                return Err(io::Error::new(
                    io::ErrorKind::InvalidData,
                    "zeroes in place of gzip",
                ));
            }
        }
        Ok(0)
    }
}

struct Counted<'a> {
    raw: Stream<'a>,
    progress: Progress<'a>,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.raw
            .read(buffer)
            .inspect(|&bytes| (self.progress)(bytes as u64))
    }
}

struct Failed(io::Error);

impl Read for Failed {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(self.0.kind(), self.0.to_string()))
    }
}
