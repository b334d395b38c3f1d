//! `idlewise timeline`

use super::Exit;
use super::output::{Shown, unnest};
use super::selection::Selection;
use crate::Error;
use crate::render::{csv_headers, view};
use crate::waste::{LifeView, most_wasteful};

/// Show one instance's life phase by phase, or list the most wasteful lives
#[derive(clap::Args)]
#[command(after_help = "Examples:
  idlewise timeline logs/ --pool demo/win-test
  idlewise timeline logs/ --instance i-0123456789abcdef0")]
pub(super) struct TimelineArgs {
    /// The worker id to show; hardware has several lives under one
    #[arg(long, value_name = "ID")]
    instance: Option<String>,
    /// How many lives to list
    #[arg(
        long,
        value_name = "N",
        default_value_t = 10,
        conflicts_with = "instance",
        value_parser = clap::value_parser!(u32).range(1..)
    )]
    top: u32,
    #[command(flatten)]
    selection: Selection,
}

impl TimelineArgs {
    pub fn run(self) -> Result<Exit, Error> {
        let dataset = self.selection.without_metrics()?.open()?;
        let (histories, window) = (dataset.histories(), dataset.scope.window);
        let worst = most_wasteful(&histories, window, self.top as usize);
        if worst.is_empty() {
            return Err(dataset.nothing_found());
        }
        let Some(id) = &self.instance else {
            let blocks = view::lives::ranking(&worst);
            let shown = Shown::new("instances", &worst, csv_headers::instances(), blocks);
            return self.selection.show(shown, &dataset.inputs);
        };
        let lives = histories
            .iter()
            .flat_map(|history| history.lives_in(window).map(move |life| (history, life)));
        let named = lives.filter(|(history, life)| history.is_known_as(life, id));
        let lives: Vec<LifeView> = named
            .map(|(history, life)| LifeView::of(history, life, window))
            .collect();
        if lives.is_empty() {
            return Err(Error::Failed(format!(
                "no instance `{id}` was found. Ids are like `{}`; leave out --instance to list \
                 some",
                worst[0].worker_id
            )));
        }
        let mut shown = Shown::new(
            "instances",
            &lives,
            csv_headers::phases(),
            lives.iter().flat_map(view::lives::one).collect(),
        );
        shown.rows = Some(unnest(
            &shown.json["instances"],
            &["pool", "worker_id"],
            "phases",
        ));
        self.selection.show(shown, &dataset.inputs)
    }
}
