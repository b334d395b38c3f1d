//! cluster-autoscaler's Deployment, and the values of its Helm chart.

use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::super::NAME;
use super::super::knobs::{MAX_SIZE, MIN_SIZE, OF_AUTOSCALER, PARALLELISM, UNNEEDED_TIME};
use super::super::link::is_name_of;
use super::super::replay::PROVISIONERS;
use super::GROUP_ENTRY;
use super::by_hand::{EXTRA_ARGS, FlagList};
use crate::advice::{ConfigFile, Edit, Edited, Harmless, UNWRITABLE};
use crate::config::Definitions;
use crate::config::yaml::Node;
use crate::error::pattern;
use crate::knob::{Assignment, Domain, PROVISIONER};
use crate::source::fault::Stop;
use crate::source::format::ConfigFormat;
use crate::systems::definition::Definition;
use crate::systems::helm::{self, Chart, Release};
use crate::systems::manifests::{at, inserted, objects, replaced, text_at, with_entry};

const CHART: Chart = Chart {
    name: "cluster-autoscaler",
    keys: &[
        "autoDiscovery",
        "autoscalingGroups",
        "autoscalingGroupsnamePrefix",
    ],
};

pub(in crate::systems::kubernetes) const FORMAT: ConfigFormat = ConfigFormat {
    name: "cluster-autoscaler Deployment or its Helm values",
    recognises,
    read,
};

pub(in crate::systems::kubernetes) const FILE: ConfigFile = ConfigFile {
    name: FORMAT.name,
    recognises,
    check: |text| read(text).map(drop),
    edit: |text, pools| Edited::one_by_one(text, pools, set),
    harmless: Harmless {
        parts: r#"(?x) ^\s*"?(?: command | args | extraArgs | values | valuesObject | autoDiscovery )"?: (?: \ [|]-? $ )? | [./]*cluster-autoscaler\b | (?: min | max )Size
            | --nodes=[0-9]+:[0-9]+:[\w.-]+
            | \b(?: scale-down-[a-z-]+ | unremovable-node-recheck-timeout | scan-interval | new-pod-scale-up-delay
                | max-scale-down-parallelism | skip-nodes-with-[a-z-]+ | ignore-daemonsets-utilization
                | balance-similar-node-groups | cloud-provider | expander | stderrthreshold | logtostderr | v )
              (?: = | "?:\ ?"? ) [a-z0-9.-]{1,14} \b"#,
        hosts: None,
    },
};

fn recognises(head: &str) -> bool {
    static DEPLOYMENT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?m)^[ -]*"?kind"?: *"?Deployment\b|"kind":"Deployment""#));
    static PROGRAM: LazyLock<Regex> = LazyLock::new(|| pattern(r"/cluster-autoscaler\b"));
    static VALUES: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?m)^(?:\{? {0,4}")?(?:autoDiscovery|autoscalingGroups|autoscalingGroupsnamePrefix|cluster-autoscaler)"?:|^ +"?scale-down-[a-z-]+"?:"#,
        )
    });
    static CHART: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"chart"?: *["']?cluster-autoscaler\b|\bautoDiscovery:"#));
    DEPLOYMENT.is_match(head) && PROGRAM.is_match(head)
        || VALUES.is_match(head)
        || helm::has_releases(head) && CHART.is_match(head)
}

/// A flag as a file has it.
struct Flag {
    key: String,
    value: String,
    /// The scalar that holds the value, and what stands before the value within that.
    scalar: Rc<Node>,
    prefix: String,
}

enum Layout {
    Deployment {
        first_flag: Option<Rc<Node>>,
        /// Its `args`, or else its `command`, with that key.
        last_list: Option<(&'static str, Rc<Node>)>,
    },
    Values(Release),
}

struct File {
    layout: Layout,
    flags: Vec<Flag>,
    /// The image, or its tag.
    version: String,
}

impl File {
    fn parse(text: &str) -> Result<File, Stop> {
        let deployments = objects(text, "Deployment")?;
        let pods = deployments
            .iter()
            .filter_map(|one| at(one, &["spec", "template", "spec", "containers"]));
        let is_autoscaler = |container: &&Rc<Node>| {
            ["image", "name"]
                .iter()
                .any(|key| text_at(container, &[key]).contains("cluster-autoscaler"))
        };
        match Vec::from_iter(pods.flat_map(|all| all.items()).filter(is_autoscaler))[..] {
            [container] => File::of_container(container),
            [] => match <[Release; 1]>::try_from(CHART.releases(text)?) {
                Ok([release]) => File::of_values(release),
                Err(_) => Err(Stop::of_file(
                    "has not just one release of cluster-autoscaler: give one cluster at a time",
                )),
            },
            [_, second, ..] => Err(Stop::at(
                second.line,
                "this is a second cluster-autoscaler: give one cluster at a time",
            )),
        }
    }

