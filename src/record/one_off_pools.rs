//! An autoscaler that launches machines for one pipeline ties them to it with a label or a queue of
//! its own, as in `runs-on=12345678901/runner=2cpu` or `ci-9f3c0a1b`. Such jobs are of one pool.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;

use super::{Name, Origin, PoolId, Record, Records, Span, Window};
use crate::error::pattern;

const ID: &str = "ID";
/// A re-run is another pipeline with the same id.
const MOST_PIPELINES: usize = 3;
/// This many names that differ only in their rare words show that those are ids.
const FEWEST_NAMES: usize = 10;

/// A UUID is one word, and so is a long number with those of its attempt and its job.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|[0-9]{9,}(-[0-9]+)*\b|[[:alnum:]]+",
    )
});

/// What the runs of a pool, or of all the pools with some word in their names, are part of.
#[derive(Clone, Default)]
struct Occasions {
    /// No more than it takes to pass [`MOST_PIPELINES`].
    pipelines: BTreeSet<Name>,
    span: Option<Window>,
}

impl Occasions {
    fn add(&mut self, pipeline: Option<Name>, span: Window) {
        let has_room = self.pipelines.len() <= MOST_PIPELINES;
        self.pipelines.extend(pipeline.filter(|_| has_room));
        self.span = Some(self.span.map_or(span, |all| all.hull(span)));
    }

    fn is_rare(&self) -> bool {
        (1..=MOST_PIPELINES).contains(&self.pipelines.len())
    }

    fn is_brief(&self) -> bool {
        self.span.is_some_and(|span| span.length() < Span::DAY)
    }
}

impl Records {
    /// Writes `ID` in place of each pipeline's id in the pools' names.
    pub(super) fn merge_one_off_pools(&mut self) {
        let usages = self.usages();
        let mut names = without_long_numbers(self, &usages);
        names.extend(without_rare_words(self, &usages));
        if names.is_empty() {
            return;
        }
        let intern = |(pool, name): (PoolId, String)| (pool, PoolId(self.names.intern(&name)));
        let renamed: BTreeMap<PoolId, PoolId> = names.into_iter().map(intern).collect();
        self.rename_pools(&renamed);
    }

    fn usages(&self) -> BTreeMap<PoolId, Occasions> {
        let mut usages: BTreeMap<PoolId, Occasions> = BTreeMap::new();
        for runs in self.runs.chunk_by(|a, b| a.pool == b.pool) {
            let mut usage = Occasions::default();
            let origins = runs
                .iter()
                .map_while(|run| Some((run, Origin::find(&self.origins, run.task)?)));
            for (run, origin) in origins {
                let pipeline = Some(origin.pipeline).filter(|pipeline| !pipeline.is_none());
                usage.add(pipeline, Window::new(run.time(), run.time()));
                if !usage.is_brief() && usage.pipelines.len() > MOST_PIPELINES {
                    break;
                }
            }
            usages.insert(runs[0].pool, usage);
        }
        usages
    }
}

/// An account's id is as long as a pipeline's, but comes back day after day. A date has eight digits.
fn without_long_numbers(
    records: &Records,
    usages: &BTreeMap<PoolId, Occasions>,
) -> BTreeMap<PoolId, String> {
    let has_long_number = |word: &str| {
        let first = word.split('-').next().unwrap_or_default();
        let number = first.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
        number.len() >= 9 && number.bytes().all(|digit| digit.is_ascii_digit())
    };
    let brief = usages.iter().filter(|(_, usage)| usage.is_brief());
    let renamed = |(&pool, _): (&PoolId, _)| {
        let name = &records.names[pool];
        let has_id = WORD
            .find_iter(name)
            .any(|word| has_long_number(word.as_str()));
        has_id.then(|| (pool, masked(name, has_long_number)))
    };
    brief.filter_map(renamed).collect()
}

/// Each label with `ID` in place of all from its first id to its last. Labels match in any order.
fn masked(name: &str, is_id: impl Fn(&str) -> bool) -> String {
    let mask = |label: &str| {
        let ids = Vec::from_iter(WORD.find_iter(label).filter(|word| is_id(word.as_str())));
        match ids.first().zip(ids.last()) {
            Some((first, last)) => [&label[..first.start()], ID, &label[last.end()..]].concat(),
            None => label.to_owned(),
        }
    };
    let mut labels = Vec::from_iter(name.split(',').map(mask));
    labels.sort_by_key(|label| label.contains(ID));
    labels.join(",")
}

/// Whether a name is one that `masked` could be of.
fn fits(name: &str, masked: &str) -> bool {
    let is_there = |wanted: &str| {
        name.split(',').any(|label| match wanted.split_once(ID) {
            Some((start, end)) => label.starts_with(start) && label.ends_with(end),
            None => label == wanted,
        })
    };
    masked.split(',').all(is_there)
}

fn without_rare_words(
    records: &Records,
    usages: &BTreeMap<PoolId, Occasions>,
) -> Vec<(PoolId, String)> {
    let mut words: HashMap<&str, Occasions> = HashMap::default();
    for (&pool, usage) in usages {
        for word in WORD.find_iter(&records.names[pool]) {
            let all = &mut words.entry(word.as_str()).or_default().pipelines;
            if all.len() <= MOST_PIPELINES {
                all.extend(&usage.pipelines);
            }
        }
    }
    // Ids of one kind are of one length, which keeps a pool that is seldom used apart from them.
    let mut alike: BTreeMap<(String, usize), Vec<PoolId>> = BTreeMap::new();
    for (&pool, _) in usages.iter().filter(|(_, usage)| usage.is_rare()) {
        let name = &records.names[pool];
        let masked = masked(name, |word| words[word].is_rare());
        alike.entry((masked, name.len())).or_default().push(pool);
    }
    let are_one_offs = |pools: &[PoolId]| {
        let pipelines = pools.iter().flat_map(|pool| &usages[pool].pipelines);
        let (uses, distinct) = (
            pipelines.clone().count(),
            BTreeSet::from_iter(pipelines).len(),
        );
        pools.len().min(distinct) >= FEWEST_NAMES && uses * 2 <= pools.len() * 3
    };
    // An id can hold a hyphen, and a short piece of it be a common word. So the commonest form of
    // a name takes in the others.
    let mut groups = Vec::from_iter(alike);
    groups.sort_by_key(|(_, pools)| Reverse(pools.len()));
    let (mut forms, mut renamed) = (Vec::<(String, usize)>::new(), Vec::new());
    for ((masked, length), pools) in groups
        .into_iter()
        .filter(|((masked, _), _)| masked.contains(ID))
    {
        let name = &records.names[pools[0]];
        let known = forms
            .iter()
            .find(|form| form.1 == length && fits(name, &form.0));
        let form = match known {
            Some((form, _)) => form.clone(),
            None if are_one_offs(&pools) => {
                forms.push((masked.clone(), length));
                masked
            }
            None => continue,
        };
        renamed.extend(pools.into_iter().map(|pool| (pool, form.clone())));
    }
    renamed
}
