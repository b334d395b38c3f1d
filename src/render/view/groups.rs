//! A pool's hours, money and waits, group by group.

use super::waste::{by_phase, price, telling};
use crate::render::words::{count, figure, hours, seconds, share_of_figure};
use crate::render::{Block, Table};
use crate::waste::{Grouping, PoolWaste, Portion};

pub(super) fn blocks(pools: &[&PoolWaste], by: &Grouping, currency: Option<&str>) -> Vec<Block> {
    let portions = || {
        pools
            .iter()
            .flat_map(|&pool| pool.groups.iter().map(move |portion| (pool, portion)))
    };
    let labels =
        |pool: &PoolWaste, portion: &Portion| vec![pool.pool.clone(), portion.group.key.clone()];
    let row = |(pool, portion): (&PoolWaste, &Portion)| {
        let figures = [
            figure(portion.tasks, count),
            figure(portion.billed_hours, hours),
            share_of_figure(portion.billed_hours, pool.billed_hours),
            figure(telling(portion.overhead_hours, &portion.group.hours), hours),
            price(pool, portion.cost, currency),
        ];
        let waits = portion
            .wait
            .map(|wait| [wait.median_s, wait.mean_s, wait.p95_s, wait.p99_s].map(seconds));
        [
            labels(pool, portion),
            figures.into(),
            waits.unwrap_or_default().into(),
        ]
        .concat()
    };
    // A title that starts with this mark would be taken for that of a column of figures.
    let title = by.name().trim_start_matches('>');
    let titles = [
        "Pool",
        title,
        ">Tasks",
        ">Billed",
        ">Of the pool",
        ">Overhead",
        ">Cost",
    ];
    let titles = titles
        .into_iter()
        .chain(super::waits::TITLES.into_iter().take(4));
    let mut blocks = vec![
        Block::Heading(4, format!("By {}", by.name().replace('_', " "))),
        Table::new(titles, portions().map(row)).into(),
    ];
    let method = match by {
        Grouping::Week => {
            "A week begins on the Monday that names it, at 00:00 UTC. The first and the last \
             may be partial."
        }
        _ if by.is_of_tasks() => {
            "Each machine's overhead is shared among the tasks that it ran, by their length. \
             Machines that ran nothing are shared among all of the pool's tasks in the same way."
        }
        _ => "",
    };
    blocks.extend((!method.is_empty()).then(|| Block::Aside(method.into())));
    let waits = portions().map(|(pool, portion)| (labels(pool, portion), portion.wait));
    blocks.extend(super::waits::causes(&["Pool", title], waits));
    let phases = portions().map(|(pool, portion)| (labels(pool, portion), &portion.group.hours));
    blocks.push(Block::Heading(4, "Hours by phase".into()));
    blocks.push(by_phase(&["Pool", title], phases.collect(), false).into());
    blocks
}
