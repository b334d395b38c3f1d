//! Where the hours went.

use crate::render::words::{
    self, amount, count, counted, hours, money, percent, seconds, share, signed,
};
use crate::render::{Block, Table};
use crate::report::Order;
use crate::stats::ratio;
use crate::timeline::Phase;
use crate::waste::{Grouping, Hours, NeverLogged, PoolWaste, Spread};

/// Less than this share of the hours moves the share of overhead by under a point.
const NOTABLE_SHARE: f64 = 0.01;
/// With more than this share of the hours unknown, a share of overhead is only a lower bound.
const UNSURE_SHARE: f64 = 0.05;

/// Whether a pool's overhead may be much higher than what is known of it.
pub(super) fn is_open_ended(pool: &PoolWaste) -> bool {
    pool.hours[Phase::Unknown] > UNSURE_SHARE * pool.hours.total || lacks_many_ends(pool)
}

/// The last hours of a life that is cut short, or known only from runs, are in no phase, not even
/// `unknown`.
fn lacks_many_ends(pool: &PoolWaste) -> bool {
    let cut_short = (pool.instances_without_shutdown).min(pool.instances_with_lost_events);
    (cut_short + pool.instances_from_runs) * 4 > pool.instances
}

/// Hardly any is known, and there may be much.
pub(super) fn is_overhead_unknown(pool: &PoolWaste) -> bool {
    is_open_ended(pool) && pool.overhead_hours < NOTABLE_SHARE * pool.hours.total
}

/// A share of overhead for a table's cell.
pub(super) fn overhead_share(pool: &PoolWaste) -> String {
    match is_open_ended(pool) {
        _ if is_overhead_unknown(pool) => "unknown".into(),
        true => format!("over {}", percent(pool.overhead_percent)),
        false => percent(pool.overhead_percent),
    }
}

/// Where `billed` hours went, in parts that add up, and what that leaves out.
pub(super) fn account(pools: &[&PoolWaste], billed: f64) -> String {
    let sum = |figure: fn(&PoolWaste) -> f64| pools.iter().map(|pool| figure(pool)).sum::<f64>();
    let (logged, overhead) = (
        sum(|pool| pool.hours.total),
        sum(|pool| pool.overhead_hours),
    );
    let unknown = sum(|pool| pool.hours[Phase::Unknown]);
    let is_from_runs =
        2.0 * sum(|pool| pool.instances_from_runs as f64) > sum(|pool| pool.instances as f64);
    let has_bill = pools.iter().any(|pool| pool.invoice.is_some());
    let of_pools = counted(pools.len(), "pool");
    let (whole, opening) = match billed < (1.0 - NOTABLE_SHARE) * logged {
        true => (
            logged,
            format!(
                "The bill comes to {}, but the logs of {of_pools} show",
                hours(billed)
            ),
        ),
        false if pools.iter().any(|pool| pool.is_of_runs_alone()) => (
            billed.max(logged),
            format!("The records of {of_pools} span"),
        ),
        false => (
            billed.max(logged),
            format!(
                "In all, {of_pools} {} billed for",
                if pools.len() == 1 { "was" } else { "were" }
            ),
        ),
    };
    let parts = [
        (sum(|pool| pool.hours[Phase::Task]), "of tasks"),
        (overhead, "of overhead"),
        (unknown, "that is unknown"),
        (
            whole - logged,
            if has_bill {
                "that no log shows"
            } else {
                "of unlogged time and rounding"
            },
        ),
    ];
    let mut sentences = format!(
        "{opening} {}: {}. ",
        hours(whole),
        words::hours_adding_up(&parts)
    );
    let lacks_ends = pools.iter().any(|pool| lacks_many_ends(pool));
    sentences += &match unknown > UNSURE_SHARE * logged || is_from_runs || lacks_ends {
        true if overhead < NOTABLE_SHARE * logged => "How much was overhead is not known.".into(),
        true => format!(
            "Overhead, the time in which a machine ran no task, is at least {} of the logged \
             hours.",
            share(overhead, logged)
        ),
        false => format!(
            "Overhead, the time in which a machine ran no task, is {} of the logged hours.",
            share(overhead, logged)
        ),
    };
    let assumed = sum(|pool| {
        let parts =
            (pool.assumed.iter()).flat_map(|assumed| [assumed.bootstrap_hours, assumed.tail_hours]);
        parts.flatten().sum()
    });
    if assumed > NOTABLE_SHARE * logged && !has_bill {
        sentences += &format!(
            " That leaves out an assumed {} of boots and last waits.",
            hours(assumed)
        );
    } else if is_from_runs {
        sentences += " Runs do not show boots or last waits.";
    }
    sentences
}

