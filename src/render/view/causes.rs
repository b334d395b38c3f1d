//! Why two periods differ.

use super::waits;
use crate::advice::{Cause, CauseKind, Difference, Side};
use crate::flaw::{Figure, Flaw, Spoil};
use crate::record::SystemName;
use crate::render::words::{self, count, figure, hours, money, seconds, signed};
use crate::render::{Block, Table};

pub(super) const TERMS: &str = "Each cause is found by replaying the pool with only that changed. Load is how many tasks \
     came, of what kinds and when. Task length compares tasks with the same label. Capacity is \
     the cap, and how long a requested machine takes to appear. Other is what the replay does \
     not explain, such as chance, or a fault that the diagnose command may name.";

/// A cause is named if it accounts for this share of what all of them add up to, whatever their
/// sign.
const MAIN_SHARE: f64 = 0.2;

/// Periods hardly differ within this share of their hours and their mean wait, or these seconds.
const SLIGHT_SHARE: f64 = 0.03;
const SLIGHT_WAIT_S: f64 = 3.0;

fn name(cause: CauseKind) -> &'static str {
    match cause {
        CauseKind::Load => "load",
        CauseKind::Bootstrap => "boot time",
        CauseKind::TaskLength => "task length",
        CauseKind::Settings => "settings",
        CauseKind::Capacity => "capacity",
        CauseKind::Other => "other",
    }
}

/// The few that matter, largest first, each with what `detail` says of it.
fn main(
    causes: &[Cause],
    figure: fn(&Cause) -> Option<f64>,
    detail: impl Fn(CauseKind, f64) -> String,
) -> Option<String> {
    let known = causes
        .iter()
        .filter_map(|cause| Some((cause.cause, figure(cause)?)));
    let mut known: Vec<(CauseKind, f64)> = known.collect();
    let all: f64 = known.iter().map(|(_, part)| part.abs()).sum();
    known.retain(|(_, part)| all > 0.0 && part.abs() >= MAIN_SHARE * all);
    known.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let said = |&(cause, part): &(CauseKind, f64)| {
        let name = if cause == CauseKind::Other {
            "something that the replay does not explain"
        } else {
            name(cause)
        };
        match detail(cause, part) {
            detail if detail.is_empty() => name.to_owned(),
            detail => format!("{name} ({detail})"),
        }
    };
    known
        .first()
        .map(|_| words::and(&known.iter().map(said).collect::<Vec<_>>()))
}

/// As `boot time (median boot 90 s → 290 s)`. Those that pulled the other way are left out.
pub(super) fn observed_main(
    difference: &Difference,
    causes: &[Cause],
    figure: fn(&Cause) -> Option<f64>,
    software: SystemName,
) -> Option<String> {
    let net: f64 = causes.iter().filter_map(figure).sum();
    let is_along = |cause: &&Cause| figure(cause).is_some_and(|part| part * net > 0.0);
    let along: Vec<Cause> = causes.iter().filter(is_along).copied().collect();
    main(&along, figure, |cause, _| {
        observed(cause, difference, software)
    })
}

/// What the records themselves show of a cause.
fn observed(cause: CauseKind, difference: &Difference, software: SystemName) -> String {
    let Difference {
        before,
        after,
        scale,
        ..
    } = difference;
    let lengths = |what: &str, figure: fn(&Side) -> Option<f64>| {
        let arrow = waits::arrow(figure(before), figure(after));
        if arrow.is_empty() {
            arrow
        } else {
            format!("{what} {arrow}")
        }
    };
    match cause {
        CauseKind::Load => format!(
            "tasks {} → {}",
            figure(before.tasks, |tasks| words::number(scale * tasks as f64, 0)),
            figure(after.tasks, count)
        ),
        CauseKind::Bootstrap => lengths("median boot", |side| side.bootstrap_median_s),
        CauseKind::TaskLength => lengths("mean task", |side| side.task_mean_s),
        CauseKind::Settings => words::changes(&difference.changes, software),
        CauseKind::Capacity => format!(
            "most machines at once {} → {}",
            before.most_instances, after.most_instances
        ),
        CauseKind::Other => String::new(),
    }
}

