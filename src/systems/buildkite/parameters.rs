//! The stack's parameters, as CloudFormation's parameter file or `describe-stacks` lists them.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstRootNode};
use serde_json::json;

use super::knobs::{self, MIN_SIZE};
use super::version::{self, Scaler};
use crate::advice::{ConfigFile, Edit, Editor, Harmless, Revision, Snippet};
use crate::config::Definitions;
use crate::knob::{Days, MINUTES_A_DAY, When};
use crate::replay::Settings;
use crate::source::fault::Stop;
use crate::source::format::ConfigFormat;
use crate::systems::cron::{Cron, CronStyle, day_field};
use crate::systems::definition::Definition;

pub(super) const FORMAT: ConfigFormat = ConfigFormat {
    name: "Buildkite stack's parameter file",
    recognises: |head| {
        // An account's other stacks may come first.
        let lists_stacks = head.contains("\"Stacks\"") && head.contains("\"StackName\"");
        let has_parameters = head.contains("\"ParameterKey\"") && head.contains("\"Buildkite");
        (lists_stacks || has_parameters) && !head.contains("\"eventSource\"")
    },
    read,
};

pub(super) const FILE: ConfigFile = ConfigFile {
    name: FORMAT.name,
    recognises: FORMAT.recognises,
    check: |text| read(text).map(drop),
    edit: |text, pools| {
        Editor {
            read,
            entry: Editor::by_name,
            drafts,
        }
        .edit(text, pools)
    },
    harmless: Harmless {
        parts: r#""(Parameters|ParameterKey|ParameterValue|EnableScheduledScaling|ScheduleTimezone|Scale(Up|Down)(MinSize|Schedule))""#,
        hosts: None,
    },
};

pub(super) const QUEUE: &str = "BuildkiteQueue";
const SCHEDULE: [&str; 4] = [
    "ScaleUpSchedule",
    "ScaleUpMinSize",
    "ScaleDownSchedule",
    "ScaleDownMinSize",
];
/// What the stack does where a parameter is left out. The cooldown's depends on the version.
const DEFAULTS: [(&str, &str); 7] = [
    (QUEUE, "default"),
    ("ScaleInIdlePeriod", "600"),
    ("BuildkiteTerminateInstanceAfterJob", "false"),
    ("MinSize", "0"),
    ("MaxSize", "10"),
    ("InstanceBuffer", "0"),
    ("AgentsPerInstance", "1"),
];
/// Each with the value that turns on a way of scaling which is not replayed.
const UNMODELLED: [(&str, &str); 3] = [
    ("ScaleOutForWaitingJobs", "true"),
    ("DisableScaleIn", "false"),
    ("ScalerEnableExperimentalElasticCIMode", "true"),
];

#[cfg(feature = "collect")]
pub(super) fn is_read(key: &str) -> bool {
    let listed = DEFAULTS.iter().chain(&UNMODELLED).map(|&(key, _)| key);
    let of_schedule = SCHEDULE.into_iter().chain([
        "EnableScheduledScaling",
        "ScheduleTimezone",
        version::PARAMETER,
    ]);
    listed
        .chain(of_schedule)
        .chain(knobs::ALL.iter().map(|knob| knob.key))
        .any(|own| own == key)
}

/// One stack's list of parameters.
struct Stack(CstArray);

impl Stack {
    fn all_in(root: &CstRootNode) -> Vec<Stack> {
        let listed = root
            .object_value()
            .and_then(|top| top.array_value("Stacks"));
        let listed = listed
            .iter()
            .flat_map(CstArray::elements)
            .filter_map(|stack| stack.as_object());
        let lists = listed
            .chain(root.object_value())
            .filter_map(|stack| stack.array_value("Parameters"));
        let is_of_buildkite = |stack: &Stack| {
            stack.0.elements().iter().any(|one| {
                field(one, "ParameterKey").is_some_and(|key| key.starts_with("Buildkite"))
            })
        };
        lists
            .chain(root.array_value())
            .map(Stack)
            .filter(is_of_buildkite)
            .collect()
    }

