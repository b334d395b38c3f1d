//! Jenkins's NodeProvisioner (`hudson/slaves/NodeProvisioner.java`,
//! `hudson/model/LoadStatistics.java`).
//!
//! A node is *planned* through the launch lag, handed over at the next review, and *connecting*
//! through its bootstrap. Jenkins computes in `f32`, and in `f64` some decisions come out
//! otherwise.

use crate::fact::{Facts, Stopper, Stops};
use crate::knob::Knob;
use crate::record::{Span, Time};
use crate::replay::policy::{Ticker, claim};
use crate::replay::{Cue, Fleet, Provisioner, Rule, Settings};

pub(super) const RETENTION: Stopper = Stopper {
    name: "jenkins",
    about: "Jenkins checks its nodes once a minute, against whole minutes",
    // On average, half the time between checks comes on top.
    wait: |timeout| timeout.ceil(Span::MINUTE) + Span::MINUTE / 2,
    stops: Stops::InRounds(Span::MINUTE),
};

const fn parameters(decay: f64, margin: f64, margin0: f64) -> [Knob; 6] {
    [
        Knob::parameter("decay", decay, 1.0),
        Knob::parameter("margin", margin, 100.0),
        Knob::parameter("margin0", margin0, 1.0),
        Knob::parameter("margin-decay", 0.5, 1.0),
        // Seconds after hand-over in which a node is offline but not connecting, and counts
        // nowhere.
        Knob::parameter("invisible", 0.0, 86_400.0),
        // The EC2 plugin's negative timeout: stop if idle this near the end of a billed hour.
        Knob::parameter("billing-minutes", 0.0, 60.0),
    ]
}

pub(super) const STANDARD: Provisioner = Provisioner {
    parameters: &parameters(0.9, 10.0, 0.5),
    ..Provisioner::new(
        "jenkins",
        "NodeProvisioner as shipped: decay 0.9, margin 10, margin0 0.5",
        Span::secs(10),
        |settings, facts| Strategy::Standard.start(settings, facts),
    )
};
pub(super) const MODERATE: Provisioner = Provisioner {
    name: "jenkins-moderate",
    about: "decay 0.7, margin 30, margin0 0.6",
    parameters: &parameters(0.7, 30.0, 0.6),
    ..STANDARD
};
pub(super) const AGGRESSIVE: Provisioner = Provisioner {
    name: "jenkins-aggressive",
    about: "decay 0.2, margin 50, margin0 0.85",
    parameters: &parameters(0.2, 50.0, 0.85),
    ..STANDARD
};
pub(super) const NO_DELAY: Provisioner = Provisioner {
    name: "jenkins-no-delay",
    about: "the EC2 plugin's noDelayProvisioning, with no averaging",
    start: |settings, facts| Strategy::NoDelay.start(settings, facts),
    ..STANDARD
};
pub(super) const LEGACY: Provisioner = Provisioner {
    name: "jenkins-legacy",
    about: "NodeProvisioner until 2014: connecting nodes count as idle",
    start: |settings, facts| Strategy::Legacy.start(settings, facts),
    ..STANDARD
};

#[derive(Clone, Copy, PartialEq)]
enum Strategy {
    Standard,
    NoDelay,
    Legacy,
}

impl Strategy {
    fn start(self, settings: &Settings, facts: &Facts) -> Box<dyn Rule> {
        Box::new(Reviews {
            provisioner: NodeProvisioner::new(self, settings),
            ticker: Ticker::of_passes(facts),
        })
    }
}

/// Its averages decay at every tick, so none can be skipped.
struct Reviews {
    provisioner: NodeProvisioner,
    ticker: Ticker,
}

impl Rule for Reviews {
    fn on(&mut self, cue: Cue, fleet: &mut Fleet<'_>) {
        claim(cue, fleet);
        if self.ticker.rings(cue, fleet) && !fleet.is_over() {
            self.provisioner.review(fleet);
            self.ticker.go_on(fleet);
        }
    }
}

