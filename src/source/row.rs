//! One row of any table, whatever held it, and the typed values in it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::clock::Clock;
use super::column::Column;
use super::fault::{Fault, quoted};
use super::sink::Sink;
use super::{Loss, LossSize};
use crate::error::pattern;
use crate::record::{
    Event, EventKind, Name, PoolId, Span, SystemName, Time, WorkerId, currency_named, currency_of,
};

/// Longer than any real id, pool or label.
const LONGEST_NAME: usize = 1024;

#[derive(Clone, Debug, Default)]
pub(crate) enum Cell<'a> {
    #[default]
    Empty,
    Text(Cow<'a, str>),
    Integer(i64),
    Float(f64),
    Time(Time),
}

impl<'a> Cell<'a> {
    /// Text without the spaces round it. The usual spellings of "nothing" are empty.
    #[inline(always)]
    pub fn text(text: &'a str) -> Cell<'a> {
        match text.trim_ascii() {
            "" | "null" | "NULL" | "Null" | "None" | "NaN" | "NaT" | "NA" | "N/A" | "n/a"
            | "#N/A" | "\\N" | "-" => Cell::Empty,
            text => Cell::Text(text.into()),
        }
    }

    pub fn json(value: &'a serde_json::Value) -> Cell<'a> {
        use serde_json::Value;
        match value {
            Value::String(text) => Cell::text(text),
            Value::Bool(flag) => Cell::Integer((*flag).into()),
            Value::Number(number) if number.is_f64() => {
                number.as_f64().map_or(Cell::Empty, Cell::Float)
            }
            Value::Number(number) => number
                .as_i64()
                .map_or_else(|| Cell::Text(number.to_string().into()), Cell::Integer),
            _ => Cell::Empty,
        }
    }

    /// The number that it holds or spells.
    pub fn number(&self) -> Option<f64> {
        match self {
            Cell::Integer(number) => Some(*number as f64),
            Cell::Float(number) => number.is_finite().then_some(*number),
            Cell::Text(text) => number(text).ok(),
            Cell::Empty | Cell::Time(_) => None,
        }
    }

    /// A whole number, though a pass through pandas or a spreadsheet may have made it `12.0` or
    /// `"12"`.
    pub fn whole(&self) -> Option<i64> {
        // Arvados's priorities have more digits than a float keeps.
        let exact = match self {
            Cell::Integer(whole) => Some(*whole),
            Cell::Text(text) => text.parse().ok(),
            _ => None,
        };
        exact.or_else(|| {
            self.number()
                .filter(|number| number.fract() == 0.0)
                .map(|number| number as i64)
        })
    }

    #[cold]
    fn spelled(&self) -> String {
        match self {
            Cell::Empty => String::new(),
            Cell::Text(text) => text.to_string(),
            Cell::Integer(number) => number.to_string(),
            // Past 2^53 a float has lost digits, which `Row::id` must be able to see.
            Cell::Float(number) if number.abs() >= 9e15 => format!("{number:E}"),
            Cell::Float(number) => number.to_string(),
            Cell::Time(at) => at.to_string(),
        }
    }
}

pub(crate) struct Row<'a> {
    by_slot: [Option<&'a Cell<'a>>; Column::SHARED.len()],
    /// Searched only for a system's own columns.
    cells: &'a [(Column, Cell<'a>)],
}

