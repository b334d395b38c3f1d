//! Drops days, and the parts of a day that are damaged.

use std::path::Path;

use chrono::NaiveDate;

use super::Update;
use crate::flaw::Flaw;
use crate::record::{Time, Window};
use crate::store::Part;
use crate::store::flaws::Shortfall;
use crate::store::manifest::Stamp;
use crate::store::reading::damage;

impl Update {
    /// Undated rows stay.
    pub fn drop_before(&mut self, first_kept: NaiveDate) {
        self.drop_parts(|part| part.is_dated() && part.day < first_kept);
        self.next.shortfalls.retain(|short| short.day >= first_kept);
        self.forget_within(Window::new(Window::ALL.since, Time::start_of(first_kept)));
    }

    /// Drops the damaged parts of a day. Only if there are none, and `may_drop_sound` is true, does
    /// the whole day go. Every input then counts as changed, so that it can fill the day again.
    pub fn drop_day(&mut self, day: NaiveDate, may_drop_sound: bool) {
        let folder = &self.store.folder;
        let is_damaged =
            |part: &&Part| part.day == day && damage(part, &folder.join(part.path())).is_some();
        let damaged: Vec<Part> = self.next.parts.iter().filter(is_damaged).cloned().collect();
        for Part { table, .. } in &damaged {
            let rows = self.next.rows_of(day, table);
            let shortfalls = &mut self.next.shortfalls;
            match shortfalls
                .iter_mut()
                .find(|short| short.day == day && short.table == *table)
            {
                Some(short) => short.rows = short.rows.max(rows),
                None => shortfalls.push(Shortfall {
                    day,
                    table: table.clone(),
                    rows,
                }),
            }
        }
        if damaged.is_empty() && may_drop_sound {
            self.drop_parts(|part| part.is_dated() && part.day == day);
            self.next.shortfalls.retain(|short| short.day != day);
            self.forget_within(Time::start_of(day).day());
        }
        self.drop_parts(|part| damaged.contains(part));
        self.next.ingested.values_mut().for_each(Stamp::expire);
    }

    fn drop_parts(&mut self, is_doomed: impl Fn(&Part) -> bool) {
        for part in self.next.parts.extract_if(.., |part| is_doomed(part)) {
            *self.done.dropped.by_day.entry(part.day).or_default() += part.rows;
            *self.done.dropped.by_table.entry(part.table).or_default() += part.rows;
        }
        self.next
            .ingested
            .retain(|path, _| Path::new(path).exists());
    }

    /// The flaws of the days whose damaged parts this update dropped, and has not made up for.
    pub fn unmended(&self) -> Vec<Flaw> {
        let is_new = |flaw: &Flaw| !self.store.manifest.unmended().any(|old| old == *flaw);
        self.next.unmended().filter(is_new).collect()
    }
}
