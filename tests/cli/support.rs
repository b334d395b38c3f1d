//! A scratch folder to run the binary in, and makers of logs and workloads.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

/// Monday 2024-01-01, 00:00 UTC. Times in tests are seconds from then.
pub const T0: i64 = 1_704_067_200;

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub struct Scratch(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Scratch {
    pub fn new() -> Scratch {
        Scratch(tempfile::tempdir().unwrap())
    }

    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Scratch {
        let scratch = Scratch::new();
        scratch.write(name, contents);
        scratch
    }

    /// With a copy of the project's `fixtures/`.
    pub fn with_fixtures() -> Scratch {
        let scratch = Scratch::new();
        scratch.copy(&project("fixtures"), "fixtures");
        scratch
    }

    pub fn copy(&self, from: &Path, to: &str) {
        for file in files(from) {
            self.write(
                &format!("{to}/{}", file.strip_prefix(from).unwrap().display()),
                std::fs::read(&file).unwrap(),
            );
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_idlewise"));
        command
            .args(shlex::split(line).unwrap())
            .current_dir(self.0.path())
            .env("COLUMNS", "120")
            .env("LINES", "60")
            .env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        ran(self.command(line).output().unwrap())
    }

    pub fn pipe(&self, line: &str, input: impl Into<Vec<u8>>) -> Ran {
        ran(assert_cmd::Command::from_std(self.command(line))
            .write_stdin(input)
            .output()
            .unwrap())
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, 0, "{line}: {}", ran.err);
        ran.out
    }

    /// Expects this exit status, and this in the messages.
    #[track_caller]
    pub fn says(&self, line: &str, code: i32, message: &str) -> Ran {
        let ran = self.run(line);
        assert!(
            ran.code == code && ran.err.contains(message),
            "{line}: exit {}, {}",
            ran.code,
            ran.err
        );
        ran
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --format json"))).unwrap()
    }

    #[track_caller]
    pub fn pools(&self, line: &str) -> Value {
        self.json(line)["pools"].take()
    }

    #[track_caller]
    pub fn pool(&self, line: &str) -> Value {
        self.pools(line)[0].take()
    }

    /// Replays a workload under these facts and settings, leaving its logs in `folder`. Returns the
    /// truth.
    #[track_caller]
    pub fn play(&self, folder: &str, workload: &str, flags: &str) -> Value {
        self.write(&format!("{folder}.csv"), workload);
        self.pool(&format!(
            "simulate {folder}.csv --write-logs {folder} {flags}"
        ))["candidate"]
            .take()
    }
}

pub fn ran(output: std::process::Output) -> Ran {
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let ran = Ran {
        code: output.status.code().unwrap_or(-1),
        out: text(output.stdout),
        err: text(output.stderr),
    };
    assert!(
        (0..=3).contains(&ran.code) && !ran.err.contains("panicked"),
        "{ran:?}"
    );
    ran
}

pub fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .map(Result::unwrap);
    entries
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| entry.into_path())
        .collect()
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value
        .as_f64()
        .unwrap_or_else(|| panic!("{value} is not a number"))
}

#[track_caller]
pub fn near(value: &Value, expected: f64, margin: f64) {
    assert!(
        (number(value) - expected).abs() <= margin,
        "{value} is not within {margin} of {expected}"
    );
}

