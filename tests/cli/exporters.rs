//! A few made-up days of a pool, as each system would export it.

use std::collections::BTreeSet;
use std::io::Read as _;
use std::sync::Arc;

use apache_avro::types::Value as Avro;
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use serde_json::{Map, Value, json};

use crate::support::*;
use crate::{buildbot, clouds, github, slurm};

/// Each file's name and text.
pub type Export = Vec<(String, String)>;

pub struct Machine {
    number: usize,
    launched: i64,
    ready: i64,
    /// When each was queued, started and ended.
    tasks: Vec<[i64; 3]>,
    stopped: i64,
}

/// 200 machines, one after another, each with one to four tasks.
pub fn machines(dice: &mut Dice) -> Vec<Machine> {
    let mut between = |low: i64, high: i64| low + ((high - low) as f64 * dice.unit()) as i64;
    let mut last_stop = 3600;
    let machine = |number: usize| {
        let launched = last_stop + between(10, 200);
        let ready = launched + between(60, 120);
        let (mut tasks, mut free) = (Vec::new(), ready);
        for place in 0..between(1, 5) {
            let start = free + if place == 0 { 1 } else { between(5, 200) };
            let queued = if place == 0 { launched - 5 } else { start - 2 };
            free = start + between(100, 700);
            tasks.push([queued, start, free]);
        }
        last_stop = free + 300;
        Machine {
            number,
            launched,
            ready,
            tasks,
            stopped: last_stop,
        }
    };
    (0..200).map(machine).collect()
}

impl Machine {
    fn id(&self) -> String {
        format!("i-0{:016x}", 0xabc_0000 + self.number)
    }

    /// The hour that it is billed under, and for how many.
    fn billed(&self) -> (i64, f64) {
        let hours = (self.stopped - self.launched) as f64 / 3600.0;
        (self.launched / 3600 * 3600, hours)
    }

    fn events(&self) -> Vec<Value> {
        let task = |(id, [_, start, end]): (usize, [i64; 3])| {
            format!("start {start} t{id}, finish {end} t{id}, ")
        };
        let tasks: String = self.runs().map(task).collect();
        let story = format!(
            "boot {}, ready {}, {tasks}shutdown {}",
            self.launched, self.ready, self.stopped
        );
        events("p/a", &self.id(), &story)
    }

    fn runs(&self) -> impl Iterator<Item = (usize, [i64; 3])> {
        (self.number * 10..).zip(self.tasks.iter().copied())
    }
}

fn runs(all: &[Machine]) -> Vec<(&Machine, usize, [i64; 3])> {
    let mut runs: Vec<_> = all
        .iter()
        .flat_map(|machine| machine.runs().map(move |(id, times)| (machine, id, times)))
        .collect();
    runs.sort_by_key(|run| run.2);
    runs
}

/// The lines that `of_machine` gives, in order of their times.
fn in_order<T>(all: &[Machine], of_machine: impl Fn(&Machine) -> Vec<(i64, T)>) -> Vec<T> {
    let mut lines: Vec<_> = all.iter().flat_map(of_machine).collect();
    lines.sort_by_key(|line| line.0);
    lines.into_iter().map(|line| line.1).collect()
}

fn export<const N: usize>(files: [(&str, String); N]) -> Export {
    files.map(|(name, text)| (name.to_owned(), text)).into()
}

fn all_events(all: &[Machine]) -> Vec<Value> {
    in_order(all, |machine| {
        machine
            .events()
            .into_iter()
            .map(|event| (event["timestamp"].as_i64().unwrap(), event))
            .collect()
    })
}

fn run_rows(all: &[Machine]) -> Vec<Value> {
    let row = |(machine, id, [queued, start, end]): (&Machine, usize, [i64; 3])| json!({"pool": "p/a", "task_id": format!("t{id}"), "worker_id": machine.id(), "scheduled": iso(queued), "started": iso(start), "resolved": iso(end)});
    runs(all).into_iter().map(row).collect()
}

fn csv(rows: &[Value]) -> String {
    let header: Vec<String> = rows[0].as_object().unwrap().keys().cloned().collect();

    let cells = rows
        .iter()
        .map(|row| header.iter().map(|key| cell_text(&row[key])).collect());
    joined(&[vec![header.clone()], cells.collect()].concat(), ",")
}

