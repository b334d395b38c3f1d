//! Latent workers' lives, from the master's log and the builds.

use crate::config::Given;
use crate::fact;
use crate::flaw::{Flaw, Spoil, Spoils};
use crate::record::{Event, EventKind, Span, Time};
use crate::source::tables::pool_of_host;
use crate::timeline::{Controller, Evidence, Gaps, Lives, NameReuse, PoolRecords, PowerCycle};

pub(super) fn of(pool: &PoolRecords<'_>, given: &Given<'_>) -> Lives {
    // A record that names the cloud's own instance shows one machine's life under each id.
    let has_instance_ids = pool
        .placed_runs()
        .any(|run| pool_of_host(&pool.names[run.worker]) != pool.name);
    if pool.has_worker_logs() || has_instance_ids && pool.events.is_empty() {
        return Lives::of_events(pool, NameReuse::possible(given));
    }
    let is_latent = given
        .provisioner()
        .is_none_or(|(name, _)| name == super::latent::LATENT.name);
    let is_rented = given.get(|stated| stated.hardware) != Some(true);
    let boot_inside = given
        .length(&fact::BOOTSTRAP)
        .filter(|_| is_latent && is_rented);
    let reuse = NameReuse {
        gaps: Gaps::under_reused_names(given, Span::ZERO),
        boot_inside: boot_inside.unwrap_or_default(),
    };

    let cycles: Vec<PowerCycle> = pool
        .events
        .chunk_by(|a, b| a.worker == b.worker)
        .flat_map(cycles)
        .collect();
    let software = super::NAME;
    let controller = Controller {
        software,
        boots_inside_jobs: true,
        longest_hold: Span::ZERO,
        stated_wait: given.idle_timeout(),
        stated_boot: boot_inside,
        reuse,
    };
    let mut lives = Lives::of_cycles(pool, &cycles, controller);
    let unlogged: usize = lives
        .all
        .iter()
        .filter(|life| life.evidence != Evidence::Events)
        .map(|life| life.stints.len())
        .sum();
    if unlogged > 0 && !cycles.is_empty() {
        lives.notes.push(format!(
            "twistd.log does not show the machines of {unlogged} of the {} builds, so those are \
             not replayed. Add the rotated logs, twistd.log.1 and so on.",
            pool.placed_runs().count()
        ));
    }
    let is_much = unlogged as f64 > Spoil::Workload.tolerance() * pool.placed_runs().count() as f64;
    if is_much && is_latent && is_rented && boot_inside.is_none() {
        let why = "A latent worker boots inside its first build, and only twistd.log tells that boot \
                   from the work. Add the log, or give --bootstrap and --current \
                   build_wait_timeout=SECONDS.";
        lives.guess =
            Some(Flaw::missing_fact(why).spoiling(Spoils::of([Spoil::Workload, Spoil::Waits])));
    }
    let places_boots = boot_inside.is_some() && given.idle_timeout().is_some();
    lives.hides_waits = cycles.is_empty() && is_latent && is_rented && !places_boots;
    lives
}

/// One worker's. Its launch is the request that a ready answers: no build is given to a worker that
/// is booting.
fn cycles(events: &[Event]) -> Vec<PowerCycle> {
    let blank = PowerCycle {
        worker: events[0].worker,
        ..PowerCycle::default()
    };
    let mut cycles: Vec<PowerCycle> = Vec::new();
    // The requests since the last ready or stop.
    let mut asked: Vec<Time> = Vec::new();
    // Until the master has listed it or stopped it, it may have been up since before the log.
    let mut is_known = false;
    for &Event { at, kind, .. } in events {
        match kind {
            EventKind::Requested => asked.push(at),
            EventKind::Registered => {
                let launched = asked
                    .iter()
                    .rfind(|&&request| request < at)
                    .or(asked.last())
                    .copied();
                cycles.push(PowerCycle {
                    launched,
                    ready: Some(at),
                    ..blank
                });
                asked.clear();
            }
            EventKind::Removed => {
                // The log is in whole seconds, so a request of this second is for the next machine.
                let unanswered = asked.iter().copied().rfind(|&request| request < at);
                match cycles.last_mut().filter(|cycle| cycle.stopped.is_none()) {
                    Some(up) => up.stopped = Some(at),
                    None if !is_known => cycles.push(PowerCycle {
                        stopped: Some(at),
                        ..blank
                    }),
                    None => cycles.extend(unanswered.map(|launched| PowerCycle {
                        launched: Some(launched),
                        stopped: Some(at),
                        ..blank
                    })),
                }
                asked.retain(|&request| request == at);
            }
            _ => {}
        }
        is_known |= kind != EventKind::Requested;
    }
    cycles
}
