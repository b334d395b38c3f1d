//! The mean week. Ten days hold two Mondays and one Thursday, so sums cannot be compared.

use std::collections::BTreeMap;

use chrono::{Datelike, Timelike, Weekday};

use super::FleetReport;
use crate::flaw::Figure;
use crate::record::Span;
use crate::timeline::Phase;
use crate::waste::Group;

/// An hour that the report covers less of than this says too little.
const LEAST_WEEKS: f64 = 0.5;

/// One hour of the week, in UTC.
pub(crate) struct MeanHour {
    pub day: Weekday,
    pub hour: u32,
    /// How often the report's time holds it.
    pub weeks: f64,
    /// In instance-hours.
    pub overhead: Figure<f64>,
}

impl FleetReport {
    pub fn mean_week(&self) -> Vec<MeanHour> {
        let mut covered: BTreeMap<(u32, u32), f64> = BTreeMap::new();
        if !self.window.since.is_sane() || !self.window.until.is_sane() {
            return Vec::new();
        }
        for piece in self.window.pieces(Span::HOUR) {
            let at = piece.since.utc();
            let key = (at.weekday().num_days_from_monday(), at.hour());
            *covered.entry(key).or_default() += piece.length().as_hours();
        }
        let mean = |group: &Group| {
            let (day, time) = group.key.split_once(' ')?;
            let (day, hour): (Weekday, u32) = (day.parse().ok()?, time.get(..2)?.parse().ok()?);
            let weeks = *covered.get(&(day.num_days_from_monday(), hour))?;
            (weeks >= LEAST_WEEKS).then(|| MeanHour {
                day,
                hour,
                weeks,
                overhead: group.hours.sum(Phase::is_overhead).map(|sum| sum / weeks),
            })
        };
        self.by_hour_of_week.iter().filter_map(mean).collect()
    }
}
