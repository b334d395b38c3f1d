//! Settings, pools and files as people really keep them.

use serde_json::{Value, json};

use crate::clouds::{activity, gce_entry};
use crate::github::{job, page};
use crate::support::*;

const SECRET: &str = "hunter2";

/// Patches one file with some settings. It must apply, show no secret, and then be read as those. Returns the new text.
#[track_caller]
fn patched(scratch: &Scratch, inputs: &str, config: &str, settings: &[(&str, Value)]) -> String {
    scratch.write("config", config);
    let set = String::from_iter(
        settings
            .iter()
            .map(|(key, value)| format!(" --set {key}={value}")),
    );
    let done = scratch.run(&format!("simulate {inputs} --patch config{set}"));
    assert!(
        done.out.contains("+++") && !done.out.contains(SECRET),
        "{config}\n{done:?}"
    );
    scratch.write("diff", &done.out);
    let mut patch = std::process::Command::new("patch");
    assert!(
        patch
            .args(["--binary", "-p1", "-i", "diff"])
            .current_dir(scratch.path(""))
            .output()
            .unwrap()
            .status
            .success(),
        "{}",
        done.out
    );
    let keys = todays(scratch, inputs, &scratch.read("config"));
    for (key, value) in settings {
        assert_eq!(&keys[key], value, "{}", scratch.read("config"));
    }
    scratch.read("config")
}

fn todays(scratch: &Scratch, inputs: &str, config: &str) -> Value {
    scratch.write("config", config);
    scratch.pool(&format!("simulate {inputs} config"))["current"]["keys"].take()
}

/// A made-up fleet, without its config file.
fn demo(system: &str, config: &str) -> (Scratch, String) {
    let scratch = Scratch::new();
    scratch.ok(&format!("demo . --system {system} --days 2 --no-report"));
    let text = scratch.read(&format!("fleet/{config}"));
    std::fs::remove_file(scratch.path(&format!("fleet/{config}"))).unwrap();
    (scratch, text)
}

fn indented(text: &str, depth: usize) -> String {
    text.lines()
        .map(|line| format!("{}{line}\n", " ".repeat(depth)))
        .collect()
}

/// A chart's values in each place that they are kept.
pub fn helm_forms(chart: &str, values: &str) -> Vec<String> {
    let flux = format!(
        "kind: HelmRelease\nmetadata:\n  name: demo\nspec:\n  chart:\n    spec:\n      chart: {chart}\n  values:\n{}",
        indented(values, 4)
    );
    let argo = |key: &str| {
        format!(
            "kind: Application\nmetadata:\n  name: demo\nspec:\n  source:\n    chart: {chart}\n    helm:\n      {key}\n{}  project: ci\n",
            indented(values, 8)
        )
    };
    let other =
        "kind: HelmRelease\nmetadata:\n  name: web\nspec:\n  values:\n    replicas: 2\n---\n";
    vec![
        format!(
            "{}{flux}",
            "kind: ConfigMap\ndata:\n  a: b\n---\n".repeat(3000)
        ),
        format!("{other}{flux}").replace('\n', "\r\n"),
        argo("valuesObject:"),
        argo("values: |"),
        format!("{chart}:\n{}", indented(values, 2)),
    ]
}

#[test]
fn a_scale_set_s_values_are_read_and_patched_within_flux_and_argo() {
    let (scratch, _) = demo("scale-set", "values.yaml");
    let values = format!("githubConfigSecret:\n  github_token: {SECRET}\nminRunners: 4\n");
    for config in helm_forms("gha-runner-scale-set", &values) {
        assert_eq!(
            todays(&scratch, "fleet", &config)["minRunners"],
            4,
            "{config}"
        );
        patched(
            &scratch,
            "fleet",
            &config,
            &[("minRunners", json!(2)), ("maxRunners", json!(90))],
        );
    }
}

