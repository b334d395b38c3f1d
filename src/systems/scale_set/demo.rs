//! A made-up scale set, and its jobs.

use crate::demo::{DemoKit, POOL};

pub(super) const KIT: DemoKit = DemoKit {
    config: ("values.yaml", VALUES),
    read: super::values::FORMAT.read,
    export: |pool, save| {
        crate::systems::github::demo::jobs(
            pool,
            |pod| format!("{POOL}-{}-runner-{}", &pod.id[3..8], &pod.id[8..13]),
            save,
        )
    },
};

const VALUES: &str = "# A made-up scale set.
githubConfigUrl: https://github.example/demo
runnerScaleSetName: demo
minRunners: 4
";
