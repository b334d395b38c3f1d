//! What can go wrong with a request, and how long to wait before it is made again.

use std::time::Duration;

use super::{Collection, Notice};
use crate::Error;
use crate::stats::Random;
use crate::time::Span;

const FIRST_PAUSE: Span = Span(500);
const LONGEST_PAUSE: Span = Span::MINUTE;
/// No service here counts its limit over more than an hour.
const LONGEST_LIMIT: Span = Span::secs(65 * 60);
const MOST_LIMITS_IN_A_ROW: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    /// The command was wrong.
    Usage,
    /// Nothing more can be done, as when the token is not valid or the disk is full.
    Fatal,
    /// The token lacks a right.
    Denied,
    NotFound,
    /// The service will not answer the request as it stands.
    Rejected,
    /// It kept failing.
    Down,
}

/// Its message is in our own words. A service's own could hold a token or a person's name.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub cause: Cause,
    pub message: String,
}

impl Failure {
    pub fn new(cause: Cause, message: impl Into<String>) -> Failure {
        Failure {
            cause,
            message: message.into(),
        }
    }

    pub fn usage(message: impl Into<String>) -> Failure {
        Failure::new(Cause::Usage, message)
    }

    /// With what it was a failure to fetch.
    pub fn of(self, what: &str) -> Failure {
        Failure::new(self.cause, format!("{what}: {}", self.message))
    }

    pub fn is_fatal(&self) -> bool {
        matches!(self.cause, Cause::Usage | Cause::Fatal)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Error {
        match failure.cause {
            Cause::Usage => Error::Usage(failure.message),
            _ => Error::Failed(failure.message),
        }
    }
}

/// How one try failed.
pub(crate) enum Setback {
    /// A rate limit, with how long it lasts.
    Limit(Span),
    /// It may pass, though not before the time that the service asked for.
    Passing(String, Span),
    Final(Failure),
}

impl Collection<'_> {
    /// `service` is its name in messages. A wait for a limit is not one of the retries.
    pub fn retry<T>(
        &self,
        service: &str,
        retries: u32,
        mut attempt: impl FnMut() -> Result<T, Setback>,
    ) -> Result<T, Failure> {
        let (mut failures, mut limits) = (0, 0);
        // Two runs that fail together should not try again together.
        let mut jitter = Random::new(self.now.0 as u64);
        loop {
            match attempt() {
                Ok(answer) => return Ok(answer),
                Err(Setback::Final(failure)) => return Err(failure),
                Err(Setback::Limit(length)) => {
                    limits += 1;
                    if limits > MOST_LIMITS_IN_A_ROW || length > LONGEST_LIMIT {
                        let why =
                            format!("{service}'s rate limit does not lift: run this again later");
                        return Err(Failure::new(Cause::Fatal, why));
                    }
                    self.wait_for_limit(service, length.max(Span::SECOND));
                }
                Err(Setback::Passing(why, asked)) => {
                    if failures >= retries || asked > LONGEST_LIMIT {
                        return Err(Failure::new(
                            Cause::Down,
                            format!("{why}: run this again later"),
                        ));
                    }
                    let pause = (FIRST_PAUSE * (1 << failures.min(10))).min(LONGEST_PAUSE);
                    let pause = Span::from_secs(pause.as_secs() * (1.0 + jitter.unit() / 2.0));
                    self.wait(&why, pause.max(asked));
                    failures += 1;
                }
            }
        }
    }

    pub(super) fn wait_for_limit(&self, service: &str, length: Span) {
        self.wait(
            &format!("{service}'s rate limit is reached"),
            length.min(LONGEST_LIMIT),
        );
    }

    fn wait(&self, why: &str, length: Span) {
        (self.notify)(Notice::Waiting { why, length });
        std::thread::sleep(Duration::from_millis(length.0.max(0) as u64));
    }
}
