//! What the timeline needs to know of a system.

use super::{Lives, NameReuse, PoolRecords};
use crate::config::Given;
use crate::fact::{EXACT, Stopper};
use crate::knob::BySystem;
use crate::record::{Names, Run, Span, Time, Window};

#[derive(Debug)]
pub(crate) struct Builder {
    /// The lives of one of its pools' instances.
    pub lives: fn(&PoolRecords<'_>, &Given<'_>) -> Lives,
    /// The ends of a run that mean that it lost its machine, each with how long that can go
    /// unnoticed.
    pub lost_machine_reasons: &'static [(&'static str, Span)],
    /// A task is given its machine before that has booted, and no other machine can take it then.
    pub binds_tasks: bool,
    /// What is taken to stop a machine that was launched at some time, where no log shows it.
    pub usual_stopper: fn(Time) -> &'static Stopper,
    pub naming: Naming,
    /// It drops a task that has been queued for this long.
    pub queue_limit: Option<Span>,
}

/// What the names in a system's jobs say of its machines.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Naming {
    /// One that serves for days is one machine's.
    Lasting,
    /// The same, but pools are only guessed from those names.
    LastingWithoutPools,
    /// Each pool is a runner, which may be one machine or may launch many.
    Runners,
    /// New machines take old names. This says whether the config files show one to be always up.
    Reused(fn(&Given<'_>, &str) -> bool),
}

impl Builder {
    pub const OF_EVENTS: Builder =
        Builder::of(|pool, given| Lives::of_events(pool, NameReuse::never(given)));

    pub const fn named(self, naming: Naming) -> Builder {
        Builder { naming, ..self }
    }

    pub const fn of(lives: fn(&PoolRecords<'_>, &Given<'_>) -> Lives) -> Builder {
        Builder {
            lives,
            lost_machine_reasons: &[],
            binds_tasks: false,
            usual_stopper: |_| &EXACT,
            naming: Naming::Reused(|_, _| false),
            queue_limit: None,
        }
    }
}

pub(crate) struct Builders {
    pub by_system: BySystem<Builder>,
    pub losses: MachineLosses,
}

/// The [`Builder::lost_machine_reasons`] of all systems, as a plain table can come from any.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MachineLosses(pub &'static [(&'static str, Span)]);

impl MachineLosses {
    fn noticed_within(self, reason: &str) -> Option<Span> {
        self.0
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(reason))
            .map(|&(_, within)| within)
    }

    /// Whether a run that ended for this reason lost its machine.
    pub fn has(self, reason: &str) -> bool {
        self.noticed_within(reason).is_some()
    }

    /// The part of a run in which its machine was surely there.
    pub fn surely_worked(self, run: &Run, names: &Names) -> Option<Window> {
        let (started, resolved) = run.started.zip(run.resolved)?;
        let unsure = self.noticed_within(&names[run.reason]).unwrap_or_default();
        Some(Window::new(started, started.max(resolved - unsure)))
    }
}
