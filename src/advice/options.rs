//! Of the settings that were tried, the cautious, the balanced and the cheapest.

use serde::{Deserialize, Serialize};

use super::LEAST_SAVING_PERCENT;
use super::search::{Candidate, Search};
use crate::config::Selector;
use crate::knob::{Change, Varied};
use crate::record::Span;
use crate::replay::{Effect, Figures, Settings};

/// Of the best saving, the share that the cheapest may give up for fewer changes or less waiting.
const SHARE_TO_SPARE: f64 = 0.2;
/// The share of the cheapest option's saving that the balanced one keeps.
const BALANCED_SHARE: f64 = 0.9;
/// A cautious option adds at most this to the median wait, and this to the mean, which shows a
/// median that is about to jump. Where waits are long, it may add this share of each.
const CAUTIOUS_MEDIAN_S: f64 = 5.0;
const CAUTIOUS_MEAN_S: f64 = 15.0;
const CAUTIOUS_SHARE: f64 = 0.1;
/// It cuts a timeout to under a minute only if that leaves one part in this many.
const CAUTIOUS_CUT: i64 = 10;

/// One option, as results hold it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OfferedOption {
    pub name: Selector,
    /// Empty where the option is to change nothing.
    pub changes: Vec<Change>,
    #[serde(flatten)]
    pub effect: Effect,
    pub candidate: Figures,
}

/// The settings of each option, in the order of [`Selector::NAMED`].
pub(super) type Shortlist = [Settings; 3];

impl Candidate {
    /// Whether its saving is more than the replay's own error.
    pub fn clearly_saves(&self) -> bool {
        self.effect.saved_percent_range[0] > 0.0
            && self.effect.saved_percent >= LEAST_SAVING_PERCENT
    }
}

