//! The `riata` command, as a library, so that the Python package installs the very same one.

mod arguments;
mod output;
mod plots;
mod priors;
mod progress;
mod verbs;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use riata::{Error, SUMMARY_ROWS, printable};

use crate::verbs::{Verb, completions, predict};

const FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  riata report houses.csv 'price ~ . - id' -o report.html
  riata vif houses.csv '~ . - id - price'
  riata cv houses.csv 'price ~ . - id' --l1-ratio 0.5 --save model.json
  riata predict model.json new-houses.csv --keep id
  riata fit houses.csv 'log(price) ~ area + town' --alpha 0.01 --json
  gzip -dc genes.tsv.gz | riata path - 'y ~ .'

The exit status is 2 for bad usage or input, and 1 for a fit that failed.";

/// Linear, generalised linear and penalised regression on a table
#[derive(Parser)]
#[command(name = "riata", bin_name = "riata", version, no_binary_name = true, after_help = EXAMPLES)]
struct Command {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    output: OutputArguments,
}

#[derive(Subcommand)]
enum Action {
    #[command(flatten)]
    Ask(Box<Verb>),
    /// Predict each row of a file from a saved model
    Predict(Box<predict::Arguments>),
    /// Print a script that makes a shell complete riata's verbs and options
    Completions(completions::Arguments),
}

#[derive(Args)]
struct OutputArguments {
    /// Print one JSON object, at full precision
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
    /// The most rows of a summary's table to print
    #[arg(long, global = true, help_heading = "Output", value_name = "N", default_value_t = SUMMARY_ROWS)]
    rows: usize,
    /// The number of threads; 0 is every core
    #[arg(long, global = true, help_heading = "Output", value_name = "N", default_value_t = 0)]
    threads: u16,
    /// Show no progress bar, even on a terminal
    #[arg(long, global = true, help_heading = "Output")]
    no_progress: bool,
}

/// Why a command stopped.
enum Failure {
    Usage(clap::Error),
    Question(Error),
    Output(io::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Question(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

/// Runs the command with the `arguments` that follow its name, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    match act(arguments).and_then(|()| Ok(io::stdout().flush()?)) {
        Ok(()) => 0,
        // A reader that has seen enough, such as `head`, is no failure.
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => 0,
        Err(Failure::Output(error)) => complain(&format!("cannot write the output: {error}"), FAILED),
        Err(Failure::Question(error @ (Error::Data(_) | Error::Model(_)))) => complain(&error.to_string(), BAD_INPUT),
        Err(Failure::Question(error)) => complain(&error.to_string(), FAILED),
        Err(Failure::Usage(usage)) => {
            let _ = usage.print();
            BAD_INPUT
        }
    }
}

fn act(arguments: impl IntoIterator<Item = OsString>) -> Result<(), Failure> {
    let matches = match Command::command().try_get_matches_from(arguments) {
        Err(help) if !help.use_stderr() => return Ok(help.print()?),
        parsed => parsed.map_err(Failure::Usage)?,
    };
    let Command { action, output } = Command::from_arg_matches(&matches).map_err(Failure::Usage)?;
    riata::set_threads(output.threads.into());
    let label = matches.subcommand_name().filter(|_| !output.no_progress);
    match action {
        Action::Ask(verb) => ask(*verb, &output, label),
        Action::Predict(arguments) => {
            progress::during(label.filter(|_| !arguments.writes_to_terminal()), || arguments.run(output.json))
        }
        Action::Completions(arguments) => Ok(io::stdout().write_all(&arguments.script())?),
    }
}

fn ask(verb: Verb, output: &OutputArguments, label: Option<&str>) -> Result<(), Failure> {
    // A summary may compute too, so it is made under the bar.
    let (warnings, text) = progress::during(label, || {
        let answer = verb.answer()?;
        riata::Result::<_>::Ok((
            answer.warnings(),
            if output.json { answer.to_json() } else { answer.summary(output.rows) },
        ))
    })?;
    warnings.iter().for_each(|warning| tell("warning", &warning.message));
    Ok(writeln!(io::stdout(), "{text}")?)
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
