//! A pool that has some traits from one period, and the rest from another.

use std::collections::BTreeMap;

use super::causes::CauseKind;
use super::difference::Difference;
use crate::fact::{self, FactSpec};
use crate::fit::{Fit, Source};
use crate::knob::{Change, Role};
use crate::record::{Name, Span, Window};
use crate::replay::{Machines, Model, Settings, Workload};
use crate::stats::ratio;

/// Fewer tasks of a label say too little of its length.
const FEWEST_OF_LABEL: f64 = 3.0;
/// Two fits of one setting differ by up to this, as [`Change::size`] counts.
const FIT_NOISE: f64 = 0.05;

/// Pairs hold the earlier period's, and then the later one's.
pub(super) struct Mixture<'a> {
    fits: &'a [Fit; 2],
    /// It gives the traits that are of no cause.
    base: &'a Fit,
    scale: f64,
    settings: [Settings; 2],
    caps: [Option<u32>; 2],
}

impl<'a> Mixture<'a> {
    /// `both_hold` says that each period's replay agrees with it.
    pub fn new(
        fits: &'a [Fit; 2],
        base: usize,
        both_hold: bool,
        difference: &Difference,
    ) -> Mixture<'a> {
        let base = &fits[base];
        let peaks = [&difference.before, &difference.after]
            .map(|side| side.most_instances * base.model.facts.slots);
        // A cap that one period never reached may have been there all along.
        let caps = match fits.each_ref().map(|fit| fit.model.current.max_capacity) {
            _ if base.machines().is_some() => fits
                .each_ref()
                .map(|fit| Some(present(fit.machines_as_they_were()?).sum())),
            [None, Some(cap)] if peaks[0] <= cap => [Some(cap); 2],
            [Some(cap), None] if peaks[1] <= cap => [Some(cap); 2],
            caps => caps,
        };
        Mixture {
            fits,
            base,
            scale: difference.scale,
            settings: settings(fits, base, both_hold),
            caps,
        }
    }

    pub fn changes(&self) -> Vec<Change> {
        self.settings[0].changes_to(&self.settings[1], self.base.software)
    }

    /// Whether the data would show a change of this kind.
    pub fn shows(&self, cause: CauseKind) -> bool {
        match cause {
            CauseKind::Bootstrap => {
                self.is_measured(&fact::BOOTSTRAP) || self.is_measured(&fact::REBOOT)
            }
            CauseKind::Settings => self.base.is_logged(),
            _ => true,
        }
    }

    fn is_measured(&self, fact: &FactSpec) -> bool {
        self.fits
            .iter()
            .all(|fit| fit.source(fact) == Source::Measured)
    }

    pub fn was_cap_lifted(&self) -> bool {
        let [before, after] = self.caps.map(|cap| cap.unwrap_or(u32::MAX));
        after > before
    }

    pub fn notes(&self) -> Vec<String> {
        let slots = |cap: Option<u32>| {
            cap.map_or("none that was reached".into(), |cap| {
                format!(
                    "{cap} {}",
                    self.base.machines().map_or("task slots", |_| "machines")
                )
            })
        };
        let was_reached = self
            .fits
            .each_ref()
            .map(|fit| fit.model.current.max_capacity.is_some());
        let of_cap = match self.caps {
            [None, after @ Some(_)] => Some(format!(
                "The later period had a cap of {}, and the earlier one went above that.",
                slots(after)
            )),
            [before @ Some(_), None] => Some(format!(
                "The earlier period had a cap of {}, and the later one went above that.",
                slots(before)
            )),
            [before, after] if before != after => Some(format!(
                "The cap went from {} to {}.",
                slots(before),
                slots(after)
            )),
            [cap, _] if was_reached == [false, true] => Some(format!(
                "The later period ran into a cap of {}, which the earlier one never reached. What \
                 that added to waits is counted with whatever filled the pool.",
                slots(cap)
            )),
            _ => None,
        };
        let [before, after] = self
            .fits
            .each_ref()
            .map(|fit| fit.model.facts.launch_lag.median());
        let of_lag = (self.is_measured(&fact::LAUNCH_LAG)
            && (after - before).abs() > Span::secs(10))
        .then(|| {
            format!(
                "A requested machine took {:.0} s to appear, against {:.0} s before.",
                after.as_secs(),
                before.as_secs()
            )
        });
        let of_labels = (!self.base.basis.has_labels).then(|| {
            "The tasks have no labels, so a shift to longer kinds of task counts as task length, \
             not as load."
                .to_owned()
        });
        [of_cap, of_lag, of_labels].into_iter().flatten().collect()
    }

    /// The hours and the mean wait, with the `later` causes as in the later period.
    pub fn replay(&self, later: &[CauseKind]) -> (f64, f64) {
        let side = |cause| usize::from(later.contains(&cause) && self.shows(cause));
        let of = |cause| &self.fits[side(cause)].model;
        let (load, lengths, capacity) = (
            of(CauseKind::Load),
            of(CauseKind::TaskLength),
            of(CauseKind::Capacity),
        );
        let mut model = Model {
            workload: load.workload.clone(),
            facts: self.base.model.facts.clone(),
            current: self.settings[side(CauseKind::Settings)].clone(),
        };
        if side(CauseKind::Load) != side(CauseKind::TaskLength) {
            lengthen_as(&mut model.workload, &lengths.workload);
        }
        let facts = &mut model.facts;
        facts.cold_start = lengths.facts.cold_start;
        if self.is_measured(&fact::BOOTSTRAP) {
            facts.bootstrap = of(CauseKind::Bootstrap).facts.bootstrap.clone();
        }
        // Under a task limit of 1 no reboot is seen, which is no change in how long one takes.
        let reboots = [
            of(CauseKind::Bootstrap),
            &self.fits[0].model,
            &self.fits[1].model,
        ];
        if let Some(seen) = reboots
            .into_iter()
            .find(|model| model.current.max_tasks != Some(1))
        {
            facts.reboot = seen.facts.reboot.clone();
        }
        if self.is_measured(&fact::LAUNCH_LAG) {
            facts.launch_lag = capacity.facts.launch_lag.clone();
        }
        if self.settings[0].idle_timeout != self.settings[1].idle_timeout {
            facts.stopper = of(CauseKind::Settings).facts.stopper;
        }
        model.current.max_capacity = self.caps[side(CauseKind::Capacity)];
        if self.base.basis.hardware == Some(true) {
            model.current.min_capacity = capacity.current.min_capacity;
            model.workload.running_at_start = capacity.workload.running_at_start.clone();
        }
        if let Some(machines) = self.fits[side(CauseKind::Capacity)].machines_as_they_were() {
            model.take_machines(machines);
        }
        if model.refusal(&model.current).is_some() {
            // This cap cannot go with the other period's floor or tasks.
            model.current.max_capacity = None;
        }
        let figures = model.trial(&model.current).figures;
        let hours = match self.base.is_logged() || self.base.machines().is_some() {
            true => figures.billed_hours,
            false => figures.hours_between_runs(),
        };
        let scale = if side(CauseKind::Load) == 0 {
            self.scale
        } else {
            1.0
        };
        (scale * hours, figures.wait_mean_s.unwrap_or_default())
    }
}

