//! Which scaler a stack runs, as far as its rule depends on that.

/// The first scaler that asks for one more instance while most agents are silent.
const REPLACES_SILENT: Release = [1, 9, 9];
/// The first scaler that keeps its buffer only while there is work.
const SCALES_BUFFER: Release = [1, 9, 3];
/// From this release, the stack names its scaler itself: 1.10.0 or later.
const FIXES_SCALER: Release = [6, 52, 0];

/// The parameter by which earlier stacks choose their scaler.
pub(super) const PARAMETER: &str = "BuildkiteAgentScalerVersion";
const DESCRIPTION: &str = "Buildkite stack ";

type Release = [u32; 3];

#[derive(Clone, Copy)]
pub(super) struct Scaler {
    pub replaces_silent: bool,
    pub has_fixed_buffer: Option<bool>,
}

impl Scaler {
    /// From the value of [`PARAMETER`], or else the description that CloudFormation has of the stack.
    pub fn of(parameter: Option<&str>, description: Option<&str>) -> Option<Scaler> {
        let named = parameter.and_then(release).map(|scaler| Scaler {
            replaces_silent: scaler >= REPLACES_SILENT,
            has_fixed_buffer: Some(scaler < SCALES_BUFFER),
        });
        // No earlier stack chose a scaler after 1.9.8 by default.
        let by_default = description.and_then(of_stack).map(|stack| Scaler {
            replaces_silent: stack >= FIXES_SCALER,
            has_fixed_buffer: (stack >= FIXES_SCALER).then_some(false),
        });
        named.or(by_default)
    }
}

/// A description with nothing in it but the stack's release.
#[cfg(feature = "collect")]
pub(super) fn only_release(description: &str) -> Option<String> {
    let [major, minor, patch] = of_stack(description)?;
    Some(format!("{DESCRIPTION}v{major}.{minor}.{patch}"))
}

/// The release in a description such as `Buildkite stack v6.52.0`.
fn of_stack(description: &str) -> Option<Release> {
    release(description.strip_prefix(DESCRIPTION)?)
}

/// A build between two releases, such as `v6.52.0-3-g1a2b3c4`, counts as the earlier.
fn release(text: &str) -> Option<Release> {
    let numbers = text.trim().trim_start_matches('v').split('-').next()?;
    let numbers: Option<Vec<u32>> = numbers.split('.').map(|part| part.parse().ok()).collect();
    numbers?.try_into().ok()
}
