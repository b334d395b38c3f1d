//! The nodes of a Kubernetes cluster, under cluster-autoscaler or Karpenter. A pool is a node group or a
//! NodePool, and a task is a pod.

mod clues;
#[cfg(feature = "collect")]
mod collect;
mod config;
mod demo;
mod knobs;
mod link;
mod lives;
mod marks;
mod occupancy;
mod read;
mod replay;

use self::config::{autoscaler, node_pool};
use super::{System, rented};
use crate::advice::{Snippet, Wording};
use crate::fact;
use crate::fit::Autoscaler;
use crate::knob::Terms;
use crate::record::SystemName;
use crate::source::Exports;
use crate::source::format::InputFormat;
use crate::timeline::Builder;

const NAME: SystemName = SystemName(&Terms {
    hides_settings: true,
    ..Terms::new("cluster-autoscaler", knobs::OF_AUTOSCALER)
});
const KARPENTER_NAME: SystemName = SystemName(&Terms {
    hides_settings: true,
    ..Terms::new("karpenter", knobs::OF_NODE_POOL)
});

const MODEL: Autoscaler = Autoscaler {
    ignores: &[
        &fact::STOPPING,
        &fact::PASS_INTERVAL,
        &fact::CLAIM,
        &fact::REBOOT,
    ],
    clues: clues::of,
    open_points: clues::open_points,
    as_replayed: clues::as_replayed,
    strands_jobs: clues::evicts_jobs,
    ..Autoscaler::NONE
};

const UNUSED_NODES: (&str, &str) = (
    "over_provisioning",
    "A waiting pod takes the first room that appears, so some nodes come too late for theirs. Shorten the boot, or let unused nodes go sooner.",
);

pub(crate) const CLUSTER_AUTOSCALER: System = System {
    name: NAME,
    exports: Exports {
        link: link::link,
        ..Exports::of(|| {
            let configs = [autoscaler::FORMAT, node_pool::FORMAT];
            let (in_yaml, in_json) = (
                configs.map(InputFormat::Config),
                configs.map(InputFormat::JsonConfig),
            );
            [&read::formats()[..], &in_yaml, &in_json].concat()
        })
    },
    #[cfg(feature = "collect")]
    services: &[collect::SERVICE],
    lives: Builder::of(lives::of),
    model: Autoscaler {
        provisioners: replay::PROVISIONERS,
        reprieves: clues::reprieves,
        ..MODEL
    },
    words: Wording {
        snippet: config::by_hand::snippet,
        config_file: Some(autoscaler::FILE),
        hasteners: &["new-pod-scale-up-delay=0s"],
        remedies: &[
            UNUSED_NODES,
            (
                "evictable_jobs",
                "Give the jobs' pods the annotation cluster-autoscaler.kubernetes.io/safe-to-evict: \"false\".",
            ),
            (
                "pinned_node",
                "Move those pods to a group that is always up, with a node selector and a taint, or give them the annotation cluster-autoscaler.kubernetes.io/safe-to-evict: \"true\".",
            ),
        ],
        ..rented::WORDS
    },
    demo: Some(demo::KIT),
    ..System::PLAIN
};

pub(crate) const KARPENTER: System = System {
    name: KARPENTER_NAME,
    lives: Builder::of(lives::of),
    model: Autoscaler {
        provisioners: &[replay::KARPENTER],
        ..MODEL
    },
    words: Wording {
        snippet: |edits, _, _| Snippet::of_yaml("the NodePool", edits.iter().cloned()),
        config_file: Some(node_pool::FILE),
        warning: Some(
            "Karpenter's rules were read from its source, and never checked against the real program. Confirm the saving with the compare command.",
        ),
        remedies: &[
            UNUSED_NODES,
            (
                "evictable_jobs",
                "Give the jobs' pods the annotation karpenter.sh/do-not-disrupt: \"true\", or set consolidationPolicy to WhenEmpty.",
            ),
        ],
        ..rented::WORDS
    },
    ..System::PLAIN
};