fn lead(difference: &Difference, causes: &[Cause]) -> String {
    let from = |figure: fn(&Cause) -> Option<f64>, spelled: fn(f64) -> String| {
        let main = main(causes, figure, |_, part| signed(spelled(part)));
        words::or_blank(main, |main| format!(", mainly from {main}"))
    };
    let before = difference.scale * difference.before.billed_hours.on_record();
    let of_hours = |change: f64| {
        format!(
            "The billed hours changed by {}{}{}.",
            signed(hours(change)),
            words::relative_change(change, before),
            from(|cause| cause.hours, hours)
        )
    };
    let of_hours = (difference.hours).map_or(
        "How the billed hours changed is not known.".into(),
        of_hours,
    );
    let of_waits = difference.wait_s.map(|wait| match wait.abs() < 0.5 {
        true => " The mean wait did not change.".into(),
        false => format!(
            " The mean wait changed by {}{}.",
            signed(seconds(wait)),
            from(|cause| cause.wait_s, seconds)
        ),
    });
    let usual_wait = difference.before.wait.map_or(0.0, |wait| wait.mean_s);
    let is_slight = difference
        .hours
        .is_some_and(|change| change.abs() <= SLIGHT_SHARE * before)
        && difference
            .wait_s
            .is_none_or(|wait| wait.abs() <= (SLIGHT_SHARE * usual_wait).max(SLIGHT_WAIT_S));
    let opening = if is_slight {
        "The two periods hardly differ. "
    } else {
        ""
    };
    format!("{opening}{of_hours}{}", of_waits.unwrap_or_default())
}

pub(super) fn blocks(
    difference: &Difference,
    causes: &[Cause],
    software: SystemName,
    currency: Option<&str>,
) -> Vec<Block> {
    let mut blocks = vec![Block::Lead(lead(difference, causes))];
    blocks.push(match &difference.withheld {
        Some(why) => Block::Warning(format!("The causes are withheld. {why}")),
        None => table(difference, causes, software).into(),
    });
    let periods = [
        ("earlier", &difference.before),
        ("later", &difference.after),
    ];
    blocks.push(sides(periods, currency).into());
    let waiting = periods.iter().filter(|(_, side)| side.wait.is_some());
    let waiting = waiting.map(|&(name, side)| {
        [name.to_owned()]
            .into_iter()
            .chain(waits::observed(side.wait))
            .collect()
    });
    blocks.push(Table::new(["Period"].into_iter().chain(waits::TITLES), waiting).into());
    let scaled = (difference.scale != 1.0).then(|| {
        format!(
            "The periods differ in length, so the earlier one's hours are multiplied by {} before \
             they are compared.",
            words::amount(difference.scale)
        )
    });
    let is_told = |flaw: &&Flaw| {
        (difference.withheld.as_ref()).is_some_and(|why| why.contains(&flaw.message))
    };
    let flaws = periods.iter().flat_map(|(name, side)| {
        let untold = side.flaws.iter().filter(|flaw| !is_told(flaw));
        untold.filter_map(move |flaw| super::flaws::sentences(flaw, &format!("the {name} period")))
    });
    let hides_waits = |side: &Side| side.flaws.iter().any(|flaw| flaw.spoils.has(Spoil::Waits));
    let has_cause = periods.iter().any(|(_, side)| hides_waits(side));
    let unobserved = (difference.wait_s.is_none() && !has_cause).then(|| {
        "The change in waits is unknown. To see it, add the runs, with the time at which each \
         could have started."
            .to_owned()
    });
    let notes = scaled
        .into_iter()
        .chain(flaws)
        .chain(unobserved)
        .chain(difference.notes.iter().cloned());
    blocks.push(Block::Bullets(notes.collect()));
    blocks
}

fn table(difference: &Difference, causes: &[Cause], software: SystemName) -> Table {
    let row = |cause: &Cause| {
        let cell = |figure: Option<f64>, spelled: fn(f64) -> String| {
            figure.map_or("unknown".into(), |part| signed(spelled(part)))
        };
        let wait = difference.wait_s.map(|_| cell(cause.wait_s, seconds));
        [
            ("Cause", name(cause.cause).into()),
            (">Extra hours", cell(cause.hours, hours)),
            (">Extra mean wait", wait.unwrap_or_default()),
            ("Observed", observed(cause.cause, difference, software)),
        ]
    };
    Table::of(causes.iter().map(row))
}

fn sides(periods: [(&str, &Side); 2], currency: Option<&str>) -> Table {
    let row = |(name, side): (&str, &Side)| {
        let cost = match side.cost {
            Figure::Unknown => String::new(),
            cost => figure(cost, |cost| money(cost, currency)),
        };
        [
            ("Period", name.to_owned()),
            ("Time", words::window(side.window)),
            (">Tasks", figure(side.tasks, count)),
            (">Billed", figure(side.billed_hours, hours)),
            (">Cost", cost),
        ]
    };
    Table::of(periods.map(row))
}
