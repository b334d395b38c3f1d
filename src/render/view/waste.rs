//! Where the hours went.

use crate::flaw::Figure;
use crate::render::words::{
    self, amount, count, counted, figure, hours, money, or_blank, percent, seconds, share, signed,
};
use crate::render::{Block, Table};
use crate::report::Order;
use crate::stats::ratio;
use crate::timeline::Phase;
use crate::waste::{Grouping, Hours, NeverLogged, PoolWaste, Spread};

/// Less than this share of the hours moves the share of overhead by under a point.
const NOTABLE_SHARE: f64 = 0.01;
/// A lower bound on overhead that is a mere sliver of the hours would be taken for the figure.
pub(super) fn telling(overhead: Figure<f64>, spent: &Hours) -> Figure<f64> {
    let is_sliver =
        spent.sum(Phase::is_overhead).on_record() < NOTABLE_SHARE * spent.total.on_record();
    match overhead {
        Figure::AtLeast(_) if is_sliver => Figure::Unknown,
        other => other,
    }
}

/// A share of overhead for a table's cell.
pub(super) fn overhead_share(pool: &PoolWaste) -> String {
    figure(telling(pool.overhead_percent, &pool.hours), percent)
}

/// An amount for a table's cell, which is empty if the pool has no price.
pub(super) fn price(pool: &PoolWaste, amount: Figure<f64>, currency: Option<&str>) -> String {
    let spelled = || figure(amount, |amount| money(amount, currency));
    pool.is_priced().then(spelled).unwrap_or_default()
}

