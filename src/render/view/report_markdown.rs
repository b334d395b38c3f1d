//! The report as Markdown, shortened until it fits a comment on a bug.

use super::report::{Detail, document};
use crate::render::{Block, markdown};
use crate::report::FleetReport;

/// Bugzilla takes 65,535 characters in a comment and GitHub 65,536. This leaves room for a covering
/// note.
const LONGEST_MARKDOWN: usize = 60_000;

/// No more would ever fit, and drawing them to find that out is slow.
const MOST_SECTIONS: usize = 100;

pub(crate) fn to_markdown(report: &FleetReport) -> String {
    let pools = report.pools.len();
    let whole = Detail {
        curves: 0,
        charts: 0,
        evidence: pools,
        sections: pools.max(12),
        rows: pools.max(100),
        has_flags: false,
    };
    let mut detail = match pools {
        ..=MOST_SECTIONS => whole,
        _ => Detail {
            evidence: 0,
            sections: MOST_SECTIONS,
            ..whole
        },
    };
    loop {
        let mut blocks = document(report, detail);
        let parts = [
            ("the replay's facts", detail.evidence),
            ("pool sections", detail.sections),
            ("table rows", detail.rows),
        ];
        let dropped: Vec<String> = parts
            .iter()
            .filter(|(_, kept)| *kept < pools)
            .map(|(part, kept)| format!("{part} for {} pools", pools - kept))
            .collect();
        if detail != whole {
            let note = format!(
                "Shortened to fit a bug comment, leaving out {}. report.html has everything.",
                dropped.join(", ")
            );
            blocks.insert(2, Block::Warning(note));
        }
        let text = markdown::render(&blocks);
        if text.chars().count() < LONGEST_MARKDOWN {
            return text;
        }
        // The least important goes first, but a few pools keep their sections while tables are
        // long.
        let few = if detail.rows > 1 { 5 } else { 0 };
        let parts = [
            (&mut detail.evidence, 0),
            (&mut detail.sections, few),
            (&mut detail.rows, 1),
        ];
        match parts.into_iter().find(|(kept, least)| **kept > *least) {
            Some((kept, least)) => *kept = (*kept * 3 / 4).max(least),
            None => {
                return text
                    .chars()
                    .take(LONGEST_MARKDOWN - 100)
                    .collect::<String>()
                    + "\n\nCut here to fit a bug comment.\n";
            }
        }
    }
}
