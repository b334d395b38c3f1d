//! Window functions. The rows are sorted, and each gets its frame as a range of them.

use std::ops::Range;

use polars::prelude::Series;

use super::aggregate::reduce;
use super::engine::{self, RowGroups, SortColumn};
use super::term::{inverse, put_back};
use super::{Evaluator, Rowset};
use crate::query::datum::{Datum, SqlType};
use crate::query::functions::arithmetic::exact;
use crate::query::refusal::OrRefusal;
use crate::query::relation::{Aggregate, FrameEdge, Reducer, WindowCall, WindowFunction};

/// So many values of sliding frames are written out at once, which keeps them to tens of megabytes.
const BATCH_VALUES: usize = 2 << 20;

/// The rows in a window's order. Every range and place here counts in that order.
struct Lineup {
    order: Vec<u32>,
    partitions: Vec<Range<usize>>,
    peers: Vec<Range<usize>>,
}

impl Evaluator<'_> {
    pub(super) fn window(&mut self, call: &WindowCall, rows: &Rowset) -> OrRefusal<Series> {
        let partitions = RowGroups::of(&self.columns(&call.partition, rows)?, rows.height)?;
        if let WindowFunction::Aggregate(aggregate) = &call.function
            && call.frame == [FrameEdge::Unbounded; 2]
        {
            let (values, of_row) = (self.column(&aggregate.value, rows)?, &partitions.of_row);
            let results = self.reduce_apart(aggregate, values, rows, of_row, partitions.count())?;
            return engine::gather(&results, &engine::places(of_row));
        }
        let lineup = Lineup::of(&partitions, self.sort_columns(&call.order, rows)?)?;
        let frames = lineup.frames(call.frame);
        let results = match &call.function {
            WindowFunction::FrameSize => integers(frames.iter().map(|frame| frame.len() as i64))?,
            WindowFunction::DenseRank => integers(lineup.dense_ranks())?,
            WindowFunction::ValueAt(term, place) => {
                let values = self.column_at(term, rows, &lineup.order)?;
                let chosen = frames
                    .into_iter()
                    .map(|mut frame| match usize::try_from(*place) {
                        Ok(place) => frame.nth(place),
                        Err(_) => frame.next_back(),
                    });
                let chosen = chosen.map(|row| row.map(|row| row as u32));
                engine::gather(&values, &engine::places_or_null(chosen))?
            }
            WindowFunction::Aggregate(aggregate) => {
                let values = self.column_at(&aggregate.value, rows, &lineup.order)?;
                match call.frame {
                    [FrameEdge::Unbounded, _] => {
                        lineup.running(aggregate, &values, &frames, false)?
                    }
                    [_, FrameEdge::Unbounded] => {
                        lineup.running(aggregate, &values, &frames, true)?
                    }
                    _ => sliding(aggregate, &values, &frames)?,
                }
            }
        };
        put_back(&results, &lineup.order)
    }
}

fn integers(values: impl Iterator<Item = i64>) -> OrRefusal<Series> {
    engine::series_of(values.map(Some), SqlType::Integer, Datum::Integer)
}

impl Lineup {
    fn of(partitions: &RowGroups, mut keys: Vec<SortColumn>) -> OrRefusal<Lineup> {
        let height = partitions.of_row.len();
        keys.insert(
            0,
            SortColumn::rising(engine::numbered(partitions.of_row.clone())),
        );
        let order = engine::sorted(&keys, height)?;
        let keys: Vec<Series> = keys.into_iter().map(|key| key.values).collect();
        let ranges = |groups: &RowGroups| {
            let mut ranges = Vec::with_capacity(height);
            for run in
                order.chunk_by(|&a, &b| groups.of_row[a as usize] == groups.of_row[b as usize])
            {
                let range = ranges.len()..ranges.len() + run.len();
                ranges.resize(range.end, range);
            }
            ranges
        };
        Ok(Lineup {
            partitions: ranges(partitions),
            peers: ranges(&RowGroups::of(&keys, height)?),
            order,
        })
    }