    fn of_container(container: &Rc<Node>) -> Result<File, Stop> {
        let lists = ["command", "args"].map(|key| Some((key, container.get(key)?)));
        let lists = Vec::from_iter(lists.into_iter().flatten());
        let words = Vec::from_iter(lists.iter().flat_map(|(_, list)| list.items()));
        let is_script = |word: &&&Rc<Node>| {
            word.text()
                .split_whitespace()
                .skip(1)
                .any(|part| part.starts_with("--"))
        };
        if let Some(script) = words.iter().find(is_script) {
            return Err(Stop::at(
                script.line,
                "flags within a shell's command are not read: give a copy in which each flag is an \
                 item of the list",
            ));
        }
        let mut flags = Vec::new();
        for (place, &word) in words
            .iter()
            .enumerate()
            .filter(|(_, word)| word.text().starts_with('-'))
        {
            let written = word.text();
            let next = words
                .get(place + 1)
                .filter(|next| !next.text().starts_with('-'));
            let (name, value, scalar, prefix) = match (written.split_once('='), next) {
                (Some((name, value)), _) => (name, value.to_owned(), word, format!("{name}=")),
                (None, Some(&next)) => (&*written, next.text(), next, String::new()),
                (None, None) => (&*written, "true".to_owned(), word, format!("{written}=")),
            };
            let key = name.trim_start_matches('-').replace('_', "-");
            flags.push(Flag {
                key,
                value,
                scalar: scalar.clone(),
                prefix,
            });
        }
        let first = words.into_iter().find(|word| word.text().starts_with("--"));
        Ok(File {
            layout: Layout::Deployment {
                first_flag: first.cloned(),
                last_list: lists.last().map(|&(key, list)| (key, list.clone())),
            },
            flags,
            version: text_at(container, &["image"]),
        })
    }

    fn of_values(release: Release) -> Result<File, Stop> {
        let flag = |(key, scalar): (&str, &Rc<Node>)| Flag {
            key: key.into(),
            value: Some(scalar.text())
                .filter(|value| !value.is_empty())
                .unwrap_or("true".into()),
            scalar: scalar.clone(),
            prefix: String::new(),
        };
        // Values that lie under some other key would pass for the defaults.
        let keys = [
            CHART.keys,
            &["extraArgs", "cloudProvider", "awsRegion", "image"],
        ]
        .concat();
        let has_own_key = keys.iter().any(|key| release.get(key).is_some());
        if !has_own_key && release.name.is_empty() {
            return Err(Stop::of_file(
                "has cluster-autoscaler's values under some other key: give them as `helm get values` prints them",
            ));
        }
        let written = release
            .get("extraArgs")
            .into_iter()
            .flat_map(|all| all.entries());
        let parameters = (release.parameters.iter())
            .filter_map(|(path, value)| Some((path.strip_prefix("extraArgs.")?, value)));
        Ok(File {
            flags: written
                .map(|(key, value)| (&**key, value))
                .chain(parameters)
                .map(flag)
                .collect(),
            version: release.text("image.tag"),
            layout: Layout::Values(release),
        })
    }

    /// Where a flag is to be written by hand.
    fn layout_name(&self, text: &str) -> &'static str {
        let (key, list) = match &self.layout {
            Layout::Values(release) => (EXTRA_ARGS, release.get(EXTRA_ARGS)),
            Layout::Deployment { last_list, .. } => {
                (last_list.as_ref()).map_or(("command", None), |(key, list)| (*key, Some(list)))
            }
        };
        let rest = list.and_then(|list| text.get(list.place.start..));
        let is_split = self.flags.iter().any(|flag| flag.prefix.is_empty());
        FlagList::layout(
            key,
            rest.is_some_and(|rest| rest.starts_with(['[', '{'])),
            is_split,
        )
    }

    /// The last of two holds.
    fn flag(&self, key: &str) -> Option<&Flag> {
        self.flags.iter().rfind(|flag| flag.key == key)
    }

    /// Each group's name, least size and greatest size, with what holds those.
    fn groups(&self) -> Vec<([String; 3], &Rc<Node>)> {
        let flagged = self
            .flags
            .iter()
            .filter(|flag| flag.key == "nodes")
            .filter_map(|flag| {
                let mut parts = flag.value.splitn(3, ':').map(str::to_owned);
                let (least, most) = (parts.next()?, parts.next()?);
                Some(([parts.next()?, least, most], &flag.scalar))
            });
        let listed = match &self.layout {
            Layout::Values(release) => release.get("autoscalingGroups"),
            Layout::Deployment { .. } => None,
        };
        let listed = listed.into_iter().flat_map(|list| list.items());
        flagged
            .chain(listed.map(|group| {
                (
                    ["name", "minSize", "maxSize"].map(|key| text_at(group, &[key])),
                    group,
                )
            }))
            .collect()
    }
}

