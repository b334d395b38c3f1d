//! `OVER`, and the functions that only windows have.

use std::ops::RangeInclusive;

use sqlparser::ast::{
    Ident, NamedWindowDefinition, NamedWindowExpr, WindowFrame, WindowFrameBound, WindowFrameUnits,
    WindowSpec, WindowType,
};

use super::call::WrittenCall;
use super::grouping::terms_of;
use super::namespace::Namespace;
use super::order::sort_keys;
use super::{Checker, same_name};
use crate::query::datum::{Datum, SqlType};
use crate::query::functions::arithmetic::Arithmetic;
use crate::query::functions::casts::widen;
use crate::query::functions::check_count;
use crate::query::functions::choices::compare;
use crate::query::refusal::{OrRefusal, quoted, refuse, unsupported};
use crate::query::relation::FrameEdge::{self, Peers, Rows, Unbounded};
use crate::query::relation::{Aggregate, Reducer, SortKey, WindowCall, WindowFunction};
use crate::query::term::{Comparator, Term};

const FUNCTIONS: [(&str, RangeInclusive<usize>); 11] = [
    ("row_number", 0..=0),
    ("rank", 0..=0),
    ("dense_rank", 0..=0),
    ("percent_rank", 0..=0),
    ("cume_dist", 0..=0),
    ("ntile", 1..=1),
    ("lag", 1..=3),
    ("lead", 1..=3),
    ("first_value", 1..=1),
    ("last_value", 1..=1),
    ("nth_value", 2..=2),
];

const WHOLE: [FrameEdge; 2] = [Unbounded, Unbounded];
const UP_TO_ROW: [FrameEdge; 2] = [Unbounded, Rows(0)];
const UP_TO_PEERS: [FrameEdge; 2] = [Unbounded, Peers];
const FROM_PEERS: [FrameEdge; 2] = [Peers, Unbounded];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.into_iter().map(|(name, _)| name)
}

/// What `OVER` says.
pub(super) struct OverClause {
    partition: Vec<Term>,
    order: Vec<SortKey>,
    frame: [FrameEdge; 2],
}

