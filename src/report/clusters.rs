//! What joins the advice of several pools: the settings that they share, and the nodes that one's pods run on.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{Dataset, FleetReport};
use crate::advice::{Advice, Agreement, Host, OnNodes, Sharer, Verdict};
use crate::fit::Fit;
use crate::record::{Pod, SystemName};
use crate::replay::Settings;
use crate::stats;
use crate::timeline::{Ending, History};
use crate::waste::PoolWaste;

/// What a pool's advice has to keep to, beyond its own history.
#[derive(Default)]
pub(crate) struct Precedents<'a> {
    /// An earlier report, whose advice stands unless other is clearly better.
    pub previous: Option<&'a FleetReport>,
    pub(super) agreements: BTreeMap<SystemName, Agreement>,
}

impl Dataset {
    /// Every pool that has nodes, whichever were asked for.
    fn pools_of_nodes(&self) -> Vec<History<'_>> {
        let pools = self
            .records
            .nodes
            .iter()
            .map(|node| &self.records.names[node.group]);
        let pools = std::collections::BTreeSet::from_iter(pools);
        match pools.is_empty() {
            true => Vec::new(),
            false => self.histories_of(|pool| pools.contains(pool)),
        }
    }

    pub fn precedents<'a>(&self, previous: Option<&'a FleetReport>) -> Precedents<'a> {
        let (alone, ledger) = (
            Precedents {
                previous,
                ..Precedents::default()
            },
            self.ledger(),
        );
        let mut pools = self.pools_of_nodes();
        // No timer acts on a pool whose machines never go.
        pools.retain(|history| {
            history.software.0.knobs.iter().any(|knob| knob.is_global)
                && history
                    .lives_in(self.scope.window)
                    .any(|life| life.ending != Ending::Open)
        });
        pools.sort_by_key(|history| history.software);
        let agreement = |pools: &[History<'_>]| {
            let fits: Vec<_> = pools.par_iter().map(|history| self.fit(history)).collect();
            let sharers = pools.par_iter().zip(&fits).filter_map(|(history, fit)| {
                Some(Sharer {
                    fit: fit.as_ref().ok()?,
                    given: self.given(history),
                    wording: self.wording(history),
                    advice: self.advice(
                        history,
                        fit,
                        self.waste(history, &ledger).as_ref(),
                        &alone,
                    ),
                })
            });
            let sharers: Vec<Sharer<'_>> = sharers.collect();
            (sharers.len() > 1).then(|| (pools[0].software, Agreement::among(&sharers)))
        };
        let shared = pools
            .chunk_by(|a, b| a.software == b.software)
            .filter(|pools| pools.len() > 1);
        Precedents {
            previous,
            agreements: shared.filter_map(agreement).collect(),
        }
    }

    /// The pool of nodes that ran most of a pool's machines as pods, if one did.
    pub(super) fn host_of(&self, guest: &History<'_>) -> Option<&str> {
        let (pods, names) = (&self.records.pods, &self.records.names);
        (guest.occupancy.is_none() && !pods.is_empty()).then_some(())?;
        let machines =
            foldhash::HashSet::from_iter(guest.lives.iter().map(|life| &names[life.worker]));
        let own = pods
            .iter()
            .filter(|pod| machines.contains(Pod::own_name(&names[pod.name])));
        let homes = Vec::from_iter(own.map(|pod| pod.group));
        let host = stats::commonest(homes.iter().copied())?;
        let count = homes.iter().filter(|&&home| home == host).count();
        (count * 2 > machines.len()).then(|| &names[host])
    }

    /// An hour of a pod is worth what it saves of the nodes, which only the replay of some change shows.
    pub(super) fn priced_on_nodes(
        &self,
        history: &History<'_>,
        fit: &Fit,
        waste: &PoolWaste,
        advise: impl Fn(Option<&PoolWaste>) -> Advice,
    ) -> Advice {
        let effect_of = |advice: &Advice| {
            let counsel = advice
                .counsel
                .as_ref()
                .filter(|_| advice.verdict == Verdict::Change)?;
            self.on_nodes(history, fit, &counsel.settings(fit)?)
        };
        let first = advise(Some(waste));
        let Some(of_first) = effect_of(&first) else {
            return first;
        };
        let hourly_price = (of_first.as_ref().ok()).and_then(|own| own.price_of_pod(&first.effect));
        let mut advice = advise(Some(&PoolWaste {
            hourly_price,
            ..waste.clone()
        }));
        let effect = match advice.changes == first.changes {
            true => Some(of_first),
            false => effect_of(&advice),
        };
        if let Some(effect) = effect {
            let said = effect
                .as_ref()
                .map_or_else(String::clone, OnNodes::sentence);
            advice.lever = Some(
                advice
                    .lever
                    .take()
                    .map_or(said.clone(), |lever| format!("{lever} {said}")),
            );
            advice.on_nodes = effect.ok();
        }
        advice
    }

    /// What other settings would do to the nodes, or why that is not known; `None` unless the pool's machines are
    /// pods on another's.
    pub fn on_nodes(
        &self,
        history: &History<'_>,
        fit: &Fit,
        settings: &Settings,
    ) -> Option<Result<OnNodes, String>> {
        let pool = self
            .host_of(history)
            .filter(|_| *settings != fit.model.current)?;
        let nodes = self.histories_of(|other| other == pool).pop()?;
        let host = Host::of(history, &nodes);
        let price = self
            .waste(host.history, &self.ledger())
            .and_then(|waste| waste.hourly_price);
        let effect = self
            .fit(host.history)
            .and_then(|own| host.effect(&own, &fit.model, settings, price));
        Some(effect.map_err(|why| {
            format!(
                "What the change does to the nodes of {} is not known. {why}",
                host.history.name
            )
        }))
    }
}
