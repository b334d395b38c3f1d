//! The library, as a program uses it.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use idlewise::*;

use crate::support::*;

fn minutes(count: u64) -> Duration {
    Duration::from_secs(60 * count)
}

fn at(minute: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_740_960_000) + minutes(minute)
}

/// 120 instances, an hour apart. Each boots for 2 minutes, works for 10 and idles for 20.
fn hourly() -> Analysis {
    let mut analysis = Analysis::in_memory();
    for hour in 0..120 {
        let (task, vm, start) = (format!("t{hour}"), format!("vm{hour}"), 60 * hour);
        let life = [
            (0, LifeStep::Boot),
            (2, LifeStep::Ready),
            (2, LifeStep::TaskStart(task.clone())),
            (12, LifeStep::TaskFinish(task.clone())),
            (32, LifeStep::Shutdown),
        ];
        let event = |(minute, step)| InstanceEvent::new("p", &vm, at(start + minute), step);
        let run = TaskRun::new("p", task, at(start + 2), at(start + 12));
        analysis = analysis
            .events(life.map(event))
            .runs([run.ready_at(at(start)).on(&vm)]);
    }
    analysis
}

fn assert_near(value: f64, right: f64, share: f64) {
    assert!(
        (value - right).abs() <= share * right,
        "{value}, not {right}"
    );
}

#[test]
fn a_fleet_in_memory_has_the_hours_worked_by_hand() {
    let report = hourly().price(0.5).unlogged(minutes(1)).run().unwrap();
    let pool = report.pool("p").unwrap();
    assert_near(pool.hours(Phase::Task), 20.0, 1e-6);
    assert_near(pool.hours(Phase::FinalIdle), 40.0, 1e-6);
    assert_near(pool.billed_hours(), 120.0 * 33.0 / 60.0, 1e-6);
    assert_near(pool.cost().unwrap(), 33.0, 1e-6);
    assert_eq!(report.warnings(), [""; 0]);

    // No instance gets a second task, so each minute less of timeout saves one in 33.
    let timeout = pool.advised_idle_timeout().unwrap();
    let right = 100.0 * (minutes(20) - timeout).as_secs_f64() / (33.0 * 60.0);
    let tradeoff = pool.tradeoff().unwrap();
    assert!(tradeoff.saved_percent_range.contains(&right));
    assert_near(pool.saved_cost().unwrap(), 0.33 * right, 0.03);
    let [change] = &pool.changes()[..] else {
        panic!()
    };
    assert_eq!(change.from, SettingValue::Duration(minutes(20)));
    assert_eq!(change.to, SettingValue::Duration(timeout));
    assert_near(pool.baseline().unwrap().billed_hours, 66.0, 0.01);
    has(pool.notes().concat(), "cold caches");
    let options = pool.options();
    let names: Vec<_> = options.iter().map(|option| option.name).collect();
    assert_eq!(names, ["cautious", "balanced", "cheapest"]);
    assert_eq!(options[1].tradeoff, tradeoff);
}

#[test]
fn what_ifs_have_the_answers_worked_by_hand() {
    let simulator = hourly().simulator("p").unwrap();
    let lives = |scenario: Scenario| {
        let prediction = simulator.simulate(&scenario).unwrap();
        assert_near(prediction.baseline.unwrap().billed_hours, 64.0, 0.02);
        60.0 * prediction.figures.billed_hours / 120.0
    };
    let settings = |settings| Scenario::new().settings(settings);
    let shorter = PoolSettings::new().idle_timeout(minutes(5));
    assert_near(lives(settings(shorter)), 17.0, 0.02);
    assert_near(
        lives(settings(PoolSettings::new().max_tasks(1))),
        12.0,
        0.02,
    );
    assert_near(
        lives(settings(PoolSettings::new().min_capacity(1))),
        60.0,
        0.05,
    );
    assert_near(lives(Scenario::new().task_length(2.0)), 42.0, 0.02);
    assert_near(lives(Scenario::new().bootstrap(minutes(6))), 36.0, 0.02);
}

#[test]
fn the_library_and_the_command_agree() {
    let scratch = Scratch::with_fixtures();
    let analysis = Analysis::new([scratch.path("fixtures/fleet")]);
    let shorter = PoolSettings::new().set("afterIdleSeconds", 120);
    let simulator = analysis.simulator("demo/linux-test").unwrap();
    let prediction = simulator.simulate(&Scenario::new().settings(shorter).load(2.0));
    let printed = scratch
        .pools("simulate fixtures/fleet --pool demo/linux-test --idle-timeout 2m --what-if load=2");
    let saved = prediction.unwrap().tradeoff.unwrap().saved_hours;
    assert_eq!(printed[0]["effect"]["saved_hours"], saved);

    let findings = analysis.run().unwrap().findings();
    let kinds: Vec<_> = findings.iter().map(|found| &*found.kind).collect();
    let printed = scratch.json("diagnose fixtures/fleet");
    let printed = printed["findings"].as_array().unwrap();
    assert!(!kinds.is_empty());
    assert_eq!(
        Vec::from_iter(printed.iter().map(|found| &found["kind"])),
        kinds
    );
}