impl<'a> Row<'a> {
    /// Of two cells in one column, the first counts.
    #[inline]
    pub fn new(cells: &'a [(Column, Cell<'a>)]) -> Row<'a> {
        let mut row = Row {
            by_slot: [None; Column::SHARED.len()],
            cells,
        };
        for (column, cell) in cells.iter().rev() {
            if let Some(slot) = column.slot() {
                row.by_slot[slot] = Some(cell);
            }
        }
        row
    }

    #[inline(always)]
    fn find(&self, column: Column) -> Option<&Cell<'a>> {
        match column.slot() {
            Some(slot) => self.by_slot[slot],
            None => self
                .cells
                .iter()
                .find(|(other, _)| *other == column)
                .map(|(_, cell)| cell),
        }
    }

    #[inline(always)]
    fn cell(&self, column: Column) -> &Cell<'a> {
        self.find(column).unwrap_or(&Cell::Empty)
    }

    /// Whether its table has the column, even if this row leaves it empty.
    pub fn lists(&self, column: Column) -> bool {
        self.find(column).is_some()
    }

    pub fn has(&self, column: Column) -> bool {
        !matches!(self.cell(column), Cell::Empty)
    }

    #[inline]
    pub fn text(&self, column: Column) -> Cow<'_, str> {
        match self.cell(column) {
            Cell::Empty => "".into(),
            Cell::Text(text) => text.as_ref().into(),
            other => other.spelled().into(),
        }
    }

    pub fn name(&self, column: Column, sink: &mut Sink<'_>) -> Result<Name, Fault> {
        intern(&self.text(column), column, sink)
    }

    /// A name that must have kept all its digits.
    pub fn id(&self, column: Column, sink: &mut Sink<'_>) -> Result<Name, Fault> {
        static ROUNDED: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^[0-9]([.,][0-9]+[eE]\+?|[eE]\+|E)[12][0-9]$"));
        let text = self.text(column);
        let suspect = matches!(
            text.as_bytes(),
            [b'0'..=b'9', b'.' | b',' | b'e' | b'E', ..]
        );
        if suspect && ROUNDED.is_match(&text) {
            return Err(Fault::File(format!(
                "{} {} was turned into a number and lost its digits: export it again, with that \
                 column as text",
                column.name(),
                quoted(&text)
            )));
        }
        // A column with a gap in it comes out of pandas as floats. Job ids do have such dots.
        let is_digits = |whole: &&str| whole.bytes().all(|byte| byte.is_ascii_digit());
        let whole = text
            .strip_suffix(".0")
            .filter(|_| column == Column::WorkerId)
            .filter(is_digits);
        intern(whole.unwrap_or(&text), column, sink)
    }

    pub fn time(&self, column: Column, sink: &mut Sink<'_>) -> Result<Option<Time>, Fault> {
        let at = match self.cell(column) {
            Cell::Empty => return Ok(None),
            Cell::Integer(count) => Clock::epoch(*count as f64),
            Cell::Float(count) => Clock::epoch(*count),
            Cell::Time(at) => Clock::sane(*at, || format!("`{at}`")),
            Cell::Text(text) => {
                sink.tally.coarse_times += u64::from(Clock::lacks_seconds(text));
                sink.clock
                    .parse(text)
                    .or_else(|fault| number(text).map_or(Err(fault), Clock::epoch))
            }
        };
        at.map(Some).map_err(|fault| fault.within(column.name()))
    }

    /// For a row that cannot be read: its pool and its time, as far as it shows them.
    pub(super) fn loss(&self, sink: &mut Sink<'_>) -> Loss {
        use Column::*;
        let mut times = [Timestamp, Scheduled, Started, Resolved, Day].into_iter();
        Loss {
            at: times.find_map(|column| self.time(column, sink).ok().flatten()),
            pool: self
                .has(Pool)
                .then(|| self.text(Pool).chars().take(LONGEST_NAME).collect()),
            ..Loss::unreadable(LossSize::Records(1.0))
        }
    }

    /// Where a time is needed, midnight would be a silent misreading of a date.
    pub fn refuse_bare_date(&self, column: Column) -> Result<(), Fault> {
        match self.cell(column) {
            Cell::Text(text) if text.len() == 10 && text.parse::<chrono::NaiveDate>().is_ok() => {
                let why = format!(
                    "{} is a date with no time of day: export it as a timestamp",
                    quoted(text)
                );
                Err(bad(column, &why))
            }
            _ => Ok(()),
        }
    }

    /// The UTC day that a date names, whatever zone times are read in.
    pub fn day(&self, column: Column, sink: &mut Sink<'_>) -> Result<Option<Time>, Fault> {
        let zone = sink.clock.zone.take();
        let at = self.time(column, sink);
        sink.clock.zone = zone;
        Ok(at?.map(|at| at.floor(Span::DAY)))
    }

    pub fn number(&self, column: Column) -> Result<Option<f64>, Fault> {
        match self.cell(column).number() {
            // Only the text can say what is wrong with it.
            None if self.has(column) => number(&self.text(column))
                .map(Some)
                .map_err(|fault| fault.within(column.name())),
            found => Ok(found),
        }
    }

    /// An amount of money, and its currency. A spreadsheet puts that beside the amount.
    pub fn cost(&self, column: Column, sink: &mut Sink<'_>) -> Result<Cost, Fault> {
        let text = self.text(column);
        // Accountants put a credit in brackets.
        let credit = text
            .strip_prefix('(')
            .and_then(|rest| rest.strip_suffix(')'));
        let (sign, text) = credit.map_or((1.0, &*text), |credit| (-1.0, credit));
        let unsigned = text.trim_start_matches('-');
        let is_of_amount = |letter: char| letter.is_ascii_digit() || ".,-".contains(letter);
        let ends = [
            unsigned.split(is_of_amount).next(),
            unsigned.rsplit(is_of_amount).next(),
        ];
        let beside = (ends.into_iter().flatten()).find(|end| currency_named(end).is_some());
        let amount = match beside.is_some() || credit.is_some() {
            true => {
                let bare = number(text.replacen(beside.unwrap_or_default(), "", 1).trim());
                Some(sign * bare.map_err(|fault| fault.within(column.name()))?)
            }
            false => self.number(column)?,
        };
        let currency = currency_of(beside, &self.text(Column::Currency));
        Ok(Cost {
            amount,
            currency: intern(&currency, Column::Currency, sink)?,
        })
    }

    /// A whole number that fits `T`. Log sinks write 0 as `0.0`.
    pub fn count<T: TryFrom<i64>>(&self, column: Column) -> Result<Option<T>, Fault> {
        if let Some(count) = self
            .cell(column)
            .whole()
            .and_then(|whole| T::try_from(whole).ok())
        {
            return Ok(Some(count));
        }
        match self.number(column)? {
            Some(number) => Err(bad(
                column,
                &format!("`{number}` is not a whole number in its range"),
            )),
            None => Ok(None),
        }
    }

    /// A length of time in seconds.
    pub fn span(&self, column: Column) -> Result<Option<Span>, Fault> {
        match self.number(column)?.map(Span::from_secs) {
            Some(span) if !(Span::ZERO..=Span::LONGEST).contains(&span) => {
                let text = quoted(&self.text(column));
                let why = format!("{text} is not between 0 s and 366 days");
                Err(bad(column, &why))
            }
            span => Ok(span),
        }
    }

    pub fn flag(&self, column: Column) -> bool {
        matches!(
            self.text(column).to_ascii_lowercase().as_str(),
            "true" | "1"
        )
    }
}

