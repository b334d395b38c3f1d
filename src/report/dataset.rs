//! The inputs, read and ready for any analysis.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::outlines::Outlines;
use super::{Inputs, Scope, Sources, SystemParts};
use crate::Error;
use crate::config::Config;
use crate::record::{EventKind, PoolId, Records, Span, Time, Window, part};

use crate::audit::FormerPools;
use crate::flaw::{Flaw, FlawKind, Spoil};
use crate::source::{self, Dialect, Partial, Problem, Progress};
use crate::store::Store;
use crate::timeline::{History, Spoilage};

pub(crate) struct Dataset {
    pub parts: &'static SystemParts,
    pub records: Records,
    pub config: Config,
    pub scope: Scope,
    pub inputs: Inputs,
    stores: Vec<PathBuf>,
    /// From the first record of any pool to the last.
    recorded: OnceLock<Window>,
    recorded_days: OnceLock<Window>,
}

impl Dataset {
    pub fn open(
        parts: &'static SystemParts,
        mut sources: Sources,
        mut dialect: Dialect,
        config: Config,
        scope: Scope,
        progress: Progress<'_>,
    ) -> Result<Dataset, Error> {
        if scope.window.since >= scope.window.until {
            return Err(Error::Usage(format!(
                "the window is empty: {} is not before {}",
                scope.window.since, scope.window.until
            )));
        }
        dialect.timezone = dialect.timezone.or(config.timezone);
        dialect.focus = scope.focus().filter(|_| sources.can_be_read_again());
        loop {
            let (config, scope) = (config.clone(), scope.clone());
            match Dataset::read(parts, &mut sources, &dialect, config, scope, progress)? {
                Some(dataset) => return Ok(dataset),
                None => dialect.focus = None,
            }
        }
    }

    /// `None` if the dialect has a focus, and the pools that are out of it turn out to be needed.
    fn read(
        parts: &'static SystemParts,
        sources: &mut Sources,
        dialect: &Dialect,
        mut config: Config,
        mut scope: Scope,
        progress: Progress<'_>,
    ) -> Result<Option<Dataset>, Error> {
        let mut reading = source::read(
            &sources.files,
            Partial::Keep,
            &parts.formats,
            dialect,
            progress,
        );
        if let Some(refusal) = reading.files.iter().find_map(|file| file.refusal()) {
            return Err(Error::Failed(refusal.to_string()));
        }
        reading
            .definitions
            .fall_back_on(std::mem::take(&mut config.definitions));
        source::siblings::reconcile(&mut reading.files);
        let mut read = vec![reading.records, std::mem::take(&mut sources.in_memory)];
        let mut stored_flaws = Vec::new();
        for folder in &sources.stores {
            let (formats, focus) = (&parts.formats, dialect.focus.as_ref());
            let stored = Store::read(folder, formats, scope.window, scope.look_back, focus);
            read.push(stored.records);
            Store::recall(folder, &mut reading.definitions);
            stored_flaws.extend(
                stored
                    .flawed
                    .into_iter()
                    .flat_map(|one| one.beside(&reading.files)),
            );
            reading.files.extend(stored.files);
        }
        read.retain(|part| part.len() > 0);
        let mut records = if read.len() == 1 {
            read.remove(0)
        } else {
            Records::settle(read)
        };
        records.focus = None;
        let outlines = Outlines::of(&records);
        let of_files = reading.files.iter().flat_map(|file| &file.flaws);
        records.flaws.extend(of_files.map(|one| one.flaw.clone()));
        records.flaws.append(&mut stored_flaws);
        let former_pools = FormerPools::of(&records);
        config.definitions = reading.definitions;
        let by_systems = |records: &mut Records, config: &mut Config| {
            let links = parts.links.iter();
            Vec::from_iter(links.flat_map(|link| link(records, &mut config.definitions)))
        };
        let mut notes = records.link(&mut config, by_systems, |records, config| {
            (parts.claims.iter()).for_each(|claim| claim(records, config, &parts.builders));
        });
        former_pools.rename_in(&mut records);
        records.keep_to_one_currency(config.currency.as_deref());
        scope.add_joined(&records);
        if !config.sections.is_empty()
            && !records.pools().any(|pool| {
                config
                    .sections
                    .iter()
                    .any(|(pattern, _)| config.matches(pattern, pool))
            })
            && records.pools().next().is_some()
        {
            notes.push(
                "no [[pool]] section of the config file matches any pool: check its `match`".into(),
            );
        }
        // A series is as empty while its server is down as in a quiet time.
        records.is_vouched_for =
            crate::source::ledger::are_all_collected(&reading.files) && records.nodes.is_empty();
        let counts = records
            .counts()
            .into_iter()
            .map(|(table, rows)| (table.to_owned(), rows));
        let mut inputs = Inputs {
            notes,
            ..Inputs::of(reading.files, counts, records.repeats)
        };
        inputs.passed_over_rows += records.left_out.values().sum::<usize>() as u64;
        crate::audit::audit(&mut records, scope.window);
        if !outlines.suffice(&records, &scope) {
            return Ok(None);
        }
        inputs.add_flaws(
            records
                .flaws
                .iter()
                .filter(|flaw| flaw.during.meets(scope.window)),
        );
        inputs
            .warnings
            .extend(dialect.unmet_renamings().map(Problem::of_all));
        let mut dataset = Dataset {
            parts,
            records,
            config,
            scope,
            inputs,
            stores: sources.stores.clone(),
            recorded: OnceLock::new(),
            recorded_days: OnceLock::new(),
        };
        dataset.check_stated(&dataset.config.flags, |_| true)?;
        for (pattern, stated) in &dataset.config.sections {
            dataset.check_stated(stated, |pool| dataset.config.matches(pattern, pool))?;
        }
        let partial = dataset.partial_exports();
        dataset.inputs.add_flaws(&partial);
        dataset.inputs.notes.extend(dataset.early_end());
        Ok(Some(dataset))
    }

