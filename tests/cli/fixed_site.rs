//! A made-up site of fixed machines, played by a simulator that shares no code with the replay, and its
//! jobs as each system exports them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::*;

pub const DAY: i64 = 86_400;

#[derive(Clone)]
pub struct Machine {
    pub name: String,
    pub labels: &'static [&'static str],
    pub slots: usize,
    pub slowness: f64,
    pub away: std::ops::Range<i64>,
}

pub fn machine(name: &str, labels: &'static [&'static str]) -> Machine {
    Machine {
        name: name.into(),
        labels,
        slots: 1,
        slowness: 1.0,
        away: 0..0,
    }
}

#[derive(Clone, Copy)]
pub struct Job {
    pub ready: i64,
    pub length: i64,
    pub push: usize,
    pub name: &'static str,
    pub labels: &'static [&'static str],
}

#[derive(Clone)]
pub struct Played {
    pub job: Job,
    pub start: i64,
    pub end: i64,
    pub machine: String,
}

#[derive(Clone, Copy, Debug)]
pub enum Order {
    Oldest,
    Any,
    Newest,
}

#[derive(Clone)]
pub struct Site {
    pub machines: Vec<Machine>,
    pub jobs: Vec<Job>,
    pub order: Order,
}

pub const PLAIN: &[&str] = &["linux"];
pub const GPU: &[&str] = &["gpu", "linux"];

impl Site {
    /// Two plain machines and two with a GPU, for eight days. Each push has three builds and two tests.
    pub fn lab(seed: u64, pushes_a_day: usize) -> Site {
        let (mut dice, mut jobs) = (Dice(seed), Vec::new());
        for push in 0..8 * pushes_a_day {
            let ready = (push / pushes_a_day) as i64 * DAY
                + (3600.0 * (5.0 + 9.0 * (dice.unit() + dice.unit()))) as i64;
            for (name, labels, shards, usual) in
                [("build", PLAIN, 3, 500.0), ("test", GPU, 2, 900.0)]
            {
                let length = |_| (usual * (0.6 + 0.8 * dice.unit())) as i64;
                jobs.extend((0..shards).map(length).map(|length| Job {
                    ready,
                    length,
                    push,
                    name,
                    labels,
                }));
            }
        }
        jobs.sort_by_key(|job| job.ready);
        let machines = [
            ("cpu-1", PLAIN),
            ("cpu-2", PLAIN),
            ("gpu-1", GPU),
            ("gpu-2", GPU),
        ];
        Site {
            machines: machines.map(|(name, labels)| machine(name, labels)).into(),
            jobs,
            order: Order::Oldest,
        }
    }

    /// Under changes as JSON gives them.
    pub fn changed(&self, changes: &Value) -> Site {
        let copies = |machine: &Machine| {
            let mut all = changes.as_array().unwrap().iter();
            let own = all.find(|change| change["key"] == format!("machines.{}", machine.name));
            vec![machine.clone(); own.map_or(1, |change| number(&change["to"]) as usize)]
        };
        Site {
            machines: self.machines.iter().flat_map(copies).collect(),
            ..self.clone()
        }
    }

    pub fn play(&self, seed: u64) -> Vec<Played> {
        let (mut dice, mut queue, mut ran) = (Dice(seed + 77), Vec::<Job>::new(), Vec::new());
        let mut coming = self.jobs.iter().copied().peekable();
        let mut moments = BTreeSet::from_iter(self.jobs.iter().map(|job| job.ready));
        moments.extend(self.machines.iter().map(|machine| machine.away.end));
        let mut ends = vec![Vec::new(); self.machines.len()];
        while let Some(now) = moments.pop_first() {
            queue.extend(std::iter::from_fn(|| {
                coming.next_if(|job| job.ready <= now)
            }));
            ends.iter_mut()
                .for_each(|ends| ends.retain(|&end| end > now));
            loop {
                let may = |machine: &Machine, job: &Job| {
                    job.labels
                        .iter()
                        .all(|label| machine.labels.contains(label))
                };
                let free = self.machines.iter().enumerate().filter(|(place, machine)| {
                    ends[*place].len() < machine.slots
                        && !machine.away.contains(&now)
                        && queue.iter().any(|job| may(machine, job))
                });
                let free = Vec::from_iter(free);
                let Some(&(place, machine)) = free.get((dice.unit() * free.len() as f64) as usize)
                else {
                    break;
                };
                let fitting =
                    Vec::from_iter((0..queue.len()).filter(|&one| may(machine, &queue[one])));
                let job = queue.remove(match self.order {
                    Order::Oldest => fitting[0],
                    Order::Any => fitting[(dice.unit() * fitting.len() as f64) as usize],
                    Order::Newest => fitting[fitting.len() - 1],
                });
                let end = now + 2 + (job.length as f64 * machine.slowness) as i64;
                ends[place].push(end);
                moments.insert(end);
                ran.push(Played {
                    job,
                    start: now + 2,
                    end,
                    machine: machine.name.clone(),
                });
            }
        }
        assert_eq!(ran.len(), self.jobs.len(), "some jobs had no machine");
        ran
    }

