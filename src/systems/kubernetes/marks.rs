//! What is known of a pod beyond its times and requests. A store keeps these bits, so none may move.

use crate::record::Pod;

/// Its whole spec was read, so what is not marked is not so.
pub(super) const SPEC: u16 = 1;
/// An empty owner means that it has no controller.
pub(super) const OWNER_KNOWN: u16 = 1 << 1;
/// A watch saw it before it had a node.
pub(super) const SEEN_UNBOUND: u16 = 1 << 2;
pub(super) const DELETED: u16 = 1 << 3;
/// Its `safe-to-evict` annotation is false, or true.
pub(super) const NOT_SAFE_TO_EVICT: u16 = 1 << 4;
pub(super) const SAFE_TO_EVICT: u16 = 1 << 5;
pub(super) const DO_NOT_DISRUPT: u16 = 1 << 6;
pub(super) const LOCAL_STORAGE: u16 = 1 << 7;
/// The autoscaler's log says that one of its kind kept a node from going. A row from the log is of a whole kind, and
/// has [`EVICTED`] too if one of that kind was evicted.
pub(super) const BLOCKS_REMOVAL: u16 = 1 << 8;
/// Its priority is one that any other pod preempts.
pub(super) const LOW_PRIORITY: u16 = 1 << 9;
pub(super) const EVICTED: u16 = 1 << 10;
/// The row's container runs before the others.
pub(super) const INIT: u16 = 1 << 11;
/// The series of its phase was read.
pub(super) const PHASED: u16 = 1 << 12;
/// Linking sets these: it has several containers, and it only keeps room for others.
pub(super) const SEVERAL_CONTAINERS: u16 = 1 << 13;
pub(super) const PLACEHOLDER: u16 = 1 << 14;

pub(super) fn mark_if(is_so: bool, mark: u16) -> u16 {
    if is_so { mark } else { 0 }
}

impl Pod {
    pub(super) fn has(&self, mark: u16) -> bool {
        self.marks & mark != 0
    }
}

/// Of the kinds of controller, those that put a pod on every node.
pub(super) fn is_of_the_node(owner: &str) -> bool {
    matches!(owner, "DaemonSet" | "Node")
}

/// Those that start a pod again wherever it ends.
pub(super) fn keeps_a_service(owner: &str) -> bool {
    matches!(
        owner,
        "ReplicaSet" | "StatefulSet" | "ReplicationController"
    )
}

/// A pod's name without its namespace, and without the parts that are numbered or random.
pub(super) fn kind_of(name: &str) -> String {
    let is_word = |part: &&str| {
        let is_random = part.len() >= 5 && !part.contains(['a', 'e', 'i', 'o', 'u', 'y']);
        !is_random && !part.contains(|letter: char| letter.is_ascii_digit())
    };
    Vec::from_iter(Pod::own_name(name).split('-').filter(is_word)).join("-")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_kind_is_the_words_of_a_name() {
        for (name, kind) in [
            ("ci/build-0001-h8gbq", "build"),
            ("arc/linux-xkqzt-runner-bcdfg", "linux-runner"),
            (
                "runner-a1b2-project-12-concurrent-0",
                "runner-project-concurrent",
            ),
        ] {
            assert_eq!(super::kind_of(name), kind);
        }
    }
}
