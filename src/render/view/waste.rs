//! Where the hours went.

use crate::render::words::{amount, count, counted, hours, money, percent, seconds, share, signed};
use crate::render::{Block, Table};
use crate::timeline::Phase;
use crate::waste::{Grouping, Hours, NeverLogged, PoolWaste, Spread};

/// Less than this share of the hours moves the share of overhead by under a point.
const NOTABLE_SHARE: f64 = 0.01;
/// With more than this share of the hours unknown, a share of overhead is only a lower bound.
const UNSURE_SHARE: f64 = 0.05;

/// Whether a pool's overhead may be much higher than what is known of it.
pub(super) fn is_open_ended(pool: &PoolWaste) -> bool {
    pool.hours[Phase::Unknown] > UNSURE_SHARE * pool.hours.total
        || pool.instances_from_runs * 2 > pool.instances
}

/// A share of overhead for a table's cell.
pub(super) fn overhead_share(pool: &PoolWaste) -> String {
    match is_open_ended(pool) {
        true if pool.overhead_hours < NOTABLE_SHARE * pool.hours.total => "unknown".into(),
        true => format!("over {}", percent(pool.overhead_percent)),
        false => percent(pool.overhead_percent),
    }
}

/// The sentences that say how much was overhead, and what that leaves out.
pub(super) fn overhead(pools: &[&PoolWaste]) -> String {
    let sum = |figure: fn(&PoolWaste) -> f64| pools.iter().map(|pool| figure(pool)).sum::<f64>();
    let (total, known) = (
        sum(|pool| pool.hours.total),
        sum(|pool| pool.overhead_hours),
    );
    let unknown = sum(|pool| pool.hours[Phase::Unknown]);
    let assumed = sum(|pool| {
        let parts = pool
            .assumed
            .iter()
            .flat_map(|assumed| [assumed.bootstrap_hours, assumed.tail_hours]);
        parts.flatten().sum()
    });
    let unlogged = sum(|pool| pool.billed_hours) - total;
    let is_from_runs =
        2.0 * sum(|pool| pool.instances_from_runs as f64) > sum(|pool| pool.instances as f64);
    let is_open_ended = unknown > UNSURE_SHARE * total || is_from_runs;

    let (all, of_pools) = (hours(total), counted(pools.len(), "pool"));
    let mut sentences = match is_open_ended {
        true if known < NOTABLE_SHARE * total => {
            format!("How much of {all} in {of_pools} was overhead is not known.")
        }
        true => format!(
            "At least {} of {all} in {of_pools} was overhead ({}).",
            hours(known),
            share(known, total)
        ),
        false => format!(
            "{} of {all} in {of_pools} was overhead ({}).",
            hours(known),
            share(known, total)
        ),
    };
    if unknown > NOTABLE_SHARE * total {
        let (unknown, share) = (hours(unknown), share(unknown, total));
        sentences +=
            &format!(" Of the total, {unknown} ({share}) is unknown, and may be overhead too.");
    }
    if unlogged > NOTABLE_SHARE * total {
        sentences += &format!(" Another {} was billed and is in no log.", hours(unlogged));
    } else if assumed > NOTABLE_SHARE * total {
        sentences += &format!(
            " That leaves out an assumed {} of boots and last waits.",
            hours(assumed)
        );
    } else if is_from_runs {
        sentences += " Runs do not show boots or last waits.";
    }
    sentences
}

pub(crate) fn all(
    pools: &[&PoolWaste],
    by: Option<Grouping>,
    currency: Option<&str>,
    never_logged: Option<&NeverLogged>,
) -> Vec<Block> {
    let billed: f64 = pools.iter().map(|pool| pool.billed_hours).sum();
    let has_bill = pools
        .iter()
        .flat_map(|pool| &pool.invoice)
        .any(|bill| bill.uptime_hours > 0.0);
    let on_bill = has_bill.then(|| format!("The bill comes to {}. ", hours(billed)));
    let mut blocks = vec![
        Block::Lead(on_bill.unwrap_or_default() + &overhead(pools)),
        overview(pools, currency).into(),
    ];
    blocks.extend(super::waits::of_pools(pools));
    if let Some(by) = by {
        let groups = pools.iter().flat_map(|pool| {
            pool.groups
                .iter()
                .map(|group| (vec![pool.pool.clone(), group.key.clone()], &group.hours))
        });
        blocks.extend([
            Block::Heading(4, "Hours by phase".into()),
            by_phase(&["Pool", by.name()], groups.collect(), false).into(),
        ]);
    } else {
        let whole: Vec<_> = pools
            .iter()
            .map(|pool| (vec![pool.pool.clone()], &pool.hours))
            .collect();
        blocks.extend([
            Block::Heading(4, "Hours by phase".into()),
            by_phase(&["Pool"], whole.clone(), false).into(),
        ]);
        blocks.extend([
            Block::Heading(4, "Share by phase".into()),
            by_phase(&["Pool"], whole, true).into(),
        ]);
    }
    blocks.extend([
        Block::Heading(4, "Instances by tasks run, and median / p90 lengths".into()),
        instances(pools).into(),
    ]);
    blocks.extend(invoices(pools, currency, never_logged));
    blocks.push(Block::Bullets(caveats(pools)));
    blocks
}

