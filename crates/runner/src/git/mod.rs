//! The runner's own use of git. It never opens a repository whose settings or hooks repository code could have written.

mod checkout;
mod patch;
mod publish;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
pub use checkout::{Checkout, Revision};
pub use patch::Patch;
pub use publish::{Change, Commit, Landing, Lease};
use reqwest::Url;

use crate::call::{Call, Exit};
use crate::error::Result;
use crate::init::NOT_FOUND;
use crate::log::tail;
use crate::process::Process;
use crate::{Access, Mount, RunnerError};

const STEPS: &str = include_str!("steps.sh");
/// The exit code of a step whose patch does not apply.
const CONFLICT: i32 = 65;
const PATCH_FILE: &str = "/pier/patch";
const PROXIES: [&str; 7] =
    ["https_proxy", "HTTPS_PROXY", "http_proxy", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY"];

/// A repository that is served over HTTP.
#[derive(Clone)]
pub struct Remote {
    pub url: String,
    /// Empty for a public repository.
    pub token: String,
}

/// A function of `steps.sh`, and its arguments.
pub(crate) fn step<'a>(words: &[&str], mounts: Vec<Mount>) -> Process<'a> {
    Process::new(&[&["sh", "-c", STEPS, "git"], words].concat(), mounts)
}

impl Call<'_> {
    /// Gives the step's output.
    pub(crate) async fn git(&mut self, process: Process<'_>) -> Result<Vec<u8>> {
        let (Exit { code, tail: said }, output) = self.capture(process).await?;
        let said = tail(said.trim(), 1000).to_owned();
        match code {
            0 => Ok(output),
            CONFLICT => Err(RunnerError::PatchConflict(said)),
            _ if code == i32::from(NOT_FOUND) => {
                Err(RunnerError::Unavailable(format!("the sandbox needs git: {said}")))
            }
            _ => Err(RunnerError::Git(said)),
        }
    }

    /// Runs a step with the host's network, and with `remote` as `$REMOTE`. It must mount nothing that repository code
    /// has had.
    async fn remote_git(&mut self, remote: &Remote, mut process: Process<'_>) -> Result<Vec<u8>> {
        let is_plain = |url: &Url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('@');
        let url = Url::parse(&remote.url).ok().filter(is_plain);
        let url =
            url.ok_or_else(|| RunnerError::Invalid("a repository needs an HTTP URL without a password".into()))?;
        let (env, sandbox) = (&self.job.host.env, &mut process.sandbox);
        sandbox.shares_network = true;
        sandbox.env.push(("REMOTE", url.to_string()));
        if !remote.token.is_empty() {
            let login = BASE64_STANDARD.encode(format!("x-access-token:{}", remote.token));
            self.secrets.add(&remote.token);
            self.secrets.add(&login);
            sandbox.secret_env.push(("REMOTE_HEADER", format!("Authorization: Basic {login}")));
        }
        if !pier_model::is_loopback(&url) {
            sandbox.secret_env.extend(PROXIES.into_iter().filter_map(|name| Some((name, env.get(name)?.to_owned()))));
        }
        if let Some(roots) = env.get("SSL_CERT_FILE").and_then(|path| std::fs::canonicalize(path).ok()) {
            sandbox.mounts.push(Mount::new(roots, "/pier/roots.pem", Access::ReadOnly));
            sandbox.env.push(("GIT_SSL_CAINFO", "/pier/roots.pem".into()));
        }
        self.git(process).await
    }
}

fn commit_id(text: &str) -> Result<&str> {
    let is_id = text.len() == 40 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    if is_id { Ok(text) } else { Err(RunnerError::Invalid(format!("{text:.60} is not the full id of a commit"))) }
}

/// By the rules of `git check-ref-format`.
pub fn is_branch_name(name: &str) -> bool {
    let is_part = |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    name.split('/').all(is_part)
        && !name.contains(|letter: char| letter.is_ascii_control() || " ~^:?*[\\".contains(letter))
        && !(name.contains("..") || name.contains("@{") || name.ends_with('.'))
}

fn branch_ref(name: &str) -> Result<String> {
    let invalid = || RunnerError::Invalid(format!("{name:.60} is not the name of a branch"));
    is_branch_name(name).then(|| format!("refs/heads/{name}")).ok_or_else(invalid)
}

/// Splits output that starts with names, each ended by a NUL, and has one more NUL after them.
fn split_names(mut output: &[u8]) -> (Vec<String>, &[u8]) {
    let mut names = Vec::new();
    while let Some(end) = output.iter().position(|byte| *byte == 0) {
        let name = &output[..end];
        output = &output[end + 1..];
        if name.is_empty() {
            break;
        }
        names.push(String::from_utf8_lossy(name).into_owned());
    }
    (names, output)
}
