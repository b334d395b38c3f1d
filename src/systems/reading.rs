//! What the readers of several systems' exports have in common.

use serde_json::Value;

use crate::record::{Origin, Run};
use crate::source::column::Column;
use crate::source::fault::Fault;
use crate::source::row::intern;
use crate::source::sink::Sink;

/// Empty for any value that is no text.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn push_origin(
    run: &Run,
    pipeline: &str,
    repository: &str,
    workflow: &str,
    sink: &mut Sink<'_>,
) -> Result<(), Fault> {
    let pipeline = intern(pipeline, Column::PipelineId, sink)?;
    let repository = intern(repository, Column::Repository, sink)?;
    let workflow = intern(workflow, Column::Workflow, sink)?;
    let origin = Origin::of(run, pipeline, repository, workflow);
    sink.records.origins.push(origin);
    Ok(())
}
