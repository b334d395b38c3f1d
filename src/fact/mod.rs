//! Facts about a pool, which no setting changes. Each is declared once, in the list below.
//!
//! Its flag, its config key, its keys in JSON and CSV and its line in `--explain` follow from that.
//! A system's clues may estimate it, and a rule reads it from [`Facts`].

mod stopper;
mod values;

pub(crate) use stopper::{EXACT, Stopper, Stops};
pub(crate) use values::{Billing, Claim, Delay, FromSetting, MOST_SLOTS, Scheduler};

use crate::knob::{Domain, Keyed, Setting};
use crate::time::Span;

#[derive(Debug)]
pub(crate) struct FactSpec {
    pub name: &'static str,
    /// Its line of help.
    pub about: &'static str,
    pub domain: Domain,
    pub default: Setting,
    /// What to say where the default is taken. If this is empty, results leave the fact out.
    pub assumed: &'static str,
    /// In seconds: what else it might be, where no record shows it.
    plausible: &'static [i64],
    /// Hours or waits are accounted for with it, so it matters without a replay too.
    pub shapes_lives: bool,
    set: fn(&mut Facts, Setting),
}

const fn length(name: &'static str, about: &'static str) -> FactSpec {
    FactSpec {
        name,
        about,
        domain: Domain::Length {
            unit: Span::SECOND,
            allows_zero: true,
        },
        default: Setting::Length(Span::ZERO),
        assumed: "",
        plausible: &[],
        shapes_lives: false,
        set: |_, _| {},
    }
}

const fn interval(name: &'static str, about: &'static str, seconds: i64) -> FactSpec {
    FactSpec {
        domain: crate::knob::shared::SECONDS,
        default: Setting::Length(Span::secs(seconds)),
        ..length(name, about)
    }
}

