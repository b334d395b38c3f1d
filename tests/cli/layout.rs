//! The rules of `docs/architecture.md` that the compiler does not keep.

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
        // These two are also plain words.
        .filter(|name| name != "cloud" && name != "fixed")
        .collect();
    let middle = [
        "knob", "fact", "config", "collect", "audit", "timeline", "waste", "fit", "replay",
        "advice", "findings", "report", "render",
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

/// Each may import only those before it.
const LAYERS: &str = "error time stats flaw knob fact record config source store collect audit timeline waste \
                      replay fit resources advice findings why report query render demo systems catalog \
                      api cli";

#[test]
fn imports_point_one_way() {
    let layer = |name: &str| LAYERS.split_whitespace().position(|layer| layer == name);
    let (import, mut faults) = (Regex::new(r"\bcrate::(\w+|[{*])").unwrap(), Vec::new());
    for (file, text) in code("") {
        let top = file.split(['/', '.']).next().unwrap();
        if ["lib", "main"].contains(&top) {
            continue;
        }
        let own = layer(top).unwrap_or_else(|| panic!("{top} is in no layer"));
        // The crate's root has only the public types, of which all but the error are the API's.
        let is_above =
            |name: &str| layer(name).map_or(name != "Error" && top != "api", |it| it > own);
        let above = import
            .captures_iter(&text)
            .filter(|found| is_above(&found[1]));
        faults.extend(above.map(|found| format!("{file}: {}", &found[0])));
        let out_of_its_folder =
            "super::".repeat(file.matches('/').count() + usize::from(!file.ends_with("mod.rs")));
        faults.extend(
            (file.contains('/')
                && !text.contains("mod tests")
                && text.contains(&out_of_its_folder))
            .then_some(file),
        );
    }
    assert_eq!(faults, [""; 0]);
}
