//! Why figures are not known.

use crate::flaw::{Flaw, Spoil};
use crate::render::Block;
use crate::render::words::{self, counted};
use crate::waste::PoolWaste;

/// More would push the answer off the first screen.
pub(super) const MOST: usize = 3;

/// The figures that a flaw hides in `whose`, its cause, and the next step. A withheld verdict gives
/// its own reason, so a flaw that hides nothing else has no sentences here.
pub(super) fn sentences(flaw: &Flaw, whose: &str) -> Option<String> {
    let name = |spoil| match spoil {
        Spoil::Workload => Some("tasks"),
        Spoil::Machines => Some("logged hours"),
        Spoil::IdleTime if flaw.spoils.has(Spoil::Overhead) => None,
        Spoil::IdleTime => Some("phases"),
        Spoil::Overhead => Some("overhead"),
        Spoil::Money => Some("billed hours or cost"),
        Spoil::Waits => Some("waits"),
        Spoil::Advice => None,
    };
    let hidden: Vec<String> = flaw
        .spoils
        .iter()
        .filter_map(name)
        .map(String::from)
        .collect();
    hidden.first()?;
    Some(format!(
        "The records of {whose} do not fully show the {}. {}",
        words::and(&hidden),
        flaw.explained()
    ))
}

/// A flaw that several pools have is told once.
pub(super) fn of_pools(pools: &[&PoolWaste]) -> Vec<Block> {
    at_most(MOST, pools)
}

/// The same, where there is less room.
pub(super) fn at_most(most: usize, pools: &[&PoolWaste]) -> Vec<Block> {
    let flaws = pools.iter().flat_map(|pool| &pool.flaws);
    let told = |flaw: &Flaw| {
        let pools = Vec::from_iter(flaw.pools.iter().flatten().cloned());
        let alone = Flaw {
            records: flaw.records.filter(|_| pools.len() == 1),
            ..flaw.clone()
        };
        sentences(&alone, &words::first_few(&pools))
    };
    let summed = Flaw::summed(flaws, |flaw| &flaw.message);
    let mut all: Vec<String> = summed.iter().filter_map(told).collect();
    let more = all.split_off(all.len().min(most).min(MOST)).len();
    all.extend((more > 0).then(|| {
        format!(
            "The JSON lists {} for these pools.",
            counted(more, "more flaw")
        )
    }));
    all.into_iter().map(Block::Warning).collect()
}
