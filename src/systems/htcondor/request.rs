//! A job's request, as lines of a submit file.

use crate::resources::JobShape;

pub(super) fn lines(_: JobShape, cores: u32, memory_mib: u64, limit_hours: Option<u64>) -> String {
    let removal = limit_hours.map(|hours| {
        format!(
            "periodic_remove = JobStatus == 2 && time() - JobCurrentStartDate > {hours} * 3600\n"
        )
    });
    format!(
        "request_cpus = {cores}\nrequest_memory = {memory_mib}\n{}",
        removal.unwrap_or_default()
    )
}
