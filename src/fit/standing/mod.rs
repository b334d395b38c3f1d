//! The model of a pool whose machines are always there. Nothing launches or stops them, so what is
//! fitted is how each serves the queue.

mod lengths;
mod service;

use super::found::FactValue;
use super::{Basis, Census, FactSheet, Fit, Fitter, Found, Guess, Observation, Sample, work};
use crate::config::Placement;
use crate::fact::{self, Delay, Facts};
use crate::flaw::{Flaw, FlawKind, Spoil, Spoils};
use crate::knob::{Change, Keyed, Setting, shared};
use crate::record::{Level, Span, Window};
use crate::replay::{
    LaneDemand, MachineClass, Machines, Model, Settings, Task, Trial, Width, Workload,
};
use crate::stats;
use crate::timeline::{Inventory, Machine};

/// Pauses are read off the waits. If the replay has under this share of its waiting without them, it
/// agrees with the history only because of them.
const LEAST_WITHOUT_PAUSES: f64 = 0.5;
/// A difference in the mean wait of under this many seconds decides nothing.
const SLIGHT_WAIT_S: f64 = 30.0;

pub(super) fn fit(
    sample: &Sample<'_>,
    fitter: &Fitter<'_>,
    inventory: &Inventory,
) -> Result<Fit, String> {
    let (history, given) = (sample.history, &fitter.given);
    let (mut jobs, _) = work::tasks(sample, fitter);
    super::check_period(sample, &jobs)?;
    for job in &mut jobs {
        (job.first, job.task.lane) = (false, history.lane_of(job.task.id) as u16);
        job.task.width.slots = history.slots_of(job.task.id);
    }
    let places = Vec::from_iter(
        jobs.iter()
            .map(|job| inventory.place_of(job.worker).unwrap_or(0)),
    );
    let slowness = lengths::slowness(&jobs, &places, inventory.machines.len());
    let mut tasks = lengths::tasks(sample, &jobs, &places, &slowness);
    let service::Discipline {
        order,
        places_in_a_tie,
    } = service::discipline(sample, &jobs, &places, inventory);
    tasks.sort_by_key(|task| (task.arrival, places_in_a_tie[usize::from(task.lane)]));
    let longest_wait = jobs.iter().map(|job| job.started - job.task.arrival).max();
    let [pick_up, cleanup] = service::handover(sample, inventory);

    let mut sheet = FactSheet::new();
    let hardware = Found::measured(Some(true), "the same machines serve throughout");
    let hardware = hardware.unless(given.sourced(|stated| stated.hardware.map(Some)), None);
    note(&mut sheet, &fact::HARDWARE, hardware);
    note(
        &mut sheet,
        &fact::OLDEST_FIRST,
        order.clone().map(|order| stats::round(order.oldest, 2)),
    );
    let facts = Facts {
        pick_up: note(
            &mut sheet,
            &fact::PICK_UP,
            Found::of(&fact::PICK_UP, given, Some(pick_up)),
        ),
        cleanup: note(
            &mut sheet,
            &fact::CLEANUP,
            Found::of(&fact::CLEANUP, given, Some(cleanup)),
        ),
        launch_lag: Delay::default(),
        bootstrap: match given.fact(&fact::BOOTSTRAP) {
            Some(_) => note(
                &mut sheet,
                &fact::BOOTSTRAP,
                Found::of(&fact::BOOTSTRAP, given, None),
            ),
            None => Delay::default(),
        },
        ..Facts::default()
    };

    let mut machines = Machines {
        classes: classes(sample, fitter, inventory, &slowness),
        lanes: lanes(inventory, &tasks),
        order: order.value,
        period: sample.window,
        queue_limit: history
            .queue_limit
            .filter(|&limit| longest_wait <= Some(limit)),
    };
    let provisioner = fitter.autoscaler.usual_provisioner();
    let model_of = |machines: Machines, tasks: Vec<Task>| Model {
        current: Settings {
            provisioner,
            max_capacity: Some(machines.classes.iter().map(|class| class.count).sum()),
            ..Settings::default()
        },
        workload: Workload {
            machines: Some(machines),
            ..Workload::new(tasks)
        },
        facts: facts.clone(),
    };
    let as_it_was = with_turnover(&machines, inventory).map(|past| model_of(past, tasks.clone()));
    keep_last_servers(&mut machines, inventory);
    let model = model_of(machines, tasks);
    if let Some(why) = model.refusal(&model.current) {
        return Err(why);
    }

    let census = Census::of(sample, &jobs, &model.facts);
    let observed =
        sample
            .observed(model.facts.billing)
            .map(|figures| crate::replay::Figures {
                pipeline_mean_s: work::pipeline_mean_s(&jobs, Span::ZERO),
                cancelled_in_queue: Some(
                    crate::waste::abandoned(history, sample.window).count() as u64
                ),
                ..figures
            });
    let knows_waits = census.pending.is_some();
    let spoilage = sample.spoilage();
    let of_records = spoilage.bars_replay();
    let mut fit = Fit {
        observation: Observation::of(sample, &model, knows_waits),
        as_it_was: as_it_was.map(|past| (past.trial(&past.current), past)),
        has_flawed_work: of_records.is_some(),
        has_flawed_waits: spoilage.hides(Spoil::Waits),
        missing_ends: None,
        flaw: of_records.or((!knows_waits).then(|| {
            Flaw::missing_fact(
                "The number of fixed machines is judged by waits, and no record says when these \
                 tasks could have started. Export the jobs with that time.",
            )
        })),
        notes: history.notes.clone(),
        basis: Basis {
            evidence: sample.evidence,
            hardware: Some(true),
            has_labels: jobs.iter().any(|job| !job.task.label.is_none()),
            ..Basis::default()
        },
        software: given.software,
        autoscaler: fitter.autoscaler,
        provisioners: fitter.provisioners,
        placement: Placement::default(),
        facts: sheet,
        overstays: Vec::new(),
        inference: None,
        others: Vec::new(),
        other_version: None,
        model,
        observed,
        jobs: super::PastTasks::new(jobs),
        census,
    };
    fit.notes.extend(fit.as_it_was.as_ref().map(|_| {
        "Machines joined or left the pool in this time. The check is of the pool as it was, and \
         every other replay is of all these tasks on the machines that it has now."
            .into()
    }));
    fit.allow_for_pauses();
    Ok(fit)
}

