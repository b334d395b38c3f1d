//! `idlewise demo`

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;

use super::{Exit, output, report};
use crate::Error;
use crate::catalog::{self, PARTS};
use crate::demo::{self, DemoSize};

/// Make up a small fleet's logs, and write their report
#[derive(clap::Args)]
#[command(after_help = "Examples:
  idlewise demo
  idlewise demo my-stack --system buildkite
  idlewise demo big --days 30 --scale 20 --chatter 10 --archives-only --no-report")]
pub(super) struct DemoArgs {
    /// The folder to write fleet/, idlewise.toml and report/ into
    #[arg(value_name = "DIR", default_value = "idlewise-demo")]
    folder: PathBuf,
    /// Write only the logs
    #[arg(long)]
    no_report: bool,
    /// Make up one pool of this system, with its own exports and config file, in place of three
    /// Taskcluster pools
    #[arg(long, value_parser = PossibleValuesParser::new(with_demos()), conflicts_with_all = ["chatter", "archives_only"])]
    system: Option<String>,
    /// Days of history [default: 4, or 14 with --system]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=366))]
    days: Option<u32>,
    /// How many times the usual load
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    scale: u32,
    /// Another seed gives another fleet of the same kind
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// Unrelated lines in the Papertrail archives for each event
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(..=100))]
    chatter: u32,
    /// Write every pool as hourly Papertrail archives, and nothing else, as for a benchmark
    #[arg(long)]
    archives_only: bool,
}

fn with_demos() -> impl Iterator<Item = &'static str> {
    catalog::ALL
        .iter()
        .filter(|system| system.demo.is_some())
        .map(|system| system.name.0.name)
}

impl DemoArgs {
    pub fn run(self) -> Result<Exit, Error> {
        let (fleet, config) = (self.folder.join("fleet"), self.folder.join("idlewise.toml"));
        if let Some(taken) = [&fleet, &config].into_iter().find(|path| path.exists()) {
            return Err(Error::Usage(format!(
                "{} exists already: remove it, or give another folder",
                taken.display()
            )));
        }
        let system = catalog::ALL
            .iter()
            .find(|system| self.system.as_deref() == Some(system.name.0.name));
        let kit = system.and_then(|system| Some((system, system.demo.as_ref()?)));
        let days = self.days.unwrap_or(if kit.is_some() { 14 } else { 4 });
        if days * self.scale > 5000 {
            return Err(Error::Usage(
                "--days times --scale is over the limit of 5000, about 10 million tasks".into(),
            ));
        }
        let size = DemoSize {
            days,
            scale: self.scale,
            seed: self.seed,
            chatter: self.chatter,
            archives_only: self.archives_only,
        };
        let (written, prices) = match kit {
            Some((system, kit)) => (
                demo::pipelines::write(
                    &fleet,
                    system.name,
                    system.model.usual_provisioner(),
                    kit,
                    &size,
                ),
                demo::pipelines::PRICES,
            ),
            None => (demo::write(&fleet, &size, &PARTS), demo::CONFIG),
        };
        written.map_err(output::unwritable(&fleet))?;
        output::save(&config, prices)?;
        output::note(&format!(
            "Wrote the logs of a made-up fleet to {}, and made-up prices to {}.",
            fleet.display(),
            config.display()
        ));
        if self.no_report {
            return Ok(Exit::Done);
        }
        let mut report = report::ReportArgs::default();
        report.out = self.folder.join("report");
        report.selection.reading.inputs = vec![fleet];
        report.selection.reading.config = Some(config);
        report.run()
    }
}
