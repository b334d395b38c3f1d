//! Advice as lines for `config.toml`, and as an edit of it.

use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, Value};

use super::config::{self, Executor, FORMAT, Form, Layout, spelled};
use crate::advice::{ConfigFile, Edit, Editor, Harmless, Revision, Snippet};
use crate::config::Placement;
use crate::knob::{Knob, Setting, When};
use crate::replay::Settings;
use crate::systems::cron::{CronStyle, day_field, hour_field};
use crate::systems::definition::Definition;

pub(super) const FILE: ConfigFile = ConfigFile {
    name: FORMAT.name,
    recognises: FORMAT.recognises,
    check: |text| config::read(text).map(drop),
    edit: |text, pools| {
        Editor {
            read: config::read,
            entry: Editor::by_name,
            drafts,
        }
        .edit(text, pools)
    },
    harmless: Harmless {
        parts: r"(?i)^\s*\[+runners[a-z_.]*\]+|\b(periods|timezone) *=|^\s*(machine|autoscaler)\.",
        hosts: None,
    },
};

pub(super) fn snippet(
    executor: &Executor,
    edits: &[Edit],
    advised: &Settings,
    placement: &Placement,
) -> Snippet {
    let (mut runner, layout) = (Table::new(), Layout::of(placement));
    revise(&mut runner, executor, edits, advised, true);
    if let Some(section) = runner
        .get_mut(executor.section)
        .and_then(Item::as_table_mut)
    {
        section.set_dotted(layout.form == Form::Dotted);
    }
    let mut document = DocumentMut::new();
    document["runners"] = Item::ArrayOfTables([runner].into_iter().collect());
    let (section, list) = (executor.section, executor.list);
    let is_scheduled = |edit: &Edit| executor.schedules(edit.knob);
    let of_tables = match document.to_string().contains(executor.periods_key) {
        true => format!(
            ". The {list} tables take the place of any that it has, and go after its last key"
        ),
        false if layout.has_periods && edits.iter().any(is_scheduled) => {
            format!(
                ". Take away all its [[runners.{section}.{list}]] tables, which would override it"
            )
        }
        false => String::new(),
    };
    let first = match layout.form {
        Form::Inline => ", once you have written its inline tables under headers of their own",
        _ => "",
    };
    let place = format!("the pool's [[runners]] section of config.toml{first}{of_tables}");
    let text = if edits.is_empty() {
        String::new()
    } else {
        // Pasted, its header would start another runner.
        document
            .to_string()
            .replacen("[[runners]]", "", 1)
            .trim_start()
            .to_owned()
    };
    Snippet::new(&place, "toml", text)
}

fn drafts(revision: &Revision<'_>) -> Vec<String> {
    let draft = |replaces_list| {
        let mut document = config::parse(revision.text).ok()?;
        let key = spelled(&document, "runners");
        let mut runners = document.get_mut(&key)?.as_array_of_tables_mut()?.iter_mut();
        let runner = runners
            .find(|runner| config::text(runner, "name").as_deref() == Some(revision.entry))?;
        revise(
            runner,
            Executor::of(runner)?,
            revision.edits,
            revision.wanted,
            replaces_list,
        );
        drop(runners);
        let text = document.to_string();
        Some(if revision.text.contains("\r\n") {
            text.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            text
        })
    };
    [false, true].into_iter().filter_map(draft).collect()
}

