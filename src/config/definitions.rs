//! Today's settings, as a system's own config file gives them.

use std::collections::{BTreeMap, BTreeSet};

use std::sync::Arc;

use super::Stated;
use crate::knob::Assignment;
use crate::record::SystemName;

/// Where in its system's config a pool's settings are written.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Placement {
    /// The name that the file knows the cluster or site by.
    pub site: Option<String>,
    /// Which of its system's layouts the pool's definition has, by that system's name for it.
    pub layout: Option<&'static str>,
    /// All the pools that its entry defines, itself among them.
    pub neighbours: Arc<[String]>,
    /// Other entries have some of its settings too, through a YAML alias.
    pub is_aliased: bool,
}

/// Every distinct definition met for each pool.
#[derive(Clone, Debug, Default)]
pub(crate) struct Definitions {
    pools: BTreeMap<String, Vec<Stated>>,
    /// Why some of a pool's definition was passed over.
    doubts: BTreeMap<String, &'static str>,
    /// What holds for all of a system's pools unless they say otherwise, by key, as keys may be in
    /// different files.
    for_all: BTreeMap<(SystemName, String), Vec<Stated>>,
    /// Lists of machines, under names that are their system's business.
    machines: BTreeMap<String, BTreeSet<String>>,
    placements: BTreeMap<String, Placement>,
    /// Of a file that has the settings of all of a system's pools.
    layouts: BTreeMap<SystemName, &'static str>,
    /// Of values that could not be read.
    pub warnings: BTreeSet<String>,
}

impl Definitions {
    /// The pool's definition, unless the inputs hold several that differ.
    pub fn get(&self, pool: &str) -> Option<&Stated> {
        self.pools.get(pool).filter(|all| all.len() == 1)?.first()
    }

    /// Each definition that is the only one of its name, under a key that a store can keep.
    pub fn entries(&mut self) -> impl Iterator<Item = (String, &mut Stated)> {
        let for_all = self
            .for_all
            .iter_mut()
            .map(|((system, key), all)| (format!("{}: {key}", system.0.name), all));
        let all = self
            .pools
            .iter_mut()
            .map(|(pool, all)| (pool.clone(), all))
            .chain(for_all);
        all.filter(|(_, all)| all.len() == 1)
            .map(|(key, all)| (key, &mut all[0]))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.pools.keys().map(String::as_str)
    }

    /// Has a pool take the definitions that are filed under another name.
    /// `split` says why, if they part that pool into several queues, which the replay cannot follow.
    pub fn lend(&mut self, name: &str, pool: &str, split: Option<&str>) {
        for mut stated in self.pools.get(name).cloned().unwrap_or_default() {
            stated.unmodelled = stated.unmodelled.or(split.map(str::to_owned));
            stated.has_several_queues = split.is_some();
            self.insert(pool, stated);
        }
        if let Some(placement) = self.placements.get(name).cloned() {
            self.place(pool.to_owned(), placement);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.pools.is_empty() && self.for_all.is_empty() && self.machines.is_empty()
    }

    /// Each setting that holds for all of a system's pools, unless the inputs differ on it.
    pub fn for_all(&self, software: SystemName) -> impl Iterator<Item = &Stated> {
        self.for_all
            .iter()
            .filter(move |((of, _), all)| *of == software && all.len() == 1)
            .map(|(_, all)| &all[0])
    }

    pub fn insert_for_all(&mut self, software: SystemName, setting: Assignment) {
        let mut stated = Stated::default();
        let all = self
            .for_all
            .entry((software, setting.key.clone()))
            .or_default();
        stated.current.push(setting);
        add_distinct(all, stated);
    }

    pub fn machines(&self, list: &str) -> Option<&BTreeSet<String>> {
        self.machines.get(list)
    }

    pub fn machine_lists(&self) -> impl Iterator<Item = &str> {
        self.machines.keys().map(String::as_str)
    }

    pub fn add_machines(&mut self, list: &str, machines: impl IntoIterator<Item = String>) {
        self.machines
            .entry(list.to_owned())
            .or_default()
            .extend(machines);
    }

    /// Why some of the pool's definition goes unused.
    pub fn doubt(&self, pool: &str, software: SystemName) -> Option<&'static str> {
        let differs_for_all = self
            .for_all
            .iter()
            .any(|((of, _), all)| *of == software && all.len() > 1);
        if differs_for_all || self.pools.get(pool)?.len() > 1 {
            return Some(
                "The inputs define this pool in different ways, so no definition was used: give \
                 only the one in force.",
            );
        }
        self.doubts.get(pool).copied()
    }

    pub fn placement(&self, pool: &str, software: SystemName) -> Placement {
        let own = self.placements.get(pool).cloned();
        own.unwrap_or_else(|| Placement {
            layout: self.layouts.get(&software).copied(),
            ..Placement::default()
        })
    }

    /// As with [`Self::place`], the order of two does not matter.
    pub fn place_all(&mut self, software: SystemName, layout: &'static str) {
        let kept = self.layouts.entry(software).or_default();
        *kept = layout.max(kept);
    }

    /// Of two for one pool, the same one is kept whichever comes first.
    pub fn place(&mut self, pool: String, placement: Placement) {
        let kept = self.placements.entry(pool).or_default();
        *kept = placement.max(std::mem::take(kept));
    }

    pub fn add_doubt(&mut self, pool: &str, why: &'static str) {
        self.doubts.insert(pool.to_owned(), why);
    }

    pub fn extend(&mut self, other: Definitions) {
        self.doubts.extend(other.doubts);
        self.warnings.extend(other.warnings);
        for (software, layout) in other.layouts {
            self.place_all(software, layout);
        }
        for (pool, placement) in other.placements {
            self.place(pool, placement);
        }
        other
            .machines
            .into_iter()
            .for_each(|(list, machines)| self.add_machines(&list, machines));
        for (key, all) in other.for_all {
            all.into_iter().for_each(|stated| {
                add_distinct(self.for_all.entry(key.clone()).or_default(), stated)
            });
        }
        for (pool, all) in other.pools {
            all.into_iter()
                .for_each(|stated| self.insert(&pool, stated));
        }
    }

    /// Takes from `other` what is not defined here.
    pub fn fall_back_on(&mut self, mut other: Definitions) {
        other.pools.retain(|pool, _| !self.pools.contains_key(pool));
        other
            .doubts
            .retain(|pool, _| !self.pools.contains_key(pool));
        other
            .for_all
            .retain(|key, _| !self.for_all.contains_key(key));
        other
            .machines
            .retain(|list, _| !self.machines.contains_key(list));
        self.extend(other);
    }

    pub fn insert(&mut self, pool: &str, stated: Stated) {
        add_distinct(self.pools.entry(pool.to_owned()).or_default(), stated);
    }
}

fn add_distinct(all: &mut Vec<Stated>, stated: Stated) {
    if !all.contains(&stated) {
        all.push(stated);
    }
}
