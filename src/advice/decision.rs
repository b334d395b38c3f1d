//! From the settings that were tried to a verdict, with its reason.

use std::ops::Range;

use super::goal::WaitTarget;
use super::options::Shortlist;
use super::search::{Candidate, Search};
use super::{Advice, BreakEven, Choice, Confirmation, IdleTotal, Snippet, StandingAdvice, Verdict};
use crate::config::Selector;
use crate::knob::Role;
use crate::knob::{Knob, Setting, shared};
use crate::replay::Settings;
use crate::stats::{percent, round};

/// Days differ, so this share of the earlier saving, and a wait this many times the budget, still
/// confirm a choice.
const CONFIRMING_SHARE: f64 = 0.5;
const CONFIRMING_WAIT: f64 = 1.25;

/// A wider search for a wait target is spoken of if it is cheaper by this many points.
const WORTH_WIDENING_PERCENT: f64 = 5.0;

/// What the search comes to, before earlier advice is considered.
pub(super) struct Decision {
    /// Today's, if they are to be kept.
    pub settings: Settings,
    reason: String,
    confirmation: Option<Confirmation>,
    /// Absent unless some option is worth having.
    shortlist: Option<Shortlist>,
}

impl Search<'_> {
    /// Where the choice saves on the later part but waits too long there, a milder one may hold.
    pub fn decide_or_ease(&mut self) -> Decision {
        const LATITUDES: [f64; 2] = [0.75, 0.5];
        let first = self.decide();
        let waits_too_long = first.confirmation.is_some_and(|later| {
            !later.holds
                && later.later_saved_percent >= later.earlier_saved_percent * CONFIRMING_SHARE
        });
        for latitude in LATITUDES.into_iter().filter(|_| waits_too_long) {
            self.latitude = latitude;
            self.firm_leads();
            let mut milder = self.decide();
            if milder.confirmation.is_some_and(|later| later.holds) {
                milder.reason += &format!(
                    " The first choice waited too long on the later part of the history, so the \
                     options use only {:.0}% of that budget.",
                    100.0 * latitude
                );
                return milder;
            }
        }
        self.latitude = 1.0;
        first
    }

    fn decide(&self) -> Decision {
        let keep = |reason: String| Decision {
            settings: self.today().settings.clone(),
            reason,
            confirmation: None,
            shortlist: None,
        };
        let Some(shortlist) = self.shortlist() else {
            return keep(self.why_nothing());
        };
        let chosen = self.replay_of(&shortlist[self.goal.selector as usize]);
        if self.misses_target() {
            return Decision {
                settings: chosen.settings.clone(),
                shortlist: Some(shortlist),
                ..keep(self.why_chosen())
            };
        }
        let cheapest = self.replay_of(&shortlist[Selector::Cheapest as usize]);
        if !cheapest.clearly_saves() {
            let (saved, [low, high]) = (
                cheapest.effect.saved_percent,
                cheapest.effect.saved_percent_range,
            );
            return keep(format!(
                "The best other setting saves {saved:.1}% ({low:.1}% to {high:.1}%), which is too \
                 little to tell from chance and the replay's own error."
            ));
        }
        if chosen.settings == self.today().settings {
            let why = "Every setting that saves hours makes the typical task wait longer, so the \
                       cautious option is to change nothing.";
            return Decision {
                shortlist: Some(shortlist),
                ..keep(why.into())
            };
        }
        let confirmation = self.confirm(chosen);
        if !confirmation.holds {
            return Decision {
                confirmation: Some(confirmation),
                ..keep(format!(
                    "The {} setting saves {:.1}% on the earlier part of the history, and does not \
                     hold on the later part. There it saves {:.1}%, and changes the mean wait by \
                     {:+.0} s. Export a longer history, or choose a typical part with --since and \
                     --until.",
                    self.goal.selector.name(),
                    confirmation.earlier_saved_percent,
                    confirmation.later_saved_percent,
                    confirmation.later_extra_wait_s
                ))
            };
        }
        Decision {
            settings: chosen.settings.clone(),
            reason: self.why_chosen(),
            confirmation: Some(confirmation),
            shortlist: Some(shortlist),
        }
    }

    /// Goes beyond the usual knobs where they cannot do what is asked. Where they can and others
    /// do it for much less, it returns a remark that says so.
    pub fn widen(&mut self, decision: &mut Decision) -> Option<String> {
        let (fit, today) = (self.fit, &self.fit.model.current);
        let is_kept = decision.settings == *today;
        let further: &[&Knob] = match () {
            _ if self.misses_target() && today.max_capacity.is_some() => {
                &[&shared::CAP, &shared::SPARE, &shared::FLOOR]
            }
            _ if self.misses_target() => &[&shared::SPARE, &shared::FLOOR],
            // Where no timeout is obeyed, the floor is the setting that is left.
            _ if is_kept && !fit.model.obeys_timeout(today) && today.min_capacity > 0 => {
                &[&shared::FLOOR]
            }
            _ => return None,
        };
        let knobs = fit.knobs();
        let own = |knob: &&Knob| match knob.is_spare {
            true => knobs.own().iter().copied().find(|own| own.is_spare),
            false => knobs.own_for(knob),
        };
        let is_new = |knob: &&Knob| !self.space.varies(knob);
        let further: Vec<&Knob> = further.iter().filter_map(own).filter(is_new).collect();
        // What comes last is tried only on the best so far, and a task limit matters least here.
        let after_first = self.space.varied.len().min(1);
        self.space.varied.splice(after_first..after_first, further);
        self.explore();
        let wider = self.decide();
        if is_kept {
            *decision = wider;
            return None;
        }
        let [narrow, wide] = [&decision.settings, &wider.settings].map(|one| self.replay_of(one));
        let gain = wide.effect.saved_percent - narrow.effect.saved_percent;
        let keys: Vec<String> = self
            .changes(wide)
            .into_iter()
            .map(|change| change.key)
            .collect();
        (gain > WORTH_WIDENING_PERCENT).then(|| {
            format!(
                "Settings that are not searched by default meet the target in {:.0} billed hours, \
                 where this advice takes {:.0}. Give --vary {} for that advice.",
                wide.trial.figures.billed_hours,
                narrow.trial.figures.billed_hours,
                keys.join(",")
            )
        })
    }

    /// What reusing machines would save, as something that the user may ask for.
    pub fn offer_reuse(&self, advised: &Settings) -> Option<String> {
        let (&knob, today) = (self.space.guarded.first()?, &self.fit.model.current);
        let others = self.values(knob).into_iter();
        let others = others.filter(|&value| knob.boundary != Some(value));
        // Today's timeout was chosen for machines that never wait between jobs.
        let timer = (self.space.varied.iter().copied()).find(|own| own.role == Role::IdleTimeout);
        let timed = |reused: Settings| {
            let timeouts = timer.into_iter().flat_map(|timer| {
                self.values(timer)
                    .into_iter()
                    .map(move |value| (timer, value))
            });
            let mut all: Vec<Settings> = timeouts
                .map(|(timer, value)| reused.but(timer, value))
                .collect();
            all.push(reused);
            all
        };
        let settings = others.flat_map(|value| timed(today.but(knob, value)));
        let sketches = settings.filter_map(|settings| self.sketch(settings));
        let best = sketches
            .filter(|tried| self.allows(tried))
            .max_by(|a, b| a.effect.saved_hours.total_cmp(&b.effect.saved_hours))?;
        let saved = self.attempt(best.settings)?.effect.saved_percent;
        let gain = saved - self.replay_of(advised).effect.saved_percent;
        (gain > WORTH_WIDENING_PERCENT).then(|| {
            format!(
                "Each machine runs one job, which keeps a job's files and secrets from the next, \
                 so {key} is left as it is. Using machines again would save about {saved:.0}%. If \
                 your jobs may share machines, ask for that advice with --vary {key}{timer}.",
                key = knob.key,
                timer = timer
                    .map(|timer| format!(",{}", timer.key))
                    .unwrap_or_default()
            )
        })
    }

    fn confirm(&self, chosen: &Candidate) -> Confirmation {
        let saved = |days: Range<usize>| {
            let before = self.baseline.billed_hours(days.clone());
            percent(before - chosen.trial.billed_hours(days), before)
        };
        let (earlier, later) = (saved(self.earlier()), saved(self.later()));
        let wait = chosen.trial.mean_wait(self.later()) - self.baseline.mean_wait(self.later());
        let most_wait = CONFIRMING_WAIT * self.goal.budget.as_secs() + 1.0;
        Confirmation {
            later: self.later_window(),
            earlier_saved_percent: earlier,
            later_saved_percent: later,
            later_extra_wait_s: round(wait, 1),
            holds: later >= earlier * CONFIRMING_SHARE
                && (wait <= most_wait || self.goal.target.is_some()),
        }
    }

    fn why_chosen(&self) -> String {
        let (tried, limits) = (self.tried.len(), self.goal.limits());
        match self.goal.selector {
            _ if self.misses_target() => format!(
                "Today's p95 wait misses the target. Of {tried} settings replayed, this is the \
                 cheapest {limits}."
            ),
            Selector::Cautious => format!(
                "This is the cautious option. Of {tried} settings replayed, none saves much more \
                 and leaves the typical wait about where it is."
            ),
            Selector::Balanced => format!(
                "This is the balanced option. Of {tried} settings replayed, it is the smallest \
                 change that gives nine tenths of what can be saved {limits}."
            ),
            Selector::Cheapest => format!(
                "This is the cheapest option. Of {tried} settings replayed, none bills clearly \
                 fewer hours {limits}."
            ),
        }
    }

    fn why_nothing(&self) -> String {
        let varied: Vec<&str> = self.space.varied.iter().map(|knob| knob.words).collect();
        let varied = Some(varied.join(" or ")).filter(|words| !words.is_empty());
        let (varied, limits) = (varied.unwrap_or("setting".into()), self.goal.limits());
        if !self.misses_target() {
            return format!("No other {varied} bills fewer hours {limits}.");
        }
        format!(
            "No {varied} that was tried runs the work {limits}. Today's p95 wait is {:.0} s, \
             and the shortest found is {:.0} s. Raise the target, search other settings with \
             --vary, or see what a faster boot would do with `simulate --what-if bootstrap=30s`.",
            self.expected_p95(self.today()),
            self.expected_p95(self.quickest())
        )
    }
}