/// Wherever lines are broken.
#[track_caller]
pub fn has(text: impl ToString, part: &str) {
    assert!(
        text.to_string().contains(part)
            || text
                .to_string()
                .replace("\n  ", " ")
                .replace('\n', " ")
                .contains(part),
        "no `{part}` in:\n{}",
        text.to_string()
    );
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// A worker's events from a story such as `boot 0, ready 60, start 70 a, finish 170 a, shutdown
/// 260`.
pub fn events(pool: &str, worker: &str, story: &str) -> Vec<Value> {
    let event = |step: &str| {
        let words: Vec<&str> = step.split_whitespace().collect();
        let kind = match words[0] {
            "boot" => "instanceBoot",
            "ready" => "workerReady",
            "start" => "taskStart",
            "finish" => "taskFinish",
            "reboot" => "instanceReboot",
            "shutdown" => "instanceShutdown",
            other => other,
        };
        let mut event = serde_json::json!({
            "eventType": kind, "instanceType": "small", "region": "north", "timestamp": T0 + words[1].parse::<i64>().unwrap(),
            "worker": "generic-worker", "workerId": worker, "workerPoolId": pool,
        });
        if let Some(task) = words.get(2) {
            (event["taskId"], event["runId"]) = ((*task).into(), 0.into());
        }
        event
    };
    story.split(',').map(event).collect()
}

pub fn lines(events: &[Value]) -> String {
    events
        .iter()
        .map(|event| format!("WORKER_METRICS {event}\n"))
        .collect()
}

pub fn log(worker: &str, story: &str) -> String {
    lines(&events("p/a", worker, story))
}

/// Two tasks, a reboot after each, and a final wait of 95 s: 1,000 s in all.
pub const STORY: &str = "boot 0, reboot 50, boot 60, ready 100, start 110 a, finish 310 a, reboot \
                         312, boot 340, ready 400, start 405 b, finish 805 b, reboot 806, boot \
                         850, ready 905, shutdown 1000";

/// As BigQuery spells a time.
pub fn stamp(seconds: i64) -> String {
    format!(
        "{} UTC",
        chrono::DateTime::from_timestamp(seconds, 0)
            .unwrap()
            .naive_utc()
    )
}

/// The events as rows under a header.
pub fn table(events: &[Value]) -> Vec<Vec<String>> {
    let header = [
        "timestamp",
        "worker",
        "instanceType",
        "eventType",
        "region",
        "workerId",
        "workerPoolId",
        "taskId",
        "runId",
    ];
    let cell = |event: &Value, key: &str| match &event[key] {
        value if key == "timestamp" => stamp(value.as_i64().unwrap()),
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    [header.map(String::from).to_vec()]
        .into_iter()
        .chain(
            events
                .iter()
                .map(|event| header.map(|key| cell(event, key)).to_vec()),
        )
        .collect()
}

pub fn joined(rows: &[Vec<String>], separator: &str) -> String {
    rows.iter().map(|row| row.join(separator) + "\n").collect()
}

/// The range that this variable gives, as `100..300`, or else the usual one.
pub fn seeds(variable: &str, usual: std::ops::Range<u64>) -> std::ops::Range<u64> {
    let Ok(given) = std::env::var(variable) else {
        return usual;
    };
    let (first, end) = given.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

/// Knuth's MMIX generator: unrelated to the one in the product.
pub struct Dice(pub u64);

impl Dice {
    pub fn unit(&mut self) -> f64 {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        ((self.0 >> 11) as f64 + 0.5) / (1u64 << 53) as f64
    }

    pub fn exponential(&mut self, mean: f64) -> f64 {
        -mean * self.unit().ln()
    }
}

/// A bare workload of pool `p/a`, from arrivals and lengths in seconds.
pub fn workload(tasks: impl IntoIterator<Item = (f64, f64)>) -> String {
    let mut csv = "pool,task_id,scheduled,duration_s,label\n".to_owned();
    for (place, (arrival, length)) in tasks.into_iter().enumerate() {
        writeln!(
            csv,
            "p/a,t{arrival:.0}-{place},{:.3},{length:.3},suite-{}",
            T0 as f64 + arrival,
            (length / 200.0) as u32 % 50
        )
        .unwrap();
    }
    csv
}

/// Bursts of about eight tasks of about ten minutes, over these days.
pub fn bursts(days: std::ops::Range<u32>, per_day: f64) -> String {
    let mut dice = Dice(days.start.into());
    let (mut tasks, mut now) = (Vec::new(), f64::from(days.start) * 86_400.0);
    while now < f64::from(days.end) * 86_400.0 - 7200.0 {
        for _ in 0..1 + dice.exponential(7.0) as usize {
            tasks.push((
                now + 5.0 * dice.unit(),
                100.0 + 200.0 * (5.0 * dice.unit()).floor() + 20.0 * dice.unit(),
            ));
        }
        now += dice.exponential(86_400.0 / per_day);
    }
    workload(tasks)
}

/// The facts of an ordinary pool, for [`Scratch::play`].
pub const POOL: &str = "--bootstrap 120s --launch-lag 25s --pass-interval 45s --worker \
                        generic-worker --provisioner taskcluster-2020";

/// As the APIs spell the time this many seconds after [`T0`].
pub fn iso(seconds: i64) -> String {
    let at = chrono::DateTime::from_timestamp(T0 + seconds, 0).unwrap();
    at.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

/// An object with some keys set anew.
pub fn with(mut object: Value, changes: Value) -> Value {
    object
        .as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    object
}

pub fn json_lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

/// Everything in `old` is in `new` too, unchanged, though perhaps as a lower bound.
#[track_caller]
pub fn keeps(old: &Value, new: &Value, path: &str) {
    match old {
        Value::Object(fields) => {
            for (key, old) in fields {
                let moved = new.get(format!("{key}_at_least"));
                keeps(old, moved.unwrap_or(&new[key]), &format!("{path}/{key}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(Some(items.len()), new.as_array().map(Vec::len), "{path}");
            (0..items.len())
                .for_each(|place| keeps(&old[place], &new[place], &format!("{path}/{place}")));
        }
        _ => assert_eq!(old, new, "{path}"),
    }
}

/// The timeout in seconds and the task limit, once a pool's advice is applied.
pub fn once_advised(advice: &Value) -> (Option<i64>, Option<u64>) {
    let after = |neutral: &str, keys: &[&str]| {
        let mut changes = advice["changes"].as_array().unwrap().iter();
        let change = changes.find(|change| keys.iter().any(|key| change["key"] == *key));
        change.map_or(&advice["current"][neutral], |change| &change["to"])
    };
    let timeouts = ["idle-timeout", "idleTimeoutSecs", "afterIdleSeconds"];
    (
        after("idle_timeout_s", &timeouts).as_i64(),
        after("max_tasks", &["max-tasks", "numberOfTasksToRun"]).as_u64(),
    )
}

/// By how many percent the replay of today's settings misses the observed hours.
pub fn error_in_hours(result: &Value) -> Value {
    let hours = &result["check"][0];
    assert_eq!(hours["figure"], "hours");
    json!(100.0 * (number(&hours["replayed"]) / number(&hours["observed"]) - 1.0))
}
