//! Arvados: the node manager until 2020 (`services/nodemanager`), and today's cloud dispatcher.
//!
//! Each container needs a node of its own size. Sizes are numbered from the cheapest.

use crate::fact::Facts;
use crate::knob::Knob;
use crate::record::Span;
use crate::replay::policy::{Prompt, Ticker};
use crate::replay::{
    Classes, Cue, Fleet, IdleStop, Placing, Provisioner, Rule, Settings, Workload,
};

pub(super) const DISPATCHER: Provisioner = Provisioner {
    placing: Placing::WholeInstance,
    classes: Classes::Sizes,
    lanes: Some(|container| container.size.into()),
    ..Provisioner::new(
        "arvados",
        "today's cloud dispatcher: by priority, stopping idle nodes early at the cap",
        Span::secs(10),
        |_, facts| Polls::start(dispatcher_poll, facts),
    )
};
pub(super) const WHOLE_WISHLIST: Provisioner = Provisioner {
    name: "arvados-whole-wishlist",
    about: "the old node manager: boots every wanted size in turn, dearest first",
    interval: Span::MINUTE,
    start: |_, facts| Polls::start(|fleet| node_manager_poll(Wishlist::Whole, fleet), facts),
    refusal: unpriced_sizes,
    idle: IdleStop::OwnRule,
    parameters: &[
        // Per hour, over all nodes. 0 is no cap.
        Knob::parameter("max-total-price", 0.0, 1e9),
        // Minutes of a node's uptime in which it may not be stopped, then may, then may not; and so
        // round again.
        Knob::parameter("window-closed", 54.0, 1e6),
        Knob::parameter("window-open", 5.0, 1e6),
        Knob::parameter("window-closed-again", 1.0, 1e6),
    ],
    ..DISPATCHER
};
pub(super) const CUT_WISHLIST: Provisioner = Provisioner {
    name: "arvados-cut-wishlist",
    about: "the same, wishing only for the top-priority containers that fit under the cap",
    start: |_, facts| Polls::start(|fleet| node_manager_poll(Wishlist::Cut, fleet), facts),
    ..WHOLE_WISHLIST
};

fn unpriced_sizes(settings: &Settings, workload: &Workload) -> Option<String> {
    let is_unpriced =
        workload.sizes.is_empty() || workload.sizes.iter().any(|size| size.price.is_none());
    (settings.parameter("max-total-price") > 0.0 && is_unpriced).then(|| {
        "A price cap needs a size for the tasks and a price for each size: give them under \
         [prices] in the config file."
            .into()
    })
}

