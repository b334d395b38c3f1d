//! Finds the pool of each scale set. Jobs can ask for a set by any of its labels, but its pods all start with its name.

use std::collections::{BTreeMap, BTreeSet};

use memchr::memmem::FinderRev;
use rayon::prelude::*;

use super::values::UNNAMED;
use crate::config::Definitions;
use crate::record::{PoolId, Records, Run, members};

/// Kubernetes's random letters.
const ALPHABET: &str = "bcdfghjklmnpqrstvwxz2456789";
const SHARED_LABEL: &str = "Several scale sets take its jobs, as they share a label, and the replay has one set. For \
     advice, give each set's jobs by themselves.";

/// Returns what the user should hear of.
pub(super) fn link(records: &mut Records, definitions: &mut Definitions) -> Option<String> {
    let mut pools_of_sets = BTreeMap::<String, BTreeSet<PoolId>>::new();
    for (pool, sets) in sets_by_pool(records, definitions) {
        for set in sets {
            pools_of_sets.entry(set).or_default().insert(pool);
        }
    }
    records.join_pools(pools_of_sets.into_values());
    // A further label comes and goes with the jobs, and a pool's name should not.
    let own_name = |(pool, sets): (PoolId, BTreeSet<String>)| {
        let joined = records.joined.get(&records.names[pool])?;
        let set = sets
            .first()
            .filter(|&set| sets.len() == 1 && joined.contains(set))?;
        members(&records.names[pool])
            .ne([&**set])
            .then(|| ([pool].into(), set.clone()))
    };
    let named = Vec::from_iter(
        sets_by_pool(records, definitions)
            .into_iter()
            .filter_map(own_name),
    );
    records.merge_pools(&named);
    for (pool, sets) in sets_by_pool(records, definitions) {
        let (pool, is_shared) = (&records.names[pool], sets.len() > 1);
        let defined = sets.into_iter().find(|set| definitions.get(set).is_some());
        if let Some(set) = defined.filter(|set| set != pool) {
            definitions.lend(&set, pool, is_shared.then_some(SHARED_LABEL));
        }
    }
    give_unnamed_set_its_pool(records, definitions)
}

/// The names of the sets whose pods ran each pool's jobs, as far as the pods' names show them.
fn sets_by_pool(
    records: &Records,
    definitions: &Definitions,
) -> BTreeMap<PoolId, BTreeSet<String>> {
    let runner = FinderRev::new("-runner-");
    let add = |mut sets: BTreeSet<(PoolId, String)>, run: &Run| {
        let pod = &records.names[run.worker];
        let stem = runner.rfind(pod).map(|end| pod[..end].to_lowercase());
        let set = stem
            .as_ref()
            .and_then(|stem| set_in(stem, &records.names[run.pool], definitions));
        sets.extend(set.map(|set| (run.pool, set.to_owned())));
        sets
    };
    let ours = records
        .runs
        .par_iter()
        .filter(|run| run.software == super::NAME);
    let shares: Vec<_> = ours.fold(BTreeSet::new, add).collect();
    let mut sets = BTreeMap::<PoolId, BTreeSet<String>>::new();
    for (pool, set) in shares.into_iter().flatten() {
        sets.entry(pool).or_default().insert(set);
    }
    sets
}

/// The set's name in what a pod's name starts with.
fn set_in<'a>(stem: &'a str, pool: &str, definitions: &Definitions) -> Option<&'a str> {
    let is_known =
        |set: &str| definitions.get(set).is_some() || members(pool).any(|own| own == set);
    let is_random = |letters: &str| letters.chars().all(|letter| ALPHABET.contains(letter));
    match stem
        .rsplit_once('-')
        .filter(|(_, letters)| letters.len() == 5)
    {
        _ if definitions.get(stem).is_some() => Some(stem),
        Some((set, letters)) if is_random(letters) || is_known(set) => Some(set),
        _ => None,
    }
}

/// Values with no name are those of the one scale set that has no others.
fn give_unnamed_set_its_pool(records: &Records, definitions: &mut Definitions) -> Option<String> {
    definitions.names().find(|&name| name == UNNAMED)?;
    let pools = records
        .software_in_use()
        .into_iter()
        .filter(|&(_, own)| own == super::NAME);
    let bare: Vec<&str> = pools
        .map(|(pool, _)| &records.names[pool])
        .filter(|pool| definitions.get(pool).is_none())
        .collect();
    if let [only] = bare[..] {
        definitions.lend(UNNAMED, only, None);
        return None;
    }
    Some(format!(
        "some Helm values name no scale set, and {} pools could be theirs, so they are not used: \
         add runnerScaleSetName to them",
        bare.len()
    ))
}
