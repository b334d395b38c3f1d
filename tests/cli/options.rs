//! The three options, limits on advice, targets for waits, and changes in the world. The truth comes
//! from the [second simulator](crate::plain_fleet).

use serde_json::{Value, json};

use crate::plain_fleet::{PLAIN, Pick, Played, Pool, Work, pushes};
use crate::support::*;

const TODAY: Pool = Pool {
    timeout: 900,
    ..PLAIN
};
const RECOMMEND: &str = "recommend events.csv runs.csv";

fn fleet() -> (Vec<Work>, Played) {
    let work = pushes(4, 80.0, 400.0, false, &mut Dice(7));
    let played = TODAY.play(&work, 0);
    (work, played)
}

fn applied(changes: &Value) -> Pool {
    applied_to(TODAY, changes)
}

fn applied_to(mut pool: Pool, changes: &Value) -> Pool {
    for change in changes.as_array().unwrap() {
        let to = number(&change["to"]);
        match change["key"].as_str().unwrap() {
            "idle-timeout" => pool.timeout = to as i64,
            "max-tasks" => pool.max_tasks = to as usize,
            "spare" => pool.spare = to as usize,
            "min-capacity" => pool.floor = to as usize,
            other => panic!("{other}"),
        }
    }
    pool
}

fn waits(played: &Played) -> Value {
    played.saved().pool("waste events.csv runs.csv")["wait"].take()
}

#[test]
fn a_looser_limit_on_launches_never_saves_much_less() {
    let scratch = fleet().1.saved();
    let saved = ["10%", "15%", "20%", "25%"].map(|most| {
        number(
            &scratch.pool(&format!(
                "{RECOMMEND} --choose cheapest --max-extra-launches {most}"
            ))["saved_percent"],
        )
    });
    assert!(
        saved[0] > 0.0 && saved.windows(2).all(|pair| pair[1] > pair[0] - 0.5),
        "{saved:?}"
    );
}

#[test]
fn a_target_holds_where_nothing_shows_which_idle_machine_gets_a_task() {
    let today = Pool {
        timeout: 1,
        pick: Pick::NewestIdle,
        ..PLAIN
    };
    let work = pushes(4, 80.0, 400.0, false, &mut Dice(7));
    let advice = today
        .play(&work, 0)
        .saved()
        .pool(&format!("{RECOMMEND} --wait-p95 90s"));
    has(&advice["reason"], "the facts that no record shows");
    let p95 = number(&waits(&applied_to(today, &advice["changes"]).play(&work, 1))["p95_s"]);
    assert!(p95 <= 90.0, "{p95} s under {}", advice["changes"]);
}

#[test]
fn each_option_is_what_its_name_says() {
    let (work, today) = fleet();
    let scratch = today.saved();
    let advice = scratch.pool(RECOMMEND);
    let [cautious, balanced, cheapest] = [0, 1, 2].map(|place| &advice["options"][place]);
    assert_eq!(
        (&advice["chosen"], &advice["changes"]),
        (&json!("balanced"), &balanced["changes"])
    );

    let truly = |option: &Value| applied(&option["changes"]).play(&work, 1);
    let saved = |option| today.billed_hours - truly(option).billed_hours;
    let savings = [cautious, balanced, cheapest].map(saved);
    assert!(savings[0] > 0.0 && savings.is_sorted(), "{savings:?}");
    assert!(
        (0.3..0.97).contains(&(savings[1] / savings[2])),
        "{savings:?}"
    );
    near(
        &waits(&truly(cautious))["median_s"],
        number(&waits(&today)["median_s"]),
        10.0,
    );
    for option in [cautious, balanced] {
        assert_eq!(applied(&option["changes"]).timeout % 15, 0, "{option}");
    }

    for option in [cautious, cheapest] {
        let chosen = scratch.pool(&format!("{RECOMMEND} --choose {}", option["name"]));
        assert_eq!(chosen["changes"], option["changes"]);
        has(
            &chosen["snippet"]["text"],
            &option["changes"][0]["to"].to_string(),
        );
    }
}

#[test]
fn no_option_passes_the_user_s_limits() {
    let (work, today) = fleet();
    let scratch = today.saved();
    let options = |limit: &str| {
        scratch.pool(&format!("{RECOMMEND} {limit}"))["options"]
            .as_array()
            .unwrap()
            .clone()
    };
    let timeouts: Vec<i64> = options("--min-timeout 4m")
        .iter()
        .map(|option| applied(&option["changes"]).timeout)
        .collect();
    assert_eq!(timeouts.iter().min(), Some(&240));

    let cheapest = applied(&options("--max-extra-launches 20%")[2]["changes"]).play(&work, 1);
    let extra = cheapest.launches as f64 / today.launches as f64 - 1.0;
    assert!((0.1..0.23).contains(&extra), "{extra}");
}

