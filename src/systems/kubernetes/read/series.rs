//! The series of kube-state-metrics, as Prometheus's `query_range` returns them.
//!
//! Nearly all of such an export is samples that repeat the one before. So a series is read by its ends and its
//! number of samples, and sample by sample only where its changes matter or it has a gap.

use std::borrow::Cow;
use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::{Error as _, IgnoredAny, MapAccess, Visitor};
use serde_json::{Deserializer, Value};

use super::super::marks::{INIT, LOW_PRIORITY, OWNER_KNOWN, PHASED, mark_if};
use super::{amount_of, instance_in, pod_name, take_annotations, take_labels};
use crate::error::pattern;
use crate::flaw::FlawKind;
use crate::record::{Node, Pod, Span, Time, Window};
use crate::source::column::Column;
use crate::source::fault::{Fault, quoted};
use crate::source::json_objects::ObjectFormat;
use crate::source::row::intern;
use crate::source::sink::Sink;
use crate::source::{Clock, Loss, LossSize};

const NAME: &str = "kube-state-metrics series";

/// Those that are read, beside an object's own labels and annotations.
#[cfg(feature = "collect")]
pub(super) const LABELS: [&str; 14] = [
    "__name__",
    "node",
    "namespace",
    "pod",
    "uid",
    "container",
    "resource",
    "phase",
    "condition",
    "status",
    "provider_id",
    "owner_kind",
    "created_by_kind",
    "priority_class",
];

pub(super) const FORMAT: ObjectFormat = ObjectFormat { recognises, read };

fn recognises(head: &str) -> bool {
    static SIGN: LazyLock<regex::Regex> = LazyLock::new(|| {
        pattern(
            r#"(?x) "resultType"\s*:\s*"(matrix|vector)" | "__name__"\s*:\s*"kube_(node|pod)_
            | "values"\s*:\s*\[\s*\[\s*[0-9.]+\s*,\s*""#,
        )
    });
    SIGN.is_match(head)
}

/// Reads a series, or a piece of the answer that stands round the list of them.
fn read(text: &[u8], sink: &mut Sink<'_>) -> serde_json::Result<Option<usize>> {
    sink.recognise(NAME);
    match text.first() {
        Some(b'}') => Ok(Some(1)),
        Some(b'"') => member(text, sink).map(Some),
        Some(b'{') => object(text, sink),
        _ => Ok(None),
    }
}

/// What follows a mark, which must be next in a text.
fn after(text: &[u8], mark: u8) -> serde_json::Result<&[u8]> {
    match text.trim_ascii_start().split_first() {
        Some((&first, rest)) if first == mark => Ok(rest),
        Some(_) => Err(serde_json::Error::custom("not a series")),
        None => Err(cut_short()),
    }
}

/// The key of the member at the start of a text, and what follows its colon.
fn key_at(text: &[u8]) -> serde_json::Result<(Cow<'_, str>, &[u8])> {
    let (Text(key), length) = value_at(text)?;
    Ok((key, after(&text[length..], b':')?))
}

fn cut_short() -> serde_json::Error {
    Value::deserialize(&mut Deserializer::from_slice(b""))
        .err()
        .unwrap_or_else(|| serde_json::Error::custom("cut short"))
}

/// The value at the start of a text, and its length.
fn value_at<'a, T: Deserialize<'a>>(text: &'a [u8]) -> serde_json::Result<(T, usize)> {
    let mut values = Deserializer::from_slice(text).into_iter();
    let value = values.next().ok_or_else(cut_short)??;
    Ok((value, values.byte_offset()))
}

/// These hold the list of series, which is too large to be read at once.
fn is_round_the_series(key: &str) -> bool {
    matches!(key, "data" | "result")
}

/// One member of an answer. Of one that holds the series it takes only the key.
fn member(text: &[u8], sink: &mut Sink<'_>) -> serde_json::Result<usize> {
    let (key, rest) = key_at(text)?;
    let start = text.len() - rest.len();
    if is_round_the_series(&key) {
        return Ok(start);
    }
    let (value, length): (Value, _) = value_at(rest)?;
    let warning = match &*key {
        "warnings" => value[0].as_str(),
        "error" => value.as_str(),
        _ => None,
    };
    if warning.is_some() || key == "isPartial" && value == true {
        let message = "Prometheus warned that its answer may be partial. Export that time again.";
        sink.lose(Loss {
            example: warning.map(quoted),
            ..Loss::new(FlawKind::PartialExport, LossSize::Throughout, message)
        });
    }
    Ok(start + length)
}

/// Reads a series, whatever the order of its members. Of an answer it takes only the brace.
fn object(text: &[u8], sink: &mut Sink<'_>) -> serde_json::Result<Option<usize>> {
    let (mut labels, mut samples, mut rest) = (None, None, &text[1..]);
    let rest = loop {
        let (key, value) = key_at(rest)?;
        let length = match &*key {
            key if is_round_the_series(key) => return Ok(Some(1)),
            "metric" => {
                let (read, length) = value_at::<Labels<'_>>(value)?;
                labels = Some(read);
                length
            }
            "values" | "value" => samples.insert(Samples::at(value)?).0.len(),
            _ => value_at::<IgnoredAny>(value)?.1,
        };
        match after(&value[length..], b',') {
            Ok(next) => rest = next,
            Err(_) => break after(&value[length..], b'}')?,
        }
    };
    let Some((labels, samples)) = labels.zip(samples) else {
        return Ok(None);
    };
    let outcome = take(&labels, samples, sink);
    let _ = sink.check(outcome.map_err(Fault::of_line));
    Ok(Some(text.len() - rest.len()))
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

struct Labels<'a>(Vec<(Text<'a>, Text<'a>)>);

impl<'de> Deserialize<'de> for Labels<'de> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Labels(Vec::with_capacity(16)))
    }
}

impl<'de> Visitor<'de> for Labels<'de> {
    type Value = Labels<'de>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("labels")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut pairs: A) -> Result<Labels<'de>, A::Error> {
        while let Some(pair) = pairs.next_entry()? {
            self.0.push(pair);
        }
        Ok(self)
    }
}

