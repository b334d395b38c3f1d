//! `idlewise resources`

use serde_json::json;

use super::Exit;
use super::output::Shown;
use super::selection::Selection;
use crate::Error;
use crate::catalog::PARTS;
use crate::record::Span;
use crate::render::{csv_headers, view};
use crate::resources::Question;
use crate::source::sizes;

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
    /// What makes a class of jobs: queue, program, user, host, state, cores, or any other column
    #[arg(long, value_name = "COLUMN", default_value_t = Question::default().by)]
    by: String,
    /// The share of jobs that the advised request must fit
    #[arg(
        long,
        value_name = "N",
        default_value_t = Question::default().percentile,
        value_parser = clap::value_parser!(u8).range(50..=100)
    )]
    percentile: u8,
    /// Count every job that ran in the distributions, not only those that succeeded
    #[arg(long)]
    all_jobs: bool,
    /// A node's cores, to see how many more jobs it would fit
    #[arg(
        long,
        value_name = "N",
        requires = "node_memory",
        value_parser = clap::value_parser!(u32).range(1..=4096)
    )]
    node_cores: Option<u32>,
    /// That node's memory, such as 64G
    #[arg(long, value_name = "SIZE", requires = "node_cores", value_parser = memory)]
    node_memory: Option<i64>,
    /// How long CPU must be low and memory flat for a job to have stalled
    #[arg(long, value_name = "DURATION", default_value = "1h")]
    stall: Span,
    #[command(flatten)]
    selection: Selection,
}

fn memory(text: &str) -> Result<i64, String> {
    let bytes = sizes::bytes(text, 0.0).ok().filter(|&bytes| bytes > 0);
    bytes.ok_or_else(|| "give it with a unit, such as 64G".into())
}

impl ResourcesArgs {
    pub fn run(mut self) -> Result<Exit, Error> {
        let question = Question {
            by: self.by,
            percentile: self.percentile,
            all_jobs: self.all_jobs,
            node_cores: self.node_cores,
            node_memory: self.node_memory,
            stall: self.stall,
            ..Question::default()
        };
        if let Some(column) = question.other_column() {
            self.selection.read_class_from(column)?;
        }
        self.selection.look_back = crate::store::LookBack::AsLongAgain;
        let dataset = self.selection.without_metrics()?.open()?;
        if dataset.records.len() == 0 && !dataset.inputs.is_complete() {
            return Err(dataset.nothing_found());
        }
        let resources = dataset.resources(question.clone()).ok_or_else(|| {
            Error::Failed(
                "no jobs were found in the window: give HTCondor's history or event log, sacct, \
                 prmon or cgroup samples"
                    .into(),
            )
        })?;
        if let Some(column) = question
            .other_column()
            .filter(|_| dataset.records.jobs.iter().all(|job| job.class.is_none()))
        {
            return Err(Error::Usage(format!(
                "no job has a column `{column}`. For a store, ingest with --column class={column}"
            )));
        }
        let shown = if self.stuck_now {
            Shown::new(
                "stuck_now",
                &resources.stuck_now,
                csv_headers::stuck_jobs(),
                view::resources::stuck_now(&resources),
            )
        } else {
            Shown {
                json: json!(resources),
                rows: json!(resources.classes).as_array().cloned(),
                header: csv_headers::classes(
                    &Vec::from_iter(PARTS.schedulers.iter().map(|one| one.0)).join(" "),
                ),
                blocks: view::resources::all(&resources, usize::MAX),
                metrics: String::new(),
            }
        };
        self.selection.show(shown, &dataset.inputs)
    }
}
