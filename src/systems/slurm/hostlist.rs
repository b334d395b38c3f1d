//! Slurm's short way of listing nodes.

use crate::source::fault::{Fault, quoted};

/// More nodes than any one job runs on.
const MOST_HOSTS: usize = 20_000;

/// The hosts of a Slurm list such as `a-[01-02,07],b-3`.
pub(super) fn hosts(list: &str) -> Result<Vec<String>, Fault> {
    let bad = || {
        Fault::Line(format!(
            "{} is not a list of at most {MOST_HOSTS} hosts",
            quoted(list)
        ))
    };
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
            let (from, to) = first
                .parse::<u32>()
                .ok()
                .zip(last.parse::<u32>().ok())
                .ok_or_else(bad)?;
            if list.len() > 1 << 16
                || first.len() > 10
                || hosts.len() + todo.len() + to.saturating_sub(from) as usize >= MOST_HOSTS
            {
                return Err(bad());
            }
            todo.extend(
                (from..=to).map(|number| format!("{before}{number:00$}{after}", first.len())),
            );
        }
    }
    hosts.sort();
    Ok(hosts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_keep_their_zeros_and_have_a_limit() {
        assert_eq!(
            hosts("a-[09-10,07],b-3").ok().unwrap(),
            ["a-07", "a-09", "a-10", "b-3"]
        );
        assert!(hosts("n[0-999][0-999]").is_err());
    }
}
