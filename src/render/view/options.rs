//! The three options, and the trade between hours and waiting that they lie on.

use super::{replay, waits};
use crate::advice::{Advice, OfferedOption, Point};
use crate::config::Selector;
use crate::render::words::{self, count, hours, money, or_blank, percent, seconds, signed};
use crate::render::{Block, Table};

/// `None` unless one of the pools has options.
pub(super) fn terms<'a>(mut pools: impl Iterator<Item = &'a Advice>) -> Option<Block> {
    pools.find(|advice| !advice.options.is_empty())?;
    let [cautious, balanced, cheapest] = Selector::NAMED.map(|(_, selector)| selector.meaning());
    Some(Block::Aside(format!(
        "The cautious option {cautious}, the balanced one {balanced}, and the cheapest {cheapest}. \
         Where little can be saved that way, the balanced option lets the median move. --choose \
         makes another of them the advice. {}",
        waits::TERMS
    )))
}

/// What each option saves, and then its waits beside today's.
pub(super) fn table(advice: &Advice, currency: Option<&str>) -> Vec<Block> {
    let Some(baseline) = advice
        .baseline
        .as_ref()
        .filter(|_| !advice.options.is_empty())
    else {
        return Vec::new();
    };
    let is_chosen = |offer: &OfferedOption| {
        Some(offer.name) == advice.chosen && offer.changes == advice.changes
    };
    let name = |offer: &OfferedOption| {
        format!(
            "{}{}",
            offer.name.name(),
            if is_chosen(offer) { " (advised)" } else { "" }
        )
    };
    let of_hours = |offer: &OfferedOption| {
        let effect = &offer.effect;
        let worth = (advice.hourly_price).map(|price| price * effect.saved_hours);
        let waiting = or_blank(effect.added_wait_hours, |added| signed(hours(added)));
        let per_hour = or_blank(effect.saved_per_wait_hour, |each| {
            match advice.hourly_price {
                Some(_) => money(each, currency),
                None => hours(each),
            }
        });
        let mut row = [
            ("Option", name(offer)),
            ("Change", words::changes(&offer.changes, advice.software)),
            (">Saves", percent(effect.saved_percent)),
            (">Range", replay::range(effect)),
            (">Worth", words::money_or_blank(worth, currency)),
            (">Waiting in all", waiting),
            (">Saved per hour of it", per_hour),
            (">Extra launches", signed(count(effect.extra_launches))),
        ];
        if offer.changes.is_empty() {
            let [_, (_, change), figures @ ..] = &mut row;
            *change = "none".into();
            figures.iter_mut().for_each(|(_, figure)| figure.clear());
        }
        row
    };
    let chosen = advice.options.iter().position(is_chosen);
    let savings = Table {
        marked: chosen,
        ..Table::of(advice.options.iter().map(of_hours))
    };

    let observed = advice
        .observed
        .as_ref()
        .filter(|seen| seen.wait_mean_s.is_some());
    let mut sides = Vec::from_iter(observed.map(|seen| ("today, observed".to_owned(), seen)));
    sides.push(("today, replayed".into(), baseline));
    let first_option = sides.len();
    sides.extend(
        advice
            .options
            .iter()
            .map(|offer| (name(offer), &offer.candidate)),
    );
    let rows = (sides.into_iter())
        .map(|(name, figures)| [name].into_iter().chain(waits::replayed(figures)).collect());
    let waiting = Table {
        marked: chosen.map(|place| first_option + place),
        ..Table::new(["Waits under"].into_iter().chain(waits::TITLES), rows)
    };
    let mut blocks = vec![savings.into(), waiting.into()];
    blocks.extend(waits::are_inferred(&advice.facts).then(|| Block::Aside(waits::INFERRED.into())));
    blocks
}

/// The settings that were tried and that `is_shown` accepts, with today's and the options marked.
pub(super) fn curve(advice: &Advice, is_shown: impl Fn(&Point) -> bool) -> Vec<Block> {
    const ROUGH: &str = "Most rows that are not options rest on a single replay, so in a small pool \
                         they are rough: `simulate` gives any of them in full. A setting is passed \
                         over if the high end of its extra wait's range is over the budget, and \
                         settings that act alike are shown once.";
    let roles = |point: &Point| {
        let mut roles = advice.options_at(point);
        roles.splice(..0, point.changes.is_empty().then_some("today"));
        roles
    };
    let points = advice.curve.iter();
    let points: Vec<&Point> = points
        .filter(|point| is_shown(point) || !roles(point).is_empty())
        .collect();
    let row = |point: &&Point| {
        [
            ("Setting", words::point(point, advice.software)),
            ("Option", roles(point).join(", ")),
            (">Billed", hours(point.billed_hours)),
            (">Saves", percent(point.saved_percent)),
            (">Median wait", or_blank(point.wait_median_s, seconds)),
            (">Mean wait", seconds(point.wait_mean_s)),
            (">p95 wait", seconds(point.wait_p95_s)),
        ]
    };
    let chosen = advice.chosen.map_or("advice", Selector::name);
    let table = Table {
        marked: points
            .iter()
            .position(|point| roles(point).contains(&chosen)),
        ..Table::of(points.iter().map(row))
    };
    let has_rough = points.iter().any(|point| point.replays == Some(1));
    let note = has_rough.then(|| Block::Aside(ROUGH.into()));
    let blocks = [table.into()].into_iter().chain(note);
    blocks.filter(|_| points.len() > 1).collect()
}
