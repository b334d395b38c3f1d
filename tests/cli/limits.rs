//! Inputs that are huge, or that ask for something huge: each gets an answer, or a refusal that
//! names the limit.

use serde_json::json;

use crate::support::*;

#[test]
fn a_long_list_in_a_document_is_read_in_batches_and_one_vast_item_is_refused() {
    let run = |id: usize| json!({"pool": "p", "task_id": id, "scheduled": T0, "duration_s": 60});
    let page =
        json!({"items": (0..60_000).map(run).collect::<Vec<_>>(), "meta": {"total": 60_000}});
    let scratch = Scratch::with("page.json", page.to_string());
    assert_eq!(
        scratch.json("ingest page.json --store store --strict")["added"]["runs"],
        60_000
    );
    scratch.write(
        "vast.json",
        format!("{{\"a\": {{\"b\": [{}0]}}}}", "0,".repeat(4_100_000)),
    );
    scratch.says("waste vast.json", 1, "limit of 4 million values");
}

#[test]
fn repeats_are_counted_the_same_when_they_are_shed_on_the_way() {
    let story = events("p/a", "w", STORY);
    let rows = joined(&table(&story)[1..], ",");
    let scratch = Scratch::with("t.csv", joined(&table(&story), ",") + &rows.repeat(20_000));
    scratch.write("once.log", lines(&story));
    let result = scratch.json("waste t.csv");
    assert_eq!(
        (&result["pools"], &result["inputs"]["repeats"]),
        (&scratch.pools("waste once.log"), &json!(300_000))
    );
}

#[test]
fn yaml_that_multiplies_is_refused() {
    let tenfold = |levels: usize, leaf: &str| {
        let level = |n: usize| format!("l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(10));
        format!(
            "l0: &l0 {leaf}\n{}",
            (1..=levels).map(level).collect::<String>()
        )
    };
    let variants: String = (0..300).map(|n| format!("{{n: {n}}},")).collect();
    let doubling: String = (10..50)
        .map(|n| format!("k{n}: '{{k{0}}}{{k{0}}}', ", n + 1))
        .collect();
    let files = [
        tenfold(4, &"x".repeat(30_000)) + "pools: [{pool_id: p, config: {k: *l4}}]",
        tenfold(5, "x")
            + &format!(
                "pools: [{{pool_id: 'p{{n}}', variants: [{variants}], config: {{k: *l5}}}}]"
            ),
        tenfold(5, "x")
            + &format!(
                "pools: [{{pool_id: p, config: {{instance_types: [{variants}], worker-config: \
                 {{k: *l5}}}}}}]"
            ),
        format!("pools: [{{pool_id: '{{k10}}', attributes: {{{doubling}}}}}]"),
    ];
    for file in files {
        Scratch::with("pools.yml", file).says("waste pools.yml", 1, "the limit of");
    }
}

#[test]
fn a_vast_config_file_is_refused_and_not_read_in_part() {
    let padding = format!("# {}\n", "x".repeat(1021)).repeat(16 << 10);
    let text =
        format!("[[runners]]\nname = \"ci\"\nexecutor = \"docker+machine\"\n{padding}limit = 5\n");
    Scratch::with("config.toml", text).says("waste config.toml", 1, "over 16 MiB");
}

#[test]
fn an_absurd_logged_floor_is_refused() {
    let scratch = Scratch::with("work.csv", workload([(0.0, 60.0), (100.0, 60.0)]));
    scratch.write(
        "log.csv",
        format!(
            "timestamp,pool,pending_tasks,min_capacity\n{},p/a,0,3000000000\n",
            T0 + 1
        ),
    );
    has(
        format!("{:?}", scratch.run("simulate .")),
        "limit of 100000 instances",
    );
}

#[test]
fn a_long_chain_of_conditions_is_answered_and_a_vast_join_is_refused() {
    let scratch = Scratch::with(
        "work.csv",
        workload((0..2000).map(|task| (f64::from(task), 60.0))),
    );
    let chain: Vec<String> = (0..600)
        .map(|task| format!("task_id = 't{task}-{task}'"))
        .collect();
    scratch.write(
        "chain.sql",
        format!(
            "SELECT count(*) AS n FROM runs WHERE {}",
            chain.join(" OR ")
        ),
    );
    assert_eq!(
        // A slow machine would meet the limit on time, which is not what is tried here.
        scratch.ok("query chain.sql work.csv --format csv --no-limits"),
        "n\n600\n"
    );
    let pairs = "SELECT a.task_id, b.label FROM runs a JOIN runs b ON a.pool = b.pool";
    scratch.says(
        &format!("query '{pairs}' work.csv"),
        1,
        "4000000 rows, which is over the limit",
    );
    let squared = |rows: i32, message: &str| {
        let tasks = (0..rows).map(|task| (f64::from(task), 60.0));
        scratch.write("more.csv", workload(tasks));
        scratch.says(
            "query 'SELECT * FROM runs a CROSS JOIN runs b' more.csv",
            1,
            message,
        );
    };
    squared(70_000, "limit of 4 billion rows");
    if cfg!(target_os = "linux") {
        squared(50_000, "limited to 3 GiB");
    }
}
