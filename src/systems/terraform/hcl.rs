//! The module's variables, each with the place where it is written: in HCL, in JSON or in YAML.

use std::ops::Range;
use std::rc::Rc;
use std::sync::LazyLock;

use hcl_edit::Span;
use hcl_edit::expr::Expression;
use hcl_edit::structure::Body;
use regex::Regex;

use crate::config::yaml::{self, Node, NodeKind};
use crate::source::fault::Stop;

/// The parser has no limit of its own, and real files nest a few levels.
const DEEPEST: usize = 40;

/// The file itself is a map with no place, and so is each of its `module` blocks.
#[derive(Default)]
pub(super) struct HclValue {
    pub place: Range<usize>,
    /// A text, or else the value as it is written.
    pub text: String,
    pub items: Vec<HclValue>,
    pub members: Vec<(String, HclValue)>,
    pub modules: Vec<HclValue>,
    /// Only Terraform can work it out, or some part of it.
    pub has_expression: bool,
    /// What it was read from, in a file of JSON or YAML.
    pub node: Option<Rc<Node>>,
}

impl HclValue {
    pub fn parse(text: &str) -> Result<HclValue, Stop> {
        static YAML: LazyLock<Regex> =
            LazyLock::new(|| crate::error::pattern(r"(?m)\A\s*\{|^ *runner_config:"));
        if YAML.is_match(text) {
            return Ok(HclValue::of_node(&yaml::parse(text)?));
        }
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
        let modules = body
            .get_blocks("module")
            .map(|block| HclValue::of_body(&block.body, text));
        Ok(HclValue {
            modules: modules.collect(),
            ..HclValue::of_body(&body, text)
        })
    }

    fn of_body(body: &Body, file: &str) -> HclValue {
        let members = body
            .attributes()
            .map(|one| (one.key.as_str().to_owned(), HclValue::of(&one.value, file)));
        HclValue {
            members: members.collect(),
            ..HclValue::default()
        }
    }

    fn of_node(node: &Rc<Node>) -> HclValue {
        let text = match &node.kind {
            NodeKind::Scalar(serde_json::Value::Null) => "null".into(),
            NodeKind::Scalar(_) => node.text(),
            NodeKind::List(_) | NodeKind::Map { .. } => "[]".into(),
        };
        let members = node
            .entries()
            .iter()
            .map(|(key, value)| (key.clone(), HclValue::of_node(value)));
        HclValue {
            place: node.place.clone(),
            // The example fills its files in as templates.
            has_expression: text.contains("${"),
            text,
            items: node.items().iter().map(HclValue::of_node).collect(),
            members: members.collect(),
            modules: Vec::new(),
            node: Some(node.clone()),
        }
        .with_inner_expressions()
    }

    fn with_inner_expressions(mut self) -> HclValue {
        let mut inner = self
            .items
            .iter()
            .chain(self.members.iter().map(|(_, value)| value));
        self.has_expression |= inner.any(|value| value.has_expression);
        self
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
        use Expression::{Array, Bool, Null, Number, Object, String};
        HclValue {
            has_expression: !matches!(
                expression,
                Null(_) | Bool(_) | Number(_) | String(_) | Array(_) | Object(_)
            ),
            text: expression
                .as_str()
                .or(file.get(place.clone()))
                .unwrap_or_default()
                .to_owned(),
            items: items.map(|item| HclValue::of(item, file)).collect(),
            members: members.collect(),
            place,
            ..HclValue::default()
        }
        .with_inner_expressions()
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
