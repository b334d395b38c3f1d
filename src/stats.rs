//! The few statistics that the analyses share, and a seeded source of randomness.

use serde::{Deserialize, Serialize};

use crate::time::Span;

/// The nearest-rank quantile of sorted values: always one that was observed.
pub(crate) fn quantile<T: Copy>(sorted: &[T], share: f64) -> Option<T> {
    let rank = (share * sorted.len() as f64).ceil() as usize;
    sorted.get(rank.clamp(1, sorted.len().max(1)) - 1).copied()
}

/// As [`quantile`], for shares from the greatest down, without sorting the values in full.
pub(crate) fn falling_quantiles<const N: usize>(
    values: &mut [Span],
    shares: [f64; N],
) -> [Span; N] {
    let (count, mut end) = (values.len() as f64, values.len());
    shares.map(|share| {
        let below = &mut values[..end];
        end = end.min(((share * count).ceil() as usize).max(1));
        (end.checked_sub(1)).map_or(Span::ZERO, |last| *below.select_nth_unstable(last).1)
    })
}

pub(crate) fn sorted<T: Ord>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort_unstable();
    values
}

pub(crate) fn median<T: Ord + Copy>(values: impl IntoIterator<Item = T>) -> Option<T> {
    quantile(&sorted(values), 0.5)
}

/// The most common value; the greatest of them in a tie.
pub(crate) fn commonest<T: Ord + Copy>(values: impl IntoIterator<Item = T>) -> Option<T> {
    sorted(values)
        .chunk_by(|a, b| a == b)
        .max_by_key(|same| same.len())
        .map(|same| same[0])
}

pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values
        .into_iter()
        .fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    ratio(sum, count)
}

/// The sample variance; 0 for fewer than two values.
pub(crate) fn variance(values: &[f64]) -> f64 {
    let centre = mean(values.iter().copied());
    ratio(
        values.iter().map(|value| (value - centre).powi(2)).sum(),
        values.len().saturating_sub(1) as f64,
    )
}

/// `part / whole`, and 0 of nothing.
pub(crate) fn ratio(part: f64, whole: f64) -> f64 {
    if whole == 0.0 { 0.0 } else { part / whole }
}

pub(crate) fn percent(part: f64, whole: f64) -> f64 {
    round(100.0 * ratio(part, whole), 2)
}

pub(crate) fn round(value: f64, decimals: i32) -> f64 {
    let scale = 10f64.powi(decimals);
    // Adding zero turns -0.0, which would print with its sign, into 0.0.
    (value * scale).round() / scale + 0.0
}

/// Hours as results give them: fine enough that shares worked out from them agree.
pub(crate) fn hours(span: Span) -> f64 {
    round(span.as_hours(), 6)
}

/// SplitMix64 (Steele, Lea and Flood, 2014). Ours, so that no library upgrade moves a seeded
/// result.
#[derive(Clone, Debug)]
pub(crate) struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Random {
        Random(Random(seed).next())
    }

    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ (mixed >> 31)
    }

    /// Uniform in `0..count`.
    pub fn below(&mut self, count: usize) -> usize {
        ((u128::from(self.next()) * count as u128) >> 64) as usize
    }

    /// Uniform in `[0, 1)`.
    pub fn unit(&mut self) -> f64 {
        (self.next() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn exponential(&mut self, mean: f64) -> f64 {
        -mean * (1.0 - self.unit()).ln()
    }

    /// Log-normal, by the Box-Muller transform.
    pub fn log_normal(&mut self, median: f64, sigma: f64) -> f64 {
        let normal = self.exponential(2.0).sqrt() * (std::f64::consts::TAU * self.unit()).cos();
        median * (sigma * normal).exp()
    }
}

/// Equal bins from 0. The last also holds all that lies beyond it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Histogram {
    pub bin_width: f64,
    pub counts: Vec<usize>,
}

impl Histogram {
    /// The narrowest of `widths` that shows nearly all the values is taken.
    pub fn of(values: impl IntoIterator<Item = f64>, widths: &[f64]) -> Option<Histogram> {
        const BINS: f64 = 24.0;
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        let reach = 1.15 * quantile(&values, 0.99)?;
        let bin_width = widths
            .iter()
            .copied()
            .find(|width| width * BINS > reach)
            .or(widths.last().copied())?;
        let mut counts = vec![0; ((reach / bin_width) as usize + 1).clamp(4, BINS as usize)];
        let last = counts.len() - 1;
        values
            .iter()
            .for_each(|value| counts[((value / bin_width) as usize).min(last)] += 1);
        Some(Histogram { bin_width, counts })
    }

    pub fn of_spans(spans: impl Iterator<Item = Span>) -> Option<Histogram> {
        const WIDTHS: [f64; 14] = [
            1., 2., 5., 10., 15., 30., 60., 120., 300., 600., 1800., 3600., 7200., 21600.,
        ];
        Histogram::of(spans.map(Span::as_secs), &WIDTHS)
    }
}
