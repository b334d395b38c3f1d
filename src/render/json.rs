//! Results as JSON.

use serde::Serialize;

use super::document::is_unruly;

/// Indented, and safe to show on a terminal.
pub(crate) fn render(result: &impl Serialize) -> String {
    let text = serde_json::to_string_pretty(result).unwrap_or_default() + "\n";
    // The serialiser escapes only the first 32 control characters. The others can only be in
    // strings.
    let is_raw = |letter: char| letter > ' ' && is_unruly(letter);
    if !text.contains(is_raw) {
        return text;
    }
    text.chars()
        .map(|letter| {
            if is_raw(letter) {
                format!("\\u{:04x}", u32::from(letter))
            } else {
                letter.into()
            }
        })
        .collect()
}
