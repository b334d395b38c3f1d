//! Fixed machines: how many, and of which kind.

use serde_json::{Value, json};

use crate::fixed_site::*;
use crate::support::*;

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row[key].clone())
        .collect()
}

#[track_caller]
fn predicts(figures: &Value, [mean, p95]: [f64; 2]) {
    near(&figures["wait_mean_s"], mean, 0.2 * mean);
    near(&figures["wait_p95_s"], p95, 0.3 * p95);
}

fn outages(scratch: &Scratch) -> Vec<Value> {
    let findings = scratch.json("diagnose in")["findings"].take();
    let all = findings.as_array().unwrap().iter();
    all.filter(|one| one["kind"] == "machine_offline")
        .cloned()
        .collect()
}

fn one_more(name: &str) -> Value {
    json!([{"key": format!("machines.{name}"), "from": 1, "to": 2, "when": null}])
}

/// With far more plain machines than it needs.
fn roomy() -> Site {
    let mut site = Site::lab(3, 30);
    site.machines
        .extend((3..=12).map(|n| machine(&format!("cpu-{n}"), PLAIN)));
    site.machines
        .extend((3..=5).map(|n| machine(&format!("gpu-{n}"), GPU)));
    site
}

#[test]
fn every_system_gives_the_same_machines_and_the_same_advice() {
    let site = Site::lab(1, 36);
    let (ran, truth) = (site.play(0), site.changed(&one_more("gpu-1")).waits());
    for (system, name) in [
        ("github", "linux"),
        ("gitlab", "linux"),
        ("gitlab without tags", "cpu-1+others"),
        ("buildkite", "lab"),
        ("jenkins", "cpu+gpu"),
        ("table", "lab"),
        ("slurm", "gpu+linux"),
    ] {
        let scratch = export(system, &ran);
        scratch.ok("ingest in --store store");
        let (waste, advice) = (scratch.pool("waste in"), scratch.pool("recommend in"));
        assert_eq!(
            json!([
                waste["pool"],
                column(&waste["machines"], "name"),
                column(&waste["by_labels"], "machines"),
                advice["changes"]
            ]),
            json!([
                name,
                ["cpu-1", "cpu-2", "gpu-1", "gpu-2"],
                [2, 4],
                one_more("gpu-1")
            ]),
            "{system}"
        );
        predicts(&advice["candidate"], truth);
        assert_eq!(
            scratch.pool(if system == "slurm" {
                "waste store in/slurm.conf"
            } else {
                "waste store"
            })["by_labels"],
            waste["by_labels"],
            "{system}"
        );
    }
}

#[test]
fn what_ifs_hold_whatever_the_order_the_slots_and_the_speeds() {
    for seed in seeds("IDLEWISE_FIXED_SITES", 0..6) {
        let (mut site, mut dice) = (Site::lab(seed, 30), Dice(seed + 500));
        site.order = [Order::Oldest, Order::Any, Order::Newest][seed as usize % 3];
        site.machines[1].slots = 1 + (3.0 * dice.unit()) as usize;
        site.machines[3].slowness = 0.6 + dice.unit();
        // A table's pool is one, even if no machine happens to serve both sets of labels.
        let scratch = export("table", &site.play(0));
        for (name, count) in [("gpu-2", 2), ("cpu-1", 0), ("cpu-2", 3)] {
            let replay = scratch.pool(&format!("simulate in --set machines.{name}={count}"));
            assert!(
                replay["effect"].is_object(),
                "seed {seed}: {}",
                replay["withheld"]
            );
            predicts(
                &replay["candidate"],
                site.changed(&replay["changes"]).waits(),
            );
        }
    }
}

