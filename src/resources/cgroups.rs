//! Reads the CPU time and memory of the cgroups under a root, in v1 or v2. It changes nothing.

use std::fs;
use std::path::{Path, PathBuf};

/// One cgroup, with all that is nested in it.
pub(crate) struct Counters {
    pub cgroup: String,
    /// Absent for a v1 cgroup that is only in the memory tree.
    pub cpu_seconds: Option<f64>,
    /// Process memory. Page cache is left out, as it grows to fill any limit.
    pub rss_bytes: u64,
    pub swap_bytes: u64,
}

/// The folders whose children are the jobs. v1 has a tree for each controller.
pub(crate) enum Root {
    Unified(PathBuf),
    Split { cpu: PathBuf, memory: PathBuf },
}

/// Stat files are `key value` lines, in no fixed order.
fn stat(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| {
        line.strip_prefix(key)?
            .strip_prefix(' ')?
            .trim()
            .parse()
            .ok()
    })
}

impl Root {
    /// `path` is a folder of the v2 tree, or of v1's `memory` or `cpuacct` tree.
    pub fn find(path: &Path) -> Result<Root, String> {
        if path.join("cgroup.controllers").exists() {
            return Ok(Root::Unified(path.to_owned()));
        }
        // The same place under each sibling of the controller's own folder.
        let twin =
            |file: &str| {
                let mut trees = path.ancestors().skip(1).zip(path.ancestors()).flat_map(
                    |(mount, controller)| {
                        let below = path.strip_prefix(controller).unwrap_or(path);
                        ["memory", "cpuacct", "cpu,cpuacct"]
                            .map(|name| mount.join(name).join(below))
                    },
                );
                trees.find(|folder| folder.join(file).exists())
            };
        twin("cpuacct.usage")
            .zip(twin("memory.stat"))
            .map(|(cpu, memory)| Root::Split { cpu, memory })
            .ok_or_else(|| {
                format!(
                    "{}: is no cgroup. Give the jobs' parent, such as \
                     /sys/fs/cgroup/system.slice/htcondor or \
                     /sys/fs/cgroup/system.slice/slurmstepd.scope",
                    path.display()
                )
            })
    }

    /// In order of name. A cgroup that vanishes while it is read is left out.
    pub fn read(&self) -> Vec<Counters> {
        let (Root::Unified(parent) | Root::Split { memory: parent, .. }) = self;
        let children = fs::read_dir(parent)
            .into_iter()
            .flatten()
            .flatten()
            // Slurm keeps its own daemons in `system`, beside the jobs.
            .filter(|child| child.path().is_dir() && child.file_name() != "system");
        let mut readings: Vec<Counters> = children
            .filter_map(|child| self.read_one(child.file_name().into_string().ok()?))
            .collect();
        readings.sort_by(|a, b| a.cgroup.cmp(&b.cgroup));
        readings
    }

    fn read_one(&self, cgroup: String) -> Option<Counters> {
        let text = |tree: &Path, file: &str| fs::read_to_string(tree.join(&cgroup).join(file)).ok();
        let number = |tree: &Path, file: &str| text(tree, file)?.trim().parse::<u64>().ok();
        // Swap is absent where it is not accounted.
        let (cpu_seconds, rss_bytes, swap_bytes) = match self {
            Root::Unified(tree) => {
                let swap = number(tree, "memory.swap.current");
                let memory = text(tree, "memory.stat")?;
                let rss =
                    stat(&memory, "anon")?.saturating_add(stat(&memory, "shmem").unwrap_or(0));
                (
                    Some(stat(&text(tree, "cpu.stat")?, "usage_usec")? as f64 / 1e6),
                    rss,
                    swap.unwrap_or(0),
                )
            }
            Root::Split { cpu, memory } => {
                let memory = text(memory, "memory.stat")?;
                (
                    number(cpu, "cpuacct.usage").map(|nanoseconds| nanoseconds as f64 / 1e9),
                    stat(&memory, "total_rss")?,
                    stat(&memory, "total_swap").unwrap_or(0),
                )
            }
        };
        Some(Counters {
            cgroup,
            cpu_seconds,
            rss_bytes,
            swap_bytes,
        })
    }
}
