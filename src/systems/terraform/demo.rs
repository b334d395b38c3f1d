//! A made-up deployment of the module, and its exports.

use crate::demo::{DemoKit, POOL};
use crate::systems::{cloud, github};

pub(super) const KIT: DemoKit = DemoKit {
    config: ("runners.tfvars", TFVARS),
    read: super::tfvars::read,
    export: |pool, save| {
        github::demo::jobs(pool, |machine| format!("{POOL}-{}", machine.id), save)?;
        save(
            "cloudtrail.json",
            cloud::demo::cloudtrail(pool, super::GROUP_TAG),
        )
    },
};

const TFVARS: &str = r#"# Made-up runners.
runner_extra_labels             = ["demo"]
enable_organization_runners     = true
runners_maximum_count           = -1
minimum_running_time_in_minutes = 30
"#;