#[test]
fn argo_s_parameters_win_and_values_that_are_kept_elsewhere_are_not_taken_for_defaults() {
    let (scratch, _) = demo("scale-set", "values.yaml");
    let argo = |helm: &str| {
        format!(
            "kind: Application\nmetadata:\n  name: demo\nspec:\n  sources:\n  - chart: gha-runner-scale-set\n    helm:\n{}",
            indented(helm, 6)
        )
    };
    let config =
        argo("valuesObject: {minRunners: 9}\nparameters:\n- name: minRunners\n  value: \"4\"");
    assert_eq!(todays(&scratch, "fleet", &config)["minRunners"], 4);
    patched(&scratch, "fleet", &config, &[("minRunners", json!(1))]);
    let flux = |more: &str| {
        format!(
            "kind: HelmRelease\nmetadata:\n  name: demo\nspec:\n  chartRef: {{name: gha-runner-scale-set}}\n{more}"
        )
    };
    for config in [
        argo("valueFiles: [runners.yaml]"),
        flux("  values:\n    minRunners: ${LEAST}\n"),
        flux(
            "  valuesFrom: [{name: sizes, targetPath: minRunners}]\n  values:\n    minRunners: 4\n",
        ),
    ] {
        scratch.write("config", &config);
        assert_eq!(
            scratch.pool("recommend fleet config")["verdict"],
            "not_enough_evidence",
            "{config}"
        );
        let line = "simulate fleet --current minRunners=4 --set minRunners=0 --patch config";
        assert_eq!(scratch.run(line).out, "", "{config}");
    }
}

#[test]
fn a_scale_set_is_one_pool_whichever_of_its_labels_jobs_ask_for() {
    let (scratch, values) = demo("scale-set", "values.yaml");
    let values = values + "scaleSetLabels: [linux]\n";
    scratch.write("config", &values);
    let effect = || scratch.pools("simulate fleet config --set minRunners=1")[0]["effect"].take();
    let right = effect();
    for (every, pool) in [(2, "demo"), (1, "linux")] {
        for file in files(&scratch.path("fleet")) {
            let text = std::fs::read_to_string(&file).unwrap();
            let pages = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
            let relabel = |(number, page): (usize, Result<Value, _>)| match number % every {
                0 => page.unwrap().to_string().replace("\"demo\"]", "\"linux\"]"),
                _ => page.unwrap().to_string(),
            };
            std::fs::write(file, String::from_iter(pages.enumerate().map(relabel))).unwrap();
        }
        assert_eq!(
            scratch
                .pools("waste fleet config")
                .as_array()
                .unwrap()
                .len(),
            1
        );
        assert_eq!(
            (&scratch.pool("waste fleet config")["pool"], &effect()),
            (&json!(pool), &right)
        );
    }
    patched(&scratch, "fleet", &values, &[("minRunners", json!(1))]);
}

