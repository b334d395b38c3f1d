//! A second simulator, which shares no code with the product's, so that the product can be wrong.
//!
//! It steps through the seconds one by one and looks at every machine. It also does things that
//! the product's replay does not: tasks wait for other tasks, passes drift, and workers poll.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Write as _;
use std::ops::Range;

use crate::support::{Dice, Scratch, T0};

pub const DAY: i64 = 86_400;

#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// When it is pushed. A task with a `parent` waits for that instead.
    pub at: i64,
    pub parent: Option<usize>,
    pub length: i64,
    pub kind: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pick {
    Any,
    LongestIdle,
    NewestIdle,
}

/// All lengths are in seconds.
#[derive(Clone, Copy, Debug)]
pub struct Pool {
    pub timeout: i64,
    pub max_tasks: usize,
    /// How often idle machines are looked at.
    pub sweep: i64,
    /// From the decision to stop a machine to its shutdown.
    pub power_off: i64,
    pub spare: usize,
    pub floor: usize,
    pub cap: usize,
    pub pass: i64,
    /// A pass takes up to this long, so the next comes later.
    pub drift: i64,
    pub cooldown: i64,
    /// The share of the unserved tasks that a pass launches for.
    pub ratio: f64,
    pub lag: i64,
    pub boot: i64,
    pub reboot: i64,
    pub cold_start: i64,
    /// An idle machine asks for work this often.
    pub poll: i64,
    pub pick: Pick,
    /// Billed for each machine, and in no log.
    pub unlogged: i64,
    /// The share of machines that never come up, and are ended after ten minutes.
    pub duds: f64,
    /// For how long every launch is refused, from ten o'clock each day.
    pub outage: i64,
    pub logs_requests: bool,
}

pub const PLAIN: Pool = Pool {
    timeout: 600,
    max_tasks: usize::MAX,
    sweep: 1,
    power_off: 0,
    spare: 0,
    floor: 0,
    cap: usize::MAX,
    pass: 30,
    drift: 0,
    cooldown: 0,
    ratio: 1.0,
    lag: 20,
    boot: 90,
    reboot: 0,
    cold_start: 0,
    poll: 1,
    pick: Pick::Any,
    unlogged: 0,
    duds: 0.0,
    outage: 0,
    logs_requests: false,
};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Starting,
    Dud,
    Idle,
    Busy(usize),
    Rebooting,
}

struct Machine {
    id: usize,
    booted: i64,
    state: State,
    /// When that state ends; or for an idle one, when it began.
    at: i64,
    tasks: usize,
}

#[derive(Default)]
pub struct Played {
    pub events: String,
    pub runs: String,
    pub bill: String,
    pub billed_hours: f64,
    pub task_hours: f64,
    pub launches: usize,
    pub mean_wait: f64,
    /// The seconds of waiting, by their true cause.
    pub causes: BTreeMap<&'static str, usize>,
}

/// Pushes of a few tasks each, mostly by day. With `pipelines`, a push is a build and then tests.
pub fn pushes(days: i64, per_day: f64, length: f64, pipelines: bool, dice: &mut Dice) -> Vec<Work> {
    let (mut all, mut at) = (Vec::new(), 0);
    while at < days * DAY {
        at += 1 + dice.exponential(DAY as f64 / per_day / 1.6) as i64;
        let is_daytime = (7..19).contains(&(at % DAY / 3600));
        if !is_daytime && dice.unit() > 0.25 {
            continue;
        }
        let first = all.len();
        for place in 0..1 + dice.exponential(4.0) as usize {
            let kind = (6.0 * dice.unit()) as usize;
            all.push(Work {
                at,
                parent: (pipelines && place > 0).then_some(first),
                length: 10
                    + (length * (0.3 + 0.3 * kind as f64) * (0.85 + 0.3 * dice.unit())) as i64,
                kind,
            });
        }
    }
    all
}

struct Game<'a> {
    pool: Pool,
    work: &'a [Work],
    dice: Dice,
    now: i64,
    machines: Vec<Machine>,
    /// Each task with the time at which it could have started.
    queue: VecDeque<(usize, i64)>,
    finished: usize,
    was_refused: bool,
    played: Played,
}

impl Pool {
    pub fn play(self, work: &[Work], seed: u64) -> Played {
        self.play_becoming(self, 0..0, work, seed)
    }

