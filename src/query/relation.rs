//! A checked query, as the plain steps that give its rows.
//!
//! SQL that cannot be put in these steps cannot be run, so no clause is ever passed over.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::datum::SqlType;
use super::term::{ColumnId, Term};

pub(super) enum Relation {
    /// With an id for each of the table's columns, in their order.
    Table(&'static str, Vec<ColumnId>),
    /// What a `SELECT` with no `FROM` reads.
    OneRow,
    /// Within a subquery: each distinct set of the values that it reads from the query around it.
    OuterValues(Vec<ColumnId>),
    /// A table of `WITH`, which is worked out once however often it is read.
    Shared(Rc<Relation>),
    Filter(Box<Relation>, Term),
    /// These columns in place of the input's.
    Project(Box<Relation>, Vec<(ColumnId, Term)>),
    Join(Box<Pairing>),
    Group(Box<Relation>, GroupsBy, Vec<(ColumnId, Aggregate)>),
    /// The input with one more column.
    Window(Box<Relation>, ColumnId, Box<WindowCall>),
    /// Rows that tie stay in their order.
    Sort(Box<Relation>, Vec<SortKey>),
    /// Of the rows that share these values, those whose places among them are in the range.
    Slice(Box<Relation>, Vec<Term>, std::ops::Range<usize>),
    /// The rows of each in turn. They have the same columns, as the two sides of `Overlap` do.
    Stack(Vec<Relation>),
    Overlap(Box<[Relation; 2]>, OverlapRule),
}

pub(super) struct Pairing {
    pub sides: [Relation; 2],
    /// For each side, whether its rows that find no partner are kept.
    pub keeps: [bool; 2],
    pub conditions: Vec<Term>,
}

/// `INTERSECT` or `EXCEPT`.
#[derive(Clone, Copy)]
pub(super) struct OverlapRule {
    pub keeps_shared: bool,
    /// With `ALL`, a row on the right matches only one on the left.
    pub counts_copies: bool,
}

pub(super) enum GroupsBy {
    /// With no keys there is one group, even of no rows.
    Keys(Vec<(ColumnId, Term)>),
    /// One group for each row of `OuterValues`, even if it has no rows. The column numbers them.
    OuterRow(ColumnId),
}

#[derive(Clone, PartialEq)]
pub(super) struct SortKey {
    pub term: Term,
    pub descending: bool,
    pub nulls_first: bool,
}

/// Every aggregate leaves out the rows where `value` is NULL.
#[derive(Clone, PartialEq)]
pub(super) struct Aggregate {
    pub reducer: Reducer,
    pub value: Term,
    pub is_distinct: bool,
    pub order: Vec<SortKey>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Reducer {
    Count,
    Sum,
    Least,
    Greatest,
    First,
    /// With the degrees of freedom that are taken off.
    Variance(u8),
    /// The quantile that lies between two values.
    Interpolated(f64),
    /// The quantile that is one of the values, as a numerator and a denominator.
    Ranked(i64, i64),
    Joined(String),
}

#[derive(Clone, PartialEq)]
pub(super) struct WindowCall {
    pub function: WindowFunction,
    pub partition: Vec<Term>,
    pub order: Vec<SortKey>,
    pub frame: [FrameEdge; 2],
}

#[derive(Clone, PartialEq)]
pub(super) enum WindowFunction {
    /// How many rows the frame has. Every kind of rank is made of these.
    FrameSize,
    DenseRank,
    /// The value at this place in the frame, counted from 0, or from -1 at its end.
    ValueAt(Term, i64),
    Aggregate(Aggregate),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum FrameEdge {
    Unbounded,
    /// So many rows after this one, or before it if negative.
    Rows(i64),
    /// The first or the last of the rows that tie with this one.
    Peers,
}

pub(super) struct Subquery {
    pub asks: SubqueryUse,
    pub relation: Relation,
    pub value: ColumnId,
    pub correlation: Option<Correlation>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SubqueryUse {
    Value,
    Exists,
    In,
}

/// The columns of `OuterValues`. The subquery's answer has `row` too.
pub(super) struct Correlation {
    pub row: ColumnId,
    pub values: Vec<ColumnId>,
}

impl PartialEq for Subquery {
    fn eq(&self, other: &Subquery) -> bool {
        std::ptr::eq(self, other)
    }
}

/// A column of a query's answer.
#[derive(Clone)]
pub(super) struct OutputColumn {
    /// What a query around this one calls it.
    pub name: String,
    /// What it is printed under.
    pub title: String,
    pub id: ColumnId,
    pub kind: SqlType,
}

impl OutputColumn {
    pub fn term(&self) -> Term {
        Term::column(self.id, self.kind)
    }
}

impl Relation {
    pub fn join(sides: [Relation; 2], keeps: [bool; 2], conditions: Vec<Term>) -> Relation {
        Relation::Join(Box::new(Pairing {
            sides,
            keeps,
            conditions,
        }))
    }

    pub fn sorted(self, keys: Vec<SortKey>) -> Relation {
        if keys.is_empty() {
            self
        } else {
            Relation::Sort(Box::new(self), keys)
        }
    }

    /// Each part of the condition goes as far into the joins as it safely can, so that they need not
    /// pair every row with every other first.
    pub fn filtered(self, condition: Term) -> Relation {
        condition
            .conjuncts()
            .into_iter()
            .fold(self, Relation::narrowed)
    }

    fn narrowed(self, condition: Term) -> Relation {
        let Relation::Join(mut join) = self else {
            return Relation::Filter(Box::new(self), condition);
        };
        let read = condition.columns();
        // A side is padded with NULLs if the other keeps its rows, and the condition must see those.
        let side = (0..2).find(|&side| {
            !join.keeps[1 - side] && read.is_subset(&join.sides[side].source_columns())
        });
        match side {
            Some(side) => {
                let input = std::mem::replace(&mut join.sides[side], Relation::OneRow);
                join.sides[side] = input.narrowed(condition);
            }
            None if join.keeps == [false; 2] => join.conditions.push(condition),
            None => return Relation::Filter(Box::new(Relation::Join(join)), condition),
        }
        Relation::Join(join)
    }

    /// The columns of a relation of the kinds that `FROM` is made of.
    fn source_columns(&self) -> BTreeSet<ColumnId> {
        match self {
            Relation::Table(_, ids) | Relation::OuterValues(ids) => ids.iter().copied().collect(),
            Relation::Project(_, columns) => columns.iter().map(|&(id, _)| id).collect(),
            Relation::Filter(input, _) => input.source_columns(),
            Relation::Join(join) => join.sides.iter().flat_map(Self::source_columns).collect(),
            _ => BTreeSet::new(),
        }
    }

    /// Whether its rows come in a table's order, or in one that the query asked for.
    pub fn is_ordered(&self) -> bool {
        match self {
            Relation::Table(..) | Relation::OneRow | Relation::Sort(..) => true,
            Relation::Shared(input) => input.is_ordered(),
            Relation::Slice(input, keys, _) if !keys.is_empty() => {
                matches!(**input, Relation::Sort(..))
            }
            Relation::Filter(input, _)
            | Relation::Project(input, _)
            | Relation::Window(input, ..)
            | Relation::Slice(input, ..) => input.is_ordered(),
            _ => false,
        }
    }
}

impl Aggregate {
    pub fn kind(&self) -> SqlType {
        match self.reducer {
            Reducer::Count => SqlType::Integer,
            _ => self.value.kind,
        }
    }
}
