//! Fixed machines: what each did, and how many to have.

use super::{replay, waits};
use crate::advice::{Addition, Advice, LaneShift, OfferedOption, SizePoint, Sizing, Verdict};
use crate::fit::Measure;
use crate::knob::{Change, shared};
use crate::render::words::{
    self, count, counted, figure, hours, money, or_blank, percent, seconds, signed,
};
use crate::render::{Block, Table};
use crate::report::PoolReport;
use crate::timeline::Phase;
use crate::waste::{LaneWaits, MachineUse, PoolWaste};
use crate::waste::{WaitCause, Waits};

/// A longer table is cut here. JSON has every row.
const MOST_ROWS: usize = 40;
pub(super) const NO_FORECAST: &str = "This is a replay of past jobs, and no forecast. A busy pool's waits follow small \
     changes in the number and the length of its jobs.";

/// As `add 2 like gpu-1` or `take away box-3 and box-4`.
pub(super) fn changes(changes: &[Change]) -> String {
    let (mut added, mut gone) = (Vec::new(), Vec::new());
    for change in changes {
        let name = shared::MACHINES
            .class_in(&change.key)
            .unwrap_or(&change.key);
        match change.to.as_u64().zip(change.from.as_u64()) {
            Some((to, from)) if to > from => {
                added.push(format!("{} like {name}", counted(to - from, "machine")))
            }
            _ => gone.push(name.to_owned()),
        }
    }
    let said = [("add", added), ("take away", gone)]
        .into_iter()
        .filter(|(_, names)| !names.is_empty());
    words::and(&Vec::from_iter(said.map(|(verb, names)| {
        format!("{verb} {}", words::first_few(&names))
    })))
}

/// A few words, for a table's cell.
pub(super) fn headline(advice: &Advice, sizing: &Sizing) -> String {
    match advice.changes.len() {
        0..=2 => changes(&advice.changes),
        _ => format!("machines {} → {}", sizing.machines, sizing.advised_machines),
    }
}

/// The change, and what it does to the hours.
pub(super) fn change(advice: &Advice, sizing: &Sizing) -> String {
    let mut told = changes(&advice.changes);
    told.get_mut(..1)
        .into_iter()
        .for_each(str::make_ascii_uppercase);
    if sizing.advised_machines == sizing.machines {
        return format!(
            "{told}. The number of machines stays at {}.",
            sizing.machines
        );
    }
    format!(
        "{told}, for {} in place of {}. Over these {} days, that is {} {} of machines' time.",
        counted(sizing.advised_machines, "machine"),
        sizing.machines,
        words::number(sizing.days, 1),
        hours(advice.effect.saved_hours.abs()),
        if advice.effect.saved_hours < 0.0 {
            "more"
        } else {
            "less"
        },
    )
}

fn cancellations(advice: &Advice) -> Option<String> {
    let [today, then] =
        [&advice.baseline, &advice.candidate].map(|side| side.as_ref()?.cancelled_in_queue);
    let (today, then) = today
        .zip(then)
        .filter(|&(today, then)| today.max(then) > 0)?;
    Some(format!(
        "Waits are those of the tasks that ran. The tasks that were cancelled in the queue would go from {} to {}.",
        count(today),
        count(then)
    ))
}

/// What a reviewer should know of any such advice.
pub(super) fn grounds(advice: &Advice) -> Vec<String> {
    let gauge = |figure| {
        let gauge = advice.check.iter().find(|gauge| gauge.figure == figure)?;
        Some(format!(
            "{} for an observed {}",
            seconds(gauge.replayed),
            seconds(gauge.observed?)
        ))
    };
    let check = gauge(Measure::WaitMeanS).zip(gauge(Measure::WaitP95S)).map(|(mean, p95)| {
        format!("On the machines as they were, the replay gives a mean wait of {mean}, and a p95 of {p95}.")
    });
    [check, cancellations(advice), Some(NO_FORECAST.into())]
        .into_iter()
        .flatten()
        .collect()
}

