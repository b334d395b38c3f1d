//! Why one task waited.

use serde::Serialize;

use super::{some_of, to_the_second};
use crate::config::Given;
use crate::record::{Run, TaskId, Time, Window};
use crate::timeline::Machine;
use crate::timeline::{History, Life};
use crate::waste::{Hold, WaitCause, Waiter, Waiting};

/// One run of a task.
#[derive(Serialize)]
pub(crate) struct TaskStory {
    pub pool: String,
    pub task_id: String,
    pub worker_id: Option<String>,
    /// When it could have started.
    pub scheduled: Option<Time>,
    pub started: Option<Time>,
    pub wait_s: Option<f64>,
    /// They add up to its wait.
    pub stretches: Vec<WaitStretch>,
    /// Why it has none, though it may have waited.
    pub withheld: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct WaitStretch {
    #[serde(flatten)]
    pub during: Window,
    pub seconds: f64,
    pub cause: WaitCause,
    pub evidence: String,
}

impl TaskStory {
    /// `flaw` says why the pool's waits are not known, if they are not.
    pub fn of(
        task: TaskId,
        history: &History<'_>,
        given: &Given<'_>,
        waiting: Option<&Waiting<'_>>,
        flaw: Option<&str>,
    ) -> Vec<TaskStory> {
        let untold = |worker, why: &str| TaskStory {
            pool: history.name.to_owned(),
            task_id: history.names[task].to_owned(),
            worker_id: history.names.get(worker).map(str::to_owned),
            scheduled: None,
            started: None,
            wait_s: None,
            stretches: Vec::new(),
            withheld: Some(why.to_owned()),
        };
        let mut stories = Vec::new();
        for waiting in waiting.iter().filter(|_| flaw.is_none()) {
            for (waiter, stretches) in waiting.story(task, given) {
                let near = |life: &&Life| {
                    let gone = life.stopped.unwrap_or(life.end());
                    waiting.offering.asked(life) <= waiter.during().until
                        && gone >= waiter.wait.since
                };
                let scene = Surroundings {
                    lives: history.lives.iter().filter(near).collect(),
                    history,
                    waiting,
                    waiter,
                };
                stories.push(TaskStory {
                    scheduled: Some(waiter.wait.since),
                    started: Some(waiter.during().until),
                    wait_s: Some(waiter.wait.length.as_secs()),
                    stretches: stretches
                        .into_iter()
                        .map(|one| scene.stretch(one))
                        .collect(),
                    withheld: None,
                    ..untold(waiter.life.worker, "")
                });
            }
        }
        let is_told = !stories.is_empty();
        let others = history.runs_of(task).iter();
        let others = others.filter(|run| run.node == 0 && (!is_told || run.started.is_none()));
        stories.extend(others.map(|run| TaskStory {
            scheduled: run.scheduled,
            started: run.started,
            ..untold(run.worker, flaw.unwrap_or(lack(run)))
        }));
        let ran_it = |life: &&Life| life.tasks().any(|stint| stint.task == task);
        if stories.is_empty() {
            let lives = history.lives.iter().filter(ran_it);
            stories.extend(lives.map(|life| untold(life.worker, NO_ARRIVAL)));
        }
        stories
    }
}

const NO_ARRIVAL: &str =
    "No record says when it could have started. Add the runs, with that time for each.";

fn lack(run: &Run) -> &'static str {
    match (run.scheduled, run.started, run.resolved) {
        (None, ..) => NO_ARRIVAL,
        (_, None, Some(_)) => {
            "It ended without starting, and only the waits of tasks that ran are accounted for. Ask \
             about a like task that waited at the same time."
        }
        (_, None, None) => {
            "It was still waiting when the export was made. Export the runs again, or ask about \
             the task that last started."
        }
        _ => "No record says which machine ran it, or when that was up. Add the machines' logs.",
    }
}

struct Surroundings<'a> {
    history: &'a History<'a>,
    waiting: &'a Waiting<'a>,
    waiter: &'a Waiter<'a>,
    /// Those that were there at some time of the wait.
    lives: Vec<&'a Life>,
}

