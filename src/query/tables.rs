//! The tables offered to SQL. All of them keep to the chosen pools and window.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::config::{Choices, Config};
use crate::fact::Billing;
use crate::record::{
    Columns, NamedValues, PoolId, Record, Records, Run, Span, Values, Window, event_columns,
    job_columns, sample_columns,
};
use crate::timeline::{History, Life, Phase, PhaseTotals};
use crate::waste;

pub(super) const ALL: [&str; 7] = [
    "events",
    "runs",
    "instances",
    "phases",
    "jobs",
    "samples",
    "bills",
];
pub(super) const FROM_LIVES: [&str; 3] = ["runs", "instances", "phases"];

/// What the tables are made from.
pub(crate) struct Material<'a> {
    pub records: &'a Records,
    pub histories: &'a [History<'a>],
    pub config: &'a Config,
    pub window: Window,
    pub has_pool: &'a dyn Fn(&str) -> bool,
}

/// Every column: its table, its name and its type.
pub(crate) fn schema() -> Vec<[&'static str; 3]> {
    let mut columns = Vec::new();
    for table in ALL {
        for column in Material::none().columns(table) {
            let kind = match column.values {
                Values::Text(_) => "text",
                Values::Integer(_) => "integer",
                Values::Float(_) => "number",
                Values::Flag(_) => "boolean",
                Values::Time(_) => "time (UTC)",
            };
            columns.push([table, column.name, kind]);
        }
    }
    columns
}

type Lived<'a> = (&'a History<'a>, &'a Life);

