//! One record for each life of a node.
//!
//! Once it is settled, `at` is where the life starts and `gone` where it ends. One with no end was last known to
//! be there at `heard`.

use std::collections::BTreeMap;

use super::coverage::Coverage;
use super::launches::SLOWEST_REGISTRATION;
use super::pods::is_work;
use crate::record::{
    Level, Name, Names, Node, Pod, Record, Records, Span, Time, Window, WorkerId, earliest,
};

/// From the decision to stop a node to the call to the cloud.
pub(in crate::systems::kubernetes) const DELETE_DELAY: Span = Span::secs(5);
/// The exports' times for one registration differ by up to this.
const SAME_REGISTRATION: Span = Span::secs(60);
/// A node that is still there this long after it was to be stopped, and had emptied, was reprieved.
const SLOWEST_DELETION: Span = Span::secs(30 * 60);
/// A pod that was bound this long after its creation had been waiting for room.
const WAITED: Span = Span::secs(3);

/// In order of name, and then of time. The gaps within one life's samples are added to `gaps`.
pub(super) fn fold(mut rows: Vec<Node>, gaps: &mut Vec<Window>) -> Vec<Node> {
    let mut claims: BTreeMap<Name, Node> = BTreeMap::new();
    for row in rows.extract_if(.., |row| !row.claim.is_none()) {
        let claim = claims.entry(row.claim).or_insert(row);
        claim.absorb(&row);
        (claim.at, claim.heard) = (claim.at.min(row.at), claim.heard.max(Some(row.at)));
    }
    let (mut lives, mut unregistered): (Vec<Node>, Vec<Node>) = claims
        .into_values()
        .partition(|claim| !claim.name.is_none());
    // One that registered before the log begins only says more of a node that another export has.
    rows.extend(lives.extract_if(.., |claim| claim.created.is_none()));
    lives.extend(rows.extract_if(.., |row| row.created.is_some()));
    lives.sort_by_key(|life| (life.name, life.created, life.at));
    let is_same = |a: &Node, b: &Node| {
        a.name == b.name
            && a.created
                .zip(b.created)
                .is_some_and(|(a, b)| b - a <= SAME_REGISTRATION)
    };
    let one_of = |rows: &[Node]| {
        gaps.extend(gaps_between(rows.iter().filter_map(|row| row.sampled)));
        let mut life = rows[0];
        rows.iter().for_each(|row| life.absorb(row));
        life
    };
    let mut lives = Vec::from_iter(lives.chunk_by(is_same).map(one_of));
    for row in rows {
        let first = lives.partition_point(|life| life.name < row.name);
        let count = lives[first..].partition_point(|life| life.name == row.name);
        let place = first + life_at(&lives[first..first + count], row.at);
        // A log can reach further than the other exports, to another life under the same name.
        let is_near = |life: &&mut Node| {
            let last = life
                .sampled
                .map_or(Time::LATEST, |all| all.until + SLOWEST_DELETION);
            life.created <= Some(row.at + SAME_REGISTRATION)
                && (life.heard.is_some() || row.at <= last)
        };
        if let Some(life) = lives.get_mut(place).filter(|_| count > 0).filter(is_near) {
            life.absorb(&row);
        }
    }
    unregistered.retain(|claim| claim.launched.is_some() || !claim.error.is_none());
    unregistered.extend(lives);
    unregistered
}

/// The place among one name's lives of the one that a time is of.
pub(super) fn life_at(namesakes: &[Node], at: Time) -> usize {
    let begun = namesakes.partition_point(|life| life.created <= Some(at + Span::SECOND * 2));
    begun.saturating_sub(1)
}

pub(super) fn gaps_between(stretches: impl Iterator<Item = Window>) -> Vec<Window> {
    let stretches = Level::of(stretches).stretches();
    let pairs = stretches.windows(2);
    pairs
        .map(|pair| Window::new(pair[0].until, pair[1].since))
        .collect()
}

/// What its pods show of a node.
#[derive(Clone, Copy, Default)]
struct Use {
    /// When the first was bound, and when that one was created.
    first: Option<(Time, Option<Time>)>,
    last_bound: Option<Time>,
    last_finish: Option<Time>,
    has_unfinished: bool,
}

/// Works out when each became ready, and when it was stopped.
pub(super) fn settle(
    lives: &mut [Node],
    pods: &[Pod],
    homes: &[Option<usize>],
    coverage: &Coverage,
    names: &Names,
) {
    let mut uses = vec![Use::default(); lives.len()];
    for (pod, home) in pods
        .iter()
        .zip(homes)
        .filter(|(pod, _)| is_work(pod, names))
    {
        if let Some((place, bound)) = home.zip(pod.bound.or(pod.started)) {
            let used = &mut uses[place];
            used.first = used.first.into_iter().chain([(bound, pod.created)]).min();
            used.last_bound = used.last_bound.max(Some(bound));
            used.last_finish = used.last_finish.max(pod.finished);
            used.has_unfinished |= pod.finished.is_none();
        }
    }
    let shows_readiness = lives
        .iter()
        .any(|life| life.ready.or(life.ready_by).is_some());
    for (life, used) in lives.iter_mut().zip(uses) {
        let presumed = life.created.filter(|_| !shows_readiness);
        life.ready = earliest(
            readiness(life, used).or(presumed),
            used.first.map(|(bound, _)| bound),
        );
        settle_end(life, used, coverage);
    }
}