fn read(text: &str) -> Result<Definitions, Stop> {
    static MINOR: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:^|:)v?1\.([0-9]{2})\.([0-9]{1,3})"));
    let (file, mut definitions) = (File::parse(text)?, Definitions::default());
    definitions.place_all(NAME, file.layout_name(text));
    let mut all = Definition::new(NAME, text);
    for knob in OF_AUTOSCALER.iter().filter(|knob| knob.is_global) {
        let former = (knob.key == PARALLELISM.key)
            .then(|| file.flag("max-empty-bulk-delete"))
            .flatten();
        let written = file
            .flag(knob.key)
            .or(former)
            .map(|flag| flag.value.clone());
        let is_bare = written
            .as_ref()
            .is_some_and(|value| value != "0" && value.parse::<f64>().is_ok());
        if is_bare && matches!(knob.domain, Domain::Length { .. }) {
            return Err(all.refusal(
                knob.key,
                &written.unwrap_or_default(),
                "give it a unit, such as 10m",
            ));
        }
        let is_off = file
            .flag("scale-down-enabled")
            .is_some_and(|flag| flag.value == "false");
        let path = format!("extraArgs.{}", knob.key);
        match written {
            _ if matches!(&file.layout, Layout::Values(release) if release.is_set_elsewhere(&path)) =>
                {}
            _ if is_off && knob.key == UNNEEDED_TIME.key => all.set(knob, "never")?,
            Some(value) => all.set(knob, value)?,
            None if matches!(file.layout, Layout::Values(Release { has_more: true, .. })) => {}
            None => all.set(knob, knob.written(&knob.json(knob.default)))?,
        }
    }
    let version = MINOR
        .captures(&file.version)
        .map(|found| [1, 2].map(|part| found[part].parse().unwrap_or(0)));
    all.stated.current.extend(version.map(|version| Assignment {
        key: PROVISIONER.into(),
        value: PROVISIONERS[usize::from(version >= [32, 7])].name.into(),
    }));
    (all.stated.current.into_iter()).for_each(|setting| definitions.insert_for_all(NAME, setting));
    for ([name, least, most], _) in file
        .groups()
        .into_iter()
        .filter(|([.., most], _)| most != "0")
    {
        let mut group = Definition::new(NAME, text);
        group.set(&MIN_SIZE, least)?;
        group.set(&MAX_SIZE, most)?;
        definitions.insert(&format!("{GROUP_ENTRY}{name}"), group.stated);
    }
    Ok(definitions)
}

fn set(text: &str, pool: &str, edit: &Edit) -> Result<String, &'static str> {
    let (file, key) = (File::parse(text).map_err(|_| UNWRITABLE)?, edit.knob.key);
    if !edit.knob.is_global {
        return set_size(text, &file, pool, edit);
    }
    let reads_back = |text: &str| {
        let all = read(text).unwrap_or_default();
        let mut stated = all.for_all(NAME).flat_map(|stated| &stated.current);
        stated.any(|one| {
            one.key == key && edit.knob.parse(&one.value) == edit.knob.parse(&edit.value)
        })
    };
    let whole = format!("--{key}={}", edit.value);
    let draft = match (file.flag(key), &file.layout) {
        (Some(_), _) if reads_back(text) => Some(text.to_owned()),
        (Some(flag), _) => Some(replaced(
            text,
            &flag.scalar,
            &format!("{}{}", flag.prefix, edit.value),
        )),
        (None, Layout::Deployment { first_flag, .. }) => first_flag
            .as_ref()
            .map(|first| inserted(text, first.place.start, &whole, &format!("\"{whole}\""))),
        (None, Layout::Values(release)) => match (release.get("extraArgs"), &release.values) {
            (Some(flags), _) => with_entry(text, flags, key, &edit.value),
            (None, Some(values))
                if !text[..values.place.start].ends_with('\n') && values.place.start > 0 =>
            {
                with_entry(
                    text,
                    values,
                    "extraArgs",
                    &serde_json::json!({key: edit.value}).to_string(),
                )
            }
            (None, _) => {
                let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
                let gap = if text.ends_with('\n') { "" } else { end };
                Some(format!(
                    "{text}{gap}extraArgs:{end}  {key}: {}{end}",
                    edit.value
                ))
            }
        },
    };
    // No flag has a value for "never".
    draft
        .filter(|draft| reads_back(draft) && edit.value != "never")
        .ok_or(UNWRITABLE)
}

fn set_size(text: &str, file: &File, pool: &str, edit: &Edit) -> Result<String, &'static str> {
    let place = [MIN_SIZE.key, MAX_SIZE.key]
        .iter()
        .position(|&key| key == edit.knob.key);
    let place = place
        .filter(|_| edit.value.parse::<u32>().is_ok())
        .ok_or(UNWRITABLE)?;
    let mut groups = file.groups();
    let has_own_name = groups.iter().any(|([name, ..], _)| name == pool);
    groups.retain(|([name, ..], _)| name == pool || !has_own_name && is_name_of(name, pool));
    let [(own, holder)] = &groups[..] else {
        return Err("the file does not list it as one group, so its size is set in the cloud");
    };
    let mut parts = own.clone();
    parts[1 + place] = edit.value.clone();
    let [name, least, most] = parts;
    let flag = file
        .flags
        .iter()
        .find(|flag| Rc::ptr_eq(&flag.scalar, holder));
    let draft = match flag {
        Some(flag) => Some(replaced(
            text,
            holder,
            &format!("{}{least}:{most}:{name}", flag.prefix),
        )),
        None => with_entry(text, holder, ["minSize", "maxSize"][place], &edit.value),
    };
    draft.filter(|draft| read(draft).is_ok()).ok_or(UNWRITABLE)
}
