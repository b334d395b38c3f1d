//! Gzip as a stream.
//!
//! Inflating is most of the time that archives take. This port of libdeflate does it in three
//! quarters of zlib-rs's time, but has no `Read` of its own.

use std::io::{self, Read};

use streaming_libdeflate_rs::{
    LibdeflateDecompressResult as Outcome, LibdeflateGzipPushDecompressor,
};

/// Two of these and a block of lines fit in a core's own cache.
const BUFFER_BYTES: usize = 256 << 10;

/// Reads every member, and checks each one's CRC. A failure comes after all the text before it.
pub(super) struct Gzip<R> {
    packed: R,
    inflater: LibdeflateGzipPushDecompressor,
    /// How much of the inflater's output has been passed on.
    taken: usize,
    end: Option<io::Result<()>>,
}

impl<R: Read> Gzip<R> {
    pub fn new(packed: R) -> Gzip<R> {
        Gzip {
            packed,
            inflater: LibdeflateGzipPushDecompressor::new(BUFFER_BYTES),
            taken: 0,
            end: None,
        }
    }

    /// Fills the inflater's output, and returns whether more may follow.
    fn inflate(&mut self) -> io::Result<bool> {
        loop {
            match self
                .inflater
                .decompress()
                .map_err(|_| io::Error::other("not valid gzip to its end"))?
            {
                Outcome::MoreData => return Ok(true),
                Outcome::EndOfStream => return Ok(false),
                Outcome::NeedInput => match self.packed.read(self.inflater.input_space_mut())? {
                    0 => self.inflater.finish_input(),
                    bytes => self.inflater.commit_input(bytes),
                },
            }
        }
    }
}

impl<R: Read> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.taken == self.inflater.pending_output().len() {
            if let Some(end) = &mut self.end {
                return std::mem::replace(end, Ok(())).map(|()| 0);
            }
            self.inflater
                .consume_output(std::mem::take(&mut self.taken));
            self.end = match self.inflate() {
                Ok(true) => None,
                last => Some(last.map(drop)),
            };
        }
        (&self.inflater.pending_output()[self.taken..])
            .read(buffer)
            .inspect(|bytes| self.taken += bytes)
    }
}
