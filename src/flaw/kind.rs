//! The kinds of flaw.

use serde::{Deserialize, Serialize};

use super::Spoil::{Advice, IdleTime, Machines, Money, Overhead, Waits, Workload};
use super::Spoils;

/// These names are part of the store's format and of `report.json`'s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FlawKind {
    // What a reader finds in one input.
    UnreadableRows,
    /// A service's refusal was saved in place of a page.
    ServiceError,
    /// The export says that there is more.
    PartialExport,
    /// `collect` has yet to fetch some time.
    Gap,
    /// A file is cut short, damaged or not there.
    UnreadFile,
    /// A file failed its checksum, so even the rows that it gave may be wrong.
    GarbledFile,
    CoarseTimes,
    /// A log was recognised, and gave nothing.
    EmptyLog,
    /// A store lost rows to damage.
    LostRows,
    /// It may be nothing, and is only worth a look.
    Oddity,

    // What only the records together show.
    /// Runs took place that no pool can be given.
    UnplacedRuns,
    /// So were machines launched.
    UnplacedMachines,
    /// Machines were paid for at a time or a price that no record gives.
    UnpricedHours,
    /// Two things have one name or id.
    SharedNames,
    Hole,
    StrayTimes,
    SkewedClocks,
    /// One export shows work that another lacks.
    MissingJobs,
    /// Lives whose launch or stop is not on record.
    MissingEnds,
    UnknownHours,

    // What stands in the way of a replay.
    MissingFact,
    /// The config file turns on something that the replay lacks.
    Unmodelled,
    ShortHistory,
    SettingsChanged,
    ReplayMisses,
}

impl FlawKind {
    /// The most that it can spoil. A reader narrows that to what its file holds.
    pub fn spoils(self) -> Spoils {
        use FlawKind::*;
        match self {
            UnreadableRows | ServiceError | PartialExport | Gap | UnreadFile | GarbledFile
            | CoarseTimes | LostRows | SharedNames | StrayTimes => Spoils::ALL,
            // Work and machines are missing alike, so a replay of the rest is still of this pool.
            Hole => Spoils::ALL.without(Spoils::of([Advice])),
            UnplacedRuns => Spoils::of([Workload, IdleTime, Overhead, Advice]),
            // The replay's own check shows whether they were this pool's.
            UnplacedMachines => Spoils::of([Machines, IdleTime, Overhead, Money]),
            UnpricedHours => Spoils::of([Money]),
            MissingJobs => Spoils::of([Workload, Waits, Advice]),
            MissingEnds | UnknownHours => Spoils::of([Overhead, Advice]),
            MissingFact | Unmodelled | ShortHistory | SettingsChanged | ReplayMisses => {
                Spoils::of([Advice])
            }
            EmptyLog | Oddity | SkewedClocks => Spoils::NONE,
        }
    }

    pub fn is_of_an_input(self) -> bool {
        self <= FlawKind::Oddity
    }

    /// Whether records are only missing, so that a count of the others is a lower bound.
    pub fn leaves_a_bound(self) -> bool {
        !matches!(
            self,
            FlawKind::GarbledFile
                | FlawKind::CoarseTimes
                | FlawKind::SharedNames
                | FlawKind::MissingFact
        )
    }
}
