//! Figures of one pool.

use super::super::words::{self, count, hours, percent, seconds};
use super::plot::{Axis, Plot};
use super::{figure, key, phase_key, rows, strip};
use crate::advice::{Advice, Point};
use crate::knob::{Change, Role};
use crate::stats::Histogram;
use crate::waste::LifeView;

/// Billed hours against mean wait, for every setting that was replayed.
pub(in crate::render) fn curve(advice: &Advice) -> Option<String> {
    let today = advice
        .curve
        .iter()
        .find(|point| point.changes.is_empty())
        .filter(|_| advice.curve.len() > 1)?;
    let is_option = |point: &Point| !advice.options_at(point).is_empty();
    let most_extra = advice
        .max_extra_wait_s
        .filter(|_| advice.wait_target.is_none());
    // Far dearer or slower settings would squeeze the part that matters into a corner.
    let is_near = |point: &&Point| {
        let is_quick =
            point.extra_wait_s <= (4.0 * most_extra.unwrap_or(60.0)).max(today.wait_mean_s);
        is_option(point) || point.saved_percent > -30.0 && is_quick
    };
    let options = || advice.curve.iter().filter(|point| is_option(point));
    let budget = most_extra.map(|most| today.wait_mean_s + most);
    let limit = |point: &Point| {
        let is_of_limit = |change: &&Change| {
            advice
                .software
                .knob(&change.key)
                .is_some_and(|knob| knob.role == Role::MaxTasks)
        };
        point
            .changes
            .iter()
            .find(is_of_limit)
            .and_then(|change| change.to.as_u64())
    };
    let limits = Vec::from_iter(options().map(limit).chain([None, Some(1)]));
    let is_compared = |point: &&Point| limits.contains(&limit(point));
    let shown: Vec<&Point> = advice
        .curve
        .iter()
        .filter(is_near)
        .filter(is_compared)
        .collect();
    let place = |point: &Point| (point.wait_mean_s, point.billed_hours);
    let range = |figure: fn(&Point) -> f64| {
        shown
            .iter()
            .map(|point| figure(point))
            .fold((f64::MAX, 0.0f64), |(low, high), value| {
                (low.min(value), high.max(value))
            })
    };
    let (waits, billed) = (
        range(|point| point.wait_mean_s),
        range(|point| point.billed_hours),
    );
    let mut plot = Plot::new(
        Axis::covering(waits.0, waits.1.max(budget.unwrap_or(0.0)), "mean wait (s)"),
        Axis::covering(billed.0, billed.1, "billed hours"),
    );

    let (bottom, top) = (plot.y.from, plot.y.to);
    if let Some(budget) = budget {
        plot.path("dash soft", [(budget, bottom), (budget, top)]);
        plot.label((budget, top), 12, "limit on waiting");
    }
    let differ_in_timeout_alone = |a: &&Point, b: &&Point| {
        let [a, b] = [a, b].map(|point| {
            point
                .changes
                .iter()
                .filter(|change| !advice.is_of_timeout(change))
        });
        a.eq(b)
    };
    for line in shown.chunk_by(differ_in_timeout_alone) {
        let colour = if differ_in_timeout_alone(&line[0], &today) {
            "ink"
        } else {
            "faint"
        };
        plot.path(
            &format!("line {colour}"),
            line.iter().map(|point| place(point)),
        );
        for point in line {
            let waits = format!(
                "mean wait {}, p95 {}",
                seconds(point.wait_mean_s),
                seconds(point.wait_p95_s)
            );
            plot.dot(
                colour,
                place(point),
                2.5,
                &format!(
                    "{}: {}, {waits}",
                    words::point(point, advice.software),
                    hours(point.billed_hours)
                ),
            );
        }
    }
    let mut marks = vec![(today, "today".to_owned())];
    let named = options().filter(|point| !point.changes.is_empty());
    marks.extend(named.map(|point| (point, advice.options_at(point).join(", "))));
    marks.sort_by(|a, b| b.0.billed_hours.total_cmp(&a.0.billed_hours));
    let mut above = f64::MAX;
    for (point, name) in marks {
        let (setting, saves) = (
            words::point(point, advice.software),
            percent(point.saved_percent),
        );
        plot.dot(
            "ring",
            place(point),
            6.0,
            &format!("{name}: {setting}, saves {saves}"),
        );
        let is_crowded = above - point.billed_hours < 0.1 * (top - bottom);
        plot.label(place(point), if is_crowded { 16 } else { -8 }, &name);
        above = point.billed_hours;
    }
    let others = shown
        .iter()
        .any(|point| !differ_in_timeout_alone(point, &today));
    let legend = key([("ink", "each dot is a timeout")]
        .into_iter()
        .chain(others.then_some(("faint", "with other changes"))));
    Some(figure(
        "What each setting costs in hours and in waiting",
        &(legend + &plot.draw(200)),
    ))
}

