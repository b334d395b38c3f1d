//! What the rest of the program may ask of a system.

use crate::knob::Knob;
use crate::record::Records;
use crate::replay::Provisioner;
use crate::source::format::InputFormat;

pub(crate) trait System: Sync {
    /// Its exports and config files.
    fn formats(&self) -> Vec<InputFormat> {
        Vec::new()
    }

    /// Its own names for the shared settings that it has. A provisioner lists any further ones.
    fn knobs(&self) -> &'static [Knob] {
        &[]
    }

    /// Fills in what one of its exports knows of another, and returns what the user should hear of.
    ///
    /// This happens on every reading and is never stored, as the other half may arrive later.
    fn link(&self, _records: &mut Records) -> Vec<String> {
        Vec::new()
    }

    /// The ways in which it can launch instances.
    fn provisioners(&self) -> &'static [Provisioner] {
        &[]
    }
}