fn note<T: FactValue>(sheet: &mut FactSheet, of: &dyn Keyed, found: Found<T>) -> T {
    sheet.extend([found.fact(of)]);
    found.value
}

fn classes(
    sample: &Sample<'_>,
    fitter: &Fitter<'_>,
    inventory: &Inventory,
    slowness: &[f64],
) -> Vec<MachineClass> {
    let (names, window) = (sample.history.names, sample.window);
    let inside = |all: &[Window], tenure: Window| {
        let clipped = all.iter().map(|one| one.clip(window).clip(tenure));
        Vec::from_iter(clipped.filter(|one| one.length() > Span::ZERO))
    };
    let class = |(machine, &slowness): (&Machine, &f64)| MachineClass {
        name: names[machine.name].to_owned(),
        former_names: machine
            .former_names
            .iter()
            .map(|&name| names[name].to_owned())
            .collect(),
        lanes: Vec::new(),
        slots: machine.slots,
        price: fitter.given.price(&names[machine.name]),
        count: u32::from(
            machine.tenure.since < window.until
                && machine.tenure.until >= window.until - Span::SECOND,
        ),
        outages: inside(&machine.outages, machine.tenure),
        pauses: inside(&machine.pauses, machine.tenure),
        slowness,
    };
    let mut classes = Vec::from_iter(inventory.machines.iter().zip(slowness).map(class));
    for (place, lane) in inventory.lanes.iter().enumerate() {
        lane.machines
            .iter()
            .for_each(|&machine| classes[machine].lanes.push(place));
    }
    classes
}

