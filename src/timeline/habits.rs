//! What is usual in a pool, which is how the silence of one of its workers is judged.

use rayon::prelude::*;

use super::Life;
use super::trace::{Mark, Marks};
use crate::record::{Span, Time};

/// Provisioners commonly remove a worker that has been silent this long.
const INACTIVITY: Span = Span::secs(7200);
/// With fewer examples than this, the longest silence seen says little about the next.
const ENOUGH_EXAMPLES: usize = 20;

pub(super) struct Habits {
    /// Its workers reboot after their tasks.
    pub reboots: bool,
    /// Its workers say when they are ready, so one that stops without having done so never was.
    pub logs_ready: bool,
    /// The longest run, if its workers run several at once.
    pub longest_shared_run: Option<Span>,
    /// Where the data stops.
    horizon: Time,
    silences: [Silence; 8],
}

/// What follows one kind of mark.
#[derive(Clone, Copy, Default)]
struct Silence {
    /// How many such marks are old enough to judge by.
    examples: usize,
    longest: Span,
}

/// What some of a pool's lives show.
#[derive(Default)]
struct Observations {
    silences: [Silence; 8],
    finishes: usize,
    reboots: usize,
    /// How many more boots were followed by a ready than by a task.
    readies: i64,
    shared: bool,
    longest_run: Option<Span>,
}

impl Observations {
    fn with(mut self, life: &Life, marks: &Marks, horizon: Time) -> Observations {
        for (place, &(at, mark)) in marks.iter().enumerate() {
            let silence = &mut self.silences[Habits::slot(mark)];
            silence.examples += usize::from(horizon - at > INACTIVITY);
            if let Some(&(next_at, next)) = marks.get(place + 1) {
                silence.longest = silence.longest.max(next_at - at);
                self.readies += match (mark, next) {
                    (Mark::Boot, Mark::Ready) => 1,
                    (Mark::Boot, Mark::Start) => -1,
                    _ => 0,
                };
                self.finishes += usize::from(mark == Mark::Finish);
                self.reboots +=
                    usize::from(mark == Mark::Finish && matches!(next, Mark::Reboot | Mark::Boot));
            }
        }
        self.shared = self.shared || life.stints.len() > 1 && life.concurrency() > 1;
        let lengths = life
            .stints
            .iter()
            .filter(|stint| stint.whole)
            .map(|stint| stint.finish - stint.start);
        self.longest_run = self.longest_run.max(lengths.max());
        self
    }

    fn and(self, other: Observations) -> Observations {
        let both = |a: Silence, b: Silence| Silence {
            examples: a.examples + b.examples,
            longest: a.longest.max(b.longest),
        };
        Observations {
            silences: std::array::from_fn(|slot| both(self.silences[slot], other.silences[slot])),
            finishes: self.finishes + other.finishes,
            reboots: self.reboots + other.reboots,
            readies: self.readies + other.readies,
            shared: self.shared || other.shared,
            longest_run: self.longest_run.max(other.longest_run),
        }
    }
}

impl Habits {
    pub fn of(lives: &[Life], marks: &[Marks]) -> Habits {
        let last_marks = marks.iter().filter_map(|marks| marks.last());
        let horizon = last_marks.map(|&(at, _)| at).max().unwrap_or_default();
        let tallies = lives
            .par_iter()
            .zip(marks)
            .fold(Observations::default, |tally, (life, marks)| {
                tally.with(life, marks, horizon)
            });
        let seen = tallies.reduce(Observations::default, Observations::and);
        Habits {
            reboots: 2 * seen.reboots > seen.finishes,
            logs_ready: seen.readies >= ENOUGH_EXAMPLES as i64,
            longest_shared_run: seen.longest_run.filter(|_| seen.shared),
            horizon,
            silences: seen.silences,
        }
    }

    /// Where the data is known to go on until then.
    pub fn until(&self, horizon: Time) -> Habits {
        Habits {
            horizon: self.horizon.max(horizon),
            ..*self
        }
    }

    fn slot(mark: Mark) -> usize {
        match mark {
            Mark::LoneStart => Mark::Start as usize,
            Mark::LoneFinish => Mark::Finish as usize,
            mark => mark as usize,
        }
    }

    /// Whether a worker whose last event is this may still be alive where the data stops.
    pub fn may_be_alive(&self, at: Time, mark: Mark) -> bool {
        let Silence { examples, longest } = self.silences[Habits::slot(mark)];
        let patience = longest * 3 / 2 + Span::MINUTE * 5;
        self.horizon - at
            <= if examples < ENOUGH_EXAMPLES {
                patience.max(INACTIVITY)
            } else {
                patience
            }
    }
}