/// One tick's counts, in executors.
#[derive(Clone, Copy, Default)]
struct Executors {
    queue: f32,
    online: f32,
    available: f32,
    /// As the sampler sees it, before this review's hand-over.
    connecting_before: f32,
    connecting: f32,
    planned: f32,
}

#[derive(Default)]
struct Averages {
    queue: f32,
    online: f32,
    /// Legacy only. It can be negative.
    not_idle: f32,
    available: f32,
    connecting: f32,
    planned: f32,
}

struct NodeProvisioner {
    strategy: Strategy,
    decay: f32,
    margin: f32,
    margin0: f32,
    margin_decay: f32,
    invisible: Span,
    billing_window: Span,
    average: Averages,
}

impl NodeProvisioner {
    fn new(strategy: Strategy, settings: &Settings) -> NodeProvisioner {
        let margin = settings.parameter("margin").trunc() as f32 / 100.0;
        NodeProvisioner {
            strategy,
            decay: settings.parameter("decay") as f32,
            margin,
            margin0: margin.max(settings.parameter("margin0") as f32),
            margin_decay: settings.parameter("margin-decay") as f32,
            invisible: Span::from_secs(settings.parameter("invisible")),
            billing_window: Span::from_secs(60.0 * settings.parameter("billing-minutes")),
            average: Averages::default(),
        }
    }

    /// Samples the load and reviews it. Returns the nodes to launch.
    fn tick(&mut self, load: Executors, executors_per_node: u32) -> u32 {
        let (average, decay) = (&mut self.average, self.decay);
        let add =
            |average: &mut f32, sample: f32| *average = *average * decay + sample * (1.0 - decay);
        let not_idle = load.online - load.available - load.connecting_before;
        add(&mut average.queue, load.queue);
        add(&mut average.online, load.online);
        add(&mut average.not_idle, not_idle);
        add(&mut average.available, load.available);
        add(&mut average.connecting, load.connecting_before);
        add(&mut average.planned, load.planned);

        // The EC2 plugin divides, and launches at least one.
        let nodes = |executors: f32| (executors as u32 / executors_per_node).max(1);
        if self.strategy != Strategy::Legacy && load.queue <= load.available {
            return 0;
        }
        let mut at_once = 0;
        if self.strategy == Strategy::NoDelay {
            let uncovered = load.queue - (load.available + load.connecting + load.planned);
            at_once = if uncovered > 0.0 { nodes(uncovered) } else { 0 };
            // It credits itself with nodes, not executors.
            if at_once as f32 >= uncovered {
                return at_once;
            }
        }
        at_once + self.excess(load, at_once as f32).map_or(0, nodes)
    }

    /// The executors that the standard strategy asks for, if it asks.
    fn excess(&self, load: Executors, just_planned: f32) -> Option<f32> {
        let average = &self.average;
        let none_at_all = load.available + load.connecting == 0.0
            && load.online + load.planned + just_planned == 0.0
            && load.queue > 0.0;
        let (idle, connecting) = match self.strategy {
            Strategy::Legacy => (
                (average.online - average.not_idle).max(load.available + load.connecting),
                0.0,
            ),
            _ => (
                average.available.max(load.available),
                average.connecting.min(load.connecting),
            ),
        };
        let excess = average.queue.min(load.queue)
            - (average.planned.max(load.planned) + just_planned)
            - connecting;
        let excess = if none_at_all { excess.max(1.0) } else { excess };
        let fading = f64::from(self.margin0 - self.margin)
            * f64::from(self.margin_decay).powf(load.online.into());
        let margin = ((f64::from(self.margin) + fading) as f32).clamp(0.0, 1.0);
        ((idle < self.margin || none_at_all) && excess > 1.0 - margin)
            .then(|| (excess + margin).floor())
    }