/// A page to a line, as `gh api --paginate` gives them.
fn pages(items: &[Value], size: usize, page: impl Fn(&[Value]) -> Value) -> String {
    json_lines(&items.chunks(size).map(page).collect::<Vec<_>>())
}

fn worker_log(all: &[Machine]) -> Export {
    export([
        ("w.log", lines(&all_events(all))),
        ("runs.jsonl", json_lines(&run_rows(all))),
    ])
}

fn tables(all: &[Machine]) -> Export {
    export([
        ("events.csv", joined(&table(&all_events(all)), ",")),
        ("runs.csv", csv(&run_rows(all))),
    ])
}

fn papertrail(all: &[Machine]) -> Export {
    let line = |(place, event): (usize, &Value)| {
        let at = stamp(event["timestamp"].as_i64().unwrap()).replace(" UTC", "");
        format!(
            "{place}\t{at}\t{at}\t7\thost\t192.0.2.1\tUser\tNotice\tgeneric-worker\tWORKER_METRICS {event}\n"
        )
    };
    export([
        (
            "archive.tsv",
            all_events(all).iter().enumerate().map(line).collect(),
        ),
        ("runs.csv", csv(&run_rows(all))),
    ])
}

/// The texts are JSON lines, which [`encoded`] turns into the formats that the names give.
fn binary_tables(all: &[Machine], ending: &str) -> Export {
    let dated = |event: Value| {
        let at = stamp(event["timestamp"].as_i64().unwrap());
        with(event, json!({"timestamp": at}))
    };
    let events = Vec::from_iter(all_events(all).into_iter().map(dated));
    export([
        (&format!("events.{ending}"), json_lines(&events)),
        (&format!("runs.{ending}"), json_lines(&run_rows(all))),
    ])
}

/// A file's bytes. `None` for a text that its format cannot hold.
pub fn encoded(name: &str, text: &str) -> Option<Vec<u8>> {
    let encode = match name.rsplit('.').next() {
        Some("parquet") => parquet,
        Some("avro") => avro,
        _ => return Some(text.into()),
    };
    let rows = text.lines().map(|line| serde_json::from_str(line).ok());
    let rows: Vec<Map<String, Value>> = rows.collect::<Option<_>>()?;
    let names = BTreeSet::from_iter(rows.iter().flat_map(Map::keys));
    let column = |name: &String| {
        let cell = |row: &Map<String, Value>| row.get(name).map(cell_text).unwrap_or_default();
        (name.clone(), rows.iter().map(cell).collect())
    };
    Some(encode(names.into_iter().map(column).collect()))
}

fn cell_text(value: &Value) -> String {
    value.as_str().map_or(value.to_string(), str::to_owned)
}

fn parquet(columns: Vec<(String, Vec<String>)>) -> Vec<u8> {
    let array = |(name, cells)| (name, Arc::new(StringArray::from(cells)) as ArrayRef);
    let batch = RecordBatch::try_from_iter(columns.into_iter().map(array)).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    for first in (0..batch.num_rows()).step_by(200) {
        let rows = batch.slice(first, 200.min(batch.num_rows() - first));
        writer.write(&rows).unwrap();
        writer.flush().unwrap();
    }
    writer.into_inner().unwrap()
}

fn avro(columns: Vec<(String, Vec<String>)>) -> Vec<u8> {
    let fields = columns
        .iter()
        .map(|(name, _)| json!({"name": name, "type": "string"}));
    let schema = json!({"type": "record", "name": "Root", "fields": Vec::from_iter(fields)});
    let schema = apache_avro::Schema::parse_str(&schema.to_string()).unwrap();
    let mut writer = apache_avro::Writer::new(&schema, Vec::new()).unwrap();
    for row in 0..columns[0].1.len() {
        let cells = columns
            .iter()
            .map(|(name, cells)| (name.clone(), Avro::String(cells[row].clone())));
        writer.append_value(Avro::Record(cells.collect())).unwrap();
    }
    writer.into_inner().unwrap()
}

