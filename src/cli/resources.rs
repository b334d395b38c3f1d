//! `idlewise resources`

use serde_json::json;

use super::Exit;
use super::output::Shown;
use super::selection::Selection;
use crate::Error;
use crate::render::view;
use crate::resources::Question;

/// Set the CPU and memory that jobs ask for against what they use, and find stuck jobs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  idlewise resources history/ samples/ --by program
  idlewise resources sacct.txt --node-cores 32 --node-memory 64G --since 30d
  idlewise resources store/ --stuck-now --format csv")]
pub(super) struct ResourcesArgs {
    /// List only the jobs that are stuck where the data stops; nothing is killed
    #[arg(long)]
    stuck_now: bool,
    #[command(flatten)]
    question: Question,
    #[command(flatten)]
    selection: Selection,
}

impl ResourcesArgs {
    pub fn run(mut self) -> Result<Exit, Error> {
        let renaming = self
            .question
            .other_column()
            .map(|column| super::selection::renaming(&format!("class={column}")))
            .transpose()
            .map_err(Error::Usage)?;
        self.selection.reading.dialect.renamings.extend(renaming);
        self.selection.looks_back = true;
        let study = self.selection.without_metrics()?.open()?;
        if study.records.len() == 0 && !study.inputs.is_complete() {
            return Err(study.nothing_found());
        }
        let resources = study.resources(&self.question).ok_or_else(|| {
            Error::Failed("no jobs were found in the window: give HTCondor's history or event log, sacct, prmon or cgroup samples".into())
        })?;
        if let Some(column) =
            self.question.other_column().filter(|_| study.records.jobs.iter().all(|job| job.class.is_none()))
        {
            return Err(Error::Usage(format!(
                "no job has a column `{column}`. For a store, ingest with --column class={column}"
            )));
        }
        let shown = if self.stuck_now {
            Shown::new("stuck_now", &resources.stuck_now, view::resources::stuck_now(&resources))
        } else {
            let rows = json!(resources.classes).as_array().cloned();
            Shown {
                json: json!(resources),
                rows,
                blocks: view::resources::all(&resources, usize::MAX),
                metrics: String::new(),
            }
        };
        self.selection.show(shown, &study.inputs, Vec::new())
    }
}
