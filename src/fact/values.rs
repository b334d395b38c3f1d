//! The kinds of value that facts have.

use crate::knob::Setting;
use crate::stats::Random;
use crate::time::Span;

/// More tasks at once than any machine has cores for.
pub(crate) const MOST_SLOTS: u32 = 4096;

/// A fact's value, from the form in which it is stated.
pub(crate) trait FromSetting {
    fn of(setting: Setting) -> Self;
}

impl FromSetting for Span {
    fn of(setting: Setting) -> Span {
        setting.length().unwrap_or_default()
    }
}

impl FromSetting for Delay {
    fn of(setting: Setting) -> Delay {
        Delay::constant(Span::of(setting))
    }
}

impl FromSetting for u32 {
    fn of(setting: Setting) -> u32 {
        setting.count().unwrap_or(1)
    }
}

impl FromSetting for Claim {
    fn of(setting: Setting) -> Claim {
        let named = Claim::ALL
            .into_iter()
            .find(|claim| Some(claim.name()) == setting.choice());
        named.unwrap_or(Claim::Random)
    }
}

impl FromSetting for Scheduler {
    fn of(setting: Setting) -> Scheduler {
        match setting.choice() == Some(Scheduler::NAMES[1]) {
            true => Scheduler::Pack,
            false => Scheduler::Spread,
        }
    }
}

/// Which of the machines that have room gets a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scheduler {
    Spread,
    Pack,
}

impl Scheduler {
    pub const NAMES: [&str; 2] = ["spread", "pack"];
}

/// Which idle instance gets a new task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Claim {
    Random,
    LongestIdle,
    NewestIdle,
    /// The first in the list of names; where names are not used again, the oldest.
    FirstNamed,
    /// The first of the shortest row of free neighbours in that list, which leaves long rows for
    /// wide tasks.
    BestFit,
    /// The one that came up first, however lately it ran a task.
    FirstReady,
}

impl Claim {
    const ALL: [Claim; 6] = {
        use Claim::*;
        [
            Random,
            LongestIdle,
            NewestIdle,
            FirstNamed,
            BestFit,
            FirstReady,
        ]
    };
    pub const NAMES: [&str; 6] = [
        "random",
        "longest-idle",
        "newest-idle",
        "first-named",
        "best-fit",
        "first-ready",
    ];

    pub fn name(self) -> &'static str {
        Claim::NAMES[self as usize]
    }
}

/// The lengths that something was seen to take. A replay draws from them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Delay(pub Vec<Span>);

impl Delay {
    /// The longest, but for strays. Where a boot is seen to end only with a first task, a spare
    /// machine's seems far longer than it was.
    pub fn slowest(&self) -> Span {
        let lengths = crate::stats::sorted(self.0.iter().copied());
        let at = |share| crate::stats::quantile(&lengths, share).unwrap_or_default();
        at(1.0).min(at(0.9) * 3 / 2)
    }
    pub fn constant(length: Span) -> Delay {
        Delay(if length == Span::ZERO {
            Vec::new()
        } else {
            vec![length]
        })
    }

    /// With few enough lengths for a replay to keep them in the core's cache. Each is the mean of
    /// some that are alike, so the mean of all is kept.
    pub fn thinned(self) -> Delay {
        const MOST_LENGTHS: usize = 2048;
        if self.0.len() <= MOST_LENGTHS {
            return self;
        }
        let all = crate::stats::sorted(self.0);
        let mean = |part: usize| {
            let alike =
                &all[part * all.len() / MOST_LENGTHS..(part + 1) * all.len() / MOST_LENGTHS];
            alike.iter().copied().sum::<Span>() / alike.len() as i64
        };
        Delay((0..MOST_LENGTHS).map(mean).collect())
    }

    pub fn is_none(&self) -> bool {
        self.0.is_empty()
    }

    pub fn draw(&self, random: &mut Random) -> Span {
        self.0
            .get(random.below(self.0.len()))
            .copied()
            .unwrap_or_default()
    }

    pub fn median(&self) -> Span {
        crate::stats::median(self.0.iter().copied()).unwrap_or_default()
    }
}

/// From the time that an instance was seen to the time that it is charged for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Billing {
    pub unlogged: Span,
    pub minimum: Span,
    pub unit: Span,
}

impl Default for Billing {
    fn default() -> Billing {
        Billing {
            unlogged: Span::ZERO,
            minimum: Span::ZERO,
            unit: Span::SECOND,
        }
    }
}

impl Billing {
    pub fn billed(self, life: Span) -> Span {
        (life + self.unlogged).max(self.minimum).ceil(self.unit)
    }
}

impl FromSetting for Setting {
    fn of(setting: Setting) -> Setting {
        setting
    }
}
