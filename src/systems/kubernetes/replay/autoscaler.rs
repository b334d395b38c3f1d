//! cluster-autoscaler's loop (`core/static_autoscaler.go`, `core/scaledown`).
//!
//! No pod is evicted, as no advice is given where jobs could be. A service stays where it was put.

use super::super::knobs::*;
use super::scheduler::{Cluster, Host, packed, take_room};
use crate::fact::Facts;
use crate::record::{Quantities, Span, Time};
use crate::replay::policy::Ticker;
use crate::replay::{Alarm, Cue, Fleet, Rule, Settings};
use crate::systems::rented::keep_floor;

/// While all the pods that lack a node are younger, it waits a loop for more. The second is for GPUs.
const VERY_NEW: (Span, Span) = (Span::secs(2), Span::secs(30));
/// `--max-bulk-soft-taint-count`
const TAINTS_A_LOOP: usize = 10;

pub(super) struct Autoscaler {
    cluster: Cluster,
    loops: Ticker,
    last_add: Time,
    last_delete: Time,
    taints_in_a_pause: bool,
    flags: Flags,
}

struct Flags {
    scan_interval: Span,
    new_pod_delay: Span,
    after_add: Span,
    after_delete: Span,
    recheck: Span,
    /// Of cores and memory, and of GPUs.
    thresholds: (f64, f64),
    parallelism: usize,
    is_delay_local: bool,
    ignores_daemonsets: bool,
}

#[derive(PartialEq)]
enum ScaleUp {
    Added,
    Deferred,
    None,
}

impl Autoscaler {
    pub fn start(settings: &Settings, facts: &Facts, taints_in_a_pause: bool) -> Box<dyn Rule> {
        let flags = Flags {
            scan_interval: settings.length(&SCAN_INTERVAL),
            new_pod_delay: settings.length(&NEW_POD_DELAY),
            after_add: settings.length(&DELAY_AFTER_ADD),
            after_delete: settings.length(&DELAY_AFTER_DELETE),
            recheck: settings.length(&RECHECK),
            thresholds: (settings.number(&THRESHOLD), settings.number(&GPU_THRESHOLD)),
            parallelism: settings.count(&PARALLELISM) as usize,
            is_delay_local: settings.is_on(&LOCAL_DELAY),
            ignores_daemonsets: settings.is_on(&IGNORE_DAEMONSETS),
        };
        Box::new(Autoscaler {
            cluster: Cluster::new(facts),
            loops: Ticker::new(Alarm::Pass, flags.scan_interval, Span::ZERO),
            last_add: Time(0),
            last_delete: Time(0),
            taints_in_a_pause,
            flags,
        })
    }

    fn run_once(&mut self, fleet: &mut Fleet<'_>) {
        let scale_up = self.scale_up(fleet);
        let Some(unneeded_time) = fleet
            .settings
            .idle_timeout
            .filter(|_| scale_up != ScaleUp::Added)
        else {
            return;
        };
        self.find_unneeded(fleet);
        let is_paused = scale_up == ScaleUp::Deferred || self.is_cooling_down(fleet.now());
        let has_removed = !is_paused && self.scale_down(unneeded_time, fleet);
        if !has_removed && (!is_paused || self.taints_in_a_pause) {
            let is_wrong = |host: &&mut Host| host.is_shunned != host.unneeded_since.is_some();
            let wrong = self.cluster.hosts.iter_mut().filter(is_wrong);
            wrong
                .take(TAINTS_A_LOOP)
                .for_each(|host| host.is_shunned ^= true);
        }
    }

    fn scale_up(&mut self, fleet: &mut Fleet<'_>) -> ScaleUp {
        if !self.cluster.has_pending(fleet) || fleet.room() == 0 {
            return ScaleUp::None;
        }
        let mut unserved = self.cluster.unserved(fleet);
        unserved.retain(|&(_, age)| age >= self.flags.new_pod_delay);
        let is_very_new = |&(request, age): &(Quantities, Span)| {
            age < if request.gpus > 0 {
                VERY_NEW.1
            } else {
                VERY_NEW.0
            }
        };
        match unserved.first() {
            None => return ScaleUp::None,
            Some(_) if unserved.iter().all(is_very_new) => return ScaleUp::Deferred,
            Some(_) => {}
        }
        let requests = unserved.into_iter().map(|(request, _)| request).collect();
        let nodes = packed(requests, fleet.room(), |_| self.cluster.packing.room(0));
        fleet.launch_many(nodes.len(), 0);
        self.last_add = fleet.now();
        ScaleUp::Added
    }

