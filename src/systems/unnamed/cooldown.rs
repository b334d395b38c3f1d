//! A cooldown, which shows as a least gap between waves of launches.

use super::stopping::roundest;
use crate::fit::{Found, Sample};
use crate::knob::Setting;
use crate::record::Span;
use crate::stats::{self, quantile};

/// Boots this close together come of one decision to launch.
const ONE_WAVE: Span = Span::secs(20);
/// Fewer waves can all lie far apart by chance.
pub(super) const FEWEST_WAVES: usize = 40;
/// The quantile that stands for the least gap, as a slow boot can look like a wave of its own.
pub(super) const SHORTEST: f64 = 0.05;
/// A shorter least gap may be that of the passes, or of the boots in one wave.
pub(super) const LEAST_PLAIN: Span = Span::secs(100);
/// That no gap is shorter is no chance if this many are a little longer.
const FEWEST_JUST_OVER: usize = 6;

/// The shortest first.
pub(super) fn gaps_between_waves(sample: &Sample<'_>) -> Vec<Span> {
    let launched = sample.lives.iter().filter(|life| life.began_with_boot);
    let boots = stats::sorted(launched.map(|life| life.start));
    let waves: Vec<_> = boots
        .chunk_by(|a, b| *b - *a <= ONE_WAVE)
        .map(|wave| wave[0])
        .collect();
    stats::sorted(waves.windows(2).map(|pair| pair[1] - pair[0]))
}

/// A cooldown that the boots alone show.
pub(super) fn plain_to_see(sample: &Sample<'_>) -> Option<Found<Setting>> {
    let gaps = gaps_between_waves(sample);
    let least = quantile(&gaps, SHORTEST).filter(|&least| least >= LEAST_PLAIN)?;
    let count = |from: Span, to: Span| gaps.iter().filter(|gap| (from..to).contains(gap)).count();
    // Slow passes give only multiples of the least gap.
    let just_over = count(least * 11 / 10, least * 19 / 10);
    let has_edge = count(Span::ZERO, least * 4 / 5) * 100 <= gaps.len();
    // Where one machine's life ends before the next one's begins, it is the work that spaces them.
    let lengths = sample.lives.iter().map(|life| life.span().length());
    let would_overlap = stats::median(lengths)? > least;
    let is_plain = gaps.len() >= FEWEST_WAVES && just_over >= FEWEST_JUST_OVER && has_edge;
    (is_plain && would_overlap).then(|| {
        Found::fitted(
            Setting::Length(roundest(least * 9 / 10, least, least * 21 / 20)),
            format!(
                "hardly any of {} waves of boots came sooner after the one before",
                gaps.len()
            ),
        )
    })
}
