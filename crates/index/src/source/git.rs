//! The user's `git`, with their credentials. Nothing is checked out, so no hook, filter or submodule runs.

use std::fs;
use std::io::{BufReader, Read, Seek};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use super::tarball;
use crate::build::Intake;
use crate::progress::Watch;
use crate::{IndexError, Revision, words};

/// Overrides the repository's `.gitattributes`, which could hide files from the archive or pass them to a filter.
const VERBATIM: &str = "* -export-ignore -export-subst -filter -text -ident -working-tree-encoding\n";
const MAX_PRINTED_BYTES: u64 = 16 << 20;

fn git(folder: &Path, protocols: &str) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder).stdin(Stdio::null()).args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"] {
        git.env_remove(name);
    }
    git.env("GIT_ALLOW_PROTOCOL", protocols).env("GIT_TERMINAL_PROMPT", "0");
    git
}

struct Running(Child);

impl Running {
    fn start(git: &mut Command) -> Result<Self, IndexError> {
        git.spawn().map(Self).map_err(|cause| IndexError::Source(format!("git cannot be started: {cause}")))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Runs git for as long as `check` allows, and returns what it printed.
fn run(git: &mut Command, check: impl Fn() -> Result<(), IndexError>) -> Result<String, IndexError> {
    let (out, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut running = Running::start(git.stdout(out.try_clone()?).stderr(errors.try_clone()?))?;
    let mut pause = Duration::from_micros(500);
    let status = loop {
        check()?;
        if let Some(status) = running.0.try_wait()? {
            break status;
        }
        std::thread::sleep(pause);
        pause = pause.mul_f32(1.2).min(Duration::from_millis(50));
    };
    let (mut file, mut bytes) = (if status.success() { out } else { errors }, Vec::new());
    file.rewind()?;
    file.take(MAX_PRINTED_BYTES).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    if status.success() {
        return Ok(text.into_owned());
    }
    let cause = text.lines().find(|line| line.starts_with("fatal:")).unwrap_or(text.trim());
    let cause: Vec<_> = cause.split(' ').map(without_credentials).collect();
    Err(IndexError::Source(format!("git: {}", words::clip(&cause.join(" "), 300))))
}

fn without_credentials(word: &str) -> String {
    let parts = word.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1)));
    parts.map_or_else(|| word.to_owned(), |(scheme, rest)| format!("{scheme}://{rest}"))
}

/// The `HEAD` of the repository that holds `folder`. No protocol is allowed, so its configuration cannot start one.
pub fn checked_out(folder: &Path, watch: Watch) -> Result<Revision, IndexError> {
    let printed = run(git(folder, "none").args(["rev-parse", "HEAD", "--abbrev-ref", "HEAD"]), || watch.check())?;
    let (commit, branch) = printed.trim().split_once('\n').unwrap_or((printed.trim(), ""));
    Ok(Revision { branch: branch.into(), commit: commit.into() })
}

/// The files below `folder` that were added in spite of an ignore rule, or before it.
pub fn tracked_though_ignored(folder: &Path, watch: Watch) -> Result<Vec<String>, IndexError> {
    let arguments = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
    Ok(run(git(folder, "none").args(arguments), || watch.check())?.split_terminator('\0').map(Into::into).collect())
}

pub struct Remote<'a> {
    pub url: &'a str,
    /// An empty folder.
    pub scratch: &'a Path,
    pub watch: Watch<'a>,
}

impl Remote<'_> {
    fn git(&self) -> Command {
        let mut git = git(self.scratch, "https:http:ssh:git:file");
        git.env("GIT_CEILING_DIRECTORIES", self.scratch.parent().unwrap_or(self.scratch));
        git
    }

    pub fn head(&self) -> Result<Revision, IndexError> {
        let printed = run(self.git().args(["ls-remote", "--symref", "--", self.url, "HEAD"]), || self.watch.check())?;
        let heads = || printed.lines().filter_map(|line| line.strip_suffix("\tHEAD"));
        let branch = heads().find_map(|head| head.strip_prefix("ref: refs/heads/")).unwrap_or("HEAD");
        let commit = heads().find(|head| !head.starts_with("ref:"));
        let commit = commit.ok_or_else(|| IndexError::Source("its default branch has no commit".into()))?;
        Ok(Revision { branch: branch.into(), commit: commit.into() })
    }

    /// Fetches the default branch's last commit.
    pub fn download(&self) -> Result<Revision, IndexError> {
        let clone = self.scratch.join("clone");
        let arguments =
            ["clone", "--quiet", "--bare", "--depth=1", "--no-tags", "--template=", "--", self.url, "clone"];
        run(self.git().args(arguments), || {
            let packs = fs::read_dir(clone.join("objects/pack")).into_iter().flatten().flatten();
            tarball::check_download(packs.filter_map(|pack| pack.metadata().ok()).map(|pack| pack.len()).sum())?;
            self.watch.check()
        })?;
        fs::create_dir_all(clone.join("info"))?;
        fs::write(clone.join("info/attributes"), VERBATIM)?;
        checked_out(&clone, self.watch)
    }

    /// Offers the files of the download.
    pub fn read(&self, intake: &mut Intake) -> Result<(), IndexError> {
        let mut archive = git(self.scratch, "none");
        archive.args(["--git-dir=clone", "archive", "--format=tar", "--prefix=top/", "HEAD"]);
        let mut running = Running::start(archive.stdout(Stdio::piped()).stderr(Stdio::null()))?;
        if let Some(tar) = running.0.stdout.take() {
            tarball::read(BufReader::new(tar), intake, self.watch)?;
        }
        let complete = running.0.wait()?.success();
        complete.then_some(()).ok_or_else(|| IndexError::Source("git cannot archive its default branch".into()))
    }
}
