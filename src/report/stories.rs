//! Finds the tasks and the machines that have an id, and tells their stories.

use super::Dataset;
use crate::flaw::Spoil;
use crate::record::{Span, TaskId, Window};
use crate::timeline::{History, Life, Spoilage};
use crate::why::{MachineStory, TaskStory};

impl Dataset {
    /// A task can have several runs, and a machine's name several lives.
    pub fn stories(&self, id: &str) -> (Vec<TaskStory>, Vec<MachineStory>) {
        let histories = self.histories();
        let tasks = histories
            .iter()
            .flat_map(|history| self.of_task(id, history));
        let machines = histories
            .iter()
            .flat_map(|history| self.of_machine(id, history));
        (tasks.collect(), machines.collect())
    }

    fn of_task(&self, id: &str, history: &History<'_>) -> Vec<TaskStory> {
        let logged = history.lives.iter().flat_map(Life::tasks);
        let logged = logged.map(|stint| (stint.task, stint.start));
        let mut tasks = history
            .runs
            .iter()
            .map(|run| (run.task, run.started.or(run.scheduled).unwrap_or_default()))
            .chain(logged);
        // A pod is also found without its namespace.
        let is_it = |&(task, _): &(TaskId, _)| {
            let own = &history.names[task];
            own == id || history.occupancy.is_some() && own.rsplit('/').next() == Some(id)
        };
        let Some((task, at)) = tasks.find(is_it) else {
            return Vec::new();
        };
        let spoilage = Spoilage::in_window(history, at.day());
        let flaws = spoilage
            .flaws()
            .into_iter()
            .filter(|_| spoilage.hides(Spoil::Waits));
        let flaw = { flaws }.find(|flaw| flaw.spoils.has(Spoil::Waits));
        let flaw = flaw.as_ref().map(|flaw| &*flaw.message);
        let (given, waiting) = (self.given(history), self.waiting(history));
        TaskStory::of(task, history, &given, waiting.as_ref(), flaw)
    }

    fn of_machine(&self, id: &str, history: &History<'_>) -> Vec<MachineStory> {
        let window = self.scope.window;
        let lives = history.lives_in(window);
        let lives = Vec::from_iter(lives.filter(|life| history.is_known_as(life, id)));
        let Some(last) = lives.last() else {
            return Vec::new();
        };
        // A life is judged by the settings of its own time.
        let sample = crate::fit::Sample::new(history, window, |_| true);
        let change = self.fitter(history).change_of_settings(&sample);
        let change = change.unwrap_or(last.start.min(window.since) - Span(1));
        let stretches = [
            Window::new(window.since, change),
            Window::new(change, window.until),
        ];
        let stories = stretches.into_iter().flat_map(|stretch| {
            let own = lives
                .iter()
                .filter(|life| (life.start < change) == (stretch.until == change));
            let own = Vec::from_iter(own);
            let fit = own
                .first()
                .map(|_| self.fit_in(history, stretch.clip(window)));
            let story = |life: &&Life| Some(MachineStory::of(life, history, fit.as_ref()?));
            Vec::from_iter(own.into_iter().filter_map(story))
        });
        stories.collect()
    }
}
