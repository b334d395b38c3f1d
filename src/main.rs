//! The `idlewise` command.

fn main() -> std::process::ExitCode {
    idlewise::cli::run()
}
