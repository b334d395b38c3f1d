//! What a file has lost, and in which pools and at what time that may lie.
//!
//! A row that cannot be read often still shows its pool or its time. Otherwise its neighbours do, if
//! the file is in order. Failing that, the flaw is in all that the file holds.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::footprint::{Footprint, JITTER, Position};
use crate::error::pattern;
use crate::flaw::{Flaw, FlawKind, Spoils};
use crate::record::{Span, Time, Window};

/// The most that the services give in one page. It is the large pages that tend to fail.
const PAGE_RECORDS: f64 = 100.0;
/// Beyond this many places, a file's losses are gathered by the day, and then all together.
const MOST_PLACES: usize = 64;

/// Something that a reader found missing or wrong, at the place that it is reading.
#[derive(Clone, Debug)]
pub(crate) struct Loss {
    pub kind: FlawKind,
    /// As a [`Flaw`]'s.
    pub message: &'static str,
    pub size: LossSize,
    pub pool: Option<String>,
    pub at: Option<Time>,
    pub example: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LossSize {
    Records(f64),
    /// So many lines, at any time that the file is of.
    Scattered(f64),
    /// As many records as a line of this file holds as a rule.
    Line,
    /// Any number, beyond the file's end.
    Rest,
    /// Any number, at any time that the file is of.
    Throughout,
}

impl Loss {
    pub fn new(kind: FlawKind, size: LossSize, message: &'static str) -> Loss {
        Loss {
            kind,
            message,
            size,
            pool: None,
            at: None,
            example: None,
        }
    }

    pub(super) fn unreadable(size: LossSize) -> Loss {
        let message = "Some rows cannot be read. Mend them, or export them again.";
        Loss::new(FlawKind::UnreadableRows, size, message)
    }

    pub fn service_error(words: &str) -> Loss {
        let message = "A service's error stands in place of some records. Export them again.";
        Loss {
            example: Some(super::fault::quoted(words)),
            ..Loss::new(
                FlawKind::ServiceError,
                LossSize::Records(PAGE_RECORDS),
                message,
            )
        }
    }

    pub(super) fn unread() -> Loss {
        let message = "An input is cut short, damaged or missing. Fetch it again.";
        Loss::new(FlawKind::UnreadFile, LossSize::Rest, message)
    }
}

/// The words of an object that is nothing but an API's refusal.
pub(super) fn error_in(value: &Value) -> Option<String> {
    const WORDS: [&str; 4] = ["message", "error", "errors", "error_description"];
    const BESIDE: [&str; 8] = [
        "documentation_url",
        "status",
        "code",
        "__type",
        "request_id",
        "requestinfo",
        "error_token",
        "responsemetadata",
    ];
    let is_among = |keys: &[&str], key: &str| keys.iter().any(|own| own.eq_ignore_ascii_case(key));
    let object = value.as_object()?;
    (object
        .keys()
        .all(|key| is_among(&WORDS, key) || is_among(&BESIDE, key)))
    .then_some(())?;
    let (_, said) = object.iter().find(|(key, _)| is_among(&WORDS, key))?;
    let said = said.get(0).unwrap_or(said);
    let said = said.get("message").or(said.get("Message")).unwrap_or(said);
    said.as_str().map(str::to_owned)
}

/// Whether a text that is no record starts as a proxy's or a command's complaint does.
pub(super) fn is_complaint(text: &str) -> bool {
    static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?xis) \A \s* (?: an\ error\ occurred | retry\ later | upstream\ connect\ error
            | (?: gh | glab | curl ) :\  | (?: [a-z]+ :\  )? error [:\ ] | (?: HTTP/[0-9.]+\ )? [45][0-9]{2}\ [a-z]
            | < .{0,2000}? (?: <Error> | < (?: title | h1 | body ) > [^<]* (?: \b[45][0-9]{2}\b | error | gateway | unavailable | unicorn | limit | sign\ in ) ) )",
        )
    });
    COMPLAINT.is_match(text)
}

/// A flaw of one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FileFlaw {
    #[serde(flatten)]
    pub flaw: Flaw,
    /// The records that the file does have for that time. A good copy has no fewer.
    pub held: u64,
}

#[derive(Debug, Default)]
pub(super) struct Losses(Vec<Noted>);

#[derive(Debug)]
struct Noted {
    loss: Loss,
    position: Position,
    line: u64,
    times: u64,
}

impl Losses {
    /// Like losses with no record between them are kept as one.
    pub fn note(&mut self, mut loss: Loss, position: Position, line: u64) {
        loss.at = loss.at.map(|at| at.floor(Span::HOUR));
        let key = |loss: &'_ Loss| (loss.message, loss.size, loss.at, loss.pool.clone());
        let is_like = |last: &&mut Noted| {
            key(&last.loss) == key(&loss)
                && (last.position == position
                    || loss.at.is_some()
                    || loss.size == LossSize::Throughout)
        };
        match self.0.last_mut().filter(is_like) {
            Some(last) => last.times += 1,
            None => self.0.push(Noted {
                loss,
                position,
                line,
                times: 1,
            }),
        }
    }

