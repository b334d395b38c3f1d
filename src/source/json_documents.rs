//! JSON that is not cut into lines: arrays and objects of any size.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read};

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Deserializer, Map, Value};

use super::fault::Stop;
use super::json::{MOST_VALUES, clock_for, complaint, read_value, too_many_values, values_in};
use super::open::Stream;
use super::sink::{Reader, Sink};

/// Lists at the top of a document are read in batches. Any other value is held whole.
const LARGEST_VALUE: usize = 256 << 20;
const BATCH: Weight = Weight {
    bytes: 16 << 20,
    values: 200_000,
};

/// Of the text that has been parsed and not yet read.
#[derive(Clone, Copy, Default)]
struct Weight {
    bytes: usize,
    values: usize,
}

impl Weight {
    fn plus(self, other: Weight) -> Weight {
        Weight {
            bytes: self.bytes + other.bytes,
            values: self.values + other.values,
        }
    }

    fn less(self, other: Weight) -> Weight {
        Weight {
            bytes: self.bytes - other.bytes,
            values: self.values - other.values,
        }
    }

    fn passes(self, limit: Weight) -> bool {
        self.bytes > limit.bytes || self.values > limit.values
    }
}

pub(super) fn read(stream: Stream<'_>, head: &str, reader: &Reader<'_>) -> Result<(), Stop> {
    let held = Cell::default();
    let mut parser = Deserializer::from_reader(BufReader::new(Bounded {
        stream,
        held: &held,
        mark_bytes_left: 0,
        follows_document: false,
    }));
    reader.with_sink(|sink| {
        sink.clock = clock_for(head, reader);
        let mut top = Top {
            sink,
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
    held: &'a Cell<Weight>,
    mark_bytes_left: u8,
    /// The last byte was one that a document can end with.
    follows_document: bool,
}

impl Bounded<'_> {
    /// Files that were joined each bring their own byte order mark.
    fn blank_marks(&mut self, text: &mut [u8]) {
        let has_none = self.mark_bytes_left == 0 && memchr::memchr(0xef, text).is_none();
        let first = if has_none {
            text.len().saturating_sub(1)
        } else {
            0
        };
        for place in first..text.len() {
            // Within a text, a bracket can stand before another letter that starts as a mark does.
            let may_be_mark = b"\xef\xbb\xbf".starts_with(&text[place..text.len().min(place + 3)]);
            if self.follows_document && may_be_mark {
                self.mark_bytes_left = 3;
            }
            self.follows_document = matches!(text[place], b'\n' | b']' | b'}');
            if self.mark_bytes_left > 0 {
                (text[place], self.mark_bytes_left) = (b' ', self.mark_bytes_left - 1);
            }
        }
    }
}

impl Read for Bounded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let held = self.held.get();
        if held.values > MOST_VALUES {
            return Err(io::Error::new(
                io::ErrorKind::FileTooLarge,
                too_many_values(),
            ));
        }
        if held.bytes > LARGEST_VALUE {
            let why = format!(
                "has a JSON value over the limit of {} MiB: export it as JSON lines",
                LARGEST_VALUE >> 20
            );
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
        }
        let bytes = self.stream.read(buffer)?;
        self.blank_marks(&mut buffer[..bytes]);
        self.held.set(held.plus(Weight {
            bytes,
            values: values_in(&buffer[..bytes]),
        }));
        Ok(bytes)
    }
}

/// Visits a top-level value, handing on an array's items one at a time.
struct Top<'a, 'b> {
    sink: &'a mut Sink<'b>,
    held: &'a Cell<Weight>,
    stop: Option<Stop>,
}

impl Top<'_, '_> {
    /// A whole document, or an item of a top-level array.
    fn take<E: de::Error>(&mut self, value: &Value, read_before: usize) -> Result<(), E> {
        self.held.take();
        self.sink.tally.lines += 1;
        self.sink.note_document(value, read_before);
        self.read(value)
    }

    fn read<E: de::Error>(&mut self, value: &Value) -> Result<(), E> {
        self.stop = read_value(value, self.sink).err();
        self.sink.shed_repeats();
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
            self.sink.line += 1;
            self.take(&item, 0)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        self.sink.line += 1;
        let mut document = Document {
            top: self,
            members: Map::new(),
            frame: Weight::default(),
            read_before: 0,
        };
        while let Some(key) = members.next_key::<String>()? {
            let before = document.top.held.get();
            let value = members.next_value_seed(Member {
                document: &mut document,
                key: &key,
            })?;
            if !value.is_array() {
                document.frame = document.frame.plus(document.top.held.get().less(before));
            }
            document.members.insert(key, value);
        }
        document
            .top
            .take(&document.members.into(), document.read_before)
    }
}

/// A top-level object, as far as it has been parsed.
struct Document<'t, 'a, 'b> {
    top: &'t mut Top<'a, 'b>,
    members: Map<String, Value>,
    /// Of the members that are no lists. They are kept, as they may say how to read the lists.
    frame: Weight,
    read_before: usize,
}

impl Document<'_, '_, '_> {
    /// Reads it as if it ended after these items of the list under `key`.
    fn read_so_far<E: de::Error>(&mut self, key: &str, items: Vec<Value>) -> Result<(), E> {
        self.read_before += items.len();
        self.members.insert(key.to_owned(), items.into());
        let so_far = Value::Object(std::mem::take(&mut self.members));
        self.top.read(&so_far)?;
        if let Value::Object(members) = so_far {
            self.members = members;
        }
        self.members.retain(|_, value| !value.is_array());
        self.top.held.set(self.frame);
        Ok(())
    }
}

/// Parses one member of a [`Document`]. Of a long list it gives only the last batch.
struct Member<'d, 't, 'a, 'b> {
    document: &'d mut Document<'t, 'a, 'b>,
    key: &'d str,
}

impl<'de> DeserializeSeed<'de> for Member<'_, '_, '_, '_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_plain {
    ($($method:ident: $kind:ty),*) => {$(
        fn $method<E>(self, value: $kind) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Member<'_, '_, '_, '_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    visit_plain!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<Value, A::Error> {
        Value::deserialize(MapAccessDeserializer::new(object))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let (Member { document, key }, mut batch) = (self, Vec::new());
        while let Some(item) = items.next_element()? {
            if document.top.held.get().passes(document.frame.plus(BATCH)) {
                document.read_so_far(key, std::mem::take(&mut batch))?;
            }
            batch.push(item);
        }
        Ok(batch.into())
    }
}
