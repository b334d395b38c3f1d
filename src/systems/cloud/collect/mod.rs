//! Fetches AWS's records of machines through the `aws` program, which knows every kind of credential.

mod activities;
mod program;
mod trail;

pub(in crate::systems) use program::Region;

use crate::collect::{Collection, Failure, Flag, Service};

const CLOUDTRAIL: &str = "cloudtrail";
const ACTIVITIES: &str = "activities";
pub(in crate::systems) const STACKS: &str = "stacks";

pub(in crate::systems) const SERVICE: Service = Service {
    name: "aws",
    about: "EC2's launches and terminations, and the parameters of Buildkite's stacks",
    access: "It runs the `aws` program, of January 2026 or later, with that program's credentials. They need \
             cloudtrail:LookupEvents, autoscaling:DescribeScalingActivities and cloudformation:DescribeStacks, \
             each for its own part.",
    flags: &[
        Flag::new(
            "region",
            "NAME",
            "A region that the machines run in (repeatable) [default: that of `aws`]",
        ),
        Flag {
            choices: &[CLOUDTRAIL, ACTIVITIES, STACKS],
            ..Flag::new("only", "PART", "Fetch only these parts")
        },
    ],
    needs: &[],
    collect,
};

pub(in crate::systems) fn wants(run: &Collection<'_>, part: &str) -> bool {
    run.values("only").is_empty() || run.values("only").iter().any(|wanted| wanted == part)
}

fn collect(run: &Collection<'_>) -> Result<(), Failure> {
    let regions = Region::all(run)?;
    if wants(run, ACTIVITIES) {
        activities::collect(run, &regions)?;
    }
    if wants(run, CLOUDTRAIL) {
        trail::collect(run, &regions)?;
    }
    Ok(())
}
