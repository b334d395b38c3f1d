//! When there are rows, by the hour.

use std::collections::BTreeMap;

use super::{Span, Time, Window};

/// Each hour that has rows, by its start.
#[derive(Clone, Debug, Default)]
pub(crate) struct Activity(pub BTreeMap<Time, BusyHour>);

#[derive(Clone, Copy, Debug)]
pub(crate) struct BusyHour {
    /// From its first row to its last.
    pub span: Window,
    pub rows: usize,
}

impl Activity {
    pub fn of(times: impl Iterator<Item = Time>) -> Activity {
        let mut activity = Activity::default();
        activity.add_times(times);
        activity
    }

    pub fn add_times(&mut self, times: impl Iterator<Item = Time>) {
        let mut times = times.peekable();
        while let Some(first) = times.next() {
            let since = first.floor(Span::HOUR);
            let hour = Window::new(since, since + Span::HOUR);
            let (mut span, mut rows) = (Window::new(first, first), 1);
            while let Some(at) = times.next_if(|&at| hour.contains(at)) {
                (span, rows) = (span.hull(Window::new(at, at)), rows + 1);
            }
            self.add(since, BusyHour { span, rows });
        }
    }

    pub fn absorb(&mut self, other: &Activity) {
        for (&hour, &busy) in &other.0 {
            self.add(hour, busy);
        }
    }

    fn add(&mut self, hour: Time, more: BusyHour) {
        let busy = self.0.entry(hour).or_insert(BusyHour { rows: 0, ..more });
        (busy.span, busy.rows) = (busy.span.hull(more.span), busy.rows + more.rows);
    }

    /// From the first row to the last.
    pub fn span(&self) -> Option<Window> {
        let (first, last) = (self.0.values().next()?, self.0.values().next_back()?);
        Some(first.span.hull(last.span))
    }

    /// The hours that meet this time.
    pub fn hours_in(&self, during: Window) -> impl Iterator<Item = &BusyHour> {
        let starts = during.since.floor(Span::HOUR)..during.until.max(during.since);
        self.0.range(starts).map(|(_, busy)| busy)
    }
}