/// `axes` are the titles of the values and of the counts. Values are shown divided by `unit`.
pub(in crate::render) fn histogram(
    caption: &str,
    class: &str,
    histogram: &Histogram,
    axes: [&str; 2],
    unit: f64,
) -> String {
    let (bins, width) = (histogram.counts.len(), histogram.bin_width / unit);
    let decimals = words::decimals_for([width].into_iter(), 2);
    let edge = |bin: usize| words::number(bin as f64 * width, decimals);
    let every = [1, 2, 4, 5]
        .into_iter()
        .find(|every| every * 5 >= bins)
        .unwrap_or(6);
    let x = Axis::labelled(
        bins as f64,
        axes[0],
        (0..bins).step_by(every).map(|bin| (bin as f64, edge(bin))),
    );
    let mut plot = Plot::new(x, Axis::counting(histogram.counts.iter().copied(), axes[1]));
    for (bin, &seen) in histogram
        .counts
        .iter()
        .enumerate()
        .filter(|&(_, &seen)| seen > 0)
    {
        let reach = if bin + 1 == bins {
            "or more".into()
        } else {
            format!("to {}", edge(bin + 1))
        };
        plot.rect(
            class,
            (bin as f64 + 0.06, 0.0),
            (bin as f64 + 0.94, seen as f64),
            1.0,
            &format!("{} {reach}: {}", edge(bin), count(seen)),
        );
    }
    figure(caption, &plot.draw(110))
}

/// One bar for each named count.
pub(in crate::render) fn bars(caption: &str, axes: [&str; 2], counts: &[(&str, usize)]) -> String {
    let x = Axis::labelled(
        counts.len() as f64,
        axes[0],
        counts
            .iter()
            .enumerate()
            .map(|(place, (name, _))| (place as f64 + 0.5, (*name).to_owned())),
    );
    let y = Axis::counting(counts.iter().map(|&(_, seen)| seen), axes[1]);
    let mut plot = Plot::new(x, y);
    for (place, &(name, seen)) in counts.iter().enumerate() {
        plot.rect(
            "soft",
            (place as f64 + 0.15, 0.0),
            (place as f64 + 0.85, seen as f64),
            1.0,
            &format!("{name}: {}", count(seen)),
        );
    }
    figure(caption, &plot.draw(110))
}

/// Lives from their first event, on one scale.
pub(in crate::render) fn gantt(caption: &str, lives: &[LifeView]) -> Option<String> {
    let drawn = |life: &LifeView| {
        life.phases
            .iter()
            .map(|segment| segment.seconds)
            .sum::<f64>()
    };
    let longest = lives
        .iter()
        .map(drawn)
        .reduce(f64::max)
        .filter(|&longest| longest > 0.0)?;
    let row = |life: &LifeView| {
        let parts = life.phases.iter().map(|segment| {
            let text = format!(
                "{} {} from {} {}",
                segment.phase.name(),
                seconds(segment.seconds),
                words::time(segment.start),
                segment.task_ids.join(" ")
            );
            (segment.phase, segment.seconds, text.trim_end().to_owned())
        });
        let cut = if drawn(life) + 1.0 < (life.end - life.start).as_secs() {
            "first "
        } else {
            ""
        };
        (
            life.worker_id.clone(),
            strip(parts, longest),
            format!("{cut}{}", seconds(drawn(life))),
        )
    };
    let legend = phase_key(|phase| {
        lives
            .iter()
            .flat_map(|life| &life.phases)
            .any(|segment| segment.phase == phase)
    });
    Some(figure(caption, &(legend + &rows(lives.iter().map(row)))))
}
