//! Refuses a setting that none of the chosen pools has, before any slow work starts.

use std::collections::BTreeMap;

use super::Dataset;
use crate::Error;
use crate::config::Stated;
use crate::knob::{Assignment, Knobs, Tries, keys};
use crate::replay::{Provisioner, Settings};

impl Dataset {
    /// The knobs of each system among the chosen pools that `includes` accepts, by the first of its
    /// pools.
    fn knobs_in_use(
        &self,
        includes: impl Fn(&str) -> bool,
        provisioner: Option<&'static Provisioner>,
    ) -> Vec<(&str, Knobs)> {
        let mut kinds = BTreeMap::new();
        for (pool, logged) in self.records.software_in_use() {
            let name = &self.records.names[pool];
            if self.scope.has_pool(name) && includes(name) {
                let given = self.config.given(name).for_software(logged);
                let stated = given.provisioner().and_then(|(name, _)| {
                    self.parts.provisioners.iter().find(|one| one.name == name)
                });
                let provisioner = provisioner.or(stated.copied());
                let knobs = match provisioner {
                    Some(provisioner) => Settings {
                        provisioner,
                        ..Settings::default()
                    }
                    .knobs(given.software),
                    None => given.software.knobs(),
                };
                let kind = (
                    given.software,
                    provisioner.map(|provisioner| provisioner.name),
                );
                // A pool that was claimed may still be given the settings of its own program.
                let knobs = Knobs::new(
                    knobs.own().iter().copied().chain(
                        logged
                            .0
                            .knobs
                            .iter()
                            .filter(|_| self.config.claims.contains_key(name)),
                    ),
                );
                kinds.entry(kind).or_insert((name, knobs));
            }
        }
        kinds.into_values().collect()
    }

    pub(super) fn check_stated(
        &self,
        stated: &Stated,
        includes: impl Fn(&str) -> bool,
    ) -> Result<(), Error> {
        self.check_settings(&stated.current, &includes)?;
        self.check_settings(&stated.earlier, &includes)?;
        let pools = if stated.vary.is_empty() {
            Vec::new()
        } else {
            self.knobs_in_use(includes, None)
        };
        stated
            .vary
            .iter()
            .try_for_each(|key| suits_one(&pools, |knobs| can_vary(knobs, key)))
    }

    /// Each assignment must suit at least one of the chosen pools that `includes` accepts.
    pub fn check_settings(
        &self,
        assignments: &[Assignment],
        includes: impl Fn(&str) -> bool,
    ) -> Result<(), Error> {
        let provisioner =
            Provisioner::named_in(assignments, &self.parts.provisioners).map_err(Error::Usage)?;
        let is_sound =
            |one: &&Assignment| one.is_of_provisioner() || Knobs::new([]).read(one).is_ok();
        let doubtful: Vec<&Assignment> = assignments.iter().filter(|one| !is_sound(one)).collect();
        if doubtful.is_empty() {
            return Ok(());
        }
        let pools = self.knobs_in_use(includes, provisioner);
        doubtful
            .into_iter()
            .try_for_each(|one| suits_one(&pools, |knobs| knobs.read(one).map(drop)))
    }
}

fn can_vary(knobs: &Knobs, key: &str) -> Result<(), String> {
    let searchable = || {
        knobs
            .own()
            .iter()
            .copied()
            .filter(|knob| !matches!(knob.tries, Tries::Nothing))
    };
    match knobs.named(key) {
        Some(named) if searchable().any(|knob| knob.is_same_as(named)) => Ok(()),
        Some(_) => Err(format!(
            "the search does not vary `{key}`, which `simulate --set` can try. It varies {}",
            keys(searchable())
        )),
        None => Err(format!(
            "there is no setting `{key}` to vary. The keys are {}",
            keys(searchable())
        )),
    }
}

fn suits_one(
    pools: &[(&str, Knobs)],
    check: impl Fn(&Knobs) -> Result<(), String>,
) -> Result<(), Error> {
    let refusal =
        |(pool, knobs): &(&str, Knobs)| Some(format!("for {pool}, {}", check(knobs).err()?));
    match pools.iter().map(refusal).collect::<Option<Vec<String>>>() {
        Some(refusals) if !refusals.is_empty() => Err(Error::Usage(refusals.join("; "))),
        _ => Ok(()),
    }
}
