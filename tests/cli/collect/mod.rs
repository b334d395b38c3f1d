//! `collect`, against stand-in servers that were written from each service's documentation.

mod aws;
mod buildkite;
mod github;
mod gitlab;
mod guards;
mod jenkins;
mod prometheus;
mod stand_in;

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;

use self::stand_in::StandIn;
use crate::support::*;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
/// In the token, and in every field that must not be kept.
const SECRET: &str = "hush-hush";

/// AWS keeps records only for so long, so times here are seconds from a midnight twelve days ago.
static START: LazyLock<i64> = LazyLock::new(|| (chrono::Utc::now().timestamp() / DAY - 12) * DAY);

fn at(seconds: i64) -> String {
    iso(*START - T0 + seconds)
}

fn seconds_of(time: &str) -> i64 {
    chrono::DateTime::parse_from_rfc3339(time)
        .unwrap()
        .timestamp()
        - *START
}

/// A time, or null while that is still to come.
fn once(seconds: i64, now: i64) -> Value {
    (seconds <= now).then(|| at(seconds)).into()
}

/// A job of a build, with a machine of its own.
#[derive(Clone, Copy)]
struct Work {
    id: i64,
    build: i64,
    build_created: i64,
    /// When the service first lists its build.
    listed: i64,
    attempt: i64,
    ready: i64,
    started: i64,
    ended: i64,
}

impl Work {
    fn new(id: i64, build: i64, ready: i64, length: i64) -> Work {
        Work {
            id,
            build,
            build_created: ready,
            listed: ready,
            attempt: 1,
            ready,
            started: ready + 60,
            ended: ready + 60 + length,
        }
    }

    fn machine(&self) -> String {
        format!("i-{:017x}", self.id)
    }
}

/// The time of a night's run.
fn night(number: i64) -> i64 {
    number * DAY + 2 * HOUR
}

/// Ten days, with builds that are listed late, jobs that run through a night, and jobs that are run again days later.
fn ten_days() -> Vec<Work> {
    let (mut dice, mut all) = (Dice(7), Vec::new());
    let mut times = Vec::from_iter((0..120).map(|_| (dice.unit() * 9.5 * DAY as f64) as i64));
    times.extend((1..10).flat_map(|number| [night(number) - 90, night(number) - 5 * HOUR]));
    times.sort();
    for (build, &ready) in (1..).zip(&times) {
        let is_before = |lead: i64| (ready + lead - night(0)) % DAY == 0;
        let listed = if is_before(90) { ready + 600 } else { ready };
        for _ in 0..1 + build % 3 {
            let length = if is_before(5 * HOUR) {
                9 * HOUR
            } else {
                300 + 60 * (dice.unit() * 20.0) as i64
            };
            all.push(Work {
                listed,
                ..Work::new(0, build, ready, length)
            });
        }
    }
    for first in [all[5], all[40], all[77]] {
        let again = Work::new(0, first.build, first.ready + 3 * DAY + HOUR, 900);
        all.push(Work {
            build_created: first.build_created,
            listed: first.listed,
            attempt: 2,
            ..again
        });
    }
    all.sort_by_key(|work| work.ready);
    (1..)
        .zip(all)
        .map(|(id, work)| Work { id, ..work })
        .collect()
}

/// The builds that are listed by some time, newest first, each with the jobs that it has by then.
fn builds(all: &[Work], now: i64) -> Vec<Vec<Work>> {
    let mut builds = std::collections::BTreeMap::<i64, Vec<Work>>::new();
    for &work in all
        .iter()
        .filter(|work| work.listed <= now && work.ready <= now)
    {
        builds.entry(-work.build).or_default().push(work);
    }
    builds.into_values().collect()
}

/// When a build last changed.
fn updated(jobs: &[Work], now: i64) -> i64 {
    jobs.iter()
        .map(|job| {
            if job.ended <= now {
                job.ended
            } else {
                job.ready
            }
        })
        .max()
        .unwrap()
}

/// One service's stand-in, with a folder to collect into.
struct Site {
    scratch: Scratch,
    server: StandIn,
    flags: &'static str,
}

impl Site {
    fn new(flags: &'static str, server: StandIn) -> Site {
        Site {
            scratch: Scratch::new(),
            server,
            flags,
        }
    }