    /// The mean and the p95, over three plays.
    pub fn waits(&self) -> [f64; 2] {
        let mut waits = Vec::from_iter(
            (0..3)
                .flat_map(|seed| self.play(seed))
                .map(|ran| ran.start - ran.job.ready),
        );
        waits.sort_unstable();
        [
            waits.iter().sum::<i64>() as f64 / waits.len() as f64,
            waits[waits.len() * 95 / 100] as f64,
        ]
    }

    pub fn saved(&self) -> Scratch {
        export("github", &self.play(0))
    }
}

pub fn export(system: &str, ran: &[Played]) -> Scratch {
    let each = |row: &dyn Fn(usize, &Played) -> Value| {
        Vec::from_iter(ran.iter().enumerate().map(|(id, ran)| row(id + 1, ran)))
    };
    let rows = |header: &str, row: &dyn Fn(usize, &Played) -> String| {
        String::from_iter(
            [header.to_owned()]
                .into_iter()
                .chain(ran.iter().enumerate().map(|(id, ran)| row(id + 1, ran))),
        )
    };
    let text = match system {
        "github" => json_lines(&each(&|id, Played { job, start, end, machine }| json!({
            "job_id": id, "run_id": job.push + 1, "run_attempt": 1, "name": job.name, "workflow_name": "CI", "labels": job.labels,
            "status": "completed", "conclusion": "success", "runner_name": machine,
            "created_at": iso(job.ready), "started_at": iso(*start), "completed_at": iso(*end),
        }))),
        "gitlab" | "gitlab without tags" => json!(each(&|id, Played { job, start, end, machine }| json!({
            "id": id, "stage": "test", "name": job.name, "status": "success", "pipeline": {"id": job.push + 1, "project_id": 1},
            "started_at": iso(*start), "finished_at": iso(*end), "queued_duration": start - job.ready,
            "tag_list": if system == "gitlab" { job.labels } else { &[] }, "runner": {"description": machine},
        }))).to_string(),
        "buildkite" => json!(each(&|id, Played { job, start, end, machine }| json!({"id": format!("b{id}"), "number": id, "jobs": [{
            "id": format!("j{id}"), "type": "script", "step_key": job.name, "state": "passed",
            "agent_query_rules": [format!("{}=true", job.labels[0]), "queue=lab"],
            "runnable_at": iso(job.ready), "started_at": iso(*start), "finished_at": iso(*end),
            "agent": {"name": format!("{machine}-agent"), "hostname": machine, "meta_data": ["queue=lab"]},
        }]}))).to_string(),
        "jenkins" => json!({"allBuilds": each(&|id, Played { job, start, end, machine }| json!({
            "number": id, "timestamp": (T0 + start) * 1000, "duration": (end - start) * 1000, "builtOn": machine, "result": "SUCCESS",
            "url": format!("https://ci.example.org/job/{}/{id}/", job.name), "actions": [{"buildableDurationMillis": (start - job.ready) * 1000}],
        }))}).to_string(),
        "table" => rows("pool,task_id,worker_id,scheduled,started,resolved,labels\n", &|id, Played { job, start, end, machine }| {
            format!("lab,t{id},{machine},{},{},{},{}\n", iso(job.ready), iso(*start), iso(*end), job.labels.join("; ").to_uppercase())
        }),
        "slurm" => rows("JobID|JobName|Partition|Eligible|Start|End|State|NodeList|AllocCPUS\n", &|id, Played { job, start, end, machine }| {
            let [ready, start, end] = [job.ready, *start, *end].map(|at| iso(at)[..19].to_owned());
            format!("{id}|{}|{}|{ready}|{start}|{end}|COMPLETED|{machine}|1\n", job.name, job.labels[0])
        }),
        other => panic!("{other} has no exporter"),
    };
    let scratch = Scratch::with("in/jobs", text);
    if system == "slurm" {
        scratch.write("in/slurm.conf", "ClusterName=lab\nSlurmctldHost=head\nNodeName=cpu-[1-2],gpu-[1-2]\nPartitionName=linux Nodes=ALL\nPartitionName=gpu Nodes=gpu-[1-2]\n");
    }
    scratch
}