#[test]
fn an_outage_is_named_with_its_time_and_what_it_cost() {
    let sound = Site::lab(2, 30);
    let mut site = sound.clone();
    site.machines[3].away = 3 * DAY + 12 * 3600..5 * DAY + 12 * 3600;
    let scratch = site.saved();
    assert_eq!(outages(&sound.saved()), [Value::Null; 0]);
    let [outage] = &outages(&scratch)[..] else {
        panic!("not one outage")
    };
    assert_eq!(outage["instance_ids"], json!(["gpu-2"]));
    near(&outage["hours"], 48.0, 1.5);
    let cost = (site.waits()[0] - sound.waits()[0]) * site.jobs.len() as f64 / 3600.0;
    near(&outage["waiting_hours"], cost, 0.2 * cost);

    let waste = scratch.pool("waste in");
    near(&waste["machines"][3]["hours"]["offline"], 48.0, 1.5);
    let (wait, causes) = (
        &waste["wait"],
        waste["wait"]["hours_by_cause"].as_object().unwrap(),
    );
    near(
        &json!(causes.values().map(number).sum::<f64>()),
        number(&wait["mean_s"]) * number(&wait["count"]) / 3600.0,
        0.01,
    );
    assert!(number(&causes["offline"]) > cost && causes["unknown"] == 0.0);
    let ran = site.play(0);
    let amid = ran
        .iter()
        .position(|ran| ran.job.ready > 4 * DAY && ran.start > ran.job.ready + 900);
    has(
        scratch.ok(&format!("why {} in", amid.unwrap() + 1)),
        "took no work: gpu-2",
    );
}

#[test]
fn a_queue_that_only_an_outage_made_is_no_reason_to_buy() {
    let mut site = Site::lab(2, 14);
    for gpu in &mut site.machines[2..] {
        gpu.away = 3 * DAY..5 * DAY;
    }
    let scratch = site.saved();
    let advice = scratch.pool("recommend in");
    assert_eq!(advice["verdict"], "keep");
    has(&advice["reason"], "The long waits come from outages");
    assert_eq!(
        column(&json!(outages(&scratch)), "instance_ids"),
        json!([["gpu-1", "gpu-2"]])
    );
}

#[test]
fn a_renamed_machine_is_one_and_redaction_leaves_neither_name() {
    let mut site = Site::lab(4, 36);
    site.machines[3] = Machine {
        away: 4 * DAY..5 * DAY,
        ..machine("Old Faithful", GPU)
    };
    site.machines[2].name = "zeus".into();
    let mut ran = site.play(0);
    for ran in ran
        .iter_mut()
        .filter(|ran| ran.machine == "Old Faithful" && ran.start > 4 * DAY + 3600)
    {
        ran.machine = "New Faithful".into();
    }
    let scratch = export("github", &ran);
    let waste = scratch.pool("waste in");
    assert_eq!(
        json!([waste["instances"], waste["machines"][0]["former_names"]]),
        json!([4, ["Old Faithful"]])
    );
    assert_eq!(
        outages(&scratch)[0]["instance_ids"],
        json!(["New Faithful"])
    );
    scratch.ok("report in --out out --redact");
    for file in files(&scratch.path("out")) {
        let text = std::fs::read_to_string(&file).unwrap();
        assert!(
            !["Faithful", "zeus", "cpu-1"]
                .iter()
                .any(|name| text.contains(name)),
            "{file:?}"
        );
    }
}

#[test]
fn advice_is_for_the_machines_that_are_there_now() {
    for (away, now) in [(5 * DAY..99 * DAY, 0), (0..4 * DAY, 1)] {
        let mut site = Site::lab(5, 24);
        let today = site.changed(&json!([{"key": "machines.gpu-2", "to": now}]));
        site.machines[3].away = away;
        let advice = site.saved().pool("recommend in");
        assert_eq!(
            json!([
                advice["sizing"]["machines"],
                column(&advice["check"], "holds")
            ]),
            json!([3 + now, [true, true, true]])
        );
        predicts(&advice["baseline"], today.waits());
    }
}