fn lanes(inventory: &Inventory, tasks: &[Task]) -> Vec<LaneDemand> {
    let demand = |lane: &crate::timeline::Lane| LaneDemand {
        name: lane.name.clone(),
        proven: lane.proven.clone(),
        widest: Vec::new(),
    };
    let mut lanes = Vec::from_iter(inventory.lanes.iter().map(demand));
    let covers = |a: Width, b: Width| a.instances >= b.instances && a.slots >= b.slots;
    for task in tasks {
        let widest = &mut lanes[usize::from(task.lane)].widest;
        if !widest.iter().any(|&other| covers(other, task.width)) {
            widest.retain(|&other| !covers(task.width, other));
            widest.push(task.width);
        }
    }
    lanes
}

/// With each machine there for its own tenure. `None` if that is as today.
fn with_turnover(today: &Machines, inventory: &Inventory) -> Option<Machines> {
    let (mut past, period, mut differs) = (today.clone(), today.period, false);
    for (class, machine) in past.classes.iter_mut().zip(&inventory.machines) {
        let tenure = machine.tenure;
        let ends = [
            Window::new(period.since, tenure.since),
            Window::new(tenure.until + Span::SECOND, period.until),
        ];
        let away = Vec::from_iter(ends.into_iter().filter(|end| end.since < end.until));
        if tenure.meets(period) && !away.is_empty() {
            class.outages.extend(away);
            (class.count, differs) = (1, true);
        }
    }
    differs.then_some(past)
}

/// Tasks that only a machine which has left could run must still be replayed, so that one counts as
/// there until it left.
fn keep_last_servers(machines: &mut Machines, inventory: &Inventory) {
    for lane in 0..machines.lanes.len() {
        for &place in &inventory.lanes[lane].machines {
            let counts = Vec::from_iter(machines.classes.iter().map(|class| class.count));
            if machines.stranded([lane], &counts, false).is_none() {
                break;
            }
            machines.classes[place].count = 1;
        }
    }
}

impl Model {
    /// In a world in which its machines are otherwise.
    pub fn with_classes(&self, change: impl FnMut(&mut MachineClass)) -> Model {
        let mut model = self.clone();
        model.change_classes(change);
        model
    }

    fn change_classes(&mut self, change: impl FnMut(&mut MachineClass)) {
        let all = self.workload.machines.iter_mut();
        all.flat_map(|all| &mut all.classes).for_each(change);
    }
}

impl Fit {
    /// Where its machines are always there.
    pub fn machines(&self) -> Option<&Machines> {
        self.model.workload.machines.as_ref()
    }

    /// With the times before each joined, and after it left, among its outages.
    pub fn machines_as_they_were(&self) -> Option<&Machines> {
        let past = self.as_it_was.as_ref().map(|(_, model)| model);
        past.unwrap_or(&self.model).workload.machines.as_ref()
    }

