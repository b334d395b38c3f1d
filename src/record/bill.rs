//! What the cloud charged.

use super::{Name, Names, Record, Span, Time, Window, WorkerId};
use crate::stats::ratio;

/// In the item of a row for part of a day, before the time at which that part starts.
const PART: &str = "@part of the day from ";
/// An export's window is a day if it is this near to one, as when the clocks change.
const NEARLY: Span = Span::HOUR;
/// A machine was up throughout an interval if it was billed for this share of it.
const THROUGHOUT: f64 = 0.99;

/// One instance's uptime or cost on one UTC day. Bills name no pool.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bill {
    pub day: Time,
    /// In lower case: billing exports and workers disagree on it.
    pub worker: WorkerId,
    pub zone: Name,
    /// The charged resource, where one instance has several rows a day.
    pub item: Name,
    pub uptime: Option<Span>,
    pub cost: Option<f64>,
    /// Its sign or its code, where the bill gives one.
    pub currency: Name,
}

impl Bill {
    /// A row that covers `interval`, as a row for each UTC day that it touches.
    pub fn by_day(self, interval: Window, names: &mut Names) -> Result<Vec<Bill>, String> {
        let length = interval.length();
        let is_throughout =
            (self.uptime).is_some_and(|uptime| uptime.as_secs() >= THROUGHOUT * length.as_secs());
        let is_calendar_day = interval.since == self.day && length <= Span::DAY;
        let is_day_long = (length - Span::DAY).abs() <= NEARLY;
        if length <= Span::ZERO || is_day_long && (is_calendar_day || !is_throughout) {
            return Ok(vec![self]);
        }
        if length > Span::LONGEST || length > Span::DAY && !is_throughout {
            return Err(format!(
                "the interval from {} to {} spans several days, and nothing says on which the \
                 machine was up: export a row for each UTC day",
                interval.since, interval.until
            ));
        }
        let part = |piece: Window| {
            let share = ratio(piece.length().as_secs(), length.as_secs());
            let starts = piece.since.utc().time();
            let item = format!("{}{PART}{starts}", names.get(self.item).unwrap_or_default());
            Bill {
                day: piece.since.floor(Span::DAY),
                item: names.intern(&item),
                uptime: (self.uptime).map(|uptime| Span::from_secs(uptime.as_secs() * share)),
                cost: self.cost.map(|cost| cost * share),
                ..self
            }
        };
        Ok(interval.pieces(Span::DAY).map(part).collect())
    }
}

/// Where one export gives a machine's day whole and another in parts, only the fuller one counts.
/// `bills` are in order.
pub(super) fn count_each_day_once(bills: &mut [Bill], names: &Names) {
    let is_part = |bill: &Bill| names[bill.item].contains(PART);
    for day in bills.chunk_by_mut(|a, b| (a.worker, a.day) == (b.worker, b.day)) {
        let parts_are_fuller = |amount: fn(&Bill) -> Option<f64>| {
            // A cost of nothing is fuller than none.
            let total = |of_parts: bool| -> Option<f64> {
                let rows = day.iter().filter(|bill| is_part(bill) == of_parts);
                rows.filter_map(amount).reduce(|sum, next| sum + next)
            };
            total(true) > total(false)
        };
        let for_uptime = parts_are_fuller(|bill| bill.uptime.map(Span::as_secs));
        let for_cost = parts_are_fuller(|bill| bill.cost.map(f64::abs));
        for bill in day {
            let is_part = is_part(bill);
            bill.uptime = bill.uptime.filter(|_| is_part == for_uptime);
            bill.cost = bill.cost.filter(|_| is_part == for_cost);
        }
    }
}

impl Record for Bill {
    type Key = (WorkerId, Time, Name, Name);

    fn key(&self) -> Self::Key {
        (self.worker, self.day, self.zone, self.item)
    }

    /// A day exported again later has only grown.
    fn absorb(&mut self, repeat: &Bill) {
        fullest!(self, repeat: uptime, currency);
        self.cost = self.cost.into_iter().chain(repeat.cost).reduce(f64::max);
    }

    fn names(&mut self) -> impl IntoIterator<Item = &mut Name> {
        [
            &mut self.worker.0,
            &mut self.zone,
            &mut self.item,
            &mut self.currency,
        ]
    }

    fn time(&self) -> Time {
        self.day
    }
}