impl Labels<'_> {
    fn get(&self, key: &str) -> &str {
        let pair = self.0.iter().find(|(own, _)| own.0 == key);
        pair.map_or("", |(_, value)| &value.0)
    }

    /// Where the scrape's own labels won, those of the object were renamed.
    fn of_object(&self, [renamed, key]: [&str; 2]) -> &str {
        Some(self.get(renamed))
            .filter(|own| !own.is_empty())
            .unwrap_or_else(|| self.get(key))
    }

    /// One of the object's own labels or annotations, by its key in Kubernetes.
    fn rewritten(&self, prefix: &str, key: &str) -> &str {
        self.get(&[prefix, &as_label(key)].concat())
    }
}

/// A key of Kubernetes's, as a part of a series's label.
pub(super) fn as_label(key: &str) -> String {
    key.replace(['.', '/', '-'], "_")
}

/// The text of a list of `[time, "value"]`, or of one such pair.
#[derive(Clone, Copy)]
struct Samples<'a>(&'a [u8]);

/// Samples in a row that have one value.
#[derive(Clone, Copy)]
struct Stretch {
    during: Window,
    step: Span,
    value: f64,
}

impl<'a> Samples<'a> {
    /// Those at the start of a text. They hold no colon or brace, so the first one lies past their end.
    fn at(text: &'a [u8]) -> serde_json::Result<Samples<'a>> {
        let past = memchr::memchr3(b'}', b':', 0, text).ok_or_else(cut_short)?;
        let end = memchr::memrchr(b']', &text[..past]);
        let end = end.ok_or_else(|| serde_json::Error::custom("no samples"))?;
        Ok(Samples(&text[..=end]))
    }

    /// The text of each pair.
    fn pairs(self) -> impl DoubleEndedIterator<Item = &'a [u8]> {
        let opened =
            memchr::memchr_iter(b'[', self.0).map(move |at| self.0[at + 1..].trim_ascii_start());
        opened.filter(|pair| pair.first().is_some_and(|first| !b"[]".contains(first)))
    }

