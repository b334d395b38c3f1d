//! `idlewise report`

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Exit;
use super::gate::Gate;
use super::output::{self, Format, Shown};
use super::patching::Original;
use super::selection::Selection;
use super::top::TopArgs;
use crate::Error;
use crate::catalog::PARTS;
use crate::render::{csv_headers, json, prometheus, view};
use crate::report::{FleetReport, PoolReport};
use crate::store::LookBack;
use crate::waste::PoolWaste;

/// The main job: write a report and a comment for a bug, and print the answer
#[derive(clap::Args, Default)]
#[command(
    mut_arg("max-extra-wait", |arg| arg.hide_short_help(false)),
    mut_arg("wait-p95", |arg| arg.hide_short_help(false)),
    mut_arg("choose", |arg| arg.hide_short_help(false)),
    mut_arg("inputs", |arg| arg.required(false).required_unless_present("from")),
    after_help = "Examples:
  idlewise report logs/ --out report
  idlewise report store/ --since 7d --out report --previous report/report.json
  idlewise report logs/ --out for-the-bug --redact --patch worker-pools.yml
  idlewise report --from report/report.json --out public --redact"
)]
pub(super) struct ReportArgs {
    /// The folder to write into; an earlier report's files, advice.diff among them, are replaced or
    /// removed
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// An earlier report.json: say what changed since, and let its advice stand unless other advice
    /// is clearly better
    #[arg(long, value_name = "FILE")]
    previous: Option<PathBuf>,
    /// Replace the names of machines, task ids and paths, for a public bug
    #[arg(long)]
    redact: bool,
    /// Also write advice.diff, which changes this config file as advised
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,
    /// Print every pool, all the news and the findings' evidence, in place of one screen
    #[arg(long)]
    explain: bool,
    /// Draw this report.json again, and read no logs
    #[arg(
        long,
        value_name = "FILE",
        conflicts_with_all = ["inputs", "pools", "since", "until", "config", "stated", "previous"]
    )]
    from: Option<PathBuf>,
    #[command(flatten)]
    top: TopArgs,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    pub selection: Selection,
}

fn load(path: &Path) -> Result<FleetReport, Error> {
    FleetReport::from_json(&output::load(path)?, &PARTS)
        .map_err(|why| Error::Failed(format!("{}: {why}", path.display())))
}

/// On a nightly job's first night there is none yet.
pub(super) fn load_previous(path: Option<&Path>) -> Result<Option<FleetReport>, Error> {
    match path {
        Some(path) if !path.exists() => {
            output::warning(&format!(
                "{}: does not exist, so there is no earlier report to go by",
                path.display()
            ));
            Ok(None)
        }
        path => path.map(load).transpose(),
    }
}

fn waste_of(report: &FleetReport) -> Vec<&PoolWaste> {
    report.pools.iter().flat_map(|pool| &pool.waste).collect()
}

fn csv_row(pool: &PoolReport) -> Value {
    json!({"pool": pool.pool, "waste": pool.waste, "advice": pool.advice})
}

impl ReportArgs {
    pub fn run(mut self) -> Result<Exit, Error> {
        if self.selection.since.is_some() || self.previous.is_some() {
            self.selection.look_back = LookBack::Week;
        }
        let original = self.patch.as_deref().map(Original::load).transpose()?;
        let previous = load_previous(self.previous.as_deref())?;
        output::make_folder(&self.out)?;
        let mut report = self
            .from
            .as_deref()
            .map_or_else(|| self.analyse(previous.as_ref()), load)?;

        if self.redact {
            report.redact()?;
        }
        let tripped = self.gate.tripped(&waste_of(&report));
        if let Some(most) = self.top.top {
            report.keep_first(most.get());
        }

        let ((text, markdown), html) = rayon::join(
            || {
                (
                    json::render(&report),
                    view::report_markdown::to_markdown(&report),
                )
            },
            || view::report::to_html(&report),
        );
        // It goes first, so that no failure further on leaves it beside other advice.
        output::remove(&self.out.join("advice.diff"))?;
        let save = |name: &str, text: &str| output::save(&self.out.join(name), text);
        save("report.json", &text)?;
        save("report.md", &markdown)?;
        save("report.html", &html)?;
        let advice: Vec<_> = report.pools.iter().map(|pool| &pool.advice).collect();
        let proposals: Vec<_> = advice.iter().map(|advice| advice.proposal()).collect();
        let patch = original.map(|original| original.patch(&proposals, report.redacted));
        let patched = patch.as_ref().map_or(&[][..], |patch| &patch.patched);
        save("comment.md", &view::comment::to_markdown(&report, patched))?;
        if let Some(patch) = patch {
            save("advice.diff", &patch.diff)?;
            output::notes(&view::patch::notes(&patch, &proposals));
        }

        match self.selection.format {
            Format::Json => output::print(&text)?,
            Format::Markdown => output::print(&markdown)?,
            format => {
                let page = self.out.join("report.html").display().to_string();
                let screen = (!self.explain).then(output::screen);
                let summary = view::summary::of_report(&report, &page, screen);
                let mut shown = Shown::new("pools", &(), csv_headers::report(), summary);
                // For many pools these nearly double the memory that a run takes.
                if matches!(format, Format::Csv) {
                    shown.rows = Some(report.pools.iter().map(csv_row).collect());
                }

                shown.metrics =
                    prometheus::waste(&waste_of(&report)) + &prometheus::advice(&advice);
                shown.print(format, &report.inputs)?;
            }
        }
        Ok(self.selection.reading.exit(&report.inputs, tripped))
    }

    fn analyse(&self, previous: Option<&FleetReport>) -> Result<FleetReport, Error> {
        let mut dataset = self.selection.open_beside(self.patch.as_deref())?;
        dataset.follow(previous);
        let arguments = std::env::args_os()
            .skip(1)
            .map(|word| word.to_string_lossy().into_owned());
        let bar = output::progress("Replaying", 1, self.selection.reading.quiet);
        FleetReport::of(
            &dataset,
            ["idlewise".to_owned()]
                .into_iter()
                .chain(arguments)
                .collect(),
            previous,
            &|pools| {
                bar.set_length(pools as u64);
                bar.inc(1);
            },
        )
        .map_err(|error| self.selection.failing(&dataset, error))
    }
}
