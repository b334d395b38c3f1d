//! A job's request, as lines of a batch script.

pub(crate) fn lines(cores: u32, memory_mib: u64, limit_hours: Option<u64>) -> String {
    let time = limit_hours.map(|hours| format!("#SBATCH --time={hours}:00:00\n"));
    format!(
        "#SBATCH --cpus-per-task={cores}\n#SBATCH --mem={memory_mib}M\n{}",
        time.unwrap_or_default()
    )
}
