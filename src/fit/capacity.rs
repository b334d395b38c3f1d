//! The floor and the cap.

use std::collections::BTreeMap;

use super::census::Census;
use super::passes::Pass;
use super::{Clues, Found, LOGGED, Sample, Settled, UsualWait};
use crate::config::Given;
use crate::knob::{Setting, shared};
use crate::record::{Estimate, Level, Span};

use crate::replay::policy::formula::Launching;
use crate::stats;
use crate::timeline::{Life, Phase};
use crate::waste::UNDER_CAP;

/// A few launches with no work can be boots put down to the wrong pass.
const FEWEST_REFILLS: usize = 10;
/// The first one in this many passes is left out, as the pool may still be filling.
const WARM_UP: usize = 20;
/// A floor that is never refilled must hold for this many passes, and for one in so many: no
/// timeout looks like that.
const HELD: (usize, usize) = (100, 20);

/// Any pool touches its peak. At a cap it stays there for this many passes, while this many tasks
/// take slots that fall free.
const FEWEST_FULL_PASSES: u32 = 10;
const LEAST_BACKLOG: u32 = 20;
/// A queue of this many times the pool's size would have drawn launches if there were room.
const LONG_QUEUE: u32 = 2;

pub(super) struct Capacity {
    pub floor: Found<Setting>,
    pub cap: Found<Setting>,
}

impl Capacity {
    pub fn of(
        sample: &Sample<'_>,
        census: &Census,
        passes: &[Pass],
        settled: &Settled,
        clues: &Clues,
        given: &Given<'_>,
    ) -> Capacity {
        let estimates = || {
            sample
                .history
                .estimates
                .iter()
                .filter(|estimate| sample.window.contains(estimate.at))
        };
        let logged = |field: fn(&Estimate) -> Option<u32>| {
            stats::commonest(estimates().filter_map(field))
                .map(|slots| Found::measured(slots, LOGGED))
        };
        let passes = if sample.is_logged() { passes } else { &[] };
        let settings = &settled.settings;
        let (provisioner, slots) = (settings.provisioner, settings.slots);
        let weight = Launching::under(settings).starting_weight();
        let level = |pass: &Pass| pass.counts.registered + weight * pass.counts.requested;

        let floor = logged(|estimate| estimate.min_capacity).or_else(|| {
            refilled_floor(passes, level, slots)
                .or_else(|| held_floor(passes).filter(|_| may_keep_machines(sample, settled)))
                .filter(|_| !provisioner.ignores_timeout() && may_have_floor(sample, census))
        });
        let cap = logged(|estimate| estimate.max_capacity)
            .filter(|cap| cap.value > 0)
            .or_else(|| cap(sample, census, passes, level, slots));
        let settled = |knob, found: Option<Found<u32>>, default: Found<Setting>| {
            default.unless(
                given.capacity(knob, slots),
                clues
                    .setting(knob)
                    .or(found.map(|found| found.map(Setting::Count))),
            )
        };
        Capacity {
            floor: settled(
                &shared::FLOOR,
                floor,
                Found::assumed(Setting::Count(0), "no floor was seen"),
            ),
            cap: settled(
                &shared::CAP,
                cap,
                Found::assumed(Setting::Unlimited, "no cap was reached"),
            ),
        }
    }
}

/// A floor shows only where machines go. Where the queue is not known, any launch may look like a
/// refill. But one that finds a task waiting was none.
fn may_have_floor(sample: &Sample<'_>, census: &Census) -> bool {
    let came_early = |life: &&&Life| {
        let first_wait = life.phases().find(|(phase, _)| *phase != Phase::Bootstrap);
        first_wait.is_some_and(|(phase, spell)| phase.is_waiting() && spell.length() > Span::MINUTE)
    };
    let has_long_life = sample
        .lives
        .iter()
        .any(|life| life.span().length() > Span::HOUR * 6);
    let last_launch = sample.lives.iter().map(|life| life.start).max();
    let went = sample
        .lives
        .iter()
        .filter(|life| Some(life.end()) < last_launch);
    went.count() >= FEWEST_REFILLS
        && (census.pending.is_some()
            || has_long_life
            || sample.lives.iter().filter(came_early).count() >= FEWEST_REFILLS)
}