#[test]
fn a_report_of_the_first_release_gives_its_advice_typed() {
    let packed = std::fs::File::open(project("tests/reports/v1.json.gz")).unwrap();
    let text = std::io::read_to_string(flate2::read::GzDecoder::new(packed)).unwrap();
    let report = Report::from_json(&text).unwrap();
    let pool = report.pool("demo/linux-test").unwrap();
    assert_eq!(pool.changes()[0].from, SettingValue::Duration(minutes(15)));
    assert_eq!(pool.tradeoff().unwrap().extra_wait_seconds_range, None);
}

#[test]
fn it_gives_the_patch_and_the_causes_of_waiting() {
    let (scratch, path) = (Scratch::with_fixtures(), "fixtures/fleet/worker-pools.yml");
    let report = Analysis::new([scratch.path("fixtures/fleet")])
        .run()
        .unwrap();
    let patch = report.patch(path, &scratch.read(path)).unwrap();
    assert_eq!(patch.patched.len(), 3);
    assert_eq!(
        patch.diff,
        scratch.ok(&format!("recommend fixtures/fleet --patch {path}"))
    );
    has(
        report.patch("a.txt", "hello").unwrap_err(),
        "a.txt: is not a kind of config file",
    );

    // Each task waits the two minutes of its machine's boot.
    let causes = hourly()
        .run()
        .unwrap()
        .pool("p")
        .unwrap()
        .waiting_hours()
        .unwrap();
    assert_eq!(
        Vec::from_iter(causes.into_iter().filter(|&(_, hours)| hours > 0.0)),
        [(WaitCause::Boot, 4.0)]
    );
}

#[test]
fn errors_name_calls_that_mend_them_and_no_flags() {
    let said = |analysis: &Analysis| analysis.run().unwrap_err().to_string();
    has(
        said(&hourly().pool("q")),
        "no pool matches `Analysis::pool`",
    );
    let table =
        "pool,task_id,worker_id,started,resolved\np,a,w,03/04/2025 09:00:00,03/04/2025 10:00:00\n";
    let scratch = Scratch::with("runs.csv", table);
    let analysis = Analysis::new([scratch.path("runs.csv")]);
    has(
        said(&analysis),
        "`Analysis::state(\"date-order\", \"dmy\")`",
    );
    let report = analysis.state("date-order", "dmy").run().unwrap();
    has(report.to_json(), "2025-04-03T09:00:00Z");
}

#[test]
fn mistakes_are_named() {
    let said = |analysis: Analysis| analysis.run().unwrap_err().to_string();
    let backwards = TaskRun::new("p", "t", at(5), at(1));
    has(
        said(hourly().runs([backwards])),
        "the run at index 120: the run started at",
    );
    let event = |vm, at| [InstanceEvent::new("p", vm, at, LifeStep::Boot)];
    has(
        said(hourly().events(event("vm", UNIX_EPOCH))),
        "2000 to 2099",
    );
    has(said(hourly().events(event("", at(0)))), "worker_id");
    has(said(hourly().price(f64::NAN)), "the price `NaN`");
    has(said(hourly().unlogged(Duration::MAX)), "the unlogged");
    has(
        said(hourly().current(PoolSettings::new().set("nope", 1))),
        "nope",
    );
    has(said(hourly().state("prize", 1)), "The names are price,");
    let early = TaskRun::new("p", "t", at(1), at(2)).ready_at(at(50));
    has(said(hourly().runs([early])), "started before it was ready");
    has(said(Analysis::in_memory()), "no worker events or runs");
    has(
        hourly().simulator("q").unwrap_err().to_string(),
        "The pools are p",
    );

    let simulator = hourly().simulator("p").unwrap();
    let said = |scenario: Scenario| simulator.simulate(&scenario).unwrap_err().to_string();
    has(said(Scenario::new().load(-1.0)), "above 0");
    let at_once = PoolSettings::new().idle_timeout(Duration::ZERO);
    has(said(Scenario::new().settings(at_once)), "never stop");
}

#[test]
fn a_bare_workload_is_replayed_and_its_saving_withheld() {
    let runs = (0..120).map(|hour| {
        TaskRun::new("p", hour.to_string(), at(60 * hour), at(60 * hour + 10))
            .ready_at(at(60 * hour))
    });
    let analysis = Analysis::in_memory().runs(runs).bootstrap(minutes(2));
    let analysis = analysis.current(PoolSettings::new().idle_timeout(minutes(20)));
    let prediction = analysis
        .simulator("p")
        .unwrap()
        .simulate(&Scenario::new())
        .unwrap();
    assert_near(prediction.figures.billed_hours, 64.0, 0.02);
    has(prediction.notes.concat(), "assumes a launch lag");
    has(prediction.tradeoff.unwrap_err(), "No instance was seen");
}

#[test]
fn its_types_can_cross_threads() {
    fn shared<T: Send + Sync + std::panic::UnwindSafe + std::panic::RefUnwindSafe>() {}
    shared::<(Analysis, Report, Error, Prediction)>();
    let simulator = hourly().simulator("p").unwrap();
    let ask = || simulator.simulate(&Scenario::new().load(2.0)).unwrap();
    let elsewhere = std::thread::scope(|scope| scope.spawn(ask).join().unwrap());
    assert_eq!(elsewhere, ask());
}
