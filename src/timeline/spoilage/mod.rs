//! How much of each of a pool's figures its flaws put in doubt, within one window.
//!
//! Each flaw puts a share of a figure in doubt, and the shares add up. Past
//! [`Spoil::tolerance`] the figure is not known.

mod measures;
mod weights;

use super::{History, Life};
use crate::flaw::{Figure, Flaw, FlawKind, Spoil, Spoils};
use crate::record::Window;

#[derive(Clone, Debug, Default)]
pub(crate) struct Spoilage {
    parts: Vec<Doubt>,
    /// Flaws whose own figure is already marked.
    named: Vec<Flaw>,
}

#[derive(Clone, Debug)]
struct Doubt {
    flaw: Flaw,
    /// Of each figure, in the order of [`Spoil::ALL`].
    shares: [f64; 7],
    /// Idle time on record is no more than the true one.
    bounds_idle_time: bool,
    /// The figures that it can make too high, and so leaves no bound on.
    may_inflate: Spoils,
}

/// `part` of `whole`, and all of it if there is no whole.
fn share(part: f64, whole: f64) -> f64 {
    if part > 0.0 {
        part / whole.max(part)
    } else {
        0.0
    }
}

impl Doubt {
    fn new(flaw: Flaw, bounds_idle_time: bool, share_of: impl Fn(Spoil) -> f64) -> Doubt {
        let shares = Spoil::ALL.map(|spoil| {
            if flaw.spoils.has(spoil) {
                share_of(spoil)
            } else {
                0.0
            }
        });
        Doubt {
            may_inflate: if flaw.kind.leaves_a_bound() {
                Spoils::NONE
            } else {
                Spoils::ALL
            },
            flaw,
            shares,
            bounds_idle_time,
        }
    }
}

impl Spoilage {
    /// Of all the lives in the window.
    pub fn in_window(history: &History<'_>, window: Window) -> Spoilage {
        Spoilage::of(history, &Vec::from_iter(history.lives_in(window)), window)
    }

    pub fn of(history: &History<'_>, lives: &[&Life], window: Window) -> Spoilage {
        Spoilage {
            parts: measures::doubts(history, lives, window),
            named: Vec::new(),
        }
    }

    /// Adds one that spoils the whole of some figures.
    pub fn add(&mut self, flaw: Flaw) {
        self.parts.push(Doubt::new(flaw, true, |_| 1.0));
    }

    /// Lists one among its flaws that hides no figure of its own.
    pub fn name(&mut self, flaw: Flaw) {
        self.named.push(flaw);
    }

    /// A bill has the hours that no log shows.
    pub fn trust_the_bill(&mut self) {
        let is_answered = |doubt: &&mut Doubt| {
            matches!(
                doubt.flaw.kind,
                FlawKind::MissingEnds | FlawKind::UnknownHours | FlawKind::UnpricedHours
            )
        };
        for doubt in self.parts.iter_mut().filter(is_answered) {
            doubt.shares[Spoil::Money as usize] = 0.0;
        }
    }

    /// Whether rows of a bill were lost, which would have outranked any price or rounding that the
    /// user stated.
    pub fn has_flawed_bill(&self) -> bool {
        self.exceeds(Spoil::Money, |doubt| {
            doubt.flaw.kind.is_of_an_input() && doubt.flaw.spoils == Spoils::OF_BILLS
        })
    }

    /// What to export, where the logs lack an end of many machines or tasks.
    pub fn missing_ends(&self) -> Option<String> {
        let is_of_ends = |flaw: &Flaw| flaw.kind == FlawKind::MissingEnds;
        Some(self.flaws().into_iter().find(is_of_ends)?.message)
    }

    fn exceeds(&self, spoil: Spoil, counts: impl Fn(&Doubt) -> bool) -> bool {
        let counted = self.parts.iter().filter(|doubt| counts(doubt));
        counted
            .map(|doubt| doubt.shares[spoil as usize])
            .sum::<f64>()
            > spoil.tolerance()
    }

    pub fn hides(&self, spoil: Spoil) -> bool {
        self.exceeds(spoil, |_| true)
    }