    fn frames(&self, [start, end]: [FrameEdge; 2]) -> Vec<Range<usize>> {
        let frame = |row: usize| {
            let (partition, peers) = (&self.partitions[row], &self.peers[row]);
            let moved = |from: usize, rows: i64| {
                from.saturating_add_signed(rows as isize)
                    .clamp(partition.start, partition.end)
            };
            let start = match start {
                FrameEdge::Unbounded => partition.start,
                FrameEdge::Peers => peers.start,
                FrameEdge::Rows(rows) => moved(row, rows),
            };
            let end = match end {
                FrameEdge::Unbounded => partition.end,
                FrameEdge::Peers => peers.end,
                FrameEdge::Rows(rows) => moved(row + 1, rows),
            };
            start..end.max(start)
        };
        (0..self.order.len()).map(frame).collect()
    }

    fn dense_ranks(&self) -> impl Iterator<Item = i64> {
        (0..self.order.len()).scan(0, |rank, row| {
            if self.partitions[row].start == row {
                *rank = 0;
            }
            *rank += i64::from(self.peers[row].start == row);
            Some(*rank)
        })
    }

    /// For frames that reach one end of their partition. The aggregate is carried along from that end,
    /// and each row takes what it had come to at the other edge of the frame.
    fn running(
        &self,
        aggregate: &Aggregate,
        values: &Series,
        frames: &[Range<usize>],
        is_backward: bool,
    ) -> OrRefusal<Series> {
        let data: Vec<Datum<'_>> = engine::data(values)?.collect();
        let ranks = match aggregate.reducer {
            Reducer::Count | Reducer::Sum => Vec::new(),
            _ => inverse(&engine::sorted(
                &[SortColumn::rising(values.clone())],
                data.len(),
            )?),
        };
        let nothing = match aggregate.reducer {
            Reducer::Count => Datum::Integer(0),
            _ => Datum::Null,
        };
        let mut reached = vec![Datum::Null; data.len()];
        let (mut partition, mut so_far, mut best) = (0..0, Datum::Null, None);
        for step in 0..data.len() {
            let row = if is_backward {
                data.len() - 1 - step
            } else {
                step
            };
            if partition != self.partitions[row] {
                (partition, so_far, best) = (self.partitions[row].clone(), nothing.clone(), None);
            }
            so_far = match (&aggregate.reducer, &data[row]) {
                (_, Datum::Null) => so_far,
                (Reducer::Count, _) => Datum::Integer(so_far.integer() + 1),
                (Reducer::Sum, Datum::Integer(value)) => {
                    exact(so_far.integer().checked_add(*value))?
                }
                (Reducer::Sum, value) => Datum::Number(so_far.number() + value.number()),
                (reducer, value) => {
                    let is_least = *reducer == Reducer::Least;
                    let is_better = best.is_none_or(|best| (ranks[row] < best) == is_least);
                    best = if is_better { Some(ranks[row]) } else { best };
                    if is_better { value.clone() } else { so_far }
                }
            };
            reached[row] = so_far.clone();
        }
        let at_edge = |frame: &Range<usize>| {
            let edge = if is_backward {
                frame.clone().next()
            } else {
                frame.clone().next_back()
            };
            edge.map_or(&nothing, |row| &reached[row]).clone()
        };
        engine::series(frames.iter().map(at_edge), aggregate.kind())
    }
}

/// Each frame is written out as a group of its own. Taking the difference of two running sums would be
/// faster, but one huge value would then spoil every frame after it.
fn sliding(aggregate: &Aggregate, values: &Series, frames: &[Range<usize>]) -> OrRefusal<Series> {
    let widest = frames.iter().map(Range::len).max().unwrap_or(0);
    let mut results = vec![engine::nulls(0, aggregate.kind())];
    for batch in frames.chunks(BATCH_VALUES / (widest + 1) + 1) {
        let (of_row, rows): (Vec<u32>, Vec<u32>) = (0u32..)
            .zip(batch)
            .flat_map(|(group, frame)| frame.clone().map(move |row| (group, row as u32)))
            .unzip();
        let values = engine::gather(values, &engine::places(&rows))?;
        results.extend(reduce(vec![(aggregate, values)], &of_row, batch.len())?);
    }
    engine::stacked(results)
}
