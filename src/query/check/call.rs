//! A call by name: of a function of one row, an aggregate or a window function.

use sqlparser::ast::{
    DuplicateTreatment, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentClause,
    FunctionArgumentList, FunctionArguments, OrderByExpr, WindowType,
};

use super::namespace::Namespace;
use super::{Checker, aggregate, refused, window};
use crate::query::functions;
use crate::query::refusal::{OrRefusal, quoted, unsupported};
use crate::query::term::Term;

/// The parts of a call that are allowed.
pub(super) struct WrittenCall<'a> {
    /// In lower case.
    pub name: String,
    pub arguments: Vec<&'a Expr>,
    pub is_distinct: bool,
    pub order: &'a [OrderByExpr],
    pub within_group: &'a [OrderByExpr],
    pub filter: Option<&'a Expr>,
    pub over: Option<&'a WindowType>,
}

impl Checker<'_> {
    pub(super) fn call(
        &mut self,
        function: &Function,
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Term> {
        let call = WrittenCall::of(function)?;
        if aggregate::names().any(|name| name == call.name) {
            return self.aggregate(&call, space);
        }
        let is_window = window::names().any(|name| name == call.name);
        let has_clause = call.is_distinct
            || call.filter.is_some()
            || !(call.order.is_empty() && call.within_group.is_empty());
        match call.over {
            _ if has_clause => unsupported(
                quoted(function),
                "only an aggregate takes DISTINCT, ORDER BY or FILTER",
            ),
            Some(over) if is_window => self.window_function(&call, over, space),
            None if is_window => unsupported(
                format!("`{}` without a window", call.name),
                "add OVER (ORDER BY ...)",
            ),
            Some(_) => unsupported(
                format!("`{}` with OVER", call.name),
                "put OVER just after the aggregate",
            ),
            None => functions::call(&call.name, self.terms(call.arguments, space)?),
        }
    }
}

impl WrittenCall<'_> {
    fn of(function: &Function) -> OrRefusal<WrittenCall<'_>> {
        let name = known_name(&refused::unless_plain(&function.name)?.to_lowercase())?;
        let refusal = || {
            unsupported(
                quoted(function),
                "give the arguments in order, with no names or options. To pass over NULLs, use max() or leave them out with WHERE",
            )
        };
        let Function {
            name: _,
            uses_odbc_syntax: false,
            parameters: FunctionArguments::None,
            args:
                FunctionArguments::List(FunctionArgumentList {
                    duplicate_treatment,
                    args,
                    clauses,
                }),
            filter,
            null_treatment: None,
            over,
            within_group,
        } = function
        else {
            return refusal();
        };
        let order = match &clauses[..] {
            [] => &[][..],
            [FunctionArgumentClause::OrderBy(keys)] => keys,
            _ => return refusal(),
        };
        let is_distinct = *duplicate_treatment == Some(DuplicateTreatment::Distinct);
        let counts_rows = name == "count" && args.len() == 1 && !is_distinct;
        let mut arguments = Vec::new();
        for argument in args {
            match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => arguments.push(expr),
                FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if counts_rows => {}
                _ => return refusal(),
            }
        }
        Ok(WrittenCall {
            name,
            arguments,
            is_distinct,
            order,
            within_group,
            filter: filter.as_deref(),
            over: over.as_ref(),
        })
    }
}

fn known_name(name: &str) -> OrRefusal<String> {
    let all = || {
        functions::names()
            .chain(aggregate::names())
            .chain(window::names())
    };
    if all().any(|known| known == name) {
        return Ok(name.to_owned());
    }
    let mut names: Vec<&str> = all().collect();
    names.sort_unstable();
    let listed = format!("use one of {}", names.join(", "));
    let instead = refused::instead_of_function(name).unwrap_or(&listed);
    unsupported(format!("the function {}", quoted(name)), instead)
}
