//! Each setting that a reader may choose, with its figures and its edit.

use similar::ChangeTag;

use super::report::Detail;
use super::{patch, replay, sizing, waits};
use crate::advice::{Advice, OfferedOption, Point, SizePoint, Sizing, Snippet};
use crate::knob::Change;
use crate::render::words::{self, counted, percent, seconds, signed};
use crate::render::{Block, Table};
use crate::replay::{Effect, Figures};

const ADVISED: &str = "advised";
const ROUGH: &str = "This setting was replayed less often than the options, so its figures are rough \
                     and have no range. The simulate command gives them in full.";

struct Choice<'a> {
    /// It is the advice, one of the options, or only a step between them.
    roles: Vec<&'static str>,
    changes: &'a [Change],
    saved_percent: f64,
    /// Only the advice and the options were replayed enough for a range.
    effect: Option<&'a Effect>,
    /// The median, the mean and the p95.
    waits: [Option<f64>; 3],
    snippet: Option<&'a Snippet>,
    traps: &'a [String],
}

fn waits_of(figures: Option<&Figures>) -> [Option<f64>; 3] {
    figures.map_or([None; 3], |of| {
        [of.wait_median_s, of.wait_mean_s, of.wait_p95_s]
    })
}

impl<'a> Choice<'a> {
    /// The advice comes first.
    fn named(advice: &'a Advice) -> Vec<Choice<'a>> {
        let advised = Choice {
            roles: vec![ADVISED],
            changes: &advice.changes,
            saved_percent: advice.effect.saved_percent,
            effect: Some(&advice.effect),
            waits: waits_of(advice.candidate.as_ref()),
            snippet: advice.snippet.as_ref(),
            traps: &advice.traps,
        };
        let mut all = vec![advised];
        for offer in &advice.options {
            match all.iter_mut().find(|one| one.changes == offer.changes) {
                Some(same) => same.roles.push(offer.name.name()),
                None => all.push(Choice::of_option(offer)),
            }
        }
        all.retain(|one| !one.changes.is_empty());
        all
    }

    fn of_option(offer: &'a OfferedOption) -> Choice<'a> {
        Choice {
            roles: vec![offer.name.name()],
            changes: &offer.changes,
            saved_percent: offer.effect.saved_percent,
            effect: Some(&offer.effect),
            waits: waits_of(Some(&offer.candidate)),
            snippet: offer.snippet.as_ref(),
            traps: &offer.traps,
        }
    }

    fn of_step(point: &'a Point) -> Option<Choice<'a>> {
        Some(Choice {
            roles: Vec::new(),
            changes: &point.changes,
            saved_percent: point.saved_percent,
            effect: None,
            waits: [
                point.wait_median_s,
                Some(point.wait_mean_s),
                Some(point.wait_p95_s),
            ],
            snippet: Some(point.snippet.as_ref()?),
            traps: &point.traps,
        })
    }

    fn is_advised(&self) -> bool {
        self.roles.contains(&ADVISED)
    }

    /// As `balanced and cheapest (advised)`.
    fn name(&self) -> String {
        let options = self.roles.iter().filter(|&&role| role != ADVISED);
        match words::and(&Vec::from_iter(options.map(|&role| role.to_owned()))) {
            options if !self.is_advised() => options,
            options if options.is_empty() => ADVISED.into(),
            options => format!("{options} ({ADVISED})"),
        }
    }

    fn panel(&self, advice: &Advice) -> Vec<Block> {
        let today = waits_of(advice.baseline.as_ref());
        let [median, mean, p95] = [0, 1, 2].map(|at| waits::arrow(today[at], self.waits[at]));
        let extra_wait = |effect: &Effect| signed(seconds(effect.extra_wait_s));
        let figures = [
            (">Saves", percent(self.saved_percent)),
            (">Range", words::or_blank(self.effect, replay::range)),
            (">Median wait", median),
            (">Extra mean wait", words::or_blank(self.effect, extra_wait)),
            (
                ">Mean wait",
                if self.effect.is_some() {
                    String::new()
                } else {
                    mean
                },
            ),
            (">p95 wait", p95),
        ];
        let change = words::changes_in_full(self.changes, advice.software);
        let mut blocks = vec![
            Block::Lead(format!("Change {change}.")),
            Table::of([figures]).into(),
        ];
        blocks.extend(self.effect.is_none().then(|| Block::Aside(ROUGH.into())));
        blocks.extend(self.snippet.into_iter().flat_map(patch::snippet));
        blocks.push(Block::Bullets(self.traps.to_vec()));
        blocks
    }
}

/// The edit of the advice and then that of each other option. What they share is said once.
pub(super) fn listed(advice: &Advice) -> Vec<Block> {
    let (mut blocks, mut said) = (Vec::new(), Vec::new());
    let mut is_new = |text: &String| {
        let is_new = !said.contains(text);
        said.push(text.clone());
        is_new
    };
    let (all, mut last_place) = (Choice::named(advice), None);
    for choice in &all {
        let Some(snippet) = choice.snippet else {
            continue;
        };
        let is_as_last = last_place.replace(&snippet.place) == Some(&snippet.place);
        blocks.extend((!is_as_last).then(|| patch::instruction(snippet)));
        blocks.extend((all.len() > 1).then(|| Block::Text(format!("For {}:", choice.name()))));
        blocks.push(patch::edit(snippet));
        blocks.extend(
            snippet
                .warning
                .clone()
                .filter(&mut is_new)
                .map(Block::Warning),
        );
        let traps = choice.traps.iter().filter(|trap| is_new(trap));
        blocks.push(Block::Bullets(traps.cloned().collect()));
    }
    blocks
}

/// From the least saving to the greatest. `place` is the pool's rank.
pub(super) fn one_at_a_time(advice: &Advice, place: usize, detail: Detail) -> Vec<Block> {
    let (name, has_steps) = (format!("choice-{place}"), place < detail.curves);
    let mut all = Choice::named(advice);
    if let Some(sized) = &advice.sizing {
        return Vec::from_iter(sizes(advice, sized, &all, name, detail.has_flags));
    }
    let steps = advice.curve.iter().filter_map(Choice::of_step);
    all.extend(steps.filter(|step| has_steps && step.changes != advice.changes));
    if all.len() < 2 {
        return listed(advice);
    }
    all.sort_by(|a, b| a.saved_percent.total_cmp(&b.saved_percent));
    let panel = |choice: &Choice<'_>| {
        let label = format!("{} {}", percent(choice.saved_percent), choice.name());
        (label.trim_end().to_owned(), choice.panel(advice))
    };
    vec![Block::Choices {
        name,
        legend: "Choose a saving to see its waits and its edit".into(),
        first_seen: all.iter().position(Choice::is_advised).unwrap_or(0),
        panels: all.iter().map(panel).collect(),
    }]
}

/// For fixed machines, whose number no file sets.
fn sizes(
    advice: &Advice,
    sized: &Sizing,
    named: &[Choice<'_>],
    name: String,
    has_flags: bool,
) -> Option<Block> {
    let size_of = |choice: &Choice<'_>| {
        let step = |change: &Change| Some(change.to.as_i64()? - change.from.as_i64()?);
        i64::from(sized.machines) + choice.changes.iter().filter_map(step).sum::<i64>()
    };
    let panel = |point: &SizePoint| {
        let choice = named
            .iter()
            .find(|one| size_of(one) == i64::from(point.machines));
        // A swap leaves the number as it is, and the curve has today's waits for that.
        let point = choice.map_or(point.clone(), |choice| SizePoint {
            changes: choice.changes.to_vec(),
            saved_percent: Some(choice.saved_percent),
            wait_mean_s: choice.waits[1].unwrap_or(point.wait_mean_s),
            wait_p95_s: choice.waits[2].unwrap_or(point.wait_p95_s),
            ..*point
        });
        let is_today = choice.is_none() && point.machines == sized.machines;
        let (role, lead) = match is_today {
            true => ("today".into(), "These are today's machines.".into()),
            false => (
                words::or_blank(choice, Choice::name),
                format!("The change is to {}.", sizing::changes(&point.changes)),
            ),
        };
        let [mean, p95, cancelled] =
            sizing::wait_cells(&point, choice.is_none() && sizing::has_cancellations(sized));
        let saves = words::or_blank(point.saved_percent.filter(|_| !is_today), percent);
        let figures = [(">Saves", saves), mean, p95, cancelled];
        let mut blocks = vec![Block::Lead(lead), Table::of([figures]).into()];
        if !is_today {
            blocks.extend(choice.is_none().then(|| Block::Aside(ROUGH.into())));
            blocks.extend(
                to_simulate(&point.changes)
                    .into_iter()
                    .filter(|_| has_flags),
            );
        }
        let label = format!("{} {role}", counted(point.machines, "machine"));
        (label.trim_end().to_owned(), blocks)
    };
    let is_advised = |point: &SizePoint| point.machines == sized.advised_machines;
    (sized.curve.len() > 1 && advice.baseline.is_some()).then(|| Block::Choices {
        name,
        legend: "Choose a number of machines to see its saving and its waits".into(),
        first_seen: sized.curve.iter().position(is_advised).unwrap_or(0),
        panels: sized.curve.iter().map(panel).collect(),
    })
}

fn to_simulate(changes: &[Change]) -> [Block; 2] {
    let flag = |change: &Change| {
        let setting = format!("{}={}", change.key, change.to);
        format!("--set {}", shlex::try_quote(&setting).unwrap_or_default())
    };
    let flags = Vec::from_iter(changes.iter().map(flag)).join(" ");
    [
        Block::Text("To replay it yourself, add these flags to the simulate command.".into()),
        Block::Edit {
            language: "sh".into(),
            lines: vec![(ChangeTag::Insert, flags)],
        },
    ]
}
