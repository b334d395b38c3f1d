//! What the cloud's bill says of one pool: what was charged, what every launch costs beyond its
//! logs, and which machines leaked.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Add;

use super::billed;
use super::grouping::part_of;
use crate::fact::Billing;
use crate::record::{Span, Time, Window, part};
use crate::stats::{self, ratio};
use crate::timeline::{Ending, Evidence, History, Life, Phase, PhaseTotals};

/// Far longer than a power-off takes, or a scan to notice it.
pub(crate) const SILENCE: Span = Span::secs(1800);
/// A machine has leaked if it was billed for that, and for this many times the usual extra.
const TIMES_USUAL: i64 = 3;
/// What fewer machines were billed for says little of the next.
const FEWEST_MACHINES: usize = 10;

/// However steady a bill's prices are, those that it lacks may differ from them by this share.
const LEAST_SPREAD: f64 = 0.2;

/// One id's lives, and what was charged for it on each day.
struct Statement<'a> {
    lives: &'a [Life],
    days: BTreeMap<Time, Charge>,
}

#[derive(Clone, Copy, Default)]
struct Charge {
    uptime: Option<Span>,
    cost: Option<f64>,
    /// The uptime that it gives at no cost, as it does where a commitment covers it.
    unpriced: Span,
}

pub(crate) struct Account<'a> {
    statements: Vec<Statement<'a>>,
    /// As the user stated it.
    billing: Billing,
}

/// The time that a launch is billed for beyond its logs, as a rule.
#[derive(Clone, Copy)]
pub(crate) struct Surcharge {
    pub each: Span,
    pub machines: usize,
}

/// What one machine came to in the part of a day that lies within a window.
pub(super) struct DayCharge<'a> {
    lives: &'a [Life],
    during: Window,
    pub time: Span,
    /// If not, that time is worked out from the logs.
    is_on_bill: bool,
    unpriced: Span,
    pub cost: Option<f64>,
}

/// What a pool's machines came to within a window.
#[derive(Default)]
pub(super) struct Charged {
    pub time: Span,
    /// The part of that time which the bill gives no uptime for, and which is worked out from logs.
    pub unbilled: Span,
    /// The part that it gives at no cost.
    pub unpriced: Span,
    /// By how much the logs exceed it, on the days that it has.
    pub shortfall: Span,
    /// With what it gives no cost for at its mean price; `None` if it has too few costs.
    pub cost: Option<f64>,
    /// The costs that it does give.
    pub given_cost: f64,
    /// The share by which that mean price may put the cost out.
    pub guesswork: f64,
}

fn sum_of_known<T: Add<Output = T>>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).reduce(T::add)
}

