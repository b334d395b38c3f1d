//! A made-up Kubernetes cluster, played second by second by a simulator that shares no code with the replay.

use serde_json::Value;

use crate::support::*;

/// What a node has for pods, and what its DaemonSet takes of that.
pub const MILLICORES: i64 = 7910;
pub const AGENT: i64 = 100;

#[derive(Clone)]
pub struct Cluster {
    pub unneeded: i64,
    pub after_add: i64,
    pub recheck: i64,
    pub most: usize,
    pub millicores: i64,
    pub packs: bool,
    /// `unneeded` is then its `consolidateAfter`.
    pub is_karpenter: bool,
    pub is_protected: bool,
    pub pods: Vec<Pod>,
    /// With this, those are the jobs of a scale set, and the pods are its runners.
    pub min_runners: Option<usize>,
}

#[derive(Clone, Default)]
pub struct Pod {
    pub name: String,
    pub group: &'static str,
    pub millicores: i64,
    pub created: i64,
    pub length: i64,
    pub bound: i64,
    pub started: i64,
    pub node: usize,
}

impl Pod {
    pub fn finished(&self) -> i64 {
        self.started + self.length
    }
}

#[derive(Clone, Default)]
pub struct Node {
    pub group: &'static str,
    pub launched: i64,
    pub registered: i64,
    pub ready: i64,
    /// The cloud is called 5 s later.
    pub removed: Option<i64>,
    used: i64,
    quiet_since: i64,
    unneeded_since: Option<i64>,
    recheck_at: i64,
    is_tainted: bool,
}

impl Node {
    pub fn stopped(&self) -> i64 {
        self.removed.unwrap() + 5
    }
}

pub struct Played {
    pub cluster: Cluster,
    pub nodes: Vec<Node>,
    /// Those of a scale set: the runner, and when each was queued and taken.
    pub jobs: Vec<(usize, i64, i64)>,
    pub end: i64,
}

/// Pushes of up to nine jobs of 2 to 12 minutes, which ask for one of these sizes.
pub fn pushes(seed: u64, group: &'static str, hours: i64, sizes: &[i64]) -> Vec<Pod> {
    let (mut dice, mut pods, mut now) = (Dice(seed), Vec::new(), 600);
    while now < hours * 3600 {
        for _ in 0..1 + (9.0 * dice.unit()) as usize {
            pods.push(Pod {
                name: format!("{group}-job-{}", pods.len()),
                group,
                millicores: sizes[(sizes.len() as f64 * dice.unit()) as usize],
                created: now,
                length: 120 + (600.0 * dice.unit()) as i64,
                ..Pod::default()
            });
        }
        now += 1 + dice.exponential(1100.0) as i64;
    }
    pods
}

impl Cluster {
    /// A day and a half under cluster-autoscaler's defaults.
    pub fn usual(seed: u64) -> Cluster {
        Cluster {
            unneeded: 600,
            after_add: 600,
            recheck: 300,
            most: 50,
            millicores: MILLICORES,
            packs: false,
            is_karpenter: false,
            is_protected: true,
            min_runners: None,
            pods: pushes(seed, "ci", 36, &[1000, 2000, 3500]),
        }
    }

    /// Under changes as JSON gives them.
    pub fn changed(&self, changes: &Value) -> Cluster {
        let mut cluster = self.clone();
        for change in changes.as_array().unwrap() {
            let to = number(&change["to"]) as i64;
            match change["key"].as_str().unwrap() {
                "scale-down-unneeded-time" | "consolidateAfter" => cluster.unneeded = to,
                "scale-down-delay-after-add" => cluster.after_add = to,
                "unremovable-node-recheck-timeout" => cluster.recheck = to,
                "max-size" => cluster.most = to as usize,
                other => panic!("{other}"),
            }
        }
        cluster
    }

