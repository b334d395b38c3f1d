//! What each layer needs to know of every system. The catalogue makes this, and hands it down.

use crate::advice::Wording;
use crate::config::Config;
use crate::config::fields::PoolField;
use crate::config::{Choices, Stated};
use crate::fit::Autoscaler;
use crate::knob::BySystem;
use crate::record::Records;
use crate::replay::Provisioner;
use crate::resources::Scheduler;
use crate::source::{Formats, Link};
use crate::timeline::Builders;

/// Takes over the pools that are a system's own, though their records are of another.
pub(crate) type ClaimPools = fn(&mut Records, &mut Config, &Builders);

pub(crate) struct SystemParts {
    pub choices: &'static Choices,
    pub fields: Vec<PoolField<Stated>>,
    pub formats: Formats,
    /// In the order in which they are made.
    pub links: Vec<Link>,
    /// After those.
    pub claims: Vec<ClaimPools>,
    pub builders: Builders,
    pub autoscalers: BySystem<Autoscaler>,
    pub provisioners: Vec<&'static Provisioner>,
    pub wordings: BySystem<Wording>,
    pub schedulers: Vec<Scheduler>,
}
