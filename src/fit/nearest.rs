//! What no record shows, and is chosen as the value whose replay comes nearest to the history.

use super::{Fit, Found};
use crate::record::Span;
use crate::replay::{Provisioner, Settings};
use crate::stats::ratio;

/// In seconds: from the pause between scans alone, to a scan of a very large deployment.
const SCAN_INTERVALS: [i64; 10] = [20, 30, 45, 60, 90, 120, 180, 300, 600, 900];

/// No log shows scans, so this one fact is chosen to match the observed hours.
pub(super) fn scan_interval(fit: &Fit) -> Option<Found<Span>> {
    let mut model = fit.model.clone();
    let miss = |interval: Span| {
        model.traits.scan_interval = interval;
        Some((
            fit.error_percent(&model.trial(&model.current).figures)?
                .abs(),
            interval,
        ))
    };
    let (_, best) = SCAN_INTERVALS
        .map(Span::secs)
        .into_iter()
        .filter_map(miss)
        .min_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(Found::fitted(
        best,
        "chosen so that the baseline's hours match the observed ones",
    ))
}

/// For provisioners with no formula to check launch by launch.
pub(super) fn provisioner(fit: &Fit) -> Option<Found<&'static Provisioner>> {
    let seen = fit
        .observed
        .as_ref()
        .filter(|_| fit.census.launches.len() >= super::FEWEST_LAUNCHES)?;
    let miss = |provisioner| {
        let replayed = fit
            .model
            .trial(&Settings {
                provisioner,
                ..fit.model.current.clone()
            })
            .figures;
        let off = |replayed: f64, seen: f64| ratio((replayed - seen).abs(), seen);
        let by_wait = replayed
            .wait_mean_s
            .zip(seen.wait_mean_s)
            .map_or(0.0, |(replayed, seen)| off(replayed, seen));
        (
            provisioner,
            off(replayed.instances as f64, seen.instances as f64) + by_wait,
        )
    };
    let (best, _) = fit
        .software
        .system()
        .provisioners()
        .iter()
        .map(miss)
        .min_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(Found::fitted(
        best,
        "its replay comes nearest to the observed launches and wait",
    ))
}
