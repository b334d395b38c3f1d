//! The exports of a cluster, and the labels and quantities that they have in common.

mod autoscaler_log;
mod karpenter_log;
mod objects;
mod series;

pub(super) use series::names_a_placeholder;

use crate::record::{Name, Node, Pod, PoolId, Quantities};
use crate::source::column::Column;
use crate::source::fault::{Fault, quoted};
use crate::source::format::InputFormat;
use crate::source::lines::LineReader;
use crate::source::row::intern;
use crate::source::sink::Sink;

use super::marks::{DO_NOT_DISRUPT, NOT_SAFE_TO_EVICT, SAFE_TO_EVICT, mark_if};

pub(super) fn formats() -> [InputFormat; 4] {
    [
        InputFormat::Objects(series::FORMAT),
        InputFormat::Json(objects::read),
        InputFormat::JsonLog(karpenter_log::read, karpenter_log::SIGN),
        InputFormat::Lines(LineReader::of::<autoscaler_log::AutoscalerLog>()),
    ]
}

const NODE_POOL_LABELS: [&str; 2] = ["karpenter.sh/nodepool", "karpenter.sh/provisioner-name"];
const GROUP_LABELS: [&str; 12] = [
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "kops.k8s.io/instancegroup",
    "doks.digitalocean.com/node-pool",
    "hcloud/node-group",
    "k8s.scaleway.com/pool-name",
    "lke.linode.com/pool-id",
    "nodegroup",
    "node-group",
];

const TYPE_LABELS: [&str; 2] = [
    "node.kubernetes.io/instance-type",
    "beta.kubernetes.io/instance-type",
];
const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
const SAFE_TO_EVICT_KEY: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const DO_NOT_DISRUPT_KEYS: [&str; 2] = ["karpenter.sh/do-not-disrupt", "karpenter.sh/do-not-evict"];

/// Whether a label of a series is of any use.
#[cfg(feature = "collect")]
pub(super) fn is_label_read(label: &str) -> bool {
    let is_among = |prefix: &str, keys: &[&[&str]]| {
        let own = label.strip_prefix(prefix);
        own.is_some_and(|own| {
            keys.iter()
                .copied()
                .flatten()
                .any(|key| series::as_label(key) == own)
        })
    };
    series::LABELS.contains(&label.trim_start_matches("exported_"))
        || is_among(
            "label_",
            &[
                &NODE_POOL_LABELS,
                &GROUP_LABELS,
                &TYPE_LABELS,
                &[ZONE_LABEL],
            ],
        )
        || is_among("annotation_", &[&[SAFE_TO_EVICT_KEY], &DO_NOT_DISRUPT_KEYS])
}

/// Looks up a label or an annotation by its key, and gives an empty text for one that is not there.
type Lookup<'a> = &'a dyn Fn(&str) -> &'a str;

fn first_of<'a>(keys: &[&str], label: Lookup<'a>) -> &'a str {
    let mut values = keys.iter().map(|key| label(key));
    values.find(|value| !value.is_empty()).unwrap_or_default()
}

fn group_in(label: Lookup<'_>, sink: &mut Sink<'_>) -> Result<PoolId, Fault> {
    let group = first_of(&[&NODE_POOL_LABELS[..], &GROUP_LABELS].concat(), label);
    Ok(PoolId(intern(group, Column::Pool, sink)?))
}

fn take_labels(node: &mut Node, label: Lookup<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    node.group = group_in(label, sink)?;
    node.instance_type = intern(first_of(&TYPE_LABELS, label), Column::InstanceType, sink)?;
    node.zone = intern(label(ZONE_LABEL), Column::Region, sink)?;
    if !first_of(&NODE_POOL_LABELS, label).is_empty() {
        node.autoscaler = super::KARPENTER_NAME;
    }
    Ok(())
}

fn take_annotations(pod: &mut Pod, annotation: Lookup<'_>) {
    let safe = annotation(SAFE_TO_EVICT_KEY);
    pod.marks |= mark_if(safe == "false", NOT_SAFE_TO_EVICT)
        | mark_if(safe == "true", SAFE_TO_EVICT)
        | mark_if(
            first_of(&DO_NOT_DISRUPT_KEYS, annotation) == "true",
            DO_NOT_DISRUPT,
        );
}

fn pod_name(namespace: &str, name: &str, sink: &mut Sink<'_>) -> Result<Name, Fault> {
    intern(&[namespace, "/", name].concat(), Column::TaskId, sink)
}

/// From a provider id such as `aws:///us-east-1a/i-0abc`.
fn instance_in(provider_id: &str, sink: &mut Sink<'_>) -> Result<Name, Fault> {
    let id = provider_id.rsplit('/').next().unwrap_or_default();
    intern(id, Column::WorkerId, sink)
}

/// So many cores, bytes or units of one resource. Any but the three that are packed is nothing.
fn amount_of(resource: &str, amount: f64) -> Quantities {
    const MIB: f64 = (1 << 20) as f64;
    let gpus = resource.ends_with("/gpu") || resource.ends_with("_gpu");
    Quantities::of(match resource {
        "cpu" => [(amount * 1000.0).round() as u32, 0, 0],
        "memory" => [0, (amount / MIB).round() as u32, 0],
        _ if gpus => [0, 0, amount as u32],
        _ => [0; 3],
    })
}

/// Of an object such as `{"cpu": "500m", "memory": "2Gi"}`.
fn quantities(resources: &serde_json::Value) -> Result<Quantities, Fault> {
    let mut sum = Quantities::NONE;
    for (resource, written) in resources.as_object().into_iter().flatten() {
        let amount = written.as_f64().or_else(|| quantity(written.as_str()?));
        let unreadable = || {
            format!(
                "{resource} {} is not a quantity",
                quoted(&written.to_string())
            )
        };
        sum = sum + amount_of(resource, amount.ok_or_else(unreadable)?);
    }
    Ok(sum)
}

pub(super) fn quantity(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let suffix = &text[number.len()..];
    let power = |letter: &str| Some("kMGTPE".find(&letter.replace('K', "k"))? as i32 + 1);
    let unit = match (suffix, suffix.strip_suffix('i')) {
        ("", _) => 1.0,
        ("m", _) => 1e-3,
        ("u", _) => 1e-6,
        ("n", _) => 1e-9,
        (_, Some(letter)) if letter.len() == 1 => 1024_f64.powi(power(letter)?),
        _ if suffix.len() == 1 => 1000_f64.powi(power(suffix)?),
        _ => return None,
    };
    let number = number.parse::<f64>().ok().filter(|&number| number >= 0.0);
    Some(number? * unit)
}

#[cfg(test)]
mod tests {
    #[test]
    fn quantities_are_read_in_every_unit() {
        for (text, amount) in [
            ("7910m", Some(7.91)),
            ("3.5", Some(3.5)),
            ("2Ki", Some(2048.0)),
            ("1G", Some(1e9)),
            ("129e6", Some(129e6)),
            ("4GB", None),
            ("-1", None),
        ] {
            assert_eq!(super::quantity(text), amount, "{text}");
        }
    }
}
