//! `sacctmgr show event`, with `-P` or in columns: each spell in which a node was powered down.

use std::ops::Range;

use super::power::push_power_event;
use crate::record::EventKind;
use crate::source::column::Column::{self, Own, State};
use crate::source::column::OwnColumn;
use crate::source::fault::{Fault, quoted};
use crate::source::lines::LineFormat;
use crate::source::row::{Cell, Row, missing};
use crate::source::sink::Sink;
use crate::source::tables::TableFormat;

const NODE: Column = Own(&OwnColumn(&["node_name"]));
const FROM: Column = Own(&OwnColumn(&["time_start"]));
const UNTIL: Column = Own(&OwnColumn(&["time_end"]));
const WHY: Column = Own(&OwnColumn(&["reason"]));

pub(super) const TABLE: TableFormat = TableFormat {
    own_columns: &[NODE, FROM, UNTIL, WHY],
    has_bare_cells: true,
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
    if node.ends_with('+') {
        return Err(Fault::File(format!(
            "the node name {} is cut short: export it again with -P",
            quoted(&node)
        )));
    }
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

/// Without `-P`, the dashes under the header show where each column lies.
#[derive(Default)]
pub(super) struct InColumns {
    header: String,
    columns: Vec<(Column, Range<usize>)>,
}

impl LineFormat for InColumns {
    const NAME: &str = TABLE.format;
    const SIGN: &str = r"(?im)^[ A-Z]*Node ?Name +Time ?Start +Time ?End .*\n\s*-+ -+";

    fn new() -> InColumns {
        InColumns::default()
    }

    fn line(&mut self, line: &str, sink: &mut Sink<'_>) -> Result<(), Fault> {
        fn within<'t>(text: &'t str, place: &Range<usize>) -> &'t str {
            text.get(place.start.min(text.len())..place.end.min(text.len()))
                .unwrap_or_default()
        }
        if line
            .replace(' ', "")
            .to_lowercase()
            .contains("timestarttimeend")
        {
            self.header = line.to_owned();
        } else if line.trim_start().starts_with("--") {
            let places = line.split(' ').scan(0, |start, dashes| {
                Some(*start..std::mem::replace(start, *start + dashes.len() + 1) + dashes.len())
            });
            let named = |place: Range<usize>| {
                let title = within(&self.header, &place).replace(' ', "");
                let is_titled =
                    |column: &Column| column.name().replace('_', "").eq_ignore_ascii_case(&title);
                Some((
                    [NODE, FROM, UNTIL, WHY, State]
                        .into_iter()
                        .find(is_titled)?,
                    place,
                ))
            };
            self.columns = places.filter_map(named).collect();
        } else {
            let cells: Vec<_> = self
                .columns
                .iter()
                .map(|(column, place)| (*column, Cell::text(within(line, place))))
                .collect();
            event(&Row::new(&cells), sink)?;
        }
        Ok(())
    }
}