fn readiness(life: &Node, used: Use) -> Option<Time> {
    let awaited = used.first.filter(|&(bound, created)| {
        let was_waiting = created.is_some_and(|created| bound - created >= WAITED);
        was_waiting
            && life
                .ready_by
                .map_or(created <= life.created, |by| bound <= by)
    });
    let between_samples = life.ready_by.map(|by| by - life.step / 2).max(life.created);
    let rough = between_samples.filter(|_| life.ready_by.is_some());
    life.ready.or(awaited.map(|(bound, _)| bound)).or(rough)
}

fn settle_end(life: &mut Node, used: Use, coverage: &Coverage) {
    let last_sample = life.sampled.map(|all| all.until);
    let vanished = last_sample.filter(|&last| last + coverage.step / 2 < coverage.node_series_end);
    let is_lost = vanished.is_some_and(|last| coverage.is_in_a_hole(last + coverage.step));
    let has_gone = life.gone.is_some() || life.is_deleted || vanished.is_some();
    let horizon = match life.heard {
        Some(_) => coverage.during.until,
        None => coverage.node_series_end.min(coverage.during.until),
    };
    let last_known = match has_gone {
        true => [life.gone, life.heard, last_sample, used.last_bound]
            .into_iter()
            .flatten()
            .max(),
        false => Some(horizon),
    };
    let emptied = |removed: Time| {
        let is_reprieved =
            used.last_bound > Some(removed + DELETE_DELAY) || used.has_unfinished && !has_gone;
        let emptied = used
            .last_finish
            .map_or(removed, |finish| finish.max(removed));
        let is_timely = last_known.is_none_or(|last| last - emptied <= SLOWEST_DELETION);
        (!is_reprieved && is_timely).then_some(emptied + DELETE_DELAY)
    };
    let by_samples = vanished
        .filter(|_| !is_lost)
        .map(|last| last + (coverage.step / 2 - DELETE_DELAY).max(Span::ZERO));
    let latest = life.gone.or(vanished
        .filter(|_| !is_lost)
        .map(|last| last + coverage.step));
    life.removed = life
        .removed
        .and_then(emptied)
        .map(|stop| latest.map_or(stop, |latest| stop.min(latest)));
    life.gone = life.removed.or(earliest(life.gone, by_samples));
    life.is_deleted = has_gone;
    life.heard = last_known.max(used.last_finish.filter(|_| has_gone));
}

/// Gives each life an id of its own, as names are used again. The bills go by those ids too.
pub(super) fn name_apart(lives: &mut [Node], records: &mut Records) {
    let mut counts: BTreeMap<Name, usize> = BTreeMap::new();
    let mut ids: BTreeMap<String, Name> = BTreeMap::new();
    for life in lives {
        let known_as = [life.name, life.instance, life.claim]
            .into_iter()
            .find(|name| !name.is_none());
        life.name = known_as.unwrap_or_default();
        let count = counts.entry(life.name).or_default();
        *count += 1;
        if *count > 1 {
            life.name = records
                .names
                .intern(&format!("{}#{count}", &records.names[life.name]));
        }
        ids.insert(records.names[life.instance].to_lowercase(), life.name);
    }
    for bill in &mut records.bills {
        bill.worker = ids
            .get(&records.names[bill.worker])
            .map_or(bill.worker, |&id| WorkerId(id));
    }
}

/// Cuts it to the time that is covered, and takes the name from one that lies outside.
pub(super) fn clip(life: &mut Node, covered: Window) {
    life.at = life.launched.or(life.created).unwrap_or(life.at);
    let long_up = life.created.map(|created| created + SLOWEST_REGISTRATION);
    if life
        .ready
        .or(long_up)
        .is_some_and(|ready| ready <= covered.since)
    {
        (life.at, life.ready) = (covered.since, Some(covered.since));
        (life.launched, life.created) = (None, None);
    }
    // The stop can follow the last record by a moment.
    if life.gone.or(life.heard) > Some(covered.until + SAME_REGISTRATION) {
        (life.gone, life.heard, life.is_deleted) = (None, Some(covered.until), false);
    }
    if life.at >= covered.until || life.gone.or(life.heard) <= Some(covered.since) {
        life.name = Name::NONE;
    }
}