#[test]
fn machines_go_within_the_budget_and_followed_advice_is_not_followed_by_more() {
    let mut site = roomy();
    let scratch = site.saved();
    let advice = scratch.pool("recommend in --choose cheapest");
    let extra = site.changed(&advice["changes"]).waits()[0] - site.waits()[0];
    assert!(
        (20.0..=60.0).contains(&extra) && advice["changes"].as_array().unwrap().len() >= 8,
        "{extra} s: {}",
        advice["changes"]
    );

    scratch.ok("report in --out out");
    let gone = column(&scratch.pool("recommend in")["changes"], "key").to_string();
    for machine in site
        .machines
        .iter_mut()
        .filter(|one| gone.contains(&format!(".{}\"", one.name)))
    {
        machine.away = 4 * DAY..99 * DAY;
    }
    let later = site.saved();
    later.write("last.json", scratch.read("out/report.json"));
    has(
        &later.pool("recommend in --previous last.json")["reason"],
        "The earlier advice is in place",
    );
}

#[test]
fn no_set_of_labels_is_stranded() {
    let quiet = Site::lab(3, 8);
    let gone = quiet
        .saved()
        .pool("recommend in --choose cheapest --max-extra-wait 100h")["changes"]
        .take();
    assert_eq!(
        Vec::from_iter(quiet.changed(&gone).machines.iter().map(|one| one.labels)),
        [GPU]
    );
    let scratch = roomy().saved();
    let no_gpu = Vec::from_iter((1..=5).map(|n| format!("--set machines.gpu-{n}=0"))).join(" ");
    scratch.says(
        &format!("simulate in {no_gpu}"),
        1,
        "No machine would be left for the tasks of gpu,linux",
    );
    scratch.says(
        "simulate in --set machines.tpu-1=2",
        1,
        "It has no machine `tpu-1`",
    );
    let mix = scratch.pool("simulate in --set max-capacity=7")["changes"].take();
    let kinds = roomy().changed(&mix).machines;
    assert_eq!(
        [PLAIN, GPU].map(|kind| kinds.iter().filter(|one| one.labels == kind).count()),
        [5, 2]
    );
}

#[test]
fn a_target_is_met_with_the_fewest_machines_or_the_cheapest() {
    let site = Site::lab(6, 36);
    let scratch = site.saved();
    let advice = scratch.pool("recommend in --wait-p95 10m");
    let fewest = (2..9).find(|count| {
        site.changed(&json!([{"key": "machines.gpu-1", "to": count}]))
            .waits()[1]
            <= 600.0
    });
    assert!(
        site.changed(&advice["changes"]).waits()[1] <= 600.0
            && advice["wait_target"]["is_met"] == true
    );
    assert!(number(&advice["sizing"]["advised_machines"]) <= f64::from(fewest.unwrap() + 4));
    assert_eq!(
        scratch.pool("recommend in --wait-p95 1s")["wait_target"]["is_met"],
        false
    );

    scratch.write(
        "prices.toml",
        "[prices]\ncpu-1 = 0.01\ncpu-2 = 0.01\ngpu-1 = 50\ngpu-2 = 2\n",
    );
    let priced = scratch.pool("recommend in --wait-p95 10m --config prices.toml");
    let keys = column(&priced["changes"], "key").to_string();
    assert!(keys.contains("gpu-2") && !keys.contains("gpu-1"), "{keys}");
}

#[test]
fn dearer_waiting_buys_more_machines() {
    let scratch = Site::lab(6, 36).saved();
    let size = |cost| {
        number(
            &scratch.pool(&format!("recommend in --price 1 --wait-cost {cost}"))["sizing"]["advised_machines"],
        )
    };
    let sizes = [0.05, 2.0, 50.0].map(size);
    assert!(
        sizes[0] < 4.0 && 4.0 < sizes[1] && sizes[1] < sizes[2],
        "{sizes:?}"
    );
}

