//! Each thing that can be said of a pool is a field: both a flag and a key of the config file.

use std::sync::LazyLock;

use globset::{Glob, GlobMatcher};

use super::stated::{Assignments, Claim, Selector, Stated};
use crate::knob::{Assignment, Domain, Knob, shared};
use crate::record::Span;
use crate::systems::{replayable, stoppers};

const BILLING: &str = "Billing";
const FACTS: &str = "Facts about a pool (worked out from its history unless given)";
const TODAY: &str = "Today's settings (worked out from the history unless given)";
const TRY: &str = "Settings to try (those not given stay as they are today)";
const ADVICE: &str = "Advice";

/// More tasks at once than any machine has cores for.
pub(crate) const MOST_SLOTS: u32 = 4096;

type Setter<T> = Box<dyn Fn(&mut T, &str) -> Result<(), String> + Send + Sync>;

pub(crate) struct PoolField<T> {
    pub name: String,
    pub heading: &'static str,
    pub about: &'static str,
    pub shape: Shape,
    pub set: Setter<T>,
}

/// What a field takes.
#[derive(Clone)]
pub(crate) enum Shape {
    /// One value, which the help calls this.
    One(&'static str),
    /// Values that add up, in one list with commas or over several uses.
    Many(&'static str),
    /// One of some names, each with its line of help.
    Named(&'static str, Vec<(&'static str, &'static str)>),
    /// True where no value is given.
    Switch,
}

const DURATION: Shape = Shape::One("DURATION");

fn field<V: 'static>(
    name: &str,
    about: &'static str,
    shape: Shape,
    parse: fn(&str) -> Result<V, String>,
    place: fn(&mut Stated) -> &mut Option<V>,
) -> PoolField<Stated> {
    let set = move |stated: &mut Stated, text: &str| {
        parse(text).map(|value| *place(stated) = Some(value))
    };
    PoolField {
        name: name.into(),
        heading: "",
        about,
        shape,
        set: Box::new(set),
    }
}

fn under<T>(
    heading: &'static str,
    fields: impl IntoIterator<Item = PoolField<T>>,
) -> Vec<PoolField<T>> {
    fields
        .into_iter()
        .map(|field| PoolField { heading, ..field })
        .collect()
}

pub(crate) static STATED: LazyLock<Vec<PoolField<Stated>>> = LazyLock::new(|| {
    let mut today = settings("current-", "current", |stated: &mut Stated| {
        &mut stated.current
    });
    today.push(PoolField {
        name: "before".into(),
        heading: "",
        about: "For compare: a setting's value in the earlier period, where the logs do not \
                show it (repeatable)",
        shape: Shape::Many("KEY=VALUE"),
        set: Box::new(|stated, text| Assignment::parse(text).map(|one| stated.earlier.push(one))),
    });
    [
        under(BILLING, billing()),
        under(FACTS, facts()),
        under(TODAY, today),
        under(ADVICE, advice()),
    ]
    .into_iter()
    .flatten()
    .collect()
});

pub(crate) static CANDIDATE: LazyLock<Vec<PoolField<Assignments>>> = LazyLock::new(|| {
    under(
        TRY,
        settings("", "set", |candidate: &mut Assignments| candidate),
    )
});

fn billing() -> Vec<PoolField<Stated>> {
    vec![
        field(
            "price",
            "The price of one instance-hour; the config file can price by instance type",
            Shape::One("AMOUNT"),
            price,
            |stated| &mut stated.price,
        ),
        field(
            "unlogged",
            "Time billed for each instance that no log shows [default: 0s]",
            DURATION,
            str::parse,
            |stated| &mut stated.unlogged,
        ),
        field(
            "billing-minimum",
            "The least that an instance is billed for [default: 0s]",
            DURATION,
            str::parse,
            |stated| &mut stated.billing_minimum,
        ),
        field(
            "billing-unit",
            "Each life is rounded up to a multiple of this [default: 1s]",
            DURATION,
            a_second_or_more,
            |stated| &mut stated.billing_unit,
        ),
    ]
}

fn facts() -> Vec<PoolField<Stated>> {
    let workers = Shape::Named(
        "KIND",
        stoppers()
            .map(|stopper| (stopper.name, stopper.about))
            .collect(),
    );
    let claims = Shape::Named("ORDER", Claim::NAMED.map(|(name, _)| (name, "")).into());
    let systems = Shape::Named("NAME", replayable().map(|(name, _)| (name, "")).collect());
    vec![
        field(
            "system",
            "The system that plain tables come from",
            systems,
            |text| one_of(text, replayable()),
            |stated| &mut stated.software,
        ),
        field(
            "bootstrap",
            "First boot to first ready",
            DURATION,
            str::parse,
            |stated| &mut stated.bootstrap,
        ),
        field(
            "reboot",
            "A task's finish to the next ready; 0s for a pool that does not reboot",
            DURATION,
            str::parse,
            |stated| &mut stated.reboot,
        ),
        field(
            "cold-start",
            "Extra time that an instance's first task takes",
            DURATION,
            str::parse,
            |stated| &mut stated.cold_start,
        ),
        field(
            "worker",
            "How an idle worker comes to stop",
            workers,
            |text| one_of(text, stoppers().map(|stopper| (stopper.name, stopper))),
            |stated| &mut stated.worker,
        ),
        field(
            "launch-lag",
            "From the provisioner's request to the first boot",
            DURATION,
            str::parse,
            |stated| &mut stated.launch_lag,
        ),
        field(
            "pass-interval",
            "Time between the provisioner's passes",
            DURATION,
            a_second_or_more,
            |stated| &mut stated.pass_interval,
        ),
        field(
            "scan-interval",
            "Time between the provisioner's decisions on which workers to stop",
            DURATION,
            a_second_or_more,
            |stated| &mut stated.scan_interval,
        ),
        field(
            "stopping",
            "How long a stopped worker still counts against the cap",
            DURATION,
            str::parse,
            |stated| &mut stated.stopping,
        ),
        field(
            "claim",
            "Which idle instance gets a new task",
            claims,
            |text| one_of(text, Claim::NAMED),
            |stated| &mut stated.claim,
        ),
        field(
            "slots",
            "How many tasks an instance runs at once",
            Shape::One("N"),
            slots,
            |stated| &mut stated.slots,
        ),
        field(
            "hardware",
            "The machines are your own, so idle time costs capacity and not money",
            Shape::Switch,
            |text| one_of(text, [("true", true), ("false", false)]),
            |stated| &mut stated.hardware,
        ),
    ]
}

fn advice() -> Vec<PoolField<Stated>> {
    let vary = PoolField {
        name: "vary".into(),
        heading: "",
        about: "Search only these settings [default: those that are usual to change]",
        shape: Shape::Many("KEY,KEY"),
        set: Box::new(|stated: &mut Stated, key| {
            stated.vary.push(key.trim().to_owned());
            Ok(())
        }),
    };
    vec![
        vary,
        field(
            "min-history",
            "The least history to advise on [default: 20h]",
            DURATION,
            str::parse,
            |stated| &mut stated.min_history,
        ),
        field(
            "schedule-zone",
            "The time zone of any weekly schedule that is advised [default: that of today's \
             schedule, or UTC]",
            Shape::One("ZONE"),
            |text| {
                text.parse().map_err(|_| {
                    format!("`{text}` is no time zone: give one such as Europe/Berlin")
                })
            },
            |stated| &mut stated.schedule_zone,
        ),
        field(
            "max-extra-wait",
            "How much longer tasks may wait on average, in advice [default: 60s]",
            DURATION,
            str::parse,
            |stated| &mut stated.max_extra_wait,
        ),
        field(
            "wait-p95",
            "Advise the cheapest settings under which 95% of tasks wait no longer than this, even \
             if they cost more; it replaces --max-extra-wait",
            DURATION,
            str::parse,
            |stated| &mut stated.wait_p95,
        ),
        field(
            "choose",
            "Which option is the advice [default: balanced; with --wait-p95, cheapest]",
            Shape::Named(
                "OPTION",
                Selector::NAMED
                    .map(|(name, selector)| (name, selector.meaning()))
                    .into(),
            ),
            |text| one_of(text, Selector::NAMED),
            |stated| &mut stated.choose,
        ),
        field(
            "min-timeout",
            "Never advise an idle timeout shorter than this",
            DURATION,
            a_second_or_more,
            |stated| &mut stated.min_timeout,
        ),
        field(
            "max-extra-launches",
            "How many more launches advice may cause, as a share of today's, such as 50%",
            Shape::One("PERCENT"),
            rise,
            |stated| &mut stated.max_extra_launches,
        ),
    ]
}

/// A field named `by_key` for any setting, one for each shared knob, and one for the provisioner's
/// parameters.
fn settings<T: 'static>(
    prefix: &str,
    by_key: &str,
    place: fn(&mut T) -> &mut Assignments,
) -> Vec<PoolField<T>> {
    let any = PoolField {
        name: by_key.into(),
        heading: "",
        about: "A setting by its name in the pool's own system, in that system's unit (repeatable)",
        shape: Shape::Many("KEY=VALUE"),
        set: Box::new(move |stated, text| {
            Assignment::parse(text).map(|one| place(stated).settings.push(one))
        }),
    };
    let neutral = |knob: &'static Knob| PoolField {
        name: format!("{prefix}{}", knob.key),
        heading: "",
        about: knob.about,
        shape: match knob.domain {
            Domain::Length { .. } => DURATION,
            Domain::Count { .. } | Domain::Number { .. } => Shape::One("N"),
            Domain::Share => Shape::One("RATIO"),
            Domain::Flag => Shape::Switch,
            Domain::Choice(_) | Domain::Provisioner => Shape::One("NAME"),
        },
        set: Box::new(move |stated, text| {
            // As in every other flag, a length needs its unit.
            if knob.parse(text)?.length().is_some() {
                text.parse::<Span>()?;
            }
            place(stated).settings.push(Assignment::new(knob, text));
            Ok(())
        }),
    };
    let parameter = PoolField {
        name: format!("{prefix}parameter"),
        heading: "",
        about: "The provisioner's parameters, such as margin=50,decay=0.2",
        shape: Shape::Many("NAME=VALUE"),
        set: Box::new(move |stated, text| {
            Assignment::parse(text).map(|one| place(stated).parameters.push(one))
        }),
    };
    [any]
        .into_iter()
        .chain(shared::ALL.map(neutral))
        .chain([parameter])
        .collect()
}

