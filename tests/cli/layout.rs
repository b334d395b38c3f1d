//! The rules of `docs/architecture.md` that the compiler does not keep.

use std::collections::BTreeMap;

use regex::Regex;

use crate::support::*;

/// Each file under a folder of `src`, without its comments.
fn code(folder: &str) -> Vec<(String, String)> {
    let read = |file: std::path::PathBuf| {
        let text = std::fs::read_to_string(&file).unwrap();
        let lines = text
            .split_inclusive('\n')
            .filter(|line| !line.trim_start().starts_with("//"));
        (
            file.strip_prefix(project("src"))
                .unwrap()
                .display()
                .to_string(),
            lines.collect(),
        )
    };
    files(&project(&format!("src/{folder}")))
        .into_iter()
        .filter(|file| file.extension().is_some_and(|ending| ending == "rs"))
        .map(read)
        .collect()
}

fn matching(files: Vec<(String, String)>, pattern: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    files
        .into_iter()
        .filter(|(_, text)| pattern.is_match(text))
        .map(|(name, _)| name)
        .collect()
}

#[test]
fn the_middle_of_the_pipeline_names_no_system() {
    let folders = std::fs::read_dir(project("src/systems"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir());
    let systems: Vec<String> = folders
        .map(|path| path.file_name().unwrap().display().to_string())
        .filter(|name| name != "cloud")
        .collect();
    let middle = [
        "knob", "audit", "timeline", "waste", "fit", "replay", "advice", "findings", "report",
        "render",
    ];
    let pattern = format!(
        "(?i){}|(generic|docker).?worker|worker.?manager",
        systems.join("|")
    );
    assert_eq!(
        matching(middle.into_iter().flat_map(code).collect(), &pattern),
        [""; 0]
    );
}

#[test]
fn only_the_command_line_knows_clap() {
    let users = matching(code(""), r"\bclap\b");
    assert!(
        !users.is_empty() && users.iter().all(|file| file.starts_with("cli")),
        "{users:?}"
    );
}

#[test]
fn one_name_means_one_type() {
    let declared =
        Regex::new(r"(?m)^(?:pub(?:\(\w+\))? )?(?:struct|enum|trait|type) (\w+)").unwrap();
    let mut homes: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (file, text) in code("") {
        declared.captures_iter(&text).for_each(|found| {
            homes
                .entry(found[1].to_owned())
                .or_default()
                .push(file.clone())
        });
    }
    assert!(homes.len() > 100);
    homes.retain(|_, files| files.len() > 1);
    assert!(homes.is_empty(), "{homes:?}");
}