impl Decision {
    /// Puts earlier advice in its place, unless this is clearly better. Returns whether it did.
    pub fn defer_to(&mut self, counsel: &StandingAdvice, search: &mut Search<'_>) -> bool {
        let Some(settings) = counsel
            .settings(search.fit)
            .filter(|held| search.space.holds(held) && search.include(held))
        else {
            return false;
        };
        if settings == self.settings {
            return true;
        }
        let (held, fresh) = (
            search.replay_of(&settings),
            search.replay_of(&self.settings),
        );
        if !counsel.stands(search, held, fresh) {
            if settings != search.today().settings {
                self.reason += &match search.allows(held) {
                    true => format!(
                        " The last report's advice would now save {:.1}%, and change the mean \
                         wait by {:+.0} s.",
                        held.effect.saved_percent, held.effect.extra_wait_s
                    ),
                    false => format!(
                        " The last report's advice no longer runs the work {}.",
                        search.goal.limits()
                    ),
                };
            }
            return false;
        }
        let is_change = settings != search.today().settings;
        let gain = fresh.effect.saved_percent;
        self.reason = match (is_change, counsel.changes.is_empty()) {
            (true, _) => "The last report's advice stands, as no setting is clearly better on \
                          this history. Its figures were worked out again."
                .into(),
            (false, true) => format!(
                "The last report's advice to keep the settings stands, as a change would save only \
                 {gain:.1}%."
            ),
            (false, false) => format!(
                "The earlier advice is in place. A further change would save {gain:.1}%, which is \
                 little beside what that one saved."
            ),
        };
        self.confirmation = (is_change && !search.misses_target()).then(|| search.confirm(held));
        if let Some(shortlist) = &mut self.shortlist {
            shortlist[search.goal.selector as usize] = settings.clone();
        } else if is_change {
            self.shortlist = Some([(); 3].map(|()| settings.clone()));
        }
        self.settings = settings;
        true
    }
}

