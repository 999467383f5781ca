//! `riata completions`

use clap::{Args, CommandFactory};
use clap_complete::Shell;

const EXAMPLES: &str = "\
Examples:
  riata completions bash > ~/.local/share/bash-completion/completions/riata
  riata completions zsh > ~/.zfunc/_riata
  riata completions fish > ~/.config/fish/completions/riata.fish";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The shell to write for
    shell: Shell,
}

impl Arguments {
    pub fn script(self) -> Vec<u8> {
        // The library panics if it cannot write, as to a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Command::command(), "riata", &mut script);
        script
    }
}
