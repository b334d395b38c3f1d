//! Joins builds to their requests, which may come in other files.

use crate::record::Run;

/// Gives Buildbot's builds their request's time and priority. A later try was ready when the one
/// before it ended.
pub(super) fn join_builds_to_requests(runs: &mut Vec<Run>) -> bool {
    let mut builds: Vec<Run> = runs
        .extract_if(.., |run| run.software == super::NAME && run.run.is_none())
        .collect();
    builds.sort_by_key(|run| (run.task, run.started));
    for of_request in builds.chunk_by(|a, b| a.task == b.task) {
        let (request, mut ready) = (of_request[0], of_request[0].scheduled);
        // A request that was merged into another has no build.
        for (earlier, build) in of_request
            .iter()
            .filter(|run| run.started.is_some())
            .enumerate()
        {
            let retries = u8::try_from(earlier).ok();
            runs.push(Run {
                scheduled: ready,
                run: (earlier as i64).try_into().ok(),
                retries,
                priority: build.priority.or(request.priority),
                ..*build
            });
            ready = build.resolved;
        }
    }
    !builds.is_empty()
}
