//! Today's settings, as a system's own config file gives them.

use std::collections::BTreeMap;

use super::Stated;

/// Every distinct definition met for each pool.
#[derive(Clone, Debug, Default)]
pub(crate) struct Definitions {
    pools: BTreeMap<String, Vec<Stated>>,
    /// Why some of a pool's definition was passed over.
    doubts: BTreeMap<String, &'static str>,
}

impl Definitions {
    /// The pool's definition, unless the inputs hold several that differ.
    pub fn get(&self, pool: &str) -> Option<&Stated> {
        self.pools.get(pool).filter(|all| all.len() == 1)?.first()
    }

    pub fn is_empty(&self) -> bool {
        self.pools.is_empty()
    }

    /// Why some of the pool's definition goes unused.
    pub fn doubt(&self, pool: &str) -> Option<&'static str> {
        if self.pools.get(pool)?.len() > 1 {
            return Some(
                "The inputs define this pool in different ways, so no definition was used: give only the one in force.",
            );
        }
        self.doubts.get(pool).copied()
    }

    pub fn add_doubt(&mut self, pool: &str, why: &'static str) {
        self.doubts.insert(pool.to_owned(), why);
    }

    pub fn extend(&mut self, other: Definitions) {
        self.doubts.extend(other.doubts);
        for (pool, all) in other.pools {
            all.into_iter().for_each(|stated| self.insert(&pool, stated));
        }
    }

    pub fn insert(&mut self, pool: &str, stated: Stated) {
        let all = self.pools.entry(pool.to_owned()).or_default();
        if !all.contains(&stated) {
            all.push(stated);
        }
    }
}
