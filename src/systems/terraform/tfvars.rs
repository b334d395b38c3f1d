//! Today's settings of the plain module or of the multi-runner one: from a `.tfvars` file or its JSON, from a `module`
//! block, or from a runner's YAML file.
//!
//! An entry is filed under its runners' labels, and serves each pool whose labels are among those.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::hcl::HclValue;
use super::knobs::{self, IDLE_COUNT, POOL_SIZE};
use crate::config::{Definitions, Placement};
use crate::fact;
use crate::knob::Setting;
use crate::record::{PoolId, Records, Span, members};
use crate::source::fault::{Stop, quoted};
use crate::source::format::ConfigFormat;
use crate::systems::cron::{Cron, CronStyle};
use crate::systems::definition::Definition;
use crate::systems::github::{GROUP, LABEL_JOINER, SELF_HOSTED};

/// Starts the name of an entry.
const LABELS: &str = "runners labelled ";

/// The layouts of a file that is not in HCL, each named for its language.
pub(super) const IN_JSON: &str = "json";
pub(super) const IN_YAML: &str = "yaml";

pub(super) const FORMAT: ConfigFormat = ConfigFormat {
    name: ".tfvars file",
    recognises,
    read,
};

/// Variables that only this module has.
const OWN_KEYS: &str = "runner_extra_labels|runners_maximum_count|multi_runner_config|minimum_running_time_in_minutes|enable_ephemeral_runners|enable_organization_runners|delay_webhook_event|idle_config";
/// Those that are read, beside the settings.
const OTHER_KEYS: [&str; 6] = [
    "runner_extra_labels",
    "runner_os",
    "runner_architecture",
    "runner_group_name",
    "enable_organization_runners",
    "scale_down_schedule_expression",
];

fn recognises(head: &str) -> bool {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        crate::error::pattern(r#"(?m)^[ \t]*(\w+)[ \t]*=|[{,]\s*"(\w+)"\s*:|^ +(\w+):"#)
    });
    let is_json = head.trim_start().starts_with('{');
    let is_yaml = head.lines().any(|line| line.trim() == "runner_config:");
    let syntax = if is_json {
        2
    } else if is_yaml {
        3
    } else {
        1
    };
    let declares =
        head.lines().any(|line| line.starts_with("variable \"")) && !head.contains("module \"");
    let is_own = |found: regex::Captures<'_>| {
        found
            .get(syntax)
            .is_some_and(|key| OWN_KEYS.split('|').any(|own| own == key.as_str()))
    };
    !declares
        && OWN_KEYS.split('|').any(|key| head.contains(key))
        && ASSIGNMENT.captures_iter(head).any(is_own)
}

/// One kind of runner.
pub(super) struct Entry<'a> {
    pub name: String,
    pub variables: &'a HclValue,
    /// A variable that is read, and whose value only Terraform can work out.
    unknown: Option<&'static str>,
}

pub(super) fn entries(file: &HclValue) -> Vec<Entry<'_>> {
    // Terragrunt has the variables under `inputs`.
    let maps = [file]
        .into_iter()
        .chain(&file.modules)
        .chain(file.get("inputs"));
    maps.flat_map(entries_of).collect()
}

fn entries_of(map: &HclValue) -> Vec<Entry<'_>> {
    const SEVERAL: &str = "multi_runner_config";
    let several = map.get(SEVERAL).unwrap_or(map);
    let runners = several
        .members
        .iter()
        .map(|(_, runner)| runner)
        .chain([map]);
    let entries = Vec::from_iter(runners.filter_map(|runner| {
        let matchers = runner
            .get("matcherConfig")
            .and_then(|config| config.get("labelMatchers"));
        Some(Entry::of(runner.get("runner_config")?, matchers))
    }));
    match map.get(SEVERAL) {
        Some(several) if entries.is_empty() && several.has_expression => {
            vec![Entry {
                unknown: Some(SEVERAL),
                ..Entry::of(map, None)
            }]
        }
        None if entries.is_empty() && OWN_KEYS.split('|').any(|key| map.written(key).is_some()) => {
            vec![Entry::of(map, None)]
        }
        _ => entries,
    }
}

