//! The build that leaves out polars.
#![cfg(not(feature = "sql"))]

use assert_cmd::cargo::cargo_bin_cmd;

#[test]
fn query_says_how_to_get_it() {
    let arguments = ["query", "SELECT 1", "fixtures/fleet", "--format", "csv"];
    let output = cargo_bin_cmd!("idlewise").args(arguments).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("without --no-default-features"));
}

#[test]
fn the_rest_works() {
    let arguments = ["recommend", "fixtures/fleet"];
    let output = cargo_bin_cmd!("idlewise").args(arguments).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("afterIdleSeconds"));
}
