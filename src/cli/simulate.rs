//! `idlewise simulate`

use std::path::{Path, PathBuf};

use super::Exit;
use super::flags::Flags;
use super::output::{self, Shown};
use super::selection::Selection;
use crate::Error;
use crate::advice::Simulation;
use crate::config::Assignments;
use crate::fit::Fit;

use crate::render::{csv_headers, logs, view};
use crate::replay::Settings;
use crate::report::{Study, check_parameters};

/// Replay the real workload under other settings
#[derive(clap::Args)]
#[command(after_help = examples())]
pub(super) struct SimulateArgs {
    /// Also write the replay into this folder, as the logs and runs that it would have left
    #[arg(long, value_name = "DIR")]
    write_logs: Option<PathBuf>,
    #[command(flatten)]
    candidate: Flags<Assignments>,
    #[command(flatten)]
    selection: Selection,
}

fn examples() -> String {
    let provisioners: String = crate::systems::provisioners()
        .map(|kind| format!("  {:<25}{}\n", kind.name, kind.about))
        .collect();
    format!(
        "Provisioners:\n{provisioners}\nExamples:
  idlewise simulate logs/ --pool demo/linux-test --idle-timeout 2m
  idlewise simulate export/ --set SuspendTime=120
  idlewise simulate logs/ --max-tasks 1 --unlogged 3m
  idlewise simulate workload.csv --bootstrap 90s --idle-timeout 5m --provisioner demand"
    )
}

impl SimulateArgs {
    pub fn run(self) -> Result<Exit, Error> {
        check_parameters(&self.candidate.0)?;
        let study = self.selection.without_metrics()?.open()?;
        study.check_settings(&self.candidate.0, |_| true)?;
        let outcomes = self.selection.replay(&study, |history| {
            let simulated = study.fit(history).and_then(|fit| {
                let settings = fit.model.current.with(&self.candidate.0, fit.software)?;
                fit.model.refusal(&settings).map_or_else(
                    || Ok((Simulation::of(history.name, &fit, &settings), fit, settings)),
                    Err,
                )
            });
            Some(simulated.map_err(|why| format!("{} was not replayed. {why}", history.name)))
        })?;
        outcomes
            .iter()
            .filter_map(|outcome| outcome.as_ref().err())
            .for_each(|why| output::warning(why));
        let replays: Vec<(Simulation, Fit, Settings)> = outcomes.into_iter().flatten().collect();
        if replays.is_empty() {
            return Err(Error::Failed("no pool could be replayed".into()));
        }
        if let Some(folder) = &self.write_logs {
            self.write_logs(folder, &study, &replays)?;
        }
        let pools: Vec<&Simulation> = replays.iter().map(|(simulation, ..)| simulation).collect();
        let blocks = pools
            .iter()
            .flat_map(|simulation| view::replay::simulation(simulation))
            .collect();
        self.selection.show(
            Shown::new("pools", &pools, csv_headers::simulation(), blocks),
            &study.inputs,
            Vec::new(),
        )
    }

    fn write_logs(
        &self,
        folder: &Path,
        study: &Study,
        replays: &[(Simulation, Fit, Settings)],
    ) -> Result<(), Error> {
        let models: Vec<_> = replays
            .iter()
            .map(|(_, fit, settings)| fit.model.under(settings))
            .collect();
        let mut pools = Vec::new();
        for ((simulation, Fit { software, .. }, settings), model) in replays.iter().zip(&models) {
            pools.push(logs::Replayed {
                pool: &simulation.pool,
                software: software.in_replayed_logs(settings.provisioner),
                instance_types: model.classes(settings),
                names: &study.records.names,
                workload: &model.workload,
                journal: model.journal(settings, 0),
            });
        }
        output::make_folder(folder)?;
        output::save(
            &folder.join("simulated-events.csv"),
            logs::events_csv(&pools, true),
        )?;
        output::save(
            &folder.join("simulated-launches.csv"),
            logs::events_csv(&pools, false),
        )?;
        output::save(&folder.join("simulated-runs.csv"), logs::runs_csv(&pools))
    }
}
