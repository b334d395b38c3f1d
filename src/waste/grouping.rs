//! Hours, money and waits split by time, by kind of instance or by kind of task.
//!
//! A machine's overhead is shared among the kinds of task that it ran, by their task time. What
//! machines that ran nothing came to is shared among all kinds in the same way.

use std::collections::BTreeMap;

use chrono::Weekday;
use serde::{Deserialize, Serialize};

use super::spending::Tariff;
use super::{Hours, PoolWaste, Waiting, Waits};
use crate::flaw::{Figure, Spoil, keyed};
use crate::record::{Name, Origin, Span, Time, Window};
use crate::stats::{ratio, round};
use crate::timeline::{History, Life, Phase, PhaseTotals, Spoilage, Stint};

/// The epoch fell on a Thursday, this long after a Monday began.
const INTO_WEEK: Span = Span(3 * Span::DAY.0);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Grouping {
    Day,
    Week,
    HourOfWeek,
    Region,
    InstanceType,
    Label,
    /// Any other column of the runs or the tasks, by its name.
    Column(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Group {
    pub key: String,
    pub hours: Hours,
}

/// A group's part of what its pool spent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Portion {
    #[serde(flatten)]
    pub group: Group,
    #[serde(flatten, with = "keyed::tasks")]
    pub tasks: Figure<usize>,
    #[serde(flatten, with = "keyed::billed_hours")]
    pub billed_hours: Figure<f64>,
    #[serde(flatten, with = "keyed::cost")]
    pub cost: Figure<f64>,
    #[serde(flatten, with = "keyed::overhead_hours")]
    pub overhead_hours: Figure<f64>,
    pub wait: Option<Waits>,
}

/// In the order that rows are shown in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum GroupKey {
    /// Of a day or a week.
    Start(Time),
    /// From Monday 00:00 UTC.
    Hour(i64),
    Name(Name),
    /// What belongs to no kind of task.
    Unshared,
}

#[derive(Default)]
struct Subtotal {
    phases: PhaseTotals,
    billed_hours: f64,
    cost: f64,
    tasks: usize,
    task_time: Span,
}

#[derive(Default)]
struct Subtotals(BTreeMap<GroupKey, Subtotal>);

impl std::str::FromStr for Grouping {
    type Err = String;

    fn from_str(text: &str) -> Result<Grouping, String> {
        Ok(match &*text.trim().to_lowercase().replace('_', "-") {
            "" => return Err("give day, week, label or the name of a column".into()),
            "day" => Grouping::Day,
            "week" => Grouping::Week,
            "hour-of-week" => Grouping::HourOfWeek,
            "region" => Grouping::Region,
            "instance-type" => Grouping::InstanceType,
            "label" => Grouping::Label,
            _ => Grouping::Column(text.to_owned()),
        })
    }
}

impl Grouping {
    pub fn name(&self) -> &str {
        match self {
            Grouping::Day => "day",
            Grouping::Week => "week",
            Grouping::HourOfWeek => "hour_of_week",
            Grouping::Region => "region",
            Grouping::InstanceType => "instance_type",
            Grouping::Label => "label",
            Grouping::Column(name) => name,
        }
    }

    pub fn is_of_tasks(&self) -> bool {
        matches!(self, Grouping::Label | Grouping::Column(_))
    }

