//! Karpenter's provisioning and its removal of empty nodes (`pkg/controllers`).
//!
//! It is taken to choose the smallest size that holds a batch, among those that it was seen to launch. It moves
//! no pod, as no advice is given where jobs could be moved.

use super::super::knobs::{BUDGET_NODES, BUDGET_PERCENT, CPU_LIMIT};
use super::scheduler::{Cluster, Host, packed};
use crate::fact::Facts;
use crate::record::{Quantities, Span, Time};
use crate::replay::policy::Ticker;
use crate::replay::{Alarm, Cue, Fleet, InstanceId, Rule, Settings};

/// A batch closes after the first with no new pod, or after the second in all.
const BATCH: (Span, Span) = (Span::SECOND, Span::secs(10));
const POLL: Span = Span::secs(10);
/// It then looks again before it removes anything.
const VALIDATION: Span = Span::secs(15);

pub(super) struct Karpenter {
    cluster: Cluster,
    polls: Ticker,
    /// When the open batch began, and when it closes.
    batch: Option<(Time, Time)>,
    /// Those that it will look at again.
    doomed: Vec<InstanceId>,
    budget: (f64, Option<u32>),
    most_cores: Option<u32>,
}

impl Karpenter {
    pub fn start(settings: &Settings, facts: &Facts) -> Box<dyn Rule> {
        Box::new(Karpenter {
            cluster: Cluster::new(facts),
            polls: Ticker::new(Alarm::Scan, POLL, Span::ZERO),
            batch: None,
            doomed: Vec::new(),
            budget: (
                settings.number(&BUDGET_PERCENT),
                settings.get(&BUDGET_NODES).count(),
            ),
            most_cores: settings.get(&CPU_LIMIT).count(),
        })
    }

    fn extend_batch(&mut self, fleet: &mut Fleet<'_>) {
        let began = self.batch.map_or(fleet.now(), |(began, _)| began);
        let closes = (fleet.now() + BATCH.0).min(began + BATCH.1);
        self.batch = Some((began, closes));
        fleet.wake(closes, Alarm::Dispatch);
    }

    fn provision(&mut self, fleet: &mut Fleet<'_>) {
        let (packing, cores) = (&self.cluster.packing, |size: Quantities| {
            size.millicores.div_ceil(1000)
        });
        let holding = |request: Quantities| {
            (0..packing.sizes.len()).filter(move |&size| request.fits_in(packing.room(size)))
        };
        let largest = |request| {
            holding(request)
                .map(|size| packing.room(size))
                .max()
                .unwrap_or(request)
        };
        let requests = self
            .cluster
            .unserved(fleet)
            .into_iter()
            .map(|(request, _)| request);
        let mut in_use: u32 = self
            .cluster
            .hosts
            .iter()
            .map(|host| cores(host.allocatable))
            .sum();
        for batch in packed(requests.collect(), fleet.room(), largest) {
            let size = holding(batch)
                .min_by_key(|&size| packing.room(size))
                .unwrap_or(0);
            let own = cores(packing.sizes[size].allocatable);
            if self.most_cores.is_none_or(|most| in_use + own <= most) {
                in_use += own;
                fleet.launch(size as u16);
            }
        }
    }

    fn is_due(host: &Host, fleet: &Fleet<'_>) -> bool {
        let is_quiet = |wait: Span| fleet.now() - host.last_change >= wait;
        host.is_ready
            && host.pods + host.placeholders == 0
            && fleet.settings.idle_timeout.is_some_and(is_quiet)
    }

    fn choose(&mut self, fleet: &mut Fleet<'_>) {
        let (percent, most) = self.budget;
        let budget = ((percent / 100.0 * f64::from(fleet.size())).ceil() as u32)
            .min(most.unwrap_or(u32::MAX));
        let due = self
            .cluster
            .hosts
            .iter()
            .filter(|host| Karpenter::is_due(host, fleet));
        self.doomed = due.map(|host| host.id).take(budget as usize).collect();
        if !self.doomed.is_empty() {
            fleet.wake(fleet.now() + VALIDATION, Alarm::Timeout);
        }
    }

    fn remove(&mut self, fleet: &mut Fleet<'_>) {
        let doomed = std::mem::take(&mut self.doomed);
        let still_due = self
            .cluster
            .hosts
            .iter()
            .filter(|host| doomed.contains(&host.id) && Karpenter::is_due(host, fleet));
        for id in Vec::from_iter(still_due.map(|host| host.id)) {
            fleet.stop(id);
        }
    }
}

impl Rule for Karpenter {
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        self.cluster.on(cue, fleet);
        match cue {
            Cue::Began | Cue::Queued | Cue::Stopped(_) if self.cluster.has_pending(fleet) => {
                self.extend_batch(fleet)
            }
            Cue::Woken(Alarm::Dispatch)
                if self
                    .batch
                    .take_if(|(_, closes)| *closes <= fleet.now())
                    .is_some() =>
            {
                self.provision(fleet)
            }
            Cue::Woken(Alarm::Timeout) => self.remove(fleet),
            _ => {}
        }
        if self.polls.rings(cue, fleet) {
            if self.doomed.is_empty() {
                self.choose(fleet);
            }
            // A pod that was to have a new node's room can lose it to another.
            if self.batch.is_none() && self.cluster.has_pending(fleet) {
                self.provision(fleet);
            }
            if fleet.size() > 0 && fleet.settings.idle_timeout.is_some()
                || self.cluster.has_pending(fleet)
            {
                self.polls.go_on(fleet);
            }
        }
    }
}
