//! The settings of cluster-autoscaler, under the names of its flags, and those of Karpenter's NodePool.

use crate::knob::{Domain, Knob, Setting, Tries, Varied, shared};
use crate::record::Span;
use crate::systems::rented::SECONDS;

const fn flag(key: &'static str, domain: Domain, default: Setting) -> Knob {
    Knob {
        is_global: true,
        ..Knob::own(key, domain, default)
    }
}

const fn length(key: &'static str, default_s: i64) -> Knob {
    Knob {
        suffix: "s",
        ..flag(key, SECONDS, Setting::Length(Span::secs(default_s)))
    }
}

const fn switch(key: &'static str, default: bool) -> Knob {
    flag(key, Domain::Flag, Setting::Flag(default))
}

const fn share(key: &'static str) -> Knob {
    flag(key, Domain::Number { most: 1.0 }, Setting::Number(0.5))
}

pub(super) const UNNEEDED_TIME: Knob = Knob {
    key: "scale-down-unneeded-time",
    words: "scale-down-unneeded-time",
    domain: SECONDS,
    default: Setting::Length(Span::secs(600)),
    tries: Tries::These(&["30s", "1m", "2m", "3m", "5m", "10m", "20m"]),
    suffix: "s",
    is_global: true,
    traps: &[
        "A tag on a group in the cloud can override the unneeded time. On AKS these flags are in the cluster's autoScalerProfile, in whole minutes.",
    ],
    ..shared::IDLE_TIMEOUT
};
pub(super) const DELAY_AFTER_ADD: Knob = Knob {
    varied: Varied::Usually,
    tries: Tries::These(&["0s", "2m", "5m"]),
    ..length("scale-down-delay-after-add", 600)
};
pub(super) const RECHECK: Knob = Knob {
    varied: Varied::Usually,
    tries: Tries::These(&["30s", "2m"]),
    traps: &[
        "A shorter recheck timeout makes each of the autoscaler's loops slower in a large cluster.",
    ],
    ..length("unremovable-node-recheck-timeout", 300)
};
pub(super) const SCAN_INTERVAL: Knob = Knob {
    domain: shared::SECONDS,
    ..length("scan-interval", 10)
};
pub(super) const DELAY_AFTER_DELETE: Knob = length("scale-down-delay-after-delete", 0);
pub(super) const NEW_POD_DELAY: Knob = length("new-pod-scale-up-delay", 0);
pub(super) const THRESHOLD: Knob = share("scale-down-utilization-threshold");
pub(super) const GPU_THRESHOLD: Knob = share("scale-down-gpu-utilization-threshold");
pub(super) const PARALLELISM: Knob = flag(
    "max-scale-down-parallelism",
    Domain::Count { least: 1 },
    Setting::Count(10),
);
pub(super) const LOCAL_DELAY: Knob = switch("scale-down-delay-type-local", false);
pub(super) const IGNORE_DAEMONSETS: Knob = switch("ignore-daemonsets-utilization", false);
pub(super) const SKIP_LOCAL_STORAGE: Knob = switch("skip-nodes-with-local-storage", true);
pub(super) const SKIP_CUSTOM_CONTROLLERS: Knob =
    switch("skip-nodes-with-custom-controller-pods", true);

pub(super) const MIN_SIZE: Knob = Knob {
    key: "min-size",
    words: "least size",
    counts_instances: true,
    traps: &[
        "The autoscaler launches no node to reach the least size, unless --enforce-node-group-min-size is set. Set the group's own minimum in the cloud too.",
    ],
    ..shared::FLOOR
};
pub(super) const MAX_SIZE: Knob = Knob {
    key: "max-size",
    words: "greatest size",
    counts_instances: true,
    ..shared::CAP
};
/// No flag, but what the user knows of the pods where no export shows it.
pub(super) const SAFE_TO_EVICT: Knob =
    Knob::own("safe-to-evict", Domain::Flag, Setting::Flag(true));

pub(super) const OF_AUTOSCALER: &[Knob] = &[
    UNNEEDED_TIME,
    DELAY_AFTER_ADD,
    RECHECK,
    SCAN_INTERVAL,
    DELAY_AFTER_DELETE,
    NEW_POD_DELAY,
    THRESHOLD,
    GPU_THRESHOLD,
    PARALLELISM,
    LOCAL_DELAY,
    IGNORE_DAEMONSETS,
    SKIP_LOCAL_STORAGE,
    SKIP_CUSTOM_CONTROLLERS,
    MIN_SIZE,
    MAX_SIZE,
    SAFE_TO_EVICT,
];

pub(super) const CONSOLIDATE_AFTER: Knob = Knob {
    key: "consolidateAfter",
    words: "consolidateAfter",
    domain: SECONDS,
    unlimited: &["Never"],
    default: Setting::Length(Span::ZERO),
    tries: Tries::These(&[
        "0s", "30s", "1m", "2m", "3m", "5m", "10m", "15m", "20m", "30m",
    ]),
    suffix: "s",
    place: &["spec", "disruption"],
    ..shared::IDLE_TIMEOUT
};
const POLICIES: &[&str] = &[
    "WhenEmptyOrUnderutilized",
    "WhenEmpty",
    "WhenUnderutilized",
    "Balanced",
];
pub(super) const POLICY: Knob = Knob {
    place: &["spec", "disruption"],
    ..Knob::own(
        "consolidationPolicy",
        Domain::Choice(POLICIES),
        Setting::Choice(POLICIES[0]),
    )
};
pub(super) const BUDGET_PERCENT: Knob = Knob::parameter("budget-percent", 10.0, 100.0);
pub(super) const BUDGET_NODES: Knob = Knob {
    unlimited: &["none"],
    ..Knob::own(
        "budget-nodes",
        Domain::Count { least: 0 },
        Setting::Unlimited,
    )
};
pub(super) const CPU_LIMIT: Knob = Knob {
    key: "cpu",
    words: "limit on cores",
    place: &["spec", "limits"],
    ..BUDGET_NODES
};

pub(super) const OF_NODE_POOL: &[Knob] = &[
    CONSOLIDATE_AFTER,
    POLICY,
    BUDGET_PERCENT,
    BUDGET_NODES,
    CPU_LIMIT,
    SAFE_TO_EVICT,
];
