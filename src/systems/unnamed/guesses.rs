//! The policies to try where the replay of an unnamed autoscaler misses its history.

use crate::config::Claim;
use crate::fit::{Fit, Guess, OpenPoint, Sample};
use crate::knob::{Setting, shared};
use crate::record::{Level, Span};
use crate::stats::{self, quantile};

const RATIOS: [f64; 3] = [1.0, 0.75, 0.5];
/// Boots this close together come of one decision to launch.
const ONE_WAVE: Span = Span::secs(20);
/// Fewer waves can all lie far apart by chance.
const FEWEST_WAVES: usize = 40;

pub(super) fn open_points(sample: &Sample<'_>, fit: &Fit) -> Vec<OpenPoint> {
    // Inferred arrivals rest on how the pool launches, and would have to be inferred anew.
    let knows_queue =
        fit.census.pending.is_some() && fit.model.current.provisioner.formula.is_some();
    let is_open = |facts: &[&str]| knows_queue && facts.iter().all(|fact| fit.is_open(fact));
    let is_fitted = |fact: &str| is_open(&[fact]) && !fit.is_assumed(fact);
    // Where no machine stops, a reserve cannot show.
    let times_out = fit.model.current.idle_timeout.is_some();
    let points = [
        is_open(&["cooldown_s"]).then(|| cooldowns(sample, fit)),
        (times_out && is_open(&["spare", "min_capacity"])).then(|| reserves(fit)),
        is_open(&["provisioner", "scaling_ratio"]).then(|| formulas(fit)),
        is_open(&["max_capacity"]).then(|| caps(sample, fit)),
        is_fitted("launch_lag_s").then(OpenPoint::launch_lag),
        fit.is_open("claim").then(claims),
    ];
    points.into_iter().flatten().collect()
}

/// What looks like a floor may be a spare, and the other way round. Either may not show at all.
fn reserves(fit: &Fit) -> OpenPoint {
    let (current, slots) = (&fit.model.current, fit.model.traits.slots);
    let seen = current
        .get(&shared::SPARE)
        .count()
        .unwrap_or(0)
        .max(current.min_capacity);
    let sizes = if seen > 0 {
        vec![seen]
    } else {
        [1, 2, 3, 4, 6].map(|count| count * slots).into()
    };
    let pairs = sizes
        .into_iter()
        .flat_map(|size| [(size, 0), (0, size)])
        .chain([(0, 0)]);
    OpenPoint::new(pairs.map(|(spare, floor)| {
        Guess::default()
            .with_setting(&shared::SPARE, Setting::Count(spare))
            .with_setting(&shared::FLOOR, Setting::Count(floor))
    }))
}

fn formulas(fit: &Fit) -> OpenPoint {
    let provisioners = fit.software.system().provisioners();
    let pairs = RATIOS
        .into_iter()
        .flat_map(|ratio| provisioners.iter().map(move |one| (one, ratio)));
    OpenPoint::new(pairs.map(|(provisioner, ratio)| {
        Guess::default()
            .with_setting(&shared::PROVISIONER, Setting::Choice(provisioner.name))
            .with_setting(&shared::SCALING_RATIO, Setting::Number(ratio))
    }))
}

/// A cooldown shows as a least gap between waves of launches. It matters little while launches are
/// few, so it is tried wherever there is such a gap, even if the model does not miss without it.
fn cooldowns(sample: &Sample<'_>, fit: &Fit) -> OpenPoint {
    let boots = stats::sorted(
        sample
            .lives
            .iter()
            .filter(|life| life.began_with_boot)
            .map(|life| life.start),
    );
    let waves: Vec<_> = boots
        .chunk_by(|a, b| *b - *a <= ONE_WAVE)
        .map(|wave| wave[0])
        .collect();
    let gaps = stats::sorted(waves.windows(2).map(|pair| pair[1] - pair[0]));
    let shortest = quantile(&gaps, 0.05)
        .filter(|&gap| waves.len() >= FEWEST_WAVES && gap > fit.model.traits.pass_interval * 3 / 2);
    let step = fit.model.traits.pass_interval.min(Span::secs(30));
    let lengths = shortest
        .into_iter()
        .flat_map(|gap| [gap.ceil(step) - step, gap.ceil(step), Span::ZERO]);
    let guesses = lengths.flat_map(|length| {
        // A cooldown makes any formula look sparing.
        let guess =
            move || Guess::default().with_setting(&shared::COOLDOWN, Setting::Length(length));
        let plain = guess()
            .with_setting(&shared::PROVISIONER, Setting::Choice(super::DEMAND.name))
            .with_setting(&shared::SCALING_RATIO, Setting::Number(1.0));
        [guess()]
            .into_iter()
            .chain((fit.is_open("provisioner") && fit.is_open("scaling_ratio")).then_some(plain))
    });
    OpenPoint::new(guesses).with_no_favourite()
}

fn caps(sample: &Sample<'_>, fit: &Fit) -> OpenPoint {
    let alive = Level::of(sample.lives.iter().map(|life| life.span()));
    let peak = alive
        .starts
        .iter()
        .map(|&at| alive.at(at))
        .max()
        .unwrap_or(1)
        .max(1);
    let caps = [
        Setting::Unlimited,
        Setting::Count(peak * fit.model.traits.slots),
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
    OpenPoint::new(orders.map(|claim| {
        Guess::default().with("claim", claim, |model, claim| model.traits.claim = claim)
    }))
}
