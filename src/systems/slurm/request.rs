//! A job's request, as lines of a batch script.

use crate::resources::JobShape;

/// `cores` and `memory_mib` are the whole job's. Slurm takes cores by task and memory by node.
pub(crate) fn lines(
    shape: JobShape,
    cores: u32,
    memory_mib: u64,
    limit_hours: Option<u64>,
) -> String {
    let JobShape { nodes, tasks } = shape;
    let per_node = (memory_mib * u64::from(tasks.div_ceil(nodes))).div_ceil(tasks.into());
    let options = [
        (nodes > 1).then(|| format!("nodes={nodes}")),
        (tasks > 1).then(|| format!("ntasks={tasks}")),
        Some(format!("cpus-per-task={}", cores.div_ceil(tasks))),
        Some(format!("mem={}M", per_node.next_multiple_of(64))),
        limit_hours.map(|hours| format!("time={hours}:00:00")),
    ];
    options
        .into_iter()
        .flatten()
        .map(|option| format!("#SBATCH --{option}\n"))
        .collect()
}
