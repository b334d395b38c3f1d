//! `sacctmgr show event`, with `-P` or in columns: each spell in which a node was powered down.

use super::power::push_power_event;
use crate::record::EventKind;
use crate::source::column::Column::{self, Own, State};
use crate::source::column::OwnColumn;
use crate::source::fault::Fault;
use crate::source::row::{Row, missing};
use crate::source::sink::Sink;
use crate::source::tables::TableFormat;

const NODE: Column = Own(&OwnColumn(&["node_name"]));
const FROM: Column = Own(&OwnColumn(&["time_start"]));
const UNTIL: Column = Own(&OwnColumn(&["time_end"]));
const WHY: Column = Own(&OwnColumn(&["reason"]));

pub(super) const TABLE: TableFormat = TableFormat {
    own_columns: &[NODE, FROM, UNTIL, WHY],
    has_bare_cells: true,
    may_be_cut: &[WHY, State, Column::User],
    ..TableFormat::new(
        "sacctmgr events",
        &[&[NODE], &[FROM], &[UNTIL], &[WHY]],
        event,
    )
};

/// A node is powered down from `SuspendTimeout` after its stop until its next launch.
fn event(row: &Row<'_>, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let is_asleep = row.text(WHY).to_lowercase().starts_with("powered down");
    // `~` also marks one that is off for a fault. The end of that spell is a repair, and no launch.
    if !row.has(NODE) || !is_asleep && !row.text(State).contains('~') {
        return sink.pass_over();
    }
    let node = row.text(NODE);
    let from = row.time(FROM, sink)?.ok_or_else(|| missing(FROM))?;
    let until = if row.text(UNTIL).eq_ignore_ascii_case("unknown") {
        None
    } else {
        row.time(UNTIL, sink)?
    };
    push_power_event(from, EventKind::Stopped, &node, sink)?;
    until.filter(|_| is_asleep).map_or(Ok(()), |until| {
        push_power_event(until, EventKind::Requested, &node, sink)
    })
}