#[test]
fn stopping_idle_machines_is_priced_where_a_boot_time_is_given() {
    let scratch = roomy().saved();
    assert!(scratch.pool("recommend in --price 2")["sizing"]["stopping"].is_null());
    let stopping =
        scratch.pool("recommend in --price 2 --bootstrap 30s")["sizing"]["stopping"].take();
    let idle = number(&scratch.pool("waste in")["overhead_hours"]);
    let saved = number(&stopping["saved_hours"]);
    assert!(
        0.8 * idle < saved && saved < idle && number(&stopping["extra_wait_s"]) > 5.0,
        "{stopping}"
    );
    near(&stopping["saved_cost"], 2.0 * saved, 0.01);
}

#[test]
fn an_export_that_lacks_jobs_gives_no_idle_time_and_no_advice() {
    let ran = Site::lab(7, 36).play(0);
    for (one_in, is_withheld) in [(2, true), (8, false)] {
        let kept = Vec::from_iter(ran.iter().filter(|ran| ran.job.push % one_in != 0).cloned());
        let scratch = export("github", &kept);
        let waste = scratch.pool("waste in");
        assert!(waste["overhead_percent"].is_null(), "{one_in}");
        has(&waste["flaws"], "only some of those that its machines ran");
        assert_eq!(
            scratch.pool("recommend in")["verdict"] == "not_enough_evidence",
            is_withheld
        );
    }
}

#[test]
fn a_task_that_something_else_holds_makes_no_outage() {
    let mut ran = Site::lab(8, 10).play(0);
    // Each was created six hours before anyone approved it.
    ran.iter_mut()
        .filter(|ran| ran.job.push % 10 == 7)
        .for_each(|ran| ran.job.ready -= 6 * 3600);
    ran.retain(|ran| ran.job.ready > 0);
    assert_eq!(outages(&export("github", &ran)), [Value::Null; 0]);
}

#[test]
fn names_that_wait_for_a_boot_after_a_lull_are_not_fixed_machines() {
    let mut ran = Site::lab(9, 8).play(0);
    let is_fixed = |ran: &[Played], flags: &str| {
        export("table", ran).pool(&format!("waste in {flags}"))["machines"].is_array()
    };
    assert!(is_fixed(&ran, "") && !is_fixed(&ran, "--hardware=false"));
    let mut last_end = std::collections::BTreeMap::new();
    for ran in &mut ran {
        let idled = ran.job.ready - last_end.insert(ran.machine.clone(), ran.end).unwrap_or(0);
        ran.start += if idled > 600 { 90 } else { 0 };
    }
    assert!(!is_fixed(&ran, "") && is_fixed(&ran, "--hardware"));
}

#[test]
fn a_queue_that_is_not_on_aws_is_not_told_to_run_aws() {
    let mut ran = Site::lab(9, 8).play(0);
    (ran.iter_mut().enumerate()).for_each(|(id, ran)| ran.machine = format!("pod-{id}"));
    let told = export("buildkite", &ran).ok("recommend in");
    assert!(
        told.contains("--hardware") && !told.contains("`aws"),
        "{told}"
    );
}

#[test]
fn the_comment_is_a_request_and_the_page_draws_waiting_against_machines() {
    let scratch = Site::lab(1, 36).saved();
    scratch.ok("report in --out out --price 0.5");
    insta::assert_snapshot!(scratch.read("out/comment.md"));
    has(
        scratch.read("out/report.html"),
        "Waiting against the number of machines",
    );
    scratch.ok("report --from out/report.json --out again");
    assert_eq!(
        scratch.read("again/report.md"),
        scratch.read("out/report.md")
    );
}

