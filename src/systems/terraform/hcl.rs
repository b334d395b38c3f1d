//! The values of a `.tfvars` file, each with the place where it is written.

use std::ops::Range;

use hcl_edit::Span;
use hcl_edit::expr::Expression;

use crate::source::fault::Stop;

/// The parser has no limit of its own, and real files nest a few levels.
const DEEPEST: usize = 40;

/// The file itself is a map with no place.
#[derive(Default)]
pub(super) struct HclValue {
    pub place: Range<usize>,
    /// A text, or else the value as it is written.
    pub text: String,
    pub items: Vec<HclValue>,
    pub members: Vec<(String, HclValue)>,
}

impl HclValue {
    pub fn parse(text: &str) -> Result<HclValue, Stop> {
        let mut depths = text.bytes().scan(0_usize, |depth, byte| {
            *depth = (*depth + usize::from(b"[{(".contains(&byte)))
                .saturating_sub(usize::from(b"]})".contains(&byte)));
            Some(*depth)
        });
        if depths.any(|depth| depth > DEEPEST) {
            return Err(Stop {
                may_be_garbled: false,
                line: None,
                why: format!("nests deeper than the limit of {DEEPEST} levels"),
            });
        }
        let body = hcl_edit::parser::parse_body(text).map_err(|error| {
            Stop::at(
                error.location().line() as u64,
                format!("is not valid HCL: {}", error.message()),
            )
        })?;
        let members = body
            .attributes()
            .map(|one| (one.key.as_str().to_owned(), HclValue::of(&one.value, text)));
        Ok(HclValue {
            members: members.collect(),
            ..HclValue::default()
        })
    }

    fn of(expression: &Expression, file: &str) -> HclValue {
        let place = expression.span().unwrap_or_default();
        let members = expression
            .as_object()
            .into_iter()
            .flat_map(|object| object.iter())
            .map(|(key, value)| {
                let name = key
                    .as_ident()
                    .map(|name| name.as_str())
                    .or(key.as_expr().and_then(Expression::as_str));
                (
                    name.unwrap_or_default().to_owned(),
                    HclValue::of(value.expr(), file),
                )
            });
        let items = expression
            .as_array()
            .into_iter()
            .flat_map(|array| array.iter());
        HclValue {
            text: expression
                .as_str()
                .or(file.get(place.clone()))
                .unwrap_or_default()
                .to_owned(),
            items: items.map(|item| HclValue::of(item, file)).collect(),
            members: members.collect(),
            place,
        }
    }

    /// Even one that is `null`.
    pub fn written(&self, key: &str) -> Option<&HclValue> {
        self.members
            .iter()
            .rfind(|(own, _)| own == key)
            .map(|(_, value)| value)
    }

    pub fn get(&self, key: &str) -> Option<&HclValue> {
        self.written(key).filter(|value| value.text != "null")
    }

    pub fn text_of(&self, key: &str) -> Option<&str> {
        Some(&self.get(key)?.text)
    }

    pub fn items_of(&self, key: &str) -> &[HclValue] {
        self.get(key).map_or(&[], |list| &list.items)
    }
}
