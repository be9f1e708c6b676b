//! `pier code-truth`.

use std::path::PathBuf;
use std::time::Duration;

use pier_code_truth::mcp::{self, MAX_TARGETS, Source};

use crate::Context;
use crate::failure::Failure;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder or a git URL, and the name that the tools know it by. Repeat it for more
    #[arg(long = "repo", required = true, num_args = 1.., value_name = "NAME=URL_OR_PATH")]
    repositories: Vec<String>,
}

pub fn main(context: &Context, arguments: &Arguments) -> Result<(), Failure> {
    if arguments.repositories.len() > MAX_TARGETS {
        return Err(Failure::usage(format!("--repo: at most {MAX_TARGETS} repositories can be served")));
    }
    let mut repositories: Vec<(String, Source)> = Vec::new();
    for given in &arguments.repositories {
        // What was given is not repeated, since a URL may hold a password.
        let (name, place) =
            given.split_once('=').filter(|(name, place)| is_name(name) && !place.is_empty()).ok_or_else(|| {
                Failure::usage("--repo takes NAME=URL_OR_PATH, where NAME is 1 to 100 letters, digits and . _ - /")
            })?;
        if repositories.iter().any(|(other, _)| other.eq_ignore_ascii_case(name)) {
            return Err(Failure::usage(format!("--repo: {name} is named twice")));
        }
        repositories.push((name.to_owned(), source(context, name, place)?));
    }
    let cache = context.env.get("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let cache = cache.unwrap_or_else(|| context.paths.home.join(".cache")).join("pier/code-truth");

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(mcp::serve(repositories, &cache));
    // Long enough for a cancelled build to stop its git, and clear up.
    runtime.shutdown_timeout(Duration::from_secs(1));
    Ok(served?)
}

fn is_name(name: &str) -> bool {
    (1..=100).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c))
}

fn source(context: &Context, name: &str, place: &str) -> Result<Source, Failure> {
    match context.paths.expand_home(place).canonicalize() {
        // A bare repository has no files but git's own.
        Ok(path) if path.join("HEAD").is_file() && path.join("objects").is_dir() => {
            Ok(Source::Git(format!("file://{}", path.to_string_lossy().replace('%', "%25"))))
        }
        Ok(path) if path.is_dir() => Ok(Source::Folder(path)),
        // As for git, a colon before any slash makes a URL.
        Err(_) if place.split('/').next().is_some_and(|start| start.contains(':')) => Ok(Source::Git(place.to_owned())),
        Ok(_) => Err(Failure::usage(format!("--repo {name}: {place} is not a folder"))),
        Err(cause) => Err(Failure::usage(format!("--repo {name}: {place}: {cause}"))),
    }
}
