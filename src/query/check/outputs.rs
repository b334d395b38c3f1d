//! The list after `SELECT`, and what its columns are called.

use std::collections::HashSet;

use sqlparser::ast::{
    ExcludeSelectItem, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, SelectItem,
    SelectItemQualifiedWildcardKind, WildcardAdditionalOptions,
};

use super::namespace::{Namespace, Offered};
use super::{Checker, Derived, refused, same_name};
use crate::query::datum::SqlType;
use crate::query::refusal::{OrRefusal, quoted, refuse, unsupported};
use crate::query::relation::{OutputColumn, Relation};
use crate::query::term::{ColumnId, Term};

pub(super) struct SelectedColumn {
    /// Its alias, its column's name, or else its SQL.
    pub name: String,
    /// A shorter title for one that goes by its SQL.
    pub short_title: Option<String>,
    pub term: Term,
}

impl SelectedColumn {
    pub fn named(name: &str, term: Term) -> SelectedColumn {
        SelectedColumn {
            name: name.to_owned(),
            short_title: None,
            term,
        }
    }
}

impl Checker<'_> {
    pub(super) fn selected(
        &mut self,
        items: &[SelectItem],
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Vec<SelectedColumn>> {
        let mut selected = Vec::new();
        for item in items {
            match item {
                SelectItem::UnnamedExpr(expr) => {
                    let term = self.term(expr, space)?;
                    selected.push(match column_name(expr) {
                        Some(name) => SelectedColumn::named(name, term),
                        None => SelectedColumn {
                            name: expr.to_string(),
                            short_title: short_title(expr).map(str::to_owned),
                            term,
                        },
                    });
                }
                SelectItem::ExprWithAlias { expr, alias } => {
                    let (term, alias) = (self.term(expr, space)?, refused::unless_name(alias)?);
                    space.aliases.push((alias.to_owned(), term.clone()));
                    selected.push(SelectedColumn::named(alias, term));
                }
                SelectItem::Wildcard(options) => {
                    let columns = space.offered.iter().filter(|column| !column.is_merged);
                    selected.extend(self.starred(item, columns.collect(), options)?);
                }
                SelectItem::QualifiedWildcard(
                    SelectItemQualifiedWildcardKind::ObjectName(table),
                    options,
                ) => {
                    let table = refused::unless_plain(table)?;
                    let columns = space.offered.iter().filter(|column| column.is_of(table));
                    selected.extend(self.starred(item, columns.collect(), options)?);
                }
                _ => {
                    return unsupported(
                        quoted(item),
                        "give each column one expression and one name",
                    );
                }
            }
        }
        if selected.is_empty() {
            return refuse("SELECT has no columns: name at least one");
        }
        Ok(selected)
    }

    fn starred(
        &mut self,
        item: &SelectItem,
        mut columns: Vec<&Offered>,
        options: &WildcardAdditionalOptions,
    ) -> OrRefusal<Vec<SelectedColumn>> {
        let WildcardAdditionalOptions {
            wildcard_token: _,
            opt_exclude,
            opt_ilike: None,
            opt_except: None,
            opt_replace: None,
            opt_rename: None,
            opt_alias: None,
        } = options
        else {
            return unsupported(
                quoted(item),
                "use * EXCLUDE (...), and name the changed columns after it",
            );
        };
        if columns.is_empty() {
            return refuse(format!(
                "{} stands for no columns: name its table in FROM",
                quoted(item)
            ));
        }
        let excluded = match opt_exclude {
            Some(ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
            Some(ExcludeSelectItem::Multiple(names)) => names,
            None => &[],
        };
        for name in excluded {
            let (name, before) = (refused::unless_plain(name)?, columns.len());
            columns.retain(|column| !same_name(&column.name, name));
            if columns.len() == before {
                return refuse(format!(
                    "EXCLUDE names `{name}`, which is not a column here: leave it out"
                ));
            }
        }
        self.used
            .extend(columns.iter().flat_map(|column| column.term.columns()));
        let selected = |column: &Offered| SelectedColumn::named(&column.name, column.term.clone());
        Ok(columns.into_iter().map(selected).collect())
    }

    /// `carried` is a column that stays, though it is not among those selected.
    pub(super) fn projected(
        &mut self,
        input: Relation,
        selected: Vec<SelectedColumn>,
        carried: Option<ColumnId>,
    ) -> Derived {
        let title =
            |column: &SelectedColumn| column.short_title.as_ref().unwrap_or(&column.name).clone();
        let titles: Vec<String> = selected.iter().map(title).collect();
        let (mut columns, mut terms) = (Vec::new(), Vec::new());
        for (column, title) in selected.into_iter().zip(&titles) {
            let is_taken = titles
                .iter()
                .filter(|other| same_name(other, title))
                .count()
                > 1;
            let id = self.new_id();
            columns.push(OutputColumn {
                title: if is_taken {
                    column.name.clone()
                } else {
                    title.clone()
                },
                name: column.name,
                id,
                kind: column.term.kind,
            });
            terms.push((id, column.term));
        }
        make_distinct(columns.iter_mut().map(|column| &mut column.name));
        make_distinct(columns.iter_mut().map(|column| &mut column.title));
        terms.extend(carried.map(|id| (id, Term::column(id, SqlType::Integer))));
        let relation = Relation::Project(Box::new(input), terms);
        Derived { relation, columns }
    }
}

pub(super) fn unbracketed(mut expr: &Expr) -> &Expr {
    while let Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

fn column_name(expr: &Expr) -> Option<&str> {
    match unbracketed(expr) {
        Expr::Identifier(name) => Some(&name.value),
        Expr::CompoundIdentifier(parts) => parts.last().map(|name| name.value.as_str()),
        _ => None,
    }
}

/// The column that it starts with, or `len` for `count(*)`. Scripts read these titles.
fn short_title(expr: &Expr) -> Option<&str> {
    match unbracketed(expr) {
        Expr::Function(Function {
            args: FunctionArguments::List(list),
            ..
        }) => list.args.iter().find_map(|argument| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => short_title(expr),
            _ => Some("len"),
        }),
        Expr::BinaryOp { left: expr, .. }
        | Expr::Cast { expr, .. }
        | Expr::Ceil { expr, .. }
        | Expr::Floor { expr, .. }
        | Expr::Extract { expr, .. } => short_title(expr),
        other => column_name(other),
    }
}

/// A name that is taken gets `_1`, or the next number that is free.
pub(super) fn make_distinct<'a>(names: impl Iterator<Item = &'a mut String>) {
    let mut taken = HashSet::new();
    for name in names {
        let (stem, mut number) = (name.clone(), 0);
        while !taken.insert(name.to_ascii_lowercase()) {
            number += 1;
            *name = format!("{stem}_{number}");
        }
    }
}
