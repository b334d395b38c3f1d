//! Hours split by time or by kind of instance.

use std::collections::BTreeMap;

use chrono::Weekday;
use serde::{Deserialize, Serialize};

use super::Hours;
use crate::record::{Name, Span, Time, Window};
use crate::timeline::{History, PhaseTotals};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Grouping {
    Day,
    HourOfWeek,
    Region,
    InstanceType,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Group {
    pub key: String,
    pub hours: Hours,
}

/// In the order that rows are shown in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum GroupKey {
    Day(Time),
    /// From Monday 00:00 UTC.
    Hour(i64),
    Name(Name),
}

impl Grouping {
    pub const NAMED: [(&str, Grouping); 4] = [
        ("day", Grouping::Day),
        ("hour-of-week", Grouping::HourOfWeek),
        ("region", Grouping::Region),
        ("instance-type", Grouping::InstanceType),
    ];

    pub fn name(self) -> &'static str {
        ["day", "hour_of_week", "region", "instance_type"][self as usize]
    }

    pub fn groups<'a>(
        self,
        histories: impl IntoIterator<Item = &'a History<'a>>,
        window: Window,
    ) -> Vec<Group> {
        let mut groups: BTreeMap<GroupKey, (String, PhaseTotals)> = BTreeMap::new();
        let step = if self == Grouping::HourOfWeek {
            Span::HOUR
        } else {
            Span::DAY
        };
        for history in histories {
            for life in history.lives_in(window) {
                for (phase, piece) in life.phases().flat_map(|(phase, during)| {
                    during
                        .clip(window)
                        .pieces(step)
                        .map(move |piece| (phase, piece))
                }) {
                    let key = match self {
                        Grouping::Day => GroupKey::Day(piece.since.floor(Span::DAY)),
                        // The epoch fell on a Thursday.
                        Grouping::HourOfWeek => {
                            GroupKey::Hour((piece.since.0 / Span::HOUR.0 + 72) % 168)
                        }
                        Grouping::Region => GroupKey::Name(life.region),
                        Grouping::InstanceType => GroupKey::Name(life.instance_type),
                    };
                    groups
                        .entry(key)
                        .or_insert_with(|| (key.label(history), PhaseTotals::default()))
                        .1[phase] += piece.length();
                }
            }
        }
        groups
            .into_values()
            .map(|(key, totals)| Group {
                key,
                hours: Hours::of(&totals),
            })
            .collect()
    }
}

impl GroupKey {
    fn label(self, history: &History<'_>) -> String {
        match self {
            GroupKey::Day(day) => day.date().to_string(),
            GroupKey::Hour(hour) => {
                format!(
                    "{} {:02}:00",
                    Weekday::try_from((hour / 24) as u8).unwrap_or(Weekday::Mon),
                    hour % 24
                )
            }
            GroupKey::Name(name) => history.names.get(name).unwrap_or("(not logged)").to_owned(),
        }
    }
}
