//! Launches that the cloud refused or cancelled.

use super::holdup::{Holdup, PATIENCE};
use super::{Case, Check, Scene, Symptom};
use crate::record::{Span, Window};
use crate::stats;
use crate::waste::Hold;

pub(super) const CHECK: Check = Check {
    kind: "refused_launch",
    needs_logs: false,
    needs_queue: false,
    find,
};

/// Any cloud refuses the odd launch. It is a fault at this many, if they are one in so many of all.
const OFTEN: (usize, usize) = (5, 30);
const MOST_REASONS: usize = 3;

fn find(scene: &Scene<'_>) -> Option<Symptom> {
    let refusals = scene.history.refusals.iter();
    let refusals = Vec::from_iter(refusals.filter(|refusal| scene.window.contains(refusal.at)));
    let during = Window::new(refusals.first()?.at, refusals.last()?.at + Span::SECOND);
    let (count, holdup) = (
        refusals.len(),
        Holdup::of(scene, &[Hold::Refused], PATIENCE),
    );
    let is_often = count >= OFTEN.0 && count * OFTEN.1 >= scene.launched().count();
    (is_often || holdup.is_fault()).then_some(())?;

    let reasons = stats::sorted(refusals.iter().map(|refusal| refusal.task));
    let reasons = reasons.chunk_by(|a, b| a == b);
    let reasons = stats::sorted(reasons.map(|same| (std::cmp::Reverse(same.len()), same[0])));
    let reasons = reasons.iter().take(MOST_REASONS).map(|&(times, reason)| {
        let reason = scene
            .history
            .names
            .get(reason)
            .unwrap_or("no reason on record");
        format!("{reason} ({})", times.0)
    });
    let evidence = format!(
        "The cloud refused {count} launches: {}.{}",
        Vec::from_iter(reasons).join(", "),
        holdup.size()
    );
    Some(Symptom {
        evidence,
        remedy: "Mend what the cloud's reason names. For a lack of capacity, allow more instance \
                 types or zones. For a quota, ask for a higher one. For any other error, check the \
                 image, the disk's key and the rights of the role that launches."
            .into(),
        gain: scene.gain_without("refusals", holdup.total()),
        cases: [
            holdup.cases(),
            vec![Case {
                during,
                ..Case::default()
            }],
        ]
        .concat(),
    })
}
