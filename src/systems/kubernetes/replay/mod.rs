//! The replay of a pool of nodes. Two programs decide: the scheduler places pods, and an autoscaler adds and
//! removes nodes. Both count requests, and never use.

mod autoscaler;
mod karpenter;
mod scheduler;

use crate::record::Span;
use crate::replay::{IdleStop, Placing, Provisioner};

const OF_NODES: Provisioner = Provisioner {
    launches_on_demand: true,
    placing: Placing::ByRequests,
    lanes: Some(|pod| pod.lane.into()),
    idle: IdleStop::OwnTimer,
    ..Provisioner::new(
        "cluster-autoscaler",
        "Kubernetes's scheduler, and cluster-autoscaler up to 1.32.6",
        Span::secs(10),
        |settings, facts| autoscaler::Autoscaler::start(settings, facts, false),
    )
};

/// The older first.
pub(super) const PROVISIONERS: &[Provisioner] = &[
    OF_NODES,
    Provisioner {
        name: "cluster-autoscaler-1.33",
        about: "The same from 1.32.7, which steers pods off unneeded nodes even in a pause",
        start: |settings, facts| autoscaler::Autoscaler::start(settings, facts, true),
        ..OF_NODES
    },
];

pub(super) const KARPENTER: Provisioner = Provisioner {
    name: "karpenter",
    about: "Kubernetes's scheduler, and Karpenter's removal of empty nodes",
    start: karpenter::Karpenter::start,
    ..OF_NODES
};
