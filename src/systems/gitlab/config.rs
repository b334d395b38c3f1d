//! Today's settings from a manager's `config.toml`.

use chrono_tz::Tz;
use toml_edit::{DocumentMut, Item, Table};

use super::{CONCURRENT, JOB_LIMIT, autoscaler, machine};
use crate::config::{Definitions, Placement};
use crate::fact;
use crate::knob::{Knob, Setting, When};
use crate::record::{Span, SystemName};
use crate::source::fault::Stop;
use crate::source::format::ConfigFormat;
use crate::systems::cron::CronStyle;
use crate::systems::definition::Definition;

/// Starts the name of a list that holds the start of one pool's token.
const TOKEN_OF: &str = "gitlab token of ";
/// The log shows up to 9 letters of a token, after a prefix of up to 8.
const TOKEN_START: usize = 17;

pub(super) const FORMAT: ConfigFormat = ConfigFormat {
    name: "GitLab Runner config.toml",
    recognises: |head| {
        head.lines()
            .any(|line| line.trim_start().to_lowercase().starts_with("[[runners]]"))
    },
    read,
};

/// Where one executor's settings are written, within a `[[runners]]` section.
pub(super) struct Executor {
    pub system: SystemName,
    /// The table that holds its settings, and the list in that of those with hours.
    pub section: &'static str,
    pub list: &'static str,
    pub periods_key: &'static str,
    pub zone_key: &'static str,
    pub crons: CronStyle,
    /// Those in the section. One that it leaves out is 0.
    pub plain: &'static [&'static Knob],
    /// Each entry of the list sets all of these, and one that it leaves out is 0.
    pub scheduled: &'static [&'static Knob],
    /// The section itself has those too, for the hours that no entry covers.
    pub has_base_in_section: bool,
}

impl Executor {
    pub fn of(runner: &Table) -> Option<&'static Executor> {
        match get(runner, "executor")?.as_str()? {
            "docker+machine" | "docker-ssh+machine" => Some(&machine::EXECUTOR),
            "docker-autoscaler" | "instance" => Some(&autoscaler::EXECUTOR),
            _ => None,
        }
    }

    /// Whether its entries for some hours can set this.
    pub fn schedules(&self, knob: &Knob) -> bool {
        self.scheduled.iter().any(|own| own.is_same_as(knob))
    }

    /// Its section of a runner, as if written under headers, and whether any of it is inline.
    fn section_of(&self, runner: &Table) -> (Table, bool) {
        let written = get(runner, self.section).cloned().unwrap_or_default();
        let is_inline = written.is_value();
        let mut section = written.into_table().unwrap_or_default();
        let list = get(&section, self.list).filter(|list| list.is_value());
        let Some(list) = list.cloned() else {
            return (section, is_inline);
        };
        let entries = list.into_array_of_tables().unwrap_or_default();
        section.insert(&spelled(&section, self.list), Item::ArrayOfTables(entries));
        (section, true)
    }

    /// `None` for an entry that follows the manager's own clock.
    fn zone_name(&self, entry: &Table) -> Option<String> {
        text(entry, self.zone_key).filter(|zone| zone != "Local" && !zone.is_empty())
    }

    /// The hours in which an entry holds. One with no periods always does.
    pub fn hours(&self, entry: &Table, pool: &mut Definition<'_>) -> Result<Vec<When>, Stop> {
        let zone = match self.zone_name(entry) {
            Some(zone) => pool.zone(self.zone_key, &zone)?,
            None => Tz::UTC,
        };
        let Some(periods) = get(entry, self.periods_key).and_then(Item::as_array) else {
            return Ok(vec![When::whole_week(zone)]);
        };
        Ok(periods
            .iter()
            .flat_map(|cron| pool.hours(cron.as_str().unwrap_or_default(), self.crons, zone))
            .collect())
    }
}

/// The parser's own message would quote the line, which may hold a token.
pub(super) fn parse(text: &str) -> Result<DocumentMut, Stop> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        let before = error
            .span()
            .and_then(|place| text.get(..place.start))
            .unwrap_or_default();
        Stop::at(
            before.matches('\n').count() as u64 + 1,
            format!("is not valid TOML: {}", error.message().trim()),
        )
    })
}

