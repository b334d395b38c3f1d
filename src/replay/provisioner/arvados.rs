//! Arvados: the node manager until 2020 (`services/nodemanager`), and today's cloud dispatcher.
//!
//! Each container needs a node of its own size. Sizes are numbered from the cheapest.

use super::{Fleet, Orders, Provisioner, Rule, parameter};
use crate::record::{Software, Span};

pub(super) const DISPATCHER: Provisioner = Provisioner {
    name: "arvados",
    about: "today's cloud dispatcher: by priority, stopping idle nodes early at the cap",
    software: Software::Arvados,
    interval: Span::secs(10),
    build: Some(|_| Box::new(Dispatcher)),
    dispatches: true,
    ..Provisioner::PLAIN
};
pub(super) const WHOLE_WISHLIST: Provisioner = Provisioner {
    name: "arvados-whole-wishlist",
    about: "the old node manager: boots every wanted size in turn, dearest first",
    interval: Span::MINUTE,
    build: Some(|_| Box::new(NodeManager { cuts: false })),
    stops_instances: true,
    parameters: &[
        // Per hour, over all nodes. 0 is no cap.
        parameter("max-total-price", 0.0, 1e9),
        // Minutes of a node's uptime in which it may not be stopped, then may, then may not; and so round again.
        parameter("window-closed", 54.0, 1e6),
        parameter("window-open", 5.0, 1e6),
        parameter("window-closed-again", 1.0, 1e6),
    ],
    ..DISPATCHER
};
pub(super) const CUT_WISHLIST: Provisioner = Provisioner {
    name: "arvados-cut-wishlist",
    about: "the same, wishing only for the top-priority containers that fit under the cap",
    build: Some(|_| Box::new(NodeManager { cuts: true })),
    ..WHOLE_WISHLIST
};

/// In order of priority, each container takes an idle node of its size.
fn place_by_size(pool: &Fleet<'_>, orders: &mut Orders) {
    let mut idle: Vec<(u32, u16)> = pool.idlers().map(|(id, node)| (id, node.class)).collect();
    for (place, task) in pool.queue() {
        match idle.iter().rposition(|&(_, class)| class == task.size) {
            Some(found) => orders.start.push((place, idle.remove(found).0)),
            None if idle.is_empty() => return,
            None => {}
        }
    }
}

/// For each size, the nodes that are booting or idle.
fn free_nodes(pool: &Fleet<'_>) -> Vec<i64> {
    let mut free = vec![0; pool.workload.sizes.len().max(1)];
    pool.living().filter(|node| node.occupied == 0).for_each(|node| free[usize::from(node.class)] += 1);
    free
}

struct Dispatcher;

impl Rule for Dispatcher {
    fn pass(&mut self, pool: &Fleet<'_>, orders: &mut Orders) {
        let mut free = free_nodes(pool);
        for (_, task) in pool.queue() {
            let free = &mut free[usize::from(task.size)];
            if *free > 0 {
                *free -= 1;
            } else if orders.launch.len() < pool.room() {
                orders.launch.push(task.size);
            } else {
                // At the cap the scan stops here, and nodes with nothing to do make room at once.
                return orders.stop.extend(pool.idle);
            }
        }
        orders.launch.resize(orders.launch.len().max(pool.below_floor()), 0);
    }

    fn dispatch(&mut self, pool: &Fleet<'_>, orders: &mut Orders) {
        place_by_size(pool, orders);
    }
}

struct NodeManager {
    cuts: bool,
}

impl Rule for NodeManager {
    fn pass(&mut self, pool: &Fleet<'_>, orders: &mut Orders) {
        let price = |size: usize| pool.workload.sizes.get(size).and_then(|size| size.price).unwrap_or(0.0);
        let price_cap =
            Some(pool.settings.parameter("max-total-price")).filter(|&cap| cap > 0.0).unwrap_or(f64::INFINITY);
        // The cut comes before free nodes are subtracted, so they count twice. Upstream did the same.
        let mut short: Vec<i64> = free_nodes(pool).into_iter().map(|free| -free).collect();
        pool.queue()
            .take(if self.cuts { pool.room() } else { usize::MAX })
            .for_each(|(_, task)| short[usize::from(task.size)] += 1);

        let mut spent: f64 = pool.living().map(|node| price(node.class.into())).sum();
        let mut booted = true;
        while std::mem::take(&mut booted) {
            for size in (0..short.len()).rev() {
                let for_floor = size == 0 && orders.launch.len() < pool.below_floor();
                if orders.launch.len() < pool.room()
                    && (for_floor || short[size] > 0 && spent + price(size) <= price_cap + 1e-9)
                {
                    orders.launch.push(size as u16);
                    (short[size], spent, booted) = (short[size] - 1, spent + price(size), true);
                }
            }
        }

        short[0] += if pool.is_over { 0 } else { i64::from(pool.settings.min_capacity) };
        let [closed, open, again] =
            ["window-closed", "window-open", "window-closed-again"].map(|name| 60.0 * pool.settings.parameter(name));
        for (id, node) in pool.idlers() {
            let into_cycle = (pool.now - node.booted).as_secs() % (closed + open + again).max(1.0);
            if short[usize::from(node.class)] < 0 && (closed..closed + open).contains(&into_cycle) {
                short[usize::from(node.class)] += 1;
                orders.stop.push(id);
            }
        }
    }

