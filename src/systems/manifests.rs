//! Files of YAML or JSON, such as Kubernetes's manifests, and how a value is written into one.

use std::ops::Range;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use crate::config::yaml::{self, Node, NodeKind};
use crate::source::fault::Stop;

/// Of the documents in one file that can hold settings.
const MOST_DOCUMENTS: usize = 200;

/// The objects in a file of several documents or of a list, as far as they have some word. Each keeps its place
/// in the whole text.
pub(super) fn objects(text: &str, word: &str) -> Result<Vec<Rc<Node>>, Stop> {
    static DIVIDER: LazyLock<Regex> = LazyLock::new(|| crate::error::pattern(r"(?m)^---"));
    let starts = DIVIDER.find_iter(text).map(|divider| divider.start());
    let edges = Vec::from_iter([0].into_iter().chain(starts).chain([text.len()]));
    let wanted = Vec::from_iter(
        edges
            .windows(2)
            .filter(|edges| text[edges[0]..edges[1]].contains(word)),
    );
    if wanted.len() > MOST_DOCUMENTS {
        return Err(Stop::of_file(format!(
            "has over the limit of {MOST_DOCUMENTS} documents: keep only those that hold the settings"
        )));
    }
    let mut all = Vec::new();
    for edges in wanted {
        let root = parse_part(text, edges[0]..edges[1])?;
        match root.get("items") {
            Some(list) => all.extend(list.items().iter().cloned()),
            None => all.push(root),
        }
    }
    Ok(all)
}

/// Its nodes have their places in the whole text.
pub(super) fn parse_part(text: &str, part: Range<usize>) -> Result<Rc<Node>, Stop> {
    let before = text.bytes().take(part.start);
    let blank = String::from_iter(before.map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
    Ok(yaml::parse(&(blank + text.get(part).unwrap_or_default()))?)
}

pub(super) fn at<'a>(node: &'a Rc<Node>, path: &[&str]) -> Option<&'a Rc<Node>> {
    path.iter().try_fold(node, |node, key| node.get(key))
}

pub(super) fn text_at(node: &Rc<Node>, path: &[&str]) -> String {
    at(node, path).map(|found| found.text()).unwrap_or_default()
}

/// With a scalar given another value, in the quotes that it had.
pub(super) fn replaced(text: &str, scalar: &Node, value: &str) -> String {
    let (before, old) = (&text[..scalar.place.start], &text[scalar.place.clone()]);
    let quote = old
        .get(..1)
        .filter(|first| ["\"", "'"].contains(first))
        .unwrap_or_default();
    let gap = if old.is_empty() { " " } else { "" };
    format!(
        "{before}{gap}{quote}{value}{quote}{}",
        &text[scalar.place.end..]
    )
}

/// With one more item or entry before the one at `place`. It is spelled `in_block` where each has a line to
/// itself and no comma.
pub(super) fn inserted(text: &str, place: usize, in_block: &str, in_brackets: &str) -> String {
    let (before, rest) = text.split_at(place);
    let indent = &before[before.rfind('\n').map_or(0, |end| end + 1)..];
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let is_alone = matches!(indent.trim(), "" | "-");
    let is_bracketed = before.trim_end().ends_with(['[', '{', ',']);
    match (is_bracketed, is_alone) {
        (false, _) => format!("{before}{in_block}{line_end}{indent}{rest}"),
        (true, true) => format!("{before}{in_brackets},{line_end}{indent}{rest}"),
        (true, false) => format!("{before}{in_brackets}, {rest}"),
    }
}

/// With a key of a map set, whether it was there or not.
pub(super) fn with_entry(text: &str, map: &Node, key: &str, value: &str) -> Option<String> {
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(value).is_ok();
    let quote = if is_json { "" } else { "\"" };
    let in_brackets = format!("\"{key}\": {quote}{value}{quote}");
    match (map.get(key), &map.kind) {
        (Some(old), _) if matches!(old.kind, NodeKind::Scalar(_)) => {
            Some(replaced(text, old, value))
        }
        (Some(old), _) => {
            let before = text
                .get(..old.place.start)?
                .trim_end_matches([' ', '\r', '\n', '-']);
            Some(format!("{before} {value}{}", text.get(old.end..)?))
        }
        (
            None,
            NodeKind::Map {
                first_key: Some(first),
                ..
            },
        ) => Some(inserted(
            text,
            *first,
            &format!("{key}: {value}"),
            &in_brackets,
        )),
        (None, NodeKind::Map { .. }) => Some(format!(
            "{}{{{in_brackets}}}{}",
            text.get(..map.place.start)?,
            text.get(map.end..)?
        )),
        _ => None,
    }
}
