//! Edits to make by hand, and what a patch does and leaves out.

use similar::ChangeTag;

use super::advice;
use crate::advice::{Advice, Patch, Proposal, Snippet, Verdict};
use crate::render::{Block, words};

pub(super) fn snippet(snippet: &Snippet) -> Vec<Block> {
    let mut blocks = vec![instruction(snippet), edit(snippet)];
    blocks.extend(snippet.warning.clone().map(Block::Warning));
    blocks
}

pub(super) fn instruction(snippet: &Snippet) -> Block {
    let has_context = snippet
        .edit()
        .iter()
        .any(|(tag, _)| *tag == ChangeTag::Equal);
    let context = " Add an unmarked line only if it is missing.";
    let commas = " Put a comma after each item that another follows.";
    Block::Text(format!(
        "Make this edit in {}. A + line replaces any with its key, at the same indent.{}{}",
        snippet.place,
        if has_context { context } else { "" },
        if snippet.language == "json" {
            commas
        } else {
            ""
        }
    ))
}

pub(super) fn edit(snippet: &Snippet) -> Block {
    Block::Edit {
        language: snippet.language.clone(),
        lines: snippet.edit(),
    }
}

/// What each pool's advice saves and does to waits, or why it has none.
pub(crate) fn effects(pools: &[&Advice]) -> Vec<Block> {
    let said = |pool: &&Advice| match pool.verdict {
        Verdict::Change => Some(Block::Text(format!(
            "{}: {}",
            pool.pool,
            advice::summary(pool)
        ))),
        Verdict::Keep if !advice::misses_target(pool) => None,
        _ => Some(Block::Warning(format!(
            "{} has no advice. {}",
            pool.pool, pool.reason
        ))),
    };
    pools.iter().filter_map(said).collect()
}

/// What a patch covers, for standard error.
pub(crate) fn notes(patch: &Patch, proposals: &[Proposal<'_>]) -> Vec<Block> {
    let mut blocks = vec![Block::Text(match patch.patched.len() {
        0 => "The patch changes nothing.".into(),
        _ => format!(
            "The patch changes {}. Apply it with `patch -p1`, to the file as it is now.",
            words::first_few(&patch.patched)
        ),
    })];
    blocks.extend(patch.in_place.first().map(|_| {
        let pools = words::first_few(&patch.in_place);
        Block::Text(format!("The file already has these settings for {pools}."))
    }));
    for (pool, why) in &patch.left_out {
        blocks.push(Block::Warning(format!(
            "{pool} is not in the patch, as {why}."
        )));
        let proposal = proposals.iter().find(|proposal| proposal.pool == pool);
        blocks.extend(
            proposal
                .and_then(|one| one.snippet)
                .into_iter()
                .flat_map(snippet),
        );
    }
    blocks
}
