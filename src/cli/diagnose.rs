//! `idlewise diagnose`

use serde_json::json;

use super::Exit;
use super::output::Shown;
use super::selection::Selection;
use crate::Error;
use crate::render::{csv_headers, view};

/// Name the faults that waste hours or keep tasks waiting, costliest first
#[derive(clap::Args)]
#[command(after_help = "Examples:
  idlewise diagnose logs/
  idlewise diagnose store/ --since 7d --format json")]
pub(super) struct DiagnoseArgs {
    #[command(flatten)]
    selection: Selection,
}

impl DiagnoseArgs {
    pub fn run(self) -> Result<Exit, Error> {
        let dataset = self.selection.without_metrics()?.open()?;
        let (ledger, resources) = (dataset.ledger(), dataset.resources(Default::default()));
        let pools = self.selection.replay(&dataset, |history| {
            let window = dataset.scope.window;
            let (waiting, fit) = (dataset.waiting(history), dataset.fit_in(history, window));
            Some(dataset.findings(history, waiting.as_ref(), &fit, &ledger, window))
        });
        let pools = if resources.is_some() {
            pools.unwrap_or_default()
        } else {
            pools?
        };
        let diagnosis = dataset.diagnosis(pools, &ledger, resources.as_ref());
        let shown = Shown {
            json: json!(diagnosis),
            rows: None,
            header: csv_headers::findings(),
            blocks: view::findings::all(&diagnosis, usize::MAX),
            metrics: String::new(),
        };
        self.selection.show(shown, &dataset.inputs)
    }
}
