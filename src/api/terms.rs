//! Messages in a program's terms. They are written for the command, and name its flags.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::analysis::READING_OPTIONS;
use crate::Error;
use crate::catalog::PARTS;
use crate::error::pattern;

pub(super) fn error(error: Error) -> Error {
    match error {
        Error::Usage(text) => Error::Usage(message(&text)),
        Error::Failed(text) => Error::Failed(message(&text)),
    }
}

/// Each flag becomes the call that does the same. Those of other programs stay as they are.
pub(super) fn message(text: &str) -> String {
    static FLAG: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) (?<lead> ^ | [\s(] ) `? (?: simulate\ )? -- (?<name> [a-z][a-z0-9-]* )
              (?: = (?<flag> true | false ) | \  (?<value> [\w.-]+ = [\w…]+ | dmy | mdy ) )? `?",
        )
    });
    let replace = |found: &Captures<'_>| {
        let value = found.name("flag").or(found.name("value"));
        match call(&found["name"], value.map(|value| value.as_str())) {
            Some(call) => format!("{}`{call}`", &found["lead"]),
            None => found[0].to_owned(),
        }
    };
    // Only the command can mend a store.
    let text = text.replace(
        " with --drop-day ",
        ", and have the command drop the damaged files of ",
    );
    FLAG.replace_all(&text, replace).into_owned()
}

fn call(flag: &str, value: Option<&str>) -> Option<String> {
    let is_stated =
        READING_OPTIONS.contains(&flag) || PARTS.fields.iter().any(|field| field.name == flag);
    Some(match (flag, value) {
        ("since" | "until" | "pool" | "config", _) => format!("Analysis::{flag}"),
        ("set" | "idle-timeout" | "max-capacity", _) => "Scenario::settings".into(),
        ("what-if", _) => "Scenario".into(),
        ("explain", _) => "Report::to_json".into(),
        ("patch", _) => "Report::patch".into(),
        _ if !is_stated => return None,
        ("hardware", _) => format!("Analysis::state(\"hardware\", {})", value.unwrap_or("true")),
        (_, Some(value)) => format!("Analysis::state(\"{flag}\", \"{value}\")"),
        (_, None) => format!("Analysis::state(\"{flag}\", …)"),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_command_s_own_flags_become_calls() {
        for (given, right) in [
            (
                "no pool matches --pool.",
                "no pool matches `Analysis::pool`.",
            ),
            (
                "give --hardware=false.",
                "give `Analysis::state(\"hardware\", false)`.",
            ),
            (
                "give --current limit=N, or",
                "give `Analysis::state(\"current\", \"limit=N\")`, or",
            ),
            (
                "with `kubectl logs --timestamps`",
                "with `kubectl logs --timestamps`",
            ),
            (
                "ingest it again with --drop-day 2025-03-04",
                "ingest it again, and have the command drop the damaged files of 2025-03-04",
            ),
            ("a--since.csv: it is cut", "a--since.csv: it is cut"),
        ] {
            assert_eq!(super::message(given), right);
        }
    }
}