#[test]
fn the_runner_module_s_settings_are_read_and_patched_in_each_form() {
    let (scratch, _) = demo("terraform-runner", "runners.tfvars");
    let hcl = format!(
        "minimum_running_time_in_minutes = 30\ngithub_app = {{ key = \"{SECRET}\" }}\nrunner_extra_labels = [\"demo\"]\nenable_organization_runners = true\nrunners_maximum_count = 200\n"
    );
    let yaml = "runner_config:\n  idle_config:\n  - cron: \"* * 9-16 * * 1-5\"\n    timeZone: UTC\n    idleCount: 0\n  minimum_running_time_in_minutes: 30\n  enable_organization_runners: true\n  runners_maximum_count: 200\n  subnet_ids: ${subnets}\nmatcherConfig:\n  labelMatchers:\n    - [self-hosted, demo]\n";
    let json = json!({"github_app": {"key": SECRET}, "runner_extra_labels": ["demo"], "minimum_running_time_in_minutes": 30, "enable_organization_runners": true, "runners_maximum_count": 200});
    let block = format!(
        "variable \"region\" {{}}\n\nmodule \"network\" {{\n  source = \"./network\"\n}}\n\nmodule \"runners\" {{\n  aws_region = var.region\n{}}}\n",
        indented(&hcl, 2)
    );
    for config in [
        &format!("\u{feff}{hcl}"),
        &block,
        yaml,
        &format!("{json:#}\n"),
        &format!("inputs = {{\n{}}}\n", indented(&hcl, 2)),
    ] {
        assert_eq!(
            todays(&scratch, "fleet", config)["minimum_running_time_in_minutes"],
            30,
            "{config}"
        );
        let settings = [
            ("minimum_running_time_in_minutes", json!(12)),
            ("delay_webhook_event", json!(7)),
            ("idle_config", json!(2)),
        ];
        patched(&scratch, "fleet", config, &settings);
    }
    scratch.write("config", block.replace("= 30", "= var.least"));
    let done = scratch.says(
        "recommend fleet config",
        0,
        "gives minimum_running_time_in_minutes as an expression",
    );
    has(done.out, "add the module's");
}

#[test]
fn gitlab_s_keys_match_whatever_their_case() {
    let (scratch, config) = demo("gitlab-docker-machine", "config.toml");
    let lower = config
        .replace("IdleCount", "idlecount")
        .replace("IdleTime", "IDLETIME")
        .replace("runners.machine", "runners.Machine");
    assert_eq!(
        todays(&scratch, "fleet", &lower),
        todays(&scratch, "fleet", &config)
    );
    has(
        patched(&scratch, "fleet", &lower, &[("IdleTime", json!(300))]),
        "IDLETIME = 300",
    );
}

#[test]
fn a_stack_is_found_behind_an_account_s_others() {
    let (scratch, parameters) = demo("buildkite", "parameters.json");
    let own = json!({"StackName": "ci", "Parameters": serde_json::from_str::<Value>(&parameters).unwrap()});
    let others =
        (0..2000).map(|number| json!({"StackName": format!("app-{number}"), "Parameters": []}));
    let all = format!(
        "{:#}\n",
        json!({"Stacks": Value::from_iter(others.chain([own]))})
    );
    assert_eq!(
        todays(&scratch, "fleet", &all),
        todays(&scratch, "fleet", &parameters)
    );
}

#[test]
fn taskcluster_s_json_definitions_are_patched_in_place() {
    let scratch = Scratch::new();
    scratch.play(
        "logs",
        &bursts(0..2, 30.0),
        &format!("{POOL} --idle-timeout 900s"),
    );
    let pool = |id: &str, worker: Value| {
        let launch = json!({"region": "north", "workerConfig": {"genericWorker": worker}});
        json!({"workerPoolId": id, "owner": SECRET, "config": {"minCapacity": 0, "maxCapacity": 900, "launchConfigs": [launch, launch]}})
    };
    let usual = json!({"config": {"idleTimeoutSecs": 900, "key": SECRET}});
    let settings = [
        ("idleTimeoutSecs", json!(120)),
        ("numberOfTasksToRun", json!(5)),
        ("maxCapacity", json!(500)),
    ];
    patched(
        &scratch,
        "logs",
        &format!("{:#}\n", pool("p/a", usual.clone())),
        &settings,
    );
    patched(
        &scratch,
        "logs",
        &format!("{:#}\n", pool("p/a", json!({}))),
        &settings[..1],
    );
    let listed = json!({"workerPools": [pool("p/b", usual.clone()), pool("p/a", usual)]});
    let after: Value = serde_json::from_str(&patched(
        &scratch,
        "logs",
        &format!("{listed:#}\n"),
        &settings,
    ))
    .unwrap();
    assert_eq!(after["workerPools"][0], listed["workerPools"][0]);
    patched(
        &scratch,
        "logs",
        &format!("{:#}\n", json!([{"workerPools": []}, listed])),
        &settings,
    );
}

