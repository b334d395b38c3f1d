//! A unified diff that shows nothing of a config file but its settings.
//!
//! Such files hold tokens and keys, and a diff gets attached to bugs. So a line is shown only if
//! every word on it is known to be harmless, and a hunk has only as much context as is.

use std::sync::LazyLock;

use regex::Regex;
use similar::udiff::UnifiedDiffHunk;
use similar::{DiffOp, TextDiff};

use crate::error::pattern;

pub(super) const BYTE_ORDER_MARK: char = '\u{feff}';
const CONTEXT_LINES: usize = 3;

/// What can stand beside a setting in any file, and says nothing more.
const PLAIN_WORDS: &str = r"(?xi) ^ (?: [0-9]{1,7} (?: \.[0-9]{1,3} )? | (?: [0-9]{1,5} [hms] )+
    | true | false | null | none | never | infinite | unlimited | default | utc
    | mon | tue | wed | thu | fri | sat | sun | seconds? | minutes? | hours? ) $";

/// The parts of one kind of file that hold no secret, as patterns.
#[derive(Clone, Copy)]
pub(crate) struct Harmless {
    /// Beyond the keys of its system's settings, plain values and time zones.
    pub parts: &'static str,
    /// Those that name machines, which a redacted report does not show.
    pub hosts: Option<&'static str>,
}

/// Decides which lines of one file may be shown.
pub(super) struct Censor {
    parts: Vec<Regex>,
    keys: Vec<&'static str>,
}

impl Censor {
    pub fn new(harmless: Harmless, keys: Vec<&'static str>, shows_hosts: bool) -> Censor {
        let hosts = harmless.hosts.filter(|_| shows_hosts);
        let parts = hosts.into_iter().chain([harmless.parts]);
        Censor {
            parts: parts.map(pattern).collect(),
            keys,
        }
    }

    /// The words of a line that are left once its harmless parts are taken out.
    fn other_words(&self, line: &str) -> Vec<String> {
        static WORD: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"[A-Z][A-Za-z]+(/[\w+-]+)+|[^\s{}\[\](),:=#*?/"'-]+"#));
        let rest = (self.parts.iter()).fold(
            line.trim_start_matches(BYTE_ORDER_MARK)
                .trim_end()
                .to_owned(),
            |rest, parts| parts.replace_all(&rest, " ").into_owned(),
        );
        let words = WORD.find_iter(&rest).map(|word| word.as_str().to_owned());
        words.collect()
    }

    fn is_key(&self, word: &str) -> bool {
        self.keys.iter().any(|key| key.eq_ignore_ascii_case(word))
    }

    fn passes_edit(&self, line: &str) -> bool {
        static PLAIN: LazyLock<Regex> = LazyLock::new(|| pattern(PLAIN_WORDS));
        self.other_words(line).iter().all(|word| {
            self.is_key(word) || PLAIN.is_match(word) || word.parse::<chrono_tz::Tz>().is_ok()
        })
    }

    /// A number that stands with no key could be anything's value.
    fn passes_context(&self, line: &str) -> bool {
        let words = self.other_words(line);
        self.passes_edit(line) && (words.is_empty() || words.iter().any(|word| self.is_key(word)))
    }

    /// The hunks from one text to the other; `None` if they would show more than settings.
    pub fn hunks(&self, old: &str, new: &str) -> Option<String> {
        let diff = TextDiff::from_lines(old, new);
        let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let is_shown = |op: &DiffOp| {
            let removed = old.get(op.old_range()).into_iter().flatten();
            let added = new.get(op.new_range()).into_iter().flatten();
            removed.chain(added).all(|line| self.passes_edit(line))
        };
        let mut hunks = String::new();
        for ops in self.grouped(diff.ops(), &old) {
            ops.iter().all(is_shown).then_some(())?;
            let ops = self.framed(ops, &old)?;
            hunks += &UnifiedDiffHunk::new(ops, &diff, true).to_string();
        }
        Some(hunks)
    }

    /// The changes, with those in one hunk that only a few harmless lines part.
    fn grouped(&self, ops: &[DiffOp], old: &[&str]) -> Vec<Vec<DiffOp>> {
        let parts_hunks = |op: &DiffOp| {
            let lines = old.get(op.old_range()).unwrap_or_default();
            let is_at_edge =
                op.old_range().start == 0 && op.new_range().start == 0 || ops.last() == Some(op);
            matches!(op, DiffOp::Equal { .. })
                && (is_at_edge
                    || lines.len() > 2 * CONTEXT_LINES
                    || !lines.iter().all(|line| self.passes_context(line)))
        };
        let groups = ops.split(parts_hunks).filter(|ops| !ops.is_empty());
        groups.map(<[DiffOp]>::to_vec).collect()
    }

    /// A hunk's changes with their context. `patch` takes a hunk with less after it than before for
    /// the end of the file.
    fn framed(&self, mut ops: Vec<DiffOp>, old: &[&str]) -> Option<Vec<DiffOp>> {
        let (first, last) = (*ops.first()?, *ops.last()?);
        let (start, end) = (first.old_range().start, last.old_range().end);
        let harmless = |lines: &mut dyn Iterator<Item = &&str>| {
            let near = lines.take(CONTEXT_LINES);
            near.take_while(|line| self.passes_context(line)).count()
        };
        let after = harmless(&mut old.get(end..)?.iter());
        let above = harmless(&mut old.get(..start)?.iter().rev());
        let is_last = end + after == old.len();
        let before = if is_last { above } else { above.min(after) };
        if start == end && after == 0 && !is_last {
            // `git apply` would put added lines with nothing round them at the end of the file.
            // With the line above taken out and put back, it cannot misplace them.
            (above > 0).then_some(())?;
            return Some(vec![DiffOp::Replace {
                old_index: start - 1,
                old_len: 1,
                new_index: first.new_range().start - 1,
                new_len: last.new_range().end - first.new_range().start + 1,
            }]);
        }
        let context = |old_index, new_index, len| DiffOp::Equal {
            old_index,
            new_index,
            len,
        };
        let new_start = first.new_range().start.checked_sub(before)?;
        ops.insert(0, context(start - before, new_start, before));
        ops.push(context(end, last.new_range().end, after));
        Some(ops)
    }
}
