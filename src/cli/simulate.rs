//! `idlewise simulate`

use std::path::{Path, PathBuf};

use super::Exit;
use super::flags::Flags;
use super::output::{self, Shown};
use super::patching::Original;
use super::selection::Selection;
use crate::Error;
use crate::advice::Simulation;
use crate::catalog::{self, PARTS};
use crate::knob::Assignment;
use crate::render::{csv_headers, logs, view};
use crate::replay::{Model, Settings, WhatIf};
use crate::report::Dataset;

/// Replay the real workload under other settings, or in another world
#[derive(clap::Args)]
#[command(after_help = examples())]
pub(super) struct SimulateArgs {
    /// Also write the replay into this folder, as the logs and runs that it would have left
    #[arg(long, value_name = "DIR")]
    write_logs: Option<PathBuf>,
    /// A change in the world, for the candidate alone: load=2, duration=0.8, bootstrap=30s,
    /// another reboot, launch-lag or cold-start, node-size=2 or scheduler=pack (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',')]
    what_if: Vec<WhatIf>,
    /// Print the settings that were given as a unified diff of this config file, which is left as
    /// it is
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,
    #[command(flatten)]
    candidate: Flags<Vec<Assignment>>,
    #[command(flatten)]
    selection: Selection,
}

fn examples() -> String {
    let provisioners: String = PARTS
        .provisioners
        .iter()
        .map(|kind| format!("  {:<25}{}\n", kind.name, kind.about))
        .collect();
    format!(
        "Provisioners:\n{provisioners}\nExamples:
  idlewise simulate logs/ --pool demo/linux-test --idle-timeout 2m
  idlewise simulate export/ --set SuspendTime=120
  idlewise simulate logs/ --max-tasks 1 --unlogged 3m
  idlewise simulate logs/ --what-if load=2 --what-if bootstrap=30s
  idlewise simulate logs/ --pool demo/linux-test --idle-timeout 2m --patch worker-pools.yml
  idlewise simulate workload.csv --bootstrap 90s --idle-timeout 5m --provisioner demand"
    )
}

impl SimulateArgs {
    pub fn run(self) -> Result<Exit, Error> {
        let what_if = self.what_if.iter().copied().reduce(WhatIf::and);
        if self.write_logs.is_some() && what_if.is_some_and(|world| world.load > Some(1.0)) {
            let why =
                "--write-logs cannot take a greater load, as its tasks have no ids of their own";
            return Err(Error::Usage(why.into()));
        }
        if self.patch.is_some() && self.candidate.0.is_empty() {
            let why = "--patch needs a setting to write, such as --idle-timeout 2m";
            return Err(Error::Usage(why.into()));
        }
        let original = self.patch.as_deref().map(Original::load).transpose()?;
        let dataset = self
            .selection
            .without_metrics()?
            .open_beside(self.patch.as_deref())?;
        dataset.check_settings(&self.candidate.0, |_| true)?;
        let ledger = dataset.ledger();
        let outcomes = self.selection.replay(&dataset, |history| {
            let simulated = dataset.fit(history).and_then(|fit| {
                let settings = fit.settings_with(&self.candidate.0)?;
                let (mut simulation, world) = Simulation::of(
                    history.name,
                    &fit,
                    dataset.wording(history),
                    &settings,
                    what_if,
                )?;
                let waste = dataset.waste(history, &ledger);
                if simulation.effect.is_some() && what_if.is_none() {
                    let on_nodes = dataset.on_nodes(history, &fit, &settings).transpose();
                    simulation.on_nodes = on_nodes.unwrap_or_else(|why| {
                        simulation.notes.push(why);
                        None
                    });
                }
                simulation.effect = simulation.effect.map(|effect| {
                    let price = waste.and_then(|waste| match waste.runs_on {
                        Some(_) => simulation.on_nodes.as_ref()?.price_of_pod(&effect),
                        None => waste.hourly_price,
                    });
                    effect.priced(price)
                });
                Ok((simulation, world, fit.as_run(&settings)))
            });
            Some(simulated.map_err(|why| format!("{} was not replayed. {why}", history.name)))
        })?;
        outcomes
            .iter()
            .filter_map(|outcome| outcome.as_ref().err())
            .for_each(|why| output::warning(why));
        let replays: Vec<(Simulation, Model, Settings)> = outcomes.into_iter().flatten().collect();
        if replays.is_empty() {
            return Err(Error::Failed("no pool could be replayed".into()));
        }
        if let Some(folder) = &self.write_logs {
            write_logs(folder, &dataset, &replays)?;
        }
        let pools: Vec<&Simulation> = replays.iter().map(|(simulation, ..)| simulation).collect();
        let blocks = pools
            .iter()
            .flat_map(|simulation| view::replay::simulation(simulation))
            .collect();
        let shown = Shown::new("pools", &pools, csv_headers::simulation(), blocks);
        let Some(original) = original else {
            return self.selection.show(shown, &dataset.inputs);
        };
        if let Some((pool, trap)) = pools
            .iter()
            .find_map(|one| Some((&one.pool, one.trap.as_ref()?)))
        {
            return Err(Error::Failed(format!(
                "no patch is written, as it would strand jobs in {pool}. {trap}"
            )));
        }
        let proposals: Vec<_> = pools.iter().map(|pool| pool.proposal()).collect();
        let effects: Vec<_> = pools
            .iter()
            .flat_map(|pool| view::replay::verdict(pool))
            .collect();
        original.show(&proposals, effects, shown, &self.selection, &dataset.inputs)
    }
}

fn write_logs(
    folder: &Path,
    dataset: &Dataset,
    replays: &[(Simulation, Model, Settings)],
) -> Result<(), Error> {
    let models: Vec<_> = replays
        .iter()
        .map(|(_, world, settings)| world.under(settings))
        .collect();
    let mut pools = Vec::new();
    for ((simulation, _, settings), model) in replays.iter().zip(&models) {
        pools.push(logs::Replayed {
            pool: &simulation.pool,
            software: catalog::in_replayed_logs(simulation.software, settings.provisioner),
            instance_types: model.classes(settings),
            names: &dataset.records.names,
            workload: &model.workload,
            journal: model.journal(settings, 0),
        });
    }
    output::make_folder(folder)?;
    let save = |name: &str, table| output::save(&folder.join(name), table);
    save("simulated-events.csv", logs::events_csv(&pools, true))?;
    save("simulated-launches.csv", logs::events_csv(&pools, false))?;
    save("simulated-runs.csv", logs::runs_csv(&pools))
}