/// Each pool's name, with a figure of it.
fn by_pool(scratch: &Scratch, figure: &str) -> Value {
    scratch.ok("ingest in --store store");
    let [plain, stored] = ["in", "store"].map(|input| {
        let pools = scratch.pools(&format!("waste {input}"));
        let pair = |pool: &Value| {
            (
                pool["pool"].as_str().unwrap().to_owned(),
                pool.pointer(figure).unwrap().clone(),
            )
        };
        Value::Object(pools.as_array().unwrap().iter().map(pair).collect())
    });
    assert_eq!(plain, stored);
    plain
}

#[test]
fn runner_groups_are_pools_of_their_own_unless_they_take_each_other_s_jobs() {
    let tasks = |labels: Value, name_of: fn(u32) -> u32| {
        let one = |id: u32| {
            let start = i64::from(id) * 900;
            let own = json!({"labels": labels, "name": format!("job {}", name_of(id)), "runner_group_name": (["GPU", "Small", "Small"][id as usize % 3])});
            with(
                job(
                    id,
                    &format!("i-{id:017x}"),
                    [start, start + 60, start + 660],
                ),
                own,
            )
        };
        by_pool(
            &Scratch::with("in/jobs.json", page(&Vec::from_iter((1..=30).map(one)))),
            "/tasks",
        )
    };
    assert_eq!(
        tasks(json!([]), |_| 0),
        json!({"group:gpu": 10, "group:small": 20})
    );
    assert_eq!(
        tasks(json!(["linux"]), |id| id % 3),
        json!({"group:gpu,linux": 10, "group:small,linux": 20})
    );
    assert_eq!(tasks(json!(["linux"]), |id| id % 2), json!({"linux": 30}));
}

/// Each of a cluster's ten jobs has a machine that lives for `life` seconds. One more is cancelled in the queue.
fn add_cluster(scratch: &Scratch, cluster: i64, rules: Value, life: i64) {
    let machine = |number: i64| format!("i-{:017x}", cluster * 100 + number);
    let job = |number: i64| {
        let agent = json!({"name": machine(number), "created_at": iso(number * 1800 + 60), "meta_data": ["queue=linux"]});
        json!({
            "id": format!("{cluster}-{number}"), "type": "script", "agent_query_rules": rules, "agent": (number < 10).then_some(agent),
            "cluster_id": format!("0190-cluster{cluster}"), "cluster_queue_id": format!("q{cluster}"), "runnable_at": iso(number * 1800),
            "started_at": (number < 10).then(|| iso(number * 1800 + 60)), "finished_at": iso(number * 1800 + 660),
        })
    };
    let builds = json!([{"number": cluster, "jobs": Value::from_iter((0..=10).map(job))}]);
    let group = format!("stack-{cluster}");
    let ends = |number: i64| {
        [
            activity("Launching a new", &machine(number), &group, number * 1800),
            activity(
                "Terminating",
                &machine(number),
                &group,
                number * 1800 + life,
            ),
        ]
    };
    scratch.write(&format!("in/builds-{cluster}.json"), builds.to_string());
    scratch.write(
        &format!("in/{group}.json"),
        json!({"Activities": Value::from_iter((0..10).flat_map(ends))}).to_string(),
    );
}

#[test]
fn a_buildkite_job_is_in_its_cluster_s_default_queue_and_clusters_share_none() {
    let scratch = Scratch::new();
    add_cluster(&scratch, 1, json!([]), 900);
    assert_eq!(by_pool(&scratch, "/hours/total"), json!({"linux": 2.5}));
    add_cluster(&scratch, 2, json!(["queue=linux"]), 1440);
    assert_eq!(
        by_pool(&scratch, "/hours/total"),
        json!({"linux (cluster cluster1)": 2.5, "linux (cluster cluster2)": 4.0})
    );

    let scratch = Scratch::new();
    add_cluster(&scratch, 1, json!([]), 900);
    add_cluster(&scratch, 2, json!(["queue=linux"]), 1440);
    let unclustered = scratch
        .read("in/builds-2.json")
        .replace("\"0190-cluster2\"", "null")
        .replace("\"q2\"", "null");
    scratch.write("in/builds-2.json", unclustered);
    assert_eq!(
        by_pool(&scratch, "/hours/total"),
        json!({"linux (cluster cluster1)": 2.5, "linux": 4.0})
    );
}

