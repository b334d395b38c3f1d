//! What was read, and what could not be.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::flaw::{Flaw, FlawKind};
use crate::source::{FileRead, Problem, Status};

/// How many problems of each sort are named. The rest are counted.
const NAMED: usize = 5;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Inputs {
    pub files: usize,
    /// How many files held each format.
    pub formats: BTreeMap<String, usize>,
    pub lines: u64,
    /// Rows kept, by table.
    pub kept: BTreeMap<String, usize>,
    pub repeats: u64,
    /// Sound rows that give no record.
    #[serde(default)]
    pub passed_over_rows: u64,
    pub malformed_lines: u64,
    pub first_malformed: Vec<Problem>,
    pub skipped_files: usize,
    pub first_skipped: Vec<Problem>,
    /// Files that could not be read whole, and gaps in what was collected. With any, the results are incomplete.
    pub failed: Vec<Problem>,
    pub warnings: Vec<Problem>,
    pub notes: Vec<String>,
    /// One for each kind of flaw and file, up to a limit. The pools say which figures they hide.
    #[serde(default)]
    pub flaws: Vec<Flaw>,
}

impl Inputs {
    pub fn of(
        files: Vec<FileRead>,
        kept: impl IntoIterator<Item = (String, usize)>,
        repeats: u64,
    ) -> Inputs {
        let mut inputs = Inputs {
            kept: kept.into_iter().filter(|&(_, rows)| rows > 0).collect(),
            repeats,
            ..Inputs::default()
        };
        for mut file in files {
            match file.status {
                Status::Read => {}
                Status::Failed(problem) | Status::Refused(problem) => inputs.failed.push(problem),
                Status::Skipped(problem) => {
                    inputs.skipped_files += 1;
                    inputs.first_skipped.push(problem);
                    continue;
                }
            }
            if file.formats.contains("Papertrail archive")
                || file.formats.contains("Papertrail search")
            {
                file.formats.remove("worker log");
            }
            for format in file.formats {
                *inputs.formats.entry(format.to_owned()).or_default() += 1;
            }
            inputs.files += 1;
            inputs.lines += file.lines;
            inputs.passed_over_rows += file.passed_over;
            inputs.malformed_lines += file.malformed;
            inputs.first_malformed.extend(file.first_malformed);
            inputs.warnings.extend(file.warnings);
        }
        inputs.first_malformed.truncate(NAMED);
        inputs.first_skipped.truncate(NAMED);
        inputs.warnings.truncate(4 * NAMED);
        inputs
    }

    /// Lists the flaws, and warns of those that no malformed line or failure already tells of.
    pub fn add_flaws<'a>(&mut self, flaws: impl IntoIterator<Item = &'a Flaw>) {
        let mut flaws = Flaw::summed(flaws, |flaw| (flaw.kind, &flaw.message, &flaw.file));
        let is_told = |flaw: &Flaw| {
            let named = self
                .first_malformed
                .iter()
                .chain(&self.failed)
                .chain(&self.first_skipped);
            matches!(
                flaw.kind,
                FlawKind::UnreadableRows | FlawKind::UnreadFile | FlawKind::GarbledFile
            ) && named
                .into_iter()
                .any(|problem| Some(&problem.file) == flaw.file.as_ref())
        };
        // Those of single files can be thousands, and must not crowd out the others.
        let mut of_files = 0;
        flaws.sort_by_key(|flaw| flaw.kind != FlawKind::Gap);
        flaws.retain(|flaw| {
            of_files += usize::from(flaw.file.is_some());
            flaw.file.is_none() || of_files <= 4 * NAMED
        });
        let (gaps, others): (Vec<&Flaw>, Vec<&Flaw>) = (flaws.iter().filter(|flaw| !is_told(flaw)))
            .partition(|flaw| flaw.kind == FlawKind::Gap);
        self.failed.extend(gaps.into_iter().map(Problem::of_flaw));
        self.warnings
            .extend(others.into_iter().map(Problem::of_flaw));
        self.flaws.append(&mut flaws);
    }

    pub fn is_complete(&self) -> bool {
        self.failed.is_empty()
    }

    /// Nothing was passed over or warned of.
    pub fn is_clean(&self) -> bool {
        self.malformed_lines == 0
            && self.skipped_files == 0
            && self.warnings.is_empty()
            && self.notes.is_empty()
    }

    pub fn problems_mut(&mut self) -> impl Iterator<Item = &mut Problem> {
        [
            &mut self.first_malformed,
            &mut self.first_skipped,
            &mut self.failed,
            &mut self.warnings,
        ]
        .into_iter()
        .flatten()
    }
}
