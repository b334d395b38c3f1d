//! No output holds a secret of a config file, and a redacted report names no machine.

use crate::cluster::{Cluster, pushes};
use crate::support::*;
use crate::{exporters, slurm};

struct ConfigFormat {
    /// Makes `fleet`, and gives the flags that choose its pool.
    fleet: fn(&Scratch) -> &'static str,
    name: &'static str,
    text: &'static str,
    /// Each patchable key, with another value than the text has.
    settings: &'static [&'static str],
    /// Ways to put a secret `@` beside a line `$`, whose indentation is `^`.
    plantings: &'static [&'static str],
}

fn demo(scratch: &Scratch, system: &str) -> &'static str {
    scratch.ok(&format!("demo . --system {system} --days 2 --no-report"));
    for config in [
        "config.toml",
        "values.yaml",
        "runners.tfvars",
        "parameters.json",
    ] {
        let _ = std::fs::remove_file(scratch.path(&format!("fleet/{config}")));
    }
    ""
}

const IN_TOML: &[&str] = &[
    "^a_key = \"@\"\n$",
    "$\n^zone_name = \"@\"",
    "$ # @",
    "^# token = \"@\"\n$",
    "$\n^notes = '''\nIdleTime @\n'''",
];
const IN_YAML: &[&str] = &["^a_key: @\n$", "$\n^pem: |\n^  @", "$  # @", "^# @\n$"];

fn cluster(scratch: &Scratch, is_karpenter: bool) -> &'static str {
    let pods = pushes(1, "ci", 10, &[2000]);
    let exported = Cluster {
        is_karpenter,
        pods,
        ..Cluster::usual(1)
    }
    .play()
    .saved();
    for name in ["autoscaler.log", "pods.json", "nodes.json"] {
        scratch.write(
            &format!("fleet/{name}"),
            exported.read(&format!("in/{name}")),
        );
    }
    ""
}