#[test]
fn a_machine_is_paid_for_while_a_hook_holds_it() {
    let id = "i-0aaaaaaaaaaaaaaa1";
    let scratch = Scratch::with("in/jobs.json", page(&[job(1, id, [-20, 180, 1980])]));
    let held = with(
        activity("Terminating", id, "ci", 3600),
        json!({"EndTime": iso(7260)}),
    );
    let while_held = with(
        held.clone(),
        json!({"EndTime": null, "StatusCode": "MidLifecycleAction"}),
    );
    scratch.write(
        "in/activities.json",
        json!([activity("Launching a new", id, "ci", 0), while_held, held]).to_string(),
    );
    assert_eq!(by_pool(&scratch, "/hours/total"), json!({"linux": 2.0}));
}

#[test]
fn no_break_spaces_in_a_description_or_a_time_are_spaces() {
    let id = "i-0aaaaaaaaaaaaaaa1";
    let scratch = Scratch::with("in/jobs.json", page(&[job(1, id, [-20, 180, 1980])]));
    let ended = with(
        activity("Terminating", id, "ci", 3600),
        json!({"StartTime": iso(3600).replace('T', " ") + " "}),
    );
    let activities = json!([activity("Launching a new", id, "ci", 0), ended]).to_string();
    scratch.write("in/activities.json", activities.replace(' ', "\u{a0}"));
    assert_eq!(by_pool(&scratch, "/hours/total"), json!({"linux": 1.0}));
}

#[test]
fn a_bill_reads_alike_from_a_spreadsheet() {
    let cost = |bill: &str, code| {
        let scratch = Scratch::with("bill.csv", bill);
        let ran = scratch
            .run("query \"SELECT sum(total_cost) AS cost FROM bills\" . --strict --format csv");
        assert_eq!(ran.code, code, "{bill}");
        ran.out.lines().nth(1).unwrap_or_default().to_owned()
    };
    let plain = "instance_id,usage_start_date,uptime,total_cost\nm,2025-03-14,7200,1.5\n";
    let right = cost(plain, 0);
    has(&right, "1.5");
    for other in [
        plain.replace("1.5", "$1.50"),
        plain.replace("1.5", "\"1,50 €\""),
        format!("{plain}Total,,7200,1.5\n"),
    ] {
        assert_eq!(cost(&other, 0), right);
    }
    let header = "lineItem/LineItemType,lineItem/UsageStartDate,lineItem/UsageEndDate,lineItem/UsageType,lineItem/ResourceId,lineItem/UsageAmount,lineItem/UnblendedCost";
    let report = |kinds: [&str; 2]| {
        let row = |(kind, id)| {
            format!(
                "{kind},{},{},BoxUsage:m5.large,i-{id},1,1.5\n",
                iso(0),
                iso(3600)
            )
        };
        format!(
            "{header}\n{}",
            String::from_iter(kinds.into_iter().zip(0..).map(row))
        )
    };
    assert_eq!(cost(&report(["USAGE", "EdpDiscount"]), 0), right);
    cost(&report(["Usage", "Usage."]), 3);
}

