//! Machines that stayed up long after they should have stopped. No setting explains them, so their
//! extra time is set aside, and the pool is judged on the rest.

use std::borrow::Cow;

use super::{Sample, change_of_settings};
use crate::config::Given;
use crate::knob::Knob;
use crate::record::{Span, Window, WorkerId};
use crate::stats;
use crate::timeline::{History, Life, Phase};

/// A last wait is far past the usual one at this many times it and this much more: no polling
/// explains that.
const FAR_PAST: (i64, Span) = (3, Span::HOUR);
/// Beyond one life in this many, a long wait is the rule.
const ONE_LIFE_IN: usize = 4;
/// A pool keeps machines on purpose if long waits end in a task at least this often for each one
/// that ends in a stop. Lost lines make only the odd run look like such a wait.
const KEPT_SHARE: f64 = 0.25;
/// So it does if this many waits that ended in a task were twice as long as the usual last one.
const FEWEST_OUTSTAYED: usize = 10;
/// There, one has overstayed only if this many others were launched while it waited.
const LAUNCHES_PAST_IT: usize = 20;

/// The part of a life that lies beyond its usual last wait.
#[derive(Clone, Copy)]
pub(crate) struct Overstay {
    pub worker: WorkerId,
    pub during: Window,
}

/// In order of worker, then of time. Only the last wait is judged: a long one between tasks is more
/// often a run whose lines were lost.
pub(super) fn of(sample: &Sample<'_>, given: &Given<'_>) -> Vec<Overstay> {
    // Which machines a system keeps as its spare is its own choice, and can be the same for days.
    if given.keeps_spare() && given.setting(&crate::knob::shared::SPARE).is_none() {
        return Vec::new();
    }
    let waits = stats::sorted(sample.lives.iter().filter_map(|life| life.last_wait));
    let usual = stats::quantile(&waits, 0.5).map(|median| match given.idle_timeout() {
        Some(stated) if waits.len() < 2 * ONE_LIFE_IN => stated,
        _ => median,
    });
    let Some(usual) = usual.filter(|_| given.get(|stated| stated.hardware) != Some(true)) else {
        return Vec::new();
    };
    let far = usual.max(given.idle_timeout().unwrap_or_default()) * FAR_PAST.0 + FAR_PAST.1;
    let overstay = |life: &&Life| {
        let wait = life.last_wait.filter(|&wait| wait > far)?;
        Some(Overstay {
            worker: life.worker,
            during: Window::new(life.end() - wait + usual, life.end()),
        })
    };
    let mut found: Vec<Overstay> = sample.lives.iter().filter_map(overstay).collect();
    let is_the_rule =
        given.idle_timeout().is_none() && found.len() * ONE_LIFE_IN > waits.len().max(ONE_LIFE_IN);
    if found.is_empty() || is_the_rule || change_of_settings(sample).is_some() {
        return Vec::new();
    }

    let idled_over = |length: Span| {
        let phases = sample.lives.iter().flat_map(|life| life.phases());
        phases
            .filter(|&(phase, spell)| phase == Phase::Idle && spell.length() > length)
            .count()
    };
    let keeps_some = idled_over(far) as f64 >= KEPT_SHARE * found.len() as f64
        || idled_over(usual * 2 + Span::MINUTE) >= FEWEST_OUTSTAYED;
    let is_unstated_spare = |knob: &'static Knob| knob.is_spare && given.setting(knob).is_none();
    if keeps_some && given.software.0.knobs.iter().any(is_unstated_spare) {
        return Vec::new();
    }
    let has_floor = given
        .setting(&crate::knob::shared::FLOOR)
        .is_some_and(|(floor, _)| floor.count() > Some(0));
    if has_floor || keeps_some {
        let launches = stats::sorted(sample.lives.iter().map(|life| life.start));
        let before = |at| launches.partition_point(|&launch| launch < at);
        found.retain(|one| before(one.during.until) - before(one.during.since) >= LAUNCHES_PAST_IT);
    }
    found
}

impl<'a> History<'a> {
    /// As if these machines had stopped when they should have.
    pub(crate) fn without(&self, overstays: &[Overstay]) -> Cow<'_, History<'a>> {
        if overstays.is_empty() {
            return Cow::Borrowed(self);
        }
        let mut history = self.clone();
        history.change_lives(|lives| {
            for &Overstay { worker, during } in overstays {
                let after = lives
                    .partition_point(|life| (life.worker, life.start) <= (worker, during.since));
                if let Some(life) = lives[..after].last_mut() {
                    life.end_at(during.since);
                }
            }
        });
        Cow::Owned(history)
    }
}

pub(super) fn note(overstays: &[Overstay]) -> Option<String> {
    let time: Span = overstays.iter().map(|one| one.during.length()).sum();
    overstays.first().map(|_| {
        format!(
            "{} machines stayed up far past the usual wait, for {:.1} h in all. That time is set \
             aside here, as no setting explains it: the diagnose command names them as orphans.",
            overstays.len(),
            time.as_hours()
        )
    })
}
