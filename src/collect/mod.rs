//! Fetches a service's records into a folder, which is then an input like any other.
//!
//! Each system's folder has the requests of its [`Service`]. Here is what they share: [`http`], the
//! [`retry`] of what fails, and the [`Feed`], which keeps one list's files and its ledger.

mod feed;
mod files;
pub(crate) mod http;
mod retry;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use feed::{Feed, LATE};
pub(crate) use retry::{Cause, Failure, Setback};

use crate::Error;
use crate::time::{Span, Time, Window};

/// How far back a new folder goes, unless it is told.
const USUAL_HISTORY: Span = Span::secs(14 * 86_400);

/// One subcommand of `collect`. Several systems can add to the same one, by its name.
pub(crate) struct Service {
    pub name: &'static str,
    pub about: &'static str,
    /// What the help says of tokens and rights.
    pub access: &'static str,
    pub flags: &'static [Flag],
    /// At least one of these flags must be given.
    pub needs: &'static [&'static str],
    pub collect: fn(&Collection<'_>) -> Result<(), Failure>,
}

/// A flag of one service's own. Each can be repeated.
pub(crate) struct Flag {
    pub name: &'static str,
    pub value: &'static str,
    pub about: &'static str,
    /// Empty if it takes any value.
    pub choices: &'static [&'static str],
}

impl Flag {
    pub const fn new(name: &'static str, value: &'static str, about: &'static str) -> Flag {
        Flag {
            name,
            value,
            about,
            choices: &[],
        }
    }
}

/// What the user should hear of while it runs.
pub(crate) enum Notice<'a> {
    /// `share` is of the time that was missing.
    Progress {
        list: &'a str,
        share: f64,
    },
    Waiting {
        why: &'a str,
        length: Span,
    },
    Fetched {
        list: &'a str,
        records: u64,
    },
    Gap {
        list: &'a str,
        gaps: &'a [Window],
        why: &'a str,
    },
    Warning(&'a str),
}

/// One run of `collect`.
pub(crate) struct Collection<'a> {
    /// The service's folder within the export.
    pub folder: &'a Path,
    pub service: &'a Service,
    pub url: Option<&'a str>,
    pub since: Option<Time>,
    pub until: Time,
    pub now: Time,
    pub flags: BTreeMap<&'static str, Vec<String>>,
    pub retries: u32,
    /// The cloud's tags by which some system groups its machines.
    pub group_tags: Vec<&'static str>,
    pub notify: &'a dyn Fn(Notice<'_>),
    pub has_gaps: Cell<bool>,
}

/// What some lists have in common.
pub(crate) struct Kind {
    pub name: &'static str,
    /// The server. One folder never mixes the lists of two.
    pub source: String,
    /// How long the service keeps the records, where that is the same for everyone.
    pub kept: Option<Span>,
    /// How long they take to be whole.
    pub lag: Span,
}

impl Kind {
    pub fn new(name: &'static str, source: &str) -> Kind {
        Kind {
            name,
            source: source.into(),
            kept: None,
            lag: Span::ZERO,
        }
    }
}

/// An environment variable that is set to something.
pub(crate) fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Collection<'_> {
    pub fn run(&self) -> Result<(), Error> {
        let _lock = files::lock(self.folder)?;
        let outcome = (self.service.collect)(self);
        if outcome
            .as_ref()
            .is_err_and(|failure| failure.cause != Cause::Usage)
        {
            // It may have failed before it knew its lists. No list lags by as much as this.
            let until = self.until.min(self.now - Span::HOUR).floor(Span::SECOND);
            files::ledgers_under(self.folder)
                .try_for_each(|ledger| feed::ask_until(&ledger, until))?;
        }
        Ok(outcome?)
    }

    /// Those that earlier runs fetched of an owner. The service may only have stopped showing one.
    pub fn lists_under(&self, owner: &str) -> Vec<String> {
        let name = |ledger: std::path::PathBuf| {
            Some(files::name_of(
                ledger.parent()?.strip_prefix(self.folder).ok()?,
            ))
        };
        files::ledgers_under(&self.folder.join(files::path_of(owner)))
            .filter_map(name)
            .collect()
    }

    pub fn values(&self, flag: &str) -> &[String] {
        self.flags.get(flag).map_or(&[], Vec::as_slice)
    }

    pub fn warn(&self, warning: &str) {
        (self.notify)(Notice::Warning(warning));
    }

    /// Brings each list up to date. One that fails keeps its gaps, and does not stop the others.
    pub fn each_feed<'a, S: Default + Serialize + DeserializeOwned>(
        &'a self,
        kind: &Kind,
        names: impl IntoIterator<Item = String>,
        mut fetch: impl FnMut(&mut Feed<'a, S>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        const MOST_FAILURES_IN_A_ROW: usize = 3;
        let mut failures = 0;
        for mut feed in self.open_feeds(kind, names)? {
            let failure = fetch(&mut feed).err();
            let failure = feed.finish(failure)?;
            failures = match &failure {
                Some(failure) if failure.cause == Cause::Down => failures + 1,
                _ => 0,
            };
            let ends_run =
                |failure: &Failure| failure.is_fatal() || failures == MOST_FAILURES_IN_A_ROW;
            if let Some(failure) = failure.filter(ends_run) {
                return Err(failure);
            }
        }
        Ok(())
    }

    /// Every ledger says what is asked for before anything is fetched, so a kill leaves a gap on record.
    fn open_feeds<S: Default + Serialize + DeserializeOwned>(
        &self,
        kind: &Kind,
        names: impl IntoIterator<Item = String>,
    ) -> Result<Vec<Feed<'_, S>>, Failure> {
        let names = std::collections::BTreeSet::from_iter(names);
        let feeds = names.into_iter().map(|name| Feed::open(self, kind, name));
        let mut feeds = feeds.collect::<Result<Vec<_>, _>>()?;
        let until = self.until.min(self.now - kind.lag).floor(Span::SECOND);
        let earliest = feeds.iter().filter_map(Feed::first_asked).min();
        let since = self.since.or(earliest).unwrap_or(until - USUAL_HISTORY);
        if since >= until {
            let why = format!("there is nothing to collect, as {since} is not before {until}");
            return Err(Failure::usage(why));
        }
        for feed in &mut feeds {
            // A new list shares machines with the others, so it must reach as far back.
            let of_others = earliest.filter(|_| feed.first_asked().is_none());
            feed.ask(
                Window::new(of_others.unwrap_or(since).min(since), until),
                kind,
            )?;
        }
        Ok(feeds)
    }

    /// Tells of something that could not be fetched, and goes on unless nothing can.
    pub fn give_up_on(&self, name: &str, failure: Failure) -> Result<(), Failure> {
        if failure.is_fatal() {
            return Err(failure);
        }
        self.has_gaps.set(true);
        let list = &format!("{}/{name}", self.service.name);
        (self.notify)(Notice::Gap {
            list,
            gaps: &[],
            why: &failure.message,
        });
        Ok(())
    }

    /// Saves a file that tells of the present alone, such as today's settings.
    pub fn save(&self, name: &str, contents: &impl Serialize) -> Result<(), Failure> {
        files::replace(&self.folder.join(files::path_of(name)), |file| {
            Ok(serde_json::to_writer_pretty(file, contents)?)
        })
    }

    /// Takes away such a file, which no longer tells the truth.
    pub fn remove(&self, name: &str) -> Result<(), Failure> {
        files::remove(&self.folder.join(files::path_of(name)))
    }
}
