//! Whether the outlines of the pools that were not asked for can stand for their whole records.

use std::collections::BTreeMap;

use super::Scope;
use crate::flaw::FlawKind;
use crate::record::{Activity, Records, Span};

/// For each pool that is in outline, how many events it has.
#[derive(PartialEq)]
pub(super) struct Outlines(BTreeMap<String, usize>);

impl Outlines {
    pub fn of(records: &Records) -> Outlines {
        let pools = records.events.chunk_by(|a, b| a.pool == b.pool);
        let pools = pools.map(|events| (&records.names[events[0].pool], events.len()));
        let outlined = pools.filter(|(pool, _)| records.left_out.contains_key(*pool));
        Outlines(
            outlined
                .map(|(pool, count)| (pool.to_owned(), count))
                .collect(),
        )
    }

    /// `self` is from before the records were linked and audited.
    pub fn suffice(&self, records: &Records, scope: &Scope) -> bool {
        if self.0.is_empty() {
            return true;
        }
        let stand_apart = *self == Outlines::of(records)
            && !self.0.keys().any(|pool| scope.has_pool(pool))
            && records.ids_in_several_pools().is_empty();
        let needs_every_row = |kind: FlawKind| {
            use FlawKind::*;
            // A flaw is shared among pools by their rows, and an outline's count holds its repeats.
            matches!(kind, StrayTimes | SkewedClocks | UnplacedRuns) || records.repeats > 0
        };
        // Strays are told by their share of all rows.
        let hours = Activity::of(records.events.iter().map(|event| event.at)).0;
        let mut gaps = hours.keys().zip(hours.keys().skip(1));
        stand_apart
            && !records.flaws.iter().any(|flaw| needs_every_row(flaw.kind))
            && gaps.all(|(&last, &next)| next - last < Span::WEEK)
    }
}
