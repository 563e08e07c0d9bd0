//! `pinion completions`: a script that teaches a shell Pinion's commands and flags.

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Arguments, Exit, output};

#[derive(clap::Args)]
pub struct Completions {
    /// By default, the one that SHELL names, or else bash
    shell: Option<Shell>,
}

impl Completions {
    pub fn execute(self) -> Exit {
        let shell = self.shell.or_else(Shell::from_env).unwrap_or(Shell::Bash);
        // Into memory first, because the generator panics on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Arguments::command(), "pinion", &mut script);
        output::answer(&String::from_utf8_lossy(&script));
        Exit::Done
    }
}
