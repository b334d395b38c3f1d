//! The pool as it is now. After a lasting change, only the time since then says what a setting would do.

use super::turning_point::change_of_settings;
use super::{FEWEST_TASKS, Fit, Fitter, Guess, Sample};
use crate::fact::{self, Delay, FactSpec};
use crate::knob::Change;
use crate::record::{Span, Time, Window};
use crate::replay::Settings;
use crate::stats;
use crate::timeline::{History, Life};

/// Load follows the day, so less than most of one misleads.
const SHORTEST_HISTORY: Span = Span::secs(20 * 3600);
/// Boots have changed if the medians of the two sides differ by this share of the lower and by this
/// much, and if this share of all boots lie on their own side of the middle.
const OTHER_BOOTS: (f64, Span, f64) = (0.5, Span::secs(20), 0.85);
const FEWEST_BOOTS: usize = 30;

impl Fitter<'_> {
    pub fn shortest_history(&self) -> Span {
        self.given
            .get(|stated| stated.min_history)
            .unwrap_or(SHORTEST_HISTORY)
    }

    /// When the settings last changed, as the logs or the earlier config files show.
    pub fn change_of_settings(&self, sample: &Sample<'_>) -> Option<Time> {
        // Under a schedule, machines stop in different ways by design.
        let logged = change_of_settings(sample).filter(|_| self.given.periods().is_empty());
        logged.max(
            self.given
                .last_change()
                .filter(|&at| at > sample.window.since),
        )
    }

    /// What the config files changed at that time.
    pub fn stated_changes(&self, at: Time) -> Vec<Change> {
        let [then, now] = [at - Span(1), Time::LATEST].map(|at| {
            Settings::default().with(
                &self.given.defined_at(at),
                self.given.software,
                self.provisioners,
            )
        });
        let both = then.ok().zip(now.ok());
        both.map_or(Vec::new(), |(then, now)| {
            then.changes_to(&now, self.given.software)
        })
    }

    /// `None` if nothing has changed within the window. If the settings did so too lately to go by,
    /// it is of the time before, and says when that ended.
    pub fn fit_since_change(
        &self,
        history: &History<'_>,
        window: Window,
    ) -> Option<Result<Fit, String>> {
        // Its model is of today's machines already.
        history.inventory.is_none().then_some(())?;
        let (all, shortest) = (
            Sample::new(history, window, |_| true),
            self.shortest_history(),
        );
        let of_settings = self.change_of_settings(&all);
        let lasting = Shift::all(&all)
            .filter(|shift| all.window.until - shift.at >= shortest * 3 / 2)
            .map(|shift| (shift.at, shift.what));
        let (at, what) = (lasting.chain(of_settings.map(|at| (at, "The settings")))).max()?;
        let fit = |window: Window, note: &str| {
            let mut fit = self.fit(&Sample::new(history, window, |_| true))?;
            let at = at.floor(Span::MINUTE);
            fit.notes
                .push(format!("{what} changed at about {at}, so {note}."));
            Ok(fit)
        };
        let later = fit(
            Window::new(at, window.until),
            "these figures are of the time since then",
        );
        let is_enough = |fit: &Fit| {
            fit.model.workload.tasks.len() >= FEWEST_TASKS
                && fit.model.workload.period.length() >= shortest
        };
        if later.as_ref().is_ok_and(is_enough) {
            return Some(later);
        }
        let changed_at = of_settings?;
        let earlier = fit(
            Window::new(window.since, changed_at),
            "today's are taken to be those before then",
        );
        Some(earlier.map(|mut fit| {
            fit.basis.changed_at = Some(changed_at);
            fit
        }))
    }
}

/// Boots, or the time from a task's arrival to its new machine's boot, became clearly slower or
/// quicker, and that has not ended.
struct Shift {
    at: Time,
    by: Span,
    what: &'static str,
    of: &'static FactSpec,
}

