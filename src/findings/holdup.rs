//! The part of the account of waiting that a finding is about.

use super::{Case, FEWEST_CASES, Scene};
use crate::record::Span;
use crate::stats::{self, percent};
use crate::waste::Hold;

/// It is a habit of the pool's once it befalls this many tasks, and one in so many.
const HABIT: (usize, usize) = (5, 20);
/// Beside a far larger cause, it is only that one's wake.
const ONE_HOUR_IN: i64 = 10;
/// A few tasks are enough if it held each for this long.
const SEVERE: Span = Span::secs(30 * 60);
/// People expect to wait this long for any launch.
pub(super) const PATIENCE: Span = Span::secs(90);

pub(super) struct Holdup<'a> {
    scene: &'a Scene<'a>,
    holds: &'a [Hold],
    total: Span,
    /// For how long it held those that it held past their patience, in order.
    long: Vec<Span>,
    tasks: usize,
    all_waiting: Span,
}

impl<'a> Holdup<'a> {
    pub fn of(scene: &'a Scene<'a>, holds: &'a [Hold], patience: Span) -> Holdup<'a> {
        let mut holdup = Holdup {
            scene,
            holds,
            total: Span::ZERO,
            long: Vec::new(),
            tasks: 0,
            all_waiting: Span::ZERO,
        };
        for case in holdup.of_each_task() {
            holdup.tasks += 1;
            holdup.all_waiting += case.during.length();
            holdup.total += case.waited;
            holdup
                .long
                .extend((case.waited > patience).then_some(case.waited));
        }
        holdup.long.sort_unstable();
        holdup
    }

    fn of_each_task(&self) -> impl Iterator<Item = Case> + use<'a> {
        let (holds, window) = (self.holds, self.scene.window);
        let tasks = (self.scene.waiting.into_iter()).flat_map(move |all| all.tasks(window));
        tasks.map(move |(waiter, held)| Case {
            waited: held.by(holds),
            ..Case::of_wait(waiter.stint.task, waiter.during())
        })
    }

    /// Every task that it held at all. They take room, so they are made only for a finding.
    pub fn cases(&self) -> Vec<Case> {
        Vec::from_iter(self.of_each_task().filter(|case| case.waited > Span::ZERO))
    }

    pub fn total(&self) -> Span {
        self.total
    }

    /// How many tasks it held past their patience.
    pub fn count(&self) -> usize {
        self.long.len()
    }

    pub fn is_fault(&self) -> bool {
        let is_habit = self.count() >= HABIT.0 && self.count() * HABIT.1 >= self.tasks;
        is_habit && self.total() * ONE_HOUR_IN >= self.all_waiting
            || self.long.iter().filter(|&&waited| waited >= SEVERE).count() >= FEWEST_CASES
    }

    /// A sentence on its size. It is empty if no task was held for long.
    pub fn size(&self) -> String {
        let lengths = stats::quantile(&self.long, 0.5).zip(self.long.last());
        let spoken = |length: Span| match length {
            _ if length >= Span::HOUR => format!("{:.1} h", length.as_hours()),
            _ => format!("{:.0} s", length.as_secs()),
        };
        lengths.map_or(String::new(), |(usual, &longest)| {
            format!(
                " That is {:.0}% of all waiting, and it held up {} of {} tasks, typically for {} \
                 and at worst for {}.",
                percent(self.total().as_secs(), self.all_waiting.as_secs()),
                self.count(),
                self.tasks,
                spoken(usual),
                spoken(longest)
            )
        })
    }
}
