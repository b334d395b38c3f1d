//! `GROUP BY`, and what can be read once rows are grouped.

use sqlparser::ast::GroupByExpr;

use super::Checker;
use super::namespace::Namespace;
use super::outputs::SelectedColumn;
use crate::query::refusal::{OrRefusal, quoted, refuse, unsupported};
use crate::query::relation::{WindowCall, WindowFunction};
use crate::query::term::{ColumnId, Operation, Term};

impl Checker<'_> {
    pub(super) fn group_keys(
        &mut self,
        group_by: &GroupByExpr,
        selected: &[SelectedColumn],
        space: &mut Namespace<'_>,
    ) -> OrRefusal<Vec<(ColumnId, Term)>> {
        let terms: Vec<Term> = match group_by {
            GroupByExpr::Expressions(keys, modifiers) if modifiers.is_empty() => keys
                .iter()
                .map(|key| self.numbered_or_term(key, "GROUP BY", selected, space))
                .collect::<OrRefusal<_>>()?,
            GroupByExpr::All(modifiers) if modifiers.is_empty() => {
                let terms = selected.iter().map(|column| &column.term);
                let is_key =
                    |term: &&Term| !space.has_aggregate(term) && !term.columns().is_empty();
                let keys: Vec<Term> = terms.filter(is_key).cloned().collect();
                let is_plain = selected
                    .iter()
                    .all(|column| !space.has_window(&column.term));
                if !is_plain || (keys.is_empty() && space.aggregates.is_empty()) {
                    return unsupported(
                        "GROUP BY ALL with a window function or only constants",
                        "list the keys",
                    );
                }
                keys
            }
            _ => return unsupported(quoted(group_by), "list only the keys"),
        };
        let mut keys = Vec::new();
        for term in terms {
            space.forbid_aggregates(&term, "GROUP BY")?;
            self.id_among(&mut keys, term);
        }
        Ok(keys)
    }
}

/// Rewrites a term to read the grouped rows, where only keys, aggregates and windows have values.
pub(super) fn regroup(
    term: &mut Term,
    keys: &[(ColumnId, Term)],
    space: &Namespace<'_>,
) -> OrRefusal<()> {
    if term.as_constant().is_some() {
        return Ok(());
    }
    if let Some((id, _)) = keys.iter().find(|(_, key)| key == term) {
        *term = Term::column(*id, term.kind);
    } else if let Operation::Column(id) = term.operation {
        if !space.has_aggregate(term) && !space.has_window(term) {
            let column = space
                .offered
                .iter()
                .find(|column| column.term.columns().contains(&id));
            let name = column.map_or("a column", |column| &column.name);
            return refuse(format!(
                "`{name}` has no one value in a group: add it to GROUP BY, or put it in an aggregate such as min({name})"
            ));
        }
    } else {
        let mut inputs = term.inputs.to_vec();
        inputs
            .iter_mut()
            .try_for_each(|input| regroup(input, keys, space))?;
        term.inputs = inputs.into();
    }
    Ok(())
}

pub(super) fn terms_of(call: &mut WindowCall) -> Vec<&mut Term> {
    let mut terms: Vec<&mut Term> = call.partition.iter_mut().collect();
    terms.extend(call.order.iter_mut().map(|key| &mut key.term));
    match &mut call.function {
        WindowFunction::FrameSize | WindowFunction::DenseRank => {}
        WindowFunction::ValueAt(term, _) => terms.push(term),
        WindowFunction::Aggregate(aggregate) => {
            terms.push(&mut aggregate.value);
            terms.extend(aggregate.order.iter_mut().map(|key| &mut key.term));
        }
    }
    terms
}
