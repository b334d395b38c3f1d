//! Time on logged nodes that builds which are not in the export may have taken.
//!
//! Jenkins exports builds job by job, so an export easily holds only some. The controller's log
//! shows it: the idle time before a node's stop then begins well after its last known build.

use crate::record::{Event, EventKind, Span, Time, Window, part};
use crate::stats;
use crate::timeline::{Evidence, Life, Lives, Phase};

/// The log gives idle time in whole minutes, and nodes are looked at once a minute.
const SLACK: Span = Span::secs(150);
/// An aborted build leaves the odd node like that. Beyond one in this many, jobs are missing.
const ONE_NODE_IN: usize = 20;

/// `events` are the controller's own.
pub(super) fn blank_them(lives: &mut Lives, events: &[Event]) {
    if events
        .iter()
        .any(|event| event.kind == EventKind::TaskStart)
    {
        return;
    }
    let is_logged = |life: &&Life| life.evidence == Evidence::Events;
    let logged = || lives.all.iter().filter(is_logged);
    let has_builds = logged().any(|life| !life.stints.is_empty());
    let with_builds = logged().filter(|life| !life.stints.is_empty());
    // Where builds are missing, the longer bootstraps hold some.
    let bootstraps = stats::sorted(with_builds.filter_map(Life::bootstrap));
    let longest_boot = stats::quantile(&bootstraps, 0.25).unwrap_or_default() * 2 + SLACK;

    let idle_since = |life: &Life| -> Option<Time> {
        let own = part(events, |event| event.worker, life.worker).iter();
        let readies = own.filter(|event| event.kind == EventKind::Ready);
        readies
            .map(|event| event.at)
            .rfind(|&at| at <= life.end() && at + SLACK >= life.start)
    };
    let hides_builds = |life: &Life| {
        let last_build = life.stints.iter().map(|stint| stint.finish).max();
        let accounted_for = last_build.map_or(life.start + longest_boot, |end| end + SLACK);
        !has_builds || idle_since(life).is_some_and(|since| since > accounted_for)
    };
    let (hiding, all) = (
        logged().filter(|life| hides_builds(life)).count(),
        logged().count(),
    );
    let is_partial = hiding * ONE_NODE_IN > all;

    for life in lives
        .all
        .iter_mut()
        .filter(|life| life.evidence == Evidence::Events)
    {
        if is_partial || hides_builds(life) {
            let until = idle_since(life).unwrap_or(life.end()).max(life.start);
            life.blank(Window::new(life.start, until));
            life.repaint(Window::new(until, life.end()), |phase| match phase {
                Phase::Unused => Phase::FinalIdle,
                phase => phase,
            });
            life.last_wait = Some(life.end() - until).filter(|&wait| wait > Span::ZERO);
        }
    }
    lives.flaw = is_partial.then(|| {
        crate::timeline::missing_jobs(format!(
            "{hiding} of {all} nodes may have run builds that are not in the export, so all but \
             the known builds and each node's last wait is unknown. Export the builds of every job \
             that uses these nodes, for the same time as the log."
        ))
    });
}
