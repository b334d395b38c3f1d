//! `idlewise waste`

use serde_json::json;

use super::Exit;
use super::gate::Gate;
use super::output::{Shown, unnest};
use super::selection::Selection;
use crate::Error;
use crate::render::{csv_headers, prometheus, view};
use crate::waste::{Grouping, PoolWaste};

/// Show where each pool's hours went
#[derive(clap::Args)]
#[command(after_help = "Examples:
  idlewise waste logs/
  idlewise waste logs/ --by day --pool 'demo/*' --format csv
  idlewise waste store/ --since 1d --fail-over 25%")]
pub(super) struct WasteArgs {
    /// Split each pool's hours further
    #[arg(long, value_name = "GROUP", value_parser = super::selection::one_of(Grouping::NAMED))]
    by: Option<Grouping>,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    selection: Selection,
}

impl WasteArgs {
    pub fn run(self) -> Result<Exit, Error> {
        let study = self.selection.open()?;
        let ledger = study.ledger();
        // Freeing every life just before the process ends would take a fiftieth of its time.
        let pools = study.each(study.histories().leak(), |history| {
            let groups = self
                .by
                .map(|by| by.groups([history], study.scope.window))
                .unwrap_or_default();
            Some(PoolWaste {
                groups,
                ..study.waste(history, &ledger)?
            })
        });
        if pools.is_empty() {
            return Err(study.nothing_found());
        }
        let pools: Vec<&PoolWaste> = pools.iter().collect();
        let (currency, never_logged) = (study.config.currency.as_deref(), ledger.never_logged());
        let json = json!({
            "pools": pools,
            "by": self.by.map(Grouping::name),
            "currency": currency,
            "billed_but_never_logged": never_logged,
        });
        let shown = Shown {
            rows: self.by.map(|_| unnest(&json["pools"], &["pool"], "groups")),
            header: self
                .by
                .map_or_else(csv_headers::waste, |_| csv_headers::groups()),
            blocks: view::waste::all(&pools, self.by, currency, never_logged.as_ref()),
            metrics: prometheus::waste(&pools),
            json,
        };
        self.selection
            .show(shown, &study.inputs, self.gate.tripped(&pools))
    }
}