/// What the pools cost, and would in a month. `whole` is the fleet's cost, where that is more than
/// theirs.
pub(super) fn cost(
    pools: &[&PoolWaste],
    whole: Option<f64>,
    currency: Option<&str>,
) -> Option<String> {
    let (priced, unpriced): (Vec<&PoolWaste>, Vec<&PoolWaste>) =
        pools.iter().partition(|pool| pool.cost.is_some());
    let of_pools = priced
        .iter()
        .filter_map(|pool| pool.cost)
        .reduce(|all, next| all + next)?;
    let cost = whole.unwrap_or(of_pools);
    let monthly: Option<f64> = priced.iter().map(|pool| pool.cost_per_month).sum();
    let monthly = monthly.map(|monthly| {
        // A month has just under this many weeks.
        const WEEKS: f64 = 4.4;
        let caveat = if monthly > WEEKS * of_pools {
            ", but the data is of less than a week"
        } else {
            ""
        };
        format!(
            " At that rate a month would cost {}{caveat}.",
            money(monthly * ratio(cost, of_pools), currency)
        )
    });
    let (cost, monthly) = (money(cost, currency), monthly.unwrap_or_default());
    let unpriced: Vec<String> = unpriced.iter().map(|pool| pool.pool.clone()).collect();
    Some(match unpriced.is_empty() {
        true if pools.iter().any(|pool| pool.is_of_runs_alone()) => {
            format!("The time on record cost {cost}.{monthly}")
        }
        true => format!("The cost was {cost}.{monthly}"),
        false => format!(
            "The pools with a price cost {cost}.{monthly} There is no price for {}.",
            words::first_few(&unpriced)
        ),
    })
}

/// `ranked` is every pool, of which the first `shown` are listed.
pub(crate) fn all(
    ranked: &[&PoolWaste],
    shown: usize,
    by: Option<&Grouping>,
    currency: Option<&str>,
    never_logged: Option<&NeverLogged>,
) -> Vec<Block> {
    let (pools, left_out) = ranked.split_at(shown.min(ranked.len()));
    let billed = ranked.iter().map(|pool| pool.billed_hours).sum();
    let mut blocks = vec![Block::Lead(account(ranked, billed))];
    blocks.extend(cost(ranked, None, currency).map(Block::Text));
    blocks.push(overview(pools, currency).into());
    let stakes: Vec<_> = ranked.iter().map(|pool| pool.stake()).collect();
    let left_out: Vec<String> = left_out.iter().map(|pool| pool.pool.clone()).collect();
    blocks.extend(super::order::sentence(Order::Spending, &stakes, &left_out).map(Block::Aside));
    blocks.extend(super::waits::of_pools(pools));
    if let Some(by) = by {
        blocks.extend(super::groups::blocks(pools, by, currency));
    } else {
        let whole: Vec<_> = pools
            .iter()
            .map(|pool| (vec![pool.pool.clone()], &pool.hours))
            .collect();
        blocks.extend([
            Block::Heading(4, "Hours by phase".into()),
            by_phase(&["Pool"], whole.clone(), false).into(),
            Block::Heading(4, "Share by phase".into()),
            by_phase(&["Pool"], whole, true).into(),
        ]);
    }
    blocks.push(phase_terms(pools));
    blocks.push(Block::Heading(
        4,
        "Tasks per machine, and how long its steps took".into(),
    ));
    blocks.extend(instances(pools));
    blocks.extend(invoices(pools, currency, never_logged));
    blocks.push(Block::Bullets(caveats(pools)));
    blocks
}