macro_rules! facts {
    ($($(#[$doc:meta])* $spec:ident, $field:ident: $kind:ty = $declared:expr;)*) => {
        $(pub(crate) const $spec: FactSpec = FactSpec {
            set: |facts, value| facts.$field = FromSetting::of(value),
            ..$declared
        };)*

        pub(crate) const ALL: &[&FactSpec] = &[$(&$spec),*];

        #[derive(Clone, Debug)]
        pub(crate) struct Facts {
            $($(#[$doc])* pub $field: $kind,)*
            pub stopper: &'static Stopper,
            /// It was stated, so it holds for another program's provisioner too.
            pub pass_interval_given: bool,
            /// Passes and scans fall this long after a multiple of their intervals.
            pub pass_offset: Span,
            pub scan_offset: Span,
            /// Each pick-up that was seen. Empty unless a rule asks for them.
            pub pick_ups: Delay,
            pub billing: Billing,
        }

        impl Default for Facts {
            fn default() -> Facts {
                Facts {
                    $($field: FromSetting::of($spec.default),)*
                    stopper: &EXACT,
                    pass_interval_given: false,
                    pass_offset: Span::ZERO,
                    scan_offset: Span::ZERO,
                    pick_ups: Delay::default(),
                    billing: Billing::default(),
                }
            }
        }
    };
}

facts! {
    BOOTSTRAP, bootstrap: Delay = FactSpec {
        default: Setting::Length(Span::MINUTE),
        assumed: "no boot was logged: give --bootstrap",
        shapes_lives: true,
        ..length("bootstrap", "First boot to first ready")
    };
    REBOOT, reboot: Delay = FactSpec {
        assumed: "no reboot was seen",
        shapes_lives: true,
        ..length("reboot", "A task's finish to the next ready; 0s for a pool that does not reboot")
    };
    COLD_START, cold_start: Span = FactSpec {
        assumed: "it can only be measured between first and later runs that share a label",
        ..length("cold-start", "Extra time that an instance's first task takes")
    };
    CLEANUP, cleanup: Span =
        length("cleanup", "A task's finish until its slot asks for work, where there is no reboot");
    PICK_UP, pick_up: Span = length("pick-up", "From a task's being assigned until it starts");
    FIRST_PULL, first_pull: Span =
        length("first-pull", "Extra time that a new node takes to start its first pods");
    SCHEDULER, scheduler: Scheduler = FactSpec {
        domain: Domain::Choice(&Scheduler::NAMES),
        default: Setting::Choice(Scheduler::NAMES[0]),
        ..length("scheduler", "Whether pods go to the emptiest node that has room, or to the fullest")
    };
LAUNCH_LAG, launch_lag: Delay = FactSpec {
        shapes_lives: true,
        default: Setting::Length(Span::secs(30)),
        assumed: "the history does not show it: add run records or the provisioner's log",
        plausible: &[0, 10, 20, 30, 45, 60, 90, 150],
        ..length("launch-lag", "From the provisioner's request to the first boot")
    };
    PASS_INTERVAL, pass_interval: Span = FactSpec {
        plausible: &[1, 10, 20, 30, 60, 120, 300],
        ..interval("pass-interval", "Time between the provisioner's passes", 30)
    };
    SCAN_INTERVAL, scan_interval: Span = FactSpec {
        assumed: "a pause of 20 s, and the scan itself",
        plausible: &[20, 30, 45, 60, 90, 120, 180, 300, 600, 900],
        shapes_lives: true,
        ..interval("scan-interval", "Time between the decisions on which workers to stop", 60)
    };
    /// The instance takes no task in that time.
    LINGERING, lingering: Span =
        length("lingering", "From the decision to stop an idle instance to its shutdown");
    EXITING, exiting: Span =
        length("exiting", "From an instance's last allowed task to its shutdown");
    STOPPING, stopping: Span = FactSpec {
        assumed: "no log shows it: give --stopping if the cap is reached",
        plausible: &[0, 60, 120, 300, 600, 900],
        ..length("stopping", "How long a stopped worker still counts against the cap")
    };
    CLAIM, claim: Claim = FactSpec {
        domain: Domain::Choice(&Claim::NAMES),
        default: Setting::Choice(Claim::NAMES[0]),
        assumed: "idle instances poll alike",
        ..length("claim", "Which idle instance gets a new task")
    };
    SLOTS, slots: u32 = FactSpec {
        domain: Domain::Count { least: 1 },
        default: Setting::Count(1),
        assumed: "one task at a time",
        shapes_lives: true,
        ..length("slots", "How many tasks an instance runs at once")
    };
}

/// Something else that results list among the facts, by its key.
#[derive(Clone, Copy)]
pub(crate) struct Listed(pub &'static str);

pub(crate) const WORKER: Listed = Listed("worker");
pub(crate) const PROVISIONER: Listed = Listed(crate::knob::PROVISIONER);
pub(crate) const HARDWARE: Listed = Listed("hardware");
pub(crate) const ARRIVALS: Listed = Listed("arrivals");
pub(crate) const PREEMPTIONS: Listed = Listed("preemptions_per_task_hour");
pub(crate) const UNLOGGED: Listed = Listed("unlogged_s");
pub(crate) const OLDEST_FIRST: Listed = Listed("oldest_first");
pub(crate) const LISTED: [Listed; 7] = [
    OLDEST_FIRST,
    WORKER,
    PROVISIONER,
    HARDWARE,
    ARRIVALS,
    PREEMPTIONS,
    UNLOGGED,
];

impl Facts {
    pub fn set(&mut self, spec: &FactSpec, value: Setting) {
        let lag = self.launch_lag.median();
        (spec.set)(self, value);
        // The boots stay on their beat.
        if spec.name == LAUNCH_LAG.name {
            let earlier = self.pass_offset + lag - self.launch_lag.median();
            self.pass_offset = Span(earlier.0.rem_euclid(self.pass_interval.0));
        }
    }
}

impl FactSpec {
    pub fn plausible(&self) -> impl DoubleEndedIterator<Item = Setting> {
        self.plausible
            .iter()
            .map(|&seconds| Setting::Length(Span::secs(seconds)))
    }
    pub fn parse(&self, text: &str) -> Result<Setting, String> {
        match self.domain {
            Domain::Length { allows_zero, .. } => match text.parse()? {
                length if length < Span::SECOND && !allows_zero => Err("the least is 1s".into()),
                length => Ok(Setting::Length(length)),
            },
            Domain::Count { .. } => {
                let count = text
                    .parse()
                    .ok()
                    .filter(|count| (1..=MOST_SLOTS).contains(count));
                count
                    .map(Setting::Count)
                    .ok_or_else(|| format!("give a whole number from 1 to {MOST_SLOTS}"))
            }
            domain => crate::knob::Knob::own(self.name, domain, self.default).parse(text),
        }
    }
}

impl Keyed for FactSpec {
    fn json_key(&self) -> String {
        self.domain.json_key(self.name)
    }
}

impl Keyed for Listed {
    fn json_key(&self) -> String {
        self.0.into()
    }
}