    fn is_underused(&self, host: &Host) -> bool {
        let (mut used, mut all) = (host.requested, host.allocatable);
        if self.flags.ignores_daemonsets {
            (used, all) = (
                used - self.cluster.packing.reserved,
                all - self.cluster.packing.reserved,
            );
        }
        let is_below =
            |used: u32, all: u32, threshold: f64| f64::from(used) < threshold * f64::from(all);
        let (plain, of_gpus) = self.flags.thresholds;
        match all.gpus {
            0 => {
                is_below(used.millicores, all.millicores, plain)
                    && is_below(used.mib, all.mib, plain)
            }
            _ => is_below(used.gpus, all.gpus, of_gpus),
        }
    }

    fn find_unneeded(&mut self, fleet: &Fleet<'_>) {
        let (now, may_shrink) = (fleet.now(), above_floor(fleet) > 0);
        let (count, placeholder) = self.cluster.packing.placeholders;
        let mut rooms = Vec::from_iter(
            self.cluster
                .hosts
                .iter()
                .take_while(|_| count > 0)
                .map(Host::free),
        );
        for place in 0..self.cluster.hosts.len() {
            let host = &self.cluster.hosts[place];
            let is_looked_at =
                may_shrink && host.is_ready && now >= host.recheck_at && self.is_underused(host);
            let can_go = is_looked_at
                && host.pods == 0
                && (count == 0 || {
                    let mut left = rooms.clone();
                    // Some placeholders may have been moved here from another node that is to go.
                    let taken =
                        placeholder.count_in(host.free() - std::mem::take(&mut left[place]));
                    let all_move = (0..host.placeholders + taken.unwrap_or(0))
                        .all(|_| take_room(&mut left, placeholder));
                    rooms = if all_move { left } else { rooms };
                    all_move
                });
            let host = &mut self.cluster.hosts[place];
            host.unneeded_since = can_go.then(|| host.unneeded_since.unwrap_or(now));
            // One that holds a pod which cannot move is left alone for a while, even once it is empty.
            if is_looked_at && !can_go {
                host.recheck_at = now + self.flags.recheck;
            }
        }
    }

    fn is_cooling_down(&self, now: Time) -> bool {
        let others = &self.cluster.packing.other_launches;
        let elsewhere = others[..others.partition_point(|&at| at <= now)].last();
        let last_add = elsewhere
            .filter(|_| !self.flags.is_delay_local)
            .map_or(self.last_add, |&at| at.max(self.last_add));
        now < last_add + self.flags.after_add || now < self.last_delete + self.flags.after_delete
    }

    /// Returns whether it removed any.
    fn scale_down(&mut self, unneeded_time: Span, fleet: &mut Fleet<'_>) -> bool {
        let is_due = |host: &&Host| {
            host.unneeded_since
                .is_some_and(|since| fleet.now() - since >= unneeded_time)
        };
        let due = self.cluster.hosts.iter().filter(is_due).map(|host| host.id);
        let due = Vec::from_iter(due.take(self.flags.parallelism.min(above_floor(fleet))));
        due.iter().for_each(|&id| fleet.stop(id));
        if !due.is_empty() {
            self.last_delete = fleet.now();
        }
        !due.is_empty()
    }
}

fn above_floor(fleet: &Fleet<'_>) -> usize {
    fleet
        .size()
        .saturating_sub(fleet.floor().div_ceil(fleet.facts.slots)) as usize
}

impl Rule for Autoscaler {
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        self.cluster.on(cue, fleet);
        keep_floor(cue, fleet);
        match cue {
            // The real loop keeps to no beat.
            Cue::Began => {
                let offset = Span::from_secs(fleet.chance() * self.flags.scan_interval.as_secs());
                self.loops = Ticker::new(Alarm::Pass, self.flags.scan_interval, offset);
            }
            Cue::Launched(_) => return,
            _ => {}
        }
        if self.loops.rings(cue, fleet) {
            self.run_once(fleet);
            let may_remove = above_floor(fleet) > 0 && fleet.settings.idle_timeout.is_some();
            if may_remove || self.cluster.has_pending(fleet) && fleet.room() > 0 {
                self.loops.go_on(fleet);
            }
        }
    }
}
