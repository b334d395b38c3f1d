//! A scale set of actions-runner-controller, which gives each of GitHub's jobs a pod of its own.
//!
//! Its rule is known and a pod runs one job, so the jobs and the Helm values are enough for advice.

mod demo;
mod listener;
mod pools;
mod start_up;
mod values;

use std::sync::LazyLock;

use regex::Regex;

use self::start_up::StartUps;
use super::System;
use super::rented::{self, Handover, Needs, SPARE};
use crate::advice::{Edit, Snippet, Wording};
use crate::config::{Definitions, Given, Placement};
use crate::fact::{self, Claim};
use crate::fit::{Autoscaler, Clues, Delays, Found, Guess, Sample};
use crate::flaw::Flaw;
use crate::knob::{Knob, Setting, Terms, shared};
use crate::record::{Records, SystemName, WorkerId};
use crate::replay::Settings;
use crate::source::Exports;
use crate::source::format::InputFormat;
use crate::timeline::{Builder, Lives, NameReuse, PoolRecords};

pub(super) const NAME: SystemName = SystemName(&Terms {
    hides_settings: true,
    ..Terms::new("scale-set", &[MIN_RUNNERS, MAX_RUNNERS])
});

const MIN_RUNNERS: Knob = Knob {
    key: "minRunners",
    words: "minRunners",
    traps: &[
        "Write the number without quotes, or the chart ignores it. Before version 0.8.0 of the \
         chart it was a floor, and not a spare.",
    ],
    ..SPARE
};
const MAX_RUNNERS: Knob = Knob {
    key: "maxRunners",
    words: "maxRunners",
    unlimited: &["null"],
    counts_instances: true,
    ..shared::CAP
};

const NEEDS: Needs = Needs {
    machines: None,
    config: "the scale set's Helm values, from `helm get values`",
    keys: &[&MIN_RUNNERS],
};

const POD_HOURS: &str = "Its hours are those of pods, and not the bill for their nodes. A pod that is saved saves \
     money only if the node autoscaler then removes a node.";
const WORK_ALONE: &str = "Jobs show a pod only while it works, so its start-up and its wait for a job are in the \
     replay alone.";

const UNSURE_START: &str = "Spare pods hide the slow starts, so the waits fit several lengths of start-up, and the \
     ranges take in all of them. A longer export, or a time with fewer spares, would narrow \
     those.";

/// By its name: the set's, `-runner-`, and five letters of Kubernetes's random alphabet.
pub(super) fn is_pod(runner: &str) -> bool {
    static POD: LazyLock<Regex> = LazyLock::new(|| crate::error::pattern(r"-runner-[a-z0-9]{5}$"));
    POD.is_match(runner)
}

pub(crate) const SYSTEM: System = System {
    name: NAME,
    exports: Exports {
        link,
        ..Exports::of(|| {
            vec![
                InputFormat::Config(values::FORMAT),
                InputFormat::JsonConfig(values::FORMAT),
            ]
        })
    },
    lives: Builder::of(lives),
    model: Autoscaler {
        provisioners: &[listener::LISTENER],
        ignores: rented::WITHOUT_PASSES,
        clues,
        ..Autoscaler::NONE
    },
    words: Wording {
        snippet,
        warning: Some(POD_HOURS),
        config_file: Some(values::FILE),
        ..rented::WORDS
    },
    demo: Some(demo::KIT),
    ..System::PLAIN
};

fn link(records: &mut Records, definitions: &mut Definitions) -> Vec<String> {
    part_namesakes(records);
    pools::link(records, definitions).into_iter().collect()
}

fn lives(pool: &PoolRecords<'_>, given: &Given<'_>) -> Lives {
    let mut lives = Lives::of_events(pool, NameReuse::never(given));
    lives.notes.push(format!("{POD_HOURS} {WORK_ALONE}"));
    lives.notes.extend(NEEDS.next_step(false, given));
    lives
}

fn clues(sample: &Sample<'_>, _: &Delays, given: &Given<'_>) -> Clues {
    let handover = Handover::of(sample);
    let mut clues = handover.tell(NEEDS.clues(sample, given));
    clues.claim = Some(Found::measured(
        Claim::LongestIdle,
        "it makes no difference, as each pod runs one job",
    ));

    clues.settings.extend([
        rented::no_timeout(),
        (
            &shared::MAX_TASKS,
            Found::measured(Setting::Count(1), "a pod runs one job"),
        ),
    ]);
    if !sample.is_logged() && clues.flaw.is_none() && given.length(&fact::BOOTSTRAP).is_none() {
        match start_up::of(sample, given, handover.pick_up) {
            Ok(StartUps { likeliest, others }) => {
                clues
                    .notes
                    .extend(others.first().map(|_| UNSURE_START.to_owned()));
                let other = |boots| (fact::BOOTSTRAP.name, Guess::default().with_boots(boots));
                clues.others.extend(others.into_iter().map(other));
                clues.bootstrap = Some(likeliest);
            }
            Err(why) => clues.flaw = Some(Flaw::missing_fact(why)),
        }
    }
    clues
}

fn snippet(edits: &[Edit], _: &Settings, _: &Placement) -> Snippet {
    Snippet::of_yaml(
        "the scale set's Helm values, at the top level; then run `helm upgrade`",
        edits.iter().cloned(),
    )
}

/// Five random letters come up again now and then, and never for the same pod. But where most names
/// do, they are those of fixed machines that only look like pods'.
fn part_namesakes(records: &mut Records) {
    let software = NAME;
    let Records { runs, names, .. } = records;
    let mut has_renamed = false;
    for runs in runs.chunk_by_mut(|a, b| a.pool == b.pool) {
        let mut seen = foldhash::HashSet::default();
        let of_pods = (0..runs.len()).filter(|&place| runs[place].software == software);
        let namesakes: Vec<usize> = of_pods
            .filter(|&place| !seen.insert(runs[place].worker))
            .collect();
        if namesakes.len() > seen.len() {
            for run in runs.iter_mut().filter(|run| run.software == software) {
                run.software = super::github::NAME;
            }
            continue;
        }
        for place in namesakes {
            let name = format!(
                "{}#{}",
                &names[runs[place].worker], &names[runs[place].task]
            );
            (runs[place].worker, has_renamed) = (WorkerId(names.intern(&name)), true);
        }
    }
    if has_renamed {
        records.resettle();
    }
}
