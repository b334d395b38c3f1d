//! The pods and the nodes of a cluster.
//!
//! Each export tells a part of what there is to know of one, so a row is only such a part until
//! records are linked. It is stored under the last day that it tells of.

use std::ops::{Add, Sub};

use super::{Name, PoolId, Record, Span, SystemName, Time, Window};

/// What a pod requests, or what a node has to give.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Quantities {
    pub millicores: u32,
    pub mib: u32,
    pub gpus: u32,
}

impl Quantities {
    pub const NONE: Quantities = Quantities::of([0; 3]);

    pub const fn of([millicores, mib, gpus]: [u32; 3]) -> Quantities {
        Quantities {
            millicores,
            mib,
            gpus,
        }
    }

    pub fn each(self) -> [u32; 3] {
        [self.millicores, self.mib, self.gpus]
    }

    #[inline]
    pub fn zip(self, other: Quantities, join: impl Fn(u32, u32) -> u32) -> Quantities {
        Quantities {
            millicores: join(self.millicores, other.millicores),
            mib: join(self.mib, other.mib),
            gpus: join(self.gpus, other.gpus),
        }
    }

    pub fn times(self, factor: f64) -> Quantities {
        Quantities::of(
            self.each()
                .map(|amount| (f64::from(amount) * factor) as u32),
        )
    }

    #[inline]
    pub fn fits_in(self, room: Quantities) -> bool {
        (self.millicores <= room.millicores) & (self.mib <= room.mib) & (self.gpus <= room.gpus)
    }

    /// How many of these fit; `None` for any number.
    pub fn count_in(self, room: Quantities) -> Option<u32> {
        let pairs = room.each().into_iter().zip(self.each());
        pairs.filter_map(|(room, own)| room.checked_div(own)).min()
    }

    /// The largest share that it takes of anything.
    pub fn share_of(self, whole: Quantities) -> f64 {
        let pairs = self.each().into_iter().zip(whole.each());
        let shares = pairs.map(|(own, whole)| crate::stats::ratio(own.into(), whole.into()));
        shares.fold(0.0, f64::max)
    }
}

impl Add for Quantities {
    type Output = Quantities;

    #[inline]
    fn add(self, other: Quantities) -> Quantities {
        self.zip(other, u32::saturating_add)
    }
}

impl Sub for Quantities {
    type Output = Quantities;

    #[inline]
    fn sub(self, other: Quantities) -> Quantities {
        self.zip(other, u32::saturating_sub)
    }
}

/// The earlier of two times, as far as they are known.
pub(crate) fn earliest(one: Option<Time>, other: Option<Time>) -> Option<Time> {
    one.into_iter().chain(other).min()
}

fn hull(one: Option<Window>, other: Option<Window>) -> Option<Window> {
    one.into_iter().chain(other).reduce(Window::hull)
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Pod {
    /// With its namespace and a slash before it.
    pub name: Name,
    pub uid: Name,
    /// Where the row has the requests of one container alone.
    pub container: Name,
    pub node: Name,
    /// The group of nodes that it asks for.
    pub group: PoolId,
    /// The kind of its controller.
    pub owner: Name,
    pub requests: Quantities,
    /// Bits, whose meanings are its system's.
    pub marks: u16,
    pub created: Option<Time>,
    /// When it was given its node.
    pub bound: Option<Time>,
    pub started: Option<Time>,
    pub finished: Option<Time>,
    /// The last time at which it is known not to have finished.
    pub unfinished_at: Option<Time>,
    /// From its first sample to its last, which are `step` apart.
    pub sampled: Option<Window>,
    pub step: Span,
}

impl Pod {
    /// Without its namespace.
    pub fn own_name(name: &str) -> &str {
        name.rsplit('/').next().unwrap_or(name)
    }
}

impl Record for Pod {
    type Key = (Name, Name, Name, Option<Time>);

    /// Stretches of samples are kept apart, as a gap between two may be a hole in the export.
    fn key(&self) -> Self::Key {
        let stretch = self.sampled.filter(|_| self.step > Span::ZERO);
        (
            self.name,
            self.uid,
            self.container,
            stretch.map(|all| all.since),
        )
    }

    fn absorb(&mut self, repeat: &Pod) {
        fullest!(self, repeat: uid, node, group, owner, created, finished, unfinished_at, step);
        self.requests = self.requests.zip(repeat.requests, u32::max);
        self.marks |= repeat.marks;
        self.bound = earliest(self.bound, repeat.bound);
        self.started = earliest(self.started, repeat.started);
        self.sampled = hull(self.sampled, repeat.sampled);
    }

    fn names(&mut self) -> impl IntoIterator<Item = &mut Name> {
        [
            &mut self.name,
            &mut self.uid,
            &mut self.container,
            &mut self.node,
            &mut self.group.0,
            &mut self.owner,
        ]
    }

    fn time(&self) -> Time {
        let last_sample = self.sampled.map(|all| all.until);
        let known = [self.created, self.bound, self.started, self.finished];
        let known = known.into_iter().chain([self.unfinished_at, last_sample]);
        known.flatten().max().unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Node {
    /// Empty where a log tells of a launch, and not of the node that came of it.
    pub name: Name,
    /// What its autoscaler calls the request for it.
    pub claim: Name,
    /// A moment of the life that the row is of, as names are used again.
    pub at: Time,
    pub group: PoolId,
    pub autoscaler: SystemName,
    /// The cloud's id.
    pub instance: Name,
    pub instance_type: Name,
    pub zone: Name,
    /// Why its launch failed.
    pub error: Name,
    pub allocatable: Quantities,
    /// The most nodes that its group may have.
    pub group_limit: Option<u32>,
    pub launched: Option<Time>,
    /// When it registered with the cluster, well into its boot.
    pub created: Option<Time>,
    pub ready: Option<Time>,
    /// Its first sample as a node that is ready.
    pub ready_by: Option<Time>,
    /// When its autoscaler decided to stop it.
    pub removed: Option<Time>,
    /// When the cluster had let go of it.
    pub gone: Option<Time>,
    pub is_deleted: bool,
    /// The last time at which it is known to have been there.
    pub heard: Option<Time>,
    /// From its first sample to its last, which are `step` apart.
    pub sampled: Option<Window>,
    pub step: Span,
}

impl Record for Node {
    type Key = (Name, Name, Time, PoolId);

    fn key(&self) -> Self::Key {
        (self.name, self.claim, self.at, self.group)
    }

    fn absorb(&mut self, repeat: &Node) {
        fullest!(self, repeat: name, claim, group, autoscaler, instance, instance_type, zone, error, group_limit);
        fullest!(self, repeat: removed, gone, is_deleted, heard, step);
        self.allocatable = self.allocatable.zip(repeat.allocatable, u32::max);
        self.launched = earliest(self.launched, repeat.launched);
        self.created = earliest(self.created, repeat.created);
        self.ready = earliest(self.ready, repeat.ready);
        self.ready_by = earliest(self.ready_by, repeat.ready_by);
        self.sampled = hull(self.sampled, repeat.sampled);
    }

    fn names(&mut self) -> impl IntoIterator<Item = &mut Name> {
        [
            &mut self.name,
            &mut self.claim,
            &mut self.group.0,
            &mut self.instance,
            &mut self.instance_type,
            &mut self.zone,
            &mut self.error,
        ]
    }

    fn time(&self) -> Time {
        let last_sample = self.sampled.map(|all| all.until);
        let known = [self.heard, self.removed, self.gone, last_sample];
        known.into_iter().flatten().fold(self.at, Time::max)
    }
}
