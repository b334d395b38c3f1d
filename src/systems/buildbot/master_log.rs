//! The master's `twistd.log`, which alone shows when latent workers were launched, ready and
//! stopped.

use std::sync::LazyLock;

use regex::Regex;

use crate::error::pattern;
use crate::record::EventKind;
use crate::source::fault::Fault;
use crate::source::lines::LineFormat;
use crate::source::row::Machine;
use crate::source::sink::Sink;
use crate::source::tables::pool_of_host;

/// The message is matched from its start, as other lines quote the commands that builds run.
static LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^ (?<at> [^\[]* ) \s \[ [^\]]* \] \s
        (?: substantiating\ worker\ <.*\ worker='(?<asked>[^']+)'
          | Worker\ (?<ready>\S+)\ substantiated\ (?: \\o/ | \(already\ attached\) )
          | insubstantiating\ worker\ <\S+\ '(?<stopped>[^']+)'
          | Latent\ worker\ (?<listed>\S+)\ attached\ to\  )",
    )
});

/// A request is logged for every build, and a stop for every worker as the master ends, so these
/// are only raw material for [`lives`](super::lives). The last merely lists a name.
const KINDS: [(&str, EventKind); 4] = [
    ("asked", EventKind::Requested),
    ("ready", EventKind::Registered),
    ("stopped", EventKind::Removed),
    ("listed", EventKind::Stopped),
];

pub(super) struct MasterLog;

impl LineFormat for MasterLog {
    const NAME: &str = "Buildbot twistd.log";
    const SIGN: &str = r"(?m-u)^[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[ T][0-9:.]+ ?([-+][0-9:]{4,5}|Z)? \[(-\]|Broker,[0-9]|(buildbot|twisted)\.)";

    fn new() -> MasterLog {
        MasterLog
    }

    fn line(&mut self, line: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
        // Nearly all lines are of no use, and this test is far quicker than the pattern.
        let is_promising = line.contains("substantiat") || line.contains("Latent worker");
        let Some(found) = is_promising.then(|| LINE.captures(line)).flatten() else {
            return Ok(());
        };
        let Some((name, kind)) = KINDS
            .iter()
            .find_map(|&(group, kind)| Some((found.name(group)?.as_str(), kind)))
        else {
            return Ok(());
        };
        let at = sink.clock.parse(found["at"].trim())?;
        let machine = Machine {
            system: super::NAME,
            pool: pool_of_host(name),
            name,
        };
        machine.push_event(at, kind, sink)
    }
}
