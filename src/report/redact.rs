//! Takes the names of machines, task ids and paths out of a report, for public bugs.

use std::collections::HashMap;

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::FleetReport;
use crate::error::pattern;
use crate::findings;
use crate::knob::shared::MACHINES;
use crate::record::members;
use crate::waste::PoolWaste;

/// Numbered in order of appearance. A hash could be reversed by trying likely ids.
#[derive(Default)]
struct Aliases(HashMap<&'static str, HashMap<String, usize>>);

impl Aliases {
    fn replace(&mut self, kind: &'static str, text: &mut String) {
        let known = self.0.entry(kind).or_default();
        let next = known.len() + 1;
        *text = format!(
            "{kind}-{}",
            known.entry(std::mem::take(text)).or_insert(next)
        );
    }
}

/// Takes the examples and paths out of every flaw, and gives every other text to `rewrite`.
fn scrub(value: &mut Value, rewrite: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = rewrite(text),
        Value::Array(items) => items.iter_mut().for_each(|item| scrub(item, rewrite)),
        Value::Object(object) => {
            if object.contains_key("spoils") {
                object.extend(["example", "file"].map(|key| (key.into(), Value::Null)));
            }
            object.values_mut().for_each(|item| scrub(item, rewrite));
        }
        _ => {}
    }
}

/// A machine's id can also be a pool's name, a label, or a word of a note.
fn without_machines(text: &str, machines: &HashMap<String, usize>, pools: &[String]) -> String {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w-]+(?:\.[\w-]+)*"));
    /// As a note of format 1 names the least and the most busy machine.
    static BUSIEST: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"% on .+? to ([0-9.]+%) on .+?\. If "));
    let alias = |found: &Captures<'_>| {
        let word = &found[0];
        // A number or a plain word is most likely not meant as the machine of that name.
        let is_telling = word.len() > 3
            && word
                .strip_prefix("worker-")
                .is_none_or(|rest| rest.parse::<usize>().is_err())
            && (word.contains(char::is_alphabetic) || word.matches('.').count() == 3)
            && (word.contains(|letter: char| letter.is_ascii_digit() || "-.".contains(letter))
                || pools.iter().any(|pool| pool == word));
        match machines.get(word).filter(|_| is_telling) {
            Some(number) => format!("worker-{number}"),
            None => word.to_owned(),
        }
    };
    WORD.replace_all(&BUSIEST.replace(text, "% to $1. If "), alias)
        .into_owned()
}

/// Wherever it stands apart from other letters.
fn with_word_replaced(text: &str, word: &str, alias: &str) -> String {
    let is_letter = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
    let (mut replaced, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        if !text[..start].ends_with(is_letter) && !text[end..].starts_with(is_letter) {
            replaced.extend([&text[done..start], alias]);
            done = end;
        }
    }
    replaced + &text[done..]
}

