//! The pool that a node's name points to.
//!
//! Each cloud plugin names a node after its template, and adds an id or some random letters. Fixed
//! nodes are numbered.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::error::pattern;
use crate::record::part;
use crate::record::{PoolId, Records, WorkerId};
use crate::source::tables::pool_of_host;

const FEWEST_OF_AZURE: usize = 3;
/// The EC2 plugin falls back on the bare id where a template's description is no legal name.
const BARE_IDS: &str = "(EC2 instances)";

/// A node's pool and id.
pub(super) fn place(node: &str) -> (&str, &str) {
    // `TEMPLATE (i-…)`, `TEMPLATE (sir-…)` for a spot bid, `FLEET i-…`, or the id alone.
    static EC2: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?:(?<template>.+) \((?<id>(?:i|sir)-[[:alnum:]]+)\)|(?:(?<fleet>.+) )?(?<bare>i-[0-9a-f]{8,17}|sir-[0-9a-z]{8}))$",
        )
    });
    let Some(found) = EC2.captures(node) else {
        return (template(node).unwrap_or_else(|| pool_of_host(node)), node);
    };
    let either = |a: &str, b: &str| found.name(a).or(found.name(b)).map(|part| part.as_str());
    (
        either("template", "fleet").unwrap_or(BARE_IDS),
        either("id", "bare").unwrap_or(node),
    )
}

/// The name without its random end, if it plainly has one.
fn template(node: &str) -> Option<&str> {
    static UUID: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"));
    if let Some(uuid) = UUID.find(node) {
        return Some(&node[..uuid.start()]).filter(|rest| !rest.is_empty());
    }
    let (mut rest, end) = parted(node)?;
    if is_of_kubernetes(end) {
        // A Pipeline's pod has the build's number and several such ends.
        while let Some((before, _)) = parted(rest).filter(|&(_, end)| is_of_kubernetes(end)) {
            rest = before;
        }
        let is_of_pipeline = node.len() - rest.len() > end.len() + 1;
        return Some(if is_of_pipeline {
            pool_of_host(rest)
        } else {
            rest
        });
    }
    // People put digits at the end, as in `centos7`.
    let has_digit_inside = end
        .trim_end_matches(|letter: char| letter.is_ascii_digit())
        .contains(|letter: char| letter.is_ascii_digit());
    (has_digit_inside || end.len() == DOCKER_LETTERS && end.starts_with('0')).then_some(rest)
}

/// Azure's plugin adds five hex digits for the deployment, and the machine's number in it.
pub(super) fn azure_template(node: &str) -> Option<&str> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(.+)[0-9a-f]{5}[0-9]$"));
    Some(NAME.captures(node)?.get(1)?.as_str())
}

const KUBERNETES_LETTERS: usize = 5;
const GCE_LETTERS: usize = 6;
const DOCKER_LETTERS: usize = 13;

/// The name before its last dash, and what follows, if that could be random.
fn parted(node: &str) -> Option<(&str, &str)> {
    node.rsplit_once('-').filter(|(before, end)| {
        !before.is_empty()
            && [KUBERNETES_LETTERS, GCE_LETTERS, DOCKER_LETTERS].contains(&end.len())
            && end
                .bytes()
                .all(|letter| letter.is_ascii_lowercase() || letter.is_ascii_digit())
    })
}

/// Its letters leave out the vowels, so that they spell no word.
fn is_of_kubernetes(end: &str) -> bool {
    end.len() == KUBERNETES_LETTERS && !end.contains(['a', 'e', 'i', 'o', 'u', 'y'])
}

/// Random letters can look like a word. Such a node joins the pool of those whose names are plainly
/// random, where the rest of its name and the length agree. This also regroups what the first
/// release stored.
pub(super) fn gather(records: &mut Records) {
    let jenkins = super::NAME;
    let of_events = records
        .events
        .iter()
        .map(|event| (event.software, event.pool, event.worker));
    let of_runs = records
        .runs
        .iter()
        .map(|run| (run.software, run.pool, run.worker));
    let nodes = of_events
        .chain(of_runs)
        .filter(|&(software, ..)| software == jenkins);
    let nodes: BTreeSet<(PoolId, WorkerId)> =
        nodes.map(|(_, pool, worker)| (pool, worker)).collect();
    let names = &records.names;
    let templates: BTreeSet<(&str, usize)> = nodes
        .iter()
        .filter_map(|&(_, node)| Some((template(&names[node])?, names[node].len())))
        .collect();
    // Numbered nodes end in digits too, so it takes several with letters among those.
    let has_letters =
        |(node, template): &(&str, &str)| node[template.len()..].contains(char::is_alphabetic);
    let of_azure = nodes
        .iter()
        .filter_map(|&(_, node)| Some((&names[node], azure_template(&names[node])?)));
    let of_azure = crate::stats::sorted(of_azure.filter(has_letters).map(|(_, template)| template));
    let is_of_azure =
        |template: &&str| part(&of_azure, |one| *one, *template).len() >= FEWEST_OF_AZURE;
    let regrouped = |&(pool, worker): &(PoolId, WorkerId)| {
        let node = &names[worker];
        let sibling = parted(node)
            .map(|(rest, _)| rest)
            .filter(|rest| templates.contains(&(rest, node.len())));
        let (named, id) = place(node);
        let right = (azure_template(node).filter(is_of_azure))
            .or(template(node))
            .or(sibling)
            .unwrap_or(named);
        (&names[pool] == pool_of_host(node) && right != &names[pool])
            .then(|| ((pool, worker), [right, id].map(str::to_owned)))
    };
    let moves: Vec<_> = nodes.iter().filter_map(regrouped).collect();
    if moves.is_empty() {
        return;
    }
    let mut intern = |text: &str| records.names.intern(text);
    let moves: BTreeMap<_, _> = moves
        .iter()
        .map(|(node, [pool, id])| (*node, (PoolId(intern(pool)), WorkerId(intern(id)))))
        .collect();
    let of_events = records
        .events
        .iter_mut()
        .map(|event| (&mut event.pool, &mut event.worker));
    let of_runs = records
        .runs
        .iter_mut()
        .map(|run| (&mut run.pool, &mut run.worker));
    for (pool, worker) in of_events.chain(of_runs) {
        (*pool, *worker) = moves
            .get(&(*pool, *worker))
            .copied()
            .unwrap_or((*pool, *worker));
    }
    records.resettle();
}
