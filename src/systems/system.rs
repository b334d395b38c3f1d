//! What the rest of the program may ask of a system.

use crate::advice::{ConfigFile, Edit, Snippet};
use crate::config::{Definitions, Given, Placement};
use crate::demo::DemoKit;
use crate::fit::{Clues, Delays, Fit, OpenPoint, Sample};
use crate::knob::Knob;
use crate::record::{Records, Span, Time};
use crate::replay::policy::formula::DEMAND;
use crate::replay::{Model, Provisioner, Settings, Stopper, Task};
use crate::source::column::Column;
use crate::source::format::InputFormat;
use crate::timeline::{History, Lives, NameReuse, PoolRecords};

/// A provisioner that a pool could move to.
pub(crate) struct Switch {
    pub name: &'static str,
    pub provisioner: &'static Provisioner,
    /// Settings alone get there, with no other code.
    pub is_setting: bool,
}

/// Every method has a default, so a system gives only what is particular to it.
pub(crate) trait System: Sync {
    /// What records, the store and results call it. `None` if no pool of machines is ever its own.
    fn name(&self) -> Option<&'static str> {
        None
    }

    /// Whether it stands for several programs, so that a more exact name outranks it.
    fn is_family(&self) -> bool {
        self.hallmark().is_some()
    }

    /// For a family of programs: the column names that a plain table has only if it is from one of
    /// them.
    fn hallmark(&self) -> Option<Column> {
        None
    }

    /// The cloud's tag whose value is the same on all the machines of one of its pools.
    fn group_tag(&self) -> Option<&'static str> {
        None
    }

    /// Its exports and config files.
    fn formats(&self) -> Vec<InputFormat> {
        Vec::new()
    }

    /// Whether its log gives a run's start and its end apart, so that a row can have either alone.
    fn logs_runs_in_parts(&self) -> bool {
        false
    }

    /// Its own names for the shared settings that it has. A provisioner lists any further ones.
    fn knobs(&self) -> &'static [Knob] {
        &[]
    }

    /// Fills in what one of its exports knows of another, and returns what the user should hear of.
    ///
    /// This happens on every reading and is never stored, as the other half may arrive later.
    fn link(&self, _records: &mut Records, _: &mut Definitions) -> Vec<String> {
        Vec::new()
    }

    /// The lives of one of its pools' instances.
    fn lives(&self, pool: &PoolRecords<'_>, given: &Given<'_>) -> Lives {
        Lives::of_events(pool, NameReuse::never(given))
    }

    /// The ends of a run that mean that it lost its machine, each with how long that can go
    /// unnoticed.
    fn lost_machine_reasons(&self) -> &'static [(&'static str, Span)] {
        &[]
    }

    /// Whether its idle timeout may have had no effect from this time on, unless logs show one.
    fn may_ignore_timeout(&self, _since: Time) -> bool {
        false
    }

    /// A recorded task as the replay is to take it.
    fn as_replayed(&self, task: Task, _history: &History<'_>) -> Task {
        task
    }

    /// What its own estimators make of a history.
    fn clues(&self, _sample: &Sample<'_>, _delays: &Delays, _given: &Given<'_>) -> Clues {
        Clues::default()
    }

    /// What its history leaves open, beyond what any system's does.
    fn open_points(&self, _sample: &Sample<'_>, _fit: &Fit) -> Vec<OpenPoint> {
        Vec::new()
    }

    /// Its ways of stopping idle instances, beyond a plain timer.
    fn stoppers(&self) -> &'static [Stopper] {
        &[]
    }

    /// The ways in which it can launch instances.
    fn provisioners(&self) -> &'static [Provisioner] {
        &[]
    }

    /// The one to assume where the history does not show which it is.
    fn usual_provisioner(&self) -> &'static Provisioner {
        self.provisioners().first().unwrap_or(&DEMAND)
    }

    /// What to do about a kind of finding, in its own terms.
    fn remedy(&self, _finding: &str) -> Option<&'static str> {
        None
    }

    /// What a reader must know beside any advice on its pools.
    fn warning(&self) -> Option<&'static str> {
        None
    }

    /// Whether only its config file shows its settings, so that no change of them shows in a
    /// history.
    fn hides_settings(&self) -> bool {
        false
    }

    /// Whether to show what task limits, floors and other provisioners would do, beside its advice.
    fn has_alternatives(&self) -> bool {
        true
    }

    /// The provisioners to set beside today's as alternatives.
    fn switches(&self, current: &Provisioner) -> Vec<Switch> {
        Switch::to_others(self.provisioners(), current)
    }

    /// The lines that make these edits.
    fn snippet(&self, edits: &[Edit], _advised: &Settings, _: &Placement) -> Snippet {
        Snippet::of_yaml("the pool's configuration", edits.iter().cloned())
    }

    /// Why a change to these settings would leave jobs with no machine, in a way that the replay
    /// does not show. Such settings are never advised.
    fn strands_jobs(&self, _model: &Model, _settings: &Settings) -> Option<String> {
        None
    }

    /// What to know before this pool takes these settings, beyond the traps of the knobs
    /// themselves.
    fn traps(&self, _model: &Model, _advised: &Settings) -> Vec<String> {
        Vec::new()
    }

    /// What `demo --system` needs to make up a pool of its own.
    fn demo(&self) -> Option<DemoKit> {
        None
    }

    /// The file that `--patch` takes for its pools.
    fn config_file(&self) -> Option<ConfigFile> {
        None
    }
}

impl Switch {
    /// To each of these provisioners but today's, where that takes more than a setting.
    pub(super) fn to_others(all: &'static [Provisioner], current: &Provisioner) -> Vec<Switch> {
        let others = all.iter().filter(|&other| other != current);
        others
            .map(|provisioner| Switch {
                name: provisioner.name,
                provisioner,
                is_setting: false,
            })
            .collect()
    }
}
