//! What the user states: flags, the TOML file, prices and pool definitions.
//!
//! All of them come down to [`Stated`] values. [`Config::given`] stacks those that apply to one
//! pool, so that each fact is taken from the first that has it and can say where it came from.

mod billing;
mod definitions;
pub(crate) mod fields;
mod file;
mod sightings;
mod stated;
pub(crate) mod yaml;

use std::collections::BTreeMap;

use globset::GlobMatcher;

pub(crate) use definitions::{Definitions, Placement};
pub(crate) use fields::{a_second_or_more, glob};
pub(crate) use sightings::Sighting;
pub(crate) use stated::{Selector, Stated};

use crate::fact::{self, FactSpec, Stopper};
use crate::knob::{Assignment, Knob, Knobs, Period, Setting, Validity, shared};
use crate::record::{Span, SystemName, named, pool_names};
const DEFINITION: &str = "the pool definition";

/// What the systems give the user to choose among.
#[derive(Debug, Default)]
pub(crate) struct Choices {
    /// Those whose pools can be replayed.
    pub systems: Vec<SystemName>,
    /// Each with the system that it shows a plain table to be from, if it shows that.
    pub stoppers: Vec<(&'static Stopper, Option<SystemName>)>,
    /// The names of those that show it.
    pub provisioners: Vec<(&'static str, SystemName)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Config {
    pub choices: &'static Choices,
    pub flags: Stated,
    /// The file's `[[pool]]` sections. Later ones win.
    pub sections: Vec<(GlobMatcher, Stated)>,
    pub definitions: Definitions,
    /// For each pool, what an earlier report says that its definitions were.
    pub reported: BTreeMap<String, Vec<Sighting>>,
    /// The pools that one system took over from that of their records.
    pub claims: BTreeMap<String, Claim>,
    /// The price of an hour of each instance type, or of each fixed machine.
    pub prices: BTreeMap<String, f64>,
    pub currency: Option<String>,
    pub timezone: Option<chrono_tz::Tz>,
}

#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub system: SystemName,
    /// The names that the pool also answers to.
    pub members: Vec<String>,
}

/// A pool that was joined from several answers to the name of each.
pub(crate) fn matches_pool(pattern: &GlobMatcher, pool: &str) -> bool {
    pool_names(pool).any(|name| pattern.is_match(name))
}

impl Config {
    pub fn new(choices: &'static Choices) -> Config {
        Config {
            choices,
            flags: Stated::default(),
            sections: Vec::new(),
            definitions: Definitions::default(),
            prices: BTreeMap::new(),
            reported: BTreeMap::new(),
            claims: BTreeMap::new(),
            currency: None,
            timezone: None,
        }
    }
    pub fn matches(&self, pattern: &GlobMatcher, pool: &str) -> bool {
        let mut members = self
            .claims
            .get(pool)
            .into_iter()
            .flat_map(|claim| &claim.members);
        matches_pool(pattern, pool) || members.any(|member| matches_pool(pattern, member))
    }

    pub fn given(&self, pool: &str) -> Given<'_> {
        let sections = self
            .sections
            .iter()
            .rev()
            .filter(|(pattern, _)| self.matches(pattern, pool));
        let mut layers = vec![(&self.flags, "a flag")];
        layers.extend(sections.map(|(_, stated)| (stated, "the config file")));
        layers.extend(
            self.definitions
                .get(pool)
                .map(|stated| (stated, DEFINITION)),
        );
        Given {
            layers,
            choices: self.choices,
            definitions: &self.definitions,
            prices: &self.prices,
            reported: self.reported.get(pool).map_or(&[], Vec::as_slice),
            former: None,
            claimant: self.claims.get(pool).map(|claim| claim.system),
            settings: true,
            software: SystemName::default(),
        }
    }
}

