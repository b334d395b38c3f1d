//! Why a line or a file could not be read.

use std::io;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::flaw::Flaw;

/// Why something could not be read.
#[derive(Debug)]
pub(crate) enum Fault {
    /// This line is bad; the others may be fine.
    Line(String),
    /// Nothing in the file can be trusted until the user acts.
    File(String),
}

impl From<String> for Fault {
    fn from(why: String) -> Fault {
        Fault::Line(why)
    }
}

impl Fault {
    /// As a fault of one line, whatever it was.
    pub fn of_line(self) -> Fault {
        let (Fault::Line(why) | Fault::File(why)) = self;
        Fault::Line(why)
    }

    /// With the name of the field that it is in.
    pub fn within(self, field: &str) -> Fault {
        match self {
            Fault::Line(why) => Fault::Line(format!("{field} {why}")),
            Fault::File(why) => Fault::File(format!("{field} {why}")),
        }
    }
}

/// Why the reading of a file ended early.
#[derive(Debug)]
pub(crate) struct Stop {
    pub line: Option<u64>,
    pub why: String,
    /// The bytes are damaged, so what was read before may be wrong too.
    pub may_be_garbled: bool,
}

impl Stop {
    /// As the end of a whole command.
    pub fn in_file(self, path: &str) -> crate::Error {
        let problem = Problem {
            file: path.into(),
            line: self.line,
            message: self.why,
        };
        crate::Error::Failed(problem.to_string())
    }
    /// One that lies at no line.
    pub fn of_file(why: impl Into<String>) -> Stop {
        Stop {
            may_be_garbled: false,
            line: None,
            why: why.into(),
        }
    }

    pub fn at(line: u64, why: impl Into<String>) -> Stop {
        Stop {
            line: Some(line),
            ..Stop::of_file(why)
        }
    }

    pub fn damaged(cause: impl std::fmt::Display) -> Stop {
        Stop {
            may_be_garbled: true,
            line: None,
            why: format!("is damaged or cut short ({cause}): fetch it again"),
        }
    }
}

impl From<crate::config::yaml::YamlError> for Stop {
    fn from(error: crate::config::yaml::YamlError) -> Stop {
        Stop::at(error.line, error.why)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Stop {
        let why = match error.kind() {
            io::ErrorKind::NotFound => "does not exist: check the path".into(),
            io::ErrorKind::FileTooLarge => error.to_string(),
            _ if error.raw_os_error().is_some() => format!("cannot be read: {error}"),
            io::ErrorKind::UnexpectedEof => Stop::damaged(error).why,
            _ => return Stop::damaged(error),
        };
        Stop::of_file(why)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Problem {
    pub file: String,
    /// A line of text, or the number of a row or JSON value.
    pub line: Option<u64>,
    pub message: String,
}

impl Problem {
    pub fn of_flaw(flaw: &Flaw) -> Problem {
        let example = flaw
            .example
            .iter()
            .map(|example| format!(" Seen: {example}."));
        Problem {
            file: flaw.file.clone().unwrap_or_default(),
            line: flaw.line,
            message: [flaw.explained()].into_iter().chain(example).collect(),
        }
    }

    /// One that lies in no single file.
    pub fn of_all(message: String) -> Problem {
        Problem {
            file: String::new(),
            line: None,
            message,
        }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.line {
            _ if self.file.is_empty() => f.write_str(&self.message),
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

/// A value as a message quotes it: in backticks, and not so long as to bury the message.
pub(crate) fn quoted(value: &str) -> String {
    // It ends after a word that may name a secret, or before what looks like one.
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        crate::error::pattern(
            r"(?x-u) (?<name> (?i: token | secret | passw | credential | authoriz | bearer
                | (?: api | access | private ) [_-]? key ) [A-Za-z_]* )
            | \b (?: gh[pousr]_ | github_pat_ | gl[a-z]{2,5}- | bk[a-z]{2}_ | xox[a-z]- | A[KS]IA | eyJ )
            | :// [!-.0-~]* @",
        )
    });
    let end = value.char_indices().nth(60).map(|(end, _)| end);
    let secret = SECRET.captures(value).and_then(|found| {
        let whole = found.get(0)?;
        Some(found.name("name").map_or(whole.start(), |name| name.end()))
    });
    let is_cut = |&cut: &usize| cut < value.len() && value.is_char_boundary(cut);
    match end.into_iter().chain(secret).filter(is_cut).min() {
        Some(cut) => format!("`{}…`", &value[..cut]),
        None => format!("`{value}`"),
    }
}
