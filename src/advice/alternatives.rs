//! Other things that could be done, each on its own and whatever it does to the wait.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Snippet;
use super::candidate::Depth;
use super::search::Search;
use crate::knob::{Setting, Varied, shared};
use crate::replay::{Effect, Settings, SettingsView};

/// A pool without a floor is shown one of this share of its mean size, as a floor is the way to buy
/// a shorter wait.
const SMALL_FLOOR: f64 = 0.1;
/// In instances. More would only slow the replay.
const LARGEST_SMALL_FLOOR: u32 = 1000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Alternative {
    pub name: String,
    pub settings: SettingsView,
    #[serde(flatten)]
    pub effect: Effect,
    /// Absent from reports of the first release.
    pub wait_median_s: Option<f64>,
    pub needs_code_change: bool,
    /// Where it takes more than a setting that its name gives.
    pub snippet: Option<Snippet>,
}

/// What it takes to have an alternative.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    OneSetting,
    Lines,
    Code,
}

struct Idea {
    name: String,
    settings: Settings,
    takes: Takes,
}

impl Search<'_> {
    pub fn alternatives(&self) -> Vec<Alternative> {
        let (current, software) = (&self.fit.model.current, self.fit.software);
        if !self.wording.has_alternatives {
            return Vec::new();
        }
        let mut ideas = [
            self.own_choices(),
            self.ways_to_stop(),
            self.floors(),
            self.other_provisioners(),
        ]
        .into_iter()
        .flatten()
        .filter(|idea| idea.settings != *current && self.fit.trap(&idea.settings).is_none())
        .collect::<Vec<Idea>>();
        ideas.dedup_by(|a, b| a.settings == b.settings);
        let weigh = |Idea {
                         name,
                         settings,
                         takes,
                     }: Idea| {
            let tried = self.weigh(&settings, Depth::Ensemble)?.estimate;
            let name = match current.max_tasks == Some(1) && settings.max_tasks != Some(1) {
                true => format!("{name}, so that jobs share machines"),
                false => name,
            };
            Some(Alternative {
                name,
                settings: settings.view(software),
                needs_code_change: takes == Takes::Code,
                snippet: (takes == Takes::Lines)
                    .then(|| Snippet::of(self.fit, self.wording, &settings)),
                effect: tried.effect,
                wait_median_s: tried.trial.figures.wait_median_s,
            })
        };
        ideas.into_par_iter().filter_map(weigh).collect()
    }

    fn own_choices(&self) -> Vec<Idea> {
        let current = &self.fit.model.current;
        let mut ideas = Vec::new();
        for &knob in self
            .space
            .varied
            .iter()
            .filter(|knob| knob.varied == Varied::IfKnown)
        {
            ideas.extend(self.values(knob).into_iter().map(|setting| Idea {
                name: format!("{} {} alone", knob.words, knob.spoken(&knob.json(setting))),
                settings: current.but(knob, setting),
                takes: Takes::Lines,
            }));
        }
        ideas
    }

    fn ways_to_stop(&self) -> Vec<Idea> {
        let (current, knobs) = (&self.fit.model.current, self.fit.knobs());
        let ways = [
            (
                "one task per instance",
                &shared::MAX_TASKS,
                Setting::Count(1),
            ),
            (
                "two tasks per instance",
                &shared::MAX_TASKS,
                Setting::Count(2),
            ),
            (
                "halt on an empty queue",
                &shared::HALT_WHEN_EMPTY,
                Setting::Flag(true),
            ),
        ];
        let idea = |(name, knob, setting): (&str, _, _)| Idea {
            name: name.into(),
            settings: current.but(knob, setting),
            takes: knobs
                .own_for(knob)
                .map_or(Takes::Code, |_| Takes::OneSetting),
        };
        ways.map(idea).into()
    }

    fn floors(&self) -> Vec<Idea> {
        let model = &self.fit.model;
        let small = ((self.mean_size() * SMALL_FLOOR).ceil() as u32).clamp(1, LARGEST_SMALL_FLOOR)
            * model.facts.slots;
        let floors = match model.current.min_capacity {
            0 => vec![small],
            floor => vec![0, floor / 2],
        };
        let idea = |floor| Idea {
            name: format!("a floor of {floor}"),
            settings: model.current.but(&shared::FLOOR, Setting::Count(floor)),
            takes: Takes::OneSetting,
        };
        floors.into_iter().map(idea).collect()
    }

    /// Each as it is; and one that is only a matter of settings also with the timeout that suits it
    /// best.
    fn other_provisioners(&self) -> Vec<Idea> {
        let current = &self.fit.model.current;
        let mut ideas = Vec::new();
        for switch in (self.wording.switches)(current.provisioner) {
            let plain = Settings {
                provisioner: switch.provisioner,
                own: Default::default(),
                ..current.clone()
            };
            let tuned = switch
                .is_setting
                .then(|| self.with_best_timeout(std::slice::from_ref(&plain)))
                .flatten();
            let takes = if switch.is_setting {
                Takes::Lines
            } else {
                Takes::Code
            };
            ideas.push(Idea {
                name: switch.name.into(),
                settings: plain,
                takes,
            });
            ideas.extend(tuned.map(|settings| {
                let timeout = settings.idle_timeout.unwrap_or_default().as_secs();
                Idea {
                    name: format!("{} with timeout {timeout} s", switch.name),
                    settings,
                    takes,
                }
            }));
        }
        ideas
    }
}
