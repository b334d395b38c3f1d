//! Advice as lines for `master.cfg`.

use super::knobs::{NEXT_WORKER, RUNNING_FIRST};
use crate::advice::{ConfigFile, Edit, Edited, Harmless, Snippet};

/// It is a Python program, so it is only recognised, and its lines are printed.
pub(super) const MASTER_CFG: ConfigFile = ConfigFile {
    name: "master.cfg",
    recognises: |text| text.contains("BuildmasterConfig"),
    check: |_| Ok(()),
    edit: |text, pools| {
        Edited::one_by_one(text, pools, |_, _, _| {
            Err("master.cfg is a program, in which no edit is sure to reach the right workers")
        })
    },
    harmless: Harmless {
        parts: "^$",
        hosts: None,
    },
};

/// Buildbot asks again, without that worker, if the one returned is busy with another builder.
const PREFER_RUNNING: &str = "\
# Above the builders:
import random

def prefer_running(builder, workers, request):
    up = [w for w in workers if getattr(w.worker, \"substantiated\", True)]
    return random.choice(up or workers) if workers else None

# In each BuilderConfig:
nextWorker=prefer_running,
";

pub(super) fn snippet(edits: &[Edit]) -> Snippet {
    let lines =
        |Edit { knob, value, .. }: &Edit| match (knob.is_same_as(&NEXT_WORKER), value.as_str()) {
            (true, RUNNING_FIRST) => PREFER_RUNNING.to_owned(),
            (true, _) => "# In each BuilderConfig:\nnextWorker=None,\n".to_owned(),
            (false, _) => format!(
                "# In each latent worker's arguments:\n{}={value},\n",
                knob.key
            ),
        };
    Snippet::new(
        "master.cfg",
        "python",
        edits.iter().map(lines).collect::<Vec<_>>().join("\n"),
    )
}
