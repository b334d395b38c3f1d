//! Fetches CloudTrail's launches and terminations. An event never changes, but it can come late.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{CLOUDTRAIL, Region};
use crate::collect::{Cause, Collection, Failure, Feed, Kind};
use crate::systems::cloud::cloudtrail::{AUTO_SCALING_TAG, NAME_TAG};
use crate::time::{Span, Time};

const EVENTS: [&str; 6] = [
    "RunInstances",
    "CreateFleet",
    "StartInstances",
    "StopInstances",
    "TerminateInstances",
    "BidEvictedEvent",
];

/// The fields that are kept, wherever lists stand between their parts. The rest says who did what, and from where.
const FIELDS: [&str; 20] = [
    "eventID",
    "eventSource",
    "eventName",
    "eventTime",
    "awsRegion",
    "errorCode",
    "requestParameters.instancesSet.items.maxCount",
    "requestParameters.instancesSet.items.instanceId",
    "requestParameters.tagSpecificationSet.items.tags",
    "requestParameters.CreateFleetRequest.TargetCapacitySpecification.TotalTargetCapacity",
    "requestParameters.CreateFleetRequest.TagSpecification.Tag",
    "responseElements.omitted",
    "responseElements.instancesSet.items.instanceId",
    "responseElements.instancesSet.items.instanceType",
    "responseElements.instancesSet.items.previousState.name",
    "responseElements.instancesSet.items.tagSet.items",
    "responseElements.CreateFleetResponse.errorSet.item.errorCode",
    "responseElements.CreateFleetResponse.fleetInstanceSet.item.instanceType",
    "responseElements.CreateFleetResponse.fleetInstanceSet.item.instanceIds.item",
    "serviceEventDetails.instanceIdSet",
];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    events: Vec<Event>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    cloud_trail_event: String,
}

pub(super) fn collect<'a>(run: &'a Collection<'a>, regions: &[Region<'_>]) -> Result<(), Failure> {
    let kind = Kind {
        kept: Some(Span::DAY * 90),
        ..Kind::new("CloudTrail events", "AWS")
    };
    Region::each_feed(run, regions, (CLOUDTRAIL, kind), fetch)
}

fn fetch(region: &Region<'_>, feed: &mut Feed<'_, ()>) -> Result<(), Failure> {
    let tags = [&[NAME_TAG, AUTO_SCALING_TAG], region.group_tags()].concat();
    for day in feed.due().into_iter().flat_map(|due| due.pieces(Span::DAY)) {
        for name in EVENTS {
            let filter = [
                format!("--lookup-attributes=AttributeKey=EventName,AttributeValue={name}"),
                format!("--start-time={}", day.since),
                format!("--end-time={}", day.until),
            ];
            region.pages(["cloudtrail", "lookup-events"], &filter, |page: Page| {
                page.events
                    .iter()
                    .try_for_each(|event| keep(event, &tags, feed))
            })?;
        }
        feed.mark_whole(day)?;
    }
    Ok(())
}

fn keep(event: &Event, tags: &[&str], feed: &mut Feed<'_, ()>) -> Result<(), Failure> {
    let record: Value = serde_json::from_str(&event.cloud_trail_event).unwrap_or_default();
    let at = Time::deserialize(&record["eventTime"])
        .ok()
        .filter(|_| record["eventID"].is_string());
    let at = at.ok_or_else(|| {
        Failure::new(
            Cause::Rejected,
            "CloudTrail gave an event with no id or no time",
        )
    })?;
    match feed.held().contains(at) {
        true => feed.add(at, &only(&record, &FIELDS, tags)),
        false => Ok(()),
    }
}

/// What a value has at these paths, in their order. An empty path takes a plain value, or a tag with one of these keys.
fn only(value: &Value, paths: &[&str], tags: &[&str]) -> Option<Value> {
    let is_at_end = paths == [""];
    match value {
        Value::Null => None,
        Value::Array(items) => Some(
            items
                .iter()
                .filter_map(|item| only(item, paths, tags))
                .collect(),
        ),
        Value::Object(tag) if is_at_end => {
            let key = tag.get("key").or(tag.get("Key"))?.as_str()?;
            tags.contains(&key).then(|| value.clone())
        }
        Value::Object(members) => {
            let steps = Vec::from_iter(
                paths
                    .iter()
                    .map(|path| path.split_once('.').unwrap_or((path, ""))),
            );
            let member = |alike: &[(&str, &str)]| {
                let (key, rests) = (
                    alike[0].0,
                    Vec::from_iter(alike.iter().map(|&(_, rest)| rest)),
                );
                Some((key.to_owned(), only(members.get(key)?, &rests, tags)?))
            };
            Some(Map::from_iter(steps.chunk_by(|a, b| a.0 == b.0).filter_map(member)).into())
        }
        plain => is_at_end.then(|| plain.clone()),
    }
}