/// Everything stated of one pool, weightiest first.
#[derive(Clone)]
pub(crate) struct Given<'a> {
    layers: Vec<(&'a Stated, &'static str)>,
    choices: &'static Choices,
    pub definitions: &'a Definitions,
    prices: &'a BTreeMap<String, f64>,
    reported: &'a [Sighting],
    /// What takes the place of the definitions' settings, for a time in the past.
    former: Option<Vec<Assignment>>,
    /// Whether what was stated of today's settings applies.
    settings: bool,
    claimant: Option<SystemName>,
    /// In whose terms settings are read.
    pub software: SystemName,
}

impl<'a> Given<'a> {
    /// A value, and where it was stated.
    pub fn sourced<T>(&self, field: impl Fn(&'a Stated) -> Option<T>) -> Option<(T, &'static str)> {
        self.layers
            .iter()
            .find_map(|&(stated, origin)| Some((field(stated)?, origin)))
    }

    /// The same facts, for a time when the ways of stopping may have been others.
    pub fn without_settings(&self) -> Given<'a> {
        Given {
            settings: false,
            ..self.clone()
        }
    }

    /// For a pool whose records name this program. Where they name none, what was stated may.
    pub fn for_software(mut self, logged: SystemName) -> Given<'a> {
        let (worker, provisioner) = (self.get(|stated| stated.worker), self.provisioner());
        let by_stopper = self
            .choices
            .stoppers
            .iter()
            .find(|one| Some(one.0) == worker);
        let by_provisioner =
            provisioner.and_then(|(name, _)| named(&self.choices.provisioners, name));
        let implied = by_stopper.and_then(|one| one.1).max(by_provisioner);
        let stated = self.layers.iter().filter_map(|(stated, _)| stated.software);
        let said: Vec<SystemName> = [logged].into_iter().chain(stated).chain(implied).collect();
        let exact = said.iter().find(|software| !software.is_vague());
        self.software = (self.claimant).unwrap_or(*exact.or(said.iter().max()).unwrap_or(&logged));
        self.layers.extend(
            self.definitions
                .for_all(self.software)
                .map(|stated| (stated, DEFINITION)),
        );
        self
    }

    /// Today's value of a knob, under any of its names, and where it was stated.
    pub fn setting(&self, knob: &'static Knob) -> Option<(Setting, &'static str)> {
        let ((_, setting), origin) = self.named_setting(knob)?;
        Some((setting, origin))
    }

    /// A floor or a cap in task slots, though its own name may count instances.
    pub fn capacity(&self, knob: &'static Knob, slots: u32) -> Option<(Setting, &'static str)> {
        match self.named_setting(knob)? {
            ((named, Setting::Count(count)), origin) if named.counts_instances => {
                Some((Setting::Count(count.saturating_mul(slots)), origin))
            }
            ((_, setting), origin) => Some((setting, origin)),
        }
    }

    fn named_setting(
        &self,
        knob: &'static Knob,
    ) -> Option<((&'static Knob, Setting), &'static str)> {
        let is_base = |(.., validity): &(_, _, Validity)| !matches!(validity, Validity::During(_));
        let mut said = self.said_of(knob).into_iter().rev();
        said.find(|(one, _)| is_base(one))
            .map(|((named, setting, _), origin)| ((named, setting), origin))
    }

    /// The layers that are from the systems' own config files.
    fn defined(&self) -> impl DoubleEndedIterator<Item = &'a Stated> {
        self.layers
            .iter()
            .filter(|(_, origin)| *origin == DEFINITION)
            .map(|&(stated, _)| stated)
    }

    /// All that is said of a knob, and where. The later outranks the earlier.
    fn said_of(
        &self,
        knob: &'static Knob,
    ) -> Vec<((&'static Knob, Setting, Validity), &'static str)> {
        let names = Knobs::new(self.software.0.knobs.iter().chain([knob]));
        let holds = self.settings || !knob.is_compared || self.software.0.hides_settings;
        let mut said = Vec::from_iter(
            self.former
                .iter()
                .flatten()
                .map(|one| (one, "the earlier pool definition")),
        );
        for &(stated, origin) in self.layers.iter().rev() {
            let is_replaced = self.former.is_some() && origin == DEFINITION;
            let today = stated.current.iter().filter(|_| holds && !is_replaced);
            let earlier = stated.earlier.iter().filter(|_| !self.settings);
            said.extend(today.chain(earlier).map(|one| (one, origin)));
        }
        let read = said
            .into_iter()
            .filter_map(|(one, origin)| Some((names.read(one).ok()?, origin)));
        read.filter(|((named, ..), _)| named.is_same_as(knob))
            .collect()
    }

    /// Today's weekly schedule.
    pub fn periods(&self) -> Vec<Period> {
        let mut schedule = Vec::new();
        for knob in self
            .software
            .0
            .knobs
            .iter()
            .filter(|knob| knob.is_scheduled)
        {
            for ((_, setting, validity), _) in self.said_of(knob) {
                Period::assign(&mut schedule, knob, setting, validity);
            }
        }
        schedule
    }

    /// Whether free machines are said to be kept up on purpose, at any hour.
    pub fn keeps_spare(&self) -> bool {
        self.most_spare() > 0
    }

    /// The most that are said to be kept up so.
    pub fn most_spare(&self) -> u32 {
        let knobs = self.software.0.knobs.iter();
        let spares = knobs.filter(|knob| knob.is_spare);
        let always = spares.filter_map(|knob| Some(self.setting(knob)?.0));
        let scheduled = self.periods().into_iter().map(|period| period.value);
        let counts = always.chain(scheduled).filter_map(Setting::count);
        counts.max().unwrap_or(0)
    }

    /// The pools whose tasks count against a limit together, where there are several.
    pub fn sharers_of(&self, limit: &Knob) -> Option<&'a [String]> {
        let (key, pools) = self.get(|stated| stated.shared_limit.as_ref())?;
        (*key == limit.key && pools.len() > 1).then_some(pools)
    }

    /// The lowest limit that is stated on how many tasks run at once.
    pub fn task_limit(&self) -> Option<(&'static Knob, u32)> {
        let knobs = self.software.0.knobs.iter();
        let stated = knobs.filter(|knob| knob.limits_tasks);
        let limits = stated.filter_map(|knob| Some((knob, self.setting(knob)?.0.count()?)));
        limits.min_by_key(|&(_, count)| count)
    }

    /// The name of today's, and where it was stated.
    pub fn provisioner(&self) -> Option<(&'a str, &'static str)> {
        self.sourced(|stated| {
            Some(
                &*stated
                    .current
                    .iter()
                    .rfind(|one| one.is_of_provisioner())?
                    .value,
            )
        })
    }

    pub fn fact(&self, spec: &FactSpec) -> Option<(Setting, &'static str)> {
        self.sourced(|stated| stated.facts.get(spec.name).copied())
    }

    /// Of a fact that is a length.
    pub fn length(&self, spec: &FactSpec) -> Option<Span> {
        self.fact(spec)?.0.length()
    }

    pub fn slots(&self) -> Option<u32> {
        self.get(Stated::slots)
    }

    /// Whether anything is said of the settings of an autoscaler.
    pub fn has_settings(&self) -> bool {
        self.layers
            .iter()
            .any(|(stated, _)| !stated.current.is_empty())
    }

    /// A boot time or a timeout says so.
    pub fn machines_come_and_go(&self) -> bool {
        self.length(&fact::BOOTSTRAP)
            .or(self.idle_timeout())
            .is_some()
    }

    /// `None` for "never", as where nothing was stated.
    pub fn idle_timeout(&self) -> Option<Span> {
        self.setting(&shared::IDLE_TIMEOUT)?.0.length()
    }

    pub fn get<T>(&self, field: impl Fn(&'a Stated) -> Option<T>) -> Option<T> {
        self.sourced(field).map(|(value, _)| value)
    }

    pub fn price_of_type(&self, instance_type: &str) -> Option<f64> {
        self.prices.get(instance_type).copied()
    }

    /// The price of an hour: the pool's own, or else that of the instance type.
    pub fn price(&self, instance_type: &str) -> Option<f64> {
        self.get(|stated| stated.price)
            .or_else(|| self.price_of_type(instance_type))
    }
}
