//! A chart's values, wherever they are kept: in a file of their own, under the chart's name in another chart's, in
//! a Flux HelmRelease or in an Argo CD Application.

use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::manifests::{at, objects, parse_part, text_at};
use crate::config::yaml::{self, Node, NodeKind};
use crate::source::fault::Stop;

pub(super) struct Chart {
    pub name: &'static str,
    /// Keys that only its values have.
    pub keys: &'static [&'static str],
}

#[derive(Default)]
pub(super) struct Release {
    /// Empty where only the command that installs it says.
    pub name: String,
    pub values: Option<Rc<Node>>,
    /// Argo CD's parameters, by their dotted paths. They win over the values.
    pub parameters: Vec<(String, Rc<Node>)>,
    /// It also takes values from files or objects, so one that is not written here is not known.
    pub has_more: bool,
    /// The dotted paths that Flux fills from other objects. Those win over the values.
    filled_elsewhere: Vec<String>,
}

/// Whether a file holds a HelmRelease or an Application.
pub(super) fn has_releases(text: &str) -> bool {
    static KIND: LazyLock<Regex> = LazyLock::new(|| {
        crate::error::pattern(r#"(?m)^[ -]*"?kind"?: *["']?(HelmRelease|Application)(["',\s]|$)"#)
    });
    KIND.is_match(text)
}

impl Chart {
    pub fn releases(&self, text: &str) -> Result<Vec<Release>, Stop> {
        if !has_releases(text) {
            let root = yaml::parse(text)?;
            let values = root.get(self.name).unwrap_or(&root).clone();
            return Ok(vec![Release {
                values: Some(values),
                ..Release::default()
            }]);
        }
        let mut all = Vec::new();
        for object in objects(text, "HelmRelease")? {
            all.extend((text_at(&object, &["kind"]) == "HelmRelease").then(|| of_flux(&object)));
        }
        for object in objects(text, "Application")? {
            let several = at(&object, &["spec", "sources"]).map_or(&[][..], |list| list.items());
            for source in several.iter().chain(at(&object, &["spec", "source"])) {
                all.push(self.of_argo(text, &object, source)?);
            }
        }
        let is_own = |(chart, release): &(String, Release)| {
            chart.ends_with(self.name) || self.keys.iter().any(|key| release.get(key).is_some())
        };
        Ok(all
            .into_iter()
            .filter(is_own)
            .map(|(_, release)| release)
            .collect())
    }

    /// With its chart's name.
    fn of_argo(
        &self,
        text: &str,
        application: &Rc<Node>,
        source: &Rc<Node>,
    ) -> Result<(String, Release), Stop> {
        let values = match (
            at(source, &["helm", "valuesObject"]),
            at(source, &["helm", "values"]),
        ) {
            (None, Some(block)) if !block.text().trim().is_empty() => {
                Some(parse_block(text, block)?)
            }
            (object, _) => object.cloned(),
        };
        let list = |key| at(source, &["helm", key]).map_or(&[][..], |list| list.items());
        let parameter = |one: &Rc<Node>| Some((text_at(one, &["name"]), one.get("value")?.clone()));
        let names = [
            text_at(source, &["helm", "releaseName"]),
            text_at(application, &["metadata", "name"]),
        ];
        let release = Release {
            name: names
                .into_iter()
                .find(|name| !name.is_empty())
                .unwrap_or_default(),
            values: values.map(|values| values.get(self.name).unwrap_or(&values).clone()),
            parameters: list("parameters").iter().filter_map(parameter).collect(),
            // A chart in the user's own repository has values of its own.
            has_more: !list("valueFiles").is_empty() || source.get("chart").is_none(),
            filled_elsewhere: Vec::new(),
        };
        Ok((text_at(source, &["chart"]), release))
    }
}

/// With its chart's name.
fn of_flux(object: &Rc<Node>) -> (String, Release) {
    let spec = |path: &[&str]| text_at(object, &[&["spec"], path].concat());
    let usual = [
        spec(&["targetNamespace"]),
        text_at(object, &["metadata", "name"]),
    ]
    .join("-");
    let others = at(object, &["spec", "valuesFrom"]).map_or(&[][..], |list| list.items());
    let release = Release {
        name: Some(spec(&["releaseName"]))
            .filter(|name| !name.is_empty())
            .unwrap_or(usual.trim_start_matches('-').into()),
        values: at(object, &["spec", "values"]).cloned(),
        parameters: Vec::new(),
        filled_elsewhere: others
            .iter()
            .map(|other| text_at(other, &["targetPath"]))
            .collect(),
        has_more: others.iter().any(|other| other.get("targetPath").is_none()),
    };
    (
        spec(&["chart", "spec", "chart"]) + &spec(&["chartRef", "name"]),
        release,
    )
}

/// YAML that is kept as a text of several lines.
fn parse_block(text: &str, block: &Node) -> Result<Rc<Node>, Stop> {
    let before = text.get(..block.place.start).unwrap_or_default();
    let written = text.get(block.place.clone()).unwrap_or_default();
    let start = match written.starts_with('|') {
        true => block.place.start + written.find('\n').unwrap_or_default(),
        false => before.rfind('\n').map_or(0, |end| end + 1),
    };
    let values = parse_part(text, start..block.place.end).ok();
    let is_alike = |values: &Rc<Node>| {
        matches!(values.kind, NodeKind::Map { .. })
            && yaml::parse(&block.text()).is_ok_and(|own| own.size == values.size)
    };
    let why = "these values are not a block of YAML: write them under valuesObject";
    values
        .filter(is_alike)
        .ok_or_else(|| Stop::at(block.line, why))
}

impl Release {
    /// Whether the value that counts is put in as the release is made, whatever is written here.
    pub fn is_set_elsewhere(&self, path: &str) -> bool {
        self.filled_elsewhere.iter().any(|own| own == path) || self.text(path).contains("${")
    }
    pub fn parameter(&self, path: &str) -> Option<&Rc<Node>> {
        self.parameters
            .iter()
            .rfind(|(own, _)| own == path)
            .map(|(_, value)| value)
    }

    /// `path` has dots between its keys.
    pub fn get(&self, path: &str) -> Option<&Rc<Node>> {
        self.parameter(path)
            .or_else(|| at(self.values.as_ref()?, &Vec::from_iter(path.split('.'))))
    }

    pub fn text(&self, path: &str) -> String {
        self.get(path).map(|value| value.text()).unwrap_or_default()
    }
}
