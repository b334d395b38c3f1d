//! `idlewise compare`

use super::Exit;
use super::output::Shown;
use super::selection::{Selection, Start, moment};
use crate::Error;
use crate::advice::{Comparison, Division};
use crate::record::{Time, Window};
use crate::render::{csv_headers, view};

/// Say why one period differs from another, and whether a change of settings delivered
#[derive(clap::Args)]
#[command(after_help = "Examples:
  idlewise compare store/ --pool demo/linux-test --since 14d
  idlewise compare store/ --at 2025-03-05T09:30:00Z
  idlewise compare store/ --since 2025-03-11 --until 2025-03-12 --against 2025-03-04")]
pub(super) struct CompareArgs {
    /// Where the later period begins [default: at a change of settings, or else a week before the
    /// end]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    at: Option<Time>,
    /// Set the time from --since to --until against as long a time that begins here
    #[arg(long, value_name = "TIME", value_parser = moment, requires = "since", conflicts_with = "at")]
    against: Option<Time>,
    #[command(flatten)]
    selection: Selection,
}

impl CompareArgs {
    pub fn run(mut self) -> Result<Exit, Error> {
        let later = self.selection.since.map(|start| start.at);
        if let Some((at, later)) = self.against.zip(later) {
            if at >= later {
                return Err(Error::Usage(format!(
                    "--against must be before --since, and {at} is not before {later}: swap them"
                )));
            }
            self.selection.since = Some(Start { at, now: None });
        }
        let dataset = self.selection.without_metrics()?.open()?;
        let period = dataset.period().clip(dataset.recorded_days());
        let division = match (self.at, self.against.zip(later)) {
            (_, Some((earlier, later))) => {
                let after = Window::new(later, period.until);
                let before = after
                    .earlier_by(later - earlier)
                    .clip(Window::new(period.since, later));
                Division::Windows { before, after }
            }
            (Some(at), _) => Division::At(at),
            _ => Division::Found,
        };
        let pools = self.selection.replay(&dataset, |history| {
            Some(Comparison::of(
                history,
                &dataset.fitter(history),
                dataset.scope.window,
                period,
                division,
            ))
        })?;
        let currency = dataset.config.currency.as_deref();
        let blocks = view::comparison::all(&pools, currency);
        let shown = Shown::new("pools", &pools, csv_headers::comparison(), blocks);
        self.selection.show(shown, &dataset.inputs)
    }
}