    pub fn play(&self) -> Played {
        let mut play = Play {
            cluster: self.clone(),
            nodes: Vec::new(),
            up: Vec::new(),
            pending: Vec::new(),
            running: Vec::new(),
            last_add: -9999,
            now: 0,
            dice: Dice(7),
            queue: Vec::new(),
            spare: Vec::new(),
            jobs: Vec::new(),
        };
        let mut coming = std::mem::take(&mut play.cluster.pods);
        coming.sort_by_key(|pod| std::cmp::Reverse(pod.created));
        while !(coming.is_empty() && play.up.is_empty() && play.pending.is_empty()) {
            play.now += 1;
            while let Some(pod) = coming.pop_if(|pod| pod.created == play.now) {
                match self.min_runners {
                    Some(_) => play.queue.push(pod),
                    None => play.create(pod),
                }
            }
            if let Some(least) = self.min_runners {
                play.keep_runners(if coming.is_empty() { 0 } else { least });
            }
            play.finish();
            play.schedule();
            if self.is_karpenter {
                play.scale_up(1);
                play.consolidate();
            } else if play.now % 10 == 0 && !play.scale_up(2) {
                play.scale_down();
            }
        }
        Played {
            cluster: play.cluster,
            nodes: play.nodes,
            jobs: play.jobs,
            end: play.now + 600,
        }
    }
}

struct Play {
    cluster: Cluster,
    nodes: Vec<Node>,
    up: Vec<usize>,
    pending: Vec<usize>,
    running: Vec<usize>,
    last_add: i64,
    now: i64,
    dice: Dice,
    queue: Vec<Pod>,
    /// The runners that have no job yet.
    spare: Vec<usize>,
    jobs: Vec<(usize, i64, i64)>,
}

impl Play {
    fn create(&mut self, pod: Pod) {
        self.pending.push(self.cluster.pods.len());
        self.cluster.pods.push(pod);
    }

    fn keep_runners(&mut self, least: usize) {
        for runner in std::mem::take(&mut self.spare) {
            let pod = &mut self.cluster.pods[runner];
            let is_up = pod.started > 0 && pod.started + 5 <= self.now;
            if is_up && !self.queue.is_empty() {
                let job = self.queue.remove(0);
                pod.length = self.now + job.length + 1 - pod.started;
                self.jobs.push((runner, job.created, self.now));
            } else if is_up && self.spare.len() >= least {
                pod.length = self.now - pod.started;
            } else {
                self.spare.push(runner);
            }
        }
        while self.spare.len() < least + self.queue.len() {
            self.spare.push(self.cluster.pods.len());
            self.create(Pod {
                name: format!("set-bcdfg-runner-{:05}", self.cluster.pods.len()),
                group: "ci",
                millicores: 3500,
                created: self.now,
                length: i64::MAX / 2,
                ..Pod::default()
            });
        }
    }
    fn finish(&mut self) {
        let pods = &self.cluster.pods;
        for pod in (self.running).extract_if(.., |pod| pods[*pod].finished() == self.now) {
            let node = &mut self.nodes[pods[pod].node];
            (node.used, node.quiet_since) = (node.used - pods[pod].millicores, self.now);
        }
    }

    fn schedule(&mut self) {
        for place in std::mem::take(&mut self.pending) {
            let pod = &mut self.cluster.pods[place];
            let fits = |node: &Node| {
                node.group == pod.group
                    && node.ready <= self.now
                    && AGENT + node.used + pod.millicores <= self.cluster.millicores
            };
            let sign = if self.cluster.packs { -1 } else { 1 };
            let open = self.up.iter().filter(|&&node| fits(&self.nodes[node]));
            let best = open.min_by_key(|&&node| {
                let (node, tie) = (&self.nodes[node], (1e6 * self.dice.unit()) as i64);
                (node.is_tainted, sign * node.used, tie)
            });
            let Some(&best) = best else {
                self.pending.push(place);
                continue;
            };
            (pod.node, pod.bound, pod.started) = (best, self.now, self.now + 2);
            let node = &mut self.nodes[best];
            (node.used, node.quiet_since) = (node.used + pod.millicores, self.now);
            self.running.push(place);
        }
    }