#[test]
fn prmon_s_table_reads_alike_from_a_spreadsheet() {
    let plain = crate::resources::samples().remove(3);
    let totals =
        |text: &str| Scratch::with("t", text).json("resources t --strict")["totals"].take();
    let reversed =
        |line: &str| Vec::from_iter(line.split('\t').rev().chain(["a note"])).join(";") + "\r\n";
    for other in [
        format!("Exported on Monday\n\n{}", plain.replace('\t', ",")),
        String::from_iter(plain.lines().map(reversed)),
        String::from_iter(
            plain
                .lines()
                .map(|line| format!("\"{}\"\n", line.replace('\t', "\",\""))),
        ),
    ] {
        assert_eq!(totals(&other), totals(&plain), "{other}");
    }
    Scratch::with("t", plain.replace("2048", "2.048")).says(
        "resources t",
        1,
        "must group thousands",
    );
}

#[test]
fn json_in_a_fence_is_named_and_a_misspelt_kind_is_not_passed_over() {
    let jobs = page(&[job(1, "box", [0, 60, 90])]);
    Scratch::with("jobs", format!("```json\n{jobs}\n```\n")).says(
        "waste jobs",
        1,
        "Markdown fence",
    );
    let scratch = Scratch::with("in/jobs.json", jobs);
    scratch.write(
        "in/pool.yaml",
        "apiVersion: karpenter.sh/v1\nkind: NodePool.\nspec: {template: {}}\n",
    );
    scratch.says("waste in", 0, "skipped in/pool.yaml");
}

#[test]
fn google_s_bulk_inserts_suspensions_and_time_limits_start_and_end_lives() {
    let both = |method: &str, name: &str, at: i64| {
        with(
            gce_entry(method, name, "first", at),
            json!({"operation": {"first": true, "last": true}}),
        )
    };
    let mut request = gce_entry("bulkInsert", "", "first", 0);
    request["protoPayload"]["resourceName"] = json!("projects/1/zones/z");
    let entries = [
        request,
        both("bulkInsert", "ci-0001", 0),
        both("bulkInsert", "ci-0002", 0),
        gce_entry("suspend", "ci-0001", "first", 1800),
        both("deferredStop", "ci-0002", 3600),
        gce_entry("resume", "ci-0001", "first", 7200),
        both("deferredDelete", "ci-0001", 9000),
    ];
    let scratch = Scratch::with("in/audit.json", json!(entries).to_string());
    scratch.write(
        "in/jobs.json",
        page(&[
            job(1, "ci-0001", [-20, 60, 1700]),
            job(2, "ci-0001", [7190, 7260, 8900]),
        ]),
    );
    assert_eq!(by_pool(&scratch, "/hours/total"), json!({"linux": 2.0}));
}

#[test]
fn a_machine_stays_up_when_google_fails_to_end_it() {
    for method in ["suspend", "stop", "delete"] {
        let mut failure = gce_entry(method, "ci-0001", "last", 1810);
        failure["protoPayload"]["status"] = json!({"code": 13});
        let entries = [
            gce_entry("insert", "ci-0001", "first", 0),
            gce_entry(method, "ci-0001", "first", 1800),
            failure,
            gce_entry("delete", "ci-0001", "first", 5400),
        ];
        let scratch = Scratch::with("in/audit.json", json!(entries).to_string());
        scratch.write("in/jobs.json", page(&[job(1, "ci-0001", [-20, 60, 1700])]));
        assert_eq!(by_pool(&scratch, "/hours/total"), json!({"linux": 1.5}));
    }
}