    /// The pool is the `other` one for the seconds in `during`.
    pub fn play_becoming(
        self,
        other: Pool,
        during: Range<i64>,
        work: &[Work],
        seed: u64,
    ) -> Played {
        let played = Played {
            events: "timestamp,pool,worker_id,event_type,task_id\n".into(),
            runs: "pool,task_id,worker_id,scheduled,started,resolved,label\n".into(),
            bill: "instance_id,usage_start_date,uptime\n".into(),
            ..Played::default()
        };
        let (machines, queue) = Default::default();
        let mut game = Game {
            pool: self,
            work,
            dice: Dice(seed),
            now: 0,
            machines,
            queue,
            finished: 0,
            was_refused: false,
            played,
        };
        let mut pushed = (0..work.len())
            .filter(|&task| work[task].parent.is_none())
            .peekable();
        let (mut next_pass, mut cool_at) = (7, 0);
        while game.finished < work.len() || !game.machines.is_empty() {
            game.pool = if during.contains(&game.now) {
                other
            } else {
                self
            };
            while let Some(task) = pushed.next_if(|&task| work[task].at <= game.now) {
                game.queue.push_back((task, game.now));
            }
            game.move_machines_on();
            game.hand_out_tasks();
            if game.now % self.sweep == 0 {
                game.stop_idle_machines();
            }
            if game.now == next_pass {
                next_pass += self.pass + (game.dice.unit() * self.drift as f64) as i64;
                if game.now >= cool_at && game.launch() {
                    cool_at = game.now + self.cooldown;
                }
            }
            game.blame();
            game.now += 1;
        }
        game.played
    }
}