/// A key as a table has it. The runner matches keys whatever their case.
pub(super) fn spelled(table: &Table, key: &str) -> String {
    let alike = table
        .iter()
        .map(|(own, _)| own)
        .filter(|own| own.eq_ignore_ascii_case(key));
    alike.last().unwrap_or(key).to_owned()
}

pub(super) fn get<'a>(table: &'a Table, key: &str) -> Option<&'a Item> {
    table.get(&spelled(table, key))
}

pub(super) fn tables<'a>(table: &'a Table, key: &str) -> impl Iterator<Item = &'a Table> + use<'a> {
    get(table, key)
        .and_then(Item::as_array_of_tables)
        .into_iter()
        .flatten()
}

/// A text, or any other value as it is written.
pub(super) fn text(table: &Table, key: &str) -> Option<String> {
    let value = get(table, key)?.as_value()?;
    let number = value.as_integer().map(|whole| whole.to_string());
    Some(
        value
            .as_str()
            .map(str::to_owned)
            .or(number)
            .unwrap_or_else(|| value.clone().decorated("", "").to_string()),
    )
}

/// In the spelling that a knob takes. One with a unit is a Go duration, where a bare number is
/// nanoseconds.
pub(super) fn value(table: &Table, knob: &Knob) -> Option<String> {
    let written = text(table, knob.key)?;
    let length = match written.parse::<f64>() {
        _ if knob.suffix.is_empty() => None,
        Ok(nanoseconds) => Some(nanoseconds / 1e9),
        Err(_) => go_duration(&written).map(Span::as_secs),
    };
    Some(length.map_or(written, |seconds| seconds.to_string()))
}

/// As `2h39m12.88s`.
pub(super) fn go_duration(text: &str) -> Option<Span> {
    const UNITS: [(&str, f64); 7] = [
        ("ns", 1e-9),
        ("us", 1e-6),
        ("µs", 1e-6),
        ("ms", 1e-3),
        ("s", 1.0),
        ("m", 60.0),
        ("h", 3600.0),
    ];
    let is_digit = |letter: char| letter.is_ascii_digit() || letter == '.';
    let numbers = text
        .split(|letter| !is_digit(letter))
        .filter(|number| !number.is_empty());
    let mut units = text.split(is_digit).filter(|unit| !unit.is_empty());
    let part = |number: &str| {
        let unit = units.next()?;
        Some(number.parse::<f64>().ok()? * UNITS.iter().find(|(name, _)| *name == unit)?.1)
    };
    let seconds: f64 = numbers.map(part).sum::<Option<f64>>()?;
    Some(Span::from_secs(seconds))
        .filter(|&length| text.starts_with(is_digit) && length <= Span::LONGEST)
}

/// How a runner's section is written.
#[derive(Clone, Copy, Default)]
pub(super) struct Layout {
    /// It has tables for some hours, even if they change nothing today.
    pub has_periods: bool,
    pub form: Form,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Form {
    #[default]
    Headed,
    /// Its keys are written as `machine.IdleTime`, so a header would declare their table again.
    Dotted,
    /// It, or its list, is written in braces.
    Inline,
}

impl Layout {
    const NAMES: [&str; 6] = [
        "plain",
        "with periods",
        "dotted",
        "dotted, with periods",
        "inline",
        "inline, with periods",
    ];

    fn name(self) -> &'static str {
        Layout::NAMES[usize::from(self.has_periods) + 2 * self.form as usize]
    }

    pub fn of(placement: &Placement) -> Layout {
        let place = Layout::NAMES
            .iter()
            .position(|&name| Some(name) == placement.layout);
        place.map_or_else(Layout::default, |place| Layout {
            has_periods: place % 2 == 1,
            form: [Form::Headed, Form::Dotted, Form::Inline][place / 2],
        })
    }
}

