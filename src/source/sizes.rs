//! Amounts of memory, lengths of time and lists of hosts, as batch schedulers spell them.

use super::sink::{Fault, quoted};
use crate::record::Span;

pub(crate) const KIB: f64 = 1024.0;
pub(crate) const MIB: f64 = 1024.0 * KIB;
/// More nodes than any one job runs on.
const MOST_HOSTS: usize = 20_000;

/// Bytes, from a size such as `62.50G`. A bare number is in `unit`.
pub(crate) fn bytes(text: &str, unit: f64) -> Result<i64, Fault> {
    let upper = text.to_ascii_uppercase();
    let plain = upper.trim_end_matches("IB").trim_end_matches('B');
    let power = (1..).zip("KMGTP".chars()).find(|&(_, suffix)| plain.ends_with(suffix)).map(|(power, _)| power);
    let number = plain[..plain.len() - usize::from(power.is_some())].trim().parse::<f64>().ok();
    let size = number
        .map(|number| number * power.map_or(unit, |power| KIB.powi(power)))
        .filter(|size| (0.0..1e18).contains(size));
    size.map(|size| size as i64)
        .ok_or_else(|| format!("{} is not an amount of memory such as 4000M or 7.5G", quoted(text)).into())
}

/// `D-HH:MM:SS`, `HH:MM:SS` or `MM:SS.mmm`. HTCondor puts a space after the days.
pub(super) fn elapsed(text: &str) -> Result<Span, Fault> {
    let (days, clock) = text.split_once(['-', ' ']).unwrap_or(("0", text));
    let seconds = clock.split(':').try_fold(0.0, |sum, part| Some(60.0 * sum + part.parse::<f64>().ok()?));
    let seconds = days.parse::<u32>().ok().zip(seconds).map(|(days, seconds)| 86_400.0 * f64::from(days) + seconds);
    // CPU time adds up over cores, so it can be years.
    seconds
        .filter(|seconds| (0.0..1e12).contains(seconds))
        .map(Span::from_secs)
        .ok_or_else(|| format!("{} is not a length such as 1-02:00:00", quoted(text)).into())
}

/// The hosts of a Slurm list such as `a-[01-02,07],b-3`.
pub(super) fn hosts(list: &str) -> Result<Vec<String>, Fault> {
    let bad = || Fault::Line(format!("{} is not a list of at most {MOST_HOSTS} hosts", quoted(list)));
    let mut inside = false;
    let mut todo: Vec<String> = list
        .split(|letter| {
            inside = letter == '[' || inside && letter != ']';
            letter == ',' && !inside
        })
        .map(str::to_owned)
        .collect();
    let mut hosts = Vec::new();
    while let Some(pattern) = todo.pop() {
        let Some((before, rest)) = pattern.split_once('[') else {
            hosts.push(pattern);
            continue;
        };
        let (ranges, after) = rest.split_once(']').ok_or_else(bad)?;
        for range in ranges.split(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let (from, to) = first.parse::<u32>().ok().zip(last.parse::<u32>().ok()).ok_or_else(bad)?;
            if list.len() > 1 << 16
                || first.len() > 10
                || hosts.len() + todo.len() + to.saturating_sub(from) as usize >= MOST_HOSTS
            {
                return Err(bad());
            }
            todo.extend((from..=to).map(|number| format!("{before}{number:00$}{after}", first.len())));
        }
    }
    hosts.sort();
    Ok(hosts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slurm_s_spellings() {
        let mebibytes = ["0", "1025M", "1.50G", "62.50g", "1.5T", "2048K"]
            .map(|text| bytes(text, MIB).ok().map(|bytes| bytes >> 20));
        assert_eq!(mebibytes, [0, 1025, 1536, 64_000, 1_572_864, 2].map(Some));
        assert_eq!(
            ["7-20:39:39", "03:33:25", "22:53.824"].map(|text| elapsed(text).ok()),
            [679_179_000, 12_805_000, 1_373_824].map(|ms| Some(Span(ms)))
        );
        assert_eq!(hosts("a-[09-10,07],b-3").ok().unwrap(), ["a-07", "a-09", "a-10", "b-3"]);
        assert!(hosts("n[0-999][0-999]").is_err() && bytes("lots", MIB).is_err());
    }
}
