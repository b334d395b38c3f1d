//! A made-up pool of a CI service: pipelines with a working week's rhythm, played under the
//! settings of the system's own config file.

use std::io;
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use super::DemoSize;
use super::fleet::{START, delay_about};
use crate::config::Definitions;
use crate::fact::{Delay, Facts};
use crate::record::{EventKind, Names, Span, SystemName, TaskId, Time};
use crate::replay::{Journal, Lineage, Model, Provisioner, Settings, Task, Workload};
use crate::source::fault::Stop;
use crate::stats::Random;

/// The name of every such pool.
pub(crate) const POOL: &str = "demo";
pub(crate) const PRICES: &str =
    "# A made-up price.\ncurrency = \"USD\"\n\n[[pool]]\nmatch = \"demo\"\nprice = 0.17\n";
const PUSHES_AN_HOUR: f64 = 8.0;
/// Medians, in seconds.
const BOOT: f64 = 90.0;
const BUILD: f64 = 280.0;
const SUITES: [f64; 6] = [150.0, 240.0, 300.0, 420.0, 600.0, 900.0];
const EXITING: Span = Span::secs(10);

/// Takes a file's name and its text.
pub(crate) type Save<'a> = &'a mut dyn FnMut(&str, String) -> io::Result<()>;

/// What a system gives to have a demo.
pub(crate) struct DemoKit {
    /// The name and the text of a config file with one pool in it.
    pub config: (&'static str, &'static str),
    pub read: fn(&str) -> Result<Definitions, Stop>,
    pub export: fn(&MadeUpPool, Save<'_>) -> io::Result<()>,
}

pub(crate) struct MadeUpPool {
    pub machines: Vec<MadeUpMachine>,
    /// In order of pipeline. The first of each is its build, which the others wait for.
    pub jobs: Vec<MadeUpJob>,
}

#[derive(Clone, Default)]
pub(crate) struct MadeUpMachine {
    /// As EC2 would have it.
    pub id: String,
    pub launched: Time,
    pub ready: Time,
    pub ended: Time,
}

pub(crate) struct MadeUpJob {
    pub id: usize,
    pub pipeline: usize,
    pub name: String,
    /// A place among the machines.
    pub machine: usize,
    pub queued: Time,
    pub started: Time,
    pub finished: Time,
}

impl MadeUpPool {
    pub fn pipelines(&self) -> impl Iterator<Item = &[MadeUpJob]> {
        self.jobs.chunk_by(|a, b| a.pipeline == b.pipeline)
    }
}

impl MadeUpJob {
    /// Two repositories share the pool.
    pub fn repository(&self) -> &'static str {
        if self.pipeline.is_multiple_of(3) {
            "demo/library"
        } else {
            "demo/app"
        }
    }
}

pub(crate) fn write(
    folder: &Path,
    software: SystemName,
    provisioner: &'static Provisioner,
    kit: &DemoKit,
    size: &DemoSize,
) -> io::Result<()> {
    let (name, config) = kit.config;
    let definitions = (kit.read)(config).map_err(|stop| io::Error::other(stop.why))?;
    let stated = definitions
        .names()
        .next()
        .and_then(|name| definitions.get(name))
        .cloned()
        .unwrap_or_default();
    let slots = stated.slots().unwrap_or(1);
    let current = Settings {
        provisioner,
        slots,
        ..Settings::default()
    }
    .with(&stated.current, software, &[])
    .map_err(io::Error::other)?;
    let (mut random, mut names) = (Random::new(size.seed.into()), Names::default());
    let facts = Facts {
        bootstrap: delay_about(BOOT, 0.15, &mut random),
        launch_lag: Delay::default(),
        pass_interval: provisioner.interval,
        scan_interval: Span::MINUTE * 5,
        lingering: EXITING,
        exiting: EXITING,
        slots,
        ..Facts::default()
    };
    let model = Model {
        workload: workload(size, &mut random, &mut names),
        facts,
        current,
    };
    let pool = made_up(
        &model,
        &model.journal(&model.current, size.seed.into()),
        &names,
    );
    std::fs::create_dir_all(folder)?;
    std::fs::write(folder.join(name), config)?;
    (kit.export)(&pool, &mut |name, text| {
        std::fs::write(folder.join(name), text)
    })
}

fn workload(size: &DemoSize, random: &mut Random, names: &mut Names) -> Workload {
    let (mut tasks, mut hour) = (Vec::new(), 0.0);
    while hour < 24.0 * f64::from(size.days) {
        hour += random.exponential(1.0 / (PUSHES_AN_HOUR * f64::from(size.scale)));
        let arrival = START + Span::from_secs(3600.0 * hour);
        let is_working_time = arrival.is_weekday() && (8.0..18.0).contains(&(hour % 24.0));
        if !is_working_time && random.unit() > 0.07 {
            continue;
        }
        let pipeline = names.intern(&tasks.len().to_string());
        let mut add = |label: &str, median: f64, follows: TaskId, random: &mut Random| {
            let id = TaskId(names.intern(&format!("job {}", tasks.len())));
            let lineage = Lineage {
                pipeline,
                follows,
                lag: Span::SECOND,
                ..Lineage::default()
            };
            let duration = Span::from_secs(random.log_normal(median, 0.2));
            tasks.push(Task {
                arrival,
                duration,
                id,
                label: names.intern(label),
                lineage,
                ..Task::default()
            });
            id
        };
        let build = add("build", BUILD, TaskId::default(), random);
        for (suite, median) in (1..).zip(SUITES) {
            if random.unit() < 0.7 {
                add(&format!("test-{suite}"), median, build, random);
            }
        }
    }
    Workload::new(tasks)
}

fn made_up(model: &Model, journal: &Journal, names: &Names) -> MadeUpPool {
    let mut machines = vec![MadeUpMachine::default(); journal.instances.len()];
    for note in journal
        .notes
        .iter()
        .filter(|note| note.kind != EventKind::TaskQueued)
    {
        let machine = &mut machines[note.instance as usize];
        match note.kind {
            EventKind::Boot => {
                machine.id = format!("i-0{:016x}", xxh3_64(&note.instance.to_le_bytes()));
                machine.launched = note.at;
            }
            EventKind::Ready => machine.ready = note.at,
            _ => {}
        }
        let end = if note.kind == EventKind::Shutdown {
            note.at
        } else {
            note.at + EXITING
        };
        machine.ended = machine.ended.max(end);
    }
    let job = |run: crate::replay::PlayedRun| {
        let task = &model.workload.tasks[run.task];
        MadeUpJob {
            id: run.task + 1,
            pipeline: names[task.lineage.pipeline]
                .parse::<usize>()
                .unwrap_or_default()
                + 1,
            name: names[task.label].to_owned(),
            machine: run.instance as usize,
            queued: run.queued,
            started: run.started,
            finished: run.finished,
        }
    };
    let mut jobs: Vec<MadeUpJob> = journal.runs().map(job).collect();
    jobs.sort_by_key(|job| job.id);
    MadeUpPool { machines, jobs }
}