    fn review(&mut self, fleet: &mut Fleet<'_>) {
        let (now, slots, interval) = (fleet.now(), fleet.facts.slots, fleet.facts.pass_interval);
        let mut load = Executors {
            queue: fleet.counts().pending as f32,
            online: fleet.counts().registered as f32,
            ..Executors::default()
        };
        for (_, node) in fleet.living() {
            let (free, age) = ((slots - node.occupied) as f32, now - node.booted);
            match () {
                _ if node.registered => load.available += if node.draining { 0.0 } else { free },
                _ if node.booted > now => load.planned += free,
                _ if age < self.invisible => {}
                _ => {
                    load.connecting += free;
                    load.connecting_before += if age >= interval { free } else { 0.0 };
                }
            }
        }
        let wanted = self.tick(load, slots) as usize;
        fleet.launch_many(wanted.min(fleet.room()).max(fleet.below_floor()), 0);

        if self.billing_window > Span::ZERO && now - now.floor(Span::MINUTE) < interval {
            let hour_ends = |booted: Time| {
                Span::HOUR - Span((now - booted).0 % Span::HOUR.0) <= self.billing_window
            };
            fleet.stop_idlers(|node| hour_ends(node.booted));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fact::Delay;
    use crate::record::EventKind;
    use crate::replay::Task;
    use crate::replay::bench::*;

    fn settings(version: &str, preset: &str) -> Settings {
        let provisioner = match (version, preset) {
            ("legacy", _) => &LEGACY,
            (_, "nodelay") => &NO_DELAY,
            _ => &STANDARD,
        };
        let values = match preset {
            "moderate" => MODERATE.parameters,
            "aggressive" => AGGRESSIVE.parameters,
            "margin100" => &parameters(0.9, 100.0, 0.5),
            _ => STANDARD.parameters,
        };
        let own = values.iter().map(|knob| (knob.key, knob.default)).collect();
        Settings {
            provisioner,
            own,
            ..Settings::default()
        }
    }

    /// The ticks, from 1, at which nodes were launched, and the tick at which the queue emptied.
    fn scenario(
        [
            ticks,
            busy,
            idle,
            arrive,
            jobs,
            job_ticks,
            boot,
            connect,
            visible,
        ]: [i64; 9],
        mut settings: Settings,
    ) -> (Vec<i64>, i64) {
        let task = |tick: i64, ticks: i64| Task {
            arrival: at(10 * (tick - 1)),
            duration: Span::secs(10 * ticks),
            ..Task::default()
        };
        let tasks = [
            vec![task(1, 9999); busy as usize],
            vec![task(arrive, job_ticks); jobs as usize],
        ]
        .concat();
        let mut model = model(settings.provisioner, tasks, vec![0; (busy + idle) as usize]);
        (model.facts.launch_lag, model.facts.bootstrap) = (
            Delay::constant(Span::secs(10 * boot)),
            Delay::constant(Span::secs(10 * connect)),
        );
        settings.own.insert(
            "invisible",
            crate::knob::Setting::Number(if visible == 1 { 0.0 } else { 9999.0 }),
        );
        let notes = model.journal(&settings, 0).notes;
        let when = |kind| {
            notes
                .iter()
                .filter(move |note| note.kind == kind)
                .map(|note| 1 + (note.at - START).0 / 10_000)
        };
        (
            when(EventKind::Requested)
                .skip((busy + idle) as usize)
                .filter(|&tick| tick <= ticks)
                .collect(),
            when(EventKind::TaskStart).max().unwrap(),
        )
    }

    #[test]
    fn the_known_faults_appear_as_in_jenkins_itself() {
        let totals = |inputs, version, preset| {
            let (launches, emptied) = scenario(inputs, settings(version, preset));
            (launches.len(), emptied)
        };
        let (one_busy, ten_busy, unseen) = (
            [24, 1, 0, 1, 1, 999, 6, 2, 1],
            [60, 10, 0, 1, 20, 999, 6, 2, 1],
            [30, 0, 0, 1, 1, 999, 1, 12, 0],
        );
        assert_eq!(
            ["default", "moderate", "aggressive"].map(|preset| totals(one_busy, "current", preset)),
            [(1, 20), (1, 11), (2, 9)]
        );
        assert_eq!(
            ["default", "aggressive", "nodelay"].map(|preset| totals(ten_busy, "current", preset)),
            [(24, 19), (33, 11), (20, 9)]
        );
        assert_eq!(totals(ten_busy, "legacy", "default"), (20, 41));
        assert_eq!(totals(unseen, "current", "default"), (13, 14));
    }

    #[test]
    #[ignore = "needs IDLEWISE_VECTORS"]
    fn every_recorded_decision_matches() {
        let mut checked = 0;
        for version in ["current", "legacy"] {
            for run in vectors(&format!("jenkins-{version}.csv"))
                .chunk_by(|a, b| a["scenario"] == b["scenario"] && a["preset"] == b["preset"])
            {
                let settings = settings(version, &run[0]["preset"]);
                let strategies = [
                    ("jenkins-legacy", Strategy::Legacy),
                    ("jenkins-no-delay", Strategy::NoDelay),
                    ("jenkins", Strategy::Standard),
                ];
                let mut jenkins = NodeProvisioner::new(
                    strategies
                        .into_iter()
                        .find(|(name, _)| *name == settings.provisioner.name)
                        .unwrap()
                        .1,
                    &settings,
                );
                for row in run {
                    let get = |name: &str| row[name].parse::<f32>().unwrap();
                    let [queue, online, connecting_before, connecting, planned] = [
                        "queue",
                        "online",
                        "connecting_sampled",
                        "connecting_review",
                        "planned",
                    ]
                    .map(get);
                    let requested = jenkins.tick(
                        Executors {
                            queue,
                            online,
                            available: online - get("busy"),
                            connecting_before,
                            connecting,
                            planned,
                        },
                        1,
                    );
                    assert_eq!(requested as f32, get("requested"), "{row:?}");
                    let Averages {
                        queue,
                        online,
                        not_idle,
                        available,
                        connecting,
                        planned,
                    } = jenkins.average;
                    let averages = [
                        ("queue", queue),
                        ("online", online),
                        ("busy", not_idle),
                        ("available", available),
                        ("connecting", connecting),
                        ("planned", planned),
                    ];
                    for (name, average) in
                        averages.map(|(name, average)| (format!("ema_{name}"), average))
                    {
                        assert!(
                            !row.contains_key(&name) || get(&name) == average,
                            "{name} is {average}: {row:?}"
                        );
                    }
                    checked += 1;
                }
            }
        }
        assert_eq!(checked, 2592);
    }

    #[test]
    #[ignore = "needs IDLEWISE_VECTORS"]
    fn every_recorded_scenario_matches_through_the_engine() {
        let (scenarios, summaries) = (
            vectors("jenkins-scenarios.csv"),
            vectors("jenkins-summary.csv"),
        );
        assert_eq!(summaries.len(), 63);
        for expected in summaries {
            let inputs = scenarios
                .iter()
                .find(|inputs| inputs["scenario"] == expected["scenario"])
                .unwrap();
            let names = [
                "ticks",
                "busy_at_start",
                "idle_at_start",
                "arrive_tick",
                "jobs",
                "job_ticks",
                "boot_ticks",
                "connect_ticks",
                "connect_visible",
            ];
            let (launches, emptied) = scenario(
                names.map(|name| inputs[name].parse().unwrap()),
                settings(&expected["version"], &expected["preset"]),
            );
            let by_tick: Vec<String> = launches
                .chunk_by(|a, b| a == b)
                .map(|same| format!("{}:{}", same[0], same.len()))
                .collect();
            assert_eq!(
                by_tick.join(" "),
                expected["launches_by_tick"],
                "{expected:?}"
            );
            assert!(
                expected["queue_empty_tick"]
                    .parse()
                    .map_or(emptied > inputs["ticks"].parse().unwrap(), |tick: i64| tick
                        == emptied),
                "{emptied}: {expected:?}"
            );
        }
    }
}
