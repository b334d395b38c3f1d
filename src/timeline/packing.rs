//! A pool whose tasks share machines by what they request, as pods share nodes.

use super::{History, Life, Stint};
use crate::record::{Quantities, Run, Span, Time};

/// What a replay needs to pack tasks onto machines.
#[derive(Clone, Debug, Default)]
pub(crate) struct Packing {
    /// The commonest first. There is at least one.
    pub sizes: Vec<NodeSize>,
    /// What each machine's own agents request.
    pub reserved: Quantities,
    /// Each that some task makes, the commonest first. A task's lane is its place among them.
    pub requests: Vec<Quantities>,
    /// How many stand-ins keep room for tasks to come, and what each requests.
    pub placeholders: (u32, Quantities),
    /// When the same autoscaler launched for other pools, in order.
    pub other_launches: Vec<Time>,
    /// The longest of the jobs that may be evicted as they run.
    pub longest_evictable: Span,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct NodeSize {
    pub allocatable: Quantities,
    /// What an hour of it costs, where one of the pool's mean machine costs 1.
    pub weight: f64,
}

/// What the records show of such a pool.
#[derive(Clone, Debug, Default)]
pub(crate) struct Occupancy {
    /// Absent where the requests, or the sizes of the machines, are not on record.
    pub packing: Option<Packing>,
    /// For each life.
    pub allocatable: Vec<Quantities>,
    /// For each run.
    pub tenants: Vec<Tenant>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tenant {
    pub requests: Quantities,
    pub lane: u16,
    /// When it was given its machine.
    pub bound: Option<Time>,
    /// It is meant to run for ever, and is started again elsewhere if it is moved.
    pub is_service: bool,
    /// Whether the autoscaler may end it to free its machine; `None` if that is not known.
    pub is_evictable: Option<bool>,
    pub was_evicted: bool,
}

impl Packing {
    /// On one machine, however little they request.
    pub const MOST_TASKS: u32 = 110;
    /// Of machines that each hold this many like tasks.
    pub fn of_slots(slots: u32) -> Packing {
        let one = Quantities::of([1000, 1000, 0]);
        let size = NodeSize {
            allocatable: one.times(slots.into()),
            weight: 1.0,
        };
        Packing {
            sizes: vec![size],
            requests: vec![one],
            ..Packing::default()
        }
    }

    /// What a machine of this size leaves for tasks.
    pub fn room(&self, size: usize) -> Quantities {
        self.sizes[size].allocatable - self.reserved
    }

    pub fn request(&self, lane: u16) -> Quantities {
        let own = self.requests.get(usize::from(lane));
        own.or(self.requests.first()).copied().unwrap_or_default()
    }

    /// Whether some size of machine has room for it.
    pub fn holds(&self, request: Quantities) -> bool {
        (0..self.sizes.len()).any(|size| request.fits_in(self.room(size)))
    }
}

impl History<'_> {
    pub fn packing(&self) -> Option<&Packing> {
        self.occupancy.as_ref()?.packing.as_ref()
    }

    /// `run` must be one of its own.
    pub fn tenant(&self, run: &Run) -> Option<&Tenant> {
        let place = self.runs.element_offset(run)?;
        self.occupancy.as_ref()?.tenants.get(place)
    }

    pub fn tenant_of(&self, life: &Life, stint: &Stint) -> Option<&Tenant> {
        self.tenant(self.run_of(life, stint)?)
    }
}
