//! Waiting against the number of machines.

use super::plot::{Axis, Plot};
use super::{figure, key};
use crate::advice::{SizePoint, Sizing};
use crate::render::words::{counted, seconds};

pub(in crate::render) fn waits_by_size(sizing: &Sizing) -> Option<String> {
    let [first, .., last] = &sizing.curve[..] else {
        return None;
    };
    let longest = sizing
        .curve
        .iter()
        .map(|point| point.wait_p95_s.max(point.wait_mean_s))
        .fold(0.0, f64::max);
    let (unit, title) = match longest {
        ..600.0 => (1.0, "wait (s)"),
        ..14_400.0 => (60.0, "wait (min)"),
        _ => (3600.0, "wait (h)"),
    };
    // Machines have no fractions, so the axis spans at least a few.
    let (fewest, most) = (
        f64::from(first.machines),
        f64::from(last.machines.max(first.machines + 3)),
    );
    let mut plot = Plot::new(
        Axis::covering(fewest, most, "machines"),
        Axis::covering(0.0, longest / unit, title),
    );
    let (bottom, top) = (plot.y.from, plot.y.to);
    for (size, name, drop) in [
        (sizing.machines, "today", 12),
        (sizing.advised_machines, "advised", 28),
    ] {
        if name == "today" || size != sizing.machines {
            plot.path("dash soft", [(size.into(), bottom), (size.into(), top)]);
            plot.label((size.into(), top), drop, name);
        }
    }
    type Wait = fn(&SizePoint) -> f64;
    let lines: [(&str, &str, Wait); 2] = [
        ("final_idle", "p95 wait", |point| point.wait_p95_s),
        ("task", "mean wait", |point| point.wait_mean_s),
    ];
    for (colour, name, wait) in lines {
        let place = |point: &SizePoint| (f64::from(point.machines), wait(point) / unit);
        plot.path(&format!("line {colour}"), sizing.curve.iter().map(place));
        for point in &sizing.curve {
            let text = format!(
                "{}: {name} {}",
                counted(point.machines, "machine"),
                seconds(wait(point))
            );
            plot.dot(colour, place(point), 3.0, &text);
        }
    }
    let legend = key(lines.map(|(colour, name, _)| (colour, name)));
    Some(figure(
        "Waiting against the number of machines",
        &(plot.draw(200) + &legend),
    ))
}
