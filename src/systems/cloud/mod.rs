//! What clouds record of machines and charge for them, for the pools of any system.
//!
//! A cloud knows no pools. Each event is filed under the machine's *group*, such as its Auto
//! Scaling group, until [`joining`] finds the pool in which it worked.

mod activities;
mod bills;
mod cloudtrail;
#[cfg(feature = "collect")]
pub(super) mod collect;
pub(super) mod demo;
mod gce;
mod joining;
mod refusals;
mod state_changes;

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

pub(super) use self::refusals::settle as settle_refusals;
use super::System;
use super::reading::text;
use crate::config::Definitions;
use crate::record::{Event, EventKind, PoolId, Records, Span, SystemName, TaskId, Time, WorkerId};
use crate::source::Exports;
use crate::source::column::Column;
use crate::source::fault::Fault;
use crate::source::format::InputFormat;
use crate::source::row::{intern, missing};
use crate::source::sink::Sink;
use crate::timeline::Builder;

/// The group of the machines whose records name none.
const UNGROUPED: &str = "ungrouped machines";
/// Ends the name of a group that is only guessed from its machines' names.
const GUESSED: &str = "-*";
/// In place of a machine's name, stores of format 1 mark with it a launch that was refused.
const FAILED_LAUNCH: &str = "(failed launch)";
/// Starts the id of a refusal that may be only one of the tries of a larger call.
const PART_OF_CALL: &str = "RunInstances ";
/// Why a run ended, if the cloud took its machine away.
const RECLAIMED: &str = "reclaimed";

pub(crate) const SYSTEM: System = System {
    exports: Exports {
        link,
        ..Exports::of(|| {
            vec![
                InputFormat::Json(cloudtrail::read),
                InputFormat::Json(state_changes::read),
                InputFormat::Json(activities::read),
                InputFormat::Json(gce::read),
                InputFormat::Table(&bills::CUR),
                InputFormat::Table(&bills::FOCUS),
            ]
        })
    },
    #[cfg(feature = "collect")]
    services: &[collect::SERVICE],
    lives: Builder {
        // GitHub gives up on a runner that has been silent for about ten minutes.
        lost_machine_reasons: &[(RECLAIMED, Span(15 * 60_000))],
        ..Builder::OF_EVENTS
    },
    ..System::PLAIN
};

fn link(records: &mut Records, _: &mut Definitions) -> Vec<String> {
    gce::drop_failed_ends(records);
    refusals::settle(records);
    joining::join(records);
    Vec::new()
}

/// Whether no record names the group.
pub(super) fn is_guessed(group: &str) -> bool {
    group == UNGROUPED || group.ends_with(GUESSED)
}

/// The EC2 instance id within a runner's name.
pub(super) fn instance_id_in(name: &str) -> Option<&str> {
    static ID: LazyLock<Regex> = LazyLock::new(|| crate::error::pattern(r"i-[0-9a-f]{17}"));
    Some(ID.find(name)?.as_str())
}

/// A machine as one of a cloud's records tells of it. What it does not say is empty.
#[derive(Clone, Copy, Default)]
pub(super) struct CloudMachine<'a> {
    pub id: &'a str,
    /// The name that a runner on it may go by instead.
    pub name: &'a str,
    pub group: &'a str,
    pub instance_type: &'a str,
    pub region: &'a str,
    /// The system that its tags show to have launched it.
    pub software: SystemName,
}

impl CloudMachine<'_> {
    /// Its id is that of the attempt, where no machine got one.
    pub fn push_refusal(self, at: Time, error: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let name = &crate::record::reason_in(error);
        CloudMachine { name, ..self }.push_event(at, EventKind::Refused, sink)
    }
    pub fn push_event(self, at: Time, kind: EventKind, sink: &mut Sink<'_>) -> Result<(), Fault> {
        if self.id.is_empty() {
            return Err(missing(Column::WorkerId));
        }
        let group = if self.group.is_empty() {
            UNGROUPED
        } else {
            self.group
        };
        let event = Event {
            task: TaskId(intern(self.name, Column::Item, sink)?),
            region: intern(self.region, Column::Region, sink)?,
            instance_type: intern(self.instance_type, Column::InstanceType, sink)?,
            ..Event::new(
                at,
                kind,
                PoolId(intern(group, Column::Pool, sink)?),
                WorkerId(intern(self.id, Column::WorkerId, sink)?),
                self.software,
            )
        };
        sink.records.events.push(event);
        Ok(())
    }
}

/// AWS's answer where nothing happened.
fn is_empty_list(answer: &Value, key: &str) -> bool {
    answer.as_object().is_some_and(|fields| fields.len() == 1)
        && answer[key].as_array().is_some_and(Vec::is_empty)
}
