//! terraform-aws-github-runner, which launches an EC2 instance for each of GitHub's queued jobs.

mod demo;
mod hcl;
mod knobs;
mod patch;
mod rule;
mod tfvars;
mod timing;

use super::System;
use super::rented::{self, Handover, Needs};
use crate::advice::Wording;
use crate::config::Given;
use crate::fact::{self, Delay};
use crate::fit::{Autoscaler, Clues, Delays, Found, Sample, resonance};
use crate::knob::{Setting, Terms};
use crate::record::{Span, SystemName};
use crate::replay::{Model, Settings};
use crate::source::Exports;
use crate::source::format::InputFormat;
use crate::timeline::{Builder, Gaps, Lives, NameReuse, PoolRecords};

const NAME: SystemName = SystemName(&Terms {
    hides_settings: true,
    ..Terms::new("terraform-runner", &knobs::ALL)
});
const GROUP_TAG: &str = "ghr:environment";
const SWEEP_INTERVAL: Span = Span::secs(300);
/// An ephemeral runner's script ends its instance about this long after the job.
const EXITING: Span = Span::secs(10);

const NEEDS: Needs = Needs {
    machines: Some("the runners' launches and terminations, from CloudTrail"),
    config: "the module's .tfvars file, whose labels must include this pool's",
    keys: &[&knobs::MINIMUM_RUNNING, &knobs::EPHEMERAL, &knobs::MAXIMUM],
};

pub(crate) const SYSTEM: System = System {
    name: NAME,
    exports: Exports {
        group_tag: Some(GROUP_TAG),
        link: tfvars::give_pools_their_entries,
        ..Exports::of(|| {
            vec![
                InputFormat::Config(tfvars::FORMAT),
                InputFormat::JsonConfig(tfvars::FORMAT),
            ]
        })
    },
    lives: Builder::of(lives),
    model: Autoscaler {
        provisioners: &[rule::LAMBDAS],
        ignores: rented::WITHOUT_PASSES,
        least_life: Some(&knobs::MINIMUM_RUNNING),
        clues,
        strands_jobs,
        ..Autoscaler::NONE
    },
    words: Wording {
        snippet: patch::snippet,
        remedies: &[
            (
                "over_provisioning",
                "The module launches for every job that is still queued, and does not count \
                 runners that are booting. Raise delay_webhook_event, so that a runner which falls \
                 free can take the job first.",
            ),
            (
                "slow_ramp",
                "The module launches once for each job, after delay_webhook_event. Lower that, or if \
                 waits are far longer, look for launches that were dropped, as none is made again.",
            ),
        ],
        hasteners: &[
            "enable_job_queued_check=false",
            "minimum_running_time_in_minutes=15",
            "delay_webhook_event=10",
        ],
        config_file: Some(patch::FILE),
        ..rented::WORDS
    },
    demo: Some(demo::KIT),
    ..System::PLAIN
};

/// A runner is named after its instance, so it was up between its jobs.
fn lives(pool: &PoolRecords<'_>, given: &Given<'_>) -> Lives {
    let reuse = NameReuse {
        gaps: Gaps::Idle,
        boot_inside: Span::ZERO,
    };
    let mut lives = Lives::of_events(pool, reuse);
    lives
        .notes
        .extend(NEEDS.next_step(pool.has_worker_logs(), given));
    lives
}

fn clues(sample: &Sample<'_>, delays: &Delays, given: &Given<'_>) -> Clues {
    let handover = Handover::of(sample);
    // A boot is seen to end only as its first job starts.
    let without_pick_up = |boot: Span| (boot - handover.pick_up).max(Span::ZERO);
    let until_ready = |boots: Delay| Delay(boots.0.into_iter().map(without_pick_up).collect());
    let is_ephemeral = given
        .setting(&knobs::EPHEMERAL)
        .is_some_and(|(flag, _)| flag == Setting::Flag(true));
    let interval = given.length(&fact::SCAN_INTERVAL).unwrap_or(SWEEP_INTERVAL);
    let swept = sample
        .lives
        .iter()
        .filter(|life| life.last_wait.is_some() && (life.stints.is_empty() || !is_ephemeral));
    let ends: Vec<_> = swept.map(|life| life.end()).collect();
    let mut clues = Clues {
        scan_offset: Some(resonance(&ends, interval).1),
        bootstrap: sample
            .is_logged()
            .then(|| delays.bootstrap.clone().map(until_ready)),
        ..handover.tell(NEEDS.clues(sample, given))
    };
    clues.settings.push(rented::no_timeout());
    timing::tell(sample, given, &mut clues);
    clues.lengths.extend([
        (
            &fact::SCAN_INTERVAL,
            Found::assumed(interval, "the module's default"),
        ),
        (
            &fact::EXITING,
            rented::exiting(sample, is_ephemeral, EXITING),
        ),
    ]);
    clues
}

fn strands_jobs(model: &Model, settings: &Settings) -> Option<String> {
    let (today, slowest) = (&model.current, model.facts.bootstrap.slowest());
    let minimum = settings.length(&knobs::MINIMUM_RUNNING);
    let is_riskier =
        minimum < today.length(&knobs::MINIMUM_RUNNING) || !knobs::registers_at_launch(today);
    if knobs::registers_at_launch(settings) && minimum < slowest && is_riskier {
        return Some(format!(
            "Boots take up to {:.0} s, which is over minimum_running_time_in_minutes, so a \
                 sweep would end runners before their first job.",
            slowest.as_secs()
        ));
    }
    let drops_messages =
        |settings: &Settings| settings.is_on(&knobs::EPHEMERAL) && knobs::checks_queue(settings);
    (drops_messages(settings) && !drops_messages(today)).then(|| {
        "With enable_job_queued_check, an ephemeral runner can take another runner's job, \
             whose launch is then dropped, and the pool stays one runner short. Set it to false."
            .into()
    })
}