impl FleetReport {
    pub fn redact(&mut self) -> Result<(), crate::Error> {
        let mut aliases = Aliases::default();
        let wastes = self.all_pools().flat_map(|pool| &pool.waste);
        let fixed_names = wastes
            .flat_map(|waste| &waste.machines)
            .flat_map(|one| one.former_names.iter().chain([&one.name]));
        let fixed_names = Vec::from_iter(fixed_names.cloned());
        let named_after_machines = self.pools_named_after_machines();
        if !std::mem::replace(&mut self.redacted, true) {
            self.redact_fields(&mut aliases);
        }
        let machines = aliases.0.remove("worker").unwrap_or_default();
        // A runner's description can be several words.
        let is_phrase = |name: &&String| {
            name.contains(|letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter))
        };
        let mut phrases = Vec::from_iter(
            fixed_names
                .iter()
                .filter(is_phrase)
                .filter_map(|name| Some((name.clone(), machines.get(name)?))),
        );
        phrases.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        let pools = self.pools.iter().map(|pool| pool.pool.clone());
        // A fixed machine's name is often a plain word, and one of its labels.
        let pools = Vec::from_iter(pools.chain(fixed_names));
        let scrubbed = serde_json::to_value(&*self).and_then(|mut value| {
            scrub(&mut value, &|text| {
                let alias = |text: String, (name, number): &(String, _)| {
                    text.replace(name, &format!("worker-{number}"))
                };
                let text = (named_after_machines.iter())
                    .fold(text.to_owned(), |text, (name, alias)| {
                        with_word_replaced(&text, name, alias)
                    });
                without_machines(&phrases.iter().fold(text, alias), &machines, &pools)
            });
            serde_json::from_value(value)
        });
        let mut scrubbed: FleetReport = scrubbed.map_err(|error| {
            crate::Error::Failed(format!("the report cannot be redacted: {error}"))
        })?;
        for (new, old) in scrubbed.systems().zip(self.systems()) {
            *new = *old;
        }
        *self = scrubbed;
        Ok(())
    }

    /// Each with its alias, and the longest first.
    fn pools_named_after_machines(&self) -> Vec<(String, String)> {
        let is_so = |waste: &&PoolWaste| {
            let names = || {
                waste
                    .machines
                    .iter()
                    .flat_map(|one| one.former_names.iter().chain([&one.name]))
            };
            let is_label = |part: &str| {
                waste
                    .machines
                    .iter()
                    .any(|one| one.labels.iter().any(|label| label == part))
            };
            members(&waste.pool)
                .any(|part| !is_label(part) && names().any(|name| name.starts_with(part)))
        };
        let pools = self.all_pools().flat_map(|pool| &pool.waste).filter(is_so);
        let mut all = Vec::from_iter(
            pools
                .zip(1..)
                .map(|(waste, number)| (waste.pool.clone(), format!("pool-{number}"))),
        );
        all.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        all
    }

    fn redact_machines(&mut self, aliases: &mut Aliases) {
        let of_news = self.news.iter_mut().flat_map(|news| &mut news.pools);
        let mut changes = Vec::from_iter(of_news.flat_map(|pool| &mut pool.new_advice));
        for pool in self.pools.iter_mut().chain(&mut self.other_pools) {
            let advice = &mut pool.advice;
            let machines = pool.waste.iter_mut().flat_map(|waste| &mut waste.machines);
            let names =
                machines.flat_map(|one| [&mut one.name].into_iter().chain(&mut one.former_names));
            names.for_each(|name| aliases.replace("worker", name));
            if let Some(sizing) = &mut advice.sizing {
                for addition in &mut sizing.one_more {
                    aliases.replace("worker", &mut addition.like);
                    changes.extend(&mut addition.then.changes);
                }
                changes.extend(sizing.curve.iter_mut().flat_map(|point| &mut point.changes));
            }
            changes.extend(&mut advice.changes);
            changes.extend(
                advice
                    .options
                    .iter_mut()
                    .flat_map(|option| &mut option.changes),
            );
            changes.extend(
                advice
                    .counsel
                    .iter_mut()
                    .flat_map(|counsel| &mut counsel.changes),
            );
        }
        for change in changes {
            if let Some(mut name) = MACHINES.class_in(&change.key).map(str::to_owned) {
                aliases.replace("worker", &mut name);
                change.key = MACHINES.key_for(&name);
            }
        }
        let briefs = self.news.iter_mut().flat_map(|news| &mut news.findings);
        let briefs = briefs
            .flat_map(|news| [&mut news.new, &mut news.gone, &mut news.untold])
            .flatten();
        let of_findings = self
            .diagnosis
            .findings
            .iter_mut()
            .map(|one| &mut one.evidence);
        (briefs.map(|one| &mut one.evidence).chain(of_findings))
            .for_each(findings::take_out_machines);
    }

    fn redact_fields(&mut self, aliases: &mut Aliases) {
        self.redact_machines(aliases);
        for life in self.pools.iter_mut().flat_map(|pool| {
            pool.shapes
                .typical_lives
                .iter_mut()
                .chain(&mut pool.shapes.worst_lives)
        }) {
            aliases.replace("worker", &mut life.worker_id);
            life.phases
                .iter_mut()
                .flat_map(|segment| &mut segment.task_ids)
                .for_each(|task| aliases.replace("task", task));
        }
        let unlogged = self
            .billed_but_never_logged
            .iter_mut()
            .flat_map(|unlogged| &mut unlogged.examples);
        unlogged.for_each(|worker| aliases.replace("worker", worker));
        for finding in &mut self.diagnosis.findings {
            finding
                .instance_ids
                .iter_mut()
                .for_each(|worker| aliases.replace("worker", worker));
            finding
                .task_ids
                .iter_mut()
                .for_each(|task| aliases.replace("task", task));
        }
        for resources in self.resources.iter_mut() {
            for job in resources
                .classes
                .iter_mut()
                .flat_map(|class| &mut class.stuck.worst)
                .chain(&mut resources.stuck_now)
            {
                aliases.replace("task", &mut job.job_id);
                job.host
                    .iter_mut()
                    .for_each(|host| aliases.replace("worker", host));
            }
        }
        for problem in self.inputs.problems_mut() {
            aliases.replace("path", &mut problem.file);
            // Messages quote the line at fault.
            problem.message = "(details redacted)".into();
        }
        self.redact_command(aliases);
    }

    /// Every word is taken for a path unless it is a flag, or the value of one that takes none.
    fn redact_command(&mut self, aliases: &mut Aliases) {
        const NO_VALUE: [&str; 6] = [
            "--redact",
            "--strict",
            "--quiet",
            "--hardware",
            "--current-halt-when-empty",
            "--",
        ];
        const PATH: [&str; 5] = ["--out", "--config", "--previous", "--patch", "--from"];
        let mut harmless = false;
        for word in self.command.iter_mut().skip(2) {
            let (flag, value) = word
                .split_once('=')
                .map_or((&**word, None), |(flag, value)| (flag, Some(value)));
            let is_flag = flag.starts_with("--");
            let takes_no_path =
                is_flag && value.is_none() && !NO_VALUE.contains(&flag) && !PATH.contains(&flag);
            if let Some(path) = value.filter(|_| PATH.contains(&flag)) {
                let mut path = path.to_owned();
                aliases.replace("path", &mut path);
                *word = format!("{flag}={path}");
            } else if !is_flag && !harmless {
                aliases.replace("path", word);
            }
            harmless = takes_no_path;
        }
    }
}
