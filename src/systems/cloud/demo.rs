//! A made-up pool's machines, as a cloud would record them.

use serde_json::json;

use crate::demo::{MadeUpPool, POOL};

pub(in crate::systems) fn activities(pool: &MadeUpPool) -> String {
    let both = pool.machines.iter().flat_map(|machine| {
        [
            ("Launching a new EC2 instance", machine.launched),
            ("Terminating EC2 instance", machine.ended),
        ]
        .map(|(words, at)| {
            json!({
                "ActivityId": format!("{}-{}", machine.id, { at.0 }),
                "AutoScalingGroupName": format!("{POOL}-group"),
                "Description": format!("{words}: {}", machine.id),
                "StartTime": at,
                "StatusCode": "Successful",
            })
        })
    });
    format!("{:#}\n", json!({"Activities": both.collect::<Vec<_>>()}))
}

/// Each machine has the `tag` that groups them.
pub(in crate::systems) fn cloudtrail(pool: &MadeUpPool, tag: &str) -> String {
    let both = pool.machines.iter().flat_map(|machine| {
        [("RunInstances", machine.launched), ("TerminateInstances", machine.ended)].map(|(name, at)| {
            let item = json!({"instanceId": machine.id, "instanceType": "demo.large", "tagSet": {"items": [{"key": tag, "value": POOL}]}});
            json!({"eventTime": at, "eventSource": "ec2.amazonaws.com", "eventName": name, "responseElements": {"instancesSet": {"items": [item]}}})
        })
    });
    format!("{}\n", json!({"Records": both.collect::<Vec<_>>()}))
}