fn overview(pools: &[&PoolWaste], currency: Option<&str>) -> Table {
    let price = |amount: Option<f64>| {
        amount
            .map(|amount| money(amount, currency))
            .unwrap_or_default()
    };
    let row = |pool: &&PoolWaste| {
        let figures = [
            hours(pool.hours.total),
            hours(pool.billed_hours),
            hours(pool.overhead_hours),
            overhead_share(pool),
        ];
        [
            vec![pool.pool.clone(), count(pool.instances), count(pool.tasks)],
            figures.into(),
            vec![price(pool.cost), price(pool.overhead_cost)],
        ]
        .concat()
    };
    Table::new(
        [
            "Pool",
            ">Instances",
            ">Tasks",
            ">Logged",
            ">Billed",
            ">Overhead",
            ">Share",
            ">Cost",
            ">Of it overhead",
        ],
        pools.iter().map(row),
    )
}

/// A column for each phase that occurs, in hours or as shares.
pub(super) fn by_phase(
    labels: &[&str],
    rows: Vec<(Vec<String>, &Hours)>,
    as_shares: bool,
) -> Table {
    let phases: Vec<Phase> = Phase::ALL
        .into_iter()
        .filter(|&phase| rows.iter().any(|(_, spent)| spent[phase] > 0.0))
        .collect();
    let titles = labels
        .iter()
        .map(|&label| label.to_owned())
        .chain(phases.iter().map(|phase| format!(">{}", phase.name())));
    let cell = |spent: &Hours, phase: Phase| {
        if as_shares {
            share(spent[phase], spent.total)
        } else {
            amount(spent[phase])
        }
    };
    Table::new(
        titles,
        rows.into_iter().map(|(labels, spent)| {
            labels
                .into_iter()
                .chain(phases.iter().map(|&phase| cell(spent, phase)))
                .collect()
        }),
    )
}

pub(super) fn instances(pools: &[&PoolWaste]) -> Table {
    let spread = |spread: Option<Spread>| {
        spread
            .map(|spread| format!("{} / {}", seconds(spread.median_s), seconds(spread.p90_s)))
            .unwrap_or_default()
    };
    let row = |pool: &&PoolWaste| {
        let ran = pool.tasks_per_instance;
        let lengths = [pool.bootstrap, pool.reboot, pool.time_to_shutdown].map(spread);
        [
            vec![pool.pool.clone()],
            [ran.none, ran.one, ran.two, ran.more].map(count).into(),
            lengths.into(),
        ]
        .concat()
    };
    Table::new(
        [
            "Pool",
            ">0 tasks",
            ">1",
            ">2",
            ">more",
            ">Bootstrap",
            ">Reboot",
            ">Time to shutdown",
        ],
        pools.iter().map(row),
    )
}

