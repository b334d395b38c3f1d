//! Expressions: operators, casts, and the functions that have a syntax of their own.

use sqlparser::ast::{
    BinaryOperator, CaseWhen, CastKind, CeilFloorKind, DateTimeField, Expr, TrimWhereField,
    TypedString, UnaryOperator, Value,
};

use super::literal::cast_target;
use super::namespace::Namespace;
use super::{Checker, DEEPEST, refused, too_intricate};
use crate::query::datum::SqlType;
use crate::query::functions::arithmetic::{Arithmetic, negative};
use crate::query::functions::casts::{cast, widen};
use crate::query::functions::choices::{case, compare};
use crate::query::functions::{self, text};
use crate::query::refusal::{OrRefusal, quoted, refuse};
use crate::query::relation::SubqueryUse;
use crate::query::term::{Comparator, Term};

/// The most terms in one expression. It is three times what the longest query can spell out.
const LARGEST: usize = 100_000;

impl Checker<'_> {
    pub(super) fn term(&mut self, expr: &Expr, space: &mut Namespace<'_>) -> OrRefusal<Term> {
        let term = self.deeper(|checker| checker.value(expr, space))?;
        if term.size > LARGEST || term.depth > DEEPEST {
            return too_intricate();
        }
        Ok(term)
    }

    pub(super) fn terms<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Vec<Term>> {
        exprs
            .into_iter()
            .map(|expr| self.term(expr, space))
            .collect()
    }

    pub(super) fn condition(&mut self, expr: &Expr, space: &mut Namespace<'_>) -> OrRefusal<Term> {
        let term = self.term(expr, space)?;
        let kind = term.kind;
        widen(term, SqlType::Flag).or_else(|_| {
            refuse(format!(
                "{} is {kind} where a condition is needed: compare it with something",
                quoted(expr)
            ))
        })
    }

    /// The condition of a clause that may be left out.
    pub(super) fn clause(
        &mut self,
        expr: Option<&Expr>,
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Option<Term>> {
        expr.map(|expr| self.condition(expr, space)).transpose()
    }

    /// An expression that reads no row.
    pub(super) fn constant(&mut self, expr: &Expr, place: &str) -> OrRefusal<Term> {
        let mut space = Namespace::default();
        let term = self.term(expr, &mut space)?;
        space.forbid_aggregates(&term, place)?;
        Ok(term)
    }

    fn value(&mut self, expr: &Expr, space: &mut Namespace<'_>) -> OrRefusal<Term> {
        match expr {
            Expr::Nested(inner) => self.term(inner, space),
            Expr::Identifier(name) => self.name(None, refused::unless_name(name)?, space),
            Expr::CompoundIdentifier(parts) if let [table, name] = &parts[..] => {
                self.name(Some(&table.value), refused::unless_name(name)?, space)
            }
            Expr::Value(value) => self.literal(&value.value),
            Expr::Interval(interval) => self.interval(interval, space),
            Expr::TypedString(TypedString {
                data_type,
                value,
                uses_odbc_syntax: false,
            }) => cast(self.literal(&value.value)?, cast_target(data_type, false)?),
            Expr::Cast {
                kind: kind @ (CastKind::Cast | CastKind::DoubleColon | CastKind::TryCast),
                expr,
                data_type,
                array: false,
                format: None,
            } => cast(
                self.term(expr, space)?,
                cast_target(data_type, *kind == CastKind::TryCast)?,
            ),
            Expr::UnaryOp { op, expr: operand } => match op {
                UnaryOperator::Not => Ok(self.condition(operand, space)?.negated_if(true)),
                UnaryOperator::Minus => negative(self.term(operand, space)?),
                UnaryOperator::Plus => {
                    Arithmetic::Multiply.of(self.term(operand, space)?, Term::integer(1))
                }
                _ => refused::expression(expr),
            },
            Expr::BinaryOp {
                op: op @ (BinaryOperator::And | BinaryOperator::Or),
                ..
            } => self.connected(expr, op, space),
            Expr::BinaryOp { left, op, right } => {
                binary(self.term(left, space)?, op, self.term(right, space)?)
            }
            Expr::Case {
                case_token: _,
                end_token: _,
                operand,
                conditions,
                else_result,
            } => self.case(
                operand.as_deref(),
                conditions,
                else_result.as_deref(),
                space,
            ),
            Expr::Function(function) => self.call(function, space),
            Expr::Subquery(query) => self.subquery(query, SubqueryUse::Value, None, space),
            _ => match spelt_call(expr) {
                Some((name, arguments)) => functions::call(name, self.terms(&arguments, space)?),
                None => self.predicate(expr, space),
            },
        }
    }

    fn case(
        &mut self,
        operand: Option<&Expr>,
        branches: &[CaseWhen],
        otherwise: Option<&Expr>,
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Term> {
        let operand = operand
            .map(|operand| self.term(operand, space))
            .transpose()?;
        let (mut conditions, mut results) = (Vec::new(), Vec::new());
        for CaseWhen { condition, result } in branches {
            conditions.push(match &operand {
                Some(operand) => compare(
                    Comparator::Equal,
                    operand.clone(),
                    self.term(condition, space)?,
                )?,
                None => self.condition(condition, space)?,
            });
            results.push(self.term(result, space)?);
        }
        results.push(match otherwise {
            Some(result) => self.term(result, space)?,
            None => Term::null(SqlType::Null),
        });
        case(conditions, results)
    }
}

fn binary(left: Term, operator: &BinaryOperator, right: Term) -> OrRefusal<Term> {
    match operator {
        BinaryOperator::Plus => Arithmetic::Add.of(left, right),
        BinaryOperator::Minus => Arithmetic::Subtract.of(left, right),
        BinaryOperator::Multiply => Arithmetic::Multiply.of(left, right),
        BinaryOperator::Divide => Arithmetic::Divide.of(left, right),
        BinaryOperator::DuckIntegerDivide => Arithmetic::DivideWhole.of(left, right),
        BinaryOperator::Modulo => Arithmetic::Remainder.of(left, right),
        BinaryOperator::StringConcat => text::joined(vec![left, right]),
        BinaryOperator::Eq => compare(Comparator::Equal, left, right),
        BinaryOperator::NotEq => Ok(compare(Comparator::Equal, left, right)?.negated_if(true)),
        BinaryOperator::Lt => compare(Comparator::Less, left, right),
        BinaryOperator::LtEq => compare(Comparator::LessOrEqual, left, right),
        BinaryOperator::Gt => compare(Comparator::Less, right, left),
        BinaryOperator::GtEq => compare(Comparator::LessOrEqual, right, left),
        _ => refused::operator(operator),
    }
}

/// The function and the arguments of a call that is spelt with keywords, as `EXTRACT(hour FROM t)` is.
fn spelt_call(call: &Expr) -> Option<(&'static str, Vec<Expr>)> {
    const WHOLE: CeilFloorKind = CeilFloorKind::DateTimeField(DateTimeField::NoDateTime);
    let listed = |parts: &[Option<&Expr>]| parts.iter().copied().flatten().cloned().collect();
    Some(match call {
        Expr::Ceil { expr, field } if *field == WHOLE => ("ceil", listed(&[Some(expr)])),
        Expr::Floor { expr, field } if *field == WHOLE => ("floor", listed(&[Some(expr)])),
        Expr::Position { expr, r#in } => ("strpos", listed(&[Some(r#in), Some(expr)])),
        Expr::Extract {
            field,
            syntax: _,
            expr,
        } => {
            let unit = field.to_string().replace('\'', "");
            let unit = Expr::value(Value::SingleQuotedString(unit));
            ("date_part", listed(&[Some(&unit), Some(expr)]))
        }
        Expr::Substring {
            expr,
            substring_from: Some(start),
            substring_for: length,
            special: _,
            shorthand: _,
        } => (
            "substr",
            listed(&[Some(expr), Some(start), length.as_deref()]),
        ),
        Expr::Trim {
            trim_where,
            trim_what,
            expr,
            trim_characters,
        } => {
            let name = match trim_where {
                None | Some(TrimWhereField::Both) => "trim",
                Some(TrimWhereField::Leading) => "ltrim",
                Some(TrimWhereField::Trailing) => "rtrim",
            };
            let mut arguments: Vec<Expr> = listed(&[Some(expr), trim_what.as_deref()]);
            arguments.extend(trim_characters.iter().flatten().cloned());
            (name, arguments)
        }
        _ => return None,
    })
}
