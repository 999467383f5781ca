//! The `riata` command, as a library, so that the Python package installs the very same one.

mod arguments;
mod priors;
mod verbs;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::Parser;
use riata::{Error, SUMMARY_ROWS, printable};

use crate::verbs::Verb;

const FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  riata vif houses.csv '~ . - id - price'
  riata cv houses.csv 'price ~ . - id' --l1-ratio 0.5
  riata fit houses.csv 'log(price) ~ area + town' --alpha 0.01 --json
  gzip -dc genes.tsv.gz | riata path - 'y ~ .'

The exit status is 2 for bad usage or input, and 1 for a fit that failed.";

/// Linear, generalised linear and penalised regression on a table
#[derive(Parser)]
#[command(name = "riata", bin_name = "riata", version, no_binary_name = true, after_help = EXAMPLES)]
struct Command {
    #[command(subcommand)]
    verb: Verb,
    /// Print one JSON object, at full precision
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
    /// The most rows of a table to print
    #[arg(long, global = true, help_heading = "Output", value_name = "N", default_value_t = SUMMARY_ROWS)]
    rows: usize,
    /// The number of threads; 0 is every core
    #[arg(long, global = true, help_heading = "Output", value_name = "N", default_value_t = 0)]
    threads: u16,
}

/// Runs the command with the `arguments` that follow its name, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = match Command::try_parse_from(arguments) {
        Ok(command) => command,
        Err(usage) => return finish(usage.print(), if usage.use_stderr() { BAD_INPUT } else { 0 }),
    };
    riata::set_threads(command.threads.into());
    match command.verb.answer() {
        Ok(answer) => {
            answer.warnings().iter().for_each(|warning| tell("warning", &warning.message));
            let text = if command.json { answer.to_json() } else { answer.summary(command.rows) };
            finish(writeln!(io::stdout(), "{text}"), 0)
        }
        Err(error @ (Error::Data(_) | Error::Model(_))) => complain(&error.to_string(), BAD_INPUT),
        Err(error) => complain(&error.to_string(), FAILED),
    }
}

/// A reader that has seen enough, such as `head`, is no failure.
fn finish(written: io::Result<()>, status: u8) -> u8 {
    match written.and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            complain(&format!("cannot write the output: {error}"), FAILED)
        }
        _ => status,
    }
}

fn complain(message: &str, status: u8) -> u8 {
    tell("error", message);
    status
}

fn tell(label: &str, message: &str) {
    let lines: Vec<String> = message.split('\n').map(printable).collect();
    // If standard error is closed too, the status is all that is left to tell.
    let _ = writeln!(io::stderr(), "{label}: {}", lines.join("\n"));
}
