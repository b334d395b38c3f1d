//! Picks each option from the settings that keep the user's limits.
//!
//! Every pick lies on the Pareto front: no other setting saves as much for less waiting and no larger
//! a change.

/// The replay's own error, measured on simulated fleets, is about this large.
pub(super) const LEAST_SAVING_PERCENT: f64 = 0.5;
/// Of the best saving, the share that the cheapest may give up for fewer changes or less waiting.
const SHARE_TO_SPARE: f64 = 0.2;
/// The share of what they could save that the milder options keep.
const MILDER_SHARE: f64 = 0.9;
/// The median jumps when half of the tasks come to wait for a launch. A pool that is near that already
/// can save little without the jump, and under this share of the best saving it is accepted.
const LEAST_STEADY_SHARE: f64 = 1.0 / 3.0;
/// A smaller change is worth this many seconds of mean wait, or this share of the extra wait.
const FOR_SIMPLICITY: (f64, f64) = (3.0, 0.1);

/// What a setting does, against today's.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Score {
    /// Its place among the candidates.
    pub place: usize,
    pub saved_percent: f64,
    pub extra_wait_s: f64,
    /// How large a change it is.
    pub size: usize,
    pub mildness: Mildness,
    /// Its saving is more than the replay's own error.
    pub clearly_saves: bool,
}

/// How little people would notice it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mildness {
    #[default]
    Noticed,
    /// The median wait hardly moves.
    Steady,
    /// Nor does the mean.
    Gentle,
}

fn front(scores: &[Score]) -> impl Iterator<Item = &Score> {
    let beats = |a: &Score, b: &Score| {
        let aims = |one: &Score| [one.saved_percent, -one.extra_wait_s, -(one.size as f64)];
        aims(a) != aims(b)
            && aims(a)
                .iter()
                .zip(aims(b))
                .all(|(own, other)| *own >= other)
    };
    scores
        .iter()
        .filter(move |one| !scores.iter().any(|other| beats(other, one)))
}

/// Of those on the front that save `enough`, the simplest of the quickest.
fn mildest(scores: &[Score], enough: impl Fn(f64) -> f64) -> Option<Score> {
    let least = enough(
        scores
            .iter()
            .map(|one| one.saved_percent)
            .reduce(f64::max)?,
    );
    let saving = Vec::from_iter(front(scores).filter(|one| one.saved_percent >= least));
    let quickest = saving.iter().map(|one| one.extra_wait_s).reduce(f64::min)?;
    let longest = quickest + FOR_SIMPLICITY.0.max(FOR_SIMPLICITY.1 * quickest);
    let quick = saving.into_iter().filter(|one| one.extra_wait_s <= longest);
    quick
        .min_by(|a, b| {
            a.size
                .cmp(&b.size)
                .then(a.extra_wait_s.total_cmp(&b.extra_wait_s))
        })
        .copied()
}

/// A gain within the replay's own error is not worth a further change or more waiting.
pub(super) fn cheapest(scores: &[Score]) -> Option<Score> {
    mildest(scores, |best| {
        best - LEAST_SAVING_PERCENT.min(SHARE_TO_SPARE * best.abs())
    })
}

/// Nine tenths of what can be saved this mildly, and no more than a bolder option saves.
fn milder(scores: &[Score], mildness: Mildness, bolder: Score) -> Option<Score> {
    let is_mild =
        |one: &&Score| one.mildness >= mildness && one.saved_percent <= bolder.saved_percent;
    mildest(
        &Vec::from_iter(scores.iter().filter(is_mild).copied()),
        |best| MILDER_SHARE * best,
    )
}

/// The cautious, the balanced and the cheapest. One that is `None` is to change nothing.
pub(super) fn options(scores: &[Score]) -> [Option<Score>; 3] {
    let saving = Vec::from_iter(scores.iter().filter(|one| one.clearly_saves).copied());
    let cheapest = cheapest(&saving);
    let balanced = cheapest.and_then(|bolder| {
        milder(&saving, Mildness::Steady, bolder)
            .filter(|steady| steady.saved_percent >= LEAST_STEADY_SHARE * bolder.saved_percent)
            .or_else(|| milder(&saving, Mildness::Noticed, bolder))
    });
    let cautious = balanced.and_then(|bolder| milder(&saving, Mildness::Gentle, bolder));
    [cautious, balanced, cheapest]
}