    /// The model and the replay that are held against the history, given the replay of today's settings.
    pub fn as_it_was<'t>(&'t self, baseline: &'t Trial) -> (&'t Model, &'t Trial) {
        let past = self.as_it_was.as_ref();
        past.map_or((&self.model, baseline), |(trial, model)| (model, trial))
    }

    fn allow_for_pauses(&mut self) {
        let classes = self.machines().into_iter().flat_map(|all| &all.classes);
        let pauses = Level::of(classes.flat_map(|class| class.pauses.iter().copied()));
        if pauses.starts.is_empty() || self.flaw.is_some() {
            return;
        }
        let forget = |model: &mut Model| model.change_classes(|class| class.pauses.clear());
        let guess = Guess::of(forget);
        let [with, without] = [&self.model, &guess.applied_to(&self.model)].map(|model| {
            model
                .replays(&model.current, 2)
                .figures
                .wait_mean_s
                .unwrap_or_default()
        });
        let paused: Span = (pauses.starts.iter().zip(&pauses.ends))
            .map(|(&a, &b)| b - a)
            .sum();
        let told = format!(
            "Machines stood free beside waiting tasks {} times outside their outages, for {:.1} h \
             in all. The replay keeps those pauses, and without them its mean wait is {without:.0} s \
             in place of {with:.0} s.",
            pauses.starts.len(),
            paused.as_hours()
        );
        if without < LEAST_WITHOUT_PAUSES * with && with - without > SLIGHT_WAIT_S {
            let why = format!(
                "{told} So the number of machines is not what makes tasks wait. Export the jobs of \
                 every repository or pipeline that uses them, and look for a limit that they share."
            );
            self.flaw =
                Some(Flaw::new(FlawKind::ReplayMisses, why).spoiling(Spoils::of([Spoil::Advice])));
        } else if with - without > SLIGHT_WAIT_S {
            self.notes.push(told);
        }
        self.others.push((fact::HARDWARE.0, guess));
    }

    /// With each class under its own name, and a total shared among them.
    pub(super) fn with_machines_named(
        &self,
        all: &Machines,
        asked: Settings,
    ) -> Result<Settings, String> {
        if asked.provisioner != self.model.current.provisioner {
            return Err("Its machines are fixed. To replay its jobs under an autoscaler, give --hardware=false.".into());
        }
        let mut counts = all.counts(&self.model.current);
        for (name, &count) in &asked.per_class {
            let names = |class: &MachineClass| {
                [class.former_names.clone(), vec![class.name.clone()]].concat()
            };
            let place_by = |is_it: &dyn Fn(&String) -> bool| {
                all.classes
                    .iter()
                    .position(|one| names(one).iter().any(is_it))
            };
            let place = place_by(&|own| own == name)
                .or_else(|| place_by(&|own| own.eq_ignore_ascii_case(name)));
            let place = place.ok_or_else(|| {
                let known = Vec::from_iter(all.classes.iter().take(20).map(|class| &*class.name));
                let more = if all.classes.len() > known.len() {
                    " and more"
                } else {
                    ""
                };
                format!(
                    "It has no machine `{name}`. Its machines are {}{more}.",
                    known.join(", ")
                )
            })?;
            counts[place] = count;
        }
        if let Some(total) = asked
            .max_capacity
            .filter(|_| asked.max_capacity != self.model.current.max_capacity)
        {
            counts = all.in_todays_mix(counts, total)?;
        }
        Ok(Settings {
            max_capacity: Some(
                counts
                    .iter()
                    .fold(0, |all, &count| all.saturating_add(count)),
            ),

            ..all.with_counts(&asked, &counts)
        })
    }

    /// Its machines can only be counted otherwise, or be stopped when idle if a boot time is known.
    pub(super) fn as_machines_run(&self, asked: &Settings) -> Settings {
        Settings {
            per_class: asked.per_class.clone(),
            max_capacity: asked.max_capacity,
            idle_timeout: asked
                .idle_timeout
                .filter(|_| !self.is_assumed(&fact::BOOTSTRAP)),
            ..self.model.current.clone()
        }
    }

    /// What differs from today, in the system's own terms.
    pub fn changes_to(&self, settings: &Settings) -> Vec<Change> {
        let today = &self.model.current;
        let Some(all) = self.machines() else {
            return today.changes_to(settings, self.software);
        };
        let of_class = |(class, count): (&MachineClass, u32)| {
            let change = Change::of(
                &shared::MACHINES,
                Setting::Count(class.count),
                Setting::Count(count),
            )?;
            Some(Change {
                key: shared::MACHINES.key_for(&class.name),
                ..change
            })
        };
        let others = Settings {
            max_capacity: today.max_capacity,
            ..settings.clone()
        };
        let of_classes = all
            .classes
            .iter()
            .zip(all.counts(settings))
            .filter_map(of_class);
        of_classes
            .chain(today.changes_to(&others, self.software))
            .collect()
    }
}