    fn parse(pair: &[u8]) -> Result<(Time, f64), Fault> {
        let pair = &pair[..memchr::memchr(b']', pair).unwrap_or(pair.len())];
        let text = String::from_utf8_lossy(pair);
        let number = |part: &str| part.trim().trim_matches('"').parse::<f64>().ok();
        let parts = text
            .split_once(',')
            .and_then(|(at, value)| number(at).zip(number(value)));
        let (at, value) =
            parts.ok_or_else(|| format!("{} is not a time and a value", quoted(&text)))?;
        Ok((Clock::epoch(at)?, value))
    }

    /// All of them as one, with the last value, and whether they are in fact one.
    fn whole(self) -> Result<Option<(Stretch, bool)>, Fault> {
        let mut pairs = self.pairs().map(Samples::parse);
        let Some(first) = pairs.next().transpose()? else {
            return Ok(None);
        };
        let second = pairs.next().transpose()?.unwrap_or(first);
        let last = pairs.next_back().transpose()?.unwrap_or(second);
        let (during, step) = (Window::new(first.0, last.0), second.0 - first.0);
        let gaps = bytecount::count(self.0, b'"') as i64 / 2 - 1;
        let is_even = (during.length() - step * gaps).abs() <= step / 2;
        let whole = Stretch {
            during,
            step,
            value: last.1,
        };
        Ok(Some((whole, is_even && first.1 == last.1)))
    }

    fn stretches(self) -> Result<Vec<Stretch>, Fault> {
        let samples = self
            .pairs()
            .map(Samples::parse)
            .collect::<Result<Vec<_>, _>>()?;
        let gaps = samples.windows(2).map(|pair| pair[1].0 - pair[0].0);
        let step = gaps.min().unwrap_or_default().max(Span::ZERO);
        let alike = samples.chunk_by(|a, b| a.1 == b.1 && b.0 - a.0 <= step * 2);
        let stretch = |alike: &[(Time, f64)]| Stretch {
            during: Window::new(alike[0].0, alike[alike.len() - 1].0),
            step,
            value: alike[0].1,
        };
        Ok(alike.map(stretch).collect())
    }
}

fn take(labels: &Labels<'_>, samples: Samples<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let metric = labels.get("__name__");
    if metric.is_empty() {
        return Err(
            "a series has no __name__: ask for the metric itself, with no function round it"
                .to_owned()
                .into(),
        );
    }
    let is_of_no_use = match metric {
        "kube_node_status_condition" => {
            (labels.get("condition"), labels.get("status")) != ("Ready", "true")
        }
        "kube_pod_status_phase" => !matches!(labels.get("phase"), "Pending" | "Running"),
        _ => !metric.starts_with("kube_node_") && !metric.starts_with("kube_pod_"),
    };
    let Some((whole, is_one)) = samples.whole()?.filter(|_| !is_of_no_use) else {
        return sink.pass_over();
    };
    let stretches = match metric {
        // These can change and change back.
        "kube_node_status_condition" | "kube_pod_status_phase" => samples.stretches()?,
        _ if is_one => Vec::new(),
        _ if metric.starts_with("kube_node_") || metric == "kube_pod_created" => {
            samples.stretches()?
        }
        _ => Vec::new(),
    };
    let all = if stretches.is_empty() {
        &[whole][..]
    } else {
        &stretches
    };
    all.iter()
        .try_for_each(|&stretch| match metric.split_at("kube_pod_".len()) {
            ("kube_pod_", rest) => of_pod(rest, labels, stretch, sink),
            (_, rest) => of_node(&rest[1..], labels, stretch, sink),
        })
}

