//! Tables that are laid out for the eye, with spaces between their cells.

use std::ops::Range;

use super::fault::{Fault, quoted};

/// Where the cells of a line lie.
pub(super) enum Alignment {
    /// The dashes under the header show the bytes of each column. Cells may be blank.
    Ruled(Vec<Range<usize>>),
    /// So many cells, none of them blank, with spaces between.
    Spaced(usize),
}

/// Whether this is only a line that is drawn across a table.
pub(super) fn is_rule(line: &str) -> bool {
    line.bytes().all(|byte| b"-+|: \t\r".contains(&byte)) && line.contains("--")
}

/// For a value that lost its end, and that must be told from others.
pub(crate) fn cut_short(column: &str, value: &str) -> Fault {
    Fault::File(format!(
        "{column} {} is cut short to fit its column: export it again with -P",
        quoted(value)
    ))
}

impl Alignment {
    /// Of a table with this header and this line under it.
    pub fn under(header: &str, next: &str) -> Alignment {
        if !is_rule(next) || !next.contains("- ") {
            return Alignment::Spaced(header.split_whitespace().count());
        }
        let places = next.trim_end().split(' ').scan(0, |start, dashes| {
            let place = *start..*start + dashes.len();
            *start = place.end + 1;
            Some(place)
        });
        Alignment::Ruled(places.filter(|place| !place.is_empty()).collect())
    }

    pub fn cells<'l>(&self, line: &'l str) -> Result<Vec<&'l str>, Fault> {
        let cells = match self {
            Alignment::Ruled(places) => ruled(line, places),
            // A time or a name may have a single space in it.
            Alignment::Spaced(width) => ["  ", " "]
                .map(|gap| {
                    line.split(gap)
                        .map(str::trim)
                        .filter(|cell| !cell.is_empty())
                        .collect::<Vec<_>>()
                })
                .into_iter()
                .find(|cells| cells.len() == *width),
        };
        cells.ok_or_else(|| {
            Fault::Line(
                "the row does not line up with the header: export it with tabs, commas or bars \
                 between its cells"
                    .into(),
            )
        })
    }

    /// Whether a value was too long for its column, which is marked by a plus at the end.
    pub fn is_cut(&self, place: usize, cell: &str) -> bool {
        matches!(self, Alignment::Ruled(places) if cell.ends_with('+') && cell.len() == places[place].len())
    }
}

fn ruled<'l>(line: &'l str, places: &[Range<usize>]) -> Option<Vec<&'l str>> {
    let within = |from: usize, to: usize| line.get(from.min(line.len())..to.min(line.len()));
    let mut cells = Vec::with_capacity(places.len());
    let mut before = 0;
    for (place, column) in places.iter().enumerate() {
        within(before, column.start).filter(|gap| gap.trim().is_empty())?;
        let is_last = place + 1 == places.len();
        cells.push(within(column.start, if is_last { line.len() } else { column.end })?.trim());
        before = column.end;
    }
    Some(cells)
}
