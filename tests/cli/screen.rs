//! The terminal's answer, on a screen of 80 columns and 24 lines.

use crate::support::*;

/// What the command prints, which must leave room for the account of the inputs and for a prompt.
fn on_screen(scratch: &Scratch, line: &str) -> String {
    let mut command = scratch.command(line);
    command.env("COLUMNS", "80").env("LINES", "24");
    let shown = ran(command.output().unwrap()).out;
    let is_narrow = shown.lines().all(|line| line.chars().count() <= 80);
    assert!(
        is_narrow && (3..=20).contains(&shown.lines().count()),
        "{line}\n{shown}"
    );
    shown
}

#[test]
fn the_sample_fleet_s_answers_fit() {
    let scratch = Scratch::with_fixtures();
    let commands = [
        "report --out out",
        "recommend",
        "recommend --pool demo/win-test",
    ];
    let shown = commands.map(|command| {
        let line = format!("{command} fixtures/fleet --config fixtures/idlewise.toml");
        on_screen(&scratch, &line)
    });
    insta::assert_snapshot!(shown.join("---\n"));
}

#[test]
fn each_system_s_answer_fits_with_its_change_its_range_and_its_wait() {
    for system in ["buildkite", "scale-set", "terraform-runner"] {
        let scratch = Scratch::new();
        scratch.ok(&format!("demo demo --system {system} --no-report"));
        let advice = on_screen(&scratch, "recommend demo/fleet");
        for part in ["Change", "(range", "p95", "\n    + ", "--explain"] {
            has(&advice, part);
        }
        let report = on_screen(&scratch, "report demo/fleet --out out");
        for part in ["Saves", "Range", "p95 wait"] {
            has(&report, part);
        }
    }
}

#[test]
fn an_edit_that_is_too_long_for_the_screen_is_shown_on_a_taller_one() {
    let scratch = Scratch::new();
    scratch.ok("demo demo --system gitlab-autoscaler --no-report");
    has(on_screen(&scratch, "recommend demo/fleet"), "too long");
    has(scratch.ok("recommend demo/fleet"), "+ idle_count");
}

#[test]
fn of_many_pools_those_that_do_not_fit_are_counted() {
    let scratch = Scratch::new();
    let life = "boot 0, ready 60, start 70 a, finish 90 a, shutdown 900";
    let pool = |number| {
        lines(&events(
            &format!("ci/p{number}"),
            &format!("w{number}"),
            life,
        ))
    };
    scratch.write("log", String::from_iter((0..20).map(pool)));
    for command in ["report log --out out", "recommend log"] {
        let shown = on_screen(&scratch, command);
        let rows = shown.lines().filter(|line| line.starts_with("ci/")).count();
        has(&shown, &format!("--explain lists {} more pools", 20 - rows));
    }
}

#[test]
fn a_sick_pool_among_flawed_ones_is_told_of_in_fewer_sentences() {
    let scratch = Scratch::new();
    let flags = format!("{POOL} --idle-timeout 900s --max-capacity 2");
    scratch.play("logs", &bursts(0..4, 80.0), &flags);
    let name =
        |number| format!("platform-engineering/ubuntu-2404-x86-64-large-integration-{number}");
    let life = "boot 0, ready 60, start 70 a, shutdown 900";
    let pool = |number| lines(&events(&name(number), &format!("w{number}"), life));
    scratch.write("logs/others.log", String::from_iter((0..5).map(pool)));
    let shown = on_screen(&scratch, "report logs --out out");
    for part in ["at_cap", "tells the rest"] {
        has(shown.replace('\n', " "), part);
    }
}
