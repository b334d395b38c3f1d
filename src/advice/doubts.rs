//! When not to advise, and what to export next.

use super::search::Search;
use crate::fact;
use crate::fit::{CheckResult, FEWEST_TASKS, Fit, Fitter};
use crate::flaw::{Flaw, FlawKind, Spoil, Spoils};
use crate::knob::shared;
use crate::record::Span;
use crate::replay::Figures;
use crate::stats::percent;
use crate::timeline::{Evidence, Phase};

/// The first reason why the history cannot support advice.
pub(super) fn first(
    search: &Search<'_>,
    fitter: &Fitter<'_>,
    check: &[CheckResult],
) -> Option<Flaw> {
    use FlawKind::*;
    let (fit, target) = (search.fit, search.goal.target);
    if let Some(flaw) = &fit.flaw {
        return Some(flaw.clone());
    }
    let shortest = fitter.shortest_history();
    let workload = &fit.model.workload;
    let (tasks, length) = (workload.tasks.len(), workload.period.length());
    let unknown = fit.observed.as_ref().map_or(0.0, |seen| {
        percent(seen.phase_hours[Phase::Unknown], seen.hours)
    });
    let managed = !fit.model.facts.stopper.has_timer();
    let unknowns = [
        (fit.is_assumed(&fact::BOOTSTRAP), "--bootstrap"),
        // Logs that show no idle shutdown, where instances stay, do show a timeout of "never".
        (
            fit.is_assumed(&shared::IDLE_TIMEOUT) && !managed && !fit.is_logged(),
            "--current-idle-timeout",
        ),
    ];
    let flags = Vec::from_iter(
        unknowns
            .into_iter()
            .filter_map(|(lacks, flag)| (lacks && fit.machines().is_none()).then_some(flag)),
    );

    let (kind, message) = if fit.basis.evidence == Some(Evidence::SampledRuns) {
        let why = "A task group is only a sample of the pool's work. Export the pool's worker logs, \
                   or all its runs.";
        (MissingJobs, why.into())
    } else if fit.basis.hardware.is_none() {
        let why = "Nothing shows whether these machines are rented by the hour or are your own. \
                   Give --hardware=false or --hardware.";
        (MissingFact, why.into())
    } else if let Some(at) = fit.basis.changed_at {
        let why = format!(
            "The settings changed at about {}, and too little has happened since. Advice needs \
             {FEWEST_TASKS} tasks and {:.0} hours under the new ones. If they did not change, give \
             --since with that time.",
            at.floor(Span::SECOND),
            shortest.as_hours()
        );
        (SettingsChanged, why)
    } else if tasks < FEWEST_TASKS || length < shortest {
        (ShortHistory, too_short(tasks, length, shortest))
    } else if fit.basis.unlogged_runs > Spoil::Advice.tolerance() {
        let share = 100.0 * fit.basis.unlogged_runs;
        let why = format!(
            "The logs are only a sample: {share:.0}% of the pool's runs were on workers that \
             logged nothing. Export the logs of all its workers."
        );
        (MissingEnds, why)
    } else if !flags.is_empty() {
        let flags = flags.join(" and ");
        let why = format!("No boot or shutdown was seen. Export the worker logs, or give {flags}.");
        (MissingFact, why)
    } else if unknown > 100.0 * Spoil::Advice.tolerance() && fit.machines().is_none() {
        let why = format!(
            "{unknown:.0}% of the hours are unknown, as the runs do not fit the timeout that was \
             given. Export every job, and the machines' logs."
        );
        (UnknownHours, why)
    } else if search.goal.wait_cost.is_some() && !search.price.is_some_and(|price| price > 0.0) {
        let why = "Waiting cannot be weighed against machines that have no price. Give --price, or a bill.";
        (MissingFact, why.into())
    } else if target.is_some() && fit.census.pending.is_none() {
        let why = "No record says when these tasks could have started, so their waits cannot be held \
                   to a target. Export the pool's runs with that time, or leave out --wait-p95.";
        (MissingFact, why.into())
    } else {
        let of_target = || target.and(of_p95(fit, &fit.as_it_was(search.baseline()).1.figures));
        let failure = fit.failure(check).or_else(of_target)?;
        match fit.basis.failed_launches {
            0 => (ReplayMisses, failure),
            count => (
                ReplayMisses,
                format!(
                    "In the time that is replayed, {count} launches were refused or never came up, and none does in a replay. {failure}"
                ),
            ),
        }
    };
    Some(Flaw::new(kind, message).spoiling(Spoils::of([Spoil::Advice])))
}

fn too_short(tasks: usize, length: Span, shortest: Span) -> String {
    let [length, least] = [length, shortest].map(|span| match span < Span::HOUR {
        true => format!("{} minutes", span.0 / Span::MINUTE.0),
        false => format!("{} hours", crate::stats::round(span.as_hours(), 1)),
    });
    let or_lower = match tasks < FEWEST_TASKS {
        true => "",
        false => " To take it as typical anyway, lower --min-history.",
    };
    format!(
        "The history is too short: {tasks} tasks in {length}. Export at least {FEWEST_TASKS} tasks \
         and {least}; a week is better.{or_lower}"
    )
}

/// Why a target for the p95 wait cannot be held to this replay of today's settings, if it cannot.
fn of_p95(fit: &Fit, baseline: &Figures) -> Option<String> {
    /// It must miss by both this share and these seconds.
    const MOST_MISS: (f64, f64) = (0.3, 20.0);
    let (observed, replayed) = (fit.observed.as_ref()?.wait_p95_s?, baseline.wait_p95_s?);
    ((replayed - observed).abs() > MOST_MISS.1.max(MOST_MISS.0 * observed)).then(|| {
        format!(
            "The replay of today's settings gives a p95 wait of {replayed:.0} s where \
             {observed:.0} s was observed, so it cannot be held to a target. If the diagnose \
             command finds a fault, choose a time without it by --since or --until. Otherwise \
             use --max-extra-wait."
        )
    })
}

/// What weakens advice without barring it.
pub(super) fn caveats(fit: &Fit) -> Vec<String> {
    let mut caveats = Vec::new();
    match fit.basis.evidence {
        None => caveats.push(
            "This is a bare workload, so the replay could not be checked against what happened."
                .into(),
        ),
        Some(Evidence::Runs) if !fit.is_open(&fact::BOOTSTRAP) => caveats.push(
            "Runs show no boot or shutdown: the bootstrap and the timeout are as you gave them."
                .into(),
        ),
        _ => {}
    }
    caveats.extend(
        (fit.basis.evidence.is_some() && fit.census.pending.is_none()).then(|| {
            "No record says when tasks became pending, so the wait's range reaches to the longest \
         queues that fit the launches. Run records would narrow it."
                .into()
        }),
    );
    let never_reuses =
        fit.model.current.max_tasks == Some(1) && fit.knobs().own_for(&shared::MAX_TASKS).is_none();
    if fit.is_assumed(&fact::COLD_START) && !never_reuses {
        let why = match fit.basis.has_labels {
            true => "Too few runs share a label",
            false => "Runs have no labels",
        };
        caveats.push(format!(
            "{why}, so the cost of cold caches is taken as 0. The range allows for as much as first \
             runs took longer than later ones. See the break-even, or give --cold-start."
        ));
    }
    caveats
}
