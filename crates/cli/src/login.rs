//! `pier login`

use std::io::{IsTerminal, Read};

use crate::Context;
use crate::failure::{Failure, say};

/// In bytes.
const LONGEST_KEY: u64 = 16_384;

#[derive(clap::Args)]
pub struct Arguments {
    /// Such as anthropic, openai or google. The key is asked for, or read from standard input
    provider: String,
}

pub fn main(context: &Context, Arguments { provider }: &Arguments) -> Result<(), Failure> {
    context.models()?.check_provider(provider)?;
    let stdin = std::io::stdin();
    let typed = if stdin.is_terminal() {
        rpassword::prompt_password(format!("API key for {provider}: "))?
    } else {
        std::io::read_to_string(stdin.take(LONGEST_KEY + 1))?
    };

    let key = typed.trim_start_matches('\u{feff}').trim();
    if key.is_empty() {
        return Err(Failure::new("no key was given"));
    }
    if typed.len() as u64 > LONGEST_KEY || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Failure::new("that is not an API key: give the key alone, on one line, without spaces"));
    }
    pier_model::save_api_key(&context.paths.auth_file, provider, key)?;
    say(&format!("saved the key for {provider} in {}", context.paths.auth_file.display()));
    Ok(())
}
