//! The lines of a `slurm.conf`, with where each value is written.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::error::pattern;

pub(super) struct Pair<'a> {
    pub key: &'a str,
    /// Without its quotes.
    pub value: &'a str,
    /// The value's bytes in the file, quotes included.
    pub place: Range<usize>,
}

/// A line, with those that a backslash joins to it. It has at least one pair.
pub(super) struct ConfLine<'a> {
    pub number: u64,
    pub pairs: Vec<Pair<'a>>,
}

impl<'a> ConfLine<'a> {
    /// Keys have any letter case, and of two the later holds.
    pub fn get(&self, key: &str) -> Option<&Pair<'a>> {
        self.pairs
            .iter()
            .rfind(|pair| pair.key.eq_ignore_ascii_case(key))
    }

    /// The name that it gives, if it starts with this key, as `PartitionName=debug` does.
    pub fn names(&self, key: &str) -> Option<&'a str> {
        self.pairs
            .first()
            .filter(|pair| pair.key.eq_ignore_ascii_case(key))
            .map(|pair| pair.value)
    }

    /// Whether it is of the whole cluster.
    pub fn is_global(&self) -> bool {
        [
            "PartitionName",
            "NodeName",
            "NodeSet",
            "DownNodes",
            "FrontendName",
        ]
        .iter()
        .all(|key| self.names(key).is_none())
    }
}

pub(super) fn lines(text: &str) -> Vec<ConfLine<'_>> {
    static PAIR: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"([A-Za-z0-9_]+)[ \t]*=[ \t]*("[^"]*"|[^\s\\]*)"#));
    let mut lines: Vec<ConfLine<'_>> = Vec::new();
    let (mut offset, mut is_joined) = (0, false);
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        let code = line.split('#').next().unwrap_or_default();
        if !is_joined {
            lines.push(ConfLine {
                number,
                pairs: Vec::new(),
            });
        }
        let pairs = PAIR.captures_iter(code).filter_map(|found| {
            let (key, value) = found.get(1).zip(found.get(2))?;
            let place = offset + value.start()..offset + value.end();
            Some(Pair {
                key: key.as_str(),
                value: value.as_str().trim_matches('"'),
                place,
            })
        });
        if let Some(last) = lines.last_mut() {
            last.pairs.extend(pairs);
        }
        (offset, is_joined) = (offset + line.len(), code.trim_end().ends_with('\\'));
    }
    lines.retain(|line| !line.pairs.is_empty());
    lines
}

/// Whether some of the configuration is in other files.
pub(super) fn has_includes(text: &str) -> bool {
    text.lines().any(|line| {
        line.split_whitespace()
            .next()
            .is_some_and(|word| word.eq_ignore_ascii_case("include"))
    })
}