impl<'a> Account<'a> {
    /// `None` if no machine of the pool is on the bill.
    pub fn of(history: &'a History<'_>, billing: Billing) -> Option<Account<'a>> {
        history.bills.first()?;
        // Beside rows that give both, an uptime with no cost is not one from a table of its own.
        let has_both =
            (history.bills.iter()).any(|bill| bill.uptime.is_some() && bill.cost.is_some());
        let statement = |lives: &'a [Life]| {
            let id = history.names[lives[0].worker].to_lowercase();
            let mut days: BTreeMap<Time, Charge> = BTreeMap::new();
            let bills = part(
                history.bills,
                |bill| &history.names[bill.worker],
                id.as_str(),
            );
            for bill in bills {
                let charge = days.entry(bill.day).or_default();
                let cost = bill.cost.or(has_both.then_some(0.0));
                let is_unpriced = cost == Some(0.0);
                charge.unpriced += bill.uptime.filter(|_| is_unpriced).unwrap_or_default();
                charge.uptime = sum_of_known(charge.uptime, bill.uptime);
                charge.cost = sum_of_known(charge.cost, cost);
            }
            Statement { lives, days }
        };
        let by_id = history.lives.chunk_by(|a, b| a.worker == b.worker);
        let statements: Vec<Statement<'a>> = by_id.map(statement).collect();
        let is_billed = statements
            .iter()
            .any(|statement| !statement.days.is_empty());
        is_billed.then_some(Account {
            statements,
            billing,
        })
    }

    /// For each id whose lives are whole in both the logs and the bill, the extra for each life.
    fn extras(&self) -> impl Iterator<Item = Span> {
        let is_whole = |statement: &&Statement<'_>| {
            statement.lives.iter().all(|life| {
                let mut days = life
                    .span()
                    .pieces(Span::DAY)
                    .map(|piece| piece.since.day().since);
                life.evidence == Evidence::Events
                    && life.began_with_boot
                    && life.ending != Ending::Open
                    && days.all(|day| statement.uptime_on(day).is_some())
                    && !statement.days.is_empty()
            })
        };
        let whole = self.statements.iter().filter(is_whole);
        whole.map(|statement| {
            statement.extra(self.billing, Window::ALL) / statement.lives.len() as i64
        })
    }

    fn leak_threshold(&self) -> Span {
        let extras = stats::sorted(self.extras());
        let usual = stats::quantile(&extras, 0.5).filter(|_| extras.len() >= FEWEST_MACHINES);
        SILENCE + usual.unwrap_or_default().max(Span::ZERO) * TIMES_USUAL
    }

    /// The mean over the machines that did not leak.
    pub fn surcharge(&self) -> Option<Surcharge> {
        let threshold = self.leak_threshold();
        let extras: Vec<Span> = self.extras().filter(|&extra| extra <= threshold).collect();
        (extras.len() >= FEWEST_MACHINES).then(|| Surcharge {
            each: (extras.iter().copied().sum::<Span>() / extras.len() as i64).max(Span::ZERO),
            machines: extras.len(),
        })
    }

    /// The last life of each machine that was billed for far longer than it logged, and for how
    /// much longer than is usual on the days that `window` touches.
    pub fn leaks(&self, window: Window) -> Vec<(&'a Life, Span)> {
        let threshold = self.leak_threshold();
        let usual = self
            .surcharge()
            .map_or(Span::ZERO, |surcharge| surcharge.each);
        let leak = |statement: &Statement<'a>| {
            let (last, lives) = (statement.lives.last()?, statement.lives.len() as i64);
            let extra = statement.extra(self.billing, window) - usual * (lives - 1);
            let is_logged = last.evidence == Evidence::Events && !last.may_hide_work;
            (extra > threshold && is_logged && last.ending != Ending::Open)
                .then_some((last, extra - usual))
        };
        self.statements.iter().filter_map(leak).collect()
    }

    /// `covered` is the time that the logs cover. `billing` holds for what is not on the bill.
    pub(super) fn charges(
        &self,
        billing: Billing,
        window: Window,
        covered: Window,
    ) -> Vec<DayCharge<'a>> {
        let mut charges = Vec::new();
        for statement in &self.statements {
            let lived = statement
                .lives
                .iter()
                .flat_map(|life| life.span().pieces(Span::DAY));
            let mut days: BTreeSet<Time> = lived.map(|piece| piece.since.day().since).collect();
            days.extend(statement.days.keys().filter(|day| day.day().meets(covered)));
            for day in days.into_iter().filter(|day| day.day().meets(window)) {
                let charge = statement.days.get(&day).copied().unwrap_or_default();
                let share = statement.share_of(day, window);
                let during = day.day().clip(window);
                let by_logs = || statement.by_logs(billing, during);
                charges.push(DayCharge {
                    lives: statement.lives,
                    during,
                    time: charge
                        .uptime
                        .map_or_else(by_logs, |uptime| part_of(uptime, share)),
                    is_on_bill: charge.uptime.is_some(),
                    unpriced: part_of(charge.unpriced, share),
                    cost: charge.cost.map(|amount| amount * share),
                });
            }
        }
        charges
    }
}

impl<'a> DayCharge<'a> {
    /// A machine is billed for no less than it was up, but under a name it may have been off.
    fn shortfall(&self) -> Span {
        let up = PhaseTotals::of(self.lives, self.during).sum(|phase| phase != Phase::Unknown);
        (up - self.time).max(Span::ZERO)
    }

