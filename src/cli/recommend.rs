//! `idlewise recommend`

use std::path::{Path, PathBuf};

use serde_json::json;

use super::Exit;
use super::output::{self, Format, Shown};
use super::selection::Selection;
use crate::Error;
use crate::advice::{Advice, ConfigFile, Patch};
use crate::render::{csv_headers, prometheus, view};
use crate::source::fault::{Problem, Stop};

/// Find settings that bill fewer hours, or that meet a target for waits
#[derive(clap::Args)]
#[command(
    mut_arg("max-extra-wait", |arg| arg.hide_short_help(false)),
    mut_arg("wait-p95", |arg| arg.hide_short_help(false)),
    mut_arg("choose", |arg| arg.hide_short_help(false)),
    mut_arg("min-timeout", |arg| arg.hide_short_help(false)),
    mut_arg("max-extra-launches", |arg| arg.hide_short_help(false)),
    mut_arg("vary", |arg| arg.hide_short_help(false)),
    after_help = "Examples:
  idlewise recommend logs/
  idlewise recommend logs/ --max-extra-wait 15s --billing-minimum 60s --explain
  idlewise recommend logs/ --choose cautious --min-timeout 1m
  idlewise recommend logs/ --wait-p95 60s
  idlewise recommend logs/ --vary idleTimeoutSecs,minCapacity
  idlewise recommend logs/ --patch worker-pools.yml > advice.diff"
)]
pub(super) struct RecommendArgs {
    /// Also show every setting that was tried, and the facts behind the replay
    #[arg(long)]
    explain: bool,
    /// Print the advice as a unified diff of this worker-pools.yml or slurm.conf, which is left as
    /// it is
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,
    /// An earlier report.json, whose advice stands unless other advice is clearly better
    #[arg(long, value_name = "FILE")]
    previous: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

impl RecommendArgs {
    pub fn run(self) -> Result<Exit, Error> {
        let original = self.patch.as_deref().map(Original::load).transpose()?;
        let previous = super::report::load_previous(self.previous.as_deref())?;
        let study = self.selection.open_beside(self.patch.as_deref())?;
        let ledger = study.ledger();
        let pools = self.selection.replay(&study, |history| {
            let (fit, waste) = (study.fit(history), study.waste(history, &ledger));
            Some(study.advice(history, &fit, waste.as_ref(), previous.as_ref()))
        })?;
        let pools: Vec<&Advice> = pools.iter().collect();
        let mut shown = Shown::new(
            "pools",
            &pools,
            csv_headers::advice(),
            view::advice::all(&pools, self.explain),
        );
        shown.metrics = prometheus::advice(&pools);
        if let Some(patch) = original.map(|original| original.patch(&pools)) {
            output::notes(&view::advice::patch_notes(&patch, &pools));
            if self.selection.format == Format::Table {
                output::print(&patch.diff)?;
                return Ok(self.selection.reading.exit(&study.inputs, Vec::new()));
            }
            shown.json["patch"] = json!(patch.diff);
            shown.blocks.push(crate::render::Block::Code {
                language: "diff".into(),
                text: patch.diff,
            });
        }
        self.selection.show(shown, &study.inputs, Vec::new())
    }
}

/// The file that `--patch` names.
pub(super) struct Original<'a> {
    path: &'a Path,
    text: String,
    kind: ConfigFile,
}

impl Original<'_> {
    /// Loaded and checked before the slow work starts.
    pub fn load(path: &Path) -> Result<Original<'_>, Error> {
        let text = String::from_utf8(output::load(path)?)
            .map_err(|_| Error::Failed(format!("{}: is not UTF-8 text", path.display())))?;
        let problem = |stop: Stop| Problem {
            file: path.display().to_string(),
            line: stop.line,
            message: stop.why,
        };
        let kind =
            ConfigFile::of(&text).map_err(|stop| Error::Failed(problem(stop).to_string()))?;
        Ok(Original { path, text, kind })
    }

    pub fn patch(&self, pools: &[&Advice]) -> Patch {
        // `patch -p1` refuses a path that leads out of the folder it is run in.
        let is_below = self.path.components().all(|part| {
            matches!(
                part,
                std::path::Component::Normal(_) | std::path::Component::CurDir
            )
        });
        let name = if is_below {
            self.path.strip_prefix(".").unwrap_or(self.path).as_os_str()
        } else {
            self.path.file_name().unwrap_or_default()
        };
        Patch::of(self.kind, &name.to_string_lossy(), &self.text, pools)
    }
}
