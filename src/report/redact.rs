//! Takes worker ids, task ids and paths out of a report, for public bugs.

use std::collections::HashMap;

use super::FleetReport;

/// Numbered in order of appearance. A hash could be reversed by trying likely ids.
#[derive(Default)]
struct Aliases(HashMap<&'static str, HashMap<String, usize>>);

impl Aliases {
    fn replace(&mut self, kind: &'static str, text: &mut String) {
        let known = self.0.entry(kind).or_default();
        let next = known.len() + 1;
        *text = format!(
            "{kind}-{}",
            known.entry(std::mem::take(text)).or_insert(next)
        );
    }
}

impl FleetReport {
    pub fn redact(&mut self) {
        if std::mem::replace(&mut self.redacted, true) {
            return;
        }
        let mut aliases = Aliases::default();
        for life in self.pools.iter_mut().flat_map(|pool| {
            pool.shapes
                .typical_lives
                .iter_mut()
                .chain(&mut pool.shapes.worst_lives)
        }) {
            aliases.replace("worker", &mut life.worker_id);
            life.phases
                .iter_mut()
                .flat_map(|segment| &mut segment.task_ids)
                .for_each(|task| aliases.replace("task", task));
        }
        let unlogged = self
            .billed_but_never_logged
            .iter_mut()
            .flat_map(|unlogged| &mut unlogged.examples);
        unlogged.for_each(|worker| aliases.replace("worker", worker));
        for finding in &mut self.diagnosis.findings {
            finding
                .instance_ids
                .iter_mut()
                .for_each(|worker| aliases.replace("worker", worker));
            finding
                .task_ids
                .iter_mut()
                .for_each(|task| aliases.replace("task", task));
        }
        for resources in self.resources.iter_mut() {
            for job in resources
                .classes
                .iter_mut()
                .flat_map(|class| &mut class.stuck.worst)
                .chain(&mut resources.stuck_now)
            {
                aliases.replace("task", &mut job.job_id);
                job.host
                    .iter_mut()
                    .for_each(|host| aliases.replace("worker", host));
            }
        }
        for problem in self.inputs.problems_mut() {
            aliases.replace("path", &mut problem.file);
            // Messages quote the line at fault.
            problem.message = "(details redacted)".into();
        }
        self.redact_command(&mut aliases);
    }

    /// Every word is taken for a path unless it is a flag, or the value of one that takes none.
    fn redact_command(&mut self, aliases: &mut Aliases) {
        const NO_VALUE: [&str; 6] = [
            "--redact",
            "--strict",
            "--quiet",
            "--hardware",
            "--current-halt-when-empty",
            "--",
        ];
        const PATH: [&str; 5] = ["--out", "--config", "--previous", "--patch", "--from"];
        let mut harmless = false;
        for word in self.command.iter_mut().skip(2) {
            let (flag, value) = word
                .split_once('=')
                .map_or((&**word, None), |(flag, value)| (flag, Some(value)));
            let is_flag = flag.starts_with("--");
            let takes_no_path =
                is_flag && value.is_none() && !NO_VALUE.contains(&flag) && !PATH.contains(&flag);
            if let Some(path) = value.filter(|_| PATH.contains(&flag)) {
                let mut path = path.to_owned();
                aliases.replace("path", &mut path);
                *word = format!("{flag}={path}");
            } else if !is_flag && !harmless {
                aliases.replace("path", word);
            }
            harmless = takes_no_path;
        }
    }
}