/// Where no machine ever outstays its timer, none is being kept for a floor.
fn may_keep_machines(sample: &Sample<'_>, settled: &Settled) -> bool {
    let facts = &settled.facts;
    let Some(timeout) = (settled.settings.idle_timeout).filter(|_| facts.stopper.has_timer())
    else {
        return true;
    };
    let scan = facts.scan_interval * i64::from(facts.stopper.has_scans());
    let longest = (facts.stopper.wait)(timeout) + scan + facts.lingering;
    let mut phases = sample.lives.iter().flat_map(|life| life.phases());
    phases.any(|(phase, spell)| {
        phase.is_waiting() && spell.length() > longest + UsualWait::margin(longest)
    })
}

/// Below its floor a pool launches at every pass, work or no work. `level` is what it holds against
/// the floor.
fn refilled_floor(passes: &[Pass], level: impl Fn(&Pass) -> u32, slots: u32) -> Option<Found<u32>> {
    let mut levels: BTreeMap<u32, (usize, usize)> = BTreeMap::new();
    // The floor ends with the work, as far as a history can show.
    let last_launch = passes.iter().rposition(|pass| pass.launched > 0)?;
    let quiet = || (passes[..=last_launch].iter()).filter(|pass| pass.counts.pending == 0);
    for pass in quiet() {
        let (visits, launches) = levels.entry(level(pass)).or_default();
        *visits += 1;
        *launches += usize::from(pass.launched > 0);
    }
    let refilled = levels
        .iter()
        .take_while(|&(_, &(visits, launches))| 2 * launches >= visits);
    let (floor, refills) = refilled.fold((0, 0), |(_, refills), (&level, &(_, launches))| {
        (level + slots, refills + launches)
    });
    // Machines that time out together leave the sizes just under the floor unseen.
    let refilled_to = quiet()
        .filter(|pass| pass.launched > 0 && level(pass) < floor)
        .map(|pass| pass.counts.registered + pass.counts.requested + pass.launched * slots);
    let floor = floor.max(refilled_to.min().unwrap_or(0));
    (refills >= FEWEST_REFILLS).then(|| {
        Found::fitted(
            floor,
            format!("{refills} launches refilled the pool whenever it fell below that"),
        )
    })
}

/// Where workers are never stopped below the floor, nothing is refilled.
fn held_floor(passes: &[Pass]) -> Option<Found<u32>> {
    let last_launch = passes.iter().rposition(|pass| pass.launched > 0)?;
    let warm_up = passes.len() / WARM_UP;
    let settled = &passes[warm_up..=last_launch.max(warm_up)];
    let least = settled
        .iter()
        .map(|pass| pass.counts.registered + pass.counts.requested)
        .min()?;
    let held = settled
        .iter()
        .filter(|pass| pass.counts.registered == least && pass.counts.claimed < least)
        .count();
    (held >= HELD.0 && held * HELD.1 >= settled.len()).then(|| {
        Found::fitted(
            least,
            "the pool never fell below that, and often sat there with slots free",
        )
    })
}

/// At its cap a pool sits at its largest size with every slot taken, and launches nothing.
fn cap(
    sample: &Sample<'_>,
    census: &Census,
    passes: &[Pass],
    level: impl Fn(&Pass) -> u32,
    slots: u32,
) -> Option<Found<u32>> {
    let alive = Level::of(sample.lives.iter().map(|life| life.span()));
    let peak = alive.starts.iter().map(|&at| alive.at(at)).max()?;
    let (near, peak) = ((peak - peak / UNDER_CAP) * slots, peak * slots);
    let is_full = |pass: &Pass| level(pass) >= near && census.idle.at(pass.at) == 0;
    let (mut full, mut backlog) = (0, 0);
    for pair in passes
        .windows(2)
        .filter(|pair| is_full(&pair[0]) && is_full(&pair[1]))
    {
        let started = census.running.started_by(pair[1].at) - census.running.started_by(pair[0].at);
        let stuck = pair[0].launched == 0
            && pair[0].counts.requested == 0
            && pair[0].counts.registered >= peak;
        full += u32::from(stuck);
        backlog += if stuck { started } else { 0 };
    }
    let overrun = passes
        .iter()
        .filter(|pass| is_full(pass) && pass.counts.pending > LONG_QUEUE * peak)
        .count() as u32;
    let detail = format!(
        "the pool stayed at that size for {full} passes while {backlog} tasks took slots as they \
         fell free"
    );
    (full >= FEWEST_FULL_PASSES && backlog >= LEAST_BACKLOG || overrun >= FEWEST_FULL_PASSES)
        .then(|| Found::fitted(peak, detail))
}