/// Unless `replaces_list`, the entries keep their hours, and only their values change.
fn revise(
    runner: &mut Table,
    executor: &Executor,
    edits: &[Edit],
    wanted: &Settings,
    replaces_list: bool,
) {
    let (of_runner, of_section): (Vec<&Edit>, Vec<&Edit>) =
        edits.iter().partition(|edit| edit.knob.place.is_empty());
    of_runner
        .iter()
        .for_each(|edit| set(runner, edit.knob, wanted.get(edit.knob)));
    if of_section.is_empty() {
        return;
    }
    let Some(section) = runner
        .entry(&spelled(runner, executor.section))
        .or_insert(toml_edit::table())
        .as_table_mut()
    else {
        return;
    };
    for edit in of_section
        .iter()
        .filter(|edit| executor.has_base_in_section || !executor.schedules(edit.knob))
    {
        set(section, edit.knob, wanted.get(edit.knob));
    }
    if !of_section.iter().any(|edit| executor.schedules(edit.knob)) {
        return;
    }
    let indent = indent_of(section);
    let list_key = spelled(section, executor.list);
    let mut list = section
        .get(&list_key)
        .and_then(Item::as_array_of_tables)
        .cloned()
        .unwrap_or_default();
    let first_hours = |entry: &Table| {
        executor
            .hours(entry, &mut Definition::new(executor.system, ""))
            .ok()?
            .first()
            .copied()
    };
    if replaces_list {
        list.retain(|entry| first_hours(entry).is_some_and(When::is_whole_week));
        add_entries(&mut list, executor, wanted, &indent);
    }
    for entry in list.iter_mut() {
        let Some(when) = first_hours(entry) else {
            continue;
        };
        for &knob in executor.scheduled {
            let value = wanted.during(knob, when);
            // One that is left out is 0, but a new entry says what its spare is in any case.
            if config::get(entry, knob.key).is_some()
                || knob.json(value).as_f64() != Some(0.0)
                || replaces_list && knob.is_spare
            {
                set(entry, knob, value);
            }
        }
    }
    match list.is_empty() {
        true => drop(section.remove(&list_key)),
        false => section[&list_key] = Item::ArrayOfTables(list),
    }
}

/// The entry for all hours comes first, as the last that matches wins.
fn add_entries(list: &mut ArrayOfTables, executor: &Executor, wanted: &Settings, indent: &str) {
    let always = (list.is_empty() && !executor.has_base_in_section)
        .then_some(When::whole_week(chrono_tz::UTC));
    let mut hours: Vec<When> = Vec::new();
    for when in always
        .into_iter()
        .chain(wanted.periods.iter().map(|period| period.when))
    {
        hours.extend((!hours.contains(&when)).then_some(when));
    }
    for when in hours {
        let cron = format!("* {} * * {}", hour_field(when), day_field(when.days));
        let cron = if executor.crons == CronStyle::YearLast {
            format!("* {cron} *")
        } else {
            cron
        };
        let mut entry = Table::new();
        entry.decor_mut().set_prefix(format!("\n{indent}"));
        let inner = if indent.is_empty() {
            String::new()
        } else {
            format!("{indent}  ")
        };
        let (periods, zone) = (Array::from_iter([cron]), when.zone.to_string());
        insert(&mut entry, executor.periods_key, periods.into(), &inner);
        insert(&mut entry, executor.zone_key, zone.into(), &inner);
        list.push(entry);
    }
}

fn set(table: &mut Table, knob: &Knob, value: Setting) {
    if config::value(table, knob).is_some_and(|written| knob.parse(&written) == Ok(value)) {
        return;
    }
    let written = knob.written(&knob.json(value));
    let mut new: Value = match written.parse::<Value>() {
        // Its fractions must be written as such.
        Ok(_) if let Setting::Number(number) = value => number.into(),
        Ok(bare) => bare,
        Err(_) => written.into(),
    };
    match table
        .get_mut(&spelled(table, knob.key))
        .and_then(Item::as_value_mut)
    {
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => insert(table, knob.key, new, &indent_of(table)),
    }
}

fn insert(table: &mut Table, key: &str, mut value: Value, indent: &str) {
    value.decor_mut().clear();
    table.insert(key, Item::Value(value));
    if let Some(mut key) = table.key_mut(key) {
        key.leaf_decor_mut().set_prefix(indent);
    }
}

/// That of its first value.
fn indent_of(table: &Table) -> String {
    let first = table
        .iter()
        .find(|(_, item)| item.is_value())
        .and_then(|(key, _)| table.key(key));
    let before = first
        .and_then(|key| key.leaf_decor().prefix()?.as_str())
        .unwrap_or_default();
    before.rsplit('\n').next().unwrap_or_default().to_owned()
}
