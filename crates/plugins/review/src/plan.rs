//! Which files a review covers, and by which rules: what `ocr delegate` says, checked against git.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const SCHEMA_VERSION: &str = "1";
const MOST_BYTES: usize = 6 << 20;

#[derive(Debug, thiserror::Error)]
#[error("Open Code Review {0}")]
pub struct PlanError(pub(crate) String);

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub files: BTreeSet<String>,
    /// The reason for each changed file that is left out.
    pub skipped: BTreeMap<String, String>,
    /// Each rule, with the files that it is for.
    groups: Vec<Group>,
    #[serde(skip)]
    bytes: usize,
}

#[derive(Debug, Serialize, Deserialize)]
struct Group {
    /// `project` for the repository's own, or `system`.
    source: String,
    files: Vec<String>,
    rule: String,
}

#[derive(Deserialize)]
struct Preview {
    schema_version: String,
    mode: String,
    from: String,
    to: String,
    merge_base: String,
    total_files: usize,
    reviewable_count: usize,
    excluded_count: usize,
    reviewable_files: Vec<File>,
    excluded_files: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    path: String,
    #[serde(default)]
    exclude_reason: String,
}

#[derive(Deserialize)]
struct Rules {
    schema_version: String,
    groups: Vec<Group>,
}

impl Plan {
    /// `preview` is the output of `ocr delegate preview`, and `changes` that of `git diff --name-status -M`
    /// with `core.quotePath` off.
    pub fn select(preview: &str, changes: &str, [base, head, merge_base]: [&str; 3]) -> Result<Self, PlanError> {
        let bytes = preview.len();
        let preview: Preview = parse(preview, 0)?;
        require(preview.schema_version == SCHEMA_VERSION, "has an output format that Pier does not know")?;
        let refs = [&preview.from, &preview.to, &preview.merge_base];
        require(preview.mode == "range" && refs == [base, head, merge_base], "compared other commits")?;
        let (chosen, excluded) = (preview.reviewable_files.len(), preview.excluded_files.len());
        let counts = (preview.reviewable_count, preview.excluded_count, preview.total_files);
        require(counts == (chosen, excluded, chosen + excluded), "gave counts that do not match its lists")?;
        let listed = || preview.reviewable_files.iter().chain(&preview.excluded_files).map(|file| file.path.as_str());
        require(listed().all(is_inside), "named a path outside the repository")?;

        // `ocr` drops a file whose name git quotes, and gives its status to the file before it. So what it does not
        // list is reviewed, and then nothing counts as binary. It also calls a link that became a file deleted.
        let changes = changed_files(changes);
        let listed: BTreeSet<_> = listed().collect();
        require(listed.len() <= changes.len(), "listed more files than git")?;
        let is_complete = changes.keys().all(|path| listed.contains(path.as_str()));
        let reasons: BTreeMap<_, _> = (preview.excluded_files.iter())
            .map(|file| (file.path.as_str(), file.exclude_reason.as_str()))
            .filter(|(_, reason)| *reason != "deleted" && (is_complete || *reason != "binary"))
            .collect();
        let mut plan = Self { files: BTreeSet::new(), skipped: BTreeMap::new(), groups: Vec::new(), bytes };
        for (path, is_deleted) in changes {
            if let Some(reason) = if is_deleted { Some("deleted") } else { reasons.get(path.as_str()).copied() } {
                plan.skipped.insert(path, reason.into());
            } else {
                plan.files.insert(path);
            }
        }
        Ok(plan)
    }

    /// Takes the output of `ocr delegate rule` for `paths`, which must give each exactly one rule.
    pub fn add_rules(&mut self, paths: &[&str], output: &str) -> Result<(), PlanError> {
        let rules: Rules = parse(output, self.bytes)?;
        self.bytes += output.len();
        require(rules.schema_version == SCHEMA_VERSION, "has an output format that Pier does not know")?;
        let mut covered: Vec<_> = rules.groups.iter().flat_map(|group| &group.files).map(String::as_str).collect();
        let mut asked = paths.to_vec();
        covered.sort_unstable();
        asked.sort_unstable();
        let has_rules = rules.groups.iter().all(|group| !group.rule.trim().is_empty());
        require(covered == asked && has_rules, "did not give each file one rule")?;
        for group in rules.groups {
            match self.groups.iter_mut().find(|known| (&known.source, &known.rule) == (&group.source, &group.rule)) {
                Some(known) => known.files.extend(group.files),
                None => self.groups.push(group),
            }
        }
        Ok(())
    }
}

fn parse<T: DeserializeOwned>(output: &str, bytes_so_far: usize) -> Result<T, PlanError> {
    require(bytes_so_far + output.len() <= MOST_BYTES, "gave a plan of more than 6 MiB")?;
    serde_json::from_str(output).map_err(|error| PlanError(format!("gave output that cannot be read: {error}")))
}

fn require(holds: bool, otherwise: &str) -> Result<(), PlanError> {
    if holds { Ok(()) } else { Err(PlanError(otherwise.into())) }
}

fn is_inside(path: &str) -> bool {
    !path.contains('\0') && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

/// Whether each path is deleted. A renamed file goes by its new name, which is its line's last.
fn changed_files(name_status: &str) -> BTreeMap<String, bool> {
    let file = |line: &str| Some((unquoted(line.rsplit_once('\t')?.1), line.starts_with('D')));
    name_status.lines().filter_map(file).collect()
}

/// Git prints a path that holds a quote, a backslash or a control character as a C string.
fn unquoted(path: &str) -> String {
    let mut letters = path.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(path).chars();
    let next = || {
        Some(match letters.next()? {
            '\\' => match letters.next()? {
                // Control characters are ASCII, so their three octal digits start with one of these.
                first @ ('0' | '1') => char::from(
                    u8::from_str_radix(&String::from_iter([first, letters.next()?, letters.next()?]), 8).ok()?,
                ),
                letter => "abtnvfr".find(letter).map_or(letter, |at| char::from(7 + at as u8)),
            },
            letter => letter,
        })
    };
    std::iter::from_fn(next).collect()
}
