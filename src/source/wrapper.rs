//! What journald, syslog and container runtimes put round the lines of a service's log.
//!
//! Each line is unwrapped by itself, so a file may hold several forms.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::fault::{Fault, quoted};
use crate::error::pattern;

static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^ (?:
          # docker logs --timestamps, and the files that Kubernetes keeps.
          (?<container> [0-9-]{10} T [0-9:]{8} \. [0-9]{9} (?: Z | [-+][0-9:]{5} ) ) \x20 (?: std(?:out|err) \x20 [FP] \x20 )?
        | (?<kubernetes> [0-9-]{10} T [0-9:.]+ (?: Z | [-+][0-9:]{5} ) ) \x20 std(?:out|err) \x20 [FP] \x20
          # syslog and journalctl's short forms: a time, the host and the program.
        | (?<syslog> \p{L}{3,5} \.? \x20+ [0-9]{1,2} \x20 [0-9:]{8} (?: \.[0-9]+ )?
            | (?: \p{L}{2,3} \x20 )? [0-9-]{10} [T\x20] [0-9:]{8} (?: \.[0-9]+ )? (?: Z | [-+][0-9:]{4,5} | \x20 [A-Z]{3,5} )
            | [0-9]{10} \. [0-9]{6} )
          \x20 [[:word:].-]+ \x20 [[:word:]./@()-]+ (?: \[ [0-9]+ \] )? : (?: \x20 | $ )
          # docker compose logs, and kubectl logs --prefix.
        | [[:word:].-]+ \x20+ \| (?: \x20 | $ )
        | \[ pod/ [^\]\x20]+ \] \x20 )",
    )
});

/// A log as its service wrote it. One of journald's entries can hold several lines.
pub(super) struct Unwrapped<'a> {
    pub text: Cow<'a, str>,
    /// The wrapper's own time, as it is spelled; empty if it has none.
    pub time: Cow<'a, str>,
}

pub(super) fn unwrap(line: &str) -> Result<Unwrapped<'_>, Fault> {
    if let Some(entry) = json_entry(line)? {
        return Ok(entry);
    }
    let (mut text, mut time) = (line, "");
    while let Some(prefix) = PREFIX
        .is_match(text)
        .then(|| PREFIX.captures(text))
        .flatten()
    {
        time = prefix
            .iter()
            .skip(1)
            .flatten()
            .next()
            .map_or(time, |found| found.as_str());
        text = &text[prefix[0].len()..];
    }
    if let Some((stamp, rest)) = exported_by_cloudwatch(text) {
        (time, text) = (stamp, rest);
    }
    // rsyslog spells a tab so.
    let has_tabs = text.len() < line.len() && text.contains("#011");
    Ok(Unwrapped {
        text: if has_tabs {
            text.replace("#011", "\t").into()
        } else {
            text.into()
        },
        time: time.into(),
    })
}

/// CloudWatch Logs puts a time before each line that it exports. A service's own line can start
/// with such a time too, and then goes on with its logger's name in brackets.
fn exported_by_cloudwatch(line: &str) -> Option<(&str, &str)> {
    static STAMP: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^[0-9-]{10}T[0-9:]{8}\.[0-9]{3}Z ([^\[]|\[[0-9]{4}-)"));
    STAMP.is_match(line).then(|| line.split_once(' '))?
}

/// From `journalctl -o json` or `-o json-pretty`, or from Docker's own log file.
fn json_entry(line: &str) -> Result<Option<Unwrapped<'static>>, Fault> {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"^\{(?: ?"log" ?:|.*"(?:MESSAGE|__CURSOR|__REALTIME_TIMESTAMP)" ?:)"#)
    });
    let member = line.trim_start().strip_prefix("\"MESSAGE\"");
    let entry = if let Some(message) = member.and_then(|rest| rest.trim_start().strip_prefix(':')) {
        serde_json::from_str(message.trim_end_matches(','))
            .map(|message: Value| serde_json::json!({"MESSAGE": message}))
    } else if line.starts_with('{') && SIGN.is_match(line) {
        serde_json::from_str::<Value>(line)
    } else {
        return Ok(None);
    };
    let entry =
        entry.map_err(|_| format!("the JSON is cut short or not valid: {}", quoted(line)))?;
    let text = |keys: [&str; 2]| match keys.iter().find_map(|key| entry.get(key)) {
        Some(Value::String(text)) => text.clone(),
        // journald gives a message that has colours as a list of bytes.
        Some(bytes) => String::from_utf8_lossy(
            &serde_json::from_value::<Vec<u8>>(bytes.clone()).unwrap_or_default(),
        )
        .into_owned(),
        None => String::new(),
    };
    Ok(Some(Unwrapped {
        text: text(["MESSAGE", "log"]).into(),
        time: text(["__REALTIME_TIMESTAMP", "time"]).into(),
    }))
}