impl<'a> Material<'a> {
    pub(super) fn none() -> Material<'static> {
        static CHOICES: LazyLock<Choices> = LazyLock::new(Choices::default);
        static NOTHING: LazyLock<(Records, Config)> =
            LazyLock::new(|| (Records::default(), Config::new(&CHOICES)));
        Material {
            records: &NOTHING.0,
            histories: &[],
            config: &NOTHING.1,
            window: Window::ALL,
            has_pool: &|_| true,
        }
    }

    pub(super) fn columns(&self, table: &str) -> Vec<NamedValues<'a>> {
        let Material {
            records,
            window,
            has_pool,
            ..
        } = *self;
        match table {
            "bills" => {
                let bills = records.bills.iter();
                let chosen = bills.filter(move |bill| bill.day.day().meets(window));
                crate::record::bill_columns(chosen, &records.names)
            }
            "events" => {
                let pools: Vec<_> = records
                    .events
                    .chunk_by(|a, b| a.pool == b.pool)
                    .filter(|events| has_pool(&records.names[events[0].pool]))
                    .collect();
                let events = pools.into_iter().flatten();
                let chosen = events.filter(move |event| window.contains(event.at));
                event_columns(chosen, &records.names)
            }
            "jobs" => {
                let chosen = move |job: &&crate::record::Job| {
                    has_pool(&records.names[job.queue])
                        && (window.contains(job.time()) || !job.time().is_sane())
                };
                job_columns(records.jobs.iter().filter(chosen), &records.names)
            }
            "samples" => {
                let samples = records.samples.iter();
                let chosen = samples.filter(move |sample| window.contains(sample.at));
                sample_columns(chosen, &records.names)
            }
            "runs" => self.runs(),
            "instances" => self.instances(),
            _ => self.phases(),
        }
    }

    fn lives(&self) -> impl Iterator<Item = Lived<'a>> + Clone + use<'a> {
        let window = self.window;
        self.histories.iter().flat_map(move |history| {
            history
                .lives
                .iter()
                .filter(move |life| life.touches(window))
                .map(move |life| (history, life))
        })
    }

    /// The queue's record of each run where there is one, and otherwise what its worker logged.
    fn runs(&self) -> Vec<NamedValues<'a>> {
        let mut runs: Vec<Run> = Vec::new();
        for history in self.histories {
            let mut matched = HashSet::new();
            for (life, stint) in history
                .lives
                .iter()
                .flat_map(|life| life.tasks().map(move |stint| (life, stint)))
            {
                let recorded = history.run_of(life, stint);
                matched.extend(recorded.map(Run::key));
                let run = recorded.copied().unwrap_or(Run {
                    pool: history.id,
                    task: stint.task,
                    run: stint.run,
                    ..Run::default()
                });
                let started = run.started.map(|started| started + stint.boot);
                runs.extend(self.window.contains(stint.start).then_some(Run {
                    worker: life.worker,
                    started: started.or(stint.logged_start()),
                    resolved: run.resolved.or(stint.logged_finish()),
                    ..run
                }));
            }
            let unmatched = history
                .runs
                .iter()
                .filter(|run| run.node == 0 && !matched.contains(&run.key()));
            runs.extend(
                unmatched.filter(|run| self.window.contains(run.started.unwrap_or(run.time()))),
            );
        }
        let runs = std::rc::Rc::new(runs);
        Columns::new(
            (0..runs.len()).map(move |place| runs[place]),
            &self.records.names,
        )
        .name("pool", |run| run.pool.0)
        .name("worker_id", |run| run.worker.0)
        .name("task_id", |run| run.task.0)
        .integer("run_id", |run| run.run)
        .name("label", |run| run.label)
        .time("scheduled", |run| run.scheduled)
        .time("started", |run| run.started)
        .time("resolved", |run| run.resolved)
        .seconds("duration_s", |run| run.length())
        .seconds("wait_s", |run| run.wait())
        .name("state", |run| run.state)
        .name("reason_resolved", |run| run.reason)
        .integer("priority", |run| run.priority)
        .name("size", |run| run.size)
        .name("builder", |run| run.builder)
        .integer("retries", |run| run.retries)
        .name("labels", |run| run.labels)
        .made
    }

    fn instances(&self) -> Vec<NamedValues<'a>> {
        const HOURS: [&str; Phase::ALL.len()] = [
            "task_hours",
            "bootstrap_hours",
            "reboot_hours",
            "idle_hours",
            "final_reboot_hours",
            "final_idle_hours",
            "unused_hours",
            "unknown_hours",
            "offline_hours",
        ];
        let Material { window, config, .. } = *self;
        let billings: Vec<(PoolId, Billing)> = self
            .histories
            .iter()
            .map(|history| (history.id, Billing::of(&config.given(history.name))))
            .collect();
        let billed = move |(history, life): Lived<'_>| {
            let place = billings
                .binary_search_by_key(&history.id, |&(pool, _)| pool)
                .ok()?;
            Some(waste::billed(life, billings[place].1, window).as_hours())
        };
        let columns = self
            .of_instances(self.lives(), |lived| lived)
            .time("started", move |(_, life)| {
                Some(life.start.max(window.since))
            })
            .time("ended", move |(_, life)| Some(life.end().min(window.until)))
            .text("evidence", |(_, life)| Some(life.evidence.name()))
            .text("ending", |(_, life)| Some(life.ending.name()))
            .integer("tasks", move |(_, life)| {
                Some(
                    life.stints
                        .iter()
                        .filter(|stint| window.contains(stint.start))
                        .count() as i64,
                )
            })
            .flag("unused", |(_, life)| life.is_unused())
            .seconds("bootstrap_s", move |(_, life)| {
                life.bootstrap().filter(|_| window.contains(life.start))
            })
            .seconds("time_to_shutdown_s", move |(_, life)| {
                life.time_to_shutdown()
                    .filter(|_| window.contains(life.end()))
            })
            .float("hours", move |(_, life)| {
                Some(life.span().clip(window).length().as_hours())
            })
            .float("billed_hours", billed);
        let add = |columns: Columns<'a, _>, (name, phase): (&'static str, Phase)| {
            columns.float(name, move |(_, life): Lived<'_>| {
                Some(PhaseTotals::of([life], window)[phase].as_hours())
            })
        };
        HOURS.into_iter().zip(Phase::ALL).fold(columns, add).made
    }

    fn phases(&self) -> Vec<NamedValues<'a>> {
        let window = self.window;
        let phases = self.lives().flat_map(move |lived| {
            lived
                .1
                .phases()
                .map(move |(phase, during)| (lived, phase, during.clip(window)))
        });
        let phases = phases.filter(|(.., during)| during.length() > Span::ZERO);
        self.of_instances(phases, |(lived, ..)| lived)
            .text("phase", |(_, phase, _)| Some(phase.name()))
            .time("started", |(.., during)| Some(during.since))
            .time("ended", |(.., during)| Some(during.until))
            .seconds("duration_s", |(.., during)| Some(during.length()))
            .float("hours", |(.., during)| Some(during.length().as_hours()))
            .made
    }

    /// Starts a table with the columns that say which instance a row is of.
    fn of_instances<I: Iterator + Clone + 'a>(
        &self,
        rows: I,
        lived: fn(I::Item) -> Lived<'a>,
    ) -> Columns<'a, I> {
        Columns::new(rows, &self.records.names)
            .name("pool", move |row| lived(row).0.id.0)
            .name("worker_id", move |row| lived(row).1.worker.0)
            .name("region", move |row| lived(row).1.region)
            .name("instance_type", move |row| lived(row).1.instance_type)
    }
}
