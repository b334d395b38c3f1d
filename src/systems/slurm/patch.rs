//! Advice as lines for `slurm.conf`, and as an edit of it.

use super::conf::SLURM_CONF;
use super::conf_syntax::{self, ConfLine};
use crate::advice::{ConfigFile, Edit, Edited, Snippet};

pub(super) const FILE: ConfigFile = ConfigFile {
    name: SLURM_CONF.name,
    recognises: SLURM_CONF.recognises,
    check: |text| (SLURM_CONF.read)(text).map(drop),
    edit: |text, pools| Edited::one_by_one(text, pools, set),
};

pub(super) fn snippet(edits: &[Edit]) -> Snippet {
    let line = |edit: &Edit| format!("{}={}\n", edit.knob.key, edit.value);
    let place = "slurm.conf, at the end of the partition's PartitionName line (Slurm 21.08 and \
                 later), or on a line of its own for every partition; then run `scontrol \
                 reconfigure`";
    Snippet::new(place, "ini", edits.iter().map(line).collect())
}

fn set(text: &str, pool: &str, edit: &Edit) -> Result<String, &'static str> {
    crate::record::members(pool).try_fold(text.to_owned(), |text, partition| {
        set_partition(text, partition, edit)
    })
}

/// On the partition's own line; or, in a cluster of that one partition, where the value is written
/// already.
fn set_partition(
    mut text: String,
    partition: &str,
    Edit { knob, value, .. }: &Edit,
) -> Result<String, &'static str> {
    let lines = conf_syntax::lines(&text);
    let partitions: Vec<&ConfLine<'_>> = lines
        .iter()
        .filter(|line| line.names("PartitionName").is_some())
        .collect();
    let own = partitions
        .iter()
        .rfind(|line| line.names("PartitionName") == Some(partition))
        .ok_or("the file does not define it")?;
    let is_alone = partitions.len() == 1 && !conf_syntax::has_includes(&text);
    let global = lines
        .iter()
        .filter(|line| is_alone && line.is_global())
        .rev()
        .find_map(|line| line.get(knob.key));
    match own.get(knob.key).or(global).map(|pair| pair.place.clone()) {
        Some(place) => text.replace_range(place, value),
        None => {
            let end = own.pairs.last().map_or(0, |pair| pair.place.end);
            text.insert_str(end, &format!(" {}={value}", knob.key));
        }
    }
    Ok(text)
}
