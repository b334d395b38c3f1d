//! Machines that are there from the start, and differ in what they may run.

use std::collections::BTreeMap;

use super::{Settings, Width};
use crate::record::{Span, Window};

/// The most that a replay takes.
pub(crate) const MOST_MACHINES: u32 = 20_000;

#[derive(Clone, Debug, Default)]
pub(crate) struct Machines {
    pub classes: Vec<MachineClass>,
    pub lanes: Vec<LaneDemand>,
    pub order: ServiceOrder,
    /// The time in which they serve, and for which they count.
    pub period: Window,
    /// A task that has been queued for this long is dropped.
    pub queue_limit: Option<Span>,
}

/// A machine as it was seen, and any others like it.
#[derive(Clone, Debug, Default)]
pub(crate) struct MachineClass {
    pub name: String,
    pub former_names: Vec<String>,
    /// The places of the lanes that it serves, in order.
    pub lanes: Vec<usize>,
    pub slots: u32,
    /// Its tasks take this many times their usual length.
    pub slowness: f64,
    /// Of an hour.
    pub price: Option<f64>,
    /// How many there are today.
    pub count: u32,
    /// When it takes no task, for long and for a short while.
    pub outages: Vec<Window>,
    pub pauses: Vec<Window>,
}

/// What the tasks of one lane need.
#[derive(Clone, Debug, Default)]
pub(crate) struct LaneDemand {
    pub name: String,
    /// The classes that were seen to run them.
    pub proven: Vec<usize>,
    /// The widest of them, in machines and in slots. It is empty if none is replayed.
    pub widest: Vec<Width>,
}

/// The chances that a free machine takes the first task in the queue, and the last. Otherwise it takes any.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct ServiceOrder {
    pub oldest: f64,
    pub newest: f64,
}

impl Machines {
    /// Of each class, under some settings.
    pub fn counts(&self, settings: &Settings) -> Vec<u32> {
        let count =
            |class: &MachineClass| *settings.per_class.get(&class.name).unwrap_or(&class.count);
        self.classes.iter().map(count).collect()
    }

    /// `settings`, with these counts.
    pub fn with_counts(&self, settings: &Settings, counts: &[u32]) -> Settings {
        let other =
            (self.classes.iter().zip(counts)).filter(|&(class, &count)| class.count != count);
        Settings {
            per_class: other
                .map(|(class, &count)| (class.name.clone(), count))
                .collect(),
            ..settings.clone()
        }
    }

    /// The classes that are there today, with those together that no replay tells apart. In each kind,
    /// those that are away least come first.
    pub fn kinds(&self) -> Vec<Vec<usize>> {
        let mut kinds: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (place, class) in self
            .classes
            .iter()
            .enumerate()
            .filter(|one| one.1.count > 0)
        {
            let costs = [class.slowness, class.price.unwrap_or(0.0)].map(f64::to_bits);
            kinds
                .entry((&class.lanes, class.slots, costs))
                .or_default()
                .push(place);
        }
        let away = |&place: &usize| {
            let MachineClass {
                outages, pauses, ..
            } = &self.classes[place];
            outages
                .iter()
                .chain(pauses)
                .map(|one| one.length())
                .sum::<Span>()
        };
        let mut kinds = Vec::from_iter(kinds.into_values());
        kinds
            .iter_mut()
            .for_each(|kind| kind.sort_by_cached_key(away));
        kinds.sort();
        kinds
    }

    /// The first of some lanes with a task that could not start. With `needs_proof`, only machines that
    /// were seen to serve a lane count for it.
    pub fn stranded(
        &self,
        lanes: impl IntoIterator<Item = usize>,
        counts: &[u32],
        needs_proof: bool,
    ) -> Option<&LaneDemand> {
        let is_stranded = |&lane: &usize| {
            let demand = &self.lanes[lane];
            let serves = |place: usize| match needs_proof && !demand.proven.is_empty() {
                true => demand.proven.binary_search(&place).is_ok(),
                false => self.classes[place].lanes.binary_search(&lane).is_ok(),
            };
            demand.widest.iter().any(|width| {
                let fits = |&place: &usize| {
                    self.classes[place].slots >= width.slots.into() && serves(place)
                };
                let machines = (0..counts.len()).filter(fits).map(|place| counts[place]);
                machines.sum::<u32>() < width.instances.into()
            })
        };
        lanes
            .into_iter()
            .find(is_stranded)
            .map(|lane| &self.lanes[lane])
    }

    /// With one machine of a kind more.
    pub fn one_more(kind: &[usize], counts: &[u32]) -> Vec<u32> {
        let mut counts = counts.to_vec();
        let gone = kind.iter().find(|&&place| counts[place] == 0);
        counts[*gone.unwrap_or(&kind[0])] += 1;
        counts
    }

    /// With one fewer, unless there is none or that would strand a lane.
    pub fn one_fewer(&self, kind: &[usize], counts: &[u32]) -> Option<Vec<u32>> {
        kind.iter()
            .rev()
            .filter(|&&place| counts[place] > 0)
            .find_map(|&place| {
                let mut counts = counts.to_vec();
                counts[place] -= 1;
                let lanes = self.classes[place].lanes.iter().copied();
                self.stranded(lanes, &counts, true)
                    .is_none()
                    .then_some(counts)
            })
    }

    /// So many machines in all, with the kinds as near to their shares in `counts` as can be.
    pub fn in_todays_mix(&self, mut counts: Vec<u32>, total: u32) -> Result<Vec<u32>, String> {
        let kinds = self.kinds();
        let size = |kind: &[usize], counts: &[u32]| {
            f64::from(kind.iter().map(|&one| counts[one]).sum::<u32>())
        };
        let fullness = |kind: &[usize], counts: &[u32], step: f64| {
            (size(kind, counts) + step) / kind.len() as f64
        };
        while counts.iter().sum::<u32>() < total.min(MOST_MACHINES + 1) {
            let emptiest = (kinds.iter())
                .min_by(|a, b| fullness(a, &counts, 0.5).total_cmp(&fullness(b, &counts, 0.5)));
            counts =
                Machines::one_more(emptiest.ok_or("It has no machine left to copy.")?, &counts);
        }
        while counts.iter().sum::<u32>() > total {
            let mut fullest = Vec::from_iter(&kinds);
            fullest
                .sort_by(|a, b| fullness(b, &counts, -0.5).total_cmp(&fullness(a, &counts, -0.5)));
            let fewer = fullest
                .into_iter()
                .find_map(|kind| self.one_fewer(kind, &counts));
            counts = fewer.ok_or(format!(
                "With only {total} of its machines, some tasks would have none that may run them. \
                 Keep more, or choose them with --set machines.NAME=N."
            ))?;
        }
        Ok(counts)
    }
}