/// For each machine, 1 if it was there for most of the period.
fn present(machines: &Machines) -> impl Iterator<Item = u32> {
    machines.classes.iter().map(|class| {
        let away: Span = class.outages.iter().map(|outage| outage.length()).sum();
        class.count * u32::from(away * 2 < machines.period.length())
    })
}

impl Model {
    /// Gives it the fixed machines of another period, with their absences at the same places within its own.
    fn take_machines(&mut self, other: &Machines) {
        let Some(own) = &mut self.workload.machines else {
            return;
        };
        let (period, shift) = (own.period, other.period.since - own.period.since);
        let moved = |all: &[Window]| {
            let inside = all
                .iter()
                .map(|absence| absence.earlier_by(shift).clip(period));
            Vec::from_iter(inside.filter(|absence| absence.length() > Span::ZERO))
        };
        let counts = Vec::from_iter(present(other));
        // Tasks that only a machine of their own period could run must still be replayed.
        let is_enough = own.stranded(0..own.lanes.len(), &counts, false).is_none();
        for ((class, theirs), count) in own.classes.iter_mut().zip(&other.classes).zip(counts) {
            if count > 0 || is_enough {
                (class.count, class.outages, class.pauses) =
                    (count, moved(&theirs.outages), moved(&theirs.pauses));
            }
        }
    }
}

