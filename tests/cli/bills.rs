//! The bill beside the logs, and machines that outstay them.

use crate::plain_fleet::{DAY, PLAIN, Pool};
use crate::policies::{played, usual_work};
use crate::support::*;

#[test]
fn what_every_launch_costs_beyond_its_logs_enters_the_headline_and_the_replay() {
    let pool = Pool {
        unlogged: 900,
        ..PLAIN
    };
    let history = played(pool);
    let scratch = history.saved();
    let report = scratch.json("report . --out out");
    near(
        &report["totals"]["billed_hours"],
        history.billed_hours,
        0.01,
    );
    near(
        &report["pools"][0]["advice"]["facts"]["unlogged_s"]["value"],
        900.0,
        1.0,
    );

    let shorter = Pool { timeout: 1, ..pool }.play(&usual_work(), 0);
    let saved = 100.0 * (1.0 - shorter.billed_hours / history.billed_hours);
    let effect = &scratch.pool("simulate events.csv runs.csv bill.csv --idle-timeout 1s")["effect"];
    near(&effect["saved_percent"], saved, 1.5);
    let by_logs = &scratch.pool("simulate events.csv runs.csv --idle-timeout 1s")["effect"];
    assert!(number(&by_logs["saved_percent"]) > saved + 15.0);

    let hours = |edge: &str| {
        number(
            &scratch.pool(&format!(
                "waste events.csv bill.csv {edge} 2024-01-02T11:00:00Z"
            ))["billed_hours"],
        )
    };
    assert!((hours("--until") + hours("--since") - history.billed_hours).abs() < 0.01);
}

#[test]
fn a_leak_is_in_the_headline_and_a_finding_and_is_no_cost_of_a_launch() {
    let history = played(PLAIN);
    let scratch = history.saved();
    let leaks: String = (0..3)
        .map(|machine| format!("m{machine},{},{DAY}\n", T0 + DAY))
        .collect();
    scratch.write("bill.csv", history.bill + &leaks);
    let report = scratch.json("report . --out out");
    near(
        &report["totals"]["billed_hours"],
        history.billed_hours + 72.0,
        0.01,
    );
    assert_eq!(report["findings"][0]["kind"], "orphan");
    near(&report["findings"][0]["hours"], 72.0, 0.01);
    assert_eq!(
        report["pools"][0]["advice"]["facts"]["unlogged_s"]["value"],
        0.0
    );
}

#[test]
fn orphans_are_named_and_set_aside() {
    let history = played(PLAIN);
    let sound = history.saved().pool("recommend events.csv runs.csv");
    let outstay = |row: &str| match row.split_once(',') {
        Some((at, rest))
            if ["m3,", "m7,", "m20,"].iter().any(|id| rest.contains(id))
                && rest.contains("Shutdown") =>
        {
            format!("{},{rest}\n", at.parse::<i64>().unwrap() + 2 * DAY)
        }
        _ => format!("{row}\n"),
    };
    let scratch = history.saved();
    scratch.write(
        "events.csv",
        history.events.lines().map(outstay).collect::<String>(),
    );
    let report = scratch.json("report events.csv runs.csv --out out");
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(findings[0]["kind"], "orphan");
    near(&findings[0]["hours"], 144.0, 0.01);
    assert!(
        findings
            .iter()
            .all(|finding| finding["kind"] != "head_of_line_blocking")
    );
    let advice = &report["pools"][0]["advice"];
    assert_eq!(advice["changes"], sound["changes"]);
    has(&advice["notes"], "set aside");
}

#[test]
fn a_bill_in_intervals_comes_to_the_same_as_one_by_the_day() {
    let history = played(PLAIN);
    let time_of = |machine: usize, event: &str| -> i64 {
        let row = format!(",m{machine},{event}");
        let line = history.events.lines().find(|line| line.contains(&row));
        line.unwrap().split(',').next().unwrap().parse().unwrap()
    };
    for step in [3600, 30 * DAY] {
        let mut bill = "instance_id,interval_start_time,interval_end_time,uptime\n".to_owned();
        for machine in 0..history.launches {
            let mut at = time_of(machine, "instanceBoot");
            let end = time_of(machine, "instanceShutdown");
            while at < end {
                let until = end.min((at / step + 1) * step);
                bill += &format!("m{machine},{at},{until},{}\n", until - at);
                at = until;
            }
        }
        let scratch = history.saved();
        scratch.write("parts.csv", bill);
        scratch.ok("ingest parts.csv events.csv --store kept");
        for inputs in [
            "events.csv parts.csv",
            "events.csv parts.csv bill.csv",
            "kept",
        ] {
            let pool = scratch.pool(&format!("waste {inputs} --strict"));
            near(&pool["billed_hours"], history.billed_hours, 0.01);
            near(&pool["invoice"]["gap_hours"], 0.0, 0.01);
        }
    }

    let header = "instance_id,interval_start_time,interval_end_time,uptime";
    let scratch = history.saved();
    scratch.write(
        "week.csv",
        format!("{header}\nm0,{T0},{},900\n", T0 + 7 * DAY),
    );
    scratch.says(
        "waste events.csv week.csv --strict",
        3,
        "a row for each UTC day",
    );
}

