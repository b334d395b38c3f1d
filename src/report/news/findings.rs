//! Findings that came and went.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::findings::{Diagnosis, Finding};
use crate::record::{Span, Window};
use crate::report::{Dataset, FleetReport};
use crate::timeline::History;
use crate::waste::Ledger;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FindingNews {
    /// If not, they are set against the week before.
    pub since_last_report: bool,
    pub new: Vec<FindingBrief>,
    pub gone: Vec<FindingBrief>,
    /// Those that have come only just past their threshold. Each is told once it is well past it,
    /// so that one which hovers there is not news every other night.
    #[serde(default)]
    pub untold: Vec<FindingBrief>,
}

/// A finding, without its ids.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FindingBrief {
    pub kind: String,
    pub pool: Option<String>,
    pub evidence: String,
}

impl FindingNews {
    pub(super) fn since_report(
        dataset: &Dataset,
        previous: &FleetReport,
        now: &Diagnosis,
    ) -> FindingNews {
        let untold = previous
            .news
            .iter()
            .flat_map(|news| &news.findings)
            .flat_map(|findings| &findings.untold);
        let mut before = previous.diagnosis.clone();
        before.findings.retain(|finding| {
            !untold
                .clone()
                .any(|one| (&one.kind, &one.pool) == (&finding.kind, &finding.pool))
        });
        let mut news = FindingNews::between(&before, now, true);
        let is_asked_for = |one: &FindingBrief| match &one.pool {
            Some(pool) => dataset.scope.has_pool(pool),
            None => dataset.scope.pools.is_empty(),
        };
        news.gone.retain(is_asked_for);
        news
    }

    pub(super) fn since_last_week(
        dataset: &Dataset,
        histories: &[History<'_>],
        week: Window,
    ) -> FindingNews {
        let [before, now] = [week.earlier_by(Span::WEEK), week].map(|window| {
            let ledger = Ledger::new(&dataset.records, window);
            let of_pool = |history: &History<'_>| {
                let (waiting, fit) = (
                    crate::waste::Waiting::of(history, &dataset.given(history), window),
                    dataset.fit_in(history, window),
                );
                dataset.findings(history, waiting.as_ref(), &fit, &ledger, window)
            };
            Diagnosis::merge(histories.par_iter().map(of_pool).collect::<Vec<_>>(), None)
        });
        FindingNews::between(&before, &now, false)
    }

    fn between(before: &Diagnosis, now: &Diagnosis, since_last_report: bool) -> FindingNews {
        // A slowdown stops showing once the window has no time from before it, mended or not.
        let can_end = |finding: &&Finding| finding.kind != "bootstrap_regression";
        let gone = before.findings.iter().filter(can_end).filter(|finding| {
            !finding.is_marginal && !now.has(finding) && now.has_checked(finding)
        });
        let new = now.findings.iter().filter(|finding| !before.has(finding));
        let (untold, new): (Vec<&Finding>, Vec<&Finding>) =
            new.partition(|finding| finding.is_marginal);
        FindingNews {
            since_last_report,
            new: new.into_iter().map(FindingBrief::of).collect(),
            untold: untold.into_iter().map(FindingBrief::of).collect(),
            gone: gone.map(FindingBrief::of).collect(),
        }
    }
}

impl Diagnosis {
    fn has(&self, other: &Finding) -> bool {
        self.findings
            .iter()
            .any(|own| (&own.kind, &own.pool) == (&other.kind, &other.pool))
    }

    fn has_checked(&self, finding: &Finding) -> bool {
        let mut of_pool = self
            .unchecked
            .iter()
            .filter(|gap| Some(&gap.pool) == finding.pool.as_ref());
        !of_pool.any(|gap| gap.kinds.contains(&finding.kind))
    }
}

impl FindingBrief {
    fn of(finding: &Finding) -> FindingBrief {
        FindingBrief {
            kind: finding.kind.clone(),
            pool: finding.pool.clone(),
            evidence: finding.evidence.clone(),
        }
    }
}
