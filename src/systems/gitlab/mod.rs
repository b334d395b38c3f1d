//! GitLab Runner. A pool is one `[[runners]]` section of a manager's `config.toml`.
//!
//! The jobs, the manager's log and the config file are the same for both of its autoscaling
//! executors. Each of those has a rule and settings of its own.

pub(crate) mod autoscaler;
#[cfg(feature = "collect")]
mod collect;
mod config;
mod demo;
mod folding;
mod jobs;
pub(crate) mod machine;
mod manager_log;
mod patch;

use super::System;
use super::rented::{Handover, Needs};
use crate::config::Given;
use crate::fact::{self, Claim};
use crate::fit::{Autoscaler, Clues, Found, Sample};
use crate::flaw::Flaw;
use crate::knob::{Domain, Knob, Setting, Terms};
use crate::record::{EventKind, Span, SystemName, Time, part};
use crate::replay::{Alarm, Fleet};
use crate::source::Exports;
use crate::source::format::InputFormat;
use crate::source::lines::LineReader;
use crate::stats;
use crate::timeline::Naming;
use crate::timeline::{Builder, Life, Lives, NameReuse, PoolRecords};

const NAME: SystemName = SystemName(&Terms {
    is_family: true,
    ..Terms::new("gitlab", &[CONCURRENT, JOB_LIMIT])
});
/// The manager asks for a job this often, unless `check_interval` says otherwise.
const CHECK_INTERVAL: Span = Span::secs(3);
const MANAGER_LOG: &str = "the runner manager's log, which alone says which machine ran each job";
const CONFIG: &str = "the manager's config.toml";

/// The most jobs at once, over all of a manager's pools.
const CONCURRENT: Knob = Knob {
    unlimited: &["none"],
    limits_tasks: true,
    ..Knob::own("concurrent", Domain::Count { least: 1 }, Setting::Unlimited)
};
/// The most jobs at once in one pool. For docker+machine it counts the machines too.
const JOB_LIMIT: Knob = Knob {
    key: "limit",
    words: "limit",
    unlimited: &["0"],
    ..CONCURRENT
};

const NEEDS: Needs = Needs {
    machines: Some(MANAGER_LOG),
    config: CONFIG,
    keys: &[&machine::IDLE_COUNT],
};

/// For a pool whose executor is not known, or does not autoscale.
pub(crate) const SYSTEM: System = System {
    name: NAME,
    exports: Exports {
        link: folding::fold,
        ..Exports::of(|| {
            vec![
                InputFormat::Json(jobs::read),
                InputFormat::Json(manager_log::read_json),
                InputFormat::Lines(LineReader::of::<manager_log::ManagerLog>()),
                InputFormat::Config(config::FORMAT),
            ]
        })
    },
    #[cfg(feature = "collect")]
    services: &[collect::SERVICE],
    lives: Builder::of(|pool, given| lives(pool, given, &NEEDS)).named(Naming::Runners),
    model: Autoscaler {
        clues: |_, _, _| of_unknown_executor(),
        ..Autoscaler::NONE
    },
    ..System::PLAIN
};

fn of_unknown_executor() -> Clues {
    let doubt = format!(
        "Advice is for the docker+machine, docker-autoscaler and instance executors. If this pool \
         has one, add {MANAGER_LOG}, and {CONFIG}. If the runner is one fixed machine, give --hardware."
    );
    Clues {
        flaw: Some(Flaw::missing_fact(doubt)),
        ..Clues::default()
    }
}

fn lives(pool: &PoolRecords<'_>, given: &Given<'_>, needs: &Needs) -> Lives {
    let mut lives = Lives::of_events(pool, NameReuse::never(given));
    if pool.runs.iter().any(|run| run.sampled) {
        let note = "GitLab's jobs name no machine, so each is counted as an instance of its own, and \
                    overhead is unknown. Where a machine was launched for a job, its boot is inside \
                    the job's time and not in its wait.";
        lives.notes.push(note.into());
    }
    lives
        .notes
        .extend(needs.next_step(pool.has_worker_logs(), given));
    lives
}

/// Those that both executors have.
fn clues(sample: &Sample<'_>, given: &Given<'_>, needs: &Needs) -> Clues {
    let removal = |life: &&Life| {
        let own = part(sample.history.events, |event| event.worker, life.worker).iter();
        let asked = own.rev().find(|event| {
            event.kind == EventKind::Removed && life.span().contains(event.at - Span(1))
        })?;
        Some(life.end() - asked.at)
    };
    let removal = match stats::median(sample.lives.iter().filter_map(removal)) {
        Some(took) => Found::measured(took, "the median time that a removal takes"),
        None => Found::assumed(Span::ZERO, "no removal was logged"),
    };
    // The manager's own pause between requests is in its rule.
    let Handover { pick_up, cleanup } = Handover::of(sample);
    let pause = given.length(&fact::PASS_INTERVAL).unwrap_or(CHECK_INTERVAL);
    let handover = Handover {
        pick_up: (pick_up - pause / 2).max(Span::ZERO),
        cleanup: (pick_up + cleanup - pick_up.max(pause)).max(Span::ZERO),
    };
    let mut clues = Clues {
        claim: Some(Found::measured(
            Claim::NewestIdle,
            "its rule picks the machine",
        )),
        ..handover.tell(needs.clues(sample, given))
    };
    clues.lengths.extend([
        (&fact::LINGERING, removal.clone()),
        (&fact::EXITING, removal),
    ]);
    if sample.evidence == Some(crate::timeline::Evidence::SampledRuns) {
        let next_step = Flaw::missing_fact(format!("For advice, add {MANAGER_LOG}."));
        clues.flaw = clues.flaw.or(Some(next_step));
    }
    // A spare outlasts the timeout, so the last waits say nothing of that.
    clues.settings.push((
        &crate::knob::shared::IDLE_TIMEOUT,
        Found::assumed(Setting::Unlimited, "only config.toml gives it"),
    ));
    clues
}

/// Has the rule woken as the next idle machine times out, unless that time is `awaited` already.
fn await_expiry(timeout: Option<Span>, awaited: &mut Option<Time>, fleet: &mut Fleet<'_>) {
    let next = fleet
        .idlers()
        .filter_map(|(_, idler)| Some(idler.since + timeout?))
        .find(|&at| at > fleet.now());
    if let Some(at) = next.filter(|_| next != *awaited) {
        fleet.wake(at, Alarm::Timeout);
    }
    *awaited = next;
}