#[test]
fn a_target_is_met_even_at_a_cost_or_is_said_to_be_out_of_reach() {
    let (work, today) = fleet();
    let scratch = today.saved();
    assert!(number(&waits(&today)["p95_s"]) > 120.0);
    let advice = scratch.pool(&format!("{RECOMMEND} --wait-p95 60s"));
    let truth = applied(&advice["changes"]).play(&work, 1);
    assert!(
        number(&waits(&truth)["p95_s"]) <= 60.0,
        "{}",
        advice["changes"]
    );
    let cost = 100.0 * (truth.billed_hours / today.billed_hours - 1.0);
    assert!(cost > 0.0);
    near(&advice["saved_percent"], -cost, 0.1 * cost);
    has(
        scratch.ok("report events.csv runs.csv --out out --wait-p95 60s"),
        "would have cost another",
    );

    let narrow = scratch.pool(&format!("{RECOMMEND} --wait-p95 5s --vary max-tasks"));
    assert_eq!(
        (&narrow["verdict"], &narrow["wait_target"]["is_met"]),
        (&json!("keep"), &json!(false))
    );
}

#[test]
fn a_changed_world_comes_true_and_leaves_the_baseline_alone() {
    let (work, today) = fleet();
    let scratch = today.saved();
    let shorter: Vec<Work> = work
        .iter()
        .map(|task| Work {
            length: task.length / 2,
            ..*task
        })
        .collect();
    let mut doubled = [work.clone(), pushes(4, 80.0, 400.0, false, &mut Dice(8))].concat();
    doubled.sort_by_key(|task| task.at);
    let baseline = scratch.pool("simulate events.csv runs.csv")["baseline"].take();
    for (change, truth, margin) in [
        (
            "bootstrap=30s",
            Pool { boot: 30, ..TODAY }.play(&work, 1),
            0.03,
        ),
        ("duration=0.5", TODAY.play(&shorter, 1), 0.03),
        ("load=2", TODAY.play(&doubled, 1), 0.08),
    ] {
        let simulated = scratch.pool(&format!("simulate events.csv runs.csv --what-if {change}"));
        assert_eq!(simulated["baseline"], baseline);
        near(
            &simulated["candidate"]["billed_hours"],
            truth.billed_hours,
            margin * truth.billed_hours,
        );
        near(
            &simulated["candidate"]["wait_mean_s"],
            truth.mean_wait,
            0.15 * truth.mean_wait,
        );
    }
    scratch.says(
        "simulate events.csv --what-if speed=2",
        2,
        "The names are load, duration",
    );
    scratch.says("simulate events.csv --what-if load=0", 2, "above 0");
}

#[test]
fn each_option_prices_the_waiting_that_it_adds() {
    let (work, today) = fleet();
    let advice = today.saved().pool(&format!("{RECOMMEND} --price 2"));
    for option in advice["options"].as_array().unwrap() {
        let then = applied(&option["changes"]).play(&work, 1);
        let added = (then.mean_wait - today.mean_wait) * work.len() as f64 / 3600.0;
        near(&option["added_wait_hours"], added, 0.5 + 0.15 * added);
        match number(&option["added_wait_hours"]) {
            ..=0.0 => assert!(option["saved_per_wait_hour"].is_null()),
            added => {
                let each = 2.0 * number(&option["saved_hours"]) / added;
                near(&option["saved_per_wait_hour"], each, 0.01);
            }
        }
    }
}

#[test]
fn with_a_price_on_waiting_the_advice_is_the_cheapest_in_all() {
    let (work, today) = fleet();
    let scratch = today.saved();
    for price in [0.5, 5.0, 100.0] {
        let cost = |pool: Pool| {
            let played = pool.play(&work, 1);
            played.billed_hours + price * played.mean_wait * work.len() as f64 / 3600.0
        };
        let advice = scratch.pool(&format!("{RECOMMEND} --price 1 --wait-cost {price}"));
        let rivals = [30, 120, 300, 900, 1800, 3600, 7200].map(|timeout| Pool { timeout, ..TODAY });
        let least = rivals.map(cost).into_iter().fold(f64::INFINITY, f64::min);
        let advised = cost(applied(&advice["changes"]));
        assert!(advised < 1.03 * least, "{price}: {advised} for {least}");
    }
    has(
        &scratch.pool(&format!("{RECOMMEND} --wait-cost 5"))["reason"],
        "Give --price",
    );
}

#[test]
fn a_cold_start_that_no_label_shows_is_in_the_range_or_withholds_the_advice() {
    let work = pushes(4, 80.0, 400.0, false, &mut Dice(7));
    let pool = Pool {
        cold_start: 900,
        ..TODAY
    };
    let today = pool.play(&work, 0);
    let scratch = Scratch::with("events.csv", &today.events);
    scratch.write("runs.csv", today.runs.replacen(",label", ",note", 1));
    let effect = scratch.pool("simulate events.csv runs.csv --idle-timeout 60s")["effect"].take();
    let then = Pool {
        timeout: 60,
        ..pool
    }
    .play(&work, 1);
    let saved = 100.0 * (1.0 - then.billed_hours / today.billed_hours);
    let [low, high] = [0, 1].map(|end| number(&effect["saved_percent_range"][end]));
    assert!((low..=high).contains(&saved), "{saved} for {effect}");
}