    /// A window that was asked for and reaches a day or more past the data.
    fn early_end(&self) -> Option<String> {
        let until = Some(self.scope.window.until).filter(|&until| until != Window::ALL.until)?;
        let end = self
            .data_end()
            .filter(|&end| end > self.scope.window.since && until - end >= Span::DAY)?;
        Some(format!(
            "the data ends on {}, before the end of the time that was asked for",
            (end - Span::SECOND).date()
        ))
    }

    /// Whether no row of some pool could be read, so that it is in no result.
    pub fn lacks_pools(&self) -> bool {
        let flaws = self.records.flaws.iter();
        let mut flaws = flaws
            .filter(|flaw| flaw.spoils.has(Spoil::Workload) && flaw.during.meets(self.scope.window))
            .peekable();
        let known: BTreeSet<&str> = flaws
            .peek()
            .iter()
            .flat_map(|_| self.records.pools())
            .collect();
        let mut named = flaws.flat_map(|flaw| &flaw.pools).flatten();
        named.any(|pool| self.scope.has_pool(pool) && !known.contains(&**pool))
    }

    /// Where a controller logged the machines and another export has their jobs, the two can be
    /// seen not to match. So can the waits and the jobs of machines that are always up.
    fn partial_exports(&self) -> Vec<Flaw> {
        let Records { events, names, .. } = &self.records;
        let is_of_controller = |&pool: &PoolId| {
            let events = part(events, |event| event.pool, pool);
            (!events.is_empty() || self.config.claims.contains_key(&names[pool]))
                && events
                    .iter()
                    .all(|event| event.kind != EventKind::TaskStart)
        };
        let pools = self
            .records
            .worker_pools()
            .into_iter()
            .filter(is_of_controller);
        let pools: BTreeSet<&str> = pools.map(|pool| &names[pool]).collect();
        if pools.is_empty() {
            return Vec::new();
        }
        let wanted = |pool: &str| pools.contains(pool) && self.scope.has_pool(pool);
        let mismatch = |history: &History<'_>| {
            let flaws = Spoilage::in_window(history, self.scope.window).flaws();
            let is_mismatch = |flaw: &Flaw| {
                history
                    .flaw
                    .as_ref()
                    .is_some_and(|own| own.message == flaw.message)
                    || flaw.kind == FlawKind::MissingEnds && flaw.spoils.has(Spoil::Machines)
            };
            let flaw = flaws.into_iter().find(is_mismatch)?;
            Some(Flaw {
                message: format!("{}: {}", history.name, flaw.message),
                ..flaw
            })
        };
        self.histories_of(wanted)
            .iter()
            .filter_map(mismatch)
            .collect()
    }

    /// From the first record of any pool to the last, inside the window or not.
    pub fn recorded(&self) -> Window {
        *self.recorded.get_or_init(|| {
            self.records
                .extent()
                .unwrap_or(Window::new(Time(0), Time(0)))
        })
    }

    /// The same, with each end moved out to midnight if the fleet is at times quiet for that long.
    pub fn recorded_days(&self) -> Window {
        *self.recorded_days.get_or_init(|| {
            let (recorded, days) = (self.recorded(), self.recorded().whole_days());
            let hours: foldhash::HashSet<Time> = self
                .records
                .worker_times()
                .map(|at| at.floor(Span::HOUR))
                .collect();
            let hours = crate::stats::sorted(hours);
            let gaps = hours
                .iter()
                .zip(hours.iter().skip(1))
                .map(|(&last, &next)| next - last);
            let lull = gaps
                .max()
                .filter(|_| recorded.length() > Span::DAY)
                .unwrap_or_default();
            // A longer one is a weekend or a hole, and no guide to the time of day.
            let lull = lull.min(Span::HOUR * 12);
            let moved = |end: Time, midnight: Time| {
                if (midnight - end).abs() <= lull {
                    midnight
                } else {
                    end
                }
            };
            Window::new(
                moved(recorded.since, days.since),
                moved(recorded.until, days.until),
            )
        })
    }

    /// The time that was asked for, with the data's own ends where none was given.
    pub fn period(&self) -> Window {
        let (asked, recorded) = (self.scope.window, self.recorded_days());
        let since = if asked.since == Window::ALL.since {
            recorded.since
        } else {
            asked.since
        };
        let until = match self.scope.now {
            _ if asked.until != Window::ALL.until => asked.until,
            Some(now) => now,
            None => recorded.until,
        };
        Window::new(since, until)
    }

    /// When the inputs end, wherever the window lies. A store gives only the end of its last day.
    pub fn data_end(&self) -> Option<Time> {
        let stored = self.stores.iter().filter_map(|store| Store::days(store));
        self.records
            .extent()
            .into_iter()
            .chain(stored)
            .map(|window| window.until)
            .max()
    }

    /// Why an analysis came to nothing, and what to try.
    pub fn nothing_found(&self) -> Error {
        let all = self.histories_of(|_| true);
        let chosen: Vec<_> = all
            .iter()
            .filter(|history| self.scope.has_pool(history.name))
            .collect();
        let covered = chosen
            .iter()
            .filter_map(|history| history.period())
            .reduce(Window::hull);
        let stored = self
            .stores
            .iter()
            .filter_map(|store| Store::days(store))
            .reduce(Window::hull);
        if let Some(days) =
            stored.filter(|days| !days.meets(self.scope.window) && self.inputs.is_complete())
        {
            return Error::Failed(format!(
                "nothing happened in the window: the store's data runs from {} and ends on {}. \
                 Choose a time within that, or ingest the missing days",
                days.since.date(),
                (days.until - Span(1)).date()
            ));
        }
        let had_trouble = !self.inputs.is_complete() || self.inputs.malformed_lines > 0;
        Error::Failed(match covered {
            _ if self.records.len() == 0 && had_trouble => {
                "nothing could be read: mend what is named above".into()
            }
            _ if all.is_empty() && self.records.jobs.len() + self.records.samples.len() > 0 => {
                "the input has jobs, and no workers: try `idlewise resources`".into()
            }
            _ if all.is_empty()
                && let Some(bill) = self.ledger().never_logged() =>
            {
                format!(
                    "the input is only a bill, of {:.3} hours on {} instances{}: add the jobs \
                     that they ran, or ask `idlewise query` about the table `bills`",
                    bill.uptime_hours,
                    bill.instances,
                    bill.cost
                        .map(|cost| format!(" at a cost of {cost}"))
                        .unwrap_or_default()
                )
            }
            _ if all.is_empty() => {
                "no worker events or runs were found: idlewise's README lists what can be read"
                    .into()
            }
            _ if chosen.is_empty() => {
                let names: Vec<&str> = all.iter().take(20).map(|history| history.name).collect();
                format!(
                    "no pool matches --pool. The pools are {}{}",
                    names.join(", "),
                    if all.len() > 20 { " and more" } else { "" }
                )
            }
            Some(covered) if covered.clip(self.scope.window).length().0 == 0 => {
                format!(
                    "nothing happened in the window: the data runs from {} to {}",
                    covered.since, covered.until
                )
            }
            _ => "no instance was seen: add worker logs, or runs with a worker_id. A bare \
                  workload suits `simulate`"
                .into(),
        })
    }
}
