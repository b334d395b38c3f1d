//! The commands that the docs show, run as they stand.

use std::path::Path;

use crate::support::*;

fn pages() -> Vec<std::path::PathBuf> {
    let docs = files(&project("docs"))
        .into_iter()
        .filter(|file| file.extension().is_some_and(|ending| ending == "md"));
    docs.chain(["README.md", "CONTRIBUTING.md"].map(project))
        .collect()
}

/// In a `console` block, `$ ` starts a command, and the lines after it are some of what it prints.
#[test]
fn every_command_runs_and_prints_what_is_shown() {
    let binaries = Path::new(env!("CARGO_BIN_EXE_idlewise")).parent().unwrap();
    let mut commands = 0;
    for page in pages() {
        let (scratch, text) = (
            Scratch::with_fixtures(),
            std::fs::read_to_string(&page).unwrap(),
        );
        let blocks = text
            .split("```console")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap());
        for step in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            let command = command.replace("cargo run --release --locked --", "idlewise");
            let mut shell = std::process::Command::new("sh");
            shell
                .args(["-ec", &command])
                .current_dir(scratch.path(""))
                .env_remove("COLUMNS")
                .env_remove("LINES")
                .env_remove("CLICOLOR_FORCE");
            let output = shell
                .env(
                    "PATH",
                    format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()),
                )
                .output()
                .unwrap();
            let printed = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
            assert!(
                output.status.success(),
                "{}: {command}\n{printed}",
                page.display()
            );
            shown.lines().for_each(|line| has(&printed, line));
            commands += 1;
        }
    }
    assert!(commands > 20);
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &str| {
        let words = heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-");
        words.replace(
            |letter: char| !letter.is_alphanumeric() && letter != '-',
            "",
        )
    };
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        for link in text
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap())
        {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            let has_part = || {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines()
                    .any(|line| line.starts_with('#') && anchor(line) == part)
            };
            let leads =
                link.starts_with("https:") || target.exists() && (part.is_empty() || has_part());
            assert!(leads, "{}: {link}", page.display());
        }
    }
}

#[test]
fn the_config_that_is_shown_is_valid() {
    let text = std::fs::read_to_string(project("docs/reference.md")).unwrap();
    let scratch = Scratch::with(
        "c.toml",
        text.split("```toml")
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap(),
    );
    scratch.write("w.log", log("w", STORY));
    scratch.ok("waste w.log --config c.toml");
}

#[test]
fn every_key_of_the_sample_report_is_documented() {
    fn keys(value: &serde_json::Value, found: &mut std::collections::BTreeSet<String>) {
        value
            .as_array()
            .into_iter()
            .flatten()
            .for_each(|item| keys(item, found));
        for (key, inner) in value.as_object().into_iter().flatten() {
            found.insert(key.clone());
            if key != "formats" && key != "keys" {
                keys(inner, found);
            }
        }
    }
    let mut found = Default::default();
    keys(
        &serde_json::from_slice(&std::fs::read(project("reports/report.json")).unwrap()).unwrap(),
        &mut found,
    );
    let text = ["docs/json.md", "docs/method.md", "docs/hours.md"]
        .map(|page| std::fs::read_to_string(project(page)).unwrap())
        .concat();
    found.retain(|key| !text.contains(&format!("`{key}`")));
    assert!(found.is_empty(), "{found:?}");
}

#[test]
fn completions_and_man_pages_cover_the_commands() {
    let scratch = Scratch::new();
    has(scratch.ok("completions bash"), "--max-extra-wait");
    scratch.ok("man --out man");
    has(scratch.read("man/idlewise-simulate.1"), "idle\\-timeout");
    insta::assert_snapshot!(scratch.ok("--help") + &scratch.ok("report -h"));
}