    fn parameter(&self, key: &str) -> Option<CstNode> {
        self.0
            .elements()
            .into_iter()
            .rfind(|one| field(one, "ParameterKey").as_deref() == Some(key))
    }

    fn get(&self, key: &str) -> Option<String> {
        match self.parameter(key) {
            // `UsePreviousValue` leaves it unknown.
            Some(parameter) => field(&parameter, "ParameterValue"),
            None => DEFAULTS
                .iter()
                .find(|(own, _)| *own == key)
                .map(|(_, value)| value.to_string()),
        }
    }

    fn is(&self, key: &str, value: &str) -> bool {
        self.get(key)
            .is_some_and(|own| own.eq_ignore_ascii_case(value))
    }

    fn scaler(&self) -> Option<Scaler> {
        // The list is the value of a property of the stack.
        let stack = self.0.parent().and_then(|property| property.parent());
        let description = stack.and_then(|stack| field(&stack.into(), "Description"));
        Scaler::of(
            self.get(version::PARAMETER).as_deref(),
            description.as_deref(),
        )
    }

    fn queue(&self) -> String {
        self.get(QUEUE).unwrap_or_default()
    }

    fn set(&self, key: &str, value: &str) {
        let written = self
            .parameter(key)
            .and_then(|one| one.as_object()?.get("ParameterValue"));
        match written {
            Some(_) if self.is(key, value) => {}
            Some(written) => written.set_value(value.into()),
            None => {
                let pairs = [("ParameterKey", key), ("ParameterValue", value)];
                let fields = pairs.map(|(key, text)| (key.to_owned(), text.into()));
                // At the end it would add a comma to another's line, which a diff would then show.
                self.0.insert(0, CstInputValue::Object(fields.into()));
            }
        }
    }
}

fn field(object: &CstNode, key: &str) -> Option<String> {
    let value = object.as_object()?.get(key)?.value()?;
    Some(
        value
            .as_string_lit()
            .and_then(|text| text.decoded_value().ok())
            .unwrap_or_else(|| value.to_string()),
    )
}

fn parse(text: &str) -> Result<CstRootNode, Stop> {
    // This parser has no limit on nesting, and the usual one has.
    serde_json::from_str::<serde_json::Value>(text).map_err(|error| {
        Stop::at(
            error.line() as u64,
            "the JSON is not valid: export it again",
        )
    })?;
    CstRootNode::parse(text, &ParseOptions::default())
        .map_err(|error| Stop::at(error.line_display() as u64, error.kind().to_string()))
}

fn read(text: &str) -> Result<Definitions, Stop> {
    let (root, mut definitions) = (parse(text)?, Definitions::default());
    for stack in Stack::all_in(&root) {
        let mut pool = Definition::new(super::NAME, text);
        for knob in &knobs::ALL {
            if let Some(value) = stack.get(knob.key) {
                pool.set(knob, value)?;
            }
        }
        if let Some(scaler) = stack.scaler() {
            pool.set(&knobs::REPLACES_SILENT, scaler.replaces_silent)?;
            if let Some(is_fixed) = scaler.has_fixed_buffer {
                pool.set(&knobs::FIXED_BUFFER, is_fixed)?;
            }
        }
        if let Some(agents) = stack.get("AgentsPerInstance") {
            pool.set_slots("AgentsPerInstance", &agents)?;
        }
        for (key, value) in UNMODELLED
            .into_iter()
            .filter(|(key, value)| stack.is(key, value))
        {
            pool.cannot_replay(format!(
                "{key} is {value}, which changes the scaler's rule in a way that is not replayed"
            ));
        }
        if stack.is("EnableScheduledScaling", "true") {
            read_schedule(&stack, &mut pool)?;
        }
        definitions.insert(&stack.queue(), pool.stated);
    }
    if definitions.is_empty() {
        definitions
            .warnings
            .insert("lists no stack of Buildkite's: check the account and the region".into());
    }
    Ok(definitions)
}

