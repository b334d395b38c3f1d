//! A stopper is the part of an autoscaler that stops idle instances.

use crate::time::Span;

/// No stopper's wait stays the same over more seconds of timeout than this.
const WIDEST_STEP: i64 = 60;
/// What people write timeouts in multiples of, in seconds, roundest first.
const ROUND_STEPS: [i64; 4] = [60, 30, 10, 5];

#[derive(Debug)]
pub(crate) struct Stopper {
    pub name: &'static str,
    pub about: &'static str,
    /// How long an instance really waits, on average, given its timeout.
    pub wait: fn(Span) -> Span,
    pub stops: Stops,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Stops {
    /// On time, but not those that are kept spare.
    OnTime,
    /// On time, even those.
    Regardless,
    /// On time, but not while the pool is at its floor.
    AboveTheFloor,
    /// At the first scan after the timeout, and not while the pool is at its floor.
    AtSweeps,
    /// Timers are looked at this often, against timeouts of whole such steps; and the floor is
    /// spared.
    InRounds(Span),
    /// At each scan the instances that the load does not need are told to stop, which they learn at
    /// their next `poll`. The timeout decides nothing, and `lever` tells the user what does.
    ByScans { poll: Span, lever: &'static str },
}

pub(crate) const EXACT: Stopper = Stopper::timer("exact", "A plain timer", |timeout| timeout);

impl Stopper {
    pub const fn timer(name: &'static str, about: &'static str, wait: fn(Span) -> Span) -> Stopper {
        Stopper {
            name,
            about,
            wait,
            stops: Stops::OnTime,
        }
    }

    pub fn has_timer(&self) -> bool {
        !matches!(self.stops, Stops::ByScans { .. })
    }

    /// Whether it acts only every `scan_interval`.
    pub fn has_scans(&self) -> bool {
        matches!(self.stops, Stops::ByScans { .. } | Stops::AtSweeps)
    }

    /// The least and greatest whole-second settings that wait just as long as `timeout`.
    pub fn alike(&self, timeout: Span) -> (Span, Span) {
        let nearby = (-WIDEST_STEP..=WIDEST_STEP).map(|offset| timeout + Span::secs(offset));
        let mut alike = nearby
            .filter(|&other| other > Span::ZERO && (self.wait)(other) == (self.wait)(timeout));
        let least = alike.next().unwrap_or(timeout);
        (least, alike.next_back().unwrap_or(least))
    }

    /// Of the settings that wait just as long as `timeout`, the one that a person would write.
    pub fn roundest(&self, timeout: Span) -> Span {
        match (self.alike(timeout), self.stops) {
            ((least, _), Stops::InRounds(step)) => least.ceil(step),
            ((least, _), _) if least <= Span::SECOND => least,
            ((least, greatest), _) => {
                let mut multiples = ROUND_STEPS
                    .into_iter()
                    .map(|step| least.ceil(Span::secs(step)));
                multiples.find(|&round| round <= greatest).unwrap_or(least)
            }
        }
    }
}

impl PartialEq for Stopper {
    fn eq(&self, other: &Stopper) -> bool {
        self.name == other.name
    }
}