const FORMATS: [ConfigFormat; 11] = [
    ConfigFormat {
        fleet: |scratch| cluster(scratch, false),
        name: "deployment.yaml",
        text: "kind: Deployment\nspec:\n  template:\n    spec:\n      containers:\n      - name: cluster-autoscaler\n        command:\n        - ./cluster-autoscaler\n        - --scale-down-unneeded-time=10m\n        - --scale-down-delay-after-add=10m\n",
        settings: &[
            "scale-down-unneeded-time=60",
            "scale-down-delay-after-add=0",
        ],
        plantings: &["^- --token=@\n$", "$\n^- --kubeconfig\n^- @", "$  # @"],
    },
    ConfigFormat {
        fleet: |scratch| cluster(scratch, false),
        name: "values.yaml",
        text: "extraArgs:\n  scale-down-unneeded-time: 10m\n",
        settings: &["scale-down-unneeded-time=60"],
        plantings: IN_YAML,
    },
    ConfigFormat {
        fleet: |scratch| cluster(scratch, true),
        name: "pool.yaml",
        text: "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata:\n  name: ci\nspec:\n  template: {}\n  disruption:\n    consolidateAfter: 10m\n",
        settings: &["consolidateAfter=60"],
        plantings: IN_YAML,
    },
    ConfigFormat {
        fleet: |scratch| demo(scratch, "gitlab-docker-machine"),
        name: "config.toml",
        text: "concurrent = 1000\n[[runners]]\n  name = \"demo\"\n  executor = \"docker+machine\"\n  limit = 900\n  [runners.machine]\n    IdleCount = 8\n    IdleTime = 1200\n    MaxBuilds = 500\n    MachineName = \"demo-%s\"\n",
        settings: &["limit=50", "IdleCount=2", "IdleTime=60", "MaxBuilds=3"],
        plantings: IN_TOML,
    },
    ConfigFormat {
        fleet: |scratch| demo(scratch, "gitlab-autoscaler"),
        name: "config.toml",
        text: "concurrent = 1000\n[[runners]]\n  name = \"demo\"\n  executor = \"docker-autoscaler\"\n  [runners.autoscaler]\n    plugin = \"aws\"\n    capacity_per_instance = 2\n    max_instances = 500\n    max_use_count = 500\n    [[runners.autoscaler.policy]]\n      idle_count = 8\n      idle_time = \"20m0s\"\n",
        settings: &[
            "max_instances=50",
            "max_use_count=3",
            "idle_count=2",
            "idle_time=60s",
        ],
        plantings: IN_TOML,
    },
    ConfigFormat {
        fleet: |scratch| demo(scratch, "scale-set"),
        name: "values.yaml",
        text: "githubConfigUrl: https://github.example/demo\nrunnerScaleSetName: demo\nminRunners: 4\nmaxRunners: 900\n",
        settings: &["minRunners=1", "maxRunners=50"],
        plantings: IN_YAML,
    },
    ConfigFormat {
        fleet: |scratch| demo(scratch, "terraform-runner"),
        name: "runners.tfvars",
        text: "runner_extra_labels = [\"demo\"]\nenable_organization_runners = true\nrunners_maximum_count = 900\nminimum_running_time_in_minutes = 30\ndelay_webhook_event = 30\nenable_ephemeral_runners = false\nidle_config = []\n",
        settings: &[
            "runners_maximum_count=50",
            "minimum_running_time_in_minutes=5",
            "delay_webhook_event=0",
            "enable_ephemeral_runners=true",
            "idle_config=2",
        ],
        plantings: &[
            "a_key = \"@\"\n$",
            "$\npem = <<END\n@\nEND",
            "$ # @",
            "$ /* @ */",
            "github_app = {\n  key_base64 = \"@\"\n}\n$",
        ],
    },
    ConfigFormat {
        fleet: |scratch| demo(scratch, "buildkite"),
        name: "parameters.json",
        text: "[\n{\"ParameterKey\": \"MaxSize\", \"ParameterValue\": \"1000\"},\n{\"ParameterKey\": \"MinSize\", \"ParameterValue\": \"0\"},\n{\"ParameterKey\": \"InstanceBuffer\", \"ParameterValue\": \"0\"},\n{\"ParameterKey\": \"ScaleInIdlePeriod\", \"ParameterValue\": \"900\"},\n{\"ParameterKey\": \"ScaleOutCooldownPeriod\", \"ParameterValue\": \"300\"},\n{\"ParameterKey\": \"BuildkiteTerminateInstanceAfterJob\", \"ParameterValue\": \"false\"},\n{\"ParameterKey\": \"BuildkiteQueue\", \"ParameterValue\": \"demo\"}\n]\n",
        settings: &[
            "MaxSize=50",
            "MinSize=1",
            "InstanceBuffer=1",
            "ScaleInIdlePeriod=60",
            "ScaleOutCooldownPeriod=30",
            "BuildkiteTerminateInstanceAfterJob=true",
        ],
        plantings: &[
            "{\"ParameterKey\": \"BuildkiteAgentToken\", \"ParameterValue\": \"@\"},\n$",
            "$ {\"ParameterKey\": \"Other\", \"ParameterValue\": \"@\"},",
            "$\n{\"ParameterKey\": \"Other\",\n\"ParameterValue\": \"@\"\n},",
        ],
    },
    ConfigFormat {
        fleet: |scratch| {
            scratch.write(
                "fleet/log",
                std::fs::read(project("fixtures/fleet/syslog.zst")).unwrap(),
            );
            "--pool demo/linux-build"
        },
        name: "worker-pools.yml",
        text: "pools:\n  - pool_id: demo/linux-build\n    provider_id: demo-cloud\n    config:\n      implementation: generic-worker/linux\n      minCapacity: 2\n      maxCapacity: 50000\n      scalingRatio: 1\n      worker-config:\n        genericWorker:\n          config:\n            idleTimeoutSecs: 1800\n            numberOfTasksToRun: 0\n",
        settings: &[
            "minCapacity=0",
            "maxCapacity=50",
            "scalingRatio=0.5",
            "idleTimeoutSecs=60",
            "numberOfTasksToRun=3",
        ],
        plantings: IN_YAML,
    },
    ConfigFormat {
        fleet: |scratch| {
            let tasks = bursts(0..2, 60.0);
            let flags = "--bootstrap 120s --worker docker-worker --provisioner taskcluster-2020";
            scratch.play("fleet", &tasks, &format!("{flags} --idle-timeout 900s"));
            ""
        },
        name: "worker-pools.yml",
        text: "pools:\n  - pool_id: p/a\n    config:\n      worker-config:\n        shutdown:\n          enabled: true\n          afterIdleSeconds: 900\n",
        settings: &["afterIdleSeconds=60"],
        plantings: IN_YAML,
    },
    ConfigFormat {
        fleet: |scratch| {
            let jobs = (0..120).map(|n| ("a", n * 900, n * 900 + 30, n * 900 + 130, 1, "n1"));
            scratch.write("fleet/sacct.txt", slurm::sacct(jobs));
            "--bootstrap 20s"
        },
        name: "slurm.conf",
        text: "SlurmctldHost=ctl\nSuspendProgram=/stop\nResumeProgram=/start\nSuspendTime=60\nSuspendTimeout=30\nNodeName=n[1-3] CPUs=4 State=CLOUD\nPartitionName=a Nodes=ALL\n",
        settings: &["SuspendTime=10", "SuspendTimeout=40"],
        plantings: &[
            "AccountingStoragePass=@\n$",
            "$\nJobCompPass=@",
            "$ # @",
            "$ AuthInfo=@",
        ],
    },
];

fn secret(dice: &mut Dice) -> String {
    (0..12)
        .map(|_| char::from(b'a' + (26.0 * dice.unit()) as u8))
        .collect()
}