fn cost_report(all: &[Machine]) -> String {
    let row = |machine: &Machine| {
        let (hour, hours) = machine.billed();
        json!({"lineItem/UsageStartDate": iso(hour), "lineItem/UsageEndDate": iso(hour + 3600), "lineItem/ResourceId": machine.id(), "lineItem/LineItemType": "Usage", "lineItem/UsageType": "BoxUsage", "lineItem/UsageAmount": hours, "lineItem/UnblendedCost": hours * 0.4})
    };
    csv(&all.iter().map(row).collect::<Vec<_>>())
}

fn github_jobs(all: &[Machine], runner: fn(&Machine) -> String) -> String {
    let of_run = |machines: &[Machine]| {
        let job = |(machine, id, times): (&Machine, usize, [i64; 3])| {
            github::job(id as u32, &runner(machine), times)
        };
        let jobs = runs(machines).into_iter().map(job);
        let run = json!({"run_id": machines[0].number});
        github::page(&Vec::from_iter(jobs.map(|job| with(job, run.clone())))) + "\n"
    };
    all.chunks(4).map(of_run).collect()
}

fn github_on_gce(all: &[Machine]) -> Export {
    let name = |machine: &Machine| format!("ci-{:04}", machine.number);
    let entries = in_order(all, |machine| {
        let entry = |(method, edge, at): (&str, &str, i64)| {
            let labels = json!({"instance_id": (7000 + machine.number).to_string(), "zone": "z"});
            let entry = clouds::gce_entry(method, &name(machine), edge, at);
            (at, with(entry, json!({"resource": {"labels": labels}})))
        };
        [
            ("insert", "first", machine.launched),
            ("insert", "last", machine.launched + 7),
            ("delete", "first", machine.stopped),
        ]
        .map(entry)
        .into()
    });
    export([
        ("jobs.json", github_jobs(all, name)),
        ("audit.json", json_lines(&entries)),
    ])
}

fn focus_bill(all: &[Machine]) -> String {
    let row = |machine: &Machine| {
        let (hour, hours) = machine.billed();
        json!({"ChargePeriodStart": iso(hour), "ChargePeriodEnd": iso(hour + 3600), "ResourceId": machine.id(), "ResourceType": "instance", "ConsumedUnit": "Hours", "ConsumedQuantity": hours, "BilledCost": hours * 0.4})
    };
    csv(&all.iter().map(row).collect::<Vec<_>>())
}

fn github_on_aws(all: &[Machine], bill: String) -> Export {
    let trail = in_order(all, |machine| {
        vec![
            (
                machine.launched,
                clouds::launched(&machine.id(), "ci", machine.launched),
            ),
            (
                machine.stopped,
                clouds::terminated(&machine.id(), machine.stopped),
            ),
        ]
    });
    export([
        ("jobs.json", github_jobs(all, Machine::id)),
        (
            "trail.json",
            pages(&trail, 10, |records| json!({"Records": records})),
        ),
        ("bill.csv", bill),
    ])
}

fn buildkite(all: &[Machine]) -> Export {
    let build = |(machine, id, [queued, start, end]): (&Machine, usize, [i64; 3])| {
        let agent = json!({"name": format!("ci-{}-1", machine.id()), "meta_data": ["queue=linux", format!("aws:instance-id={}", machine.id())]});
        let job = json!({"id": format!("j{id}"), "type": "script", "state": "passed", "agent_query_rules": ["queue=linux"], "runnable_at": iso(queued), "started_at": iso(start), "finished_at": iso(end), "agent": agent});
        json!({"number": id, "url": format!("https://api.buildkite.com/v2/organizations/o/pipelines/app/builds/{id}"), "jobs": [job]})
    };
    let builds: Vec<Value> = runs(all).into_iter().rev().map(build).collect();
    let activities = in_order(all, |machine| {
        [
            ("Launching a new", machine.launched),
            ("Terminating", machine.stopped),
        ]
        .map(|(words, at)| (-at, clouds::activity(words, &machine.id(), "stack", at)))
        .into()
    });
    export([
        ("builds.json", pages(&builds, 30, |builds| json!(builds))),
        (
            "activities.json",
            pages(&activities, 20, |some| json!({"Activities": some})),
        ),
    ])
}