impl Game<'_> {
    fn log(&mut self, at: i64, machine: usize, event: &str, task: Option<usize>) {
        let task = task.map(|task| format!("t{task}")).unwrap_or_default();
        writeln!(
            self.played.events,
            "{},ci,m{machine},{event},{task}",
            T0 + at
        )
        .unwrap();
    }

    fn about(&mut self, length: i64) -> i64 {
        (length as f64 * (0.85 + 0.3 * self.dice.unit())) as i64
    }

    fn count(&self, state: State) -> usize {
        self.machines
            .iter()
            .filter(|machine| machine.state == state)
            .count()
    }

    /// The spare and the floor, which end with the work.
    fn reserve(&self) -> (usize, usize) {
        if self.finished < self.work.len() {
            (self.pool.spare, self.pool.floor)
        } else {
            (0, 0)
        }
    }

    /// Gives this second of each waiting task its cause.
    fn blame(&mut self) {
        let mut left = self.queue.len();
        if left == 0 {
            return;
        }
        let rest = match () {
            _ if self.machines.len() >= self.pool.cap => "cap",
            _ if self.was_refused => "failed_launch",
            _ => "launch",
        };
        for (cause, most) in [
            ("pickup", self.count(State::Idle)),
            (
                "boot",
                self.count(State::Starting) + self.count(State::Rebooting),
            ),
            ("failed_launch", self.count(State::Dud)),
            (rest, usize::MAX),
        ] {
            *self.played.causes.entry(cause).or_default() += left.min(most);
            left = left.saturating_sub(most);
        }
    }

    fn move_machines_on(&mut self) {
        for place in (0..self.machines.len()).rev() {
            let Machine {
                id,
                state,
                at,
                tasks,
                ..
            } = self.machines[place];
            if state == State::Idle || at > self.now {
                continue;
            }
            if state == State::Dud {
                self.log(self.now, id, "instanceShutdown", None);
                self.end(place, self.now);
                continue;
            }
            self.machines[place].state = State::Idle;
            let State::Busy(task) = state else {
                self.log(self.now, id, "workerReady", None);
                continue;
            };
            self.log(self.now, id, "taskFinish", Some(task));
            self.finished += 1;
            let children = (task + 1..self.work.len())
                .take_while(|&next| self.work[next].parent == Some(task));
            self.queue.extend(children.map(|child| (child, self.now)));
            if tasks >= self.pool.max_tasks {
                self.end(place, self.now);
            } else if self.pool.reboot > 0 {
                let took = self.about(self.pool.reboot);
                self.log(self.now + 1, id, "instanceReboot", None);
                self.log(self.now + took / 2, id, "instanceBoot", None);
                (self.machines[place].state, self.machines[place].at) =
                    (State::Rebooting, self.now + took);
            }
        }
    }

    fn hand_out_tasks(&mut self) {
        while let Some(&(task, since)) = self.queue.front() {
            let is_asking = |machine: &Machine| {
                machine.state == State::Idle && (self.now - machine.at) % self.pool.poll == 0
            };
            let mut asking: Vec<usize> = (0..self.machines.len())
                .filter(|&place| is_asking(&self.machines[place]))
                .collect();
            asking.sort_by_key(|&place| self.machines[place].at);
            let Some(&place) = (match self.pool.pick {
                Pick::Any => asking.get((self.dice.unit() * asking.len() as f64) as usize),
                Pick::LongestIdle => asking.first(),
                Pick::NewestIdle => asking.last(),
            }) else {
                return;
            };
            self.queue.pop_front();
            let machine = &mut self.machines[place];
            let length = self.work[task].length
                + if machine.tasks == 0 {
                    self.pool.cold_start
                } else {
                    0
                };
            (machine.state, machine.at, machine.tasks) =
                (State::Busy(task), self.now + length, machine.tasks + 1);
            let (id, kind) = (machine.id, self.work[task].kind);
            let [scheduled, started, resolved] =
                [since, self.now, self.now + length].map(|at| T0 + at);
            writeln!(
                self.played.runs,
                "ci,t{task},m{id},{scheduled},{started},{resolved},kind-{kind}"
            )
            .unwrap();
            self.log(self.now, id, "taskStart", Some(task));
            self.played.task_hours += length as f64 / 3600.0;
            self.played.mean_wait += (self.now - since) as f64 / self.work.len() as f64;
        }
    }

    fn stop_idle_machines(&mut self) {
        let (spare, floor) = self.reserve();
        loop {
            let is_due = |machine: &Machine| {
                machine.state == State::Idle && self.now - machine.at >= self.pool.timeout
            };
            let due = (0..self.machines.len()).filter(|&place| is_due(&self.machines[place]));
            let Some(place) = due.min_by_key(|&place| self.machines[place].at) else {
                return;
            };
            if self.count(State::Idle) <= spare
                || self.machines.len() - self.count(State::Starting) <= floor
            {
                return;
            }
            let down = self.now + self.pool.power_off;
            self.log(down, self.machines[place].id, "instanceShutdown", None);
            self.end(place, down);
        }
    }

    fn end(&mut self, place: usize, at: i64) {
        let Machine { id, booted, .. } = self.machines.remove(place);
        let until = at + self.pool.unlogged;
        self.played.billed_hours += (until - booted) as f64 / 3600.0;
        for day in booted / DAY..=until / DAY {
            let uptime = until.min((day + 1) * DAY) - booted.max(day * DAY);
            writeln!(self.played.bill, "m{id},{},{uptime}", T0 + day * DAY).unwrap();
        }
    }

    /// Returns whether it launched any.
    fn launch(&mut self) -> bool {
        let (spare, floor) = self.reserve();
        let coming = self.count(State::Dud)
            + self.count(State::Idle)
            + self.count(State::Starting)
            + self.count(State::Rebooting);
        let unserved = (self.queue.len() + spare).saturating_sub(coming);
        let count = ((unserved as f64 * self.pool.ratio).ceil() as usize)
            .max(floor.saturating_sub(self.machines.len()))
            .min(self.pool.cap.saturating_sub(self.machines.len()));
        let is_out = (0..self.pool.outage).contains(&(self.now % DAY - 36_000));
        self.was_refused = count > 0 && is_out;
        if self.was_refused {
            let (at, events) = (T0 + self.now, &mut self.played.events);
            writeln!(events, "{at},ci,try-{at},cloud-refused,NoCapacity").unwrap();
            return false;
        }
        for _ in 0..count {
            let (id, booted) = (self.played.launches, self.now + self.about(self.pool.lag));
            let is_dud = self.pool.duds > 0.0 && self.dice.unit() < self.pool.duds;
            let at = booted
                + if is_dud {
                    600
                } else {
                    self.about(self.pool.boot)
                };
            if self.pool.logs_requests {
                self.log(self.now, id, "worker-requested", None);
            }
            self.log(booted, id, "instanceBoot", None);
            self.machines.push(Machine {
                id,
                booted,
                state: if is_dud { State::Dud } else { State::Starting },
                at,
                tasks: 0,
            });
            self.played.launches += 1;
        }
        count > 0
    }
}

impl Played {
    /// As `events.csv`, `runs.csv` and `bill.csv`.
    pub fn saved(&self) -> Scratch {
        let scratch = Scratch::with("events.csv", &self.events);
        scratch.write("runs.csv", &self.runs);
        scratch.write("bill.csv", &self.bill);
        scratch
    }
}
