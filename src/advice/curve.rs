//! The settings that were tried, as results hold them.

use super::search::{Candidate, Search};
use super::{Choice, Point};
use crate::replay::Settings;

impl Search<'_> {
    /// Values of the first knob that change nothing, such as timeouts under a limit of one task,
    /// are shown once.
    pub fn curve(&self, shortlist: &[Settings]) -> Vec<Point> {
        let current = &self.fit.model.current;
        let is_marked =
            |tried: &Candidate| tried.settings == *current || shortlist.contains(&tried.settings);
        let alike = self.tried.chunk_by(|a, b| {
            self.space
                .varied
                .iter()
                .skip(1)
                .all(|knob| a.settings.get(knob) == b.settings.get(knob))
                && a.trial.outcomes[0].phases.total() == b.trial.outcomes[0].phases.total()
        });
        let shown = alike.flat_map(|alike| {
            let first = alike.first().filter(|_| !alike.iter().any(is_marked));
            alike.iter().filter(|tried| is_marked(tried)).chain(first)
        });
        let point = |Candidate {
                         settings,
                         trial,
                         effect,
                         ..
                     }: &Candidate| Point {
            choice: Choice::of(settings),
            other_changes: Choice::beyond(
                current.changes_to(settings, self.fit.software),
                self.fit.software,
            ),
            billed_hours: trial.figures.billed_hours,
            replays: Some(trial.outcomes.len()),
            wait_mean_s: trial.figures.wait_mean_s.unwrap_or_default(),
            wait_p95_s: trial.figures.wait_p95_s.unwrap_or_default(),
            wait_median_s: trial.figures.wait_median_s,
            saved_percent: effect.saved_percent,
            extra_wait_s: effect.extra_wait_s,
        };
        shown.map(point).collect()
    }
}