fn buildbot(all: &[Machine]) -> Export {
    let name = |machine: &Machine| format!("w-{}", machine.number % 20);
    let story = in_order(all, |machine| {
        [
            ("ask", machine.launched),
            ("ready", machine.ready),
            ("stop", machine.stopped),
        ]
        .map(|(what, at)| (at, format!("{what} {at} {}", name(machine))))
        .into()
    });
    let build = |(machine, id, [_, start, end]): (&Machine, usize, [i64; 3])| {
        (
            if id % 10 == 0 {
                machine.launched
            } else {
                start
            },
            end,
            name(machine),
            "unit",
        )
    };
    export([
        ("twistd.log", buildbot::master_log(&story.join(","))),
        (
            "builds.json",
            buildbot::builds(runs(all).into_iter().map(build)),
        ),
    ])
}

fn sacct(all: &[Machine]) -> String {
    let names: Vec<String> = (0..20).map(|node| format!("n{node}")).collect();
    let job = |(machine, _, [queued, start, end]): (&Machine, usize, [i64; 3])| {
        ("a", queued, start, end, 1, &*names[machine.number % 20])
    };
    slurm::sacct(runs(all).into_iter().map(job))
}

fn slurm(all: &[Machine]) -> Export {
    let lines = in_order(all, |machine| {
        let node = format!("n{}", machine.number % 20);
        [
            (
                machine.launched,
                format!("POWER: power_save: waking nodes {node}"),
            ),
            (machine.ready, format!("Node {node} now responding")),
            (
                machine.stopped,
                format!("POWER: power_save: suspending nodes {node}"),
            ),
        ]
        .map(|line| (line.0, line))
        .into()
    });
    let lines: Vec<(i64, &str)> = lines.iter().map(|(at, text)| (*at, &**text)).collect();
    export([
        ("slurmctld.log", slurm::controller_log(&lines)),
        ("sacct.txt", sacct(all)),
    ])
}

fn jenkins(all: &[Machine]) -> Export {
    let node = |machine: &Machine| format!("EC2 (aws) - linux ({})", machine.id());
    let build = |(machine, id, [queued, start, end]): (&Machine, usize, [i64; 3])| json!({"number": id, "url": format!("https://ci.example/job/j{}/{id}/", id / 100), "timestamp": (T0 + start) * 1000, "duration": (end - start) * 1000, "builtOn": node(machine), "building": false, "actions": [{"buildableDurationMillis": (start - queued) * 1000}]});
    let log = in_order(all, |machine| {
        let line = |at: i64, text: String| {
            (
                at,
                format!(
                    "{}.000+0000 [id=4]\tINFO\t{text}\n",
                    stamp(T0 + at).replace(" UTC", "")
                ),
            )
        };
        vec![
            line(
                machine.launched + 20,
                format!(
                    "h.p.ec2.EC2Cloud$2#call: SlaveTemplate{{description='linux', labels='x'}} Node {} moved to RUNNING state in -20 seconds and is ready",
                    node(machine)
                ),
            ),
            line(
                machine.stopped,
                format!(
                    "h.p.ec2.EC2RetentionStrategy#check: Idle timeout of {} after 5 idle minutes, instance statusRUNNING",
                    node(machine)
                ),
            ),
        ]
    });
    let builds: Vec<Value> = runs(all).into_iter().map(build).collect();
    export([
        (
            "builds.json",
            pages(&builds, 25, |builds| json!({"allBuilds": builds})),
        ),
        ("jenkins.log", log.concat()),
    ])
}

fn arvados(all: &[Machine]) -> Export {
    let log = in_order(all, |machine| {
        let line = |at: i64, message: &str, more: Value| {
            (
                at,
                with(
                    json!({"level": "info", "msg": message, "time": iso(at), "Instance": machine.id(), "InstanceType": "m5large"}),
                    more,
                ),
            )
        };
        let of_run = |(id, [_, start, end]): (usize, [i64; 3])| {
            let container = json!({"ContainerUUID": format!("zzzzz-dz642-{id}")});
            [
                line(start, "crunch-run process started", container.clone()),
                line(end, "crunch-run process ended", container),
            ]
        };
        let life = [
            (machine.launched, "instance appeared in cloud"),
            (machine.ready, "probes succeeded, instance is in service"),
            (machine.stopped, "shutdown worker"),
        ];
        life.map(|(at, message)| line(at, message, json!({})))
            .into_iter()
            .chain(machine.runs().flat_map(of_run))
            .collect()
    });
    export([("dispatcher.log", json_lines(&log))])
}