/// Places containers at once, and launches and stops nodes at each poll.
struct Polls {
    poll: fn(&mut Fleet<'_>),
    ticker: Ticker,
    prompt: Prompt,
}

impl Polls {
    fn start(poll: fn(&mut Fleet<'_>), facts: &Facts) -> Box<dyn Rule> {
        Box::new(Polls {
            poll,
            ticker: Ticker::of_passes(facts),
            prompt: Prompt::default(),
        })
    }
}

impl Rule for Polls {
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        if self.prompt.rings(cue, fleet) {
            place_by_size(fleet);
        }
        if self.ticker.rings(cue, fleet) {
            (self.poll)(fleet);
            // A node's window for stopping opens with time alone.
            if fleet.settings.provisioner.ignores_timeout() && fleet.idlers().len() > 0 {
                self.ticker.go_on(fleet);
            }
        }
    }
}

/// In order of priority, each container takes an idle node of its size.
fn place_by_size(fleet: &mut Fleet<'_>) {
    let mut last = None;
    while let Some(container) = fleet
        .queue()
        .head_after(last)
        .filter(|_| fleet.idlers().len() > 0)
    {
        last = Some(container);
        let fitting = fleet
            .idlers()
            .filter(|(_, node)| node.class == container.size);
        if let Some((node, _)) = fitting.last() {
            fleet.assign(container, &[node]);
        }
    }
}

/// For each size, the nodes that are booting or idle.
fn free_nodes(fleet: &Fleet<'_>) -> Vec<i64> {
    let mut free = vec![0; fleet.sizes().len().max(1)];
    fleet
        .living()
        .filter(|(_, node)| node.occupied == 0)
        .for_each(|(_, node)| free[usize::from(node.class)] += 1);
    free
}

fn dispatcher_poll(fleet: &mut Fleet<'_>) {
    let mut free = free_nodes(fleet);
    // Each container takes a free node, or some of the room, or ends the scan.
    let reach = fleet
        .room()
        .saturating_add(free.iter().sum::<i64>() as usize + 1);
    let sizes: Vec<u16> = fleet
        .queue()
        .iter()
        .take(reach)
        .map(|container| container.size)
        .collect();
    for size in sizes {
        if free[usize::from(size)] > 0 {
            free[usize::from(size)] -= 1;
        } else if fleet.room() > 0 {
            fleet.launch(size);
        } else {
            // At the cap the scan stops here, and nodes with nothing to do make room at once.
            return fleet.stop_idlers(|_| true);
        }
    }
    fleet.launch_many(fleet.below_floor(), 0);
}

#[derive(Clone, Copy, PartialEq)]
enum Wishlist {
    Whole,
    Cut,
}

fn node_manager_poll(wishlist: Wishlist, fleet: &mut Fleet<'_>) {
    let (sizes, settings, now) = (fleet.sizes(), fleet.settings, fleet.now());
    let price = |size: usize| sizes.get(size).and_then(|size| size.price).unwrap_or(0.0);
    let price_cap = Some(settings.parameter("max-total-price"))
        .filter(|&cap| cap > 0.0)
        .unwrap_or(f64::INFINITY);
    // The cut comes before free nodes are subtracted, so they count twice. Upstream did the same.
    let mut short: Vec<i64> = free_nodes(fleet).into_iter().map(|free| -free).collect();
    match wishlist {
        Wishlist::Cut => {
            for container in fleet.queue().iter().take(fleet.room()) {
                short[usize::from(container.size)] += 1;
            }
        }
        Wishlist::Whole => {
            for (size, short) in short.iter_mut().enumerate() {
                *short += fleet.queue().count_in(size) as i64;
            }
        }
    }

    let mut spent: f64 = fleet
        .living()
        .map(|(_, node)| price(node.class.into()))
        .sum();
    let mut booted = true;
    while std::mem::take(&mut booted) {
        for size in (0..short.len()).rev() {
            let for_floor = size == 0 && fleet.below_floor() > 0;
            if fleet.room() > 0
                && (for_floor || short[size] > 0 && spent + price(size) <= price_cap + 1e-9)
            {
                fleet.launch(size as u16);
                (short[size], spent, booted) = (short[size] - 1, spent + price(size), true);
            }
        }
    }

    short[0] += i64::from(fleet.floor());
    let [closed, open, again] = ["window-closed", "window-open", "window-closed-again"]
        .map(|name| 60.0 * settings.parameter(name));
    fleet.stop_idlers(|node| {
        let into_cycle = (now - node.booted).as_secs() % (closed + open + again).max(1.0);
        let is_doomed =
            short[usize::from(node.class)] < 0 && (closed..closed + open).contains(&into_cycle);
        short[usize::from(node.class)] += i64::from(is_doomed);
        is_doomed
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::EventKind;
    use crate::replay::bench::*;
    use crate::replay::{Alarm, Size, Task};

    /// Makes nodes busy with the containers of priority 1, places no others, and polls once.
    struct OnePoll(Wishlist);

    impl Rule for OnePoll {
        fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
            match cue {
                Cue::Began => fleet.wake(at(60), Alarm::Pass),
                Cue::Woken(_) => {
                    while let Some(&busy) = fleet
                        .queue()
                        .front()
                        .filter(|container| container.priority == 1)
                    {
                        let (node, _) = fleet
                            .idlers()
                            .find(|(_, node)| node.class == busy.size)
                            .unwrap();
                        fleet.assign(busy, &[node]);
                    }
                    node_manager_poll(self.0, fleet);
                }
                _ => {}
            }
        }
    }

    /// Small and big nodes booted, then small and big stopped, at the first poll. `s` costs 1 and
    /// `b` 2.
    fn poll(
        version: &str,
        [floor, cap, price_cap]: [u32; 3],
        [idle, busy, wishlist]: [&str; 3],
    ) -> [usize; 4] {
        let sizes = |list: &str| {
            list.split_whitespace()
                .map(|size| u16::from(size == "b"))
                .collect::<Vec<_>>()
        };
        let tasks = |list: &str, priority: i64| {
            let task = |size| Task {
                arrival: START,
                duration: Span::DAY,
                size,
                priority,
                ..Task::default()
            };
            sizes(list).into_iter().map(task).collect::<Vec<_>>()
        };
        let running = [sizes(idle), sizes(busy)].concat();
        let mut model = model(
            &WHOLE_WISHLIST,
            [tasks(busy, 1), tasks(wishlist, 0), tasks("s", 0)].concat(),
            running.clone(),
        );
        // It keeps the floor in force, and comes too late to be wished for.
        model.workload.tasks_mut().last_mut().unwrap().arrival = at(61);
        model.current.provisioner = match version {
            "before" => &Provisioner {
                start: |_, _| Box::new(OnePoll(Wishlist::Whole)),
                ..WHOLE_WISHLIST
            },
            _ => &Provisioner {
                start: |_, _| Box::new(OnePoll(Wishlist::Cut)),
                ..CUT_WISHLIST
            },
        };
        model.workload.sizes = [1.0, 2.0]
            .map(|price| Size {
                name: String::new(),
                price: Some(price),
            })
            .into();
        (model.current.min_capacity, model.current.max_capacity) = (floor, Some(cap));
        model.current.own = [
            ("max-total-price", price_cap.into()),
            ("window-closed", 0.0),
        ]
        .map(|(key, value)| (key, crate::knob::Setting::Number(value)))
        .into();
        let journal = model.journal(&model.current, 0);
        let classes = |kind| {
            seen(&journal, kind, at(60))
                .into_iter()
                .map(|(node, _)| journal.instances[node as usize].0)
        };
        let launched: Vec<u16> = classes(EventKind::Requested).skip(running.len()).collect();
        let stopped: Vec<u16> = classes(EventKind::Shutdown).collect();
        [(&launched, 0), (&launched, 1), (&stopped, 0), (&stopped, 1)]
            .map(|(list, size)| list.iter().filter(|&&class| class == size).count())
    }

    #[test]
    fn the_wishlist_gives_what_upstream_s_tests_assert() {
        assert_eq!(poll("before", [0, 3, 0], ["", "", "s s s b"]), [2, 1, 0, 0]);
        assert_eq!(poll("after", [0, 3, 0], ["", "", "s s s b"]), [3, 0, 0, 0]);
        assert_eq!(poll("after", [0, 4, 4], ["", "", "s s s b"]), [2, 1, 0, 0]);
        assert_eq!(
            poll("after", [0, 8, 0], ["s s b", "", "s b b"]),
            [0, 1, 1, 0]
        );
        assert_eq!(poll("after", [2, 8, 0], ["", "", "b"]), [1, 1, 0, 0]);
    }

    #[test]
    fn at_its_cap_the_dispatcher_stops_an_idle_node_of_the_wrong_size() {
        let mut model = model(
            &super::DISPATCHER,
            vec![Task {
                arrival: at(5),
                size: 0,
                ..Task::default()
            }],
            vec![1],
        );
        model.workload.sizes = vec![Size::default(); 2];
        model.current.max_capacity = Some(1);
        let journal = model.journal(&model.current, 0);
        assert_eq!(
            (
                seen(&journal, EventKind::Shutdown, at(10)),
                seen(&journal, EventKind::TaskStart, at(80))
            ),
            (vec![(0, None)], vec![(1, Some(0))])
        );
    }

    #[test]
    #[ignore = "needs IDLEWISE_VECTORS"]
    fn every_recorded_wishlist_matches() {
        let rows = vectors("arvados-wishlist.csv");
        assert!(rows.len() >= 10);
        for row in rows {
            let limits = ["min_nodes", "max_nodes", "max_total_price"]
                .map(|name| row[name].parse().unwrap());
            let got = poll(
                &row["version"],
                limits,
                ["idle_nodes", "busy_nodes", "wishlist"].map(|name| &*row[name]),
            );
            assert_eq!(
                got,
                ["boot_small", "boot_big", "stop_small", "stop_big"]
                    .map(|name| row[name].parse::<usize>().unwrap()),
                "{row:?}"
            );
        }
    }
}
