//! The default scheduler (`pkg/scheduler`), and the nodes as it sees them.
//!
//! A waiting pod is not bound to the node that was launched for it. It takes the first room that appears, and
//! a small pod passes a large one.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::fact::{Facts, Scheduler};
use crate::record::{Quantities, Span, Time};
use crate::replay::{Alarm, Cue, Fleet, InstanceId, Waiting, Width};
use crate::timeline::Packing;

/// Avoiding a `PreferNoSchedule` taint weighs 3, where each other score is of 100 and weighs 1.
const UNTAINTED: i32 = 300;
/// So many waiting pods are enough to decide one round of launches.
const MOST_WEIGHED: usize = 2000;

pub(super) struct Host {
    pub id: InstanceId,
    pub allocatable: Quantities,
    /// By DaemonSets, pods and placeholders.
    pub requested: Quantities,
    pub pods: u32,
    pub placeholders: u32,
    pub is_ready: bool,
    /// It has the taint that steers pods away.
    pub is_shunned: bool,
    /// When it became ready, or a pod last came or went.
    pub last_change: Time,
    /// For an autoscaler's own use.
    pub unneeded_since: Option<Time>,
    pub recheck_at: Time,
}

impl Host {
    pub fn free(&self) -> Quantities {
        self.allocatable - self.requested
    }

    fn score(&self, request: Quantities, scheduler: Scheduler) -> i32 {
        let (then, all) = (self.requested + request, self.allocatable);
        let percent = |used: u32, all: u32| (100.0 * used as f32 / all.max(1) as f32) as i32;
        let (cpu, memory) = (
            percent(then.millicores, all.millicores),
            percent(then.mib, all.mib),
        );
        let fit = match scheduler {
            Scheduler::Spread => 100 - (cpu + memory) / 2,
            Scheduler::Pack => (cpu + memory) / 2,
        };
        let balance = 100 - (cpu - memory).abs() / 2;
        fit + balance + if self.is_shunned { 0 } else { UNTAINTED }
    }
}

pub(super) struct Cluster {
    pub packing: Arc<Packing>,
    pub hosts: Vec<Host>,
    /// For each instance, its place among those.
    places: Vec<usize>,
    /// For each task that has started.
    lanes: Vec<u16>,
    /// The placeholders that have no node.
    homeless: u32,
    /// Where the next search of a large cluster begins.
    next: usize,
    /// Room for one search: the place and the score of each host that fits, and the best places.
    fitting: Vec<(u32, i32)>,
    best: Vec<usize>,
}

impl Cluster {
    pub fn new(facts: &Facts) -> Cluster {
        Cluster {
            packing: Arc::new(Packing::of_slots(facts.slots)),
            hosts: Vec::new(),
            places: Vec::new(),
            lanes: Vec::new(),
            homeless: 0,
            next: 0,
            fitting: Vec::new(),
            best: Vec::new(),
        }
    }