impl Shift {
    fn all(sample: &Sample<'_>) -> impl Iterator<Item = Shift> {
        let timed = |length: &dyn Fn(&Life) -> Option<Span>| {
            let lives = sample.lives.iter();
            stats::sorted(lives.filter_map(|life| Some((life.start, length(life)?))))
        };
        let lag = |life: &Life| {
            let first = life.stints.first().filter(|_| life.began_with_boot)?;
            let lag = life.start - sample.history.run_of(life, first)?.scheduled?;
            (lag >= Span::ZERO).then_some(lag)
        };
        // A queue lengthens that time too, so a quiet weekend would pass for a change.
        let has_weekday = |&(at, _): &(Time, Span)| {
            let hours = Window::new(at, sample.window.until).pieces(Span::HOUR);
            Span::HOUR * hours.filter(|hour| hour.since.is_weekday()).count() as i64
                >= SHORTEST_HISTORY
        };
        // A machine may take a task that came after it was asked for, so the longest of a few is its lag.
        let longest = |few: &[(Time, Span)]| (few[2].0, few[0].1.max(few[1].1).max(few[2].1));
        let lags = Vec::from_iter(timed(&lag).windows(3).map(longest));
        let boots = last_shift(&timed(&Life::bootstrap));
        let lags = last_shift(&lags).filter(has_weekday);
        let shift = |what, of| move |(at, by)| Shift { at, by, what, of };
        let boots = boots.map(shift("The length of boots", &fact::BOOTSTRAP));
        (boots.into_iter())
            .chain(lags.map(shift("The time that a launch takes", &fact::LAUNCH_LAG)))
    }
}

impl Fit {
    /// A shift within the sample is too recent to go by alone, so the ranges allow for its lasting.
    pub(super) fn allow_for_shifts(&mut self, sample: &Sample<'_>) {
        for Shift { at, by, what, of } in Shift::all(sample) {
            let guess = if of.name == fact::BOOTSTRAP.name {
                let since = sample.lives.iter().filter(|life| life.start >= at);
                let boots = stats::sorted(since.filter_map(|life| life.bootstrap()));
                Guess::default().with_boots(Delay(boots))
            } else {
                let lag = (self.model.facts.launch_lag.median() + by).max(Span::ZERO);
                Guess::default().with_fact(of, crate::knob::Setting::Length(lag))
            };
            self.others.push((of.name, guess));
            self.notes.push(format!(
                "{what} changed at about {}. The figures are of the whole time, and their ranges \
                 reach to what they would be if that lasts. Make them again in two days.",
                at.floor(Span::MINUTE)
            ));
        }
    }
}

/// Of lengths in order of time, the time from which all are about as the last are, and by how much
/// they grew then.
fn last_shift(lengths: &[(Time, Span)]) -> Option<(Time, Span)> {
    let median = |some: &[(Time, Span)]| stats::median(some.iter().map(|&(_, length)| length));
    let now = median(&lengths[lengths.len().checked_sub(FEWEST_BOOTS)?..])?;
    let (share, least, clear) = OTHER_BOOTS;
    let is_other = |then: &Span| {
        let apart = (*then - now).abs();
        apart > least && apart.as_secs() > share * now.min(*then).as_secs()
    };
    // The batch that differs most gives the length before.
    let batches = lengths
        .rchunks_exact(FEWEST_BOOTS.max(lengths.len() / 20))
        .filter_map(median);
    let then = batches
        .filter(is_other)
        .max_by_key(|&then| (then - now).abs())?;
    let is_new = |length: Span| (length - now).abs() < (length - then).abs();
    let tallies = lengths.iter().rev().scan(0_i64, |tally, &(_, length)| {
        *tally += if is_new(length) { 1 } else { -1 };
        Some(*tally)
    });
    let (back, _) = tallies
        .enumerate()
        .max_by_key(|&(back, tally)| (tally, std::cmp::Reverse(back)))?;
    let (before, since) = lengths.split_at(lengths.len() - 1 - back);
    let share_new =
        |some: &[(Time, Span)]| stats::mean(some.iter().map(|one| f64::from(is_new(one.1))));
    // One bad day in the past is no change, so most of the time before must have been otherwise.
    (before.len() >= FEWEST_BOOTS && share_new(since) >= clear && share_new(before) <= 0.5)
        .then_some((since[0].0, now - then))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_shift_that_holds_to_the_end_counts() {
        for (stretches, shift) in [
            (&[(100, 60), (100, 180)][..], Some(100)),
            (&[(150, 200), (50, 60)], Some(150)),
            (&[(200, 60)], None),
            (&[(100, 60), (100, 75)], None),
            (&[(100, 60), (40, 180), (100, 60)], None),
            (&[(195, 60), (5, 180)], None),
        ] {
            let lengths = stretches
                .iter()
                .flat_map(|&(count, seconds)| std::iter::repeat_n(seconds, count));
            let timed = (0..)
                .zip(lengths)
                .map(|(at, seconds)| (Time(at), Span::secs(seconds + at % 7)));
            assert_eq!(
                last_shift(&Vec::from_iter(timed)).map(|(at, _)| at),
                shift.map(Time),
                "{stretches:?}"
            );
        }
    }
}
