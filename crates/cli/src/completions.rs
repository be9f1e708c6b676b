//! `pier completions`

use std::io::Write;

use clap_complete::Shell;

use crate::failure::Failure;

#[derive(clap::Args)]
pub struct Arguments {
    /// The shell that will read the script
    shell: Shell,
}

pub fn main(mut grammar: clap::Command, Arguments { shell }: &Arguments) -> Result<(), Failure> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(*shell, &mut grammar, "pier", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