#[test]
fn slurm_s_power_actions_are_launches_and_stops() {
    let hours = |[waking, stopping]: [&str; 2]| {
        let scratch = Scratch::with(
            "in/sacct.txt",
            "JobID|Partition|Submit|Eligible|Start|End|State|NNodes|NCPUS|NodeList\n1|p|2024-01-01T00:00:00|2024-01-01T00:00:00|2024-01-01T00:01:00|2024-01-01T00:20:00|COMPLETED|1|1|n1\n",
        );
        let lines = [
            ("00:00", format!("POWER: {waking} n1")),
            ("00:58", "Node n1 now responding".into()),
            ("30:00", format!("POWER: {stopping} n1")),
        ];
        scratch.write(
            "in/log",
            String::from_iter(lines.map(|(at, line)| format!("[2024-01-01T00:{at}.000] {line}\n"))),
        );
        by_pool(&scratch, "/hours/total")
    };
    assert_eq!(
        hours(["power_save: waking nodes", "power_save: suspending nodes"]),
        json!({"p": 0.5})
    );
    assert_eq!(
        hours([
            "Issued slurmctld power action __resumeprog__ on nodes",
            "Issued slurmd power action __suspendprog__ on nodes"
        ]),
        json!({"p": 0.5})
    );
}

#[test]
fn pages_read_alike_when_gathered_marked_or_padded() {
    let of_github = |id: u32| {
        serde_json::from_str::<Value>(&page(&[job(
            id,
            "box",
            [0, 60 * i64::from(id), 60 * i64::from(id) + 30],
        )]))
        .unwrap()
    };
    let of_gitlab = |id: u32| json!([{"id": id, "stage": "a", "name": "]\u{ff21}", "pipeline": {}, "started_at": iso(60 * i64::from(id)), "finished_at": iso(60 * i64::from(id) + 30)}]);
    let of_buildkite = |id: u32| json!({"data": [{"number": id, "jobs": [{"id": id.to_string(), "type": "script", "agent": {"name": "a"}, "started_at": iso(60 * i64::from(id)), "finished_at": iso(60 * i64::from(id) + 30)}]}]});
    for pages in [
        [1, 2, 3].map(of_github),
        [1, 2, 3].map(of_gitlab),
        [1, 2, 3].map(of_buildkite),
    ] {
        let joined =
            |spell: fn(&Value) -> String| String::from_iter(pages.iter().map(spell)).into_bytes();
        for bytes in [
            format!("{:#}", json!(pages)).into_bytes(),
            json!([[], pages]).to_string().into_bytes(),
            joined(|page| format!("\u{feff}{page}\r\n")),
            joined(|page| format!("\u{feff}{page:#}")),
            [
                gzip(json!(pages[..1]).to_string()),
                gzip(json!(pages[1..]).to_string()),
                vec![0; 700],
            ]
            .concat(),
        ] {
            assert_eq!(
                Scratch::with("pages", &bytes).pool("waste pages --strict")["tasks"],
                3,
                "{}",
                String::from_utf8_lossy(&bytes)
            );
        }
    }
}

#[test]
fn a_file_that_is_packed_otherwise_or_has_zeroes_within_fails_by_name() {
    for start in [&b"\xfd7zXZ\0"[..], b"BZh91AY&SY", b"\x04\x22\x4d\x18"] {
        let scratch = Scratch::with("in/runner.log.1", start);
        scratch.write("in/w.log", log("w", STORY));
        scratch.says("waste in", 1, "is compressed with xz, bzip2");
    }
    let bytes = [gzip(log("w", STORY)), vec![0; 700], gzip(log("v", STORY))].concat();
    Scratch::with("log.gz", bytes).says("waste log.gz", 1, "is damaged");
}

#[test]
fn a_first_flag_is_added_to_an_application_s_block_of_values() {
    let scratch = Scratch::new();
    scratch.ok("demo . --system cluster-autoscaler --days 1 --no-report");
    std::fs::remove_file(scratch.path("fleet/cluster-autoscaler.yaml")).unwrap();
    let helm = indented("values: |\n  autoDiscovery:\n    clusterName: ci", 6);
    scratch.write("config", format!("kind: Application\nmetadata:\n  name: ca\nspec:\n  source:\n    chart: cluster-autoscaler\n    helm:\n{helm}"));
    has(
        scratch.ok("simulate fleet --set scale-down-unneeded-time=5m --patch config"),
        "+        extraArgs: {\"scale-down-unneeded-time\":\"300s\"}",
    );
}
