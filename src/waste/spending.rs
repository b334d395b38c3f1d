//! What a pool was billed for in a window, and what that cost.

use std::collections::BTreeSet;

use super::Account;
use super::account::{Charged, DayCharge};
use crate::config::Given;
use crate::fact::Billing;
use crate::flaw::{Figure, Flaw, FlawKind, Spoil};
use crate::record::{Span, Window};
use crate::stats::{hours, ratio, round};
use crate::timeline::{History, Life, Phase, PhaseTotals, Spoilage};

/// The time that a life is billed for within `window`. What billing adds falls at its start.
pub(crate) fn billed(life: &Life, billing: Billing, window: Window) -> Span {
    let length = life.span().length();
    let added = if window.contains(life.start) {
        billing.billed(length) - length
    } else {
        Span::ZERO
    };
    life.span().clip(window).length() + added
}

/// How one pool's time is billed and priced.
pub(crate) struct Tariff<'a> {
    history: &'a History<'a>,
    given: &'a Given<'a>,
    account: Option<Account<'a>>,
    billing: Billing,
    /// The time that the logs cover.
    covered: Window,
}

pub(crate) struct Spending {
    /// The bill's, where there is one.
    pub time: Span,
    /// The part of that time which a bill lacks.
    pub(super) unbilled: Span,
    pub(super) money: Money,
    /// The part of that time in which a machine may have been off.
    unsure: Span,
    is_billed: bool,
    /// Where a bill gives the cost, the part that its own rows do.
    on_bill: Option<f64>,
    /// The time that rests on no rounding or unlogged time that the user stated.
    on_record: Span,
    /// Why the bill does not give the hours, or their cost.
    flaw: Option<Flaw>,
}

/// What may be said of a [`Spending`].
pub(crate) struct Spent {
    pub hours: Figure<f64>,
    /// Not known without a price for every instance.
    pub cost: Figure<f64>,
    pub overhead_cost: Figure<f64>,
    /// The mean price of an hour.
    pub price: Option<f64>,
}

#[derive(Default)]
pub(super) struct Money {
    pub cost: f64,
    pub overhead: f64,
    pub unpriced: BTreeSet<String>,
    /// Why `cost` is only that of some of the hours.
    pub flaw: Option<Flaw>,
}

/// What one life was billed for within one day.
pub(super) struct Outlay<'a> {
    pub life: &'a Life,
    /// Its logged time that day, or the day if it was billed and logged nothing.
    pub during: Window,
    pub hours: f64,
    /// In proportion to the other outlays of the pool.
    pub cost: f64,
}

impl Spending {
    /// Adds the bill's own flaws to the pool's.
    pub fn judged(&self, spoilage: &mut Spoilage) -> Spent {
        if self.is_billed {
            spoilage.trust_the_bill();
        }
        self.flaw.iter().for_each(|flaw| spoilage.add(flaw.clone()));
        let has_flawed_bill = spoilage.has_flawed_bill();
        let all = self.time;
        let least = if has_flawed_bill {
            self.on_record.min(all)
        } else {
            all
        };
        let sure = (least - self.unsure).max(Span::ZERO);
        let hours = spoilage.bounded(Spoil::Money, hours(all), hours(sure));
        let price = ratio(self.money.cost, all.as_hours());
        let cost = match hours {
            Figure::Known(_) => self.priced(self.money.cost),
            // The rows that were lost may be at any price, or be credits.
            _ if has_flawed_bill => Figure::Unknown,
            hours => {
                let least = self.on_bill.unwrap_or(price * hours.on_record());
                self.priced(least).no_surer_than(hours)
            }
        };
        self.money
            .flaw
            .iter()
            .for_each(|flaw| spoilage.name(flaw.clone()));
        // What is guessed of a flawed bill's other rows is no bound.
        let is_guessed =
            has_flawed_bill || self.on_bill.is_some_and(|given| given < self.money.cost);
        Spent {
            overhead_cost: match cost.known() {
                None if is_guessed => Figure::Unknown,
                _ => self.priced(self.money.overhead),
            },
            hours,
            cost,
            // Credits can exceed the charges, and then say nothing of an hour's worth.
            price: (self.priced(1.0).is_known() && price >= 0.0).then_some(price),
        }
    }

    /// Of its hours, whether or not those are all.
    pub fn cost(&self) -> Figure<f64> {
        self.priced(self.money.cost)
    }

    pub(super) fn priced(&self, amount: f64) -> Figure<f64> {
        match &self.money {
            money if !money.unpriced.is_empty() => Figure::Unknown,
            Money { flaw: Some(_), .. } => Figure::AtLeast(round(amount, 2)),
            _ => Figure::Known(round(amount, 2)),
        }
    }
}

