//! The instances of one replay. Memory follows those that are up, and not all that ever were.

use std::ops::{Index, IndexMut};

use super::agenda::InstanceId;
use super::fleet::Instance;

/// Neighbours in order of launch are kept together, and forgotten once all of them have stopped.
const BATCH: usize = 256;

pub(super) struct Instances {
    batches: Vec<Batch>,
    /// The room of batches that were forgotten.
    spares: Vec<Vec<Instance>>,
    count: usize,
    /// It stands for any that is forgotten.
    stopped: Instance,
}

struct Batch {
    instances: Vec<Instance>,
    stops: usize,
}

impl Instances {
    pub fn new() -> Instances {
        Instances {
            batches: Vec::new(),
            spares: Vec::new(),
            count: 0,
            stopped: Instance {
                is_stopped: true,
                ..Instance::default()
            },
        }
    }

    /// Of all that were launched.
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline(always)]
    pub fn add(&mut self, instance: Instance) -> InstanceId {
        if self.count.is_multiple_of(BATCH) {
            let spare = self.spares.pop();
            self.batches.push(Batch {
                instances: spare.unwrap_or_else(|| Vec::with_capacity(BATCH)),
                stops: 0,
            });
        }
        self.batches[self.count / BATCH].instances.push(instance);
        self.count += 1;
        InstanceId(self.count as u32 - 1)
    }

    /// From here on, only that it has stopped may be asked of it.
    pub fn forget(&mut self, id: InstanceId) {
        let batch = &mut self.batches[id.0 as usize / BATCH];
        batch.stops += 1;
        if batch.stops == BATCH {
            batch.instances.clear();
            self.spares.push(std::mem::take(&mut batch.instances));
        }
    }
}

impl Index<InstanceId> for Instances {
    type Output = Instance;

    #[inline(always)]
    fn index(&self, InstanceId(id): InstanceId) -> &Instance {
        let batch = &self.batches[id as usize / BATCH].instances;
        batch.get(id as usize % BATCH).unwrap_or(&self.stopped)
    }
}

impl IndexMut<InstanceId> for Instances {
    #[inline(always)]
    fn index_mut(&mut self, InstanceId(id): InstanceId) -> &mut Instance {
        let batch = &mut self.batches[id as usize / BATCH].instances;
        batch
            .get_mut(id as usize % BATCH)
            .unwrap_or(&mut self.stopped)
    }
}
