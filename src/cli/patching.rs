//! The file that `--patch` names, and the diff that is printed of it.

use std::path::{Component, Path};

use serde_json::json;

use super::Exit;
use super::output::{self, Format, Shown};
use super::selection::Selection;
use crate::Error;
use crate::advice::{ConfigFile, Patch, Proposal};
use crate::catalog::PARTS;
use crate::render::{Block, view};
use crate::report::Inputs;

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
        let kind = ConfigFile::of(&text, &PARTS.wordings)
            .map_err(|stop| stop.in_file(&path.display().to_string()))?;
        Ok(Original { path, text, kind })
    }

    pub fn patch(&self, proposals: &[Proposal<'_>], is_redacted: bool) -> Patch {
        // `patch -p1` refuses a path that leads out of the folder it is run in.
        let is_below = (self.path.components())
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let name = if is_below {
            self.path.strip_prefix(".").unwrap_or(self.path).as_os_str()
        } else {
            self.path.file_name().unwrap_or_default()
        };
        Patch::of(
            self.kind,
            &PARTS.wordings,
            &name.to_string_lossy(),
            &self.text,
            proposals,
            is_redacted,
        )
    }

    /// As a table, the diff alone is printed, and its `effects` go to standard error. Any other
    /// format has it beside the result.
    pub fn show(
        &self,
        proposals: &[Proposal<'_>],
        effects: Vec<Block>,
        mut shown: Shown,
        selection: &Selection,
        inputs: &Inputs,
    ) -> Result<Exit, Error> {
        let patch = self.patch(proposals, false);
        output::notes(&[effects, view::patch::notes(&patch, proposals)].concat());
        if selection.format == Format::Table {
            output::print(&patch.diff)?;
            return Ok(selection.reading.exit(inputs, Vec::new()));
        }
        shown.json["patch"] = json!(patch.diff);
        shown.blocks.push(Block::Code {
            language: "diff".into(),
            text: patch.diff,
        });
        selection.show(shown, inputs)
    }
}
