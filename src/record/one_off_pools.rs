//! An autoscaler that launches machines for one pipeline ties them to it with a label or a queue of
//! its own, as in `runs-on=12345678901/runner=2cpu` or `ci-9f3c0a1b`. Such jobs are of one pool.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use foldhash::HashMap;
use regex::{Captures, Regex};

use super::{Name, Origin, PoolId, Record, Records, Span, Window, part};
use crate::error::pattern;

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
struct Usage {
    /// No more than it takes to pass [`MOST_PIPELINES`].
    pipelines: BTreeSet<Name>,
    span: Option<Window>,
}

impl Usage {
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
        for run in &mut self.runs {
            run.pool = *renamed.get(&run.pool).unwrap_or(&run.pool);
        }
        self.resettle();
    }

    /// Of the pools that only the jobs of pipelines name.
    fn usages(&self) -> BTreeMap<PoolId, Usage> {
        let mut usages: BTreeMap<PoolId, Usage> = BTreeMap::new();
        for runs in self.runs.chunk_by(|a, b| a.pool == b.pool) {
            let mut usage = Usage::default();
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
            let is_logged = !part(&self.events, |event| event.pool, runs[0].pool).is_empty();
            usages.extend((!is_logged).then_some((runs[0].pool, usage)));
        }
        usages
    }
}

/// An account's id is as long as a pipeline's, but comes back day after day. A date has eight digits.
fn without_long_numbers(
    records: &Records,
    usages: &BTreeMap<PoolId, Usage>,
) -> BTreeMap<PoolId, String> {
    let has_long_number = |word: &str| {
        let first = word.split('-').next().unwrap_or_default();
        let number = first.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
        number.len() >= 9 && number.bytes().all(|digit| digit.is_ascii_digit())
    };
    let brief = usages.iter().filter(|(_, usage)| usage.is_brief());
    let renamed = |(&pool, _): (&PoolId, _)| {
        let name = &records.names[pool];
        Some((pool, masked(name, has_long_number))).filter(|(_, masked)| masked != name)
    };
    brief.filter_map(renamed).collect()
}

fn masked(name: &str, is_id: impl Fn(&str) -> bool) -> String {
    let mask = |word: &Captures<'_>| if is_id(&word[0]) { "ID" } else { &word[0] }.to_owned();
    WORD.replace_all(name, mask).into_owned()
}

fn without_rare_words(
    records: &Records,
    usages: &BTreeMap<PoolId, Usage>,
) -> Vec<(PoolId, String)> {
    let mut words: HashMap<&str, Usage> = HashMap::default();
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
    alike.retain(|_, pools| are_one_offs(pools));
    let each = |((name, _), pools): ((String, usize), Vec<PoolId>)| {
        pools.into_iter().map(move |pool| (pool, name.clone()))
    };
    alike.into_iter().flat_map(each).collect()
}
