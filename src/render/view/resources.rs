//! Requests against use.

use crate::render::words::{
    self, amount, count, counted, hours, or_blank, percent, seconds, share, signed,
};
use crate::render::{Block, Table, chart};
use crate::resources::{Class, Distribution, Resources};

/// Each class's details are shown for the largest `most`.
pub(crate) fn all(resources: &Resources, most: usize) -> Vec<Block> {
    let totals = &resources.totals;
    let cpu = if totals.cpu_hours.on_record() > 0.0 {
        format!(
            ", and used {} CPU-hours",
            words::figure(totals.cpu_hours, amount)
        )
    } else {
        String::new()
    };
    let wait = or_blank(totals.wait_median_s, |wait| {
        format!(" The median wait was {}.", seconds(wait))
    });
    let held = format!(
        "{} core-hours in {}",
        words::figure(totals.core_hours, amount),
        words::figure(totals.wall_hours, hours)
    );
    let classes = &resources.classes[..resources.classes.len().min(most)];
    let lead = match (
        totals.jobs.known(),
        totals.ran.known(),
        totals.ended.known(),
    ) {
        (Some(jobs), Some(ran), Some(ended)) => format!(
            "Of {}, {} ran. The {} that ended held {held}{cpu}.{wait}",
            counted(jobs, "job"),
            count(ran),
            count(ended)
        ),
        _ if totals.core_hours.on_record() > 0.0 => format!(
            "There were {}. Those that ended held {held}{cpu}.",
            words::counted_figure(totals.jobs, "job")
        ),
        _ => format!("There were {}.", words::counted_figure(totals.jobs, "job")),
    };
    let mut blocks = vec![Block::Lead(lead)];
    let incomplete = |flaw: &crate::flaw::Flaw| {
        Block::Warning(format!(
            "The totals are not known, and each class has only the jobs on record. {}",
            flaw.explained()
        ))
    };
    blocks.extend(
        resources
            .flaws
            .iter()
            .take(super::flaws::MOST)
            .map(incomplete),
    );
    blocks.extend([
        overview(resources, classes).into(),
        Block::Bullets(resources.notes.clone()),
    ]);
    for class in classes
        .iter()
        .filter(|class| class.counted + class.stuck.jobs + class.out_of_memory > 0)
    {
        blocks.push(Block::Heading(4, class.class.clone()));
        blocks.extend(details(class, resources));
    }
    if !resources.stuck_now.is_empty() {
        blocks.push(Block::Heading(4, "Stuck now".into()));
        blocks.extend(stuck_now(resources));
    }
    blocks
}

fn overview(resources: &Resources, classes: &[Class]) -> Table {
    let need_title = format!(">Needed (p{})", resources.percentile);
    let row = |class: &Class| {
        let request = class.request.as_ref();
        let asked = request.and_then(|request| request.requested_gib_per_core);
        let needed = request.map(|request| request.needed_gib_per_core);
        let factor = request.and_then(|request| request.overcommit_factor);
        let requested = class.core_hours_requested;
        let held = class.core_hours_held.unwrap_or(requested);
        let used = or_blank(class.core_hours_used, |used| share(used, requested));
        let stuck = Some(class.stuck.jobs).filter(|&jobs| jobs > 0);
        [
            ("Class", class.class.clone()),
            (">Jobs", count(class.jobs)),
            (">GiB per core asked", or_blank(asked, amount)),
            (need_title.as_str(), or_blank(needed, amount)),
            (">Factor", or_blank(factor, amount)),
            (">Core-hours", amount(held)),
            (">Used", used),
            (">Stuck", or_blank(stuck, count)),
        ]
    };
    Table::of(classes.iter().map(row))
}

fn details(class: &Class, resources: &Resources) -> Vec<Block> {
    let measures = [
        ("Lifetime", "hours", &class.lifetime_hours),
        ("Peak memory", "GiB", &class.peak_memory_gib),
        ("Mean CPU", "cores", &class.mean_cores),
    ];
    let jobs = counted(class.counted, "job");
    let row = |(name, unit, seen): &(&str, &str, &Option<Distribution>)| {
        let seen = seen.as_ref()?;
        Some([
            (jobs.as_str(), format!("{name} ({unit})")),
            (">Median", amount(seen.median)),
            (">p95", amount(seen.p95)),
            (">Most", amount(seen.max)),
        ])
    };
    let mut blocks = Vec::new();
    if class.counted > 0 {
        blocks.push(Table::of(measures.iter().filter_map(row)).into());
        blocks.push(chart::beside(measures.map(|(name, unit, seen)| {
            Some(chart::histogram(
                name,
                "soft",
                &seen.as_ref()?.histogram,
                [unit, "jobs"],
                1.0,
            ))
        })));
    }
    blocks.push(Block::Bullets(
        remarks(class, resources).into_iter().flatten().collect(),
    ));
    blocks.extend(class.request.as_ref().map(|request| Block::Code {
        language: "sh".into(),
        text: request.lines(),
    }));
    blocks
}