impl ConfigFormat {
    fn planted(&self, setting: &str, planting: &str, secret: &str) -> String {
        let key =
            regex::Regex::new(&format!(r"\b{}\b", setting.split('=').next().unwrap())).unwrap();
        let line = self.text.lines().find(|line| key.is_match(line)).unwrap();
        let indent = &line[..line.len() - line.trim_start().len()];
        let planted = planting
            .replace('^', indent)
            .replace('@', secret)
            .replace('$', line);
        self.text.replace(&format!("{line}\n"), &(planted + "\n"))
    }
}

/// All that a command prints, and writes into `out`.
fn output(scratch: &Scratch, line: &str) -> String {
    let ran = scratch.run(line);
    let written = scratch
        .path("out")
        .exists()
        .then(|| files(&scratch.path("out")));
    let written = written
        .into_iter()
        .flatten()
        .map(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned());
    [ran.out, ran.err].into_iter().chain(written).collect()
}

#[test]
fn a_secret_beside_any_patchable_key_is_in_no_output() {
    let mut dice = Dice(1);
    for format in &FORMATS {
        let (scratch, name) = (Scratch::new(), format.name);
        let flags = (format.fleet)(&scratch);
        scratch.ok("ingest fleet --store store");
        for setting in format.settings {
            let mut diffs = 0;
            for planting in format.plantings {
                let secret = secret(&mut dice);
                scratch.write(name, format.planted(setting, planting, &secret));
                let said = output(
                    &scratch,
                    &format!("simulate store {flags} --set {setting} --patch {name}"),
                );
                assert!(
                    !said.contains(&secret),
                    "{name}, {setting}, {planting}: {said}"
                );
                diffs += usize::from(said.contains("\n@@ "));
            }
            assert!(diffs > 0, "{name}: {setting} was never patched");
        }
        let (secret, setting) = (
            secret(&mut dice),
            format.settings[format.settings.len() / 2],
        );
        let whole = format.planted(setting, format.plantings[0], &secret);
        let cut = &whole[..whole.find(&secret).unwrap() + secret.len()];
        for (text, command) in [
            (&*whole, "report --out out"),
            (&*whole, "report --out out --redact"),
            (cut, "report --out out"),
            (
                &whole.replace(&secret, &format!("{secret}\"}}: [")),
                "recommend --format json",
            ),
        ] {
            scratch.write(name, text);
            let said = output(
                &scratch,
                &format!("{command} store {name} {flags} --patch {name}"),
            );
            assert!(!said.contains(&secret), "{name}, {command}: {said}");
        }
    }
}

#[test]
fn a_line_that_cannot_be_read_is_quoted_only_up_to_a_secret() {
    for rest in [
        "\"token\": \"hunter2hunter2",
        "\"a\": \"ghp_hunter2hunter2",
        "\"url\": \"https://u:hunter2@h",
    ] {
        let scratch = Scratch::with(
            "w.log",
            format!("{}WORKER_METRICS {{{rest}\n", log("w", STORY)),
        );
        let said = output(&scratch, "report w.log --out out");
        assert!(
            said.contains("w.log:16") && !said.contains("hunter2"),
            "{said}"
        );
    }
}

#[test]
fn a_redacted_report_names_no_machine_of_any_system() {
    let machine =
        regex::Regex::new(r"i-00000000\w+|\bw-\d+\b|\bn\d+\b|runner-madeup|\bci-\d{4}|in/")
            .unwrap();
    for exporter in exporters::ALL
        .iter()
        .filter(|one| !one.name.starts_with("recorded"))
    {
        let scratch = Scratch::new();
        for (name, text) in (exporter.export)(&exporters::machines(&mut Dice(1))) {
            // The last line is cut, so that there are flaws to quote.
            let bytes = exporters::encoded(&name, &text).unwrap();
            scratch.write(&format!("in/{name}"), &bytes[..bytes.len() - 30]);
        }
        scratch.run("report in --out out --redact");
        let out = Some(scratch.path("out")).filter(|out| out.exists());
        assert!(out.is_some() || ["Parquet", "Avro"].contains(&exporter.name));
        for file in out.iter().flat_map(|out| files(out)) {
            let text = std::fs::read_to_string(&file).unwrap();
            let found = machine
                .find(&text)
                .map(|found| &text[found.start().saturating_sub(80)..found.end()]);
            assert_eq!(found, None, "{}: {}", exporter.name, file.display());
        }
    }
}

#[test]
fn a_pool_that_is_named_after_its_machine_is_redacted_too() {
    let scratch = Scratch::with(
        "w.log",
        lines(&events("mac-07.corp.example", "mac-07.corp.example", STORY)),
    );
    let said = output(
        &scratch,
        "report w.log --out out --redact --pool mac-07.corp.example",
    );
    assert!(
        said.contains("worker-1") && !said.contains("corp"),
        "{said}"
    );
}