    fn scale_up(&mut self, least_age: i64) -> bool {
        let room = self.cluster.millicores - AGENT;
        let booting = self.up.iter().map(|&node| &self.nodes[node]);
        let mut rooms = Vec::from_iter(
            booting
                .filter(|node| node.ready > self.now)
                .map(|node| (node.group, room)),
        );
        let mut take = |pod: &Pod, may_add: bool| {
            let holds = |own: &&mut (&str, i64)| own.0 == pod.group && own.1 >= pod.millicores;
            let has_room = (rooms.iter_mut().find(holds)).map(|own| own.1 -= pod.millicores);
            if has_room.is_none() && may_add {
                rooms.push((pod.group, room - pod.millicores));
            }
            has_room.is_some()
        };
        let pending = self.pending.iter().map(|&pod| &self.cluster.pods[pod]);
        let mut unserved = Vec::from_iter(pending.filter(|pod| !take(pod, false)));
        if (unserved.iter()).all(|pod| self.now - pod.created < least_age) {
            return false;
        }
        unserved.sort_by_key(|pod| -pod.millicores);
        let count = self.nodes.len();
        for pod in unserved {
            let size = (self.up.iter()).filter(|&&node| self.nodes[node].group == pod.group);
            if size.count() < self.cluster.most && !take(pod, true) {
                let boot = 60 + (40.0 * self.dice.unit()) as i64;
                self.up.push(self.nodes.len());
                self.nodes.push(Node {
                    group: pod.group,
                    launched: self.now,
                    registered: self.now + boot * 2 / 3,
                    ready: self.now + boot,
                    quiet_since: self.now + boot,
                    ..Node::default()
                });
                self.last_add = self.now;
            }
        }
        self.nodes.len() > count
    }

    fn scale_down(&mut self) {
        let (now, cluster) = (self.now, &self.cluster);
        let is_paused = now < self.last_add + cluster.after_add;
        self.up.retain(|&node| {
            let node = &mut self.nodes[node];
            let is_looked_at = node.ready <= now
                && now >= node.recheck_at
                && 2 * (AGENT + node.used) < cluster.millicores;
            if is_looked_at && node.used > 0 {
                node.recheck_at = now + cluster.recheck;
            }
            node.unneeded_since =
                (is_looked_at && node.used == 0).then(|| node.unneeded_since.unwrap_or(now));
            if !is_paused {
                node.is_tainted = node.unneeded_since.is_some();
                let is_due = |since: i64| now - since >= cluster.unneeded;
                node.removed = node.unneeded_since.is_some_and(is_due).then_some(now);
            }
            node.removed.is_none()
        });
    }

    /// One node at a time, which is what the default budget leaves a small pool.
    fn consolidate(&mut self) {
        let is_due = |node: &mut usize| {
            let node = &self.nodes[*node];
            node.used == 0 && self.now - node.quiet_since >= self.cluster.unneeded + 15
        };
        let due = self.up.iter_mut().position(is_due);
        if let Some(place) = due.filter(|_| self.now % 15 == 0) {
            self.nodes[self.up.remove(place)].removed = Some(self.now);
        }
    }
}

impl Played {
    pub fn hours(&self, group: &str) -> f64 {
        let own = self.nodes.iter().filter(|node| node.group == group);
        own.map(|node| node.stopped() - node.launched).sum::<i64>() as f64 / 3600.0
    }

    pub fn mean_wait(&self, group: &str) -> f64 {
        let own = || self.cluster.pods.iter().filter(|pod| pod.group == group);
        own().map(|pod| pod.started - pod.created).sum::<i64>() as f64 / own().count() as f64
    }

    /// The share of a group's hours that another play saves, and the wait that it adds.
    pub fn effect(&self, other: &Played, group: &str) -> (f64, f64) {
        (
            100.0 * (1.0 - other.hours(group) / self.hours(group)),
            other.mean_wait(group) - self.mean_wait(group),
        )
    }
}
