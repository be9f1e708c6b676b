//! Pi's syntax for keys and header values: a literal with `$NAME` or `${NAME}` in it, or `!command`.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use pier_config::Env;
use tokio::io::AsyncReadExt;
use tokio::process::Command;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_OUTPUT: u64 = 64 << 10;

/// An error repeats neither a command nor its output: either may hold a secret.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unresolved {
    #[error("{0} is not set")]
    Variable(String),
    #[error("its command {0}")]
    Command(String),
}

/// The variables that a setting can name: those of the provider's entry in `auth.json`, then Pier's.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub stored: Option<&'a BTreeMap<String, String>>,
    pub env: &'a Env,
}

impl Scope<'_> {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.stored.and_then(|stored| stored.get(name)).map(String::as_str).or_else(|| self.env.get(name))
    }

    pub async fn resolve(&self, setting: &str) -> Result<String, Unresolved> {
        let Some(command) = setting.strip_prefix('!') else { return self.expand(setting) };
        let late = || Err(format!("took more than {} seconds", COMMAND_TIMEOUT.as_secs()));
        let output = tokio::time::timeout(COMMAND_TIMEOUT, run(command, self.env)).await;
        output.unwrap_or_else(|_| late()).map_err(Unresolved::Command)
    }

    /// The value, if it can be had without running a command.
    pub fn peek(&self, setting: &str) -> Option<String> {
        if setting.starts_with('!') { None } else { self.expand(setting).ok() }
    }

    fn expand(&self, setting: &str) -> Result<String, Unresolved> {
        let value = |piece| match piece {
            Piece::Text(text) => Ok(text),
            Piece::Variable(name) => self.get(name).ok_or_else(|| Unresolved::Variable(name.to_owned())),
        };
        pieces(setting).into_iter().map(value).collect()
    }
}

enum Piece<'a> {
    Text(&'a str),
    Variable(&'a str),
}

fn pieces(mut setting: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = setting.split_once('$') {
        let (piece, rest) = match leading_variable(after) {
            Some((name, rest)) => (Piece::Variable(name), rest),
            None if after.starts_with(['$', '!']) => (Piece::Text(&after[..1]), &after[1..]),
            None => (Piece::Text("$"), after),
        };
        pieces.extend([Piece::Text(before), piece]);
        setting = rest;
    }
    pieces.push(Piece::Text(setting));
    pieces
}

/// The variables that a setting names.
pub(super) fn variables(setting: &str) -> impl Iterator<Item = &str> {
    pieces(setting).into_iter().filter_map(|piece| if let Piece::Variable(name) = piece { Some(name) } else { None })
}

/// The setting whose value is exactly `literal`.
pub(super) fn quote(literal: &str) -> String {
    format!("{}{}", if literal.starts_with('!') { "$" } else { "" }, literal.replace('$', "$$"))
}

/// Splits `NAME…` or `{NAME}…` into the name and what follows.
fn leading_variable(text: &str) -> Option<(&str, &str)> {
    let in_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let inner = text.strip_prefix('{').unwrap_or(text);
    let (name, rest) = inner.split_at(inner.find(|letter| !in_name(letter)).unwrap_or(inner.len()));
    let rest = if text.starts_with('{') { rest.strip_prefix('}')? } else { rest };
    name.starts_with(|first: char| !first.is_ascii_digit()).then_some((name, rest))
}

async fn run(command: &str, env: &Env) -> Result<String, String> {
    let failed = |error: std::io::Error| format!("failed: {error}");
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]).env_clear().envs(env.iter()).kill_on_drop(true);
    let mut child = shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(failed)?;
    let mut output = String::new();
    if let Some(stdout) = child.stdout.take() {
        stdout.take(LONGEST_OUTPUT).read_to_string(&mut output).await.map_err(failed)?;
    }
    if output.len() as u64 == LONGEST_OUTPUT {
        return Err(format!("printed more than {} KiB", LONGEST_OUTPUT >> 10));
    }
    let status = child.wait().await.map_err(failed)?;
    match output.trim() {
        _ if !status.success() => Err(format!("failed ({status})")),
        "" => Err("printed nothing".to_owned()),
        value => Ok(value.to_owned()),
    }
}
