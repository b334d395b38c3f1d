//! `--top`

use std::num::NonZeroUsize;

use serde_json::Value;

#[derive(clap::Args, Default)]
pub(super) struct TopArgs {
    /// Show only the first N pools, by money where there are prices; totals and gates cover all
    #[arg(long, value_name = "N", display_order = 44)]
    pub top: Option<NonZeroUsize>,
}

impl TopArgs {
    /// The pools to list and those to leave out. Without the flag, all keep their usual order.
    pub fn keep<T: Copy>(&self, all: &[T], ranked: &[T]) -> (Vec<T>, Vec<T>) {
        let Some(most) = self.top else {
            return (all.to_vec(), Vec::new());
        };
        let (kept, rest) = ranked.split_at(ranked.len().min(most.get()));
        (kept.to_vec(), rest.to_vec())
    }

    pub fn note<'a>(&self, json: &mut Value, left_out: impl Iterator<Item = &'a String>) {
        if self.top.is_some() {
            json["left_out_pools"] = left_out.cloned().collect();
        }
    }
}
