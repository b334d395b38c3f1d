//! Pools that share machines become one pool, so that each machine is paid for once.
//!
//! Two pools can also just number their machines alike. Those stay apart.

use std::collections::{BTreeMap, BTreeSet};

use super::{EventKind, PoolId, Records, Span, TaskId, Time, Window, WorkerId, part};

/// Between the names of pools that are one.
const JOINER: &str = "+";
/// Two records of one moment can differ by this much.
const ROUNDING: Span = Span::secs(2);

/// The pools that this one was joined from; or itself, if it is not joined.
pub(crate) fn members(pool: &str) -> impl Iterator<Item = &str> {
    pool.split(JOINER)
}

/// A pool's name, and the names of those that it was joined from.
pub(crate) fn pool_names(pool: &str) -> impl Iterator<Item = &str> {
    std::iter::once(pool).chain(members(pool).filter(move |&member| member != pool))
}

/// What one pool shows of one id.
#[derive(Default)]
struct Tenancy {
    span: Option<Window>,
    boots: Vec<Time>,
    work: Vec<(Window, TaskId)>,
}

impl Tenancy {
    fn cover(&mut self, during: Window) {
        self.span = Some(self.span.map_or(during, |span| span.hull(during)));
    }

    /// Whether the two are one machine; `None` if they never were there together.
    fn is_same_machine(&self, other: &Tenancy) -> Option<bool> {
        let together = self.span?.clip(other.span?);
        (together.length() > Span::ZERO).then_some(())?;
        // A task is in both a log and a record, and is in one pool only.
        let [own, others] = [(self, false), (other, true)].map(|(tenancy, side)| {
            tenancy
                .work
                .iter()
                .map(|&(during, task)| (during, (side, task)))
                .collect::<Vec<_>>()
        });
        let is_multitasking = overlaps(own.clone()) || overlaps(others.clone());
        let could_be_one =
            self.work != other.work && (is_multitasking || !overlaps([own, others].concat()));
        let booted_alike = match (self.boots.first(), other.boots.first()) {
            (Some(&one), Some(&another)) => (one - another).abs() <= ROUNDING,
            _ => true,
        };
        Some(could_be_one && booted_alike)
    }
}

/// Whether two different tasks ran at once.
fn overlaps(mut work: Vec<(Window, (bool, TaskId))>) -> bool {
    work.sort_by_key(|(during, _)| during.since);
    work.windows(2)
        .any(|pair| pair[0].1 != pair[1].1 && pair[0].0.until - pair[1].0.since > ROUNDING)
}

impl Records {
    pub(super) fn join_pools_that_share(&mut self) {
        let mut by_worker: BTreeMap<WorkerId, Vec<(PoolId, Tenancy)>> = BTreeMap::new();
        for ((worker, pool), tenancy) in self.tenancies() {
            by_worker.entry(worker).or_default().push((pool, tenancy));
        }
        // Ids that only collide can look shared by chance, so most of a pool's must.
        let (mut ties, mut votes) = (BTreeSet::new(), BTreeMap::<PoolId, i64>::new());
        for tenants in by_worker.values_mut() {
            tenants.sort_by_key(|(_, tenancy)| tenancy.span.map(|span| span.since));
            let mut longest = &tenants[0];
            for tenant in &tenants[1..] {
                if let Some(is_same) = longest.1.is_same_machine(&tenant.1) {
                    let pair = [longest.0, tenant.0];
                    for pool in pair {
                        *votes.entry(pool).or_default() += if is_same { 1 } else { -1 };
                    }
                    ties.extend(is_same.then_some(pair));
                }
                let until = |tenancy: &Tenancy| tenancy.span.map(|span| span.until);
                if until(&tenant.1) > until(&longest.1) {
                    longest = tenant;
                }
            }
        }
        ties.retain(|pair| pair.iter().all(|pool| votes[pool] > 0));
        self.join_pools(ties.into_iter().map(BTreeSet::from));
    }

    /// Makes one pool of each set, and of sets that have a pool in common.
    pub fn join_pools(&mut self, ties: impl IntoIterator<Item = BTreeSet<PoolId>>) {
        self.join_pools_or_name(ties, |_| None);
    }

