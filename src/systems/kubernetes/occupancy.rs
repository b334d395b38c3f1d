//! What a pool's nodes have to give, and what its pods ask of them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::knobs;
use super::link::is_work;
use super::marks::*;
use crate::config::Given;
use crate::knob::{Knob, Setting};
use crate::record::{Name, Node, Pod, Quantities, Run, Span, Window, part};
use crate::stats::{self, ratio};
use crate::timeline::{Life, NodeSize, Occupancy, Packing, PoolRecords, Tenant};

/// Karpenter is taken to choose among so many of the sizes that it was seen to launch.
const MOST_SIZES: usize = 32;
/// Beyond so many different requests, each is rounded to two digits.
const MOST_REQUESTS: usize = 1000;

pub(super) fn of(
    pool: &PoolRecords<'_>,
    nodes: &[&Node],
    lives: &[Life],
    given: &Given<'_>,
) -> Occupancy {
    let pod_of = |run: &Run| {
        let namesakes = part(pool.pods, |pod| pod.name, run.task.0).iter();
        let pod = namesakes.filter(|pod| pod.created <= run.scheduled.or(run.started));
        pod.max_by_key(|pod| pod.created)
            .copied()
            .unwrap_or_default()
    };
    let rules = Evictions::under(given);
    let tenant = |run: &Run| {
        let pod = pod_of(run);
        let tenant = Tenant {
            requests: pod.requests,
            lane: 0,
            bound: pod.bound,
            is_service: keeps_a_service(&pool.names[pod.owner]),
            is_evictable: rules.may_evict(&pod, &pool.names[pod.name], &pool.names[pod.owner]),
            was_evicted: pod.has(EVICTED),
        };
        (tenant, pod.has(SPEC) || pod.requests != Quantities::NONE)
    };
    let (mut tenants, are_known): (Vec<Tenant>, Vec<bool>) = pool.runs.iter().map(tenant).unzip();
    let has_requests =
        are_known.iter().filter(|&&is_known| is_known).count() * 2 >= are_known.len();
    let sized = nodes
        .iter()
        .map(|node| node.allocatable)
        .filter(|size| size.millicores > 0 && size.mib > 0);
    let usual = stats::commonest(sized);
    let or_usual = |node: &&Node| {
        usual
            .filter(|_| node.allocatable.millicores == 0)
            .unwrap_or(node.allocatable)
    };
    let allocatable = Vec::from_iter(nodes.iter().map(or_usual));
    let packing = usual.filter(|_| has_requests).map(|_| {
        let others = Vec::from_iter(
            pool.pods
                .iter()
                .filter(|pod| pod.group == nodes[0].group && !is_work(pod, pool.names)),
        );
        let is_at_risk = |(_, tenant): &(&Run, &Tenant)| {
            !tenant.is_service && tenant.is_evictable != Some(false)
        };
        let at_risk = pool.runs.iter().zip(&tenants).filter(is_at_risk);
        let elsewhere = pool
            .nodes
            .iter()
            .filter(|node| node.group != nodes[0].group && node.autoscaler == nodes[0].autoscaler);
        let mut packing = Packing {
            sizes: sizes(
                &allocatable,
                lives,
                nodes[0].autoscaler == super::KARPENTER_NAME,
            ),
            reserved: reserved(&others, pool),
            placeholders: placeholders(&others, lives),
            other_launches: stats::sorted(
                elsewhere.filter_map(|node| node.launched.or(node.created)),
            ),
            longest_evictable: at_risk
                .filter_map(|(run, _)| run.length())
                .max()
                .unwrap_or_default(),
            requests: Vec::new(),
        };
        sort_into_lanes(&mut tenants, &mut packing);
        packing
    });
    Occupancy {
        packing,
        allocatable,
        tenants,
    }
}

/// Machines of one type differ a little in their memory.
pub(super) fn class_of(size: Quantities) -> [u32; 3] {
    [
        size.millicores.div_ceil(1000),
        (f64::from(size.mib).log2() * 3.0).round() as u32,
        size.gpus,
    ]
}

fn sizes(allocatable: &[Quantities], lives: &[Life], chooses: bool) -> Vec<NodeSize> {
    let mut classes: BTreeMap<[u32; 3], Vec<Quantities>> = BTreeMap::new();
    for &size in allocatable {
        classes.entry(class_of(size)).or_default().push(size);
    }
    let mut classes = Vec::from_iter(classes.into_values());
    classes.sort_by_key(|alike| Reverse(alike.len()));
    classes.truncate(if chooses { MOST_SIZES } else { 1 });
    let hours = || lives.iter().map(|life| life.span().length().as_hours());
    let core_hours = hours()
        .zip(allocatable)
        .map(|(hours, size)| hours * f64::from(size.millicores));
    let mean = ratio(core_hours.sum(), hours().sum());
    let size = |alike: &Vec<Quantities>| {
        let allocatable = stats::median(alike.iter().copied()).unwrap_or_default();
        let weight = match classes.len() {
            1 => 1.0,
            _ => ratio(allocatable.millicores.into(), mean),
        };
        NodeSize {
            allocatable,
            weight,
        }
    };
    classes.iter().map(size).collect()
}