    /// It has no variable of the machine's own, so it can reach nothing but the stand-in.
    fn command(&self, more: &str) -> Command {
        let mut command = self.scratch.command(&format!(
            "collect {} --url {} {more}",
            self.flags, self.server.url
        ));
        let tokens = [
            "GH_ENTERPRISE_TOKEN",
            "GITLAB_TOKEN",
            "BUILDKITE_API_TOKEN",
            "JENKINS_API_TOKEN",
            "PROMETHEUS_TOKEN",
        ];
        command
            .env_clear()
            .envs(tokens.map(|name| (name, SECRET)))
            .env("JENKINS_USER_ID", "reader");
        command.env("PATH", self.scratch.path("bin"));
        command
    }

    /// Up to the stand-in's present.
    fn collect(&self, out: &str, more: &str) -> Ran {
        let line = format!(
            "--since {} --until {} --out {out} {more}",
            at(0),
            at(self.server.now())
        );
        let done = ran(self.command(&line).output().unwrap());
        assert!(!format!("{done:?}").contains(SECRET), "{done:?}");
        done
    }

    #[track_caller]
    fn collects(&self, out: &str) -> Ran {
        let done = self.collect(out, "");
        assert_eq!(done.code, 0, "{}", done.err);
        done
    }

    /// Kills a run once it has made so many requests.
    fn kill_after(&self, requests: usize, out: &str) {
        let line = format!(
            "--since {} --until {} --out {out}",
            at(0),
            at(self.server.now())
        );
        let has_hung = self.server.hang_after(requests);
        let mut child = self.command(&line).stderr(Stdio::null()).spawn().unwrap();
        has_hung
            .recv_timeout(std::time::Duration::from_secs(120))
            .unwrap();
        child.kill().unwrap();
        child.wait().unwrap();
    }

    #[track_caller]
    fn is_incomplete(&self, input: &str) {
        let done = self
            .scratch
            .says(&format!("waste {input} --format json"), 1, "has a gap");
        assert!(!done.out.contains("\"complete\": true"));
    }

    fn text_in(&self, folder: &str) -> String {
        let mut text = String::new();
        for file in files(&self.scratch.path(folder)) {
            let bytes = std::fs::read(file).unwrap();
            match bytes.starts_with(&[0x1f, 0x8b]) {
                true => drop(
                    flate2::read::GzDecoder::new(&bytes[..])
                        .read_to_string(&mut text)
                        .unwrap(),
                ),
                false => text += std::str::from_utf8(&bytes).unwrap(),
            }
        }
        text
    }

    /// Collects on ten nights, with errors, limits, a kill and a night on which the service is down. The report
    /// must be that of one whole export, from the folder and from a store. Returns its pools.
    fn ten_nights(&self, beside: &str) -> Value {
        for number in 1..=10 {
            self.server.set(|state| {
                (state.now, state.is_flaky) = (night(number), ![4, 6].contains(&number))
            });
            match number {
                // AWS's first three requests are for the account and its stacks.
                4 => self.kill_after(2 + usize::from(self.flags.starts_with("aws")), "nightly"),
                6 => {
                    self.server
                        .set(|state| state.is_down_after = Some(state.requests.len() + 2));
                    assert_eq!(self.collect("nightly", "--retries 0").code, 1);
                    self.server.set(|state| state.is_down_after = None);
                }
                _ => drop(self.collects("nightly")),
            }
            let has_gap = [4, 6].contains(&number);
            assert_eq!(
                self.scratch.run("ingest nightly --store store").code,
                i32::from(has_gap)
            );
            if has_gap {
                self.is_incomplete(&format!("nightly {beside}"));
                self.is_incomplete(&format!("store {beside}"));
            }
        }
        self.server.set(|state| state.is_flaky = false);
        self.collects("whole");
        assert!(!self.text_in("nightly").contains(SECRET));
        let [whole, nightly, stored] = ["whole", "nightly", "store"].map(|input| {
            self.scratch.ok(&format!("report {input} {beside} --out report"));
            serde_json::from_str::<Value>(&self.scratch.read("report/report.json")).unwrap()["pools"].take()
        });
        assert_eq!(nightly, whole);
        assert_eq!(stored[0]["waste"], whole[0]["waste"]);
        whole
    }
}

/// The pools have each job once, and all its time.
#[track_caller]
fn have_all_the_work(pools: &Value, all: &[Work]) {
    let sum = |figure: &str| {
        let of = |pool: &Value| number(pool["waste"].pointer(figure).unwrap());
        Value::from(pools.as_array().unwrap().iter().map(of).sum::<f64>())
    };
    near(&sum("/tasks"), all.len() as f64, 0.0);
    near(
        &sum("/hours/task"),
        all.iter()
            .map(|work| (work.ended - work.started) as f64 / 3600.0)
            .sum(),
        0.01,
    );
}
