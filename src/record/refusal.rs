//! Launches that were refused or cancelled. Such a launch is no machine, and costs nothing.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Event, EventKind, Records, WorkerId};
use crate::error::pattern;

const LONGEST_REASON: usize = 120;

/// The error's code, or else its first sentence. Reports are made public, so any word that could
/// name an account, an address or a key is left out.
pub(crate) fn reason_in(message: &str) -> String {
    static CODE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?:\b(?:Client|Server)\.|^)((?:[A-Z][a-z]+)+[A-Z][A-Za-z.]*[a-z])|\b([A-Z]+(?:_[A-Z]+)+)\b",
        )
    });
    let found = CODE.captures(message);
    if let Some(code) = found.and_then(|found| found.get(1).or(found.get(2))) {
        return code.as_str().chars().take(LONGEST_REASON).collect();
    }
    let is_plain = |word: &str| {
        let word = word.trim_matches(|letter: char| letter.is_ascii_punctuation());
        word.len() <= 3 || word.len() <= 40 && word.chars().all(char::is_alphabetic)
    };
    let sentence = message.trim().split(". ").next().unwrap_or_default();
    let words = sentence.trim_end_matches('.').split_whitespace();
    let mut words = Vec::from_iter(words.map(|word| if is_plain(word) { word } else { "…" }));
    words.dedup();
    words.join(" ").chars().take(LONGEST_REASON).collect()
}

impl Records {
    /// Takes the ids from refusals, so that they come first in their pools and pass for no machine.
    /// Those of a pool with no other record are nothing to do with this fleet.
    pub(super) fn set_refusals_apart(&mut self) {
        let is_refusal = |event: &mut Event| event.kind == EventKind::Refused;
        let refusals = Vec::from_iter(self.events.extract_if(.., is_refusal));
        if refusals.is_empty() {
            return;
        }
        let pools: BTreeSet<_> = self.worker_pools();
        let ours = refusals.into_iter().filter(|one| pools.contains(&one.pool));
        self.events
            .extend(ours.zip(0_i64..).map(|(refusal, number)| Event {
                worker: WorkerId::default(),
                // Several can be of one instant.
                run: number.try_into().ok(),
                ..refusal
            }));
        self.order();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_reason_is_a_code_or_a_sentence_with_no_names() {
        for (message, reason) in [
            (
                "Server.InsufficientInstanceCapacity",
                "InsufficientInstanceCapacity",
            ),
            ("VcpuLimitExceeded", "VcpuLimitExceeded"),
            (
                "Unhealthy. Reason: Client.InternalError: Client error",
                "InternalError",
            ),
            ("Error 403: QUOTA_EXCEEDED for CPUS", "QUOTA_EXCEEDED"),
            (
                "User arn:aws:iam::123456789012:role/ci may not use 10.0.0.7. Try again.",
                "User … may not use …",
            ),
            ("exit status 1", "exit status 1"),
            (
                "Client.InvalidKMSKey.InvalidState: no",
                "InvalidKMSKey.InvalidState",
            ),
        ] {
            assert_eq!(super::reason_in(message), reason);
            // A stored reason is read again.
            assert_eq!(super::reason_in(reason), reason);
        }
    }
}
