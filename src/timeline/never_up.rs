//! Machines that the cloud launched and that never registered.
//!
//! Where nothing logs a registration, such a machine shows by taking no job while jobs wait. So does
//! one whose jobs are missing from the export, but then the machines that did work seem to as well.

use super::gaps::meeting;
use super::{Life, Lives, Phase, PoolRecords};
use crate::record::{Level, Span, Window};
use crate::stats;

/// A machine that is up takes a waiting job well within this time.
const PASSED_OVER: Span = Span::secs(45);
const FEWEST: usize = 3;
/// Of the machines that worked, at most one for this many of the others may seem to pass a job over.
const ONE_IN: usize = 5;
/// What ends machines that never register comes round at least this often.
const SWEEP: Span = Span::secs(6 * 60);
/// Registrations are logged if they are for this share of the machines that worked.
const NEARLY_ALL: f64 = 0.98;

/// `registers` says whether a life's registration was logged.
pub(super) fn mark(lives: &mut Lives, pool: &PoolRecords<'_>, registers: impl Fn(&Life) -> bool) {
    let worked =
        || (lives.all.iter()).filter(|life| life.began_with_boot && !life.stints.is_empty());
    let logs_them = stats::mean(worked().map(|life| f64::from(registers(life)))) >= NEARLY_ALL
        // Some systems give a registration only with a job.
        && lives.all.iter().any(|life| life.stints.is_empty() && registers(life));
    let waits = pool
        .runs
        .iter()
        .filter_map(|run| Some(Window::new(run.scheduled?, run.started?)))
        .filter(|wait| !pool.holds_tasks_back(wait.since + wait.length() / 2));
    let queued = Level::of(waits).stretches();
    let passes_over = |life: &Life| {
        let free = life.phases().filter(|(phase, _)| phase.is_waiting());
        // The usual boot is only a guess at its own.
        let margin = life
            .ready
            .filter(|_| life.stints.is_empty())
            .map(|ready| ready - life.start);
        let mut free = free.map(|(_, spell)| {
            Window::new(spell.since + margin.unwrap_or_default() / 2, spell.until)
        });
        free.any(|spell| {
            meeting(&queued, spell).any(|wait| wait.clip(spell).length() > PASSED_OVER)
        })
    };
    let is_suspect =
        |life: &Life| life.is_unused() && !registers(life) && (logs_them || passes_over(life));
    let suspects = || lives.all.iter().filter(|life| is_suspect(life));
    let count = suspects().count();
    // A machine that runs one job shows nothing if that job is missing. But it lives as long as the
    // job does, where these are swept away at one age.
    let is_swept = || spread(suspects()) <= SWEEP && spread(worked()) > SWEEP * 2;
    let is_telling = count >= FEWEST
        && worked().filter(|life| passes_over(life)).count() * ONE_IN <= count
        && (worked().any(|life| life.stints.len() > 1) || is_swept());
    if logs_them || is_telling {
        for life in lives.all.iter_mut().filter(|life| is_suspect(life)) {
            life.repaint(Window::ALL, |_| Phase::Bootstrap);
            (life.ready, life.last_wait) = (None, None);
        }
    }
}

/// Between the short and the long of their lengths.
fn spread<'a>(lives: impl Iterator<Item = &'a Life>) -> Span {
    let lengths = stats::sorted(lives.map(|life| life.span().length()));
    let at = |share| stats::quantile(&lengths, share).unwrap_or_default();
    at(0.9) - at(0.1)
}