fn htcondor(all: &[Machine]) -> Export {
    let ad = |(_, id, [queued, start, end]): (&Machine, usize, [i64; 3])| {
        format!(
            "ClusterId = {id}\nProcId = 0\nOwner = \"u\"\nJobStatus = 4\nExitCode = 0\nQDate = {}\nJobCurrentStartDate = {}\nCompletionDate = {}\nRemoteWallClockTime = {}\nRequestCpus = 2\nRequestMemory = 4096\nResidentSetSize_RAW = 204800\n\n",
            T0 + queued,
            T0 + start,
            T0 + end,
            end - start
        )
    };
    export([("history", runs(all).into_iter().map(ad).collect())])
}

fn htcondor_log(all: &[Machine]) -> Export {
    let events = in_order(all, |machine| {
        let of_run = |(id, [queued, start, end]): (usize, [i64; 3])| {
            let end_of_job = "Job terminated.\n\t(1) Normal termination (return value 0)\n\
                              \tPartitionable Resources :    Usage  Request Allocated\n\
                              \t   Cpus                 :                 2         2";
            [
                (0, queued, "Job submitted from host: <192.0.2.1:9618>"),
                (1, start, "Job executing on host: <192.0.2.9:9618>"),
                (5, end, end_of_job),
            ]
            .map(|(code, at, words)| {
                let time = stamp(T0 + at).replace(" UTC", "");
                (
                    at,
                    format!("{code:03} ({id:03}.000.000) {time} {words}\n...\n"),
                )
            })
        };
        machine.runs().flat_map(of_run).collect()
    });
    export([("events.log", events.concat())])
}

/// The product's own demonstration, as no other maker writes the manager's log.
fn gitlab(_: &[Machine]) -> Export {
    let scratch = Scratch::new();
    scratch.ok("demo . --system gitlab-docker-machine --days 2 --no-report");
    export(
        ["gitlab-runner.log", "jobs.ndjson"]
            .map(|name| (name, scratch.read(&format!("fleet/{name}")))),
    )
}

fn recorded(name: &str) -> Export {
    let read = |file: std::path::PathBuf| {
        let (bytes, mut text) = (std::fs::read(&file).unwrap(), String::new());
        if flate2::read::GzDecoder::new(&*bytes)
            .read_to_string(&mut text)
            .is_err()
        {
            text = String::from_utf8(bytes).unwrap();
        }
        (
            file.file_name()
                .unwrap()
                .to_str()
                .unwrap()
                .replace(".gz", ""),
            text,
        )
    };
    files(&project(&format!("tests/recordings/{name}/export")))
        .into_iter()
        .map(read)
        .collect()
}

pub struct Exporter {
    pub name: &'static str,
    /// `waste` or `resources`.
    pub command: &'static str,
    pub export: fn(&[Machine]) -> Export,
}

const fn of_machines(name: &'static str, export: fn(&[Machine]) -> Export) -> Exporter {
    Exporter {
        name,
        command: "waste",
        export,
    }
}

pub const ALL: [Exporter; 19] = [
    of_machines("Papertrail", papertrail),
    of_machines("Parquet", |all| binary_tables(all, "parquet")),
    of_machines("Avro", |all| binary_tables(all, "avro")),
    of_machines("worker log", worker_log),
    of_machines("tables", tables),
    of_machines("GitHub", |all| github_on_aws(all, cost_report(all))),
    of_machines("FOCUS", |all| github_on_aws(all, focus_bill(all))),
    of_machines("GCE", github_on_gce),
    of_machines("Buildkite", buildkite),
    of_machines("GitLab", gitlab),
    of_machines("Buildbot", buildbot),
    of_machines("recorded Buildbot", |_| recorded("buildbot-10")),
    of_machines("Slurm", slurm),
    of_machines("recorded Slurm", |_| recorded("slurm-15")),
    of_machines("Jenkins", jenkins),
    of_machines("Arvados", arvados),
    Exporter {
        name: "HTCondor",
        command: "resources",
        export: htcondor,
    },
    Exporter {
        name: "HTCondor's event log",
        command: "resources",
        export: htcondor_log,
    },
    Exporter {
        name: "sacct",
        command: "resources",
        export: |all| export([("sacct.txt", sacct(all))]),
    },
];
