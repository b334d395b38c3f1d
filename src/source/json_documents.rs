//! JSON that is not cut into lines: arrays and objects of any size.

use std::fmt;
use std::io::{self, BufReader, Read};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Deserializer, Value};

use super::fault::Stop;
use super::format::Formats;
use super::json::{clock_for, complaint, read_record};
use super::open::Stream;
use super::sink::{Reader, Sink};

/// A top-level array is streamed, but each of its items, and any other document, is held whole.
const LARGEST_VALUE: usize = 256 << 20;

pub(super) fn read(
    stream: Stream<'_>,
    head: &str,
    formats: &Formats,
    reader: &Reader<'_>,
) -> Result<(), Stop> {
    let held = AtomicUsize::new(0);
    let mut parser = Deserializer::from_reader(BufReader::new(Bounded {
        stream,
        held: &held,
    }));
    reader.with_sink(|sink| {
        sink.clock = clock_for(head, reader);
        let mut top = Top {
            sink,
            formats,
            held: &held,
            stop: None,
        };
        while parser.end().is_err() {
            if let Err(error) = (&mut top).deserialize(&mut parser) {
                return Err(match top.stop {
                    Some(stop) => stop,
                    None if error.is_io() => io::Error::from(error).into(),
                    None => Stop::at(
                        error.line() as u64,
                        format!("{}: export it again", complaint(&error)),
                    ),
                });
            }
        }
        if top.sink.line == 0 {
            top.sink.recognise("empty");
        }
        Ok(())
    })
}

/// Fails once the value being read has passed the limit.
struct Bounded<'a> {
    stream: Stream<'a>,
    held: &'a AtomicUsize,
}

impl Read for Bounded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.held.load(Relaxed) > LARGEST_VALUE {
            let why = format!(
                "has a JSON value over the limit of {} MiB: export it as JSON lines",
                LARGEST_VALUE >> 20
            );
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
        }
        let bytes = self.stream.read(buffer)?;
        self.held.fetch_add(bytes, Relaxed);
        Ok(bytes)
    }
}

/// Visits a top-level value, handing on an array's items one at a time.
struct Top<'a, 'b> {
    sink: &'a mut Sink<'b>,
    formats: &'a Formats,
    held: &'a AtomicUsize,
    stop: Option<Stop>,
}

impl Top<'_, '_> {
    fn take<E: de::Error>(&mut self, value: &Value) -> Result<(), E> {
        self.held.store(0, Relaxed);
        self.sink.line += 1;
        self.sink.tally.lines += 1;
        self.stop = read_record(value, self.formats, self.sink).err();
        self.sink.records.shed_repeats();
        if self.stop.is_some() {
            Err(E::custom("stopped"))
        } else {
            Ok(())
        }
    }
}

impl<'de> DeserializeSeed<'de> for &mut Top<'_, '_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Top<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<Value>()? {
            self.take(&item)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<(), A::Error> {
        self.take(&Value::deserialize(MapAccessDeserializer::new(object))?)
    }
}