/// Where the hours went, and what that leaves out. `spent` and `billed` may be of more than the
/// pools.
pub(super) fn account(
    pools: &[&PoolWaste],
    spent: &Hours,
    overhead: Figure<f64>,
    billed: Figure<f64>,
) -> String {
    let of_pools = counted(pools.len(), "pool");
    let work = spent.figure(Phase::Task);
    let (Some(logged), true, Some(least)) =
        (spent.total.known(), work.is_known(), overhead.least())
    else {
        let [billed, work, overhead] =
            [billed, work, telling(overhead, spent)].map(|time| figure(time, hours));
        return format!(
            "Not all the hours of {of_pools} are known. The billed time is {billed}, the time in \
             tasks is {work}, and the overhead, the time in which a machine ran no task, is {overhead}."
        );
    };
    let has_bill = pools.iter().any(|pool| pool.invoice.is_some());
    let is_billed = billed.is_known();
    let billed = billed.on_record();
    let whole = billed.max(logged);
    let opening = match pools.len() {
        _ if !is_billed => format!("The records of {of_pools} span"),
        _ if billed < (1.0 - NOTABLE_SHARE) * logged => format!(
            "The bill comes to {}, but the logs of {of_pools} show",
            hours(billed)
        ),
        1 => format!("In all, {of_pools} was billed for"),
        _ => format!("In all, {of_pools} were billed for"),
    };
    let parts = [
        (work.on_record(), "of tasks"),
        (least, "of overhead"),
        (spent[Phase::Unknown], "that is unknown"),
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
    sentences += &match telling(overhead, spent) {
        Figure::Unknown => "How much was overhead is not known.".into(),
        overhead => format!(
            "Overhead, the time in which a machine ran no task, is {} of the logged hours.",
            words::share_of_figure(overhead, spent.total)
        ),
    };
    let assumed = pools.iter().flat_map(|pool| pool.assumed);
    let assumed: f64 = assumed
        .flat_map(|assumed| [assumed.bootstrap_hours, assumed.tail_hours])
        .flatten()
        .sum();
    if assumed > NOTABLE_SHARE * logged && !has_bill {
        sentences += &format!(
            " That leaves out an assumed {} of boots and last waits.",
            hours(assumed)
        );
    }
    sentences
}

/// What the pools cost, and would in a month. `whole` is the fleet's cost, where that is more than
/// theirs.
pub(super) fn cost(
    pools: &[&PoolWaste],
    whole: Figure<f64>,
    currency: Option<&str>,
) -> Option<String> {
    let (priced, unpriced): (Vec<&PoolWaste>, Vec<&PoolWaste>) =
        pools.iter().partition(|pool| pool.is_priced());
    priced.first()?;
    let of_pools: Figure<f64> = priced.iter().map(|pool| pool.cost).sum();
    let cost = if whole == Figure::Unknown {
        of_pools
    } else {
        whole
    };
    let monthly: Option<f64> = priced.iter().map(|pool| pool.cost_per_month).sum();
    let monthly = monthly.zip(cost.known()).map(|(monthly, cost)| {
        let of_pools = of_pools.on_record();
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
    let (cost, monthly) = (
        figure(cost, |cost| money(cost, currency)),
        monthly.unwrap_or_default(),
    );
    let unpriced: Vec<String> = unpriced.iter().map(|pool| pool.pool.clone()).collect();
    Some(match unpriced.is_empty() {
        true => format!("The cost was {cost}.{monthly}"),
        false => format!(
            "The cost of the pools with a price was {cost}.{monthly} There is no price for {}.",
            words::first_few(&unpriced)
        ),
    })
}

pub(super) fn left_out(guests: &[&PoolWaste]) -> Option<String> {
    guests.first()?;
    Some(format!(
        "These totals leave out {}, whose machines are pods on nodes that are counted.",
        words::first_few(&Vec::from_iter(guests.iter().map(|pool| pool.pool.clone())))
    ))
}

/// `ranked` is every pool, of which the first `shown` are listed.
pub(crate) fn all(
    ranked: &[&PoolWaste],
    shown: usize,
    by: Option<&Grouping>,
    currency: Option<&str>,
    never_logged: Option<&NeverLogged>,
) -> Vec<Block> {
    let pools = &ranked[..shown.min(ranked.len())];
    let (guests, counted) = PoolWaste::apart(ranked.iter().copied());
    let billed = counted.iter().map(|pool| pool.billed_hours).sum();
    let overhead = counted.iter().map(|pool| pool.overhead_hours).sum();
    let mut spent = Hours::default();
    counted.iter().for_each(|pool| spent.add(&pool.hours));
    let mut blocks = vec![Block::Lead(account(&counted, &spent, overhead, billed))];
    blocks.extend(cost(&counted, Figure::Unknown, currency).map(Block::Text));
    blocks.extend(left_out(&guests).map(Block::Text));
    blocks.extend(super::flaws::of_pools(ranked));
    blocks.push(overview(pools, currency).into());
    let stakes = ranked.iter().map(|pool| (&pool.pool, pool.stake()));
    blocks.extend(super::order::sentence(Order::Spending, stakes, shown).map(Block::Aside));
    blocks.extend(super::waits::of_pools(pools));
    if let Some(by) = by {
        blocks.extend(super::groups::blocks(pools, by, currency));
    } else {
        blocks.extend([
            Block::Heading(4, "Hours by phase".into()),
            pools_by_phase("Pool", pools, false).into(),
            Block::Heading(4, "Share by phase".into()),
            pools_by_phase("Pool", pools, true).into(),
        ]);
    }
    blocks.push(phase_terms(pools));
    blocks.extend(pools.iter().flat_map(|pool| super::sizing::observed(pool)));
    if let tables @ [_, ..] = &instances(pools)[..] {
        blocks.push(Block::Heading(
            4,
            "Tasks per machine, and how long its steps took".into(),
        ));
        blocks.extend_from_slice(tables);
    }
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
    let row = |pool: &&PoolWaste| {
        let [overhead, overhead_cost] =
            [pool.overhead_hours, pool.overhead_cost].map(|part| telling(part, &pool.hours));
        let monthly = words::money_or_blank(pool.cost_per_month, currency);
        [
            ("Pool", pool.pool.clone()),
            (">Instances", figure(pool.instances, count)),
            (">Tasks", figure(pool.tasks, count)),
            (">Logged", figure(pool.hours.total, hours)),
            (">Billed", figure(pool.billed_hours, hours)),
            (">Overhead", figure(overhead, hours)),
            (">Share", overhead_share(pool)),
            (">Cost", price(pool, pool.cost, currency)),
            (">Of it overhead", price(pool, overhead_cost, currency)),
            (">Cost a month", monthly),
        ]
    };
    Table::of(pools.iter().map(row))
}

pub(super) fn pools_by_phase(title: &str, pools: &[&PoolWaste], as_shares: bool) -> Table {
    let rows = pools
        .iter()
        .map(|pool| (vec![pool.pool.clone()], &pool.hours));
    by_phase(&[title], rows.collect(), as_shares)
}

/// A column for each phase that occurs, in hours or as shares.
pub(super) fn by_phase(
    labels: &[&str],
    rows: Vec<(Vec<String>, &Hours)>,
    as_shares: bool,
) -> Table {
    let phases: Vec<Phase> = Phase::ALL
        .into_iter()
        .filter(|&phase| {
            rows.iter()
                .any(|(_, spent)| spent.figure(phase).least() != Some(0.0))
        })
        .collect();
    let titles = labels
        .iter()
        .map(|&label| label.to_owned())
        .chain(phases.iter().map(|phase| format!(">{}", phase.name())));
    let cell = |spent: &Hours, phase: Phase| {
        let text = match as_shares {
            true => words::share_of_figure(spent.figure(phase), spent.total),
            false => figure(spent.figure(phase), amount),
        };
        // Eight columns have no room for the words.
        text.replace("at least", "≥")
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

/// Of the pools whose machines come and go.
pub(super) fn instances(pools: &[&PoolWaste]) -> Vec<Block> {
    let pools = Vec::from_iter(
        pools
            .iter()
            .copied()
            .filter(|pool| pool.machines.is_empty()),
    );
    if pools.is_empty() {
        return Vec::new();
    }
    let spread = |of: Spread| format!("{} / {}", seconds(of.median_s), seconds(of.p90_s));
    let row = |pool: &&PoolWaste| {
        let [none, one, two, more] = match pool.tasks_per_instance {
            Some(ran) => [ran.none, ran.one, ran.two, ran.more].map(count),
            None => [words::UNKNOWN; 4].map(String::from),
        };
        [
            ("Pool", pool.pool.clone()),
            (">0 tasks", none),
            (">1 task", one),
            (">2 tasks", two),
            (">More", more),
            (">Boot", or_blank(pool.bootstrap, spread)),
            (">Reboot", or_blank(pool.reboot, spread)),
            (">Time to shutdown", or_blank(pool.time_to_shutdown, spread)),
        ]
    };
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
    vec![Table::of(pools.iter().map(row)).into(), Block::Aside(terms)]
}

pub(super) fn invoices(
    pools: &[&PoolWaste],
    currency: Option<&str>,
    never_logged: Option<&NeverLogged>,
) -> Vec<Block> {
    let row = |pool: &&PoolWaste| {
        let invoice = pool.invoice.as_ref()?;
        let each = seconds(3600.0 * invoice.gap_hours / invoice.instances as f64);
        let uptime = Some(invoice.uptime_hours).filter(|&uptime| uptime > 0.0);
        let if_timed = |cell| or_blank(uptime, |_| cell);
        Some([
            ("Pool", pool.pool.clone()),
            (">Instances", count(invoice.instances)),
            (">On the bill", or_blank(uptime, hours)),
            (">Logged", if_timed(hours(invoice.logged_hours))),
            (">Gap", if_timed(signed(hours(invoice.gap_hours)))),
            (">Gap each", if_timed(each)),
            (">Charged", words::money_or_blank(invoice.cost, currency)),
        ])
    };
    let table = Table::of(pools.iter().filter_map(row));
    let mut blocks = if table.rows.is_empty() {
        Vec::new()
    } else {
        vec![
            Block::Heading(4, "The cloud's bill beside the logs".into()),
            table.into(),
        ]
    };
    blocks.extend(never_logged.map(|silent| {
        let cost = or_blank(silent.cost, |cost| {
            format!(" and {}", money(cost, currency))
        });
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
            .filter(|slots| slots.offered > 1.5 * pool.hours.total.on_record())?;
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
            "Give --bootstrap and --current-idle-timeout to estimate their boots and last waits.",
            &|pool| some(pool.instances_from_runs).filter(|_| pool.machines.is_empty()),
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
            "Pods requested only a part of what the nodes had to give",
            "A node is in the task phase while any pod works on it, however small. DaemonSets and placeholders are not work.",
            &|pool| {
                let asked = pool.requested.filter(|asked| asked.core_hours > 0.0)?;
                let [cpu, memory] = [asked.cpu_percent, asked.memory_percent].map(percent);
                Some(format!("{cpu} of the CPU and {memory} of the memory"))
            },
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