/// A few more settings that nothing beats in both saving and waiting, spread out below the best option.
pub(super) fn between(scores: &[Score], options: &[Score]) -> Vec<Score> {
    /// Any two are at least this share of the best saving apart.
    const STEP: f64 = 0.12;
    let best = (options.iter().map(|one| one.saved_percent)).fold(0.0, f64::max);
    let is_beaten = |one: &Score| {
        let beats = |other: &Score| {
            other.saved_percent > one.saved_percent && other.extra_wait_s <= one.extra_wait_s
        };
        scores.iter().any(beats)
    };
    let is_below = |one: &&Score| one.clearly_saves && one.saved_percent < best;
    let mut front = Vec::from_iter(scores.iter().filter(is_below).filter(|one| !is_beaten(one)));
    front.sort_by(|a, b| (a.size.cmp(&b.size)).then(a.saved_percent.total_cmp(&b.saved_percent)));
    let mut steps: Vec<Score> = Vec::new();
    for &one in front {
        let is_apart =
            |other: &Score| (other.saved_percent - one.saved_percent).abs() >= STEP * best;
        if options.iter().chain(&steps).all(is_apart) {
            steps.push(one);
        }
    }
    steps
}

/// The cheapest, where each second of mean wait costs this many points of today's hours. `None` if
/// none gains more than the replay's own error.
pub(super) fn with_waiting_priced(scores: &[Score], points_a_second: f64) -> Option<Score> {
    let net = |one: &Score| Score {
        saved_percent: one.saved_percent - points_a_second * one.extra_wait_s,
        ..*one
    };
    let gaining = scores
        .iter()
        .map(net)
        .filter(|one| one.saved_percent >= LEAST_SAVING_PERCENT);
    cheapest(&Vec::from_iter(gaining))
}

#[cfg(test)]
mod tests {
    use super::Mildness::*;
    use super::*;

    fn scores(rows: &[(f64, f64, usize, Mildness)]) -> Vec<Score> {
        let score = |(place, &(saved_percent, extra_wait_s, size, mildness))| Score {
            place,
            saved_percent,
            extra_wait_s,
            size,
            mildness,
            clearly_saves: saved_percent >= 1.0,
        };
        rows.iter().enumerate().map(score).collect()
    }

    #[test]
    fn each_option_is_the_mildest_that_saves_enough() {
        for (rows, picks) in [
            // A second change is made where it spares much waiting, and not where it spares little.
            (
                &[(53.8, 50.0, 1, Noticed), (53.7, 5.0, 2, Gentle)][..],
                [Some(1); 3],
            ),
            (
                &[(30.0, 12.0, 1, Gentle), (30.1, 10.0, 2, Gentle)],
                [Some(0); 3],
            ),
            // Only the cheapest may move the median.
            (
                &[
                    (35.0, 53.0, 1, Noticed),
                    (18.0, 21.0, 1, Steady),
                    (11.0, 11.0, 1, Gentle),
                ],
                [Some(2), Some(1), Some(0)],
            ),
            // Unless little can be saved without that.
            (&[(35.0, 53.0, 1, Noticed)], [None, Some(0), Some(0)]),
            (
                &[
                    (35.0, 53.0, 1, Noticed),
                    (32.0, 45.0, 1, Noticed),
                    (5.0, 4.0, 1, Gentle),
                ],
                [Some(2), Some(1), Some(0)],
            ),
            (
                &[
                    (44.0, 33.0, 1, Steady),
                    (40.0, 28.0, 1, Steady),
                    (39.0, 27.0, 1, Steady),
                ],
                [None, Some(1), Some(0)],
            ),
            (&[(0.4, 1.0, 1, Gentle), (-3.0, -9.0, 1, Gentle)], [None; 3]),
        ] {
            assert_eq!(
                options(&scores(rows)).map(|pick| Some(pick?.place)),
                picks,
                "{rows:?}"
            );
        }
    }

    #[test]
    fn the_steps_between_the_options_are_unbeaten_and_apart() {
        let rows = scores(&[
            (40.0, 50.0, 1, Noticed),
            (39.0, 45.0, 1, Noticed),
            (30.0, 30.0, 1, Noticed),
            (20.0, 35.0, 1, Noticed),
            (10.0, 5.0, 1, Gentle),
            (0.4, 0.1, 1, Gentle),
        ]);
        let places = |options| Vec::from_iter(between(&rows, options).iter().map(|one| one.place));
        assert_eq!(places(&rows[..1]), [4, 2]);
        assert_eq!(places(&[]), [0; 0]);
    }

    #[test]
    fn dearer_waiting_buys_more_machines() {
        let rows = scores(&[
            (30.0, 40.0, 1, Noticed),
            (10.0, 5.0, 1, Gentle),
            (-20.0, -10.0, 1, Gentle),
        ]);
        let pick = |price| with_waiting_priced(&rows, price).map(|pick| pick.place);
        assert_eq!(
            [0.1, 1.0, 2.0, 5.0].map(pick),
            [Some(0), Some(1), None, Some(2)]
        );
    }
}