impl Surroundings<'_> {
    fn stretch(&self, (hold, during): (Hold, Window)) -> WaitStretch {
        WaitStretch {
            during,
            seconds: during.length().as_secs(),
            cause: hold.cause(),
            evidence: self.evidence(hold, during),
        }
    }

    /// The machines that had such slots in that time, its own first.
    fn offering(&self, holds: &[Hold], during: Window, told: impl Fn(&Life) -> String) -> String {
        let offers = |life: &&&Life| {
            let mut is_met = false;
            (self.waiting.offering).offers(life, |hold, offered, _| {
                is_met |= holds.contains(&hold)
                    && offered.clip(during).since < offered.clip(during).until;
            });
            is_met
        };
        let mut lives: Vec<&Life> = self.lives.iter().filter(offers).copied().collect();
        lives.sort_by_key(|life| (life.worker != self.waiter.life.worker, life.start));
        lives.extend(lives.is_empty().then_some(self.waiter.life));
        let name = |life: &Life| format!("{}{}", &self.history.names[life.worker], told(life));
        some_of(lives.into_iter().map(name).collect())
    }

    fn evidence(&self, hold: Hold, during: Window) -> String {
        let (free, plain) = (&[Hold::Free, Hold::Standby], |_: &Life| String::new());
        let asked = |life: &Life| self.waiting.offering.asked(life);
        let is_there = |life: &&&Life| {
            Window::new(asked(life), life.stopped.unwrap_or(life.end())).contains(during.since)
        };
        let size = self.lives.iter().filter(is_there).count();
        if let Some(told) = self.of_inventory(hold, during) {
            return told;
        }
        match hold {
            Hold::Free | Hold::Standby => {
                format!(
                    "A machine was free: {}.",
                    self.offering(free, during, plain)
                )
            }
            Hold::PassedOver => format!(
                "No record says whether the machines that were free could run it: {}.",
                self.offering(free, during, plain)
            ),
            Hold::Booting => {
                let told = |life: &Life| match life.ready.filter(|&at| at > during.since) {
                    Some(ready) => format!(
                        ", launched at {} and ready at {}",
                        to_the_second(asked(life)),
                        to_the_second(ready)
                    ),
                    None => ", which was restarting".into(),
                };
                format!(
                    "A machine was on its way: {}.",
                    self.offering(&[hold], during, told)
                )
            }
            Hold::Doomed => {
                let told = |life: &Life| format!(", launched at {}", to_the_second(asked(life)));
                let machines = self.offering(&[hold], during, told);
                format!("The machine on its way never came up: {machines}.")
            }
            Hold::Unsure => format!(
                "No record shows whether these machines were on their way, busy or free: {}.",
                self.offering(&[hold], during, plain)
            ),
            Hold::Refused => self.refusals(during),
            Hold::Unasked => {
                let launches = self.history.lives.iter().map(asked);
                let next = launches.filter(|&at| at > during.since).min();
                let next = next.map(|at| format!(" The next launch was at {}.", to_the_second(at)));
                format!(
                    "The pool's size was {size}, and no machine was free or on its way for it.{}",
                    next.unwrap_or_default()
                )
            }
            Hold::Unseen | Hold::Away => {
                "No machine on record was free for it, and the records of launches or \
                             of other tasks are missing then."
                    .into()
            }
            Hold::MachineLimit => {
                let limit = self.waiting.machine_limit(during.since);
                match limit.and_then(|limit| Some((limit.knob?.key, limit.count))) {
                    Some((key, count)) => {
                        format!("The pool's size was {size}, and {key} limits it to {count}.")
                    }
                    None => format!("The pool's size was {size}, and it never grew past that."),
                }
            }
            Hold::TaskLimit => {
                let limit = self.waiting.task_limit;
                let named = limit.and_then(|limit| Some((limit.knob?.key, limit.count)));
                let (key, count) = named.unwrap_or_default();
                format!("{key} is {count}, and that many tasks were running or about to.")
            }
        }
    }

    /// Where machines are always there, it can be said which could have taken it.
    fn of_inventory(&self, hold: Hold, during: Window) -> Option<String> {
        let (history, inventory) = (self.history, self.history.inventory.as_ref()?);
        let lane = &inventory.lanes[history.lane_of(self.waiter.stint.task)];
        let names = |is_meant: &dyn Fn(&Machine) -> bool| {
            let machines = lane.proven.iter().map(|&place| &inventory.machines[place]);
            some_of(
                machines
                    .filter(|one| is_meant(one))
                    .map(|one| history.names[one.name].to_owned())
                    .collect(),
            )
        };
        Some(match hold {
            Hold::Away => format!(
                "These machines could have run it, and took no work: {}.",
                names(&|machine| machine.absences().any(|absence| absence.meets(during)))
            ),
            Hold::MachineLimit => format!(
                "The machines that run such tasks were busy, or took others first: {}.",
                names(&|machine| machine.tenure.meets(during))
            ),
            Hold::Free => format!(
                "Its machine was free: {}.",
                &history.names[self.waiter.life.worker]
            ),
            Hold::PassedOver => {
                "A machine was free and did not take it, so something else held it, \
                                 such as an approval or a limit on tasks at once."
                    .into()
            }
            _ => return None,
        })
    }

    fn refusals(&self, during: Window) -> String {
        let all = self.history.refusals;
        // The one that began the stretch can lie before it.
        let from = all
            .partition_point(|one| one.at <= during.since)
            .saturating_sub(1);
        let refusals = &all[from..all.partition_point(|one| one.at < during.until).max(from)];
        let more = match refusals.len() {
            0 | 1 => String::new(),
            count => format!(" It refused {count} in all in this stretch."),
        };
        refusals.first().map_or(String::new(), |first| {
            let reason = self
                .history
                .names
                .get(first.task)
                .unwrap_or("no reason on record");
            format!(
                "The cloud refused a launch at {} ({reason}).{more}",
                to_the_second(first.at)
            )
        })
    }
}
