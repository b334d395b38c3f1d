//! Models of a pool that its history cannot rule out. A range takes in what each of them says.

use crate::fact::Claim;
use crate::fit::Fit;
use crate::replay::{Effect, Leeway, Model, Trial};

/// Each with its replay of today's settings.
pub(super) struct Rivals(Vec<(Model, Trial)>);

impl Rivals {
    /// Those with the other lengths of boot that fit.
    pub fn of(fit: &Fit) -> Rivals {
        let mut rivals = Rivals(Vec::new());
        for boots in &fit.other_boots {
            rivals.add(fit, |model| model.facts.bootstrap = boots.clone());
        }
        rivals
    }

    /// Tasks go to the newest idle instance. That lets the others time out, so it gives the longest
    /// waits.
    pub fn add_newest_claims(&mut self, fit: &Fit) {
        self.add(fit, |model| model.facts.claim = Claim::NewestIdle);
    }

    fn add(&mut self, fit: &Fit, alter: impl Fn(&mut Model)) {
        let mut model = fit.model.clone();
        alter(&mut model);
        let today = model.trial(&model.current);
        self.0.push((model, today));
    }

    /// Widens the effect by that of `replay` in each rival, and gives those replays.
    pub fn cover(
        &self,
        effect: &mut Effect,
        leeway: Leeway,
        replay: impl Fn(&Model) -> Trial,
    ) -> Vec<Trial> {
        let replay = |(model, today): &(Model, Trial)| {
            let trial = replay(model);
            effect.cover(&Effect::of(&today.like(&trial), &trial, leeway));
            trial
        };
        self.0.iter().map(replay).collect()
    }
}