    /// To be told of every cue.
    pub fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        match cue {
            Cue::Began | Cue::Launched(_) if self.places.is_empty() => {
                self.packing = fleet.packing().unwrap_or(&self.packing).clone();
                self.homeless = self.packing.placeholders.0;
            }
            _ => {}
        }
        match cue {
            Cue::Launched(id) => self.add(id, fleet),
            Cue::Stopped(id) => self.remove(id),
            Cue::Queued => fleet
                .newest()
                .into_iter()
                .for_each(|pod| self.schedule(pod, fleet)),
            Cue::Free(id) if self.host(id).is_ready => self.fill(id, fleet),
            // Its first pods wait for their images, unless it was up from the start.
            Cue::Free(id) if fleet.now() > fleet.instance(id).booted => {
                fleet.wake(fleet.now() + fleet.facts.first_pull, Alarm::Check(id))
            }
            Cue::Free(id) | Cue::Woken(Alarm::Check(id)) => {
                let host = self.host(id);
                (host.is_ready, host.last_change) = (true, fleet.now());
                self.fill(id, fleet);
            }
            Cue::Finished(id, task) => {
                let request = self.packing.request(self.lanes[task.0 as usize]);
                let host = self.host(id);
                (host.requested, host.pods) = (host.requested - request, host.pods - 1);
                host.last_change = fleet.now();
            }
            _ => return,
        }
        self.seat_placeholders(fleet);
    }

    fn host(&mut self, id: InstanceId) -> &mut Host {
        &mut self.hosts[self.places[id.0 as usize]]
    }

    fn add(&mut self, id: InstanceId, fleet: &Fleet<'_>) {
        let size = usize::from(fleet.instance(id).class).min(self.packing.sizes.len() - 1);
        self.places.push(self.hosts.len());
        self.hosts.push(Host {
            id,
            allocatable: self.packing.sizes[size].allocatable,
            requested: self.packing.reserved,
            pods: 0,
            placeholders: 0,
            is_ready: false,
            is_shunned: false,
            last_change: fleet.now(),
            unneeded_since: None,
            recheck_at: fleet.now(),
        });
    }

    fn remove(&mut self, id: InstanceId) {
        let place = self.places[id.0 as usize];
        self.homeless += self.hosts.swap_remove(place).placeholders;
        if let Some(moved) = self.hosts.get(place) {
            self.places[moved.id.0 as usize] = place;
        }
    }

    /// The room that a pod can have on a host, with its placeholders preempted.
    fn room_by_force(&self, host: &Host) -> Quantities {
        host.free() + self.packing.placeholders.1.times(host.placeholders.into())
    }

    fn schedule(&mut self, pod: Waiting, fleet: &mut Fleet<'_>) {
        let request = self.packing.request(pod.lane);
        let by_force = |cluster: &Cluster, fleet: &Fleet<'_>| {
            let yields = |host: &Host| {
                host.placeholders > 0
                    && request.fits_in(cluster.room_by_force(host))
                    && is_open(host, fleet)
            };
            cluster.hosts.iter().position(yields)
        };
        if let Some(place) = self
            .best_host(request, fleet)
            .or_else(|| by_force(self, fleet))
        {
            self.bind(pod, place, fleet);
        }
    }

    fn best_host(&mut self, request: Quantities, fleet: &mut Fleet<'_>) -> Option<usize> {
        self.find_fitting(request);
        for (place, score) in &mut self.fitting {
            *score = self.hosts[*place as usize].score(request, fleet.facts.scheduler);
        }
        self.best.clear();
        // A host that is being drained is rare, so only the best are asked.
        while self.best.is_empty()
            && let Some(top) = self.fitting.iter().map(|&(_, score)| score).max()
        {
            let at_top = self.fitting.iter().filter(|&&(_, score)| score == top);
            let places = at_top.map(|&(place, _)| place as usize);
            self.best
                .extend(places.filter(|&place| is_open(&self.hosts[place], fleet)));
            if self.best.is_empty() {
                self.fitting.retain(|&(_, score)| score < top);
            }
        }
        self.best.get(fleet.pick(self.best.len())).copied()
    }

    /// In a large cluster, only the first that fit are looked at.
    fn find_fitting(&mut self, request: Quantities) {
        let count = self.hosts.len();
        let enough = (count * 50_usize.saturating_sub(count / 125).max(5) / 100).max(100);
        let (start, mut found) = (self.next.min(count), 0);
        self.fitting.resize(count.min(enough), (0, 0));
        'search: for places in [start..count, 0..start] {
            for (place, host) in places.clone().zip(&self.hosts[places]) {
                // Whether a pod fits cannot be foreseen, so this takes no branch on it.
                self.fitting[found].0 = place as u32;
                found += usize::from(host.is_ready & request.fits_in(host.free()));
                if found == enough {
                    self.next = place + 1;
                    break 'search;
                }
            }
        }
        self.fitting.truncate(found);
    }

    /// Gives a host that has new room the first of the waiting pods that fit.
    fn fill(&mut self, id: InstanceId, fleet: &mut Fleet<'_>) {
        let place = self.places[id.0 as usize];
        while is_open(&self.hosts[place], fleet) {
            let room = self.room_by_force(&self.hosts[place]);
            let fits = |pod: &&Waiting| self.packing.request(pod.lane).fits_in(room);
            let Some(&pod) = fleet.queue().heads().find(fits) else {
                break;
            };
            self.bind(pod, place, fleet);
        }
    }

    fn bind(&mut self, pod: Waiting, place: usize, fleet: &mut Fleet<'_>) {
        let (request, host) = (self.packing.request(pod.lane), &mut self.hosts[place]);
        while !request.fits_in(host.free()) && host.placeholders > 0 {
            host.requested = host.requested - self.packing.placeholders.1;
            (host.placeholders, self.homeless) = (host.placeholders - 1, self.homeless + 1);
        }
        (host.requested, host.pods) = (host.requested + request, host.pods + 1);
        host.last_change = fleet.now();
        let task = pod.task.0 as usize;
        self.lanes.resize(self.lanes.len().max(task + 1), 0);
        self.lanes[task] = pod.lane;
        fleet.assign(pod, &[host.id]);
    }

    fn seat_placeholders(&mut self, fleet: &mut Fleet<'_>) {
        let (count, request) = self.packing.placeholders;
        if count > 0 && fleet.is_over() {
            for host in &mut self.hosts {
                host.requested =
                    host.requested - request.times(std::mem::take(&mut host.placeholders).into());
            }
            self.homeless = 0;
        }
        while self.homeless > 0
            && let Some(place) = self.best_host(request, fleet)
        {
            let host = &mut self.hosts[place];
            (host.requested, host.placeholders) = (host.requested + request, host.placeholders + 1);
            self.homeless -= 1;
        }
    }

    pub fn has_pending(&self, fleet: &Fleet<'_>) -> bool {
        self.homeless > 0 || !fleet.queue().is_empty()
    }

    /// The requests that no node on its way has room for, each with how long it has waited.
    pub fn unserved(&self, fleet: &Fleet<'_>) -> Vec<(Quantities, Span)> {
        let pods = fleet
            .queue()
            .iter()
            .map(|pod| (self.packing.request(pod.lane), fleet.now() - pod.since));
        let placeholders = std::iter::repeat_n(
            (self.packing.placeholders.1, Span::LONGEST),
            self.homeless as usize,
        );
        let mut coming = Vec::from_iter(
            self.hosts
                .iter()
                .filter(|host| !host.is_ready)
                .map(Host::free),
        );
        let pending = pods
            .chain(placeholders)
            .filter(|&(request, _)| !take_room(&mut coming, request));
        pending.take(MOST_WEIGHED).collect()
    }
}

fn is_open(host: &Host, fleet: &Fleet<'_>) -> bool {
    host.is_ready && fleet.has_room(host.id, Width::default())
}

/// Takes a request from the first room that holds it, and returns whether one did.
pub(super) fn take_room(rooms: &mut [Quantities], request: Quantities) -> bool {
    let room = rooms.iter_mut().find(|room| request.fits_in(**room));
    room.map(|room| *room = *room - request).is_some()
}

/// What each of up to `most` new nodes would be asked for, with the largest pods packed first. `room_for` gives
/// the room on a node that is started for a request.
pub(super) fn packed(
    mut requests: Vec<Quantities>,
    most: usize,
    room_for: impl Fn(Quantities) -> Quantities,
) -> Vec<Quantities> {
    requests
        .sort_by_key(|&request| Reverse((request.share_of(room_for(request)).to_bits(), request)));
    let (mut wholes, mut rooms) = (Vec::new(), Vec::new());
    for request in requests {
        if !take_room(&mut rooms, request) && rooms.len() < most {
            wholes.push(room_for(request));
            rooms.push(room_for(request) - request);
        }
    }
    wholes
        .into_iter()
        .zip(rooms)
        .map(|(whole, left)| whole - left)
        .collect()
}