    fn dispatch(&mut self, pool: &Fleet<'_>, orders: &mut Orders) {
        place_by_size(pool, orders);
    }
}

#[cfg(test)]
mod tests {
    use super::super::bench::*;
    use super::*;
    use crate::record::EventKind;
    use crate::replay::{Size, Task};

    /// Small and big nodes booted, then small and big stopped, at the first poll. `s` costs 1 and `b` 2.
    fn poll(version: &str, [floor, cap, price_cap]: [u32; 3], [idle, busy, wishlist]: [&str; 3]) -> [usize; 4] {
        let sizes = |list: &str| list.split_whitespace().map(|size| u16::from(size == "b")).collect::<Vec<_>>();
        let task = |size: u16| Task { arrival: START, duration: Span::DAY, size, ..Task::default() };
        let running = [sizes(idle), sizes(busy)].concat();
        let name = if version == "before" { WHOLE_WISHLIST.name } else { CUT_WISHLIST.name };
        let mut model = model(name, sizes(wishlist).into_iter().map(task).collect(), Vec::new());
        model.workload.sizes = [1.0, 2.0].map(|price| Size { name: String::new(), price: Some(price) }).into();
        (model.current.min_capacity, model.current.max_capacity) = (floor, Some(cap));
        model.current.parameters = [("max-total-price".into(), price_cap.into()), ("window-closed".into(), 0.0)].into();
        let idlers = sizes(idle).len();
        let node = |(place, &class): (usize, &u16)| super::super::Instance {
            class,
            booted: START,
            occupied: (place >= idlers).into(),
            ..Default::default()
        };
        let pool = Fleet {
            now: at(60),
            counts: Default::default(),
            is_over: false,
            pending: &(0..model.workload.tasks.len() as u32).collect(),
            idle: &(0..idlers as u32).collect(),
            alive: &(0..running.len() as u32).collect(),
            instances: &running.iter().enumerate().map(node).collect::<Vec<_>>(),
            workload: &model.workload,
            facts: &model.facts,
            settings: &model.current,
        };
        let mut orders = Orders::default();
        model.current.provisioner.start(&model.current).pass(&pool, &mut orders);
        let stopped: Vec<u16> = orders.stop.iter().map(|&id| running[id as usize]).collect();
        [(&orders.launch, 0), (&orders.launch, 1), (&stopped, 0), (&stopped, 1)]
            .map(|(list, size)| list.iter().filter(|&&class| class == size).count())
    }

    #[test]
    fn the_wishlist_gives_what_upstream_s_tests_assert() {
        assert_eq!(poll("before", [0, 3, 0], ["", "", "s s s b"]), [2, 1, 0, 0]);
        assert_eq!(poll("after", [0, 3, 0], ["", "", "s s s b"]), [3, 0, 0, 0]);
        assert_eq!(poll("after", [0, 4, 4], ["", "", "s s s b"]), [2, 1, 0, 0]);
        assert_eq!(poll("after", [0, 8, 0], ["s s b", "", "s b b"]), [0, 1, 1, 0]);
        assert_eq!(poll("after", [2, 8, 0], ["", "", "b"]), [1, 1, 0, 0]);
    }

    #[test]
    fn at_its_cap_the_dispatcher_stops_an_idle_node_of_the_wrong_size() {
        let mut model = model("arvados", vec![Task { arrival: at(5), size: 0, ..Task::default() }], vec![1]);
        model.workload.sizes = vec![Size::default(); 2];
        model.current.max_capacity = Some(1);
        let journal = model.journal(&model.current, 0);
        assert_eq!(
            (seen(&journal, EventKind::Shutdown, at(10)), seen(&journal, EventKind::TaskStart, at(80))),
            (vec![(0, None)], vec![(1, Some(0))])
        );
    }

    #[test]
    #[ignore = "needs IDLEWISE_VECTORS"]
    fn every_recorded_wishlist_matches() {
        let rows = vectors("arvados-wishlist.csv");
        assert!(rows.len() >= 10);
        for row in rows {
            let limits = ["min_nodes", "max_nodes", "max_total_price"].map(|name| row[name].parse().unwrap());
            let got = poll(&row["version"], limits, ["idle_nodes", "busy_nodes", "wishlist"].map(|name| &*row[name]));
            assert_eq!(
                got,
                ["boot_small", "boot_big", "stop_small", "stop_big"].map(|name| row[name].parse::<usize>().unwrap()),
                "{row:?}"
            );
        }
    }
}
