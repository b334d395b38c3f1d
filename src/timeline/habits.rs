//! What is usual in a pool, which is how the silence of one of its workers is judged.

use super::life::concurrency;
use super::trace::{Mark, Trace};
use crate::record::{Span, Time};

/// worker-manager removes a worker that has been silent this long (`queueInactivityTimeout`).
const INACTIVITY: Span = Span::secs(7200);
/// With fewer examples than this, the longest silence seen says little about the next.
const ENOUGH_EXAMPLES: usize = 20;

pub(super) struct Habits {
    /// Its workers reboot after their tasks.
    pub reboots: bool,
    /// The longest run, if its workers run several at once.
    pub longest_shared_run: Option<Span>,
    /// The last event in all the data.
    horizon: Time,
    /// For each kind of mark: how many are old enough to judge by, and the longest silence after one.
    silences: [(usize, Span); 8],
}

impl Habits {
    pub fn of(traces: &[Trace], horizon: Time) -> Habits {
        let mut silences = [(0, Span::ZERO); 8];
        let (mut finishes, mut reboots) = (0, 0);
        for trace in traces {
            for (place, &(at, mark)) in trace.marks.iter().enumerate() {
                let (examples, longest) = &mut silences[Habits::slot(mark)];
                *examples += usize::from(horizon - at > INACTIVITY);
                if let Some(&(next_at, next)) = trace.marks.get(place + 1) {
                    *longest = (next_at - at).max(*longest);
                    finishes += usize::from(mark == Mark::Finish);
                    reboots += usize::from(mark == Mark::Finish && matches!(next, Mark::Reboot | Mark::Boot));
                }
            }
        }
        let shared = traces.iter().any(|trace| trace.life.stints.len() > 1 && concurrency(&trace.life.stints) > 1);
        let lengths = traces
            .iter()
            .flat_map(|trace| &trace.life.stints)
            .filter(|stint| stint.whole)
            .map(|stint| stint.finish - stint.start);
        Habits {
            reboots: 2 * reboots > finishes,
            longest_shared_run: shared.then(|| lengths.max()).flatten(),
            horizon,
            silences,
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
        let (examples, longest) = self.silences[Habits::slot(mark)];
        let patience = longest * 3 / 2 + Span::MINUTE * 5;
        self.horizon - at <= if examples < ENOUGH_EXAMPLES { patience.max(INACTIVITY) } else { patience }
    }
}