pub(super) fn invoices(
    pools: &[&PoolWaste],
    currency: Option<&str>,
    never_logged: Option<&NeverLogged>,
) -> Vec<Block> {
    let price = |amount: Option<f64>| amount.map(|amount| money(amount, currency));
    let row = |pool: &&PoolWaste| {
        let invoice = pool.invoice.as_ref()?;
        let each = seconds(3600.0 * invoice.gap_hours / invoice.instances as f64);
        let uptime = [
            hours(invoice.uptime_hours),
            hours(invoice.logged_hours),
            signed(hours(invoice.gap_hours)),
            each,
        ];
        let uptime = uptime.map(|figure| {
            if invoice.uptime_hours > 0.0 {
                figure
            } else {
                String::new()
            }
        });
        Some(
            [
                vec![pool.pool.clone(), count(invoice.instances)],
                uptime.into(),
                vec![price(invoice.cost).unwrap_or_default()],
            ]
            .concat(),
        )
    };
    let table = Table::new(
        [
            "Pool",
            ">Instances",
            ">On the bill",
            ">Logged",
            ">Gap",
            ">Gap each",
            ">Charged",
        ],
        pools.iter().filter_map(row),
    );
    let mut blocks = if table.rows.is_empty() {
        Vec::new()
    } else {
        vec![
            Block::Heading(4, "The cloud's bill beside the logs".into()),
            table.into(),
        ]
    };
    blocks.extend(never_logged.map(|silent| {
        let cost = price(silent.cost)
            .map(|cost| format!(" and {cost}"))
            .unwrap_or_default();
        let (instances, uptime) = (
            counted(silent.instances, "instance"),
            hours(silent.uptime_hours),
        );
        Block::Warning(format!(
            "Billed but never logged: {instances}, for {uptime}{cost}. The longest: {}.",
            silent.examples.join(", ")
        ))
    }));
    blocks
}

/// What the figures leave out. A remark that holds for several pools is made once.
pub(super) fn caveats(pools: &[&PoolWaste]) -> Vec<String> {
    let remark = |what: &str, meaning: &str, figure: &dyn Fn(&PoolWaste) -> Option<String>| {
        let named = |pool: &&PoolWaste| {
            figure(pool).map(|figure| {
                if pools.len() > 1 {
                    format!("{figure} in {}", pool.pool)
                } else {
                    figure
                }
            })
        };
        let figures: Vec<String> = pools.iter().filter_map(named).collect();
        (!figures.is_empty()).then(|| format!("{what}: {}. {meaning}", figures.join("; ")))
    };
    let some = |instances: usize| (instances > 0).then(|| count(instances));
    let assumed = |pool: &PoolWaste| {
        let assumed = pool
            .assumed
            .filter(|assumed| assumed.bootstrap_hours.or(assumed.tail_hours).is_some())?;
        let [bootstrap, tail] = [assumed.bootstrap_hours, assumed.tail_hours]
            .map(|part| part.map_or("an unknown time".into(), hours));
        Some(format!(
            "{bootstrap} of bootstrap and {tail} after last tasks"
        ))
    };
    let slots = |pool: &PoolWaste| {
        let slots = pool
            .slot_hours
            .filter(|slots| slots.offered > 1.5 * pool.hours.total)?;
        Some(format!(
            "{} of {} ({})",
            amount(slots.used),
            amount(slots.offered),
            share(slots.used, slots.offered)
        ))
    };
    let unpriced = |pool: &PoolWaste| {
        pool.unpriced_types
            .iter()
            .cloned()
            .reduce(|all, next| format!("{all}, {next}"))
    };
    [
        remark(
            "Instances that may outlive the data",
            "Their time after the last task is unknown.",
            &|pool| some(pool.open_instances),
        ),
        remark(
            "Instances with lost events",
            "What those leave unexplained is unknown.",
            &|pool| some(pool.instances_with_lost_events),
        ),
        remark(
            "Instances that logged no shutdown",
            "That is a task limit, a preemption or a lost line; they count up to their last event.",
            &|pool| some(pool.instances_without_shutdown),
        ),
        remark(
            "Instances known only from runs",
            "No bootstrap or final wait was observed; --bootstrap and --current-idle-timeout \
             estimate them.",
            &|pool| some(pool.instances_from_runs),
        ),
        remark("Assumed for those", "This is in no total.", &assumed),
        remark(
            "Median time per instance that only the provisioner logged",
            "Count it with --unlogged.",
            &|pool| pool.unlogged.map(|spread| seconds(spread.median_s)),
        ),
        remark(
            "Slot-hours in use",
            "A slot runs one task, and a busy machine's empty slots are not counted as overhead.",
            &slots,
        ),
        remark(
            "Instance types with no price",
            "No cost is given without them.",
            &unpriced,
        ),
    ]
    .into_iter()
    .flatten()
    .chain(pools.iter().flat_map(|pool| {
        pool.notes.iter().map(|note| {
            if pools.len() > 1 {
                format!("{}: {note}", pool.pool)
            } else {
                note.clone()
            }
        })
    }))
    .collect()
}
