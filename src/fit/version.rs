//! Two versions of an autoscaler can launch alike under today's settings, and not under others.

use super::{Fit, Guess};
use crate::replay::{Model, Settings, Trial};
use crate::stats::{percent, round};

/// Savings that are within this many points of each other are the same answer.
const SAME: f64 = 1.0;
/// Beyond this many points, neither saving is a guide to the other.
const FAR_APART: f64 = 10.0;

/// The names of two versions, to follow "under", and how to say which one runs.
#[derive(Debug)]
pub(crate) struct Versions {
    pub assumed: &'static str,
    pub other: &'static str,
    pub next_step: &'static str,
}

/// A version that no record or file rules out.
pub(crate) struct OtherVersion {
    pub names: &'static Versions,
    /// What turns the fitted model into it.
    pub guess: Guess,
    /// The flag that would rule it out.
    pub flag: &'static str,
}

/// What some settings save under each version, where that differs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ByVersion {
    names: &'static Versions,
    /// Under the assumed version, and under the other.
    saved_percent: [f64; 2],
}

impl Fit {
    /// What some settings save in `world` under each version, from a trial of them and of today's.
    pub fn by_version(
        &self,
        world: &Model,
        settings: &Settings,
        [today, then]: [&Trial; 2],
    ) -> Option<ByVersion> {
        let other = self.other_version.as_ref()?;
        let trial = |world: &Model, settings: &Settings| {
            let current = settings.clone();
            let model = other.guess.applied_to(&Model {
                current,
                ..world.clone()
            });
            model.trial(&model.current)
        };
        let other_today = trial(&self.model, &self.model.current);
        (self.worst_miss(&other_today) <= self.worst_miss(today).max(1.0)).then_some(())?;
        let saved = [
            saved_percent(today, then),
            saved_percent(&other_today, &trial(world, settings)),
        ];
        ByVersion::of(other.names, saved)
    }
}

pub(super) fn saved_percent(today: &Trial, then: &Trial) -> f64 {
    let before = today.figures.billed_hours;
    percent(before - then.figures.billed_hours, before)
}

impl ByVersion {
    pub(super) fn of(names: &'static Versions, saved_percent: [f64; 2]) -> Option<ByVersion> {
        let both = ByVersion {
            names,
            saved_percent,
        };
        (both.gap() > SAME).then_some(both)
    }

    fn gap(&self) -> f64 {
        (self.saved_percent[0] - self.saved_percent[1]).abs()
    }

    /// No one figure may be given.
    pub fn is_undecided(&self) -> bool {
        self.gap() > FAR_APART
    }

    pub fn assumed(&self) -> &'static str {
        self.names.assumed
    }

    pub fn sentence(&self) -> String {
        let Versions {
            assumed,
            other,
            next_step,
        } = self.names;
        let [first, second] = self.saved_percent.map(|saved| {
            let way = if saved < 0.0 { "more" } else { "fewer" };
            format!("{:.1}% {way}", round(saved.abs(), 1))
        });
        format!(
            "The pool would be billed for {first} hours under {assumed}, and {second} under \
             {other}. Nothing shows which one it has. {next_step}"
        )
    }
}
