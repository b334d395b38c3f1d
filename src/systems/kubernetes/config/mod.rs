//! The files that hold the two autoscalers' settings.

pub(super) mod autoscaler;
pub(super) mod by_hand;
pub(super) mod node_pool;

/// Start the names of the entries, which linking lends to pools.
pub(super) const GROUP_ENTRY: &str = "node group ";
pub(super) const NODE_POOL_ENTRY: &str = "NodePool ";
