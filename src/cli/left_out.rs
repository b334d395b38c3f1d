//! `idlewise query`, in a build without the feature `sql`.

use std::ffi::OsString;

use super::Exit;
use crate::Error;

/// Run SQL over the records. This build leaves it out: run it to see how to get it
#[derive(clap::Args)]
pub(super) struct LeftOutQuery {
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    ignored: Vec<OsString>,
}

impl LeftOutQuery {
    pub fn run(self) -> Result<Exit, Error> {
        Err(Error::Failed(
            "this idlewise was built without the feature `sql`, which `query` needs. Install it \
             again without --no-default-features, as with `cargo install --locked --path .` in its \
             source folder"
                .into(),
        ))
    }
}
