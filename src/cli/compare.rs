//! `idlewise compare`

use super::Exit;
use super::output::Shown;
use super::selection::{Selection, moment};
use crate::Error;
use crate::advice::Comparison;
use crate::record::Time;
use crate::render::{csv_headers, view};

/// Tell whether a change of settings delivered, allowing for the change in load
#[derive(clap::Args)]
#[command(after_help = "Examples:
  idlewise compare store/ --pool demo/linux-test --since 14d
  idlewise compare store/ --at 2025-03-05T09:30:00Z")]
pub(super) struct CompareArgs {
    /// When the change was deployed [default: found in the logs]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    at: Option<Time>,
    #[command(flatten)]
    selection: Selection,
}

impl CompareArgs {
    pub fn run(self) -> Result<Exit, Error> {
        let study = self.selection.without_metrics()?.open()?;
        let pools = self.selection.replay(&study, |history| {
            Some(Comparison::of(
                history,
                &study.given(history),
                study.scope.window,
                self.at,
            ))
        })?;
        let blocks = pools.iter().flat_map(view::comparison::one).collect();
        self.selection.show(
            Shown::new("pools", &pools, csv_headers::comparison(), blocks),
            &study.inputs,
            Vec::new(),
        )
    }
}
