//! Figures of one pool that have time along the bottom.

use super::super::words::{self, seconds};
use super::plot::{Axis, Plot};
use super::{figure, key};
use crate::record::{Span, Time};
use crate::report::{Load, WaitSeries};
use crate::waste::{HoursByCause, WaitCause};

/// For this many equal steps, each of which is one unit wide.
fn time_axis(start: Time, step_s: f64, steps: usize) -> Axis {
    const SPACINGS_S: [i64; 7] = [300, 900, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 24 * 3600];
    let step = Span::from_secs(step_s.clamp(1.0, 1e9));
    let length = step * steps as i64;
    let mut spacings = SPACINGS_S.into_iter().map(Span::secs);
    let spacing = spacings.find(|&spacing| spacing * 6 >= length);
    let spacing = spacing.unwrap_or((length / 6).ceil(Span::DAY));
    let first = (start - Span(1)).floor(spacing.min(Span::DAY)) + spacing.min(Span::DAY);
    let tick = |at: Time| {
        let shown = if at == at.floor(Span::DAY) {
            5..10
        } else {
            11..16
        };
        let label = words::time(at).get(shown).unwrap_or_default().to_owned();
        ((at - start).as_secs() / step.as_secs(), label)
    };
    let times = (0..7).map(|count| first + spacing * count);
    let ticks = times.filter(|&at| at <= start + length).map(tick);
    Axis::labelled(steps as f64, "time (UTC)", ticks)
}

pub(in crate::render) fn load(load: &Load, inferred: bool) -> Option<String> {
    let all = load.instances.iter().chain(&load.pending_tasks);
    let most = all.copied().reduce(f64::max).filter(|&most| most > 0.0)?;
    let steps = load.instances.len();
    let mut plot = Plot::new(
        time_axis(load.start, load.step_s, steps),
        Axis::covering(0.0, most, &format!("mean over {}", seconds(load.step_s))),
    );
    let points = |series: &[f64]| -> Vec<_> {
        let placed = series.iter().enumerate();
        placed
            .map(|(place, &value)| (place as f64 + 0.5, value))
            .collect()
    };
    for (class, series) in [("faint", &load.instances), ("task", &load.busy_instances)] {
        let (left, right) = (vec![(0.5, 0.0)], vec![(steps as f64 - 0.5, 0.0)]);
        plot.path(class, [left, points(series), right].concat());
    }
    plot.path("line ink", points(&load.pending_tasks));
    let waiting = if inferred {
        "tasks waiting (inferred)"
    } else {
        "tasks waiting"
    };
    let waiting = (!load.pending_tasks.is_empty()).then_some(("ink", waiting));
    let legend = [("task", "instances with a task"), ("faint", "without")];
    Some(figure(
        "Instances running and tasks waiting",
        &(key(legend.into_iter().chain(waiting)) + &plot.draw(200)),
    ))
}

pub(in crate::render) fn waits(waits: &WaitSeries) -> Option<String> {
    let most = waits.p95_s.iter().flatten().copied().reduce(f64::max)?;
    let (unit, name) = if most >= 1000.0 {
        (60.0, "minutes")
    } else {
        (1.0, "seconds")
    };
    let title = format!("{name}, of the tasks in each {}", seconds(waits.step_s));
    let mut plot = Plot::new(
        time_axis(waits.start, waits.step_s, waits.p95_s.len()),
        Axis::covering(0.0, most / unit, &title),
    );
    let series = [
        ("faint", "p95", &waits.p95_s),
        ("task", "median", &waits.median_s),
    ];
    for (class, name, values) in series {
        for (place, wait) in values.iter().enumerate() {
            let Some(wait) = *wait else { continue };
            let (left, text) = (place as f64, format!("{name} {}", seconds(wait)));
            plot.rect(
                class,
                (left + 0.1, 0.0),
                (left + 0.9, wait / unit),
                1.0,
                &text,
            );
        }
    }
    let legend = key([("task", "median wait"), ("faint", "p95 wait")]);
    Some(figure(
        "Observed waits over time",
        &(legend + &plot.draw(200)),
    ))
}

pub(in crate::render) fn causes(waits: &WaitSeries) -> Option<String> {
    let steps = &waits.hours_by_cause;
    let most = steps
        .iter()
        .map(HoursByCause::total)
        .reduce(f64::max)
        .filter(|&most| most > 0.0)?;
    let title = format!("hours, of the tasks in each {}", seconds(waits.step_s));
    let mut plot = Plot::new(
        time_axis(waits.start, waits.step_s, steps.len()),
        Axis::covering(0.0, most, &title),
    );
    for (place, step) in steps.iter().enumerate() {
        let (left, mut below) = (place as f64, 0.0);
        for cause in WaitCause::ALL
            .into_iter()
            .filter(|&cause| step[cause] > 0.0)
        {
            let (above, text) = (
                below + step[cause],
                format!("{} {}", cause.name(), words::hours(step[cause])),
            );
            plot.rect(
                cause.name(),
                (left + 0.1, below),
                (left + 0.9, above),
                1.0,
                &text,
            );
            below = above;
        }
    }
    let present = WaitCause::ALL
        .into_iter()
        .filter(|&cause| steps.iter().any(|step| step[cause] > 0.0));
    let legend = key(present.map(|cause| (cause.name(), cause.name())));
    Some(figure(
        "Why tasks waited, over time",
        &(legend + &plot.draw(200)),
    ))
}
