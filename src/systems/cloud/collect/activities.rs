//! Fetches the activities of all of a region's Auto Scaling groups. A stack gets a new group with each new launch
//! template, so those that were deleted count too.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{ACTIVITIES, Region};
use crate::collect::{Collection, Failure, Feed, Kind};
use crate::record::reason_in;
use crate::systems::cloud::activities::{FAILED_HOOK, INTERRUPTIONS, STATUS_REASON};
use crate::time::{Span, Time};

const OPERATION: [&str; 2] = ["autoscaling", "describe-scaling-activities"];
const WITH_DELETED: &str = "--include-deleted-groups";
const IDS_A_CALL: usize = 50;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    activities: Vec<Activity>,
}

/// All that is kept of one.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Activity {
    activity_id: String,
    auto_scaling_group_name: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    cause: String,
    start_time: Time,
    end_time: Option<Time>,
    status_code: String,
    status_message: Option<String>,
}

/// The ids of those that had not ended.
type Unfinished = BTreeSet<String>;

pub(super) fn collect<'a>(run: &'a Collection<'a>, regions: &[Region<'_>]) -> Result<(), Failure> {
    let kind = Kind {
        kept: Some(Span::WEEK * 6),
        ..Kind::new("Auto Scaling activities", "AWS")
    };
    Region::each_feed(run, regions, (ACTIVITIES, kind), fetch)
}

fn fetch(region: &Region<'_>, feed: &mut Feed<'_, Unfinished>) -> Result<(), Failure> {
    for ids in Vec::from_iter(feed.state.clone()).chunks(IDS_A_CALL) {
        let mut listed = Unfinished::new();
        let filter = [
            WITH_DELETED.into(),
            "--activity-ids".into(),
            serde_json::json!(ids).to_string(),
        ];
        region.pages(OPERATION, &filter, |page: Page| {
            listed.extend(page.activities.iter().map(|one| one.activity_id.clone()));
            page.activities
                .into_iter()
                .try_for_each(|one| keep(one, feed))
        })?;
        // One that is no longer known never will be.
        feed.state
            .retain(|id| !ids.contains(id) || listed.contains(id));
    }
    for day in feed.due().into_iter().flat_map(|due| due.pieces(Span::DAY)) {
        let bounds = [
            ("StartTimeLowerBound", day.since),
            ("StartTimeUpperBound", day.until),
        ];
        let filters = bounds.map(|(name, at)| serde_json::json!({"Name": name, "Values": [at]}));
        let filter = [
            WITH_DELETED.into(),
            "--filters".into(),
            serde_json::json!(filters).to_string(),
        ];
        region.pages(OPERATION, &filter, |page: Page| {
            page.activities
                .into_iter()
                .try_for_each(|one| keep(one, feed))
        })?;
        feed.mark_whole(day)?;
    }
    Ok(())
}

/// Its messages can name a user and an account, so only what is read of them is kept.
fn keep(mut activity: Activity, feed: &mut Feed<'_, Unfinished>) -> Result<(), Failure> {
    if !feed.held().contains(activity.start_time) {
        return Ok(());
    }
    match &*activity.status_code {
        "Successful" | "Failed" | "Cancelled" => feed.state.remove(&activity.activity_id),
        _ => feed.state.insert(activity.activity_id.clone()),
    };
    let (description, reason) = match activity.description.split_once(STATUS_REASON) {
        Some((description, reason)) => (description.trim_end().to_owned(), Some(reason.to_owned())),
        None => (activity.description, None),
    };
    let error = activity
        .status_message
        .filter(|error| !error.is_empty())
        .or(reason);
    activity.status_message = error.map(|error| match error.contains(FAILED_HOOK) {
        true => FAILED_HOOK.to_owned(),
        false => reason_in(&error),
    });
    activity.description = description;
    let interruption = INTERRUPTIONS
        .into_iter()
        .find(|words| activity.cause.contains(words));
    activity.cause = interruption.unwrap_or_default().to_owned();
    feed.add(activity.start_time, &activity)
}
