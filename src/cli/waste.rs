//! `idlewise waste`

use serde_json::json;

use super::Exit;
use super::gate::Gate;
use super::output::{Shown, unnest};
use super::selection::Selection;
use super::top::TopArgs;
use crate::Error;
use crate::record::{Origin, Records};
use crate::render::{csv_headers, prometheus, view};
use crate::report::Order;
use crate::waste::{Grouping, PoolWaste};

/// Show where each pool's hours went
#[derive(clap::Args)]
#[command(after_help = "Examples:
  idlewise waste logs/
  idlewise waste logs/ --by day --pool 'demo/*' --format csv
  idlewise waste logs/ --by team --price 0.40 --top 3
  idlewise waste store/ --since 1d --fail-over 25%")]
pub(super) struct WasteArgs {
    /// Split each pool by day, week, hour-of-week, region, instance-type, label, repository,
    /// workflow, or any other column of the runs
    #[arg(long, value_name = "GROUP")]
    by: Option<Grouping>,
    #[command(flatten)]
    top: TopArgs,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    selection: Selection,
}

impl WasteArgs {
    pub fn run(mut self) -> Result<Exit, Error> {
        if let Some(Grouping::Column(name)) = &self.by {
            self.selection.read_class_from(name)?;
        }
        let dataset = self.selection.open()?;
        let ledger = dataset.ledger();
        // Freeing every life just before the process ends would take a fiftieth of its time.
        let all = dataset.each(dataset.histories().leak(), |history| match &self.by {
            Some(by) => dataset.waste_by(by, history, &ledger),
            None => dataset.waste(history, &ledger),
        });
        if all.is_empty() {
            return Err(self.selection.failing(&dataset, dataset.nothing_found()));
        }
        self.by
            .iter()
            .try_for_each(|by| check_column(by, &dataset.records))?;
        let all: Vec<&PoolWaste> = all.iter().collect();
        let ranked = Order::Spending.rank(&all, |pool| pool.stake());
        let (listed, left_out) = self.top.keep(&all, &ranked);
        let (currency, never_logged) = (dataset.config.currency.as_deref(), ledger.never_logged());
        let mut json = json!({
            "pools": listed,
            "by": self.by.as_ref().map(Grouping::name),
            "currency": currency,
            "billed_but_never_logged": never_logged,
        });
        self.top
            .note(&mut json, left_out.iter().map(|pool| &pool.pool));
        let shown = Shown {
            rows: self
                .by
                .as_ref()
                .map(|_| unnest(&json["pools"], &["pool"], "groups")),
            header: (self.by.as_ref()).map_or_else(csv_headers::waste, |_| csv_headers::groups()),
            blocks: view::waste::all(
                &ranked,
                listed.len(),
                self.by.as_ref(),
                currency,
                never_logged.as_ref(),
            ),
            metrics: prometheus::waste(&listed),
            json,
        };
        shown.print(self.selection.format, &dataset.inputs)?;
        let tripped = self.gate.tripped(&all);
        Ok(self.selection.reading.exit(&dataset.inputs, tripped))
    }
}

/// Without it, every hour would fall in one group that has no name.
fn check_column(by: &Grouping, records: &Records) -> Result<(), Error> {
    let of_runs = records.runs.iter().map(|run| (run.label, run.class));
    let mut kinds = of_runs.chain(records.tasks.iter().map(|task| (task.label, task.class)));
    let is_of_origins = Origin::field(by.name()).is_some_and(|field| {
        records
            .origins
            .iter()
            .any(|origin| !field(origin).is_none())
    });
    match by {
        _ if is_of_origins => Ok(()),
        Grouping::Label if kinds.all(|(label, _)| label.is_none()) => Err(Error::Usage(
            "no task has a label: add runs or tasks with a `label` column, or give --by the \
             name of another column"
                .into(),
        )),
        Grouping::Column(name) if kinds.all(|(_, class)| class.is_none()) => {
            Err(Error::Usage(format!(
                "no run or task has a column `{name}`: check its spelling. --by takes day, week, \
             hour-of-week, region, instance-type, label, or a column of the exported runs. From a \
             store it takes no column of your own, as none is stored"
            )))
        }
        _ => Ok(()),
    }
}
