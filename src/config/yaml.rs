//! A YAML document as a tree that remembers where each node was written, so that it can be edited.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle};
use serde_json::Value;

const DEEPEST: usize = 64;
/// Aliases can multiply a small file into a vast tree. Real ones have under 100,000 nodes.
const MOST_NODES: usize = 2_000_000;
/// A text counts as one more value for each so many bytes, which is about what a value takes.
const BYTES_A_VALUE: usize = 100;

pub(crate) fn weight(text: &str) -> usize {
    1 + text.len() / BYTES_A_VALUE
}

#[derive(Debug)]
pub(crate) struct YamlError {
    pub line: u64,
    pub why: String,
}

#[derive(Debug)]
pub(crate) struct Node {
    pub kind: NodeKind,
    /// The bytes of a scalar, or the start of a collection.
    pub place: Range<usize>,
    /// Just after its last byte.
    pub end: usize,
    pub line: u64,
    /// How many values it holds once its aliases are expanded.
    pub size: usize,
    depth: usize,
}

#[derive(Debug)]
pub(crate) enum NodeKind {
    Scalar(Value),
    List(Vec<Rc<Node>>),
    /// In order of key, with those that `<<` brought in. `first_key` is where the first is written.
    Map {
        entries: Vec<(String, Rc<Node>)>,
        first_key: Option<usize>,
    },
}

impl Node {
    pub fn entries(&self) -> &[(String, Rc<Node>)] {
        if let NodeKind::Map { entries, .. } = &self.kind {
            entries
        } else {
            &[]
        }
    }

    pub fn items(&self) -> &[Rc<Node>] {
        if let NodeKind::List(items) = &self.kind {
            items
        } else {
            &[]
        }
    }

    pub fn get(&self, key: &str) -> Option<&Rc<Node>> {
        let entries = self.entries();
        let place = entries
            .binary_search_by_key(&key, |(found, _)| found)
            .ok()?;
        Some(&entries[place].1)
    }

    /// Whether an alias gives it, or any node within it, a second place in the tree.
    pub fn has_aliased(self: &Rc<Node>) -> bool {
        let values = self.entries().iter().map(|(_, value)| value);
        Rc::strong_count(self) > 1 || values.chain(self.items()).any(Node::has_aliased)
    }

    /// A scalar as it would be filled into a name; empty for anything else.
    pub fn text(&self) -> String {
        match &self.kind {
            NodeKind::Scalar(Value::String(text)) => text.clone(),
            NodeKind::Scalar(value) if !value.is_null() => value.to_string(),
            _ => String::new(),
        }
    }

    pub fn error(&self, why: impl Into<String>) -> YamlError {
        YamlError {
            line: self.line,
            why: why.into(),
        }
    }
}

fn scalar(text: &str, style: ScalarStyle) -> Value {
    match text {
        _ if style != ScalarStyle::Plain => text.into(),
        "" | "~" | "Null" | "NULL" => Value::Null,
        _ => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
    }
}

