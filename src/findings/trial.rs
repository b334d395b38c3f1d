//! Tries remedies for waiting in the replay, and says what the best would gain.

use std::borrow::Cow;

use rayon::prelude::*;

use super::Scene;
use crate::fit::{Fit, check};
use crate::knob::{Assignment, Knob, Setting};
use crate::record::Span;
use crate::replay::{Figures, Model, Settings, Trial};
use crate::stats::percent;

/// A remedy must take this share off the mean wait to be worth naming.
const LEAST_GAIN: f64 = 0.1;
/// A milder remedy is preferred if it gains this share of what the best does.
const NEARLY_AS_GOOD: f64 = 0.9;

pub(super) struct Remedy<'a> {
    /// To follow "with".
    words: String,
    world: Cow<'a, Model>,
    settings: Settings,
}

impl<'a> Remedy<'a> {
    /// `None` unless the pool has such a setting, and could safely change it so.
    pub fn of_setting(fit: &'a Fit, written: &str) -> Option<Remedy<'a>> {
        let assignment = Assignment::parse(written).ok()?;
        let words = format!("{} at {}", assignment.key, assignment.value);
        let settings = fit.as_run(&fit.settings_with(&[assignment]).ok()?);
        let objection = fit.model.refusal(&settings).or(fit.trap(&settings));
        (settings != fit.model.current && objection.is_none()).then_some(Remedy {
            words,
            world: Cow::Borrowed(&fit.model),
            settings,
        })
    }

    pub fn of_knob(fit: &'a Fit, knob: &Knob, value: Setting) -> Option<Remedy<'a>> {
        let written = format!("{}={}", knob.key, knob.written(&knob.json(value)));
        Remedy::of_setting(fit, &written)
    }

    /// A change that no setting of the pool makes.
    pub fn of_world(fit: &Fit, words: String, change: impl FnOnce(&mut Model)) -> Remedy<'a> {
        let mut world = fit.model.clone();
        change(&mut world);
        Remedy {
            words,
            settings: world.current.clone(),
            world: Cow::Owned(world),
        }
    }
}

fn mean_wait_s(figures: &Figures) -> f64 {
    figures.wait_mean_s.unwrap_or_default()
}

impl Scene<'_> {
    /// What the best of some remedies would gain. They come mildest first.
    pub(super) fn best_of(&self, remedies: &[Remedy<'_>]) -> Option<String> {
        let names = Vec::from_iter(remedies.iter().map(|one| &*one.words)).join(", or ");
        remedies.first()?;
        let untried =
            |why: &str| format!("Try {names}. The replay cannot say what that would gain. {why}");
        if let Some(flaw) = &self.fit.flaw {
            return Some(untried(&flaw.message));
        }
        if check::is_gross(&self.fit.check(self.baseline())) {
            return Some(untried(
                "It misses this pool's history, as the recommend command shows.",
            ));
        }
        let today = &self.baseline().figures;
        let tried: Vec<Trial> = (remedies.par_iter())
            .map(|remedy| remedy.world.trial(&remedy.settings))
            .collect();
        let gain = |then: &Trial| mean_wait_s(today) - mean_wait_s(&then.figures);
        let most = tried.iter().map(gain).fold(0.0, f64::max);
        if most <= LEAST_GAIN * mean_wait_s(today) {
            return Some(format!(
                "The replay tried {names}, and the mean wait fell by under a tenth."
            ));
        }
        let (remedy, then) =
            (remedies.iter().zip(&tried)).find(|(_, then)| gain(then) >= NEARLY_AS_GOOD * most)?;
        let by_version =
            (self.fit).by_version(&remedy.world, &remedy.settings, [self.baseline(), then]);
        let (under, of_other) = by_version.map_or(Default::default(), |both| {
            (
                format!(", under {}", both.assumed()),
                format!(" {}", both.sentence()),
            )
        });
        let extra = percent(
            then.figures.billed_hours - today.billed_hours,
            today.billed_hours,
        );
        let bill = match extra.round() {
            0.0 => "about as many hours".into(),
            1.0.. => format!("{extra:.0}% more hours"),
            _ => format!("{:.0}% fewer hours", -extra),
        };
        Some(format!(
            "With {}{under}, the replay's mean wait falls from {:.0} s to {:.0} s. That spares \
             {:.1} h of waiting, and bills {bill}.{of_other}",
            remedy.words,
            mean_wait_s(today),
            mean_wait_s(&then.figures),
            gain(then) * self.fit.jobs.count() as f64 / Span::HOUR.as_secs(),
        ))
    }

    /// For a fault that no replay has, and that kept tasks waiting this long in all.
    pub(super) fn gain_without(&self, fault: &str, waited: Span) -> Option<String> {
        let observed = self
            .fit
            .observed
            .as_ref()
            .filter(|_| self.fit.flaw.is_none())?;
        let (observed, replayed) = (observed.wait_mean_s?, mean_wait_s(&self.baseline().figures));
        let (gain, tasks) = (observed - replayed, self.fit.jobs.count() as f64);
        // A model that was tuned to the history can have taken the fault for a slow cloud.
        (gain > LEAST_GAIN * observed && 2.0 * gain * tasks >= waited.as_secs()).then(|| {
            format!(
                "Replayed without {fault}, the same tasks wait {replayed:.0} s on average, where \
                 {observed:.0} s was observed."
            )
        })
    }
}
