//! Finds the pools of fixed machines, joins those that compete for tasks, and names them.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::lanes::Need;
use super::recognition::{self, RunsOfName};
use crate::config::{Claim, Config};
use crate::record::Event;
use crate::record::{EventKind, PoolId, Records, Run, WorkerId, labels_in, members, part};
use crate::timeline::{Builders, Naming};

/// Beyond this many names, a pool is left to the system of its records.
pub(super) const MOST_MACHINES: usize = 10_000;
/// A longer name is replaced, where there is a shorter one.
const LONGEST_NAME: usize = 40;

/// A pool that has jobs, and no record of launches or boots.
struct Candidate<'a> {
    pool: PoolId,
    runs: &'a [Run],
    naming: Naming,
    /// The user or a config file says that its machines are fixed.
    is_stated: bool,
    /// Its runs have stand-ins for machines, and it goes by its runner's name.
    is_runner: bool,
}

pub(super) fn claim(records: &mut Records, config: &mut Config, builders: &Builders) {
    let pools = records.runs.chunk_by(|a, b| a.pool == b.pool);
    let candidates = pools.filter_map(|runs| Candidate::of(runs, records, config, builders));
    let mut groups = competing(candidates.collect(), records);
    groups.retain(|group| is_fixed(group));

    let runners = groups.iter().flatten().filter(|one| one.is_runner);
    let runners = BTreeSet::from_iter(runners.map(|one| one.pool));
    let mut taken = BTreeSet::from_iter(records.pools().map(str::to_owned));
    let (mut claimed, mut renamed) = (Vec::new(), Vec::new());
    for group in &groups {
        let name = name_of(group, records, &taken);
        if name != records.names[group[0].pool] {
            renamed.push((group.iter().map(|one| one.pool).collect(), name.clone()));
        }
        taken.insert(name.clone());
        claimed.push(name);
    }
    for run in records
        .runs
        .iter_mut()
        .filter(|run| runners.contains(&run.pool))
    {
        run.worker = run
            .started
            .map(|_| WorkerId(run.pool.0))
            .unwrap_or_default();
        run.sampled = false;
    }
    records.merge_pools(&renamed);
    for name in claimed {
        let members = records.joined.get(&name).into_iter().flatten();
        let claim = Claim {
            system: super::NAME,
            members: members.cloned().collect(),
        };
        config.claims.insert(name, claim);
    }
}

/// An agent's coming and going says nothing of its machine.
pub(super) fn has_jobs_alone(events: &[Event]) -> bool {
    (events.iter()).all(|event| matches!(event.kind, EventKind::Registered | EventKind::Removed))
}

impl<'a> Candidate<'a> {
    fn of(
        runs: &'a [Run],
        records: &Records,
        config: &Config,
        builders: &Builders,
    ) -> Option<Candidate<'a>> {
        let pool = runs[0].pool;
        has_jobs_alone(part(&records.events, |event| event.pool, pool)).then_some(())?;
        let software = runs.iter().map(|run| run.software).max()?;
        let given = config.given(&records.names[pool]).for_software(software);
        let naming = builders.by_system.of(given.software).naming;
        let is_runner = matches!(naming, Naming::Runners) && runs.iter().all(|run| run.sampled);
        let placed = || runs.iter().filter(|run| !run.worker.0.is_none());
        placed()
            .next()
            .filter(|_| is_runner || runs.iter().all(|run| !run.sampled))?;
        let is_stated = match (given.get(|stated| stated.hardware), naming) {
            (Some(is_own), _) => is_own.then_some(true)?,
            (None, Naming::Reused(is_always_up)) => {
                let mut nodes = placed().map(|run| &records.names[run.worker]);
                nodes
                    .all(|node| is_always_up(&given, node))
                    .then_some(true)?
            }
            (None, _) => (!given.has_settings()).then_some(false)?,
        };
        Some(Candidate {
            pool,
            runs,
            naming,
            is_stated,
            is_runner,
        })
    }

    fn machine_of(&self, run: &Run) -> WorkerId {
        match self.is_runner {
            true => WorkerId(self.pool.0),
            false => run.worker,
        }
    }
}

