//! Adds the parameters of Buildkite's stacks to what `collect aws` fetches.

use serde::{Deserialize, Serialize};

use crate::collect::{Collection, Failure, Service};
use crate::systems::buildkite::{parameters, version};
use crate::systems::cloud::collect::{self as aws, Region};

pub(in crate::systems::buildkite) const SERVICE: Service = Service {
    collect,
    ..aws::SERVICE
};

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Stacks {
    stacks: Vec<Stack>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Stack {
    stack_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    #[serde(default)]
    parameters: Vec<Parameter>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Parameter {
    parameter_key: String,
    parameter_value: Option<String>,
}

fn collect(run: &Collection<'_>) -> Result<(), Failure> {
    if !aws::wants(run, aws::STACKS) {
        return Ok(());
    }
    for region in Region::all(run)? {
        let name = format!("{}/stacks.json", region.folder);
        let mut stacks = Vec::new();
        let listed = region.pages(
            ["cloudformation", "describe-stacks"],
            &[],
            |page: Stacks| {
                stacks.extend(page.stacks.into_iter().filter_map(settings_of));
                Ok(())
            },
        );
        stacks.sort_by(|a, b| a.stack_name.cmp(&b.stack_name));
        // Last night's file would pass for today's settings.
        match listed.is_err() || stacks.is_empty() {
            true => run.remove(&name)?,
            false => run.save(&name, &Stacks { stacks })?,
        }
        listed.or_else(|failure| run.give_up_on(&name, failure))?;
    }
    Ok(())
}

/// `None` for a stack of anything else. Its other parameters can hold the agents' token.
fn settings_of(mut stack: Stack) -> Option<Stack> {
    stack.description = stack.description.as_deref().and_then(version::only_release);
    stack
        .parameters
        .retain(|one| parameters::is_read(&one.parameter_key));
    stack
        .parameters
        .sort_by(|a, b| a.parameter_key.cmp(&b.parameter_key));
    let has_queue = stack
        .parameters
        .iter()
        .any(|one| one.parameter_key == parameters::QUEUE);
    has_queue.then_some(stack)
}