#[test]
fn a_slurm_node_has_a_slot_for_each_cpu_and_wide_jobs_do_not_make_it_slow() {
    let mut rows = "JobID|Partition|Eligible|Start|End|State|NodeList|AllocCPUS\n".to_owned();
    for hour in 0..72 {
        // Small jobs go to the first node, and the long and wide ones to the second.
        let small = [("n1", 2, 600); 4];
        let jobs = small.into_iter().chain([("n2", 2, 600), ("n2", 6, 3000)]);
        for (place, (node, cpus, length)) in jobs.enumerate() {
            let [ready, start, end] =
                [0, 2, 2 + length].map(|at| iso(hour * 3600 + at)[..19].to_owned());
            rows += &format!(
                "{}|batch|{ready}|{start}|{end}|COMPLETED|{node}|{cpus}\n",
                10 * hour + place as i64 + 1
            );
        }
    }
    let scratch = Scratch::with("in/jobs", rows);
    let waste = scratch.pool("waste in --hardware");
    assert_eq!(column(&waste["machines"], "slots"), json!([8, 8]));
    near(
        &waste["slot_hours"]["used"],
        72.0 * (10.0 * 600.0 + 6.0 * 3000.0) / 3600.0,
        0.01,
    );
    let without = |node| {
        scratch.pool(&format!("simulate in --hardware --set machines.{node}=0"))["candidate"].take()
    };
    assert_eq!(without("n1")["wait_mean_s"], without("n2")["wait_mean_s"]);
}

#[test]
fn gitlab_jobs_that_were_cancelled_in_the_queue_count_under_their_tags() {
    let scratch = export("gitlab", &Site::lab(1, 30).play(0));
    let cancelled = |id: i64, queued: Value| {
        json!({
            "id": 90_000 + id, "stage": "test", "name": "test", "status": "canceled", "pipeline": {"id": 90_000 + id, "project_id": 1},
            "created_at": iso(DAY), "started_at": null, "finished_at": iso(DAY + 60), "queued_duration": queued, "tag_list": GPU, "runner": null,
        })
    };
    // The second was never queued, and the third's wait runs until the export.
    let jobs = json!([
        cancelled(1, json!(50)),
        cancelled(2, Value::Null),
        cancelled(3, json!(500_000))
    ]);
    scratch.write("in/cancelled.json", jobs.to_string());
    let lanes = scratch.pool("waste in")["by_labels"].take();
    assert_eq!(column(&lanes, "cancelled_in_queue"), json!([1, 0]));
    // With people who give up, a queue that never drains is beyond what the history shows.
    let replay = scratch.pool("simulate in --set machines.gpu-1=0 --what-if duration=4");
    assert_eq!(
        json!([replay["effect"], replay["candidate"]]),
        json!([null, null])
    );
}

#[test]
fn a_machine_that_joined_is_a_change_in_capacity() {
    let mut site = Site::lab(4, 40);
    site.machines.push(Machine {
        away: 0..4 * DAY,
        ..machine("gpu-3", GPU)
    });
    let causes = site
        .saved()
        .pool(&format!("compare in --at {}", iso(4 * DAY)))["causes"]
        .take();
    let of = |kind: &str| {
        causes
            .as_array()
            .unwrap()
            .iter()
            .find(|one| one["cause"] == kind)
            .unwrap()
            .clone()
    };
    near(&of("capacity")["hours"], 96.0, 12.0);
    near(&of("load")["hours"], 0.0, 12.0);
    assert!(number(&of("capacity")["wait_s"]) < -200.0, "{causes}");
}

#[test]
fn a_pool_that_is_named_after_its_machines_is_redacted_too() {
    let mut site = Site::lab(1, 36);
    for (machine, name) in site
        .machines
        .iter_mut()
        .zip(["wombat1", "wombat2", "orca1", "orca2"])
    {
        machine.name = name.into();
    }
    let scratch = export("jenkins", &site.play(0));
    scratch.ok("report in --out out --redact");
    for file in ["comment.md", "report.md", "report.html", "report.json"] {
        let text = scratch.read(&format!("out/{file}"));
        assert!(
            !text.contains("wombat") && !text.contains("orca") && text.contains("pool-1"),
            "{file}"
        );
    }
}