/// What the DaemonSets of the median node request. One that is rolled out again counts once.
fn reserved(others: &[&Pod], pool: &PoolRecords<'_>) -> Quantities {
    let mut agents: BTreeMap<Name, BTreeMap<String, Quantities>> = BTreeMap::new();
    for pod in others
        .iter()
        .filter(|pod| !pod.has(PLACEHOLDER) && !pod.node.is_none())
    {
        agents
            .entry(pod.node)
            .or_default()
            .insert(kind_of(&pool.names[pod.name]), pod.requests);
    }
    let sum = |own: BTreeMap<String, Quantities>| {
        own.into_values()
            .fold(Quantities::NONE, |sum, next| sum + next)
    };
    stats::median(agents.into_values().map(sum)).unwrap_or_default()
}

fn placeholders(others: &[&Pod], lives: &[Life]) -> (u32, Quantities) {
    let period = lives
        .iter()
        .map(Life::span)
        .reduce(Window::hull)
        .unwrap_or_default();
    let all = || others.iter().filter(|pod| pod.has(PLACEHOLDER));
    let there = all().map(|pod| {
        Window::new(
            pod.created.unwrap_or(period.since),
            pod.finished.unwrap_or(period.until),
        )
        .clip(period)
        .length()
    });
    let count = ratio(there.sum::<Span>().as_secs(), period.length().as_secs()).round();
    (
        count as u32,
        stats::commonest(all().map(|pod| pod.requests)).unwrap_or_default(),
    )
}

fn sort_into_lanes(tenants: &mut [Tenant], packing: &mut Packing) {
    let distinct = foldhash::HashSet::from_iter(tenants.iter().map(|one| one.requests)).len();
    let rounded = |amount: u32| {
        let unit = 10_u32.pow(amount.checked_ilog10().unwrap_or(0).saturating_sub(1));
        amount / unit * unit
    };
    let largest = (0..packing.sizes.len())
        .map(|size| packing.room(size))
        .max()
        .unwrap_or_default();
    let replayed = |tenant: &Tenant| {
        let own = match distinct > MOST_REQUESTS {
            true => Quantities::of(tenant.requests.each().map(rounded)),
            false => tenant.requests,
        };
        // It did run, though on a size that the replay lacks.
        if packing.holds(own) {
            own
        } else {
            own.zip(largest, u32::min)
        }
    };
    let requests = Vec::from_iter(tenants.iter().map(replayed));
    let mut counts: BTreeMap<Quantities, usize> = BTreeMap::new();
    requests
        .iter()
        .for_each(|&request| *counts.entry(request).or_default() += 1);
    let by_count = stats::sorted(
        counts
            .into_iter()
            .map(|(request, count)| (Reverse(count), request)),
    );
    packing.requests = by_count
        .into_iter()
        .map(|(_, request)| request)
        .take(u16::MAX.into())
        .collect();
    let lanes = BTreeMap::from_iter(packing.requests.iter().copied().zip(0..));
    for (tenant, request) in tenants.iter_mut().zip(requests) {
        tenant.lane = lanes.get(&request).copied().unwrap_or(0);
    }
}

/// Which pods a pool's autoscaler may evict to empty a node.
struct Evictions {
    is_karpenter: bool,
    /// The user or a setting says that it evicts none.
    spares_all: bool,
    spares_local_storage: bool,
    spares_custom_controllers: bool,
}

impl Evictions {
    fn under(given: &Given<'_>) -> Evictions {
        let value =
            |knob: &'static Knob| given.setting(knob).map_or(knob.default, |(value, _)| value);
        Evictions {
            is_karpenter: given.software == super::KARPENTER_NAME,
            spares_all: value(&knobs::SAFE_TO_EVICT) == Setting::Flag(false)
                || value(&knobs::POLICY) == Setting::Choice("WhenEmpty"),
            spares_local_storage: value(&knobs::SKIP_LOCAL_STORAGE) == Setting::Flag(true),
            spares_custom_controllers: value(&knobs::SKIP_CUSTOM_CONTROLLERS)
                == Setting::Flag(true),
        }
    }

    fn may_evict(&self, pod: &Pod, name: &str, owner: &str) -> Option<bool> {
        let is_built_in = owner == "Job" || keeps_a_service(owner);
        let cannot_move = owner.is_empty() && pod.has(OWNER_KNOWN)
            || !owner.is_empty() && !is_built_in && self.spares_custom_controllers
            || pod.has(LOCAL_STORAGE) && self.spares_local_storage
            || name.starts_with("kube-system/");
        match () {
            _ if self.spares_all => Some(false),
            _ if self.is_karpenter && pod.has(DO_NOT_DISRUPT) => Some(false),
            _ if self.is_karpenter => pod.has(SPEC).then_some(true),
            _ if pod.has(SAFE_TO_EVICT) => Some(true),
            _ if pod.has(NOT_SAFE_TO_EVICT | BLOCKS_REMOVAL) || cannot_move => Some(false),
            _ => pod.has(SPEC).then_some(true),
        }
    }
}