impl Advice {
    pub(super) fn adopt(&mut self, decision: Decision, search: &Search<'_>) {
        let (fit, today) = (search.fit, &search.fit.model.current);
        let advised = search.replay_of(&decision.settings);
        let shortlist = decision.shortlist.as_ref().map_or(&[][..], |all| &all[..]);
        self.options = (Selector::NAMED.iter().zip(shortlist))
            .map(|(&(_, name), settings)| search.offer(name, search.replay_of(settings)))
            .collect();
        self.curve = search.curve(shortlist);
        self.wait_target = search.goal.target.map(|target| {
            let expected = round(search.expected_p95(advised), 1);
            WaitTarget {
                p95_s: target.as_secs(),
                expected_p95_s: Some(expected),
                is_met: Some(search.expected_p95(advised) <= target.as_secs()),
            }
        });
        (self.reason, self.confirmation) = (decision.reason, decision.confirmation);
        if search.goal.target.is_some() {
            self.reason += " To meet the target, a setting needs room for chance and for the replay's \
                 error, so one whose replay only just meets it is passed over.";
        }
        if !advised.in_rivals.is_empty() && search.goal.doubts_claim(search.fit) {
            self.reason += " The history does not show which idle machine gets a task, so this advice \
                 allows for the worst case, the newest. Give --claim if you know.";
        }
        if advised.settings == *today {
            self.verdict = Verdict::Keep;
            return;
        }

        let (baseline, candidate) = (&search.baseline.figures, &advised.trial.figures);
        self.verdict = Verdict::Change;
        self.recommended = Some(Choice::of(&advised.settings));
        self.changes = search.changes(advised);
        self.effect = advised.effect;
        self.notes
            .extend(search.trust.hidden_queue(&advised.settings));
        self.candidate = Some(candidate.clone());
        if advised.effect.saved_hours > 0.0 {
            self.break_even = BreakEven::of(baseline, candidate);
            self.idle_total = Some(IdleTotal::of(fit, baseline, candidate));
        }
        self.snippet = Some(Snippet::of(fit, search.wording, &advised.settings));
        let is_set = |knob: &&Knob| {
            let is_rescheduled = !today.periods_of(knob).eq(advised.settings.periods_of(knob));
            is_rescheduled
                || ![today.get(knob), Setting::Unlimited].contains(&advised.settings.get(knob))
        };
        let knobs = fit.knobs();
        let of_knobs = knobs.all().filter(is_set).flat_map(|knob| knob.traps);
        self.traps = of_knobs.map(|&trap| trap.to_owned()).collect();
        self.traps
            .extend((search.wording.traps)(&fit.model, &advised.settings));
    }
}