impl Search<'_> {
    /// `None` if no setting within the limits is cheaper than today's, or meets a missed target.
    pub fn shortlist(&self) -> Option<Shortlist> {
        let cheapest = self.cheapest()?;
        if self.misses_target() {
            return Some([(); 3].map(|()| cheapest.settings.clone()));
        }
        let balanced = self.balanced(cheapest);
        let cautious = self.cautious(balanced).unwrap_or(self.today());
        Some([cautious, balanced, cheapest].map(|tried| tried.settings.clone()))
    }

    pub fn offer(&self, name: Selector, tried: &Candidate) -> OfferedOption {
        OfferedOption {
            name,
            changes: self.changes(tried),
            effect: tried.effect,
            candidate: tried.trial.figures.clone(),
        }
    }

    /// On the earlier part of the history, of those that keep the limits over all of it.
    ///
    /// Where several are as cheap to within the replay's own error, the gain is not worth a further
    /// changed setting or more waiting.
    fn cheapest(&self) -> Option<&Candidate> {
        let (today, must_change) = (
            self.baseline.billed_hours(self.earlier()),
            self.misses_target(),
        );
        let hours = |tried: &Candidate| today - tried.earlier_saved_hours;
        let cheaper = || (self.allowed()).filter(|tried| must_change || hours(tried) < today);
        // One that is cheapest by the luck of a few days must not hide one that clearly saves.
        let has_clear = !must_change && cheaper().any(Candidate::clearly_saves);
        let allowed = || cheaper().filter(|tried| !has_clear || tried.clearly_saves());
        let fewest = allowed().map(hours).reduce(f64::min)?;
        let slack =
            (today * LEAST_SAVING_PERCENT / 100.0).min((today - fewest).abs() * SHARE_TO_SPARE);
        self.least_disturbing(allowed().filter(|tried| hours(tried) <= fewest + slack))
    }

    fn balanced<'s>(&'s self, cheapest: &'s Candidate) -> &'s Candidate {
        let most = cheapest.saved_hours;
        let is_enough = |tried: &&Candidate| {
            (BALANCED_SHARE * most..=most).contains(&tried.saved_hours) && tried.clearly_saves()
        };
        let mut enough: Vec<(Vec<bool>, f64, &Candidate)> = (self.allowed().filter(is_enough))
            .map(|tried| {
                let size = self.changes(tried).iter().map(Change::size).sum();
                (self.moved(&self.today().settings, tried), size, tried)
            })
            .collect();
        // Changes of the same settings differ in how far they go, and others in what they disturb.
        enough.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        enough.dedup_by(|next, kept| next.0 == kept.0);
        self.least_disturbing(enough.into_iter().map(|(.., tried)| tried))
            .unwrap_or(cheapest)
    }

    fn cautious<'s>(&'s self, balanced: &'s Candidate) -> Option<&'s Candidate> {
        let is_milder = |tried: &&Candidate| {
            tried.effect.saved_hours <= balanced.effect.saved_hours && tried.clearly_saves()
        };
        let today = self.today().settings.idle_timeout;
        let is_drastic = |tried: &Candidate| {
            let timeouts = today.zip(tried.settings.idle_timeout);
            timeouts.is_some_and(|(today, then)| then < (today / CAUTIOUS_CUT).min(Span::MINUTE))
        };
        let is_cautious = |tried: &&Candidate| self.is_gentle(tried, 1.0) && !is_drastic(tried);
        let gentle = || self.allowed().filter(is_milder).filter(is_cautious);
        let most = gentle()
            .map(|tried| tried.effect.saved_hours)
            .reduce(f64::max)?;
        self.least_disturbing(
            gentle().filter(|tried| tried.effect.saved_hours >= BALANCED_SHARE * most),
        )
    }

    /// Whether it leaves the typical wait about where it is, with `slack` times the usual latitude.
    pub fn is_gentle(&self, tried: &Candidate, slack: f64) -> bool {
        let (today, then) = (&self.baseline.figures, &tried.trial.figures);
        let latitude = |least: f64, level: Option<f64>| {
            slack * least.max(CAUTIOUS_SHARE * level.unwrap_or_default())
        };
        let rise = then.wait_median_s.unwrap_or_default() - today.wait_median_s.unwrap_or_default();
        rise <= latitude(CAUTIOUS_MEDIAN_S, today.wait_median_s)
            && tried.effect.worst_wait_s() <= latitude(CAUTIOUS_MEAN_S, today.wait_mean_s)
    }

    /// The one that changes the fewest settings, and then adds the least waiting.
    fn least_disturbing<'s>(
        &self,
        among: impl Iterator<Item = &'s Candidate>,
    ) -> Option<&'s Candidate> {
        let start = self.with_free_gains();
        let count = |tried| {
            self.moved(&start, tried)
                .iter()
                .filter(|&&moved| moved)
                .count()
        };
        among.min_by(|a, b| {
            (count(a).cmp(&count(b))).then(a.effect.extra_wait_s.total_cmp(&b.effect.extra_wait_s))
        })
    }

    /// For each knob that is varied, and then for the schedule, whether `tried` differs in it from
    /// `start`.
    fn moved(&self, start: &Settings, tried: &Candidate) -> Vec<bool> {
        (self.space.varied.iter())
            .map(|knob| tried.settings.get(knob) != start.get(knob))
            .chain([tried.settings.periods != start.periods])
            .collect()
    }

    /// Today's settings, with each of the system's own choices that clearly saves hours by itself
    /// and costs no waiting.
    fn with_free_gains(&self) -> Settings {
        let current = &self.fit.model.current;
        let mut settings = current.clone();
        for &knob in (self.space.varied.iter()).filter(|knob| knob.varied == Varied::IfKnown) {
            let alone = (self.tried.iter())
                .filter(|tried| tried.settings.but(knob, current.get(knob)) == *current);
            let mut free = alone.filter(|tried| {
                tried.effect.saved_percent_range[0] > 0.0 && tried.effect.extra_wait_s <= 0.0
            });
            if let Some(tried) = free.next() {
                settings.set(knob, tried.settings.get(knob));
            }
        }
        settings
    }
}