    pub fn append(&mut self, other: &mut Losses) {
        self.0.append(&mut other.0);
    }

    pub fn count(&self) -> u64 {
        self.0.iter().map(|noted| noted.times).sum()
    }

    pub fn first_example(&self) -> Option<&str> {
        self.0.first()?.loss.example.as_deref()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `supports` is what rests on the file, which has this many lines.
    pub fn into_flaws(
        mut self,
        file: &str,
        footprint: &Footprint,
        supports: Spoils,
        lines: u64,
    ) -> Vec<FileFlaw> {
        self.0.sort_by_key(|noted| (noted.position, noted.line));
        let per_line = (footprint.records_in(Window::ALL) as f64 / lines.max(1) as f64).max(1.0);
        let is_rising = footprint.is_rising();
        let flaw = |noted: Noted| {
            let Noted {
                loss, line, times, ..
            } = &noted;
            let of_file = Some(footprint.pools.clone()).filter(|pools| !pools.is_empty());
            Flaw {
                spoils: loss.kind.spoils() & supports,
                pools: loss.pool.clone().map(|pool| [pool].into()).or(of_file),
                during: noted.time(footprint, is_rising),
                records: match loss.size {
                    LossSize::Records(count) => Some(count * *times as f64),
                    LossSize::Scattered(lines) => Some((per_line * lines * *times as f64).round()),
                    LossSize::Line => Some((per_line * *times as f64).round()),
                    LossSize::Rest | LossSize::Throughout => None,
                },
                example: loss.example.clone(),
                file: Some(file.to_owned()),
                line: Some(*line).filter(|&line| line > 0),
                ..Flaw::new(loss.kind, loss.message)
            }
        };
        let held = |flaw: Flaw| FileFlaw {
            held: footprint.records_in(flaw.during),
            flaw,
        };
        gathered(self.0.into_iter().map(flaw))
            .into_iter()
            .map(held)
            .collect()
    }
}

impl Noted {
    fn time(&self, footprint: &Footprint, is_rising: Option<bool>) -> Window {
        if let Some(hour) = self.loss.at {
            return Window::new(hour, hour + Span::HOUR);
        }
        let Some(span) = footprint.span() else {
            return Window::ALL;
        };
        let around = |at: Time| Window::new(at - JITTER, at + JITTER);
        let beyond = |at: Time, is_later: bool| match is_later {
            true => Window::new(at - JITTER, Window::ALL.until),
            false => Window::new(Window::ALL.since, at + JITTER),
        };
        let is_page = self.loss.kind == FlawKind::ServiceError;
        match (
            self.loss.size,
            is_rising,
            footprint.neighbours(self.position),
        ) {
            (LossSize::Rest, None, _) => Window::ALL,
            (LossSize::Rest, Some(true), _) => beyond(span.until, true),
            (LossSize::Rest, Some(false), _) => beyond(span.since, false),
            (LossSize::Throughout | LossSize::Scattered(_), ..) | (_, None, _) => span,
            (_, Some(_), [Some(before), Some(after)]) => around(before).hull(around(after)),
            (_, Some(is_rising), [Some(last), None]) if is_page => beyond(last, is_rising),
            (_, Some(is_rising), [None, Some(first)]) if is_page => beyond(first, !is_rising),
            _ => span,
        }
    }
}

/// Makes few flaws of many, at the finest step of time that allows it.
fn gathered(flaws: impl Iterator<Item = Flaw>) -> Vec<Flaw> {
    let mut by_hour: BTreeMap<_, Flaw> = BTreeMap::new();
    let key = |flaw: &Flaw, step: Span| {
        let pools = flaw.pools.clone().filter(|pools| pools.len() == 1);
        (
            flaw.kind,
            flaw.message.clone(),
            pools,
            flaw.during.since.floor(step),
        )
    };
    for flaw in flaws {
        let place = key(&flaw, Span::HOUR);
        let parts = Vec::from_iter(by_hour.remove(&place).into_iter().chain([flaw]));
        by_hour.extend(Flaw::summed(&parts, |_| ()).pop().map(|sum| (place, sum)));
    }
    let mut flaws: Vec<Flaw> = by_hour.into_values().collect();
    for step in [Span::DAY, Span(Time::LATEST.0)] {
        if flaws.len() > MOST_PLACES {
            flaws = Flaw::summed(&flaws, |flaw| key(flaw, step));
        }
    }
    flaws
}