/// Four machines that were each up for an hour, and a bill for the first few.
fn billed(costs: &[&str]) -> Scratch {
    let life = "boot 0, ready 60, start 60 a, finish 1800 a, shutdown 3600";
    let logs = (0..4).map(|machine| log(&format!("m{machine}"), life));
    let scratch = Scratch::with("log", String::from_iter(logs));
    let row = |(machine, cost)| format!("m{machine},2024-01-01,3600,{cost}\n");
    let rows = String::from_iter(costs.iter().enumerate().map(row));
    let header = "instance_id,usage_start_date,uptime,total_cost,currency";
    scratch.write("bill.csv", format!("{header}\n{rows}"));
    scratch
}

#[test]
fn costs_in_two_currencies_are_never_added_up_from_files_or_from_a_store() {
    for (last, stated, cause) in [
        ("US$2,", "USD", None),
        ("2,usd", "credits", None),
        ("2 €,", "USD", Some("in both $ and €")),
        ("2,EUR", "USD", Some("in both $ and EUR")),
        ("$2,CAD", "USD", Some("costs in CAD")),
        ("2,Euro", "USD", Some("in both $ and EURO")),
        ("2,", "eur", Some("the config file's currency is EUR")),
    ] {
        let scratch = billed(&["$2,", "2 $,", "$2.00,", last]);
        scratch.write("own.toml", format!("currency = \"{stated}\""));
        scratch.ok("ingest log bill.csv --store store");
        for inputs in ["log bill.csv", "store"] {
            let result = scratch.json(&format!("waste {inputs} --config own.toml"));
            let cost = result["pools"][0]["cost"].as_f64();
            assert_eq!(cost, cause.is_none().then_some(8.0), "{last}");
            near(&result["pools"][0]["billed_hours"], 4.0, 0.0);
            cause.inspect(|cause| has(&result["inputs"]["warnings"], cause));
        }
    }
    let scratch = Scratch::with(
        "t.csv",
        "instance_id,usage_start_date,uptime\nm,2024-01-01,$60\n",
    );
    scratch.says(
        "query \"SELECT * FROM bills\" t.csv",
        1,
        "`$60` is not a number",
    );
}

#[test]
fn a_credit_is_taken_off_the_charge_for_the_same_time() {
    for credit in ["-0.5", "-$0.50", "($0.50)"] {
        let scratch = billed(&["2,"; 4]);
        let row = format!("m0,2024-01-01,0,{credit},\n");
        scratch.write("bill.csv", scratch.read("bill.csv") + &row);
        scratch.ok("ingest log bill.csv --store store");
        for inputs in ["log bill.csv", "store"] {
            near(&scratch.pool(&format!("waste {inputs}"))["cost"], 7.5, 0.0);
        }
    }
}

#[test]
fn rows_of_a_bill_that_cannot_be_read_leave_no_bound_on_its_cost() {
    for costs in [["#REF!,"; 4], ["2,", "2,", "2,", "a credit,"]] {
        let waste = billed(&costs).pool("waste log bill.csv --price 50 --unlogged 30m");
        for key in [
            "cost",
            "cost_at_least",
            "overhead_cost",
            "overhead_cost_at_least",
        ] {
            assert!(waste[key].is_null(), "{key} of {costs:?}");
        }
        near(&waste["billed_hours_at_least"], 4.0, 0.0);
    }
}

#[test]
fn credits_beyond_the_charges_give_a_saving_no_price() {
    let scratch = billed(&["2,"; 4]);
    scratch.write(
        "bill.csv",
        scratch.read("bill.csv") + "m0,2024-01-01,0,-10,\n",
    );
    let report = scratch.json("report log bill.csv --out out");
    near(&report["pools"][0]["waste"]["cost"], -2.0, 0.0);
    assert!(report["pools"][0]["advice"]["hourly_price"].is_null());
}

#[test]
fn a_blank_cost_is_taken_from_the_stated_price_or_else_is_missing() {
    let scratch = billed(&["2,", "2,", "2,", ","]);
    let waste = scratch.pool("waste log bill.csv");
    assert!(waste["cost"].is_null());
    near(&waste["cost_at_least"], 6.0, 0.0);
    near(
        &scratch.pool("waste log bill.csv --price 9")["cost"],
        15.0,
        0.0,
    );
}

#[test]
fn steady_prices_do_not_stand_in_for_much_of_a_bill() {
    let waste = billed(&["2,", "2,", "2,"]).pool("waste log bill.csv");
    assert!(waste["cost"].is_null());
    near(&waste["cost_at_least"], 6.0, 0.0);
}