/// Where the records have no true pools, those that ran the same jobs are one.
fn competing<'a>(candidates: Vec<Candidate<'a>>, records: &Records) -> Vec<Vec<Candidate<'a>>> {
    let mut leaders = Vec::from_iter(0..candidates.len());
    let leader = |leaders: &[usize], place: usize| {
        let next = |&place: &usize| Some(leaders[place]).filter(|&next| next != place);
        std::iter::successors(Some(place), next)
            .last()
            .unwrap_or(place)
    };
    let mut first_to_serve: HashMap<(Need, bool), usize> = HashMap::default();
    for (place, one) in candidates.iter().enumerate() {
        if !one.is_runner && !matches!(one.naming, Naming::LastingWithoutPools) {
            continue;
        }
        let needs = BTreeSet::from_iter(one.runs.iter().map(|run| Need::of(run, &records.origins)));
        for need in needs.into_iter().filter(|&need| need != Need::UNKNOWN) {
            let first = *first_to_serve.entry((need, one.is_stated)).or_insert(place);
            let [own, other] = [place, first].map(|place| leader(&leaders, place));
            leaders[own.max(other)] = own.min(other);
        }
    }
    let mut groups: BTreeMap<usize, Vec<Candidate<'a>>> = BTreeMap::new();
    for (place, one) in candidates.into_iter().enumerate() {
        groups.entry(leader(&leaders, place)).or_default().push(one);
    }
    groups.into_values().collect()
}

fn is_fixed(group: &[Candidate<'_>]) -> bool {
    let mut by_name: HashMap<WorkerId, RunsOfName<'_>> = HashMap::default();
    for one in group {
        let placed = |run: &&Run| run.started.is_some() && !run.worker.0.is_none();
        for run in one.runs.iter().filter(placed) {
            by_name.entry(one.machine_of(run)).or_default().push(run);
            if by_name.len() > MOST_MACHINES {
                return false;
            }
        }
    }
    let mut names = Vec::from_iter(by_name.into_values());
    if names.is_empty() || group[0].is_stated {
        return !names.is_empty();
    }
    names
        .iter_mut()
        .for_each(|runs| runs.sort_by_key(|run| run.started));
    recognition::look_fixed(&names)
        && !(group[0].is_runner && recognition::may_launch_machines(&names))
}

/// A name that stays the same as the shares of its kinds of task move.
fn name_of(group: &[Candidate<'_>], records: &Records, taken: &BTreeSet<String>) -> String {
    let (names, own) = (&records.names, &records.names[group[0].pool]);
    let common = common_labels(group, records);
    let is_part_of_own = |label| members(own).flat_map(labels_in).any(|part| part == label);
    let shortens = !common.is_empty() && labels_in(&common).all(is_part_of_own);
    let is_one = group.len() == 1;
    if is_one && (common == own || !shortens && own.len() <= LONGEST_NAME) {
        return own.to_owned();
    }
    let machines = group.iter().flat_map(|one| {
        let placed = one.runs.iter().filter(|run| !run.worker.0.is_none());
        placed.map(|run| one.machine_of(run))
    });
    let stem = stem(
        BTreeSet::from_iter(machines)
            .into_iter()
            .map(|machine| &names[machine]),
    );
    let first = members(own).next().unwrap_or(own);
    let all = Vec::from_iter(group.iter().map(|one| &names[one.pool])).join("+");
    let short = Some(all).filter(|all| all.len() <= LONGEST_NAME && !group[0].is_runner);
    let choices = [
        common,
        stem,
        short.unwrap_or_default(),
        format!("{first}+others"),
    ];
    let mut free = choices
        .into_iter()
        .filter(|name| !name.is_empty() && !taken.contains(name));
    free.next().unwrap_or_else(|| own.to_owned())
}

/// Those that nine in ten of its tasks ask for, as a set.
fn common_labels(group: &[Candidate<'_>], records: &Records) -> String {
    let (mut sets, mut tasks) = (HashMap::<_, usize>::default(), 0);
    for run in group.iter().flat_map(|one| one.runs) {
        *sets.entry(run.labels).or_default() += 1;
        tasks += 1;
    }
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for (set, count) in sets {
        labels_in(&records.names[set]).for_each(|label| *counts.entry(label).or_default() += count);
    }
    counts.retain(|_, count| *count * 10 >= tasks * 9);
    Vec::from_iter(counts.into_keys()).join(",")
}

/// What several names all begin with, less any number. It is empty if that says too little.
fn stem<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    let first = names.next().unwrap_or_default();
    let shared = names.map(|name| shared_start(first, name)).min();
    let stem =
        first[..shared.unwrap_or(0)].trim_end_matches(|letter: char| !letter.is_alphabetic());
    if stem.len() >= 3 { stem } else { "" }.to_owned()
}

/// In bytes.
pub(super) fn shared_start(one: &str, other: &str) -> usize {
    let alike = one.chars().zip(other.chars()).take_while(|(a, b)| a == b);
    alike.map(|(letter, _)| letter.len_utf8()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stem_is_the_words_that_all_names_begin_with() {
        for (names, expected) in [
            (&["mac-mini-01", "mac-mini-02"][..], "mac-mini"),
            (&["größe1", "größe2", "größer"], "größe"),
            (&["b1", "b2"], ""),
            (&["alone"], ""),
        ] {
            assert_eq!(stem(names.iter().copied()), expected);
        }
    }
}
