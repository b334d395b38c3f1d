//! `idlewise completions` and `idlewise man`, both drawn from the same definitions as `--help`.

use std::path::PathBuf;

use clap::CommandFactory;

use super::{Cli, Exit, output};
use crate::Error;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  idlewise completions bash > \
                        ~/.local/share/bash-completion/completions/idlewise")]
pub(super) struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<Exit, Error> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "idlewise", &mut script);
        output::print(&String::from_utf8_lossy(&script)).map(|()| Exit::Done)
    }
}

/// Write the man pages, one for each command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  idlewise man --out ~/.local/share/man/man1")]
pub(super) struct Man {
    /// The folder to write into
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Man {
    pub fn run(self) -> Result<Exit, Error> {
        output::make_folder(&self.out)?;
        clap_mangen::generate_to(Cli::command(), &self.out)
            .map(|()| Exit::Done)
            .map_err(output::unwritable(&self.out))
    }
}