    /// The same. `owner` gives, for a member, a name to fall back on where members are too many.
    pub fn join_pools_or_name(
        &mut self,
        ties: impl IntoIterator<Item = BTreeSet<PoolId>>,
        owner: impl Fn(PoolId) -> Option<PoolId>,
    ) {
        let mut groups: Vec<BTreeSet<PoolId>> = Vec::new();
        for pools in ties.into_iter().filter(|pools| pools.len() > 1) {
            let tied = groups.extract_if(.., |group| !group.is_disjoint(&pools));
            let group = tied.flatten().chain(pools.iter().copied()).collect();
            groups.push(group);
        }
        if groups.is_empty() {
            return;
        }
        let (mut joined, mut renamed) = (std::mem::take(&mut self.joined), BTreeMap::new());
        let pools = self.worker_pools().into_iter();
        let mut taken: BTreeSet<String> = pools.map(|pool| self.names[pool].to_owned()).collect();
        for group in groups {
            let mut all = BTreeSet::new();
            for name in group.iter().map(|&pool| &self.names[pool]) {
                all.extend(
                    joined
                        .remove(name)
                        .unwrap_or_else(|| [name.to_owned()].into()),
                );
                taken.remove(name);
            }
            let owners = group.iter().filter_map(|&pool| owner(pool));
            let spare = owners.map(|owner| self.names[owner].to_owned()).min();
            let first = all.first().cloned().unwrap_or_default();
            let names = [self.joint_name(&group), spare].into_iter().flatten();
            let mut free = names.filter(|name| !taken.contains(name));
            let name = free.next().unwrap_or(first + JOINER + "others");
            let joint = PoolId(self.names.intern(&name));
            renamed.extend(group.into_iter().map(|pool| (pool, joint)));
            taken.insert(name.clone());
            joined.insert(name, all);
        }
        // Not every machine need serve every member, so each run keeps its own as a label.
        let unlabelled = self.runs.iter_mut().filter(|run| run.labels.is_none());
        for run in unlabelled.filter(|run| renamed.contains_key(&run.pool)) {
            run.labels = run.pool.0;
        }
        self.rename_pools(&renamed);
        self.joined = joined;
    }

    /// Makes one pool of each set, under the name that comes with it.
    pub fn merge_pools(&mut self, groups: &[(BTreeSet<PoolId>, String)]) {
        let mut renamed = BTreeMap::new();
        for (group, name) in groups {
            let mut members = BTreeSet::new();
            for &pool in group {
                members.extend(self.joined.remove(&self.names[pool]).unwrap_or_default());
                members.insert(self.names[pool].to_owned());
            }
            self.joined.insert(name.clone(), members);
            let joint = PoolId(self.names.intern(name));
            renamed.extend(group.iter().map(|&pool| (pool, joint)));
        }
        if !renamed.is_empty() {
            self.rename_pools(&renamed);
        }
    }

    /// Whether a pool has a fair share of the work of these. A name is made of such pools alone, so
    /// that it stays the same as a rare one enters or leaves the days that are read.
    pub fn is_regular_among(&self, pools: &BTreeSet<PoolId>) -> impl Fn(PoolId) -> bool {
        const ONE_TASK_IN: usize = 20;
        let size = |pool| {
            let runs = part(&self.runs, |run| run.pool, pool).len();
            runs.max(part(&self.events, |event| event.pool, pool).len() / 2)
        };
        let all: usize = pools.iter().map(|&pool| size(pool)).sum();
        move |pool| size(pool) * ONE_TASK_IN >= all
    }

    /// `None` if none of them stands out, or the name would be too long to read.
    fn joint_name(&self, group: &BTreeSet<PoolId>) -> Option<String> {
        const MOST_BYTES: usize = 500;
        let is_regular = self.is_regular_among(group);
        let regular = group.iter().filter(|&&pool| is_regular(pool));
        let members = regular.flat_map(|&pool| members(&self.names[pool]));
        Some(crate::stats::sorted(members).join(JOINER))
            .filter(|name| (1..=MOST_BYTES).contains(&name.len()))
    }

    /// Of the ids that several pools have.
    fn tenancies(&self) -> BTreeMap<(WorkerId, PoolId), Tenancy> {
        let mut tenancies: BTreeMap<_, Tenancy> = BTreeMap::new();
        let shared = self.ids_in_several_pools();
        if shared.is_empty() {
            return tenancies;
        }
        let logged = self.events.iter().filter(|event| event.kind.shapes_life());
        for event in logged.filter(|event| shared.contains(&event.worker)) {
            let tenancy = tenancies.entry((event.worker, event.pool)).or_default();
            let instant = Window::new(event.at, event.at);
            tenancy.cover(instant);
            match (event.kind, tenancy.work.last_mut()) {
                (EventKind::Boot, _) => tenancy.boots.push(event.at),
                (EventKind::TaskStart, _) => tenancy.work.push((instant, event.task)),
                (EventKind::TaskFinish, Some((during, task))) if *task == event.task => {
                    during.until = event.at
                }
                _ => {}
            }
        }
        for run in self.runs.iter().filter(|run| shared.contains(&run.worker)) {
            if let Some(started) = run.started {
                let tenancy = tenancies.entry((run.worker, run.pool)).or_default();
                let during = Window::new(started, run.resolved.unwrap_or(started));
                tenancy.cover(during);
                tenancy.work.push((during, run.task));
            }
        }
        tenancies
    }

    pub fn ids_in_several_pools(&self) -> BTreeSet<WorkerId> {
        let logged = self
            .events
            .chunk_by(|a, b| (a.pool, a.worker) == (b.pool, b.worker))
            .map(|events| (events[0].worker, events[0].pool));
        let placed = self.runs.iter().map(|run| (run.worker, run.pool));
        let (mut first_pools, mut shared) = (foldhash::HashMap::default(), BTreeSet::new());
        for (worker, pool) in logged.chain(placed) {
            if *first_pools.entry(worker).or_insert(pool) != pool && !worker.0.is_none() {
                shared.insert(worker);
            }
        }
        shared
    }
}
