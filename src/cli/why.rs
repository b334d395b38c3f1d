//! `idlewise why`

use serde_json::json;

use super::Exit;
use super::output::{Shown, unnest};
use super::selection::Selection;
use crate::Error;
use crate::render::{csv_headers, view};

/// Tell why a task waited, or why a machine was launched and what kept it up
#[derive(clap::Args)]
#[command(after_help = "Examples:
  idlewise why 48213377 export/
  idlewise why i-0123456789abcdef0 export/ --format json")]
pub(super) struct WhyArgs {
    /// The id of a task or of a machine
    #[arg(value_name = "ID")]
    id: String,
    #[command(flatten)]
    selection: Selection,
}

impl WhyArgs {
    pub fn run(self) -> Result<Exit, Error> {
        let dataset = self.selection.without_metrics()?.open()?;
        let (tasks, machines) = dataset.stories(&self.id);
        if tasks.is_empty() && machines.is_empty() {
            return Err(Error::Failed(format!(
                "no task or machine `{}` was found. The diagnose command names tasks that waited, \
                 and the timeline command lists machines. A launch that was refused is no machine",
                self.id
            )));
        }
        let blocks = (tasks.iter().flat_map(view::why::task))
            .chain(machines.iter().flat_map(view::why::machine));
        let all = json!([json!(tasks), json!(machines)]);
        let all = (all.as_array().into_iter().flatten()).filter_map(|part| part.as_array());
        let all = json!(Vec::from_iter(all.flatten()));
        let shown = Shown {
            rows: Some(unnest(&all, &["pool", "task_id", "worker_id"], "stretches")),
            json: json!({"tasks": tasks, "machines": machines}),
            header: csv_headers::stretches(),
            blocks: blocks.collect(),
            metrics: String::new(),
        };
        self.selection.show(shown, &dataset.inputs)
    }
}
