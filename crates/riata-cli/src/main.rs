//! The `riata` command.

fn main() -> std::process::ExitCode {
    riata_cli::run(std::env::args_os().skip(1)).into()
}