fn of_node(
    metric: &str,
    labels: &Labels<'_>,
    stretch: Stretch,
    sink: &mut Sink<'_>,
) -> Result<(), Fault> {
    let Stretch {
        during,
        step,
        value,
    } = stretch;
    let mut node = Node {
        at: during.since,
        ..Node::default()
    };
    match metric {
        "created" => {
            node.created = Some(Clock::epoch(value)?);
            (node.sampled, node.step) = (Some(during), step);
        }
        "labels" => take_labels(&mut node, &|key| labels.rewritten("label_", key), sink)?,
        "info" => node.instance = instance_in(labels.get("provider_id"), sink)?,
        "status_allocatable" => node.allocatable = amount_of(labels.get("resource"), value),
        "status_condition" if value == 1.0 => node.ready_by = Some(during.since),
        "deletion_timestamp" => node.removed = Some(Clock::epoch(value)?),
        _ => return sink.pass_over(),
    }
    let name = labels.of_object(["exported_node", "node"]);
    node.name = intern(name, Column::WorkerId, sink)?;
    sink.records.nodes.push(node);
    Ok(())
}

fn of_pod(
    metric: &str,
    labels: &Labels<'_>,
    stretch: Stretch,
    sink: &mut Sink<'_>,
) -> Result<(), Fault> {
    let Stretch {
        during,
        step,
        value,
    } = stretch;
    let mut pod = Pod {
        // It gives a row that has no other time a day to be stored under.
        sampled: Some(Window::new(during.until, during.until)),
        ..Pod::default()
    };
    let time = || Clock::epoch(value).map(Some);
    let mut take_owner = |kind: &str, sink: &mut Sink<'_>| {
        pod.marks |= OWNER_KNOWN;
        intern(kind.trim_start_matches("<none>"), Column::Class, sink).map(|kind| pod.owner = kind)
    };
    match metric {
        "created" => (pod.created, pod.sampled, pod.step) = (time()?, Some(during), step),
        "owner" => take_owner(labels.get("owner_kind"), sink)?,
        "info" => {
            take_owner(labels.get("created_by_kind"), sink)?;
            pod.node = intern(
                labels.of_object(["exported_node", "node"]),
                Column::WorkerId,
                sink,
            )?;
            pod.marks |= mark_if(
                names_a_placeholder(labels.get("priority_class")),
                LOW_PRIORITY,
            );
        }
        "status_scheduled_time" | "start_time" => pod.bound = time()?,
        // A container that is started again has a later time.
        "container_state_started" => pod.started = time()?,
        "completion_time" => pod.finished = time()?,
        "status_phase" => {
            pod.marks |= PHASED;
            pod.unfinished_at = (value == 1.0).then_some(during.until);
        }
        "container_resource_requests" | "init_container_resource_requests" => {
            let container = labels.of_object(["exported_container", "container"]);
            pod.container = intern(container, Column::Step, sink)?;
            pod.requests = amount_of(labels.get("resource"), value);
            pod.marks |= mark_if(metric.starts_with("init"), INIT);
        }
        "annotations" => take_annotations(&mut pod, &|key| labels.rewritten("annotation_", key)),
        _ => return sink.pass_over(),
    }
    let namespace = labels.of_object(["exported_namespace", "namespace"]);
    pod.name = pod_name(namespace, labels.of_object(["exported_pod", "pod"]), sink)?;
    pod.uid = intern(labels.get("uid"), Column::TaskId, sink)?;
    sink.records.pods.push(pod);
    Ok(())
}

/// Series do not give a pod's priority, so it is told by the name of its class or by its own.
pub(in crate::systems::kubernetes) fn names_a_placeholder(name: &str) -> bool {
    let words = [
        "overprovision",
        "over-provision",
        "placeholder",
        "balloon",
        "headroom",
        "pause",
        "reservation",
    ];
    words.iter().any(|word| name.contains(word))
}