pub(crate) fn intern(text: &str, column: Column, sink: &mut Sink<'_>) -> Result<Name, Fault> {
    if text.len() > LONGEST_NAME {
        let why = format!("{} is over the limit of {LONGEST_NAME} bytes", quoted(text));
        return Err(bad(column, &why));
    }
    if !text.is_ascii() && is_garbled_id(text, column) && !sink.dialect.is_stored {
        let why = "has bytes that are not UTF-8, so it cannot be told from others: save the file \
                   as UTF-8";
        return Err(bad(column, &format!("{} {why}", quoted(text))));
    }
    Ok(sink.records.names.intern(text))
}

#[cold]
fn is_garbled_id(text: &str, column: Column) -> bool {
    use Column::*;
    matches!(
        column,
        Pool | WorkerType | WorkerId | Worker | TaskId | JobId | Host
    ) && text.contains(char::REPLACEMENT_CHARACTER)
}

/// A machine as a controller's log names it.
#[derive(Clone, Copy)]
pub(crate) struct Machine<'a> {
    pub system: SystemName,
    pub pool: &'a str,
    pub name: &'a str,
}

impl Machine<'_> {
    pub fn push_event(self, at: Time, kind: EventKind, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let pool = PoolId(intern(self.pool, Column::Pool, sink)?);
        let worker = WorkerId(intern(self.name, Column::WorkerId, sink)?);
        let event = Event::new(at, kind, pool, worker, self.system);
        sink.records.events.push(event);
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub amount: Option<f64>,
    pub currency: Name,
}

/// For a column of whole numbers: whether a point parts the thousands of one.
pub(crate) fn is_grouped(text: &str) -> bool {
    text.split_once('.')
        .is_some_and(|(before, after)| before.len() <= 3 && after.len() == 3)
}

pub(crate) fn missing(column: Column) -> Fault {
    bad(column, "is missing")
}

/// The fault of a row whose value in this column is bad.
fn bad(column: Column, why: &str) -> Fault {
    Fault::Line(format!("{} {why}", column.name()))
}

/// A number, with a decimal comma or grouped digits where only one reading is possible.
pub(super) fn number(text: &str) -> Result<f64, Fault> {
    let parse = |plain: &str| {
        plain
            .parse::<f64>()
            .ok()
            .filter(|number| number.is_finite())
    };
    if let Some(number) = parse(text) {
        return Ok(number);
    }
    let bare = text.replace([' ', '\'', '\u{a0}', '\u{202f}'], "");
    let groups: Vec<&str> = bare.split([',', '.']).collect();
    let marks: Vec<char> = bare
        .chars()
        .filter(|mark| matches!(mark, ',' | '.'))
        .collect();
    if marks == [',']
        && groups[1].len() == 3
        && groups[0].len() <= 3
        && groups[0] != "0"
        && bare == text
    {
        let why = "could have a decimal comma or a thousands separator: save numbers with a \
                   decimal point and no grouping";
        return Err(Fault::File(format!("{} {why}", quoted(text))));
    }
    let has_fraction = marks
        .last()
        .is_some_and(|last| marks.iter().filter(|&mark| mark == last).count() == 1);
    let (whole, fraction) = groups.split_at(groups.len() - usize::from(has_fraction));
    let grouped = whole.iter().skip(1).all(|group| group.len() == 3);
    parse(&format!("{}.{}", whole.concat(), fraction.concat()))
        .filter(|_| grouped)
        .ok_or_else(|| format!("{} is not a number", quoted(text)).into())
}