pub(super) fn read(file: &str) -> Result<Definitions, Stop> {
    let (document, mut definitions) = (parse(file)?, Definitions::default());
    for runner in tables(&document, "runners") {
        let Some(name) = text(runner, "name") else {
            continue;
        };
        let token = text(runner, "token").unwrap_or_default();
        definitions.add_machines(
            &format!("{TOKEN_OF}{name}"),
            [token.chars().take(TOKEN_START).collect()],
        );
        let executor = Executor::of(runner);
        let mut pool = Definition::new(executor.map_or(super::NAME, |known| known.system), file);
        if let Some(most) = text(&document, CONCURRENT.key) {
            pool.set(&CONCURRENT, most)?;
            let sharers = tables(&document, "runners").filter_map(|other| text(other, "name"));
            pool.stated.shared_limit = Some((CONCURRENT.key, sharers.collect()));
        }
        let Some(executor) = executor else {
            pool.set(
                &JOB_LIMIT,
                text(runner, JOB_LIMIT.key).unwrap_or("0".into()),
            )?;
            definitions.insert(&name, pool.stated);
            continue;
        };
        let interval = get(&document, "check_interval").and_then(Item::as_integer);
        let interval = interval
            .filter(|seconds| (1..3600).contains(seconds))
            .map(Span::secs);
        pool.stated
            .state(&fact::PASS_INTERVAL, interval.map(Setting::Length));
        let (section, is_inline) = executor.section_of(runner);
        let section = &section;
        for &knob in executor.plain {
            let written = value(section, knob).or(value(runner, knob));
            pool.set(knob, written.unwrap_or("0".into()))?;
        }
        if let Some(slots) = text(section, "capacity_per_instance") {
            pool.set_slots("capacity_per_instance", &slots)?;
        }
        read_schedule(executor, section, &mut pool)?;
        autoscaler::read_preemption(section, &mut pool)?;
        let layout = Layout {
            has_periods: tables(section, executor.list).next().is_some(),
            form: match () {
                _ if is_inline => Form::Inline,
                _ if section.is_dotted() => Form::Dotted,
                _ => Form::Headed,
            },
        };
        let placement = Placement {
            layout: Some(layout.name()),
            ..Placement::default()
        };
        definitions.place(name.clone(), placement);
        definitions.insert(&name, pool.stated);
    }
    Ok(definitions)
}

/// The last entry that matches wins.
fn read_schedule(
    executor: &Executor,
    section: &Table,
    pool: &mut Definition<'_>,
) -> Result<(), Stop> {
    let mut entries = Vec::new();
    for entry in tables(section, executor.list) {
        let hours = executor.hours(entry, pool)?;
        if executor.zone_name(entry).is_none() && !hours.iter().all(|when| when.is_whole_week()) {
            pool.cannot_replay(format!(
                "a period has no {}, so it follows the manager's own clock, whose zone is not known \
                 until you add that key",
                executor.zone_key
            ));
        }
        entries.push((entry, hours));
    }
    for &knob in executor.scheduled {
        let of = |table: &Table| value(table, knob).unwrap_or("0".into());
        let mut base = if executor.has_base_in_section {
            of(section)
        } else {
            "0".into()
        };
        let mut is_flat = true;
        pool.set(knob, &base)?;
        for (entry, hours) in &entries {
            let is_always = hours.iter().any(|when| when.is_whole_week());
            // Until one differs from the base, there is no schedule to tell of.
            if is_always || !is_flat || of(entry) != base {
                pool.set_during(knob, of(entry), hours)?;
                is_flat = is_always;
            }
            base = if is_always { of(entry) } else { base };
        }
    }
    Ok(())
}

/// The pool whose token has these letters near its start.
pub(super) fn pool_of_token<'a>(definitions: &'a Definitions, short: &str) -> Option<&'a str> {
    let has_it = |list: &&str| {
        definitions
            .machines(list)
            .is_some_and(|tokens| tokens.iter().any(|token| token.contains(short)))
    };
    definitions
        .machine_lists()
        .filter(has_it)
        .find_map(|list| list.strip_prefix(TOKEN_OF))
}
