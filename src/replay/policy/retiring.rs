//! Instances that stop as a task ends: at a task limit, or on finding the queue empty.

use crate::knob::shared;
use crate::replay::{Cue, CueKind, Fleet, Rule, Settings};

pub(crate) struct Retiring {
    halts_when_empty: bool,
}

impl Retiring {
    /// `None` where the settings call for neither.
    pub fn under(settings: &Settings) -> Option<Box<dyn Rule>> {
        let halts_when_empty = settings.is_on(&shared::HALT_WHEN_EMPTY);
        (settings.max_tasks.is_some() || halts_when_empty)
            .then(|| Box::new(Retiring { halts_when_empty }) as _)
    }
}

impl Rule for Retiring {
    fn heeds(&self) -> &'static [CueKind] {
        &[CueKind::Launched, CueKind::Finished]
    }
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        match (cue, fleet.settings.max_tasks) {
            (Cue::Launched(id), Some(most)) => fleet.limit_tasks(id, most),
            (Cue::Finished(id, _), _)
                if self.halts_when_empty
                    && fleet.instance(id).running == 0
                    && fleet.queue().is_empty() =>
            {
                fleet.drain(id)
            }
            _ => {}
        }
    }
}