impl<'a> Entry<'a> {
    fn of(variables: &'a HclValue, matchers: Option<&HclValue>) -> Entry<'a> {
        let mut keys = knobs::ALL.iter().map(|knob| knob.key).chain(OTHER_KEYS);
        let unknown = keys.find(|key| variables.get(key).is_some_and(|value| value.has_expression));
        let is_made_elsewhere = variables.has_expression && variables.members.is_empty();
        Entry {
            name: name_of(variables, matchers.map_or(&[], |list| &list.items)),
            variables,
            unknown: unknown
                .or(is_made_elsewhere.then_some("runner_config"))
                .or(matchers
                    .filter(|list| list.has_expression)
                    .map(|_| "labelMatchers")),
        }
    }
}

fn name_of(variables: &HclValue, matchers: &[HclValue]) -> String {
    let usual = [
        SELF_HOSTED,
        variables.text_of("runner_os").unwrap_or("linux"),
        variables.text_of("runner_architecture").unwrap_or("x64"),
    ];
    let extra = variables.get("runner_extra_labels");
    // Early versions took one text with commas.
    let in_one = extra
        .filter(|extra| !extra.text.starts_with('['))
        .into_iter()
        .flat_map(|extra| extra.text.split(','));
    let listed = extra
        .into_iter()
        .chain(matchers)
        .flat_map(|list| &list.items)
        .map(|label| &*label.text);
    let group = variables
        .text_of("runner_group_name")
        .map(|group| format!("{GROUP}{group}"));
    let labels: BTreeSet<String> = usual
        .into_iter()
        .chain(group.as_deref())
        .chain(in_one)
        .chain(listed)
        .map(|label| label.trim().to_lowercase())
        .collect();
    format!("{LABELS}{}", Vec::from_iter(labels).join(LABEL_JOINER))
}

pub(super) fn read(text: &str) -> Result<Definitions, Stop> {
    let (file, mut definitions) = (HclValue::parse(text)?, Definitions::default());
    let is_json = text.trim_start().starts_with('{');
    let placement = Placement {
        layout: (file.node.is_some()).then_some(if is_json { IN_JSON } else { IN_YAML }),
        ..Placement::default()
    };
    for Entry {
        name,
        variables,
        unknown,
    } in entries(&file)
    {
        if let Some(key) = unknown {
            definitions.warnings.insert(format!(
                "gives {key} as an expression, so those runners' settings are not read: give the file that has the \
                 values, or a copy with them written out"
            ));
            continue;
        }
        let mut pool = Definition::new(super::NAME, text);
        let usual_minimum = match variables.text_of("runner_os") {
            Some("windows") => "15",
            Some("osx") => "20",
            _ => "5",
        };
        for (knob, default) in [
            (&knobs::MINIMUM_RUNNING, usual_minimum),
            (&knobs::DELAY, "30"),
            (&knobs::EPHEMERAL, "false"),
            (&knobs::MAXIMUM, "3"),
            (&knobs::QUEUED_CHECK, "null"),
            (&knobs::JIT, "null"),
            (&knobs::POOL_COUNTS_BUSY, "false"),
        ] {
            pool.set(knob, variables.text_of(knob.key).unwrap_or(default))?;
        }
        read_sweep(variables, &mut pool);
        read_idle_config(variables, &mut pool)?;
        read_pool_config(variables, &mut pool)?;
        definitions.insert(&name, pool.stated);
        definitions.place(name.clone(), placement.clone());
        if variables.text_of("enable_organization_runners") != Some("true") {
            definitions.add_machines(&format!("{PER_REPOSITORY}{name}"), []);
        }
    }
    Ok(definitions)
}

/// Starts the name of a list that only marks an entry whose runners are each one repository's.
const PER_REPOSITORY: &str = "terraform, per repository: ";

fn read_sweep(variables: &HclValue, pool: &mut Definition<'_>) {
    let Some(text) = variables.text_of("scale_down_schedule_expression") else {
        return;
    };
    let rate = text
        .strip_prefix("rate(")
        .and_then(|rate| rate.strip_suffix(')')?.parse::<Span>().ok());
    let beat = || {
        let (minutes, hours) = Cron::parse(text, CronStyle::Aws).ok()?.as_beat()?;
        let is_always = hours
            .stretches(chrono_tz::UTC)
            .ok()?
            .first()?
            .is_whole_week();
        is_always.then(|| Span::MINUTE * minutes.into())
    };
    let interval = rate
        .or_else(beat)
        .filter(|&interval| interval >= Span::MINUTE);
    pool.stated
        .state(&fact::SCAN_INTERVAL, interval.map(Setting::Length));
    if interval.is_none() {
        pool.cannot_replay(format!(
            "the sweep's schedule {} has no steady beat",
            quoted(text)
        ));
    }
}

/// The first entry that matches wins, so they are taken from the last.
fn read_idle_config(variables: &HclValue, pool: &mut Definition<'_>) -> Result<(), Stop> {
    pool.set(&IDLE_COUNT, 0)?;
    for entry in variables.items_of(IDLE_COUNT.key).iter().rev() {
        let text = |key| entry.text_of(key).unwrap_or_default();
        let zone = pool.zone("timeZone", text("timeZone"))?;
        let hours = pool.hours(text("cron"), CronStyle::SecondFirst, zone);
        pool.set_during(&IDLE_COUNT, text("idleCount"), &hours)?;
        let eviction = entry.text_of(knobs::EVICTION.key);
        pool.set(&knobs::EVICTION, eviction.unwrap_or(knobs::OLDEST_FIRST))?;
    }
    Ok(())
}

/// Each entry fires by itself, so where two overlap, the larger holds.
fn read_pool_config(variables: &HclValue, pool: &mut Definition<'_>) -> Result<(), Stop> {
    let mut entries: Vec<&HclValue> = variables.items_of(POOL_SIZE.key).iter().collect();
    entries.sort_by_key(|entry| {
        entry
            .text_of("size")
            .and_then(|size| size.parse::<u32>().ok())
    });
    let mut beats = BTreeSet::new();
    for entry in entries {
        const ZONE: &str = "schedule_expression_timezone";
        let zone = pool.zone(ZONE, entry.text_of(ZONE).unwrap_or("UTC"))?;
        let text = entry.text_of("schedule_expression").unwrap_or_default();
        let size = entry.text_of("size").unwrap_or_default();
        let Some(cron) = pool.cron(text, CronStyle::Aws) else {
            continue;
        };
        let (minutes, cron) = cron.as_beat().unwrap_or((1, cron));
        beats.insert(minutes);
        match cron.stretches(zone) {
            Ok(hours) => pool.set_during(&POOL_SIZE, size, &hours)?,
            Err(why) => pool.cannot_replay(format!("{} {why}", quoted(text))),
        }
        pool.set(&knobs::POOL_INTERVAL, minutes)?;
    }
    if beats.len() > 1 {
        pool.cannot_replay("the entries of pool_config fire at different beats");
    }
    Ok(())
}

/// The one entry whose runners have all the labels that the pool's jobs ask for.
pub(super) fn entry_of(definitions: &Definitions, pool: &str) -> Option<String> {
    let serves = |name: &&str| {
        let mut asked = members(pool).flat_map(|labels| labels.split(LABEL_JOINER));
        let has = |own: &str, label: &str| {
            own.split(LABEL_JOINER).any(|own| own == label)
                || label.strip_prefix(GROUP) == Some("default") && !own.contains(GROUP)
        };
        name.strip_prefix(LABELS)
            .is_some_and(|own| asked.all(|label| has(own, label)))
    };
    let mut serving = definitions.names().filter(serves);
    serving
        .next()
        .filter(|_| serving.next().is_none())
        .map(str::to_owned)
}

/// The pools that one entry serves become one.
pub(super) fn give_pools_their_entries(
    records: &mut Records,
    definitions: &mut Definitions,
) -> Vec<String> {
    let entries: Vec<String> = definitions
        .names()
        .filter(|name| name.starts_with(LABELS))
        .map(str::to_owned)
        .collect();
    if entries.is_empty() {
        return Vec::new();
    }
    records.join_pools(served(records, definitions).into_values());
    let (served, mut notes) = (served(records, definitions), Vec::new());
    for entry in entries {
        let Some(&pool) = served.get(&entry).and_then(BTreeSet::first) else {
            notes.push(format!(
                "the .tfvars file's {entry} match no pool of EC2 runners, so their settings are \
                 not used"
            ));
            continue;
        };
        let runs = crate::record::part(&records.runs, |run| run.pool, pool).iter();
        let origins =
            runs.filter_map(|run| crate::record::Origin::find(&records.origins, run.task));
        let repositories: BTreeSet<_> = origins.map(|origin| origin.repository).collect();
        let is_split = repositories.len() > 1
            && definitions
                .machines(&format!("{PER_REPOSITORY}{entry}"))
                .is_some();
        definitions.lend(
            &entry,
            &records.names[pool],
            is_split.then_some(
                "Its jobs are from several repositories, and without enable_organization_runners \
             each has runners of its own. For advice, give one repository's jobs at a time, \
             with the records of only its own machines, which their tag ghr:Owner names.",
            ),
        );
    }
    notes
}

fn served(records: &Records, definitions: &Definitions) -> BTreeMap<String, BTreeSet<PoolId>> {
    let mut served: BTreeMap<String, BTreeSet<PoolId>> = BTreeMap::new();
    for runs in records.runs.chunk_by(|a, b| a.pool == b.pool) {
        let is_on_ec2 = || {
            runs.iter().any(|run| {
                crate::systems::cloud::instance_id_in(&records.names[run.worker]).is_some()
            })
        };
        if let Some(entry) =
            entry_of(definitions, &records.names[runs[0].pool]).filter(|_| is_on_ec2())
        {
            served.entry(entry).or_default().insert(runs[0].pool);
        }
    }
    served
}
