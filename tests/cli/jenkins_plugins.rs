//! Each cloud plugin's own lines, as its source writes them. The fleets are made up.

use serde_json::{Value, json};

use crate::plain_fleet::{PLAIN, Pool, pushes};
use crate::support::*;
use crate::waiting::{findings, only};

struct Plugin {
    system: &'static str,
    pool: &'static str,
    key: &'static str,
    /// As a build names it.
    node: fn(u32) -> String,
    /// The line for a launch, for coming online, and for a stop. `NODE` stands for the node.
    lines: [&'static str; 3],
}

const PLUGINS: [Plugin; 3] = [
    Plugin {
        system: "jenkins-ec2-fleet",
        pool: "spot fleet",
        key: "idleMinutes",
        node: |number| format!("i-{number:017x}"),
        lines: [
            "Connecting to instance: spot fleet NODE Builds left: 9 ",
            "Instance:spot fleet NODE Age: 1 Max Age:1200000",
            "spot fleet [linux x64] Scheduling instance 'NODE' for termination on cloud X@1 because of reason: Agent idle for too long",
        ],
    },
    Plugin {
        system: "jenkins-azure",
        pool: "ubuntu",
        key: "idleTerminationMinutes",
        node: |number| format!("ubuntu{:05x}0", 0xa0000 + number),
        lines: [
            "Waiting for deployment ubuntu-0101120000123 with VM NODE to be completed",
            "Launching agent NODE: java -jar remoting.jar",
            "Deprovision called for agent NODE, for reason: Node is being deleted by Jenkins after idle timeout",
        ],
    },
    Plugin {
        system: "jenkins-google",
        pool: "gce-build",
        key: "retentionTimeMinutesStr",
        node: |number| format!("gce-build-k{number:04}x"),
        lines: [
            "Waiting 300000ms for node NODE to connect",
            "91234ms elapsed waiting for node NODE to connect",
            "Disconnecting NODE",
        ],
    },
];

fn logged(at: i64, message: &str) -> String {
    format!(
        "{}.000+0000 [id=9]\tINFO\tc.x.Plugin#check: {message}\n",
        &stamp(T0 + at)[..19]
    )
}

fn build(number: usize, node: &str, [scheduled, started, resolved]: [i64; 3]) -> Value {
    json!({
        "number": number, "url": format!("https://ci.example/job/app/{number}/"), "builtOn": node,
        "timestamp": (T0 + started) * 1000, "duration": (resolved - started) * 1000, "result": "SUCCESS",
        "actions": [{"buildableDurationMillis": (started - scheduled) * 1000}],
    })
}

fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().skip(1).map(|row| row.split(',').collect())
}

#[test]
fn each_plugin_s_log_gives_its_pool_its_hours_and_advice_in_its_keys() {
    let pool = Pool {
        timeout: 1200,
        sweep: 60,
        pass: 10,
        lag: 0,
        ..PLAIN
    };
    let played = pool.play(&pushes(3, 60.0, 400.0, false, &mut Dice(1)), 0);
    let at = |cell: &str| cell.parse::<i64>().unwrap() - T0;
    for plugin in PLUGINS {
        let node = |cell: &str| (plugin.node)(cell[1..].parse().unwrap());
        let line = |row: Vec<&str>| {
            let kinds = ["instanceBoot", "workerReady", "instanceShutdown"];
            let message = plugin.lines[kinds.iter().position(|&kind| kind == row[3])?];
            Some(logged(at(row[0]), &message.replace("NODE", &node(row[2]))))
        };
        let scratch = Scratch::with(
            "in/jenkins.log",
            rows(&played.events).filter_map(line).collect::<String>(),
        );
        let builds = rows(&played.runs)
            .zip(1..)
            .map(|(row, number)| build(number, &node(row[2]), [row[3], row[4], row[5]].map(at)));
        scratch.write(
            "in/builds.json",
            json!({"allBuilds": Vec::from_iter(builds)}).to_string(),
        );

        let pools = scratch.pools("waste in --strict");
        assert_eq!(
            (pools.as_array().unwrap().len(), &pools[0]["pool"]),
            (1, &json!(plugin.pool))
        );
        near(&pools[0]["instances"], played.launches as f64, 0.0);
        near(&pools[0]["billed_hours"], played.billed_hours, 0.01);
        let advice = scratch.pool(&format!(
            "recommend in --current provisioner=jenkins-no-delay --vary {}",
            plugin.key
        ));
        assert_eq!(advice["software"], plugin.system);
        assert_eq!(
            advice["changes"][0]["key"], plugin.key,
            "{}",
            advice["reason"]
        );
        has(&advice["snippet"]["text"], &format!("{}: ", plugin.key));
    }
}

/// Each hour the EC2 plugin launches two nodes for one build, both of which are idle for 20 minutes.
fn with_idle_nodes(launch: impl Fn(i64, &str) -> String) -> Scratch {
    let (mut log, mut builds) = (String::new(), Vec::new());
    for hour in 0..48 {
        let [worker, idler] = [0, 1].map(|place| format!("EC2 (aws) - linux (i-{hour:04}{place})"));
        let (at, running) = (
            hour * 3600,
            "moved to RUNNING state in -1 seconds and is ready",
        );
        log += &logged(
            at + 1,
            &format!("SlaveTemplate{{description='linux', labels='x'}} Node {worker} {running}"),
        );
        log += &launch(at, &idler);
        for (node, since) in [(&idler, 0), (&worker, 540)] {
            let stop =
                format!("Idle timeout of {node} after 20 idle minutes, instance statusRUNNING");
            log += &logged(at + since + 1210, &stop);
        }
        builds.push(build(hour as usize + 1, &worker, [at, at + 240, at + 540]));
    }
    let scratch = Scratch::with("in/jenkins.log", log);
    scratch.write("in/builds.json", json!({"allBuilds": builds}).to_string());
    scratch
}

#[test]
fn a_node_that_was_not_needed_is_surplus_and_a_spare_that_times_out_is_churn() {
    let surplus = with_idle_nodes(|at, node| {
        logged(
            at + 1,
            &format!("Node {node} moved to RUNNING state in -1 seconds and is ready"),
        )
    });
    only(&findings(&surplus, "in"), "over_provisioning");

    let spares = with_idle_nodes(|at, node| {
        logged(
            at,
            "SlaveTemplate{description='linux', labels='x'}. Attempting to provision 1 agent(s)",
        ) + &logged(at + 1, &format!("Start requested for {node}"))
    });
    near(
        &spares.pool("waste in")["hours"]["total"],
        48.0 * (1209.0 + 1749.0) / 3600.0,
        0.01,
    );
    has(
        &only(&findings(&spares, "in"), "floor_churn")["evidence"],
        "machines. 48 launches only refilled it",
    );
    assert_eq!(
        spares.json("why i-00031 in")["machines"][0]["launch"]["cause"],
        "spare"
    );
}