fn read_schedule(stack: &Stack, pool: &mut Definition<'_>) -> Result<(), Stop> {
    let [Some(up), Some(peak), Some(down), Some(base)] = SCHEDULE.map(|key| stack.get(key)) else {
        pool.cannot_replay(format!(
            "scheduled scaling is on without all of {}, which `describe-stacks` would list",
            SCHEDULE.join(", ")
        ));
        return Ok(());
    };
    let zone = pool.zone(
        "ScheduleTimezone",
        &stack.get("ScheduleTimezone").unwrap_or("UTC".into()),
    )?;
    let (Some(up), Some(down)) = (
        pool.cron(&up, CronStyle::Plain),
        pool.cron(&down, CronStyle::Plain),
    ) else {
        return Ok(());
    };
    pool.set(&MIN_SIZE, base)?;
    pool.set_during(&MIN_SIZE, peak, &between(up, down, zone))
}

/// The time from each firing of `up` to the next of `down`.
fn between(up: Cron, down: Cron, zone: chrono_tz::Tz) -> Vec<When> {
    let (mut is_up, mut week) = (false, [[false; MINUTES_A_DAY as usize]; 7]);
    // The first week finds the state in which the second begins.
    for day in (0..7).chain(0..7) {
        for minute in 0..MINUTES_A_DAY {
            is_up = (is_up || up.matches(day, minute)) && !down.matches(day, minute);
            week[day][usize::from(minute)] = is_up;
        }
    }
    When::all_that(|day, minute| week[day][usize::from(minute)], zone)
}

fn instant(minute: u16, days: Days) -> String {
    let days = if minute == MINUTES_A_DAY {
        days.a_day_later()
    } else {
        days
    };
    format!(
        "{} {} * * {}",
        minute % 60,
        minute / 60 % 24,
        day_field(days).to_uppercase()
    )
}

/// The parameters to set. Unless `moves_hours`, any schedule keeps the hours that it has.
fn values(
    edits: &[Edit],
    wanted: &Settings,
    had_schedule: bool,
    moves_hours: bool,
) -> Vec<(&'static str, String)> {
    let plain = edits.iter().filter(|edit| edit.when.is_none());
    let mut values: Vec<_> = plain
        .map(|edit| (edit.knob.key, edit.value.clone()))
        .collect();
    if !edits.iter().any(|edit| edit.knob.is_same_as(&MIN_SIZE)) {
        return values;
    }
    let (Some(first), Some(last)) = (wanted.periods.first(), wanted.periods.last()) else {
        values.extend(had_schedule.then(|| ("EnableScheduledScaling", "false".into())));
        return values;
    };
    values.extend([
        ("EnableScheduledScaling", "true".into()),
        (
            "ScaleUpMinSize",
            first.value.count().unwrap_or(0).to_string(),
        ),
        ("ScaleDownMinSize", wanted.count(&MIN_SIZE).to_string()),
    ]);
    if moves_hours {
        values.extend([
            ("ScaleUpSchedule", instant(first.when.from, first.when.days)),
            (
                "ScaleDownSchedule",
                instant(last.when.until, last.when.days),
            ),
            ("ScheduleTimezone", first.when.zone.to_string()),
        ]);
    }
    values
}

fn drafts(revision: &Revision<'_>) -> Vec<String> {
    let draft = |moves_hours| {
        let root = parse(revision.text).ok()?;
        let stack = Stack::all_in(&root)
            .into_iter()
            .find(|stack| stack.queue() == revision.entry)?;
        for (key, value) in values(
            revision.edits,
            revision.wanted,
            stack.is("EnableScheduledScaling", "true"),
            moves_hours,
        ) {
            stack.set(key, &value);
        }
        Some(root.to_string())
    };
    [false, true].into_iter().filter_map(draft).collect()
}

pub(super) fn snippet(edits: &[Edit], advised: &Settings) -> Snippet {
    let line = |(key, value)| format!("{}", json!({"ParameterKey": key, "ParameterValue": value}));
    // A schedule that is not replaced must be turned off, and doing so is harmless where there is
    // none.
    let lines: Vec<String> = values(edits, advised, true, true)
        .into_iter()
        .map(line)
        .collect();
    let text = if lines.is_empty() {
        String::new()
    } else {
        lines.join(",\n") + "\n"
    };
    Snippet::new(
        "the stack's parameter file, where an item may take several lines; then update the stack",
        "json",
        text,
    )
}