pub(super) fn wait_cells(
    point: &SizePoint,
    has_cancellations: bool,
) -> [(&'static str, String); 3] {
    [
        (">Mean wait", seconds(point.wait_mean_s)),
        (">p95 wait", seconds(point.wait_p95_s)),
        (
            ">Cancelled in the queue",
            or_blank(has_cancellations.then_some(point.cancelled_in_queue), count),
        ),
    ]
}

pub(super) fn has_cancellations(sizing: &Sizing) -> bool {
    sizing
        .curve
        .iter()
        .any(|point| point.cancelled_in_queue > 0)
}

fn one_more(sizing: &Sizing, currency: Option<&str>) -> Table {
    let row = |one: &Addition| {
        let [mean, p95, cancelled] = wait_cells(&one.then, has_cancellations(sizing));
        let spared = (">Waiting spared", hours(one.spared_wait_hours));
        let cost = (">Cost", words::money_or_blank(one.cost, currency));
        [
            ("One more like", one.like.clone()),
            mean,
            p95,
            cancelled,
            spared,
            cost,
        ]
    };
    Table::of(sizing.one_more.iter().map(row))
}

fn curve(sizing: &Sizing) -> Table {
    let row = |point: &SizePoint| {
        let [mean, p95, cancelled] = wait_cells(point, has_cancellations(sizing));
        let role = match point.machines {
            size if size == sizing.machines => " (today)",
            size if size == sizing.advised_machines => " (advised)",
            _ => "",
        };
        [
            ("Machines", format!("{}{role}", point.machines)),
            mean,
            p95,
            cancelled,
        ]
    };
    Table {
        marked: (sizing.curve.iter()).position(|point| point.machines == sizing.advised_machines),
        ..Table::of(sizing.curve.iter().map(row))
    }
}

fn options(advice: &Advice) -> Table {
    let row = |offer: &OfferedOption| {
        let is_advised = Some(offer.name) == advice.chosen && offer.changes == advice.changes;
        let if_changed = |cell| or_blank(offer.changes.first(), |_| cell);
        [
            (
                "Option",
                format!(
                    "{}{}",
                    offer.name.name(),
                    if is_advised { " (advised)" } else { "" }
                ),
            ),
            (
                "Change",
                Some(changes(&offer.changes))
                    .filter(|told| !told.is_empty())
                    .unwrap_or("none".into()),
            ),
            (">Saves", if_changed(percent(offer.effect.saved_percent))),
            (
                ">Extra mean wait",
                if_changed(signed(seconds(offer.effect.extra_wait_s))),
            ),
        ]
    };
    Table::of(advice.options.iter().map(row))
}

fn by_labels(sizing: &Sizing) -> Vec<Block> {
    let has_change = sizing.by_labels.iter().any(|lane| lane.advised_s.is_some());
    let row = |lane: &LaneShift| {
        let advised = lane.advised_s.map_or(words::UNKNOWN.into(), seconds);
        [
            ("Mean wait of", lane.labels.clone()),
            (">Observed", seconds(lane.observed_s)),
            (">Replayed", seconds(lane.replayed_s)),
            (
                ">As advised",
                or_blank(has_change.then_some(advised), |cell| cell),
            ),
        ]
    };
    if sizing.by_labels.len() < 2 {
        return Vec::new();
    }
    let caveat = "The wait of one set of labels is far less sure than the pool's. It is unknown where the \
                  replay misses the observed one by more than a factor of two.";
    vec![
        Table::of(sizing.by_labels.iter().take(MOST_ROWS).map(row)).into(),
        Block::Aside(caveat.into()),
    ]
}

fn stopping(sizing: &Sizing, currency: Option<&str>) -> Option<String> {
    let stopping = sizing.stopping?;
    Some(format!(
        "If today's machines were stopped after {} with no task, the pool {}.{} The mean wait would change by {}.",
        seconds(stopping.idle_timeout_s),
        replay::saving(&stopping.effect),
        or_blank(stopping.saved_cost, |cost| format!(
            " That is worth {}.",
            money(cost, currency)
        )),
        signed(seconds(stopping.effect.extra_wait_s))
    ))
}

/// What else was tried.
pub(super) fn tables(advice: &Advice, sizing: &Sizing, currency: Option<&str>) -> Vec<Block> {
    let mut blocks = vec![
        options(advice).into(),
        curve(sizing).into(),
        one_more(sizing, currency).into(),
    ];
    blocks.extend(by_labels(sizing));
    blocks.extend(stopping(sizing, currency).map(Block::Text));
    blocks
}

/// For someone who has to approve the change. It is empty unless one is advised.
pub(super) fn request(pool: &PoolReport, currency: Option<&str>) -> Vec<Block> {
    const MONTH_DAYS: f64 = 30.44;
    let advice = &pool.advice;
    let Some(sizing) = advice
        .sizing
        .as_ref()
        .filter(|_| advice.verdict == Verdict::Change)
    else {
        return Vec::new();
    };
    let is_purchase = sizing.advised_machines > sizing.machines;
    let need = pool.waste.as_ref().and_then(|waste| {
        let busy = words::share_of_figure(waste.hours.figure(Phase::Task), waste.hours.total);
        let wait = Waits { hours_by_cause: None, ..waste.wait? };
        let causes = waste.wait?.hours_by_cause.filter(|_| is_purchase).map(|hours| {
            let share = words::share(hours[WaitCause::Cap], hours.total());
            format!(" For {share} of the waiting, every machine that could have run the task was busy.")
        });
        Some(format!(
            "In {} days the pool ran {}, and its machines were busy for {busy} of the time. {}{}",
            words::number(sizing.days, 1),
            words::counted_figure(waste.tasks, "task"),
            waits::sentence(&wait, waste.tasks),
            causes.unwrap_or_default()
        ))
    });
    let shift = advice.baseline.as_ref().zip(advice.candidate.as_ref());
    let shift = shift.map(|(today, then)| waits::shift(today, then, &advice.effect));
    let in_all = advice.effect.added_wait_hours.map(|added| {
        format!(
            "All tasks together would have waited {} {}.",
            hours(added.abs()),
            if added < 0.0 { "less" } else { "more" }
        )
    });
    let price = match pool.saved_cost.filter(|_| sizing.days > 0.0) {
        Some(cost) => format!(
            "{} for these days, which at that rate is {} a month.",
            money(cost.abs(), currency),
            money(cost.abs() * MONTH_DAYS / sizing.days, currency)
        ),
        None => format!(
            "{} of machines' time in these days. No price was given for an hour of that.",
            hours(advice.effect.saved_hours.abs())
        ),
    };
    let points = [
        need.map(|need| format!("Why: {need}")),
        Some(format!(
            "Effect on waiting: {}",
            words::paragraph([shift, in_all])
        )),
        Some(format!(
            "{}: {price}",
            if is_purchase { "Cost" } else { "Saving" }
        )),
        Some(format!("How it was chosen: {}", advice.reason)),
    ];
    let mut blocks = vec![
        Block::Lead(format!(
            "Request for {}: {}, for {} in place of {}.",
            pool.pool,
            changes(&advice.changes),
            counted(sizing.advised_machines, "machine"),
            sizing.machines
        )),
        Block::Bullets(points.into_iter().flatten().collect()),
        curve(sizing).into(),
    ];
    blocks.extend((sizing.one_more.len() > 1).then(|| one_more(sizing, currency).into()));
    blocks.extend(stopping(sizing, currency).map(Block::Text));
    let trial = (!is_purchase).then(|| "Switch the machines off for a week before giving them up, so that the change can be undone.".to_owned());
    blocks.push(Block::Bullets(
        grounds(advice).into_iter().chain(trial).collect(),
    ));
    blocks
}

/// Hours by machine and waits by set of labels. It is empty for other pools.
pub(super) fn observed(pool: &PoolWaste) -> Vec<Block> {
    let has = |phase| pool.hours[phase] > 0.0;
    let machine = |one: &MachineUse| {
        let phase = |phase| {
            or_blank(has(phase).then_some(one.hours.figure(phase)), |spent| {
                figure(spent, hours)
            })
        };
        let remarks = [
            one.former_names
                .first()
                .map(|_| format!("was {}", words::and(&one.former_names))),
            one.joined.map(|at| format!("joined {}", at.date())),
            one.left.map(|at| format!("left {}", at.date())),
        ];
        [
            ("Machine", one.name.clone()),
            (">Slots", count(one.slots)),
            (">Tasks", figure(one.tasks, count)),
            (
                ">Busy",
                one.busy_percent.map_or(words::UNKNOWN.into(), percent),
            ),
            (">task", phase(Phase::Task)),
            (">idle", phase(Phase::Idle)),
            (">offline", phase(Phase::Offline)),
            (">unknown", phase(Phase::Unknown)),
            ("Labels", one.labels.join(", ")),
            (
                "Remark",
                Vec::from_iter(remarks.into_iter().flatten()).join(", "),
            ),
        ]
    };
    let lane = |one: &LaneWaits| {
        let [median, mean, p95, ..] = waits::observed(one.wait);
        [
            ("Labels", one.labels.clone()),
            (">Machines", count(one.machines)),
            (">Tasks", count(one.wait.map_or(0, |wait| wait.count))),
            (">Median wait", median),
            (">Mean wait", mean),
            (">p95 wait", p95),
            (">Cancelled in the queue", count(one.cancelled_in_queue)),
        ]
    };
    if pool.machines.is_empty() {
        return Vec::new();
    }
    let is_cut = pool.machines.len().max(pool.by_labels.len()) > MOST_ROWS;
    let mut blocks = vec![
        Block::Heading(4, format!("The machines of {}", pool.pool)),
        Table::of(pool.machines.iter().take(MOST_ROWS).map(machine)).into(),
        Table::of(pool.by_labels.iter().take(MOST_ROWS).map(lane)).into(),
    ];
    blocks.extend(is_cut.then(|| {
        Block::Aside(format!(
            "Each table shows its first {MOST_ROWS} rows, and JSON has all."
        ))
    }));
    blocks
}