fn one_of<V>(text: &str, named: impl IntoIterator<Item = (&'static str, V)>) -> Result<V, String> {
    let (names, values): (Vec<&str>, Vec<V>) = named.into_iter().unzip();
    let found = names.iter().zip(values).find(|(name, _)| **name == text);
    found
        .map(|(_, value)| value)
        .ok_or_else(|| format!("give one of {}", names.join(", ")))
}

pub(crate) fn a_second_or_more(text: &str) -> Result<Span, String> {
    Some(text.parse()?)
        .filter(|&span| span >= Span::SECOND)
        .ok_or_else(|| "the least is 1s".into())
}

pub(crate) fn slots(text: &str) -> Result<u32, String> {
    let slots = text
        .parse()
        .ok()
        .filter(|slots| (1..=MOST_SLOTS).contains(slots));
    slots.ok_or_else(|| format!("give a whole number from 1 to {MOST_SLOTS}"))
}

fn rise(text: &str) -> Result<f64, String> {
    let percent = text
        .strip_suffix('%')
        .and_then(|number| number.parse().ok());
    (percent.filter(|percent| (0.0..1e6).contains(percent)))
        .ok_or_else(|| "give a percentage with its sign, such as 50%".into())
}

pub(super) fn price(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|price| (0.0..1e9).contains(price))
        .ok_or_else(|| "give an amount such as 0.096".into())
}

/// A pool pattern, in which `*` also matches `/`.
pub(crate) fn glob(pattern: &str) -> Result<GlobMatcher, String> {
    Glob::new(pattern)
        .map(|glob| glob.compile_matcher())
        .map_err(|error| error.kind().to_string())
}
