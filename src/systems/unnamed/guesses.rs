//! The policies to try where the replay of an unnamed autoscaler misses its history.

use super::{cooldown, reserve, stopping};
use crate::fact::{self, Claim, EXACT};
use crate::fit::{Fit, Guess, OpenPoint, Sample};
use crate::knob::{Keyed, Setting, shared};
use crate::record::{Level, Span};
use crate::stats::quantile;

const RATIOS: [f64; 3] = [1.0, 0.75, 0.5];

pub(super) fn open_points(sample: &Sample<'_>, fit: &Fit) -> Vec<OpenPoint> {
    // Inferred arrivals rest on how the pool launches, and would have to be inferred anew.
    let knows_queue =
        fit.census.pending.is_some() && fit.model.current.provisioner.formula.is_some();
    let is_open = |facts: &[&dyn Keyed]| knows_queue && facts.iter().all(|&fact| fit.is_open(fact));
    let is_fitted = |fact: &dyn Keyed| is_open(&[fact]) && !fit.is_assumed(fact);
    // Where no machine stops, a reserve cannot show.
    let times_out = fit.model.current.idle_timeout.is_some();
    let points = [
        is_open(&[&shared::COOLDOWN]).then(|| cooldowns(sample, fit)),
        (times_out && is_open(&[&shared::SPARE, &shared::FLOOR])).then(|| reserves(sample, fit)),
        is_open(&[&fact::PROVISIONER, &shared::SCALING_RATIO]).then(|| formulas(fit)),
        is_open(&[&shared::CAP]).then(|| caps(sample, fit)),
        is_fitted(&fact::LAUNCH_LAG).then(OpenPoint::launch_lag),
        fit.is_open(&fact::CLAIM).then(claims),
    ];
    points.into_iter().flatten().collect()
}

/// What looks like a floor may be a spare, and the other way round. Either may not show at all.
fn reserves(sample: &Sample<'_>, fit: &Fit) -> OpenPoint {
    let (current, slots) = (&fit.model.current, fit.model.facts.slots);
    let seen = current.spare().max(current.min_capacity);
    let [most_spare, most_floor] = reserve::largest(sample).map(|count| count * slots);
    let pairs: Vec<(u32, u32)> = if seen > 0 {
        vec![(seen, 0), (0, seen)]
    } else {
        let usual = [1, 2, 3, 4, 6].map(|count| count * slots).into_iter();
        let spares = usual.clone().filter(|&spare| spare <= most_spare);
        let floors = usual
            .filter(|&floor| floor < most_floor)
            .chain([most_floor]);
        (spares.map(|spare| (spare, 0)))
            .chain(floors.map(|floor| (0, floor)))
            .collect()
    };
    let guess = |&(spare, floor): &(u32, u32)| {
        Guess::default()
            .with_setting(&shared::SPARE, Setting::Count(spare))
            .with_setting(&shared::FLOOR, Setting::Count(floor))
    };
    // Too few machines may have stopped to show that the timer leaves the reserve alone.
    let is_plain_timer = *fit.model.facts.stopper == EXACT && fit.is_assumed(&fact::WORKER);
    let kept = pairs
        .iter()
        .filter(|&&pair| is_plain_timer && pair != (0, 0));
    let kept = kept.map(|pair| guess(pair).with_stopper(&stopping::TIMER));
    OpenPoint::new(pairs.iter().chain(&[(0, 0)]).map(guess).chain(kept))
}

fn formulas(fit: &Fit) -> OpenPoint {
    let provisioners = fit.autoscaler.provisioners;
    let pairs = RATIOS
        .into_iter()
        .flat_map(|ratio| provisioners.iter().map(move |one| (one, ratio)));
    OpenPoint::new(pairs.map(|(provisioner, ratio)| {
        Guess::default()
            .with_provisioner(provisioner)
            .with_setting(&shared::SCALING_RATIO, Setting::Number(ratio))
    }))
}

/// A cooldown shows as a least gap between waves of launches. It matters little while launches are
/// few, so it is tried wherever there is such a gap, even if the model does not miss without it. A
/// short gap has other causes too, and is taken for a cooldown only if that mends a miss.
fn cooldowns(sample: &Sample<'_>, fit: &Fit) -> OpenPoint {
    let gaps = cooldown::gaps_between_waves(sample);
    let shortest = quantile(&gaps, cooldown::SHORTEST).filter(|&gap| {
        gaps.len() >= cooldown::FEWEST_WAVES && gap > fit.model.facts.pass_interval * 3 / 2
    });
    // Work that comes by the clock spaces its launches too, but none of it waits for that.
    let long_wait = fit.observed.as_ref().and_then(|seen| seen.wait_p99_s);
    let shortest = shortest.filter(|gap| long_wait > Some(gap.as_secs() / 2.0));
    let step = fit.model.facts.pass_interval.min(Span::secs(30));
    let lengths = shortest
        .into_iter()
        .flat_map(|gap| [gap.ceil(step) - step, gap.ceil(step), Span::ZERO]);
    let guesses = lengths.flat_map(|length| {
        // A cooldown makes any formula look sparing.
        let guess =
            move || Guess::default().with_setting(&shared::COOLDOWN, Setting::Length(length));
        let plain = guess()
            .with_provisioner(&super::DEMAND)
            .with_setting(&shared::SCALING_RATIO, Setting::Number(1.0));
        [guess()].into_iter().chain(
            (fit.is_open(&fact::PROVISIONER) && fit.is_open(&shared::SCALING_RATIO))
                .then_some(plain),
        )
    });
    match shortest >= Some(cooldown::LEAST_PLAIN) {
        true => OpenPoint::new(guesses).with_no_favourite(),
        false => OpenPoint::new(guesses),
    }
}

fn caps(sample: &Sample<'_>, fit: &Fit) -> OpenPoint {
    let alive = Level::of(sample.lives.iter().map(|life| life.span()));
    let peak = alive.peak().max(1);
    let caps = [
        Setting::Unlimited,
        Setting::Count(peak * fit.model.facts.slots),
    ];
    OpenPoint::new(caps.map(|cap| Guess::default().with_setting(&shared::CAP, cap)))
}

fn claims() -> OpenPoint {
    let orders = [
        Claim::Random,
        Claim::LongestIdle,
        Claim::NewestIdle,
        Claim::FirstNamed,
    ];
    OpenPoint::new(
        orders.map(|claim| Guess::default().with_fact(&fact::CLAIM, Setting::Choice(claim.name()))),
    )
}
