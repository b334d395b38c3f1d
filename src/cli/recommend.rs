//! `idlewise recommend`

use std::path::PathBuf;

use super::Exit;
use super::output::{Format, Shown, screen};
use super::patching::Original;
use super::selection::Selection;
use super::top::TopArgs;
use crate::Error;
use crate::advice::Advice;
use crate::render::{csv_headers, prometheus, view};
use crate::report::Order;

/// Find settings that bill fewer hours, or that meet a target for waits
#[derive(clap::Args)]
#[command(
    mut_arg("max-extra-wait", |arg| arg.hide_short_help(false)),
    mut_arg("wait-p95", |arg| arg.hide_short_help(false)),
    mut_arg("wait-cost", |arg| arg.hide_short_help(false)),
    mut_arg("choose", |arg| arg.hide_short_help(false)),
    mut_arg("min-timeout", |arg| arg.hide_short_help(false)),
    mut_arg("max-extra-launches", |arg| arg.hide_short_help(false)),
    mut_arg("vary", |arg| arg.hide_short_help(false)),
    after_help = "Examples:
  idlewise recommend logs/
  idlewise recommend logs/ --max-extra-wait 15s --billing-minimum 60s --explain
  idlewise recommend logs/ --choose cautious --min-timeout 1m
  idlewise recommend logs/ --wait-p95 60s
  idlewise recommend logs/ --price 0.40 --wait-cost 5
  idlewise recommend logs/ --vary idleTimeoutSecs,minCapacity
  idlewise recommend logs/ --patch worker-pools.yml > advice.diff"
)]
pub(super) struct RecommendArgs {
    /// Print each option with its edit, every setting that was tried, and the facts behind the replay
    #[arg(long)]
    explain: bool,
    /// Print the advice as a unified diff of this config file, which is left as it is
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,
    /// An earlier report.json, whose advice stands unless other advice is clearly better
    #[arg(long, value_name = "FILE")]
    previous: Option<PathBuf>,
    #[command(flatten)]
    top: TopArgs,
    #[command(flatten)]
    selection: Selection,
}

impl RecommendArgs {
    pub fn run(self) -> Result<Exit, Error> {
        let original = self.patch.as_deref().map(Original::load).transpose()?;
        let previous = super::report::load_previous(self.previous.as_deref())?;
        let mut dataset = self.selection.open_beside(self.patch.as_deref())?;
        dataset.follow(previous.as_ref());
        let (ledger, precedents) = (dataset.ledger(), dataset.precedents(previous.as_ref()));
        let pools = self.selection.replay(&dataset, |history| {
            let (fit, waste) = (dataset.fit(history), dataset.waste(history, &ledger));
            Some(dataset.advice(history, &fit, waste.as_ref(), &precedents))
        })?;
        let all: Vec<&Advice> = pools.iter().collect();
        let ranked = Order::Saving.rank(&all, Advice::stake);
        let (pools, left_out) = self.top.keep(&all, &ranked);
        let currency = dataset.config.currency.as_deref();
        let blocks = match self.explain || self.selection.format != Format::Table {
            true => view::advice::all(&ranked, pools.len(), self.explain, currency),
            false => view::summary::of_advice(&ranked, pools.len(), currency, screen()),
        };
        let mut shown = Shown::new("pools", &pools, csv_headers::advice(), blocks);
        self.top
            .note(&mut shown.json, left_out.iter().map(|pool| &pool.pool));
        shown.metrics = prometheus::advice(&pools);
        let Some(original) = original else {
            return self.selection.show(shown, &dataset.inputs);
        };
        let proposals: Vec<_> = pools.iter().map(|pool| pool.proposal()).collect();
        let effects = view::patch::effects(&pools);
        original.show(&proposals, effects, shown, &self.selection, &dataset.inputs)
    }
}
