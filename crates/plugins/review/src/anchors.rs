//! The lines of a pull request's diff that GitHub takes a comment on.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Side {
    /// The file at the merge base.
    Left,
    /// The file at the head.
    Right,
}

/// An entry of GitHub's list of a pull request's files. Binary and very large files have no patch.
#[derive(Deserialize)]
pub struct ChangedFile {
    pub filename: String,
    pub patch: Option<String>,
}

#[derive(Default)]
pub struct Anchors(HashMap<String, Vec<Hunk>>);

struct Hunk {
    left: Range<u64>,
    right: Range<u64>,
}

impl Anchors {
    pub fn of(files: Vec<ChangedFile>) -> Self {
        let hunks = |patch: Option<String>| patch.unwrap_or_default().lines().filter_map(Hunk::headed).collect();
        Self(files.into_iter().map(|file| (file.filename, hunks(file.patch))).collect())
    }

    pub fn has(&self, path: &str, side: Side, line: u64) -> bool {
        self.0.get(path).into_iter().flatten().any(|hunk| match side {
            Side::Left => hunk.left.contains(&line),
            Side::Right => hunk.right.contains(&line),
        })
    }
}

impl Hunk {
    /// Reads `@@ -START,COUNT +START,COUNT @@`. A file's own lines never start so, since each has a sign or a space.
    fn headed(line: &str) -> Option<Self> {
        let (left, right) = line.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
        Some(Self { left: lines(left)?, right: lines(right)? })
    }
}

fn lines(span: &str) -> Option<Range<u64>> {
    let (start, count) = span.split_once(',').unwrap_or((span, "1"));
    let start: u64 = start.parse().ok()?;
    Some(start..start.checked_add(count.parse().ok()?)?)
}