/// The base's settings, but for those that really differ between the periods.
fn settings(fits: &[Fit; 2], base: &Fit, both_hold: bool) -> [Settings; 2] {
    let mut both = [base.model.current.clone(), base.model.current.clone()];
    let are_stated = base.software.0.hides_settings;
    if !base.is_logged() && !are_stated || base.basis.hardware == Some(true) {
        return both;
    }
    for (settings, fit) in both.iter_mut().zip(fits) {
        settings.periods.clone_from(&fit.model.current.periods);
    }
    for knob in base
        .knobs()
        .all()
        .filter(|knob| super::is_compared(knob, [&fits[0], &fits[1]]))
    {
        let values = fits.each_ref().map(|fit| fit.model.current.get(knob));
        let is_unseen =
            knob.role == Role::IdleTimeout && fits.iter().any(|fit| fit.is_assumed(knob));
        let differs = Change::of(knob, values[0], values[1])
            .is_some_and(|change| are_stated || change.size() > FIT_NOISE);
        // Tuning bends a setting to fit a fault too.
        let is_guess = !both_hold && fits.iter().any(|fit| fit.is_tuned(knob));
        if differs && !is_unseen && !is_guess {
            both.iter_mut()
                .zip(values)
                .for_each(|(settings, value)| settings.set(knob, value));
        }
    }
    both
}

/// Gives each label's tasks the mean length that they have in `other`.
fn lengthen_as(workload: &mut Workload, other: &Workload) {
    let (own, theirs) = (mean_lengths(workload), mean_lengths(other));
    let shared = own.iter().filter_map(|(label, &(count, mean))| {
        let &(their_count, their_mean) = theirs.get(label)?;
        (count.min(their_count) >= FEWEST_OF_LABEL)
            .then_some((*label, (count * mean, count * their_mean)))
    });
    let shared: BTreeMap<Name, (f64, f64)> = shared.collect();
    let mean = |workload: &Workload| {
        crate::stats::mean(workload.tasks.iter().map(|task| task.duration.as_secs()))
    };
    let for_the_rest = match shared
        .values()
        .fold((0.0, 0.0), |sum, one| (sum.0 + one.0, sum.1 + one.1))
    {
        (own, theirs) if own > 0.0 => theirs / own,
        _ => ratio(mean(other), mean(workload)),
    };
    for task in workload.tasks_mut() {
        let times = shared
            .get(&task.label)
            .map_or(for_the_rest, |&(own, theirs)| ratio(theirs, own));
        task.duration = Span::from_secs(task.duration.as_secs() * times).min(Span::LONGEST);
    }
}

/// Each label's count of tasks, and their mean length in seconds.
fn mean_lengths(workload: &Workload) -> BTreeMap<Name, (f64, f64)> {
    let mut by_label: BTreeMap<Name, (f64, f64)> = BTreeMap::new();
    for task in workload.tasks.iter() {
        let (count, mean) = by_label.entry(task.label).or_default();
        *count += 1.0;
        *mean += (task.duration.as_secs() - *mean) / *count;
    }
    by_label
}
