//! Keeps a finding's remedy from pulling against the advice that is shown beside it.

use super::Diagnosis;
use crate::advice::Advice;
use crate::knob::Role;

/// A remedy that moves a setting one way.
struct Leaning {
    kind: &'static str,
    role: Role,
    raises: bool,
    /// What is left of the remedy where the advice moves that setting the other way.
    otherwise: &'static str,
}

const LEANINGS: [Leaning; 5] = [
    Leaning {
        kind: "floor_churn",
        role: Role::IdleTimeout,
        raises: true,
        otherwise: "Lower the floor. The advised timeout refills it more often, and the saving \
                    allows for that.",
    },
    Leaning {
        kind: "floor_churn",
        role: Role::Floor,
        raises: false,
        otherwise: "Have the floor's instances stay up, where the autoscaler can exempt them.",
    },
    Leaning {
        kind: "over_provisioning",
        role: Role::ScalingRatio,
        raises: false,
        otherwise: "Have the provisioner count the instances on their way, or shorten the \
                    bootstrap.",
    },
    Leaning {
        kind: "slow_ramp",
        role: Role::ScalingRatio,
        raises: true,
        otherwise: "Have the provisioner look at the queue more often.",
    },
    Leaning {
        kind: "slow_ramp",
        role: Role::Cap,
        raises: true,
        otherwise: "Have the provisioner look at the queue more often.",
    },
];

impl Diagnosis {
    /// For one pool's findings.
    pub fn beside(mut self, advice: &Advice) -> Diagnosis {
        let sheds = (advice.sizing.as_ref())
            .is_some_and(|sizing| sizing.advised_machines < sizing.machines);
        for finding in self
            .findings
            .iter_mut()
            .filter(|one| sheds && one.kind == "at_cap")
        {
            finding.remedy =
                "Move some work to a quieter time, or trade machines that can go for the \
                              kind that these tasks need."
                    .into();
        }
        for change in &advice.changes {
            let role = advice.software.knob(&change.key).map(|knob| knob.role);
            // Null is no limit.
            let [from, to] =
                [&change.from, &change.to].map(|value| value.as_f64().unwrap_or(f64::MAX));
            let opposed =
                |leaning: &&Leaning| Some(leaning.role) == role && leaning.raises != (to > from);
            for leaning in LEANINGS.iter().filter(opposed) {
                for finding in self
                    .findings
                    .iter_mut()
                    .filter(|one| one.kind == leaning.kind)
                {
                    finding.remedy = leaning.otherwise.into();
                }
            }
        }
        self
    }
}