fn remarks(class: &Class, resources: &Resources) -> [Option<String>; 12] {
    let stuck = &class.stuck;
    let rule = |rule: Option<_>, what: &str| {
        let crate::resources::StuckRule {
            limit_hours,
            saved_core_hours,
            good_jobs_killed,
        } = rule.filter(|_| stuck.jobs > 0)?;
        let (limit, saved) = (seconds(3600.0 * limit_hours), amount(saved_core_hours));
        Some(format!(
            "Ending jobs {what} {limit} would have saved {saved} core-hours, and killed {}.",
            counted(good_jobs_killed, "good job")
        ))
    };
    let left_out = class
        .core_hours_held
        .map(|held| held - class.core_hours_requested);
    [
        class.withheld.clone(),
        left_out
            .filter(|&left_out| left_out > 0.01 * class.core_hours_requested)
            .map(|left_out| {
                format!(
                    "The figures here leave out {} core-hours of jobs that did not succeed, or \
                     whose use is not known.",
                    amount(left_out)
                )
            }),
        class.request.as_ref().map(|request| {
            format!(
                "Ask for {} MiB a job: {} of these jobs would have exceeded it.",
                count(request.memory_mib),
                percent(request.exceeded_percent)
            )
        }),
        (class.gib_hours_requested > 0.0).then(|| {
            format!(
                "They asked for {} GiB-hours, and their peaks come to {}.",
                amount(class.gib_hours_requested),
                amount(class.gib_hours_used)
            )
        }),
        class.two_peaks_gib.map(|[low, high]| {
            format!(
                "Memory has two peaks, near {} and {} GiB: two requests would fit better than \
                 one.",
                amount(low),
                amount(high)
            )
        }),
        class.overcommit.map(|node| {
            let (factor, risk) = (
                amount(node.node_factor),
                percent(node.out_of_memory_percent),
            );
            let fits = format!(
                "The node fits {} such jobs, against {} today",
                node.jobs_as_advised, node.jobs_today
            );
            format!(
                "{fits} (today's requests would be {factor} times its memory). With all peaks at \
                 once, {risk} of such nodes would run out."
            )
        }),
        (class.jobs_over_their_cores > 0).then(|| {
            format!(
                "{} used more cores than asked for.",
                counted(class.jobs_over_their_cores, "job")
            )
        }),
        (class.empty_pilots > 0)
            .then(|| format!("Left out: {}.", counted(class.empty_pilots, "empty pilot"))),
        (stuck.jobs > 0).then(|| {
            format!(
                "{} got stuck, holding {} core-hours.",
                counted(stuck.jobs, "job"),
                amount(stuck.core_hours)
            )
        }),
        rule(
            stuck.stall_rule,
            "whose CPU has fallen and memory stayed flat for",
        ),
        rule(stuck.length_rule, "after"),
        class.drift.map(|drift| {
            let verdict = if drift.advice_changes {
                "the advice changes"
            } else {
                "the advice stands"
            };
            let since = resources.latest_period.since.date();
            format!(
                "The need from {since} on differs by {} from the period before: {verdict}.",
                signed(percent(drift.change_percent))
            )
        }),
    ]
}

pub(crate) fn stuck_now(resources: &Resources) -> Vec<Block> {
    let rows = resources.stuck_now.iter().take(200).map(|job| {
        [
            ("Job", job.job_id.clone()),
            ("Class", job.class.clone()),
            ("Host", job.host.clone().unwrap_or_default()),
            ("Why", job.reason.clone()),
            ("Started (UTC)", or_blank(job.started, words::time)),
            (">Core-hours", amount(job.core_hours)),
        ]
    });
    let note = Block::Text(format!(
        "{} stuck where the data stops.",
        counted(resources.stuck_now.len(), "job")
    ));
    vec![Table::of(rows).into(), note]
}
