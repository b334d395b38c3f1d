//! A command in a build without the feature that it needs.

use std::ffi::OsString;

use super::Exit;
use crate::Error;

#[derive(clap::Args)]
pub(super) struct LeftOut {
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    ignored: Vec<OsString>,
}

impl LeftOut {
    pub fn run(self, command: &str, feature: &str) -> Result<Exit, Error> {
        Err(Error::Failed(format!(
            "this idlewise was built without the feature `{feature}`, which `{command}` needs. Install \
             it again without --no-default-features, as with `cargo install --locked --path .` in its \
             source folder"
        )))
    }
}