impl<'a> Tariff<'a> {
    pub fn of(history: &'a History<'a>, given: &'a Given<'a>, covered: Window) -> Tariff<'a> {
        let account = Account::of(history, Billing::of(given));
        let billing = Billing::of(given).plus(account.as_ref().and_then(Account::surcharge));
        Tariff {
            history,
            given,
            account,
            billing,
            covered,
        }
    }

    fn charges(&self, window: Window) -> Option<Vec<DayCharge<'a>>> {
        Some(
            self.account
                .as_ref()?
                .charges(self.billing, window, self.covered),
        )
    }

    fn instance_type(&self, life: &Life) -> &str {
        self.history
            .names
            .get(life.instance_type)
            .unwrap_or("(no type)")
    }

    fn by_logs(&self, lives: &[&Life], window: Window) -> Span {
        lives
            .iter()
            .map(|life| billed(life, self.billing, window))
            .sum()
    }

    pub fn spending(&self, window: Window) -> Spending {
        let lives: Vec<&Life> = self.history.lives_in(window).collect();
        let by_logs = self.by_logs(&lives, window);
        let charged = self.charges(window).map(|charges| Charged::of(&charges));
        let time = charged.as_ref().map_or(by_logs, |charged| charged.time);
        let is_much = |part: Span| part.as_secs() > Spoil::Money.tolerance() * time.as_secs();
        let money = match charged.as_ref().filter(|charged| charged.cost.is_some()) {
            Some(charged) => {
                let stated = self.at_prices(&lives, window);
                let stated = stated
                    .unpriced
                    .is_empty()
                    .then(|| ratio(stated.cost, by_logs.as_hours()));
                let (cost, flaw) = charged.worth(stated);
                Money {
                    cost,
                    overhead: cost * ratio(overhead(&lives, window).as_secs(), time.as_secs()),
                    unpriced: BTreeSet::new(),
                    flaw,
                }
            }
            None => {
                let mut money = self.at_prices(&lives, window);
                money.cost *= ratio(time.as_secs(), by_logs.as_secs());
                money
            }
        };
        let shortfall = charged.as_ref().map(|charged| charged.shortfall);
        let flaw = shortfall.filter(|&time| is_much(time)).map(|time| {
            let message = format!(
                "The bill gives its machines {:.1} h less than they are known to have been up, so \
                 it lacks some rows. Export it again once it is complete, or leave it out.",
                time.as_hours()
            );
            Flaw::new(FlawKind::UnpricedHours, message)
        });
        let has_both_ends = |life: &Life| {
            life.is_from_the_cloud && life.ending == crate::timeline::Ending::Shutdown
        };
        let unlogged = lives.iter().filter(|life| !has_both_ends(life));
        Spending {
            unsure: match charged {
                Some(_) => Span::ZERO,
                None => PhaseTotals::of(unlogged.copied(), window)[Phase::Unknown],
            },
            is_billed: charged
                .as_ref()
                .is_some_and(|charged| !is_much(charged.unbilled)),
            on_bill: (charged.as_ref())
                .and_then(|charged| charged.cost.map(|_| charged.given_cost)),
            on_record: on_record(&lives, charged.as_ref(), window),
            flaw,
            time,
            unbilled: charged.map_or(Span::ZERO, |charged| charged.unbilled),
            money,
        }
    }

    fn at_prices(&self, lives: &[&Life], window: Window) -> Money {
        let mut money = Money::default();
        for alike in lives.chunk_by(|a, b| a.instance_type == b.instance_type) {
            let instance_type = self.instance_type(alike[0]);
            let Some(price) = self.given.price(instance_type) else {
                money.unpriced.insert(instance_type.to_owned());
                continue;
            };
            money.cost += price * self.by_logs(alike, window).as_hours();
            money.overhead += price * overhead(alike, window).as_hours();
        }
        money
    }

    /// The spending in `window`, life by life and day by day.
    pub(super) fn outlays(&self, window: Window) -> Vec<Outlay<'a>> {
        let price = |life: &Life| self.given.price(self.instance_type(life)).unwrap_or(0.0);
        let Some(charges) = self.charges(window) else {
            let of_life = |life: &'a Life| {
                // A life of no length can still be billed for.
                let span = Window::new(life.start, life.end().max(life.start + Span(1)));
                let price = price(life);
                span.clip(window).pieces(Span::DAY).map(move |during| {
                    let hours = billed(life, self.billing, during).as_hours();
                    Outlay {
                        life,
                        during,
                        hours,
                        cost: price * hours,
                    }
                })
            };
            return self.history.lives_in(window).flat_map(of_life).collect();
        };
        let whole = Charged::of(&charges);
        let mean_price = whole.cost.map(|cost| ratio(cost, whole.time.as_hours()));
        let mut outlays = Vec::new();
        for charge in &charges {
            for (life, during, share) in charge.by_life() {
                let hours = share * charge.time.as_hours();
                let cost = match mean_price {
                    Some(mean) => charge.cost.map_or(mean * hours, |cost| share * cost),
                    None => price(life) * hours,
                };
                outlays.push(Outlay {
                    life,
                    during,
                    hours,
                    cost,
                });
            }
        }
        outlays
    }
}

impl Charged {
    /// Its cost, or the part that is known and the reason. `stated` is the user's price of an hour.
    fn worth(&self, stated: Option<f64>) -> (f64, Option<Flaw>) {
        let (cost, tolerance) = (self.cost.unwrap_or_default(), Spoil::Money.tolerance());
        let unpriced = self.unpriced.as_hours();
        let why = match stated {
            _ if self.guesswork > tolerance => {
                "The bill lacks the cost of too many machines or days to guess it. Export the bill \
                 for the whole time."
                    .into()
            }
            _ if unpriced <= tolerance * self.time.as_hours() => return (cost, None),
            Some(price) => return (cost + price * unpriced, None),
            None => format!(
                "The bill gives no cost for {unpriced:.1} h, as where a commitment covers them. \
                 Export it with the effective cost, which is EffectiveCost in FOCUS, or give --price \
                 for those hours."
            ),
        };
        (
            self.given_cost,
            Some(Flaw::new(FlawKind::UnpricedHours, why)),
        )
    }
}

fn on_record(lives: &[&Life], charged: Option<&Charged>, window: Window) -> Span {
    let logged: Span = lives
        .iter()
        .map(|life| life.span().clip(window).length())
        .sum();
    logged.max(charged.map_or(Span::ZERO, |charged| charged.time - charged.unbilled))
}

fn overhead(lives: &[&Life], window: Window) -> Span {
    PhaseTotals::of(lives.iter().copied(), window).sum(Phase::is_overhead)
}
