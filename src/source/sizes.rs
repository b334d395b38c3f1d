//! Amounts of memory and lengths of time, as batch schedulers spell them.

use super::fault::{Fault, quoted};
use crate::record::Span;

pub(crate) const KIB: f64 = 1024.0;
pub(crate) const MIB: f64 = 1024.0 * KIB;
/// Bytes, from a size such as `62.50G`. A bare number is in `unit`.
pub(crate) fn bytes(text: &str, unit: f64) -> Result<i64, Fault> {
    let upper = text.to_ascii_uppercase();
    let plain = upper.trim_end_matches("IB").trim_end_matches('B');
    let power = (1..)
        .zip("KMGTP".chars())
        .find(|&(_, suffix)| plain.ends_with(suffix))
        .map(|(power, _)| power);
    let number = plain[..plain.len() - usize::from(power.is_some())]
        .trim()
        .parse::<f64>()
        .ok();
    let size = number
        .map(|number| number * power.map_or(unit, |power| KIB.powi(power)))
        .filter(|size| (0.0..1e18).contains(size));
    size.map(|size| size as i64).ok_or_else(|| {
        format!(
            "{} is not an amount of memory such as 4000M or 7.5G",
            quoted(text)
        )
        .into()
    })
}

/// `D-HH:MM:SS`, `HH:MM:SS` or `MM:SS.mmm`. HTCondor puts a space after the days.
pub(crate) fn elapsed(text: &str) -> Result<Span, Fault> {
    let (days, clock) = text.split_once(['-', ' ']).unwrap_or(("0", text));
    let seconds = clock.split(':').try_fold(0.0, |sum, part| {
        Some(60.0 * sum + part.parse::<f64>().ok()?)
    });
    let seconds = days
        .parse::<u32>()
        .ok()
        .zip(seconds)
        .map(|(days, seconds)| 86_400.0 * f64::from(days) + seconds);
    // CPU time adds up over cores, so it can be years.
    seconds
        .filter(|seconds| (0.0..1e12).contains(seconds))
        .map(Span::from_secs)
        .ok_or_else(|| format!("{} is not a length such as 1-02:00:00", quoted(text)).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_lengths_are_read_as_schedulers_spell_them() {
        let mebibytes = ["0", "1025M", "1.50G", "62.50g", "1.5T", "2048K"]
            .map(|text| bytes(text, MIB).ok().map(|bytes| bytes >> 20));
        assert_eq!(mebibytes, [0, 1025, 1536, 64_000, 1_572_864, 2].map(Some));
        assert_eq!(
            ["7-20:39:39", "03:33:25", "22:53.824"].map(|text| elapsed(text).ok()),
            [679_179_000, 12_805_000, 1_373_824].map(|ms| Some(Span(ms)))
        );
        assert!(bytes("lots", MIB).is_err());
    }
}
