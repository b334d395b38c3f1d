//! Named faults.

use crate::findings::{Diagnosis, Finding, HourUnit};
use crate::render::words::{self, amount, counted, hours, or_blank};
use crate::render::{Block, Table};

/// The costliest `most` are shown.
pub(crate) fn all(diagnosis: &Diagnosis, most: usize) -> Vec<Block> {
    let shown = &diagnosis.findings[..diagnosis.findings.len().min(most)];
    let row = |finding: &Finding| {
        let lost = |unit| Some(finding.hours).filter(|&lost| lost > 0.0 && finding.unit == unit);
        let waiting = Some(finding.waiting_hours).filter(|&waiting| waiting > 0.0);
        [
            ("Finding", finding.kind.clone()),
            ("Pool", pool(&finding.pool).into()),
            (">Hours lost", or_blank(lost(HourUnit::Instance), hours)),
            (">Core-hours lost", or_blank(lost(HourUnit::Core), amount)),
            (">Added waiting", or_blank(waiting, hours)),
        ]
    };
    let mut blocks = match shown {
        [] if !diagnosis.unchecked.is_empty() => vec![Block::Text(
            "No fault was found by the checks that this input allows.".into(),
        )],
        [] => vec![Block::Text("No fault was found.".into())],
        _ => vec![Table::of(shown.iter().map(row)).into()],
    };
    for finding in shown {
        let look_at = |what: &str, ids: &[String]| {
            (!ids.is_empty()).then(|| format!("The {what} to look at are {}.", ids.join(", ")))
        };
        let points = [
            Some(finding.evidence.clone()),
            Some(format!(
                "This was seen from {}.",
                words::window(finding.window)
            )),
            look_at("instances", &finding.instance_ids),
            look_at("tasks", &finding.task_ids),
            Some(format!("Remedy: {}", finding.remedy)),
        ];
        blocks.extend([
            Block::Heading(4, named(&finding.kind, &finding.pool)),
            Block::Bullets(points.into_iter().flatten().collect()),
        ]);
    }
    let left_out = diagnosis.findings.len() - shown.len();
    blocks.extend((left_out > 0).then(|| {
        Block::Text(format!(
            "report.json has {} more.",
            counted(left_out, "finding")
        ))
    }));

    let mut unchecked: Vec<_> = diagnosis.unchecked.iter().collect();
    unchecked.sort_by_key(|pool| (&pool.needs, &pool.kinds));
    let gaps = unchecked
        .chunk_by(|a, b| (&a.needs, &a.kinds) == (&b.needs, &b.kinds))
        .map(|alike| {
            let pools = if alike.len() > 3 {
                counted(alike.len(), "pool")
            } else {
                alike
                    .iter()
                    .map(|pool| &*pool.pool)
                    .collect::<Vec<_>>()
                    .join(", ")
            };
            Block::Text(format!(
                "Some faults could not be looked for in {pools} without {}. They are {}.",
                alike[0].needs,
                alike[0].kinds.join(", ")
            ))
        });
    blocks.extend(gaps);
    blocks
}

fn pool(name: &Option<String>) -> &str {
    name.as_deref().unwrap_or("no known pool")
}

/// As `orphan in linux`.
pub(super) fn named(kind: &str, in_pool: &Option<String>) -> String {
    format!("{kind} in {}", pool(in_pool))
}