/// The parser's place for a quoted text runs on over any comment after it.
fn up_to_closing_quote(text: &str, place: Range<usize>) -> Range<usize> {
    static QUOTED: LazyLock<Regex> =
        LazyLock::new(|| crate::error::pattern(r#"\A(?s:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')"#));
    let quoted = text
        .get(place.clone())
        .and_then(|written| QUOTED.find(written));
    place.start..quoted.map_or(place.end, |quoted| place.start + quoted.end())
}

fn map(children: &[Rc<Node>]) -> NodeKind {
    let (merges, own): (Vec<_>, Vec<_>) = children
        .chunks_exact(2)
        .partition(|pair| pair[0].text() == "<<");
    // As in PyYAML, the last of a repeated key wins, and the first of the merged maps.
    let own = own
        .iter()
        .rev()
        .map(|pair| (pair[0].text(), pair[1].clone()));
    let merged = merges
        .iter()
        .flat_map(|pair| pair[1].items().iter().chain([&pair[1]]))
        .flat_map(|map| map.entries().to_vec());
    let mut entries: Vec<_> = own.chain(merged).collect();
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    entries.dedup_by(|a, b| a.0 == b.0);
    NodeKind::Map {
        entries,
        first_key: children.first().map(|key| key.place.start),
    }
}

pub(crate) fn parse(text: &str) -> Result<Rc<Node>, YamlError> {
    let line_starts: Vec<usize> = [0]
        .into_iter()
        .chain(text.match_indices('\n').map(|(at, _)| at + 1))
        .collect();
    let ascii = text.is_ascii();
    let offset = |marker: Marker| {
        let start = line_starts
            .get(marker.line().saturating_sub(1))
            .copied()
            .unwrap_or(text.len());
        let column = if ascii {
            marker.col()
        } else {
            text[start..]
                .chars()
                .take(marker.col())
                .map(char::len_utf8)
                .sum()
        };
        (start + column).min(text.len())
    };
    let mut anchors: HashMap<usize, Rc<Node>> = HashMap::new();
    // Each collection still open: its anchor, its start, and its children so far.
    let mut open: Vec<(usize, Marker, Vec<Rc<Node>>)> = Vec::new();
    let mut values = 0;
    // The parser is run to the end, as it finds some faults only after the root's last line.
    let mut root: Option<Rc<Node>> = None;
    for step in Parser::new_from_str(text) {
        let (event, span) = step.map_err(|error| YamlError {
            line: error.marker().line() as u64,
            why: error.info().into(),
        })?;
        let fail = |why: String| YamlError {
            line: span.start.line() as u64,
            why,
        };
        let is_leaf = matches!(event, Event::Alias(_) | Event::Scalar(..));
        let too_large = || {
            fail(format!(
                "it expands past the limit of {MOST_NODES} values or {DEEPEST} levels: use fewer \
                 aliases"
            ))
        };
        if open.len() > DEEPEST {
            return Err(too_large());
        }
        let (anchor, node) = match event {
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push((anchor, span.start, Vec::new()));
                continue;
            }
            Event::Alias(anchor) => (
                0,
                anchors
                    .get(&anchor)
                    .cloned()
                    .ok_or_else(|| fail("an alias refers to itself".into()))?,
            ),
            Event::Scalar(value, style, anchor, _) => {
                let (place, line) = (
                    up_to_closing_quote(text, offset(span.start)..offset(span.end)),
                    span.start.line() as u64,
                );
                (
                    anchor,
                    Rc::new(Node {
                        kind: NodeKind::Scalar(scalar(&value, style)),
                        end: place.end,
                        place,
                        line,
                        size: weight(&value),
                        depth: 0,
                    }),
                )
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some((anchor, start, children)) = open.pop() else {
                    continue;
                };
                let size = 1 + children.iter().map(|child| child.size).sum::<usize>();
                let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
                if depth > DEEPEST {
                    return Err(too_large());
                }
                // The parser ends a block only where the next thing starts.
                let is_bracketed = text[offset(start)..].starts_with(['[', '{']);
                let last = children.last().filter(|_| !is_bracketed);
                let end = last.map_or(offset(span.start) + usize::from(is_bracketed), |last| {
                    last.end
                });
                let kind = if event == Event::MappingEnd {
                    map(&children)
                } else {
                    NodeKind::List(children)
                };
                (
                    anchor,
                    Rc::new(Node {
                        kind,
                        place: offset(start)..offset(start),
                        end,
                        line: start.line() as u64,
                        size,
                        depth,
                    }),
                )
            }
            _ => continue,
        };
        values += if is_leaf { node.size } else { 1 };
        if values > MOST_NODES {
            return Err(too_large());
        }
        anchors.insert(anchor, node.clone());
        match open.last_mut() {
            Some((_, _, children)) => children.push(node),
            None if matches!(node.kind, NodeKind::Scalar(Value::Null)) => {}
            None if root.is_some() => {
                return Err(node.error(
                    "a second YAML document starts here: check its indent, or join the two",
                ));
            }
            None => root = Some(node),
        }
    }
    root.ok_or_else(|| YamlError {
        line: 1,
        why: "it holds no YAML document".into(),
    })
}
