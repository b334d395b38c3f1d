//! An expression whose names are resolved and whose types are known.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::datum::{Datum, SqlType};
use super::refusal::OrRefusal;
use super::relation::Subquery;

/// No two columns of a query share one, so a name can never mean the wrong column.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ColumnId(pub usize);

#[derive(Clone, PartialEq)]
pub(super) struct Term {
    pub kind: SqlType,
    pub operation: Operation,
    pub inputs: Rc<[Term]>,
    /// How many terms it has when written out. Aliases can double that at each step.
    pub size: usize,
    pub depth: usize,
}

#[derive(Clone, PartialEq)]
pub(super) enum Operation {
    Column(ColumnId),
    Constant(Datum<'static>),
    /// Of two inputs of one type.
    Compare(Comparator),
    IsNull,
    Not,
    And,
    Or,
    /// Conditions and results by turns, and then the result for all other rows.
    Case,
    /// Whether the first input is among the rest, which are constants.
    InList,
    Call(RowFunction),
    /// Its inputs are the value that `IN` looks for, if any, and then what it reads of this row.
    Subquery(Rc<Subquery>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Comparator {
    Equal,
    /// Equal, or both NULL.
    Same,
    Less,
    LessOrEqual,
}

type RowRule = dyn Fn(&[Datum<'_>]) -> OrRefusal<Datum<'static>>;

/// Works out one row's value from its inputs. It is NULL wherever an input is.
#[derive(Clone)]
pub(super) struct RowFunction {
    /// Tells it from all others, so that `GROUP BY` can find the same call in `SELECT`.
    name: &'static str,
    pub rule: Rc<RowRule>,
}

impl PartialEq for RowFunction {
    fn eq(&self, other: &RowFunction) -> bool {
        self.name == other.name
    }
}

impl Term {
    pub fn new(kind: SqlType, operation: Operation, inputs: Vec<Term>) -> Term {
        Term {
            kind,
            operation,
            size: inputs
                .iter()
                .fold(1, |size: usize, input| size.saturating_add(input.size)),
            depth: 1 + inputs.iter().map(|input| input.depth).max().unwrap_or(0),
            inputs: inputs.into(),
        }
    }

    pub fn column(id: ColumnId, kind: SqlType) -> Term {
        Term::new(kind, Operation::Column(id), Vec::new())
    }

    pub fn constant(value: Datum<'static>, kind: SqlType) -> Term {
        Term::new(kind, Operation::Constant(value), Vec::new())
    }

    pub fn null(kind: SqlType) -> Term {
        Term::constant(Datum::Null, kind)
    }

    pub fn flag(value: bool) -> Term {
        Term::constant(Datum::Flag(value), SqlType::Flag)
    }

    pub fn integer(value: i64) -> Term {
        Term::constant(Datum::Integer(value), SqlType::Integer)
    }

    pub fn text(value: &str) -> Term {
        Term::constant(Datum::of_text(value), SqlType::Text)
    }

    /// Whatever `rule` depends on must show in `name`, `kind` or `inputs`.
    pub fn call(
        name: &'static str,
        kind: SqlType,
        inputs: Vec<Term>,
        rule: impl Fn(&[Datum<'_>]) -> OrRefusal<Datum<'static>> + 'static,
    ) -> Term {
        let rule = Rc::new(rule);
        Term::new(kind, Operation::Call(RowFunction { name, rule }), inputs)
    }

    pub fn condition(operation: Operation, inputs: Vec<Term>) -> Term {
        Term::new(SqlType::Flag, operation, inputs)
    }

    pub fn negated_if(self, is_negated: bool) -> Term {
        if is_negated {
            Term::condition(Operation::Not, vec![self])
        } else {
            self
        }
    }

    pub fn is_null(&self) -> Term {
        Term::condition(Operation::IsNull, vec![self.clone()])
    }

    /// Both results are of one type.
    pub fn choice(condition: Term, then: Term, otherwise: Term) -> Term {
        Term::new(then.kind, Operation::Case, vec![condition, then, otherwise])
    }

    /// The fallback is of the same type.
    pub fn or_else(self, fallback: Term) -> Term {
        Term::choice(self.is_null(), fallback, self)
    }

    /// The same values, read as another type that is held in the same form.
    pub fn read_as(self, kind: SqlType) -> Term {
        Term { kind, ..self }
    }

    pub fn as_constant(&self) -> Option<&Datum<'static>> {
        match &self.operation {
            Operation::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_written_text(&self) -> Option<&str> {
        match self.as_constant()? {
            Datum::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_written_integer(&self) -> Option<i64> {
        match (self.kind, self.as_constant()?) {
            (SqlType::Integer, &Datum::Integer(value)) => Some(value),
            _ => None,
        }
    }

    /// The columns that it reads.
    pub fn columns(&self) -> BTreeSet<ColumnId> {
        match self.operation {
            Operation::Column(id) => [id].into(),
            _ => self.inputs.iter().flat_map(Term::columns).collect(),
        }
    }

    /// The conditions that must all hold for this one to.
    pub fn conjuncts(self) -> Vec<Term> {
        match self.operation {
            Operation::And => self
                .inputs
                .iter()
                .cloned()
                .flat_map(Term::conjuncts)
                .collect(),
            _ => vec![self],
        }
    }
}