impl Checker<'_> {
    pub(super) fn window(
        &mut self,
        over: &WindowType,
        space: &mut Namespace<'_>,
    ) -> OrRefusal<OverClause> {
        let own = match over {
            WindowType::WindowSpec(spec) => spec,
            WindowType::NamedWindow(name) => named(name, space.named_windows)?,
        };
        let WindowSpec {
            window_name,
            partition_by,
            order_by,
            window_frame,
        } = own;
        let base = window_name
            .as_ref()
            .map(|name| named(name, space.named_windows));
        let (partition_by, order_by) = match base.transpose()? {
            None => (partition_by, order_by),
            Some(base)
                if base.window_name.is_none()
                    && base.window_frame.is_none()
                    && partition_by.is_empty()
                    && (order_by.is_empty() || base.order_by.is_empty()) =>
            {
                let ordered = if order_by.is_empty() { base } else { own };
                (&base.partition_by, &ordered.order_by)
            }
            Some(_) => {
                return unsupported(
                    format!("the window {}", quoted(own)),
                    "write it out in full",
                );
            }
        };
        let partition = self.terms(partition_by, space)?;
        let order = sort_keys(order_by, |expr| self.term(expr, space))?;
        let frame = window_frame
            .as_ref()
            .map_or(Ok(UP_TO_PEERS), |frame| self.frame(frame))?;
        // With no order, all the rows of a partition tie.
        let frame = frame.map(|edge| {
            if edge == Peers && order.is_empty() {
                Unbounded
            } else {
                edge
            }
        });
        Ok(OverClause {
            partition,
            order,
            frame,
        })
    }

    fn frame(&mut self, frame: &WindowFrame) -> OrRefusal<[FrameEdge; 2]> {
        let WindowFrame {
            units,
            start_bound,
            end_bound,
        } = frame;
        let mut edge = |bound: &WindowFrameBound, is_start: bool| match (units, bound) {
            (_, WindowFrameBound::Preceding(None)) if is_start => Ok(Unbounded),
            (_, WindowFrameBound::Following(None)) if !is_start => Ok(Unbounded),
            (WindowFrameUnits::Range, WindowFrameBound::CurrentRow) => Ok(Peers),
            (WindowFrameUnits::Rows, WindowFrameBound::CurrentRow) => Ok(Rows(0)),
            (WindowFrameUnits::Rows, WindowFrameBound::Preceding(Some(rows))) => {
                Ok(Rows(-self.count(rows, "a frame")?))
            }
            (WindowFrameUnits::Rows, WindowFrameBound::Following(Some(rows))) => {
                Ok(Rows(self.count(rows, "a frame")?))
            }
            _ => unsupported(
                format!("the frame {}", quoted(format!("{units} {bound}"))),
                "use ROWS, or join the table to itself on the range",
            ),
        };
        let end_bound = end_bound.as_ref().unwrap_or(&WindowFrameBound::CurrentRow);
        Ok([edge(start_bound, true)?, edge(end_bound, false)?])
    }

    pub(super) fn aggregate_over(
        &mut self,
        name: &str,
        aggregate: Aggregate,
        over: &OverClause,
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Term> {
        use Reducer::{Count, Greatest, Least, Sum};
        let can_be_carried = matches!(aggregate.reducer, Count | Sum | Least | Greatest);
        let is_running = over.frame.contains(&Unbounded);
        let needs_whole = aggregate.is_distinct
            || !aggregate.order.is_empty()
            || matches!(aggregate.reducer, Reducer::Joined(_));
        if name == "any_value" {
            return unsupported("`any_value` over a window", "use min or first_value");
        }
        if over.frame != WHOLE && needs_whole {
            let distinct = if aggregate.is_distinct {
                " with DISTINCT"
            } else {
                ""
            };
            return unsupported(
                format!("`{name}`{distinct} over a part of a partition"),
                "give OVER only PARTITION BY, or join the table to itself",
            );
        }
        if over.frame != WHOLE && is_running && !can_be_carried {
            return unsupported(
                format!("a running `{name}`"),
                "bound the frame, as in ROWS BETWEEN 99 PRECEDING AND CURRENT ROW",
            );
        }
        self.windowed(
            WindowFunction::Aggregate(aggregate),
            over,
            over.frame,
            space,
        )
    }

    /// The column that will hold the function's result.
    fn windowed(
        &mut self,
        function: WindowFunction,
        over: &OverClause,
        frame: [FrameEdge; 2],
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Term> {
        let kind = match &function {
            WindowFunction::FrameSize | WindowFunction::DenseRank => SqlType::Integer,
            WindowFunction::ValueAt(value, _) => value.kind,
            WindowFunction::Aggregate(aggregate) => aggregate.kind(),
        };
        let mut call = WindowCall {
            function,
            partition: over.partition.clone(),
            order: over.order.clone(),
            frame,
        };
        for term in terms_of(&mut call) {
            space.forbid_windows(term, "another window")?;
        }
        Ok(Term::column(self.id_among(&mut space.windows, call), kind))
    }

    pub(super) fn window_function(
        &mut self,
        call: &WrittenCall<'_>,
        over: &WindowType,
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Term> {
        let name = call.name.as_str();
        for (_, takes) in FUNCTIONS.iter().filter(|(its, _)| *its == name) {
            check_count(name, call.arguments.len(), takes)?;
        }
        let arguments = self.terms(call.arguments.iter().copied(), space)?;
        let over = self.window(over, space)?;
        let mut windowed = |function, frame| self.windowed(function, &over, frame, space);
        let value_at = |place| WindowFunction::ValueAt(arguments[0].clone(), place);
        match name {
            "dense_rank" => windowed(WindowFunction::DenseRank, WHOLE),
            "first_value" => windowed(value_at(0), over.frame),
            "last_value" => windowed(value_at(-1), over.frame),
            "nth_value" => windowed(
                value_at(written_count(name, &arguments[1], 1)? - 1),
                over.frame,
            ),
            "lag" | "lead" => {
                let rows = arguments
                    .get(1)
                    .map_or(Ok(1), |rows| written_count(name, rows, 0))?;
                let frame = [Rows(if name == "lag" { -rows } else { rows }); 2];
                let value = windowed(value_at(0), frame)?;
                let Some(default) = arguments.get(2) else {
                    return Ok(value);
                };
                let default = widen(default.clone(), value.kind)?;
                let found = windowed(WindowFunction::FrameSize, frame)?;
                let is_missing = compare(Comparator::Equal, found, Term::integer(0))?;
                Ok(Term::choice(is_missing, default, value))
            }
            _ => ranking(name, &arguments, |frame| {
                windowed(WindowFunction::FrameSize, frame)
            }),
        }
    }
}

/// A rank of any kind, from the sizes of frames.
fn ranking(
    name: &str,
    arguments: &[Term],
    mut size: impl FnMut([FrameEdge; 2]) -> OrRefusal<Term>,
) -> OrRefusal<Term> {
    if name == "row_number" {
        return size(UP_TO_ROW);
    }
    let rows = size(WHOLE)?;
    match name {
        "cume_dist" => Arithmetic::Divide.of(size(UP_TO_PEERS)?, rows),
        "ntile" => {
            let tiles = Term::integer(written_count(name, &arguments[0], 1)?);
            let inputs = vec![size(UP_TO_ROW)?, rows, tiles];
            Ok(Term::call("ntile", SqlType::Integer, inputs, |row| {
                let [number, rows, tiles] = [0, 1, 2].map(|input| row[input].integer());
                Ok(Datum::Integer(tile(number - 1, rows, tiles)))
            }))
        }
        _ => {
            let ahead = Arithmetic::Subtract.of(rows.clone(), size(FROM_PEERS)?)?;
            if name == "rank" {
                return Arithmetic::Add.of(ahead, Term::integer(1));
            }
            let inputs = vec![ahead, rows];
            Ok(Term::call("percent_rank", SqlType::Number, inputs, |row| {
                let others = (row[1].number() - 1.0).max(1.0);
                Ok(Datum::Number(row[0].number() / others))
            }))
        }
    }
}

/// Where the rows do not divide evenly, the first tiles have one more each.
fn tile(place: i64, rows: i64, tiles: i64) -> i64 {
    let (small, large_tiles) = (rows / tiles, rows % tiles);
    if place < large_tiles * (small + 1) {
        place / (small + 1) + 1
    } else {
        (place - large_tiles) / small + 1
    }
}

fn written_count(name: &str, term: &Term, least: i64) -> OrRefusal<i64> {
    match term.as_written_integer() {
        Some(count) if count >= least => Ok(count),
        _ => unsupported(
            format!("this count in `{name}`"),
            &format!("write a whole number of at least {least}"),
        ),
    }
}

fn named<'a>(name: &Ident, windows: &'a [NamedWindowDefinition]) -> OrRefusal<&'a WindowSpec> {
    let mut found = windows
        .iter()
        .filter(|window| same_name(&window.0.value, &name.value));
    match (found.next(), found.next()) {
        (Some(NamedWindowDefinition(_, NamedWindowExpr::WindowSpec(spec))), None) => Ok(spec),
        _ => refuse(format!(
            "there is not one window called `{name}`: define it once, as WINDOW {name} AS (...)"
        )),
    }
}