    /// Each life's time in it, and its share. What was billed on a day with nothing logged goes to
    /// the life before.
    pub fn by_life(&self) -> Vec<(&'a Life, Window, f64)> {
        let logged = || {
            let alive = self
                .lives
                .iter()
                .filter(|life| life.span().meets(self.during));
            alive.map(|life| (life, life.span().clip(self.during)))
        };
        let all: Span = logged().map(|(_, during)| during.length()).sum();
        if all == Span::ZERO {
            let before = self
                .lives
                .iter()
                .rfind(|life| life.start < self.during.until);
            return Vec::from_iter(
                before
                    .or(self.lives.first())
                    .map(|life| (life, self.during, 1.0)),
            );
        }
        logged()
            .map(|(life, during)| (life, during, during.length().as_secs() / all.as_secs()))
            .collect()
    }
}

impl Charged {
    pub fn of(charges: &[DayCharge<'_>]) -> Charged {
        let (mut charged, mut priced, mut cost) = (Charged::default(), Span::ZERO, None);
        for charge in charges {
            charged.time += charge.time;
            charged.unpriced += charge.unpriced;
            match charge.is_on_bill {
                true => charged.shortfall += charge.shortfall(),
                false => charged.unbilled += charge.time,
            }
            if let Some(amount) = charge.cost {
                (priced, cost) = (priced + charge.time, Some(cost.unwrap_or(0.0) + amount));
            }
        }
        charged.given_cost = cost.unwrap_or_default();
        let price = |charge: &DayCharge<'_>| Some(ratio(charge.cost?, charge.time.as_hours()));
        let mut prices: Vec<f64> = charges.iter().filter_map(price).collect();
        prices.sort_unstable_by(f64::total_cmp);
        let [low, high] =
            [0.1, 0.9].map(|share| stats::quantile(&prices, share).unwrap_or_default());
        let spread = ratio(
            (high - low) / 2.0,
            ratio(charged.given_cost, priced.as_hours()),
        );
        charged.guesswork = spread.max(LEAST_SPREAD)
            * ratio((charged.time - priced).as_secs(), charged.time.as_secs());
        // A bill that prices under half of the time says too little of the rest.
        charged.cost = cost
            .filter(|_| priced * 2 > charged.time)
            .map(|cost| cost * ratio(charged.time.as_secs(), priced.as_secs()));
        charged
    }
}

impl Statement<'_> {
    fn uptime_on(&self, day: Time) -> Option<Span> {
        self.days.get(&day)?.uptime
    }

    fn by_logs(&self, billing: Billing, during: Window) -> Span {
        let each = self.lives.iter().map(|life| billed(life, billing, during));
        each.sum()
    }

    /// What the bill gives beyond what the logs and the stated billing do, on the days that it has
    /// and that `window` touches.
    fn extra(&self, billing: Billing, window: Window) -> Span {
        let extra_on = |&day: &Time| Some(self.uptime_on(day)? - self.by_logs(billing, day.day()));
        self.days
            .keys()
            .filter(|day| day.day().meets(window))
            .filter_map(extra_on)
            .sum()
    }

    /// How much of a day's charge falls in `window`: by the logged time, or else by the clock.
    fn share_of(&self, day: Time, window: Window) -> f64 {
        let logged = |during: Window| -> Span {
            self.lives
                .iter()
                .map(|life| life.span().clip(during).length())
                .sum()
        };
        let inside = day.day().clip(window);
        match logged(day.day()) {
            Span::ZERO => ratio(inside.length().as_secs(), Span::DAY.as_secs()),
            all => ratio(logged(inside).as_secs(), all.as_secs()),
        }
    }
}

impl Billing {
    /// With what a pool's bill shows that each launch costs beyond this.
    pub(crate) fn plus(self, surcharge: Option<Surcharge>) -> Billing {
        Billing {
            unlogged: self.unlogged + surcharge.map_or(Span::ZERO, |found| found.each),
            ..self
        }
    }
}