/// What each phase that occurs means.
pub(super) fn phase_terms(pools: &[&PoolWaste]) -> Block {
    let occurs = |phase: &Phase| pools.iter().any(|pool| pool.hours[*phase] > 0.0);
    let term = |phase: Phase| format!("In {}, {}.", phase.name(), phase.meaning());
    let terms: Vec<String> = Phase::ALL.into_iter().filter(occurs).map(term).collect();
    Block::Aside(format!(
        "Each moment of a machine's life is in one phase. {}",
        terms.join(" ")
    ))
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
            if is_overhead_unknown(pool) {
                "unknown".into()
            } else {
                hours(pool.overhead_hours)
            },
            overhead_share(pool),
        ];
        [
            vec![pool.pool.clone(), count(pool.instances), count(pool.tasks)],
            figures.into(),
            vec![
                price(pool.cost),
                price(pool.overhead_cost.filter(|_| !is_overhead_unknown(pool))),
                price(pool.cost_per_month),
            ],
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
            ">Cost a month",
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

pub(super) fn instances(pools: &[&PoolWaste]) -> Vec<Block> {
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
    let titles = [
        "Pool",
        ">0 tasks",
        ">1 task",
        ">2 tasks",
        ">More",
        ">Boot",
        ">Reboot",
        ">Time to shutdown",
    ];
    let has_lengths = |pool: &&PoolWaste| {
        pool.bootstrap
            .or(pool.reboot)
            .or(pool.time_to_shutdown)
            .is_some()
    };
    let mut terms = "The counts are of machines, by the number of tasks that each ran.".to_owned();
    if pools.iter().any(has_lengths) {
        terms += " Each length is the median, and then the length that 10% exceed. Time to \
                  shutdown runs from the end of a machine's last task.";
    }
    vec![
        Table::new(titles, pools.iter().map(row)).into(),
        Block::Aside(terms),
    ]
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
            "The bill has {instances} that no log shows, for {uptime}{cost}. Those billed \
             longest are {}.",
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
        (!figures.is_empty()).then(|| format!("{what} ({}). {meaning}", figures.join("; ")))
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
            "Some instances may still have been up when the data ends",
            "Their time after the last task is unknown.",
            &|pool| some(pool.open_instances),
        ),
        remark(
            "Some instances have events missing",
            "What those leave unexplained is unknown.",
            &|pool| some(pool.instances_with_lost_events),
        ),
        remark(
            "Some instances logged no shutdown",
            "A task limit, a preemption or a lost line can cause that. They count up to their \
             last event.",
            &|pool| some(pool.instances_without_shutdown),
        ),
        remark(
            "Some instances are known only from their runs",
            "Their boots and last waits were not observed. Give --bootstrap and \
             --current-idle-timeout to estimate them.",
            &|pool| some(pool.instances_from_runs),
        ),
        remark(
            "More time is assumed for those",
            "It is in no total.",
            &assumed,
        ),
        remark(
            "The provisioner's log shows time before each boot and after each shutdown",
            "That is the median for one instance. Give it as --unlogged to count it.",
            &|pool| pool.unlogged.map(|spread| seconds(spread.median_s)),
        ),
        remark(
            "Only some of the slot-hours were in use",
            "A slot runs one task, and a busy machine's empty slots are not counted as overhead.",
            &slots,
        ),
        remark(
            "Some instance types have no price",
            "A pool's cost is given only if all of its types have one.",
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
