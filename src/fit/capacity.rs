//! The floor and the cap.

use std::collections::BTreeMap;

use super::census::{Census, Level};
use super::passes::Pass;
use super::{Found, Notebook, Sample};
use crate::config::Limit;
use crate::knob::shared;
use crate::record::Estimate;
use crate::replay::{Settings, Traits};
use crate::stats;

pub(super) fn fit(
    sample: &Sample<'_>,
    census: &Census,
    passes: &[Pass],
    facts: &Traits,
    current: &mut Settings,
    ledger: &mut Notebook<'_>,
) {
    let logged = |field: fn(&Estimate) -> Option<u32>| {
        stats::commonest(
            sample.history.estimates.iter().filter(|estimate| sample.window.contains(estimate.at)).filter_map(field),
        )
    };
    const LOGGED: &str = "from the provisioner's logged estimates";
    let passes = if sample.is_logged() { passes } else { &[] };

    let found = logged(|estimate| estimate.min_capacity)
        .map(|floor| Found::measured(floor, LOGGED))
        .or_else(|| floor(passes, facts).filter(|_| !current.provisioner.stops_instances));
    current.min_capacity = ledger.settle_knob(&shared::FLOOR, found, (0, "no floor was seen"));
    let found = logged(|estimate| estimate.max_capacity)
        .filter(|&cap| cap > 0)
        .map(|cap| Found::measured(Limit(Some(cap)), LOGGED));
    let found = found.or_else(|| cap(sample, census, passes, facts));
    current.max_capacity = ledger.settle_knob(&shared::CAP, found, (Limit(None), "no cap was reached")).0;
}

/// Below its floor a pool launches at every pass, work or no work.
fn floor(passes: &[Pass], facts: &Traits) -> Option<Found<u32>> {
    // worker-manager counts starting slots twice, so that is the level it holds against the floor.
    let mut levels: BTreeMap<u32, (usize, usize)> = BTreeMap::new();
    // The floor ends with the work, as far as a history can show.
    let last_launch = passes.iter().rposition(|pass| pass.launched > 0)?;
    for pass in passes[..=last_launch].iter().filter(|pass| pass.counts.pending == 0) {
        let (visits, launches) = levels.entry(pass.counts.registered + 2 * pass.counts.requested).or_default();
        *visits += 1;
        *launches += usize::from(pass.launched > 0);
    }
    let refilled = levels.iter().take_while(|&(_, &(visits, launches))| 2 * launches >= visits);
    let (floor, refills) =
        refilled.fold((0, 0), |(_, refills), (&level, &(_, launches))| (level + facts.slots, refills + launches));
    if refills >= 10 {
        return Some(Found::fitted(floor, format!("{refills} launches refilled the pool whenever it fell below that")));
    }
    // Workers that worker-manager stops are never stopped below the floor, so nothing is refilled.
    let settled = &passes[passes.len() / 20..=last_launch.max(passes.len() / 20)];
    let least = settled.iter().map(|pass| pass.counts.registered + pass.counts.requested).min()?;
    let held = settled.iter().filter(|pass| pass.counts.registered == least && pass.counts.claimed < least).count();
    (held >= 100 && held * 20 >= settled.len())
        .then(|| Found::fitted(least, "the pool never fell below that, and often sat there with slots free"))
}

/// At its cap a pool sits at its largest size with every slot taken, and launches nothing.
fn cap(sample: &Sample<'_>, census: &Census, passes: &[Pass], facts: &Traits) -> Option<Found<Limit<u32>>> {
    let alive = Level::of(sample.lives.iter().map(|life| life.span()));
    let peak = alive.starts.iter().map(|&at| alive.at(at)).max()?;
    // A pool whose instances come and go stays a little under its cap.
    let near = (peak - peak / 20) * facts.slots;
    let is_full =
        |pass: &Pass| pass.counts.registered + 2 * pass.counts.requested >= near && census.idle.at(pass.at) == 0;
    let (mut full, mut backlog) = (0, 0);
    for pair in passes.windows(2).filter(|pair| is_full(&pair[0]) && is_full(&pair[1])) {
        let started = census.running.started_by(pair[1].at) - census.running.started_by(pair[0].at);
        let stuck =
            pair[0].launched == 0 && pair[0].counts.requested == 0 && pair[0].counts.registered >= peak * facts.slots;
        full += u32::from(stuck);
        backlog += if stuck { started } else { 0 };
    }
    let waiting = census.pending.is_some()
        && passes.iter().filter(|pass| is_full(pass) && pass.counts.pending > 2 * peak * facts.slots).count() >= 10;
    let detail =
        format!("the pool stayed at that size for {full} passes while {backlog} tasks took slots as they fell free");
    (full >= 10 && backlog >= 20 || waiting).then(|| Found::fitted(Limit(Some(peak * facts.slots)), detail))
}
