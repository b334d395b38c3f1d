//! What a history shows of a pool of latent workers.

use std::collections::{BTreeMap, BTreeSet};

use super::choices::Choices;
use super::knobs::{BUILD_WAIT_TIMEOUT, NEXT_WORKER};
use super::latent::LATENT;
use crate::config::Given;
use crate::fact::Delay;
use crate::fit::{Clues, Delays, Found, Sample, Source};
use crate::flaw::Flaw;
use crate::knob::{Setting, shared};
use crate::record::{EventKind, Name, Span, WorkerId};
use crate::source::tables::pool_of_host;
use crate::stats::{self, ratio};
use crate::systems::seen;

/// The timer is exact, but both ends of a wait are in whole seconds, and a busy master is a little
/// late.
const TIMER_SCATTER: Span = Span::secs(2);
/// Builds can be cancelled before they are recorded. Beyond this share, the export lacks some.
const MOST_MISSING: f64 = 0.05;
/// With this many builds for each worker, a builder that may use them all has met nearly all.
const BUILDS_PER_WORKER: usize = 4;
/// It is held to some of them if it met under this share of those that chance would have given it.
const LEAST_REACH: f64 = 0.7;

pub(super) fn of(sample: &Sample<'_>, delays: &Delays, given: &Given<'_>) -> Clues {
    let history = sample.history;
    let workers = seen::workers(history);
    let are_names = workers
        .iter()
        .all(|&worker| pool_of_host(&history.names[worker]) == history.name);
    if sample.evidence.is_none()
        || !are_names
        || given
            .provisioner()
            .is_some_and(|(name, _)| name != LATENT.name)
    {
        return Clues::default();
    }

    let cap = workers.len() as u32 * delays.slots.value;
    let stated_cap = given.setting(&shared::CAP).and_then(|(cap, _)| cap.count());
    let unseen_wait = given
        .idle_timeout()
        .filter(|_| !sample.is_logged())
        .unwrap_or_default();
    let choices = Choices::of(
        sample,
        stated_cap.unwrap_or(cap).div_ceil(delays.slots.value),
        unseen_wait,
    );
    let timeout = timeout(sample);
    let is_timeout_known = timeout.is_some() || given.setting(&BUILD_WAIT_TIMEOUT).is_some();
    let is_rented = sample.is_logged() || given.machines_come_and_go();
    let doubt = missing_facts(sample, is_timeout_known, delays)
        .or_else(|| missing_builds(sample))
        .or_else(|| held_builder(sample));

    let mut settings = vec![
        (
            &shared::CAP,
            Found::measured(
                Setting::Count(cap),
                format!("the pool has {} workers", workers.len()),
            ),
        ),
        (
            &shared::MAX_TASKS,
            Found::assumed(Setting::Unlimited, "Buildbot has no such limit"),
        ),
        (&NEXT_WORKER, choices.next_worker()),
    ];

    settings.extend(timeout.map(|timeout| (&BUILD_WAIT_TIMEOUT, timeout)));
    Clues {
        provisioner: Some(match sample.is_logged() {
            true => Found::measured(&LATENT, "the master's log shows latent workers"),
            false => Found::assumed(&LATENT, "the program's default"),
        }),
        claim: Some(choices.claim()),
        launch_lag: Some(Found::assumed(
            Delay::default(),
            "a launch follows its build at once, and the bootstrap runs from it",
        )),
        hardware: match (sample.is_logged(), is_rented) {
            (true, _) => Some(Found::measured(
                Some(false),
                "the master's log shows launches and stops",
            )),
            (_, true) => None,
            _ => Some(Found::assumed(
                None,
                "builds alone do not show whether workers are latent",
            )),
        },
        settings,
        flaw: doubt.map(Flaw::missing_fact),
        ..Clues::default()
    }
}

fn timeout(sample: &Sample<'_>) -> Option<Found<Setting>> {
    let waits = stats::sorted(sample.lives.iter().filter_map(|life| life.last_wait));
    let usual = stats::commonest(waits.iter().copied())?;
    let near = waits
        .iter()
        .filter(|&&wait| (wait - usual).abs() <= TIMER_SCATTER)
        .count();
    // The rest were stopped with the master, or by hand.
    (2 * near >= waits.len()).then(|| {
        Found::measured(
            Setting::Length(usual),
            format!(
                "{near} of {} workers stopped that long after their last build",
                waits.len()
            ),
        )
    })
}

fn missing_facts(sample: &Sample<'_>, is_timeout_known: bool, delays: &Delays) -> Option<String> {
    let needed = [
        (delays.bootstrap.source != Source::Assumed, "--bootstrap"),
        (is_timeout_known, "--current build_wait_timeout=SECONDS"),
    ];
    let flags = Clues::flags_for_unknown(&needed)?;
    Some(match sample.is_logged() {
        true => format!("twistd.log shows too few launches and stops. Give {flags}."),
        false => format!(
            "Builds alone show no launch or stop. Add the master's twistd.log, or give {flags}; \
             or, if these workers are your own machines, --hardware."
        ),
    })
}

/// The master logs a request for every build.
fn missing_builds(sample: &Sample<'_>) -> Option<String> {
    let in_window = sample
        .history
        .events
        .iter()
        .filter(|event| sample.window.contains(event.at));
    let logged = in_window
        .filter(|event| event.kind == EventKind::Requested)
        .count();
    let exported = sample
        .history
        .runs
        .iter()
        .filter(|run| {
            run.started
                .is_some_and(|at| sample.window.contains(at + Span::SECOND))
        })
        .count();
    (ratio(logged.saturating_sub(exported) as f64, logged as f64) > MOST_MISSING).then(|| {
        format!(
            "twistd.log shows {logged} builds, and the export has {exported} of them. Export \
             every builder's builds for that time, or choose a part with --since and --until."
        )
    })
}

/// The replay lets any build go to any worker, which overstates what sharing can save if a builder
/// has only some.
fn held_builder(sample: &Sample<'_>) -> Option<String> {
    let builds: Vec<_> = seen::runs(sample).collect();
    let mut by_worker: BTreeMap<WorkerId, f64> = BTreeMap::new();
    let mut by_builder: BTreeMap<Name, (usize, BTreeSet<WorkerId>)> = BTreeMap::new();
    for build in &builds {
        *by_worker.entry(build.worker).or_default() += 1.0 / builds.len() as f64;
        let (count, met) = by_builder.entry(build.builder).or_default();
        *count += 1;
        met.insert(build.worker);
    }
    let by_chance = |count: usize| {
        by_worker
            .values()
            .map(|share| 1.0 - (1.0 - share).powf(count as f64))
            .sum::<f64>()
    };
    let is_held = |(count, met): &(usize, BTreeSet<WorkerId>)| {
        *count >= BUILDS_PER_WORKER * met.len().max(by_worker.len() / 2)
            && (met.len() as f64) < LEAST_REACH * by_chance(*count)
    };
    let (builder, (count, met)) = by_builder.iter().find(|(_, tally)| is_held(tally))?;
    Some(format!(
        "The {count} builds of {} ran on only {} of the pool's {} workers, and the replay lets \
         any build go to any worker. Give the builds and log lines of one set of workers at a \
         time.",
        &sample.history.names[*builder],
        met.len(),
        by_worker.len()
    ))
}
