//! Karpenter's NodePools.

use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::super::KARPENTER_NAME;
use super::super::knobs::{BUDGET_NODES, BUDGET_PERCENT, CONSOLIDATE_AFTER, CPU_LIMIT, POLICY};
use super::super::read::quantity;
use super::NODE_POOL_ENTRY;
use crate::advice::{ConfigFile, Edit, Edited, Harmless, UNWRITABLE};
use crate::config::Definitions;
use crate::config::yaml::Node;
use crate::error::pattern;
use crate::source::fault::Stop;
use crate::source::format::ConfigFormat;
use crate::systems::definition::Definition;
use crate::systems::manifests::{at, objects, text_at, with_entry};

pub(in crate::systems::kubernetes) const FORMAT: ConfigFormat = ConfigFormat {
    name: "Karpenter NodePool",
    recognises,
    read,
};

pub(in crate::systems::kubernetes) const FILE: ConfigFile = ConfigFile {
    name: FORMAT.name,
    recognises,
    check: |text| read(text).map(drop),
    edit: |text, pools| Edited::one_by_one(text, pools, set),
    harmless: Harmless {
        parts: r#"^\s*"?[A-Za-z]+"?:\s*[\[{]?$|\bWhen[A-Za-z]+\b|\bBalanced\b"#,
        hosts: None,
    },
};

fn recognises(head: &str) -> bool {
    static KIND: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\bkind"?: *"?NodePool([",\s}]|$)"#));
    KIND.is_match(head) && head.contains("karpenter.sh/v1") && head.contains("template")
}

fn node_pools(text: &str) -> Result<Vec<(String, Rc<Node>)>, Stop> {
    let pools = objects(text, "NodePool")?
        .into_iter()
        .filter(|one| text_at(one, &["kind"]) == "NodePool");
    Ok(pools
        .map(|one| (text_at(&one, &["metadata", "name"]), one))
        .collect())
}

fn read(text: &str) -> Result<Definitions, Stop> {
    let mut definitions = Definitions::default();
    for (name, object) in node_pools(text)? {
        let mut pool = Definition::new(KARPENTER_NAME, text);
        for knob in [&CONSOLIDATE_AFTER, &POLICY] {
            let written = Some(text_at(&object, &[knob.place, &[knob.key]].concat()))
                .filter(|value| !value.is_empty());
            pool.set(
                knob,
                written.unwrap_or_else(|| knob.written(&knob.json(knob.default))),
            )?;
        }
        let cores = quantity(&text_at(&object, &["spec", "limits", "cpu"]));
        pool.set(
            &CPU_LIMIT,
            cores.map_or("none".into(), |cores| cores.ceil().min(1e6).to_string()),
        )?;
        read_budgets(&object, &mut pool)?;
        definitions.insert(&format!("{NODE_POOL_ENTRY}{name}"), pool.stated);
    }
    Ok(definitions)
}

/// Of those that limit the removal of empty nodes, the lowest holds.
fn read_budgets(object: &Rc<Node>, pool: &mut Definition<'_>) -> Result<(), Stop> {
    let Some(budgets) = at(object, &["spec", "disruption", "budgets"]) else {
        return pool.set(&BUDGET_PERCENT, 10);
    };
    let (mut percent, mut nodes) = (100, None::<u32>);
    for budget in budgets.items() {
        let reasons = budget.get("reasons").map_or(&[][..], |all| all.items());
        if !reasons.is_empty() && !reasons.iter().any(|reason| reason.text() == "Empty") {
            continue;
        }
        if budget.get("schedule").is_some() {
            pool.cannot_replay("a disruption budget follows a schedule");
        }
        let written = Some(text_at(budget, &["nodes"]))
            .filter(|own| !own.is_empty())
            .unwrap_or("10%".into());
        let count = written.trim_end_matches('%').parse::<u32>();
        let count =
            count.map_err(|_| pool.refusal("nodes", &written, "give a number or a percentage"))?;
        match written.ends_with('%') {
            true => percent = percent.min(count),
            false => nodes = Some(nodes.map_or(count, |least| least.min(count))),
        }
    }
    pool.set(&BUDGET_PERCENT, percent)?;
    pool.set(
        &BUDGET_NODES,
        nodes.map_or("none".into(), |count| count.to_string()),
    )
}

fn set(text: &str, pool: &str, edit: &Edit) -> Result<String, &'static str> {
    let (name, knob) = (pool.trim_end_matches(" (nodes)"), edit.knob);
    let pools = node_pools(text).map_err(|_| UNWRITABLE)?;
    let (_, object) = pools
        .iter()
        .find(|(own, _)| own == name)
        .ok_or("the file does not define it")?;
    let reads_back = |text: &str| {
        let all = read(text).unwrap_or_default();
        let mut stated = all
            .get(&format!("{NODE_POOL_ENTRY}{name}"))
            .into_iter()
            .flat_map(|own| &own.current);
        stated.any(|one| one.key == knob.key && knob.parse(&one.value) == knob.parse(&edit.value))
    };
    let [spec, part] = *knob.place else {
        return Err(UNWRITABLE);
    };
    let draft = match at(object, knob.place) {
        Some(map) if map.get(knob.key).is_some() && reads_back(text) => Some(text.to_owned()),
        Some(map) => with_entry(text, map, knob.key, &edit.value),
        None => object.get(spec).and_then(|spec| {
            with_entry(
                text,
                spec,
                part,
                &format!("{{{}: {}}}", knob.key, edit.value),
            )
        }),
    };
    draft.filter(|draft| reads_back(draft)).ok_or(UNWRITABLE)
}
