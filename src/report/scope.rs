//! Which inputs to read, and which part of them to look at.

use std::path::PathBuf;

use globset::GlobMatcher;

use super::SystemParts;
use crate::config::{Definitions, matches_pool};
use crate::record::{Focus, Records, Time, Window};

use crate::source::{self, Dialect, Input, Partial};
use crate::store::{LookBack, Store};

/// What a list of paths stands for.
pub(crate) struct Sources {
    pub files: Vec<Input>,
    pub stores: Vec<PathBuf>,
    /// What a program gave beside them.
    pub in_memory: Records,
}

impl Sources {
    /// The pool definitions in a config file.
    pub fn definitions_in(path: &std::path::Path, parts: &'static SystemParts) -> Definitions {
        let files = Sources::find(&[path.to_owned()]).files;
        source::read(
            &files,
            Partial::Keep,
            &parts.formats,
            &Dialect::default(),
            &|_| (),
        )
        .definitions
    }

    /// Whether they can be read a second time, as a pipe cannot.
    pub(super) fn can_be_read_again(&self) -> bool {
        let is_file = |input: &Input| input.path.as_os_str() != "-" && input.path.is_file();
        self.in_memory.len() == 0 && self.files.iter().all(is_file)
    }

    pub fn find(paths: &[PathBuf]) -> Sources {
        let mut stores = Vec::new();
        let files = source::walk(paths, |folder| {
            Store::is_at(folder) && (stores.push(folder.to_owned()), true).1
        });
        stores.sort();
        stores.dedup();
        Sources {
            files,
            stores,
            in_memory: Records::default(),
        }
    }
}

/// Which pools and what time to look at.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    /// All pools, if empty.
    pub pools: Vec<GlobMatcher>,
    pub window: Window,
    /// When the run began, if the window's start was given as an age.
    pub now: Option<Time>,
    pub look_back: LookBack,
}

impl Scope {
    /// A pool that was asked for can be part of one whose name does not say so.
    pub(super) fn add_joined(&mut self, records: &Records) {
        for (name, members) in &records.joined {
            if !self.has_pool(name) && members.iter().any(|member| self.has_pool(member)) {
                self.pools
                    .extend(crate::config::fields::glob(&globset::escape(name)));
            }
        }
    }

    /// `None` if all pools are asked for.
    pub(super) fn focus(&self) -> Option<Focus> {
        self.pools.first()?;
        let scope = self.clone();
        Some(Focus(std::sync::Arc::new(move |pool| scope.has_pool(pool))))
    }

    pub fn has_pool(&self, pool: &str) -> bool {
        self.pools.is_empty() || self.pools.iter().any(|pattern| matches_pool(pattern, pool))
    }
}
