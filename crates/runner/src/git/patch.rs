use serde::{Deserialize, Serialize};

use super::{PATCH_FILE, split_names, step};
use crate::call::Call;
use crate::error::Result;
use crate::process::Process;
use crate::{Access, Failure, Job, Mount, Phase, RunnerError};

pub(super) const LARGEST_PATCH: usize = 5 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Patch {
    /// In git's format, without renames. It holds no NUL.
    pub text: String,
    pub files: Vec<String>,
}

impl Patch {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }
}

impl Job {
    /// How the work tree differs from the checkout's head, apart from ignored files and what the set-up left.
    pub async fn export(&self) -> Result<Patch> {
        self.head().await?;
        let mut call = self.call(Phase::Export).await?;
        let (files, plain) = call.diff("").await?;
        let text = match as_text(&plain) {
            Some(text) => text.to_owned(),
            None => {
                let (_, encoded) = call.diff("encoded").await?;
                let pairs = sections(&plain).into_iter().zip(sections(&encoded));
                let text: Option<String> = pairs.map(|(plain, encoded)| as_text(plain).or(as_text(encoded))).collect();
                text.ok_or_else(|| RunnerError::Git("a change cannot be written as text".into()))?
            }
        };
        if text.len() > LARGEST_PATCH {
            return Err(RunnerError::PatchTooLarge);
        }
        call.note(&format!("Files changed: {}. The patch has {} bytes.\n", files.len(), text.len())).await?;
        Ok(Patch { text, files })
    }

    /// Restores exported work in a fresh work tree.
    pub async fn apply(&self, patch: &Patch) -> Result<()> {
        let mut process = self.tree_step("apply", "", Access::Write).await?;
        if !patch.is_empty() {
            process.files.push((PATCH_FILE.into(), &patch.text));
            self.call(Phase::Prepare).await?.git(process).await?;
        }
        Ok(())
    }

    pub(crate) async fn diff_check(&self) -> Result<Process<'static>> {
        self.tree_step("check", "", Access::ReadOnly).await
    }

    async fn tree_step<'a>(&self, name: &str, option: &str, access: Access) -> Result<Process<'a>> {
        let head = self.head().await?;
        let marks = Mount::new(self.folder.join("marks"), "/pier/marks", Access::Write);
        Ok(step(&[name, &head, option], vec![self.history(Access::ReadOnly), self.tree(access), marks]))
    }
}

impl Call<'_> {
    /// Runs shell commands whose effects stay in the work tree, and out of its patch.
    pub(crate) async fn shell_aside(&mut self, commands: &[String]) -> Result<Option<Failure>> {
        self.on_tree("mark_change", "before-set-up", Access::ReadOnly).await?;
        let failure = self.shell(commands).await?;
        self.on_tree("mark", "after-set-up", Access::ReadOnly).await?;
        Ok(failure)
    }

    /// Runs shell commands and undoes their effects. A check that regenerates a file must not pass the next time because
    /// of that, while the patch still lacks the file.
    pub(crate) async fn shell_undone(&mut self, commands: &[String]) -> Result<Option<Failure>> {
        self.on_tree("mark", "before-checks", Access::ReadOnly).await?;
        let failure = self.shell(commands).await?;
        self.on_tree("undo", "before-checks", Access::Write).await?;
        Ok(failure)
    }

    async fn on_tree(&mut self, name: &str, mark: &str, access: Access) -> Result<()> {
        let process = self.job.tree_step(name, mark, access).await?;
        self.git(process).await.map(drop)
    }

    async fn diff(&mut self, option: &str) -> Result<(Vec<String>, Vec<u8>)> {
        let process = self.job.tree_step("export", option, Access::ReadOnly).await?;
        match self.git(process).await {
            Err(RunnerError::OutputTooLarge) => Err(RunnerError::PatchTooLarge),
            output => output.map(|output| {
                let (names, patch) = split_names(&output);
                (names, patch.to_vec())
            }),
        }
    }
}

fn as_text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

/// A patch's part for each file. No line of content can pass for a header, as each has a prefix.
fn sections(mut patch: &[u8]) -> Vec<&[u8]> {
    const HEADER: &[u8] = b"\ndiff --git ";
    let mut sections = Vec::new();
    while let Some(end) = patch.windows(HEADER.len()).position(|window| window == HEADER) {
        sections.push(&patch[..=end]);
        patch = &patch[end + 1..];
    }
    sections.push(patch);
    sections
}