    /// `value` is what the records give, and `least` what it cannot be under.
    pub fn bounded<T>(&self, spoil: Spoil, value: T, least: T) -> Figure<T> {
        let is_of_idle_time = matches!(spoil, Spoil::IdleTime | Spoil::Overhead);
        let may_be_too_high = |doubt: &Doubt| {
            doubt.may_inflate.has(spoil) || is_of_idle_time && !doubt.bounds_idle_time
        };
        match () {
            _ if !self.hides(spoil) => Figure::Known(value),
            _ if self.exceeds(spoil, may_be_too_high) => Figure::Unknown,
            _ => Figure::AtLeast(least),
        }
    }

    pub fn figure<T: Copy>(&self, spoil: Spoil, value: T) -> Figure<T> {
        self.bounded(spoil, value, value)
    }

    /// The number of instances or of tasks. One whose times are in doubt is still counted.
    pub fn count(&self, spoil: Spoil, count: usize) -> Figure<usize> {
        let loses_some = |doubt: &Doubt| {
            !matches!(
                doubt.flaw.kind,
                FlawKind::MissingEnds | FlawKind::MissingFact
            )
        };
        match self.exceeds(spoil, loses_some) {
            true => self.figure(spoil, count),
            false => Figure::Known(count),
        }
    }

    /// Whether boots and other short phases can be timed.
    pub fn has_seconds(&self) -> bool {
        !self.exceeds(Spoil::Advice, |doubt| {
            doubt.flaw.kind == FlawKind::CoarseTimes
        })
    }

    /// The flaws that have a fair part in hiding some figure, each with the figures that it hides.
    pub fn flaws(&self) -> Vec<Flaw> {
        let mut causes: Vec<Flaw> = Vec::new();
        let hidden: Spoils = Spoil::ALL
            .into_iter()
            .filter(|&spoil| self.hides(spoil))
            .collect();
        for doubt in &self.parts {
            let fair = |spoil: Spoil| spoil.tolerance() / (2 * self.parts.len()) as f64;
            let spoils: Spoils = (hidden.iter())
                .filter(|&spoil| doubt.shares[spoil as usize] > fair(spoil))
                .collect();
            causes.extend((!spoils.is_empty()).then(|| doubt.flaw.clone().spoiling(spoils)));
        }
        let mut causes = Flaw::summed(&causes, |flaw| {
            (flaw.kind, &flaw.message, flaw.records.map(f64::to_bits))
        });
        causes.extend(self.named.iter().cloned());
        causes
    }

    /// The first flaw that makes a replay of these records not one of the pool.
    pub fn bars_replay(&self) -> Option<Flaw> {
        self.flaws()
            .into_iter()
            .find(|flaw| flaw.spoils.has(Spoil::Advice))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::flaw::Figure::{AtLeast, Known, Unknown};

    #[test]
    fn shares_add_up_until_a_figure_is_a_bound_or_unknown() {
        use FlawKind::*;
        for (flaws, spoil, figure) in [
            (&[(UnreadableRows, 0.015)][..], Spoil::Money, Known(7)),
            (&[(UnreadableRows, 0.015); 2], Spoil::Money, AtLeast(7)),
            (&[(UnreadableRows, 0.015)], Spoil::Waits, AtLeast(7)),
            (&[(UnreadableRows, 0.09)], Spoil::Advice, Known(7)),
            (&[(GarbledFile, 0.03)], Spoil::Workload, Unknown),
            (&[(UnpricedHours, 1.0)], Spoil::Workload, Known(7)),
            (&[(Hole, 0.5)], Spoil::Advice, Known(7)),
            (
                &[(Hole, 0.5), (CoarseTimes, 0.01)],
                Spoil::Money,
                AtLeast(7),
            ),
        ] {
            let doubt = |&(kind, share)| Doubt::new(Flaw::new(kind, ""), true, |_| share);
            let spoilage = Spoilage {
                parts: flaws.iter().map(doubt).collect(),
                named: Vec::new(),
            };
            assert_eq!(spoilage.figure(spoil, 7), figure, "{flaws:?} of {spoil:?}");
        }
    }
}