    /// The hours of several pools together.
    pub fn groups(&self, histories: &[History<'_>], window: Window) -> Vec<Group> {
        let mut subtotals = Subtotals::default();
        histories
            .iter()
            .for_each(|history| self.count_phases(history, window, &mut subtotals));
        let wholly = |history| Spoilage::in_window(history, window);
        let mut flawed = Vec::from_iter(histories.iter().map(|history| (history, wholly(history))));
        flawed.retain(|(_, whole)| !whole.flaws().is_empty());
        let group = |(key, subtotal): (GroupKey, Subtotal)| {
            let judged = |hours: Hours, (history, whole): &(&History<'_>, Spoilage)| match self
                .time_of(key, window)
            {
                Some(own) => hours.judged(&Spoilage::in_window(history, own)),
                None => hours.judged(whole),
            };
            Some(Group {
                key: self.label(key, histories.first()?),
                hours: flawed.iter().fold(Hours::of(&subtotal.phases), judged),
            })
        };
        subtotals.0.into_iter().filter_map(group).collect()
    }

    /// They add up to the `whole`. Kinds of task come costliest first.
    pub fn portions(
        &self,
        history: &History<'_>,
        tariff: &Tariff<'_>,
        waiting: Option<&Waiting<'_>>,
        whole: &PoolWaste,
        window: Window,
    ) -> Vec<Portion> {
        let mut subtotals = Subtotals::default();
        self.count_phases(history, window, &mut subtotals);
        self.count_tasks(history, window, &mut subtotals);
        let mut waiters: BTreeMap<GroupKey, Vec<_>> = BTreeMap::new();
        for task in waiting.iter().flat_map(|waiting| waiting.tasks(window)) {
            let key = self.of_run(history, task.0.life, task.0.stint);
            waiters.entry(key).or_default().push(task);
        }
        let outlays = tariff.outlays(window);
        for of_life in outlays.chunk_by(|a, b| std::ptr::eq(a.life, b.life)) {
            let owners = self.owners(history, of_life[0].life, window);
            for outlay in of_life {
                self.share(&owners, outlay.during, |key, share| {
                    let subtotal = subtotals.of(key);
                    subtotal.billed_hours += share * outlay.hours;
                    subtotal.cost += share * outlay.cost;
                });
            }
        }
        subtotals.share_out_the_rest();
        let all_cost: f64 = subtotals.0.values().map(|subtotal| subtotal.cost).sum();
        let judge = |window: Window| {
            let (mut spoilage, spending) = (
                Spoilage::in_window(history, window),
                tariff.spending(window),
            );
            let cost = spending.money.cost;
            let spent = spending.judged(&mut spoilage);
            (spoilage, spent, cost)
        };
        let all = judge(window);
        let cost = all.2;
        let portion = |(key, subtotal): (GroupKey, Subtotal)| {
            // A flaw in one day spoils only that day.
            let own = self
                .time_of(key, window)
                .filter(|_| !whole.flaws.is_empty())
                .map(judge);
            let (spoilage, spent, _) = own.as_ref().unwrap_or(&all);
            let own_cost = round(round(cost, 2) * ratio(subtotal.cost, all_cost), 4);
            Portion {
                group: Group {
                    key: self.label(key, history),
                    hours: Hours::of(&subtotal.phases).judged(spoilage),
                },
                tasks: spoilage.count(Spoil::Workload, subtotal.tasks),
                billed_hours: spent.hours.map(|_| round(subtotal.billed_hours, 6)),
                cost: spent.cost.map(|_| own_cost),
                overhead_hours: spoilage.figure(
                    Spoil::Overhead,
                    crate::stats::hours(subtotal.phases.sum(Phase::is_overhead)),
                ),
                wait: (waiters.get(&key).filter(|_| !spoilage.hides(Spoil::Waits)))
                    .and_then(|tasks| Waiting::summary(tasks.iter().copied())),
            }
        };
        let mut portions: Vec<Portion> = subtotals.0.into_iter().map(portion).collect();
        if self.is_of_tasks() {
            let size = |portion: &Portion| {
                portion
                    .cost
                    .least()
                    .unwrap_or(portion.billed_hours.on_record())
            };
            portions.sort_by(|a, b| size(b).total_cmp(&size(a)));
        }
        portions
    }

    fn count_phases(&self, history: &History<'_>, window: Window, subtotals: &mut Subtotals) {
        for life in history.lives_in(window) {
            let owners = self.owners(history, life, window);
            for (phase, during) in life.phases().filter(|(_, during)| during.meets(window)) {
                let during = during.clip(window);
                self.share(&owners, during, |key, share| {
                    subtotals.of(key).phases[phase] += part_of(during.length(), share);
                });
            }
        }
    }

    fn count_tasks(&self, history: &History<'_>, window: Window, subtotals: &mut Subtotals) {
        for life in history.lives_in(window) {
            for stint in life.tasks().filter(|stint| window.contains(stint.start)) {
                let subtotal = subtotals.of(self.of_run(history, life, stint));
                subtotal.tasks += 1;
                subtotal.task_time += stint.finish - stint.start;
            }
        }
    }

    fn of_run(&self, history: &History<'_>, life: &Life, stint: &Stint) -> GroupKey {
        (self.of_time(stint.start).or_else(|| self.of_machine(life)))
            .unwrap_or_else(|| self.of_task(history, life, stint))
    }

    /// Tells `count` each group's share of a stretch of a life that has these `owners`.
    fn share(
        &self,
        owners: &[(GroupKey, f64)],
        during: Window,
        mut count: impl FnMut(GroupKey, f64),
    ) {
        if !owners.is_empty() {
            return owners.iter().for_each(|&(key, share)| count(key, share));
        }
        let step = if *self == Grouping::HourOfWeek {
            Span::HOUR
        } else {
            Span::DAY
        };
        for piece in during.pieces(step) {
            let share = ratio(piece.length().as_secs(), during.length().as_secs());
            self.of_time(piece.since)
                .into_iter()
                .for_each(|key| count(key, share));
        }
    }

    /// The groups that a life belongs to, each with its share. Empty where groups are times.
    fn owners(&self, history: &History<'_>, life: &Life, window: Window) -> Vec<(GroupKey, f64)> {
        if !self.is_of_tasks() {
            return Vec::from_iter(self.of_machine(life).map(|key| (key, 1.0)));
        }
        let worked_in = |window: Window| {
            let mut by_key: BTreeMap<GroupKey, f64> = BTreeMap::new();
            for stint in &life.stints {
                let during = Window::new(stint.start, stint.finish.max(stint.start + Span(1)));
                if during.meets(window) {
                    *by_key
                        .entry(self.of_task(history, life, stint))
                        .or_default() += during.clip(window).length().as_secs();
                }
            }
            Some(by_key).filter(|by_key| !by_key.is_empty())
        };
        let Some(by_key) = worked_in(window).or_else(|| worked_in(Window::ALL)) else {
            return vec![(GroupKey::Unshared, 1.0)];
        };
        let all: f64 = by_key.values().sum();
        by_key
            .into_iter()
            .map(|(key, time)| (key, time / all))
            .collect()
    }

    fn of_time(&self, at: Time) -> Option<GroupKey> {
        let monday = (at + INTO_WEEK).floor(Span::WEEK) - INTO_WEEK;
        match self {
            Grouping::Day => Some(GroupKey::Start(at.floor(Span::DAY))),
            Grouping::Week => Some(GroupKey::Start(monday)),
            Grouping::HourOfWeek => Some(GroupKey::Hour((at - monday).0 / Span::HOUR.0)),
            _ => None,
        }
    }

    /// The part of the window that a day or a week is.
    fn time_of(&self, key: GroupKey, window: Window) -> Option<Window> {
        let GroupKey::Start(since) = key else {
            return None;
        };
        let length = if *self == Grouping::Week {
            Span::WEEK
        } else {
            Span::DAY
        };
        Some(Window::new(since, since + length).clip(window))
    }

    fn of_machine(&self, life: &Life) -> Option<GroupKey> {
        match self {
            Grouping::Region => Some(GroupKey::Name(life.region)),
            Grouping::InstanceType => Some(GroupKey::Name(life.instance_type)),
            _ => None,
        }
    }

    fn of_task(&self, history: &History<'_>, life: &Life, stint: &Stint) -> GroupKey {
        let (label, class) = history.kind_of(life, stint);
        let of_origin = || {
            Some(Origin::field(self.name())?(Origin::find(
                history.origins,
                stint.task,
            )?))
        };
        GroupKey::Name(match self {
            Grouping::Label => label,
            _ if class.is_none() => of_origin().unwrap_or_default(),
            _ => class,
        })
    }

    fn label(&self, key: GroupKey, history: &History<'_>) -> String {
        match key {
            GroupKey::Start(day) => day.date().to_string(),
            GroupKey::Hour(hour) => {
                let weekday = Weekday::try_from((hour / 24) as u8).unwrap_or(Weekday::Mon);
                format!("{weekday} {:02}:00", hour % 24)
            }
            GroupKey::Name(name) => history.names.get(name).unwrap_or("(not logged)").to_owned(),
            GroupKey::Unshared => "(no task)".into(),
        }
    }
}

impl Subtotals {
    fn of(&mut self, key: GroupKey) -> &mut Subtotal {
        self.0.entry(key).or_default()
    }

    fn share_out_the_rest(&mut self) {
        let all: Span = self.0.values().map(|subtotal| subtotal.task_time).sum();
        if all == Span::ZERO {
            return;
        }
        let Some(rest) = self.0.remove(&GroupKey::Unshared) else {
            return;
        };
        for subtotal in self.0.values_mut() {
            let share = subtotal.task_time.as_secs() / all.as_secs();
            subtotal.billed_hours += share * rest.billed_hours;
            subtotal.cost += share * rest.cost;
            for phase in Phase::ALL {
                subtotal.phases[phase] += part_of(rest.phases[phase], share);
            }
        }
    }
}

pub(super) fn part_of(length: Span, share: f64) -> Span {
    Span::from_secs(length.as_secs() * share)
}
